"""The rows of a candidate ranking, and how well each fits its windows.

Unsmoothed, a row's weights are its counts and its score is their log-likelihood. Smoothed, each
count loses the discount, the total gains the strength, and the score predicts each event from the
others. A rare cause can still gain by luck, or by taking outliers from a row, so it pays a toll.
"""

import math
from typing import NamedTuple

import numpy as np

from ensue.arrays import Floats, Integers, running_total
from ensue.compiled import helper
from ensue.models.maxchain.evidence import Tally, clear
from ensue.sorting import shell_sort


class Prior(NamedTuple):
    discount: float
    strength: float  # 0 without smoothing
    background: Floats
    tolls: Floats  # per cause: the nats that it pays for each event that it decides


class Rows(NamedTuple):
    starts: Integers
    lengths: Integers  # 0 for a cause that decides no window
    weights: Floats  # largest first within each row
    totals: Floats
    scores: Floats

    @classmethod
    def with_room(cls, capacities: Integers) -> "Rows":
        starts, n_rows = running_total(capacities), len(capacities)
        lengths = np.zeros(n_rows, np.int64)
        return cls(starts, lengths, np.empty(starts[-1]), np.zeros(n_rows), np.zeros(n_rows))


@helper
def total_of(tally: Tally, n_seen: int) -> int:
    total = 0
    for symbol in tally.seen[:n_seen]:
        total += tally.counts[symbol]
    return total


@helper
def log_probability(prior: Prior, symbol: int, count: int, total: int, n_seen: int) -> float:
    """Of one of a row's own events: as counted without smoothing, else with itself left out."""
    if prior.strength == 0:
        return math.log(count / total)
    passed = prior.strength + prior.discount * (n_seen - (count == 1))
    mass = max(count - 1 - prior.discount, 0) + passed * prior.background[symbol]
    return math.log(mass / (total - 1 + prior.strength))


@helper
def score_of(tally: Tally, n_seen: int, total: int, prior: Prior) -> float:
    score = 0.0
    for symbol in tally.seen[:n_seen]:
        count = tally.counts[symbol]
        score += count * log_probability(prior, symbol, count, total, n_seen)
    return score


@helper
def set_row(rows: Rows, row: int, tally: Tally, n_seen: int, prior: Prior) -> None:
    """Fill a row from a tally, and clear the tally."""
    weights, total = rows.weights[rows.starts[row] :][:n_seen], total_of(tally, n_seen)
    for place in range(n_seen):
        weights[place] = tally.counts[tally.seen[place]] - prior.discount
    sort_descending(weights)
    rows.lengths[row], rows.totals[row] = n_seen, total + prior.strength
    rows.scores[row] = score_of(tally, n_seen, total, prior) - prior.tolls[row] * total
    clear(tally, n_seen)


@helper
def sort_descending(values: Floats) -> None:
    shell_sort(values[::-1])
