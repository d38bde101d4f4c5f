"""A fitted max chain as a decision list, and the primitives that predict from it."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers
from ensue.compiled import helper
from ensue.data.alphabet import START
from ensue.models.sparse_rows import add_row, chance_in, draw_from, totals_of
from ensue.models.walker import Walker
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
    totals = totals_of(rules.shares, rules.background)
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
        out[event] = chance_in(tables, deciding_rule(tables, states[event])[0], symbol)


@helper
def spread(tables: Tables, lags: Codes, mass: Floats, touched: Codes) -> tuple[int, float]:
    rule, _ = deciding_rule(tables, lags)
    return add_row(tables, rule, 1.0, mass, touched, 0), tables.remainders[rule]


@helper
def identify(tables: Tables, lags: Codes) -> int:
    return deciding_rule(tables, lags)[0]


@helper
def draw(tables: Tables, lags: Codes, uniform: float) -> int:
    return draw_from(tables, deciding_rule(tables, lags)[0], uniform)


WALKER = Walker(shift, probabilities, spread, identify, draw)
