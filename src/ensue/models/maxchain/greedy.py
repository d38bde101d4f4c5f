"""The greedy search: rank next the cause with the highest peak among the windows left.

Taking a window away updates its other causes in constant time, because they follow only their
total and their top symbol's count. With the runner-up's last known count, those bound the peak.
A row is counted again only when it leads and its runner-up may have overtaken.

The search runs in heats. Only causes that pass a heat's bar take part, which spares the rest any
upkeep. Entrants wait in sorted order, and go to a small heap once their bound changes.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.compiled import allocating_kernel, helper, kernel, prefetch, signed, unsigned
from ensue.models.maxchain.evidence import (
    AHEAD,
    NOBODY,
    SYMBOL,
    TIMES,
    Evidence,
    Tally,
    add_windows,
    ahead,
    in_batches,
    occurring,
    select,
    windows_of,
)
from ensue.models.maxchain.rows import Prior
from ensue.parallel import in_parallel

# The columns of a cause's standing. In a heat, its bid is never below its bound or the bar.
# Its postings past the first _N_OPEN are of windows that others took.
_TOTAL, _TOP, _TOP_SYMBOL, _RUNNER_UP, _BID, _N_OPEN = range(6)
_WORK_PER_HEAT = 1 << 23  # postings; then Python can act on Ctrl-C


class _Contest(NamedTuple):
    standings: Floats  # per cause
    is_taken: Array  # per window
    risen: Codes  # the causes whose bound has just passed their bid


def greedy(evidence: Evidence, prior: Prior) -> tuple[Codes, Codes]:
    """The ranking, and each window's decider. Ties go to more evidence, then to the lower code."""
    causes, n_causes = occurring(evidence), len(evidence.starts) - 1
    n_symbols, n_windows = len(prior.background), len(evidence.causes)
    standings = _one_cache_line_each(n_causes)
    standings[:, _N_OPEN] = np.diff(evidence.starts)
    contest = _Contest(standings, np.zeros(n_windows, bool), np.empty(n_causes + 1, np.int32))
    ranking, n_ranked = np.empty(len(causes), np.int32), 0

    def count(batch: Codes) -> None:
        _count_rows(evidence, contest, batch, Tally.empty(n_symbols))

    in_parallel(count, in_batches(evidence, causes))
    left, tally = causes, Tally.empty(n_symbols)
    while len(left := left[standings[left, _TOTAL] > 0]):
        bounds = _bounds(standings, left, prior)
        bar = _choose_bar(bounds)
        entrants = left[bounds > bar]
        # Most of the doubtful would be counted in the heat anyway, and there on one core.
        doubtful = entrants[standings[entrants, _RUNNER_UP] > standings[entrants, _TOP].clip(1)]
        in_parallel(count, in_batches(evidence, doubtful))
        bids = _bounds(standings, entrants, prior)
        standings[left, _BID] = bar
        standings[entrants, _BID] = bids.clip(bar)
        entries = np.column_stack([-bids, -standings[entrants, _TOTAL], entrants])[bids > bar]
        entries = entries[np.lexsort((entries[:, 1], entries[:, 0]))]
        n_ranked += _run_heat(evidence, prior, contest, entries, bar, tally, ranking[n_ranked:])
    deciders = np.full(n_windows, NOBODY, np.int32)
    ranked = in_batches(evidence, np.sort(ranking[:n_ranked]))
    in_parallel(lambda batch: _record(evidence, standings, batch, deciders), ranked)
    ranking[n_ranked:] = np.setdiff1d(causes, ranking[:n_ranked], assume_unique=True)
    return ranking, deciders


def _one_cache_line_each(n_rows: int) -> Floats:
    room = np.zeros(8 * n_rows + 8)
    return room[-room.ctypes.data % 64 // 8 :][: 8 * n_rows].reshape(n_rows, 8)


def _choose_bar(bounds: Floats) -> float:
    """About a sixth pass. Rare causes tie in crowds, which get a heat of their own."""
    n_below = len(bounds) - max(len(bounds) // 6, 256)
    bar = np.partition(bounds, n_below)[n_below] if n_below > 0 else -1.0
    return float(bar if bounds.max() > bar else np.nextafter(bar, -1))


def _bounds(standings: Floats, causes: Codes, prior: Prior) -> Floats:
    bounds = np.empty(len(causes))
    _fill_bounds(standings, causes, prior, bounds)
    return bounds


@helper
def _top_bound(standing: Floats) -> float:
    return min(max(standing[_TOP], standing[_RUNNER_UP]), standing[_TOTAL])


@helper
def _bound(standing: Floats, prior: Prior) -> float:
    """Smoothed, the top count is taken three standard errors low, so that luck cannot lead."""
    top = _top_bound(standing)
    if prior.strength > 0:
        top = (
            max(math.sqrt(max(top, 0)) - 1.5, 0) ** 2
        )  # the root of a count has standard error 1/2
    return top / (standing[_TOTAL] + prior.strength)


@kernel
def _fill_bounds(standings: Floats, causes: Codes, prior: Prior, out: Floats) -> None:
    for place, cause in enumerate(causes):
        out[place] = _bound(standings[cause], prior)


@helper
def _count(evidence: Evidence, windows: Codes, tally: Tally, standing: Floats) -> None:
    total = top = runner_up = top_symbol = 0
    for symbol in tally.seen[: add_windows(evidence, windows, tally, 0)]:
        count, tally.counts[symbol] = tally.counts[symbol], 0
        total, runner_up = total + count, max(runner_up, min(count, top))
        if count > top:
            top, top_symbol = count, symbol
    standing[_TOTAL], standing[_RUNNER_UP] = total, runner_up
    standing[_TOP], standing[_TOP_SYMBOL] = top, top_symbol


@helper
def _expect(evidence: Evidence, contest: _Contest, cause: int) -> None:
    """Prefetch a cause's first windows. Most rows are too short to prefetch for themselves."""
    n_open = signed(contest.standings[cause, _N_OPEN])
    for window in windows_of(evidence, cause)[: min(n_open, 3 * AHEAD)]:
        prefetch(contest.is_taken, window)
        prefetch(evidence.outcomes, window)


@helper
def _drop_taken(evidence: Evidence, contest: _Contest, cause: int) -> int:
    windows = windows_of(evidence, cause)[: signed(contest.standings[cause, _N_OPEN])]
    contest.standings[cause, _N_OPEN] = n_open = select(windows, contest.is_taken, False)
    return n_open


@kernel
def _count_rows(evidence: Evidence, contest: _Contest, causes: Codes, tally: Tally) -> None:
    for place in range(len(causes)):
        cause = signed(causes[place])
        _expect(evidence, contest, signed(causes[min(place + 1, len(causes) - 1)]))
        windows = windows_of(evidence, cause)
        if contest.standings[cause, _TOTAL]:  # else this is the first count, and none is taken
            windows = windows[: _drop_taken(evidence, contest, cause)]
        _count(evidence, windows, tally, contest.standings[cause])


@kernel
def _record(evidence: Evidence, standings: Floats, ranked: Codes, deciders: Codes) -> None:
    for cause in ranked:
        for window in windows_of(evidence, cause)[: signed(standings[cause, _N_OPEN])]:
            deciders[unsigned(window)] = cause


@helper
def _take(evidence: Evidence, prior: Prior, contest: _Contest, windows: Codes) -> int:
    """Take windows from all their causes. Returns the number of causes that have risen."""
    standings, n_risen, order = contest.standings, 0, evidence.causes.shape[1]
    for place in range(len(windows)):
        prefetch(evidence.outcomes, ahead(windows, place, 3))
        prefetch(evidence.causes[:, -1], ahead(windows, place, 3))
        window, coming = unsigned(windows[place]), ahead(windows, place, 1)
        contest.is_taken[window] = True
        symbol, count = evidence.outcomes[window, SYMBOL], evidence.outcomes[window, TIMES]
        for lag in range(order):
            prefetch(standings, evidence.causes[coming, lag])
            cause = evidence.causes[window, lag]
            if cause == NOBODY:
                continue
            standing = standings[unsigned(cause)]
            standing[_TOTAL] -= count
            standing[_TOP] -= count if standing[_TOP_SYMBOL] == symbol else 0
            if _bound(standing, prior) > standing[_BID]:
                standing[_BID], contest.risen[n_risen] = np.inf, cause
                n_risen += 1
    return n_risen


@allocating_kernel
def _run_heat(
    evidence: Evidence,
    prior: Prior,
    contest: _Contest,
    entries: Floats,
    bar: float,
    tally: Tally,
    ranking: Codes,
) -> int:
    """Rank causes until none passes the bar. Returns how many.

    An entry is (-bid, -total, cause), so that the least comes first.
    """
    standings, heap = contest.standings, [(np.inf, 0.0, 0.0)]
    n_ranked = n_entered = work = 0
    while work < _WORK_PER_HEAT and (n_entered < len(entries) or len(heap) > 1):
        entry = (np.inf, 0.0, 0.0)
        if n_entered < len(entries):
            entry = (entries[n_entered, 0], entries[n_entered, 1], entries[n_entered, 2])
        if entry < heap[0]:
            n_entered += 1
        else:
            entry = heapq.heappop(heap)
        for upcoming in (entries[min(n_entered + 1, len(entries) - 1), 2], heap[0][2]):
            prefetch(standings, signed(upcoming))
            prefetch(evidence.postings, evidence.starts[signed(upcoming)])
        bid, total, leader = -entry[0], -entry[1], signed(entry[2])
        standing, n_risen = standings[leader], 0
        if standing[_TOTAL] == 0 or standing[_BID] != bid:  # a later entry has replaced this one
            continue
        if _bound(standing, prior) == bid and standing[_TOTAL] == total:
            _expect(evidence, contest, leader)
            work += signed(standing[_N_OPEN])
            windows = windows_of(evidence, leader)[: _drop_taken(evidence, contest, leader)]
            if _top_bound(standing) > max(standing[_TOP], 1):
                _count(evidence, windows, tally, standing)
            else:
                ranking[n_ranked], standing[_BID] = leader, np.inf
                n_ranked += 1
                n_risen = _take(evidence, prior, contest, windows)
        contest.risen[n_risen] = leader
        for cause in contest.risen[: n_risen + 1]:
            total, bound = standings[cause, _TOTAL], _bound(standings[cause], prior)
            standings[cause, _BID] = bar
            if total > 0 and bound > bar:
                if cause != leader and total > 8:  # spares an entry at each small rise
                    bound = max(bound, (bound + bid) / 2)
                standings[cause, _BID] = bound
                heapq.heappush(heap, (-bound, -total, np.float64(cause)))
    return n_ranked
