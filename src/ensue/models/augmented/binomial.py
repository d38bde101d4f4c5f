"""The report's split rule (section 2.4), with the corrections that the docs list."""

import math

from ensue.compiled import helper, kernel, signed
from ensue.models.augmented.ledger import (
    AGE,
    BY_DWELL,
    BY_EXITS,
    EXIT,
    INITIAL,
    ROOT,
    TIME,
    Ledger,
    add_cell,
    add_state,
    add_way,
    first_way,
    kind_of,
    rung_width,
    value_of,
)
from ensue.models.augmented.machine import ONE_AGE, OWN, Machine, credit_cell, hazard_key
from ensue.models.keyed import find


@helper
def link_from(ledger: Ledger, state: int, symbol: int) -> int:
    """A state's link to a symbol, made if it is new.

    The report copies a row of its matrix B at each split. We find the same entry in the state's
    origins, and undo the splits that came after the copy: states are numbered in order of birth.
    """
    states, first = ledger.states.rows, first_way(ledger, symbol)
    link, copy, source = find(ledger.ways, state, symbol), state, state
    if link:
        return link
    while not link:
        copy, source = source, states[source].origin
        link = find(ledger.ways, source, symbol) if source != ROOT else first
    target = signed(ledger.ways.rows[link].state)
    while target > copy and states[target].origin != ROOT:
        target = states[target].origin
    return add_way(ledger, state, symbol, target, ROOT)


@helper
def test(ledger: Ledger, machine: Machine, link: int, rung: int) -> None:
    """Mark a split as due if the link's visits leave unlike those of its whole state."""
    now, cells, state = ledger.now[0], ledger.cells.rows, signed(ledger.ways.rows[link].state)
    if ledger.states.used[0] - INITIAL > now.max_states:
        return
    n_exits, number = 0, ledger.ways.rows[link].newest_cell
    while number:
        n_exits += cells[number].count * (kind_of(cells[number].key) == EXIT)
        number = cells[number].sibling
    number = ledger.ways.rows[link].newest_cell
    while number:
        cell = cells[number]
        if kind_of(cell.key) == EXIT and cell.count:
            taken = machine.links.rows[find(machine.links, state, value_of(cell.key))].count
            _compare(ledger, cell.count, n_exits, taken, machine.rows[state].exits, BY_EXITS)
        number = cell.sibling
    cell = cells[rung]
    if now.keeps_ages:
        age = value_of(cell.key)
        whole = machine.hazards.rows[find(machine.hazards, state, hazard_key(OWN, ONE_AGE, age))]
        trials, all_trials = (
            cell.count + cell.finished,
            whole.left + whole.stayed // rung_width(age),
        )
        _compare(ledger, cell.count, trials, whole.left, all_trials, BY_DWELL)


@helper
def _compare(
    ledger: Ledger, count: float, trials: float, all_count: float, all_trials: float, reason: int
) -> None:
    """The test of |t - m| > c s, multiplied out so that no division blurs a tie."""
    now = ledger.now[0]
    off = (float(count) * all_trials - float(trials) * all_count) ** 2
    variance = float(trials) * all_count * (all_trials - all_count)
    if off > now.c**2 * variance > 0 and math.sqrt(off / variance) > now.split_evidence:
        now.split_reason, now.split_evidence = reason, math.sqrt(off / variance)


@kernel
def room_to_split(ledger: Ledger) -> int:
    """More rows than the due split can add to any table."""
    ways, cells, room = ledger.ways.rows, ledger.cells.rows, 0
    number = ways[cells[ledger.now[0].step].owner].newest_cell
    while number:
        onward = ways[cells[number].target].newest_cell
        while onward:
            room, onward = room + 1, cells[onward].sibling
        room, number = room + 6, cells[number].sibling
    return room


@kernel
def split(ledger: Ledger, machine: Machine) -> None:
    """Give the link by which the last visit came a state of its own, with links of its own."""
    now, ways, cells = ledger.now[0], ledger.ways.rows, ledger.cells.rows
    link = signed(cells[now.step].owner)
    old = signed(ways[link].state)
    _credit_way(ledger, machine, link, -1)
    new = add_state(ledger, link, old, now.split_reason)
    _credit_way(ledger, machine, link, 1)
    machine.states[new].evidence = now.split_evidence
    machine.rows[machine.states[new].first].is_split = True
    number = ways[link].newest_cell
    while number:
        cell = cells[number]
        if kind_of(cell.key) == EXIT:
            shared, symbol = signed(cell.target), value_of(cell.key)
            cell.target = add_way(ledger, new, symbol, ways[shared].state, ROOT)
            part = cell.count - (number == now.step)  # the present visit has not gone on yet
            whole = part + machine.links.rows[find(machine.links, old, symbol)].count
            _hand_over(ledger, shared, signed(cell.target), part, whole, cell.stays)
        number = cell.sibling
    now.way, now.split_reason, now.split_evidence = cells[now.step].target, 0, 0.0


@helper
def _credit_way(ledger: Ledger, machine: Machine, way: int, sign: int) -> None:
    number = signed(ledger.ways.rows[way].newest_cell)
    while number:
        credit_cell(ledger, machine, number, sign)
        number = ledger.cells.rows[number].sibling


@helper
def _hand_over(ledger: Ledger, giver: int, taker: int, part: int, whole: int, stays: int) -> None:
    """Move a share of what followed one link to another, newest cell first.

    The running totals are rounded, and not each share, so the sum of the shares is exact.
    """
    cells, all_stays = ledger.cells.rows, 0
    number = ledger.ways.rows[giver].newest_cell
    while number:
        all_stays += cells[number].stays * (kind_of(cells[number].key) == AGE)
        number = cells[number].sibling
    passed, stayed = (0, 0, 0), 0  # the running count of each kind, and of the rungs' stays
    number = ledger.ways.rows[giver].newest_cell
    while number:
        cell, kind = cells[number], kind_of(cells[number].key)
        count = _share(passed[kind] + cell.count, part, whole) - _share(passed[kind], part, whole)
        passed = _added(passed, kind, cell.count)
        moved_stays = _share(cell.stays, count, cell.count)
        finished = _share(cell.finished, count, cell.count)
        if kind == AGE:
            moved_stays = _share(stayed + cell.stays, stays, all_stays)
            moved_stays -= _share(stayed, stays, all_stays)
            finished, stayed = _share(cell.finished, moved_stays, cell.stays), stayed + cell.stays
        if count or moved_stays:
            twin = cells[add_cell(ledger, taker, cell.key)]
            twin.target, twin.count, twin.stays = cell.target, count, moved_stays
            twin.finished, twin.mean = finished, cell.mean
            twin.spread = cell.spread * (finished / max(cell.finished, 1))
            cell.count, cell.stays = cell.count - count, cell.stays - moved_stays
            cell.finished, cell.spread = cell.finished - finished, cell.spread - twin.spread
        number = cell.sibling


@helper
def _added(totals: tuple[int, int, int], kind: int, count: int) -> tuple[int, int, int]:
    exits, ages, times = totals
    return (
        exits + count * (kind == EXIT),
        ages + count * (kind == AGE),
        times + count * (kind == TIME),
    )


@helper
def _share(amount: int, part: int, whole: int) -> int:
    return amount if part >= whole > 0 else signed(float(amount) * part / max(whole, 1) + 0.5)
