"""`classify`: which of several models a sequence belongs to."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import softmax

from ensue.analysis.outlook.answers import Chances
from ensue.arrays import Floats, row_sums
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, fraction
from ensue.models.base import Model, fitted


def classify(
    models: Mapping[Any, Model], data: Any, priors: Mapping[Any, float] | None = None
) -> list[Chances]:
    """For each sequence, each model's name and posterior probability, likeliest first.

    Without `priors` the models are equally likely. A sequence that none allows gets no names.

    >>> from ensue import MarkovChain
    >>> logs = {"calm": list("aaabbb" * 9), "busy": list("ab" * 9)}
    >>> models = {name: MarkovChain().fit(log) for name, log in logs.items()}
    >>> [next(iter(chances)) for chances in classify(models, [list("aabbb"), list("abab")])]
    ['calm', 'busy']
    """
    if not isinstance(models, Mapping) or not models:
        raise SettingError("models must be a dict from names to fitted models")
    if len(ends := {fitted(model).alphabet.ends for model in models.values()}) > 1:
        raise DataError("only some of the models have ends; fit them all with the same ends=")
    if priors is not None and (
        not isinstance(priors, Mapping)
        or priors.keys() != models.keys()
        or not any(priors.values())
    ):
        raise SettingError("priors must be a dict with a probability for each of the models")
    weights = [fraction("a prior", priors[name]) if priors else 1.0 for name in models]
    log = data if isinstance(data, Sequences) else Sequences(data, ends=ends.pop())
    n_labels = len(
        reduce(Alphabet.union, (fitted(model).alphabet.opened() for model in models.values()))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.column_stack([_likelihoods(model, log, n_labels) for model in models.values()])
        chances = softmax(scores + np.log(weights), axis=1)
    return [
        Chances(
            sorted(((n, p) for n, p in zip(models, row, strict=True) if p > 0), key=lambda e: -e[1])
        )
        for row in chances.tolist()
    ]


def _likelihoods(model: Model, log: Sequences, n_labels: int) -> Floats:
    """A model's share for a new symbol is split among all the labels that only its rivals have."""
    alphabet = fitted(model).alphabet
    codes = alphabet.opened().recoding(log.alphabet)[log.codes]
    is_new = codes == len(alphabet)
    n_new = row_sums(is_new, log.offsets)
    if not alphabet.closed:
        return model.log_likelihood(log) - n_new * math.log(n_labels - len(alphabet) + 1)
    known = Sequences.from_codes(np.where(is_new, GAP, codes), log.offsets, alphabet)
    return np.where(n_new > 0, -math.inf, model.log_likelihood(known))
