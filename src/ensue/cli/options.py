"""The commands' options. Each is named as the argument that its command takes."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import NoReturn

from ensue import __version__
from ensue.errors import EnsueError
from ensue.models import KINDS


class UsageError(EnsueError):
    """The command line itself is wrong."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def _fit(parser: ArgumentParser) -> None:
    """Learn a model from event logs, and save it."""
    _add_files(parser)
    _add_columns(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    add("--ends", action="store_true", help="also learn when a sequence ends")
    add("--model", dest="kind", choices=KINDS, default="blend", help="default: blend")
    add(
        "--order", type=int, metavar="K", help="events to look back: 3 for max and mtd, 1 for chain"
    )
    add("--smoothing", choices=["auto", "none"], help="with none, an unseen step is impossible")
    add("--search", choices=["auto", "greedy", "hillclimb", "exact"], help="for max: how to rank")
    add("--by-lag", action="store_true", default=None, help="for max: rank (symbol, lag) pairs")
    add("--seed", type=int, help="for max and mtd: the seed of their random draws")
    add(
        "--one-matrix",
        dest="per_lag",
        action="store_false",
        default=None,
        help="for mtd: Raftery's form",
    )
    add("--max-iter", type=int, metavar="N", help="for mtd: the most steps of EM")
    add(
        "--split", choices=["sequential", "binomial"], help="for amm: binomial is the report's rule"
    )
    add("--dwell", choices=["learned", "geometric"], help="for amm: geometric ignores time spent")
    add("--c", type=float, help="for amm: the deviations at which the binomial rule splits")
    add("--max-states", type=int, metavar="N", help="for amm: where splitting stops")
    _add_formats(parser)


def _predict(parser: ArgumentParser) -> None:
    """List the likeliest next symbols, after a history or after each sequence of a file."""
    _add_model(parser)
    _add_history(parser)
    add = parser.add_argument
    add("--file", dest="files", action="append", metavar="FILE", help="in place of the symbols")
    add("-k", "--top", type=int, default=5, metavar="K", help="how many to list (default: 5)")
    _add_columns(parser)
    _add_formats(parser)


def _score(parser: ArgumentParser) -> None:
    """Measure how well a model predicts event logs. Fewer bits are better."""
    _add_model(parser)
    _add_files(parser)
    parser.add_argument("--each", action="store_true", help="give each sequence its own row")
    _add_columns(parser)
    _add_formats(parser)


def _sample(parser: ArgumentParser) -> None:
    """Draw a sequence from a model, one symbol per line."""
    _add_model(parser)
    _add_history(parser)
    add = parser.add_argument
    add("-n", "--length", type=int, default=20, help="how many events to draw (default: 20)")
    add("--seed", type=int, help="repeat a draw")
    _add_formats(parser)


def _show(parser: ArgumentParser) -> None:
    """Print what a model has learned."""
    _add_model(parser)
    parser.add_argument("--limit", type=int, default=20, help="rows (default: 20); 0 for all")
    parts = ["states", "links", "two-links", "splits", "dot"]
    parser.add_argument("--part", choices=parts, help="for amm: a table, or the graph as DOT")
    _add_formats(parser)


def _compare(parser: ArgumentParser) -> None:
    """Fit every model, and say which predicts held-out events best."""
    _add_files(parser)
    _add_columns(parser)
    add = parser.add_argument
    add("--ends", action="store_true", help="also predict when a sequence ends")
    add("--orders", type=_numbers, metavar="K,K,...", help="default: 1,2,3,4,5")
    add("--seed", type=int, default=0, help="of the split and the resampling")
    _add_formats(parser)


def _demo(parser: ArgumentParser) -> None:
    """Learn four years of Seattle's weather, and forecast from it."""


_COMMANDS = {
    add.__name__[1:]: add for add in (_fit, _predict, _score, _sample, _show, _compare, _demo)
}


def parse(arguments: list[str]) -> tuple[str, dict[str, object]]:
    """The command's name and its options. For --help, this prints and exits."""
    top = _Parser("ensue", description="Learn what comes next from logs of events.")
    top.add_argument("--version", action="version", version=f"ensue {__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for name, add_options in _COMMANDS.items():
        summary = add_options.__doc__
        add_options(commands.add_parser(name, help=summary, description=summary))
    if not arguments or arguments[0] not in _COMMANDS:
        top.parse_args(arguments[:1] or ["--help"])
    # Only the command's own parser can take options between the symbols or files.
    return arguments[0], vars(commands.choices[arguments[0]].parse_intermixed_args(arguments[1:]))


def _numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a list of numbers, such as 1,2,3") from None


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model_path", metavar="MODEL", help="a file that fit wrote")


def _add_files(parser: ArgumentParser) -> None:
    meaning = "CSV or Parquet, with one event per row; - is standard input"
    parser.add_argument("files", nargs="+", metavar="FILE", help=meaning)


def _add_history(parser: ArgumentParser) -> None:
    meaning = "the events so far, from the start; '' is a gap or an unknown past"
    parser.add_argument("history", nargs="*", default=[], metavar="SYMBOL", help=meaning)


def _add_columns(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("columns, which a model remembers").add_argument
    add("--symbol", metavar="COL", help="the events")
    add("--sequence", metavar="COL", help="the case that each belongs to; '' for none")
    add("--time", metavar="COL", help="the time to sort by; '' for none")
    add("--time-format", metavar="FORMAT", help="such as '%%d/%%m/%%Y %%H:%%M'")


def _add_formats(parser: ArgumentParser) -> None:
    parser.set_defaults(style="table")
    group = parser.add_mutually_exclusive_group()
    for style in "json", "csv":
        meaning = f"print {style.upper()}"
        group.add_argument(
            f"--{style}", dest="style", action="store_const", const=style, help=meaning
        )
