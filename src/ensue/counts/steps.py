"""`Steps`: how often each symbol followed each other."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Integers
from ensue.counts.counts import Counts
from ensue.data.alphabet import GAP, START, Alphabet


class Steps(NamedTuple):
    """In order of `before`, which may be `START`, and then of `after`."""

    before: Integers
    after: Integers
    counts: Integers
    alphabet: Alphabet

    @classmethod
    def summed(cls, before: Array, after: Array, counts: Array, alphabet: Alphabet) -> "Steps":
        is_step = (before != GAP) & (counts > 0)
        keys = (before[is_step].astype(np.int64) - START) * len(alphabet) + after[is_step]
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, counts[is_step]).astype(np.int64)
        return cls(keys // len(alphabet) + START, keys % len(alphabet), totals, alphabet)


def steps_of(counts: Counts) -> Steps:
    windows = counts.windows
    return Steps.summed(
        windows.column(0), windows.column(counts.order), windows.counts, counts.alphabet
    )
