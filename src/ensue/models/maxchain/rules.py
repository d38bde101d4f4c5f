"""A fitted max chain as a decision list, and the primitives that predict from it."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, running_total
from ensue.compiled import helper, signed
from ensue.counts.trie import ABSENT, find
from ensue.data.alphabet import START
from ensue.models.walker import Walker, add_mass, pick
from ensue.models.windowed import shift

# The rules for windows without a ranked cause, counted from the end of the list.
AT_START, AFTER_GAP, OTHERWISE = -3, -2, -1
N_FALLBACKS = 3


class Rules(NamedTuple):
    """A rule for each cause that decides something, then the fallbacks. `OTHERWISE` also stands in
    for a fallback that has no steps.

    A rule gives each symbol its own share, if any, plus `remainder * background[symbol]`.
    """

    ranking: Codes  # the causes of the leading rules
    starts: Integers  # per rule: its first step
    following: Codes  # per step
    shares: Floats  # per step
    remainders: Floats  # per rule
    evidence: Integers  # per rule: the events that it was estimated from
    pools: Integers  # per rule: the number of its pool, or 0
    background: Floats


class Tables(NamedTuple):
    rule_of: Codes  # (lags or 1, symbols + 1): the last rule, for a symbol that has none
    starts: Integers
    following: Codes
    shares: Floats
    remainders: Floats
    background: Floats
    totals: Floats  # the running total of the shares, and then of the background


def tables_for(rules: Rules, n_lags: int) -> Tables:
    """`n_lags` is 1 unless causes are told apart by their lag."""
    n_symbols = len(rules.background) - 1
    rule_of = np.full((n_lags, n_symbols + 1), len(rules.remainders) + OTHERWISE, np.int32)
    rule_of[np.divmod(rules.ranking, n_symbols)] = np.arange(len(rules.ranking))
    totals = running_total(np.append(rules.shares, rules.background), np.float64)
    parts = rules.starts, rules.following, rules.shares, rules.remainders, rules.background
    return Tables(rule_of, *parts, totals)


@helper
def deciding_rule(tables: Tables, lags: Codes) -> tuple[int, int]:
    """The rule that predicts, and the lag of the event that called it, or 0 if none did."""
    rule, deciding_lag = len(tables.remainders) + OTHERWISE, 0
    for lag in range(len(lags)):
        if lags[lag] >= 0:
            candidate = tables.rule_of[min(lag, len(tables.rule_of) - 1), lags[lag]]
            if candidate < rule:
                rule, deciding_lag = candidate, lag + 1
    if len(lags) > 0 and lags[0] < 0:
        special = len(tables.remainders) + (AT_START if lags[0] == START else AFTER_GAP)
        if tables.starts[special] < tables.starts[special + 1]:
            rule = special
    return rule, deciding_lag


@helper
def probabilities(
    tables: Tables, states: Codes, symbols: Codes, out: Floats, work: Integers
) -> None:
    for event, symbol in enumerate(symbols):
        rule, _ = deciding_rule(tables, states[event])
        step = find(tables.following, tables.starts[rule], tables.starts[rule + 1], symbol)
        own = 0.0 if step == ABSENT else tables.shares[step]
        out[event] = own + tables.remainders[rule] * tables.background[symbol]


@helper
def spread(tables: Tables, lags: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    rule, n_touched = deciding_rule(tables, lags)[0], 0
    for step in range(tables.starts[rule], tables.starts[rule + 1]):
        n_touched = add_mass(mass, touched, n_touched, tables.following[step], tables.shares[step])
    return n_touched, tables.remainders[rule]


@helper
def identify(tables: Tables, lags: Codes) -> int:
    return deciding_rule(tables, lags)[0]


@helper
def draw(tables: Tables, lags: Codes, uniform: float) -> int:
    rule, _ = deciding_rule(tables, lags)
    remainder, n_steps = tables.remainders[rule], len(tables.shares)
    if uniform < remainder:
        return pick(tables.totals, n_steps, len(tables.totals) - 1, uniform / remainder) - n_steps
    start, stop = tables.starts[rule], tables.starts[rule + 1]
    return signed(tables.following[pick(tables.totals, start, stop, uniform - remainder)])


WALKER = Walker(shift, probabilities, spread, identify, draw)
