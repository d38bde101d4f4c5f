"""How much longer something will last, in events or in real time, given how long it has."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Floats
from ensue.data.alphabet import is_missing
from ensue.errors import DataError, SettingError

QUANTILES = (0.1, 0.5, 0.9)

_FUZZ = 1 + 1e-9  # so that rounding does not push a quantile past a tie


class Remaining(NamedTuple):
    """A mean, and for each probability the least amount that suffices with it."""

    mean: float
    quantiles: dict[float, float]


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


def events_left(spans: Array, stays: Floats, quantiles: Iterable[float]) -> Remaining:
    """From the chance to stay at each event, which is constant within each span of events.

    `stays` has one more place, for ever after.
    """
    spans = np.append(spans, np.inf)
    throughout = stays**spans
    reached = np.append(1, np.cumprod(throughout))
    with np.errstate(divide="ignore", invalid="ignore"):
        lasted = np.where(stays < 1, stays * (1 - throughout) / (1 - stays), spans)
    mean = float(reached[:-1][reached[:-1] > 0] @ lasted[reached[:-1] > 0])

    def quantile(still_there: float) -> float:
        span = np.count_nonzero(reached[1:] > still_there)
        if span == len(spans):
            return math.inf
        more = math.log(still_there / reached[span]) / math.log(stays[span] or 1e-300)
        return float(spans[:span].sum() + max(math.ceil(more), 1) - 1)

    return Remaining(mean, {p: quantile((1 - p) * _FUZZ) for p in _checked(quantiles)})


def time_left(
    durations: Floats, n_seen: Array, n_finished: Array, waited: float, quantiles: Iterable[float]
) -> Remaining:
    """By Kaplan and Meier's estimate, from the visits seen and finished at rising durations.

    Past the longest, the wait is exponential, at the overall rate of finishing.
    """
    tail_mean = float(durations @ n_seen / n_finished.sum())
    ahead = durations >= waited
    waits, at_risk = durations[ahead] - waited, np.cumsum(n_seen[ahead][::-1])[::-1]
    lasting = np.append(1, np.cumprod(1 - n_finished[ahead] / at_risk))
    longest = float(waits.max(initial=0))
    mean = float(-np.diff(lasting) @ waits + lasting[-1] * (longest + tail_mean))

    def quantile(still_there: float) -> float:
        if lasting[-1] > still_there:
            return longest + tail_mean * math.log(lasting[-1] / still_there)
        return float(waits[np.count_nonzero(lasting[1:] > still_there)])

    return Remaining(mean, {p: quantile((1 - p) * _FUZZ) for p in _checked(quantiles)})


def _checked(quantiles: Any) -> list[float]:
    chances = list(quantiles) if isinstance(quantiles, Iterable) else [quantiles]
    if not all(isinstance(p, Real) and 0 < float(p) < 1 for p in chances):
        raise SettingError(f"quantiles must be numbers between 0 and 1, not {quantiles!r:.60}")
    return [float(p) for p in chances]
