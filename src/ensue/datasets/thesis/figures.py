"""The figures of the experiments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ensue.datasets.thesis.contest import BASELINE, DEFAULTS, THESIS, TRUTH

# A model of the thesis and its smoothed counterpart share a colour.
_COLOURS = {
    "MMC": "#d55e00",
    "FMC": "#999999",
    "HMC": "#0072b2",
    "MTDg": "#009e73",
    "MaxMarkovChain": "#d55e00",
    "MarkovChain": "#0072b2",
    "MixtureTransition": "#009e73",
    "Blend": "#9440b0",
    TRUTH: "black",
    BASELINE: "black",
}
_AXES = {"n_events": "data size", "order": "order", "n_symbols": "symbols"}

Drawn = Iterator[tuple[str, Figure]]


def draw(part: str, table: pl.DataFrame) -> Drawn:
    if part == "sweeps":
        for (data, varied), points in table.group_by("data", "varied", maintain_order=True):
            yield f"{data}-by-{_AXES[varied].replace(' ', '-')}", _sweep(data, varied, points)
    elif part == "searches":
        yield part, _searches(table)
    elif part == "prices":
        yield part, _dots(table.filter(split="newest 15%"), ["coding"], ["series", "order"])
    else:
        yield part, _dots(table, ["symbols", "split"], ["domain", "noise"])


def _sweep(data: str, varied: str, points: pl.DataFrame) -> Figure:
    figure = Figure((13, 4.4), layout="constrained")
    figure.suptitle(f"{data.capitalize()} data: the mean, and a band of one standard deviation")
    theirs, ours, times = figure.subplots(1, 3)
    ours.sharey(theirs)
    for (model,), line in points.sort("value").group_by("model", maintain_order=True):
        if model not in DEFAULTS:
            _band(theirs, line, "accuracy", model)
        if model not in THESIS:
            _band(ours, line, "accuracy", model)
        if model != TRUTH:
            _band(times, line, "seconds", model)
    theirs.set(title="The thesis's models", ylabel="held-out accuracy")
    theirs.yaxis.set_major_formatter(PercentFormatter(1))
    ours.set(title="ensue's defaults")
    times.set(title="Training time", ylabel="seconds, on one core", yscale="log")
    for axes in theirs, ours, times:
        axes.set_xlabel(_AXES[varied])
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.grid(alpha=0.3)
    _legend(figure, points["model"].n_unique())
    return figure


def _band(axes: Any, line: pl.DataFrame, column: str, model: str) -> None:
    style = ":" if model == TRUTH else "--" if model in DEFAULTS else "-"
    mean, spread, colour = line[column].to_numpy(), line[f"{column}_sd"].to_numpy(), _COLOURS[model]
    axes.plot(line["value"], mean, style, color=colour, label=model)
    lower = np.maximum(mean - spread, mean / 4)  # a log scale has no 0
    axes.fill_between(line["value"], lower, mean + spread, color=colour, alpha=0.1, linewidth=0)


def _dots(table: pl.DataFrame, panel_keys: list[str], row_keys: list[str]) -> Figure:
    """A panel for each value of some keys, and in it a row of accuracies for each of the others."""
    row_label = pl.format(f"{{}}, {row_keys[1]}: {{}}", *row_keys)
    table = table.with_columns(row=row_label)
    rows = table["row"].unique(maintain_order=True).to_list()
    panels = table.partition_by(panel_keys, as_dict=True)
    figure = Figure((3.6 + 3.2 * len(panels), 1.8 + 0.55 * len(rows)), layout="constrained")
    [every_axes] = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    for axes, (title, panel) in zip(every_axes, panels.items(), strict=True):
        for number, ((model,), dots) in enumerate(panel.group_by("model", maintain_order=True)):
            heights = np.array([rows.index(row) for row in dots["row"]])
            marker = "|" if model == BASELINE else "o"
            shift = 0 if model == BASELINE else (number - 3.5) / 11
            face = "white" if model in DEFAULTS else None
            style = {"color": _COLOURS[model], "mfc": face, "ms": 28 if model == BASELINE else 5}
            axes.plot(dots["accuracy"], heights + shift, marker, label=model, **style)
        axes.set(title=", ".join(title), xlabel="held-out accuracy", ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.set_yticks(range(len(rows)), rows, parse_math=False)
        axes.hlines(
            np.arange(1, len(rows)) - 0.5, 0, 1, "0.85", transform=axes.get_yaxis_transform()
        )
    _legend(figure, 9 if len(panels) > 2 else 5)
    return figure


def _searches(table: pl.DataFrame) -> Figure:
    figure = Figure((13, 4), layout="constrained")
    figure.suptitle("Ranking searches on max-chain data, at order 3")
    titles = {
        "nats_below_best": "training log-likelihood below the best, in nats",
        "accuracy": "held-out accuracy",
        "seconds": "seconds",
    }
    table = table.filter(data="max-chain", pooling="exact")
    for axes, (column, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for (search,), line in table.group_by("search", maintain_order=True):
            axes.plot(line["n_symbols"], line[column], "o-", label=search)
        axes.set(title=title, xlabel="symbols", xticks=table["n_symbols"].unique())
        axes.grid(alpha=0.3)
    losses, accuracies, times = figure.axes
    losses.set_yscale("symlog", linthresh=1)
    losses.set_ylim(bottom=-0.1)
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    times.set_yscale("log")
    _legend(figure, table["search"].n_unique())
    return figure


def _legend(figure: Figure, n_columns: int) -> None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=n_columns, frameon=False)
