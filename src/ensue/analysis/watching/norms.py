"""`Norms`: what the followers of all robots ask of one model."""

import math
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from ensue.analysis.watching.dwells import dwell_of
from ensue.arrays import Codes, Integers
from ensue.compiled import entry_point
from ensue.data.alphabet import Label
from ensue.errors import DataError
from ensue.models.base import Model, fitted
from ensue.models.walker import WORK_ROWS


class Norms:
    """What a model holds to be normal."""

    def __init__(self, model: Model, rarity: float) -> None:
        self.predictor, self.rarity, self._model = fitted(model), rarity, model
        self.alphabet, self.bits = self.predictor.alphabet, -math.log2(rarity)
        self.labels = [*self.alphabet.symbols.tolist(), None]
        timings = model._timings and model._timings.over(self.alphabet)
        self.dwell = cache(partial(dwell_of, timings, rarity=rarity))
        self._open = replace(self.alphabet, closed=False)
        self._scratch = np.empty(1, np.int32), np.empty(1), np.empty((WORK_ROWS, 1), np.int64)
        arguments = self.predictor.tables, self.predictor.start[None].copy(), *self._scratch, 0
        self._observe = entry_point(self.predictor.walker.observe, *arguments)

    def code(self, label: Label) -> int:
        code = self._open.index.get(label)
        return self._open.code(label) if code is None else code

    def is_unseen(self, before: int, after: int) -> bool:
        key = before * len(self.alphabet) + after
        return (
            bool(len(self._seen)) and key not in self._seen[np.searchsorted(self._seen, key) :][:1]
        )

    @cached_property
    def _seen(self) -> Integers:
        try:
            steps = self._model._steps()
        except DataError:  # it has counted none
            return np.zeros(0, np.int64)
        return steps.before * len(self.alphabet) + steps.after

    def observe(self, states: Codes, code: int) -> float:
        return self._observe(self.predictor.tables, states, *self._scratch, code)
