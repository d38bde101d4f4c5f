"""Distributions as compressed sparse rows, for the models whose tables have these fields.

A row's steps run from `starts[row]` to the next row's start, sorted by their symbols in
`following`. It gives each its own of the `shares`, and every symbol `remainders[row]` times the
`background`. `totals` is the running total of the shares, and then of the background.
"""

from typing import Any

import numpy as np

from ensue.arrays import Codes, Floats, Integers, owners, running_total
from ensue.compiled import helper, signed
from ensue.counts.trie import ABSENT, find
from ensue.models.file import require, within
from ensue.models.walker import add_mass, pick


def totals_of(shares: Floats, background: Floats) -> Floats:
    return running_total(np.append(shares, background), np.float64)


def check_steps(starts: Integers, following: Codes, values: Floats, n_symbols: int) -> None:
    """Stored rows, with a value for each step, must index safely."""
    require(starts[0] == 0 and (np.diff(starts) >= 0).all(), "rows")
    require(starts[-1] == len(following) == len(values), "steps")
    require(within(following, 0, n_symbols), "steps")
    require((np.diff(owners(starts) * n_symbols + following) > 0).all(), "steps")


@helper
def chance_in(tables: Any, row: int, symbol: int) -> float:
    step = find(tables.following, tables.starts[row], tables.starts[row + 1], symbol)
    own = 0.0 if step == ABSENT else tables.shares[step]
    return own + tables.remainders[row] * tables.background[symbol]


@helper
def add_row(
    tables: Any, row: int, weight: float, mass: Floats, touched: Codes, n_touched: int
) -> int:
    """As `add_mass`, for all of a row's own shares."""
    for step in range(tables.starts[row], tables.starts[row + 1]):
        amount = weight * tables.shares[step]
        n_touched = add_mass(mass, touched, n_touched, tables.following[step], amount)
    return n_touched


@helper
def draw_from(tables: Any, row: int, uniform: float) -> int:
    remainder, n_steps = tables.remainders[row], len(tables.shares)
    if uniform < remainder:
        return pick(tables.totals, n_steps, len(tables.totals) - 1, uniform / remainder) - n_steps
    start, stop = tables.starts[row], tables.starts[row + 1]
    return signed(tables.following[pick(tables.totals, start, stop, uniform - remainder)])
