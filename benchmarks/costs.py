"""Microseconds per event of every method: `python benchmarks/costs.py EVENTS [KIND...]`.

The kind `commands` times whole commands. Calls that take one history or one event are timed per
call. Each row runs in a process of its own, for its peak memory.
"""

import itertools
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from workloads import synthetic

import ensue
from ensue.models import KINDS
from ensue.models.catalogue import model_class

SHAPES = list(itertools.product([(20, "integers"), (100_000, "texts")], ["long", "short"]))


def events_of(n_events, n_symbols, labels, length):
    """One long sequence, or many of ten events."""
    events = synthetic(n_events, n_symbols)
    if labels == "texts":
        events = np.array([f"event {n}" for n in range(n_symbols)], object)[events]
    return events.reshape(-1, 10) if length == "short" else events


def methods(kind, raw, folder):
    """Each call, and the number of events or calls that it stands for."""
    model, path = model_class(kind)(), folder / "model"
    log, few = ensue.Sequences(raw), raw.ravel()[:1000].tolist()
    windows, history, n_drawn = raw.reshape(-1, 10)[:20_000], few[:20], min(raw.size, 10**5)
    yield "encode", lambda: ensue.Sequences(raw), raw.size
    yield "fit", lambda: model.fit(log), raw.size
    yield "surprise", lambda: model.surprise(log), raw.size
    yield "save", lambda: model.save(path), raw.size
    yield "load", lambda: ensue.load(path), raw.size
    yield "table", lambda: model.table(20), raw.size
    yield "sample", lambda: model.sample(n_drawn, seed=0), n_drawn
    yield "predict_top", lambda: model.predict_top(windows), len(windows)
    yield "predict_proba", lambda: model.predict_proba(windows[:100]), 100
    yield "predict_next", lambda: [model.predict_next(history) for _ in range(50)], 50
    for name, cursor in ("observe", model.stream()), ("watch", ensue.Watcher(model)):
        list(map(cursor.observe, few))  # the first calls build what the later ones share
        yield name, partial(list, map(cursor.observe, few)), len(few)
    yield "partial_fit", lambda: model.partial_fit(few), raw.size


def commands(_, raw, folder):
    """With a first-order chain, so that they show what surrounds a model."""
    ensue.Sequences(raw).to_frame().write_csv(folder / "log.csv")
    for command in (
        "read log.csv -o plain.csv",
        "fit log.csv --model chain -o model",
        "score model log.csv --each",
        "predict model --file log.csv",
        "classify log.csv --model model",
        f"sample model -n {raw.size}",
        "show model",
    ):
        words = [sys.executable, "-m", "ensue", *command.split()]
        work = partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
        yield command.split()[0], work, raw.size


def row(kind, n_events, shape):
    calls, costs = commands if kind == "commands" else methods, {}
    with tempfile.TemporaryDirectory() as folder:
        for size in 1000, n_events:  # the first loads the kernels
            for name, call, n in calls(kind, events_of(size, *shape), Path(folder)):
                started = time.perf_counter()
                call()
                costs[name] = 1e6 * (time.perf_counter() - started) / n
    whose = resource.RUSAGE_CHILDREN if kind == "commands" else resource.RUSAGE_SELF
    peak = resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return costs | {"peak MB": peak / 1e6}


if __name__ == "__main__":
    header = None
    for kind, (alphabet, length) in itertools.product(sys.argv[2:] or KINDS, SHAPES):
        with ProcessPoolExecutor(1) as pool:
            costs = pool.submit(row, kind, int(sys.argv[1]), (*alphabet, length)).result()
        if list(costs) != header:
            header = list(costs)
            print("\n| Model | Input |", " | ".join(header), "|")
            print("| --- | --- |" + " --: |" * len(header))
        cells = (f"{float(f'{cost:.2g}'):,g}" for cost in costs.values())
        print(
            "| {} | {:,} {}, {} |".format(kind, *alphabet, length),
            " | ".join(cells),
            "|",
            flush=True,
        )
