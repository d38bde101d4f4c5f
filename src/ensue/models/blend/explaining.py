"""Why a blend predicts what it does: each source's effect, found by leaving its votes out."""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes
from ensue.compiled import kernel, signed
from ensue.data.alphabet import Label
from ensue.models.blend import chain
from ensue.models.blend.ballot import BALLOT
from ensue.models.blend.events import chance_of, hold_vote
from ensue.models.blend.learner import source_names
from ensue.models.blend.memory import Memory


class Influence(NamedTuple):
    source: str
    bits: float  # of surprise that it saves; negative if it speaks against the symbol
    evidence: int  # the events that it goes by


class Explanation(NamedTuple):
    """A symbol's probability after a history, and the sources behind it, strongest first."""

    predicts: Label
    probability: float
    sources: list[Influence]


def influences(memory: Memory, place: Codes, symbol: int) -> list[Influence]:
    ballots = np.zeros(1, BALLOT)
    chance, in_chain = _vote(memory, place, ballots, symbol)
    n_votes, evidence = np.diff(ballots["stops"][0]), np.rint(ballots["evidence"][0]).tolist()
    found = []
    for source, name in enumerate(source_names(memory)):
        if n_votes[source]:
            muted = memory._replace(weights=memory.weights.copy(), graded=memory.graded.copy())
            muted.weights[source] = muted.graded["value"][source] = 0
            without, _ = _vote(muted, place, ballots, symbol)
            found.append(Influence(name, math.log2(chance / without), int(evidence[source])))
    symbols = memory.symbols.rows
    if count := symbols["count"][symbol]:
        bits = math.log2(in_chain * memory.now["events"][0] / count)
        found.append(Influence("first-order chain", bits, int(symbols["followed"][place[0]])))
    return sorted(found, key=lambda influence: -abs(influence.bits))


@kernel
def _vote(memory: Memory, place: Codes, ballots: Array, symbol: int) -> tuple[float, float]:
    """A symbol's probability after the vote, and before it."""
    smoothing = hold_vote(memory, place, ballots[0])
    before = chain.chance(memory, smoothing, signed(place[0]), symbol)
    return chance_of(memory, smoothing, place, ballots[0], symbol), before
