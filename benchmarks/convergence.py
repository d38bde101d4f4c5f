"""What the augmented model's split rules learn: `python benchmarks/convergence.py`."""

import numpy as np
from workloads import RandomProcess

from ensue import AugmentedMarkovModel

N_EVENTS, N_SEEDS = 200_000, 20
RULES = {
    "Binomial, c = 2": {"split": "binomial", "c": 2, "dwell": "geometric"},
    "Binomial, c = 3": {"split": "binomial", "c": 3, "dwell": "geometric"},
    "Sequential": {},
}


def windows_of(events, n_windows):
    return np.lib.stride_tricks.sliding_window_view(events, 40)[:: len(events) // n_windows]


def grouping(model, events):
    """Which histories share a state, whatever the states' numbers are."""
    numbers, histories = {}, windows_of(events, 2000)
    return [numbers.setdefault(model.state_after(past), len(numbers)) for past in histories]


def disagreement(first, second, events):
    """The mean total variation between two models' predictions."""
    histories = windows_of(events, 20_000)
    differences = first.predict_proba(histories) - second.predict_proba(histories)
    return np.abs(differences).sum(axis=1).mean() / 2


def trial(n_symbols, order, seed, settings):
    process = RandomProcess(n_symbols, order, seed)
    *runs, held_out = (process.run(N_EVENTS, 3 * seed + n) for n in range(3))
    first, second = (AugmentedMarkovModel(**settings).fit(events) for events in runs)
    is_same = grouping(first, held_out) == grouping(second, held_out)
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
