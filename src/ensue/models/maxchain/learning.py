"""From counts to a decision list: search for a ranking, then estimate its rows."""

from functools import partial

import numpy as np

from ensue.arrays import Codes, Floats, row_sums, running_total
from ensue.counts.counts import Counts
from ensue.counts.distinct import distinct
from ensue.counts.windows import Windows, layout_for, pack_columns
from ensue.data.alphabet import GAP, START, Alphabet
from ensue.data.encoding import recode
from ensue.models import smoothing
from ensue.models.maxchain.alignment import estimate_rows
from ensue.models.maxchain.evidence import NOBODY, Evidence, decide, index_causes, is_rare
from ensue.models.maxchain.exact import exact
from ensue.models.maxchain.greedy import greedy
from ensue.models.maxchain.moves import hillclimb, improve
from ensue.models.maxchain.promotion import promote
from ensue.models.maxchain.rows import Prior
from ensue.models.maxchain.rules import AFTER_GAP, N_FALLBACKS, OTHERWISE, Rules
from ensue.parallel import together

_RARE = 2  # occurrences
_TOLL = 50.0  # more than any event can gain, so that rare causes rank last


def learn(counts: Counts, search: str, by_lag: bool, smooth: bool, seed: int) -> Rules:
    windows, n_symbols = counts.windows, len(counts.alphabet)
    ranking = np.zeros(0, np.int32)
    contexts = np.full(len(windows.counts), GAP, np.int32)
    promotes = by_lag and search == "auto"
    if counts.order:
        n_causes, lag_stride = (n_symbols * counts.order, n_symbols) if by_lag else (n_symbols, 0)
        prior, evidence = together(
            partial(_prior, windows, counts.alphabet, smooth or promotes),
            partial(index_causes, windows, n_causes, lag_stride),
        )
        if search != "greedy":  # which is cautious in its own way
            most_if_rare = smooth * _RARE * (1 if by_lag else counts.order)
            prior = prior._replace(tolls=_TOLL * is_rare(evidence, most_if_rare))
        ranking, deciders = _search(evidence, prior, "promote" if promotes else search, seed)
        del evidence
        decides = np.zeros(n_causes + 1, bool)  # the last is NOBODY's
        decides[deciders] = True
        ranking = ranking[decides[ranking]]
        rule_of = np.full(n_causes + 1, GAP, np.int32)
        rule_of[ranking] = np.arange(len(ranking))
        contexts = recode(deciders, rule_of)
        undecided = np.flatnonzero(deciders == NOBODY)
        contexts[undecided[windows.column(0, undecided) == START]] = len(ranking)
    # With its deciders for contexts, a max chain is counted and smoothed as a first-order chain.
    layout = layout_for(1, max(len(ranking) + 1, n_symbols))
    keys = pack_columns([contexts, windows.column(counts.order)], layout)
    decided = distinct(keys, windows.counts, layout)
    return _estimate(decided, ranking, counts.alphabet, smooth, must_align=not promotes)


def _search(evidence: Evidence, prior: Prior, search: str, seed: int) -> tuple[Codes, Codes]:
    if search == "promote":
        return promote(evidence, prior)
    if search == "hillclimb":
        return hillclimb(evidence, prior, np.random.default_rng(seed))
    if search == "exact":
        ranking = exact(evidence, prior)
        return ranking, decide(evidence, ranking)
    ranking, deciders = greedy(evidence, prior)
    if search == "auto":
        improve(evidence, prior, ranking, deciders, np.random.default_rng(seed))
    return ranking, deciders


def _prior(windows: Windows, alphabet: Alphabet, smooth: bool) -> Prior:
    if not smooth:
        return Prior(0.0, 0.0, np.append(np.full(len(alphabet), 1 / len(alphabet)), 0), np.zeros(0))
    background, parameters = smoothing.back_off(windows, 1, alphabet)
    discount, strength, _ = parameters[1].tolist()
    return Prior(discount, strength, background, np.zeros(0))


def _estimate(
    decided: Windows, ranking: Codes, alphabet: Alphabet, smooth: bool, must_align: bool
) -> Rules:
    prior, n_ranked = _prior(decided, alphabet, smooth), len(ranking)
    rule, following, counts = decided.column(0), decided.column(1), decided.counts
    overall = np.bincount(following, counts, len(alphabet)).astype(np.int64)
    first = np.searchsorted(rule, np.int32(0))
    sizes = np.diff(np.searchsorted(rule, np.arange(n_ranked + N_FALLBACKS + 1, dtype=np.int32)))
    # Smoothed, the last rule is the background: what follows in many contexts, and so in new ones.
    sizes[AFTER_GAP if smooth else OTHERWISE] = np.count_nonzero(overall)
    following = np.append(following[first:], np.flatnonzero(overall).astype(np.int32))
    counts, starts = np.append(counts[first:], overall[overall > 0]), running_total(sizes)
    evidence = row_sums(counts, starts)
    weights, totals = counts - prior.discount, evidence + prior.strength
    shares, pools = estimate_rows(starts, weights, totals, n_ranked if must_align else 0)
    remainders = 1 - row_sums(shares, starts)
    if smooth:
        remainders = remainders.clip(min=np.finfo(float).eps)
    else:
        shares, remainders = _spread_over_unseen(shares, remainders, sizes, len(alphabet))
    evidence[OTHERWISE] = overall.sum()
    return Rules(ranking, starts, following, shares, remainders, evidence, pools, prior.background)


def _spread_over_unseen(
    shares: Floats, remainders: Floats, sizes: Codes, n_symbols: int
) -> tuple[Floats, Floats]:
    """Mass that a cap pushed out goes evenly to the unseen symbols, as a floor under the row."""
    has_floor = (remainders > 1e-9) & (sizes < n_symbols)  # less is rounding
    remainders = np.where(has_floor, remainders * (n_symbols / (n_symbols - sizes).clip(1)), 0)
    return (shares - np.repeat(remainders / n_symbols, sizes)).clip(min=0), remainders
