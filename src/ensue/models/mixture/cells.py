"""The steps that the windows hold, numbered as the parameters that EM estimates."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers, running_total
from ensue.counts.windows import Windows
from ensue.data.alphabet import GAP, START

N_MARKS = -START  # rows that come before the first symbol's


class Cells(NamedTuple):
    """A cell is a step from a row to a symbol. The cells of a row are together."""

    of_windows: Codes  # (windows, lags)
    counts: Floats  # of each window
    rows: Integers  # of each cell
    following: Codes
    is_gap: Array  # of each cell: its row is for an unknown past, and is not estimated
    width: int  # rows in a matrix
    n_matrices: int

    def shared_by(self, weights: Floats) -> Array:
        """Each cell's events, if each event is shared among the lags by their weights."""
        return np.bincount(self.of_windows.ravel(), np.outer(self.counts, weights).ravel())


class Estimate(NamedTuple):
    weights: Floats  # per lag
    strengths: Floats  # of the prior, per matrix
    events: Floats  # per cell
    objectives: list[float]
    converged: bool


def rows_per_matrix(n_symbols: int) -> int:
    """The start, an unknown past, each symbol, and a new one."""
    return N_MARKS + n_symbols + 1


def cells_of(windows: Windows, n_symbols: int, per_lag: bool) -> Cells:
    """At order 0, the one lag is always unknown."""
    order, width = windows.layout.order, rows_per_matrix(n_symbols)
    events = windows.column(order)
    lags = [windows.column(lag) for lag in range(order)] or [np.full(len(events), GAP)]
    of_windows = np.empty((len(events), len(lags)), np.int32)
    keys: list[Integers] = []
    for matrix, group in enumerate(np.split(np.arange(len(lags)), len(lags) if per_lag else 1)):
        steps = np.column_stack(
            [(lags[n].astype(np.int64) + N_MARKS) * n_symbols + events for n in group]
        )
        distinct, numbers = _numbered(steps.ravel(), width * n_symbols)
        of_windows[:, group] = numbers.reshape(steps.shape) + sum(map(len, keys))
        keys.append(distinct + matrix * width * n_symbols)
    rows, following = np.divmod(np.concatenate(keys), n_symbols)
    is_gap = rows % width == GAP + N_MARKS
    return Cells(
        of_windows,
        windows.counts.astype(float),
        rows,
        following.astype(np.int32),
        is_gap,
        width,
        len(keys),
    )


def _numbered(keys: Integers, n_possible: int) -> tuple[Integers, Integers]:
    if n_possible > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_present = np.bincount(keys, minlength=n_possible) > 0
    return np.flatnonzero(is_present), running_total(is_present)[keys]
