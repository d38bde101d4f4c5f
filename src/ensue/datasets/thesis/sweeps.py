"""Sections 6.1 and 6.2: three kinds of data, by data size, order and alphabet."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from ensue.datasets.synthetic import causal, chances, high_order, max_chain
from ensue.datasets.thesis.contest import (
    DEFAULTS,
    THESIS,
    TRUTH,
    Examples,
    Job,
    Record,
    contest,
    drawn,
)

KINDS = {"high-order": high_order, "max-chain": max_chain, "causal": causal}
RANGES = {
    "n_events": range(2500, 20_001, 2500),
    "order": range(3, 11),
    "n_symbols": range(3, 16),
}
REPEATS = 30


class Point(NamedTuple):
    n_events: int = 5000
    n_symbols: int = 7
    order: int = 5


def jobs(quick: bool, seed: int) -> list[Job]:
    """The middle point belongs to all three sweeps, and runs once."""
    points = {Point()} | {
        Point(**{varied: value})
        for varied, values in RANGES.items()
        for value in (values[:1] if quick else values)
    }
    return [
        partial(_trial, kind, point, repeat, seed)
        for kind in KINDS
        for point in sorted(points)
        for repeat in range(2 if quick else REPEATS)
    ]


def by_sweep(trials: pl.DataFrame) -> pl.DataFrame:
    """The trials of each sweep, with the name and the `value` of what is `varied`."""
    parts = []
    for varied in RANGES:
        fixed = {name: value for name, value in Point()._asdict().items() if name != varied}
        parts.append(trials.filter(**fixed).with_columns(varied=pl.lit(varied), value=varied))
    return pl.concat(parts).select("data", "varied", "value", pl.exclude("data", "varied", "value"))


def summary(sweeps: pl.DataFrame) -> pl.DataFrame:
    """The mean and standard deviation over the repeats."""
    figures = pl.col("accuracy", "bits", "seconds")
    points = sweeps.group_by("data", "varied", "value", "model", maintain_order=True)
    return points.agg(figures.mean(), figures.std().fill_nan(None).name.suffix("_sd"))


def t_tests(sweeps: pl.DataFrame) -> pl.DataFrame:
    """MMC's lead in accuracy over each other model, by a two-sided t-test paired on the data."""
    keys = ["data", "varied", "value"]
    ours = sweeps.filter(model="MMC").select(*keys, "repeat", mmc="accuracy")
    others = sweeps.filter(pl.col("model") != "MMC")
    lead = pl.col("mmc") - pl.col("accuracy")
    table = (
        others.join(ours, [*keys, "repeat"], maintain_order="left")
        .group_by(*keys, against="model", maintain_order=True)
        .agg(lead=lead.mean(), t=lead.mean() / lead.std() * pl.len().sqrt(), repeats=pl.len())
        .with_columns(pl.col("t").fill_nan(0))
    )
    p_values = 2 * stats.t.sf(table["t"].abs(), table["repeats"] - 1)
    return table.with_columns(p_value=p_values)


def _trial(kind: str, point: Point, repeat: int, seed: int) -> list[Record]:
    """A repeat has one seed along a sweep, so that luck does not pass for a trend."""
    random = np.random.default_rng([seed, list(KINDS).index(kind), repeat])
    X, y, truth = KINDS[kind](*point, seed=int(random.integers(2**63)))
    train, test = Examples(X, y).split(drawn(len(y), random))
    best = {
        "model": TRUTH,
        "accuracy": float((truth.predict(test.X) == test.y).mean()),
        "bits": -float(np.log2(chances(truth, *test)).mean()),
        "seconds": None,
    }
    facts = {"data": kind, **point._asdict(), "repeat": repeat}
    return [facts | record for record in [*contest(train, test, THESIS | DEFAULTS), best]]
