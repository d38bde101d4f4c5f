"""Sources that count what followed a context. A context is a few facts, and refines its parent."""

import re
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes
from ensue.compiled import helper, prefetch, signed, unsigned
from ensue.models.blend import place as facts
from ensue.models.blend.ballot import (
    BY_CHAIN,
    BY_FREQUENCY,
    MAX_SOURCES,
    candidate,
    close_source,
    vote,
)
from ensue.models.blend.memory import CONTEXT, Memory
from ensue.models.blend.rows import tally
from ensue.models.keyed import add, fetch_row, fetch_slot, find

# Each path adds a context for each of its beginnings. A number is an event: 0 is the latest.
PATHS = [
    (0, 1, 2, 3, 4, 5, facts.LAGS_7_8, facts.LAGS_9_10, facts.LAGS_11_14),
    (0, 2),
    (1, 2),
    (2,),
    (3,),
    (0, facts.ROUGH_DWELL, facts.DWELL),
    (0, facts.ROUGH_DWELL, facts.RUN_2),
    (0, facts.RUN_2, facts.RUN_3, facts.RUN_4),
    (0, facts.RUN_2, facts.LAST_DWELL),
    (0, facts.ROUGH_STEP, facts.STEP),
    (0, facts.SET, facts.BAG),
    (facts.BAG,),
]
NO_PARENT = -1
MAX_ROWS = 1 << 24

_LAGS = re.compile(r"lags? (\d+)(?:-(\d+))?")
_STRENGTH = 4.0  # the counts that a row leaves for the unforeseen
_ROOMY = 1 << 17  # rows; past this, a new one needs a parent that has been seen
_CROWD = 1 << 17  # with each so many rows, a context lets one more event pass unremembered


def contexts_of(paths: list[tuple[int, ...]]) -> Array:
    beginnings = {path[:n]: None for path in paths for n in range(1, len(path) + 1)}
    ordered = sorted(beginnings, key=len)
    parents = [ordered.index(path[:-1]) if path[:-1] else NO_PARENT for path in ordered]
    return np.array([(p, path[-1], 0) for p, path in zip(parents, ordered, strict=True)], CONTEXT)


def name_of(contexts: Array, number: int) -> str:
    """Its facts, without those that a later one refines."""
    parent, fact, _ = contexts[number].tolist()
    name = facts.NAMES[fact]
    if parent == NO_PARENT:
        return name
    earlier = name_of(contexts, parent).removesuffix(f" + rough {name}")
    latest = _LAGS.fullmatch(earlier)
    older = _LAGS.fullmatch(name)
    if latest and older and int(latest[2] or latest[1]) + 1 == int(older[1]):
        return f"lags {latest[1]}-{older[2] or older[1]}"
    return f"{earlier} + {name}"


@helper
def _owner(memory: Memory, ballot: Any, number: int) -> int:
    """What a context's rows are filed under, or 0 if its parent has no row here."""
    parent = memory.contexts[unsigned(number)].parent
    row = 1 if parent == NO_PARENT else signed(ballot.rows[unsigned(parent)])
    return row and row * MAX_SOURCES + number


@helper
def find_rows(memory: Memory, place: Codes, ballot: Any) -> None:
    """All contexts of one length are sought together, so that their waits for memory overlap."""
    contexts, rows, first = memory.contexts, memory.rows, 0
    while first < len(contexts):
        stop = first
        while stop < len(contexts) and contexts[stop].parent < first:
            fetch_slot(rows, _owner(memory, ballot, stop), place[unsigned(contexts[stop].fact)])
            stop += 1
        for number in range(first, stop):
            fetch_row(rows, _owner(memory, ballot, number), place[unsigned(contexts[number].fact)])
        for number in range(first, stop):
            owner, fact = _owner(memory, ballot, number), place[unsigned(contexts[number].fact)]
            row = ballot.rows[number] = find(rows, owner, signed(fact)) if owner and fact else 0
            prefetch(memory.entries.rows, rows.rows[unsigned(row)].start)
        first = stop


@helper
def cast(memory: Memory, ballot: Any) -> None:
    entries = memory.entries.rows
    for number in range(len(memory.contexts)):
        row = memory.rows.rows[unsigned(ballot.rows[number])]
        for place in range(unsigned(row.start), unsigned(row.start + row.size)):
            vote(ballot, candidate(ballot, entries[place].symbol), entries[place].count / _STRENGTH)
        is_root = memory.contexts[number].parent == NO_PARENT
        close_source(ballot, row.total, BY_FREQUENCY if is_root else BY_CHAIN)


@helper
def learn(memory: Memory, ballot: Any, symbol: int) -> None:
    rows, luck = memory.rows, (memory.now[0].events * 0x9E3779B1 >> 8) & 0xFFFFFF
    for number in range(len(memory.contexts)):
        context = memory.contexts[number]
        owner, fact = _owner(memory, ballot, number), signed(memory.place[context.fact])
        if owner and fact and not ballot.rows[number] and rows.used[0] < MAX_ROWS:
            is_known = context.parent == NO_PARENT or ballot.evidence[context.parent] > 0
            if (is_known or rows.used[0] < _ROOMY) and luck % (1 + context.n_rows // _CROWD) == 0:
                ballot.rows[number] = add(rows, owner, fact)
                context.n_rows += 1
        if ballot.rows[number]:
            tally(memory, rows.rows[unsigned(ballot.rows[number])], symbol, 1.0)
