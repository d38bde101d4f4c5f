"""`step_intervals`: how sure each transition's probability is."""

from statistics import NormalDist
from typing import Any

import numpy as np

from ensue.counts.counts import Counts
from ensue.counts.steps import Steps, steps_of
from ensue.data.alphabet import GAP, Label
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, fraction
from ensue.models.base import Model, fitted


def step_intervals(
    source: Any, symbol: Label | None = None, level: float = 0.95
) -> list[dict[str, Any]]:
    """Each step's count, frequency and Wilson interval, from data, counts or a fitted model.

    These are the steps that were seen; or, from one `symbol`, all, also those never taken.

    >>> step_intervals(list("aaaab"), "a", level=0.9)[1]
    {'symbol': 'a', 'next_symbol': 'b', 'count': 1, 'of': 4,
     'probability': 0.25, 'low': 0.058, 'high': 0.644}
    """
    if fraction("level", level) in (0, 1):
        raise SettingError("level must be above 0 and below 1")
    before, after, counts, alphabet = steps_in(source)
    if symbol is None:
        before, after, counts = (column[before >= 0] for column in (before, after, counts))
    elif (code := alphabet.code(symbol)) == GAP or not (is_own := before == code).any():
        raise DataError(f"no step from {symbol!r:.60} was seen")
    else:
        counts = np.bincount(after[is_own], counts[is_own], len(alphabet)).astype(np.int64)
        before, after = np.full(len(alphabet), code), np.arange(len(alphabet))
    totals = np.bincount(before, counts).astype(np.int64)[before]
    share, spread = counts / totals, NormalDist().inv_cdf((1 + level) / 2) ** 2 / totals
    middle, margin = share + spread / 2, np.sqrt(spread * (share * (1 - share) + spread / 4))
    columns = {
        "symbol": alphabet.symbols[before],
        "next_symbol": alphabet.symbols[after],
        "count": counts,
        "of": totals,
        "probability": share,
        "low": np.where(counts > 0, (middle - margin) / (1 + spread), 0),
        "high": np.where(counts < totals, (middle + margin) / (1 + spread), 1),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def steps_in(source: Any) -> Steps:
    if isinstance(source, Model):
        fitted(source)
        return source._steps()
    counts = source if isinstance(source, Counts) else Counts.from_sequences(Sequences(source), 1)
    return steps_of(counts.shorten(1))
