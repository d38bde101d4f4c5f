"""`read`: from files to `Sequences`."""

import io
import os
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Codes, running_total
from ensue.atomic import FilePath
from ensue.data.account import NO_ROWS, Account, RowError
from ensue.data.alphabet import GAP, Label
from ensue.data.assembly import Numbering, assemble, encode_column
from ensue.data.columns import USUAL_NAMES, fold
from ensue.data.containers import is_table
from ensue.data.encoding import factorize, recode
from ensue.data.events import Events
from ensue.data.formats.table import PADDING
from ensue.data.pieces import Piece, events_in
from ensue.data.preparing import prepare
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError
from ensue.spreadsheets import unguarded

MAX_COUNTED = 200_000_000  # events, once paths are repeated by their counts


def read(
    files: FilePath | Iterable[FilePath],
    symbol: str | None = None,
    sequence: str | None = None,
    time: str | None = None,
    *,
    alphabet: Iterable[Label] | None = None,
    ends: bool | None = None,
    like: Any = None,
    **options: Any,
) -> Sequences:
    """Read CSV, Parquet, JSON Lines, xlsx, XES or plain text; "-" is standard input.

    `symbol`, `sequence` and `time` name the columns. One that is left out takes the column that
    bears its name, if there is one, and "" means no column. Rows with the same `sequence` value
    form one sequence, also across files. Without that column, each file is one sequence.
    `like` is a model whose training file was read as these should be. The result's `account`
    says what was guessed and left out.

    The other options are, for the layout: `shape` ("wide", "paths", "lines" or "characters"),
    `count`, `between`, `header`, `sheet`. For the spelling: `separator`, `encoding`, `decimal`,
    `time_format`, `date_order`, `newest_first`, `skip_incomplete`. To prepare the events:
    `session_gap`, `merge_repeats`, `min_count`, `keep`, `final`, `idle`. For numbers:
    `discretize`, `bins`, `change`, `train`, `cuts`.
    """
    recipe = Recipe.of(like, symbol=symbol, sequence=sequence, time=time, **options)
    ends, account = recipe.wants_ends(ends, like), Account()
    log, recipe = read_chunk([Piece(path) for path in as_paths(files)], recipe, account).required()
    return prepare(log, recipe, account, ends, alphabet)


class Chunk(NamedTuple):
    """Pieces of files as sequences that are not yet prepared."""

    log: Sequences | None  # None if they have no rows
    recipe: Recipe  # with the columns that were found
    columns: dict[str, str]
    path: str  # of the first
    has_whole_rows: bool  # whether each row is a sequence, which cannot go on elsewhere

    @property
    def names(self) -> list[Any]:
        """Without a column of them, a sequence is named after its file."""
        return (
            [self.path] if self.log is None or self.log.names is None else self.log.names.tolist()
        )

    def check_alike(self, other: "Chunk") -> None:
        both = f"{self.path} and {other.path}"
        for role in other.columns.keys() ^ self.columns.keys():
            raise DataError(
                f"only one of {both} has a {role} column; read both without it, "
                f"by {role}='' (--{role} '')"
            )
        names = {fold(self.columns["symbol"]), fold(other.columns["symbol"])}
        if len(names - set(USUAL_NAMES["symbol"][1:])) > 1:
            raise DataError(f"{both} have their events in different columns: {sorted(names)}")
        if other.has_whole_rows != self.has_whole_rows:
            raise DataError(f"a row is a sequence in only one of {both}")

    def required(self) -> tuple[Sequences, Recipe]:
        if self.log is None:
            raise DataError(NO_ROWS)
        return self.log, self.recipe


def read_chunk(pieces: list[Piece], recipe: Recipe, account: Account) -> Chunk:
    labels = pl.Categorical(pl.Categories.random())
    parts = [events_in(piece, recipe, labels, account) for piece in pieces]
    parts = [part for part in parts if part.frame.height]
    if not parts:
        return Chunk(None, recipe, {}, pieces[0].path, False)
    chunk, *others = (
        Chunk(None, recipe, part.names, part.table.path, part.frame["symbol"].dtype == pl.List)
        for part in parts
    )
    chunk = chunk._replace(recipe=recipe.with_columns(chunk.columns))
    for other in others:
        chunk.check_alike(other)
    try:
        return chunk._replace(log=_sequences_of(parts, chunk.recipe, account))
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"a column's type does not suit its role ({cause:.200})") from None


def as_paths(files: Any) -> list[str]:
    paths = [files] if isinstance(files, str | os.PathLike) else files
    if not isinstance(paths, Iterable) or isinstance(paths, io.IOBase) or is_table(paths):
        raise DataError("read takes a path or a list of paths; for a table, use from_frame")
    if not (paths := list(paths)):
        raise DataError("there are no events: the list of files is empty")
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise DataError("read takes a path or a list of paths; for labels, use Sequences")
    return [os.fspath(path) for path in paths]


def _sequences_of(parts: list[Events], recipe: Recipe, account: Account) -> Sequences:
    columns = {r: c.alias(parts[0].names[r]) for r, c in _joined(parts).to_dict().items()}
    files = running_total([part.frame.height for part in parts])
    account.rows += int(files[-1])
    number = partial(_number_trimmed, was_guarded=any(part.table.is_text for part in parts))
    try:
        if columns["symbol"].dtype == pl.List:
            return _from_lists(columns, factorize if recipe.shape == "characters" else number)
        if "sequence" not in columns and len(parts) > 1:
            names = pl.Series([part.table.path for part in parts]).cast(pl.Categorical())
            columns["sequence"] = names.gather(np.repeat(np.arange(len(parts)), np.diff(files)))
        return assemble(columns, files, number, recipe, account)
    except RowError as error:
        file = int(np.searchsorted(files, error.row, side="right")) - 1
        place = parts[file].place(error.row - files[file])
        raise DataError(f"{parts[file].table.path}: {place} {error}") from None


def _joined(parts: list[Events]) -> pl.DataFrame:
    """The files' events together. Columns that no one type holds become text."""
    first, frames = parts[0], [part.frame for part in parts]
    texts = [
        pl.col(role).cast(pl.List(pl.String) if dtype == pl.List else pl.String)
        for role, dtype in first.frame.schema.items()
        if not _can_join([frame[role] for frame in frames])
    ]
    return pl.concat([frame.with_columns(texts) for frame in frames], how="vertical_relaxed")


def _can_join(columns: list[pl.Series]) -> bool:
    dtypes = {column.dtype for column in columns}
    if len(dtypes) == 1 or all(dtype.is_integer() for dtype in dtypes):
        return True
    # A float holds only so many digits.
    return all(dtype.is_numeric() for dtype in dtypes) and all(
        column.dtype.is_float() or (column.cast(pl.Float64).abs() < 2**53).all()
        for column in columns
    )


def _from_lists(columns: dict[str, pl.Series], number: Numbering) -> Sequences:
    """Each row is a sequence of its own, even if another has the same name."""
    lengths = columns["symbol"].list.len().fill_null(0).to_numpy()
    if not lengths.any():
        raise DataError("there are no events: every row is empty")
    steps = columns["symbol"].explode(empty_as_null=False, keep_nulls=False)
    codes, alphabet = encode_column(steps, number)
    log = Sequences.from_codes(codes, running_total(lengths), alphabet)
    if "sequence" in columns:
        numbers, names = number(columns["sequence"])
        log.names = np.array([*names, None], object)[numbers]
    if "count" not in columns:
        return log
    counts = columns["count"].to_numpy()
    if (total := counts @ lengths.clip(1)) > MAX_COUNTED:
        raise DataError(
            f"the counts make {total:,.0f} events, and the limit is {MAX_COUNTED:,}; divide them"
        )
    return log[np.repeat(np.arange(len(log)), counts.astype(np.int64))]


def _are_rising_numbers(text: pl.Series) -> bool:
    """Cases often are, and are then distinct and clean as they stand."""
    numbers = (
        text.cast(pl.Int64, strict=False) if text.head(1).str.contains(r"^\d+$").all() else None
    )
    return numbers is not None and not numbers.has_nulls() and (numbers.diff() > 0).all()


def _number_trimmed(column: pl.Series, was_guarded: bool) -> tuple[Codes, list[Any]]:
    """Cleaning the distinct values, and not each cell, saves a pass over the text."""
    if column.dtype == pl.String and _are_rising_numbers(column):
        return np.arange(len(column), dtype=np.int32), column.to_list()
    numbers, values = factorize(column)
    if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
        return numbers, values
    raw = pl.Series(values, dtype=pl.String)
    text = raw.str.strip_chars(PADDING).str.normalize("NFC")
    if was_guarded and text.str.starts_with("'").any():
        text = pl.Series([value and unguarded(value) for value in text], dtype=pl.String)
    if text.equals(raw):
        return numbers, values
    merged, values = factorize(text.to_list())
    return recode(numbers, np.append(merged, np.int32(GAP)), out=numbers), values
