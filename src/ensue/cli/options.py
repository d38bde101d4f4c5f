"""The commands' options. Each is named as the argument that its command takes."""

from argparse import ArgumentParser, ArgumentTypeError

from ensue.cli.reading import add_reading
from ensue.models import KINDS


def _fit(parser: ArgumentParser) -> None:
    """Learn a model from event logs, and save it."""
    _add_files(parser)
    add_reading(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="MODEL", help="the file to write")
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
    add("--in-memory", action="store_true", help="read large files whole, so as to sort them")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--scheduler", metavar="ADDRESS", help="count on this Dask cluster")
    add("--workers", type=int, metavar="N", help="count on a local cluster of N processes")
    _add_formats(parser)


def _predict(parser: ArgumentParser) -> None:
    """List the likeliest next symbols, after a history or after each sequence of a file."""
    _add_model(parser)
    _add_history(parser)
    add = parser.add_argument
    add("--file", dest="files", action="append", metavar="FILE", help="in place of the symbols")
    add("-k", "--top", type=int, default=5, metavar="K", help="how many to list (default: 5)")
    add_reading(parser)
    _add_formats(parser)


def _score(parser: ArgumentParser) -> None:
    """Measure how well a model predicts event logs. Fewer bits are better."""
    _add_model(parser)
    _add_files(parser)
    parser.add_argument("--each", action="store_true", help="give each sequence its own row")
    add_reading(parser)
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
    add_reading(parser)
    add = parser.add_argument
    add("--orders", type=_numbers, metavar="K,K,...", help="default: 1,2,3,4,5")
    add("--seed", type=int, default=0, help="of the split and the resampling")
    _add_formats(parser)


def _detect(parser: ArgumentParser) -> None:
    """Learn from normal sequences, and list the abnormal ones in other files."""
    _add_files(parser)
    add = parser.add_argument
    add("--normal", required=True, action="append", metavar="FILE", help="to learn from")
    add("--false-alarms", type=float, default=0.001, metavar="RATE", help="default: 0.001")
    add("--model", dest="kind", choices=KINDS, default="blend", help="default: blend")
    add("--all", dest="every", action="store_true", help="also list those that are not flagged")
    add_reading(parser)
    _add_formats(parser)


def _watch(parser: ArgumentParser) -> None:
    """Read live events from standard input, and write a JSON line for each alarm."""
    _add_model(parser)
    add = parser.add_argument
    add("--rarity", type=float, default=1e-4, help="false alarms per visit (default: 0.0001)")
    add("--checkpoint", metavar="FILE", help="resume from this, and keep it up to date")
    add("--learn", metavar="MODEL", help="also learn, and keep the model in this other file")
    add("--grace", type=float, default=1.0, metavar="SECONDS", help="for delays (default: 1)")
    add("--max-robots", type=int, default=10_000, metavar="N", help="default: 10000")
    for role in "symbol", "sequence", "time":
        add(f"--{role}", metavar="KEY", help="its name in the input, if not the model's")


def _classify(parser: ArgumentParser) -> None:
    """Say which of several models each sequence belongs to."""
    _add_files(parser)
    meaning = "give it for each model"
    parser.add_argument("--model", dest="paths", required=True, action="append", help=meaning)
    add_reading(parser)
    _add_formats(parser)


def _forecast(parser: ArgumentParser) -> None:
    """Say how a history will end and when, or where it will be later."""
    _add_model(parser)
    _add_history(parser)
    add = parser.add_argument
    add("--file", dest="files", action="append", metavar="FILE", help="forecast its open cases")
    add("--until", action="append", metavar="LABEL", help="in place of the end")
    add("--waited", default="0", metavar="TIME", help="since the last event, such as 3d")
    add("--now", metavar="DATE", help="for --file: the present (default: its latest time)")
    add("--ahead", type=int, metavar="N", help="list the chances of the Nth next event")
    add("--long-run", action="store_true", help="list the symbols' long-run shares")
    add_reading(parser)
    _add_formats(parser)


def _report(parser: ArgumentParser) -> None:
    """Write one HTML page on what a log holds, and on how predictable it is."""
    _add_files(parser)
    parser.add_argument("-o", "--output", default="report.html", help="default: report.html")
    add_reading(parser)


def _read(parser: ArgumentParser) -> None:
    """Give an account of how files are read, and optionally write them as a plain CSV."""
    _add_files(parser)
    add_reading(parser)
    parser.add_argument("-o", "--output", metavar="CSV", help="gets sequence, symbol and time")
    _add_formats(parser)


def _simulate(parser: ArgumentParser) -> None:
    """Write a simulated log as CSV, or interleave and corrupt a real one."""
    add = parser.add_argument
    kinds = ["high-order", "causal", "max-chain", "blocksworld", "household", "robot", "file"]
    add("kind", choices=kinds, metavar="KIND", help=", ".join(kinds))
    add("files", nargs="*", default=[], metavar="FILE", help="for the kind file: the logs")
    add("-o", "--output", metavar="CSV", help="default: standard output")
    add("--seed", type=int, default=0)
    add("-n", "--length", type=int, help="events, steps or ticks; for blocksworld, episodes")
    add("--n-symbols", type=int, metavar="M", help="for the first three kinds (default: 7)")
    add("--order", type=int, metavar="K", help="for the first three kinds (default: 5)")
    add("--view", choices=["states", "actions", "goals"], help="for blocksworld and household")
    add("--n-blocks", type=int, metavar="N", help="for blocksworld (default: 4)")
    add("--stay", type=float, metavar="P", help="the chance to keep to a job; interleaves a file")
    add("--repeats", type=int, metavar="N", help="runs of each pair; interleaves a file")
    add("--n-robots", type=int, metavar="N")
    faults = "stuck, weak_grip, lost_puck, reboot or crowded"
    add("--fault", dest="faults", action="append", metavar="NAME", help=faults)
    add("--faults-from", type=int, metavar="TICK", help="default: halfway")
    for noise in "replaced", "inserted", "dropped":
        add(f"--{noise}", type=float, default=0.0, metavar="P", help=f"noise: events {noise}")
    add_reading(parser)


def _reproduce(parser: ArgumentParser) -> None:
    """Run the experiments of the Max Markov Chain thesis, and write tables and figures."""
    add = parser.add_argument
    add("-o", "--output", default="results", metavar="FOLDER", help="default: results")
    add("--prices", nargs="+", default=[], metavar="FILE", help="for the price experiments")
    add("--value", default="close", metavar="COL", help="the prices' column (default: close)")
    add("--plans", nargs="+", default=[], metavar="FILE", help="real plans, to interleave")
    parts = ["sweeps", "blocksworld", "household", "plans", "prices", "searches"]
    add("--only", nargs="+", default=[], choices=parts, metavar="PART", help=", ".join(parts))
    add("--quick", action="store_true", help="tiny sizes, to try the command")
    add("--seed", type=int, default=0)


def _demo(parser: ArgumentParser) -> None:
    """Learn four years of Seattle's weather, and forecast from it."""


_EVERY = [_fit, _predict, _score, _sample, _show, _compare, _detect, _watch, _classify, _forecast]
_EVERY += [_report, _read, _simulate, _reproduce, _demo]
COMMANDS = {add.__name__[1:]: add for add in _EVERY}


def _numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a list of numbers, such as 1,2,3") from None


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model_path", metavar="MODEL", help="a file that fit wrote")


def _add_files(parser: ArgumentParser) -> None:
    meaning = "CSV, Parquet, JSON Lines, xlsx, XES or text; - is standard input"
    parser.add_argument("files", nargs="+", metavar="FILE", help=meaning)


def _add_history(parser: ArgumentParser) -> None:
    meaning = "the events so far, from the start; '' is a gap or an unknown past"
    parser.add_argument("history", nargs="*", default=[], metavar="SYMBOL", help=meaning)


def _add_formats(parser: ArgumentParser) -> None:
    parser.set_defaults(style="table")
    group = parser.add_mutually_exclusive_group()
    for style in "json", "csv":
        meaning = f"print {style.upper()}"
        group.add_argument(
            f"--{style}", dest="style", action="store_const", const=style, help=meaning
        )
