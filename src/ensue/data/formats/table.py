"""`Table`: the rows of one file, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Integers
from ensue.data.formats.content import Content

# What is trimmed from a cell: white space, and the invisible marks that exports leave.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"

_SAMPLE = 1000  # rows


@dataclass
class Table:
    path: str
    header: list[str]
    cells: pl.LazyFrame  # its columns go by place, since a header may repeat a name
    lines: Callable[[Integers], Integers] = lambda rows: rows + 1  # where rows are in the file
    unit: str = "line"
    is_text: bool = False  # whether people or spreadsheets may have laid it out
    aliases: dict[str, int] = field(default_factory=dict)  # names from further rows of the header
    reread: Callable[[], "Table"] | None = None  # slowly, for a file that Polars cannot parse

    @cached_property
    def sample(self) -> pl.DataFrame:
        return self.cells.head(_SAMPLE).collect()

    @property
    def has_lone_guessed_header(self) -> bool:
        return self.is_text and len(self.header) == 1

    def collect(self, **columns: Any) -> pl.DataFrame:
        # Polars notices a row with too many cells only if it parses every column.
        in_full = pl.QueryOptFlags(projection_pushdown=not self.is_text)
        return self.cells.select(**columns).collect(optimizations=in_full)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines(np.array([row]))[0]}"


def lines_of(content: Content) -> pl.DataFrame:
    """A row for each line, whichever way it ends."""
    text = content.whole().removeprefix(b"\xef\xbb\xbf")
    return pl.read_lines(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
