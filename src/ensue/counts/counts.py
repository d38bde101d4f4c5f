"""`Counts`: all that a window-based model needs to know about the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes, Integers
from ensue.counts.distinct import count_events, distinct, event_keys
from ensue.counts.timings import Timings, added
from ensue.counts.windows import Windows, layout_for, pack_columns
from ensue.data.account import Account
from ensue.data.alphabet import GAP, START, Alphabet, Label
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, whole_number

MAX_ORDER = 64


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """How often each window occurred. The counts of separate sequences add up with `+`."""

    windows: Windows
    alphabet: Alphabet
    columns: Mapping[str, Any] | None = None
    timings: Timings | None = None
    account: Account | None = None  # of the read, if they are straight from one

    @property
    def order(self) -> int:
        return self.windows.layout.order

    @property
    def n_events(self) -> int:
        return int(self.windows.counts.sum())

    @classmethod
    def from_sequences(cls, sequences: Sequences, order: int, last_only: bool = False) -> "Counts":
        """Count every event, or only the last of each sequence."""
        layout = layout_for(whole_number("order", order, 0, MAX_ORDER), len(sequences.alphabet))
        codes, offsets = sequences.codes, sequences.offsets
        if last_only:
            windows = distinct(event_keys(codes, offsets, layout)[offsets[1:] - 1], None, layout)
        else:
            windows = count_events(codes, offsets, layout)
        return cls(
            windows, sequences.alphabet, sequences.columns, Timings.of(sequences), sequences.account
        )

    def to_dict(self) -> dict[tuple[tuple[Label, ...], Label], int]:
        """The count of each (history, next label). A history that is cut short by a gap opens
        with None; one that is shorter than the order without it began at the start.
        """
        labels = [*self.alphabet.symbols.tolist(), None]
        return {
            (history_of(lags, labels), labels[event]): count
            for (*lags, event), count in zip(
                self.windows.matrix().tolist(), self.windows.counts.tolist(), strict=True
            )
        }

    def shorten(self, order: int) -> "Counts":
        """The same events, counted at an order no higher than this one."""
        if whole_number("order", order, 0, MAX_ORDER) > self.order:
            raise SettingError(
                f"the counts are of order {self.order}, too short for order {order}; "
                "count or fit the data again at the higher order"
            )
        return self if order == self.order else _merged([self], order, self.alphabet)

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        if other.order != self.order:
            raise SettingError(
                f"counts of orders {self.order} and {other.order} do not add; use .shorten(order)"
            )
        if other.alphabet.ends != self.alphabet.ends:
            raise DataError("only one side has ends; use the same ends= for all of the data")
        for name in "keep", "cuts", "merge_repeats":
            if self.columns and other.columns and self.columns.get(name) != other.columns.get(name):
                raise DataError(f"the two sides were read with different {name}; use like=")
        return summed([self, other])

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented  # so that sum() works

    def __repr__(self) -> str:
        n_windows = len(self.windows.counts)
        return f"<Counts: order {self.order}, {self.n_events:,} events, {n_windows:,} windows>"


def summed(parts: list[Counts]) -> Counts:
    """Counts of one order together."""
    alphabets = sorted((part.alphabet for part in parts), key=lambda each: not each.closed)
    return _merged(parts, parts[0].order, reduce(Alphabet.union, alphabets))


def history_of(lags: list[int], labels: list[Label]) -> tuple[Label, ...]:
    """A context as a history, oldest first. `labels` ends with None, for `GAP`."""
    known = [labels[code] for code in lags if code >= 0]
    return (*[None] * (GAP in lags), *reversed(known))


def windows_from_matrix(matrix: Array, counts: Integers, n_symbols: int) -> Windows:
    """Windows from a matrix that `is_valid_matrix`."""
    layout = layout_for(matrix.shape[1] - 1, n_symbols)
    return distinct(pack_columns(list(matrix.T), layout), counts, layout)


def is_valid_matrix(matrix: Array, counts: Array, n_symbols: int) -> bool:
    """Whether counting could have produced these windows."""
    if not (len(matrix) == len(counts) > 0 and 1 <= matrix.shape[1] <= MAX_ORDER + 1):
        return False
    newer, older = matrix[:, :-2], matrix[:, 1:-1]
    return bool(
        START <= matrix.min() <= matrix.max() < n_symbols
        and matrix[:, -1].min() >= 0
        and ((newer >= 0) | (older == newer)).all()
        and counts.min() > 0
        and counts.sum(dtype=float) < 2**53
    )


def _merged(parts: list[Counts], order: int, alphabet: Alphabet) -> Counts:
    layout = layout_for(order, len(alphabet))
    keys = []
    for part in parts:
        if (len(part.alphabet), part.order) == (
            len(alphabet),
            order,
        ) and part.alphabet.kind is alphabet.kind:
            keys.append(part.windows.keys)
            continue
        table: Codes = np.append(
            alphabet.recoding(part.alphabet)[:-1], np.array([START, GAP], np.int32)
        )
        numbers = [*range(order), part.order]
        keys.append(pack_columns([table[part.windows.column(n)] for n in numbers], layout))
    weights = np.concatenate([part.windows.counts for part in parts])
    windows = distinct(np.concatenate(keys), weights, layout)
    timings = added([part.timings for part in parts], alphabet)
    return replace(parts[0], windows=windows, alphabet=alphabet, timings=timings, account=None)
