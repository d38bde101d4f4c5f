"""Learning from a stream is the same as learning in a batch, wherever it is interrupted."""

import math
import pickle
import threading
import tracemalloc
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import logs, story
from workloads import RandomProcess, synthetic

import ensue
from ensue import END, AugmentedMarkovModel, Blend, Sequences
from ensue.errors import DataError, NotFittedError, SettingError

AUGMENTED = [AugmentedMarkovModel, partial(AugmentedMarkovModel, "binomial")]


@pytest.fixture(params=[*AUGMENTED, Blend], ids=["sequential", "binomial", "blend"])
def make(request):
    return request.param


def everything(model):
    probe = [model.symbols_[n % 3 % len(model.symbols_)] for n in range(9)]
    probe = [symbol for symbol in probe if symbol is not END]
    parts = [name for name in ("table", "links", "two_links", "splits") if hasattr(model, name)]
    tables = [getattr(model, name)() for name in parts]
    return model.symbols_, tables, model.surprise(probe).tolist(), model.sample(40, seed=0).tolist()


def feed(stream, events):
    return [stream.end() if symbol == "/" else stream.observe(symbol) for symbol in events]


@given(log=logs("dcba"), repeats=st.sampled_from([1, 15]), cut=st.floats(0, 1))
@settings(max_examples=30)
def test_a_stream_that_is_saved_and_resumed_equals_a_fit(make, log, repeats, cut):
    events = [symbol for sequence in log * repeats for symbol in (*sequence, "/")][:-1]
    unbroken, first = make(), make()
    expected = feed(unbroken.stream(learn=True), events)
    assert everything(unbroken) == everything(make().fit(log * repeats))
    cut = max(
        int(cut * len(events)), 1 + min(n for n, s in enumerate(events) if s not in (None, "/"))
    )
    bits = feed(first.stream(learn=True), events[:cut])
    first.save("model")
    resumed = ensue.load("model")
    assert bits + feed(resumed.stream(learn=True), events[cut:]) == expected
    assert everything(resumed) == everything(unbroken)


def test_a_long_timed_stream_with_many_new_symbols_equals_a_fit(make):
    random = np.random.default_rng(0)
    events = np.repeat(synthetic(15_000, 300), random.geometric(0.7, 15_000))
    rows = {"sequence": np.arange(len(events)) // 700, "symbol": events}
    frame = pl.DataFrame(rows | {"time": random.exponential(size=len(events)).cumsum()})
    model = make()
    stream, sequence = model.stream(learn=True), 0
    for n, (case, symbol, time) in enumerate(frame.iter_rows()):
        if case != sequence:
            stream.observe(END)
        if n % 5001 == 5000:
            model, stream = pickle.loads(pickle.dumps((model, stream)))
        stream.observe(symbol, time)
        sequence = case
    stream.end()
    assert everything(model) == everything(make().fit(Sequences.from_frame(frame, ends=True)))


@pytest.mark.parametrize(
    "model", [AugmentedMarkovModel(), AugmentedMarkovModel(smoothing=None), Blend()]
)
def test_each_answer_is_that_of_the_model_so_far(model):
    model.fit(["a"])
    stream = model.stream(learn=True)
    for events in [*story(60), ["c", "new", "new", None, "a", "a", "A"]]:
        for n, symbol in enumerate(events):
            assert stream.predict(3) == pytest.approx(model.predict_next(events[:n], 3))
            expected = model.surprise(events[: n + 1])[-1] if symbol else 0
            assert stream.observe(symbol) == pytest.approx(expected)
        stream.end()
    assert isinstance(model, Blend) or model.splits()


def test_predicting_among_labels_that_keep_arriving(make):
    model = make()
    stream, events = model.stream(learn=True), synthetic(3000, 500).tolist()
    for symbol in events:
        stream.observe(symbol)
        likeliest = stream.predict(1)
    assert likeliest == pytest.approx(model.predict_next(events, 1), abs=0.02)
    assert everything(model) == everything(make().fit(events))


def test_an_unfitted_model_is_fitted_by_its_first_event(make):
    model = make()
    stream = model.stream(learn=True)
    assert (stream.predict(), stream.observe(None), stream.end()) == ({}, 0, 0)
    with pytest.raises(NotFittedError):
        model.predict_next([])
    assert stream.observe("a") == 0
    assert model.symbols_ == ["a"]
    assert AugmentedMarkovModel(smoothing=None).stream(learn=True).observe("a") == math.inf


def test_a_refused_label_changes_nothing(make):
    fresh = make().stream(learn=True)
    with pytest.raises(DataError, match="mixed types"):
        feed(fresh, [1, 2, "x"])
    model = make().fit([1, 2, 1])
    stream, before = model.stream(learn=True), everything(model)
    for bad in "x", [1], b"1":
        with pytest.raises(DataError):
            stream.observe(bad)
    assert everything(model) == before
    feed(stream, ["2", np.int8(7), "7", 2.0])
    assert everything(model) == everything(make().fit([[1, 2, 1], [2, 7, 7, 2]]))
    closed = make().fit(Sequences([1], alphabet=[1, 2])).stream(learn=True)
    assert closed.observe(2) < math.inf
    with pytest.raises(DataError, match="closed alphabet"):
        closed.observe(3)


def test_a_model_learns_from_one_stream_at_a_time(make):
    model = make().fit([*"ab"])
    watcher, unchanged = model.stream(), feed(model.stream(), "abc")
    for take_over in partial(model.stream, learn=True), partial(model.partial_fit, [*"ba"]):
        stream = model.stream(learn=True)
        stream.observe("c")
        take_over()
        for use in partial(stream.observe, "a"), stream.predict, stream.end:
            with pytest.raises(ensue.EnsueError, match="one at a time"):
                use()
    assert everything(model) == everything(make().fit([[*"ab"], [*"cc"], [*"ba"]]))
    assert feed(watcher, "abc") == unchanged


@pytest.mark.parametrize("make", AUGMENTED)
def test_the_rules_cannot_change_under_what_was_learned(make):
    model = make().fit([*"ab"]).set_params(dwell="geometric")
    for learn_more in partial(model.stream, learn=True), partial(model.partial_fit, ["a"]):
        with pytest.raises(SettingError, match="dwell has changed"):
            learn_more()


def test_another_thread_may_save_while_a_stream_learns(make):
    model = make().fit([0])
    events = synthetic(10_000, 50).tolist()
    feeder = threading.Thread(target=feed, args=(model.stream(learn=True), events))
    feeder.start()
    while feeder.is_alive():
        model.save("model")
        assert ensue.load("model").symbols_
    assert everything(model) == everything(make().fit([[0], events]))


def test_memory_does_not_grow_with_the_stream():
    process = RandomProcess(5, 2, loops=True)
    ledgers = (
        AugmentedMarkovModel().fit(process.run(n))._census().learner.ledger
        for n in (500_000, 5_000_000)
    )
    fewer, more = (len(ledger.cells.filled) for ledger in ledgers)
    assert more < 1.3 * fewer


@pytest.mark.parametrize("make", AUGMENTED)
def test_ten_thousand_symbols_need_no_table_of_states_by_symbols(make):
    events = synthetic(50_000, 10_000)
    make().fit(events[:100]).predict_top([[1]])
    tracemalloc.start()
    model = make().fit(events)
    model.predict_top(events[:1000, None])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert model.n_states_ >= 10_000
    assert peak < 80e6  # a byte for each state and symbol would be 100 MB
