"""One time or duration, however it is given, as seconds."""

import contextlib
import math
import re
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from ensue.arrays import Floats
from ensue.data.alphabet import is_missing
from ensue.errors import DataError, SettingError

EPOCH_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # per second
MODERN = 315_532_800, 4_102_444_800  # 1980 and 2100, in seconds since 1970
SERIAL_OF_1970 = 25_569  # as a spreadsheet counts days
COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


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


def moment_of(text: str, format: str | None = None) -> float:
    """A time as `read` takes it under a model's format; or an ISO 8601 date, or a number."""
    patterns = [format] if format and "%" in format else []
    if (patterns or not format) and re.fullmatch(r"(19|20)\d+", text) and len(text) in COMPACT:
        patterns.append(COMPACT[len(text)])
    for pattern in patterns:
        with contextlib.suppress(ValueError):
            return seconds(datetime.strptime(text, pattern))
    with contextlib.suppress(ValueError):
        if not text.replace(".", "").isdecimal():
            return seconds(datetime.fromisoformat(text))
    try:
        number = float(text)
    except ValueError:
        raise DataError(f"{text!r:.60} is no time; give a number, or an ISO 8601 date") from None
    if format == "excel":
        return round(seconds(number - SERIAL_OF_1970) * _SECONDS["d"], 3)
    return seconds(number / EPOCH_UNITS.get(format or epoch_unit(number) or "s", 1))


def as_duration(name: str, value: Any) -> float:
    length = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(value, str) and (match := re.fullmatch(r"(\d*\.?\d+) *([a-z]*)", value)):
        length = float(match[1]) * _SECONDS.get(match[2], math.nan)
    if not isinstance(length, Real) or not 0 <= float(length) < math.inf:
        raise SettingError(
            f"{name} must be seconds, or a time such as '90s', '30m', '12h' or '7d', "
            f"not {value!r:.60}"
        )
    return float(length)


def epoch_unit(number: float) -> str | None:
    """The unit in which a number is a date from 1980 to 2100, if there is one."""
    return next((u for u, n in EPOCH_UNITS.items() if MODERN[0] <= number / n <= MODERN[1]), None)


def are_dates(times: Floats | None) -> bool:
    """Whether times can be shown as dates, and their differences as seconds."""
    return times is not None and bool(MODERN[0] <= times.min() <= times.max() <= MODERN[1])
