"""How strongly a context's visits differ from the rest of their state's, in nats.

Each measure is the log of a likelihood ratio. Below it is the chance of the context's counts if
they were dealt at random from the state's, as in Fisher's exact test. Above it is their chance
under a prior that lets the context differ. If the context does not matter, the ratio's mean is
at most 1, so by Markov's inequality it passes 1/p with a chance of at most p.

`held[cell]` is the count and stays of a cell's context, less those of the states split from it.
"""

import math

from ensue.arrays import Array, Integers
from ensue.compiled import helper, signed
from ensue.models.augmented.ledger import AGE, EXIT, Ledger, kind_of, value_of

_STRENGTHS = (1.0, 8.0, 64.0)  # of the Dirichlet priors, centred on the state's shares
_HOPELESS = -1.0


@helper
def state_cell(ledger: Ledger, is_state: Array, number: int) -> int:
    """The cell with the same key in the nearest suffix that is a state."""
    cells = ledger.cells.rows
    number = signed(cells[number].shorter)
    while not is_state[cells[number].owner]:
        number = cells[number].shorter
    return number


@helper
def by_exits(
    ledger: Ledger, is_state: Array, held: Integers, way: int, n_own: int, n_all: int, least: float
) -> float:
    """Evidence from where the visits went. What is plainly under `least` is not worked out."""
    cells, apart = ledger.cells.rows, is_state[way]  # a state's counts are not in its parent's
    if n_own == 0 or n_own >= n_all:
        return _HOPELESS
    for is_exact in False, True:
        squares, n_seen, weak, middling, strong = 0.0, 0, 0.0, 0.0, 0.0
        number = signed(ledger.ways.rows[way].newest_cell)
        while number:
            own = held[number, 0]
            if own and kind_of(cells[number].key) == EXIT:
                pooled = held[state_cell(ledger, is_state, number), 0] + apart * own
                squares, n_seen = squares + own * (own / pooled), n_seen + 1
                if is_exact:
                    dealt = _rising(pooled - own + 1.0, own)
                    weak += _rising(_STRENGTHS[0] * pooled / n_all, own) - dealt
                    middling += _rising(_STRENGTHS[1] * pooled / n_all, own) - dealt
                    strong += _rising(_STRENGTHS[2] * pooled / n_all, own) - dealt
            number = cells[number].sibling
        chi_square = (squares * n_all / n_own - n_own) * n_all / (n_all - n_own)
        if chi_square - n_seen < least:
            return _HOPELESS
    weak -= _rising(_STRENGTHS[0], n_own)
    middling -= _rising(_STRENGTHS[1], n_own)
    strong -= _rising(_STRENGTHS[2], n_own)
    return max(weak, middling, strong) - math.log(3) + _rising(n_all - n_own + 1.0, n_own)


@helper
def by_dwell(ledger: Ledger, is_state: Array, held: Integers, way: int, least: float) -> float:
    """Evidence from when the visits left: at one age, or at a rate that differs at all ages."""
    cells, apart = ledger.cells.rows, is_state[way]
    best, n_left, n_expected = _HOPELESS, 0, 0.0
    number = signed(ledger.ways.rows[way].newest_cell)
    while number:
        left, stayed, age = held[number, 0], held[number, 1], value_of(cells[number].key)
        if kind_of(cells[number].key) == AGE and age > 0 and left + stayed:
            pooled = state_cell(ledger, is_state, number)
            all_left, all_stayed = held[pooled, 0] + apart * left, held[pooled, 1] + apart * stayed
            trials, all_trials = left + stayed, all_left + all_stayed
            share = all_left / all_trials
            variance = trials * share * (1 - share) * (1 - trials / all_trials)
            n_left, n_expected = n_left + left, n_expected + trials * share
            if (left - trials * share) ** 2 > least * variance and variance > 0:
                differing = _rising(0.5, left) + _rising(0.5, stayed) - _rising(1.0, trials)
                dealt = _rising(all_left - left + 1.0, left)
                dealt += _rising(all_stayed - stayed + 1.0, stayed)
                dealt -= _rising(all_trials - trials + 1.0, trials)
                best = max(best, differing - dealt - math.log(age * (age + 1.0)))
        number = cells[number].sibling
    if (n_left - n_expected) ** 2 > least * n_expected:  # a Poisson rate, with an exponential prior
        at_all_ages = math.lgamma(n_left + 1.0) - (n_left + 1) * math.log1p(n_expected)
        best = max(best, at_all_ages + n_expected)
    return best - math.log(2)


@helper
def _rising(base: float, count: int) -> float:
    """The log of base (base + 1) ... (base + count - 1)."""
    return math.lgamma(base + count) - math.lgamma(base)
