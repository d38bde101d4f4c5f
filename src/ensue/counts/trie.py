"""The counts of every context length, as a tree.

The root is the empty context, and a child adds one older symbol. Each node has a row: the
symbols that followed its context, as *steps*. A context seen once has no children, because
they would only repeat it.

Besides its count, a step has its *repeats*: its count, less the number of children that also
have it. Kneser-Ney smoothing leaves the repeats out, as the children already predict them.
"""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Integers, running_total
from ensue.compiled import helper, kernel
from ensue.counts.windows import Windows, locate, unpack
from ensue.data.alphabet import GAP, START
from ensue.parallel import SPAN, in_parallel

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
    starts: Integers
    stops: Integers


class _Rows(NamedTuple):
    """What a scan of some nodes finds."""

    sizes: Array  # (nodes, 2): the number of children and of steps
    following: Codes
    tallies: Array  # (steps, 2): counts and repeats


def build_trie(windows: Windows, n_symbols: int, depth: int) -> Trie:
    """The tree of the contexts up to `depth` long."""
    # 32 bits halve the memory, and hold all but the largest counts.
    dtype = np.uint32 if int(windows.counts.sum()) * (depth + 1) < 2**32 else np.int64
    level = _Contexts(np.int32([GAP]), np.int64([0]), np.int64([len(windows.counts)]))
    older, sizes, following, tallies = [], [], [], []
    for length in range(depth + 1):
        older.append(level.older)
        scans = in_parallel(
            lambda piece, length=length: _scan(windows, n_symbols, piece, length, depth, dtype),
            _pieces(level),
        )
        level = _Contexts(*map(np.concatenate, zip(*(found for _, found in scans), strict=True)))
        for rows, _ in scans:
            sizes.append(rows.sizes)
            following.append(rows.following)
            tallies.append(rows.tallies)
        del scans
        if not len(level.older):
            break
    return Trie(
        np.concatenate(older),
        _accumulate(sizes, (1, 0), dtype),  # the root's first child is node 1
        np.concatenate(following),
        _accumulate(tallies, (0, 0), dtype),
    )


@helper
def find(codes: Codes, start: int, stop: int, code: int) -> int:
    """Where a code is in a sorted run of codes, or `ABSENT`."""
    low, high = np.int64(start), np.int64(stop)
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
def steps_of(trie: Trie, node: int) -> tuple[int, int]:
    return np.int64(trie.firsts[node, STEPS]), np.int64(trie.firsts[node + 1, STEPS])


@helper
def tally(trie: Trie, start: int, stop: int) -> tuple[float, float]:
    """The count and the repeats of a run of steps."""
    first, last = np.uint64(start), np.uint64(stop)
    return (
        np.float64(trie.totals[last, COUNT]) - np.float64(trie.totals[first, COUNT]),
        np.float64(trie.totals[last, REPEATS]) - np.float64(trie.totals[first, REPEATS]),
    )


def _pieces(level: _Contexts) -> list[_Contexts]:
    """Share a level's nodes out, with about as many windows in each piece."""
    before = running_total(level.stops - level.starts)
    cuts = np.unique([*np.searchsorted(before[:-1], range(0, before[-1], SPAN)), len(level.older)])
    return [_Contexts(*(part[a:b] for part in level)) for a, b in zip(cuts, cuts[1:], strict=False)]


def _scan(
    windows: Windows, n_symbols: int, nodes: _Contexts, length: int, depth: int, dtype: type
) -> tuple[_Rows, _Contexts]:
    """The rows and the children of some nodes whose contexts are `length` long."""
    most = int((nodes.stops - nodes.starts).sum())
    sizes = np.zeros((len(nodes.older), 2), dtype)
    most_children = most if length < depth else 0
    children = _Contexts(
        *(np.empty(most_children, kind) for kind in (np.int32, np.int64, np.int64))
    )
    most_steps = min(most, len(sizes) * n_symbols)
    rows = _Rows(sizes, np.empty(most_steps, np.int32), np.empty((most_steps, 2), dtype))
    if length == windows.layout.order:
        _copy_rows(windows, nodes, rows)
    else:
        scratch = np.zeros((n_symbols, 3), np.int64)
        seen = np.zeros(n_symbols // 32 + 1, np.int64)
        _merge_rows(windows, nodes, length, rows, children, scratch, seen)
    n_children, n_steps = int(sizes[:, CHILDREN].sum()), int(sizes[:, STEPS].sum())
    return (
        _Rows(sizes, rows.following[:n_steps], rows.tallies[:n_steps]),
        _Contexts(*(part[:n_children] for part in children)),
    )


def _accumulate(parts: list[Array], first: tuple[int, int], dtype: type) -> Array:
    """Running totals down two columns. Each part is freed once it is used."""
    totals: Array = np.empty((sum(map(len, parts)) + 1, 2), dtype)
    totals[0], row = first, 0
    while parts:
        _add_up(parts[0], totals[row:])
        row += len(parts.pop(0))
    return totals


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


_FEW = 16  # up to here, insertion sorts a row faster than a pass over the alphabet's bits
_LAST_CHILD = 2  # the third column of the scratch table


@kernel
def _merge_rows(
    windows: Windows,
    nodes: _Contexts,
    length: int,
    rows: _Rows,
    children: _Contexts,
    scratch: Integers,
    seen: Integers,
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
        for window in range(np.uint64(start), np.uint64(stop)):
            older = unpack(keys[window, older_word], older_shift, layout.bits)
            symbol = np.uint64(unpack(keys[window, event_word], event_shift, layout.bits))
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
        _sort_codes(rows.following[first_step:n_steps], seen)
        for step in range(first_step, n_steps):
            symbol = np.uint64(rows.following[step])
            rows.tallies[step, COUNT] = scratch[symbol, COUNT]
            rows.tallies[step, REPEATS] = scratch[symbol, REPEATS]
            scratch[symbol, COUNT] = scratch[symbol, REPEATS] = 0
        rows.sizes[node, CHILDREN] = n_children - first_child
        rows.sizes[node, STEPS] = n_steps - first_step


@helper
def _sort_codes(codes: Codes, seen: Integers) -> None:
    """Sort distinct codes. `seen` has a bit for each code, and is clear before and after."""
    if len(codes) ** 2 <= _FEW * _FEW + 4 * len(seen):
        for unsorted in range(1, len(codes)):
            code, place = codes[unsorted], unsorted
            while place > 0 and codes[place - 1] > code:
                codes[place] = codes[place - 1]
                place -= 1
            codes[place] = code
        return
    for code in codes:
        seen[code >> 5] |= 1 << (code & 31)
    place = 0
    for word in range(len(seen)):
        while seen[word]:
            lowest = seen[word] & -seen[word]
            exponent = (np.float64(lowest).view(np.int64) >> 52) - 1023
            codes[place] = (word << 5) + exponent
            seen[word] ^= lowest
            place += 1
