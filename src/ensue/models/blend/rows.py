"""Rows of counts that keep only their commonest symbols, so that reading one has a bounded cost."""

from typing import Any

from ensue.compiled import helper, unsigned
from ensue.models.blend.memory import Memory

WIDEST = 32  # entries
_FULLEST = 2.0**22  # a total at which a row is halved, before its floats get too coarse


@helper
def fade(memory: Memory, row: Any, factor: float) -> None:
    row.total *= factor
    for place in range(unsigned(row.start), unsigned(row.start + row.size)):
        memory.entries.rows[place].count *= factor


@helper
def count_in(memory: Memory, row: Any, symbol: int) -> float:
    for place in range(unsigned(row.start), unsigned(row.start + row.size)):
        if memory.entries.rows[place].symbol == symbol:
            return memory.entries.rows[place].count
    return 0.0


@helper
def tally(memory: Memory, row: Any, symbol: int, amount: float) -> None:
    """Count a symbol. In a full row, a newcomer must first wear down the rarest."""
    entries, place, stop = memory.entries.rows, unsigned(row.start), unsigned(row.start + row.size)
    row.total += amount
    while place < stop and entries[place].symbol != symbol:
        place += unsigned(1)
    if place < stop:
        amount += entries[place].count
    elif row.size < WIDEST:
        place = _widen(memory, row)
    else:
        place -= unsigned(1)
        if entries[place].count > amount:
            entries[place].count -= amount
            return
    while place > row.start and entries[place - unsigned(1)].count <= amount:
        entries[place] = entries[place - unsigned(1)]
        place -= unsigned(1)
    entries[place].symbol, entries[place].count = symbol, amount
    if row.total > _FULLEST:
        fade(memory, row, 0.5)


@helper
def _widen(memory: Memory, row: Any) -> int:
    """One more place in a row. Its room is a power of two, so it moves when its size is one."""
    entries, used = memory.entries.rows, memory.entries.used
    if row.size & (row.size - 1) == 0:
        for place in range(row.size):
            entries[used[0] + place] = entries[row.start + place]
        row.start = used[0]
        used[0] += max(2 * row.size, 1)
    row.size += 1
    return unsigned(row.start + row.size - 1)
