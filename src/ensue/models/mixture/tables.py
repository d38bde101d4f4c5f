"""A fitted mixture, and the primitives that predict from it."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, owners, row_sums, running_total
from ensue.compiled import helper, signed
from ensue.counts.trie import ABSENT, find
from ensue.data.alphabet import GAP
from ensue.models.mixture.cells import N_MARKS, rows_per_matrix
from ensue.models.walker import UNSHARED, Walker, add_mass, pick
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
    totals = running_total(np.append(shares, background), np.float64)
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
            row = _row(tables, states[event], lag)
            step = find(tables.following, tables.starts[row], tables.starts[row + 1], symbol)
            own = 0.0 if step == ABSENT else tables.shares[step]
            out[event] += weight * (own + tables.remainders[row] * tables.background[symbol])


@helper
def spread(tables: Tables, lags: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    n_touched, remainder = 0, 0.0
    for lag, weight in enumerate(tables.weights):
        row = _row(tables, lags, lag)
        remainder += weight * tables.remainders[row]
        for step in range(tables.starts[row], tables.starts[row + 1]):
            amount = weight * tables.shares[step]
            n_touched = add_mass(mass, touched, n_touched, tables.following[step], amount)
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
    lag, n_steps = 0, len(tables.shares)
    for candidate, weight in enumerate(tables.weights):
        if weight and uniform >= 0:
            lag, uniform = candidate, uniform - weight
    uniform, row = (
        min(max(1 + uniform / tables.weights[lag], 0), 1 - 1e-16),
        _row(tables, lags, lag),
    )
    remainder = tables.remainders[row]
    if uniform < remainder:
        return pick(tables.totals, n_steps, len(tables.totals) - 1, uniform / remainder) - n_steps
    start, stop = tables.starts[row], tables.starts[row + 1]
    return signed(tables.following[pick(tables.totals, start, stop, uniform - remainder)])


WALKER = Walker(shift, probabilities, spread, identify, draw)
