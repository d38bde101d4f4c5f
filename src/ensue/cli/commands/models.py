"""The commands that learn a model, and ask it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import ensue
from ensue.cli import inputs
from ensue.cli.inputs import Reading
from ensue.cli.output import Printer, Record
from ensue.cli.progress import note, working
from ensue.cli.starting import cluster, start_numba
from ensue.errors import DataError, SettingError, whole_number
from ensue.models import KINDS
from ensue.text import counted

if TYPE_CHECKING:
    from ensue.models.base import Model

_FROM_COUNTS = ("chain", "max", "mtd")


def fit(
    files: list[str],
    output: str,
    reading: Reading,
    kind: str,
    style: str,
    in_memory: bool,
    scheduler: str | None,
    workers: int | None,
    **settings: Any,
) -> None:
    from concurrent.futures import ThreadPoolExecutor

    # These come first, so that Polars reads while Python imports Numba.
    from ensue.data.files import read
    from ensue.data.pieces import fits_at_once

    inputs.check_output(output, files)
    is_spread, can_count = bool(scheduler or workers is not None), kind in _FROM_COUNTS
    if is_spread and (in_memory or not can_count):
        raise SettingError(
            "a cluster adds up counts, and blend and amm learn event by event; use --model chain, "
            "max or mtd without --in-memory, or in Python ensue.fit_each"
        )

    def read_whole() -> Any:
        is_whole = in_memory or not can_count or (not is_spread and fits_at_once(files))
        return read(files, **reading) if is_whole else None

    with working("reading"), ThreadPoolExecutor(1) as reader:
        pending = reader.submit(read_whole)
        model: Any = _configured(kind, settings)
        if not pending.done():
            model.fit([0, 1, 0])  # loads the kernels meanwhile
        data = pending.result()
    if data is None:
        with cluster(scheduler, workers) as client, working("counting"):
            data = ensue.count(list(map(Path, files)), model.order, client=client, **reading)
    inputs.note_account(data)
    with working(f"fitting {data.account.events:,} events"):
        model.fit(data)
    with working("saving"):
        model.save(output)
    if not getattr(model, "converged_", True):
        note("the fit did not converge; raise --max-iter")
    facts = {"sequences": data.account.sequences, "events": data.account.events, "saved_to": output}
    Printer((), style).facts(_summary(model) | facts)


def predict(
    model_path: str,
    history: list[str],
    files: list[str] | None,
    top: int,
    style: str,
    reading: Reading,
) -> None:
    whole_number("--top", top, 1)
    if files and history:
        raise SettingError("give either symbols or --file, not both")
    model = inputs.load(model_path)
    printer = Printer(model.symbols_, style)
    if not files:
        log = inputs.history_for(model, history)
        with working("predicting"):
            chances = model.predict_next(log, top)
        if printer.as_json:
            printer.json(chances)
            return
        printer.records([{"symbol": label, "probability": p} for label, p in chances.items()])
        if model.kind in _REASONS:
            note(_REASONS[model.kind](model, log))
        return
    log = inputs.read_log(files, reading | {"ends": False}, model)
    with working("predicting"):
        labels, probabilities = model.predict_top(log, top)
    names, (sequences, places) = inputs.names_of(log), probabilities.nonzero()
    printer.columns(
        {
            "sequence": list(map(names.__getitem__, sequences.tolist())),
            "rank": (places + 1).tolist(),
            "symbol": labels[sequences, places].tolist(),
            "probability": probabilities[sequences, places].tolist(),
        }
    )


def score(model_path: str, files: list[str], each: bool, style: str, reading: Reading) -> None:
    model = inputs.load(model_path)
    log = inputs.read_log(files, reading, model)
    if not log.n_events:
        raise DataError("there are no events to score")
    with working("scoring"):
        likelihoods = model.log_likelihood(log)
    printer = Printer((), style)
    if each:
        rows = zip(inputs.names_of(log), log.lengths.tolist(), likelihoods.tolist(), strict=True)
        printer.records([{"sequence": name} | _fit_of(*figures) for name, *figures in rows])
    else:
        printer.facts({"sequences": len(log)} | _fit_of(log.n_events, float(likelihoods.sum())))


def sample(model_path: str, history: list[str], length: int, seed: int | None, style: str) -> None:
    model = inputs.load(model_path)
    printer = Printer(model.symbols_, style)
    with working("sampling"):
        labels = model.sample(length, inputs.history_for(model, history), seed).tolist()
    if printer.as_json:
        printer.json(labels)
    elif printer.as_csv:
        printer.records([{"symbol": label} for label in labels])
    else:
        lines = {label: printer.label(label) + "\n" for label in set(labels)}
        print("".join(map(lines.__getitem__, labels)), end="")


def show(model_path: str, limit: int, part: str | None, style: str) -> None:
    whole_number("--limit", limit, 0)
    model = inputs.load(model_path)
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
    files: list[str], reading: Reading, orders: list[int] | None, seed: int, style: str
) -> None:
    start_numba()
    log = inputs.read_to_compare(files, reading)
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


def _configured(kind: str, options: dict[str, Any]) -> "Model":
    start_numba()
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


def _summary(model: "Model") -> Record:
    facts = {"model": repr(model), "symbols": len(model.symbols_)}
    if hasattr(model, "n_states_"):
        facts["states"] = model.n_states_
    return facts | {"parameters": model.n_parameters_}


def _fit_of(n_events: int, log_likelihood: float) -> Record:
    bits = (0 - log_likelihood) / math.log(2) / n_events if n_events else None
    return {"events": n_events, "bits_per_event": bits, "log_likelihood": log_likelihood}


def deciding_event(model: "ensue.MaxMarkovChain", history: Any) -> str:
    why = model.explain(history)
    cause = "no earlier event" if why.lag is None else f"{why.symbol!r}, {why.lag} back,"
    return f"{cause} decides, on the evidence of {counted(why.evidence, 'event')}"


def _sources(model: "ensue.Blend", history: Any) -> str:
    why = model.explain(history)
    strongest = "; ".join(f"{s.source} ({s.bits:+.2f} bits)" for s in why.sources[:3])
    return f"{why.predicts!r} rests most on: {strongest}"


_REASONS: dict[str, Callable[..., str]] = {"max": deciding_event, "blend": _sources}
