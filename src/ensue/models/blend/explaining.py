"""Why a blend predicts what it does: each source's effect, found by leaving its votes out."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, owners
from ensue.compiled import kernel, signed
from ensue.data.alphabet import Label
from ensue.models.blend import chain
from ensue.models.blend.ballot import BALLOT
from ensue.models.blend.events import hold_vote
from ensue.models.blend.learner import source_names
from ensue.models.blend.memory import Memory
from ensue.models.blend.mixer import BIAS, HIGHEST, LOWEST, SLOPE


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
    in_chain = _fill(memory, place, ballots, symbol)
    ballot, n_candidates = ballots[0], ballots["n_candidates"][0]
    n_sources, n_votes = ballot["n_sources"], ballot["n_votes"]
    sources = owners(ballot["stops"][: n_sources + 1])
    graded = memory.graded["value"][sources, ballot["grades"][sources]]
    pushes = np.zeros((n_sources + 1, n_candidates))  # the last row leaves nothing out
    amounts = (memory.weights[sources] + graded[:, SLOPE]) * ballot["values"][:n_votes]
    np.add.at(pushes, (sources, ballot["voted"][:n_votes]), amounts + graded[:, BIAS])
    factors = np.exp((pushes.sum(axis=0) - pushes).clip(LOWEST, HIGHEST))
    [numbers] = np.nonzero(ballot["symbols"][:n_candidates] == symbol)
    own = factors[:, numbers[0]] if len(numbers) else 1
    logs = np.log2(own / (ballot["rest"] + factors @ ballot["chances"][:n_candidates]))
    saved, evidence = (logs[-1] - logs[:-1]).tolist(), np.rint(ballot["evidence"]).tolist()
    found = [
        Influence(name, saved[source], int(evidence[source]))
        for source, name in enumerate(source_names(memory))
        if source in sources
    ]
    symbols = memory.symbols.rows
    if count := symbols["count"][symbol]:
        bits = float(np.log2(in_chain * memory.now["events"][0] / count))
        found.append(Influence("first-order chain", bits, int(symbols["followed"][place[0]])))
    return sorted(found, key=lambda influence: -abs(influence.bits))


@kernel
def _fill(memory: Memory, place: Codes, ballots: Array, symbol: int) -> float:
    smoothing = hold_vote(memory, place, ballots[0])
    return chain.chance(memory, smoothing, signed(place[0]), symbol)
