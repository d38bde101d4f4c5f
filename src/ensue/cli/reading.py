"""The options of `ensue.read`, for every command that takes files."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

_PREFIX = "read_"
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("columns and layout, which a model remembers")

    def add(name: str, meaning: str, **how: Any) -> None:
        group.add_argument(f"--{name}", dest=_PREFIX + name.replace("-", "_"), help=meaning, **how)

    add("symbol", "the events; A+B joins two columns, and A..B spans wide ones", metavar="COL")
    add("sequence", "the case that each belongs to; '' for none", metavar="COL")
    add("time", "the time to sort by; '' for none", metavar="COL")
    shapes = ["long", "wide", "paths", "lines", "characters"]
    add("shape", "all but long have one sequence in each row", choices=shapes)
    add("count", "how often a row's sequence occurred", metavar="COL")
    add("between", "what parts the steps of a path or line", metavar="TEXT")

    group = parser.add_argument_group("in place of a guess")
    add("header", "the header's line; 0 if there is none", type=int, metavar="LINE")
    add("separator", "of a CSV file, such as ';' or tab", metavar="CHAR")
    add("encoding", "such as cp1251", metavar="NAME")
    add("sheet", "of a workbook", metavar="NAME")
    add("decimal", "the decimal mark: . or ,", metavar="CHAR")
    add("time-format", "such as '%%d/%%m/%%Y', or s, ms, us, ns, excel, number", metavar="FORMAT")
    add("date-order", "where day and month are ambiguous", choices=["dmy", "mdy", "ymd"])
    add("newest-first", "the rows run backwards", action=BooleanOptionalAction)

    group = parser.add_argument_group("preparing the events")
    add("ends", "also learn when a sequence ends", **_SWITCH)
    add("final", "only a case that ends in this is over", action="append", metavar="LABEL")
    add("idle", "only a case this long idle is over, such as 30d", metavar="TIME")
    add("session-gap", "start a new sequence after a pause, such as 30m", metavar="TIME")
    add("merge-repeats", "make one event of a run of one label", **_SWITCH)
    add("min-count", "pool rarer labels as (other)", type=int, metavar="N")
    add("skip-incomplete", "leave out rows without a case or time", **_SWITCH)
    add("discretize", "the symbols are numbers to bin", choices=["deviations", "quantiles"])
    add("bins", "how many (default: 4)", type=int, metavar="N")
    add("change", "what to bin (default: difference)", choices=["difference", "relative", "none"])


def gather_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Parsed options, with those of reading together under "reading"."""
    names = [name for name in options if name.startswith(_PREFIX)]
    reading = {name.removeprefix(_PREFIX): options.pop(name) for name in names}
    return options | {"reading": reading} if reading else options
