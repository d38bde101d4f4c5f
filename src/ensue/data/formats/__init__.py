"""From a file of any format to a `Table`. Its content decides the format, never its name."""

import copy
import csv
import gzip
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import polars as pl

from ensue.data.account import Account
from ensue.data.formats import delimited
from ensue.data.formats.content import OLD_EXCEL, PARQUET, ZIP, Content, as_utf8
from ensue.data.formats.table import Table, lines_of
from ensue.data.recipe import Recipe
from ensue.errors import DataError

Result = TypeVar("Result")

_XML = re.compile(rb"\s*<(\?xml|!DOCTYPE|!--|log[\s>])")
_JSON = re.compile(
    rb'((```|//|#).*\n)*\s*(\{\s*["}]|\[\s*(["{[]|[-\d][-\d.,\s]*\]\s*[\r\n]\s*(\[|$)))'
)
_DAMAGE = (pl.exceptions.PolarsError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile)


def with_table(
    content: Content, recipe: Recipe, account: Account, work: Callable[..., Result]
) -> Result:
    """Call `work(table, account=...)` on a file. Tables are lazy, so faults show only in there."""
    table = _table(content, recipe, account)
    if table.reread is None:
        return work(table, account=account)
    before = copy.deepcopy(vars(account))
    try:
        return work(table, account=account)
    except pl.exceptions.ComputeError:
        vars(account).update(before)
        return work(table.reread(), account=account)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"{path} cannot be read: it is incomplete or damaged ({cause:.200})"
        ) from None


def is_made_of_lines(start: bytes, recipe: Recipe) -> bool:
    """Whether a file that starts so can be cut at any line feed outside quotes."""
    is_xml = _XML.match(start.removeprefix(BOM_UTF8)) and recipe.shape is None
    is_binary = start.startswith((PARQUET, ZIP, OLD_EXCEL)) or b"\0" in start[:100]
    return not (is_xml or is_binary or (b"\r" in start and b"\n" not in start))


def _table(content: Content, recipe: Recipe, account: Account) -> Table:
    start = content.start(8)
    if start.startswith(PARQUET):
        rows = pl.scan_parquet(content.source, glob=False)
        return Table(content.path, rows.collect_schema().names(), rows, unit="row")
    if start.startswith((ZIP, OLD_EXCEL)):
        from ensue.data.formats.workbook import read_workbook

        return read_workbook(content, recipe, account)
    content = as_utf8(content, recipe, account)
    start = content.start(4096).removeprefix(BOM_UTF8)
    if recipe.shape in ("lines", "characters"):
        n_above = recipe.header or 0
        account.leave_out(content.path, range(1, n_above + 1), "the header, or above it")
        lines = lines_of(content)[n_above:].lazy()
        return Table(content.path, ["symbol"], lines, lambda rows: rows + n_above + 1, is_text=True)
    if _XML.match(start):
        from ensue.data.formats.xes import read_xes

        return read_xes(content, recipe, account)
    if _JSON.match(start):
        from ensue.data.formats.json_lines import read_json_lines

        return read_json_lines(content, recipe, account)
    return delimited.read_delimited(content, recipe, account)
