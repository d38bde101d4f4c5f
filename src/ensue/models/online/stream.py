"""`LearningStream`: a cursor that counts each event after scoring it."""

import math
import threading
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from ensue.compiled import entry_point
from ensue.data.alphabet import (
    END,
    GAP,
    START,
    Alphabet,
    Label,
    in_natural_order,
    of_one_kind,
    plain,
)
from ensue.data.moments import seconds
from ensue.errors import DataError, EnsueError, whole_number
from ensue.models.base import Model
from ensue.models.online import NEEDS_CARE
from ensue.models.online.learner import Learner

L = TypeVar("L", bound=Learner)

_QUEUE_SHARE = 32  # `predict` leaves one label in so many unsorted, to lose ties


class LearningStream(Generic[L]):
    """Has the methods of `Stream`. Its model sees what it has learned, at any time."""

    def __init__(self, model: Model, learner: L) -> None:
        self._model, self._learner = model, learner
        self._lock = threading.RLock()  # another thread may save the model meanwhile
        self._is_closed = False
        self._latest = learner.latest
        # Sorting the alphabet for each new label would be quadratic, so they queue behind it.
        self._newcomers: list[Label] = []
        self._codes = dict(learner.alphabet.index)
        self._observe = entry_point(learner.observe, *learner.arguments, 0, 0.0)

    def observe(self, symbol: Label, time: Any = None) -> float:
        """Return a symbol's surprise in bits, and then learn from it.

        A missing value is a gap, and costs 0 bits. `time` is a number or a date.
        """
        with self._lock:
            moment = math.nan if time is None else self._moment(time)
            learner = self._learner
            try:
                code = self._codes[symbol]
            except (KeyError, TypeError):
                return self._observe_unlisted(symbol, time)
            if symbol is END and math.isnan(moment):
                moment = self._latest
            bits = self._observe(*learner.arguments, code, moment)
            if time is not None and moment == moment:  # which NaN is not
                self._latest = moment
            if bits == NEEDS_CARE:
                bits = learner.care()
            if symbol is END:
                self._cut(START)
            return bits

    def predict(self, k: int = 5) -> dict[Label, float]:
        """The k likeliest next labels, with their probabilities."""
        k = whole_number("k", k, 1)
        with self._lock:
            self._check_open()
            if len(self._newcomers) * _QUEUE_SHARE > len(self._codes):
                self._sort_alphabet()
            learner, alphabet = self._learner, self._learner.alphabet
            if not learner.stamp[0]:
                return {}
            if self._newcomers:
                alphabet = Alphabet(np.array(list(self._codes), object))
            return learner.predictor(alphabet).likeliest(learner.place, k)

    def end(self) -> float:
        """Close the sequence and start the next. Returns `END`'s surprise, or 0 without ends."""
        with self._lock:
            if END in self._codes:
                return self.observe(END)
            self._check_open()
            self._cut(START)
            return 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """The model holds all that is needed to go on."""
        self._check_open()
        return type(self._model).stream, (self._model, True)

    def _snapshot(self, stamp: tuple[int, int] | None) -> L | None:
        """A copy of the learner, unless it has learned nothing since it had this stamp."""
        with self._lock:
            if not self._learner.stamp[0] or self._learner.stamp == stamp:
                return None
            self._sort_alphabet()
            return self._learner.copy()

    def _close(self) -> None:
        with self._lock:
            self._is_closed, self._codes = True, {}

    def _check_open(self) -> None:
        if self._is_closed:
            raise EnsueError(
                "this stream's model has since been fitted, or has opened another learning "
                "stream; a model learns from one at a time, so call stream(learn=True) again"
            )

    def _moment(self, time: Any) -> float:
        moment = time if type(time) is float and not math.isinf(time) else seconds(time)
        if moment < self._latest:
            raise DataError(
                f"the time {time!r:.60} is before the previous event's; "
                "put the events in order, and call end() between sequences"
            )
        return moment

    def _observe_unlisted(self, symbol: Any, time: Any) -> float:
        """A gap, another spelling of a known label, or a new label."""
        self._check_open()
        alphabet, label = self._learner.alphabet, plain(symbol)
        if label is None:
            self._cut(GAP)
            return 0.0
        label = alphabet.respell(label)
        if label in self._codes:
            return self.observe(label, time)
        is_of_a_kind = type(label) is alphabet.kind and not alphabet.closed
        if not is_of_a_kind:  # this refuses it, if it cannot join
            self._widened([*self._newcomers, label])
        self._codes[label] = len(self._codes)
        self._newcomers.append(label)
        bits = self.observe(label, time)
        self._learner.expect(len(self._codes))
        if not is_of_a_kind:
            self._sort_alphabet()
        return bits

    def _widened(self, labels: list[Label]) -> Alphabet:
        alphabet = replace(self._learner.alphabet, ends=END in self._codes or END in labels)
        return alphabet.union(Alphabet(in_natural_order(set(of_one_kind(labels)) - {END})))

    def _sort_alphabet(self) -> None:
        if self._newcomers:
            self._learner.widen(self._widened(self._newcomers), self._newcomers)
            self._newcomers, self._codes = [], dict(self._learner.alphabet.index)

    def _cut(self, mark: int) -> None:
        self._learner.cut(mark)
        self._latest = self._learner.latest
