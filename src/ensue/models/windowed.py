"""`WindowModel`: the base of the models that fit from `Counts` and remember K events."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ensue.arrays import Codes
from ensue.compiled import helper
from ensue.counts.counts import MAX_ORDER, Counts, is_valid_matrix, windows_from_matrix
from ensue.counts.steps import Steps, steps_of
from ensue.data.alphabet import GAP, START, Alphabet
from ensue.data.examples import labelled_windows
from ensue.data.sequences import Sequences
from ensue.errors import DataError, one_of, whole_number
from ensue.models.base import Model
from ensue.models.file import Contents, require
from ensue.models.predictor import Predictor
from ensue.models.walker import Walker


@helper
def shift(tables: Any, lags: Codes, symbol: int) -> None:
    """The `advance` of a state that lists the latest symbols, newest first."""
    for lag in range(len(lags) - 1, -1, -1):
        lags[lag] = symbol if lag == 0 or symbol == GAP else lags[lag - 1]


class WindowModel(Model):
    order: int
    smoothing: str | None

    _counts: Counts | None = None

    @abstractmethod
    def _learn(self, counts: Counts) -> None:
        """Fit from counts of the model's order, and finish with `_adopt_tables`."""

    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn afresh from sequences, `Counts`, or histories and the label after each."""
        self._check_settings()
        if y is not None:
            counts = Counts.from_sequences(labelled_windows(data, y), self.order, last_only=True)
        elif isinstance(data, Counts):
            counts = data.shorten(self.order)
        else:
            counts = Counts.from_sequences(Sequences(data), self.order)
        if not len(counts.windows.counts):
            raise DataError("there are no events to learn from")
        self._learn(counts)
        self._counts, self._timings = counts, counts.timings
        return self

    def partial_fit(self, data: Any) -> Self:
        """Learn from more sequences or `Counts`, as if they had been there from the start."""
        if self._predictor is None:
            return self.fit(data)
        if self._counts is None:
            raise DataError("this model came from a table, and has no counts to add to; use fit")
        self._check_settings()
        if not isinstance(data, Counts):
            data = Counts.from_sequences(self._as_sequences(data), self.order)
        earlier = replace(self._counts, columns=self.columns_, timings=self._timings)
        return self.fit(earlier.shorten(self.order) + data.shorten(self.order))

    def _steps(self) -> Steps:
        if self._counts is None or not self._counts.order:
            raise DataError("this model has counted no steps; it has order 0, or came from a table")
        return steps_of(self._counts)

    def _check_settings(self) -> None:
        whole_number("order", self.order, 0, MAX_ORDER)
        one_of("smoothing", self.smoothing, "auto", None)

    def _adopt_tables(
        self,
        walker: Walker,
        tables: Any,
        alphabet: Alphabet,
        order: int,
        columns: Mapping[str, Any] | None = None,
    ) -> None:
        start = np.full(order, START, np.int32)
        self._adopt(Predictor(walker, tables, alphabet, start, order), columns)

    def _store(self, contents: Contents) -> None:
        if self._counts is not None:
            contents.arrays["windows"] = self._counts.windows.matrix()
            contents.arrays["counts"] = self._counts.windows.counts

    def _restore_counts(self, contents: Contents, alphabet: Alphabet) -> Counts:
        matrix, counts = contents.array("windows", np.int32, 2), contents.array("counts", np.int64)
        require(is_valid_matrix(matrix, counts, len(alphabet)), "windows")
        self._counts = Counts(windows_from_matrix(matrix, counts, len(alphabet)), alphabet)
        return self._counts
