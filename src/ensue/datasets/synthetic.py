"""The random processes of the Max Markov Chain thesis (5.2 to 5.4), with their true models."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ensue.arrays import Floats, Integers, seeded
from ensue.compiled import helper, kernel, unsigned
from ensue.counts.counts import MAX_ORDER
from ensue.datasets.limits import MAX_EVENTS
from ensue.errors import DataError, whole_number
from ensue.models.maxchain.model import MaxMarkovChain
from ensue.parallel import SPAN, spans

MAX_SYMBOLS = 5_000  # every row is dense


@dataclass(frozen=True)
class RandomChain:
    """A chain of any order over 0, 1, ... It needs no table: a row is a hash of its history.

    A row's weights are uniform, times `boost` for each symbol that is in the history.
    """

    n_symbols: int
    order: int
    boost: float
    key: int

    def predict_proba(self, histories: Any) -> Floats:
        """A row of probabilities for each row of `order` symbols, oldest first."""
        windows = np.asarray(histories)
        is_matrix = windows.dtype.kind in "iu" and windows.shape[1:] == (self.order,)
        if not is_matrix or not ((windows >= 0) & (windows < self.n_symbols)).all():
            raise DataError(f"give rows of {self.order} integers from 0 to {self.n_symbols - 1}")
        rows = np.empty((len(windows), self.n_symbols))
        _fill_rows(self.key, self.boost, np.array(windows, np.int64, order="C"), rows)
        return rows

    def predict(self, histories: Any) -> Integers:
        """The likeliest symbol after each history."""
        return self.predict_proba(histories).argmax(axis=1)


class Synthetic(NamedTuple):
    X: Integers  # a window in each row, oldest symbol first
    y: Integers  # the symbol after each window
    truth: RandomChain | MaxMarkovChain


def high_order(
    n_events: int = 5000,
    n_symbols: int = 7,
    order: int = 5,
    *,
    continuous: bool = False,
    seed: int = 0,
) -> Synthetic:
    """Windows from a chain in which every history has a random row of its own.

    The windows are drawn independently. With `continuous`, they slide over one run, which is `y`.
    """
    return _from_random_chain(n_events, n_symbols, order, 1.0, continuous, seed)


def causal(
    n_events: int = 5000,
    n_symbols: int = 7,
    order: int = 5,
    *,
    continuous: bool = False,
    seed: int = 0,
) -> Synthetic:
    """As `high_order`, but a symbol that is in the window gets ten times its weight."""
    return _from_random_chain(n_events, n_symbols, order, 10.0, continuous, seed)


def max_chain(
    n_events: int = 5000, n_symbols: int = 7, order: int = 5, *, seed: int = 0
) -> Synthetic:
    """Windows that slide over one run, `y`, of a max chain with a random table."""
    _check_sizes(n_events, n_symbols, order)
    random = seeded(seed)
    table = random.random((n_symbols, n_symbols))
    truth = MaxMarkovChain.from_table(table / table.sum(axis=1, keepdims=True), order=order)
    opening = random.integers(n_symbols, size=order)
    return _slid(np.append(opening, truth.sample(n_events, opening, random)), order, truth)


def chances(truth: RandomChain | MaxMarkovChain, X: Integers, y: Integers) -> Floats:
    """The true probability of each symbol after its window."""
    pieces = spans(len(y), 4096)
    rows = ((truth.predict_proba(X[span]), y[span]) for span in pieces)
    return np.concatenate([table[np.arange(len(table)), symbols] for table, symbols in rows])


def _from_random_chain(
    n_events: int, n_symbols: int, order: int, boost: float, continuous: bool, seed: int
) -> Synthetic:
    _check_sizes(n_events, n_symbols, order)
    random = seeded(seed)
    truth = RandomChain(int(n_symbols), int(order), boost, int(random.integers(2**63)))
    stride = 1 if continuous else order + 1
    events = random.integers(n_symbols, size=(n_events - 1) * stride + order + 1)
    row = np.empty(n_symbols)
    for span in spans(n_events, 64 * SPAN // n_symbols):
        uniforms = random.random(span.stop - span.start)
        _draw(truth.key, boost, events[span.start * stride :], order, stride, uniforms, row)
    return _slid(events, order, truth, stride)


def _check_sizes(n_events: int, n_symbols: int, order: int) -> None:
    whole_number("n_symbols", n_symbols, 2, MAX_SYMBOLS)
    whole_number("order", order, 1, MAX_ORDER)
    whole_number("n_events", n_events, 1, MAX_EVENTS)


def _slid(events: Integers, order: int, truth: Any, stride: int = 1) -> Synthetic:
    windows = sliding_window_view(events, order + 1)[::stride]
    return Synthetic(windows[:, :-1], windows[:, -1], truth)


@helper
def _scrambled(state: int, value: int) -> int:
    """SplitMix64, by Steele, Lea and Flood."""
    bits = unsigned(state) + unsigned(value + 1) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return bits ^ (bits >> unsigned(31))


@helper
def _fill_row(key: int, boost: float, window: Integers, row: Floats) -> None:
    context = unsigned(key)
    for symbol in window:
        context = _scrambled(context, symbol)
    for symbol in range(len(row)):
        row[symbol] = _scrambled(context, symbol)
    for symbol in window:
        row[symbol] = boost * _scrambled(context, symbol)
    total = row.sum()
    for symbol in range(len(row)):
        row[symbol] /= total


@kernel
def _fill_rows(key: int, boost: float, windows: Integers, rows: Floats) -> None:
    for number in range(len(rows)):
        _fill_row(key, boost, windows[number], rows[number])


@kernel
def _draw(
    key: int, boost: float, events: Integers, order: int, stride: int, uniforms: Floats, row: Floats
) -> None:
    """Write the symbol after every `stride`-th window."""
    for number, uniform in enumerate(uniforms):
        stop = number * stride + order
        _fill_row(key, boost, events[stop - order : stop], row)
        symbol = 0
        while symbol < len(row) - 1 and uniform >= row[symbol]:
            uniform -= row[symbol]
            symbol += 1
        events[stop] = symbol
