"""What the augmented model's split rules learn: `python benchmarks/convergence.py`."""

import itertools

import numpy as np
from workloads import RandomProcess

from ensue import AugmentedMarkovModel

N_EVENTS, N_SEEDS = 200_000, 20
RULES = {
    "Binomial, c = 2": {"split": "binomial", "c": 2, "dwell": "geometric"},
    "Binomial, c = 3": {"split": "binomial", "c": 3, "dwell": "geometric"},
    "Sequential": {},
}


def histories(n_symbols, length):
    every = itertools.product(range(n_symbols), repeat=length)
    return [[None, *past] for past in every if all(np.diff(past))]


def grouping(model, pasts):
    """Which histories share a state, whatever the states' numbers are."""
    numbers = {}
    return [numbers.setdefault(model.state_after(past), len(numbers)) for past in pasts]


def disagreement(first, second, events):
    """The mean total variation between two models' predictions."""
    windows = np.lib.stride_tricks.sliding_window_view(events, 40)[::10]
    return (
        np.abs(first.predict_proba(windows) - second.predict_proba(windows)).sum(axis=1).mean() / 2
    )


def trial(n_symbols, order, seed, settings):
    process = RandomProcess(n_symbols, order, seed)
    *runs, held_out = (process.run(N_EVENTS, 3 * seed + n) for n in range(3))
    first, second = (AugmentedMarkovModel(**settings).fit(events) for events in runs)
    pasts = histories(n_symbols, order + 1)
    is_same = first.n_states_ == second.n_states_ and grouping(first, pasts) == grouping(
        second, pasts
    )
    excess = process.excess_bits(first, held_out)
    return first.n_states_, excess, disagreement(first, second, held_out), is_same


if __name__ == "__main__":
    print("| Process | Needed | Rule | States | Excess bits | Disagreement | Same graph |")
    print("| --- | --: | --- | --: | --: | --: | --: |")
    for n_symbols, order in (5, 1), (5, 2), (5, 3), (4, 4), (5, 4):
        process = f"{n_symbols} symbols, order {order} | {RandomProcess(n_symbols, order).n_states}"
        for name, settings in RULES.items():
            trials = [trial(n_symbols, order, seed, settings) for seed in range(N_SEEDS)]
            states, excess, apart, is_same = np.transpose(trials)
            print(
                f"| {process} | {name} | {np.median(states):,.0f} ({states.max():,.0f}) "
                f"| {np.median(excess):.4f} ({excess.max():.4f}) | {apart.mean():.3f} "
                f"| {is_same.mean():.0%} |"
            )
    for n_events, n_seeds in (N_EVENTS, 500), (10_000_000, 40):
        runs = (RandomProcess(5, 1, seed).run(n_events, seed) for seed in range(n_seeds))
        n_right = sum(AugmentedMarkovModel().fit(events).n_states_ == 5 for events in runs)
        print(f"\nFirst order, {n_events:,} events: 5 states in {n_right} of {n_seeds} seeds.")
