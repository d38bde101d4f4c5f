import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import story

import ensue
from ensue.cli import run

COMMAND = [sys.executable, "-m", "ensue"]
FIT = ["fit", "log.csv", "--symbol", "step", "--sequence", "case", "-o", "model"]


def write(log):
    with Path("log.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(f"case {n}", step) for n, events in enumerate(log) for step in events]
        csv.writer(file).writerows([("case", "step"), *rows])


@pytest.fixture
def cli(capsys):
    write(story())

    def call(*arguments, status=0):
        assert run(list(arguments)) == status
        return capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ([], ensue.Blend()),
        (["--model", "amm"], ensue.AugmentedMarkovModel()),
        (["--model", "mtd", "--one-matrix"], ensue.MixtureTransition(per_lag=False)),
        (["--model", "max", "--by-lag", "--order", "2"], ensue.MaxMarkovChain(2, by_lag=True)),
        (["--model", "chain", "--smoothing", "none"], ensue.MarkovChain(smoothing=None)),
    ],
)
def test_commands_give_the_answers_of_the_library(cli, options, model):
    model.fit(story())
    assert json.loads(cli(*FIT, *options, "--json").out)["model"] == repr(model)
    assert json.loads(cli("predict", "model", "a", "b", "--json").out) == model.predict_next(
        [*"ab"]
    )
    assert json.loads(cli("predict", "model", "", "b", "--json").out) == model.predict_next(
        [None, "b"]
    )
    scored = json.loads(cli("score", "model", "log.csv", "--json").out)
    assert scored["bits_per_event"] == pytest.approx(model.surprise(story()).mean())
    each = json.loads(cli("score", "model", "log.csv", "--each", "--json").out)
    assert [row["log_likelihood"] for row in each] == model.log_likelihood(story()).tolist()
    drawn = cli("sample", "model", "a", "-n", "9", "--seed", "4").out.split()
    assert drawn == model.sample(9, ["a"], seed=4).tolist()
    shown = json.loads(cli("show", "model", "--json").out)
    assert shown["table"] == json.loads(json.dumps(model.table(20)))


def test_each_sequence_of_a_file_gets_a_prediction(cli):
    cli(*FIT, "--model", "max", "--ends")
    output = cli("predict", "model", "--file", "log.csv", "-k", "1", "--csv").out
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [row["sequence"] for row in rows] == [f"case {n}" for n in range(40)]
    assert [row["symbol"] for row in rows] == ensue.load("model").predict(story()).tolist()


def test_tables_are_for_people_and_notes_go_aside(cli):
    cli(*FIT)
    assert "rests most on: " in cli("predict", "model", "a").err
    cli(*FIT, "--model", "max")
    assert "rank  symbol  predicts  probability  evidence" in cli("show", "model").out
    printed = cli("predict", "model", "a", "zebra")
    assert printed.out.split()[:2] == ["symbol", "probability"]
    assert "1 of 2 events are new to the model: 'zebra'" in printed.err
    assert "'a', 2 back, decides" in printed.err


def test_a_model_of_integers_recognises_their_text(cli):
    ensue.MarkovChain(smoothing=None).fit([5, 7, 5, 7]).save("model")
    assert json.loads(cli("predict", "model", "5", "--json").out) == {"7": 1}
    Path("log.csv").write_text("symbol\n5\n7\n")
    assert json.loads(cli("score", "model", "log.csv", "--json").out)["bits_per_event"] == 0
    Path("log.csv").write_text("symbol\n5\n5\n")
    assert json.loads(cli("score", "model", "log.csv", "--json").out)["bits_per_event"] is None


def test_a_later_file_may_have_cases_where_the_first_had_none(cli):
    Path("log.csv").write_text("symbol\na\nb\n")
    cli("fit", "log.csv", "-o", "model")
    Path("log.csv").write_text("sequence,symbol\n1,a\n2,a\n")
    assert json.loads(cli("score", "model", "log.csv", "--json").out)["sequences"] == 2


def test_labels_stay_text(cli):
    labels = ["<END>", "=1+1", "-5", "a,b", '<b>"é', "\x1b[2Jx"]
    write([labels])
    cli(*FIT, "--ends", "--model", "chain", "--smoothing", "none")
    assert json.loads(cli("sample", "model", "--json").out) == [*labels, "<<END>>"]
    cells = [row[0] for row in csv.reader(io.StringIO(cli("sample", "model", "--csv").out))]
    assert cells[1:6] == ["<END>", "'=1+1", "-5", "a,b", '<b>"é']
    assert "\x1b" not in cli("sample", "model").out + cli("show", "model").out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([*FIT, "--symbol", "event"], 1, "no column 'event'"),
        ([*FIT, "--model", "max", "--order", "-1"], 1, "order must be"),
        ([*FIT, "--order", "2"], 1, "it is for chain or max or mtd"),
        ([*FIT, "--model", "max", "--order", "1000"], 1, "from 0 to 64"),
        ([*FIT, "--order", "many"], 2, "'many'"),
        ([*FIT, "--model", "oracle"], 2, "invalid choice"),
        ([*FIT, "--model", "chain", "--by-lag"], 1, "--by-lag does not apply"),
        ([*FIT, "-o", "log.csv"], 1, "is an input"),
        ([*FIT, "-o", "nowhere/model"], 1, "existing folder"),
        (["fit", "model", "-o", "log.csv"], 1, "looks like a data file"),
        (["show", "model", "--json", "--csv"], 2, "not allowed"),
        (["fit", "absent.csv", "-o", "model"], 1, "No such file"),
        (["fit", "log.csv"], 2, "--output"),
        (["show", "log.csv"], 1, "not an ensue model"),
        (["predict", "model", "a", "--file", "log.csv"], 1, "not both"),
        (["sample", "model", "--seed", "-1"], 1, "seed must be"),
    ],
)
def test_a_mistake_gets_one_line_and_damages_nothing(cli, arguments, status, cause):
    cli(*FIT)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    printed = cli(*arguments, status=status)
    [line] = printed.err.splitlines()
    assert cause in line
    assert not printed.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_standard_input_is_a_file():
    command = [*COMMAND, "fit", "-", "-o", "model"]
    subprocess.run(command, input=b"symbol\na\nb\n", check=True, capture_output=True)
    assert ensue.load("model").symbols_ == ["a", "b"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_long_work_shows_progress_and_stops_at_ctrl_c():
    events = np.random.default_rng(0).integers(200, size=1_000_000)
    pl.DataFrame({"symbol": events}).write_parquet("log")
    Path("model").write_text("old")
    command = [*COMMAND, "fit", "log", "--model", "max", "--search", "hillclimb", "-o", "model"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("fitting 1,000,000 events" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "ensue: interrupted"
    assert process.returncode == 130
    assert Path("model").read_text() == "old"


def test_importing_and_help_load_nothing_heavy():
    program = (
        "import atexit, sys, ensue.cli; heavy = {'numpy', 'numba', 'polars', 'scipy'};"
        "atexit.register(lambda: print(sorted(heavy & set(sys.modules))));"
        "ensue.cli.run(['--help'])"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "predict" in printed
    assert printed.splitlines()[-1] == "[]"


def test_the_account_as_json_has_only_its_public_parts(capsys):
    Path("log").write_text("symbol,time\na,1\nb,2\n")
    assert run(["read", "log", "--json"]) == 0
    sizes = {"rows", "sequences", "events", "symbols", "gaps", "tied_times"}
    notes = {"guesses", "left_out", "changes", "warnings", "options"}
    assert json.loads(capsys.readouterr().out).keys() == sizes | notes
