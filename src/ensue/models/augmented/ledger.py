"""The ledger: all that the learner remembers.

A *visit* is a run of one symbol. Each visit comes by a *way*, and each way leads into one state.
Under the binomial rule a way is the report's link: its owner is the state that it comes from.
Under the sequential rule it is a context of earlier visits: its owner is the way one visit
earlier, and its `suffix` is the way without the oldest visit. Either way, its key is its symbol.

A way owns *cells* of three kinds:

EXIT
    `count` visits went on to a symbol, as in the report's two-link element. The other sums are
    of the visits that followed: their `stays`, and the moments of the `finished` ones' lengths.
AGE
    At an age, in events, `count` visits left and `stays` went on. So a visit that is cut short
    counts for as long as it lasted. Such a cell is a *rung*. High ages share one, and `finished`
    visits outlasted it. Age -n is at least n, after a gap; all are 0 if ages are not kept.
TIME
    `count` visits were seen for about this long in real time, with the `finished` ones' moments.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.compiled import helper, signed, unsigned
from ensue.data.alphabet import GAP, START
from ensue.models.ages import rounded
from ensue.models.keyed import Table, add, append, f8, find, i4, i8, record, table_of

# The first three ways, and their states. ROOT is never counted in: all others back off to it.
ROOT, UNKNOWN, INITIAL = range(3)
EXIT, AGE, TIME = range(3)
FIRST, BY_EXITS, BY_DWELL, ON_THE_WAY = range(1, 5)  # why a state exists

MAX_DEPTH = 24  # visits in a context
TRAIL = 32  # the latest visits, from which the present context can be found again
OLDEST = 1 << 28  # ages stop here, to fit a key
EXACT_AGES = 64  # later ones are rounded down, by 3% at most

_TINIEST = 1100  # halvings; no float is smaller

WAY = record(owner=i4, key=i4, state=i4, suffix=i4, depth=i4, newest_cell=i4, first_rung=i4)
CELL = record(
    owner=i4,
    key=i4,
    target=i4,  # of an exit: the next way, or 0 until it is looked up
    sibling=i4,  # the owner's next older cell
    shorter=i4,  # the cell with this key in the owner's suffix
    count=i8,
    stays=i8,
    finished=i8,
    mean=f8,
    spread=f8,  # the sum of squared differences from the mean
)
STATE = record(
    symbol=i4,
    first=i4,  # the symbol's first state
    parent=i4,  # the state that it backs off to
    origin=i4,  # the state that it was split from
    way=i4,  # the way that was split off
    reason=i4,
    born=i8,  # at this event
    evidence=f8,
)
NOW = record(
    is_binomial=np.bool_,
    keeps_ages=np.bool_,
    c=f8,
    max_states=i8,
    events=i8,
    visits=i8,  # with the starts and gaps between them
    review_at=i8,
    way=i8,
    step=i8,  # the exit cell that began the present visit, or 0 if there is none
    symbol=i8,
    length=i8,  # of the present visit, negative if it began unseen
    entered=f8,  # its time, or NaN
    latest=f8,  # the sequence's latest time
    split_reason=i8,  # of a binomial split that is due
    split_evidence=f8,
    bits=f8,  # of the latest event
)


class Ledger(NamedTuple):
    now: Array  # one record
    trail: Codes  # a ring, indexed by `visits`
    ways: Table
    cells: Table
    states: Table


def blank_ledger() -> Ledger:
    ways, states = np.zeros(3, WAY), np.zeros(3, STATE)
    ways["key"] = states["symbol"] = GAP, GAP, START
    ways["state"] = states["way"] = states["first"] = ROOT, UNKNOWN, INITIAL
    ways["depth"], states["reason"] = (0, 1, 1), FIRST
    tables = map(table_of, (ways, np.zeros(1, CELL), states))
    ledger = Ledger(np.zeros(1, NOW), np.full(TRAIL, START, np.int32), *tables)
    now = ledger.now[0]
    now["way"], now["symbol"], now["entered"], now["latest"] = INITIAL, START, np.nan, np.nan
    return ledger


def copied(ledger: Ledger) -> Ledger:
    tables = (table_of(table.filled) for table in (ledger.ways, ledger.cells, ledger.states))
    return Ledger(ledger.now.copy(), ledger.trail.copy(), *tables)


def recoded(ledger: Ledger, codes: Codes) -> Ledger:
    """A copy in which each symbol has another code. Nothing that is learned depends on codes."""
    codes = np.append(codes, [START, GAP]).astype(np.int32)  # which so keep theirs
    twin = copied(ledger)
    ways, cells, states = twin.ways.filled, twin.cells.filled[1:], twin.states.filled
    for symbols in ways["key"], states["symbol"], twin.now["symbol"], twin.trail:
        symbols[:] = codes[symbols]
    is_exit = kind_of(cells["key"]) == EXIT
    cells["key"][is_exit] = key_of(EXIT, codes[value_of(cells["key"][is_exit])])
    return twin._replace(ways=table_of(ways), cells=table_of(twin.cells.filled))


@helper
def key_of(kind: int, value: Any) -> Any:
    return value << 2 | kind


@helper
def kind_of(key: Any) -> Any:
    return key & 3


@helper
def value_of(key: Any) -> Any:
    return key >> 2


@helper
def rung_width(age: int) -> int:
    """How many ages share a rung with this one."""
    return max(abs(rounded(age, 2)) * 2 // EXACT_AGES, 1)


@helper
def ages_to_go(age: int) -> int:
    """How many later ages share its rung."""
    return 0 if abs(age) < EXACT_AGES else rung_width(age) - 1 - abs(age) % rung_width(age)


@helper
def age_of(now: Any) -> int:
    return max(min(now["length"], OLDEST), -OLDEST) * now["keeps_ages"]


@helper
def time_key(duration: float) -> int:
    """Durations within about 4% share a key. Keys rise with them."""
    return key_of(TIME, 0 if duration <= 0 else signed(16 * (math.log2(duration) + _TINIEST)))


def duration_of(keys: Array) -> Floats:
    """The middle of each time key's durations."""
    return np.exp2((value_of(keys) + 0.5) / 16 - _TINIEST)


@helper
def cell_of(ledger: Ledger, way: int, key: int, guess: int) -> int:
    """A way's cell. A new one is also made in each of the way's suffixes that lacks it."""
    guessed = ledger.cells.rows[unsigned(guess)]
    if guessed.owner == way and guessed.key == key:
        return guess
    number = find(ledger.cells, way, key)
    if number:
        return number
    longer = number = add_cell(ledger, way, key)
    way = ledger.ways.rows[way].suffix
    while way != ROOT and kind_of(key) != TIME:
        known = find(ledger.cells, way, key)
        ledger.cells.rows[longer].shorter = known or add_cell(ledger, way, key)
        longer = ledger.cells.rows[longer].shorter
        way = ROOT if known else ledger.ways.rows[way].suffix
    return number


@helper
def add_cell(ledger: Ledger, way: int, key: int) -> int:
    number = add(ledger.cells, way, key)
    ledger.cells.rows[number].sibling = ledger.ways.rows[way].newest_cell
    ledger.ways.rows[way].newest_cell = number
    return number


@helper
def add_way(ledger: Ledger, owner: int, symbol: int, state: int, suffix: int) -> int:
    number = add(ledger.ways, owner, symbol)
    way = ledger.ways.rows[number]
    way.state, way.suffix, way.depth = state, suffix, ledger.ways.rows[suffix].depth + 1
    return number


@helper
def add_state(ledger: Ledger, way: int, origin: int, reason: int) -> int:
    """A new state, which the way now leads into."""
    number = append(ledger.states)
    state, first = ledger.states.rows[number], ledger.states.rows[origin].first
    state.symbol, state.way, state.born = ledger.ways.rows[way].key, way, ledger.now[0].events
    state.origin, state.parent, state.first, state.reason = origin, first, first or number, reason
    ledger.ways.rows[way].state = number
    return number


@helper
def first_way(ledger: Ledger, symbol: int) -> int:
    """The way of a symbol alone. A new symbol gets it here, with its first state."""
    way = find(ledger.ways, ROOT, symbol)
    if not way:
        way = add_way(ledger, ROOT, symbol, ROOT, ROOT)
        add_state(ledger, way, ROOT, FIRST)
    return way


@helper
def finish(cell: Any, dwell: float) -> None:
    """Add to a cell's moments as Welford does, which never subtracts large sums."""
    cell.finished += 1
    if dwell != cell.mean:
        off = dwell - cell.mean
        cell.mean += off / cell.finished
        cell.spread += off * (dwell - cell.mean)


@helper
def leave_trail(ledger: Ledger, symbol: int) -> None:
    now = ledger.now[0]
    now.symbol = ledger.trail[unsigned(now.visits) % unsigned(TRAIL)] = symbol
    now.visits += 1
