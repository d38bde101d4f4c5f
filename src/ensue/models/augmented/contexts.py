"""The contexts that the sequential rule watches, as candidates for a split.

A context is watched once it has occurred often enough, so the search looks far back along
common paths and memory stays bounded. Each context's suffix and owner are watched before it.
"""

from ensue.compiled import helper, kernel, signed
from ensue.data.alphabet import GAP, START
from ensue.models.augmented.ledger import (
    INITIAL,
    MAX_DEPTH,
    ROOT,
    TRAIL,
    UNKNOWN,
    Ledger,
    add_way,
    first_way,
)
from ensue.models.keyed import find

MAX_WAYS = 1 << 18  # past this, only a new symbol gets one

_RAREST = 2048  # a context beyond a state's links must lead to one visit in so many
_CROWD = 4096  # with each so many ways, a new one must have occurred once more


@helper
def next_way(ledger: Ledger, way: int, symbol: int, count: int) -> int:
    """The longest watched context after a step, once the step's count has added what it may."""
    ways, now = ledger.ways.rows, ledger.now[0]
    known_depth = ways[ledger.states.rows[ways[way].state].way].depth
    first_way(ledger, symbol)
    while True:
        target, unwatched = _longest(ledger, way, symbol)
        n_ways, depth = ledger.ways.used[0], ways[unwatched].depth
        needed = 1 + n_ways // _CROWD
        if depth > known_depth:
            needed = max(needed + 1, now.visits // _RAREST)
        if unwatched == ROOT or count < needed or depth >= MAX_DEPTH or n_ways >= MAX_WAYS:
            return target
        target = add_way(ledger, unwatched, symbol, ways[target].state, target)
        if depth >= known_depth:
            return target


@helper
def _longest(ledger: Ledger, way: int, symbol: int) -> tuple[int, int]:
    """The longest watched context after a step, and the owner of the next longer one, if any."""
    unwatched = signed(ROOT)
    while True:
        target = find(ledger.ways, way, symbol)
        if target or way == ROOT:
            return target, unwatched
        way, unwatched = signed(ledger.ways.rows[way].suffix), way


@kernel
def retrace(ledger: Ledger) -> None:
    """Find the present context again, as one that is now a state may have been passed over."""
    now, way = ledger.now[0], signed(ROOT)
    for visit in range(now.visits, now.visits + TRAIL):
        symbol = signed(ledger.trail[visit % TRAIL])
        if symbol in (START, GAP):
            way = INITIAL if symbol == START else UNKNOWN
        else:
            way = _longest(ledger, way, symbol)[0]
    now.way = way
