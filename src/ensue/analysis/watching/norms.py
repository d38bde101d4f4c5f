"""`Norms`: what the followers of all robots ask of one model."""

import math
from functools import cache, cached_property, partial

import numpy as np

from ensue.analysis.watching.dwells import dwell_of
from ensue.arrays import Codes, Integers
from ensue.data.alphabet import Label
from ensue.errors import DataError
from ensue.models.base import Model, fitted


class Norms:
    """What a model holds to be normal."""

    def __init__(self, model: Model, rarity: float) -> None:
        self.predictor, self.rarity, self._model = fitted(model), rarity, model
        self.alphabet, self.bits = self.predictor.alphabet, -math.log2(rarity)
        self.labels = self.alphabet.symbols.tolist()
        timings = model._timings and model._timings.over(self.alphabet)
        self.dwell = cache(partial(dwell_of, timings, rarity=rarity))
        self._open = self.alphabet.opened()
        self._observe, self._scratch = self.predictor.observer()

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
