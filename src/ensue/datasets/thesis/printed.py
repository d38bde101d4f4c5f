"""Two steps of the thesis exactly as printed, which `MaxMarkovChain` does differently."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from ensue.arrays import Array, Floats, Integers
from ensue.datasets.thesis.contest import Examples


def literal_greedy(examples: Examples, n_symbols: int) -> Integers:
    """Section 3.2: rank next the symbol under which its own windows are likeliest."""
    ranking: list[int] = []
    while len(examples.y):
        likelihoods = np.full(n_symbols, -np.inf)
        for symbol in np.unique(examples.X):
            counts = np.bincount(examples.y[(symbol == examples.X).any(axis=1)])
            likelihoods[symbol] = xlogy(counts, counts / counts.sum()).sum()
        ranking.append(int(likelihoods.argmax()))
        examples = examples.take(np.isin(examples.X, ranking).sum(axis=1) == 0)
    return np.append(ranking, np.setdiff1d(np.arange(n_symbols), ranking))


def printed_pooling(counts: Array) -> Floats:
    """Section 4.2, for rows of counts in the order of the ranking.

    Rows that misalignments connect share one top probability, and each rescales its other entries.
    """
    tops, totals = counts.max(axis=1), counts.sum(axis=1)
    peaks = tops / totals
    _, group = connected_components(np.triu(peaks[:, None] < peaks), directed=False)
    levels = (np.bincount(group, tops) / np.bincount(group, totals))[group, None]
    is_top = np.arange(counts.shape[1]) == counts.argmax(axis=1)[:, None]
    rest = np.where((tops == totals)[:, None], 1, counts) * ~is_top
    return np.where(is_top, levels, (1 - levels) * rest / rest.sum(axis=1, keepdims=True))
