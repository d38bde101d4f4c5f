"""Choose the lag weights and the prior's strength by leave-one-out.

Plain EM lets a rare step explain its own event, so it trusts every lag too much. Here each event is
shared among the lags by what the other events say of them, as in collapsed variational Bayes.
"""

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.compiled import kernel, prefetch, unsigned
from ensue.models.mixture.cells import Cells

_ROUNDS = 30
_LEAST_WEIGHT = 1e-6


def tune(cells: Cells, background: Floats, n_matrices: int) -> tuple[Floats, Floats, Floats]:
    """The lag weights, each matrix's strength, and each cell's share of the events."""
    n_lags, n_events = cells.of_windows.shape[1], cells.counts.sum()
    weights, strengths = np.full(n_lags, 1 / n_lags), np.full(n_matrices, 8.0)
    shares = np.full(cells.of_windows.shape, 1 / n_lags, np.float32)
    steps = np.zeros((len(cells.rows), 3))  # a cell's events, background and row, in one load
    steps[:, 0] = np.bincount(cells.of_windows.ravel(), np.repeat(cells.counts / n_lags, n_lags))
    steps[:, 1], steps[:, 2] = background[cells.following], np.where(cells.is_gap, -1, cells.rows)
    totals = np.bincount(cells.rows, steps[:, 0])
    stride, direction = np.full(n_matrices, 0.7), np.zeros(n_matrices)
    for _ in range(_ROUNDS):
        slopes, work = np.zeros((2, n_lags)), np.empty((2, n_lags))
        by_lag = np.resize(strengths, n_lags)
        _reshare(
            cells.of_windows, cells.counts, shares, steps, totals, weights, by_lag, slopes, work
        )
        weights = weights * (slopes[0] / n_events) ** 2  # twice EM's step, which is slow
        weights = (weights / weights.sum()).clip(_LEAST_WEIGHT)
        weights /= weights.sum()
        by_strength = slopes[1].reshape(n_matrices, -1).sum(axis=1) * strengths
        uphill = np.sign(by_strength - np.log(strengths / 8) / 9)  # with a weak prior
        stride = np.minimum(stride * np.where(uphill * direction < 0, 0.5, 1.1), 1)
        strengths, direction = (strengths * np.exp(stride * uphill)).clip(1e-2, 1e9), uphill
    return weights, strengths, steps[:, 0].clip(0)


@kernel
def _reshare(
    cells: Codes,
    counts: Floats,
    shares: Array,
    steps: Floats,
    totals: Array,
    weights: Floats,
    strengths: Floats,
    slopes: Floats,
    work: Floats,
) -> None:
    """One pass. `slopes` gets the left-out likelihood's gradient by each weight and strength."""
    n_lags, last = unsigned(len(weights)), unsigned(len(counts) - 1)
    for window in range(unsigned(len(counts))):
        chance, count = 0.0, counts[window]
        for lag in range(n_lags):
            prefetch(steps, cells[min(window + unsigned(4), last), lag])
            cell, own = unsigned(cells[window, lag]), shares[window, lag]
            work[0, lag], work[1, lag] = steps[cell, 1], 0.0
            if steps[cell, 2] >= 0:
                unit = 1 / (max(totals[unsigned(steps[cell, 2])] - own, 0) + strengths[lag])
                work[0, lag] = (
                    max(steps[cell, 0] - own, 0) + strengths[lag] * steps[cell, 1]
                ) * unit
                work[1, lag] = (steps[cell, 1] - work[0, lag]) * unit
            chance += weights[lag] * work[0, lag]
        unit = 1 / chance
        for lag in range(n_lags):
            cell, old = unsigned(cells[window, lag]), shares[window, lag]
            shares[window, lag] = weights[lag] * work[0, lag] * unit
            slopes[0, lag] += count * work[0, lag] * unit
            slopes[1, lag] += count * weights[lag] * work[1, lag] * unit
            change = count * (np.float64(shares[window, lag]) - old)
            steps[cell, 0] += change
            if steps[cell, 2] >= 0:
                totals[unsigned(steps[cell, 2])] += change
