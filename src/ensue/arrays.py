"""Array types, and the few array idioms that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensue.errors import whole_number

Array = NDArray[Any]
Codes = NDArray[np.int32]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def running_total(values: Any, dtype: type = np.int64) -> Array:
    """The sums of the first 0, 1, ..., n values. For lengths, these are the offsets."""
    totals: Array = np.zeros(len(values) + 1, dtype)
    np.cumsum(values, out=totals[1:])
    return totals


def owners(offsets: Array) -> Integers:
    """For each element of a ragged array, the row that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ragged_range(starts: Array, lengths: Array) -> Integers:
    """The ranges from each start, of each length, joined."""
    offsets = running_total(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def row_sums(values: Array, offsets: Array) -> Array:
    """The sum of each row of a ragged array. An empty row sums to 0."""
    filled = np.flatnonzero(np.diff(offsets))
    sums = np.zeros(len(offsets) - 1, np.result_type(values, np.int64))
    sums[filled] = np.add.reduceat(values, offsets[filled], dtype=sums.dtype)
    return sums


def seeded(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0))
