"""A fitted max chain as a decision list, and the primitives that predict from it."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Codes, Floats, Integers, owners, row_sums, running_total
from ensue.compiled import helper, signed
from ensue.counts.trie import ABSENT, find
from ensue.data.alphabet import START
from ensue.models.file import Contents, require
from ensue.models.walker import Walker, add_mass, pick
from ensue.models.windowed import shift


class Rules(NamedTuple):
    """A rule for each cause that decides something, then three for windows without such a cause:
    at the start, just after a gap, and anywhere else. The last also stands in for an empty one.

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
    rule_of = np.full((n_lags, n_symbols + 1), len(rules.remainders) - 1, np.int32)
    rule_of[np.divmod(rules.ranking, n_symbols)] = np.arange(len(rules.ranking))
    totals = running_total(np.append(rules.shares, rules.background), np.float64)
    parts = rules.starts, rules.following, rules.shares, rules.remainders, rules.background
    return Tables(rule_of, *parts, totals)


def checked_rules(contents: Contents, n_symbols: int, n_lags: int) -> Rules:
    """The rules in a model file, once they are known to index safely and to sum to 1."""
    types = np.int32, np.int64, np.int32, np.float64, np.float64, np.int64, np.int64, np.float64
    rules = Rules(*map(contents.array, Rules._fields, types))
    ranking, starts, following, shares, remainders, evidence, pools, background = rules
    require(all(part.min(initial=0) >= 0 for part in rules), "rules")
    require(ranking.max(initial=0) < n_symbols * n_lags, "ranking")
    require(len(np.unique(ranking)) == len(ranking), "ranking")
    require(len(ranking) + 3 == len(starts) - 1 == len(remainders) == len(evidence), "rules")
    require(len(pools) == len(evidence) and (np.diff(starts) >= 0).all(), "rules")
    require(starts[0] == 0 and starts[-1] == len(following) == len(shares), "steps")
    require(following.max(initial=0) < n_symbols == len(background) - 1, "steps")
    require((np.diff(owners(starts) * n_symbols + following) > 0).all(), "steps")
    sums = np.append(row_sums(shares, starts) + remainders, background.sum())
    require(np.allclose(sums, 1) and background[-1] <= 0.75, "probabilities")
    require((remainders[np.diff(starts) == 0] == 1).all(), "probabilities")
    return rules


@helper
def deciding_rule(tables: Tables, lags: Codes) -> tuple[int, int]:
    """The rule that predicts, and the lag of the event that called it, or 0 if none did."""
    rule, deciding_lag = len(tables.remainders) - 1, 0
    for lag in range(len(lags)):
        if lags[lag] >= 0:
            candidate = tables.rule_of[min(lag, len(tables.rule_of) - 1), lags[lag]]
            if candidate < rule:
                rule, deciding_lag = candidate, lag + 1
    if len(lags) > 0 and lags[0] < 0:
        special = rule - 2 if lags[0] == START else rule - 1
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
def draw(tables: Tables, lags: Codes, uniform: float) -> int:
    rule, _ = deciding_rule(tables, lags)
    remainder, n_steps = tables.remainders[rule], len(tables.shares)
    if uniform < remainder:
        return pick(tables.totals, n_steps, len(tables.totals) - 1, uniform / remainder) - n_steps
    start, stop = tables.starts[rule], tables.starts[rule + 1]
    return signed(tables.following[pick(tables.totals, start, stop, uniform - remainder)])


WALKER = Walker(shift, probabilities, spread, draw)
