"""Matplotlib figures of a log and of its models."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from ensue.analysis.comparing import BASELINE, Comparison
from ensue.arrays import Array, Floats, owners
from ensue.counts.timings import entry_times
from ensue.data.alphabet import GAP
from ensue.data.moments import are_dates
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, whole_number
from ensue.models.base import Model, fitted
from ensue.models.mixture.model import MixtureTransition
from ensue.report.markup import short
from ensue.text import spell_time

BLUE, GREY = "#35618f", "#a9b4c0"
_MOST_JUDGED = 50_000  # events, evenly spaced
_FEWEST_IN_BIN = 10
_CLOCK_TICKS = [
    1e-3,
    0.01,
    0.1,
    1,
    10,
    60,
    600,
    3600,
    21_600,
    *(86_400 * n for n in (1, 7, 30, 365)),
]


def comparison(result: Comparison) -> Figure:
    """Bits per held-out event, for the best model of each kind. Those tied for best are dark."""
    if not isinstance(result, Comparison):
        raise SettingError("give the result of ensue.compare")
    best = {row["model"].partition(" (")[0]: row for row in reversed(result.rows)}
    rows = [row for row in result.rows if row in best.values() or row["model"] == "chain (order 1)"]
    rows = [row for row in rows if np.isfinite(row["bits"])]
    figure, axes = _canvas(0.9 + 0.32 * len(rows))
    colours = [
        BLUE if row["tied"] else "#d5dae0" if row["model"] == BASELINE else GREY for row in rows
    ]
    bars = axes.barh(range(len(rows)), [row["bits"] for row in rows], 0.7, color=colours)
    axes.bar_label(bars, fmt="%.3f", padding=4)
    _name_rows(axes, [row["model"] for row in rows])
    axes.set(xlabel="bits of surprise per held-out event (lower is better)", xmargin=0.1)
    return figure


def dwells(data: Any, most: int = 12) -> Figure:
    """How long the visits to the commonest symbols last: in real time if known, else in events."""
    log = Sequences(data)
    codes, lengths = _visits(log)
    if not len(codes):
        raise DataError("no visit was seen from its beginning to its end")
    counts = np.bincount(codes)
    shown = np.argsort(-counts, kind="stable")[
        : min(whole_number("most", most, 1), np.count_nonzero(counts >= min(5, counts.max())))
    ]
    points = np.array(
        [
            np.quantile(lengths[codes == c], [0.1, 0.25, 0.5, 0.75, 0.9], method="inverted_cdf")
            for c in shown
        ]
    )
    unit = "events" if log.times is None else "time"
    spell = spell_time if are_dates(log.times) else "{:,.4g}".format
    drawn = points.clip(points[points > 0].min() if points.any() else 1)  # a log scale has no 0
    figure, axes = _canvas(0.9 + 0.3 * len(shown))
    rows = np.arange(len(shown))
    axes.hlines(rows, drawn[:, 0], drawn[:, 4], GREY, lw=1.5)
    axes.hlines(rows, drawn[:, 1], drawn[:, 3], GREY, lw=7)
    axes.plot(drawn[:, 2], rows, "o", color=BLUE)
    _name_rows(axes, [short(label, 32) for label in log.alphabet.symbols[shown]])
    medians = axes.secondary_yaxis("right")
    medians.set_yticks(rows, list(map(spell, points[:, 2])))
    medians.tick_params(length=0)
    medians.spines[:].set_visible(False)
    if drawn.max() > 20 * drawn.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=[1, 3]))
        if are_dates(log.times):
            axes.set_xticks(
                [t for t in _CLOCK_TICKS if drawn.min() / 1.2 <= t <= drawn.max() * 1.2]
            )
    axes.xaxis.set(
        major_formatter=FuncFormatter(lambda value, _: spell(value)),
        minor_formatter=NullFormatter(),
    )
    axes.tick_params(which="minor", length=0)
    axes.set_xlabel(f"{unit} in a visit: median, middle half and middle 80%")
    return figure


def lags(source: Any, order: int = 6) -> Figure:
    """The weight of each earlier event in a `MixtureTransition`, which is fitted if need be."""
    if isinstance(source, Model) and not isinstance(source, MixtureTransition):
        raise SettingError("give data, or a fitted MixtureTransition")
    model = (
        source if isinstance(source, MixtureTransition) else MixtureTransition(order).fit(source)
    )
    weights = model.lag_weights_
    figure, axes = _canvas(3.2, 4.2)
    places = np.arange(1, len(weights) + 1)
    axes.bar_label(axes.bar(places, weights, color=BLUE), fmt="{:.0%}", padding=2)
    axes.set(xticks=places, xlabel="events back", ylabel="weight in the prediction", ymargin=0.12)
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def calibration(model: Model, held_out: Any, scored: Array | None = None) -> Figure:
    """How often the likeliest symbol came true, against its probability.

    `scored` is a flat mask of the events to judge, by default all.
    """
    predictor, log = fitted(model), model._as_sequences(held_out)
    events = np.flatnonzero(log.codes != GAP if scored is None else scored)
    if not len(events):
        raise DataError("there are no events to judge")
    ranks, chances = predictor.ranks(log, events[:: -(-len(events) // _MOST_JUDGED)], 1)
    bins = (chances * 10).astype(int).clip(max=9)
    sizes = np.bincount(bins)
    is_shown = sizes >= min(_FEWEST_IN_BIN, sizes.max())
    said, came = (
        np.bincount(bins, each)[is_shown] / sizes[is_shown] for each in (chances, ranks == 0)
    )
    figure, axes = _canvas(3.2, 4.2)
    axes.plot([0, 1], [0, 1], "--", color=GREY, lw=1)
    axes.scatter(
        said, came, 15 + 250 * sizes[is_shown] / sizes.max(), BLUE, zorder=3, clip_on=False
    )
    axes.set(xlabel="probability given", ylabel="share that came true", xlim=(0, 1), ylim=(0, 1))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def _visits(log: Sequences) -> tuple[Array, Floats]:
    """The code and length of each visit that began and ended in sight."""
    counted = Sequences(log)
    counted.times = np.arange(len(log.codes), dtype=float) if log.times is None else log.times
    before, after = log.codes[:-1], log.codes[1:]
    # END finishes a run of events, but has no time of its own.
    is_exit = (after != GAP) & (after < len(log.alphabet.labels) + (log.times is None))
    is_exit &= (before != after) & (before != GAP) & (np.diff(owners(log.offsets)) == 0)
    lengths = (counted.times[1:] - entry_times(counted)[:-1])[is_exit]
    return before[is_exit][~np.isnan(lengths)], lengths[~np.isnan(lengths)]


def _canvas(height: float, width: float = 8.6) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _name_rows(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
