"""The inputs of the benchmarks: a synthetic stream, and real logs."""

import os
from pathlib import Path

import numba
import numpy as np

import ensue

REAL_SETS = [
    "hdfs",
    "sleep_dod",
    "adl_ordonez",
    "helpdesk",
    "mvad",
    "watch_and_help",
    "virtualhome",
    "btc_1h",
    "wikispeedia",
    "fifa",
]


def synthetic(n_events, n_symbols, seed=0):
    """Half of the events are a fixed function of the two before.

    The rest are uniform for up to 20 symbols, else Zipf with exponent 1.1. Every symbol occurs.
    """
    random, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    weights = np.arange(1, n_symbols + 1) ** (0 if n_symbols <= 20 else -1.1)
    weights = fixed.permutation(weights / weights.sum())
    events = np.empty(n_events, np.int64)
    for part in np.array_split(events, 16):  # in parts, to stay out of the peak memory
        part[:] = random.choice(n_symbols, len(part), p=weights)
    _follow_rule(events, random.integers(2, size=n_events, dtype=bool), n_symbols)
    if n_events >= n_symbols:
        absent = np.flatnonzero(np.bincount(events, minlength=n_symbols) == 0)
        spare = np.flatnonzero(np.bincount(events)[events[: 10 * n_symbols]] > 20)
        events[random.choice(spare, len(absent), replace=False)] = absent
    return events


@numba.njit
def _follow_rule(events, follows, n_symbols):
    for t in range(2, len(events)):
        if follows[t]:
            events[t] = (31 * events[t - 1] + 17 * events[t - 2] + 7) % n_symbols


def real_path(name):
    """A set's file in the folder `ENSUE_DATA`; docs/benchmarks.md names the sources."""
    return Path(os.environ["ENSUE_DATA"]) / f"{name}.csv.gz"


def real_split(name):
    """Training and held-out sequences, over the closed alphabet of the whole set."""
    log = ensue.read(real_path(name), time="")
    if name == "hdfs":
        labels = ensue.read(real_path(name), symbol="label")
        log = log[[events[0] == "0" for events in labels]]
    log = ensue.Sequences(log, alphabet=log.symbols)
    if len(log) >= 20:
        held_out = np.arange(len(log)) % 5 == 4
        return log[~held_out], log[held_out]
    cuts = [(events, len(events) - len(events) // 5) for events in log]
    return (
        ensue.Sequences([events[:cut] for events, cut in cuts], log.symbols),
        ensue.Sequences([events[cut:] for events, cut in cuts], log.symbols),
    )


class RandomProcess:
    """A chain of any order with random rows, which repeats no symbol unless it has `loops`."""

    def __init__(self, n_symbols, order, seed=0, loops=False):
        contexts = np.arange(n_symbols**order)  # the latest symbol is the last digit
        weights = np.random.default_rng(seed).exponential(size=(len(contexts), n_symbols))
        weights[contexts, contexts % n_symbols] *= loops
        self.rows, self.order = weights / weights.sum(axis=1, keepdims=True), order
        self.n_states = n_symbols * (n_symbols - 1) ** (order - 1)

    def run(self, n_events, seed=0):
        uniforms = np.random.default_rng(seed).random(n_events + 100)
        return _walk(self.rows.cumsum(axis=1), uniforms)[100:]

    def excess_bits(self, model, events):
        """The model's surprise per event, less that of the truth."""
        windows = np.lib.stride_tricks.sliding_window_view(events, self.order + 1)
        contexts = windows[:, :-1] @ self.rows.shape[1] ** np.arange(self.order)[::-1]
        truth = -np.log2(self.rows[contexts, windows[:, -1]])
        return (model.surprise(events)[self.order :] - truth).mean()


class RandomMixture(RandomProcess):
    """MTDg with random weights and rows. A low `evenness` gives each row a few likely symbols."""

    def __init__(self, n_symbols, order, seed=0, evenness=1.0, per_lag=True):
        random, contexts = np.random.default_rng(seed), np.arange(n_symbols**order)
        self.weights, self.order = random.dirichlet(np.full(order, 3)), order
        matrices = random.dirichlet(np.full(n_symbols, evenness), (order, n_symbols))
        self.rows = sum(
            weight * matrices[lag * per_lag][contexts // n_symbols**lag % n_symbols]
            for lag, weight in enumerate(self.weights)
        )


def plain_em(rows, following, tolerance):
    """MTDg by EM in NumPy, until a step gains under `tolerance` nats for each event.

    Returns the log-likelihood. Symbols are 0, 1, ..., and each row is a window, oldest first.
    """
    n_events, order = rows.shape
    n_symbols = max(rows.max(), following.max()) + 1
    cells = (np.arange(order) * n_symbols + rows) * n_symbols + following[:, None]
    weights, matrices = np.full(order, 1 / order), np.full(order * n_symbols**2, 1 / n_symbols)
    before = -np.inf
    while True:
        parts = weights * matrices[cells]
        chances = parts.sum(axis=1, keepdims=True)
        likelihood = np.log(chances).sum()
        if likelihood - before < tolerance * n_events:
            return likelihood
        counts = np.bincount(cells.ravel(), (parts / chances).ravel(), len(matrices))
        counts, before = counts.reshape(order, n_symbols, n_symbols), likelihood
        weights = counts.sum(axis=(1, 2)) / n_events
        matrices = (counts / counts.sum(axis=2, keepdims=True).clip(1e-300)).ravel()


@numba.njit
def _walk(totals, uniforms):
    events, context = np.empty(len(uniforms), np.int64), 0
    for t, uniform in enumerate(uniforms):
        events[t] = np.searchsorted(totals[context], uniform * totals[context, -1], side="right")
        context = (context * totals.shape[1] + events[t]) % len(totals)
    return events
