"""`Monitor`: which whole sequences are abnormal, at a chosen rate of false alarms."""

import math
import warnings
from functools import partial
from typing import Any, Self

import numpy as np

from ensue.analysis.bags import Bags
from ensue.analysis.findings import Finding, odd_counts, odd_ends, odd_steps
from ensue.arrays import Array, Floats, seeded
from ensue.data.sequences import Sequences
from ensue.errors import DataError, NotFittedError, SettingError, fraction, option
from ensue.models.base import Model
from ensue.models.blend.model import Blend
from ensue.models.settings import Configurable

STEP, ENDING, COUNTS = range(3)  # the three checks
_FOLDS = 5
_TAIL = 0.05  # the share of normal sequences whose spread gives a check its scale
_LEAST_SPREADS = np.array([1, 1, 0.001])  # bits, bits and distance; else a lone oddity is infinite
_IMPOSSIBLE = 1000.0  # bits


class Monitor(Configurable):
    """Learns from normal sequences, and flags those with an odd step, end or mix of symbols.

    `model` is of the kind to learn with, by default `Blend()`. Of new sequences that are like the
    normal ones, about `false_alarms` or fewer are flagged.
    """

    model_: Model

    def __init__(
        self, model: Model | None = None, false_alarms: float = 0.001, *, seed: int = 0
    ) -> None:
        self.model = model
        self.false_alarms = false_alarms
        self.seed = seed

    def fit(self, normal: Any, y: None = None) -> Self:
        """Learn from all the sequences, and calibrate on each fifth with the others learned."""
        model, random = self.model or Blend(), seeded(self.seed)
        if not isinstance(model, Model):
            raise SettingError(f"model must be one of ensue's, such as Blend(), not {model!r:.60}")
        fraction("false_alarms", self.false_alarms)
        log = _with_ends(normal)
        if len(log) < _FOLDS:
            raise DataError(
                f"a monitor needs many normal sequences, and there are {len(log)}; cut a long one "
                "with blocks() or session_gap=, or follow it with a Watcher"
            )
        folds, checks = random.permutation(len(log)) % _FOLDS, np.empty((len(log), 3))
        self._usual_length = max(float(np.median(log.lengths)), 1)
        for fold in range(_FOLDS):
            rest = log[folds != fold]
            checks[folds == fold] = _checks(
                model._blank_like().fit(rest), Bags(rest), log[folds == fold], self._usual_length
            )
        self._bags, self.model_ = Bags(log), model._blank_like().fit(log)
        self._floors = np.quantile(checks, 1 - _TAIL, axis=0)
        excess = (checks - self._floors).clip(0)
        self._spreads = excess.sum(axis=0) + _TAIL * len(log) * _LEAST_SPREADS
        # A new sequence has no part in the scale, so these leave their own out too.
        self._normal = np.sort(self._scaled(checks, excess).max(axis=1))
        self._warn_if_few()
        return self

    @property
    def least_p_value_(self) -> float:
        """No sequence can get less, so no lower rate of false alarms can be promised."""
        return 1 / (len(self._calibration()) + 1)

    def p_values(self, sequences: Any) -> Floats:
        """For each sequence, about the share of normal ones that are at least as odd."""
        return self._p_values(self._oddness(_with_ends(sequences)).max(axis=1))

    def flag(self, sequences: Any) -> Array:
        """For each sequence, whether it is abnormal."""
        self._warn_if_few()
        return self.p_values(sequences) <= fraction("false_alarms", self.false_alarms)

    def explain(self, sequences: Any) -> list[Finding]:
        """For each sequence, its oddest event and what was expected there."""
        log = _with_ends(sequences)
        oddness = self._oddness(log)
        p_values, kinds = self._p_values(oddness.max(axis=1)), oddness.argmax(axis=1)
        # A step or end says more than the odd mix that it causes, if it is odd enough by itself.
        is_enough = self._p_values(oddness[:, :COUNTS].max(axis=1)) <= np.maximum(
            10 * p_values, 0.01
        )
        kinds = np.where(is_enough, oddness[:, :COUNTS].argmax(axis=1), kinds)
        findings = {}
        for kind, describe in {
            STEP: partial(odd_steps, self.model_),
            ENDING: partial(odd_ends, self.model_),
            COUNTS: partial(odd_counts, self._bags),
        }.items():
            if len(numbers := np.flatnonzero(kinds == kind)):
                for number, facts in zip(numbers, describe(log[numbers]), strict=True):
                    findings[int(number)] = Finding(float(p_values[number]), *facts)
        return [findings[number] for number in range(len(log))]

    def _calibration(self) -> Floats:
        if not hasattr(self, "model_"):
            raise NotFittedError("this Monitor is not fitted; call fit first")
        return self._normal

    def _oddness(self, log: Sequences) -> Floats:
        self._calibration()
        return self._scaled(_checks(self.model_, self._bags, log, self._usual_length), 0)

    def _scaled(self, checks: Floats, own: Any) -> Floats:
        return (checks - self._floors) / (self._spreads - own)

    def _p_values(self, oddness: Floats) -> Floats:
        n_odder = len(self._normal) - np.searchsorted(
            self._normal, oddness - 1e-9 * np.abs(oddness)
        )
        return (n_odder + 1) / (len(self._normal) + 1)

    def _warn_if_few(self) -> None:
        if problem := too_few(len(self._calibration()), self.false_alarms):
            warnings.warn(f"{problem}. Until then nothing is flagged", stacklevel=3)


def too_few(n_normal: int, false_alarms: float) -> str | None:
    """Why so many normal sequences cannot promise a rate, if they cannot."""
    if fraction("false_alarms", false_alarms) >= 1 / (n_normal + 1):
        return None
    more = f"give {math.ceil(1 / false_alarms) - 1:,}, or " if false_alarms else ""
    return (
        f"{n_normal:,} normal sequences are too few to promise a rate of {false_alarms:g}; "
        f"{more}raise {option('false_alarms')} to {1.01 / (n_normal + 1):.3g}"
    )


def _with_ends(data: Any) -> Sequences:
    """Every sequence is taken as finished, unless a read has told those from the open ones."""
    log = Sequences([[]])[:0] if isinstance(data, list) and not data else Sequences(data)
    return log if log.alphabet.ends else Sequences(log, ends=True)


def _checks(model: Model, bags: Bags, log: Sequences, usual_length: float) -> Floats:
    """Among n events, one with a chance of 1 in n is to be expected, so steps are allowed that."""
    checks = np.zeros((len(log), 3))
    bits = model._fitted().surprises(log).clip(max=_IMPOSSIBLE)
    is_end = log.codes == log.alphabet.end
    if len(filled := np.flatnonzero(np.diff(log.offsets))):
        firsts, lasts = log.offsets[filled], log.offsets[filled + 1] - 1
        worst = np.maximum.reduceat(bits * ~is_end, firsts)
        checks[filled, STEP] = worst - np.log2(log.lengths[filled].clip(usual_length))
        checks[filled, ENDING] = (bits * is_end)[lasts]
        # The mix of a case that is still open cannot be judged yet.
        checks[filled, COUNTS] = bags.nearest(bags.counts(log))[0][filled] * is_end[lasts]
    return checks
