"""Resolve misalignments: the likeliest rows whose peaks never rise down the ranking.

Held to a level, a row puts its top entry there, caps any other entry that would pass it, and
scales the rest. Its log-likelihood is concave in the level, so choosing the levels is an isotonic
regression. It is solved by bisection: the rows that belong above a trial level are the prefix of
the ranking whose slopes there have the largest sum.
"""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import helper, kernel
from ensue.models.maxchain.rows import Rows, sort_descending
from ensue.parallel import SPAN, in_parallel, spans

_PRECISION = 1e-12  # of a level, relative


class Levels(NamedTuple):
    """By place in the ranking. The fields after the first describe the runs still to solve."""

    levels: Floats
    stops: Integers
    lows: Floats
    highs: Floats

    @classmethod
    def with_room(cls, n_rows: int) -> "Levels":
        return cls(np.zeros(n_rows), np.zeros(n_rows, np.int64), np.zeros(n_rows), np.zeros(n_rows))


@helper
def peak(rows: Rows, row: int) -> float:
    return rows.weights[rows.starts[row]] / rows.totals[row]


@helper
def _capped(rows: Rows, row: int, level: float) -> tuple[int, float]:
    """How many entries sit at the level, and the weight that is left to share the rest."""
    start = rows.starts[row]
    n_capped, free = 1, rows.totals[row] - rows.weights[start]
    while n_capped < rows.lengths[row]:
        weight = rows.weights[start + n_capped]
        if weight * (1 - n_capped * level) <= level * free:
            break
        n_capped, free = n_capped + 1, free - weight
    return n_capped, free


@helper
def _slope(rows: Rows, row: int, level: float) -> float:
    n_capped, free = _capped(rows, row, level)
    squeeze = n_capped * free / (1 - n_capped * level) if free > 0 else 0.0
    return (rows.totals[row] - free) / level - squeeze


@helper
def loss(rows: Rows, row: int, level: float) -> float:
    """The log-likelihood that a row gives up at a level."""
    if level == peak(rows, row):
        return 0.0
    total = rows.totals[row]
    n_capped, free = _capped(rows, row, level)
    lost = free * math.log(free / total / (1 - n_capped * level)) if free > 0 else 0.0
    for weight in rows.weights[rows.starts[row] : rows.starts[row] + n_capped]:
        lost += weight * math.log(weight / total / level)
    return lost


@kernel
def align(rows: Rows, ranked: Codes, floor: float, ceiling: float, out: Levels) -> float:
    """Find the level of each ranked row, between two bounds. Returns the rows' total loss."""
    if len(ranked) == 0:
        return 0.0
    start, lost = 0, 0.0
    out.stops[0], out.lows[0], out.highs[0] = len(ranked), floor, ceiling
    while start < len(ranked):
        stop, low, high = out.stops[start], out.lows[start], out.highs[start]
        least = most = peak(rows, ranked[start])
        is_aligned = True
        for row in ranked[start + 1 : stop]:
            is_aligned &= peak(rows, row) <= least
            least, most = min(least, peak(rows, row)), max(most, peak(rows, row))
        low, high = min(max(least, low), high), max(min(most, high), low)
        cut = start
        while not is_aligned and cut in (start, stop) and high - low > _PRECISION * high:
            trial = (low + high) / 2
            cut, rise, best_rise = start, 0.0, 0.0
            for place in range(start, stop):
                rise += _slope(rows, ranked[place], trial)
                if rise > best_rise:
                    cut, best_rise = place + 1, rise
            if cut == start:
                high = trial
            elif cut == stop:
                low = trial
            else:
                out.stops[cut], out.lows[cut], out.highs[cut] = stop, low, trial
                out.stops[start], out.lows[start], out.highs[start] = cut, trial, high
        if cut in (start, stop):
            for place in range(start, stop):
                own = min(max(peak(rows, ranked[place]), low), high)
                out.levels[place] = own if is_aligned else (low + high) / 2
                lost += loss(rows, ranked[place], out.levels[place])
            start = stop
    return lost


def estimate_rows(
    starts: Integers, weights: Array, totals: Array, n_ranked: int
) -> tuple[Floats, Integers]:
    """The probabilities of rows, of which the first `n_ranked` are aligned.

    Also gives each row's pool, or 0 if it stands alone.
    """
    n_rows = len(totals)
    rows = Rows(starts, np.diff(starts), weights.copy(), totals, np.zeros(0))
    pieces = spans(n_rows, n_rows * SPAN // len(weights) + 1)
    in_parallel(lambda span: _sort_rows(rows, span.start, min(span.stop, n_ranked)), pieces)
    solved = Levels.with_room(n_ranked)
    align(rows, np.arange(n_ranked, dtype=np.int32), 0.0, 1.0, solved)
    peaks = rows.weights[starts[:n_ranked]] / totals[:n_ranked]
    moved = np.abs(solved.levels - peaks) > 10 * _PRECISION * peaks
    held = np.pad(np.where(moved, solved.levels, 0), (0, n_rows - n_ranked))
    shares = np.empty_like(weights)
    in_parallel(lambda span: _hold_to_levels(rows, span.start, weights, held[span], shares), pieces)
    run = np.cumsum(np.diff(solved.levels, prepend=2) != 0)
    is_pool = np.bincount(run, moved) > 0
    return shares, np.pad((np.cumsum(is_pool) * is_pool)[run], (0, n_rows - n_ranked))


@kernel
def _sort_rows(rows: Rows, first: int, stop: int) -> None:
    for row in range(first, stop):
        sort_descending(rows.weights[rows.starts[row] : rows.starts[row + 1]])


@kernel
def _hold_to_levels(rows: Rows, first: int, weights: Floats, levels: Floats, out: Floats) -> None:
    """`weights` are those of `rows`, in the order of their symbols. Level 0 leaves a row free."""
    for row, level in enumerate(levels, first):
        steps = range(rows.starts[row], rows.starts[row + 1])
        if level == 0:
            for step in steps:
                out[step] = weights[step] / rows.totals[row]
            continue
        top = rows.weights[rows.starts[row]]
        n_capped, free = _capped(rows, row, level)
        for step in steps:
            if weights[step] == top or free <= 0:
                out[step], top = level, -1.0  # of tied entries, only the first is raised
            else:
                out[step] = min(weights[step] * ((1 - n_capped * level) / free), level)
