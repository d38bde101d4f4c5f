"""The commands and their options. Heavy imports wait until one runs."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import ensue
from ensue.cli.output import Printer, Record
from ensue.cli.progress import cleaning_up_if_interrupted, note, working
from ensue.errors import DataError, SettingError
from ensue.models import KINDS

if TYPE_CHECKING:
    from ensue.data.sequences import Sequences
    from ensue.models.base import Model

app = typer.Typer(
    help="Learn what comes next from logs of events. Try: ensue demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ModelPath = Annotated[str, Argument(metavar="MODEL", help="A file that fit wrote.")]
Files = Annotated[
    list[str],
    Argument(metavar="FILE...", help="CSV or Parquet, one event per row; - is standard input."),
]
History = Annotated[
    list[str] | None,
    Argument(metavar="[SYMBOL]...", help="The events so far; '' is a gap or an unknown past."),
]
Symbol = Annotated[str | None, Option(metavar="COL", help="The column of events.")]
Sequence = Annotated[str | None, Option(metavar="COL", help="The column of cases; '' for none.")]
Time = Annotated[str | None, Option(metavar="COL", help="The column to sort by; '' for none.")]
TimeFormat = Annotated[str | None, Option(metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M'.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]


@app.command()
def fit(
    files: Files,
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    symbol: Symbol = None,
    sequence: Sequence = None,
    time: Time = None,
    time_format: TimeFormat = None,
    ends: Annotated[bool, Option("--ends", help="Also learn when a sequence ends.")] = False,
    kind: Annotated[str, Option("--model", metavar="|".join(KINDS), help="The model.")] = "max",
    order: Annotated[
        int | None, Option(metavar="K", help="Events to look back: 3 for max, 1 for chain.")
    ] = None,
    smoothing: Annotated[
        Literal["auto", "none"], Option(help="With none, an unseen step is impossible.")
    ] = "auto",
    search: Annotated[
        Literal["auto", "greedy", "hillclimb", "exact"] | None, Option(help="For max: how to rank.")
    ] = None,
    by_lag: Annotated[bool, Option("--by-lag", help="For max: rank (symbol, lag) pairs.")] = False,
    seed: Annotated[int | None, Option(help="For max: the seed of the search.")] = None,
    as_json: Json = False,
) -> None:
    """Learn a model from event logs, and save it."""
    if kind not in KINDS:
        raise SettingError(f"--model must be {' or '.join(KINDS)}, not {kind!r}")
    _check_output(Path(output), files)
    read = ensue.read
    with working("reading"), ThreadPoolExecutor(1) as reader:
        reading = reader.submit(
            read, files, symbol, sequence, time, time_format=time_format, ends=ends
        )
        given = {"order": order, "search": search, "by_lag": by_lag or None, "seed": seed}
        model = _configured(kind, given, smoothing)
        if not wait([reading], timeout=0).done:
            model.fit([0, 1, 0])  # loads the kernels meanwhile
        log = reading.result()
    with working(f"fitting {log.n_events:,} events"):
        model.fit(log)
    with working("saving"), cleaning_up_if_interrupted():
        model.save(output)
    facts = {"sequences": len(log), "events": log.n_events, "saved_to": output}
    Printer((), as_json).facts(_summary(model) | facts)


@app.command()
def predict(
    model_path: ModelPath,
    history: History = None,
    files: Annotated[
        list[str] | None, Option("--file", metavar="FILE", help="Predict after each sequence.")
    ] = None,
    top: Annotated[int, Option("--top", "-k", help="How many symbols to list.")] = 5,
    symbol: Symbol = None,
    sequence: Sequence = None,
    time: Time = None,
    time_format: TimeFormat = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the likeliest next symbols, after a history or after each sequence of a file."""
    if files and history:
        raise SettingError("give either symbols or --file, not both")
    model = _load(model_path)
    printer = Printer(model.symbols_, as_json, as_csv)
    if not files:
        log = ensue.Sequences(history or [])
        with working("predicting"):
            _note_new_symbols(model, log)
            chances = model.predict_next(log, top)
        if as_json:
            printer.json(chances)
            return
        printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
        if isinstance(model, ensue.MaxMarkovChain):
            note(_reason(model, log))
        return
    log = _read_like(model, files, False, symbol, sequence, time, time_format)
    with working("predicting"):
        labels, probabilities = model.predict_top(log, top)
    rows = zip(_names(log), labels.tolist(), probabilities.tolist(), strict=True)
    printer.records(
        [
            {"sequence": name, "rank": rank, "symbol": label, "probability": p}
            for name, *likeliest in rows
            for rank, (label, p) in enumerate(zip(*likeliest, strict=True), 1)
            if p > 0
        ]
    )


@app.command()
def score(
    model_path: ModelPath,
    files: Files,
    each: Annotated[bool, Option("--each", help="Give each sequence its own row.")] = False,
    symbol: Symbol = None,
    sequence: Sequence = None,
    time: Time = None,
    time_format: TimeFormat = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Measure how well a model predicts a file. Fewer bits are better."""
    model = _load(model_path)
    ends = model.symbols_[-1] is ensue.END
    log = _read_like(model, files, ends, symbol, sequence, time, time_format)
    if not log.n_events:
        raise DataError("there are no events to score")
    with working("scoring"):
        likelihoods = model.log_likelihood(log)
    printer = Printer((), as_json, as_csv)
    if each:
        rows = zip(_names(log), log.lengths.tolist(), likelihoods.tolist(), strict=True)
        printer.records([{"sequence": name} | _fit_of(*figures) for name, *figures in rows])
    else:
        printer.facts({"sequences": len(log)} | _fit_of(log.n_events, float(likelihoods.sum())))


@app.command()
def sample(
    model_path: ModelPath,
    prefix: History = None,
    length: Annotated[int, Option("--length", "-n", help="How many events to draw.")] = 20,
    seed: Annotated[int | None, Option(help="Repeat a draw.")] = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Draw a sequence from a model, one symbol per line."""
    model = _load(model_path)
    printer = Printer(model.symbols_, as_json, as_csv)
    with working("sampling"):
        _note_new_symbols(model, ensue.Sequences(prefix or []))
        labels = model.sample(length, prefix or [], seed).tolist()
    if as_json:
        printer.json(labels)
    elif as_csv:
        printer.records([{"symbol": label} for label in labels])
    else:
        lines = {label: printer.label(label) + "\n" for label in set(labels)}
        print("".join(map(lines.__getitem__, labels)), end="")


@app.command()
def show(
    model_path: ModelPath,
    limit: Annotated[int, Option(min=0, help="How many rows to list; 0 for all.")] = 20,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Print what a model has learned."""
    model = _load(model_path)
    printer = Printer(model.symbols_, as_json, as_csv)
    with working("listing"):
        records = model.table(limit + 1 if limit else None)
    shown = records[: limit or None]
    if as_json:
        printer.json(_summary(model) | {"table": shown})
    else:
        if not as_csv:
            printer.facts(_summary(model))
            print()
        printer.records(shown)
    if len(shown) < len(records):
        note(f"these are the first {limit:,} rows; --limit 0 lists all")


@app.command()
def demo() -> None:
    """Learn four years of Seattle's weather, and forecast from it."""
    days = ensue.datasets.seattle_weather()[0]
    past, last_year, printer = days[:-365], days[-365:], Printer(())
    models = [ensue.MarkovChain(0), ensue.MarkovChain(1), ensue.MaxMarkovChain(3)]
    with working("fitting"):
        bits = [model.fit(past).surprise(days)[len(past) :].mean() for model in models]
        model = ensue.MaxMarkovChain(3).fit(days)
        rules, chances = model.table(), model.predict_next(last_year, 3)
    print(f"Seattle's daily weather, 2012 to 2015: {len(days):,} days, from NOAA.\n")
    print("The first rule whose symbol is among the last 3 days predicts the next day:\n")
    printer.records([{k: v for k, v in rule.items() if k != "observed"} for rule in rules])
    print(f"\nAfter {', '.join(days[-3:])}: {_reason(model, days)}.\n")
    printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
    print("\nSurprise in 2015, after learning from 2012 to 2014 (lower is better):\n")
    names = ["overall frequencies", "first-order chain", "max chain, order 3"]
    printer.records([{"model": n, "bits_per_day": b} for n, b in zip(names, bits, strict=True)])


def _configured(kind: str, given: dict[str, Any], smoothing: str) -> "Model":
    from ensue.models.catalogue import model_class

    settings = {name: value for name, value in given.items() if value is not None}
    return model_class(kind)().set_params(
        **settings, smoothing=None if smoothing == "none" else smoothing
    )


def _check_output(output: Path, files: list[str]) -> None:
    """Fail before the work, and not after it."""
    if output.exists() and any(Path(f).exists() and output.samefile(f) for f in files):
        raise SettingError(f"{output} is an input; give -o another name")
    if not output.parent.is_dir() or output.is_dir():
        raise SettingError(f"cannot write {output}; give -o a file in an existing folder")


def _load(path: str) -> "Model":
    with working("loading the model"):
        return ensue.load(path)


def _read_like(model: "Model", files: list[str], ends: bool, *given: str | None) -> "Sequences":
    """Read files as the model's training file was read, except where options say otherwise."""
    columns: dict[str, Any] = dict(model.columns_ or {})
    names = ("symbol", "sequence", "time", "time_format")
    columns |= {name: value for name, value in zip(names, given, strict=True) if value is not None}
    with working("reading"):
        log = ensue.read(files, ends=ends, **columns)
    _note_new_symbols(model, log)
    return log


def _note_new_symbols(model: "Model", log: "Sequences") -> None:
    if new := model.new_symbols(log):
        examples = ", ".join(f"{label!r:.40}" for label in list(new)[:3]) + ", ..." * (len(new) > 3)
        note(f"{sum(new.values()):,} of {log.n_events:,} events are new to the model: {examples}")


def _names(log: "Sequences") -> list[Any]:
    return list(range(len(log))) if log.names is None else log.names.tolist()


def _summary(model: "Model") -> Record:
    return {"model": repr(model), "symbols": len(model.symbols_), "parameters": model.n_parameters_}


def _fit_of(n_events: int, log_likelihood: float) -> Record:
    bits = (0 - log_likelihood) / math.log(2) / n_events if n_events else None
    return {"events": n_events, "bits_per_event": bits, "log_likelihood": log_likelihood}


def _reason(model: "ensue.MaxMarkovChain", history: Any) -> str:
    why = model.explain(history)
    cause = "no earlier event" if why.lag is None else f"{why.symbol!r}, {why.lag} back,"
    return f"{cause} decides, on the evidence of {why.evidence:,} events"
