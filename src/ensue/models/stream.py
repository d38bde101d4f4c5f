"""`Stream`: a cursor that scores and predicts one event at a time."""

from typing import Any, Protocol

from ensue.data.alphabet import END, GAP, Label
from ensue.errors import whole_number
from ensue.models.predictor import Predictor


class Cursor(Protocol):
    """What `Model.stream` returns, whether it learns or not."""

    def observe(self, symbol: Label, time: Any = None) -> float: ...

    def predict(self, k: int = 5) -> dict[Label, float]: ...

    def end(self) -> float: ...


class Stream:
    """Follows one sequence at a time, with the model as it was when the stream was opened."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._states = predictor.start[None].copy()
        self._codes = predictor.alphabet.index
        self._observe, scratch = predictor.observer()
        self._arguments = (predictor.tables, self._states, *scratch)

    def observe(self, symbol: Label, time: Any = None) -> float:
        """Return a symbol's surprise in bits, and move past it.

        A missing value is a gap, and costs 0 bits. Only a stream that learns uses `time`.
        """
        try:
            code = self._codes[symbol]
        except (KeyError, TypeError):
            code = self._predictor.alphabet.code(symbol)
            if code == GAP:
                self._predictor.past_gap(self._states)
                return 0.0
        bits = self._observe(*self._arguments, code)
        if symbol is END:
            self._states[0] = self._predictor.start
        return bits

    def predict(self, k: int = 5) -> dict[Label, float]:
        """The k likeliest next labels, with their probabilities."""
        return self._predictor.likeliest(self._states, whole_number("k", k, 1))

    def end(self) -> float:
        """Close the sequence and start the next. Returns `END`'s surprise, or 0 without ends."""
        if self._predictor.alphabet.ends:
            return self.observe(END)
        self._states[0] = self._predictor.start
        return 0.0
