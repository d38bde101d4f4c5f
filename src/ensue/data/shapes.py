"""From a file's table to its events, by what a row stands for."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from ensue.data import doubts
from ensue.data.account import Account, RowError
from ensue.data.columns import (
    USUAL_NAMES,
    Roles,
    choose_columns,
    find,
    find_roles,
    fold,
    joined,
    names_of,
    unused,
)
from ensue.data.events import (
    RULER,
    Events,
    blank_cells,
    without_fillers,
    without_footer,
    without_incomplete,
)
from ensue.data.formats.table import PADDING, Table
from ensue.data.numbers import parse_numbers
from ensue.data.paths import ARROWS, split_paths
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

_ID_NAMES = {"id", "case", "case id", "case_id", "caseid"}


def events_of(table: Table, recipe: Recipe, labels: pl.Categorical, account: Account) -> Events:
    """`labels` is a categorical type that all the files share."""
    if recipe.shape == "wide":
        return _wide(table, recipe, account)
    has_paths = recipe.shape not in (None, "long")
    others = ["sequence", "count" if has_paths else "time"]
    roles = choose_columns(table.header, recipe, others, table.aliases)
    if (
        recipe.symbol is None
        and fold(name := table.header[roles["symbol"][0]]) not in USUAL_NAMES["symbol"]
    ):
        account.guess("symbol", repr(name))
    if has_paths or table.sample.dtypes[roles["symbol"][0]] == pl.List:
        roles = choose_columns(table.header, recipe, ["sequence", "count"], table.aliases)
        return _paths(table, roles, recipe, account)
    if recipe.count:
        raise DataError(f"{option('count')} counts whole sequences; give shape='paths' too")
    return _long(table, roles, recipe, labels, account)


def _long(
    table: Table, roles: Roles, recipe: Recipe, labels: pl.Categorical, account: Account
) -> Events:
    spare = {place: table.sample.to_series(place) for place in unused(table.header, roles)}
    places = roles.get("sequence")
    cases = table.sample.select(joined(places)).to_series() if places else None
    roles = doubts.with_spare_columns(roles, spare, table.header, cases, recipe, account)
    columns = {role: joined(places, role) for role, places in sorted(roles.items())}
    is_text = table.sample.select(columns["symbol"]).dtypes == [pl.String]
    if is_text and not recipe.is_numeric:
        columns["symbol"] = columns["symbol"].cast(labels)  # cheapest while the text is read
    events = Events(table, names_of(table.header, roles), table.collect(account, **columns), None)
    symbols = events.frame["symbol"]
    distinct = labels.categories.to_series() if symbols.dtype == labels else symbols.unique()
    distinct = distinct.cast(pl.String).str.strip_chars(PADDING)
    if recipe.symbol is None and recipe.header is None and table.is_one_text_column:
        doubts.check_lone_header(table.header[0], distinct, account)
    # Only the other cells can tell a gap from a blank row, or a label from a second header.
    is_odd = distinct.str.contains(f"^$|{RULER}").any() or events.names["symbol"] in distinct
    if symbols.has_nulls() or is_odd:
        events = without_fillers(events, account)
    return without_incomplete(without_footer(events, recipe, account), recipe, account)


def _wide(table: Table, recipe: Recipe, account: Account) -> Events:
    roles = find_roles(table.header, recipe, ["sequence", "count"], table.aliases)
    if recipe.sequence is None and "sequence" not in roles and not recipe.symbol:
        roles |= _row_names(table, recipe, account)
    taken = {place for places in roles.values() for place in places}
    places = [place for place in _span(table, recipe.symbol) if place not in taken]
    if not places:
        raise DataError("there are no columns of events; name the first and last as symbol=A..B")
    if not recipe.symbol:
        account.guess("symbol", repr(f"{table.header[places[0]]}..{table.header[places[-1]]}"))
    cells = pl.nth(places)
    if len(set(table.sample.select(cells).dtypes) - {pl.Null()}) > 1:
        cells = cells.cast(pl.String)
    return _of_rows(table, roles, pl.concat_list(cells), _without_padding, recipe, account)


def _without_padding(rows: pl.Series) -> pl.Series:
    """The empty cells that end a row are no gaps."""
    width = len(rows[0]) if len(rows) else 0
    is_filled = (
        ~pl.select(blank_cells(pl.lit(rows.explode(empty_as_null=False)))).to_series().to_numpy()
    )
    is_filled = is_filled.reshape(len(rows), width)
    lengths = (is_filled * np.arange(1, width + 1)).max(axis=1, initial=0)
    return pl.select(pl.lit(rows).list.head(pl.lit(pl.Series(lengths)))).to_series()


def _span(table: Table, name: str | None) -> range:
    """The columns from one to another, such as "Jan..Dec": by default all."""
    if not name:
        return range(len(table.header))
    first, _, last = str(name).partition("..")
    [start], [stop] = (find(table.header, end, table.aliases)[:1] for end in (first, last or first))
    return range(start, stop + 1)


def _row_names(table: Table, recipe: Recipe, account: Account) -> Roles:
    """The column that names the rows of a wide table, if any."""
    for place, name in enumerate(table.header):
        if fold(name) in _ID_NAMES or (place == 0 and not fold(name)):
            account.guess("sequence", repr(name))
            return {"sequence": [place]}
    first, *rest = (
        column.cast(pl.String).replace("", None).drop_nulls() for column in table.sample
    )
    labels = set().union(*rest)
    if recipe.header is None and table.is_text and len(labels & set(table.header)) > len(rest) / 2:
        raise DataError(
            f"the header looks like a sequence; give its line with {option('header')}, or 0 if none"
        )
    if first.n_unique() == len(first) > 1 and (len(first) >= 10 or labels.isdisjoint(first)):
        raise DataError(
            f"column {table.header[0]!r} may name the rows; if so, give {option('sequence')}, "
            "and if it holds events, give sequence='' (--sequence '')"
        )
    return {}


def _paths(table: Table, roles: Roles, recipe: Recipe, account: Account) -> Events:
    """A cell holds a whole sequence, as a list or as text."""
    name = table.header[roles["symbol"][0]]
    if recipe.header is None and not recipe.symbol and any(arrow in name for arrow in ARROWS):
        raise DataError(
            f"the header {name!r:.60} looks like a path; if there is none, give header=0 "
            "(--header 0), and the columns are then 1, 2 and so on"
        )
    if recipe.count is None and "count" not in roles:
        spare = {table.header[p]: table.sample.to_series(p) for p in unused(table.header, roles)}
        doubts.note_unused_counts(spare, account)
    split = partial(split_paths, recipe=recipe, account=account)
    return _of_rows(table, roles, joined(roles["symbol"]), split, recipe, account)


def _of_rows(
    table: Table,
    roles: Roles,
    cell: pl.Expr,
    split: Callable[[pl.Series], pl.Series],
    recipe: Recipe,
    account: Account,
) -> Events:
    if recipe.time or recipe.is_numeric:
        raise DataError("times and numbers to discretize need a table with one event per row")
    columns = {role: joined(places) for role, places in roles.items()}
    frame = table.collect(account, **dict(sorted((columns | {"symbol": cell}).items())))
    frame = frame.with_columns(symbol=split(frame["symbol"]))
    names = {"symbol": recipe.symbol or ""} | names_of(table.header, roles)
    events = without_fillers(Events(table, names, frame, None), account)
    events = without_footer(events, recipe, account)
    if "count" not in roles:
        return events
    if recipe.count is None:
        account.guess("count", repr(names["count"]))
    has_none = (events.frame["symbol"].list.len().fill_null(0) == 0).to_numpy()
    events = events.without(has_none, "a count without a path", account, warn=True)
    try:
        counts = events.frame["count"].alias(names["count"])
        counts = parse_numbers(counts if recipe.decimal else _unmarked(counts), recipe, account)
        for row in (counts.is_null() | (counts < 0) | (counts % 1 != 0)).arg_true()[:1]:
            raise RowError(row, "needs a whole number of at least 0 as its count")
    except RowError as error:
        raise DataError(f"{events.place(error.row)} {error}") from None
    events = events._replace(frame=events.frame.with_columns(count=counts.cast(pl.Float64)))
    return events.without((counts == 0).to_numpy(), "its count is 0", account, warn=False)


def _unmarked(counts: pl.Series) -> pl.Series:
    """A count has no decimals, so in 1.200 or 1,200 the mark is one of thousands."""
    if counts.dtype != pl.String:
        return counts
    is_grouped = counts.str.contains(r"^\s*[1-9]\d{0,2}([.,]\d{3})+\s*$").fill_null(False)
    return counts.str.replace_all("[.,]", "").zip_with(is_grouped, counts)
