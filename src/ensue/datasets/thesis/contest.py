"""The models that the experiments compare, and one round of fitting and scoring them."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Array, Integers, owners, running_total
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.sequences import Sequences
from ensue.errors import DataError
from ensue.models.base import Model
from ensue.models.blend.model import Blend
from ensue.models.chain.model import MarkovChain
from ensue.models.maxchain.model import MaxMarkovChain
from ensue.models.mixture.model import MixtureTransition

Record = dict[str, Any]
Job = Callable[[], list[Record]]
Contenders = dict[str, Callable[[int], Model]]  # each makes a model of a given order

THESIS: Contenders = {
    "MMC": partial(MaxMarkovChain, search="greedy", smoothing=None),
    "FMC": lambda order: MarkovChain(1, smoothing=None),
    "HMC": partial(MarkovChain, smoothing=None),
    "MTDg": partial(MixtureTransition, smoothing=None),
}
DEFAULTS: Contenders = {
    "MaxMarkovChain": MaxMarkovChain,
    "MarkovChain": MarkovChain,
    "MixtureTransition": MixtureTransition,
    "Blend": lambda order: Blend(),
}
TRUTH, BASELINE = "true model", "most frequent"
EVERYONE: Contenders = THESIS | DEFAULTS | {BASELINE: lambda order: MarkovChain(0)}


class Examples(NamedTuple):
    X: Array  # a window in each row, oldest symbol first
    y: Array

    def take(self, rows: Array) -> "Examples":
        return Examples(self.X[rows], self.y[rows])

    def split(self, is_test: Array) -> tuple["Examples", "Examples"]:
        return self.take(~is_test), self.take(is_test)


def drawn(n: int, random: np.random.Generator, share: float = 0.25) -> Array:
    """A mask with a random share of places set. A quarter is the thesis's test set."""
    return random.permutation(n) < math.ceil(n * share)


def examples_of(log: Sequences, order: int) -> tuple[Examples, Integers]:
    """Each full window of codes with the code after it, and the sequence that it is in."""
    sequence, n_gaps = owners(log.offsets), running_total(log.codes == GAP)
    lasts = np.flatnonzero(np.arange(len(sequence)) - log.offsets[sequence] >= order)
    lasts = lasts[n_gaps[lasts + 1] == n_gaps[lasts - order]]
    windows = log.codes[lasts[:, None] + np.arange(-order, 0)]
    return Examples(windows, log.codes[lasts]), sequence[lasts]


def contest(train: Examples, test: Examples, contenders: Contenders) -> Iterator[Record]:
    """Each model's accuracy and bits on the test examples, and its time to train."""
    if not len(train.y) or not len(test.y):
        raise DataError(f"there are too few events to train and test at order {train.X.shape[1]}")
    histories = _after_unknown_pasts(test.X)
    for name, make in contenders.items():
        model, started = make(train.X.shape[1]), time.perf_counter()
        model.fit(train.X, train.y)
        seconds = time.perf_counter() - started
        accuracy = float((model.predict(histories) == test.y).mean())
        bits = -model.score(test.X, test.y) / math.log(2)
        yield {"model": name, "accuracy": accuracy, "bits": bits, "seconds": seconds}


def _after_unknown_pasts(windows: Array) -> Sequences:
    """A window is not the start of its sequence."""
    codes = np.pad(windows.astype(np.int32), [(0, 0), (1, 0)], constant_values=GAP)
    offsets = np.arange(len(codes) + 1) * codes.shape[1]
    return Sequences.from_codes(codes.ravel(), offsets, Alphabet(np.arange(codes.max() + 1)))
