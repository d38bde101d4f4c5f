"""Where the header is in a grid of text, and where the data begin."""

import itertools
import re
from dataclasses import replace
from statistics import median_low
from typing import Any, NamedTuple

from ensue.data.account import Account
from ensue.data.columns import USUAL_NAMES, fold, wanted_names
from ensue.data.dates import looks_like_date
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

ROWS_SEEN = 100
_MOST_TITLES = 50
_MOST_SUBHEADERS = 2
_NUMBER_OR_DATE = re.compile(r"\s*[-+.]?\d")
_UNIT = re.compile(r"\s*([(\[].*[)\]])?\s*")

Row = list[str]


class Layout(NamedTuple):
    header: Row
    aliases: dict[str, int]
    header_row: int  # -1 if there is none
    first_row: int


def find_layout(
    path: str, rows: list[Row], lines: list[int], recipe: Recipe, account: Account
) -> Layout:
    """`rows` are the first of the grid, and `lines` their places in the file."""
    if not any(map(_n_filled, rows)):
        raise DataError("there are no events: the file is empty")
    if recipe.header == 0:
        return Layout([str(n + 1) for n in range(max(map(len, rows)))], {}, -1, 0)
    if recipe.header is None:
        header_row = _likeliest_header(rows, recipe)
    elif recipe.header in lines:
        header_row = lines.index(recipe.header)
    else:
        raise DataError(f"no row begins on line {recipe.header}; correct {option('header')}")
    header, body = rows[header_row], rows[header_row + 1 :]
    subheaders = body[: 0 if recipe.header else _n_subheaders(body)]
    first_row = header_row + 1 + len(subheaders)
    has_data_above = not recipe.header and _n_filled(header) in map(_n_filled, rows[:header_row])
    if not recipe.header and recipe.shape != "wide" and all(map(_NUMBER_OR_DATE.match, header)):
        account.warnings.append(
            f"line {lines[header_row]} is taken as the header; "
            "if there is none, give header=0 (--header 0)"
        )
    if header_row and recipe.header is None:
        account.guess("header", f"on line {lines[header_row]}")
    account.leave_out(path, lines[:header_row], "above the header", warn=has_data_above)
    account.leave_out(path, lines[header_row + 1 : first_row], "part of the header", warn=True)
    aliases = {fold(cell): n for row in subheaders for n, cell in enumerate(row[: len(header)])}
    return Layout(header, aliases, header_row, first_row)


def _likeliest_header(rows: list[Row], recipe: Recipe) -> int:
    """The first row that has the most of the wanted names, and is as full as most rows."""
    usual_width = median_low([n for n in map(_n_filled, rows) if n][-50:])
    usual_width, wanted = max(usual_width, min(len(rows[-1]), 2)), wanted_names(recipe)
    unasked: dict[str, Any] = {role: "" for role in USUAL_NAMES if getattr(recipe, role) is None}
    asked = wanted_names(replace(recipe, **unasked))

    def merit(number: int) -> tuple[int, int]:
        row = rows[number]
        if row and row[0].startswith(("sep=", "```")):  # a hint for Excel, or a code fence
            return -1, 0
        found = wanted.intersection(map(fold, row))
        n_named = _n_filled(row) + (_n_filled(row) > 0 and not row[0].strip())  # an index has none
        # One name that was not asked for may well be a label.
        return len(found if len(found) > 1 else found & asked), min(n_named, usual_width)

    return max(range(min(len(rows), _MOST_TITLES + 1)), key=merit)


def _n_subheaders(body: list[Row]) -> int:
    """How many of the first rows have words where all later ones have numbers or dates."""
    later = [row for row in body[min(_MOST_SUBHEADERS, len(body) // 2) :] if _n_filled(row)]
    columns = [
        {row[n] for row in later if n < len(row) and row[n].strip()}
        for n in range(max(map(len, body[:_MOST_SUBHEADERS]), default=0))
    ]
    is_numeric = [bool(cells) and all(map(_NUMBER_OR_DATE.match, cells)) for cells in columns]

    has_dates = any(cells and all(map(looks_like_date, cells)) for cells in columns)
    is_telling = has_dates or sum(is_numeric) > 1  # one odd case among numbered ones is not

    def is_subheader(row: Row) -> bool:
        filled = [(n, cell) for n, cell in enumerate(row) if cell.strip()]
        if any(cell in columns[n] or _NUMBER_OR_DATE.match(cell) for n, cell in filled):
            return False
        are_units = len(row) > 1 and all(map(_UNIT.fullmatch, row))
        return any(is_numeric[n] for n, _ in filled) and (is_telling or are_units)

    return len(list(itertools.takewhile(is_subheader, body[:_MOST_SUBHEADERS])))


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
