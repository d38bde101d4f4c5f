"""The comparison of ranking searches that section 3.4 leaves for later."""

import itertools
import time
from functools import partial

import numpy as np
import polars as pl
from scipy.special import xlogy

from ensue.arrays import Array, Floats, Integers, running_total
from ensue.datasets.synthetic import causal, max_chain
from ensue.datasets.thesis.contest import Examples, Job, Record, drawn
from ensue.datasets.thesis.printed import literal_greedy, printed_pooling
from ensue.datasets.thesis.sweeps import REPEATS
from ensue.models.maxchain.alignment import estimate_rows
from ensue.models.maxchain.model import MaxMarkovChain

SEARCHES = ["exact", "auto", "hillclimb", "greedy", "literal greedy"]
_KINDS = {"max-chain": max_chain, "causal": causal}
_ORDER = 3


def jobs(quick: bool, seed: int) -> list[Job]:
    sizes, repeats = ([6], range(2)) if quick else ([6, 8, 10], range(REPEATS))
    return [partial(_trial, *each, seed) for each in itertools.product(_KINDS, sizes, repeats)]


def summary(trials: pl.DataFrame) -> pl.DataFrame:
    groups = trials.group_by("data", "n_symbols", "search", "pooling", maintain_order=True)
    return groups.agg(
        pl.col("nats_below_best", "accuracy", "misaligned", "seconds").mean(),
        worst_nats_below_best=pl.col("nats_below_best").max(),
    )


def exact_pooling(counts: Array) -> Floats:
    """The model's own alignment, on dense rows."""
    is_seen = counts > 0
    starts, totals = running_total(is_seen.sum(axis=1)), counts.sum(axis=1, dtype=float)
    rows = np.zeros(counts.shape)
    rows[is_seen] = estimate_rows(starts, counts[is_seen].astype(float), totals, len(counts))[0]
    floors = (1 - rows.sum(axis=1)) / (~is_seen).sum(axis=1).clip(1)
    return np.where(is_seen, rows, floors[:, None])


def _trial(kind: str, n_symbols: int, repeat: int, seed: int) -> list[Record]:
    random = np.random.default_rng([seed, list(_KINDS).index(kind), n_symbols, repeat])
    X, y, _ = _KINDS[kind](5000, n_symbols, _ORDER, seed=int(random.integers(2**63)))
    train, test = Examples(X, y).split(drawn(len(y), random))
    records: list[Record] = []
    for search in SEARCHES:
        started = time.perf_counter()
        ranking = _ranking(search, train, n_symbols)
        facts = {"data": kind, "n_symbols": n_symbols, "repeat": repeat, "search": search}
        facts["seconds"] = time.perf_counter() - started
        ranks, counts = np.argsort(ranking), np.zeros((n_symbols, n_symbols), int)
        np.add.at(counts, (ranks[train.X].min(axis=1), train.y), 1)
        decides = counts.any(axis=1)
        for pooling, pool in ("exact", exact_pooling), ("printed", printed_pooling):
            rows = np.zeros(counts.shape)
            rows[decides] = pool(counts[decides])
            predicted = rows.argmax(axis=1)[ranks[test.X].min(axis=1)]
            figures = {
                "pooling": pooling,
                "log_likelihood": float(xlogy(counts, rows).sum()),
                "accuracy": float((predicted == test.y).mean()),
                "misaligned": bool((np.diff(rows[decides].max(axis=1)) > 1e-9).any()),
            }
            records.append(facts | figures)
    best = records[0]["log_likelihood"]
    return [each | {"nats_below_best": best - each["log_likelihood"]} for each in records]


def _ranking(search: str, train: Examples, n_symbols: int) -> Integers:
    if search == "literal greedy":
        return literal_greedy(train, n_symbols)
    ranked = MaxMarkovChain(_ORDER, search, smoothing=None).fit(*train).ranking_
    return np.append(ranked, np.setdiff1d(np.arange(n_symbols), ranked))
