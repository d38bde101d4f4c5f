"""The chain's primitives: walk down the tree of contexts, and mix the rows on the way."""

from typing import NamedTuple

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import helper, kernel, prefetch, signed, unsigned
from ensue.counts.trie import ABSENT, CHILDREN, STEPS, Trie, child, step_range, tally
from ensue.data.alphabet import GAP
from ensue.models.smoothing import DISCOUNT, LEAST, REPEAT_DISCOUNT, STRENGTH
from ensue.models.walker import Walker, add_mass
from ensue.models.windowed import shift


class Tables(NamedTuple):
    trie: Trie
    parameters: Floats  # a row for each context length
    background: Floats  # the empty context's distribution, where longer ones back off to it
    frequencies: Floats  # the same where it stands alone, after a gap


@helper
def _kept(tables: Tables, start: int, stop: int, length: int, lags: Codes) -> float:
    """What a run of steps keeps of its counts."""
    count, repeats = tally(tables.trie, start, stop)
    # Before a gap no longer context was tried, so the repeats still count there.
    if length < len(lags) and lags[length] != GAP:
        count -= tables.parameters[length, REPEAT_DISCOUNT] * repeats
    return count - tables.parameters[length, DISCOUNT] * (stop - start)


@helper
def _row(tables: Tables, node: int, length: int, lags: Codes) -> tuple[int, int, float, float]:
    """A node's run of steps, the mass that they keep, and the mass passed to a shorter context."""
    start, stop = step_range(tables.trie, node)
    discount, strength = tables.parameters[length, DISCOUNT], tables.parameters[length, STRENGTH]
    passed = strength + discount * (stop - start)
    return start, stop, _kept(tables, start, stop, length, lags), passed


@helper
def _longest_context(trie: Trie, lags: Codes, most: int) -> tuple[int, int]:
    """The deepest node that the lags match, and its length."""
    node = signed(0)
    for length in range(most):
        deeper = child(trie, node, lags[length])
        if deeper == ABSENT:
            return node, length
        node = deeper
    return node, most


@helper
def _find_together(codes: Codes, n_codes: int, n_lanes: int, work: Integers) -> None:
    """Many binary searches, a round at a time, so that their cache misses overlap.

    A lane looks for its target in a run of codes. Its place ends at the target, if that is there.
    """
    targets, places, sizes, pending = work[0], work[1], work[2], work[3]
    n_pending = unsigned(0)
    for lane in range(unsigned(n_lanes)):
        # Codes are distinct, so only so many can come before or after the target.
        skipped = min(max(sizes[lane] - n_codes + targets[lane], 0), sizes[lane] - 1)
        places[lane] += skipped
        sizes[lane] = min(sizes[lane], targets[lane] + 2) - skipped
        prefetch(codes, places[lane] + (sizes[lane] >> 1))
        pending[n_pending] = lane
        n_pending += unsigned(sizes[lane] > 1)
    while n_pending:
        n_left = unsigned(0)
        for turn in range(n_pending):
            lane = unsigned(pending[turn])
            half = sizes[lane] >> 1
            is_past = (codes[unsigned(places[lane] + half)] - targets[lane] - 1) >> 63
            places[lane] += half & is_past
            sizes[lane] -= half
            prefetch(codes, places[lane] + (sizes[lane] >> 1))
            pending[n_left] = lane
            n_left += unsigned(sizes[lane] > 1)
        n_pending = n_left


@helper
def probabilities(
    tables: Tables, states: Codes, symbols: Codes, out: Floats, work: Integers
) -> None:
    """All events go down the tree together. Each has a lane, until its context runs out."""
    trie, n_symbols = tables.trie, len(tables.background) - 1
    targets, places, sizes, events, nodes = work[0], work[1], work[2], work[4], work[5]
    n_lanes = unsigned(len(symbols))
    for event in range(n_lanes):
        after_gap = states.shape[1] > 0 and states[event, 0] == GAP
        root = tables.frequencies if after_gap else tables.background
        out[event] = root[unsigned(symbols[event])]
        events[event], nodes[event] = event, 0
    for length in range(1, states.shape[1] + 1):
        n_parents = unsigned(0)
        for lane in range(n_lanes):
            node, event = nodes[lane], events[lane]
            first = signed(trie.firsts[unsigned(node), CHILDREN])
            n_children = signed(trie.firsts[unsigned(node + 1), CHILDREN]) - first
            events[n_parents], targets[n_parents] = event, states[unsigned(event), length - 1]
            places[n_parents], sizes[n_parents] = first, n_children
            n_parents += unsigned(n_children > 0)
        _find_together(trie.older, n_symbols, n_parents, work)
        n_lanes = unsigned(0)
        for lane in range(n_parents):
            prefetch(trie.firsts, places[lane])
            events[n_lanes], nodes[n_lanes] = events[lane], places[lane]
            n_lanes += unsigned(trie.older[unsigned(places[lane])] == targets[lane])
        for lane in range(n_lanes):
            places[lane] = trie.firsts[unsigned(nodes[lane]), STEPS]
            sizes[lane] = signed(trie.firsts[unsigned(nodes[lane] + 1), STEPS]) - places[lane]
            targets[lane] = symbols[unsigned(events[lane])]
            prefetch(trie.totals, places[lane])
            prefetch(trie.totals, places[lane] + sizes[lane])
        _find_together(trie.following, n_symbols, n_lanes, work)
        for lane in range(n_lanes):
            prefetch(trie.totals, places[min(lane + unsigned(8), n_lanes - unsigned(1))])
            event, step = unsigned(events[lane]), places[lane]
            _, _, kept, passed = _row(tables, nodes[lane], length, states[event])
            is_seen = trie.following[unsigned(step)] == targets[lane]
            own = _kept(tables, step, step + 1, length, states[event]) * is_seen
            out[event] = (own + passed * max(out[event], LEAST)) / (kept + passed)


@helper
def spread(tables: Tables, lags: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    trie, n_touched, weight = tables.trie, 0, 1.0
    if len(lags) > 0 and lags[0] == GAP:
        for symbol in range(len(mass)):
            n_touched = add_mass(mass, touched, n_touched, symbol, tables.frequencies[symbol])
        return n_touched, 0.0
    node, length = _longest_context(trie, lags, len(lags))
    while length > 0 and weight > 0:
        start, stop, kept, passed = _row(tables, node, length, lags)
        for step in range(start, stop):
            own = weight * _kept(tables, step, step + 1, length, lags) / (kept + passed)
            n_touched = add_mass(mass, touched, n_touched, trie.following[step], own)
        weight = max(weight, LEAST) * passed / (kept + passed)
        node, length = _longest_context(trie, lags, length - 1)
    return n_touched, weight


@helper
def identify(tables: Tables, lags: Codes) -> int:
    node, length = _longest_context(tables.trie, lags, len(lags))
    return 2 * node + (length < len(lags) and lags[length] == GAP)


@helper
def draw(tables: Tables, lags: Codes, uniform: float) -> int:
    trie, length = tables.trie, len(lags) + 1
    while length > 0:
        node, length = _longest_context(trie, lags, length - 1)
        start, stop, kept, passed = _row(tables, node, length, lags)
        point = uniform * (kept + passed)
        if point < kept or passed == 0:
            low, high = start, stop - 1
            while low < high:
                middle = (low + high) >> 1
                if _kept(tables, start, middle + 1, length, lags) <= point:
                    low = middle + 1
                else:
                    high = middle
            return signed(trie.following[low])
        uniform = (point - kept) / passed
    n_outcomes = len(tables.background) - (tables.background[-1] == 0)
    return min(signed(uniform * n_outcomes), n_outcomes - 1)


@kernel
def back_off_weights(tables: Tables, states: Codes, length: int, out: Floats) -> None:
    """The share that each context of this length passes on: all of it, if it was never seen."""
    for row in range(len(states)):
        node, matched = _longest_context(tables.trie, states[row], min(length, states.shape[1]))
        _, _, kept, passed = _row(tables, node, matched, states[row])
        out[row] = passed / (kept + passed) if matched == length else 1.0


WALKER = Walker(shift, probabilities, spread, identify, draw)
