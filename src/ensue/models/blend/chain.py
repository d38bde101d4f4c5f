"""The first-order chain under the votes. It keeps every pair, and tunes its smoothing online.

A row backs off to how many symbols each symbol has followed, plus a share of its repeats and an
offset. What is left is for symbols never seen, by the number that were seen once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array
from ensue.compiled import helper, signed, unsigned
from ensue.models.blend.memory import Memory, tuned
from ensue.models.blend.mixer import nudge
from ensue.models.keyed import add, fetch_row, fetch_slot, find

_RATE = 0.5
FARTHEST = 14.0


class Smoothing(NamedTuple):
    discount: float
    strength: float
    repeats: float
    offset: float
    novel: float
    whole: float  # the sum of all symbols' `standing`


def first_smoothing() -> Array:
    """The logits or logs of the first five of `Smoothing`."""
    return tuned(np.array([0.5, 0.0, -1.0, -0.3, 0.0]))


@helper
def smoothing_of(memory: Memory) -> Smoothing:
    now, numbers = memory.now[0], memory.smoothing
    discount, repeats = 1 / (1 + math.exp(-numbers[0].value)), 1 / (1 + math.exp(-numbers[2].value))
    offset, novel = math.expm1(numbers[3].value), math.exp(numbers[4].value) * (now.n_single + 1)
    whole = now.n_pairs + repeats * (now.events - now.n_pairs) + offset * now.n_seen + novel
    return Smoothing(discount, math.exp(numbers[1].value), repeats, offset, novel, whole)


@helper
def standing(smoothing: Smoothing, symbol: Any) -> float:
    """A symbol's weight in the background. All that were never counted share theirs."""
    if not symbol.count:
        return smoothing.novel
    return symbol.n_before + smoothing.repeats * (symbol.count - symbol.n_before) + smoothing.offset


@helper
def passed_on(smoothing: Smoothing, previous: Any) -> float:
    reserved = smoothing.strength + smoothing.discount * previous.n_after
    return reserved / (previous.followed + smoothing.strength)


@helper
def kept(smoothing: Smoothing, previous: Any, count: int) -> float:
    return max(count - smoothing.discount, 0) / (previous.followed + smoothing.strength)


@helper
def chance(memory: Memory, smoothing: Smoothing, previous: int, symbol: int) -> float:
    symbols, pairs = memory.symbols.rows, memory.pairs
    own = kept(smoothing, symbols[previous], pairs.rows[find(pairs, previous, symbol)].count)
    background = standing(smoothing, symbols[symbol]) / smoothing.whole
    return own + passed_on(smoothing, symbols[previous]) * background


@helper
def price(memory: Memory, smoothing: Smoothing, previous: int, ballot: Any) -> None:
    """Give each candidate its probability. The rest is summed in integers, as it may be tiny."""
    now, symbols, pairs = memory.now[0], memory.symbols.rows, memory.pairs
    last, stop = symbols[unsigned(previous)], unsigned(ballot.n_candidates)
    for number in range(unsigned(1), stop):
        fetch_slot(pairs, previous, ballot.symbols[number])
    for number in range(unsigned(1), stop):
        fetch_row(pairs, previous, ballot.symbols[number])
    ballot.passed, unit = passed_on(smoothing, last), 1 / (last.followed + smoothing.strength)
    share = ballot.passed / smoothing.whole
    followed, n_after, n_pairs, n_events = (
        last.followed,
        signed(last.n_after),
        now.n_pairs,
        now.events,
    )
    for number in range(unsigned(1), stop):
        symbol = symbols[unsigned(ballot.symbols[number])]
        count = pairs.rows[unsigned(find(pairs, previous, signed(ballot.symbols[number])))].count
        ballot.chances[number] = kept(smoothing, last, count) + share * standing(smoothing, symbol)
        ballot.rarities[0, number] = 1 / np.float32(ballot.chances[number])
        ballot.rarities[1, number] = np.float32(now.events) / np.float32(symbol.count)
        followed, n_after = followed - count, n_after - (count > 0)
        n_pairs, n_events = n_pairs - symbol.n_before, n_events - symbol.count
    ballot.chances[0] = ballot.rarities[0, 0] = ballot.rarities[1, 0] = 0
    others = n_pairs + smoothing.repeats * (n_events - n_pairs) + smoothing.novel
    others += smoothing.offset * (now.n_seen - ballot.n_candidates + 1)
    ballot.rest = (followed - smoothing.discount * n_after) * unit + share * others


@helper
def learn(memory: Memory, smoothing: Smoothing, previous: int, symbol: int) -> None:
    now, pairs = memory.now[0], memory.pairs
    last, this = memory.symbols.rows[previous], memory.symbols.rows[symbol]
    number = find(pairs, previous, symbol)
    _tune(memory, smoothing, last, this, pairs.rows[number].count)
    if not number:
        number = add(pairs, previous, symbol)
        pairs.rows[number].sibling, last.newest_pair = last.newest_pair, number
        last.n_after, this.n_before, now.n_pairs = (
            last.n_after + 1,
            this.n_before + 1,
            now.n_pairs + 1,
        )
    pairs.rows[number].count += 1
    now.n_seen += this.count == 0
    now.n_single += signed(this.count == 0) - signed(this.count == 1)
    last.followed += 1
    this.count += 1
    now.events += 1


@helper
def _tune(memory: Memory, smoothing: Smoothing, last: Any, this: Any, count: int) -> None:
    """A step up the gradient of this event's log-probability in the chain alone."""
    now, (discount, strength, repeats, offset, novel, whole) = memory.now[0], smoothing
    background, reserved = standing(smoothing, this) / whole, strength + discount * last.n_after
    mass = max(count - discount, 0) + reserved * background
    pull, is_seen = reserved / mass / whole, this.count > 0
    gradients = (
        (last.n_after * background - (count > 0)) / mass * discount * (1 - discount),
        (background / mass - 1 / (last.followed + strength)) * strength,
        pull
        * (this.count - this.n_before - background * (now.events - now.n_pairs))
        * repeats
        * (1 - repeats),
        pull * (is_seen - background * now.n_seen) * (1 + offset),
        pull * (1 - is_seen - background) * novel,
    )
    for place, gradient in enumerate(gradients):
        number = memory.smoothing[place]
        nudge(number, gradient, _RATE)
        number.value = min(max(number.value, -FARTHEST), FARTHEST)
