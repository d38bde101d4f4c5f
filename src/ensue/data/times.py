"""From a column of times, as text, numbers or dates, to something that sorts."""

import itertools
import re

import polars as pl

from ensue.arrays import Floats
from ensue.errors import DataError

_YEAR_FIRST = re.compile(r"\d{4}(\D)\d\d?\1\d\d?")
_YEAR_LAST = re.compile(r"\d\d?(\D)\d\d?\1(\d{4}|\d\d)")
_COMMA_FRACTION = re.compile(r"(:\d\d),(\d)")
_CLOCKS = ["", "T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M", " %I:%M:%S %p", " %I:%M %p"]
_OFFSETS = ["", "%#z", " %#z", " UTC"]


def parse_times(column: pl.Series, time_format: str | None) -> pl.Series:
    """Return numbers or dates. One format holds for the whole column; offsets are honoured."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return column.fill_nan(None) if column.dtype.is_float() else column
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    known = text.drop_nulls()
    if known.is_empty():
        return text
    if time_format is None and known.head(1).cast(pl.Float64, strict=False).is_not_null().all():
        whole = text.cast(pl.Int64, strict=False)  # a float would round nanoseconds
        if whole.null_count() == text.null_count():
            return whole
        readings = {"a number": text.cast(pl.Float64, strict=False).fill_nan(None)}
    else:
        if _COMMA_FRACTION.search(known[0]):
            text = text.str.replace(_COMMA_FRACTION.pattern, "$1.$2")
        first = text.drop_nulls().head(1)
        formats = [_as_polars(time_format)] if time_format else _formats_that_fit(first)
        readings = {format: _parse(text, format) for format in formats}
    return _only_reading(text, readings)


def as_seconds(times: pl.Series) -> Floats:
    """Dates as seconds since 1970, other times as seconds, and numbers as they are."""
    if times.dtype in (pl.Date, pl.Datetime):
        return times.dt.epoch("us").to_numpy() / 1e6
    if times.dtype.is_temporal():
        return times.cast(pl.Duration("ns")).to_physical().to_numpy() / 1e9
    return times.cast(pl.Float64).to_numpy()


def _as_polars(time_format: str) -> str:
    """Polars reads Python's %f as a count of nanoseconds, and skips a zone's name."""
    translated = re.sub("[.,]%f", "%.f", time_format)
    if "%f" in translated or "%Z" in translated:
        raise DataError("in time_format, %f must follow a point, and %Z is ambiguous; use %z")
    return translated


def _formats_that_fit(first: pl.Series) -> list[str]:
    if match := _YEAR_FIRST.match(first[0]):
        dates = [match[1].join(["%Y", "%m", "%d"])]
    elif match := _YEAR_LAST.match(first[0]):
        year = "%Y" if len(match[2]) == 4 else "%y"
        orders = [["%d", "%m", year], ["%m", "%d", year]]
        if year == "%y":
            orders.append([year, "%m", "%d"])
        dates = [match[1].join(order) for order in orders]
    else:
        return []
    formats: list[str] = []
    for date in dates:
        spellings = (date + "".join(rest) for rest in itertools.product(_CLOCKS, _OFFSETS))
        fitting = (format for format in spellings if _parse(first, format).is_not_null().all())
        formats += itertools.islice(fitting, 1)
    return formats


def _parse(text: pl.Series, format: str) -> pl.Series:
    try:
        if text.str.contains(r"\.\d{7}").any():
            return text.str.to_datetime(format, time_unit="ns", strict=False)
        times = text.str.to_datetime(format, time_unit="us", strict=False)
        return pl.select(
            pl.when(times.dt.year() >= 100).then(times)
        ).to_series()  # %Y took two digits
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{format!r} is not a time format: {str(error).splitlines()[0]}") from None


def _only_reading(text: pl.Series, readings: dict[str, pl.Series]) -> pl.Series:
    """The reading that fits every value, provided that no other fits and disagrees."""
    whole = {name: times for name, times in readings.items() if times.count() == text.count()}
    if not whole:
        best = max(readings, key=lambda name: readings[name].count(), default=None)
        unread = text if best is None else text.filter(readings[best].is_null())
        raise DataError(
            f"cannot read {unread.drop_nulls()[0]!r:.60} in column {text.name!r} as "
            f"{best or 'a time'}; correct it, or give the format with time_format= "
            "(--time-format), such as '%d/%m/%Y %H:%M'"
        )
    first, *others = whole.values()
    if not all(first.equals(other) for other in others):
        raise DataError(
            f"day and month are ambiguous (or day and year) in column {text.name!r}, as in "
            f"{text.drop_nulls()[0]!r}; settle it with time_format= (--time-format): "
            + " or ".join(map(repr, whole))
        )
    return first
