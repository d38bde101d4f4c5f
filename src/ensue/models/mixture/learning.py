"""From counts to a fitted mixture."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Floats, running_total
from ensue.counts.counts import Counts
from ensue.models import smoothing
from ensue.models.mixture import em, left_out
from ensue.models.mixture.cells import cells_of
from ensue.models.mixture.tables import Mixture


class Fit(NamedTuple):
    mixture: Mixture
    objectives: Floats
    converged: bool


def learn(counts: Counts, per_lag: bool, is_smoothed: bool, max_iter: int, seed: int) -> Fit:
    cells = cells_of(counts.windows, len(counts.alphabet), per_lag)
    order = min(counts.order, int(is_smoothed))
    background = smoothing.back_off(counts.windows, order, counts.alphabet, is_smoothed)[0]
    if is_smoothed:
        estimate = left_out.estimate(cells, background, max_iter, seed)
    else:
        estimate = em.estimate(cells, background, max_iter)
    events = np.round(estimate.events, 9)  # drops the steps that have all but vanished
    kept = (events > 0) & ~cells.is_gap
    starts = running_total(np.bincount(cells.rows[kept], minlength=cells.n_matrices * cells.width))
    rows = starts, cells.following[kept], events[kept]
    mixture = Mixture(estimate.weights, estimate.strengths, *rows, background)
    return Fit(mixture, np.array(estimate.objectives), estimate.converged)
