import math
from pathlib import Path
from urllib.parse import quote

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs, story

from ensue import END, MarkovChain, Sequences


@given(logs(), logs("abcdq"), st.integers(0, 5))
def test_without_smoothing_it_is_the_frequency_after_the_longest_context(train, test, order):
    model = MarkovChain(order, smoothing=None).fit(train)
    expected = list(oracles.plain_chain(train, train + test, order))
    assert 2 ** -model.surprise(train + test) == pytest.approx(expected)


@given(logs(), logs("abcdq"), st.integers(0, 5))
def test_smoothing_follows_its_formula(train, test, order):
    model = MarkovChain(order).fit(train)
    expected = oracles.smoothed_chain(
        train, train + test, model.smoothing_, len(model.symbols_) + 1
    )
    assert 2 ** -model.surprise(train + test) == pytest.approx(list(expected))


def test_a_large_alphabet_and_wide_keys_are_exact():
    train, test = (np.random.default_rng(0).zipf(1.3, (2, 1, 300_000)) % 50_000).tolist()
    model, test = MarkovChain(4, smoothing=None).fit(train), [test[0][:20_000]]
    np.testing.assert_allclose(
        2 ** -model.surprise(test), list(oracles.plain_chain(train, test, 4))
    )


def test_tuning_maximises_the_leave_one_out_likelihood():
    log = story(12)
    tuned = MarkovChain(2).fit(log).smoothing_
    examples = list(oracles.pasts(log))

    def left_out(parameters):
        total = 0
        for n, (past, symbol) in enumerate(examples):
            rows = oracles.context_rows(examples[:n] + examples[n + 1 :], 2)
            total += math.log(oracles.smoothed(rows, past, symbol, parameters, 6))
        return total

    best = left_out(tuned)
    for length in range(3):
        for column, value in [(0, 0.05), (0, 0.95), (1, 0.05), (1, 100), (2, 0.05), (2, 0.95)]:
            changed = tuned.copy()
            changed[length, column] = value
            assert left_out(changed) < best + 1  # the prior may cost this much


@pytest.mark.parametrize("n_events", [30, 300, 30_000])
def test_too_high_an_order_costs_little_on_two_symbols(n_events):
    random, losses = np.random.default_rng(0), []
    for _ in range(10):
        train, test = (np.cumsum(random.random(n) < 0.1) % 2 for n in (n_events, 5000))
        losses.append(MarkovChain(6).fit(train).surprise(test).mean())
    entropy = -(0.1 * math.log2(0.1) + 0.9 * math.log2(0.9))
    tuning = 21 * 0.5 / math.log(2) / n_events  # half a nat for each smoothing parameter
    assert np.mean(losses) < entropy + 0.003 + tuning


def test_after_an_unknown_past_the_plain_frequencies_hold():
    log = [[before, "a", "b"] for before in "uv"] * 99 + [[before, "a", "c"] for before in "uv"]
    assert MarkovChain(3).fit(log).predict_next([None, "a"])["b"] == pytest.approx(0.99, abs=0.01)


def test_the_highest_order_never_rounds_to_impossible():
    model = MarkovChain(64).fit(np.arange(2_000_000) % 3)
    assert np.isfinite(model.surprise([*np.arange(99) % 3, 2])).all()


def test_parameters_are_the_steps_seen_less_one_per_context():
    assert MarkovChain(1).fit([[*"abacad"], [*"ba"]]).n_parameters_ == 1 + 2


def exports():
    log = story()
    yield from (MarkovChain(order).fit(log) for order in (0, 1, 2, 5))
    yield MarkovChain(3).fit(Sequences(log, ends=True))
    yield MarkovChain(3).fit([[*events[:3], None, *events[3:]] for events in log])
    yield MarkovChain(3).fit([[*"abc"], [*"abc"], [*"ddc"], [*"eea"]], [*"deab"])
    yield MarkovChain(3).fit(["a"])


def sentences(model):
    for events in [*story(10, seed=1), [*"abcdeddcaq"], [*"aqb"]]:
        ends = model.symbols_[-1] is END
        yield events, ends, -model.surprise(events) * math.log10(2)


def test_arpa_export_scores_as_the_model_does():
    for model in exports():
        model.to_arpa("model.arpa")
        for events, ends, expected in sentences(model):
            scores = oracles.arpa_log10(Path("model.arpa").read_text(), events + ["</s>"] * ends)
            assert list(scores) == pytest.approx(expected, abs=1e-5)


def test_kenlm_scores_the_export_as_the_model_does():
    kenlm = pytest.importorskip("kenlm")
    for model in exports():
        model.to_arpa("model.arpa")
        peer = kenlm.Model("model.arpa")
        for events, ends, expected in sentences(model):
            scores = [score for score, _, _ in peer.full_scores(" ".join(events), eos=ends)]
            assert scores == pytest.approx(expected, abs=1e-4)


def test_arpa_keeps_awkward_labels_apart():
    labels = ["<s>", "</s>", "<unk>", "a b", "a%20b", "tab\t", "é", "a,b"]
    model = MarkovChain(2, smoothing=None).fit(labels * 2)
    model.to_arpa("model.arpa")
    words = [quote(label, "/,") for label in labels]
    assert list(oracles.arpa_log10(Path("model.arpa").read_text(), words)) == [0] * len(labels)
