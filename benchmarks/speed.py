"""Time ensue beside its peers: `python benchmarks/speed.py [WORD...]`.

Words select rows by their names. Each row runs in a process of its own. Ours goes first, so that
the peak memory, which includes the interpreter and the input, is ours alone.
"""

import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numba
import numpy as np
from workloads import RandomProcess, plain_em, real_split, synthetic

import ensue
from ensue import AugmentedMarkovModel, Blend, MarkovChain, MaxMarkovChain, MixtureTransition

MILLION = 1_000_000
ENSUE = [sys.executable, "-m", "ensue"]


def best_time(work, repeats=3):
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


# A row yields our seconds, and then the peer's.


def fit(model, n_events, n_symbols, peer):
    events = synthetic(n_events, n_symbols)
    yield best_time(lambda: type(model)(**model.get_params()).fit(events))
    yield peer(events, n_symbols, model.order)


def deeptime(events, n_symbols, order):
    from deeptime.markov import TransitionCountEstimator

    counter = TransitionCountEstimator(1, "sliding", sparse=n_symbols > 1000)
    return best_time(partial(counter.fit, events.astype(np.int32)))  # the type that it prefers


def numpy_unique(events, n_symbols, order):
    def count():
        keys = events[order:].copy()
        for lag in range(1, order + 1):
            keys *= n_symbols
            keys += events[order - lag : -lag]
        return np.unique(keys, return_counts=True)

    return best_time(count)


def tokengrams(events, n_symbols, order):
    from tokengrams import InMemoryIndex

    events.astype("<u2").tofile("tokens.bin")
    return best_time(lambda: InMemoryIndex.from_token_file("tokens.bin", vocab=n_symbols))


def counter(events, n_symbols, order):
    lags = [events[lag:].tolist() for lag in range(order + 1)]
    return best_time(lambda: Counter(zip(*lags, strict=False)))


def augmented(make_events):
    events = make_events()
    yield best_time(lambda: AugmentedMarkovModel().fit(events))
    yield counter(events, None, 1)


def mixture():
    windows = np.lib.stride_tricks.sliding_window_view(synthetic(5005, 7), 6)
    rows, following = windows[:, :-1], windows[:, -1]
    model, tolerance = MixtureTransition(5, smoothing=None), 1e-6 / len(rows)
    yield best_time(partial(model.fit, rows, following))
    assert model.objectives_[-1] > plain_em(rows, following, tolerance) - 1e-4, "ours stops lower"
    yield best_time(partial(plain_em, rows, following, tolerance))


def blend_on(name):
    train = real_split(name)[0]
    yield best_time(partial(Blend().fit, train))
    yield counter(train.codes, None, 5)


def once(model, n_events, n_symbols):
    """For fits too long to repeat."""
    events = synthetic(n_events, n_symbols)
    model.fit(events[:1000])
    started = time.perf_counter()
    model.fit(events)
    yield time.perf_counter() - started
    yield counter(events, None, 5)


def our_greedy(events, n_symbols, order):
    return best_time(lambda: MaxMarkovChain(order, "greedy").fit(events))


def tenth_of_the_events(model, events, n_symbols, order):
    return best_time(partial(model.fit, events[: len(events) // 10]))


def scoring(order, n_symbols):
    model = MarkovChain(order).fit(synthetic(10 * MILLION, n_symbols))
    events = synthetic(5 * MILLION, n_symbols, seed=1)
    yield best_time(lambda: model.log_likelihood(events))
    import kenlm

    model.to_arpa("model.arpa")
    peer, text = kenlm.Model("model.arpa"), " ".join(map(str, events.tolist())).encode()
    start = b" ".join(text[:10_000].split()[:1000])
    agreed = np.isclose(
        peer.score(start, eos=False) * np.log(10), model.log_likelihood(events[:1000])
    )
    assert agreed, "KenLM scores another model"
    yield best_time(lambda: peer.score(text, eos=False))


def sampling():
    model = MarkovChain(1).fit(synthetic(MILLION, 20))
    yield best_time(lambda: model.sample(10 * MILLION, seed=0))
    import quantecon

    peer = quantecon.MarkovChain(model.predict_proba(np.arange(20)[:, None]))
    yield best_time(lambda: peer.simulate(10 * MILLION, random_state=np.random.default_rng(0)))


def observing(model, **options):
    events = synthetic(MILLION, 20).tolist()

    def call_each(function):
        for event in events:
            function(event)

    yield best_time(partial(call_each, model.fit(events).stream(**options).observe))
    yield best_time(partial(call_each, numba.njit(lambda event: None)))


def commands(ours, peer, repeats=7):
    compileall.compile_dir(Path(ensue.__file__).parent, quiet=1)
    for command in ([*ENSUE, *ours], [sys.executable, "-c", peer]):
        yield best_time(partial(subprocess.run, command, check=True, capture_output=True), repeats)


def csv_to_model(n_rows, options, peer):
    import polars as pl

    labels = pl.Series([f"event_{n}" for n in range(20)])
    with Path("log.csv").open("wb") as file:
        for first in range(0, n_rows, MILLION):
            rows = np.arange(first, min(first + MILLION, n_rows))
            frame = pl.DataFrame(
                {"sequence": rows // 100, "symbol": labels[synthetic(len(rows), 20, first)]}
            )
            frame.write_csv(file, include_header=not first)
    yield from commands(["fit", "log.csv", *options, "-o", "log.ensue"], peer)


def fitting(model, millions, n_symbols, peer):
    return partial(fit, model, millions * MILLION, n_symbols, peer)


GREEDY_3, GREEDY_5 = MaxMarkovChain(3, "greedy"), MaxMarkovChain(5, "greedy")

# Name: the peer, the least that the peer's time over ours should be, and the row.
ROWS = {
    "Chain fit, order 1, 10M events, 20 symbols": (
        "deeptime",
        2,
        fitting(MarkovChain(1), 10, 20, deeptime),
    ),
    "Chain fit, order 1, 10M events, 100,000 symbols": (
        "deeptime",
        2,
        fitting(MarkovChain(1), 10, 100_000, deeptime),
    ),
    "Chain fit, order 3, 10M events, 20 symbols": (
        "np.unique",
        2,
        fitting(MarkovChain(3), 10, 20, numpy_unique),
    ),
    "Chain fit, order 5, 10M events, 20 symbols": (
        "tokengrams",
        2,
        fitting(MarkovChain(5), 10, 20, tokengrams),
    ),
    "Chain fit, order 4, 10M events, 10,000 symbols": (
        "tokengrams",
        1 / 2,
        fitting(MarkovChain(4), 10, 10_000, tokengrams),
    ),
    "Scoring 5M events, order 4, 10,000 symbols": ("KenLM", 2, partial(scoring, 4, 10_000)),
    "Scoring 5M events, order 5, 20 symbols": ("KenLM", 2, partial(scoring, 5, 20)),
    "Sampling 10M events, order 1, 20 symbols": ("QuantEcon", 2, sampling),
    "Max chain, greedy, order 3, 1M events, 205,105 symbols": (
        "Counter",
        1,
        fitting(GREEDY_3, 1, 205_105, counter),
    ),
    "Max chain, greedy, order 5, 10M events, 100,000 symbols": (
        "Counter",
        2,
        fitting(GREEDY_5, 10, 100_000, counter),
    ),
    "Max chain, default search, the same": (
        "our greedy",
        1 / 3,
        fitting(MaxMarkovChain(5), 10, 100_000, our_greedy),
    ),
    "Augmented model, 10M events, 20 symbols, first-order source": (
        "Counter",
        2,
        partial(augmented, partial(RandomProcess(20, 1, loops=True).run, 10 * MILLION)),
    ),
    "Augmented model, 10M events, 20 symbols": (
        "Counter",
        None,
        partial(augmented, partial(synthetic, 10 * MILLION, 20)),
    ),
    "Augmented model, 10M events, 10,000 symbols": (
        "Counter",
        None,
        partial(augmented, partial(synthetic, 10 * MILLION, 10_000)),
    ),
    "MTDg, order 5, 5,000 windows, 7 symbols": ("EM in NumPy", 5, mixture),
    "MTDg, order 10, 1M events, 200,000 symbols": (
        "Counter",
        None,
        partial(once, MixtureTransition(10), MILLION, 200_000),
    ),
    **{
        f"Blend, {name}": ("Counter", 1 / 30, partial(blend_on, name))
        for name in ("hdfs", "sleep_dod", "adl_ordonez", "mvad", "wikispeedia", "fifa")
        if "ENSUE_DATA" in os.environ
    },
    "Blend, 10M events, 200,000 symbols": (
        "Counter",
        None,
        partial(once, Blend(), 10 * MILLION, 200_000),
    ),
    "1M calls of observe, augmented model, learning": (
        "empty Numba calls",
        1 / 15,
        partial(observing, AugmentedMarkovModel(), learn=True),
    ),
    "1M calls of observe, chain of order 3": (
        "empty Numba calls",
        1 / 15,
        partial(observing, MarkovChain(3)),
    ),
    "1M calls of observe, max chain": (
        "empty Numba calls",
        1 / 15,
        partial(observing, MaxMarkovChain()),
    ),
    "Command: CSV of 10M rows to a first-order model": (
        "Polars reading it",
        1 / 2,
        partial(
            csv_to_model,
            10 * MILLION,
            ["--model", "chain"],
            "import polars; polars.read_csv('log.csv')",
        ),
    ),
    "Command: fit on 1,000 rows": (
        "importing Numba, Polars, SciPy",
        1 / 2,
        partial(csv_to_model, 1000, [], "import numba, polars, scipy"),
    ),
    "Command: --help": ("importing NumPy", 1 / 2, partial(commands, ["--help"], "import numpy")),
    "Growth: chain, order 4, 10M events, 10,000 symbols": (
        "ours on 1M",
        1 / 13,
        fitting(MarkovChain(4), 10, 10_000, partial(tenth_of_the_events, MarkovChain(4))),
    ),
    "Growth: max chain, order 5, 10M events, 100,000 symbols": (
        "ours on 1M",
        1 / 13,
        fitting(MaxMarkovChain(5), 10, 100_000, partial(tenth_of_the_events, MaxMarkovChain(5))),
    ),
}


def measure(name):
    times = ROWS[name][2]()
    ours = next(times)
    whose = resource.RUSAGE_CHILDREN if name.startswith("Command") else resource.RUSAGE_SELF
    peak = resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([ours, next(times), peak]))


def main(words):
    print("| Work | Ours | Peer | Peer's time | Ratio | Goal | Peak memory |")
    print("| --- | --: | --- | --: | --: | --: | --: |")
    for name, (peer, goal, _) in ROWS.items():
        if words and not any(word.lower() in name.lower() for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, Path(__file__).resolve(), "--row", name]
            run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if run.returncode:
            sys.exit(run.stderr)
        ours, theirs, peak = json.loads(run.stdout.splitlines()[-1])
        verdict = f"{goal:.2g}" + " (missed)" * (theirs / ours < goal) if goal else ""
        figures = f"{theirs:.3f} s | {theirs / ours:.3g} | {verdict} | {peak / 1e6:,.0f} MB"
        print(f"| {name} | {ours:.3f} s | {peer} | {figures} |", flush=True)


if __name__ == "__main__":
    measure(sys.argv[2]) if sys.argv[1:2] == ["--row"] else main(sys.argv[1:])
