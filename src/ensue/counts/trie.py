"""The counts of every context length, as a tree.

The root is the empty context, and a child adds one older symbol. Each node has a row: the
symbols that followed its context, as *steps*. A context seen once has no children, because
they would only repeat it.

Besides its count, a step has its *repeats*: its count, less the number of children that also
have it. Kneser-Ney smoothing leaves the repeats out, as the children already predict them.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, running_total
from ensue.compiled import helper, kernel, prefetch, signed, unsigned
from ensue.counts.windows import Windows, locate, unpack
from ensue.data.alphabet import GAP, START
from ensue.parallel import SPAN, in_order
from ensue.sorting import sort_distinct

ABSENT = -1
CHILDREN, STEPS = 0, 1  # the columns of `Trie.firsts`
COUNT, REPEATS = 0, 1  # the columns of `Trie.totals`


class Trie(NamedTuple):
    """Nodes are numbered level by level; children and steps are sorted by their code."""

    older: Codes  # per node: the symbol that it adds
    firsts: Array  # (nodes + 1, 2): each node's first child and first step
    following: Codes  # per step: its symbol
    totals: Array  # (steps + 1, 2): running totals of the counts and the repeats


class _Contexts(NamedTuple):
    """Some nodes of one level, each a run of the sorted windows."""

    older: Codes
    starts: Codes
    stops: Codes


class _Rows(NamedTuple):
    """What a scan of some nodes finds."""

    sizes: Array  # (nodes, 2): the number of children and of steps
    following: Codes
    tallies: Array  # (steps, 2): counts and repeats


class _Column:
    """An array that grows. Room that is reserved but never written takes no memory."""

    def __init__(self, first: Array, room: int) -> None:
        self._array = np.empty((room + len(first), *first.shape[1:]), first.dtype)
        self._array[: len(first)], self._length = first, len(first)

    @property
    def array(self) -> Array:
        return self._array[: self._length]

    def grow(self, extra: int) -> Array:
        """Lengthen the array, and return it."""
        if self._length + extra > len(self._array):
            self._array = _Column(self.array, self._length + 2 * extra)._array
        self._length += extra
        return self.array

    def append(self, values: Array) -> None:
        self.grow(len(values))[self._length - len(values) :] = values

    def add_up(self, values: Array) -> None:
        """Continue running totals down two columns."""
        _add_up(values, self.grow(len(values))[-len(values) - 1 :])


def build_trie(windows: Windows, n_symbols: int, depth: int) -> Trie:
    """The tree of the contexts up to `depth` long."""
    # 32 bits halve the memory, and hold all but the largest counts.
    dtype = np.uint32 if int(windows.counts.sum()) * (depth + 1) < 2**32 else np.int64
    room = len(windows.counts) * min(depth + 1, 4)
    older, firsts = (
        _Column(np.array([GAP], np.int32), room),
        _Column(np.array([[1, 0]], dtype), room),
    )
    following, totals = (
        _Column(np.array([], np.int32), room),
        _Column(np.zeros((1, 2), dtype), room),
    )
    level = [
        _Contexts(
            np.array([GAP], np.int32),
            np.array([0], np.int32),
            np.array([len(windows.counts)], np.int32),
        )
    ]
    for length in range(depth + 1):
        scan = partial(_scan, windows, n_symbols, length, depth, dtype)
        pieces, level = [piece for nodes in level for piece in _pieces(nodes)], []
        for rows, children in in_order(scan, pieces):
            firsts.add_up(rows.sizes)
            following.append(rows.following)
            totals.add_up(rows.tallies)
            older.append(children.older)
            level.append(children)
    return Trie(older.array, firsts.array, following.array, totals.array)


@helper
def find(codes: Codes, start: int, stop: int, code: int) -> int:
    """Where a code is in a sorted run of codes, or `ABSENT`."""
    low, high = signed(start), signed(stop)
    while low < high:
        middle = (low + high) >> 1
        if codes[middle] < code:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and codes[low] == code else ABSENT


@helper
def child(trie: Trie, node: int, code: int) -> int:
    return find(trie.older, trie.firsts[node, CHILDREN], trie.firsts[node + 1, CHILDREN], code)


@helper
def step_range(trie: Trie, node: int) -> tuple[int, int]:
    return signed(trie.firsts[node, STEPS]), signed(trie.firsts[node + 1, STEPS])


@helper
def tally(trie: Trie, start: int, stop: int) -> tuple[float, float]:
    """The count and the repeats of a run of steps."""
    first, last = unsigned(start), unsigned(stop)
    return (
        np.float64(trie.totals[last, COUNT]) - np.float64(trie.totals[first, COUNT]),
        np.float64(trie.totals[last, REPEATS]) - np.float64(trie.totals[first, REPEATS]),
    )


def _pieces(nodes: _Contexts) -> list[_Contexts]:
    """Share nodes out, with about as many windows in each piece."""
    before = running_total(nodes.stops - nodes.starts)
    cuts = {*np.searchsorted(before[:-1], range(0, before[-1], SPAN)).tolist(), len(nodes.older)}
    return [_Contexts(*(part[a:b] for part in nodes)) for a, b in pairwise(sorted(cuts))]


def _scan(
    windows: Windows, n_symbols: int, length: int, depth: int, dtype: type, nodes: _Contexts
) -> tuple[_Rows, _Contexts]:
    """The rows and the children of some nodes whose contexts are `length` long."""
    n_windows = int((nodes.stops - nodes.starts).sum())
    sizes: Array = np.zeros((len(nodes.older), 2), dtype)
    most = min(n_windows, len(sizes) << windows.layout.bits)
    children = _Contexts(*np.empty((3, most if length < depth else 0), np.int32))
    rows = _Rows(sizes, np.empty(most, np.int32), np.empty((most, 2), dtype))
    if length == windows.layout.order:
        _copy_rows(windows, nodes, rows)
    else:
        scratch: Array = np.zeros((n_symbols, 3), dtype)
        marks = np.zeros((2, n_symbols // 32 + 1), np.uint32)
        _merge_rows(windows, nodes, length, rows, children, scratch, marks)
    n_children, n_steps = int(sizes[:, CHILDREN].sum()), int(sizes[:, STEPS].sum())
    return (
        _Rows(sizes, rows.following[:n_steps], rows.tallies[:n_steps]),
        _Contexts(*(part[:n_children].copy() for part in children)),
    )


@kernel
def _add_up(values: Array, totals: Array) -> None:
    left, right = totals[0, 0], totals[0, 1]
    for row in range(len(values)):
        left += values[row, 0]
        right += values[row, 1]
        totals[row + 1, 0], totals[row + 1, 1] = left, right


@kernel
def _copy_rows(windows: Windows, nodes: _Contexts, rows: _Rows) -> None:
    """At full length, a node's windows are its steps."""
    word, shift = locate(windows.layout, windows.layout.order)
    step = 0
    for node in range(len(nodes.older)):
        rows.sizes[node, STEPS] = nodes.stops[node] - nodes.starts[node]
        for window in range(nodes.starts[node], nodes.stops[node]):
            rows.following[step] = unpack(windows.keys[window, word], shift, windows.layout.bits)
            rows.tallies[step, COUNT], rows.tallies[step, REPEATS] = windows.counts[window], 0
            step += 1


_LAST_CHILD = 2  # the third column of the scratch table


@kernel
def _merge_rows(
    windows: Windows,
    nodes: _Contexts,
    length: int,
    rows: _Rows,
    children: _Contexts,
    scratch: Array,
    marks: Array,
) -> None:
    """Add up each node's windows by their last symbol, and split them by their next older one."""
    keys, counts, layout = windows
    older_word, older_shift = locate(layout, length)
    event_word, event_shift = locate(layout, layout.order)
    n_steps = n_children = 0
    for node in range(len(nodes.older)):
        start, stop = nodes.starts[node], nodes.stops[node]
        seen_once = stop - start == 1 and counts[start] == 1
        extends = len(children.older) > 0 and nodes.older[node] != START and not seen_once
        first_step, first_child, previous = n_steps, n_children, GAP
        for window in range(unsigned(start), unsigned(stop)):
            older = unpack(keys[window, older_word], older_shift, layout.bits)
            symbol = unsigned(unpack(keys[window, event_word], event_shift, layout.bits))
            coming = unsigned(min(signed(window) + 16, len(counts) - 1))
            prefetch(scratch, unpack(keys[coming, event_word], event_shift, layout.bits))
            if scratch[symbol, COUNT] == 0:
                rows.following[n_steps] = symbol
                n_steps += 1
            scratch[symbol, COUNT] += counts[window]
            if extends and older != GAP:
                if older != previous:
                    children.older[n_children], children.starts[n_children] = older, window
                    n_children += 1
                    previous = older
                children.stops[n_children - 1] = window + 1
                is_first = scratch[symbol, _LAST_CHILD] != n_children
                scratch[symbol, REPEATS] += counts[window] - is_first
                scratch[symbol, _LAST_CHILD] = n_children
        sort_distinct(rows.following[first_step:n_steps], marks)
        for step in range(first_step, n_steps):
            symbol = unsigned(rows.following[step])
            rows.tallies[step, COUNT] = scratch[symbol, COUNT]
            rows.tallies[step, REPEATS] = scratch[symbol, REPEATS]
            scratch[symbol, COUNT] = scratch[symbol, REPEATS] = 0
        rows.sizes[node, CHILDREN] = n_children - first_child
        rows.sizes[node, STEPS] = n_steps - first_step
