"""The smoothed estimate: EM in which no event is evidence for itself.

Plain EM lets a rare step explain its own event, so it overfits even under a prior. Here each event
is shared among the lags by what the other events say of them, as in collapsed variational Bayes.
That still flatters a weak prior, since events that share a cell vouch for each other. So a fifth
of the events are held out at first, to choose the prior's strengths and when to stop.
"""

import math

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import kernel, prefetch, unsigned
from ensue.models.mixture.cells import Cells, Estimate

_TOLERANCE = 1e-4  # nats for each held-out event: the least that the last few passes must gain
_HELD_OUT = 0.2
_PATIENCE = 6  # passes
_LEAST_WEIGHT = 1e-6
_STRENGTH = 8.0  # the first guess, to which a weak prior holds
_EVENTS, _BACKGROUND, _ROW = range(3)  # of a cell, side by side to come in one load


def estimate(cells: Cells, background: Floats, max_iter: int, seed: int) -> Estimate:
    """The objective is that of the best weights and strengths so far, which are the ones kept."""
    n_lags, n_events = cells.of_windows.shape[1], cells.counts.sum()
    held = np.random.default_rng(seed).binomial(cells.counts.astype(np.int64), _HELD_OUT)
    sharing = _Sharing(cells._replace(counts=cells.counts - held), background, 1 / n_lags)
    weights, strengths = np.full(n_lags, 1 / n_lags), np.full(cells.n_matrices, _STRENGTH)
    stride, direction = np.full(cells.n_matrices, 0.7), np.zeros(cells.n_matrices)
    objectives: list[float] = []
    converged = False
    while len(objectives) < max_iter and not converged:
        objective, by_weight, by_strength = sharing.reshare(weights, strengths, held)
        if not objectives or objective >= objectives[-1]:
            best, n_passes = (weights, strengths), len(objectives) + 1
        objectives.append(max([objective, *objectives[-1:]]))
        gain = objectives[-1] - objectives[-_PATIENCE:][0]
        converged = len(objectives) >= 2 * _PATIENCE and bool(gain <= _TOLERANCE * held.sum())
        weights = weights * (by_weight / n_events) ** 2  # twice EM's step, which is slow
        weights = (weights / weights.sum()).clip(_LEAST_WEIGHT)
        weights /= weights.sum()
        uphill = np.sign(by_strength * strengths - np.log(strengths / _STRENGTH) / 25)
        stride = np.minimum(stride * np.where(uphill * direction < 0, 0.5, 1.1), 1)
        strengths, direction = (strengths * np.exp(stride * uphill)).clip(1e-2, 1e9), uphill
    sharing = _Sharing(cells, background, best[0])
    for _ in range(n_passes):
        sharing.reshare(*best, np.zeros_like(held))
    return Estimate(*best, sharing.steps[:, _EVENTS].clip(0), objectives, converged)


class _Sharing:
    """How each window's events are shared among its lags, and the sums by cell and by row."""

    def __init__(self, cells: Cells, background: Floats, weights: Floats | float) -> None:
        self._cells, self._shares = cells, np.full(cells.of_windows.shape, weights, np.float32)
        events, rows = cells.shared_by(self._shares[0]), np.where(cells.is_gap, -1, cells.rows)
        self.steps = np.column_stack([events, background[cells.following], rows])
        self._totals = np.bincount(cells.rows, events)

    def reshare(
        self, weights: Floats, strengths: Floats, held: Integers
    ) -> tuple[float, Floats, Floats]:
        """One pass. Returns the objective, and the gradients by the weights and the strengths."""
        slopes, by_lag = np.zeros((4, len(weights))), np.resize(strengths, len(weights))
        windows = self._cells.of_windows, self._cells.counts, held, self._shares
        objective = _reshare(*windows, self.steps, self._totals, weights, by_lag, slopes)
        return objective, slopes[0], slopes[1].reshape(len(strengths), -1).sum(axis=1)


@kernel
def _reshare(
    cells: Codes,
    counts: Floats,
    held: Integers,
    shares: Array,
    steps: Floats,
    totals: Array,
    weights: Floats,
    strengths: Floats,
    slopes: Floats,
) -> float:
    """Returns the held-out log-likelihood. Two rows of `slopes` get gradients; two are scratch."""
    n_lags, last = unsigned(len(weights)), unsigned(len(counts) - 1)
    by_weight, by_strength, chances, pulls = slopes[0], slopes[1], slopes[2], slopes[3]
    objective = 0.0
    for window in range(unsigned(len(counts))):
        for is_counted in False, True:
            chance, count = 0.0, counts[window] if is_counted else held[window]
            if not count:
                continue
            for lag in range(n_lags):
                prefetch(steps, cells[min(window + unsigned(4), last), lag])
                step, own = steps[unsigned(cells[window, lag])], shares[window, lag] * is_counted
                chances[lag], pulls[lag] = step[_BACKGROUND], 0.0
                if step[_ROW] >= 0:
                    unit = 1 / (max(totals[unsigned(step[_ROW])] - own, 0) + strengths[lag])
                    others = max(step[_EVENTS] - own, 0)
                    chances[lag] = (others + strengths[lag] * step[_BACKGROUND]) * unit
                    pulls[lag] = (step[_BACKGROUND] - chances[lag]) * unit
                chance += weights[lag] * chances[lag]
            objective += 0.0 if is_counted else count * math.log(chance)
            for lag in range(n_lags):
                by_weight[lag] += count * chances[lag] / chance
                if not is_counted:
                    by_strength[lag] += count * weights[lag] * pulls[lag] / chance
                    continue
                step, old = steps[unsigned(cells[window, lag])], shares[window, lag]
                shares[window, lag] = weights[lag] * chances[lag] / chance
                change = count * (np.float64(shares[window, lag]) - old)
                step[_EVENTS] += change
                if step[_ROW] >= 0:
                    totals[unsigned(step[_ROW])] += change
    return objective
