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
from ensue.data.encoding import Encoded, encode, factorize, is_table, recode, relabel
from ensue.data.frames import assemble, choose_columns, recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 1 << 20
_REMEDIES = {  # by a part of Polars' message
    "more fields": "a row has more cells than the header; put labels with separators in quotes",
    "utf": "it is not UTF-8; save it again as that",
    "csv": "its quotes do not pair up; a label with a quote must be in quotes, and double it",
}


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
    paths = [files] if isinstance(files, str | os.PathLike) else files
    if not isinstance(paths, Iterable) or isinstance(paths, io.IOBase) or is_table(paths):
        raise DataError("read takes a path or a list of paths; for a table, use from_frame")
    if not (paths := list(paths)):
        raise DataError("there are no events: the list of files is empty")
    labels = pl.Categorical(pl.Categories.random())
    tables = [_read_table(os.fspath(path), symbol, sequence, time, labels) for path in paths]
    events = _joined(tables)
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
    sequences.columns = recipe(
        tables[0].names, sequence=sequence, time=time, time_format=time_format
    )
    return Sequences(sequences, alphabet, ends)


def _joined(tables: list[_Table]) -> pl.DataFrame:
    """The files' events together. Where a column's type differs between them, it becomes text."""
    first, frames = tables[0], [table.events for table in tables]
    for table in tables:
        for role in table.names.keys() ^ first.names.keys():
            raise DataError(
                f"only one of {first.path} and {table.path} has a {role} column; "
                f"read both without it, by {role}='' (--{role} '')"
            )
    unlike = [role for role in first.names if len({frame[role].dtype for frame in frames}) > 1]
    return pl.concat([frame.with_columns(pl.col(unlike).cast(pl.String)) for frame in frames])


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
        if symbol is None and is_text and len(header) == 1:
            _check_lone_header(header[0], distinct)
        if not pl.select(_is_blank(pl.lit(distinct)).any()).item():
            return _Table(path, names, events, None)
        # Only the other cells can tell a gap from a blank row.
        is_blank = pl.all_horizontal(_is_blank(pl.all()))
        if len(header) == 1:  # there is no other cell: a gap is a null, which CSV writes as ""
            is_blank &= pl.first().ne_missing("") if is_text else pl.lit(False)
        blank = scan.select(is_blank).collect().to_series()
        return _Table(path, names, events.filter(~blank), (~blank).arg_true())


def _check_lone_header(name: str, labels: pl.Series) -> None:
    """A file that seems to have one column may well have no header, or another shape."""
    if name != "symbol" and (name in labels or not name.strip().isidentifier()):
        raise DataError(
            f"the first line, {name!r:.60}, looks like an event or a title; a file needs a header "
            "and one event per row. If that is the header, confirm it with symbol= (--symbol)"
        )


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
    if b"\0" in start.partition(b"\n")[0]:
        raise DataError("the file is binary or UTF-16; save it as UTF-8 CSV or as Parquet")
    lines = start.decode("utf-8-sig", errors="replace").lstrip("\r\n").splitlines()
    if not lines:
        raise DataError("there are no events: the file is empty")
    separator = max(_SEPARATORS, key=lambda mark: len(next(csv.reader(lines[:1], delimiter=mark))))
    line_end = "\r" if b"\r" in start and b"\n" not in start else "\n"
    scan = pl.scan_csv(
        source, separator=separator, eol_char=line_end, infer_schema=False, glob=False
    )
    return scan, next(csv.reader(lines, delimiter=separator)), True


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (pl.exceptions.PolarsError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        cause = str(error).splitlines()[0]
        remedy = next(
            (r for sign, r in _REMEDIES.items() if sign in cause.lower()),
            "it is incomplete or damaged",
        )
        raise DataError(f"{path} cannot be read: {remedy} ({cause:.200})") from None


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
