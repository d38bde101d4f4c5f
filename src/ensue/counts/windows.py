"""Windows of events, packed into integer keys that sort as the windows do.

A window of order K has K + 1 columns: lag 1, lag 2, ..., lag K, and then the event itself.
Each column takes a fixed number of bits, and a key takes as many 63-bit words as it needs, so a
key is the window itself and never a hash of it. Where a context runs out, the remaining lags
hold `START` or `GAP`.
"""

from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Integers
from ensue.compiled import helper, kernel, unsigned
from ensue.data.alphabet import GAP, START
from ensue.parallel import SPAN, in_parallel, spans

NO_WINDOW = -1  # the key at a gap


class Layout(NamedTuple):
    order: int
    bits: int  # per column
    per_word: int  # columns
    words: int  # per key

    @property
    def word_bits(self) -> int:
        return self.bits * self.per_word


class Windows(NamedTuple):
    """Distinct windows in sorted order."""

    keys: Integers  # (windows, words)
    counts: Integers
    layout: Layout

    def column(self, number: int, rows: slice | Array = slice(None)) -> Codes:
        """The codes in one column."""
        word, shift = locate(self.layout, number)
        words = self.keys[rows, word]
        codes = np.empty(len(words), np.int32)

        def fill(span: slice) -> None:
            codes[span] = unpack(words[span], shift, self.layout.bits)

        in_parallel(fill, spans(len(words)))
        return codes

    def matrix(self, rows: slice | Array = slice(None)) -> Codes:
        """The codes in all columns."""
        return np.column_stack([self.column(n, rows) for n in range(self.layout.order + 1)])


def layout_for(order: int, n_codes: int) -> Layout:
    """The narrowest layout for the codes from `START` to `n_codes - 1`."""
    bits = (n_codes - 1 - START).bit_length()
    words = -(-(order + 1) // (63 // bits))
    return Layout(order, bits, -(-(order + 1) // words), words)


@helper
def locate(layout: Layout, column: int) -> tuple[int, int]:
    """The word that holds a column, and its shift there."""
    place = layout.per_word - 1 - column % layout.per_word
    return column // layout.per_word, place * layout.bits


@helper
def unpack(word: Any, shift: int, bits: int) -> Any:
    """The code in one word, or in each of an array of words."""
    return ((word >> shift) & ((1 << bits) - 1)) + START


def pack_columns(columns: list[Array], layout: Layout) -> Integers:
    """The keys of windows that are given column by column."""
    keys = np.zeros((len(columns[0]), layout.words), np.int64)

    def pack(span: slice) -> None:
        for number, column in enumerate(columns):
            word, shift = locate(layout, number)
            keys[span, word] |= (column[span].astype(np.int64) - START) << shift

    in_parallel(pack, spans(len(keys), SPAN // 4))
    return keys


def pack_events(codes: Codes, offsets: Integers, layout: Layout, span: slice, out: Array) -> None:
    """Write the key of each event in a span."""
    sequence = int(np.searchsorted(offsets, span.start, side="right")) - 1
    for word in range(layout.words):
        _pack_word(codes, offsets, sequence, span.start, layout, word, out)


@kernel
def _pack_word(
    codes: Codes,
    offsets: Integers,
    sequence: int,
    first: int,
    layout: Layout,
    word: int,
    out: Array,
) -> None:
    """Roll one word's lags along the events from `first` on, which is in `sequence`."""
    bits = layout.bits
    skipped = word * layout.per_word  # the lags that earlier words hold
    n_lags = min(layout.per_word, layout.order - skipped)
    newest_shift = (layout.per_word - 1) * bits
    event_shift = (layout.per_word - 1 - n_lags) * bits if n_lags < layout.per_word else 0
    event_weight = 1 << event_shift if n_lags < layout.per_word else 0
    lags_mask = ((1 << n_lags * bits) - 1) << (layout.per_word - n_lags) * bits
    unknown_past = lags_mask // ((1 << bits) - 1) * (GAP - START)  # GAP in every lag
    stop = first + len(out)
    while offsets[sequence] < stop:
        begin = max(offsets[sequence], first - layout.order)
        lags, known_from = 0, begin
        for event in range(begin, min(offsets[sequence + 1], stop)):
            code = codes[unsigned(event)]
            if code == GAP:
                key, lags, known_from = NO_WINDOW, unknown_past, event + 1
            else:
                key = lags | (code - START) * event_weight
                if event - skipped >= known_from:
                    entering = codes[unsigned(event - skipped)] - START
                    lags = (lags >> bits | entering << newest_shift) & lags_mask
            if event >= first:
                out[unsigned(event - first), word] = key
        sequence += 1
