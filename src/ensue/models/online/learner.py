"""`Learner`: what an online model supplies. It works in codes, and runs the model's kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ensue.arrays import Codes, Floats
from ensue.data.alphabet import START, Alphabet, Label
from ensue.data.sequences import Sequences
from ensue.models.predictor import Predictor
from ensue.parallel import in_order, spans


class Learner(ABC):
    """Nothing that it learns may depend on the codes, which change as symbols arrive."""

    alphabet: Alphabet
    # `observe(*arguments, code, time)` is a kernel. It learns from one event, and returns the
    # surprise that this had, or `NEEDS_CARE`.
    observe: Callable[..., float]
    arguments: tuple[Any, ...]

    @property
    @abstractmethod
    def stamp(self) -> tuple[int, int]:
        """The number of events, and a number that changes with each gap and end."""

    @property
    @abstractmethod
    def place(self) -> Codes:
        """The open sequence's state, as a predictor's states."""

    @property
    def latest(self) -> float:
        """The open sequence's latest time, if times are kept."""
        return np.nan

    @abstractmethod
    def copy(self) -> Self: ...

    @abstractmethod
    def predictor(self, alphabet: Alphabet | None = None) -> Predictor:
        """For a learner that will learn no more; or, given labels, for one prediction only."""

    @abstractmethod
    def care(self) -> float:
        """Do what `observe` could not. Returns the surprise that it left."""

    @abstractmethod
    def cut(self, mark: int) -> None:
        """Leave the open sequence, for a `START` or a `GAP`."""

    @abstractmethod
    def expect(self, n_symbols: int) -> None:
        """Note the alphabet's size. The next code is for a new symbol."""

    @abstractmethod
    def _recode(self, codes: Codes) -> None:
        """Give each code a new one."""

    @abstractmethod
    def _learn(self, batches: Iterator[tuple[Codes, Floats]], last_only: bool) -> None:
        """Learn from codes and times, if any. `START` follows each sequence."""

    def learn(self, sequences: Sequences, last_only: bool = False) -> None:
        """Learn whole sequences, or only the last event of each."""
        self.widen(self.alphabet.union(sequences.alphabet))
        recoding, stops = self.alphabet.recoding(sequences.alphabet), sequences.offsets[1:]

        def batch(span: slice) -> tuple[Codes, Floats]:
            ends = stops[slice(*np.searchsorted(stops, [span.start, span.stop], "right"))]
            codes, times = recoding.take(sequences.codes[span]), sequences.times
            return (
                np.insert(codes, ends - span.start, START),
                np.zeros(0) if times is None else np.insert(times[span], ends - span.start, np.nan),
            )

        self.cut(START)
        self._learn(in_order(batch, spans(len(sequences.codes))), last_only)

    def widen(self, alphabet: Alphabet, newcomers: Sequence[Label] = ()) -> None:
        """Take the codes of a larger alphabet. `newcomers` had those that follow the old one's."""
        old, self.alphabet = self.alphabet, alphabet
        self.expect(len(alphabet))
        if len(alphabet) > len(old):
            codes = [*alphabet.recoding(old)[:-1], *map(alphabet.code, newcomers)]
            self._recode(np.array(codes, np.int32))
