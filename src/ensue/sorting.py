"""Sorts for short runs inside kernels. Numba's own allocates, and takes seconds to compile."""

import numpy as np

from ensue.arrays import Array, Codes
from ensue.compiled import helper, signed


@helper
def shell_sort(values: Array) -> None:
    gap = len(values)
    while gap > 1:
        gap = (gap + 1) // 3 | 1 if gap > 8 else 1
        for unsorted in range(gap, len(values)):
            value, place = values[unsorted], unsorted
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value


@helper
def sort_distinct(codes: Codes, marks: Array) -> None:
    """Sort distinct codes by marking them. `marks` is clear before and after.

    Its first row has a bit for each code, and its second a bit for each word of the first.
    """
    n_groups = marks.shape[1] // 32 + 1
    if len(codes) <= 4 + n_groups // 16:
        shell_sort(codes)
        return
    for code in codes:
        marks[0, code >> 5] |= 1 << (code & 31)
        marks[1, code >> 10] |= 1 << (code >> 5 & 31)
    place = 0
    for group in range(n_groups):
        while marks[1, group]:
            word = group << 5 | _take_lowest_bit(marks[1], group)
            while marks[0, word]:
                codes[place] = word << 5 | _take_lowest_bit(marks[0], word)
                place += 1


@helper
def _take_lowest_bit(words: Array, word: int) -> int:
    bits = signed(words[word])
    words[word] = bits & (bits - 1)
    return lowest_bit(bits)


@helper
def lowest_bit(bits: int) -> int:
    """The place of the lowest set bit: the exponent of that power of 2, as a float."""
    return signed(np.float64(bits & -bits).view(np.int64) >> 52) - 1023
