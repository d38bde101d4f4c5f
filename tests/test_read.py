import csv
import gzip
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensue
from ensue.errors import DataError

CLEAN = "case,step,at\n1,a,2024-01-13\n2,x,2024-01-02\n1,b,2024-01-14\n"
COLUMNS = {"symbol": "step", "sequence": "case", "time": "at"}


def read(content, **options):
    Path("log").write_bytes(content if isinstance(content, bytes) else content.encode())
    return ensue.read("log", **options)


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode()),
        parquet(pl.read_csv(CLEAN.encode(), try_parse_dates=True)),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("case,step,at", "CASE,Step,At"),
        "case,step,at\n1,b,14/01/2024\n2,x,02/01/2024\n1,a,13/01/2024\n",
        "case,step,at\n1,b,1/14/2024 1:00 PM\n2,x,1/2/2024 9:00 AM\n1,a,1/14/2024 2:00 AM\n",
        "case,step,at\n1,b,10\n2,x,1\n1,a,9.5\n",
        "case,step,at\n1,b,1700000000000000002\n2,x,1\n1,a,1700000000000000001\n",
    ],
    ids=lambda _: "",
)
def test_forms_of_one_file_read_alike(content):
    assert list(read(content, **COLUMNS)) == [["a", "b"], ["x"]]


@given(
    st.lists(
        st.tuples(st.sampled_from("pqr"), st.text('ab ,;"\n=é0', max_size=4), st.integers(0, 3)),
        min_size=1,
    )
)
def test_rows_are_grouped_and_stably_sorted(rows):
    csv.writer(text := io.StringIO()).writerows([("case", "step", "at"), *rows])
    by_time = sorted(rows, key=lambda row: row[2])
    assert list(read(text.getvalue(), **COLUMNS)) == [
        [step.strip() or None for case, step, _ in by_time if case == name]
        for name in dict.fromkeys(case for case, _, _ in rows)
    ]


def test_a_label_is_its_trimmed_text():
    assert read("symbol\n007\n 7\n7 \nNA\nEND\n")[0] == ["007", "7", "7", "NA", "END"]


def test_an_empty_cell_is_a_gap_and_a_blank_row_is_not():
    assert read("symbol,note\na,\n,x\nb,\n,\n\nc,\n")[0] == ["a", None, "b", "c"]


def test_offsets_are_honoured():
    log = read("symbol,time\nB,2024-03-31T03:30+02:00\nA,2024-03-31T01:30+01:00\n")
    assert log[0] == ["A", "B"]
    assert log.times[1] - log.times[0] == 3600


@pytest.mark.parametrize(
    ("early", "late", "time_format"),
    [
        ("2024-04-13 10:00:00.25", "2024-04-13 10:00:00.5", "%Y-%m-%d %H:%M:%S.%f"),
        ("2024-04-13 10:00:00,250", "2024-04-13 10:00:00,500", "%Y-%m-%d %H:%M:%S,%f"),
        ("2024-04-13 10:00:00,250", "2024-04-13 10:00:00,500", None),
        ("2024-04-13T10:00:00.000000001Z", "2024-04-13T10:00:00.000000002Z", None),
    ],
)
def test_fractions_of_a_second_order_events(early, late, time_format):
    log = read(f"symbol;time\nlate;{late}\nearly;{early}\n", time_format=time_format)
    assert log[0] == ["early", "late"]


def test_a_null_in_a_single_column_is_a_gap():
    frame = pl.DataFrame({"symbol": ["a", None, "b"]})
    assert read('symbol\na\n""\n\nb\n')[0] == read(parquet(frame))[0] == ["a", None, "b"]
    for table in frame, frame.to_pandas():
        assert ensue.Sequences.from_frame(table)[0] == ["a", None, "b"]


def test_parquet_and_csv_files_mix():
    pl.DataFrame({"sequence": [1, 1], "symbol": [5, 7]}).write_parquet("one")
    Path("two").write_text("sequence,symbol\n1,5\n")
    assert list(ensue.read(["one", "two"])) == [["5", "7", "5"]]


def test_a_path_is_never_taken_for_a_label():
    with pytest.raises(DataError, match=r"ensue\.read"):
        ensue.MarkovChain().fit("log.csv")
    with pytest.raises(FileNotFoundError):
        ensue.count(["monday.csv", "tuesday.csv"])
    with pytest.raises(DataError, match="from_frame"):
        ensue.read(pl.DataFrame({"symbol": ["a"]}))


def test_ambiguous_dates_need_a_format():
    content = "symbol,time\nA,03/04/2024\nB,05/04/2024\n"
    with pytest.raises(DataError, match=r"day and month are ambiguous.*time_format="):
        read(content)
    log = read(content, time_format="%d/%m/%Y")
    assert log.times[1] - log.times[0] == 2 * 86400


def test_columns_named_after_their_role_need_no_naming():
    content = "sequence,symbol\n1,a\n2,b\n"
    assert list(read(content)) == list(read(content, symbol="symbol")) == [["a"], ["b"]]
    assert list(read(content, sequence="")) == [["a", "b"]]


def test_several_files_share_cases_or_are_a_sequence_each():
    Path("one").write_text("case,step\n1,a\n2,x\n")
    Path("two").write_text("Step,Case\nb,1\n")
    assert list(ensue.read(["one", "two"], "step", "case")) == [["a", "b"], ["x"]]
    assert list(ensue.read(["one", "two"], "step")) == [["a", "x"], ["b"]]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "the file is empty"),
        ("symbol\n", {}, "no events"),
        (CLEAN, {"symbol": "event"}, "no column 'event'; the header has 'case', 'step', 'at'"),
        (CLEAN, {}, "name the column of events"),
        (CLEAN, {"symbol": "step", "time": "step"}, "different columns"),
        ("step,step\na,b\n", {"symbol": "step"}, "several columns"),
        ("a\nb\na\n", {}, "looks like an event"),
        (CLEAN + "\n,c,2024-01-15\n", COLUMNS, "data row 5 belongs to no sequence"),
        (CLEAN + "1,c,\n", COLUMNS, "data row 4 has no time"),
        (CLEAN + "1,c,soon\n", COLUMNS, "cannot read 'soon'"),
        (CLEAN + "1,c,d,2024-01-15\n", COLUMNS, "more cells than the header"),
        ("symbol,note\na,b,c\n", {}, "more cells than the header"),
        ('symbol,note\na,b\n5" disk,c\nd,e\n', {}, "quotes"),
        ("My export\nsymbol\na\n", {}, "event or a title"),
        ("<?xml version='1.0'?>\n<log>\n", {}, "event or a title"),
        ("symbol\na\n".encode("utf-16-le"), {}, "UTF-16"),
        ("symbol,time\na,13/04/24\n", {"time_format": "%d/%m/%Y"}, "cannot read '13/04/24'"),
        ("symbol,time\na,10:00 EST\n", {"time_format": "%H:%M %Z"}, "%Z is ambiguous"),
        (b"symbol\ncaf\xe9\n", {}, "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], COLUMNS, "cannot be read"),
        (b"PAR1 and no more", {}, "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, options, cause):
    with pytest.raises(DataError, match=cause):
        read(content, **options)
