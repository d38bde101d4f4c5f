"""`Watcher` and `ensue watch`, on the simulated robot."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ensue
from ensue import END, AugmentedMarkovModel, MarkovChain, Sequences, Watcher
from ensue.analysis.watching.lines import LineReader
from ensue.data.recipe import Recipe
from ensue.datasets import foraging_robot

SIGNS = {
    "stuck": ("too_long", "avoid"),
    "weak_grip": ("too_early", "grasp"),
    "lost_puck": ("unlikely_step", "wander"),
    "reboot": ("new_symbol", "reboot"),
    "crowded": ("regime_change", "wander"),
}


@cache
def healthy_model():
    return AugmentedMarkovModel().fit(foraging_robot(200_000).log)


def feed(watcher, log, ticks=slice(None), timed=True):
    """The robots' events, taking turns."""
    runs = [list(zip(run[0], run.times.tolist(), strict=True))[ticks] for run in log.apart()]
    return [
        alarm
        for events in zip(*runs, strict=True)
        for robot, (symbol, moment) in enumerate(events)
        for alarm in watcher.observe(symbol, robot, moment if timed else None)
    ]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("fault", SIGNS)
def test_each_fault_raises_its_alarm_once_for_each_robot(fault, timed):
    log, onsets = foraging_robot(12_000, 2, fault, faults_from=3000, seed=1)
    watcher = Watcher(healthy_model(), 1e-4 if timed else 1e-3)
    assert feed(watcher, log, slice(min(onsets)), timed) == []
    alarms = feed(watcher, log, slice(min(onsets), None), timed)
    found = [alarm.robot for alarm in alarms if (alarm.kind, alarm.symbol) == SIGNS[fault]]
    assert set(found) == {0, 1}
    # These two come and go, with normal visits between.
    assert len(found) <= (16 if fault in ("stuck", "weak_grip") else 2)
    assert len(alarms) - len(found) <= 10


def test_false_alarms_stay_under_the_rarity():
    log = foraging_robot(60_000, seed=1).log
    n_visits = (log.codes[1:] != log.codes[:-1]).sum()
    for timed in True, False:
        assert 0 < len(feed(Watcher(healthy_model(), 0.01), log, timed=timed)) < 0.03 * n_visits


def test_a_silent_robot_is_overdue_once_and_a_finished_one_never():
    watcher = Watcher(healthy_model())
    for robot in "ab":
        watcher.observe("wander", robot, 0)
        watcher.observe("avoid", robot, 3)
    watcher.end("b")
    assert watcher.overdue(now=4) == []
    assert [alarm[:4] for alarm in watcher.overdue(now=60)] == [("a", "too_long", "avoid", 60)]
    assert watcher.overdue(now=70) + watcher.observe("wander", "a", 80) == []
    watcher.observe("avoid", "a", 83), watcher.observe("wander", "a", 83.8)
    watcher.observe("avoid", "a", 87)
    assert len(watcher.overdue(now=200)) == 1


def test_an_early_end_is_an_unlikely_step():
    watcher = Watcher(MarkovChain().fit(Sequences([list("abc")] * 500, ends=True)))
    assert [a for symbol in [*"abc", END, *"ab"] for a in watcher.observe(symbol)] == []
    assert [(alarm.kind, alarm.symbol) for alarm in watcher.end()] == [("unlikely_step", END)]


@pytest.mark.parametrize("fault", ["stuck", "crowded"])
def test_a_checkpoint_goes_on_as_if_nothing_had_happened(fault):
    log = foraging_robot(8000, 2, fault, faults_from=1000, seed=1).log
    first, second = Watcher(healthy_model()), Watcher(healthy_model())
    alarms = feed(first, log, slice(1777))
    first.save("state")
    second.resume("state")
    assert alarms + feed(second, log) == feed(Watcher(healthy_model()), log)


def test_a_replay_skips_what_was_covered_and_nothing_else():
    model = MarkovChain().fit(Sequences([list("abc")] * 500, ends=True))
    first, second = Watcher(model), Watcher(model)
    events = [("a", 1), ("x", 2), ("c", 3), (END, None), ("a", 4), ("b", 5)]
    assert [len(first.observe(symbol, time=at)) for symbol, at in events] == [0, 1, 0, 0, 0, 0]
    first.save("state")
    second.resume("state")
    alarms = [second.observe(symbol, time=at) for symbol, at in [*events, ("y", 5), ("z", 6)]]
    assert [alarm.symbol for each in alarms for alarm in each] == ["y", "z"]


@pytest.mark.parametrize("times", [range(24), [1] * 24], ids=["rising", "tied"])
@pytest.mark.parametrize("symbols", ["ab" + "c" * 22, "abcdefghijkl" * 2])
def test_a_replay_of_merged_repeats_or_many_ties_changes_nothing(times, symbols):
    frame = pl.DataFrame({"symbol": list("abc") * 50})
    model = MarkovChain().fit(Sequences.from_frame(frame, merge_repeats=True))
    first, second = Watcher(model), Watcher(model)
    for symbol, at in zip(symbols, times, strict=True):
        first.observe(symbol, time=at)
    first.save("state")
    second.resume("state")
    for symbol, at in zip(symbols, times, strict=True):
        assert second.observe(symbol, time=at) == []
    second.save("again")
    assert json.loads(Path("again").read_text()) == json.loads(Path("state").read_text())


def test_a_final_label_closes_a_case_however_it_was_spelled():
    frame = pl.DataFrame({"sequence": np.arange(900) // 3, "symbol": [1, 2, 5] * 300})
    watcher = Watcher(MarkovChain().fit(Sequences.from_frame(frame, final="5")))
    assert [watcher.observe(symbol) for symbol in [1, 2, 5, 1, 2]] == [[]] * 5


@pytest.mark.parametrize(
    ("text", "format"),
    [("45322.5", "excel"), ("20240131093000", None), ("20240131", None), ("20240131", "number")],
)
def test_a_live_time_is_what_a_file_would_give(text, format):
    Path("log").write_text(f"symbol,time\na,{text}\n")
    event = LineReader(Recipe(time_format=format), ["a"]).read(f"a,{text}".encode())
    assert event.time == ensue.read("log", time_format=format).times[0]


def test_an_iso_date_is_understood_beside_the_models_format():
    reader = LineReader(Recipe(time_format="%d/%m/%Y"), ["a"])
    lines = b"a,05/01/2024", b"a,2024-01-05", b"a,20240105"
    assert {reader.read(line).time for line in lines} == {1_704_412_800}


def test_joining_a_running_robot_is_no_alarm():
    log = foraging_robot(3000, seed=3).log
    assert [
        a for n in range(0, 2800, 37) for a in feed(Watcher(healthy_model()), log, slice(n, n + 99))
    ] == []


def test_a_repeat_that_never_happened_is_an_unlikely_step_and_a_wrong_clock_heals():
    log = Sequences([list("ab") * 500])
    log.times = np.arange(1000.0)
    watcher = Watcher(MarkovChain().fit(log))
    alarms = [
        a
        for symbol, at in [("a", 0), ("b", 1), ("b", 1.5)]
        for a in watcher.observe(symbol, time=at)
    ]
    assert [alarm.kind for alarm in alarms] == ["unlikely_step"]
    watcher.observe("a", time=10**9)
    for moment in 3, 4:
        with pytest.raises(ensue.EnsueError, match="before"):
            watcher.observe("b", time=moment)
    assert watcher.observe("b", time=5) + watcher.observe("a", time=6) == []


def test_it_scores_before_it_learns_and_by_default_does_not_learn():
    for learn in False, True:
        model = MarkovChain().fit(list("ab" * 50))
        watcher = Watcher(model, learn=learn)
        alarms = [alarm for symbol in "abc" * 2000 for alarm in watcher.observe(symbol)]
        assert alarms[0].kind == "new_symbol"
        assert ("c" in model.symbols_) == learn


def test_memory_is_bounded():
    watcher = Watcher(healthy_model(), max_robots=5)
    assert LineReader(Recipe(), ["go"]).read(b"go,5") == ("go", None, 5)
    for number in range(3000):
        watcher.observe(f"label {number}", robot=min(number, 50))
    watcher.save("state")
    assert Path("state").stat().st_size < 6000


@pytest.mark.parametrize(
    "lines",
    [
        ['{"Bot": 7, "symbol": "go", "time": "2024-01-13T01:00:00+01:00"}'],
        ["\ufefftime,note,bot,symbol\r", "1705104000000,x,7,go\r"],
        ["", "7, go ,1705104000"],
    ],
)
def test_a_line_is_json_or_csv(lines):
    reader = LineReader(Recipe(sequence="bot"), ["go"])
    assert [reader.read(line.encode()) for line in lines][-1] == ("go", "7", 1705104000)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_watch_alarms_at_once_skips_bad_lines_and_resumes_after_a_kill():
    healthy_model().save("model")
    command = [
        sys.executable,
        "-m",
        "ensue",
        "watch",
        "model",
        "--checkpoint",
        "state",
        "--grace=0",
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    bad = b"{oops\n\xff\n1,wander,soon\n" + b"x" * 200_000 + b"\n1,wander,1\n"
    with subprocess.Popen(command, **pipes, bufsize=0) as process:
        process.stdin.write(
            b"1,wander,5\n" + bad + b"1,approach,8\n1,grasp,9.2\n2,wander,0\n2,x,3\n"
        )
        first, second = (json.loads(process.stdout.readline()) for _ in range(2))
        while not Path("state").exists() or "too_long" not in Path("state").read_text():
            time.sleep(0.05)
        process.kill()
        assert process.stderr.read().count(b"skipped line") == 5
    assert [(a["robot"], a["kind"]) for a in (first, second)] == [
        ("2", "new_symbol"),
        ("1", "too_long"),
    ]
    rest = b"1,wander,5\n1,grasp,20\n2,x,4\n1,drop,21\n"
    output = subprocess.run(command, input=rest, capture_output=True, check=True).stdout
    assert [json.loads(line)["kind"] for line in output.splitlines()] == ["unlikely_step"]


def test_a_foreign_checkpoint_is_refused():
    Path("state").write_text("[1]")
    with pytest.raises(ensue.EnsueError, match="not a checkpoint"):
        Watcher(healthy_model()).resume("state")
