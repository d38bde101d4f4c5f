"""From a file's table to its events, by what a row stands for."""

import polars as pl

from ensue.data import doubts
from ensue.data.account import Account, RowError
from ensue.data.columns import Roles, choose_columns, find, find_roles, fold, names_of, unused
from ensue.data.events import Events, blank_cells, without_fillers, without_footer
from ensue.data.formats.table import PADDING, Table
from ensue.data.numbers import parse_numbers
from ensue.data.recipe import Recipe, option
from ensue.errors import DataError

_BETWEEN = ("->", "→", ">", "\t", ";", "|", ",")  # steps of a path, in order of preference
_ID_NAMES = {"id", "case", "case id", "case_id", "caseid"}


def events_of(table: Table, recipe: Recipe, labels: pl.Categorical, account: Account) -> Events:
    """`labels` is a categorical type that all the files share."""
    if recipe.shape == "wide":
        return _wide(table, recipe, account)
    has_paths = recipe.shape not in (None, "long")
    others = ["sequence", "count" if has_paths else "time"]
    roles = choose_columns(table.header, recipe, others, table.aliases)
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
    if recipe.time is None and "time" not in roles:
        if recipe.is_numeric:
            roles |= doubts.dates_for_series(spare, table.header, account)
        else:
            places = roles.get("sequence")
            cases = table.sample.select(_joined(places)).to_series() if places else None
            doubts.check_time_order(spare, table.header, cases)
    if recipe.sequence is None and "sequence" not in roles:
        doubts.note_unused_cases([table.header[place] for place in spare], account)
    columns = {role: _joined(places) for role, places in sorted(roles.items())}
    is_text = table.sample.select(columns["symbol"]).dtypes == [pl.String]
    if is_text and not recipe.is_numeric:
        columns["symbol"] = columns["symbol"].cast(labels)  # cheapest while the text is read
    events = Events(table, names_of(table.header, roles), table.collect(**columns), None)
    symbols = events.frame["symbol"]
    distinct = labels.categories.to_series() if symbols.dtype == labels else symbols.unique()
    distinct = distinct.cast(pl.String).str.strip_chars(PADDING)
    if recipe.symbol is None and recipe.header is None and table.has_lone_guessed_header:
        doubts.check_lone_header(table.header[0], distinct)
    # Only the other cells can tell a gap from a blank row, or a label from a second header.
    if symbols.has_nulls() or "" in distinct or events.names["symbol"] in distinct:
        events = without_fillers(events, account)
    events = without_footer(events, recipe, account)
    if recipe.skip_incomplete:
        for role in sorted(roles.keys() - {"symbol"}):
            lacks = events.frame.select(blank_cells(pl.col(role))).to_series().to_numpy()
            events = events.without(lacks, f"no {role}", account, warn=True)
    return events


def _wide(table: Table, recipe: Recipe, account: Account) -> Events:
    roles = find_roles(table.header, recipe, ["sequence", "count"], table.aliases)
    if recipe.sequence is None and "sequence" not in roles and not recipe.symbol:
        roles |= _row_names(table, recipe, account)
    taken = {place for places in roles.values() for place in places}
    places = [place for place in _span(table, recipe.symbol) if place not in taken]
    if not places:
        raise DataError("there are no events: the table has no other columns")
    if not recipe.symbol:
        account.guess("symbol", repr(f"{table.header[places[0]]}..{table.header[places[-1]]}"))
    cells = pl.nth(places)
    if len({table.sample.dtypes[place] for place in places} - {pl.Null()}) > 1:
        cells = cells.cast(pl.String)
    length = pl.max_horizontal(~blank_cells(pl.nth(p)) * pl.lit(n) for n, p in enumerate(places, 1))
    steps = pl.concat_list(cells).list.head(length)  # the empty cells that end a row are no gaps
    return _of_rows(table, roles, steps, recipe, account)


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
    steps = _joined(roles["symbol"])
    sample = table.sample.select(steps).to_series().drop_nulls()
    if recipe.shape == "characters":
        steps = steps.str.normalize("NFC").str.strip_chars(PADDING).str.extract_all(r"(?s).")
    elif sample.dtype != pl.List:
        steps = _split(steps.cast(pl.String), sample.cast(pl.String), recipe, account)
    if recipe.count is None and "count" not in roles:
        spare = {table.header[p]: table.sample.to_series(p) for p in unused(table.header, roles)}
        doubts.note_unused_counts(spare, account)
    return _of_rows(table, roles, steps, recipe, account)


def _split(paths: pl.Expr, sample: pl.Series, recipe: Recipe, account: Account) -> pl.Expr:
    between = recipe.between
    if between is None:
        marks = (mark for mark in _BETWEEN if sample.str.contains(mark, literal=True).any())
        spaced = sample.str.contains(r"\S \S").sum()
        often = (m for m in marks if 2 * sample.str.contains(m, literal=True).sum() > spaced)
        between = next(often, " ")
        account.guess("between", repr(between))
    if between == " ":
        return paths.str.extract_all(r"\S+")
    trimmed = paths.str.strip_chars_end(PADDING + between * (len(between) == 1))
    return pl.when(trimmed != "").then(trimmed.str.split(between))


def _of_rows(
    table: Table, roles: Roles, steps: pl.Expr, recipe: Recipe, account: Account
) -> Events:
    if recipe.time or recipe.is_numeric:
        raise DataError("times and numbers to discretize need a table with one event per row")
    columns = {role: _joined(places) for role, places in roles.items()}
    frame = table.collect(**dict(sorted((columns | {"symbol": steps}).items())))
    names = {"symbol": recipe.symbol or ""} | names_of(table.header, roles)
    events = without_fillers(Events(table, names, frame, None), account)
    events = without_footer(events, recipe, account)
    if "count" not in roles:
        return events
    try:
        counts = parse_numbers(
            _unmarked(events.frame["count"]).alias(names["count"]), recipe.decimal, account
        )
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


def _joined(places: list[int]) -> pl.Expr:
    if len(places) == 1:
        return pl.nth(places[0])
    parts = (pl.nth(place).cast(pl.String).str.strip_chars(PADDING) for place in places)
    return pl.concat_str(parts, separator=" ", ignore_nulls=True)
