"""The exact search, by branch and bound.

A cause's row depends only on the set of causes that are not ranked above it. So a dynamic program
over those sets bounds what the rest of a ranking can score. To make the bound tight, it also cuts
the levels into bands: a row may take its best level within a band, and bands may not rise.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import helper, kernel
from ensue.errors import SettingError
from ensue.models.maxchain.alignment import Levels, align, loss, peak
from ensue.models.maxchain.evidence import SYMBOL, TIMES, Evidence, Tally, occurring
from ensue.models.maxchain.rows import Prior, Rows, set_row
from ensue.parallel import spans

MAX_EXACT = 16  # causes

_MOST_CELLS = 1 << 24  # sets times next symbols
_MOST_BRANCHES = 200_000
_BANDS = 160
_SLACK = 1e-7  # nats; anything less may be rounding


class _Sets(NamedTuple):
    """A set of causes is a bit mask, and a cause is numbered by its bit."""

    within: Integers  # (sets, next symbols): the counts of the windows that hold no other cause
    edges: Floats  # of the bands
    bounds: Floats  # (sets, bands): the most that a set scores with no level above the band
    rows: Rows  # the row that each cause was last given
    tally: Tally
    prior: Prior


def exact(evidence: Evidence, prior: Prior) -> Codes:
    """The ranking with the highest aligned score."""
    causes = occurring(evidence)
    symbols, following = np.unique(evidence.outcomes[:, SYMBOL], return_inverse=True)
    if len(causes) > MAX_EXACT or len(symbols) << len(causes) > _MOST_CELLS:
        most = (
            MAX_EXACT if len(causes) > MAX_EXACT else (_MOST_CELLS // len(symbols)).bit_length() - 1
        )
        raise SettingError(
            f"search='exact' ranks at most {most} symbols, and there are {len(causes):,}; "
            "use search='auto'"
        )
    within = _counts_within(evidence, causes, following, len(symbols))
    prior = prior._replace(background=prior.background[symbols], tolls=prior.tolls[causes])
    edges = _band_edges(within, len(causes), prior)
    rows = Rows.with_room(np.full(len(causes), len(symbols)))
    bounds = np.zeros((len(within), len(edges) - 1))
    sets = _Sets(within, edges, bounds, rows, Tally.empty(len(symbols)), prior)
    for span in spans(len(within), 1024):
        _fill_bounds(sets, max(span.start, 1), span.stop, np.empty(len(edges) - 1))
    search = _BranchAndBound(sets)
    search.extend([], len(within) - 1, np.zeros(len(edges) - 1))
    return np.append(causes[search.best_ranking], np.delete(causes, search.best_ranking))


class _BranchAndBound:
    def __init__(self, sets: _Sets) -> None:
        self.sets, self.levels = sets, Levels.with_room(MAX_EXACT)
        self.best = -np.inf
        self.best_ranking: list[int] = []
        self.visited: set[tuple[int, bytes]] = set()

    def extend(self, ranking: list[int], remaining: int, reached: Floats) -> None:
        """`reached` is the most that the ranking so far scores with no level below each band."""
        sets, values, options = self.sets, np.empty(len(reached)), []
        lost = align(sets.rows, np.array(ranking, np.int32), 0.0, 1.0, self.levels)
        value = sets.rows.scores[ranking].sum() - lost
        if value + sets.bounds[remaining, -1] <= self.best + _SLACK:
            return
        if not self._is_new(ranking, remaining):
            return
        for cause in range(len(sets.rows.lengths)):
            if remaining >> cause & 1 and _row_values(sets, remaining, cause, values):
                extended = np.maximum.accumulate((reached + values)[::-1])[::-1]
                bound = (extended + sets.bounds[remaining ^ 1 << cause]).max()
                options.append((round(bound, 8), peak(sets.rows, cause), -cause, extended))
        if not options:  # the causes left decide nothing
            self.best, self.best_ranking = value, ranking
        for bound, _, negated, extended in sorted(options, reverse=True):
            if bound > self.best + _SLACK:
                _row_values(sets, remaining, -negated, values)  # a deeper call replaced its row
                self.extend([*ranking, -negated], remaining ^ 1 << -negated, extended)

    def _is_new(self, ranking: list[int], remaining: int) -> bool:
        """Rankings that put the same rows at the same levels have the same futures."""
        rows = self.sets.rows
        placed = sorted(
            (round(level, 11), *rows.weights[rows.starts[cause] :][: rows.lengths[cause]].tolist())
            for cause, level in zip(ranking, self.levels.levels.tolist(), strict=False)
        )
        scored = repr((placed, round(rows.scores[ranking].sum(), 8)))
        n_visited = len(self.visited)
        self.visited.add((remaining, hashlib.sha256(scored.encode()).digest()))
        if n_visited > _MOST_BRANCHES:
            raise SettingError("search='exact' finds too many rankings that tie; use search='auto'")
        return len(self.visited) > n_visited


def _counts_within(evidence: Evidence, causes: Codes, following: Integers, width: int) -> Integers:
    bits = np.zeros(len(evidence.starts), np.int32)  # the last is NOBODY's
    bits[causes] = 1 << np.arange(len(causes))
    within = np.zeros((1 << len(causes), width), np.int64)
    np.add.at(within, (bits[evidence.causes].sum(axis=1), following), evidence.outcomes[:, TIMES])
    for cause in range(len(causes)):
        halves = within.reshape(-1, 2, width << cause)
        halves[:, 1] += halves[:, 0]
    return within


def _band_edges(within: Integers, n_causes: int, prior: Prior) -> Floats:
    """Quantiles of the peaks of random rankings, so that bands are narrow where rows are many."""
    n_rankings = min(256, (1 << 18) // within.shape[1] + 1)
    rankings = np.random.default_rng(0).random((n_rankings, n_causes)).argsort()
    below = np.cumsum(1 << rankings, axis=1)
    counts = within[below] - within[below - (1 << rankings)]
    counts = counts[counts.any(axis=2)]
    peaks = (counts.max(axis=1) - prior.discount) / (counts.sum(axis=1) + prior.strength)
    quantiles = np.quantile(peaks, np.linspace(0, 1, _BANDS)) if len(peaks) else []
    return np.unique([*quantiles, *np.linspace(0, 1, 33)])


@helper
def _load_row(sets: _Sets, remaining: int, cause: int) -> None:
    n_seen = 0
    for symbol in range(sets.within.shape[1]):
        count = sets.within[remaining, symbol] - sets.within[remaining ^ 1 << cause, symbol]
        sets.tally.counts[symbol], sets.tally.seen[n_seen] = count, symbol
        n_seen += count > 0
    set_row(sets.rows, cause, sets.tally, n_seen, sets.prior)


@kernel
def _row_values(sets: _Sets, remaining: int, cause: int, out: Floats) -> bool:
    """A cause's best score in each band if it ranks next. Returns whether it decides a window."""
    _load_row(sets, remaining, cause)
    for band in range(len(out)):
        out[band] = 0
        if sets.rows.lengths[cause]:
            level = min(max(peak(sets.rows, cause), sets.edges[band]), sets.edges[band + 1])
            out[band] = sets.rows.scores[cause] - loss(sets.rows, cause, level)
    return sets.rows.lengths[cause] > 0


@kernel
def _fill_bounds(sets: _Sets, first: int, stop: int, values: Floats) -> None:
    for remaining in range(first, stop):
        bounds = sets.bounds[remaining]
        bounds[:] = -np.inf
        for cause in range(len(sets.rows.lengths)):
            if remaining >> cause & 1:
                _row_values(sets, remaining, cause, values)
                rest, best = sets.bounds[remaining ^ 1 << cause], -np.inf
                for band in range(len(values)):
                    best = max(best, values[band] + rest[band])
                    bounds[band] = max(bounds[band], best)
