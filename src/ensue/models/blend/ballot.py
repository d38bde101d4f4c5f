"""The ballot for one event: the candidates, and each source's votes for them."""

from typing import Any

import numpy as np

from ensue.compiled import helper, on_stack, unsigned
from ensue.models.keyed import f4, f8, i4, record

MAX_SOURCES = 48
MAX_CANDIDATES = 512  # further symbols get no votes, and keep the chain's probability

_SLOTS = 2 * MAX_CANDIDATES
_MAX_VOTES = 4096  # rows are narrow, and only attention can vote for every candidate

BALLOT = record(
    n_candidates=i4,
    n_sources=i4,
    n_votes=i4,
    rest=f8,  # the chain's probability of all that are no candidates
    total=f8,  # what the scores and the rest sum to
    passed=f8,  # the share of the chain's row that backs off
    # For each candidate, from 1. Candidate 0 takes the votes that find no room.
    symbols=(i4, MAX_CANDIDATES + 1),
    chances=(f8, MAX_CANDIDATES + 1),  # in the chain
    rarities=(f4, (2, MAX_CANDIDATES + 1)),  # 1 over that, and over its frequency
    scores=(f8, MAX_CANDIDATES + 1),
    tallies=(f4, (4, MAX_CANDIDATES + 1)),  # for a source to sum in; it leaves them 0
    slots=(np.int16, _SLOTS),  # an index of the candidates
    # For each source.
    stops=(i4, MAX_SOURCES + 1),  # of its votes, from place 1
    grades=(i4, MAX_SOURCES),
    scales=(i4, MAX_SOURCES),  # which rarities its votes are measured by
    evidence=(f4, MAX_SOURCES),  # the events behind it
    rows=(i4, MAX_SOURCES),
    gradients=(f8, MAX_SOURCES),
    steps=(f8, MAX_SOURCES),
    gates=(f8, (2, 16)),  # attention's share for each lag
    blames=(f8, 16),  # and how likely each was to produce the event
    # For each vote.
    voted=(i4, _MAX_VOTES),
    values=(f4, _MAX_VOTES),
)
BY_CHAIN, BY_FREQUENCY, AS_GIVEN = range(3)

new_ballot = on_stack(BALLOT)


@helper
def clear(ballot: Any) -> None:
    ballot.n_candidates, ballot.n_sources, ballot.n_votes, ballot.stops[0] = 1, 0, 0, 0
    ballot.symbols[0] = 0
    for slot in range(_SLOTS):
        ballot.slots[slot] = 0
    for kind in range(4):
        ballot.tallies[kind, 0] = 0


@helper
def slot_of(ballot: Any, symbol: int) -> int:
    slot = unsigned(symbol) % unsigned(_SLOTS)
    while ballot.slots[slot] and ballot.symbols[unsigned(ballot.slots[slot])] != symbol:
        slot = (slot + unsigned(1)) % unsigned(_SLOTS)
    return slot


@helper
def candidate(ballot: Any, symbol: int) -> int:
    """A symbol's number on the ballot, which it joins if it is not there."""
    slot = slot_of(ballot, symbol)
    if not ballot.slots[slot] and ballot.n_candidates <= MAX_CANDIDATES:
        number = ballot.slots[slot] = ballot.n_candidates
        ballot.symbols[number], ballot.n_candidates = symbol, number + 1
        for kind in range(4):
            ballot.tallies[kind, number] = 0
    return unsigned(ballot.slots[slot])


@helper
def vote(ballot: Any, number: int, share: float) -> None:
    """`share` is what the source gives a candidate, over what it leaves for the unforeseen."""
    place = unsigned(ballot.n_votes)
    ballot.voted[place], ballot.values[place] = number, share
    ballot.n_votes += 1


@helper
def vote_tally(ballot: Any, kind: int, number: int, unit: float) -> None:
    """Turn a candidate's tally into a vote, unless it is 0."""
    tally, place = ballot.tallies[kind, number], unsigned(ballot.n_votes)
    ballot.voted[place], ballot.values[place] = number, tally * unit
    ballot.n_votes += tally != 0
    ballot.tallies[kind, number] = 0


@helper
def close_source(ballot: Any, evidence: float, scale: int) -> None:
    """End a source's votes. Its grade says how much it has seen, and whether it is of one mind."""
    source = unsigned(ballot.n_sources)
    is_single = ballot.n_votes - ballot.stops[source] == 1
    ballot.grades[source] = 2 * min(int(1.5 * quick_log2(np.float32(1 + evidence))), 15) + is_single
    ballot.evidence[source], ballot.scales[source] = evidence, scale
    ballot.stops[source + unsigned(1)], ballot.n_sources = ballot.n_votes, source + unsigned(1)


@helper
def quick_log2(value: Any) -> Any:
    """To within 0.01, from a float's bits. Unlike the true one, it runs on vectors."""
    bits = np.float32(value).view(np.int32)
    fraction = np.float32(bits & 0x7FFFFF) * np.float32(2.0**-23)
    bend = np.float32(0.3466) * fraction * (np.float32(1) - fraction)
    return np.float32(np.int32(bits - 0x3F800000)) * np.float32(2.0**-23) + bend
