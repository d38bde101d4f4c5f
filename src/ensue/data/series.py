"""`discretize`: from prices or other measurements to symbols for training and testing."""

import os
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.data.containers import is_table, names_a_file
from ensue.data.discretizing import split_by_time
from ensue.data.files import read
from ensue.data.sequences import Sequences
from ensue.errors import DataError, fraction


class Discretized(NamedTuple):
    train: Sequences
    test: Sequences  # it opens with a gap, since it continues the training part
    cuts: list[float]  # a change that equals a cut point belongs to the bin below


def discretize(
    data: Any,
    value: str | None = None,
    by: str = "deviations",
    *,
    train: float = 0.85,
    **options: Any,
) -> Discretized:
    """Label each change in a series by its size, counted from the middle bin.

    `data` is numbers, or a frame or files with the column `value`. The cut points come from the
    oldest `train` share alone: a standard deviation apart around the mean, or by "quantiles".
    The options are `read`'s, such as `time`, `bins=4`, `change="difference"` and `cuts`.

    >>> moves = discretize([10, 11, 10, 14, 13, 7, 8, 9, 30], train=0.75)
    >>> moves.train[0], moves.test[0], moves.cuts
    ([1, -1, 2, -1, -2, 1], [None, 1, 2], [-3.37, -0.33, 2.70])
    """
    train = fraction("train", train)
    if options.get("cuts") is None and options.get("like") is None:
        options |= {"discretize": by, "train": train}
    files = data if isinstance(data, list | tuple) else [data]
    if isinstance(data, str | os.PathLike) or (len(files) and all(map(names_a_file, files))):
        log = read(data, value, **options)
    else:
        log = Sequences.from_frame(_as_table(data), value, **options)
    if not (cuts := (log.columns or {}).get("cuts")):
        raise DataError("the model in like= was not fitted on discretized numbers")
    return Discretized(*split_by_time(log, train), cuts)


def _as_table(data: Any) -> Any:
    if hasattr(data, "iloc"):  # pandas keeps dates in its index
        frame = data.to_frame(data.name or "value") if data.ndim == 1 else data
        return frame.reset_index(names="time") if frame.index.dtype.kind == "M" else frame
    if is_table(data):
        return data
    try:
        [numbers] = np.array([data], float).reshape(1, len(data))
    except (TypeError, ValueError):
        raise DataError("give one series of numbers, a frame or a file") from None
    return pl.DataFrame({"value": numbers})
