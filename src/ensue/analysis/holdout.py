"""Which events a comparison holds out, and in which units it resamples them."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Integers, owners, row_sums
from ensue.data.alphabet import GAP
from ensue.data.sequences import Sequences
from ensue.errors import DataError

_MANY = 20  # sequences, from which on whole ones are held out
_BLOCKS = 20
_LEAST = 10  # held-out events


class Holdout(NamedTuple):
    train: Sequences
    test: Sequences  # with the past of the held-out events
    is_scored: Array  # for each code of `test`
    units: Integers  # for each scored event: its sequence or block
    description: str


def hold_out(log: Sequences) -> Holdout:
    """Every fifth sequence; or with few, the last fifth of each. The alphabet is all the log's."""
    log = Sequences(log, alphabet=log.symbols)[log.lengths > 0] if log.n_events else log
    if len(log) >= _MANY:
        is_held = np.arange(len(log)) % 5 == 4
        test = log[is_held]
        is_scored = test.codes != GAP
        units = owners(test.offsets)[is_scored]
        holdout = Holdout(log[~is_held], test, is_scored, units, "every fifth sequence")
    else:
        sequence, lengths = owners(log.offsets), np.diff(log.offsets)
        is_late = np.arange(len(sequence)) >= (log.offsets[1:] - lengths // 5)[sequence]
        offsets = np.append(0, np.cumsum(row_sums(~is_late, log.offsets)))
        train = Sequences.from_codes(log.codes[~is_late], offsets, log.alphabet)
        is_scored = is_late & (log.codes != GAP)
        n_scored = int(is_scored.sum())
        units = np.arange(n_scored) * min(_BLOCKS, n_scored) // max(n_scored, 1)
        holdout = Holdout(train, log, is_scored, units, "the last fifth of each sequence")
    if len(holdout.units) < _LEAST:
        raise DataError(
            f"{log.n_events:,} events are too few to compare models on; "
            f"at least {_LEAST} must be held out, which is a fifth"
        )
    return holdout
