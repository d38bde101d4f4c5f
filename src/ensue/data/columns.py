"""Which columns of a table hold the symbols, the sequences and the times."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

USUAL_NAMES = {  # of a role that is left out; the second are those of XES
    "symbol": ("symbol", "concept:name"),
    "sequence": ("sequence", "case:concept:name"),
    "time": ("time", "time:timestamp"),
    "count": ("count",),
}

JOINT = " · "  # between the columns that together name a sequence

Roles = dict[str, list[int]]  # the places in the header of each role's columns


def choose_columns(
    header: Sequence[Any], recipe: Recipe, others: list[str], aliases: Mapping[str, int]
) -> Roles:
    """Find the symbols' column, and those of the other roles that have one.

    A role that is left out takes the column that bears its name; "" means no column.
    """
    chosen = find_roles(header, recipe, ["symbol", *others], aliases)
    if "symbol" not in chosen:
        spare = unused(header, chosen)
        if len(spare) != 1:
            other = f", or say with {option('shape')} that a row is a whole sequence"
            raise DataError(
                f"name the column of events with {option('symbol')}{other * (not recipe.shape)}; "
                + _listing(header)
            )
        chosen["symbol"] = spare
    return chosen


def find_roles(
    header: Sequence[Any], recipe: Recipe, roles: list[str], aliases: Mapping[str, int]
) -> Roles:
    asked = {role: getattr(recipe, role) for role in roles}
    chosen = {r: find(header, name, aliases) for r, name in asked.items() if name not in (None, "")}
    for role in (role for role in roles if asked[role] is None):
        spare = {fold(header[place]) for place in unused(header, chosen)}
        if usual := [name for name in USUAL_NAMES[role] if name in spare]:
            chosen[role] = find(header, usual[0], aliases)
    if len({tuple(places) for places in chosen.values()}) < len(chosen):
        raise DataError(f"{' and '.join(chosen)} must be different columns")
    return chosen


def find(header: Sequence[Any], name: Any, aliases: Mapping[str, int]) -> list[int]:
    """The place of a column, or of each in a sum of columns such as "date+time"."""
    places = [place for place, column in enumerate(header) if column == name] or [
        place for place, column in enumerate(header) if fold(column) == fold(name)
    ]
    if len(places) > 1:
        raise DataError(f"several columns are called {name!r}; {_listing(header)}")
    if places or fold(name) in aliases:
        return places or [aliases[fold(name)]]
    if "+" not in str(name):
        raise DataError(f"there is no column {name!r}; {_listing(header)}")
    return [place for part in name.split("+") for place in find(header, part, aliases)]


def unused(header: Sequence[Any], chosen: Roles) -> list[int]:
    taken = {place for places in chosen.values() for place in places}
    return [place for place, name in enumerate(header) if place not in taken and fold(name)]


def names_of(header: Sequence[Any], chosen: Roles) -> dict[str, str]:
    """Each role's columns, as an option would name them."""
    return {r: "+".join(str(header[p]).strip() for p in places) for r, places in chosen.items()}


def joined(places: list[int], role: str = "") -> pl.Expr:
    """Columns as one. For a time both parts are needed, and a spreadsheet has padded each."""
    if len(places) == 1:
        return pl.nth(places[0])
    parts = [pl.nth(place).cast(pl.String).str.strip_chars() for place in places]
    if role != "time":
        return pl.concat_str(
            parts, separator=JOINT if role == "sequence" else " ", ignore_nulls=True
        )
    day, *clock = parts
    day = day.str.replace(r" 00:00:00(\.0+)?$", "")
    return pl.concat_str(day, *(c.str.replace(r"^1899-12-3\d ", "") for c in clock), separator=" ")


def wanted_names(recipe: Recipe) -> set[str]:
    """The folded names by which a header can be recognised."""
    names: set[str] = set()
    for role, usual in USUAL_NAMES.items():
        name = getattr(recipe, role)
        names.update(usual if name is None else [str(name), *str(name).split("+")])
    return set(map(fold, names)) - {""}


def fold(name: Any) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def _listing(header: Sequence[Any]) -> str:
    shown = ", ".join(f"{column!r:.60}" for column in header[:20])
    return f"the header has {shown}{', ...' * (len(header) > 20)}"


def entities_of(names: Iterable[Any]) -> list[Any]:
    """Where a sequence is named by several columns, its entity is the first."""
    return [name.partition(JOINT)[0] if isinstance(name, str) else name for name in names]
