"""Microseconds per event of every model's methods: `python benchmarks/costs.py EVENTS [KIND...]`.

Calls that take one history or one event are timed per call.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import synthetic

import ensue
from ensue.models import KINDS
from ensue.models.catalogue import model_class


def shapes(n_events):
    """One long sequence or many short ones, of few integers or of many texts."""
    for n_symbols, is_text in (20, False), (100_000, True):
        events = synthetic(n_events, n_symbols)
        labels = (
            np.array([f"event {n}" for n in range(n_symbols)], object)[events]
            if is_text
            else events
        )
        kind = f"{n_symbols:,} {'texts' if is_text else 'integers'}"
        yield f"{kind}, long", labels
        yield f"{kind}, short", labels.reshape(-1, 10)


def calls(model, raw, path):
    """Each call, and the number of events or calls that it stands for."""
    log, few = ensue.Sequences(raw), raw.ravel()[:1000]
    windows, history = raw.reshape(-1, 10)[:20_000], few[:20].tolist()
    yield "encode", lambda: ensue.Sequences(raw), raw.size
    yield "fit", lambda: model.fit(log), raw.size
    yield "surprise", lambda: model.surprise(log), raw.size
    yield "log_likelihood", lambda: model.log_likelihood(log), raw.size
    yield "sample", lambda: model.sample(min(raw.size, 10**5), seed=0), min(raw.size, 10**5)
    yield "save", lambda: model.save(path), raw.size
    yield "load", lambda: ensue.load(path), raw.size
    yield "table", lambda: model.table(20), raw.size
    yield "predict_top", lambda: model.predict_top(windows), len(windows)
    yield "predict_proba", lambda: model.predict_proba(windows[:100]), 100
    yield "predict_next", lambda: [model.predict_next(history) for _ in range(50)], 50
    yield "observe", lambda: list(map(model.stream().observe, few.tolist())), len(few)
    yield "watch", lambda: list(map(ensue.Watcher(model).observe, few.tolist())), len(few)
    yield "partial_fit", lambda: model.partial_fit(few), raw.size


def costs(kind, raw, path):
    for name, call, size in calls(model_class(kind)(), raw, path):
        started = time.perf_counter()
        call()
        yield name, 1e6 * (time.perf_counter() - started) / size


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, kinds = Path(folder) / "model", sys.argv[2:] or list(KINDS)
        names = [dict(costs(kind, synthetic(1000, 20), path)) for kind in kinds][0]  # noqa: RUF015
        print("| Model | Input |", " | ".join(names), "|\n| --- | --- |" + " --: |" * len(names))
        for shape, raw in shapes(int(sys.argv[1])):
            for kind in kinds:
                cells = (f"{float(f'{cost:.2g}'):,g}" for _, cost in costs(kind, raw, path))
                print(f"| {kind} | {shape} |", " | ".join(cells), "|", flush=True)
