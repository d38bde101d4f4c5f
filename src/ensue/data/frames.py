"""From a pandas, Polars or Arrow table with one event per row to `Sequences`."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Integers
from ensue.data.account import Account, RowError
from ensue.data.alphabet import Label
from ensue.data.assembly import assemble
from ensue.data.columns import choose_columns, names_of, unused
from ensue.data.doubts import dates_for_series
from ensue.data.encoding import factorize, is_table
from ensue.data.preparing import prepare
from ensue.data.recipe import FILE_OPTIONS, Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError


def from_frame(
    frame: Any, alphabet: Iterable[Label] | None, ends: bool | None, like: Any, **options: Any
) -> Sequences:
    if not is_table(frame):
        raise DataError(
            f"from_frame takes a pandas, Polars or Arrow table, not a {type(frame).__name__}"
        )
    for name in FILE_OPTIONS:
        if options.get(name) is not None:
            raise SettingError(f"{name}= applies only to files")
    recipe, account = Recipe.of(like, **options), Account()
    if not hasattr(frame, "iloc"):
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    header = list(frame.columns)
    roles = choose_columns(header, recipe, ["sequence", "time"], {})
    if recipe.is_numeric and recipe.time is None and "time" not in roles:
        spare = {
            place: _as_polars(_column(frame.head(20), place)) for place in unused(header, roles)
        }
        roles |= dates_for_series(spare, header, account)
    rows = _filled_rows(frame, account)
    columns = {role: _role(frame, rows, role, places, recipe) for role, places in roles.items()}
    recipe, account.rows = replace(recipe, **names_of(header, roles)), len(rows)  # type: ignore[arg-type]
    try:
        log = assemble(columns, np.array([0, len(rows)]), factorize, recipe, account)
    except RowError as error:
        raise DataError(f"row {rows[error.row]} (counted from 0) {error}") from None
    return prepare(log, recipe, account, recipe.wants_ends(ends, like), alphabet)


def _filled_rows(frame: Any, account: Account) -> Integers:
    if isinstance(frame, pl.DataFrame):
        is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    else:
        is_filled = frame.notna().any(axis=1).to_numpy()
    is_filled = is_filled | (len(frame.columns) == 1)  # there a null is a gap, not a blank row
    account.leave_out("the frame", np.flatnonzero(~is_filled) + 1, "blank")
    return np.flatnonzero(is_filled)


def _role(frame: Any, rows: Integers, role: str, places: list[int], recipe: Recipe) -> Any:
    parts = [_column(frame, place) for place in places]
    if len(rows) < len(frame):
        parts = [
            part.gather(rows) if isinstance(part, pl.Series) else part.iloc[rows] for part in parts
        ]
    if len(parts) > 1:
        joined = pl.concat_str(map(_as_polars, parts), separator=" ", ignore_nulls=True)
        return pl.select(joined).to_series()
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
