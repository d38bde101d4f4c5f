import json
import math
from pathlib import Path

import numpy as np
import pytest
from samples import max_chain_events, story
from workloads import RandomProcess

from ensue import Blend, MarkovChain, Sequences, compare
from ensue.cli import run
from ensue.errors import DataError, SettingError


def row_of(result, name):
    [row] = [row for row in result.rows if row["model"] == name]
    return row


@pytest.mark.parametrize("n_sequences", [1, 200])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_known_order_is_picked(order, n_sequences):
    events = RandomProcess(4, order, loops=True).run(30_000).reshape(n_sequences, -1)
    result = compare(events, orders=range(1, 5))
    assert (result.order, result.choice) == (order, f"chain (order {order})")
    by_bic = min((row for row in result.rows if row["bic"]), key=lambda row: row["bic"])
    assert order == 1 or by_bic["model"] == result.choice


def test_a_max_chain_is_picked_on_its_own_data():
    assert compare(max_chain_events(50_000, 7, 3, seed=0), orders=[1, 3]).choice == "max (order 3)"


def test_it_says_when_the_orders_may_be_too_low():
    assert "try orders above 2" in compare(RandomProcess(3, 3).run(5000), orders=[1, 2]).verdict


def test_noise_gets_no_winner():
    result = compare(np.random.default_rng(0).integers(5, size=5000), orders=[1, 2])
    assert result.verdict.startswith("No model is clearly better")
    assert (result.choice, result.order) == ("most frequent symbol", 0)


def test_the_figures_are_those_of_the_held_out_sequences():
    log = [*story(59), ["a", None, "b", "rare"]]
    given = MarkovChain(1)
    result = compare(log, [given])
    assert not hasattr(given, "symbols_")
    held = np.arange(0, 60, 5) + np.random.default_rng(0).integers(5, size=12)
    train = Sequences([s for n, s in enumerate(log) if n not in held], [*"abcde", "rare"])
    model, row, test = (
        MarkovChain(1).fit(train),
        row_of(result, repr(given)),
        [log[n] for n in held],
    )
    assert row["bits"] == pytest.approx(model.surprise(test).mean())
    steps = [(s[:n], s[n]) for s in test for n in range(len(s)) if s[n]]
    for k in 1, 5:
        assert row[f"top_{k}"] == pytest.approx(
            np.mean([y in model.predict_next(h, k) for h, y in steps])
        )
    plain = MarkovChain(1, smoothing=None).fit(train)
    misfit, n_free = -2 * plain.log_likelihood(train).sum(), plain.n_parameters_
    assert row["aic"] == pytest.approx(misfit + 2 * n_free)
    assert row["bic"] == pytest.approx(misfit + math.log(train.n_events) * n_free)


def test_one_long_sequence_is_scored_with_its_past():
    events = RandomProcess(4, 2).run(1000)
    model = MarkovChain(2).fit(Sequences(events[:800], range(4)))
    row = row_of(compare(events, [MarkovChain(2)]), repr(model))
    assert row["bits"] == pytest.approx(model.surprise(events)[800:].mean())


@pytest.mark.parametrize("n_sequences", [1, 25, 200])
def test_the_intervals_cover_the_truth(n_sequences):
    process, n_covered = RandomProcess(3, 1, loops=True), 0
    endless = process.run(100_000, seed=1000).reshape(-1, 2000 // n_sequences)
    for seed in range(100):
        result = compare(process.run(2000, seed).reshape(n_sequences, -1), [MarkovChain(1)])
        behind, best = (
            result.models[row["model"]].surprise(endless).mean() for row in result.rows[::-1]
        )
        n_covered += result.rows[1]["low"] <= behind - best <= result.rows[1]["high"]
    assert 88 <= n_covered <= 99


@pytest.mark.parametrize(
    "log",
    [
        Sequences([[*"abcde"]] * 19, ends=True),
        Sequences([[*"abcde"]] * 19),
        Sequences([[*"abcde" * 100]] * 2, ends=True),
        [[*"ab" * 5000], *[[*"ab"]] * 19],
        [[*"abc" * 9] if n % 5 < 4 else [*"cba" * 9] for n in range(500)],
    ],
)
def test_what_is_held_out_is_like_what_is_trained_on(log):
    for seed in range(5):
        best = compare(log, [MarkovChain(1), MarkovChain(2)], seed=seed).rows[0]
        assert best["bits"] < 0.1


def test_of_two_equal_chains_the_shorter_is_chosen():
    result = compare([[*"ab" * 50]] * 100, [MarkovChain(2), MarkovChain(1)])
    assert (result.choice, result.order) == (repr(MarkovChain(1)), 1)


def test_an_impossible_event_puts_a_model_last():
    result = compare([*"ab" * 100, "c"], [MarkovChain(1, smoothing=None), Blend()])
    assert (result.rows[-1]["bits"], result.rows[-1]["tied"]) == (math.inf, False)
    assert row_of(result, "Blend()")["aic"] is None


def test_mistakes_are_named():
    for data in [], [*"abab"], [["a"]] * 30:
        with pytest.raises(DataError, match="too few"):
            compare(data)
    for options in {"models": [MarkovChain]}, {"models": Blend()}, {"orders": 3}, {"orders": [-1]}:
        with pytest.raises(SettingError, match="must be"):
            compare(story(), **options)


def test_the_command(capsys):
    rows = [f"{case},{step}" for case, events in enumerate(story(300)) for step in events]
    Path("log.csv").write_text("\n".join(["sequence,symbol", *rows]))
    assert run(["compare", "log.csv", "--orders", "1,2", "--ends", "--json"]) == 0
    shown, result = (
        json.loads(capsys.readouterr().out),
        compare(Sequences(story(300), ends=True), orders=[1, 2]),
    )
    assert (shown["verdict"], shown["order"]) == (result.verdict, 2)
    assert [row["bits"] for row in shown["table"]] == [row["bits"] for row in result.rows]
    assert run(["compare", "log.csv", "--orders", "1"]) == 0
    assert "most frequent symbol" in capsys.readouterr().out
    assert run(["compare", "log.csv", "--orders", "one"]) == 2
