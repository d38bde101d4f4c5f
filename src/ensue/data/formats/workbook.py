"""Excel workbooks."""

import re
import zipfile

import fastexcel
import polars as pl

from ensue.data.account import Account
from ensue.data.columns import fold, wanted_names
from ensue.data.formats.content import Content
from ensue.data.formats.layout import ROWS_SEEN, find_layout
from ensue.data.formats.table import Table
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

MAX_CELLS = 100_000_000  # from the top left to the last row and column in use
MAX_UNZIPPED = 2 << 30  # bytes


def read_workbook(content: Content, recipe: Recipe, account: Account) -> Table:
    """A formula gives the value that was saved with it, and an error an empty cell."""
    _check_size(content)
    try:
        book = fastexcel.read_excel(content.whole())
        names = [name for name in book.sheet_names if fold(name) == fold(recipe.sheet or name)]
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"it is not a whole xlsx workbook ({cause:.200})") from None
    if not sheets:
        raise DataError(f"there is no sheet {recipe.sheet!r}; there are {book.sheet_names}")
    name = _only_sheet(sheets, recipe)
    if len(sheets) > 1:
        account.guess("sheet", repr(name))
    rows = _first_rows(sheets[name], ROWS_SEEN + (recipe.header or 0))
    layout = find_layout(content.path, rows, list(range(1, len(rows) + 1)), recipe, account)
    cells, first_line = sheets[name].lazy().slice(layout.first_row), layout.first_row + 1
    return Table(
        content.path,
        layout.header,
        cells,
        lambda r: r + first_line,
        unit="row",
        is_text=True,
        aliases=layout.aliases,
    )


def _only_sheet(sheets: dict[str, pl.DataFrame], recipe: Recipe) -> str:
    """The one that has cells, or else the one that has the wanted columns."""
    wanted = wanted_names(recipe)
    merits = {
        name: (len(wanted & {fold(c) for row in _first_rows(grid) for c in row}), grid.height > 0)
        for name, grid in sheets.items()
    }
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and sheets[best[0]].height:
        raise DataError(f"the sheets {best} could each be the log; choose with {option('sheet')}")
    return best[0]


def _first_rows(grid: pl.DataFrame, n_rows: int = ROWS_SEEN) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in grid.head(n_rows).rows()]


def _check_size(content: Content) -> None:
    """The reader makes a dense grid, so one far-off cell could take all memory."""
    if not content.start(2) == b"PK":
        raise DataError("it is an old or password-protected workbook; save it as plain xlsx or CSV")
    with content.open() as file, zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise DataError("it is a zip archive, but not an xlsx workbook; unpack it first")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNZIPPED:
            raise DataError(f"it unzips to over {MAX_UNZIPPED >> 30} GiB; save it as CSV")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            sheet = archive.read(name)
            if far_columns := set(re.findall(rb' r="([A-Z]{2,3})\d', sheet)):
                n_columns = max(_column_number(letters) for letters in far_columns)
                n_rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', sheet)), default=0)
                if n_rows * n_columns > MAX_CELLS:
                    raise DataError(
                        f"a sheet spans {n_rows:,} rows and {n_columns:,} columns, past the limit "
                        f"of {MAX_CELLS:,} cells; delete stray cells, or save it as CSV"
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
