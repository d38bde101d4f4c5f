"""From a table with one event per row to `Sequences`."""

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Array, Codes
from ensue.data.alphabet import is_missing
from ensue.data.encoding import Encoded, encode, factorize, is_table
from ensue.data.sequences import Sequences
from ensue.data.times import as_seconds, parse_times
from ensue.errors import DataError
from ensue.parallel import together


def choose_columns(
    header: list[Any], symbol: str | None, sequence: str | None, time: str | None
) -> dict[str, Any]:
    """Match each role to a column of the header, or to none.

    A role that is left out takes the column that bears its name; "" means no column.
    """
    asked = {"symbol": symbol, "sequence": sequence, "time": time}
    chosen = {role: _find(header, name) for role, name in asked.items() if name not in (None, "")}
    for role, name in asked.items():
        spare = [column for column in _like(header, role) if column not in chosen.values()]
        if name is None and spare:
            chosen[role] = _find(spare, role)
    if "symbol" not in chosen:
        spare = [column for column in header if column not in chosen.values()]
        if len(spare) != 1:
            raise DataError(
                f"name the column of events with symbol= (--symbol); {_listing(header)}"
            )
        chosen["symbol"] = spare[0]
    if len(set(chosen.values())) < len(chosen):
        raise DataError("symbol, sequence and time must be different columns")
    return chosen


def from_frame(
    frame: Any, symbol: str | None, sequence: str | None, time: str | None, time_format: str | None
) -> Sequences:
    """Read a pandas, Polars or Arrow table."""
    if not is_table(frame):
        raise DataError(
            f"from_frame takes a pandas, Polars or Arrow table, not a {type(frame).__name__}"
        )
    from_pandas = hasattr(frame, "iloc")
    if not from_pandas:
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    names = choose_columns(list(frame.columns), symbol, sequence, time)
    is_one_column = len(frame.columns) == 1  # where a null is a gap, and not a blank row
    if from_pandas:
        filled = np.flatnonzero(frame.notna().any(axis=1) | is_one_column)
        columns = {role: frame[name].iloc[filled] for role, name in names.items()}
        if "time" in columns:
            columns["time"] = _times_from_pandas(columns["time"])
    else:
        filled = np.flatnonzero(
            frame.select(pl.any_horizontal(pl.all().is_not_null()) | is_one_column)
        )
        columns = {role: frame[name].gather(filled) for role, name in names.items()}
    sequences = assemble(columns, time_format, lambda row: f"row {filled[row]} (counted from 0)")
    sequences.columns = recipe(names, sequence=sequence, time=time, time_format=time_format)
    return sequences


def recipe(names: dict[str, Any], **given: str | None) -> dict[str, str]:
    """The arguments that read another table in the same way."""
    explicit = {argument: value for argument, value in given.items() if value is not None}
    return explicit | {role: str(name) for role, name in names.items()}


def assemble(
    columns: dict[str, Any],
    time_format: str | None,
    locate: Callable[[int], str],
    encode_symbols: Callable[[Any], Encoded] = encode,
    number_names: Callable[[Any], tuple[Codes, list[Any]]] = factorize,
) -> Sequences:
    """Group rows into sequences, in order of first appearance, and sort each by time."""
    n_rows = len(columns["symbol"])
    if not n_rows:
        raise DataError("there are no events: the table has no rows")
    (codes, alphabet), (group, names) = together(
        lambda: encode_symbols(columns["symbol"]),
        lambda: (
            _by_first_appearance(columns["sequence"], number_names, locate)
            if "sequence" in columns
            else (np.zeros(n_rows, np.int32), None)
        ),
    )
    times = None
    if "time" in columns:
        times = parse_times(columns["time"], time_format)
        if times.has_nulls():
            raise DataError(
                f"{locate(times.is_null().arg_true()[0])} has no time, so it cannot be put in "
                "order; fill it in, or read without the time column"
            )
    if not _in_order(group, times):
        keys = pl.DataFrame({"group": group} | ({} if times is None else {"time": times}))
        order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series()
        codes, group = codes[order.to_numpy()], group[order.to_numpy()]
        times = None if times is None else times.gather(order)
    offsets = np.searchsorted(group, np.arange(group[-1] + 2, dtype=np.int32))
    sequences = Sequences.from_codes(codes, offsets, alphabet)
    sequences.names, sequences.times = names, None if times is None else as_seconds(times)
    return sequences


def _by_first_appearance(
    column: Any, number: Callable[[Any], tuple[Codes, list[Any]]], locate: Callable[[int], str]
) -> tuple[Codes, Array]:
    """Each row's sequence, and the sequences' names."""
    run_lengths = np.broadcast_to(1, len(column))
    if isinstance(column, pl.Series):  # a sequence's rows tend to be together
        changes = pl.first().ne_missing(pl.first().shift()).arg_true()
        run_starts = column.to_frame().lazy().select(changes).collect().to_series().to_numpy()
        run_starts = np.append(0, run_starts[run_starts > 0])
        column, run_lengths = column.gather(run_starts), np.diff(run_starts, append=len(column))
    numbers, names = number(column)
    first_runs = pl.Series(numbers).arg_unique().to_numpy()
    used = numbers[first_runs]
    ordered = np.array([*names, None], object)[used]
    for run, name in zip(first_runs, ordered, strict=True):
        if is_missing(name):
            row = int(run_lengths[:run].sum())
            raise DataError(f"{locate(row)} belongs to no sequence; fill in its sequence column")
    table = np.zeros(len(names), np.int32)
    table[used] = np.arange(len(used))
    return np.repeat(table[numbers], run_lengths), ordered


def _in_order(group: Codes, times: pl.Series | None) -> bool:
    backwards = group[1:] < group[:-1]
    if times is not None:
        backwards |= (group[1:] == group[:-1]) & (times[1:] < times[:-1]).to_numpy()
    return not backwards.any()


def _times_from_pandas(column: Any) -> pl.Series:
    """Convert through NumPy or text, since Polars' own conversion needs PyArrow."""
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


def _like(header: list[Any], name: Any) -> list[Any]:
    wanted = str(name).strip().casefold()
    return [column for column in header if str(column).strip().casefold() == wanted]


def _find(header: list[Any], name: Any) -> Any:
    matches = [column for column in header if column == name] or _like(header, name)
    if len(matches) != 1:
        problem = "there is no column" if not matches else "several columns are called"
        raise DataError(f"{problem} {name!r}; {_listing(header)}")
    return matches[0]


def _listing(header: list[Any]) -> str:
    shown = ", ".join(f"{column!r:.60}" for column in header[:20])
    return f"the header has {shown}{', ...' * (len(header) > 20)}"
