"""A place: what is known of a sequence so far, as a short array of facts.

Symbols appear as ids, in order of first appearance, after the four marks. A fact of 0 is unknown,
and a context that needs it stays silent. To add a fact, give it the next index, a name, and a
line in `move`.
"""

import numpy as np

from ensue.arrays import Codes
from ensue.compiled import helper, signed
from ensue.models.ages import rounded

NOTHING, AT_START, AFTER_GAP, NOVEL, FIRST_ID = range(5)

WINDOW = 64  # the first facts are the latest events, newest first
(
    AGE,
    POSITION,
    DWELL,
    ROUGH_DWELL,
    LAST_DWELL,
    RUN_2,
    RUN_3,
    RUN_4,
    STEP,
    ROUGH_STEP,
    SET,
    BAG,
    LAGS_7_8,
    LAGS_9_10,
    LAGS_11_14,
    N_FACTS,
) = range(WINDOW, WINDOW + 16)

NAMES = {lag: f"lag {lag + 1}" for lag in range(WINDOW)} | {
    DWELL: "time in run",
    ROUGH_DWELL: "rough time in run",
    LAST_DWELL: "length of run 2",
    RUN_2: "run 2",
    RUN_3: "run 3",
    RUN_4: "run 4",
    STEP: "position",
    ROUGH_STEP: "rough position",
    SET: "symbols so far",
    BAG: "counts so far",
    LAGS_7_8: "lags 7-8",
    LAGS_9_10: "lags 9-10",
    LAGS_11_14: "lags 11-14",
}

_LAST_STEP = 2 * WINDOW  # later positions are rarely alike
_MOST = 1 << 30


def first_place() -> Codes:
    place = np.zeros(N_FACTS, np.int32)
    begin(place, AT_START)
    return place


@helper
def begin(place: Codes, mark: int) -> None:
    for fact in range(len(place)):
        place[fact] = NOTHING
    place[0] = mark
    place[POSITION] = place[STEP] = place[ROUGH_STEP] = place[SET] = place[BAG] = mark == AT_START


@helper
def move(place: Codes, symbol: int) -> None:
    if symbol != place[0]:
        place[RUN_4], place[RUN_3], place[RUN_2] = place[RUN_3], place[RUN_2], place[0]
        place[LAST_DWELL], place[AGE] = place[ROUGH_DWELL], 0
    age = place[AGE] = min(place[AGE] + 1, _MOST)
    place[DWELL], place[ROUGH_DWELL] = rounded(signed(age), 128), rounded(signed(age), 4)
    position = place[POSITION] = place[POSITION] + 1 if 0 < place[POSITION] < _LAST_STEP else 0
    place[STEP], place[ROUGH_STEP] = position, rounded(signed(position), 4)
    is_repeat = False
    for lag in range(WINDOW - 1, 0, -1):
        place[lag] = place[lag - 1]
        is_repeat |= place[lag] == symbol
    place[0] = symbol
    if 0 < position <= WINDOW:  # sums, so that the order of events does not matter
        place[SET] = _kept(place[SET] + (0 if is_repeat else _scrambled(symbol)))
        place[BAG] = _kept(place[BAG] + _scrambled(symbol))
    else:
        place[SET] = place[BAG] = NOTHING
    place[LAGS_7_8], place[LAGS_9_10] = _digest(place, 6, 8), _digest(place, 8, 10)
    place[LAGS_11_14] = _digest(place, 10, 14)


@helper
def _digest(place: Codes, first: int, stop: int) -> int:
    digest = 0
    for lag in range(first, stop):
        digest = _scrambled(digest + place[lag])
    return _kept(digest) if place[first] else NOTHING


@helper
def _scrambled(value: int) -> int:
    value = signed(value) * 0x61C8864680B583EB
    return ((value ^ (value >> 29)) * 0x3C79AC492BA7B653) >> 33


@helper
def _kept(value: int) -> int:
    """As a fact. Two sets that share these 30 bits only share their counts."""
    return (value & (_MOST - 1)) or 1
