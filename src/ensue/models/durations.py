"""How much longer something will last, in events or in real time, given how long it has."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Floats
from ensue.compiled import helper
from ensue.data.alphabet import is_missing
from ensue.errors import DataError, SettingError

QUANTILES = (0.1, 0.5, 0.9)

FUZZ = 1 + 1e-9  # so that rounding does not push a quantile past a tie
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


@helper
def rounded(age: int, exact_below: int) -> int:
    """An age without its low bits, so that each doubling has `exact_below / 2` values."""
    shift = 0
    while abs(age) >> shift >= exact_below:
        shift += 1
    return (abs(age) >> shift << shift) * (-1 if age < 0 else 1)


def seconds(time: Any) -> float:
    """A time or duration as files give them: a date without a zone is in UTC. Missing is NaN."""
    if is_missing(time):
        return math.nan
    if isinstance(time, np.datetime64):
        time = time - np.datetime64(0, "s")
    if isinstance(time, np.timedelta64):
        return float(time / np.timedelta64(1, "s"))
    if isinstance(time, timedelta):
        return time.total_seconds()
    if isinstance(time, date):
        moment = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(time, Real) and not math.isinf(time):
        return float(time)
    raise DataError(f"a time must be a finite number, a date or a duration, not {time!r:.60}")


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
    return Remaining(float(mean), {p: quantile((1 - p) * FUZZ) for p in checked(quantiles)})


def checked(quantiles: Any) -> list[float]:
    chances: list[Any] = list(quantiles) if isinstance(quantiles, Iterable) else [quantiles]
    if not all(isinstance(p, Real) and 0 < float(p) < 1 for p in chances):
        raise SettingError(f"quantiles must be above 0 and below 1, not {quantiles!r:.60}")
    return list(map(float, chances))
