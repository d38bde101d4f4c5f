"""Undo the order of a log that was sorted, as by variant or by length.

Weights that learn in one pass would come to expect the last group, and to distrust the counts.
A log in any other order is left so, and then learning in pieces equals learning at once.
"""

import numpy as np

from ensue.arrays import Array, owners, row_sums
from ensue.data.sequences import Sequences

_FEWER = 0.8  # of the changes between neighbours that a random order would have
_DEVIATIONS = 5


def unsorted(log: Sequences) -> Sequences:
    """The log in a fixed random order, if neighbours are much more alike than chance allows."""
    if len(log) < _DEVIATIONS**2:
        return log
    lengths = np.diff(log.offsets)
    heads = log.beginnings(np.full(len(log), 16))
    places = np.arange(len(heads.codes)) - heads.offsets[owners(heads.offsets)]
    mixed = (heads.codes + 2) * np.random.default_rng(0).integers(1, 1 << 32, 16)[places]
    keys = [lengths, *(row_sums(mixed * (places < n), heads.offsets) for n in (1, 4, 16))]
    if not any(map(_is_grouped, keys)):
        return log
    return log[np.random.default_rng(0).permutation(len(log))]


def _is_grouped(keys: Array) -> bool:
    sizes = np.unique(keys, return_counts=True)[1]
    expected = len(keys) - sizes @ sizes / len(keys)
    changes = np.count_nonzero(np.diff(keys))
    return bool(changes < min(_FEWER * expected, expected - _DEVIATIONS * np.sqrt(expected)))
