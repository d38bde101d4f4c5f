"""Sources in which one of the latest events decides the next, and it is not known which.

Each event has a row, and a share that depends on its lag and its symbol. Online EM counts an event
in each row by the chance that this row produced it. With a row for each symbol and lag this is
the mixture transition model. With a row for each symbol, it is Raftery's if the shares follow the
lags, and a max chain if they follow the symbols.
"""

import math
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes
from ensue.compiled import helper, prefetch, signed, single, unsigned
from ensue.models.blend import rows
from ensue.models.blend.ballot import BY_FREQUENCY, candidate, close_source, vote_tally
from ensue.models.blend.memory import Memory, tuned
from ensue.models.blend.mixer import nudge
from ensue.models.blend.place import FIRST_ID

NAMES = ["one of the last 10 events, by lag", "one of the last 10 events"]
BY_LAG = 0  # the first of the two kinds
N_LAGS = 10
N_ROWS = N_LAGS + 1  # for each symbol

_STRENGTH = 2.0
_FADING = 0.7  # early counts were shared out by poor estimates, so later ones weigh more
_RATE = 1.0
_READING = 80  # a row is read this far, times its share
_LEAST_READ = 6
_SLIGHT = 0.002  # a share that is not worth reading a row for


def first_gates() -> Array:
    return tuned(np.tile(-0.3 * np.arange(N_LAGS), (2, 1)), 0.1)


@helper
def _row(memory: Memory, kind: int, lag: int, symbol: int) -> Any:
    first = memory.symbols.rows[unsigned(symbol)].first_row
    return unsigned(first + (lag if kind == BY_LAG else N_ROWS - 1))


@helper
def share_out(memory: Memory, place: Codes, ballot: Any) -> None:
    for kind in range(2):
        total = 1e-300
        for lag in range(N_LAGS):
            symbol, gate = signed(place[lag]), 0.0
            if symbol >= FIRST_ID:
                pull = memory.symbols.rows[unsigned(symbol)].pull[kind]
                gate = math.exp(min(max(memory.gates[kind, lag].value + pull, -200), 200))
                prefetch(memory.rows.rows, signed(_row(memory, kind, lag, symbol)))
            ballot.gates[kind, lag], total = gate, total + gate
        for lag in range(N_LAGS):
            ballot.gates[kind, lag] /= total


@helper
def fetch(memory: Memory, place: Codes, ballot: Any) -> None:
    """Start loading the rows that will be read."""
    for kind in range(2):
        for lag in range(N_LAGS):
            if ballot.gates[kind, lag] > _SLIGHT:
                row = memory.rows.rows[_row(memory, kind, lag, signed(place[lag]))]
                for offset in range(0, row.size, 8):
                    prefetch(memory.entries.rows, row.start + offset)


@helper
def cast(memory: Memory, place: Codes, ballot: Any) -> None:
    entries = memory.entries.rows
    for kind in range(2):
        unforeseen = evidence = 0.0
        for lag in range(N_LAGS):
            gate = ballot.gates[kind, lag]
            if gate > _SLIGHT:
                row = memory.rows.rows[_row(memory, kind, lag, signed(place[lag]))]
                unit, kept = single(gate / (row.total + _STRENGTH)), single(0)
                size = min(row.size, _LEAST_READ + signed(gate * _READING))
                for at in range(unsigned(row.start), unsigned(row.start + size)):
                    number = candidate(ballot, entries[at].symbol)
                    ballot.tallies[0, number] += unit * entries[at].count
                    kept += entries[at].count
                unforeseen += unit * (max(row.total - kept, 0) + _STRENGTH)
                evidence += gate * row.total
        if unforeseen:
            for number in range(unsigned(1), unsigned(ballot.n_candidates)):
                vote_tally(ballot, 0, number, 1 / unforeseen)
        close_source(ballot, evidence, BY_FREQUENCY)


@helper
def learn(memory: Memory, ballot: Any, symbol: int, frequency: float) -> None:
    place, blames = memory.place, ballot.blames
    for kind in range(2):
        total = 0.0
        for lag in range(N_LAGS):
            blames[lag] = ballot.gates[kind, lag]
            if blames[lag]:
                row = memory.rows.rows[_row(memory, kind, lag, signed(place[lag]))]
                count = rows.count_in(memory, row, symbol) + _STRENGTH * frequency
                blames[lag] *= count / (row.total + _STRENGTH)
                total += blames[lag]
        for lag in range(N_LAGS):
            if not blames[lag]:
                continue
            blame, cause = blames[lag] / total, memory.symbols.rows[unsigned(place[lag])]
            gradient = blame - ballot.gates[kind, lag]
            nudge(memory.gates[kind, lag], gradient, _RATE)
            cause.pull_squares[kind] += gradient**2
            cause.pull[kind] += _RATE * gradient / math.sqrt(0.1 + cause.pull_squares[kind])
            if blame > _SLIGHT:
                row = memory.rows.rows[_row(memory, kind, lag, signed(place[lag]))]
                rows.fade(memory, row, single(1 - _FADING * blame / (row.total + 5)))
                rows.tally(memory, row, symbol, blame)
