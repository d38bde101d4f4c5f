"""The greedy search: rank next the cause with the highest peak among the windows left.

Each cause has a bid, never below its true peak, and a tournament finds the highest. Taking a
window away updates its other causes in constant time: they follow only their total and their top
symbol's count. A row is counted again only when it leads and its runner-up may have overtaken.
"""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import helper, kernel
from ensue.models.maxchain.evidence import NOBODY, Evidence, Tally, count_row, occurring, windows_of
from ensue.models.maxchain.rows import Prior

_TOTAL, _TOP, _TOP_SYMBOL, _RUNNER_UP, _BID, _BID_TOTAL = range(6)  # the columns of `standings`
_OUT = -1.0  # the bid of a cause that is ranked, or has no windows left
_WORK_PER_CALL = 1 << 22  # postings; then Python can act on Ctrl-C


class _Contest(NamedTuple):
    standings: Floats  # per cause
    winners: Codes  # a binary tree: node n has children 2n and 2n + 1, and the causes are leaves
    ranking: Codes
    n_ranked: Integers  # one number


def greedy(evidence: Evidence, prior: Prior) -> tuple[Codes, Codes]:
    """The ranking, and each window's decider. Ties go to more evidence, then to the lower code."""
    n_causes, tally = len(evidence.starts) - 1, Tally.empty(len(prior.background))
    deciders = np.full(len(evidence.counts), NOBODY, np.int32)
    winners = np.tile(np.arange(n_causes, dtype=np.int32), 2)
    ranking = np.empty(n_causes, np.int32)
    contest = _Contest(np.zeros((n_causes, 6)), winners, ranking, np.zeros(1, np.int64))
    _open(evidence, prior, contest, deciders, tally)
    while _rank_some(evidence, prior, contest, deciders, tally):
        pass
    ranked = ranking[: contest.n_ranked[0]]
    return np.append(ranked, np.setdiff1d(occurring(evidence), ranked, True)), deciders


@helper
def _bound(standings: Floats, cause: int, prior: Prior) -> float:
    total = standings[cause, _TOTAL]
    top = min(max(standings[cause, _TOP], standings[cause, _RUNNER_UP]), total)
    return (top - prior.discount) / (total + prior.strength) if total > 0 else _OUT


@helper
def _beats(standings: Floats, cause: int, other: int) -> bool:
    if standings[cause, _BID] != standings[other, _BID]:
        return standings[cause, _BID] > standings[other, _BID]
    if standings[cause, _BID_TOTAL] != standings[other, _BID_TOTAL]:
        return standings[cause, _BID_TOTAL] > standings[other, _BID_TOTAL]
    return cause <= other


@helper
def _play(contest: _Contest, node: int) -> int:
    left, right = contest.winners[2 * node], contest.winners[2 * node + 1]
    return left if _beats(contest.standings, left, right) else right


@helper
def _bid(contest: _Contest, cause: int, bid: float) -> None:
    """Change a bid, and replay the matches that it can affect."""
    contest.standings[cause, _BID] = bid
    contest.standings[cause, _BID_TOTAL] = contest.standings[cause, _TOTAL]
    node = (len(contest.standings) + cause) >> 1
    while node > 0:
        before, contest.winners[node] = contest.winners[node], _play(contest, node)
        if before == contest.winners[node] != cause:
            break
        node >>= 1


@helper
def _recount(evidence: Evidence, cause: int, deciders: Codes, tally: Tally, out: Floats) -> None:
    total = top = runner_up = top_symbol = 0
    for symbol in tally.seen[: count_row(evidence, cause, deciders, NOBODY, tally)]:
        count, tally.counts[symbol] = tally.counts[symbol], 0
        total, runner_up = total + count, max(runner_up, min(count, top))
        if count > top:
            top, top_symbol = count, symbol
    out[_TOTAL], out[_TOP], out[_TOP_SYMBOL], out[_RUNNER_UP] = total, top, top_symbol, runner_up


@kernel
def _open(
    evidence: Evidence, prior: Prior, contest: _Contest, deciders: Codes, tally: Tally
) -> None:
    standings = contest.standings
    for cause in range(len(standings)):
        _recount(evidence, cause, deciders, tally, standings[cause])
        standings[cause, _BID] = _bound(standings, cause, prior)
        standings[cause, _BID_TOTAL] = standings[cause, _TOTAL]
    for node in range(len(standings) - 1, 0, -1):
        contest.winners[node] = _play(contest, node)


@kernel
def _rank_some(
    evidence: Evidence, prior: Prior, contest: _Contest, deciders: Codes, tally: Tally
) -> bool:
    """Rank causes for a while. Returns whether any are left."""
    standings, work = contest.standings, 0
    while work < _WORK_PER_CALL:
        leader = np.int64(contest.winners[1])
        standing = standings[leader]
        if standing[_BID] == _OUT:
            return False
        bound = _bound(standings, leader, prior)
        if bound != standing[_BID] or standing[_TOTAL] != standing[_BID_TOTAL]:
            _bid(contest, leader, bound)
            continue
        work += len(windows_of(evidence, leader))
        if standing[_TOP] < standing[_RUNNER_UP]:
            _recount(evidence, leader, deciders, tally, standing)
            continue
        contest.ranking[contest.n_ranked[0]] = leader
        contest.n_ranked[0] += 1
        for posting in windows_of(evidence, leader):
            window = np.uint64(posting)
            if deciders[window] != NOBODY:
                continue
            deciders[window] = leader
            count, symbol = evidence.counts[window], evidence.following[window]
            for lag in range(evidence.causes.shape[1]):
                cause = np.int64(evidence.causes[window, lag])
                if cause != NOBODY:
                    standings[cause, _TOTAL] -= count
                    standings[cause, _TOP] -= count * (standings[cause, _TOP_SYMBOL] == symbol)
                    bound = _bound(standings, cause, prior)
                    if bound > standings[cause, _BID] and cause != leader:
                        _bid(contest, cause, bound)
    return True
