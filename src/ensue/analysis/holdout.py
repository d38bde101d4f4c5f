"""Which events a comparison holds out, and in which units it resamples them."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Integers, owners
from ensue.data.alphabet import GAP
from ensue.data.sequences import Sequences
from ensue.errors import DataError

_MANY = 20  # sequences
_SHORT = 100  # events; such a sequence's last fifth is unlike the rest of it
_BLOCKS = 20
_LEAST = 10  # held-out events


class Holdout(NamedTuple):
    train: Sequences
    test: Sequences  # with the past of the held-out events
    is_scored: Array  # for each code of `test`
    units: Integers  # for each scored event: its sequence or block
    description: str


def hold_out(log: Sequences, random: np.random.Generator) -> Holdout:
    """About a fifth of the events: whole sequences if that can be, else the end of each."""
    if log.n_events:
        log = Sequences(log, alphabet=log.symbols)[log.lengths > 0]
        holdout = _whole_sequences(log, random) or _last_fifths(log)
        if len(holdout.units) >= _LEAST:
            return holdout
    raise DataError(
        f"there are too few events to compare models on ({log.n_events:,}); "
        f"about a fifth is held out, and that must be at least {_LEAST}"
    )


def _whole_sequences(log: Sequences, random: np.random.Generator) -> Holdout | None:
    """One is drawn from each five, as every fifth could be every Friday."""
    lengths, is_held = log.lengths, np.zeros(len(log), bool)
    fives = np.arange(len(log) // 5) * 5
    is_held[fives + random.integers(5, size=len(fives))] = True
    is_suited = len(log) >= _MANY or lengths.mean() < _SHORT or log.alphabet.ends
    if not (is_suited and 0.05 <= lengths[is_held].sum() / lengths.sum() <= 0.5):
        return None
    test = log[is_held]
    is_scored = test.codes != GAP
    units = owners(test.offsets)[is_scored] if len(log) >= _MANY else _blocks(is_scored)
    return Holdout(log[~is_held], test, is_scored, units, "one sequence in five")


def _last_fifths(log: Sequences) -> Holdout:
    """No `END` is then left to train on, so none is scored."""
    lengths, sequence = np.diff(log.offsets), owners(log.offsets)
    kept = lengths - np.maximum(lengths // 5, log.alphabet.ends)
    is_late = np.arange(len(sequence)) >= (log.offsets[:-1] + kept)[sequence]
    is_scored = is_late & log.is_label()
    description = "the last fifth of each sequence"
    return Holdout(log.beginnings(kept), log, is_scored, _blocks(is_scored), description)


def _blocks(is_scored: Array) -> Integers:
    n_scored = int(is_scored.sum())
    return np.arange(n_scored) * min(_BLOCKS, n_scored) // max(n_scored, 1)
