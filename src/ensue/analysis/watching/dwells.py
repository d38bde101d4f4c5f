"""`Dwell`: how long visits to one symbol usually last, in real time."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from ensue.counts.timings import BINS_PER_DOUBLING, SYMBOL, Histogram, Timings

_FEWEST = 20  # timed visits, to judge by them
_TAIL = 0.1
_BIN = 2 ** (1 / BINS_PER_DOUBLING)


class Dwell(NamedTuple):
    shortest: float
    longest: float
    usual: float
    lengths: list[float]
    shares: list[float]  # of the visits below each length, and then 1

    def rank(self, length: float) -> float:
        """The share of visits that were shorter, with half of those that were about as long."""
        below = bisect_left(self.lengths, length / math.sqrt(_BIN))
        return (
            self.shares[below] + self.shares[bisect_right(self.lengths, length * math.sqrt(_BIN))]
        ) / 2


def dwell_of(timings: Timings | None, code: int, rarity: float) -> Dwell | None:
    """Each limit is passed by a share `rarity` of normal visits, or fewer.

    That is rarer than the data can show, so the outer tenths are extended as power laws.
    """
    if timings is None:
        return None
    [start], [stop] = timings.visits.span(np.array([code << SYMBOL]), SYMBOL)
    visits = Histogram(*(column[start:stop] for column in timings.visits))
    if visits.counts.sum() < _FEWEST:
        return None
    lengths, weights = visits.means, visits.counts / visits.counts.sum()
    chances = [rarity, _TAIL, 0.5, 1 - _TAIL, 1 - rarity]
    least, low, usual, high, most = np.quantile(
        lengths, chances, method="inverted_cdf", weights=weights
    )
    reach = max(math.log(_TAIL / rarity), 0) / _TAIL
    if high > 0:
        most = max(
            most, high * math.exp(min(reach * weights @ np.log((lengths / high).clip(1)), 100))
        )
    if lengths[0] > 0:
        least = min(least, low * math.exp(reach * weights @ np.log((lengths / low).clip(max=1))))
    longest = most * _BIN if most else math.inf
    return Dwell(
        float(least / _BIN),
        float(longest),
        float(usual),
        lengths.tolist(),
        [0, *weights.cumsum().tolist()],
    )
