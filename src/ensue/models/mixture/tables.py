"""A fitted mixture, and the primitives that predict from it."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, owners, row_sums
from ensue.compiled import helper
from ensue.data.alphabet import GAP
from ensue.models.mixture.cells import N_MARKS, rows_per_matrix
from ensue.models.sparse_rows import add_row, chance_in, draw_from, totals_of
from ensue.models.walker import UNSHARED, Walker
from ensue.models.windowed import shift


class Mixture(NamedTuple):
    """A row gives (events + strength * background) / (its events + strength), or the background."""

    weights: Floats  # per lag
    strengths: Floats  # per matrix
    starts: Integers  # per row: its first step
    following: Codes  # per step
    events: Floats  # per step: those that EM puts down to it
    background: Floats


class Tables(NamedTuple):
    weights: Floats
    starts: Integers
    following: Codes
    shares: Floats
    remainders: Floats  # per row: the background's share
    background: Floats
    totals: Floats  # the running total of the shares, and then of the background
    stride: int  # from one lag's rows to the next's


def tables_for(mixture: Mixture) -> Tables:
    weights, strengths, starts, following, events, background = mixture
    width = rows_per_matrix(len(background) - 1)
    reserved = np.repeat(strengths, width)
    wholes = row_sums(events, starts) + reserved
    shares = events / wholes[owners(starts)]
    remainders = np.divide(reserved, wholes, out=np.ones(len(wholes)), where=wholes > 0)
    totals = totals_of(shares, background)
    stride = width * (len(strengths) > 1)
    return Tables(weights, starts, following, shares, remainders, background, totals, stride)


@helper
def _row(tables: Tables, lags: Codes, lag: int) -> int:
    return lag * tables.stride + N_MARKS + (lags[lag] if len(lags) else GAP)


@helper
def probabilities(
    tables: Tables, states: Codes, symbols: Codes, out: Floats, work: Integers
) -> None:
    for event, symbol in enumerate(symbols):
        out[event] = 0
        for lag, weight in enumerate(tables.weights):
            out[event] += weight * chance_in(tables, _row(tables, states[event], lag), symbol)


@helper
def spread(tables: Tables, lags: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    n_touched, remainder = 0, 0.0
    for lag, weight in enumerate(tables.weights):
        row = _row(tables, lags, lag)
        remainder += weight * tables.remainders[row]
        n_touched = add_row(tables, row, weight, mass, touched, n_touched)
    return n_touched, remainder


@helper
def identify(tables: Tables, lags: Codes) -> int:
    number, width = 0, len(tables.background) + N_MARKS
    for symbol in lags:
        if number >= (1 << 61) // width:
            return UNSHARED
        number = number * width + symbol + N_MARKS
    return number


@helper
def draw(tables: Tables, lags: Codes, uniform: float) -> int:
    lag = 0
    for candidate, weight in enumerate(tables.weights):
        if weight and uniform >= 0:
            lag, uniform = candidate, uniform - weight
    uniform = min(max(1 + uniform / tables.weights[lag], 0), 1 - 1e-16)
    return draw_from(tables, _row(tables, lags, lag), uniform)


WALKER = Walker(shift, probabilities, spread, identify, draw)
