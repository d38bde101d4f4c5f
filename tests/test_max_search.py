"""The searches for a max chain's ranking."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import max_chain_events, sliding

from ensue import MaxMarkovChain
from ensue.errors import SettingError


def examples_of(n_symbols, order):
    symbol = st.integers(0, n_symbols - 1)
    return st.lists(st.tuples(st.tuples(*[symbol] * order), symbol), min_size=1, max_size=40)


def fitted(examples, search, **settings):
    rows, following = zip(*examples, strict=True)
    model = MaxMarkovChain(len(rows[0]), search, smoothing=None, **settings).fit(rows, following)
    return model, model.score(rows, following) * len(rows)


def as_examples(events, order):
    rows, following = sliding(events, order)
    return list(zip(map(tuple, rows.tolist()), following.tolist(), strict=True))


def deciding(model):
    return [rule["symbol"] for rule in model.table() if rule["observed"]]


@given(examples_of(7, 3))
def test_greedy_matches_its_definition(examples):
    assert deciding(fitted(examples, "greedy")[0]) == oracles.greedy_ranking(examples)


@pytest.mark.parametrize("exponent", [1.1, 1.5])
def test_greedy_matches_its_definition_on_many_symbols(exponent):
    examples = as_examples(np.random.default_rng(0).zipf(exponent, 5000) % 900, 3)
    assert deciding(fitted(examples, "greedy")[0]) == oracles.greedy_ranking(examples)


@given(st.integers(1, 3).flatmap(lambda order: examples_of(4, order)))
def test_exact_equals_brute_force(examples):
    best = oracles.best_likelihood(examples, 4)
    assert fitted(examples, "exact")[1] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_exact_equals_brute_force_on_longer_data(seed):
    noise = np.random.default_rng(seed).integers(5, size=300)
    examples = as_examples(noise if seed % 2 else max_chain_events(300, 5, 3, seed), 3)
    best = oracles.best_likelihood(examples, 5)
    assert fitted(examples, "exact")[1] == pytest.approx(best, abs=1e-4)


@given(examples_of(2, 2))
@settings(max_examples=20)
def test_exact_by_lag_equals_brute_force(examples):
    pairs = [(tuple(enumerate(row)), following) for row, following in examples]
    best = oracles.best_likelihood(pairs, 2)
    assert fitted(examples, "exact", by_lag=True)[1] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_hill_climbing_matches_its_definition(seed):
    examples = as_examples(max_chain_events(400, 6, 3, seed), 3)
    start = np.random.default_rng(seed).permutation(6).tolist()
    expected = oracles.climbed_likelihood(examples, start, 6)
    assert fitted(examples, "hillclimb", seed=seed)[1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("smoothing", ["auto", None])
def test_the_default_search_is_within_a_nat_of_exact(smoothing):
    shortfalls = []
    for seed in range(21):
        events = max_chain_events(5000, 6 + seed % 3, 3, seed)
        exact, auto = (
            MaxMarkovChain(3, search, smoothing=smoothing).fit(events).log_likelihood(events)
            for search in ("exact", "auto")
        )
        shortfalls.append(abs(exact - auto))
    assert np.mean(shortfalls) < 1


def test_the_default_search_improves_on_greedy_with_many_symbols():
    examples = as_examples(max_chain_events(20_000, 60, 3, seed=0), 3)
    assert fitted(examples, "auto")[1] > fitted(examples, "greedy")[1] + 1


def test_exact_handles_twelve_symbols():
    examples = as_examples(max_chain_events(5000, 12, 3, seed=0), 3)
    assert fitted(examples, "exact")[1] >= fitted(examples, "auto")[1] - 1e-6


def test_exact_handles_rankings_that_tie():
    model = MaxMarkovChain(1, "exact").fit(np.arange(5000) % 12)
    assert model.predict([[3], [11]]).tolist() == [4, 0]


@pytest.mark.parametrize(("search", "limit"), [("exact", 16), ("hillclimb", 200)])
def test_slow_searches_refuse_past_their_limit(search, limit):
    with pytest.raises(SettingError, match=f"at most {limit} symbols, and there are {limit + 1}"):
        MaxMarkovChain(3, search).fit(np.arange(1000) % (limit + 1))


def test_an_unknown_search_lists_the_known_ones():
    with pytest.raises(SettingError, match="'greedy' or 'hillclimb'"):
        MaxMarkovChain(search="best").fit([1, 2])
