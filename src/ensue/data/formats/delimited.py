"""CSV and its kin. Polars reads a regular file, and the `csv` module an irregular one."""

import csv
import io
import itertools
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ensue.arrays import Integers, running_total
from ensue.data.account import Account
from ensue.data.columns import fold, wanted_names
from ensue.data.formats.content import MAX_LINE, Content
from ensue.data.formats.layout import ROWS_SEEN, Layout, Row, find_layout
from ensue.data.formats.table import Head, Table
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

MAX_COLUMNS = 100_000
_SEPARATORS = ",;\t|"
_START = 1 << 16  # bytes that show how a file is written

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def read_delimited(content: Content, recipe: Recipe, account: Account) -> Table:
    start = content.start(_START).decode("utf-8-sig", errors="ignore")
    separator = recipe.separator or _separator(start, recipe)
    if not recipe.separator and separator != ",":
        account.guess("separator", repr(separator))
    with closing(_records(content, separator)) as records:
        seen = list(itertools.islice(records, ROWS_SEEN + (recipe.header or 0)))
        seen += _some(records, 5000)
    lines, rows = [line for line, _ in seen], [row for _, row in seen]
    layout = find_layout(
        content.path, rows[: ROWS_SEEN + (recipe.header or 0)], lines, recipe, account
    )
    if len(layout.header) > MAX_COLUMNS:
        raise DataError(f"it has over {MAX_COLUMNS:,} columns; for long rows, use shape='lines'")
    first = lines[layout.header_row] if layout.header_row >= 0 else 0
    head = Head(first or 1, first + "".join(layout.header).count("\n"), separator)
    reread = partial(_read_slowly, content, separator, layout)
    # Polars would misread a lone carriage return, and quotes that have spaces before them.
    unquoted = re.sub(r'"[^"]*"', '"', start)
    is_irregular = re.search(rf'\r[^\n]|{re.escape(separator)} +"|^ +"', unquoted, re.MULTILINE)
    if is_irregular or len(rows) == layout.first_row or layout.header_row < 0:
        return replace(reread(), head=head)
    cells = pl.scan_csv(
        content.source,
        separator=separator,
        skip_lines=lines[layout.header_row] - 1,
        skip_rows_after_header=layout.first_row - layout.header_row - 1,
        infer_schema=False,
        glob=False,
    )
    place = partial(_lines, cells, lines[layout.first_row])
    quoting = separator if content.has_quotes else None
    table = Table(
        content.path,
        layout.header,
        cells,
        place,
        is_text=True,
        aliases=layout.aliases,
        quoting=quoting,
        head=head,
        reread=reread,
    )
    # For the first rows, Polars would read far ahead.
    table.sample = _frame(rows[layout.first_row :], len(layout.header))
    return table


def _separator(start: str, recipe: Recipe) -> str:
    """Where there is a choice, CleverCSV makes it: in our trial it erred least."""
    lines = [line for line in start.splitlines() if line.strip()][:ROWS_SEEN]
    wanted, cells = wanted_names(recipe), re.compile(f'[{_SEPARATORS}"]')
    headers = [line for line in lines if wanted.intersection(map(fold, cells.split(line)))]
    telling = [max(headers[:3], key=lambda line: len(cells.split(line)))] if headers else lines
    marks = [m for m in _SEPARATORS if 3 * sum(m in line for line in telling) > len(telling)]
    if len(marks) < 2:
        return marks[0] if marks else ","
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(lines[:30]), delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


def _records(content: Content, separator: str) -> Generator[tuple[int, Row], None, None]:
    """Each row, with the line on which it begins."""
    with io.TextIOWrapper(content.open(), "utf-8-sig", newline="") as text:
        source, line = list[str](), 1
        recorded = (source.append(each) or each for each in text)  # type: ignore[func-returns-value]
        for row in csv.reader(recorded, delimiter=separator, skipinitialspace=True):
            if len(source) > 1 or source[0].count('"') % 2:
                _check_quotes(source, separator, line)
            yield line, row
            line += len(source)
            source.clear()


def _check_quotes(source: list[str], separator: str, line: int) -> None:
    """A quote that opens a cell and is never properly closed would swallow the next rows."""
    try:
        list(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise DataError(
            f"the quotes from line {line} do not pair up; a label with a quote must be in quotes, "
            "and double it"
        ) from None


def _read_slowly(content: Content, separator: str, layout: Layout) -> Table:
    records = itertools.islice(_records(content, separator), layout.first_row, None)
    width, lines, frames = len(layout.header), list[int](), []
    longest = 0
    while batch := _some(records):
        for line, row in batch:
            longest = longest or max(len(row), width) * any(row)  # all may end in a separator
            is_long = any(map(str.strip, row[width:])) or (len(row) > longest and any(row))
            if len(row) > width and layout.header_row >= 0 and is_long:
                raise DataError(
                    f"line {line} has more cells than the header; put a label that has "
                    f"{separator!r} in quotes, or correct {option('separator')}"
                )
            lines.append(line)
        if layout.header_row < 0:
            width = max(width, *(len(row) for _, row in batch))
        frames.append(_frame([row for _, row in batch], width))
    cells = pl.concat([*frames, _frame([], width)], how="diagonal").lazy()
    header = layout.header + [str(n + 1) for n in range(len(layout.header), width)]
    place = np.array(lines, np.int64).take
    return Table(
        content.path, header, cells, place, is_text=True, aliases=layout.aliases, quoting=separator
    )


def _some(records: Iterator[tuple[int, Row]], n_cells: int = 1 << 16) -> list[tuple[int, Row]]:
    batch = []
    while n_cells > 0 and (record := next(records, None)):
        batch.append(record)
        n_cells -= len(record[1]) + 1
    return batch


def _frame(rows: list[Row], width: int) -> pl.DataFrame:
    """Short rows are filled with nulls, and long ones cut."""
    columns = itertools.islice(itertools.zip_longest([None] * width, *rows), width)
    return pl.DataFrame([pl.Series(str(n), c[1:], pl.String) for n, c in enumerate(columns)])


def _lines(cells: pl.LazyFrame, first_line: int, rows: Integers) -> Integers:
    """A quoted cell may hold line breaks."""
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    before = cells.head(int(rows.max()) + 1).select(breaks).collect().to_series().to_numpy()
    return first_line + rows + running_total(before)[rows]
