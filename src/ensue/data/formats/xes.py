"""XES, the XML format of process mining (IEEE 1849)."""

from collections import Counter
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import polars as pl

from ensue.data.account import Account
from ensue.data.columns import fold, wanted_names
from ensue.data.formats.content import MAX_NESTING, Content
from ensue.data.formats.table import Table
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

_NAME, _LIFECYCLE = "case:concept:name", "lifecycle:transition"
_MOST_KEYS = 1000  # that are offered as columns, beyond those asked for


def read_xes(content: Content, recipe: Recipe, account: Account) -> Table:
    """A row for each event, with its attributes, and those of its trace after "case:"."""
    log = _Log(wanted_names(recipe) | {_LIFECYCLE}, content.path)
    try:
        log.parser.Parse(content.whole(), True)
    except expat.ExpatError as error:
        raise DataError(f"it is not whole XML: {error}") from None
    account.leave_out(content.path, log.empty_traces, "a trace without events", warn=True)
    account.leave_out(content.path, log.stray_events, "an event outside any trace", warn=True)
    if not log.lines:
        raise DataError("there are no events: no trace has any")
    header = [key for n, (key, kept) in enumerate(log.is_kept.items()) if kept or n < _MOST_KEYS]
    cells = pl.DataFrame(log.events, {key: pl.String for key in header if log.is_kept[key]})
    stages = cells.get_column(_LIFECYCLE, default=pl.Series([""])).str.to_lowercase()
    if stages.drop_nulls().n_unique() > 1 and not recipe.symbol:
        account.warnings.append(
            "an activity's start and completion are both read as that activity; to tell them "
            f"apart, give {option('symbol')} as 'concept:name+{_LIFECYCLE}'"
        )
    blank = pl.lit(None, pl.String)
    columns = {str(n): cells.get_column(key, default=blank) for n, key in enumerate(header)}
    return Table(content.path, header, pl.select(**columns).lazy(), np.array(log.lines).take)


class _Log:
    """Expat fetches nothing by itself, and without a DOCTYPE there are no entities to expand."""

    def __init__(self, wanted: set[str], path: str) -> None:
        self.events: list[dict[str, str]] = []
        self.lines: list[int] = []
        self.empty_traces: list[int] = []
        self.stray_events: list[int] = []
        self.is_kept = {_NAME: True}  # by key; other values would only take memory
        self._wanted, self._path, self._names = wanted, path, Counter[str]()
        self._open: list[str] = []  # the elements that lead here
        self._trace: dict[str, str] = {}
        self._trace_line = self._first_event = 0
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        around, tag = self._open, name.rpartition(":")[2]
        if around == ["log", "trace", "event"]:
            self._note(self.events[-1], "", attributes)
        elif around == ["log", "trace"] and tag == "event":
            self.events.append({})
            self.lines.append(self.parser.CurrentLineNumber)
        elif around == ["log", "trace"]:
            self._note(self._trace, "case:", attributes)
        elif around == ["log"] and tag == "trace":
            self._trace, self._first_event = {}, len(self.events)
            self._trace_line = self.parser.CurrentLineNumber
        elif around == ["log"] and tag == "event":
            self.stray_events.append(self.parser.CurrentLineNumber)
        elif not around and tag != "log":
            raise DataError(f"it is XML, but not XES: its root is {tag!r:.40}, and not 'log'")
        elif len(around) >= MAX_NESTING:
            line = self.parser.CurrentLineNumber
            raise DataError(f"line {line} is nested deeper than the limit of {MAX_NESTING}")
        around.append(tag)

    def _end(self, name: str) -> None:
        if self._open.pop() == "trace" and len(self._open) == 1:
            events = self.events[self._first_event :]
            if not events:
                self.empty_traces.append(self._trace_line)
            title = self._trace.get(_NAME, "").strip() or f"a trace of {self._path}"
            self._names[title] += 1  # traces stay apart, even if their names are alike
            self._trace[_NAME] = title + f" ({self._names[title]})" * (self._names[title] > 1)
            for event in events:
                event |= self._trace

    def _note(self, record: dict[str, str], prefix: str, attributes: dict[str, str]) -> None:
        key = prefix + attributes.get("key", "")
        if (is_kept := self.is_kept.get(key)) is None:
            is_kept = self.is_kept[key] = fold(key) in self._wanted
        if is_kept:
            record[key] = attributes.get("value", "")

    def _refuse_doctype(self, *_: object) -> NoReturn:
        raise DataError("it has a DOCTYPE, which XES never needs; remove it")
