"""From a pandas, Polars or Arrow table with one event per row to `Sequences`."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Integers
from ensue.data.account import Account, RowError
from ensue.data.alphabet import Label
from ensue.data.assembly import assemble
from ensue.data.columns import Roles, choose_columns, joined, names_of, unused
from ensue.data.containers import is_table
from ensue.data.doubts import with_spare_columns
from ensue.data.encoding import factorize
from ensue.data.events import is_lacking
from ensue.data.preparing import prepare
from ensue.data.recipe import FILE_OPTIONS, Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError

_SAMPLE = 1000  # rows


def from_frame(
    frame: Any, alphabet: Iterable[Label] | None, ends: bool | None, like: Any, **options: Any
) -> Sequences:
    for name in FILE_OPTIONS:
        if options.get(name) is not None:
            raise SettingError(f"{name}= applies only to files")
    log, recipe = read_frame(frame, Recipe.of(like, **options), account := Account())
    return prepare(log, recipe, account, recipe.wants_ends(ends, like), alphabet)


def read_frame(frame: Any, recipe: Recipe, account: Account) -> tuple[Sequences, Recipe]:
    """The sequences before they are prepared, and the recipe with the columns found."""
    if not is_table(frame) or hasattr(frame, "to_delayed"):
        raise DataError(
            f"from_frame takes a pandas, Polars or Arrow table, not a {type(frame).__name__}"
        )
    if not hasattr(frame, "iloc"):
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    elif named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    header = list(frame.columns)
    roles = choose_columns(header, recipe, ["sequence", "time"], {})
    head = frame.head(_SAMPLE)
    spare = {place: _as_polars(_column(head, place)) for place in unused(header, roles)}
    cases = _as_polars(_column(head, roles["sequence"][0])) if "sequence" in roles else None
    roles = with_spare_columns(roles, spare, header, cases, recipe, account)
    rows = _used_rows(frame, roles, recipe, account)
    columns = {role: _role(frame, rows, role, places, recipe) for role, places in roles.items()}
    recipe, account.rows = recipe.with_columns(names_of(header, roles)), len(rows)
    try:
        log = assemble(columns, np.array([0, len(rows)]), factorize, recipe, account)
    except RowError as error:
        raise DataError(f"row {rows[error.row]} (counted from 0) {error}") from None
    return log, recipe


def _used_rows(frame: Any, roles: Roles, recipe: Recipe, account: Account) -> Integers:
    if isinstance(frame, pl.DataFrame):
        is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    else:
        is_filled = frame.notna().any(axis=1).to_numpy()
    is_filled = is_filled | (len(frame.columns) == 1)  # there a null is a gap, not a blank row
    account.leave_out("the frame", np.flatnonzero(~is_filled) + 1, "blank")
    for role in sorted(roles.keys() - {"symbol"}) if recipe.skip_incomplete else []:
        lacks = is_filled & is_lacking(_as_polars(_column(frame, roles[role][-1])), role)
        account.leave_out("the frame", np.flatnonzero(lacks) + 1, f"no {role}", warn=True)
        is_filled = is_filled & ~lacks
    return np.flatnonzero(is_filled)


def _role(frame: Any, rows: Integers, role: str, places: list[int], recipe: Recipe) -> Any:
    parts = [_column(frame, place) for place in places]
    if len(rows) < len(frame):
        parts = [
            part.gather(rows) if isinstance(part, pl.Series) else part.iloc[rows] for part in parts
        ]
    if len(parts) > 1:
        side_by_side = pl.DataFrame(list(map(_as_polars, parts)))
        return side_by_side.select(joined(list(range(len(parts))), role)).to_series()
    is_parsed = role == "time" or (role == "symbol" and recipe.is_numeric)
    return _as_polars(parts[0]) if is_parsed else parts[0]


def _column(frame: Any, place: int) -> Any:
    return frame.to_series(place) if isinstance(frame, pl.DataFrame) else frame.iloc[:, place]


def _as_polars(column: Any) -> pl.Series:
    """Convert through NumPy or text, since Polars' own conversion needs PyArrow."""
    if isinstance(column, pl.Series):
        return column
    name = str(column.name)
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        return pl.Series(name, column.dt.as_unit("ns").to_numpy())
    if column.dtype == object and all(isinstance(cell, datetime.time) for cell in column):
        return pl.Series(name, column.tolist())
    if column.dtype.kind in "iuf":
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(str).where(column.notna(), "").tolist(), pl.String)
