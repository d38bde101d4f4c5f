"""The default split rule: at each review, decide again which contexts are states.

A visit belongs to the longest of its contexts that is a state. The owner of a state's context is
a state too, so that the next state follows from the present one and the symbol alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Floats, Integers
from ensue.compiled import helper, kernel, signed
from ensue.models.augmented import evidence
from ensue.models.augmented.contexts import retrace
from ensue.models.augmented.ledger import (
    BY_DWELL,
    BY_EXITS,
    EXIT,
    INITIAL,
    MAX_DEPTH,
    ON_THE_WAY,
    ROOT,
    STATE,
    TIME,
    Ledger,
    kind_of,
)
from ensue.models.keyed import table_of

RISK = 0.05  # of ever making a false split, over all contexts and reviews

_KEEP = 0.0  # nats; a state with less evidence than this is merged back
_ROUNDS = 4


class Review(NamedTuple):
    """The working state of a review. All but `held` have a place for each way."""

    is_state: Array
    held: Integers  # see `evidence`
    exits: Integers  # the sum of a way's held exits
    reason: Integers
    evidence: Floats


def review(ledger: Ledger, number: int) -> Ledger:
    """Merge the states that no longer differ, and split off the contexts that do."""
    n_ways, states = len(ledger.ways.filled), ledger.states.filled
    counts = np.zeros((len(ledger.cells.filled), 2), np.int64), np.zeros(n_ways, np.int64)
    work = Review(np.zeros(n_ways, bool), *counts, np.zeros(n_ways, np.int64), np.zeros(n_ways))
    work.is_state[states["way"]] = True
    was_state = work.is_state.copy()
    _hold_and_merge(ledger, work, np.zeros(n_ways, np.int64))
    # Review k may spend RISK / (k (k + 1)), which sums to RISK, on two tests of each way.
    threshold = math.log(2 * n_ways * number * (number + 1) / RISK)
    room = ledger.now["max_states"][0] + INITIAL + 1 - np.count_nonzero(work.is_state)
    for _ in range(_ROUNDS):
        candidates = np.flatnonzero(~work.is_state)
        _split(ledger, work, candidates, threshold, 0)  # with no room, this only weighs them
        candidates = candidates[work.evidence[candidates] > threshold]
        if room <= 0 or not len(candidates):
            break
        strongest_first = candidates[np.argsort(-work.evidence[candidates], kind="stable")]
        room = _split(ledger, work, strongest_first, threshold, room)
    return ledger if np.array_equal(was_state, work.is_state) else _renumbered(ledger, work)


def _renumbered(ledger: Ledger, work: Review) -> Ledger:
    ways, old = ledger.ways.filled, ledger.states.filled
    founders = np.setdiff1d(np.flatnonzero(work.is_state), old["way"])
    new = np.zeros(len(founders), STATE)
    new["way"], new["symbol"], new["born"] = founders, ways["key"][founders], ledger.now["events"]
    new["reason"], new["evidence"] = work.reason[founders], work.evidence[founders]
    states = np.append(old[work.is_state[old["way"]]], new)
    number_of = np.zeros(len(ways), np.int32)
    number_of[states["way"]] = np.arange(len(states))
    nearest, shortest = np.arange(len(ways)), states["way"]
    for _ in range(MAX_DEPTH):
        nearest = np.where(work.is_state[nearest], nearest, ways["suffix"][nearest])
        shortest = np.where(ways["depth"][shortest] > 1, ways["suffix"][shortest], shortest)
    ways["state"], states["first"] = number_of[nearest], number_of[shortest]
    states["parent"] = states["origin"] = ways["state"][ways["suffix"][states["way"]]]
    ledger.cells.filled["target"] = 0
    ledger = ledger._replace(states=table_of(states))
    retrace(ledger)
    return ledger


@helper
def _pass_up(ledger: Ledger, work: Review, number: int, count: int, stays: int) -> None:
    """Add to what a cell's suffixes hold, as far as the nearest state."""
    cells = ledger.cells.rows
    while True:
        number = signed(cells[number].shorter)
        if not number:
            return
        _hold(ledger, work, number, count, stays)
        if work.is_state[cells[number].owner]:
            return


@helper
def _hold(ledger: Ledger, work: Review, number: int, count: int, stays: int) -> None:
    cell = ledger.cells.rows[number]
    work.held[number, 0] += count
    work.held[number, 1] += stays
    work.exits[cell.owner] += count * (kind_of(cell.key) == EXIT)


@helper
def _set_state(ledger: Ledger, work: Review, way: int, is_state: bool) -> None:
    sign, number = -1 if is_state else 1, signed(ledger.ways.rows[way].newest_cell)
    while number:
        _pass_up(ledger, work, number, sign * work.held[number, 0], sign * work.held[number, 1])
        number = ledger.cells.rows[number].sibling
    work.is_state[way] = is_state


@helper
def _weigh(ledger: Ledger, work: Review, way: int, least: float) -> float:
    """Note a way's stronger evidence, and its kind."""
    is_state, held, parent = work.is_state, work.held, ledger.ways.rows[way].suffix
    while not is_state[parent]:
        parent = ledger.ways.rows[parent].suffix
    n_own = work.exits[way]
    n_all = work.exits[parent] + is_state[way] * n_own
    by_exits = evidence.by_exits(ledger, is_state, held, way, n_own, n_all, least)
    by_dwell = evidence.by_dwell(ledger, is_state, held, way, least)
    work.reason[way] = BY_EXITS if by_exits >= by_dwell else BY_DWELL
    work.evidence[way] = max(by_exits, by_dwell)
    return work.evidence[way]


@kernel
def _hold_and_merge(ledger: Ledger, work: Review, n_dependents: Integers) -> None:
    ways = ledger.ways.rows
    for number in range(1, ledger.cells.used[0]):
        cell = ledger.cells.rows[number]
        if kind_of(cell.key) != TIME and cell.count + cell.stays:
            _hold(ledger, work, number, cell.count, cell.stays)
            if not work.is_state[cell.owner]:
                _pass_up(ledger, work, number, cell.count, cell.stays)
    for way in range(ledger.ways.used[0] - 1, INITIAL, -1):  # each comes before its owner
        if work.is_state[way] and ways[way].suffix != ROOT:
            if n_dependents[way] or _weigh(ledger, work, way, _KEEP) >= _KEEP:
                n_dependents[ways[way].owner] += 1
            else:
                _set_state(ledger, work, way, False)


@kernel
def _split(ledger: Ledger, work: Review, candidates: Integers, threshold: float, room: int) -> int:
    """Split off each that still differs from what is left of its state. Returns the room left."""
    ways = ledger.ways.rows
    for way in candidates:
        if work.is_state[way] or _weigh(ledger, work, way, threshold) <= threshold:
            continue
        n_needed, earlier = 0, way
        while not work.is_state[earlier]:
            n_needed, earlier = n_needed + 1, ways[earlier].owner
        if n_needed <= room:
            room, earlier = room - n_needed, way
            while not work.is_state[earlier]:
                _set_state(ledger, work, earlier, True)
                if earlier != way:
                    work.reason[earlier], work.evidence[earlier] = ON_THE_WAY, work.evidence[way]
                earlier = ways[earlier].owner
    return room
