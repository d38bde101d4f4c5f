"""The default search over (symbol, lag) pairs.

It starts as the first-order chain, where lag 1 decides everything. A pair is promoted only if its
row would predict the windows that it takes clearly better than their present deciders do, with
each event left out of the row that predicts it.

To choose how high a pair goes, each round cuts the ranking into tiers. A pair that enters at the
top of a tier takes its windows from that tier and all below, and leaves the higher ones alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import helper, kernel
from ensue.models.maxchain.evidence import (
    SYMBOL,
    TIMES,
    Evidence,
    Tally,
    add_windows,
    clear,
    in_batches,
    occurring,
    select,
    windows_of,
)
from ensue.models.maxchain.rows import Prior, log_probability, score_of, total_of
from ensue.parallel import in_parallel

_ROUNDS = 8
_TIERS = 64
_STANDARD_ERRORS = 2


class _Progress(NamedTuple):
    deciders: Codes  # per window
    fits: Floats  # per window: its log-probability in its decider's row
    tiers: Integers  # per cause: 0 is the lowest


class _Queue(NamedTuple):
    """One cause's windows, lowest tier first."""

    windows: Codes
    ends: Integers  # per tier


def promote(evidence: Evidence, prior: Prior) -> tuple[Codes, Codes]:
    """The ranking, and each window's decider."""
    causes, n_causes = occurring(evidence), len(evidence.starts) - 1
    counts, batches = evidence.outcomes[:, TIMES], in_batches(evidence, causes)
    deciders, fits = evidence.causes[:, 0].astype(np.int32), np.zeros(len(counts))
    progress = _Progress(deciders, fits, np.zeros(n_causes, np.int64))

    def refit(batch: Codes) -> None:
        _refit(evidence, prior, progress, batch, Tally.empty(len(prior.background)))

    def try_out(batch: Codes, commit: bool = False) -> Floats:
        longest = (evidence.starts[batch + 1] - evidence.starts[batch]).max(initial=0)
        queue = _Queue(np.empty(longest, np.int32), np.empty(_TIERS + 1, np.int64))
        gains, tally = np.empty(len(batch)), Tally.empty(len(prior.background))
        _try_out(evidence, prior, progress, batch, tally, queue, commit, gains)
        return gains

    def per_decider(values: Array) -> Array:
        return np.bincount(deciders + 1, values, n_causes + 1)[1:]

    in_parallel(refit, batches)
    ranking = causes[per_decider(counts)[causes] > 0]
    mean_fits = per_decider(fits * counts)[ranking] / per_decider(counts)[ranking]
    ranking = ranking[np.argsort(-mean_fits, kind="stable")]  # the best predictors are the safest
    for _ in range(_ROUNDS):
        progress.tiers[:] = 0
        progress.tiers[ranking[::-1]] = np.arange(len(ranking)) * _TIERS // max(len(ranking), 1)
        gains = np.concatenate(in_parallel(try_out, batches))
        hopefuls = causes[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]]
        if not len(hopefuls):
            break
        promoted = hopefuls[try_out(hopefuls, commit=True) > 0]
        ranking = np.append(promoted[::-1], ranking[~np.isin(ranking, promoted)])
        ranking = ranking[np.argsort(-progress.tiers[ranking], kind="stable")]
        ranking = ranking[per_decider(counts)[ranking] > 0]
        in_parallel(refit, batches)
    return ranking, deciders


@helper
def _fit(
    evidence: Evidence, prior: Prior, window: int, tally: Tally, total: int, n_seen: int
) -> float:
    symbol = evidence.outcomes[window, SYMBOL]
    return log_probability(prior, symbol, tally.counts[symbol], total, n_seen)


@kernel
def _refit(
    evidence: Evidence, prior: Prior, progress: _Progress, causes: Codes, tally: Tally
) -> None:
    """Update the fits of the windows that these causes decide."""
    for cause in causes:
        windows = windows_of(evidence, cause)
        windows = windows[: select(windows, progress.deciders, cause)]
        n_seen = add_windows(evidence, windows, tally, 0)
        total = total_of(tally, n_seen)
        for window in windows:
            progress.fits[window] = _fit(evidence, prior, window, tally, total, n_seen)
        clear(tally, n_seen)


@helper
def _queue_by_tier(evidence: Evidence, progress: _Progress, cause: int, queue: _Queue) -> None:
    ends = queue.ends
    ends[:] = 0
    for window in windows_of(evidence, cause):
        ends[progress.tiers[progress.deciders[window]] + 1] += 1
    for tier in range(_TIERS):
        ends[tier + 1] += ends[tier]
    for window in windows_of(evidence, cause):
        tier = progress.tiers[progress.deciders[window]]
        queue.windows[ends[tier]] = window
        ends[tier] += 1


@helper
def _best_tier(evidence: Evidence, prior: Prior, fits: Floats, queue: _Queue, tally: Tally) -> int:
    """The tier up to which a row gains most on the windows' present fits; -1 if it never gains."""
    ends = queue.ends
    best_tier, best_gain, n_seen, total, present, n_taken, n_scored = -1, 0.0, 0, 0, 0.0, 0, 0
    for tier in range(_TIERS):
        windows = queue.windows[n_taken : ends[tier]]
        n_seen = add_windows(evidence, windows, tally, n_seen)
        for window in windows:
            total += evidence.outcomes[window, TIMES]
            present += evidence.outcomes[window, TIMES] * fits[window]
        n_taken = ends[tier]
        # Scoring costs the row's length, so a long row waits until it has grown.
        if n_taken - n_scored > (0 if n_taken == ends[_TIERS - 1] else n_seen // 2):
            gain, n_scored = score_of(tally, n_seen, total, prior) - present, n_taken
            if gain > best_gain:
                best_tier, best_gain = tier, gain
    clear(tally, n_seen)
    return best_tier


@kernel
def _try_out(
    evidence: Evidence,
    prior: Prior,
    progress: _Progress,
    causes: Codes,
    tally: Tally,
    queue: _Queue,
    commit: bool,
    out: Floats,
) -> None:
    """Write each cause's gain at its best tier, less the margin that makes a gain clear.

    With `commit`, promote each one that still gains after those before it.
    """
    for place, cause in enumerate(causes):
        _queue_by_tier(evidence, progress, cause, queue)
        tier = _best_tier(evidence, prior, progress.fits, queue, tally)
        out[place] = 0
        if tier < progress.tiers[cause]:
            continue
        taken, gain, squares = queue.windows[: queue.ends[tier]], 0.0, 0.0
        n_seen = add_windows(evidence, taken, tally, 0)
        total = total_of(tally, n_seen)
        for window in taken:
            change = _fit(evidence, prior, window, tally, total, n_seen) - progress.fits[window]
            gain += evidence.outcomes[window, TIMES] * change
            squares += evidence.outcomes[window, TIMES] * change * change
        error = math.sqrt(max(squares - gain * gain / total, 0))
        luck = math.log(len(progress.tiers))  # what the best of so many pairs gains by chance
        out[place] = gain - _STANDARD_ERRORS * error - luck
        if commit and out[place] > 0:
            progress.tiers[cause] = tier
            for window in taken:
                progress.deciders[window] = cause
                progress.fits[window] = _fit(evidence, prior, window, tally, total, n_seen)
        clear(tally, n_seen)
