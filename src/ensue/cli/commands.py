"""The commands. Heavy imports wait until one runs."""

import math
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import ensue
from ensue.cli.output import Printer, Record
from ensue.cli.progress import cleaning_up_if_interrupted, note, working
from ensue.errors import DataError, SettingError, whole_number
from ensue.models import KINDS

if TYPE_CHECKING:
    from ensue.data.sequences import Sequences
    from ensue.models.base import Model

_COLUMNS = ("symbol", "sequence", "time", "time_format")


def fit(files: list[str], output: str, ends: bool, kind: str, style: str, **settings: Any) -> None:
    from concurrent.futures import ThreadPoolExecutor

    _check_output(Path(output), files)
    columns = {name: settings.pop(name) for name in _COLUMNS}
    with working("reading"), ThreadPoolExecutor(1) as reader:
        reading = reader.submit(ensue.read, files, ends=ends, **columns)
        model = _configured(kind, settings)
        if not reading.done():
            model.fit([0, 1, 0])  # loads the kernels meanwhile
        log = reading.result()
    with working(f"fitting {log.n_events:,} events"):
        model.fit(log)
    with working("saving"), cleaning_up_if_interrupted():
        model.save(output)
    if not getattr(model, "converged_", True):
        note("the fit did not converge; raise --max-iter")
    facts = {"sequences": len(log), "events": log.n_events, "saved_to": output}
    Printer((), style).facts(_summary(model) | facts)


def predict(
    model_path: str,
    history: list[str],
    files: list[str] | None,
    top: int,
    style: str,
    **columns: str | None,
) -> None:
    whole_number("--top", top, 1)
    if files and history:
        raise SettingError("give either symbols or --file, not both")
    model = _load(model_path)
    printer = Printer(model.symbols_, style)
    if not files:
        log = ensue.Sequences(history)
        with working("predicting"):
            _note_new_symbols(model, log)
            chances = model.predict_next(log, top)
        if printer.as_json:
            printer.json(chances)
            return
        printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
        if model.kind in _REASONS:
            note(_REASONS[model.kind](model, log))
        return
    log = _read_like(model, files, False, columns)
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


def score(model_path: str, files: list[str], each: bool, style: str, **columns: str | None) -> None:
    model = _load(model_path)
    ends = model.symbols_[-1] is ensue.END
    log = _read_like(model, files, ends, columns)
    if not log.n_events:
        raise DataError("there are no events to score")
    with working("scoring"):
        likelihoods = model.log_likelihood(log)
    printer = Printer((), style)
    if each:
        rows = zip(_names(log), log.lengths.tolist(), likelihoods.tolist(), strict=True)
        printer.records([{"sequence": name} | _fit_of(*figures) for name, *figures in rows])
    else:
        printer.facts({"sequences": len(log)} | _fit_of(log.n_events, float(likelihoods.sum())))


def sample(model_path: str, history: list[str], length: int, seed: int | None, style: str) -> None:
    model = _load(model_path)
    printer = Printer(model.symbols_, style)
    with working("sampling"):
        _note_new_symbols(model, ensue.Sequences(history))
        labels = model.sample(length, history, seed).tolist()
    if printer.as_json:
        printer.json(labels)
    elif printer.as_csv:
        printer.records([{"symbol": label} for label in labels])
    else:
        lines = {label: printer.label(label) + "\n" for label in set(labels)}
        print("".join(map(lines.__getitem__, labels)), end="")


def show(model_path: str, limit: int, part: str | None, style: str) -> None:
    whole_number("--limit", limit, 0)
    model = _load(model_path)
    printer = Printer(model.symbols_, style)
    if part and model.kind != "amm":
        raise SettingError("--part applies only to a model of kind amm")
    if part == "dot":
        if style != "table":
            raise SettingError(f"give either --part dot or --{style}, not both")
        print(cast("ensue.AugmentedMarkovModel", model).to_dot(), end="")
        return
    with working("listing"):
        records = getattr(model, (part or "table").replace("-", "_"))(limit + 1 if limit else None)
    shown = records[: limit or None]
    if printer.as_json:
        printer.json(_summary(model) | {"table": shown})
    else:
        if not printer.as_csv:
            printer.facts(_summary(model))
            print()
        printer.records(shown)
    if len(shown) < len(records):
        note(f"these are the first {limit:,} rows; --limit 0 lists all")


def compare(
    files: list[str], ends: bool, orders: list[int] | None, seed: int, style: str, **columns: Any
) -> None:
    with working("reading"):
        _start_numba()
        log = ensue.read(files, ends=ends, **columns)
    with working("comparing") as describe:
        result = ensue.compare(log, seed=seed, orders=orders, progress=describe)
    printer = Printer((), style)
    if printer.as_json:
        facts = {name: getattr(result, name) for name in ("held_out", "verdict", "choice", "order")}
        printer.json(facts | {"table": result.rows})
    elif printer.as_csv:
        printer.records(result.rows)
        note(result.verdict)
    else:
        print(result)


def demo() -> None:
    days = ensue.datasets.seattle_weather()[0]
    past, last_year, printer = days[:-365], days[-365:], Printer(())
    models = {
        "overall frequencies": ensue.MarkovChain(0),
        "first-order chain": ensue.MarkovChain(1),
        "max chain, order 3": ensue.MaxMarkovChain(3),
        "chain, order 3": ensue.MarkovChain(3),
    }
    with working("fitting"):
        bits = {name: m.fit(past).surprise(days)[len(past) :].mean() for name, m in models.items()}
        model = ensue.MaxMarkovChain(3).fit(days)
        rules, chances = model.table(), model.predict_next(last_year, 3)
    print(f"Seattle's daily weather, 2012 to 2015: {len(days):,} days, from NOAA.\n")
    print("The first rule whose symbol is among the last 3 days predicts the next day:\n")
    printer.records([{k: v for k, v in rule.items() if k != "observed"} for rule in rules])
    print("\nEvidence: the days a rule decided. A pool's rules were evened out to fit the ranking.")
    print(f"\nAfter {', '.join(days[-3:])}: {_reason(model, days)}.\n")
    printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
    print("\nSurprise in 2015, after learning from 2012 to 2014 (lower is better):\n")
    printer.records([{"model": name, "bits_per_day": mean} for name, mean in bits.items()])


def _configured(kind: str, options: dict[str, Any]) -> "Model":
    _start_numba()
    from ensue.models.catalogue import model_class

    settings = {name: value for name, value in options.items() if value is not None}
    if settings.get("smoothing") == "none":
        settings["smoothing"] = None
    model = model_class(kind)()
    for name in settings.keys() - model.get_params().keys():
        option = "one-matrix" if name == "per_lag" else name.replace("_", "-")
        kinds = [other for other in KINDS if name in model_class(other)().get_params()]
        raise SettingError(
            f"--{option} does not apply to --model {kind}; it is for {' or '.join(kinds)}"
        )
    return model.set_params(**settings)


def _check_output(output: Path, files: list[str]) -> None:
    """Fail before the work, and not after it."""
    from ensue.data.sequences import names_a_file

    if output.exists() and any(Path(f).exists() and output.samefile(f) for f in files):
        raise SettingError(f"{output} is an input; give -o another name")
    if output.exists() and names_a_file(str(output)):
        raise SettingError(f"{output} looks like a data file; give -o another name")
    if not output.parent.is_dir() or output.is_dir() or str(output) == "-":
        raise SettingError(f"cannot write {output}; give -o a file in an existing folder")


def _load(path: str) -> "Model":
    with working("loading the model"):
        _start_numba()
        return ensue.load(path)


def _start_numba() -> None:
    """Numba imports scipy.linalg just to see if it is there, which is a sixth of a short run."""
    if "numba" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


def _read_like(model: "Model", files: list[str], ends: bool, given: dict[str, Any]) -> "Sequences":
    """Read files as the model's training file was read, except where options say otherwise."""
    columns: dict[str, Any] = dict(model.columns_ or {})
    columns |= {name: value for name, value in given.items() if value is not None}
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
    facts = {"model": repr(model), "symbols": len(model.symbols_)}
    if hasattr(model, "n_states_"):
        facts["states"] = model.n_states_
    return facts | {"parameters": model.n_parameters_}


def _fit_of(n_events: int, log_likelihood: float) -> Record:
    bits = (0 - log_likelihood) / math.log(2) / n_events if n_events else None
    return {"events": n_events, "bits_per_event": bits, "log_likelihood": log_likelihood}


def _reason(model: "ensue.MaxMarkovChain", history: Any) -> str:
    why = model.explain(history)
    cause = "no earlier event" if why.lag is None else f"{why.symbol!r}, {why.lag} back,"
    events = "1 event" if why.evidence == 1 else f"{why.evidence:,} events"
    return f"{cause} decides, on the evidence of {events}"


def _sources(model: "ensue.Blend", history: Any) -> str:
    why = model.explain(history)
    strongest = "; ".join(f"{s.source} ({s.bits:+.2f} bits)" for s in why.sources[:3])
    return f"{why.predicts!r} rests most on: {strongest}"


_REASONS: dict[str, Callable[..., str]] = {"max": _reason, "blend": _sources}
