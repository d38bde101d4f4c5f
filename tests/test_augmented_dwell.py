"""Time in a state: in events, and on the clock."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from samples import needs_real_data, sliding
from workloads import RandomProcess, real_split

from ensue import AugmentedMarkovModel, MarkovChain, Sequences
from ensue.errors import DataError, SettingError


def timers(n_visits, seed=0, least=9, most=11):
    """Three symbols take turns, and each lasts from `least` to `most` events."""
    lengths = np.random.default_rng(seed).integers(least, most + 1, n_visits)
    return np.repeat(np.arange(n_visits) % 3, lengths)


def run_lengths(events):
    return np.diff(np.flatnonzero(np.diff(events)))


def timed(*sequences, ends=False):
    rows = [(n, symbol, float(t)) for n, events in enumerate(sequences) for symbol, t in events]
    frame = pl.DataFrame(rows, ["case", "step", "at"], orient="row")
    return Sequences.from_frame(frame, "step", "case", "at", ends=ends)


def state_of(model, symbol):
    [state] = [state for state in model.states() if state["symbol"] == symbol]
    return state


@pytest.mark.parametrize("n_visits", [300, 20_000])
def test_dwells_of_nine_to_eleven_are_learned(n_visits):
    model = AugmentedMarkovModel().fit(timers(n_visits))
    assert model.surprise(timers(20_000, seed=1)).mean() < math.log2(3) / 10 + 0.015
    assert model.n_states_ == 3


def test_dwells_and_exits_are_learned_together():
    process = RandomProcess(5, 2)
    runs = [process.run(20_000, seed) for seed in range(2)]
    train, test = (np.repeat(r, np.random.default_rng(r[:9]).integers(9, 12, len(r))) for r in runs)
    exit_bits = -np.log2(process.rows[runs[1][:-2] * 5 + runs[1][1:-1], runs[1][2:]]).mean()
    truth = (exit_bits + math.log2(3)) / 10
    assert AugmentedMarkovModel().fit(train).surprise(test).mean() < truth + 0.01


@pytest.mark.parametrize(("least", "most"), [(9, 11), (200, 300)])
def test_generated_runs_look_like_the_datas(least, most):
    events = timers(3000, 0, least, most)
    drawn = run_lengths(AugmentedMarkovModel().fit(events).sample(len(events), seed=0))
    chances = [0.02, 0.2, 0.5, 0.8, 0.98]
    assert np.quantile(drawn, chances) == pytest.approx(
        np.quantile(run_lengths(events), chances), rel=0.03
    )
    memoryless = AugmentedMarkovModel(dwell="geometric").fit(events).sample(len(events), seed=0)
    assert run_lengths(memoryless).std() > 0.8 * least


@pytest.mark.parametrize("split", ["sequential", "binomial"])
@pytest.mark.parametrize("is_geometric", [False, True])
def test_a_state_is_split_when_its_dwell_depends_on_the_way_in(split, is_geometric):
    random, events = np.random.default_rng(0), []
    for door in random.choice([*"ab"], 1000):
        mean = 10 if door == "a" else 30
        events += [door, *"x" * (random.geometric(1 / mean) if is_geometric else mean), "c"]
    model = AugmentedMarkovModel(split, c=4).fit(events)
    assert [(row["symbol"], row["reason"]) for row in model.splits()] == [("x", "dwell")]
    means = [model.remaining([door, "x"]).mean for door in "ab"]
    assert means == pytest.approx([9, 29], rel=0.15 if is_geometric else 0.01)
    assert AugmentedMarkovModel(split, "geometric", c=4).fit(events).n_states_ == 4


def test_what_remains_follows_from_the_dwells():
    visits = [[*"x" * length, "y"] for length in (2, 4, 4, 8)]
    model = AugmentedMarkovModel(smoothing=None).fit(visits)
    assert model.remaining(["x"], [0.25, 0.26, 0.75, 0.9]) == (
        pytest.approx(3.5),
        {0.25: 1, 0.26: 3, 0.75: 3, 0.9: 7},
    )
    assert model.remaining([*"xxx"]).mean == pytest.approx(7 / 3)
    assert model.remaining([*"x" * 8]) == (0, {0.1: 0, 0.5: 0, 0.9: 0})
    memoryless = AugmentedMarkovModel(dwell="geometric", smoothing=None).fit(visits)
    assert memoryless.remaining([*"xxx"], [0.5]) == (pytest.approx(3.5), {0.5: 2})


@pytest.mark.parametrize("history", [[0], [0] * 250, [0] * 5000, [None, 0, 0]])
def test_what_remains_agrees_with_the_predictions(history):
    model = AugmentedMarkovModel().fit(timers(200, 0, 200, 300))
    lasting = np.cumprod(2 ** -model.surprise(history + [0] * 20_000)[-20_000:])
    mean, quantiles = model.remaining(history)
    assert mean == pytest.approx(lasting.sum())
    assert quantiles == {p: np.count_nonzero(lasting > 1 - p) for p in quantiles}


@pytest.mark.parametrize("smoothing", ["auto", None])
@pytest.mark.parametrize("lengths", [[150], [1000], [1007], [500, 1000]])
def test_long_fixed_dwells_get_no_tail(lengths, smoothing):
    events = np.repeat(np.arange(1200) % 3, np.resize(lengths, 1200))
    model = AugmentedMarkovModel(smoothing=smoothing, max_states=1).fit(events)
    assert model.remaining([0]).mean + 1 == pytest.approx(np.mean(lengths), rel=0.03)
    drawn = run_lengths(model.sample(len(events), seed=0))
    assert (np.abs(drawn[:, None] / lengths - 1).min(axis=1) < 0.03).mean() > 0.98


def test_windows_that_a_run_fills_teach_its_age():
    rows, following = sliding([*"aaab" * 200], 3)
    model = AugmentedMarkovModel().fit(rows, following)
    assert model.predict(rows).tolist() == following.tolist()
    assert model.score(rows, following) > -0.05
    assert model.remaining([*"ba"]).mean == pytest.approx(2, abs=0.1)


def test_a_visit_that_outlasts_all_finished_ones_lasts_on():
    model = AugmentedMarkovModel(smoothing=None).fit([[*"ab"], [*"aaaaa"]])
    assert model.remaining([*"a"], [0.5]).quantiles == {0.5: 0}
    assert model.remaining([*"aa"]).mean > 3
    with pytest.raises(DataError, match="seen to end"):
        model.remaining([*"ab"])


def test_a_visit_that_is_cut_short_is_not_a_finished_one():
    whole, cut = [*"xxxxxy"], [[*"xx"], [*"xx", None, *"xxy"]]
    model = AugmentedMarkovModel(smoothing=None).fit([whole] * 3 + cut)
    assert (state_of(model, "x")["dwell_mean"], state_of(model, "x")["dwell_variance"]) == (5, 0)
    assert model.predict_next([*"xx"]) == {"x": 1}
    assert model.remaining([*"xx"]).mean == 3
    ended = AugmentedMarkovModel(smoothing=None).fit(Sequences([whole, [*"xx"]], ends=True))
    assert state_of(ended, "x")["dwell_mean"] == 3.5


@pytest.mark.parametrize(("dwells", "variance"), [([0.1] * 3, 0), ([1e9 + 1, 1e9 + 2, 1e9 + 3], 1)])
def test_variances_do_not_cancel(dwells, variance):
    model = AugmentedMarkovModel().fit(timed(*([("x", 0), ("y", dwell)] for dwell in dwells)))
    state = state_of(model, "x")
    assert (state["time_mean"], state["time_variance"]) == (dwells[1], variance)


def test_remaining_time_is_kaplan_and_meiers():
    finished = [[("x", 0), ("x", 1), ("y", dwell)] for dwell in (10, 20, 40)]
    model = AugmentedMarkovModel().fit(timed(*finished, [("x", 0), ("x", 15)]))
    assert state_of(model, "x")["time_mean"] == pytest.approx(70 / 3)
    mean, quantiles = model.remaining_time(["x"], quantiles=[0.25, 0.5, 0.7])
    assert mean == pytest.approx(10 / 4 + 20 * 3 / 8 + 40 * 3 / 8)
    assert quantiles == {0.25: 10, 0.5: 20, 0.7: 40}
    assert model.remaining_time(["x"], waited=12).mean == pytest.approx(18)
    late = model.remaining_time(["x"], timedelta(minutes=5), [0.5])
    assert late.mean == 300 - 40
    assert late.quantiles[0.5] == pytest.approx(late.mean * math.log(2))


def test_remaining_time_matches_a_known_distribution():
    waits = np.random.default_rng(0).uniform(50, 150, 20_000)
    model = AugmentedMarkovModel().fit(timed(zip("xy" * 10_000, waits.cumsum(), strict=True)))
    mean, quantiles = model.remaining_time(["y", "x"], waited=100)
    assert [mean, *quantiles.values()] == pytest.approx([25, 5, 25, 45], abs=3.5)


def test_a_timer_that_is_nearly_up_is_not_taken_for_overdue():
    waits = np.random.default_rng(0).uniform(3590, 3610, 2000)
    model = AugmentedMarkovModel().fit(timed(zip("xy" * 1000, waits.cumsum(), strict=True)))
    means = [model.remaining_time(["x"], waited).mean for waited in (3500, 3595, 3605, 3611)]
    assert means == pytest.approx([100, 7.5, 2.5, 5], abs=1)


def test_time_cannot_go_back_past_an_untimed_event_or_a_gap():
    stream = AugmentedMarkovModel().stream(learn=True)
    stream.observe("a", 10)
    for between in "a", "b", None:
        stream.observe(between)
        with pytest.raises(DataError, match="before the previous"):
            stream.observe("c", 5)


def test_a_stream_takes_times_in_any_usual_form():
    model, noon = AugmentedMarkovModel(), datetime(2024, 1, 1, 12)
    stream = model.stream(learn=True)
    stream.observe("a", noon.date())
    stream.observe("b", noon)
    stream.observe("c", noon.replace(minute=1, tzinfo=UTC))
    stream.observe("d", np.datetime64("2024-01-01T12:03"))
    stream.observe("e", int(noon.replace(minute=6, tzinfo=UTC).timestamp()))
    for bad, cause in (noon, "before the previous"), ("noon", "must be"), (math.inf, "finite"):
        with pytest.raises(DataError, match=cause):
            stream.observe("f", bad)
    assert [state["time_mean"] for state in model.states()] == [43_200, 60, 120, 180, None]


def test_questions_without_an_answer_say_why():
    model = AugmentedMarkovModel().fit([*"aab"])
    for history in [], ["a", None], ["new"]:
        with pytest.raises(DataError, match="must end with a symbol"):
            model.remaining(history)
    with pytest.raises(DataError, match="learn from events with times"):
        model.remaining_time(["a"])
    with pytest.raises(SettingError, match="quantiles must be"):
        model.remaining(["a"], [50])
    with pytest.raises(SettingError, match="waited must be"):
        model.remaining_time(["a"], -1)


@needs_real_data
@pytest.mark.parametrize("name", ["sleep_dod", "adl_ordonez", "mvad"])
def test_real_dwells_beat_the_first_order_chain(name):
    train, test = real_split(name)
    bits = [
        model.fit(train).surprise(test).mean() for model in (AugmentedMarkovModel(), MarkovChain())
    ]
    assert bits[0] < 0.95 * bits[1]
