"""The smoothed estimate: EM in which no event is evidence for itself.

Plain EM lets a rare step explain its own event, so it overfits even under a prior. Here each event
is shared among the lags by what the other events say of them, as in collapsed variational Bayes.
The weights and the prior's strengths climb the same leave-one-out likelihood.
"""

import math

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.compiled import kernel, prefetch, unsigned
from ensue.models.mixture.cells import Cells, Estimate

_TOLERANCE = 1e-4  # nats for each event: the least that the last few passes must gain
_PATIENCE = 6  # passes
_LEAST_WEIGHT = 1e-6
_STRENGTH = 8.0  # the first guess, to which a weak prior holds
_EVENTS, _BACKGROUND, _ROW = range(3)  # of a cell, side by side to come in one load


def estimate(cells: Cells, background: Floats, max_iter: int) -> Estimate:
    """A pass that does not raise the objective leaves the estimate as it was."""
    n_lags, n_events = cells.of_windows.shape[1], cells.counts.sum()
    weights, strengths = np.full(n_lags, 1 / n_lags), np.full(cells.n_matrices, _STRENGTH)
    shares = np.full(cells.of_windows.shape, 1 / n_lags, np.float32)
    rows = np.where(cells.is_gap, -1, cells.rows)
    steps = np.column_stack([cells.shared_by(shares[0]), background[cells.following], rows])
    totals = np.bincount(cells.rows, steps[:, _EVENTS])
    stride, direction = np.full(cells.n_matrices, 0.7), np.zeros(cells.n_matrices)
    objectives: list[float] = []
    converged = False
    while len(objectives) < max_iter and not converged:
        slopes, by_lag = np.zeros((4, n_lags)), np.resize(strengths, n_lags)
        objective = _reshare(
            cells.of_windows, cells.counts, shares, steps, totals, weights, by_lag, slopes
        )
        if not objectives or objective > objectives[-1]:
            best = weights, strengths, steps[:, _EVENTS].clip(0)
        objectives.append(max([objective, *objectives[-1:]]))
        gain = objectives[-1] - objectives[-_PATIENCE:][0]
        converged = len(objectives) >= 2 * _PATIENCE and bool(gain <= _TOLERANCE * n_events)
        weights = weights * (slopes[0] / n_events) ** 2  # twice EM's step, which is slow
        weights = (weights / weights.sum()).clip(_LEAST_WEIGHT)
        weights /= weights.sum()
        by_strength = slopes[1].reshape(cells.n_matrices, -1).sum(axis=1) * strengths
        uphill = np.sign(by_strength - np.log(strengths / _STRENGTH) / 9)
        stride = np.minimum(stride * np.where(uphill * direction < 0, 0.5, 1.1), 1)
        strengths, direction = (strengths * np.exp(stride * uphill)).clip(1e-2, 1e9), uphill
    return Estimate(*best, objectives, converged)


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
) -> float:
    """One pass. Returns the objective, and puts its gradient by each lag's weight and strength in
    `slopes`, whose other two rows are scratch space.
    """
    n_lags, last = unsigned(len(weights)), unsigned(len(counts) - 1)
    by_weight, by_strength, chances, pulls = slopes[0], slopes[1], slopes[2], slopes[3]
    objective = 0.0
    for window in range(unsigned(len(counts))):
        chance, count = 0.0, counts[window]
        for lag in range(n_lags):
            prefetch(steps, cells[min(window + unsigned(4), last), lag])
            step, own = steps[unsigned(cells[window, lag])], shares[window, lag]
            chances[lag], pulls[lag] = step[_BACKGROUND], 0.0
            if step[_ROW] >= 0:
                unit = 1 / (max(totals[unsigned(step[_ROW])] - own, 0) + strengths[lag])
                others = max(step[_EVENTS] - own, 0)
                chances[lag] = (others + strengths[lag] * step[_BACKGROUND]) * unit
                pulls[lag] = (step[_BACKGROUND] - chances[lag]) * unit
            chance += weights[lag] * chances[lag]
        objective, unit = objective + count * math.log(chance), 1 / chance
        for lag in range(n_lags):
            step, old = steps[unsigned(cells[window, lag])], shares[window, lag]
            shares[window, lag] = weights[lag] * chances[lag] * unit
            by_weight[lag] += count * chances[lag] * unit
            by_strength[lag] += count * weights[lag] * pulls[lag] * unit
            change = count * (np.float64(shares[window, lag]) - old)
            step[_EVENTS] += change
            if step[_ROW] >= 0:
                totals[unsigned(step[_ROW])] += change
    return objective
