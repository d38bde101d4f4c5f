"""From a column of times, as text, numbers or dates, to something that sorts."""

import itertools
import re
from typing import cast

import polars as pl

from ensue.arrays import Floats, Integers
from ensue.data.account import Account, RowError
from ensue.data.dates import AmbiguousDatesError, alike, looks_like_date, parse_dates
from ensue.data.moments import COMPACT, EPOCH_UNITS, MODERN, SERIAL_OF_1970, epoch_unit
from ensue.data.numbers import MISSING, SHORTENED, looks_numeric, parse_numbers
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

_SERIAL_DAYS = 29_221, 73_051  # 1980 and 2100, as a spreadsheet counts


def parse_times(column: pl.Series, files: Integers, recipe: Recipe, account: Account) -> pl.Series:
    """Numbers or dates. `files` are the offsets of parts that may differ in format."""
    if column.dtype.is_temporal():
        account.choose("time_format", "dates")
        return column
    if column.dtype.is_numeric():
        return _from_numbers(parse_numbers(column, recipe, account), recipe, account)
    trimmed = pl.first().cast(pl.String).str.strip_chars()
    trimmed = pl.when(~(trimmed.str.to_lowercase().is_in(MISSING))).then(trimmed)
    text = column.to_frame().lazy().select(trimmed).collect().to_series()
    parts: dict[int, pl.Series] = {}
    for may_wait in True, False:  # another file may settle the order of day and month
        for start, stop in itertools.pairwise(files.tolist()):
            try:
                if start not in parts:
                    parts[start] = _from_text(text[start:stop], recipe, account)
            except RowError as error:
                raise RowError(start + error.row, str(error)) from None
            except AmbiguousDatesError:
                if not may_wait:
                    raise
    ordered = [parts[start] for start in sorted(parts)]
    if len(are_dates := {part.dtype.is_temporal() for part in ordered}) > 1:
        raise DataError(f"column {text.name!r} has dates in some files, and numbers in others")
    frames = [part.to_frame() for part in (alike(ordered) if are_dates.pop() else ordered)]
    return pl.concat(frames, how="vertical_relaxed").to_series()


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
        raise RowError(0, "has no time, nor has any other row; give time='' (--time '')")
    first = text[text.is_not_null().arg_max() or 0]
    if "%" in (recipe.time_format or "") or not looks_numeric(first):
        if recipe.time_format and "%" not in recipe.time_format:
            raise DataError(
                f"{first!r:.60} is no number, as time_format {recipe.time_format!r} says"
            )
        account.choose("time_format", "dates")
        return parse_dates(text, recipe, account)
    if not recipe.time_format and text.head(100).str.contains(r"^\d\d?\.(19|20)\d\d$").all():
        raise DataError(
            f"{first!r} may be a month; give {option('time_format')} as '%m.%Y' or number"
        )
    if re.fullmatch(SHORTENED, first):
        account.warnings.append(f"a spreadsheet may have cut times short, as in {first!r}")
    return _from_numbers(parse_numbers(text, recipe, account), recipe, account)


def _from_numbers(numbers: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    if not numbers.count():
        return numbers
    unit = recipe.time_format or _unit_of(numbers, recipe, account)
    account.choose("time_format", "number" if unit == "s" else unit)  # both keep the values
    if unit == "number":
        return numbers
    if unit == "excel":
        numbers, unit = ((numbers.cast(pl.Float64) - SERIAL_OF_1970) * 86_400_000).round(), "ms"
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
    middle = cast(float, numbers.quantile(0.5, "higher"))
    unit = epoch_unit(middle)
    if unit:
        seconds = numbers.cast(pl.Float64) / EPOCH_UNITS[unit]
        is_odd, is_near = ~seconds.is_between(*MODERN), seconds.is_between(3e7, 4e10)
        is_mixed = len(set(map(epoch_unit, extremes)) - {None}) > 1
        # They run on past the range, as a stopwatch's do; or they are seconds either way.
        if (is_odd & is_near).any() or (is_odd.any() and unit == "s" and not is_mixed):
            unit = None
        elif is_odd.any():
            raise RowError(
                row := is_odd.arg_true()[0],
                f"has the time {numbers[row]}, among epoch times in {unit}; correct it, "
                f"or give {option('time_format')} as {unit} or number",
            )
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
    if format := COMPACT.get(n_digits):
        dates = numbers.cast(pl.String).str.to_datetime(format, strict=False)
        return format if dates.count() == numbers.count() else None
    return None


def _extremes(numbers: pl.Series) -> tuple[float, float]:
    return cast(float, numbers.min()), cast(float, numbers.max())
