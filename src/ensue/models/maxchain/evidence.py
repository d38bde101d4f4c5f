"""The windows, indexed by the causes that they hold."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Integers, ragged_range, row_sums, running_total
from ensue.compiled import helper, kernel, prefetch, signed, unsigned, view_helper
from ensue.counts.windows import Windows, locate, unpack
from ensue.parallel import SPAN, in_parallel, spans, thread_count
from ensue.sorting import lowest_bit

NOBODY = -1  # no cause


SYMBOL, TIMES = 0, 1  # the columns of `Evidence.outcomes`
AHEAD = 8  # windows, for a prefetch to arrive in time


class Evidence(NamedTuple):
    causes: Array  # (windows, order): each cause once, else NOBODY
    outcomes: Array  # (windows, 2): what followed, and how often
    starts: Integers  # per cause: its first posting
    postings: Codes  # the windows that hold each cause; searches reorder them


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
    # One table, so that one cache miss brings all of a window.
    table = np.empty((n_windows, order + 2), np.int32 if windows.counts.max() < 2**31 else np.int64)
    outcomes, causes = table[:, :2], table[:, 2:]
    pieces = spans(n_windows, max(-(-n_windows // thread_count()), 1 << 16))
    sizes = np.zeros((len(pieces), n_causes), np.int64)

    def list_causes(n: int) -> None:
        for part in _parts(pieces[n]):
            _list_causes(windows, part.start, lag_stride, causes[part], sizes[n])
            outcomes[part, SYMBOL] = windows.column(order, part)
            outcomes[part, TIMES] = windows.counts[part]

    in_parallel(list_causes, range(len(pieces)))
    starts = running_total(sizes.sum(axis=0))
    cursors = starts[:-1] + sizes.cumsum(axis=0) - sizes
    postings = np.empty(starts[-1], np.int32)

    def post(n: int) -> None:
        for part in _parts(pieces[n]):
            _post(causes[part], part.start, cursors[n], postings)

    in_parallel(post, range(len(pieces)))
    return Evidence(causes, outcomes, starts, postings)


def occurring(evidence: Evidence) -> Codes:
    """The causes that some window holds."""
    return np.flatnonzero(np.diff(evidence.starts)).astype(np.int32)


def is_rare(evidence: Evidence, most: int) -> Array:
    """Whether each cause is in the windows of at most so many events."""
    sizes = np.diff(evidence.starts)
    rare = sizes <= most
    windows = evidence.postings[ragged_range(evidence.starts[:-1][rare], sizes[rare])]
    rare[rare] = row_sums(evidence.outcomes[windows, TIMES], running_total(sizes[rare])) <= most
    return rare


def in_batches(evidence: Evidence, causes: Codes) -> list[Codes]:
    """Share causes out, with about as many postings in each batch."""
    before = np.cumsum(evidence.starts[causes + 1] - evidence.starts[causes])
    return np.split(causes, np.flatnonzero(np.diff(before // SPAN)) + 1)


def decide(evidence: Evidence, ranking: Codes) -> Codes:
    """Each window's highest cause."""
    ranks = np.full(len(evidence.starts), len(ranking), np.int32)  # the last is NOBODY's
    ranks[ranking] = np.arange(len(ranking))
    best = np.full(len(evidence.causes), len(ranking), np.int32)
    for column in evidence.causes.T:
        np.minimum(best, ranks[column], out=best)
    return np.append(ranking, np.int32(NOBODY))[best]


@view_helper
def windows_of(evidence: Evidence, cause: int) -> Codes:
    return evidence.postings[evidence.starts[cause] : evidence.starts[cause + 1]]


@helper
def ahead(windows: Codes, place: int, stages: int) -> int:
    """A window that is due later, so that what it needs can be prefetched, stage by stage."""
    return unsigned(windows[unsigned(min(place + stages * AHEAD, len(windows) - 1))])


@helper
def select(windows: Codes, deciders: Array, decider: int) -> int:
    """Move the windows that have this decider to the front, in order. Returns how many."""
    n_selected = unsigned(0)
    for first in range(0, len(windows), 63):
        # Reading a batch of deciders before any write lets their cache misses overlap.
        batch, matches = windows[first : first + 63], 0
        for place in range(len(batch)):
            matches |= signed(deciders[unsigned(batch[place])] == decider) << place
        while matches:
            match = unsigned(lowest_bit(matches))
            windows[n_selected], batch[match] = batch[match], windows[n_selected]
            n_selected += unsigned(1)
            matches &= matches - 1
    return signed(n_selected)


@helper
def add_windows(evidence: Evidence, windows: Codes, tally: Tally, n_seen: int) -> int:
    """Tally some windows. Returns the new number of symbols seen."""
    for place in range(len(windows)):
        prefetch(evidence.outcomes, ahead(windows, place, 4))
        prefetch(tally.counts, evidence.outcomes[ahead(windows, place, 1), SYMBOL])
        window = unsigned(windows[place])
        symbol = unsigned(evidence.outcomes[window, SYMBOL])
        tally.seen[unsigned(n_seen)] = symbol
        n_seen += tally.counts[symbol] == 0
        tally.counts[symbol] += evidence.outcomes[window, TIMES]
    return n_seen


@helper
def clear(tally: Tally, n_seen: int) -> None:
    for symbol in tally.seen[:n_seen]:
        tally.counts[symbol] = 0


def _parts(piece: slice) -> list[slice]:
    parts = spans(piece.stop - piece.start, SPAN // 16)
    return [slice(piece.start + part.start, piece.start + part.stop) for part in parts]


@kernel
def _list_causes(
    windows: Windows, first: int, lag_stride: int, out: Codes, sizes: Integers
) -> None:
    for lag in range(out.shape[1]):
        word, shift = locate(windows.layout, lag)
        for row in range(len(out)):
            symbol = unpack(windows.keys[unsigned(first + row), word], shift, windows.layout.bits)
            cause = symbol + lag * lag_stride
            is_new = symbol >= 0
            for newer in range(lag):
                is_new &= out[row, newer] != cause
            out[row, lag] = cause if is_new else NOBODY
            sizes[unsigned(max(cause, 0))] += is_new


@kernel
def _post(causes: Codes, first: int, cursors: Integers, postings: Codes) -> None:
    for row in range(len(causes)):
        for lag in range(causes.shape[1]):
            prefetch(cursors, causes[min(row + 2 * AHEAD, len(causes) - 1), lag])
            prefetch(postings, cursors[causes[min(row + AHEAD, len(causes) - 1), lag]])
            cause = causes[row, lag]
            if cause != NOBODY:
                postings[unsigned(cursors[unsigned(cause)])] = first + row
                cursors[unsigned(cause)] += 1
