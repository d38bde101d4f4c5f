"""From counts to a fitted mixture."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Floats, running_total
from ensue.counts.counts import Counts
from ensue.models import smoothing
from ensue.models.mixture import em
from ensue.models.mixture.cells import Cells, cells_of
from ensue.models.mixture.tables import Mixture
from ensue.models.mixture.tuning import tune

_TRIAL_STEPS = 6  # from each start, before the best goes on alone


class Fit(NamedTuple):
    mixture: Mixture
    objectives: Floats
    converged: bool


def learn(counts: Counts, per_lag: bool, is_smoothed: bool, max_iter: int) -> Fit:
    cells = cells_of(counts.windows, len(counts.alphabet), per_lag)
    n_lags = cells.of_windows.shape[1]
    n_matrices = n_lags if per_lag else 1
    background = smoothing.frequencies(counts, is_smoothed)
    if is_smoothed:
        weights, strengths, shares = tune(cells, background, n_matrices)
        starts = [(weights, shares)]
    else:
        strengths = np.zeros(n_matrices)
        starts = [(w, _shared_by(cells, w)) for w in _starting_weights(n_lags, n_matrices)]
    problem = _problem(cells, background, strengths)
    climbs = [em.Climb(problem, _point(problem, background, *start)) for start in starts]
    for climb in climbs if len(climbs) > 1 else ():
        for _ in range(min(_TRIAL_STEPS, max_iter)):
            climb.step()
    climb = max(climbs, key=lambda each: each.objectives[-1])
    is_provable = n_matrices == n_lags and not is_smoothed

    def has_converged() -> bool:
        certainty = em.CERTAINTY * counts.n_events
        return climb.has_stalled and (not is_provable or em.shortfall(climb) <= certainty)

    while len(climb.objectives) <= max_iter and not has_converged():
        climb.step()
    mixture = _mixture(climb, background, strengths)
    return Fit(mixture, np.array(climb.objectives), has_converged())


def _starting_weights(n_lags: int, n_matrices: int) -> list[Floats]:
    """With one matrix for all lags there are local optima, so each lag gets to lead once."""
    even = np.full(n_lags, 1 / n_lags)
    return [even] if n_matrices == n_lags else [even, *(0.2 * even + 0.8 * np.eye(n_lags))]


def _shared_by(cells: Cells, weights: Floats) -> Array:
    return np.bincount(cells.of_windows.ravel(), np.outer(cells.counts, weights).ravel())


def _problem(cells: Cells, background: Floats, strengths: Floats) -> em.Problem:
    n_cells, n_lags = len(cells.rows), cells.of_windows.shape[1]
    firsts = np.flatnonzero(np.diff(cells.rows, prepend=-1))
    starts = np.append(firsts, [n_cells, n_cells + n_lags])
    is_fixed = np.append(cells.is_gap[firsts], strengths.any())  # tuning has set the weights
    if not strengths.any():
        return em.Problem(cells, starts, np.zeros(0), np.zeros(len(is_fixed)), is_fixed)
    strength, expected = strengths[cells.rows // cells.width], background[cells.following]
    unseen = strength[firsts] * (1 - np.add.reduceat(expected, firsts))
    unseen = np.append(unseen * (unseen > 1e-12 * strength[firsts]), 0)
    return em.Problem(cells, starts, np.pad(strength * expected, (0, n_lags)), unseen, is_fixed)


def _point(problem: em.Problem, background: Floats, weights: Floats, shares: Floats) -> Floats:
    cells, starts = problem.cells, problem.starts[:-1]
    counts = shares + problem.prior[: len(shares)] if len(problem.prior) else shares
    totals = np.add.reduceat(counts, starts[:-1]) + problem.unseen[:-1]
    chances = counts / np.repeat(totals, np.diff(starts))
    return np.append(np.where(cells.is_gap, background[cells.following], chances), weights)


def _mixture(climb: em.Climb, background: Floats, strengths: Floats) -> Mixture:
    """One more EM step, kept as counts. A step that has all but vanished is dropped."""
    cells, n_rows = climb.problem.cells, len(strengths) * climb.problem.cells.width
    events = np.round((climb.point * climb.gradient)[: len(cells.rows)], 9)
    kept = (events > 0) & ~cells.is_gap
    starts = running_total(np.bincount(cells.rows[kept], minlength=n_rows))
    weights = climb.point[len(cells.rows) :]
    return Mixture(weights, strengths, starts, cells.following[kept], events[kept], background)
