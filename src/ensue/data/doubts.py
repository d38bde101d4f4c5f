"""Signs that a file is not what its options say, or that its labels have slips."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ensue.data.account import Account
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.columns import Roles, fold
from ensue.data.numbers import SHORTENED
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.data.times import holds_dates, parse_times
from ensue.errors import DataError, option
from ensue.text import counted

_CASE_NAMES = re.compile(r"(case|trace|session|sequence|seq|user|episode|run)[ _:.-]?(id|no|nr)?")
_TIME_NAMES = re.compile(r"(event[ _]?)?(date|time|datetime|time_?stamps?|ts|unix|epoch)")
_SYMBOL_NAMES = re.compile(
    "^(symbol|event|activity|action|state|step|label|path|journey|value)s?(_|$)"
)
_MOST = 1_000_000  # labels or names that are compared

Spare = dict[int, pl.Series]  # the first values of each column without a role, by its place


def review(log: Sequences, recipe: Recipe, account: Account) -> None:
    """Warn of what looks like a slip in the labels or the sequences."""
    review_labels(log.alphabet, account)
    if log.names is not None and recipe.sequence and isinstance(log.names[0], str):
        names = pl.Series(log.names[:_MOST].tolist(), dtype=pl.String, strict=False)
        names = names if names.cast(pl.Int64, strict=False).has_nulls() else names.clear()
        _note_lookalikes("sequences", names.drop_nulls().unique(maintain_order=True), account)
        for name in names.filter(names.str.contains(SHORTENED))[:1]:
            account.warnings.append(f"a spreadsheet may have cut ids short, as in {name!r}")
    if log.codes.min(initial=0) == GAP and len(empty := np.flatnonzero(log.lengths == 0)):
        name = "" if log.names is None else f", such as {log.names[empty[0]]!r:.40}"
        account.warnings.append(f"there is no event in {counted(len(empty), 'sequence')}{name}")
    if recipe.is_numeric and account.tied_times:
        account.warnings.append(
            f"some times occur twice; if there are several series, name their column with "
            f"{option('sequence')}"
        )


def review_labels(alphabet: Alphabet, account: Account) -> None:
    if alphabet.kind is str:
        _note_lookalikes("labels", pl.Series(alphabet.labels[:_MOST].tolist()), account)


def review_finals(alphabet: Alphabet, recipe: Recipe, account: Account) -> None:
    if recipe.final and set(map(alphabet.opened().code, recipe.final)) == {len(alphabet)}:
        account.warnings.append(f"no final label occurs, such as {recipe.final[0]!r:.60}")


def with_spare_columns(
    roles: Roles,
    spare: Spare,
    header: Sequence[Any],
    cases: pl.Series | None,
    recipe: Recipe,
    account: Account,
) -> Roles:
    """Look for times and cases that were not named. `cases` are the first rows' sequences."""
    if recipe.sequence is None and "sequence" not in roles:
        _note_unused_cases([header[place] for place in spare], account)
    if recipe.time is None and "time" not in roles:
        if recipe.is_numeric:
            return roles | _dates_for_series(spare, header, account)
        _check_time_order(spare, header, cases)
    return roles


def _dates_for_series(spare: Spare, header: Sequence[Any], account: Account) -> Roles:
    """Changes make sense only in time order, so a series goes by its one column of times."""
    dated = _time_like(spare, header)
    if len(dated) > 1:
        names = " and ".join(repr(header[place]) for place in dated[:3])
        raise DataError(f"the columns {names} hold dates; choose one with {option('time')}")
    if dated:
        account.guess("time", repr(header[dated[0]]))
    return {"time": dated} if dated else {}


def _check_time_order(spare: Spare, header: Sequence[Any], cases: pl.Series | None) -> None:
    """Refuse to take rows as they come while a column of times says otherwise."""
    before = pl.first().shift() if cases is None else pl.first().shift().over(pl.lit(cases))
    for place in _time_like(spare, header):
        readings = [
            times for order in ("dmy", "mdy", "ymd") for times in _readable(spare[place], order)
        ]
        verdicts = [t.to_frame().select((pl.first() < before).any()).item() for t in readings]
        if verdicts and all(verdicts):
            raise DataError(
                f"the rows are not in the order of the dates in column {header[place]!r}; sort by "
                f"it with {option('time')}, or keep their order with time='' (--time '')"
                + f", and name any column of cases with {option('sequence')}"
                * (cases is None)
            )


def _note_unused_cases(names: list[str], account: Account) -> None:
    for name in [name for name in names if _CASE_NAMES.fullmatch(fold(name))][:1]:
        account.warnings.append(
            f"the rows are read as one sequence; if column {name!r} tells its cases apart, "
            f"name it with {option('sequence')}"
        )


def note_unused_counts(spare: dict[str, pl.Series], account: Account) -> None:
    for name, column in spare.items():
        is_text = column.dtype == pl.String
        if column.str.contains(r"^\s*\d+\s*$").all() if is_text else column.dtype.is_integer():
            account.warnings.append(
                f"each path counts once; if column {name!r} says how often it occurred, "
                f"name it with {option('count')}"
            )
            return


def check_lone_header(name: str, labels: pl.Series, account: Account) -> None:
    """A file that seems to have one column may well have no header, or another shape."""
    remedy = (
        f"If it is the header, confirm it with {option('symbol')}; "
        "if there is none, give header=0 (--header 0)"
    )
    if _SYMBOL_NAMES.search(fold(name)) and name.strip().isidentifier():
        return
    if name in labels or not name.strip().isidentifier():
        raise DataError(
            f"the first line, {name!r:.60}, looks like an event or a title. {remedy}; "
            "if each line is a sequence of tokens, give shape='lines' (--shape lines)"
        )
    account.warnings.append(f"the first line, {name!r:.60}, is not read as an event. {remedy}")


def _note_lookalikes(kind: str, text: pl.Series, account: Account) -> None:
    """Point out labels or names that differ only in letter case, spacing or a closing point."""
    if len(text) > 1 and text.str.contains(r"[^0-9]").any():
        keys = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
        keys = keys.str.replace_all(r"^ |\.0*$| $", "")
        if keys.n_unique() < len(keys):
            groups = pl.DataFrame({"key": keys, "text": text}).filter(keys.is_duplicated())
            sets = groups.group_by("key", maintain_order=True).agg("text")["text"]
            shown = "; ".join(" and ".join(f"{v!r:.40}" for v in each[:3]) for each in sets[:3])
            more = f"; and {len(sets) - 3:,} more" * (len(sets) > 3)
            account.warnings.append(
                f"{kind} that differ only in letter case or spelling stay apart: {shown}{more}"
            )


def _time_like(spare: Spare, header: Sequence[Any]) -> list[int]:
    """The columns of dates, or else those that are named as times are."""
    dated = [place for place, column in spare.items() if holds_dates(column)]
    return dated or [place for place in spare if _TIME_NAMES.fullmatch(fold(header[place]))]


def _readable(column: pl.Series, order: str) -> list[pl.Series]:
    try:
        return [
            parse_times(column, np.array([0, len(column)]), Recipe(date_order=order), Account())
        ]
    except DataError:
        return []
