"""The windows, indexed by the causes that they hold."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Integers, running_total
from ensue.compiled import helper, kernel, view_helper
from ensue.counts.windows import Windows, locate, unpack
from ensue.parallel import in_parallel, spans, thread_count

NOBODY = -1  # no cause


class Evidence(NamedTuple):
    causes: Codes  # (windows, order): each cause once, else NOBODY
    following: Codes  # per window
    counts: Integers  # per window
    starts: Integers  # per cause: its first posting
    postings: Codes  # the windows that hold each cause


class Tally(NamedTuple):
    """Scratch space for one row."""

    counts: Integers  # per symbol
    seen: Codes  # the symbols whose count is not 0

    @classmethod
    def empty(cls, n_symbols: int) -> "Tally":
        return cls(np.zeros(n_symbols, np.int64), np.empty(n_symbols + 1, np.int32))


def index_causes(windows: Windows, n_causes: int, lag_stride: int) -> Evidence:
    """A symbol at a lag is the cause `symbol + (lag - 1) * lag_stride`."""
    n_windows, order = len(windows.counts), windows.layout.order
    causes = np.empty((n_windows, order), np.int32)
    pieces = spans(n_windows, max(-(-n_windows // thread_count()), 1 << 16))
    sizes = np.zeros((len(pieces), n_causes), np.int64)

    def list_causes(n: int) -> None:
        for part in spans(pieces[n].stop - pieces[n].start):
            _list_causes(
                windows, pieces[n].start + part.start, lag_stride, causes[pieces[n]][part], sizes[n]
            )

    in_parallel(list_causes, range(len(pieces)))
    starts = running_total(sizes.sum(axis=0))
    cursors = starts[:-1] + sizes.cumsum(axis=0) - sizes
    postings = np.empty(starts[-1], np.int32)

    def post(n: int) -> None:
        for part in spans(pieces[n].stop - pieces[n].start):
            _post(causes[pieces[n]][part], pieces[n].start + part.start, cursors[n], postings)

    in_parallel(post, range(len(pieces)))
    return Evidence(causes, windows.column(order), windows.counts, starts, postings)


def occurring(evidence: Evidence) -> Codes:
    """The causes that some window holds."""
    return np.flatnonzero(np.diff(evidence.starts)).astype(np.int32)


def decide(evidence: Evidence, ranking: Codes) -> Codes:
    """Each window's highest cause."""
    ranks = np.full(len(evidence.starts), len(ranking), np.int32)  # the last is NOBODY's
    ranks[ranking] = np.arange(len(ranking))
    best = np.full(len(evidence.counts), len(ranking), np.int32)
    for column in evidence.causes.T:
        np.minimum(best, ranks[column], out=best)
    return np.append(ranking, np.int32(NOBODY))[best]


@view_helper
def windows_of(evidence: Evidence, cause: int) -> Codes:
    return evidence.postings[evidence.starts[cause] : evidence.starts[cause + 1]]


@helper
def add_window(evidence: Evidence, window: int, tally: Tally, n_seen: int) -> int:
    """Tally a window. Returns the new number of symbols seen."""
    symbol = np.uint64(evidence.following[np.uint64(window)])
    tally.seen[np.uint64(n_seen)] = symbol
    is_first = tally.counts[symbol] == 0
    tally.counts[symbol] += evidence.counts[np.uint64(window)]
    return n_seen + is_first


@helper
def count_row(evidence: Evidence, cause: int, deciders: Codes, decider: int, tally: Tally) -> int:
    """Tally the windows that hold a cause and have this decider. Returns the symbols seen."""
    n_seen = 0
    for window in windows_of(evidence, cause):
        if deciders[np.uint64(window)] == decider:
            n_seen = add_window(evidence, window, tally, n_seen)
    return n_seen


@helper
def clear(tally: Tally, n_seen: int) -> None:
    for symbol in tally.seen[:n_seen]:
        tally.counts[symbol] = 0


@kernel
def _list_causes(
    windows: Windows, first: int, lag_stride: int, out: Codes, sizes: Integers
) -> None:
    for lag in range(out.shape[1]):
        word, shift = locate(windows.layout, lag)
        for row in range(len(out)):
            symbol = unpack(windows.keys[np.uint64(first + row), word], shift, windows.layout.bits)
            cause = symbol + lag * lag_stride
            is_new = symbol >= 0
            for newer in range(lag):
                is_new &= out[row, newer] != cause
            out[row, lag] = cause if is_new else NOBODY
            sizes[np.uint64(max(cause, 0))] += is_new


@kernel
def _post(causes: Codes, first: int, cursors: Integers, postings: Codes) -> None:
    for row in range(len(causes)):
        for lag in range(causes.shape[1]):
            cause = causes[row, lag]
            if cause != NOBODY:
                postings[np.uint64(cursors[np.uint64(cause)])] = first + row
                cursors[np.uint64(cause)] += 1
