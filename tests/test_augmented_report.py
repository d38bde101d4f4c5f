"""The report's own model, against a transcription of its pseudo-code."""

import math
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report import Report
from samples import logs, story

from ensue import AugmentedMarkovModel


def the_reports(c=2):
    return AugmentedMarkovModel("binomial", "geometric", smoothing=None, c=c)


def sticky_log(seed, n_sequences):
    random = np.random.default_rng(seed)
    events = [symbol for sequence in story(24, seed) for symbol in sequence]
    events = np.repeat(events, random.geometric(0.6, len(events)))[:400]
    return [part.tolist() for part in np.array_split(events, n_sequences)]


def moments(sums):
    n = sums.finished
    variance = (sums.squares - sums.total**2 / n) / (n - 1) if n > 1 else None
    return [float(sums.total / n) if n else None, None if variance is None else float(variance)]


def assert_same_sums(row, sums):
    assert (row["count"], row["events"], row["finished"]) == (
        sums.count,
        sums.events,
        sums.finished,
    )
    ours = [row["squares"], row["dwell_mean"], row["dwell_variance"]]
    assert ours == pytest.approx([float(sums.squares), *moments(sums)], abs=1e-9)


def assert_same(model, report):
    links = {(row["source"], row["target"]): row for row in model.links()}
    expected = {(link.source, link.target): link for link in report.links if link.sums.count}
    assert links.keys() == expected.keys()
    for (source, target), row in links.items():
        assert_same_sums(row, expected[source, target].sums)
        chance = report.chances(source)[report.symbol_of[target]]
        assert row["probability"] == pytest.approx(float(chance))
    elements = {(row["source"], row["state"], row["target"]): row for row in model.two_links()}
    for t in report.elements:
        if t.sums.count:
            path = t.entering and t.entering.source, t.leaving.source, t.leaving.target
            assert_same_sums(elements.pop(path), t.sums)
    assert not elements
    assert model.n_states_ == len(report.b) - 1
    for row in model.states():
        chances = report.chances(row["state"])
        assert row["symbol"] == report.symbol_of[row["state"]]
        stay = float(chances.get(row["symbol"], 0)) if chances else None
        ours = [row["stay_probability"], row["dwell_mean"], row["dwell_variance"]]
        assert ours == pytest.approx([stay, *moments(report.state_sums(row["state"]))], abs=1e-9)


@pytest.mark.parametrize(("c", "n_sequences"), [(2, 1), (1, 1), (1.25, 30), (3, 4)])
def test_each_step_matches_the_pseudo_code(c, n_sequences):
    model, report = the_reports(c), Report(c)
    stream = model.stream(learn=True)
    for events in sticky_log(n_sequences, n_sequences):
        for n, symbol in enumerate(events):
            chances = report.chances(report.state)
            bits = stream.observe(symbol)
            assert not chances or 2**-bits == pytest.approx(float(chances.get(symbol, 0)))
            report.observe(symbol)
            if n < 150 or n == len(events) - 1:
                assert_same(model, report)
        stream.end()
        report.start()
    assert c == 3 or model.n_states_ > 8


@given(log=logs("abc", gaps=False), c=st.sampled_from([0.5, 1, 2]))
def test_small_logs_match_the_pseudo_code(log, c):
    report = Report(c)
    for events in log:
        report.start()
        for symbol in events:
            report.observe(symbol)
    model = the_reports(c).fit(log)
    assert_same(model, report)
    for probe in "a", "abc", "bbac", "cabcab", "aq", "qa":
        assert math.exp(model.best_start_log_probability([*probe])) == pytest.approx(
            float(report.probability(probe))
        )


@pytest.mark.parametrize("dwell", ["geometric", "learned"])
@pytest.mark.parametrize("split", ["binomial", "sequential"])
@given(log=logs("abc"), repeats=st.sampled_from([1, 40]))
def test_what_holds_after_any_stream(split, dwell, log, repeats):
    log = log * repeats
    model = AugmentedMarkovModel(split, dwell, smoothing=None, c=0.75).fit(log)
    states, links, elements = model.states(), model.links(), model.two_links()
    events = Counter(s for events in log for s in events if s)
    runs = Counter(s for events in log for s, _ in groupby(events) if s)
    for rows, symbol, count in [
        (states, "symbol", "visits"),
        (links, "target_symbol", "count"),
        (elements, "target_symbol", "count"),
    ]:
        for label in events:
            assert sum(row["events"] for row in rows if row[symbol] == label) == events[label]
            assert sum(row[count] for row in rows if row[symbol] == label) == runs[label]
        assert all(0 <= row[count] <= row["events"] for row in rows)
        assert all((row["dwell_variance"] or 0) >= 0 for row in rows)
    for state in states:
        leaving = [link for link in links if link["source"] == state["state"]]
        symbols = [state["symbol"], *(link["target_symbol"] for link in leaving)]
        assert len(set(symbols)) == len(symbols)
        if state["observed"]:
            total = state["stay_probability"] + sum(link["probability"] for link in leaving)
            assert total == pytest.approx(1)
    for link in links:
        path = link["source"], link["target"]
        before = [row["count"] for row in elements if (row["state"], row["target"]) == path]
        assert sum(before) == link["count"]


@pytest.mark.parametrize("split", ["binomial", "sequential"])
def test_a_sequence_that_ends_causes_no_split(split):
    model = AugmentedMarkovModel(split, "geometric", smoothing=None, c=0.01)
    assert model.fit([[*"abc"], [*"ab"], [*"abc"]]).n_states_ == 3


def test_the_best_start_does_not_underflow():
    model = the_reports(100).fit([*"aabba"])
    assert model.best_start_log_probability(["a", "b"] * 2500) == pytest.approx(
        -3465.0428, abs=1e-4
    )
