"""Outlooks, against dense linear algebra and the enumeration of short futures."""

import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from decisions import helpdesk_errors
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import needs_real_data, story

import ensue
from ensue import END, MarkovChain, MaxMarkovChain, Outlook, Sequences, step_intervals
from ensue.cli import run

MODELS = [
    MarkovChain(0),
    MarkovChain(1),
    MarkovChain(2),
    MarkovChain(3, smoothing=None),
    MaxMarkovChain(2),
    ensue.MixtureTransition(2),
    ensue.AugmentedMarkovModel(),
    ensue.Blend(),
]


def chain(*logs):
    return Outlook(MarkovChain(smoothing=None).fit([list(log) for log in logs]))


def futures(model, history, n_steps):
    """Every continuation, up to END, with its probability."""
    if not n_steps or history[-1:] == [END]:
        return [(history, 1)]
    return [
        (future, p * q)
        for symbol, p in model.predict_next(history, 99).items()
        for future, q in futures(model, [*history, symbol], n_steps - 1)
    ]


def assert_close(chances, truth):
    for label in chances.keys() | truth.keys():
        assert chances.get(label, 0) == pytest.approx(
            truth.get(label, 0), abs=4 * chances.error + 1e-9
        )


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("history", [[], ["a", "b"], [None, "c"], ["a", None]], ids=str)
def test_every_model_looks_ahead_as_enumeration_does(model, history):
    truth = defaultdict(float)
    for future, chance in futures(model.fit(Sequences(story(), ends=True)), history, 3):
        truth[future[-1]] += chance
    assert_close(Outlook(model).ahead(history, 3), truth)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_model_ends_as_its_samples_do(model):
    outlook = Outlook(model.fit(Sequences(story(), ends=True)), n_paths=2000, horizon=600)
    random = np.random.default_rng(0)
    drawn = [model.sample(10**5, ["a"], random).tolist() for _ in range(1500)]
    lasts, lengths = [["a", *each][-2] for each in drawn], np.array(list(map(len, drawn))) - 1
    for label, chance in outlook.outcomes(["a"]).items():
        assert chance == pytest.approx(lasts.count(label) / 1500, abs=0.05)
    left = outlook.steps_left(["a"])
    assert left.mean == pytest.approx(lengths.mean(), rel=0.12)
    assert list(left.quantiles.values()) == pytest.approx(
        np.quantile(lengths, [0.1, 0.5, 0.9]), rel=0.15, abs=1
    )
    events = [symbol for _ in range(1000) for symbol in model.sample(10**5, seed=random).tolist()]
    for label, share in outlook.shares().items():
        assert share == pytest.approx(events.count(label) / len(events), abs=0.02)


@settings(max_examples=40)
@given(
    st.integers(2, 5).flatmap(
        lambda n: st.lists(
            st.lists(st.sampled_from([0, 0, 1, 2]), min_size=n, max_size=n), min_size=n, max_size=n
        )
    )
)
def test_reducible_and_periodic_chains_match_matrix_powers(weights):
    table = np.array(weights) + np.diag(~np.any(weights, axis=1))
    table = table / table.sum(axis=1, keepdims=True)
    outlook, target = Outlook(MaxMarkovChain.from_table(table, order=1)), len(table) - 1
    lazy = np.linalg.matrix_power((table + np.eye(len(table))) / 2, 1 << 13)
    assert_close(outlook.shares([0]), dict(enumerate(lazy[0])))
    where, arrivals = np.eye(len(table))[0], []
    for _ in range(6000):
        where = where @ table
        arrivals.append(where[target])
        where[target] = 0
    ever, left = np.cumsum(arrivals), outlook.steps_left([0], target, [0.123, 0.901])
    assert_close(outlook.outcomes([0], target), {target: ever[-1], None: 1 - ever[-1]})
    assert left.mean == pytest.approx(
        np.arange(1, 6001) @ arrivals if ever[-1] > 1 - 1e-9 else math.inf
    )
    for p, n_steps in left.quantiles.items():
        assert n_steps == (np.argmax(ever >= p) + 1 if ever[-1] >= p else math.inf)


def test_transient_states_and_a_passage_time():
    outlook = chain("tutuzz")
    assert outlook.structure() == ([(["z"], 1)], ["t", "u"])
    assert outlook.steps_left(["t"], until="z").mean == pytest.approx(4)
    assert outlook.shares() == {"z": 1}


def test_a_cycle_has_a_period_and_even_shares():
    assert chain("abab").structure() == ([(["a", "b"], 2)], [])
    assert chain("abab").shares() == {"a": 0.5, "b": 0.5}
    assert chain("abab").ahead(["a"], 1001) == {"b": 1}
    assert chain("sabab", "sxyzxyz").structure() == ([(["a", "b"], 2), (["x", "y", "z"], 3)], ["s"])
    assert Outlook(MarkovChain().fit(list("abab"))).structure() == ([(["a", "b"], 1)], [])


@pytest.mark.parametrize("shape", ["ring", "tangle"])
def test_many_states_are_solved_exactly(shape):
    """With every row and column summing to 1, shares are even and a return takes n steps."""
    states, random = np.arange(20_000), np.random.default_rng(0)
    moves = [
        np.roll(states, n) if shape == "ring" else random.permutation(states) for n in (1, 2, -1)
    ]
    model = MarkovChain(smoothing=None).fit(np.tile(states, 3)[:, None], np.concatenate(moves))
    assert list(Outlook(model).shares([0]).values()) == pytest.approx([1 / 20_000] * 20_000)
    assert Outlook(model).steps_left([0], 0, []) == (pytest.approx(20_000), {}, 0)


def test_wilson_intervals():
    never, always = step_intervals([["a", "b"]] * 3, "a")
    assert (never["count"], never["of"], always["high"]) == (0, 3, 1)
    assert [never["low"], never["high"]] == pytest.approx([0, 0.5615], abs=1e-4)
    half = step_intervals([["a", "a"], ["a", "b"]] * 5)[0]
    assert [half["low"], half["high"]] == pytest.approx([0.2366, 0.7634], abs=1e-4)


@pytest.mark.parametrize("model", MODELS[1:], ids=repr)
def test_every_model_remembers_its_steps(model):
    log = Sequences([*story(), ["a", "a", None, "b", "b", "b", "c"]], ends=True)
    assert step_intervals(model.fit(log)) == step_intervals(log)


def timed_cases():
    """Three in four are granted after 1 hour and paid 2 later; the rest are denied after 10."""
    granted, denied = [("ask", 0), ("grant", 1), ("pay", 3)], [("ask", 0), ("deny", 10)]
    rows = [
        (n, step, 3600 * (n + hour))
        for n in range(40)
        for step, hour in (granted if n % 4 else denied)
    ]
    return pl.DataFrame(rows, ["sequence", "symbol", "time"], orient="row")


@pytest.mark.parametrize("model", MODELS[3:], ids=repr)
def test_time_left_allows_for_the_wait_and_survives_a_save(model):
    log = Sequences.from_frame(timed_cases(), ends=True)
    model.fit(log[:13]).save("model")
    ensue.load("model").partial_fit(log[13:]).save("model")
    outlook = Outlook(ensue.load("model"))
    for hours, expected in (0, 3), (0.5, 2.5), (2, 8):
        left = outlook.time_left(["ask"], waited=3600 * hours, quantiles=[0.5])
        assert left.quantiles[0.5] == pytest.approx(3600 * expected)
    assert outlook.outcomes(["ask"], waited="2h")["deny"] > 0.8
    assert outlook.outcomes(["ask"], until="pay")[END] == pytest.approx(0.25, abs=0.05)
    assert outlook.time_left(["ask", "deny"], waited="30d").mean == 0
    assert sum(outlook.outcomes(["typo"]).values()) == pytest.approx(1)
    assert outlook.time_left(["ask"], waited=10**6).mean == pytest.approx(10**6, rel=0.1)


def test_the_stated_error_is_the_real_one():
    model = MarkovChain(smoothing=None).fit(Sequences.from_frame(timed_cases(), ends=True))
    found = [Outlook(model, 200, seed=seed).time_left(["ask"]) for seed in range(100)]
    assert np.std([(each.mean - 4.75 * 3600) / each.error for each in found]) == pytest.approx(
        1, abs=0.2
    )


def test_forecast_lists_the_open_cases(capsys):
    timed_cases().write_csv("done.csv")
    Path("now.csv").write_text("sequence,symbol,time\n1,ask,0\n2,ask,0\n2,deny,7200\n")
    assert run(["fit", "done.csv", "--model=chain", "--final=pay", "--final=deny", "-o", "m"]) == 0
    capsys.readouterr()
    assert run(["forecast", "m", "--file", "now.csv", "--json"]) == 0
    [case] = json.loads(capsys.readouterr().out)
    assert (case["sequence"], case["time_50%"]) == ("1", pytest.approx(8 * 3600))


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda o: o.outcomes(["a"]), "no ends"),
        (lambda o: o.steps_left(["a"], until="q"), "until must name"),
        (lambda o: o.time_left(["a"], until="b"), "no durations"),
        (lambda o: o.steps_left(["a"], "b", [1]), "quantiles"),
        (lambda o: Outlook("model"), "fitted model"),
    ],
)
def test_a_question_without_an_answer_says_why(ask, cause):
    with pytest.raises(ensue.EnsueError, match=cause):
        ask(chain("abab"))


@needs_real_data
def test_helpdesk_time_left_beats_the_median_of_each_activity():
    ours, theirs, cover = helpdesk_errors(MarkovChain(), every=8)
    assert ours < 0.85 * theirs
    assert cover == pytest.approx(0.8, abs=0.07)
