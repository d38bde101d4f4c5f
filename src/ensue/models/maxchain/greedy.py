"""The greedy search: rank next the cause with the highest peak among the windows left.

Taking a window away updates its other causes in constant time, because they follow only their
total and their top symbol's count. With the runner-up's last known count, those bound the peak.
A row is counted again only when it leads and its runner-up may have overtaken.

The search runs in heats. Only causes that reach a heat's bar take part, which spares the rest any
upkeep. Entrants wait in sorted order, and go to a small heap once their bound changes.
"""

import heapq
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import allocating_kernel, helper, kernel, prefetch, signed, unsigned
from ensue.models.maxchain.evidence import (
    AHEAD,
    COUNT,
    NOBODY,
    SYMBOL,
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

_TOTAL, _TOP, _TOP_SYMBOL, _RUNNER_UP = range(4)  # the columns of `standings`
_WORK_PER_HEAT = 1 << 23  # postings; then Python can act on Ctrl-C


class _Contest(NamedTuple):
    standings: Floats  # per cause
    bids: Floats  # per cause: in a heat, never below its bound, unless both are below the bar
    risen: Codes  # the causes whose bound has just passed their bid
    n_open: Integers  # per cause: its postings past this many are of windows that others took
    is_taken: Array  # per window


def greedy(evidence: Evidence, prior: Prior) -> tuple[Codes, Codes]:
    """The ranking, and each window's decider. Ties go to more evidence, then to the lower code."""
    causes, n_causes = occurring(evidence), len(evidence.starts) - 1
    n_symbols, n_windows = len(prior.background), len(evidence.causes)
    standings, bids = np.zeros((n_causes, 4)), np.empty(n_causes)
    risen, n_open = np.empty(n_causes, np.int32), np.diff(evidence.starts)
    contest = _Contest(standings, bids, risen, n_open, np.zeros(n_windows, bool))
    ranking, n_ranked = np.empty(len(causes), np.int32), 0
    tally, left = Tally.empty(n_symbols), causes

    def count(batch: Codes) -> None:
        _count_rows(evidence, prior, contest, batch, Tally.empty(n_symbols))

    in_parallel(count, in_batches(evidence, causes))
    while len(left := left[standings[left, _TOTAL] > 0]):
        _bid_bounds(contest, left, prior)
        n_below = max(len(left) - max(len(left) // 6, 256), 0)
        bar = np.partition(bids[left], n_below)[n_below] if n_below else 0.0
        if bids[left].max() > bar:  # rare causes tie in crowds, which get a heat of their own
            bar = np.nextafter(bar, 2)
        entrants = left[bids[left] >= bar]
        # Most of the doubtful would be counted in the heat anyway, and there on one core.
        doubtful = entrants[standings[entrants, _RUNNER_UP] > standings[entrants, _TOP].clip(1)]
        in_parallel(count, in_batches(evidence, doubtful))
        entries = np.column_stack([-bids[entrants], -standings[entrants, _TOTAL], entrants])
        entries = entries[np.lexsort((entries[:, 1], entries[:, 0]))][
            : (bids[entrants] >= bar).sum()
        ]
        n_ranked += _run_heat(evidence, prior, contest, entries, bar, tally, ranking[n_ranked:])
    deciders = np.full(n_windows, NOBODY, np.int32)
    in_parallel(
        lambda batch: _record(evidence, n_open, batch, deciders),
        in_batches(evidence, np.sort(ranking[:n_ranked])),
    )
    ranking[n_ranked:] = np.setdiff1d(causes, ranking[:n_ranked], assume_unique=True)
    return ranking, deciders


@helper
def _top_bound(standings: Floats, cause: int) -> float:
    return min(max(standings[cause, _TOP], standings[cause, _RUNNER_UP]), standings[cause, _TOTAL])


@helper
def _bound(standings: Floats, cause: int, prior: Prior) -> float:
    top, total = _top_bound(standings, cause), standings[cause, _TOTAL]
    return (top - prior.discount) / (total + prior.strength)


@kernel
def _bid_bounds(contest: _Contest, causes: Codes, prior: Prior) -> None:
    for cause in causes:
        contest.bids[cause] = _bound(contest.standings, signed(cause), prior)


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
    for window in windows_of(evidence, cause)[: min(contest.n_open[cause], 3 * AHEAD)]:
        prefetch(contest.is_taken, window)
        prefetch(evidence.outcomes, window)


@helper
def _drop_taken(evidence: Evidence, contest: _Contest, cause: int) -> int:
    windows = windows_of(evidence, cause)[: contest.n_open[cause]]
    contest.n_open[cause] = select(windows, contest.is_taken, False)
    return contest.n_open[cause]


@kernel
def _record(evidence: Evidence, n_open: Integers, ranked: Codes, deciders: Codes) -> None:
    for cause in ranked:
        for window in windows_of(evidence, cause)[: n_open[cause]]:
            deciders[unsigned(window)] = cause


@kernel
def _count_rows(
    evidence: Evidence, prior: Prior, contest: _Contest, causes: Codes, tally: Tally
) -> None:
    for place in range(len(causes)):
        cause = signed(causes[place])
        _expect(evidence, contest, signed(causes[min(place + 1, len(causes) - 1)]))
        windows = windows_of(evidence, cause)
        if contest.standings[cause, _TOTAL]:  # else this is the first count, and none is taken
            windows = windows[: _drop_taken(evidence, contest, cause)]
        _count(evidence, windows, tally, contest.standings[cause])
        contest.bids[cause] = _bound(contest.standings, cause, prior)


@helper
def _take(
    evidence: Evidence, prior: Prior, contest: _Contest, leader: int, windows: Codes, bar: float
) -> int:
    """Give windows to the leader. Returns the number of causes that have risen."""
    standings, n_risen = contest.standings, 0
    for place in range(len(windows)):
        coming = ahead(windows, place, 3)
        prefetch(evidence.outcomes, coming)
        prefetch(evidence.causes[:, -1], coming)
        for lag in range(evidence.causes.shape[1]):
            prefetch(standings, evidence.causes[ahead(windows, place, 1), lag])
        window = unsigned(windows[place])
        contest.is_taken[window] = True
        symbol, count = evidence.outcomes[window, SYMBOL], evidence.outcomes[window, COUNT]
        for lag in range(evidence.causes.shape[1]):
            held = evidence.causes[window, lag]
            cause = unsigned(leader if held == NOBODY else held)
            taken = 0 if held == NOBODY else count
            standings[cause, _TOTAL] -= taken
            standings[cause, _TOP] -= taken * (standings[cause, _TOP_SYMBOL] == symbol)
            bound = _bound(standings, cause, prior)
            if bound >= bar and bound > contest.bids[cause]:
                contest.bids[cause], contest.risen[n_risen] = np.inf, cause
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
    """Rank causes until none reaches the bar. Returns how many.

    An entry is (-bid, -total, cause), so that the least comes first.
    """
    standings, bids = contest.standings, contest.bids
    heap = [(np.inf, 0.0, 0.0)]
    n_ranked = n_entered = work = 0
    while work < _WORK_PER_HEAT and (n_entered < len(entries) or len(heap) > 1):
        waiting = entries[min(n_entered, len(entries) - 1)]
        entry = (waiting[0], waiting[1], waiting[2])
        if n_entered < len(entries) and entry < heap[0]:
            n_entered += 1
        else:
            entry = heapq.heappop(heap)
        for upcoming in (
            signed(entries[min(n_entered + 1, len(entries) - 1), 2]),
            signed(heap[0][2]),
        ):
            prefetch(standings, upcoming)
            prefetch(bids, upcoming)
            prefetch(contest.n_open, upcoming)
            prefetch(evidence.postings, evidence.starts[upcoming])
        bid, leader = -entry[0], signed(entry[2])
        total, n_risen = standings[leader, _TOTAL], 0
        if total == 0 or bid != bids[leader]:  # a later entry has replaced this one
            continue
        if _bound(standings, leader, prior) == bid and total == -entry[1]:
            _expect(evidence, contest, leader)
            work += contest.n_open[leader]
            left = windows_of(evidence, leader)[: _drop_taken(evidence, contest, leader)]
            if _top_bound(standings, leader) > max(standings[leader, _TOP], 1):
                _count(evidence, left, tally, standings[leader])
            else:
                ranking[n_ranked], bids[leader] = leader, np.inf
                n_ranked += 1
                n_risen = _take(evidence, prior, contest, leader, left, bar)
        contest.risen[n_risen] = leader
        for cause in contest.risen[: n_risen + 1]:
            bids[cause] = bound = _bound(standings, signed(cause), prior)
            if standings[cause, _TOTAL] > 0 and bound >= bar:
                if cause != leader and standings[cause, _TOTAL] > 8:
                    # Halfway to the leader, which spares an entry at each small rise.
                    bids[cause] = max(bound, (bound + bid) / 2)
                heapq.heappush(heap, (-bids[cause], -standings[cause, _TOTAL], np.float64(cause)))
    return n_ranked
