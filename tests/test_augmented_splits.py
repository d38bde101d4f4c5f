"""The default split rule finds the structure that is there, and no other."""

import math

import numpy as np
import pytest
from convergence import disagreement
from workloads import RandomProcess

from ensue import AugmentedMarkovModel


def fitted(events, **settings):
    return AugmentedMarkovModel(**settings).fit(events)


def corridors(length, n_trips=300):
    """The way out of a shared corridor depends on the way in."""
    corridor = [f"x{n}" for n in range(length)]
    sides = np.random.default_rng(0).choice(["left", "right"], n_trips)
    return [s for side in sides for s in ["hall", f"{side} in", *corridor, f"{side} out"]]


def test_a_first_order_source_keeps_one_state_per_symbol():
    runs = (RandomProcess(5, 1, seed).run(200_000, seed) for seed in range(20))
    assert [fitted(events).n_states_ for events in runs] == [5] * 20


def test_it_still_does_after_ten_million_events():
    assert fitted(RandomProcess(5, 1).run(10_000_000)).n_states_ == 5


@pytest.mark.parametrize(("n_symbols", "order"), [(5, 2), (5, 3), (4, 4), (5, 4)])
def test_deeper_sources_are_learned_with_few_states(n_symbols, order):
    process = RandomProcess(n_symbols, order)
    first, second, held_out = (process.run(200_000, seed) for seed in range(3))
    model = fitted(first)
    assert process.excess_bits(model, held_out) < 0.015
    assert model.n_states_ < 1.2 * process.n_states
    assert disagreement(model, fitted(second), held_out) < 0.05


@pytest.mark.parametrize("length", [1, 3, 8])
def test_a_dependence_at_the_far_end_of_a_corridor_is_found(length):
    events = corridors(length)
    model = fitted(events)
    assert model.n_states_ == 5 + 2 * length
    assert model.surprise(events).sum() / 300 == pytest.approx(1, abs=0.1)
    reasons = [split["reason"] for split in model.splits()]
    assert sorted(reasons) == ["exits"] + ["path"] * (length - 1)


@pytest.mark.parametrize("n_symbols", [4, 5])
def test_a_dependence_that_no_shorter_context_hints_at_is_found(n_symbols):
    """Each step's size is mostly that of the step three links back."""
    random = np.random.default_rng(0)
    steps = random.integers(1, n_symbols, 200_000)
    for t in np.flatnonzero(random.random(len(steps)) < 0.6)[3:]:
        steps[t] = steps[t - 3]
    events = steps.cumsum() % n_symbols
    other = 0.4 / (n_symbols - 1)
    entropy = -(0.6 + other) * math.log2(0.6 + other) - (0.4 - other) * math.log2(other)
    assert fitted(events[:150_000]).surprise(events[150_000:]).mean() < entropy + 0.03


def test_one_odd_way_in_does_not_split_the_others():
    random = np.random.default_rng(0)
    entries = random.integers(10, size=50_000)
    exits = np.where(random.random(len(entries)) < np.where(entries == 3, 0.9, 0.2), 11, 12)
    model = fitted(np.column_stack([entries, np.full(len(entries), 10), exits]).ravel())
    [split] = model.splits()
    assert (split["history"], split["reason"]) == ((None, 3, 10), "exits")
    assert split["difference"] == "goes on to 11 90%, against 20%"
    assert model.state_after([3, 10]) == split["state"]
    assert model.state_after([4, 10]) == split["split_from"]


def test_a_state_that_no_longer_differs_is_merged_back():
    before, after = [[*"axc"], [*"bxd"]], [[*"axd"], [*"bxc"]]
    model = fitted(before * 100)
    assert model.n_states_ == 6
    assert model.partial_fit(after * 100 + (before + after) * 100).n_states_ == 5


@pytest.mark.parametrize("split", ["sequential", "binomial"])
def test_at_the_cap_learning_goes_on_without_splitting(split):
    events = RandomProcess(5, 3).run(50_000)
    model = fitted(events, split=split, max_states=12)
    assert model.n_states_ == 12
    assert sum(state["events"] for state in model.states()) == len(events)
    assert model.set_params(max_states=30).partial_fit(events).n_states_ == 30
    assert fitted(events, split=split, max_states=1).n_states_ == 5


@pytest.mark.parametrize("n_symbols", [2, 30, 1000])
def test_noise_causes_no_split_at_any_time(n_symbols):
    weights = 1 / np.arange(1, n_symbols + 1)
    noise = np.random.default_rng(0).choice(n_symbols, (3000, 40), p=weights / weights.sum())
    model = AugmentedMarkovModel()
    for part in np.split(noise, np.geomspace(1, 2999, 16).astype(int)):
        assert not model.partial_fit(part).splits()
