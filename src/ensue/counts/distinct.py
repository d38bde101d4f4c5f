"""Count the distinct windows: in a table where the keys are short, else by sorting."""

import itertools

import numpy as np

from ensue.arrays import Array, Codes, Integers, running_total
from ensue.compiled import kernel, signed, unsigned
from ensue.counts.windows import NO_WINDOW, Layout, Windows, pack_events
from ensue.parallel import SPAN, in_parallel, spans, thread_count

_TABLE_BITS = 22
_PREFIX_BITS = 16  # the leading bits that assign a key to a bucket
_BUCKET = 1 << 17  # keys that are sorted together, within the cache


def count_events(codes: Codes, offsets: Integers, layout: Layout) -> Windows:
    """The distinct windows that end at the events."""
    key_bits = layout.word_bits * layout.words
    if key_bits <= _TABLE_BITS and 1 << key_bits <= len(codes) and len(codes) > SPAN:
        return _count_in_table(codes, offsets, layout)
    return distinct(event_keys(codes, offsets, layout), None, layout)


def event_keys(codes: Codes, offsets: Integers, layout: Layout) -> Integers:
    """The key of every event."""
    keys = np.empty((len(codes), layout.words), np.int64)
    in_parallel(
        lambda span: pack_events(codes, offsets, layout, span, keys[span]), spans(len(codes))
    )
    return keys


def distinct(keys: Integers, weights: Integers | None, layout: Layout) -> Windows:
    """Sort keys, and add up the weights of equal ones. A key weighs 1 by default."""
    if len(keys) <= _BUCKET:
        kept = keys[:, 0] != NO_WINDOW
        keys, weights = keys[kept], None if weights is None else weights[kept]
        buckets = [slice(0, len(keys))]
    else:
        keys, weights, buckets = _partition(keys, weights, layout)
    counts = np.empty(len(keys), np.int64) if weights is None else weights

    def finish(bucket: slice) -> int:
        if weights is None:
            counts[bucket] = 1
        if weights is None and layout.words == 1:
            keys[bucket, 0].sort()
        else:
            order = _sorted_order(keys[bucket], layout.word_bits)
            keys[bucket] = keys[bucket].take(order, axis=0)
            if weights is not None:
                counts[bucket] = counts[bucket].take(order)
        return _collapse(keys[bucket], counts[bucket])

    sizes = in_parallel(finish, buckets)

    def close_up(values: Array) -> None:
        for bucket, size, start in zip(buckets, sizes, running_total(sizes), strict=False):
            values[start : start + size] = values[bucket][:size]

    if len(buckets) > 1:
        in_parallel(close_up, [keys, counts])
    keys.resize((sum(sizes), layout.words), refcheck=False)  # shrinks in place
    counts.resize(sum(sizes), refcheck=False)
    return Windows(keys, counts, layout)


def _count_in_table(codes: Codes, offsets: Integers, layout: Layout) -> Windows:
    def tally(pieces: list[slice]) -> Integers:
        table = np.zeros(1 << layout.word_bits, np.int64)
        keys = np.empty((SPAN // 8, 1), np.int64)
        for span in pieces:
            pack_events(codes, offsets, layout, span, keys[: span.stop - span.start])
            _tally_prefixes(keys[: span.stop - span.start], 0, table)
        return table

    pieces, n_threads = spans(len(codes), SPAN // 8), thread_count()
    table, *others = in_parallel(tally, [pieces[n::n_threads] for n in range(n_threads)])
    for other in others:
        table += other
    seen = np.flatnonzero(table != 0)
    return Windows(seen.reshape(-1, 1), table[seen], layout)


def _partition(
    keys: Integers, weights: Integers | None, layout: Layout
) -> tuple[Integers, Integers | None, list[slice]]:
    """Copy the keys into buckets, such that sorting each bucket sorts them all."""
    shift = max(layout.word_bits - _PREFIX_BITS, 0)
    pieces = spans(len(keys), max(4 * SPAN, len(keys) // 64))
    prefixes = np.zeros((len(pieces), 1 << _PREFIX_BITS), np.int64)
    in_parallel(lambda n: _tally_prefixes(keys[pieces[n]], shift, prefixes[n]), range(len(pieces)))
    keys_before = running_total(prefixes.sum(axis=0))[:-1]
    _, first_prefix, bucket_of = np.unique(keys_before // _BUCKET, True, True)
    bucket_of = bucket_of.astype(np.uint16)  # so that it stays in the cache
    sizes = np.add.reduceat(prefixes, first_prefix, axis=1)
    starts = running_total(sizes.T.ravel())
    cursors = starts[:-1].reshape(sizes.T.shape).T.copy()
    moved = np.empty((starts[-1], layout.words), np.int64)
    moved_weights = np.empty(0 if weights is None else starts[-1], np.int64)

    def move(n: int) -> None:
        piece_weights = moved_weights if weights is None else weights[pieces[n]]
        _scatter(keys[pieces[n]], piece_weights, shift, bucket_of, cursors[n], moved, moved_weights)

    in_parallel(move, range(len(pieces)))
    buckets = itertools.starmap(slice, itertools.pairwise(starts[:: len(pieces)].tolist()))
    return moved, None if weights is None else moved_weights, list(buckets)


def _sorted_order(keys: Integers, word_bits: int) -> Integers:
    """A radix sort. Each digit carries its row number, as `sort` is far faster than `argsort`."""
    rows = order = np.arange(len(keys))
    row_bits = len(keys).bit_length()
    digit_bits = 63 - row_bits
    for word in reversed(range(keys.shape[1])):
        for shift in range(0, word_bits, digit_bits):
            digits = keys[:, word][order]
            digits >>= shift
            digits &= (1 << digit_bits) - 1
            digits <<= row_bits
            digits |= rows
            digits.sort()
            digits &= (1 << row_bits) - 1
            order = order[digits]
    return order


@kernel
def _tally_prefixes(keys: Integers, shift: int, table: Integers) -> None:
    for row in range(len(keys)):
        if keys[row, 0] != NO_WINDOW:
            table[unsigned(keys[row, 0] >> shift)] += 1


@kernel
def _scatter(
    keys: Integers,
    weights: Integers,
    shift: int,
    bucket_of: Array,
    cursors: Integers,
    moved: Integers,
    moved_weights: Integers,
) -> None:
    for row in range(len(keys)):
        if keys[row, 0] != NO_WINDOW:
            bucket = unsigned(bucket_of[unsigned(keys[row, 0] >> shift)])
            place = unsigned(cursors[bucket])
            cursors[bucket] += 1
            moved[place, 0] = keys[row, 0]
            for word in range(1, keys.shape[1]):
                moved[place, word] = keys[row, word]
            if len(weights):
                moved_weights[place] = weights[row]


@kernel
def _collapse(keys: Integers, counts: Integers) -> int:
    """Merge runs of equal keys to the front, without a branch. Returns how many are left."""
    if len(keys) == 0:
        return 0
    last, total = unsigned(0), counts[0]
    for row in range(1, len(keys)):
        differs = keys[row, 0] != keys[row - 1, 0]
        for word in range(1, keys.shape[1]):
            differs |= keys[row, word] != keys[row - 1, word]
        total = counts[row] + total * (not differs)
        last += unsigned(differs)
        counts[last] = total
        keys[last, 0] = keys[row, 0]
        for word in range(1, keys.shape[1]):
            keys[last, word] = keys[row, word]
    return signed(last) + 1
