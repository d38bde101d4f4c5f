"""`Memory`: all that a blend has learned."""

from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Floats
from ensue.models.keyed import Table, f4, f8, i4, i8, record

N_GRADES = 32  # of a source's evidence, each with weights of its own

# A learned number, with the sum of its squared gradients, by which Adagrad slows it down.
TUNED = record(value=f8, squares=f8)
NOW = record(
    events=i8,
    marks=i8,  # starts and gaps
    n_outcomes=i8,  # the alphabet's symbols, and a new one if it is open
    n_seen=i8,  # symbols that have been counted
    n_single=i8,  # and only once
    n_pairs=i8,
    bits=f8,  # of the latest event
)
CONTEXT = record(parent=i4, fact=i4, n_rows=i8)
SYMBOL = record(
    code=i4,
    first_row=i4,  # of its rows for attention
    count=i8,
    n_before=i4,  # distinct symbols
    n_after=i4,
    followed=i8,  # times
    newest_pair=i4,
    pull=(f8, 2),  # on each kind of attention
    pull_squares=(f8, 2),
)
PAIR = record(owner=i4, key=i4, sibling=i4, count=i8)
ROW = record(owner=i4, key=i4, total=f4, start=i4, size=i4)
ENTRY = record(symbol=i4, count=f4)


class Memory(NamedTuple):
    now: Array  # one record
    place: Codes  # in the open sequence
    ids: Codes  # of each code, or 0
    contexts: Array
    smoothing: Array  # the chain's, tuned
    gates: Array  # tuned, for each kind of attention and each lag
    weights: Floats  # for each source
    curvature: Floats  # the inverse of the weights' summed gradient products
    graded: Array  # tuned, for each source and grade: a slope and a bias
    symbols: Table  # by id
    pairs: Table
    rows: Table
    entries: Table


def tuned(values: Floats, squares: float = 1.0) -> Array:
    numbers = np.zeros(values.shape, TUNED)
    numbers["value"], numbers["squares"] = values, squares
    return numbers
