"""`OnlineModel`: the base of the models that learn one event at a time."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np

from ensue.counts.timings import Timings, added
from ensue.data.alphabet import Alphabet
from ensue.data.examples import labelled_windows
from ensue.data.sequences import Sequences
from ensue.errors import DataError
from ensue.models.base import Model
from ensue.models.online.learner import Learner
from ensue.models.online.stream import LearningStream
from ensue.models.predictor import Predictor
from ensue.models.stream import Cursor

L = TypeVar("L", bound=Learner)


class OnlineModel(Model, Generic[L]):
    _learned: tuple[L, Predictor]  # this never changes: a stream or a fit works on a copy
    _stream: LearningStream[L] | None = None

    @abstractmethod
    def _blank(self, alphabet: Alphabet) -> L:
        """Check the settings, and make a learner that knows nothing."""

    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn afresh from sequences, or from rows of histories and the label after each."""
        sequences = Sequences(data) if y is None else labelled_windows(data, y)
        learner = self._blank(sequences.alphabet)
        learner.learn(sequences, last_only=y is not None)
        if not learner.stamp[0]:
            raise DataError("there are no events to learn from")
        self._timings = Timings.of(sequences)
        return self._finish(learner, sequences.columns)

    def partial_fit(self, data: Any) -> Self:
        """Learn from more sequences. One that a stream left open ends where it is."""
        if not self.__sklearn_is_fitted__():
            return self.fit(data)
        sequences, learner = self._as_sequences(data), self._successor()
        learner.learn(sequences)
        self._timings = added([self._timings, Timings.of(sequences)], learner.alphabet)
        return self._finish(learner, self.columns_ or sequences.columns)

    def stream(self, learn: bool = False) -> Cursor:
        """A cursor that scores and predicts one event at a time.

        With `learn=True` it also updates this model, fitted or not. It takes over from the
        model's last learning stream, in the sequence that this left open, also after a `save`.
        """
        if not learn:
            return super().stream()
        if self.__sklearn_is_fitted__():
            learner = self._successor()
        else:
            learner, self.columns_ = self._blank(Alphabet(np.zeros(0, object))), None
        self._close_stream()
        self._stream = LearningStream(self, learner)
        return self._stream

    def __sklearn_is_fitted__(self) -> bool:
        """Every answer begins here, so this catches up with a learning stream."""
        stamp = self._learned[0].stamp if self._predictor else None
        if self._stream and (latest := self._stream._snapshot(stamp)):
            self._publish(latest, self.columns_)
        return self._predictor is not None

    def _current(self) -> tuple[L, Predictor]:
        """A learner and its predictor, which agree even while another thread's stream learns."""
        self._fitted()
        return self._learned

    def _successor(self) -> L:
        """A copy of the learner, to learn more."""
        return self._current()[0].copy()

    def _finish(self, learner: L, columns: Mapping[str, Any] | None) -> Self:
        self._close_stream()
        self._publish(learner, columns)
        return self

    def _publish(self, learner: L, columns: Mapping[str, Any] | None) -> None:
        self._learned = learner, learner.predictor()
        self._adopt(self._learned[1], columns)

    def _close_stream(self) -> None:
        if self._stream:
            self._stream._close()
        self._stream = None
