"""Growing tables of records, which kernels look up by an `owner` and a `key`.

Row 0 is never given a key, and a failed search returns it. So 0 means "none" wherever a row is
named, and an absent row's counts read as zero. Kernels cannot grow a table: they stop while it
still has `SPARE` rows, and Python goes on with a larger one.
"""

from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Integers
from ensue.compiled import helper, kernel, prefetch, signed, unsigned

SPARE = 128  # more rows than one event can add

i4, i8, f4, f8 = np.int32, np.int64, np.float32, np.float64  # for fields

_SCRAMBLE = 0x61C8864680B583EB  # from the golden ratio


class Table(NamedTuple):
    rows: Array
    slots: Codes  # an open-addressing index of the rows
    used: Integers  # one number

    @property
    def filled(self) -> Array:
        return self.rows[: self.used[0]]


def record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def table_of(rows: Array, room: int = 0) -> Table:
    """A table with a copy of these rows, and room for more. Rows without a key get no index."""
    capacity = len(rows) + int(room) + 2 * SPARE
    is_keyed = "key" in (rows.dtype.names or ())
    slots = np.zeros(is_keyed << (3 * capacity).bit_length(), np.int32)
    table = Table(_aligned_zeros(capacity, rows.dtype), slots, np.array([len(rows)]))
    table.filled.view(np.uint8)[:] = rows.view(np.uint8)  # far faster than field by field
    if is_keyed:
        _index(table.filled["owner"].copy(), table.filled["key"].copy(), slots)
    return table


def _aligned_zeros(n_rows: int, fields: np.dtype[Any]) -> Array:
    """Rows that begin at a cache line, so that one of 64 bytes takes one load."""
    memory = np.zeros(n_rows * fields.itemsize + 64, np.uint8)
    return np.frombuffer(memory, fields, n_rows, -memory.ctypes.data % 64)


def with_room(table: Table, room: int = 0) -> Table:
    """The same table if it has the room, or else one of twice the size."""
    if table.used[0] + room + SPARE <= len(table.rows):
        return table
    return table_of(table.filled, room + table.used[0])


@helper
def is_crowded(table: Table) -> bool:
    return table.used[0] + SPARE > len(table.rows)


@helper
def find(table: Table, owner: int, key: int) -> int:
    slot = _home(table.slots, owner, key)
    while True:
        number = unsigned(table.slots[slot])
        row = table.rows[number]
        if number == 0 or (row.owner == owner and row.key == key):
            return signed(number)
        slot = (slot + unsigned(1)) & unsigned(len(table.slots) - 1)


@helper
def fetch_slot(table: Table, owner: int, key: int) -> None:
    """Start loading what a later search will read first."""
    prefetch(table.slots, _home(table.slots, owner, key))


@helper
def fetch_row(table: Table, owner: int, key: int) -> None:
    """Once its slot has arrived, start loading the row that a search will try first."""
    prefetch(table.rows, table.slots[_home(table.slots, owner, key)])


@helper
def append(table: Table) -> int:
    table.used[0] += 1
    return table.used[0] - 1


@helper
def add(table: Table, owner: int, key: int) -> int:
    """A new row, for a key that is absent."""
    number = append(table)
    table.rows[number].owner, table.rows[number].key = owner, key
    _enter(table.slots, owner, key, number)
    return number


@helper
def _home(slots: Codes, owner: int, key: int) -> int:
    scrambled = unsigned((signed(owner) << 32) + key) * unsigned(_SCRAMBLE)
    return ((scrambled >> unsigned(32)) * unsigned(len(slots))) >> unsigned(32)


@helper
def _enter(slots: Codes, owner: int, key: int, number: int) -> None:
    slot = _home(slots, owner, key)
    while slots[slot]:
        slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
    slots[slot] = number


@kernel
def _index(owners: Codes, keys: Codes, slots: Codes) -> None:
    for number in range(1, len(owners)):
        ahead = min(number + 16, len(owners) - 1)
        prefetch(slots, _home(slots, owners[ahead], keys[ahead]))
        _enter(slots, owners[number], keys[number], number)
