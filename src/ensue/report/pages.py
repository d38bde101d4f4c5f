"""`page`: one self-contained HTML page about a log. It has no script, and fetches nothing."""

import html
import io
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import ensue
from ensue.analysis.comparing import BASELINE, Comparison, compare
from ensue.analysis.findings import odd_steps
from ensue.arrays import row_sums
from ensue.data.moments import are_dates
from ensue.data.sequences import Sequences
from ensue.errors import DataError
from ensue.models.base import Model
from ensue.report import plots
from ensue.report.graphs import graph
from ensue.report.markup import Markup, short
from ensue.text import counted, html_table, printable

MOST_MODELLED = 300_000  # events
_ORDERS = (1, 2, 3, 5)
_LONG = 500  # events; few such sequences are judged in stretches
_PRIOR = 10  # ordinary events that a sequence is padded with, so that the shortest do not win
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page(
    data: Any, title: str = "Event log", progress: Callable[[str], None] = lambda part: None
) -> Markup:
    """What was read, how it flows and dwells, how well it is predicted, and what is odd."""
    log = Sequences(data)
    part = _modelled_part(log)
    result = compare(part, orders=_ORDERS, progress=progress)
    best, held_out = result.rows[0], result.holdout
    model = result.models[best["model"]]
    progress("drawing")
    flow = graph(log)
    sampled = f" The models saw {part.n_events:,} of the events." * (part is not log)
    sections = [
        f"<h1>{_text(title)}</h1>",
        _tiles(log, result),
        _section("What was read", *_account(log)),
        _section(
            "How it flows",
            _note(f"{flow.caption} An arrow gives its share of its box's exits."),
            flow.text,
        ),
        _dwells(log),
        _section(
            "Which model predicts best",
            f"<p>{_text(result.verdict)}</p>",
            _note(result.held_out + sampled),
            _svg(plots.comparison(result)),
            f"<details><summary>All {len(result.rows)} models</summary>{_models(result)}</details>",
        ),
        '<div class="pair">',
        _section(
            "Which earlier events matter",
            _note("The weights of a model that lets each of the last six events vote."),
            _svg(plots.lags(part)),
        ),
        _section(
            "Can its probabilities be trusted?",
            _note(f"The top guesses of {best['model']} on held-out events. On the line, yes."),
            _svg(plots.calibration(model, held_out.test, held_out.is_scored)),
        ),
        "</div>",
        _surprising(part, model, progress),
        _note(f"Made with ensue {ensue.__version__}."),
    ]
    return Markup(
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{_text(title)}</title>"
        f"<style>{Path(__file__).with_name('page.css').read_text('utf-8')}</style>"
        f"<main>{''.join(sections)}</main></html>"
    )


def _modelled_part(log: Sequences) -> Sequences:
    """Random whole sequences, or else the beginnings of a few long ones."""
    share = MOST_MODELLED / max(log.n_events, 1)
    if share >= 1:
        return log
    if share * len(log) >= 100:
        return log[np.random.default_rng(0).random(len(log)) < share]
    return log.beginnings(np.ceil(np.diff(log.offsets) * share).astype(np.int64))


def _tiles(log: Sequences, result: Comparison) -> str:
    baseline = next(row for row in result.rows if row["model"] == BASELINE)
    tiles = {
        "sequences": f"{len(log):,}",
        "events": f"{np.count_nonzero(log.is_label()):,}",
        "symbols": f"{len(log.alphabet.labels):,}",
        "next events guessed right": f"{result.rows[0]['top_1']:.0%}",
        "by the commonest symbol": f"{baseline['top_1']:.0%}",
    }
    boxes = (f"<section><b>{figure}</b>{name}</section>" for name, figure in tiles.items())
    return f'<div class="tiles">{"".join(boxes)}</div>'


def _account(log: Sequences) -> list[str]:
    lengths = row_sums(log.is_label(), log.offsets)
    story = f"A sequence has {lengths.min():,} to {lengths.max():,} events"
    story += f", with a median of {np.median(lengths):,g}."
    if log.times is not None and are_dates(log.times):
        first, last = (
            datetime.fromtimestamp(t, UTC).date() for t in (log.times.min(), log.times.max())
        )
        story += f" They run from {first} to {last}."
    if not log.account:
        return [f"<p>{story}</p>"]
    roles = {role: (log.columns or {}).get(role) for role in ("symbol", "sequence", "time")}
    columns = "columns: " + ", ".join(f"{role} {name!r}" for role, name in roles.items() if name)
    lines = [line[:1].upper() + line[1:] + "." for line in (columns, *log.account.summary())]
    doubts = (f'<p class="warning">{_text(line)}</p>' for line in log.account.warnings)
    return [f"<p>{story}</p>", _note(" ".join(lines)), *doubts]


def _dwells(log: Sequences) -> str:
    try:
        figure = _svg(plots.dwells(log))
    except DataError as error:
        figure = _note(f"There is nothing to show: {error}.")
    meaning = "A visit runs from a symbol's first event to the next different one."
    if log.times is None and (np.diff(log.codes) == 0).mean() < 0.05:
        figure = (
            "<p>The log has no times, and few symbols repeat, so most visits are one event.</p>"
        )
    return _section("How long a visit lasts", _note(meaning), figure)


def _models(result: Comparison) -> str:
    names = ("model", "bits", "behind", "tied", "top_1", "top_5", "parameters", "fit_seconds")
    return html_table([{name: row[name] for name in names} for row in result.rows])


def _surprising(log: Sequences, model: Model, progress: Callable[[str], None]) -> str:
    """Each half is judged by a model of the other."""
    progress("looking for surprises")
    is_cut = len(log) < 20 and log.n_events > _LONG
    if is_cut:
        log = log.blocks(min(_LONG, log.n_events // 20))
    log, found = log[log.lengths > 0], []
    halves = np.random.default_rng(0).permutation(len(log)) % 2
    for half in (0, 1) if len(log) > 1 else ():
        judge, judged = model._blank_like().fit(log[halves != half]), log[halves == half]
        numbers = np.flatnonzero(halves == half)
        bits = row_sums(judge._fitted().surprises(judged), judged.offsets)
        excess = (bits - judged.lengths * bits.sum() / judged.n_events) / (judged.lengths + _PRIOR)
        top = np.argsort(-excess, kind="stable")[:10]
        for row, (*_, reason) in zip(
            top, odd_steps(judge, judged[top], with_ends=True), strict=True
        ):
            name = numbers[row] if log.names is None else log.names[numbers[row]]
            record = {
                "sequence": short(name) + f", stretch {numbers[row] + 1}" * is_cut,
                "events": int(judged.lengths[row]),
                "bits_per_event": f"{bits[row] / judged.lengths[row]:.1f}",
                "oddest_step": short(reason, 160),
            }
            found.append((-excess[row], record))
    found.sort(key=lambda each: each[0])
    method = f"Of {counted(len(log), 'sequence')}, each judged by a model that has not seen it."
    table = html_table([record for _, record in found[:10]])
    return _section("The most surprising sequences", _note(method), table)


def _section(heading: str, *parts: str) -> str:
    return f"<section><h2>{heading}</h2>{''.join(parts)}</section>"


def _note(text: str) -> str:
    return f'<p class="note">{_text(text)}</p>'


def _text(text: str) -> str:
    return html.escape(printable(text))


def _svg(figure: Figure) -> str:
    """Text stays text, so the browser's fonts draw what Matplotlib's lack."""
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ensue"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(
            drawn := io.StringIO(),
            format="svg",
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
    return drawn.getvalue()[drawn.getvalue().index("<svg") :]
