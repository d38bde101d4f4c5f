"""The commands that lead to a decision."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ensue
from ensue.cli import inputs
from ensue.cli.inputs import Reading
from ensue.cli.output import Printer, Record
from ensue.cli.progress import note, working
from ensue.cli.starting import start_numba
from ensue.errors import DataError, SettingError
from ensue.text import spell_time

if TYPE_CHECKING:
    from ensue.data.sequences import Sequences


def detect(
    files: list[str],
    normal: list[str],
    false_alarms: float,
    kind: str,
    every: bool,
    reading: Reading,
    style: str,
) -> None:
    start_numba()
    from ensue.analysis.monitoring import too_few
    from ensue.models.catalogue import model_class

    usual = inputs.read_log(normal, reading)
    if problem := too_few(len(usual), false_alarms):
        raise DataError(problem)
    with working("learning what is normal"):
        monitor = ensue.Monitor(model_class(kind)(), false_alarms).fit(usual)
    log = inputs.read_log(files, {"ends": usual.alphabet.ends}, monitor.model_)
    with working("checking"):
        is_flagged = monitor.flag(log)
        listed = (is_flagged | every).nonzero()[0]
        rows = zip(listed.tolist(), monitor.explain(log[listed]), strict=True)
    names = inputs.names_of(log)
    records = [
        {"sequence": names[n], "flagged": bool(is_flagged[n])} | f._asdict() for n, f in rows
    ]
    if style == "table":
        shown = ("sequence", *["flagged"] * every, "p_value", "reason")
        records = [{name: record[name] for name in shown} for record in records]
    Printer(monitor.model_.symbols_, style).records(records)
    note(
        f"flagged {is_flagged.sum():,} of {len(log):,} sequences; "
        f"chance alone would flag up to about {false_alarms * len(log):.3g}"
    )


def classify(files: list[str], paths: list[str], reading: Reading, style: str) -> None:
    models = {path: inputs.load(path) for path in paths}
    with working("reading"):
        log = ensue.read(files, like=models[paths[0]], **reading)
    inputs.note_account(log)
    with working("classifying"):
        best = [next(iter(each.items()), (None, None)) for each in ensue.classify(models, log)]
    rows = zip(inputs.names_of(log), best, strict=True)
    Printer((), style).records(
        [{"sequence": n, "model": m, "probability": p} for n, (m, p) in rows]
    )


def forecast(
    model_path: str,
    history: list[str],
    files: list[str] | None,
    until: list[str] | None,
    waited: str,
    now: str | None,
    ahead: int | None,
    long_run: bool,
    reading: Reading,
    style: str,
) -> None:
    from ensue.data.moments import as_duration

    if files and (history or ahead is not None or long_run or waited != "0"):
        raise SettingError("--file goes with --now, and not with symbols, --waited or --ahead")
    if (now and not files) or (waited != "0" and (ahead is not None or long_run)):
        raise SettingError("--now goes with --file, and --waited not with --ahead or --long-run")
    model = inputs.load(model_path)
    outlook, printer = ensue.Outlook(model), Printer(model.symbols_, style)
    goal, is_timed = until or ensue.END, model._timings is not None
    if files:
        log = inputs.read_log(files, reading | {"ends": _tells_open(model, reading)}, model)
        with working("forecasting") as describe:
            records: list[Record] = []
            for name, case, wait in _open_cases(log, now):
                describe(f"case {len(records) + 1:,}")
                records.append(
                    {"sequence": name} | _prospects(outlook, case, goal, wait if is_timed else None)
                )
        printer.records(_readable(records, style))
        return
    log = inputs.history_for(model, history)
    with working("forecasting"):
        if ahead is None and not long_run:
            facts = _prospects(
                outlook, log, goal, as_duration("--waited", waited) if is_timed else None
            )
            chances = outlook.outcomes(log, goal, waited=waited)
        else:
            facts, chances = {}, outlook.shares(log) if ahead is None else outlook.ahead(log, ahead)
    rows = [
        {"symbol": label, "probability": p, "error": chances.error} for label, p in chances.items()
    ]
    if printer.as_json:
        printer.json(facts | {"chances": rows})
    elif printer.as_csv or not facts:
        printer.records([facts] if facts else rows)
    else:
        printer.facts(*_readable([facts], style))
        print()
        printer.records(rows[:10])


def report(files: list[str], output: str, reading: Reading) -> None:
    inputs.check_output(output, files)
    start_numba()
    log = inputs.read_to_compare(files, reading)
    with working("writing the report") as describe:
        page = ensue.report.page(
            log, title=", ".join(Path(file).name for file in files[:5]), progress=describe
        )
    page.save(output)
    print(output)


def _readable(records: list[Record], style: str) -> list[Record]:
    """For a person, times get a unit. That takes them to be seconds."""
    if style != "table":
        return records
    return [
        {k: spell_time(v) if k.startswith("time_") else v for k, v in r.items()} for r in records
    ]


def _tells_open(model: Any, reading: Reading) -> bool:
    return any(reading[name] or name in (model.columns_ or {}) for name in ("final", "idle"))


def _open_cases(log: "Sequences", now: str | None) -> Iterator[tuple[Any, "Sequences", float]]:
    """Each case that has no END, with the time since its last event."""
    from ensue.data.moments import moment_of

    present = math.nan if log.times is None else log.times.max()
    if now is not None:
        last, present = present, moment_of(now, (log.columns or {}).get("time_format"))
        if not present >= last:
            raise SettingError("--now needs a file with times, and may not be before the last")
    for name, case in zip(inputs.names_of(log), log.apart(), strict=True):
        if case[0][-1:] != [ensue.END]:
            latest = present if case.times is None else case.times.max(initial=-math.inf)
            yield name, case, present - latest if present > latest > -math.inf else 0.0


def _prospects(
    outlook: "ensue.Outlook", case: "Sequences", goal: Any, waited: float | None
) -> Record:
    outcome, chance = next(iter(outlook.outcomes(case, goal, waited=waited or 0).items()))
    steps = outlook.steps_left(case, goal, waited=waited or 0)
    facts = {"outcome": outcome, "probability": chance, "steps_mean": steps.mean}
    facts |= {f"steps_{p:.0%}": n for p, n in steps.quantiles.items()}
    if waited is not None:
        time = outlook.time_left(case, goal, waited=waited)
        facts |= {"time_mean": time.mean} | {f"time_{p:.0%}": t for p, t in time.quantiles.items()}
    return facts
