"""`Sequences`: events as flat codes, with the offsets at which each sequence starts."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ensue.arrays import (
    Array,
    Codes,
    Floats,
    Integers,
    owners,
    ragged_range,
    row_sums,
    running_total,
)
from ensue.data.alphabet import GAP, Alphabet, Label
from ensue.data.containers import flatten, names_a_file
from ensue.data.encoding import encode, recode
from ensue.errors import DataError, SettingError, whole_number
from ensue.text import counted

if TYPE_CHECKING:
    from ensue.data.account import Account


class Sequences:
    """Sequences of labelled events, in the form that the models read.

    `data` is one sequence (a list, 1-D array or series) or many (a list of those, or a 2-D
    array). A string is one label. None, NaN and "" are gaps. `alphabet` lists every label that
    may occur, and `ends=True` closes each sequence with `END`.

    >>> log = Sequences([["a", "b"], ["b", None, "c"]], ends=True)
    >>> log[1]
    ['b', None, 'c', END]
    >>> log
    <Sequences: 2 sequences, 6 events, 4 symbols>
    """

    codes: Codes
    offsets: Integers
    alphabet: Alphabet
    times: Floats | None = None  # of each code; seconds since 1970 if they were dates
    names: Array | None = None  # of each sequence
    columns: Mapping[str, Any] | None = None  # the options that read these from a table
    account: "Account | None" = None  # of that read

    def __init__(self, data: Any, alphabet: Iterable[Label] | None = None, ends: bool = False):
        if isinstance(data, Sequences):
            vars(self).update(vars(data))
        elif names_a_file(data):
            raise DataError(f"{data} looks like a file; open it with ensue.read")
        else:
            values, self.offsets = flatten(data)
            self.codes, self.alphabet = encode(values)
            if getattr(data, "ndim", 1) == 2:
                self._drop_padding()
            self._check_ends()
        if ends not in (False, True):
            raise SettingError(f"ends must be True or False, not {ends!r}")
        if alphabet is not None:
            self._close(alphabet)
        if ends:
            self._append_ends(np.ones(len(self), bool))

    @classmethod
    def from_codes(cls, codes: Codes, offsets: Integers, alphabet: Alphabet) -> Self:
        """Wrap arrays that are already valid."""
        sequences = cls.__new__(cls)
        sequences.codes, sequences.offsets, sequences.alphabet = codes, offsets, alphabet
        sequences._check_ends()
        return sequences

    @staticmethod
    def from_frame(
        frame: Any,
        symbol: str | None = None,
        sequence: str | None = None,
        time: str | None = None,
        *,
        alphabet: Iterable[Label] | None = None,
        ends: bool | None = None,
        like: Any = None,
        **options: Any,
    ) -> "Sequences":
        """Read a pandas, Polars or Arrow table with one event per row. See `ensue.read`."""
        from ensue.data.frames import from_frame

        options |= {"symbol": symbol, "sequence": sequence, "time": time}
        return from_frame(frame, alphabet, ends, like, **options)

    @property
    def symbols(self) -> list[Label]:
        """The labels in natural order, `END` last."""
        return self.alphabet.symbols.tolist()

    @property
    def n_events(self) -> int:
        """The number of events: `END` counts, and a gap does not."""
        return int(np.count_nonzero(self.codes != GAP))

    @property
    def lengths(self) -> Integers:
        """The number of events in each sequence."""
        return row_sums(self.codes != GAP, self.offsets)

    @property
    def shape(self) -> tuple[int]:
        """With a shape, scikit-learn takes folds by indexing, so they stay `Sequences`."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Label]]:
        labels = np.append(self.alphabet.symbols.astype(object), np.array([None]))  # for GAP
        for start, stop in itertools.pairwise(self.offsets.tolist()):
            yield labels[self.codes[start:stop]].tolist()

    def __getitem__(self, key: Any) -> Any:
        """One sequence as a list of labels; or, for a slice, mask or list, `Sequences`."""
        if isinstance(key, int | np.integer):
            number = range(len(self))[key]
            codes = self.codes[self.offsets[number] : self.offsets[number + 1]]
            labels = np.full(len(codes), None)
            labels[codes != GAP] = self.alphabet.symbols[codes[codes != GAP]]
            return labels.tolist()
        chosen = np.arange(len(self))[key]
        lengths = np.diff(self.offsets)[chosen]
        subset = self._select(ragged_range(self.offsets[chosen], lengths), running_total(lengths))
        subset.names = None if self.names is None else self.names[chosen]
        if not self.alphabet.closed:  # a training fold must not know the test fold's labels
            subset._drop_unused_labels()
        return subset

    def blocks(self, length: int) -> "Sequences":
        """Cut long sequences into blocks of `length`, such as for cross-validation.

        A block that continues a sequence opens with a gap, because it is not a start.

        >>> list(Sequences([1, 2, 3, 4, 5]).blocks(2))
        [[1, 2], [None, 3, 4], [None, 5]]
        """
        length = whole_number("length", length, 1)
        sequence = owners(self.offsets)
        place = np.arange(len(self.codes)) - self.offsets[sequence]
        firsts = np.flatnonzero(place % length == 0)
        cut = copy.copy(self)
        cut.offsets = np.append(firsts, len(self.codes))
        cut.names = None if self.names is None else self.names[sequence[firsts]]
        continues = place[firsts] > 0
        cut._insert(GAP, continues, firsts[continues], time_from=firsts[continues])
        return cut

    def beginnings(self, lengths: Integers) -> "Sequences":
        """The first codes of each sequence, as many as `lengths` says."""
        lengths = np.clip(lengths, 0, np.diff(self.offsets))
        return self._select(ragged_range(self.offsets[:-1], lengths), running_total(lengths))

    def apart(self) -> Iterator["Sequences"]:
        """Each sequence alone, with its times."""
        for number, (start, stop) in enumerate(itertools.pairwise(self.offsets)):
            alone = self._select(np.arange(start, stop), np.array([0, stop - start]))
            alone.names = None if self.names is None else self.names[number : number + 1]
            yield alone

    def is_label(self) -> Array:
        """For each code, whether it is neither a gap nor `END`."""
        return (self.codes != GAP) & (self.codes < len(self.alphabet.labels))

    def is_repeat(self) -> Array:
        """For each code, whether it is the same event as the one before it."""
        repeats = (np.diff(self.codes, prepend=GAP) == 0) & (self.codes != GAP)
        repeats[self.offsets[:-1][np.diff(self.offsets) > 0]] = False
        return repeats

    def where(self, is_kept: Array) -> "Sequences":
        """The same sequences, with only the codes that a flat mask keeps."""
        return self._select(is_kept, running_total(is_kept)[self.offsets])

    def with_ends(self, is_finished: Array) -> "Sequences":
        """With `END` after the sequences that a mask marks."""
        closed = copy.copy(self)
        closed._append_ends(is_finished)
        return closed

    def to_frame(self) -> Any:
        """A Polars table with a row for each event or gap: `sequence`, `symbol` and any `time`.

        `END` is left out. Unless their names tell them apart, sequences are numbered.
        """
        import polars as pl

        log = self.where(self.codes < len(self.alphabet.labels))
        is_named = log.names is not None and len(set(log.names) - {None}) == len(log)
        names = pl.Series(
            log.names.tolist() if is_named and log.names is not None else range(len(log))
        )
        labels = pl.Series([*log.alphabet.labels.tolist(), None])
        frame = pl.DataFrame({"sequence": names[owners(log.offsets)], "symbol": labels[log.codes]})
        return frame if log.times is None else frame.with_columns(time=log.times)

    def __repr__(self) -> str:
        sizes = {"sequence": len(self), "event": self.n_events, "symbol": len(self.alphabet)}
        parts = [counted(size, noun) for noun, size in sizes.items()]
        return f"<Sequences: {', '.join(parts)}>"

    def _select(self, events: Array, offsets: Integers) -> Self:
        subset = copy.copy(self)
        subset.codes, subset.offsets = self.codes[events], offsets
        subset.times = None if self.times is None else self.times[events]
        return subset

    def _insert(self, code: int, grows: Array, before: Array, time_from: Array) -> None:
        self.codes = np.insert(self.codes, before, code)
        self.offsets = self.offsets + running_total(grows)
        if self.times is not None:
            self.times = np.insert(self.times, before, self.times[time_from])

    def _use(self, alphabet: Alphabet) -> None:
        self.codes = recode(self.codes, alphabet.recoding(self.alphabet))
        self.alphabet = alphabet

    def _drop_unused_labels(self) -> None:
        used = np.zeros(len(self.alphabet) + 1, bool)
        used[self.codes] = True
        labels = self.alphabet.labels
        self._use(replace(self.alphabet, labels=labels[used[: len(labels)]]))

    def _drop_padding(self) -> None:
        """The missing cells that end a row of a 2-D array only make it rectangular."""
        if len(self.codes) and self.codes.min() == GAP:
            filled = self.codes.reshape(len(self), -1) != GAP
            kept = np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1]
            self.codes, self.offsets = self.codes[kept.ravel()], running_total(kept.sum(axis=1))

    def _close(self, labels: Iterable[Label]) -> None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise DataError(f"alphabet must be a list of labels, not {labels!r:.60}")
        _, declared = encode(list(labels))
        self._drop_unused_labels()
        self._use(Alphabet(declared.labels, declared.ends or self.alphabet.ends, closed=True))

    def _append_ends(self, is_finished: Array) -> None:
        self.alphabet = replace(self.alphabet, ends=True)
        end, stops = len(self.alphabet.labels), self.offsets[1:]
        lacks_end, filled = is_finished.copy(), np.diff(self.offsets) > 0
        lacks_end[filled] &= self.codes[stops[filled] - 1] != end
        self._insert(end, lacks_end, stops[lacks_end], time_from=stops[lacks_end] - 1)

    def _check_ends(self) -> None:
        if self.alphabet.ends:
            after_ends = np.flatnonzero(self.codes == self.alphabet.end) + 1
            if not np.isin(after_ends, self.offsets).all():
                raise DataError("END is followed by more events; start a new sequence after it")
