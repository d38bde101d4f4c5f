"""EM over the distinct windows, accelerated as in Varadhan and Roland's SQUAREM.

The parameters are one vector: each cell's probability, and then each lag's weight. With a prior,
a row's cells sum to less than 1, and what they leave is for the symbols never seen after it.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import kernel, prefetch, unsigned
from ensue.models.mixture.cells import Cells

TOLERANCE = 1e-8  # nats for each event: a step that gains less may be the last
CERTAINTY = 1e-4  # nats for each event, within which the optimum must be proven where it can be

_TINY = 1e-100


class Problem(NamedTuple):
    cells: Cells
    starts: Integers  # of the rows that have cells, and then of the weights, and the end
    prior: Floats  # pseudo-counts for each parameter
    unseen: Floats  # and for each of those groups, for its symbols that have no cell
    is_fixed: Array  # for each group


@dataclass
class Climb:
    """One run, from one start. Its objective never falls."""

    problem: Problem
    point: Floats
    objectives: list[float] = field(default_factory=list)
    gradient: Floats = field(init=False)  # of the log-likelihood
    _boldest: float = 4.0

    def __post_init__(self) -> None:
        objective, self.gradient = self._evaluate(self.point)
        self.objectives.append(objective)

    @property
    def has_stalled(self) -> bool:
        gain = self.objectives[-1] - self.objectives[-2] if len(self.objectives) > 1 else math.inf
        return gain <= TOLERANCE * self.problem.cells.counts.sum()

    def step(self) -> None:
        """Take two EM steps, leap along their trend, and keep the leap only if it is better."""
        first = self._maximise(self.point, self.gradient)
        objective, gradient = self._evaluate(first)
        second = self._maximise(first, gradient)
        leap = np.empty_like(first)
        stride = _extrapolate(self.point, first, second, self._boldest, leap)
        _normalise(leap, second, self.problem.starts, self.problem.is_fixed)
        leap = self._maximise(leap, self._evaluate(leap)[1])
        candidate = leap, *self._evaluate(leap)
        if candidate[1] >= objective:
            self._boldest *= 3 if stride == self._boldest else 1
        else:
            self._boldest = max(stride / 3, 1)
            candidate = second, *self._evaluate(second)
        if candidate[1] >= self.objectives[-1]:  # which only rounding can deny
            self.point, objective, self.gradient = candidate
        self.objectives.append(max(candidate[1], self.objectives[-1]))

    def _evaluate(self, point: Floats) -> tuple[float, Floats]:
        cells, starts, prior, unseen, is_fixed = self.problem
        gradient = np.zeros(len(point))
        objective = _expect(cells.of_windows, cells.counts, point, gradient)
        if len(prior):
            objective += _log_prior(point, starts, prior, unseen, is_fixed)
        return objective, gradient

    def _maximise(self, point: Floats, gradient: Floats) -> Floats:
        _, starts, prior, unseen, is_fixed = self.problem
        counts = point * gradient + prior if len(prior) else point * gradient
        _share_out(counts, point, starts, unseen, is_fixed)
        return counts


def shortfall(climb: Climb) -> float:
    """For plain MTDg: the most nats by which the global optimum can be better.

    Its likelihood is concave in weight times probability, so it lies below its tangent plane. The
    plane is highest where one lag has all the weight, and each of its rows one symbol.
    """
    cells, starts, _, _, is_fixed = climb.problem
    n_cells, n_events = len(cells.rows), cells.counts.sum()
    slopes, rows = climb.gradient[:n_cells], starts[:-2]
    fixed = np.add.reduceat(slopes * climb.point[:n_cells], rows)
    best = np.where(is_fixed[:-1], fixed, np.maximum.reduceat(slopes, rows))
    lags = cells.rows[rows] // cells.width
    highest = (np.bincount(lags, best) / climb.point[n_cells:]).max()
    return float(max(n_events * math.log(highest / n_events), 0))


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
def _log_prior(
    point: Floats, starts: Integers, prior: Floats, unseen: Floats, is_fixed: Array
) -> float:
    """Relative to the prior's own mode."""
    total = 0.0
    for group in range(len(is_fixed)):
        if not is_fixed[group]:
            strength, left = unseen[group] + prior[starts[group] : starts[group + 1]].sum(), 1.0
            for place in range(starts[group], starts[group + 1]):
                total += prior[place] * math.log(point[place] * strength / prior[place])
                left -= point[place]
            if unseen[group]:
                total += unseen[group] * math.log(max(left, _TINY) * strength / unseen[group])
    return total


@kernel
def _share_out(
    counts: Floats, old: Floats, starts: Integers, unseen: Floats, is_fixed: Array
) -> None:
    for group in range(len(is_fixed)):
        total = unseen[group] + counts[starts[group] : starts[group + 1]].sum()
        for place in range(starts[group], starts[group + 1]):
            counts[place] = old[place] if is_fixed[group] else max(counts[place] / total, _TINY)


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


@kernel
def _normalise(point: Floats, like: Floats, starts: Integers, is_fixed: Array) -> None:
    """Give each group the sum that it has in another point."""
    for group in range(len(is_fixed)):
        span = slice(starts[group], starts[group + 1])
        scale = like[span].sum() / point[span].sum()
        for place in range(starts[group], starts[group + 1]):
            point[place] *= scale
