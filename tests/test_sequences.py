import math
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs

from ensue import END, MarkovChain, Sequences
from ensue.errors import DataError

CONTAINERS = [list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, pd.Categorical]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "labels", [[7, -2, 7, 10**12], [3, 1, 3], ["b", "a", "b"], [0.5, 2.0], [True]]
)
def test_any_container_holds_one_sequence_or_many(container, labels):
    assert repr(list(Sequences(container(labels)))) == repr([labels])
    assert list(Sequences([container(labels), container(labels[:1])])) == [labels, labels[:1]]


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 2],
        [1, math.nan, 2],
        [1, pd.NA, 2],
        np.array([1, np.nan, 2]),
        np.ma.masked_equal([1, 0, 2], 0),
        pd.Series([1, None, 2], dtype="Int64"),
        pl.Series([1, None, 2]),
        pa.array([1, None, 2]),
    ],
)
def test_missing_values_are_gaps(data):
    log = Sequences(data)
    assert (log[0], log.symbols, log.n_events) == ([1, None, 2], [1, 2], 2)


@given(logs(), st.booleans())
def test_events_come_back(log, ends):
    sequences = Sequences(log, ends=ends)
    assert list(sequences) == [events + [END] * ends for events in log]
    assert list(Sequences(list(sequences), ends=ends)) == list(sequences)
    assert sequences.lengths.tolist() == [len(s) - s.count(None) + ends for s in log]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_integers_of_any_width_keep_their_values(dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.max, limits.min, 5, limits.max], dtype)
    assert Sequences(values)[0] == values.tolist()


def test_a_label_that_first_occurs_late_is_found():
    values = np.zeros(1_000_000, int)
    values[-1] = 9
    assert Sequences(values).symbols == [0, 9]


def test_a_string_is_one_label():
    assert list(Sequences("abc")) == [["abc"]]


def test_the_rows_of_an_array_are_sequences_and_padding_is_no_gap():
    rows = np.array([[1, np.nan, 2, np.nan], [3, 3, 3, 3]])
    assert list(Sequences(rows, ends=True)) == [[1, None, 2, END], [3, 3, 3, 3, END]]


@pytest.mark.parametrize(
    "ordered", [["1", "2", "10"], ["-2", "-1", "0.5", "3"], ["007", "7", "s1", "s2", "s10"]]
)
def test_text_is_in_natural_order(ordered):
    assert Sequences(ordered[::-1]).symbols == ordered


def test_a_subset_keeps_ends_but_not_the_labels_of_the_rest():
    log = Sequences([["a"], ["b", "c"], ["d"]], ends=True)
    assert log[[2, 0]].symbols == ["a", "d", END]
    assert list(log[1:]) == [["b", "c", END], ["d", END]]
    assert Sequences(log, alphabet=[*"abcde"])[:1].symbols == [*"abcde", END]


def test_blocks_keep_every_event_and_claim_no_false_start():
    blocks = Sequences([[1, 2, 3], [4]], ends=True).blocks(2)
    assert list(blocks) == [[1, 2], [None, 3, END], [4, END]]


def test_numbers_and_their_text_are_recognised_as_each_other():
    numbers, text = MarkovChain().fit([5, 7, 5, 7]), MarkovChain().fit(["5", "7", "5", "7"])
    assert numbers.surprise(["5", "7.0"]).tolist() == text.surprise([5, 7.0]).tolist()
    assert numbers.new_symbols(["5", "007"]) == {"007": 1}
    assert numbers.partial_fit(["9", "5"]).symbols_ == [5, 7, 9]
    assert MarkovChain().fit(["1.0", "2.5"]).new_symbols([1, 3]) == {3: 1}
    assert MarkovChain().fit([1, 2]).partial_fit([2.5, 1]).symbols_ == [1, 2, 2.5]
    with pytest.raises(DataError, match="mixed types"):
        numbers.partial_fit(["nine"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (["a", END, "b"], "END is followed"),
        ([1, True], "mixed types"),
        (pd.Series(["a", ["b"]]), "must be text"),
        ([b"a"], "is a bytes"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (pd.DataFrame({"a": [1]}), "from_frame"),
        (np.array(["2020-01-01"], "M8[ns]"), "is a datetime64"),
    ],
)
def test_bad_data_is_named(data, cause):
    with pytest.raises(DataError, match=cause):
        Sequences(data)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_table_is_grouped_and_sorted(table):
    days = [datetime(2024, 1, day, tzinfo=UTC) for day in (3, 5, 1, 2, 1)]
    columns = {"case": [9, 4, 9, 9, 9, None], "step": ["C", "X", "B", None, "A", None]}
    log = Sequences.from_frame(table(columns | {"at": [*days, None]}), "step", "case", "at")
    assert list(log) == [["B", "A", None, "C"], ["X"]]
    assert log.names.tolist() == [9, 4]
    assert log.times.tolist() == sorted(day.timestamp() for day in days)
    assert log[1:].times.tolist() == [days[1].timestamp()]
