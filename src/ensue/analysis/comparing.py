"""`compare`: fit many models on the same events, and say which predicts the rest best."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensue.analysis.holdout import Holdout, hold_out
from ensue.arrays import Array, Floats, seeded
from ensue.counts.counts import MAX_ORDER, Counts
from ensue.data.sequences import Sequences
from ensue.errors import SettingError, whole_number
from ensue.models.augmented.model import AugmentedMarkovModel
from ensue.models.base import Model
from ensue.models.blend.model import Blend
from ensue.models.chain.model import MarkovChain
from ensue.models.maxchain.model import MaxMarkovChain
from ensue.models.mixture.model import MixtureTransition
from ensue.models.windowed import WindowModel
from ensue.text import cell, columns_of, table

ORDERS = (1, 2, 3, 4, 5)
BASELINE = "most frequent symbol"

_RESAMPLES = 1000
_MOST_UNITS = 2000  # more sequences are resampled in groups, which is as good and far faster
_MOST_RANKED = 50_000  # events; the accuracies are from evenly spaced ones
_NEGLIGIBLE = 0.0005  # bits per event
_EVENTS_PER_WINDOW = 5  # with fewer, a likelihood mostly measures memorising


@dataclass(frozen=True, repr=False)
class Comparison:
    """`rows` is the table, best first. `models` are fitted on the training part, by name."""

    rows: list[dict[str, Any]]
    models: dict[str, Model]
    choice: str  # of those tied with the best: a chain, unless another has half its parameters
    order: int | None  # the lowest order of a chain that is tied with the best chain
    held_out: str
    verdict: str
    holdout: Holdout

    def __repr__(self) -> str:
        return "\n".join(
            [self.held_out, "", *table(columns_of(self.rows), _cell), "", self.verdict]
        )


def compare(
    data: Any,
    models: Iterable[Model] | None = None,
    *,
    orders: Iterable[int] | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Score models on the same held-out events: by default every kind, at orders 1 to 5.

    The given models are left as they are. `progress` is called with each name before its fit.
    """
    random = seeded(seed)
    if models is not None and orders is not None:
        raise SettingError("give either models or orders, not both")
    rivals = _every(ORDERS if orders is None else orders) if models is None else _named(models)
    named = {BASELINE: MarkovChain(0)} | rivals
    holdout, rows, sums = hold_out(Sequences(data), random), {}, {}
    units = holdout.units * min(_MOST_UNITS, holdout.units[-1] + 1) // (holdout.units[-1] + 1)
    sizes = np.bincount(units)
    for name, model in named.items():
        if progress:
            progress(name)
        bits, rows[name] = _measure(model, holdout)
        sums[name] = np.bincount(units, bits)
    ranked = sorted(named, key=lambda name: sums[name].sum())
    draws = random.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), _RESAMPLES)

    def behind(name: str, leader: str) -> dict[str, Any]:
        return _difference(sums[name], sums[leader], sizes, draws)

    records: list[dict[str, Any]] = [
        {"model": name, "bits": float(sums[name].sum() / sizes.sum())}
        | behind(name, ranked[0])
        | rows[name]
        for name in ranked
    ]
    tied = [record for record in records if record["tied"]] or records[:1]
    chains = {name: m.order for name in ranked if isinstance(m := named[name], MarkovChain)}

    def complexity(row: dict[str, Any]) -> tuple[int, float]:
        order = getattr(named[row["model"]], "order", math.inf)
        return row["parameters"] * (1 if row["model"] in chains else 2), order

    choice = min(tied, key=complexity)
    enough = [k for name, k in chains.items() if behind(name, next(iter(chains)))["tied"]]
    order = min(enough) if len(chains) > 1 and enough else None
    held_out = (
        f"Trained on {holdout.train.n_events:,} events, and scored on {sizes.sum():,}: "
        f"{holdout.description}."
    )
    verdict = _verdict(
        [record["model"] for record in tied], choice["model"], order, max(chains.values())
    )
    return Comparison(records, named, choice["model"], order, held_out, verdict, holdout)


def _cell(column: str, value: Any) -> str:
    return cell(column, round(value) if column in ("aic", "bic") and value else value)


def _every(orders: Iterable[int]) -> dict[str, Model]:
    if not isinstance(orders, Iterable):
        raise SettingError(f"orders must be a list, such as [1, 2, 3], not {orders!r}")
    models: dict[str, Model] = {"blend": Blend(), "amm": AugmentedMarkovModel()}
    for order in sorted(
        {whole_number("each order", order, 0, MAX_ORDER) for order in orders} - {0}
    ):
        models[f"chain (order {order})"] = MarkovChain(order)
        if order > 1:  # at order 1 they are all the chain
            models[f"max (order {order})"] = MaxMarkovChain(order)
            models[f"max (order {order}, by lag)"] = MaxMarkovChain(order, by_lag=True)
            models[f"mtd (order {order})"] = MixtureTransition(order)
            models[f"mtd (order {order}, one matrix)"] = MixtureTransition(order, per_lag=False)
    return models


def _named(models: Any) -> dict[str, Model]:
    given = list(models) if isinstance(models, Iterable) else None
    if not given or not all(isinstance(model, Model) for model in given):
        raise SettingError("models must be a list of models, such as [Blend(), MarkovChain(2)]")
    return {repr(model): model._blank_like() for model in given}


def _measure(model: Model, holdout: Holdout) -> tuple[Floats, dict[str, Any]]:
    """Fit a model. Returns the bits of each held-out event, and its other figures."""
    model._blank_like().fit([*"axcbxxd" * 40])  # so that loading its kernels is not timed
    started = time.perf_counter()
    predictor = model.fit(holdout.train)._fitted()
    seconds = time.perf_counter() - started
    scored = np.flatnonzero(holdout.is_scored)
    ranks, _ = predictor.ranks(holdout.test, scored[:: -(-len(scored) // _MOST_RANKED)], 5)
    figures = {"top_1": float(np.mean(ranks < 1)), "top_5": float(np.mean(ranks < 5))}
    figures |= {"parameters": model.n_parameters_, **_criteria(model, holdout.train)}
    return predictor.surprises(holdout.test)[scored], figures | {"fit_seconds": seconds}


def _criteria(model: Model, train: Sequences) -> dict[str, Any]:
    """AIC and BIC, of the model's maximum-likelihood fit to the training part."""
    if isinstance(model, WindowModel):
        counts = Counts.from_sequences(train, model.order)
        if len(counts.windows.counts) * _EVENTS_PER_WINDOW <= counts.n_events:
            plain = model._blank_like(smoothing=None).fit(counts)
            if getattr(plain, "converged_", True):
                misfit, n_free = -2 * float(plain.log_likelihood(train).sum()), plain.n_parameters_
                return {
                    "aic": misfit + 2 * n_free,
                    "bic": misfit + math.log(counts.n_events) * n_free,
                }
    return {"aic": None, "bic": None}


def _difference(ours: Array, theirs: Array, sizes: Array, draws: Array) -> dict[str, Any]:
    """Bits per event behind, with a 95% interval from resampling the units in pairs.

    It is the resampled standard error times Student's t, which stays honest with few units.
    """
    from scipy.special import stdtrit

    if not np.isfinite(ours).all():
        return {"behind": math.inf, "low": math.inf, "high": math.inf, "tied": False}
    n_units, mean = len(sizes), float((ours - theirs).sum() / sizes.sum())
    error = np.std(draws @ (ours - theirs) / (draws @ sizes)) * math.sqrt(n_units / (n_units - 1))
    margin = float(stdtrit(n_units - 1, 0.975) * error)
    is_tied = mean - margin <= _NEGLIGIBLE
    return {"behind": mean, "low": mean - margin, "high": mean + margin, "tied": is_tied}


def _verdict(tied: list[str], choice: str, order: int | None, highest: int) -> str:
    chains = "" if order is None else f" Of the chains tried, order {order} is enough."
    if order == highest:
        chains = f" Of the chains tried, the longest is best; try orders above {order}."
    if BASELINE in tied:
        return "No model is clearly better than the symbols' overall frequencies."
    if len(tied) == 1:
        return f"Best: {choice}.{chains}"
    names = ", ".join(tied[:4]) + f" and {len(tied) - 4} more" * (len(tied) > 4)
    return f"Can't tell these apart: {names}. A simple choice is {choice}.{chains}"
