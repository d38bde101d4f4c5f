"""Turn a series of numbers into symbols, by the size of its changes."""

import numpy as np

from ensue.arrays import Array, Floats, Integers, owners, running_total
from ensue.data.account import Account
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError

BINS = 4


def to_moves(log: Sequences, values: Floats, recipe: Recipe, account: Account) -> Sequences:
    """Replace a log's codes by the bins of its values. The recipe learns the cut points."""
    if recipe.change != "none":
        is_later = np.diff(owners(log.offsets), prepend=-1) == 0
        changes = np.diff(values, prepend=np.nan)
        if recipe.change == "relative":
            if (values <= 0).any():
                raise DataError("a relative change needs values above 0; use change='difference'")
            changes /= np.roll(values, 1)
        log, values = log.where(is_later), changes[is_later]
        account.changes.append("the first value of a series has no change, and is no event")
    if recipe.discretize or not recipe.cuts:
        is_training = _is_early(log, 1 if recipe.train is None else recipe.train)
        recipe.cuts = _cuts(values[is_training & ~np.isnan(values)], recipe).tolist()
        account.changes.append(f"cut at {', '.join(f'{cut:.4g}' for cut in recipe.cuts[:12])}")
    recipe.discretize = recipe.bins = recipe.train = None
    log.codes = np.where(np.isnan(values), GAP, np.searchsorted(recipe.cuts, values)).astype(
        np.int32
    )
    log.alphabet = Alphabet(_labels(len(recipe.cuts) + 1), closed=True)
    return log


def split_by_time(log: Sequences, train: float) -> tuple[Sequences, Sequences]:
    """The oldest share of each sequence, and the rest, which opens with a gap: it is no start."""
    is_early = _is_early(log, train)
    early, is_late = log.where(is_early), ~is_early
    is_joint = (
        is_early
        & np.append(is_late[1:] & (np.diff(owners(log.offsets)) == 0), False)[: len(is_late)]
    )
    late = log.where(is_late | is_joint)
    late.codes[running_total(is_late | is_joint)[:-1][is_joint]] = GAP
    return early, late


def _is_early(log: Sequences, share: float) -> Array:
    """Several series with times are cut at one moment, so that none learns from the future."""
    offsets = log.offsets
    if len(log) > 1 and log.times is not None and len(log.times):
        return log.times <= np.quantile(log.times, share, method="inverted_cdf")
    stops = offsets[:-1] + np.ceil(np.round(np.diff(offsets) * share, 6))
    return np.arange(offsets[-1]) < stops[owners(offsets)]


def _cuts(values: Floats, recipe: Recipe) -> Floats:
    if not len(values) or values.min() == values.max():
        raise DataError("the training part has no two changes that differ, so it cannot be cut")
    bins = recipe.bins or BINS
    if recipe.discretize == "quantiles":
        return np.quantile(values, np.arange(1, bins) / bins)
    return values.mean() + values.std() * (np.arange(1, bins) - bins / 2)


def _labels(bins: int) -> Integers:
    """Counted from the middle: -1, 0, 1 for three bins, and -2, -1, 1, 2 for four."""
    labels = np.arange(-(bins // 2), bins // 2 + 1)
    return labels if bins % 2 else labels[labels != 0]
