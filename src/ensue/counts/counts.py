"""`Counts` and `count`: all that a window-based model needs to know about the data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes, Integers
from ensue.counts.distinct import count_events, distinct, event_keys
from ensue.counts.timings import Timings, added
from ensue.counts.windows import Windows, layout_for, pack_columns
from ensue.data.alphabet import GAP, START, Alphabet, Label
from ensue.data.encoding import is_table
from ensue.data.sequences import Sequences, names_a_file
from ensue.errors import DataError, SettingError, whole_number

MAX_ORDER = 64


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """How often each window occurred. The counts of separate sequences add up with `+`."""

    windows: Windows
    alphabet: Alphabet
    columns: Mapping[str, Any] | None = None
    timings: Timings | None = None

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
        return cls(windows, sequences.alphabet, sequences.columns, Timings.of(sequences))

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
        closed_first = sorted([self.alphabet, other.alphabet], key=lambda each: not each.closed)
        return _merged([self, other], self.order, closed_first[0].union(closed_first[1]))

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented  # so that sum() works

    def __repr__(self) -> str:
        n_windows = len(self.windows.counts)
        return f"<Counts: order {self.order}, {self.n_events:,} events, {n_windows:,} windows>"


def count(data: Any, order: int = 1, **options: Any) -> Counts:
    """Count the windows of sequences, of a table, or of files. The keywords are those of `read`.

    A string alone is a path. A list of strings is paths if they all end as data files do, or if
    a column is named, and otherwise a sequence.

    >>> count(["a", "b", "a", "b"], order=1).to_dict()
    {((), 'a'): 1, (('a',), 'b'): 2, (('b',), 'a'): 1}
    """
    whole_number("order", order, 0, MAX_ORDER)
    options = {name: value for name, value in options.items() if value is not None}
    if is_table(data):
        log = Sequences.from_frame(data, **options)
    elif options.keys() & {"symbol", "sequence", "time", "shape", "like"} or _names_files(data):
        from ensue.data.files import read

        log = read(data, **options)
    elif others := sorted(options.keys() - {"alphabet", "ends"}):
        raise SettingError(f"{others[0]}= applies only to tables and files")
    else:
        log = Sequences(data, **options)
    return Counts.from_sequences(log, order)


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


def _names_files(data: Any) -> bool:
    if isinstance(data, list | tuple) and data:
        return all(map(names_a_file, data))
    return isinstance(data, str | os.PathLike)


def _merged(parts: list[Counts], order: int, alphabet: Alphabet) -> Counts:
    layout = layout_for(order, len(alphabet))
    keys = []
    for part in parts:
        table: Codes = np.append(
            alphabet.recoding(part.alphabet)[:-1], np.array([START, GAP], np.int32)
        )
        numbers = [*range(order), part.order]
        keys.append(pack_columns([table[part.windows.column(n)] for n in numbers], layout))
    weights = np.concatenate([part.windows.counts for part in parts])
    windows = distinct(np.concatenate(keys), weights, layout)
    timings = added([part.timings for part in parts], alphabet)
    return replace(parts[0], windows=windows, alphabet=alphabet, timings=timings)
