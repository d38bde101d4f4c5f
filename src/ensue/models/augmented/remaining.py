"""How much longer a visit will last, in events or in real time, given how long it has."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Floats
from ensue.models.quantiles import FUZZ, checked_quantiles

_EVENLY = math.sqrt(3) * np.arange(-15, 16, 2) / 16  # points with a deviation of about 1


class Remaining(NamedTuple):
    """A mean, and for each probability the least amount that suffices with it."""

    mean: float
    quantiles: dict[float, float]


class Timed(NamedTuple):
    """Groups of visits of about one duration. Those not finished were cut short at it."""

    mean: Floats
    deviation: Floats
    n_seen: Array
    n_finished: Array


def events_left(stays: Floats, quantiles: Iterable[float]) -> Remaining:
    """From the chance to stay at each coming event. The last holds for ever after."""
    lasting, final = np.cumprod(stays), float(stays[-1])
    beyond = lasting[-1] and (lasting[-1] * final / (1 - final) if final < 1 else math.inf)

    def quantile(still_there: float) -> float:
        if lasting[-1] <= still_there:
            return float(np.count_nonzero(lasting > still_there))
        if final == 1:
            return math.inf
        return len(stays) - 1.0 + math.ceil(math.log(still_there / lasting[-1], final))

    return _remaining(lasting.sum() + beyond, quantile, quantiles)


def time_left(visits: Timed, waited: float, quantiles: Iterable[float]) -> Remaining:
    """By Kaplan and Meier's estimate, with each group of visits spread evenly around its mean.

    Past the longest visit the wait is exponential. Its mean is that by which the longer half of
    the visits passed their median, or the time that this visit is overdue if that is more.
    """
    lengths = (visits.mean[:, None] + visits.deviation[:, None] * _EVENLY).clip(0).ravel()
    order = np.argsort(lengths, kind="stable")
    lengths = lengths[order]
    seen, finished = (n.repeat(len(_EVENLY))[order] for n in (visits.n_seen, visits.n_finished))
    middle = np.searchsorted(np.cumsum(finished), finished.sum() / 2)
    excess = (lengths[middle:] - lengths[middle]) @ seen[middle:] / finished[middle:].sum()
    tail_mean, ahead = max(float(excess), waited - lengths[-1]), lengths >= waited
    waits, at_risk = lengths[ahead] - waited, np.cumsum(seen[ahead][::-1])[::-1]
    lasting = np.append(1, np.cumprod(1 - finished[ahead] / at_risk))
    longest = float(waits.max(initial=0))

    def quantile(still_there: float) -> float:
        if lasting[-1] > still_there:
            return float(longest + tail_mean * math.log(lasting[-1] / still_there))
        return float(waits[np.count_nonzero(lasting[1:] > still_there)])

    mean = -np.diff(lasting) @ waits + lasting[-1] * (longest + tail_mean)
    return _remaining(mean, quantile, quantiles)


def _remaining(mean: float, quantile: Callable[[float], float], quantiles: Any) -> Remaining:
    return Remaining(
        float(mean), {p: quantile((1 - p) * FUZZ) for p in checked_quantiles(quantiles)}
    )
