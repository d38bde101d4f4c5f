"""The commands that check, make or experiment with data."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import ensue
from ensue.cli import inputs
from ensue.cli.inputs import Reading
from ensue.cli.output import Printer, write_events
from ensue.cli.progress import working
from ensue.errors import SettingError

if TYPE_CHECKING:
    from ensue.data.sequences import Sequences

_SIZES = ("n_events", "n_episodes", "n_steps", "n_ticks")  # what --length stands for


def read(files: list[str], reading: Reading, output: str | None, style: str) -> None:
    if output:
        inputs.check_output(output, files, is_data=True)
    with working("reading"):
        log = ensue.read(files, **reading)
    if output:
        write_events(log.to_frame(), output)
    assert log.account
    printer, facts = Printer((), style), dict(vars(log.account))
    del facts["is_quiet"], facts["choices"]
    facts["left_out"] = [p._asdict() | {"lines": p.lines.tolist()} for p in log.account.left_out]
    if printer.as_json:
        printer.json(facts | {"options": log.columns})
    elif printer.as_csv:
        printer.facts({name: size for name, size in facts.items() if isinstance(size, int)})
    else:
        print("\n".join(map(printer.label, log.account.summary())))


def simulate(
    kind: str, files: list[str], reading: Reading, output: str | None, seed: int, **options: Any
) -> None:
    if output:
        inputs.check_output(output, files, is_data=True)
    if (kind == "file") != bool(files) or (any(reading.values()) and not files):
        raise SettingError("files and their options go with the kind file, which needs them")
    noise = {name: options.pop(name) for name in ("replaced", "inserted", "dropped")}
    given = {name: value for name, value in options.items() if value is not None}
    real = inputs.read_log(files, reading) if files else None
    with working("simulating"):
        log, extras = _simulated(kind, real, seed, given)
        if any(noise.values()):  # which voids what is known of each event
            log, extras = ensue.datasets.add_noise(log, **noise, seed=seed + 1), {}
        frame = log.to_frame().with_columns(**extras)
        if kind == "blocksworld" or (real and given):
            frame = frame.with_columns(pair=_for_each_event(log, log.names))
    write_events(frame, output)


def reproduce(output: str, **options: Any) -> None:
    with working("reproducing") as describe:
        from ensue.datasets import thesis

        written = thesis.reproduce(output, progress=describe, **options)
    print(*written, sep="\n")


def _simulated(
    kind: str, real: "Sequences | None", seed: int, given: dict[str, Any]
) -> tuple["Sequences", dict[str, Any]]:
    """The events, and further columns for them."""
    import numpy as np

    datasets, call = ensue.datasets, partial(_call, kind=kind, seed=seed, given=given)
    if real is not None:
        return call(partial(datasets.interleave, real)) if given else real, {}
    if kind in ("blocksworld", "household"):
        view = given.pop("view", "actions")
        views = call(getattr(datasets, kind))._asdict()
        if view not in views:
            raise SettingError(f"{kind} has no {view}")
        return views[view], {}
    if kind == "robot":
        log, onsets = call(datasets.foraging_robot)
        ticks, onsets = np.arange(log.offsets[1]), onsets[:, None]
        return log, {"faulty": ((ticks >= onsets) & (onsets >= 0)).ravel()}
    source = getattr(datasets, kind.replace("-", "_"))
    X, y, truth = call(source if kind == "max-chain" else partial(source, continuous=True))
    return ensue.Sequences(y), {"true_probability": datasets.synthetic.chances(truth, X, y)}


def _call(source: Callable[..., Any], kind: str, seed: int, given: dict[str, Any]) -> Any:
    parameters = inspect.signature(source).parameters
    size = next((name for name in _SIZES if name in parameters), "length")
    settings = {size if name == "length" else name: value for name, value in given.items()}
    for name in settings.keys() - parameters.keys():
        flag = "fault" if name == "faults" else name.replace("_", "-")
        raise SettingError(f"--{flag} does not apply to the kind {kind}")
    return source(seed=seed, **settings)


def _for_each_event(log: "Sequences", values: Any) -> Any:
    from ensue.arrays import owners

    return values[owners(log.offsets)[log.codes < len(log.alphabet.labels)]]
