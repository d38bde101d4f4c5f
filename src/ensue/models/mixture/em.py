"""Maximum likelihood by EM over the distinct windows, accelerated as in SQUAREM.

SQUAREM is by Varadhan and Roland. The parameters are one vector: each cell's probability, and
then each lag's weight. Each row's cells, and the weights, are a *group* that sums to 1.
"""

import math

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import kernel, prefetch, unsigned
from ensue.models.mixture.cells import Cells, Estimate

_TOLERANCE = 1e-10  # nats for each event: a step that gains less may be the last
_CERTAINTY = 1e-5  # nats for each event, within which the optimum must be proven where it can be
_TRIAL_STEPS = 6  # from each start, before the best goes on alone
_VANISHED = 1e-9  # a weight that EM would take for ever to bring to 0
_TINY = 1e-100


def estimate(cells: Cells, frequencies: Floats, max_iter: int) -> Estimate:
    n_lags = cells.of_windows.shape[1]
    even, is_concave = np.full(n_lags, 1 / n_lags), cells.n_matrices == n_lags
    climbs = [_Climb(cells, frequencies, even)]
    if not is_concave:  # there are local optima, so each lag gets to lead once
        climbs += [_Climb(cells, frequencies, 0.2 * even + 0.8 * lead) for lead in np.eye(n_lags)]
        for climb in climbs * min(_TRIAL_STEPS, max_iter):
            climb.step()
    climb = max(climbs, key=lambda each: each.objectives[-1])

    def is_proven() -> bool:
        return climb.shortfall() <= _CERTAINTY if is_concave else climb.has_stalled()

    while len(climb.objectives) <= max_iter and not (climb.has_stalled() and is_proven()):
        climb.step()
    events, weights = (climb.point * climb.gradient)[:-n_lags], climb.point[-n_lags:]
    weights = weights * (weights > _VANISHED)
    weights /= weights.sum()
    return Estimate(weights, np.zeros(cells.n_matrices), events, climb.objectives, is_proven())


class _Climb:
    """One run, from one start."""

    def __init__(self, cells: Cells, frequencies: Floats, weights: Floats) -> None:
        self._cells, self._n_events, self._boldest = cells, cells.counts.sum(), 4.0
        firsts, n_cells = np.flatnonzero(np.diff(cells.rows, prepend=-1)), len(cells.rows)
        self._starts = np.append(firsts, [n_cells, n_cells + len(weights)])
        self._is_fixed = np.append(cells.is_gap[firsts], False)
        fixed = np.append(frequencies[cells.following], weights)
        self.point = self._shared_out(np.append(cells.shared_by(weights), weights), fixed)
        objective, self.gradient = self._evaluate(self.point)
        self.objectives = [objective]

    def step(self) -> None:
        """Take two EM steps, leap along their trend, and keep the leap only if it is better."""
        first = self._shared_out(self.point * self.gradient, self.point)
        least, gradient = self._evaluate(first)
        second, leap = self._shared_out(first * gradient, first), np.empty_like(first)
        stride = _extrapolate(self.point, first, second, self._boldest, leap)
        leap = self._shared_out(leap, second)
        point = self._shared_out(leap * self._evaluate(leap)[1], leap)
        objective, gradient = self._evaluate(point)
        if objective >= least:
            self._boldest *= 3 if stride == self._boldest else 1
        else:
            self._boldest, point = max(stride / 3, 1), second
            objective, gradient = self._evaluate(point)
        if objective < self.objectives[-1]:  # by rounding, at the very top
            objective, point, gradient = self.objectives[-1], self.point, self.gradient
        self.point, self.gradient = point, gradient
        self.objectives.append(objective)

    def has_stalled(self) -> bool:
        gain = self.objectives[-1] - self.objectives[-2] if len(self.objectives) > 1 else math.inf
        return bool(gain <= _TOLERANCE * self._n_events)

    def shortfall(self) -> float:
        """With a matrix for each lag: the most nats per event by which any fit can be better.

        The likelihood is then concave in weight times probability, so it lies below its tangent
        plane. That is highest where one lag has all the weight, and each of its rows one symbol.
        """
        rows, n_cells = self._starts[:-2], len(self._cells.rows)
        slopes = self.gradient[:n_cells]
        fixed = np.add.reduceat(slopes * self.point[:n_cells], rows)
        best = np.where(self._is_fixed[:-1], fixed, np.maximum.reduceat(slopes, rows))
        by_lag = np.bincount(self._cells.rows[rows] // self._cells.width, best)
        return math.log((by_lag / self.point[n_cells:]).max() / self._n_events)

    def _evaluate(self, point: Floats) -> tuple[float, Floats]:
        gradient = np.zeros(len(point))
        return _expect(self._cells.of_windows, self._cells.counts, point, gradient), gradient

    def _shared_out(self, amounts: Floats, fixed: Floats) -> Floats:
        _share_out(amounts, fixed, self._starts, self._is_fixed)
        return amounts


@kernel
def _share_out(amounts: Floats, fixed: Floats, starts: Integers, is_fixed: Array) -> None:
    for group in range(len(is_fixed)):
        total = amounts[starts[group] : starts[group + 1]].sum()
        for place in range(starts[group], starts[group + 1]):
            amounts[place] = fixed[place] if is_fixed[group] else max(amounts[place] / total, _TINY)


@kernel
def _expect(cells: Codes, counts: Floats, point: Floats, gradient: Floats) -> float:
    """The log-likelihood and its gradient."""
    n_lags, last = unsigned(cells.shape[1]), len(counts) - 1
    first_weight, is_large = unsigned(len(point)) - n_lags, len(point) > 1 << 16
    total, product = 0.0, 1.0
    for window in range(unsigned(len(counts))):
        chance = 0.0
        for lag in range(n_lags):
            if is_large:
                prefetch(point, cells[min(window + unsigned(4), unsigned(last)), lag])
                prefetch(gradient, cells[min(window + unsigned(4), unsigned(last)), lag])
            chance += point[first_weight + lag] * point[unsigned(cells[window, lag])]
        share = counts[window] / chance
        for lag in range(n_lags):
            cell = unsigned(cells[window, lag])
            gradient[cell] += share * point[first_weight + lag]
            gradient[first_weight + lag] += share * point[cell]
        if counts[window] > 2:
            total += counts[window] * math.log(chance)
        else:  # one log serves for many rare windows
            product *= chance * (chance if counts[window] == 2 else 1.0)
            if product < 1e-100:
                total, product = total + math.log(product), 1.0
    return total + math.log(product)


@kernel
def _extrapolate(
    start: Floats, first: Floats, second: Floats, boldest: float, out: Floats
) -> float:
    """A parameter may fall only so far, since EM is slow to raise one from near 0."""
    speed = bend = 0.0
    for n in range(len(out)):
        speed += (first[n] - start[n]) ** 2
        bend += (second[n] - 2 * first[n] + start[n]) ** 2
    stride = min(max(math.sqrt(speed / (bend + 1e-300)), 1.0), boldest)
    for n in range(len(out)):
        change = 2 * (first[n] - start[n]) + stride * (second[n] - 2 * first[n] + start[n])
        out[n] = max(start[n] + stride * change, second[n] / 8)
    return stride
