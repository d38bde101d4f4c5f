"""Sparse linear systems: iteration suits a graph that mixes fast, and factoring a narrow one."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import gcrotmk, splu

from ensue.arrays import Floats
from ensue.errors import SettingError

_QUICK, _AFFORDABLE = 1e9, 1e12  # operations of a factoring


def solved(system: Any, totals: Floats) -> Floats:
    if not totals.any():
        return totals
    system, found = system.tocsr(), None
    cost = _cost_of_factoring(system)
    for n_rounds, most_cost in (0, _QUICK), (4, _AFFORDABLE), (200, 0):
        if n_rounds:
            found, _ = gcrotmk(system, totals, found, rtol=1e-10, maxiter=n_rounds, m=15, k=5)
            # Long passages leave rounding errors above the tolerance, which is then no failure.
            if np.abs(system @ found - totals).sum() <= 1e-6 * totals.sum():
                return found
        if cost <= most_cost:
            return splu(system.tocsc()).solve(totals)
    raise SettingError("this state graph is too large and mixes too slowly to be solved")


def _cost_of_factoring(system: Any) -> float:
    """By the widths of its rows once reordered."""
    links = abs(system)
    links = (links + links.T).tocsr()
    places = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    lowest = np.minimum.reduceat(np.append(places[links.indices], 0), links.indptr[:-1])
    return float(((places - lowest).clip(0).astype(float) ** 2).sum())
