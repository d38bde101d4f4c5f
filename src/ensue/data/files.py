"""`read`: from CSV and Parquet files with one event per row to `Sequences`."""

import csv
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Codes, running_total
from ensue.atomic import FilePath
from ensue.data.alphabet import GAP, Label
from ensue.data.encoding import Encoded, encode, factorize, recode, relabel
from ensue.data.frames import assemble, choose_columns, recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 1 << 20


class _Table(NamedTuple):
    path: str
    names: dict[str, str]  # the file's column for each role
    events: pl.DataFrame  # a column for each role
    rows: pl.Series | None  # each event's row in the file, if blank rows were left out


def read(
    files: FilePath | Iterable[FilePath],
    symbol: str | None = None,
    sequence: str | None = None,
    time: str | None = None,
    *,
    time_format: str | None = None,
    alphabet: Iterable[Label] | None = None,
    ends: bool = False,
) -> Sequences:
    """Read CSV (gzipped or not) or Parquet files with one event per row; "-" is standard input.

    `symbol`, `sequence` and `time` name the columns. One that is left out takes the column that
    bears its name, if there is one, and "" means no column. Rows with the same `sequence` value
    form one sequence, also across files. Without that column, each file is one sequence.
    `time_format` is a strftime pattern, for dates that are ambiguous or unusual.
    """
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise DataError("read takes a path or a list of paths; for a table, use from_frame")
    labels = pl.Categorical(pl.Categories.random())
    tables = [_read_table(os.fspath(path), symbol, sequence, time, labels) for path in paths]
    for table in tables:
        if table.names.keys() != tables[0].names.keys():
            raise DataError(f"{table.path} and {tables[0].path} have different columns; name them")
    events = pl.concat([table.events for table in tables], how="vertical_relaxed")
    heights = [table.events.height for table in tables]
    columns = events.to_dict()
    if "sequence" not in columns and len(tables) > 1:
        columns["sequence"] = pl.Series(np.repeat(np.arange(len(tables)), heights))

    def locate(event: int) -> str:
        firsts = running_total(heights)
        number = int(np.searchsorted(firsts, event, side="right")) - 1
        table, row = tables[number], int(event - firsts[number])
        return f"{table.path}: data row {(row if table.rows is None else table.rows[row]) + 1}"

    sequences = assemble(columns, time_format, locate, _encode_trimmed, _number_trimmed)
    sequences.columns = recipe(tables[0].names, time_format)
    return Sequences(sequences, alphabet, ends)


def _read_table(
    path: str, symbol: str | None, sequence: str | None, time: str | None, labels: pl.DataType
) -> _Table:
    with _blaming(path):
        scan, header, is_text = _scan(path)
        names = choose_columns(header, symbol, sequence, time)
        by_role = {role: pl.nth(header.index(name)) for role, name in sorted(names.items())}
        if scan.collect_schema().dtypes()[header.index(names["symbol"])] == pl.String:
            by_role["symbol"] = by_role["symbol"].cast(labels)  # cheapest while the text is read
        # Polars notices a row with too many cells only if it parses every column.
        in_full = pl.QueryOptFlags(projection_pushdown=not is_text)
        events = scan.select(**by_role).collect(optimizations=in_full)
        distinct = events["symbol"].unique().cast(pl.String)
        if symbol is None and is_text and len(header) == 1 and header[0] in distinct:
            raise DataError(
                f"the first line, {header[0]!r}, looks like an event; add a header line, "
                "or confirm this one with symbol= (--symbol)"
            )
        if not pl.select(_is_blank(pl.lit(distinct)).any()).item():
            return _Table(path, names, events, None)
        # Only the other cells can tell a gap from a blank row.
        blank = scan.select(pl.all_horizontal(_is_blank(pl.all()))).collect().to_series()
        return _Table(path, names, events.filter(~blank), (~blank).arg_true())


def _scan(path: str) -> tuple[pl.LazyFrame, list[str], bool]:
    """Open a file lazily: its rows, its header, and whether it is CSV."""
    source: Any = Path(path).absolute()  # so that Polars never takes it for a URL
    if path == "-":
        source = sys.stdin.buffer.read()
    elif not source.is_file():
        source = source.read_bytes()  # a pipe can be read only once
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        magic = file.read(4)
        if magic == b"PAR1":
            scan = pl.scan_parquet(source, glob=False)
            return scan, scan.collect_schema().names(), False
        file.seek(0)
        with gzip.open(file) if magic[:2] == b"\x1f\x8b" else file as plain:
            start = plain.read(_LONGEST_HEADER)
    lines = start.decode("utf-8-sig", errors="replace").lstrip("\r\n").splitlines()
    if not lines:
        raise DataError("there are no events: the file is empty")
    separator = max(_SEPARATORS, key=lambda mark: len(next(csv.reader(lines[:1], delimiter=mark))))
    scan = pl.scan_csv(source, separator=separator, infer_schema=False, glob=False)
    return scan, next(csv.reader(lines, delimiter=separator)), True


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (pl.exceptions.PolarsError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        cause = str(error).splitlines()[0]
        raise DataError(
            f"{path} cannot be read ({cause:.200}); "
            "it must be Parquet, or UTF-8 CSV with the header on its first line"
        ) from None


def _is_blank(cell: pl.Expr) -> pl.Expr:
    return cell.is_null() | (cell.cast(pl.String, strict=False).str.strip_chars() == "")


def _number_trimmed(column: pl.Series) -> tuple[Codes, list[Any]]:
    """Trimming the distinct values, and not each cell, saves a pass over the text."""
    numbers, values = factorize(column)
    trimmed = [value.strip() if isinstance(value, str) else value for value in values]
    if trimmed == values:
        return numbers, values
    merged, values = factorize(trimmed)
    return recode(numbers, np.append(merged, np.int32(GAP)), out=numbers), values


def _encode_trimmed(column: pl.Series) -> Encoded:
    return encode(column) if column.dtype.is_integer() else relabel(*_number_trimmed(column))
