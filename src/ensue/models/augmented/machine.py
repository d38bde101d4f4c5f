"""The machine: the ledger's counts, summed by state. It is never stored, but built from them.

A link's `support` is the number of states that back off to its owner and have that link too. So
a state that others back off to learns from them what is possible, as in Kneser-Ney smoothing.

Hazards count who left and who stayed: at any age, in an octave of ages, and at one age. Each is
kept for the state, and pooled over all of its symbol's states under the first of them. On a rung
of many ages, only the visits that outlasted it count as stays: so if none did, none will.
"""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Floats, Integers
from ensue.compiled import helper, kernel
from ensue.models.ages import rounded
from ensue.models.augmented.ledger import (
    AGE,
    EXACT_AGES,
    EXIT,
    ROOT,
    UNKNOWN,
    Ledger,
    kind_of,
    rung_width,
    value_of,
)
from ensue.models.keyed import (
    Table,
    add,
    f8,
    fetch_row,
    fetch_slot,
    find,
    i4,
    i8,
    is_crowded,
    record,
    table_of,
    with_room,
)

POOLED, OWN = range(2)
ANY_AGE, OCTAVE, ONE_AGE = range(3)
_N_KINDS = 6  # of hazard: each level in each scope

# `chance`, `stay` and `leave` are where scoring remembers its results, once counting is over.
LINK = record(owner=i4, key=i4, target=i4, sibling=i4, count=i8, support=i8, chance=f8)
HAZARD = record(owner=i4, key=i4, left=i8, stayed=i8, stay=f8, leave=f8)
ROW = record(
    exits=i8,
    total=i8,  # with the supports
    distinct=i4,
    first_link=i4,
    last_link=i4,
    is_split=np.bool_,  # of a first state: its symbol has others
)
FACTS = record(
    is_smoothed=np.bool_,
    keeps_ages=np.bool_,
    n_outcomes=f8,  # the symbols, and a new one if the alphabet is open
    oldest=i8,  # from this age on, no visit was seen and nothing changes
    left=i8,
    stayed=i8,
)


class Machine(NamedTuple):
    facts: Array  # one record
    states: Array  # the ledger's own
    rows: Array  # for each state
    links: Table
    hazards: Table
    parameters: Floats  # of the smoothing


def build(ledger: Ledger, parameters: Floats, n_outcomes: int, n_links: int = 0) -> Machine:
    """Sum a ledger. Parameters of zero turn the smoothing off; `n_links` is a guess."""
    facts = np.zeros(1, FACTS)
    facts[0] = parameters.any(), ledger.now["keeps_ages"][0], n_outcomes, 1, 0, 0
    states = ledger.states
    room = 2 * len(states.filled)
    tables = table_of(np.zeros(1, LINK), room + n_links), table_of(np.zeros(1, HAZARD), room)
    rows = np.zeros(len(states.rows), ROW)
    rows["is_split"][states.filled["parent"][1:]] = True
    machine = Machine(facts, states.rows, rows, *tables, parameters)
    n_done = 1
    while n_done < len(ledger.cells.filled) + len(ledger.ways.filled):
        machine = roomy(machine, ledger)
        n_done = _sum(ledger, machine, n_done)
    return roomy(machine, ledger)


def roomy(machine: Machine, ledger: Ledger, room: int = 0) -> Machine:
    """The machine, with room to count on and a row for each state that the ledger can hold."""
    rows, states = machine.rows, ledger.states.rows
    if len(rows) < len(states):
        rows = np.append(rows, np.zeros(len(states) - len(rows), ROW))
    links, hazards = with_room(machine.links, room), with_room(machine.hazards, room)
    return machine._replace(states=states, rows=rows, links=links, hazards=hazards)


def in_rows(machine: Machine) -> Machine:
    """A machine that will count no more, with each state's links together and the unused first."""
    links, rows = machine.links.filled, machine.rows.copy()
    order = np.argsort(2 * links["owner"][1:] + (weights_of(links)[1:] > 0), kind="stable")
    links = links.take(np.append(0, order + 1))
    stops = 1 + np.cumsum(np.bincount(links["owner"][1:], minlength=len(rows)))
    starts = np.append(1, stops[:-1])
    rows["first_link"], rows["last_link"] = np.where(starts < stops, [starts, stops - 1], 0)
    links["sibling"] = np.arange(1, len(links) + 1)
    links["sibling"][stops - 1] = 0
    return machine._replace(rows=rows, links=table_of(links))


def weights_of(links: Array) -> Integers:
    return links["count"] + links["support"]


def finest_hazards(machine: Machine) -> Integers:
    """The numbers of the hazards that are of one state at one age."""
    return np.flatnonzero(machine.hazards.filled["key"] % _N_KINDS == hazard_key(OWN, ONE_AGE, 0))


def n_free(machine: Machine) -> int:
    links, hazards = machine.links.filled, machine.hazards.rows[finest_hazards(machine)]
    sources = links["owner"][(links["count"] > 0) & (links["owner"] > UNKNOWN)]
    n_hazards = np.count_nonzero((hazards["left"] > 0) & (hazards["stayed"] > 0))
    return len(sources) - len(np.unique(sources)) + int(n_hazards)


@helper
def hazard_key(scope: int, level: int, age: int) -> int:
    cell = 0 if level == ANY_AGE else rounded(age, 2 if level == OCTAVE else EXACT_AGES)
    return cell * _N_KINDS + level * 2 + scope


@helper
def hazard_age(key: int) -> int:
    return key // _N_KINDS


@helper
def hazard_owner(machine: Machine, scope: int, state: int) -> int:
    return state if scope == OWN else machine.states[state].first


@helper
def credit_exits(machine: Machine, state: int, symbol: int, count: int) -> None:
    """Count steps from a state, or take them back. UNKNOWN counts every event of a symbol."""
    machine.rows[state].exits += count
    link = machine.links.rows[_link(machine, state, symbol)]
    link.count += count
    while count:
        weight, row = link.count + link.support, machine.rows[state]
        row.total += count
        count = int(weight > 0) - int(weight > count)
        row.distinct += count
        if state <= UNKNOWN or not count or not machine.facts[0].is_smoothed:
            return
        state = machine.states[state].parent
        link = machine.links.rows[_link(machine, state, symbol)]
        link.support += count


@helper
def credit_age(
    machine: Machine, state: int, age: int, left: int, stayed: int, outlasted: int
) -> None:
    facts = machine.facts[0]
    facts.left += left
    facts.stayed += stayed
    while facts.oldest <= abs(age):
        facts.oldest *= 2
    for scope in range(2):
        owner = hazard_owner(machine, scope, state)
        for level in range(3):
            key = hazard_key(scope, level, age)
            number = find(machine.hazards, owner, key) or add(machine.hazards, owner, key)
            machine.hazards.rows[number].left += left
            stays = outlasted * rung_width(age) if level == ONE_AGE else stayed
            machine.hazards.rows[number].stayed += stays


@helper
def credit_cell(ledger: Ledger, machine: Machine, number: int, sign: int) -> None:
    cell = ledger.cells.rows[number]
    state, kind = ledger.ways.rows[cell.owner].state, kind_of(cell.key)
    if kind == EXIT and cell.count and state != UNKNOWN:
        credit_exits(machine, state, value_of(cell.key), sign * cell.count)
    elif kind == AGE and cell.count + cell.stays:
        left, stayed, outlasted = sign * cell.count, sign * cell.stays, sign * cell.finished
        credit_age(machine, state, value_of(cell.key), left, stayed, outlasted)


@helper
def _link(machine: Machine, state: int, symbol: int) -> int:
    number = find(machine.links, state, symbol)
    if not number:
        number, row = add(machine.links, state, symbol), machine.rows[state]
        if row.last_link:
            machine.links.rows[row.last_link].sibling = number
        row.first_link, row.last_link = row.first_link or number, number
    return number


@helper
def _fetch_links(ledger: Ledger, machine: Machine, number: int) -> None:
    """Start loading the links that the next few cells will need."""
    cells, ways, last = ledger.cells.rows, ledger.ways.rows, ledger.cells.used[0] - 1
    far, near = cells[min(number + 16, last)], cells[min(number + 8, last)]
    fetch_slot(machine.links, ways[far.owner].state, value_of(far.key))
    fetch_row(machine.links, ways[near.owner].state, value_of(near.key))


@kernel
def _sum(ledger: Ledger, machine: Machine, n_done: int) -> int:
    """Credit the cells and then point the links, until all is done or a table is crowded."""
    n_cells, ways = ledger.cells.used[0], ledger.ways.rows
    for number in range(n_done, n_cells + ledger.ways.used[0]):
        if is_crowded(machine.links) or is_crowded(machine.hazards):
            return number
        if number < n_cells:
            _fetch_links(ledger, machine, number)
            credit_cell(ledger, machine, number, 1)
            cell = ledger.cells.rows[number]
            if kind_of(cell.key) == EXIT and cell.count + cell.stays:
                credit_exits(machine, UNKNOWN, value_of(cell.key), cell.count + cell.stays)
            continue
        way = ways[number - n_cells]
        is_binomial = ledger.now[0].is_binomial
        # A context's other links lead where its parent's do.
        if way.key >= 0 and (is_binomial or machine.states[way.state].way == number - n_cells):
            source = way.owner if is_binomial or way.owner == ROOT else ways[way.owner].state
            machine.links.rows[_link(machine, source, way.key)].target = way.state
    return n_cells + ledger.ways.used[0]
