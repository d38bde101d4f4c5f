"""Small inputs that other tools have got wrong."""

import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from samples import AWKWARD

import ensue
from ensue import (
    AugmentedMarkovModel,
    Blend,
    MarkovChain,
    MaxMarkovChain,
    MixtureTransition,
    Sequences,
)
from ensue.models.sampling import sample


def augmented(order=None, **settings):
    """It finds its own order."""
    return AugmentedMarkovModel(dwell="geometric" if settings else "learned", **settings)


def blend(order=None, smoothing="auto"):
    if smoothing is None:
        pytest.skip("exact probabilities need a model without smoothing")
    return Blend()


CHAINS = (MarkovChain, MaxMarkovChain)
pytestmark = pytest.mark.parametrize(
    "kind", [MarkovChain, MaxMarkovChain, MixtureTransition, augmented, blend]
)


def log(text):
    return [part.split() for part in text.split("/")]


def test_a_dead_end_is_unobserved_and_not_absorbing(kind):
    model = kind(1, smoothing=None).fit(log("a b z / a z"))
    assert model.predict_next(["a"]) == {"b": 0.5, "z": 0.5}
    assert model.predict_next(["b"]) == {"z": 1}
    assert model.predict_next(["z"]) == {"a": 0.4, "z": 0.4, "b": 0.2}
    [row] = [row for row in model.table() if not row["observed"]]
    assert row.get("symbol") == "z" or row["history"][-1] == "z"


def test_no_step_crosses_sequences(kind):
    model = kind(1, smoothing=None).fit(log("a b / c d / b a"))
    assert model.predict_next(["b"]) == {"a": 1}


def test_no_step_crosses_a_gap(kind):
    model = kind(1, smoothing=None).fit(["a", None, "b", "a"])
    assert model.symbols_ == ["a", "b"]
    assert model.predict_next(["b"]) == {"a": 1}
    assert model.predict_next([]) == {"a": 1}
    assert model.predict_next(["a"]) == model.predict_next([None]) == {"a": 2 / 3, "b": 1 / 3}


def test_words_for_missing_are_labels_in_a_file(kind):
    Path("log.csv").write_text("case,event\nNA,EU\nNA,NA\nNA,null\nNA,EU\n")
    events = ensue.read("log.csv", symbol="event", sequence="case")
    assert events.names.tolist() == ["NA"]
    model = kind(1, smoothing=None).fit(events)
    assert model.predict([["EU"], ["NA"], ["null"]]).tolist() == ["NA", "null", "EU"]


def test_integers_are_labels(kind):
    model = kind(1, smoothing=None).fit([2, 10, 1, 2, 10])
    assert model.symbols_ == [1, 2, 10]
    assert model.predict_next([2]) == {10: 1}


def test_a_list_of_strings_is_one_sequence(kind):
    model = kind().fit(["go", "stop", "go"])
    assert model.symbols_ == ["go", "stop"]
    assert len(model.log_likelihood(["go", "stop", "go"])) == 1


def test_awkward_labels_are_ordinary(kind):
    kind(1, smoothing=None).fit(Sequences(AWKWARD, ends=True)).save("model")
    assert ensue.load("model").sample(20).tolist() == [*AWKWARD, ensue.END]


def test_a_sequence_shorter_than_the_order_counts(kind):
    model = kind(2, smoothing=None).fit(log("a / a b c"))
    assert model.predict_next(["a", "b"]) == (
        {"c": 1} if kind in CHAINS else pytest.approx({"c": 1})
    )


def test_first_events_are_scored(kind):
    model = kind(5).fit([["a", "b"]] * 50)
    assert model.surprise(["a", "b"]).max() < 0.1
    assert model.surprise(["b", "a"])[0] > 5


def test_a_sample_may_be_shorter_than_the_order(kind):
    assert len(kind(3).fit(log("a b c a b")).sample(2)) == 2


@pytest.mark.parametrize("smoothing", ["auto", None])
def test_an_unseen_context_backs_off(kind, smoothing):
    model = kind(2, smoothing=smoothing).fit(log("a b c"))
    assert model.predict_proba([["c", "a"]]).sum() == pytest.approx(1)
    assert model.predict([["c", "a"]]) == ["b"]


def test_a_new_symbol_is_finite_and_reported(kind):
    model = kind().fit(log("a b a b"))
    assert np.isfinite(model.surprise(log("a q b"))).all()
    assert model.new_symbols(log("a q b")) == {"q": 1}


def test_a_long_sequence_does_not_underflow(kind):
    model = kind(1, smoothing=None).fit(log("a a b b a"))
    [likelihood] = model.log_likelihood(["a", "b"] * 2500)
    assert likelihood == pytest.approx(-3465.0428, abs=1e-4)


def test_memory_follows_the_contexts_seen(kind):
    events = np.random.default_rng(0).integers(500, size=1000)
    kind(5).fit(events)
    tracemalloc.start()
    model = kind(5).fit(events)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    most_bytes, most_parameters = (300, 1) if kind in CHAINS else (2500, 40)
    assert held < most_bytes * len(events)
    assert model.n_parameters_ < most_parameters * len(events)


class Highest:
    def random(self, size):
        return np.full(size, math.nextafter(1, 0))


@pytest.mark.parametrize("length", [100, 100_000])
def test_rounding_never_draws_an_impossible_symbol(kind, length):
    steps = [[first, second] for first in range(10) for second in range(10)]  # ten tenths are < 1
    predictor = kind(1, smoothing=None).fit(Sequences(steps, range(11)))._fitted()
    drawn = set(sample(predictor, predictor.start.copy(), length, Highest()))
    assert drawn == {9} if kind in CHAINS else drawn <= set(range(10))
