"""Sources that look only at the sequence's own latest events, and need no training data."""

from typing import Any

import numpy as np

from ensue.arrays import Codes
from ensue.compiled import helper, signed, unsigned
from ensue.models.blend.ballot import (
    AS_GIVEN,
    BY_CHAIN,
    BY_FREQUENCY,
    candidate,
    close_source,
    quick_log2,
    vote,
    vote_tally,
)
from ensue.models.blend.memory import Memory
from ensue.models.blend.place import FIRST_ID, WINDOW

NAMES = [
    "how recently it occurred",
    "how often it occurred lately",
    "what lately followed the last event",
    "what lately followed the last 2 events",
    "what lately followed the last 3 events",
]

_STRENGTH = 5.0


@helper
def cast(memory: Memory, place: Codes, ballot: Any) -> None:
    n_any = n_one = n_two = n_three = 0
    first = ballot.n_votes
    for lag in range(WINDOW):
        symbol = signed(place[lag])
        if not symbol:
            break
        if symbol < FIRST_ID or not memory.symbols.rows[unsigned(symbol)].count:
            continue
        number = candidate(ballot, symbol)
        if not ballot.tallies[0, number]:
            vote(ballot, number, quick_log2(np.float32(WINDOW / (lag + 1))))
        one = (lag + 3 < WINDOW) & (place[lag + 1] == place[0])
        two = one & (place[lag + 2] == place[1])
        three = two & (place[lag + 3] == place[2])
        ballot.tallies[0, number] += 1
        ballot.tallies[1, number] += one
        ballot.tallies[2, number] += two
        ballot.tallies[3, number] += three
        n_any, n_one, n_two, n_three = n_any + 1, n_one + one, n_two + two, n_three + three
    stop = ballot.n_votes
    close_source(ballot, float(n_any), AS_GIVEN)
    for length, n_matches in enumerate((n_any, n_one, n_two, n_three)):
        if n_matches:
            for earlier in range(unsigned(first), unsigned(stop)):
                vote_tally(ballot, length, unsigned(ballot.voted[earlier]), 1 / _STRENGTH)
        close_source(ballot, float(n_matches), BY_CHAIN if length else BY_FREQUENCY)
