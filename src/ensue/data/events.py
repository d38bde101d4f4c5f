"""`Events`: the columns that were taken from one file, less the rows that hold no data."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Array, Integers
from ensue.data.account import Account
from ensue.data.columns import fold
from ensue.data.formats.table import PADDING, Table
from ensue.data.numbers import MISSING
from ensue.data.recipe import Recipe

RULER = r"^\s*:?[-=]{3,}:?\s*$"  # as under the header of a printed table
_FOOTER = re.compile(r"(grand )?totals?:?|sum|```")


class Events(NamedTuple):
    table: Table
    names: dict[str, str]  # the options that name its columns
    frame: pl.DataFrame  # a column for each role; if a row is a sequence, its symbols are a list
    rows: Integers | None  # the table's row for each of these, unless that is all of them

    def row_of(self, event: int) -> int:
        return event if self.rows is None else int(self.rows[event])

    def place(self, event: int) -> str:
        return self.table.place(self.row_of(event))

    def without(self, is_left: Array, reason: str, account: Account, warn: bool) -> "Events":
        if not is_left.any():
            return self
        rows = np.arange(len(is_left)) if self.rows is None else self.rows
        account.leave_out(self.table.path, self.table.lines(rows[is_left]), reason, warn)
        return self._replace(frame=self.frame.filter(~is_left), rows=rows[~is_left])


def without_fillers(events: Events, account: Account) -> Events:
    """Leave out blank rows, and the headers of files that were joined end to end."""
    table = events.table
    is_blank = pl.all_horizontal(
        blank_cells(pl.selectors.string()), pl.exclude(pl.String).is_null()
    )
    is_header = pl.lit(False)
    if len(table.header) > 1 and table.is_text:
        cells = map(pl.nth, range(len(table.header)))
        is_header = pl.all_horizontal(
            cell.fill_null("").str.strip_chars(PADDING) == name.strip(PADDING)
            for cell, name in zip(cells, table.header, strict=True)
        )
        is_blank |= pl.all_horizontal(pl.all().str.contains(RULER).fill_null(False))
    elif len(table.header) == 1 and events.frame["symbol"].dtype != pl.List:
        # A gap is a null, which CSV writes as "".
        is_blank = is_blank & pl.first().ne_missing("") if table.is_text else pl.lit(False)
    blank, header = (
        table.cells.select(blank=is_blank, header=is_header, _=pl.first()).drop("_").collect()
    )
    events = events.without(blank.to_numpy(), "blank", account, warn=False)
    return events.without(header.filter(~blank).to_numpy(), "the header again", account, warn=False)


def without_footer(events: Events, recipe: Recipe, account: Account) -> Events:
    """Leave out a last row that sums up the others."""
    table, height = events.table, events.frame.height
    if not (table.is_text and table.is_last) or height < (2 if table.is_first else 1):
        return events
    last = events.frame.row(-1, named=True)
    steps, cells = last.pop("symbol"), list(last.values())
    if recipe.is_numeric:
        cells += table.cells.slice(events.row_of(height - 1), 1).collect().row(0)
    elif "count" in last and len(steps or ()) == 1:
        cells += steps
    elif steps:  # with an event in it, this is a case that happens to be called so
        cells = [steps] * (steps == "```")
    if not any(_FOOTER.fullmatch(fold(cell)) for cell in cells):
        return events
    return events.without(np.arange(height) == height - 1, "a footer", account, warn=True)


def without_incomplete(events: Events, recipe: Recipe, account: Account) -> Events:
    for role in "sequence", "time":
        if recipe.skip_incomplete and role in events.frame:
            lacks = is_lacking(events.frame[role], role)
            events = events.without(lacks, f"no {role}", account, warn=True)
    return events


def is_lacking(column: pl.Series, role: str) -> Array:
    """A case may be called NA, and a time may not."""
    if column.dtype != pl.String:
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()
    text = column.str.strip_chars(PADDING).str.to_lowercase().fill_null("")
    return text.is_in(MISSING if role == "time" else [""]).to_numpy()


def blank_cells(cell: pl.Expr) -> pl.Expr:
    return cell.is_null() | (cell.cast(pl.String, strict=False).str.strip_chars(PADDING) == "")
