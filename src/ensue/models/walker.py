"""The loops that every model needs, compiled around the five primitives that it supplies.

A model's learned arrays are its *tables*: a named tuple with a `background`, the fixed
distribution that its sparse rows back off to. Its *state* is a short array of int32 that says
what it remembers of the history. Symbols are codes; the one past the last means a new symbol.

advance(tables, state, symbol)
    Move the state past a symbol or a `GAP`, in place.
probabilities(tables, states, symbols, out, work)
    Write each symbol's probability in its state. A batch lets memory reads overlap; `work` is
    scratch space, with `WORK_ROWS` integers for each event.
spread(tables, state, mass, touched) -> (n_touched, weight)
    The distribution is `mass + weight * background`. List in `touched` each symbol whose mass is
    not 0, as `add_mass` does.
identify(tables, state) -> int
    A number that two states share only if they have the same distribution, or `UNSHARED`.
draw(tables, state, uniform) -> symbol
    Turn a uniform number into a draw from that distribution.
"""

import heapq
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import allocating_kernel, helper, kernel, signed

WORK_ROWS = 6
BATCH = 128
UNSHARED = -(2**62)


class SparseRows(NamedTuple):
    """A state's distribution is its masses, plus its weight times the background."""

    starts: Integers
    symbols: Codes
    masses: Floats
    weights: Floats


@helper
def add_mass(mass: Floats, touched: Codes, n_touched: int, symbol: int, amount: float) -> int:
    """Add to a sparse distribution. Returns the new number of touched symbols."""
    if amount <= 0:
        return n_touched
    if mass[symbol] == 0:
        touched[n_touched] = symbol
        n_touched += 1
    mass[symbol] += amount
    return n_touched


@helper
def pick(totals: Floats, start: int, stop: int, point: float) -> int:
    """The place in a run of shares where a point falls; the last, if rounding left it past them."""
    low, high = start, stop - 1
    while low < high:
        middle = (low + high) >> 1
        if totals[middle + 1] - totals[start] <= point:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _copy(source: Codes, target: Codes) -> None:
    for place in range(len(source)):
        target[place] = source[place]


class Walker:
    """One model's compiled loops. Each compiles when it is first used."""

    def __init__(
        self,
        advance: Callable[..., None],
        probabilities: Callable[..., None],
        spread: Callable[..., tuple[int, float]],
        identify: Callable[..., int],
        draw: Callable[..., int],
    ) -> None:
        @kernel
        def trace(tables: Any, start: Codes, symbols: Codes, starts: Integers, out: Codes) -> None:
            """Write the state before each symbol, from the first. `starts` closes with -1."""
            sequence = 0
            for event in range(len(symbols)):
                while starts[sequence] == event:
                    _copy(start, out[event])
                    sequence += 1
                _copy(out[event], out[event + 1])
                advance(tables, out[event + 1], symbols[event])

        @kernel
        def follow(tables: Any, symbols: Codes, offsets: Integers, states: Codes) -> None:
            """Move each state past its own sequence."""
            for sequence in range(len(states)):
                for event in range(offsets[sequence], offsets[sequence + 1]):
                    advance(tables, states[sequence], symbols[event])

        @kernel
        def score(tables: Any, states: Codes, symbols: Codes, out: Floats, work: Integers) -> None:
            for first in range(0, len(symbols), BATCH):
                stop = first + BATCH
                probabilities(
                    tables, states[first:stop], symbols[first:stop], out[first:stop], work
                )

        @kernel
        def observe(
            tables: Any, states: Codes, symbols: Codes, out: Floats, work: Integers, symbol: int
        ) -> float:
            """One symbol's surprise, as a batch of one; the state moves on."""
            symbols[0] = symbol
            probabilities(tables, states, symbols, out, work)
            advance(tables, states[0], symbol)
            return 0.0 - math.log2(out[0])

        @kernel
        def distribute(
            tables: Any, states: Codes, mass: Floats, touched: Codes, out: Floats
        ) -> None:
            """Write each state's distribution, given that the symbol is a known one."""
            new = out.shape[1]
            for row in range(len(states)):
                _, weight = spread(tables, states[row], mass, touched)
                known = 1 - (mass[new] + weight * tables.background[new])
                for symbol in range(new):
                    chance = (mass[symbol] + weight * tables.background[symbol]) / known
                    out[row, symbol] = min(chance, 1.0)
                    mass[symbol] = 0
                mass[new] = 0

        @kernel
        def number(tables: Any, states: Codes, out: Integers) -> None:
            for row in range(len(states)):
                out[row] = identify(tables, states[row])

        @allocating_kernel
        def rank(
            tables: Any,
            states: Codes,
            mass: Floats,
            touched: Codes,
            by_background: Integers,
            symbols: Integers,
            out: Floats,
        ) -> None:
            """Write each state's likeliest symbols, without visiting the whole alphabet."""
            new, k = len(by_background), out.shape[1]
            for row in range(len(states)):
                n_touched, weight = spread(tables, states[row], mass, touched)
                known = 1 - (mass[new] + weight * tables.background[new])
                best = [(-1.0, 0) for _ in range(k)]  # the least at the front; a low code wins ties
                for place in range(n_touched + min(new, n_touched + k)):
                    if place < n_touched:
                        symbol = signed(touched[place])
                    else:
                        symbol = by_background[place - n_touched] if weight else place - n_touched
                        if min(weight * tables.background[symbol] / known, 1.0) < best[0][0]:
                            break  # the rest have no more
                    chance = (mass[symbol] + weight * tables.background[symbol]) / known
                    entry = (min(chance, 1.0), -symbol)
                    is_counted = place >= n_touched and mass[symbol] != 0
                    if entry > best[0] and symbol != new and not is_counted:
                        heapq.heapreplace(best, entry)
                for place in range(k - 1, -1, -1):
                    out[row, place], negated = heapq.heappop(best)
                    symbols[row, place] = -negated
                for place in range(n_touched):
                    mass[touched[place]] = 0

        @kernel
        def generate(tables: Any, state: Codes, uniforms: Floats, end: int, out: Codes) -> int:
            """Draw known symbols until the uniforms run out or `end` comes. Returns how many."""
            n_drawn = 0
            for uniform in uniforms:
                symbol = draw(tables, state, uniform)
                if symbol < len(tables.background) - 1:
                    out[n_drawn] = symbol
                    n_drawn += 1
                    if symbol == end:
                        break
                    advance(tables, state, symbol)
            return n_drawn

        @kernel
        def step(tables: Any, states: Codes, uniforms: Floats, out: Codes) -> None:
            """Draw a symbol for each state. If it is a known one, the state moves past it."""
            for row in range(len(states)):
                out[row] = draw(tables, states[row], uniforms[row])
                if out[row] < len(tables.background) - 1:
                    advance(tables, states[row], out[row])

        @kernel
        def unfold(
            tables: Any, states: Codes, mass: Floats, touched: Codes, out: SparseRows
        ) -> int:
            """Write each state's `spread`, until there is no more room. Returns how many."""
            for row in range(len(states)):
                n_touched, out.weights[row] = spread(tables, states[row], mass, touched)
                start = out.starts[row]
                out.starts[row + 1] = start + n_touched
                if start + n_touched > len(out.symbols):
                    return row
                for place in range(n_touched):
                    symbol = out.symbols[start + place] = touched[place]
                    out.masses[start + place], mass[symbol] = mass[symbol], 0
            return len(states)

        self.step, self.unfold = step, unfold
        self.trace, self.follow, self.score, self.observe = trace, follow, score, observe
        self.distribute, self.number, self.rank, self.generate = distribute, number, rank, generate
