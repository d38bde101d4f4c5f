"""Sessions, open cases, pooling, merging and discretizing, and a model's memory of them."""

import itertools
import json
import statistics
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensue
from ensue import END, MarkovChain, Sequences, discretize
from ensue.cli import run

ROWS = st.lists(
    st.tuples(st.sampled_from("pq"), st.sampled_from("aabcd"), st.integers(0, 12)), min_size=1
)


def from_rows(rows, **options):
    frame = pl.DataFrame(rows, ["sequence", "symbol", "time"], orient="row")
    return Sequences.from_frame(frame, newest_first=False, **options)


@given(ROWS, st.integers(0, 4), st.integers(0, 4), st.booleans())
def test_preparing_matches_a_plain_loop(rows, gap, min_count, merge):
    sessions, counts = [], Counter(step for _, step, _ in rows)
    for name in dict.fromkeys(case for case, _, _ in rows):
        before = -99
        for _, step, time in sorted((r for r in rows if r[0] == name), key=lambda row: row[2]):
            sessions += [[]] * (time - before > gap)
            sessions[-1], before = [*sessions[-1], (step, time)], time
    now, expected = max(time for _, _, time in rows), []
    for session in sessions:
        steps = [step if counts[step] >= min_count else "(other)" for step, _ in session]
        steps = [step for step, _ in itertools.groupby(steps)] if merge else steps
        expected.append(steps + [END] * (session[-1][0] == "d" or now - session[-1][1] > 5))
    options = {"session_gap": gap, "min_count": min_count, "merge_repeats": merge}
    assert list(from_rows(rows, **options, final="d", idle=5)) == expected


def test_a_frame_has_the_guards_of_a_file():
    days = pd.to_datetime(["2024-01-03", None, "2024-01-01"])
    frame = pd.DataFrame({"symbol": [1, None, 6], "at": days, "sequence": "p"}).set_index(
        "sequence"
    )
    with pytest.raises(ensue.EnsueError, match="order of the dates"):
        Sequences.from_frame(frame.dropna())
    log = Sequences.from_frame(frame, time="at", skip_incomplete=True, min_count=1)
    assert (list(log), log.names.tolist()) == ([["6", "1"]], ["p"])


def test_a_series_in_parts_is_cut_at_one_moment():
    frame = pl.DataFrame({"sequence": [1] * 11 + [2] * 11, "time": range(22), "x": [0, 1] * 11})
    train, test, _ = discretize(frame, "x", train=0.75)
    assert (train.lengths.tolist(), test.lengths.tolist()) == ([10, 5], [0, 5])


def test_sessions_are_named_after_their_sequence():
    rows = [("p", "a", 0), ("p", "b", 1800), ("p", "c", 3601), ("q", "a", 0)]
    assert from_rows(rows, session_gap="30m").names.tolist() == ["p#1", "p#2", "q#1"]


def test_a_model_reads_tomorrows_file_as_it_read_todays(capsys):
    today = ["1,a,13/01/2024", "1,a,14/01/2024", "1,x,15/01/2024", "1,z,16/01/2024"]
    today += ["2,a,13/01/2024", "2,z,14/01/2024"]
    tomorrow = ["3,a,01/02/2024", "3,a,02/02/2024", "3,y,03/02/2024", "3,z,01/03/2024"]
    for name, rows in ("today", today), ("tomorrow", tomorrow):
        Path(name).write_text("\n".join(["case,step,at", *rows]))
    options = "--symbol step --sequence case --time at --model chain --min-count 2 --merge-repeats"
    assert run(["fit", "today", *options.split(), "--final=z", "--session-gap=7d", "-o", "m"]) == 0
    model = ensue.load("m")
    assert list(ensue.read("tomorrow", like=model)) == [["a", "(other)"], ["z", END]]
    assert "6 rows: 2 sequences" in capsys.readouterr().err
    assert run(["score", "m", "tomorrow", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["events"] == 4
    assert run(["predict", "m", "a", "a", "y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["z"] == model.predict_next(["a", "(other)"])["z"]


def test_scoring_a_file_of_mostly_new_symbols_says_so(capsys):
    MarkovChain().fit(list("abab")).save("m")
    Path("log").write_text("symbol\na\nx\ny\n")
    assert run(["score", "m", "log"]) == 0
    assert "most symbols are new to the model" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [{"sep": ";"}, {"shape": "tall"}, {"session_gap": "soon"}, {"cuts": [2, 1]}, {"bins": 3}],
)
def test_a_wrong_option_is_refused_before_the_file_is_opened(options):
    with pytest.raises(ensue.EnsueError, match=next(iter(options))):
        ensue.read("absent", **options)


@pytest.mark.parametrize("by", ["deviations", "quantiles"])
def test_cut_points_come_from_the_training_part_alone(by):
    prices = np.random.default_rng(0).normal(size=101).cumsum()
    prices[86:] *= 50
    changes = [after - before for before, after in itertools.pairwise(prices)]
    mean, deviation = statistics.fmean(changes[:85]), statistics.pstdev(changes[:85])
    cuts = [mean - deviation, mean, mean + deviation]
    if by == "quantiles":
        cuts = statistics.quantiles(changes[:85], n=4, method="inclusive")
    moves = discretize(prices, by=by)
    labels = [[-2, -1, 1, 2][sum(change > cut for cut in moves.cuts)] for change in changes]
    assert moves.cuts == pytest.approx(cuts)
    assert (moves.train[0], moves.test[0]) == (labels[:85], [None, *labels[85:]])


def test_a_series_is_the_same_from_a_list_a_frame_and_an_export():
    prices, days = [1000.5, 1003, 999.25, None, 1010, 1001, 1002], range(13, 20)
    dates = pd.to_datetime([f"2024-01-{day}" for day in days])
    rows = [
        f"{d}.01.2024;{p:,}" if p else f"{d}.01.2024;" for d, p in zip(days, prices, strict=True)
    ]
    rows = [row[:11] + row[11:].translate(str.maketrans(",.", ".,")) for row in rows]
    Path("log.csv").write_text("\n".join(["Kurse", "Tag;Kurs", *rows[::-1]]))
    expected = discretize(prices, train=1)
    assert expected.train[0] == [2, -1, None, None, -2, 1]
    for moves in (
        discretize(pd.Series(prices, dates)[::-1], train=1),
        discretize(pl.DataFrame({"day": dates, "price": prices}).reverse(), "price", train=1),
        discretize("log.csv", "kurs", train=1),
    ):
        assert (moves.train[0], moves.cuts) == (expected.train[0], expected.cuts)


def test_cut_points_stay_with_the_model():
    prices = pl.DataFrame({"close": [100.0, 110, 99, 101, 120, 90]})
    moves = discretize(prices, "close", change="relative", bins=3)
    MarkovChain().fit(moves.train).save("m")
    Path("later.csv").write_text("close\n1\n1.01\n2\n1\n")
    model = ensue.load("m")
    assert model.columns_["cuts"] == moves.cuts
    assert ensue.read("later.csv", like=model)[0] == [0, 1, -1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([1, 2, 3, 4], "no two changes"),
        (["a", "b"], "series of numbers"),
        ([1, np.inf], "infinite"),
    ],
)
def test_what_cannot_be_discretized_says_why(data, cause):
    with pytest.raises(ensue.EnsueError, match=cause):
        discretize(data)
