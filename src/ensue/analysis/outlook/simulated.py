"""Answers from many simulated futures, with their standard errors."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ensue.analysis.outlook.answers import Estimate
from ensue.analysis.outlook.clock import Clock
from ensue.arrays import Array, Codes, Floats, Integers
from ensue.models.predictor import Predictor

_PATHS_PER_LONG_RUN = 50


class Stride(NamedTuple):
    """One step of all the paths that have not stopped."""

    paths: Integers
    before: Codes
    after: Codes
    is_done: Array  # whether it was a step to a stop


class Wait(NamedTuple):
    clock: Clock
    waited: float  # since the history's last event
    age: float  # of the sequence at that event, or NaN


class Simulated:
    """Has the methods of `Exact`. A path that has not stopped by the horizon counts as endless."""

    def __init__(
        self,
        predictor: Predictor,
        key: Codes,
        n_paths: int,
        horizon: int,
        seed: int,
        wait: Wait | None = None,
    ) -> None:
        self._predictor, self._key, self._seed = predictor, key, seed
        self._n_paths, self._horizon = n_paths, horizon
        self._n_symbols = len(predictor.alphabet)
        self._end = [self._n_symbols - 1] * predictor.alphabet.ends
        self._wait, self._first_times, self._weights = wait, np.zeros(n_paths), np.ones(n_paths)
        if wait:  # a long one makes slow first steps likelier, so each path gets a weight
            _, before, after, _ = next(self._strides([], 1))
            ages, random = np.full(n_paths, wait.age), np.random.default_rng([seed, 1])
            drawn = wait.clock.draw_beyond(wait.waited, before, after, ages, random)
            self._first_times, self._weights = drawn

    def ahead(self, n_steps: int) -> tuple[Floats, float]:
        lasts = np.empty(self._n_paths, np.int64)
        for stride in self._strides(self._end, n_steps):
            lasts[stride.paths] = stride.after
        return self._frequencies(lasts, self._n_symbols)

    def outcomes(self, stops: list[int]) -> tuple[Floats, float]:
        found = np.full(self._n_paths, self._n_symbols + 1)
        for paths, before, after, is_done in self._strides(stops, self._horizon):
            named = np.where(before < 0, after, before) if stops == self._end else after
            found[paths[is_done]] = named[is_done]
        chances, error = self._frequencies(found, self._n_symbols + 2)
        return np.delete(chances, self._n_symbols), error

    def steps(self, stops: list[int], quantiles: list[float]) -> Estimate:
        lengths = np.full(self._n_paths, math.inf)
        for step, stride in enumerate(self._strides(stops, self._horizon), 1):
            lengths[stride.paths[stride.is_done]] = step
        return _estimate(lengths, self._weights, quantiles)

    def time(self, stops: list[int], quantiles: list[float]) -> Estimate:
        assert self._wait
        (clock, waited, age), random = self._wait, np.random.default_rng([self._seed, 2])
        age = 0 if waited and math.isnan(age) else age  # the wait is then a lower bound on it
        spent, is_done = self._first_times.copy(), np.zeros(self._n_paths, bool)
        for step, (paths, before, after, stopped) in enumerate(self._strides(stops, self._horizon)):
            if step:
                spent[paths] += clock.draw(before, after, age + spent[paths], random)
            is_done[paths] = stopped
        return _estimate(np.where(is_done, spent - waited, math.inf), self._weights, quantiles)

    def shares(self) -> tuple[Floats, float]:
        """From the second halves of long runs."""
        n_runs = max(self._n_paths // _PATHS_PER_LONG_RUN, 2)
        runs = np.array([stride.after for stride in self._strides([], self._horizon, n_runs)])
        codes, places = np.unique(late := runs[len(runs) // 2 :], return_inverse=True)
        shares = np.zeros((n_runs, len(codes)))
        np.add.at(shares, (np.arange(n_runs), places.reshape(late.shape)), 1 / len(late))
        error = shares.std(axis=0, ddof=1).max() / math.sqrt(n_runs)
        return np.bincount(codes, shares.mean(axis=0), self._n_symbols).astype(float), float(error)

    def _strides(self, stops: list[int], most: int, n_paths: int | None = None) -> Iterator[Stride]:
        """After an `END` that is no stop, a new sequence begins."""
        random, paths = np.random.default_rng(self._seed), np.arange(n_paths or self._n_paths)
        states, before = np.tile(self._key[:-1], (len(paths), 1)), self._key[-1:].repeat(len(paths))
        is_stop = np.zeros(self._n_symbols, bool)
        is_stop[stops] = True
        for _ in range(most):
            after = self._predictor.draw(states, random)
            yield (stride := Stride(paths, before, after, is_stop[after]))
            states[after == self._predictor.alphabet.end] = self._predictor.start
            before, goes_on = after, ~stride.is_done
            if not goes_on.all():
                paths, states, before = paths[goes_on], states[goes_on], after[goes_on]
                if not len(paths):
                    return

    def _frequencies(self, codes: Integers, size: int) -> tuple[Floats, float]:
        weights = self._weights / self._weights.sum()
        chances, share = np.bincount(codes, weights, size).astype(float), weights @ weights
        spread = max((chances * (1 - chances)).max(), share)  # what was not drawn may still be
        return chances, math.sqrt(spread * share)


def _estimate(values: Floats, weights: Floats, quantiles: list[float]) -> Estimate:
    values, weights = values[weights > 0], weights[weights > 0] / weights.sum()
    points = np.quantile(values, quantiles, method="inverted_cdf", weights=weights)
    mean = float(values @ weights)
    error = math.inf if math.isinf(mean) else float(np.linalg.norm(weights * (values - mean)))
    return Estimate(mean, dict(zip(quantiles, points.tolist(), strict=True)), error)
