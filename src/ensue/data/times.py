"""From a column of times, as text, numbers or dates, to something that sorts."""

import re
from typing import cast

import numpy as np
import polars as pl

from ensue.arrays import Floats, Integers, owners
from ensue.data.account import Account
from ensue.data.dates import looks_like_date, merged, parse_dates
from ensue.data.numbers import looks_numeric, parse_numbers
from ensue.data.recipe import EPOCH_UNITS, Recipe, option
from ensue.errors import DataError

_MODERN = 315_532_800, 4_102_444_800  # 1980 and 2100, in seconds since 1970
_SERIAL_DAYS = 29_221, 73_051  # the same years, as a spreadsheet counts
_SERIAL_OF_1970 = 25_569
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits


def parse_times(column: pl.Series, files: Integers, recipe: Recipe, account: Account) -> pl.Series:
    """Numbers or dates. `files` are the offsets of parts that may differ in format."""
    if column.dtype.is_temporal():
        return column
    if column.dtype.is_numeric():
        return _from_numbers(parse_numbers(column, None, account), recipe, account)
    trimmed = pl.first().cast(pl.String).str.strip_chars().replace("", None)
    text = column.to_frame().lazy().select(trimmed).collect().to_series()
    looks = [
        re.sub(r"\b\d\d?\b|[A-Za-z]+|(?<=\d{3})\d", "_", text[int(f)] or "") for f in files[:-1]
    ]
    if len(set(looks)) == 1:
        return _from_text(text, recipe, account)
    _, groups = np.unique([re.split("[ T]", look)[0] for look in looks], return_inverse=True)
    group = pl.Series(groups[owners(files)])
    parts = [_from_text(text.set(group != n, None), recipe, account) for n in group.unique()]
    if len({part.dtype.is_temporal() for part in parts if part.count()}) > 1:
        raise DataError(f"column {text.name!r} has dates in some files, and numbers in others")
    return merged([part for part in parts if part.count()] or parts)


def as_seconds(times: pl.Series) -> Floats:
    """Dates as seconds since 1970, other times as seconds, and numbers as they are."""
    if times.dtype in (pl.Date, pl.Datetime):
        return times.dt.epoch("us").to_numpy() / 1e6
    if times.dtype.is_temporal():
        return times.cast(pl.Duration("ns")).to_physical().to_numpy() / 1e9
    return times.cast(pl.Float64).to_numpy()


def holds_dates(column: pl.Series) -> bool:
    """Whether most of a column's first values are dates."""
    if column.dtype == pl.String:
        known = [text for text in column.head(20) if text and text.strip()]
        return 2 * sum(map(looks_like_date, known)) > len(known)
    return column.dtype in (pl.Date, pl.Datetime)


def _from_text(text: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    if not text.count():
        return text
    first = text[text.is_not_null().arg_max() or 0]
    if "%" in (recipe.time_format or "") or not looks_numeric(first):
        if recipe.time_format and "%" not in recipe.time_format:
            raise DataError(
                f"{first!r:.60} is no number, as time_format {recipe.time_format!r} says"
            )
        return parse_dates(text, recipe, account)
    return _from_numbers(parse_numbers(text, recipe.decimal, account), recipe, account)


def _from_numbers(numbers: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    if not numbers.count():
        return numbers
    unit = recipe.time_format or _unit_of(numbers, recipe, account)
    if unit == "number":
        return numbers
    if unit == "excel":
        numbers, unit = ((numbers - _SERIAL_OF_1970) * 86_400_000).round(), "ms"
    if unit not in EPOCH_UNITS:
        dated = Recipe(time_format=unit)
        return parse_dates(numbers.cast(pl.String), dated, account)
    if max(map(abs, _extremes(numbers))) / EPOCH_UNITS[unit] > 9e9:
        raise DataError(f"column {numbers.name!r} is too large for time_format {unit!r}")
    if unit == "ns":
        return numbers.cast(pl.Int64).cast(pl.Datetime("ns"))
    wide = numbers.cast(pl.Int64) if numbers.dtype.is_integer() else numbers
    return (wide * (10**6 // EPOCH_UNITS[unit])).round().cast(pl.Int64).cast(pl.Datetime("us"))


def _unit_of(numbers: pl.Series, recipe: Recipe, account: Account) -> str:
    """What numbers count, if they all stand for dates from 1980 to 2100."""
    extremes = _extremes(numbers)
    first, last = (
        next((u for u, n in EPOCH_UNITS.items() if _MODERN[0] <= end / n <= _MODERN[1]), None)
        for end in extremes
    )
    if first and last and first != last:
        raise DataError(f"column {numbers.name!r} mixes epoch times in {first} and in {last}")
    unit = first if first == last else None
    if not unit and all(re.fullmatch(r"(19|20)\d+", str(end)) for end in extremes):
        unit = _compact_format(numbers, len(str(extremes[0])))
    if unit:
        account.guess("time_format", repr(unit))
    elif _SERIAL_DAYS[0] <= extremes[0] <= extremes[1] <= _SERIAL_DAYS[1]:
        doubt = (
            f"column {numbers.name!r} may hold a spreadsheet's day numbers; "
            f"give {option('time_format')} as excel or as number"
        )
        if recipe.session_gap is not None or recipe.idle is not None:
            raise DataError(doubt)
        account.warnings.append(doubt)
    return unit or "number"


def _compact_format(numbers: pl.Series, n_digits: int) -> str | None:
    if format := _COMPACT.get(n_digits):
        dates = numbers.cast(pl.String).str.to_datetime(format, strict=False)
        return format if dates.count() == numbers.count() else None
    return None


def _extremes(numbers: pl.Series) -> tuple[float, float]:
    return cast(float, numbers.min()), cast(float, numbers.max())
