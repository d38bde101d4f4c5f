"""The thesis's experiments."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from ensue import MaxMarkovChain, Sequences, datasets
from ensue.cli import run
from ensue.datasets.thesis import planning, searches, sweeps
from ensue.datasets.thesis.contest import Examples, examples_of
from ensue.datasets.thesis.printed import literal_greedy, printed_pooling


def test_quick_mode_writes_every_table_and_figure(capsys):
    prices = 100 + np.random.default_rng(0).normal(size=300).cumsum()
    pl.DataFrame({"Close": prices}).write_csv("=coin$^$.csv")
    datasets.blocksworld(20, repeats=1).actions.to_frame().write_csv("plans.csv")
    assert run(["reproduce", "--quick", "--prices", "=coin$^$.csv", "--plans", "plans.csv"]) == 0
    written = list(map(Path, capsys.readouterr().out.split()))
    assert sorted(written) == sorted(Path("results").iterdir())
    assert sum(path.read_bytes().startswith(b"\x89PNG") for path in written) == 9 + 5
    tables = {path.stem: pl.read_csv(path) for path in written if path.suffix == ".csv"}
    assert tables["prices"]["series"][0] == "'=coin$^$"
    assert set(tables["blocksworld"]["split"]) == {"shuffled", "whole pairs"}
    assert tables["searches-trials"].filter(pooling="exact")["nats_below_best"].min() > -1e-6
    point = tables["sweeps-trials"].filter(data="causal", varied="order", value=3)
    ours, theirs = (point.filter(model=model)["accuracy"] for model in ("MMC", "HMC"))
    test = tables["t-tests"].filter(data="causal", varied="order", value=3, against="HMC")
    assert test["p_value"].item() == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)


def test_the_full_run_has_the_ranges_of_the_thesis():
    assert len(sweeps.jobs(quick=False, seed=0)) == 3 * (8 + 8 + 13 - 2) * 30


def test_windows_cross_no_gap_and_no_sequence():
    examples, sequence = examples_of(Sequences([[0, 1, 2, None, 0, 1, 2, 3], [3, 2, 1]]), 2)
    assert examples.X.tolist() == [[0, 1], [0, 1], [1, 2], [3, 2]]
    assert (examples.y.tolist(), sequence.tolist()) == ([2, 2, 3, 1], [0, 0, 0, 1])


def test_holding_out_whole_pairs_leaks_nothing():
    plans = Sequences([range(start, start + 6) for start in range(0, 240, 6)])
    shuffled, fair = (job() for job in planning.plan_jobs({"unique": plans}, True, 0)[:2])
    assert max(record["accuracy"] for record in shuffled) > 0.4
    assert max(record["accuracy"] for record in fair) == 0


def test_the_printed_pooling_can_break_its_own_rule():
    easy, hard = np.array([[6, 3, 1], [8, 1, 1]]), np.array([[400, 300, 300], [50, 49, 1]])
    assert printed_pooling(easy) == pytest.approx(searches.exact_pooling(easy))
    assert printed_pooling(easy)[:, 0] == pytest.approx([0.7, 0.7])
    assert printed_pooling(hard)[1, :2] == pytest.approx([0.409, 0.579], abs=5e-4)
    assert searches.exact_pooling(hard)[1] == pytest.approx([0.44958, 0.44958, 0.10083], abs=1e-5)
    assert printed_pooling(np.array([[1, 1, 0], [2, 0, 0]]))[1].tolist() == [0.75, 0.125, 0.125]


def test_the_literal_greedy_rule_puts_a_rare_symbol_first():
    X = np.array([[0]] * 100 + [[1]] * 2)
    y = np.array([1] * 90 + [0] * 10 + [0, 1])
    assert literal_greedy(Examples(X, y), 2).tolist() == [1, 0]
    assert MaxMarkovChain(1, "greedy", smoothing=None).fit(X, y).ranking_ == [0, 1]


def test_the_searches_are_scored_as_the_model_scores_itself(monkeypatch):
    X, y, truth = datasets.max_chain(2000, 6, 3)
    monkeypatch.setitem(searches._KINDS, "max-chain", lambda *_, seed: (X, y, truth))
    monkeypatch.setattr(searches, "drawn", lambda n, random: np.arange(n) >= 1500)
    for record in searches.jobs(quick=True, seed=0)[0]()[:8:2]:
        model = MaxMarkovChain(3, record["search"], smoothing=None).fit(X[:1500], y[:1500])
        assert math.isclose(record["log_likelihood"], 1500 * model.score(X[:1500], y[:1500]))
