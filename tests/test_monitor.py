"""`Monitor`, `classify`, and their commands."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from decisions import hdfs_scores
from samples import needs_real_data

import ensue
from ensue import END, MarkovChain, Monitor, Sequences
from ensue.cli import run


def walks(n_sequences, seed, mean_length=25):
    """From one random chain, with lengths that vary widely."""
    table = np.random.default_rng(0).dirichlet(np.full(8, 0.5), 8)
    source, random = ensue.MaxMarkovChain.from_table(table, order=1), np.random.default_rng(seed)
    return Sequences(
        [source.sample(n, seed=random) for n in random.geometric(1 / mean_length, n_sequences)]
    )


def jobs(n_sequences, seed=0):
    """Each file that is opened is closed."""
    sizes = np.random.default_rng(seed).integers(1, 5, n_sequences)
    return [["begin", *["open"] * n, "work", *["close"] * n, "report", "finish"] for n in sizes]


@pytest.mark.parametrize("model", [MarkovChain(), None], ids=repr)
def test_false_alarms_come_at_the_rate_asked_for_and_not_from_length(model):
    monitor, fresh = Monitor(model, 0.02).fit(walks(3000, 1)), walks(5000, 2)
    p_values = monitor.p_values(fresh)
    for rate in 0.005, 0.02, 0.1:
        error = (rate / 3000 + rate / 5000) ** 0.5
        assert rate / 3 < (p_values <= rate).mean() < rate + 3 * error
    assert monitor.flag(fresh).tolist() == (p_values <= 0.02).tolist()
    assert monitor.flag(fresh[fresh.lengths > 60]).mean() <= 0.03
    long = walks(150, 3, mean_length=1000)
    assert monitor.flag(long[long.lengths > 300]).mean() <= 0.04


def test_odd_steps_ends_and_counts_are_caught_and_named():
    monitor = pickle.loads(pickle.dumps(Monitor(MarkovChain()).fit(jobs(1200))))
    odd = [
        ["begin", "open", "work", "close", "finish", "report", "finish"],
        ["begin", "open", "work", "close", "report"],
        ["begin", "open", "open", "open", "work", "close", "close", "report", "finish"],
        ["begin", "open", "crash", "work", "close", "report", "finish"],
        [],
    ]
    assert monitor.flag(odd).all()
    assert not monitor.flag(jobs(200, seed=1)).any()
    step, end, counts, new, _ = monitor.explain(odd)
    assert (step.kind, step.position in (4, 5)) == ("step", True)
    assert end[1:5] == ("end", 5, END, "finish")
    assert (counts.kind, counts.symbol in ("open", "close")) == ("counts", True)
    assert new[1:4] == ("step", 2, "crash")


def test_one_rare_normal_sequence_does_not_blind_it():
    rare = ["begin", *["open"] * 5, "work", *["close"] * 5, "report", "finish"]
    monitor = Monitor().fit([*jobs(1200), rare])
    assert monitor.flag(
        [list("xyz"), ["begin", "open", "crash", "close", "report", "finish"]]
    ).all()
    assert monitor.flag([]).tolist() == []


def test_length_alone_is_no_odd_mix():
    random = np.random.default_rng(0)
    normal = [random.integers(3, size=n) for n in random.geometric(1 / 15, 2000)]
    assert (
        not Monitor(MarkovChain(), 0.01).fit(normal).flag(random.integers(3, size=(50, 1000))).any()
    )


def test_an_open_case_is_not_flagged_for_being_unfinished():
    cases = Sequences([["begin", "open"], ["begin", "open"]]).with_ends(np.array([False, True]))
    assert Monitor(MarkovChain()).fit(jobs(1200)).flag(cases).tolist() == [False, True]


def test_too_little_data_is_said_and_keeps_the_promise():
    with pytest.warns(UserWarning, match="too few to promise.*give 999"):
        monitor = Monitor(MarkovChain()).fit(jobs(100))
    with pytest.warns(UserWarning, match="too few"):
        assert not monitor.flag([["crash"]]).any()
    assert monitor.p_values([["crash"]]) == monitor.least_p_value_
    with pytest.raises(ensue.EnsueError, match="many normal sequences"):
        Monitor().fit(list("abcabc"))


def test_detect_does_the_same_from_files(capsys):
    Path("normal").write_text("\n".join(map(" ".join, jobs(1200))))
    Path("today").write_text(" ".join(jobs(1)[0]) + "\nbegin open work\n")
    command = ["detect", "today", "--normal", "normal", "--shape", "lines", "--model", "chain"]
    assert run([*command, "--json"]) == 0
    [found] = json.loads(capsys.readouterr().out)
    assert (found["sequence"], found["symbol"], found["expected"]) == (1, "<END>", "close")
    assert run([*command, "--false-alarms", "0.0001"]) == 1
    assert "too few to promise" in capsys.readouterr().err


def test_classify_gives_posteriors(capsys):
    def coin(heads):
        return MarkovChain(0, smoothing=None).fit(Sequences(list(heads), alphabet=set(heads)))

    models = {"fair": coin("ht"), "bent": coin("hhht"), "trick": coin("h")}
    first, second, third = ensue.classify(models, [["h", "h"], ["t"], ["x"]])
    assert first == pytest.approx({"trick": 16 / 29, "bent": 9 / 29, "fair": 4 / 29})
    assert (second, third) == (pytest.approx({"fair": 2 / 3, "bent": 1 / 3}), {})
    priors = {"fair": 0.2, "bent": 0.8, "trick": 0}
    assert ensue.classify(models, ["t"], priors) == [pytest.approx({"bent": 2 / 3, "fair": 1 / 3})]
    for name, model in models.items():
        model.save(name)
    Path("log").write_text("symbol\nt\n")
    assert run(["classify", "log", "--model", "bent", "--model", "fair", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["model"] == "fair"


@needs_real_data
def test_hdfs_anomalies_are_found():
    false_alarms, _, f1 = hdfs_scores()
    assert f1 >= 0.96
    assert false_alarms <= 0.002
