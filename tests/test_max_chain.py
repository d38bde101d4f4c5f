"""The max chain's rows, and what it shows of itself."""

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs, max_chain_events, story

import ensue
from ensue import MaxMarkovChain
from ensue.errors import DataError
from ensue.models.maxchain.alignment import estimate_rows

TABLE_2 = [[0.8, 0.1, 0.1], [0.15, 0.7, 0.15], [0.2, 0.6, 0.2]]
NAMES = ["S1", "S2", "S3"]


def aligned(counts):
    """Rows in a fixed ranking. What a cap pushes out is spread over the unseen symbols."""
    counts = np.array(counts, float)
    seen = counts > 0
    starts = np.append(0, seen.sum(axis=1).cumsum())
    rows = np.zeros_like(counts)
    rows[seen], pools = estimate_rows(starts, counts[seen], counts.sum(axis=1), len(counts))
    floors = (1 - rows.sum(axis=1)) / (~seen).sum(axis=1).clip(1)
    return np.where(seen, rows, floors[:, None]), pools.tolist()


@pytest.mark.parametrize(
    "given_as",
    [
        (TABLE_2, NAMES),
        (np.array(TABLE_2)[::-1, ::-1], NAMES[::-1]),
        (pd.DataFrame(TABLE_2, NAMES, NAMES),),
        (pd.DataFrame(TABLE_2, NAMES, NAMES).to_dict("index"),),
    ],
)
def test_table_2_of_the_thesis(given_as):
    MaxMarkovChain.from_table(*given_as, order=3).save("model")
    model = ensue.load("model")
    assert model.ranking_ == NAMES
    assert model.transitions_.toarray().tolist() == TABLE_2
    assert model.predict_next(["S3", "S2", "S2"]) == {"S2": 0.7, "S1": 0.15, "S3": 0.15}
    assert model.predict([["S1", "S3", "S2"], ["S1", "S3", "S3", "S3"]]).tolist() == ["S1", "S2"]
    assert model.predict_proba([[]])[0] == pytest.approx([1 / 3] * 3)
    with pytest.raises(DataError, match="no counts"):
        model.partial_fit(NAMES)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[0.5, 0.4], [0, 1]], "row of 0 must hold probabilities"),
        ([[1, 0], [1.5, -0.5]], "row of 1 must hold probabilities"),
        ([[1, 0], [np.nan, 1]], "row of 1 must hold probabilities"),
        ([[0.5, 0.5]], "square"),
        ([["a"]], "numbers"),
        ({"a": {"b": 1}}, "symbols that have rows"),
    ],
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(DataError, match=cause):
        MaxMarkovChain.from_table(table)


def test_the_easy_misalignment_pools_the_peaks():
    rows, pools = aligned([[6, 3, 1], [8, 1, 1], [4, 3, 3]])
    assert rows == pytest.approx(
        np.array([[0.7, 0.225, 0.075], [0.7, 0.15, 0.15], [0.4, 0.3, 0.3]])
    )
    assert pools == [1, 1, 0]


def test_a_cap_holds_for_every_entry():
    rows, _ = aligned([[400, 300, 300], [50, 49, 1]])
    expected = np.array([[0.44958, 0.27521, 0.27521], [0.44958, 0.44958, 0.10083]])
    assert rows == pytest.approx(expected, abs=1e-5)


@given(
    st.lists(
        st.lists(st.integers(0, 12), min_size=4, max_size=4).filter(any), min_size=1, max_size=6
    )
)
def test_alignment_matches_a_numerical_optimiser(counts):
    counts = np.array(counts, float)
    rows, seen = aligned(counts)[0], counts > 0
    assert rows.sum(axis=1) == pytest.approx(1)
    assert (np.diff(rows.max(axis=1)) < 1e-9).all()
    assert rows[seen] == pytest.approx(oracles.optimised_rows(counts)[seen], abs=2e-4)


@given(logs(), st.sampled_from(["greedy", "hillclimb", "auto", "exact"]))
def test_fitted_rows_agree_with_the_ranking(log, search):
    model = MaxMarkovChain(2, search, smoothing=None).fit(log)
    observed = [[None, rule["symbol"]] for rule in model.table() if rule["observed"]]
    assert (np.diff(model.predict_proba(observed).max(axis=1)) < 1e-9).all()
    assert sorted(model.ranking_) == model.symbols_


def test_mass_that_a_cap_pushes_out_is_spread_over_unseen_symbols():
    rows = [["a", "a"]] * 4 + [["a", "b"]] + [["b", "b"]] * 1
    model = MaxMarkovChain(2, "greedy", smoothing=None).fit(rows, [*"aaab", "c", "d"])
    assert [(rule["symbol"], rule["pool"]) for rule in model.table(2)] == [("a", 1), ("b", 1)]
    assert model.predict_proba([["b"]])[0] == pytest.approx([1 / 9, 1 / 9, 1 / 9, 2 / 3])
    assert model.transitions_[[1]].nnz == 1
    assert model.remainders_ == pytest.approx([0, 1 / 3, 1, 1])


@pytest.mark.parametrize("smoothing", ["auto", None])
def test_transitions_are_the_predictions_of_the_steps_seen(smoothing):
    model = MaxMarkovChain(smoothing=smoothing).fit(story(5))
    steps, table = model.transitions_.toarray(), model.predict_proba([[s] for s in model.symbols_])
    assert steps[steps > 0] == pytest.approx(table[steps > 0], rel=0.03)  # less the new symbol's
    assert steps.sum(axis=1) + model.remainders_ == pytest.approx(1)


@pytest.mark.parametrize("search", ["auto", "greedy", "exact"])
def test_rare_symbols_do_not_take_over(search):
    events = max_chain_events(5000, 6, 3, seed=0)
    leaders = MaxMarkovChain(3, search).fit(events).ranking_[:3]
    events[[1000, 2000, 3000, 4000]] = 100, 101, 102, 103
    assert MaxMarkovChain(3, search).fit(events).ranking_[:3] == leaders
    assert MaxMarkovChain(3, "greedy", smoothing=None).fit(events).ranking_[0] >= 100


@pytest.mark.parametrize("n_symbols", [20, 50])
@pytest.mark.parametrize("search", ["auto", "greedy"])
def test_rare_symbols_do_not_outrank_sparse_rows_with_low_peaks(search, n_symbols):
    random, events = np.random.default_rng(0), [0, 0, 0]
    successors = [random.choice(n_symbols, 8, replace=False) for _ in range(n_symbols)]
    for choice in random.integers(8, size=20_000):
        events.append(successors[min(events[-3:])][choice])
    events = np.array(events)
    events[500::1000] = 1000 + np.arange(20)
    assert max(MaxMarkovChain(3, search).fit(events).ranking_[:10]) < 50


def test_by_lag_lists_a_dead_end_as_unobserved():
    model = MaxMarkovChain(2, by_lag=True).fit([[*"abz"], [*"az"]])
    assert [(r["symbol"], r["lag"]) for r in model.table() if not r["observed"]] == [("z", 1)]


def test_an_explanation_names_the_deciding_event():
    log = [["alarm", noise, other, "stop"] for noise in "xyz" for other in "xyz"] * 3
    model = MaxMarkovChain(3, "greedy", by_lag=True, smoothing=None).fit(log)
    assert model.ranking_[0] == ("alarm", 3)
    assert model.explain(["alarm", "x", "y"]) == ("stop", 1, "alarm", 3, 1, 27)
    assert model.explain([]) == ("alarm", 1, None, None, None, 27)
    assert model.explain(["new"]).evidence == 108


def test_each_rule_counts_the_events_that_it_explains():
    log = story()
    model, evidence = MaxMarkovChain().fit(log), dict.fromkeys("abcde", 0)
    for events in log:
        for n in range(1, len(events)):
            why = model.explain(events[:n])
            assert (
                why.symbol == events[n - why.lag] == min(events[:n][-3:], key=model.ranking_.index)
            )
            evidence[why.symbol] += 1
    assert evidence == {rule["symbol"]: rule["evidence"] for rule in model.table()}


def test_by_lag_finds_the_lag_that_matters_and_no_other():
    model = MaxMarkovChain(4, by_lag=True).fit(story(400))
    assert sorted(model.ranking_[:5]) == [(symbol, 2) for symbol in "abcde"]
    assert model.transitions_.shape == (4 * 5, 5)
    noise = np.random.default_rng(0).integers(30, size=20_000)
    assert {lag for _, lag in MaxMarkovChain(4, by_lag=True).fit(noise).ranking_} == {1}
