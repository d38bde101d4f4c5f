"""From a column of text to dates. One way of writing the date holds for the whole column."""

import re
import unicodedata
from typing import Literal

import polars as pl

from ensue.data.account import Account, RowError
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

_MOST_CLOCKS = 8  # spellings in one column: with and without seconds, a fraction, a T
_WEEKDAY = r"(?P<weekday>[A-Za-z]{3,9},? )?"
_DATES = {  # a pattern, with its format for each order of day, month and year
    r"\d{4}(?P<s>[-/.])\d\d?(?P=s)\d\d?": {"ymd": "%Y{s}%m{s}%d"},
    r"\d\d?(?P<s>[-/.])\d\d?(?P=s)\d{4}": {"dmy": "%d{s}%m{s}%Y", "mdy": "%m{s}%d{s}%Y"},
    r"\d\d?(?P<s>[-/.])\d\d?(?P=s)\d\d": {
        "dmy": "%d{s}%m{s}%y",
        "mdy": "%m{s}%d{s}%y",
        "ymd": "%y{s}%m{s}%d",
    },
    r"\d\d?(?P<s>[-/ ])[A-Za-z]{3,9}(?P=s)\d{4}": {"": "%d{s}%B{s}%Y"},
    r"\d\d?(?P<s>[-/ ])[A-Za-z]{3,9}(?P=s)\d\d": {"": "%d{s}%B{s}%y"},
    r"[A-Za-z]{3,9} \d\d?(?P<s>,? )\d{4}": {"": "%B %d{s}%Y"},
}
_CLOCK = (
    r"((?P<joint>T|:|,? )\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>[.,]\d+)?(?P<half> ?[AaPp][Mm])?"
    r"(?P<space> ?)((?P<offset>Z|[-+]\d\d:?(\d\d)?)|(?P<utc>UTC|GMT))?)?"
)


class AmbiguousDatesError(DataError):
    """Day and month could be either way round."""


def looks_like_date(text: str) -> bool:
    return bool(_formats_of(text.strip()))


def parse_dates(text: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    """Dates in UTC. Where the order of day and month had to be found, it becomes a habit."""
    first = text[_first_unread(text, text.clear(len(text)))]
    if re.search(r":\d\d,\d", first):
        text = text.str.replace(r"(:\d\d),(\d)", "$1.$2")
    if "\u202f" in first or "\xa0" in first:
        text = text.str.normalize("NFKC")
        first = unicodedata.normalize("NFKC", first)
    if recipe.time_format:
        formats = {"": recipe.time_format}
        readings = {"": _parse(text, _as_polars(recipe.time_format))}
    else:
        formats = _formats_of(first)
        if recipe.date_order in formats:
            formats = {recipe.date_order: formats[recipe.date_order]}
        readings = {order: _read_in_order(text, first, order) for order in formats}
    whole = [order for order, times in readings.items() if times.count() == text.count()]
    if not whole:
        best = max(readings, key=lambda order: readings[order].count(), default="")
        row = _first_unread(text, readings.get(best, text.clear(len(text))))
        raise RowError(
            row,
            f"has {text[row]!r:.60} in column {text.name!r}, which cannot be read as "
            f"{formats.get(best, 'a time')}; correct it, or give the format with "
            f"{option('time_format')}, such as '%d/%m/%Y %H:%M'",
        )
    if len(usual := [order for order in whole if _date_in(formats[order]) in recipe.habits]) == 1:
        whole = usual
    if not all(readings[order].equals(readings[whole[0]]) for order in whole):
        raise AmbiguousDatesError(
            f"day and month are ambiguous (or day and year) in column {text.name!r}, as in "
            f"{first!r}; settle it with {option('date_order')}, {' or '.join(whole)}, "
            f"or with {option('time_format')}"
        )
    if not recipe.time_format:
        account.guess("time_format", repr(formats[whole[0]]))
    if len(whole) == 1 < len(formats):
        recipe.habits[_date_in(formats[whole[0]])] = True
    return readings[whole[0]]


def _formats_of(value: str) -> dict[str, str]:
    """The formats that one value's spelling allows, by the order of its date."""
    for pattern, dates in _DATES.items():
        if match := re.fullmatch(_WEEKDAY + pattern + _CLOCK, value):
            weekday = re.sub("[A-Za-z]+", "%A", match["weekday"] or "")
            clock = _clock_format(match) if match["joint"] else ""
            return {o: weekday + date.format(s=match["s"]) + clock for o, date in dates.items()}
    return {}


def _date_in(format: str) -> str:
    return re.split(r"(T|:|,? )%[HI]", format)[0]


def _clock_format(match: re.Match[str]) -> str:
    parts = {
        "joint": match["joint"] + ("%I:%M" if match["half"] else "%H:%M"),
        "seconds": ":%S",
        "fraction": "%.f",
        "half": (match["half"] or "")[:-2] + "%p",
        "offset": match["space"] + "%#z",
        "utc": match["space"] + (match["utc"] or ""),
    }
    return "".join(format for part, format in parts.items() if match[part])


def _read_in_order(text: pl.Series, first: str, order: str) -> pl.Series:
    """Clocks may differ in detail, as where a program leaves out zeros, but not in having zones."""

    def essentials(format: str) -> tuple[str, bool]:
        return _date_in(format), format.endswith(("z", "UTC", "GMT"))

    formats = [_formats_of(first)[order]]
    times = _parse(text, formats[0])
    while times.count() < text.count() and len(formats) < _MOST_CLOCKS:
        format = _formats_of(text[_first_unread(text, times)]).get(order, formats[0])
        if format in formats or essentials(format) != essentials(formats[0]):
            break
        formats.append(format)
        more = _parse(text.set(times.is_not_null(), None), format)
        times = pl.select(pl.coalesce(alike([times, more]))).to_series()
    return times


def alike(parts: list[pl.Series]) -> list[pl.Series]:
    """Dates at the finest of their resolutions that holds them all."""
    is_fine = pl.Datetime("ns") in [part.dtype for part in parts] and all(
        map(_fit_nanoseconds, parts)
    )
    return [part.cast(pl.Datetime("ns" if is_fine else "us")) for part in parts]


def _first_unread(text: pl.Series, times: pl.Series) -> int:
    return (text.is_not_null() & times.is_null()).arg_max() or 0


def _as_polars(time_format: str) -> str:
    """Polars reads Python's %f as a count of nanoseconds, and skips a zone's name."""
    translated = re.sub("[.,]%f", "%.f", time_format)
    if "%f" in translated or "%Z" in translated:
        raise DataError("in time_format, %f must follow a point, and %Z is ambiguous; use %z")
    return translated


def _parse(text: pl.Series, format: str) -> pl.Series:
    cell = pl.first()
    for sign, part, value in (
        ("YyCGFDsc+", "%Y", 1970),
        ("mbBhjFDsc+", "%m", 1),
        ("dejFDsc+", "%d", 1),
    ):
        if not re.search(f"%-?[{sign}]", format):  # a clock alone, or a month
            cell, format = cell + f" {value}", f"{format} {part}"

    def parsed(unit: Literal["us", "ns"]) -> pl.Series:
        times = cell.str.to_datetime(format, time_unit=unit, strict=False).dt.replace_time_zone(
            None
        )
        is_plausible = pl.first().dt.year() >= 100  # %Y also takes two digits
        query = text.to_frame().lazy().select(times).select(pl.when(is_plausible).then(pl.first()))
        return query.collect().to_series()

    try:
        times = parsed("us")
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{format!r} is not a time format: {str(error).splitlines()[0]}") from None
    is_fine = "%.f" in format and text.str.contains(r"\.\d{7}").any()
    return parsed("ns") if is_fine and _fit_nanoseconds(times) else times


def _fit_nanoseconds(times: pl.Series) -> bool:
    return times.dt.year().is_between(1678, 2261).all()
