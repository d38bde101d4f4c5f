from pathlib import Path

import numpy as np
import oracles
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs, story

import ensue
from ensue import MarkovChain, MaxMarkovChain, count
from ensue.errors import DataError, SettingError


@given(logs(), st.sampled_from([0, 1, 2, 3, 21, 64]))
def test_counts_match_a_plain_tally(log, order):
    assert count(log, order).to_dict() == oracles.windows(log, order)


@pytest.mark.parametrize(
    ("n_symbols", "order"), [(3, 0), (5, 2), (3000, 2), (3000, 6), (100_000, 3), (2, 40)]
)
def test_large_inputs_match_a_plain_tally(n_symbols, order):
    random = np.random.default_rng(0)
    events = (random.zipf(1.2, 300_000) % n_symbols).astype(object)
    events[random.random(len(events)) < 0.01] = None
    log = [part.tolist() for part in np.split(events, [0, 5, 5, 32_768, 262_143])]
    counts = count(log, order)
    assert counts.to_dict() == oracles.windows(log, order)
    assert np.array_equal((counts + counts).windows.counts, 2 * counts.windows.counts)


@given(logs("abc"), logs("bcde"), st.integers(0, 4))
def test_counts_add_up_and_shorten(first, second, order):
    total = sum([count(first, 4), count(second, 4)])
    assert total.shorten(order).to_dict() == oracles.windows(first + second, order)


def test_files_and_tables_are_counted_like_lists():
    frame = pl.DataFrame({"case": [1, 1, 2], "step": ["a", "b", "a"]})
    frame.write_csv("log.csv")
    expected = count([["a", "b"], ["a"]], 2, ends=True).to_dict()
    for source in frame, "log.csv", ["log.csv"], Path("log.csv"):
        assert count(source, 2, symbol="step", sequence="case", ends=True).to_dict() == expected


@pytest.mark.parametrize("kind", [MarkovChain, MaxMarkovChain])
def test_models_fit_from_counts_of_their_order_or_higher(kind):
    log = story()
    assert kind(2).fit(count(log, 4)).score(log) == kind(2).fit(log).score(log)
    with pytest.raises(SettingError, match="too short for order 3"):
        kind(3).fit(count(log, 2))


@pytest.mark.parametrize("kind", [MarkovChain, MaxMarkovChain])
def test_counts_past_32_bits_stay_exact(kind):
    log = story()
    counts = count(log, 2)
    for _ in range(32):
        counts += counts
    assert counts.n_events == ensue.Sequences(log).n_events << 32
    many, few = (kind(2, smoothing=None).fit(data).surprise(log) for data in (counts, log))
    assert many == pytest.approx(few)


def test_unlike_counts_do_not_add():
    with pytest.raises(SettingError, match="orders 1 and 2"):
        count([1], 1) + count([1], 2)
    with pytest.raises(DataError, match="ends"):
        count([1]) + count([1], ends=True)
