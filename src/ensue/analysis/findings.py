"""In words, what is odd about a sequence."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ensue.analysis.bags import Bags
from ensue.arrays import Integers, owners
from ensue.data.alphabet import END, Label
from ensue.data.sequences import Sequences
from ensue.models.base import Model
from ensue.text import counted

Facts = Iterator[tuple[str, int | None, Label, Any, str]]  # a finding's fields after the first


class Finding(NamedTuple):
    """What is oddest about a sequence."""

    p_value: float
    kind: str  # "step", "end" or "counts"
    position: int | None  # of the event, from 0; None if the trouble is that it is missing
    symbol: Label
    expected: Any  # the likeliest label there; for "counts", the usual number
    reason: str


def odd_steps(model: Model, log: Sequences, with_ends: bool = False) -> Facts:
    bits = np.where(
        log.codes < len(log.alphabet.labels) + with_ends, model._fitted().surprises(log), -1
    )
    by_surprise = np.append(np.lexsort([-bits, owners(log.offsets)]), 0)
    return _at(model, log, (by_surprise[log.offsets[:-1]] - log.offsets[:-1]).clip(0))


def odd_ends(model: Model, log: Sequences) -> Facts:
    return _at(model, log, (np.diff(log.offsets) - 1).clip(0))


def odd_counts(bags: Bags, log: Sequences) -> Facts:
    """The symbol whose share differs most from that in the most similar normal sequence."""
    counts, labels = bags.counts(log), bags.alphabet.symbols.tolist()
    usual = bags.kept[bags.nearest(counts)[1]]
    for row, events in enumerate(log):
        ours, theirs = counts[[row]].toarray()[0], usual[[row]].toarray()[0]
        gaps = np.abs(np.sqrt(ours / max(ours.sum(), 1)) - np.sqrt(theirs / max(theirs.sum(), 1)))
        code = int((gaps + (ours != theirs)).argmax())
        places = [
            n
            for n, label in enumerate(events)
            if label is not END and bags.alphabet.code(label) == code
        ]
        symbol = labels[code] if code < len(labels) else events[places[0]]
        n_usual = int(theirs[code])
        reason = (
            f"{symbol!r} occurs {counted(len(places), 'time')}, "
            f"against {n_usual:,} in the most similar normal sequence"
        )
        yield "counts", next(iter(places[n_usual:]), None), symbol, n_usual, reason


def _at(model: Model, log: Sequences, places: Integers) -> Facts:
    labels, chances = (each.tolist() for each in model.predict_top(log.beginnings(places), 1))
    for events, place, [likeliest], [chance] in zip(
        log, places.tolist(), labels, chances, strict=True
    ):
        symbol = events[place] if events else None
        ending = f"it ends after {counted(place, 'event')}"
        what = ending if symbol is END else f"event {place + 1:,} is {symbol!r}"
        reason = f"{what}, where {likeliest!r} was expected ({chance:.0%})"
        yield "end" if symbol is END else "step", place, symbol, likeliest, reason
