"""The augmented model's tables and graphs, from Python and the command line."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import networkx
import pytest
from samples import AWKWARD, story

from ensue import AugmentedMarkovModel, Sequences
from ensue.cli import run

TRIPS = [["a", "x", "x", "c"], ["b", "x", "x", "d"]] * 50


def test_the_tables_of_a_small_machine():
    model = AugmentedMarkovModel().fit(TRIPS)
    [split] = model.splits()
    assert split["history"] in [("a", "x"), (None, "a", "x"), ("b", "x"), (None, "b", "x")]
    assert split["difference"].endswith("100%, against 0%")
    assert split["evidence"] > 10
    after_a = model.state_after(["a", "x"])
    [state] = [row for row in model.states() if row["state"] == after_a]
    assert (state["symbol"], state["exit"], state["stay_probability"]) == ("x", "c", 0.5)
    assert (state["dwell_mean"], state["dwell_variance"], state["visits"]) == (2, 0, 50)
    assert [model.state_after(history) for history in ([], [None], ["new"])] == [0, -1, -1]
    assert model.n_parameters_ == 1  # a or b at the start; the rest is certain
    assert len(model.links()) == 6
    assert model.links(2) == model.links()[:2]


@pytest.mark.parametrize("split", ["sequential", "binomial"])
def test_no_more_visits_leave_a_link_than_came_by_it(split):
    model = AugmentedMarkovModel(split).fit(story(2000))
    unspent = Counter({(row["source"], row["target"]): row["count"] for row in model.links()})
    for row in model.two_links():
        unspent[row["source"], row["state"]] -= row["count"] * (row["source"] is not None)
    assert min(unspent.values()) >= 0
    assert sum(row["events"] for row in model.two_links()) == sum(map(len, story(2000)))


def test_networkx_gets_the_tables():
    model = AugmentedMarkovModel().fit(Sequences(TRIPS, ends=True))
    graph = model.to_networkx()
    assert len(graph) == model.n_states_ + 1
    [end] = [number for number, symbol in graph.nodes(data="symbol") if symbol == "<END>"]
    paths = networkx.all_simple_paths(graph, 0, end)
    spelled = sorted("".join(graph.nodes[n]["symbol"] for n in path[1:-1]) for path in paths)
    assert spelled == ["axc", "bxd"]
    assert sum(p for *_, p in graph.out_edges(0, data="probability")) == 1
    networkx.write_graphml(graph, "graph.xml")
    assert networkx.is_isomorphic(networkx.read_graphml("graph.xml"), graph)


def test_labels_stay_text_in_dot():
    dot = AugmentedMarkovModel().fit(['"];x[label="', "back\\", "\\N&lt;", "a\nb"]).to_dot()
    for label in r"\"];x[label=\"", r"back\\", r"\\N&amp;lt;", r"a\\nb":
        assert f': {label}", ' in dot


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_each_label_as_it_is():
    labels = [*AWKWARD, '"];x[label="', "back\\", "\\N&lt;"]
    dot = AugmentedMarkovModel().fit([*labels, None, "n"]).to_dot()
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    drawn = {text.text for text in ElementTree.fromstring(svg.stdout).iterfind(".//{*}text")}
    assert drawn == {
        *(f"{n}: {label}" for n, label in enumerate(labels, 1)),
        "start",
        "after a gap",
        "1",
    }


def test_the_command_line_shows_each_part(capsys):
    def cli(*arguments, status=0):
        assert run(list(arguments)) == status
        return capsys.readouterr()

    rows = [f"{case},{step},{t}" for case, trip in enumerate(TRIPS) for t, step in enumerate(trip)]
    Path("log.csv").write_text("\n".join(["sequence,symbol,time", *rows]))
    options = [
        "--split",
        "binomial",
        "--dwell",
        "geometric",
        "--smoothing",
        "none",
        "--c",
        "3",
        "--max-states",
        "9",
    ]
    assert (
        json.loads(cli("fit", "log.csv", "--model", "amm", *options, "-o", "m", "--json").out)[
            "states"
        ]
        == 6
    )
    model = AugmentedMarkovModel("binomial", "geometric", smoothing=None, c=3).fit(TRIPS)
    for part, rows in ("links", model.links()), ("two-links", model.two_links()):
        assert json.loads(cli("show", "m", "--part", part, "--json").out)["table"] == rows
    assert "time mean" in cli("show", "m").out
    assert "against 0%" in cli("show", "m", "--part", "splits").out
    assert cli("show", "m", "--part", "dot").out == model.to_dot()
    assert (
        "--order does not apply"
        in cli("fit", "log.csv", "--model", "amm", "--order", "2", "-o", "m", status=1).err
    )
    cli("fit", "log.csv", "--model", "chain", "-o", "m")
    assert "only to a model of kind amm" in cli("show", "m", "--part", "links", status=1).err
