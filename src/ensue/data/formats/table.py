"""`Table`: the rows of one file, whatever its format."""

from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Integers
from ensue.data.account import Account
from ensue.data.formats.content import Content

# What is trimmed from a cell: white space, and the invisible marks that exports leave.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\ufeff"

_SAMPLE = 1000  # rows


class Head(NamedTuple):
    """What a later piece of a CSV file needs to know of its header."""

    first_line: int
    last_line: int  # less than the first if there is none
    separator: str


@dataclass
class Table:
    path: str
    header: list[str]
    cells: pl.LazyFrame  # its columns go by place, since a header may repeat a name
    lines: Callable[[Integers], Integers] = lambda rows: rows + 1  # where rows are in the file
    unit: str = "line"
    is_text: bool = False  # whether people or spreadsheets may have laid it out
    aliases: dict[str, int] = field(default_factory=dict)  # names from further rows of the header
    quoting: str | None = None  # the separator, if it is CSV that has quotes
    head: Head | None = None
    is_first: bool = True  # whether the file begins with it
    is_last: bool = True  # whether the file ends with it
    reread: Callable[[], "Table"] | None = None  # slowly, for a file that Polars cannot parse

    @cached_property
    def sample(self) -> pl.DataFrame:
        return self.cells.head(_SAMPLE).collect()

    @property
    def is_one_text_column(self) -> bool:
        return self.is_text and len(self.header) == 1

    def collect(self, account: Account, **columns: Any) -> pl.DataFrame:
        # Polars notices a row with too many cells only if it parses every column.
        in_full = pl.QueryOptFlags(projection_pushdown=not self.is_text)
        if self.quoting is None:
            return self.cells.select(**columns).collect(optimizations=in_full)
        is_odd = pl.any_horizontal(pl.all().str.contains(r'^ +"|\n'))
        frame = self.cells.select(**columns, is_odd=is_odd).collect(optimizations=in_full)
        if frame["is_odd"].any():
            self._review_quotes(self.quoting, account)
        return frame.drop("is_odd")

    def _review_quotes(self, separator: str, account: Account) -> None:
        """Two stray quotes are valid CSV, and make one cell of all the rows between them."""
        cells, n_marks = pl.all().str, max(len(self.header) - 1, 1)
        holds_rows = cells.contains("\n") & (
            cells.count_matches(separator, literal=True) >= n_marks
        )
        is_padded, has_rows = self.cells.select(
            padded=pl.any_horizontal(cells.contains(r'^ +"')), rows=pl.any_horizontal(holds_rows)
        ).collect()
        if self.reread and is_padded.any():
            raise pl.exceptions.ComputeError("Polars keeps quotes that have spaces before them")
        for row in has_rows.arg_true()[:1]:
            account.warnings.append(
                f"{self.path}, {self.place(row)}: a quoted cell runs over lines that look like "
                "rows; if a quote there is stray, rows have been lost in it"
            )

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines(np.array([row]))[0]}"


def lines_of(content: Content) -> pl.DataFrame:
    """A row for each line, whichever way it ends."""
    text = content.whole().removeprefix(BOM_UTF8)
    return pl.read_lines(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
