"""From a column of text to numbers, however their decimals and thousands are marked."""

import polars as pl

from ensue.data.account import Account, RowError
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

MISSING = ["", "nan", "nat", "null", "none", "na", "n/a", "#n/a"]
SHORTENED = r"^\d[.,]\d{1,5}E\+\d\d$"  # as a spreadsheet shows, and then saves, a long number
_SPELLINGS = {  # by the decimal mark
    ".": r"^[-+]?(\d{1,3}([, ']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d{1,3}([. ']\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$",
}


def looks_numeric(text: str) -> bool:
    cell = pl.Series([text]).str.normalize("NFKC")
    return any(_read(cell, mark).count() for mark in _SPELLINGS)


def parse_numbers(column: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    """Integers if all are whole, since a float would round nanoseconds. Missing ones are null."""
    numbers = column if column.dtype.is_numeric() else _from_text(column, recipe, account)
    if numbers.dtype.is_integer():
        return numbers
    numbers = numbers.cast(pl.Float64).fill_nan(None)
    for row in numbers.is_infinite().arg_true()[:1]:
        raise RowError(row, f"has an infinite value in column {column.name!r}")
    return numbers


def _from_text(column: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars()
    decimal, habit = recipe.decimal, recipe.habits.get("decimal")
    # Semicolons suggest a country where 1.250 is a thousand and more.
    is_plain = decimal == "." or not (
        decimal or habit == "," or ";" in (recipe.separator or account.guesses.get("separator", ""))
    )
    for dtype in [pl.Int64] + [pl.Float64] * is_plain:
        if (numbers := text.cast(dtype, strict=False)).count() == text.count():
            if dtype == pl.Float64:
                account.choose("decimal", "'.'")
            return numbers
    text = text.str.normalize("NFKC")
    text = text.set(text.str.to_lowercase().is_in(MISSING), None)
    readings = {mark: _read(text, mark) for mark in decimal or _SPELLINGS}
    whole = [mark for mark, numbers in readings.items() if numbers.count() == text.count()]
    if not whole:
        best = max(readings.values(), key=pl.Series.count)
        row = (best.is_null() & text.is_not_null()).arg_true()[0]
        raise RowError(row, f"has {text[row]!r:.60} in column {column.name!r}, which is no number")
    if len(whole) > 1 and habit in whole:
        whole = [habit]
    mark = whole[0]
    for row in readings[mark].ne_missing(readings[whole[-1]]).arg_true()[:1]:
        if not is_plain or text.str.contains(",", literal=True).any():
            raise DataError(
                f"the decimal mark is ambiguous in column {column.name!r}, as in "
                f"{text[row]!r:.60}; give '.' or ',' with {option('decimal')}"
            )
    if not decimal and len(whole) == 1:
        recipe.habits["decimal"] = mark
        account.guess("decimal", repr(mark))
    if text.str.contains("[.,]").any():
        account.choose("decimal", repr(mark))
    return readings[mark]


def _read(text: pl.Series, mark: str) -> pl.Series:
    thousands = "[, ']" if mark == "." else "[. ']"
    plain = text.str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~text.str.contains(_SPELLINGS[mark]), None)
