"""Make any sequences harder to predict: interleave them, or add noise."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Floats, Integers, owners, running_total, seeded
from ensue.compiled import kernel
from ensue.data.sequences import Sequences
from ensue.datasets.limits import check_size
from ensue.errors import fraction, whole_number


class Turns(NamedTuple):
    """Runs, in each of which two sequences take turns."""

    pairs: Integers  # per run: the number of its pair
    members: Integers  # per run: its two sequences; an odd one out has the partner -1
    offsets: Integers  # per run: its first turn
    sides: Array  # per turn: 0 or 1, for the member that moves
    done: Integers  # per turn: the events of each member so far, this one included


def interleave(data: Any, stay: float = 0.7, repeats: int = 1, seed: int = 0) -> Sequences:
    """Pair the sequences at random, and merge each pair as someone who does two jobs at once.

    After each event the same sequence goes on with probability `stay`, and each keeps its own
    order. A pair is merged `repeats` times, and `names` holds its number. Times are dropped.

    >>> interleave([list("abc"), list("XYZ")], stay=0)[0]
    ['a', 'X', 'b', 'Y', 'c', 'Z']
    """
    log = Sequences(data)
    is_step = log.codes < len(log.alphabet.labels)  # all but END
    offsets = running_total(is_step)[log.offsets]
    turns = take_turns(np.diff(offsets), stay, repeats, seeded(seed))
    movers = turns.members[owners(turns.offsets), turns.sides]
    places = offsets[movers] + turns.done[np.arange(len(movers)), turns.sides] - 1
    alphabet = replace(log.alphabet, ends=False)
    merged = Sequences.from_codes(log.codes[is_step][places], turns.offsets, alphabet)
    merged.names = turns.pairs
    if not log.alphabet.ends:
        return merged
    is_finished = np.append(np.diff(log.offsets) > np.diff(offsets), True)
    return merged.with_ends(np.logical_and(*is_finished[turns.members].T))


def add_noise(
    data: Any, replaced: float = 0.0, inserted: float = 0.0, dropped: float = 0.0, seed: int = 0
) -> Sequences:
    """Corrupt each event with the given probabilities, independently. Gaps and `END` stay.

    A replaced event becomes any other symbol, an inserted one is any symbol and comes just before
    an event, and a dropped one leaves no trace. Symbols are drawn evenly from the data's own.
    """
    log, random = Sequences(data), seeded(seed)
    n_labels = max(len(log.alphabet.labels), 1)
    is_event = log.is_label()

    def struck(name: str, rate: float) -> Array:
        return is_event & (random.random(len(is_event)) < fraction(name, rate))

    others = (log.codes + random.integers(1, max(n_labels, 2), len(is_event))) % n_labels
    codes = np.where(struck("replaced", replaced), others, log.codes)
    extras = random.integers(n_labels, size=len(is_event))
    is_shown = np.column_stack([struck("inserted", inserted), ~struck("dropped", dropped)])
    n_shown = is_shown.sum(axis=1)
    log.codes = np.column_stack([extras, codes])[is_shown].astype(np.int32)
    log.offsets = running_total(n_shown)[log.offsets]
    log.times = None if log.times is None else np.repeat(log.times, n_shown)
    return log


def take_turns(lengths: Integers, stay: float, repeats: int, random: np.random.Generator) -> Turns:
    """Pair sequences of these lengths, and decide which one moves at each turn."""
    stay, repeats = fraction("stay", stay), whole_number("repeats", repeats, 1)
    check_size(max(int(lengths.sum()), len(lengths)) * repeats)
    shuffled = np.pad(random.permutation(len(lengths)), (0, len(lengths) % 2), constant_values=-1)
    pairs = np.repeat(np.arange(len(shuffled) // 2), repeats)
    members = shuffled.reshape(-1, 2)[pairs]
    sizes = np.append(lengths, 0)[members]
    offsets = running_total(sizes.sum(axis=1))
    sides, done = np.empty(offsets[-1], np.int8), np.empty((offsets[-1], 2), np.int64)
    _alternate(sizes, stay, random.random(offsets[-1]), sides, done)
    return Turns(pairs, members, offsets, sides, done)


@kernel
def _alternate(
    sizes: Integers, stay: float, uniforms: Floats, sides: Array, done: Integers
) -> None:
    turn = 0
    for first_size, second_size in sizes:
        first_done = second_done = side = 0
        for step in range(first_size + second_size):
            side ^= uniforms[turn] >= (stay if step else 0.5)
            if first_done == first_size or second_done == second_size:
                side = int(first_done == first_size)
            first_done, second_done = first_done + 1 - side, second_done + side
            sides[turn], done[turn, 0], done[turn, 1] = side, first_done, second_done
            turn += 1
