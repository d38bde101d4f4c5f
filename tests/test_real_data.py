"""Published values and accuracy on public logs, which the folder `ENSUE_DATA` holds."""

import csv
import gzip
import itertools
import json
import math

import numpy as np
import oracles
import pytest
from samples import needs_real_data, published_fit
from workloads import REAL_SETS, real_path, real_split

import ensue
from ensue import MarkovChain, MaxMarkovChain
from ensue.cli import run

pytestmark = needs_real_data


@pytest.mark.parametrize(
    ("name", "order", "likelihood", "bic"),
    [  # Berchtold and Raftery 2002, as the R package markovchain quotes them
        ("koeberg_wind", 0, -954.8, 1929.4),
        ("koeberg_wind", 1, -413.3, 899.1),
        ("koeberg_wind", 2, -374.9, 927.9),
        ("koeberg_wind", 3, -346.2, 949.5),
        ("seizures", 0, -129.3, 263.9),
        ("seizures", 1, -122.6, 255.6),
        ("seizures", 2, -119.3, 259.6),
        ("seizures", 3, -117.2, 276.3),
    ],
)
def test_published_likelihoods(name, order, likelihood, bic):
    our_likelihood, our_bic = published_fit(MarkovChain(order, smoothing=None), name)
    assert our_likelihood == pytest.approx(likelihood, abs=0.06)
    assert our_bic == pytest.approx(bic, abs=0.11)


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("name", REAL_SETS)
def test_by_lag_is_never_far_behind_the_first_order_chain(name, order):
    train, test = real_split(name)
    ratio = MaxMarkovChain(order, by_lag=True).fit(train).score(test) / MarkovChain().fit(
        train
    ).score(test)
    assert ratio < (0.8 if order >= 3 and name in ("hdfs", "watch_and_help") else 1.01)


def test_the_command_line_on_a_million_page_views(capsys):
    def cli(*arguments):
        assert run([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    path = str(real_path("fifa"))
    cli("fit", path, "--model", "max", "--smoothing", "none", "-o", "model")
    with gzip.open(path, "rt") as file:
        rows = itertools.groupby(csv.DictReader(file), lambda row: row["sequence"])
        log = [[row["symbol"] for row in visit] for _, visit in rows]
    model = ensue.load("model")
    ranks = {label: rank for rank, label in enumerate(model.ranking_)}
    decided = oracles.context_rows(
        (
            ((min(past[-3:], key=lambda s: ranks.get(s, math.inf)),), y)
            for past, y in oracles.pasts(log)
        ),
        1,
    )
    del decided[()]
    rules = [rule for rule in model.table() if rule["observed"]]
    assert all(rule["evidence"] == decided[rule["symbol"],].total() for rule in rules)
    alone = next(rule["symbol"] for rule in rules if not rule["pool"] and rule["evidence"] > 5)
    for label, chance in cli("predict", "model", alone).items():
        assert chance == pytest.approx(decided[alone,][label] / decided[alone,].total())
    steps, place = model.transitions_.todok(), {s: n for n, s in enumerate(model.symbols_)}
    expected = sum(
        count
        * np.log(count / row.total() if cause == oracles.START else steps[place[cause], place[y]])
        for (cause,), row in decided.items()
        for y, count in row.items()
    )
    assert cli("score", "model", path)["log_likelihood"] == pytest.approx(expected)
