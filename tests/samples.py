"""Data and models that several test files use."""

import os

import numpy as np
import pytest
from hypothesis import strategies as st
from workloads import real_path

from ensue import AugmentedMarkovModel, Blend, MarkovChain, MaxMarkovChain, MixtureTransition, read

# Every kind of model, in its main variants. The contract runs on each.
VARIANTS = [
    (MarkovChain, {}),
    (MarkovChain, {"order": 0}),
    (MarkovChain, {"order": 3}),
    (MaxMarkovChain, {}),
    (MaxMarkovChain, {"order": 0}),
    (MaxMarkovChain, {"by_lag": True}),
    (MaxMarkovChain, {"search": "greedy", "by_lag": True}),
    (MaxMarkovChain, {"order": 2, "search": "hillclimb"}),
    (MaxMarkovChain, {"order": 2, "search": "exact"}),
    (MixtureTransition, {}),
    (MixtureTransition, {"order": 0}),
    (MixtureTransition, {"order": 2, "per_lag": False}),
    (Blend, {}),
    (AugmentedMarkovModel, {}),
    (AugmentedMarkovModel, {"dwell": "geometric"}),
    (AugmentedMarkovModel, {"split": "binomial", "max_states": 300}),
    (AugmentedMarkovModel, {"split": "binomial", "dwell": "geometric", "max_states": 300}),
]

AWKWARD = ["n", "END", "<s>", "a>b", "a,b", "=1+1", '<b>"é']

needs_real_data = pytest.mark.skipif("ENSUE_DATA" not in os.environ, reason="ENSUE_DATA is not set")


def logs(labels="abcd", gaps=True):
    """Small logs with at least one event."""
    event = st.sampled_from([*labels, *[None] * gaps])
    sequences = st.lists(st.lists(event, max_size=14), min_size=1, max_size=5)
    return sequences.filter(lambda log: any(s is not None for events in log for s in events))


def story(n_sequences=40, seed=0):
    """Sequences in which the event two back often decides the next."""
    random, labels, log = np.random.default_rng(seed), ["a", "b", "c", "d", "e"], []
    for _ in range(n_sequences):
        codes = [0]
        for _ in range(random.integers(0, 30)):
            follows = random.random() < 0.7
            codes.append((codes[-2:][0] + 1) % 5 if follows else random.integers(5))
        log.append([labels[code] for code in codes])
    return log


def max_chain_events(n_events, n_symbols, order, seed):
    """As in section 5.4 of the thesis: a random table, and the max chain that it defines."""
    random = np.random.default_rng(seed)
    table = random.random((n_symbols, n_symbols))
    totals = (table / table.sum(axis=1, keepdims=True)).cumsum(axis=1)
    peaks, events = table.max(axis=1) / table.sum(axis=1), [0]
    for uniform in random.random(n_events - 1):
        row = totals[max(events[-order:], key=peaks.__getitem__)]
        events.append(min(int(np.searchsorted(row, uniform)), n_symbols - 1))
    return np.array(events)


def published_fit(model, name):
    """Fit as Berchtold and Raftery do, from the 15th event. Returns the log-likelihood and BIC."""
    rows, following = sliding(read(real_path(name))[0], 14)
    likelihood = model.fit(rows, following).score(rows, following) * len(rows)
    return likelihood, model.n_parameters_ * np.log(len(rows)) - 2 * likelihood


def sliding(events, order):
    """Windows and the event after each."""
    windows = np.lib.stride_tricks.sliding_window_view(np.asarray(events), order + 1)
    return windows[:, :-1], windows[:, -1]
