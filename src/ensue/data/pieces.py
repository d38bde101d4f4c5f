"""Files in pieces that can be read one at a time, or on other machines."""

import gzip
import io
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl

from ensue.data.account import Account
from ensue.data.events import Events
from ensue.data.formats import blaming, is_made_of_lines, with_table
from ensue.data.formats.content import GZIP, MAX_LINE, PARQUET, Content, opened
from ensue.data.formats.table import Table
from ensue.data.recipe import Recipe
from ensue.data.shapes import events_of
from ensue.errors import DataError

WHOLE = 256 << 20  # bytes of input that are read at once, and so can be sorted
_ROW = 16  # bytes that a row of Parquet counts for
_UNZIPPED = 8  # times the size of a gzipped file
_START = 1 << 20


class Piece(NamedTuple):
    """A whole file, or a part: rows of Parquet, or bytes of text that end with a line."""

    path: str
    size: int = 0  # bytes, if they were measured
    part: slice | None = None
    text: bytes | None = None  # where the bytes cannot be read again
    header: bytes = b""  # the line to put before them
    separator: str | None = None
    lines_before: int = 0
    is_last: bool = True


def size_of(path: str) -> float:
    """About how many bytes of text a file stands for."""
    if path == "-" or not Path(path).is_file():
        return float("inf")
    content = Content(path, Path(path).absolute())
    if content.start(4) == PARQUET:
        with blaming(path):
            return (
                _ROW * pl.scan_parquet(content.source, glob=False).select(pl.len()).collect().item()
            )
    return Path(path).stat().st_size * (_UNZIPPED if content.start(2) == GZIP else 1)


def fits_at_once(paths: list[str]) -> bool:
    return sum(map(size_of, paths)) <= WHOLE


def pieces_of(path: str, recipe: Recipe, most: int, portable: bool = False) -> Iterator[Piece]:
    """Pieces of about `most` bytes. `portable` ones hold no data, so a gzipped file stays whole."""
    size = size_of(path)
    magic = b"" if size == float("inf") else Content(path, Path(path)).start(4)
    if size <= most or (portable and magic.startswith(GZIP)):
        yield Piece(path, int(size))
    elif magic == PARQUET:
        n_rows = max(most // _ROW, 1)
        for first in range(0, int(size) // _ROW, n_rows):
            yield Piece(path, most, slice(first, first + n_rows), lines_before=first)
    else:
        with ExitStack() as stack, blaming(path):
            file: Any = (
                sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            )
            start = file.read(_START)
            if start.startswith(GZIP):
                file = stack.enter_context(gzip.open(_Rejoined(start, file)))
                start = file.read(_START)
            for piece in _text_pieces(path, start, file, recipe, most):
                yield piece._replace(text=None) if portable else piece._replace(part=None)


def events_in(piece: Piece, recipe: Recipe, labels: pl.Categorical, account: Account) -> Events:
    """Line numbers are those of the whole file, in messages too."""
    shift, own = piece.lines_before - piece.header.count(b"\n"), Account(guesses=account.guesses)
    if piece.lines_before:
        header, habits = int(bool(piece.header)) if piece.separator else None, recipe.habits
        recipe = replace(recipe, header=header, separator=piece.separator)
        recipe.habits = habits
    is_rows = piece.part is not None and Content(piece.path, Path(piece.path)).start(4) == PARQUET

    def work(table: Table, account: Account) -> Events:
        if is_rows:
            table.cells = table.cells[piece.part]  # type: ignore[index]
        table.is_first, table.is_last = not piece.lines_before, piece.is_last
        return events_of(table, recipe, labels, account)

    def shifted(message: str) -> str:
        def moved(lines: re.Match[str]) -> str:
            return re.sub(r"\d+", lambda line: str(int(line[0]) + shift), lines[0])

        return re.sub(r"\b(lines \d+(, \d+)*|(line|row) \d+)", moved, message, count=1)

    try:
        with blaming(piece.path):
            events = with_table(_content(piece, is_rows), recipe, own, work)
    except DataError as error:
        raise DataError(shifted(str(error))) from None
    account.guesses = own.guesses
    if piece.lines_before:
        account.choose("is_cut", "yes")
    account.choices |= {(topic, piece.path, value) for topic, _, value in own.choices}
    account.left_out += [part._replace(lines=part.lines + shift) for part in own.left_out]
    account.warnings += map(shifted, own.warnings)
    lines = events.table.lines
    return events._replace(table=replace(events.table, lines=lambda rows: lines(rows) + shift))


def _content(piece: Piece, is_rows: bool) -> Content:
    if piece.text is not None:
        return Content(piece.path, piece.header + piece.text)
    if piece.part is None or is_rows:
        return opened(piece.path)
    with Path(piece.path).open("rb") as file:
        file.seek(piece.part.start)
        return Content(piece.path, piece.header + file.read(piece.part.stop - piece.part.start))


def _text_pieces(
    path: str, start: bytes, file: IO[bytes], recipe: Recipe, most: int
) -> Iterator[Piece]:
    """Only lines that end in a line feed can be cut apart."""
    if not is_made_of_lines(start, recipe):
        text = start + file.read()
        yield Piece(path, len(text), slice(0, len(text)), text)
        return
    piece, rest, offset = Piece(path), start, 0
    while True:
        rest += file.read(max(most + 1 - len(rest), 0))
        cut = _cut(rest, most)
        while not cut and (more := file.read(_START)):
            if len(rest := rest + more) > MAX_LINE:
                raise DataError(f"a line is longer than the limit of {MAX_LINE >> 20} MiB")
            cut = _cut(rest, most)
        text, rest = rest[: cut or None], rest[cut or len(rest) :]
        while not rest.strip() and len(rest) < MAX_LINE and (more := file.read(_START)):
            rest += more
        if rest.isspace() and len(rest) < MAX_LINE:  # blank lines are no table by themselves
            text, rest = text + rest, b""
        part = slice(offset, offset + len(text))
        yield piece._replace(size=len(text), part=part, text=text, is_last=not rest)
        if not rest:
            return
        if not offset:
            piece = _with_header(piece, text, recipe)
        offset = part.stop
        piece = piece._replace(lines_before=piece.lines_before + text.count(b"\n"))


def _cut(text: bytes, most: int) -> int:
    """The end of a line near `most`, outside quotes if that can be; 0 if the text is all needed."""
    if len(text) <= most:
        return 0
    last = cut = text.rfind(b"\n", 0, most) + 1 or text.find(b"\n", most) + 1
    is_quoted = b'"' in text and text.count(b'"', 0, cut) % 2
    while is_quoted and cut and last - cut < _START:
        cut, stop = text.rfind(b"\n", 0, cut - 1) + 1, cut
        is_quoted ^= text.count(b'"', cut, stop) % 2
    return last if is_quoted else cut or last


def _with_header(piece: Piece, first: bytes, recipe: Recipe) -> Piece:
    start = first[: first.rfind(b"\n", 0, _START) + 1] or first
    head = with_table(
        Content(piece.path, start), recipe, Account(), lambda table, account: table.head
    )
    if head is None:
        return piece
    lines = start.splitlines(keepends=True)[head.first_line - 1 : head.last_line]
    return piece._replace(header=b"".join(lines), separator=head.separator)


class _Rejoined:
    """A stream whose first bytes have been read already."""

    def __init__(self, start: bytes, file: IO[bytes]) -> None:
        self._start, self._file = io.BytesIO(start), file

    def read(self, size: int = -1) -> bytes:
        return self._start.read(size) or self._file.read(size)

    def seek(self, offset: int) -> int:
        raise io.UnsupportedOperation
