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
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r", 2),
        CLEAN.replace("\n", ",\n").replace("at,", "at"),
        CLEAN.replace(",a,", ', "a",'),
        "Tickets, March; all teams\n\n" + CLEAN,
        "step\nExported by,me\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("at\n", "at\n(id),(name),(UTC)\n"),
        CLEAN.replace("at\n", "at\nTicker,X,X\nDate,,\n"),
        CLEAN.replace("2,x", "case,step,at\n2,x"),
        "case,step,at\n1,b,14 Jan 2024\n2,x,2 Jan 2024\n1,a,13 Jan 2024\n",
        'case,step,at\n1,b,"February 1, 2024"\n2,x,"Jan 2, 2024"\n1,a,"January 13, 2024"\n',
        "case,step,at\n1,b,14/Jan/2024:10:00:00 -0700\n2,x,02/Jan/2024:10:00:00 +0000\n"
        "1,a,14/Jan/2024:11:00:00 +0000\n",
        "case,step,at\n1,b,2024-01-13 09:00\n2,x,2024-01-02T09:00:00.5\n1,a,2024-01-13\n",
        "case;step;at\n1;b;1.000,5\n2;x;1\n1;a;9,5\n",
        "case,step,at\n1,b,10\n2,x,1\n1,a,9.5\n",
        "case,step,at\n1,b,1700000000000000002\n2,x,1700000000000000000\n1,a,1700000000000000001\n",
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


@pytest.mark.parametrize(
    ("early", "late", "time_format"),
    [
        ("1705104000", "1705190400", None),
        ("1705104000.0", "1705190400.0", None),
        ("1705104000000", "1705190400000", None),
        ("1705104000000000", "1705190400000000", None),
        ("1705104000000000000", "1705190400000000000", None),
        ("20240113", "20240114", None),
        ("20240113000000", "20240114000000", None),
        ("45304", "45305", "excel"),
        ("Sat, 13 Jan 2024 00:00:00 GMT", "Sun, 14 Jan 2024 00:00:00 GMT", None),
        ("13.01.2024 12:00 AM", "14.01.2024 12:00 AM", None),
        ("2024-01-13 01:00:00+01", "2024-01-13 19:00:00-0500", None),
    ],
)
def test_times_are_the_same_seconds_however_they_are_spelled(early, late, time_format):
    log = read(f"symbol;time\nb;{late}\na;{early}\n", time_format=time_format)
    assert log.times.tolist() == [1705104000, 1705190400]


def test_each_file_may_have_its_own_format_and_one_settles_another():
    Path("one").write_text("symbol,time\nb,03/04/2024\n")
    Path("two").write_text("symbol,time\nc,13/04/2024\n")
    Path("three").write_text("symbol,time\na,2024-03-20\n")
    times = ensue.read(["one", "two", "three"]).times
    assert ((times - times[2]) / 86400).tolist() == [14, 24, 0]


def test_two_columns_can_make_one():
    content = "day,clock,step,stage\n2024-01-13,10:00,a,end\n2024-01-13,09:00,a,begin\n"
    assert read(content, symbol="step+stage", time="day+clock")[0] == ["a begin", "a end"]


def test_a_file_with_its_newest_row_first_is_the_clean_one_with_its_ties():
    rows = ["p,a,1", "p,b,1", "q,x,2", "p,c,3", "q,y,4", "p,d,5"]
    clean, backwards = (read("\n".join(["sequence,symbol,time", *r])) for r in (rows, rows[::-1]))
    assert list(backwards) == list(clean) == [list("abcd"), list("xy")]
    assert backwards.names.tolist() == ["p", "q"]
    assert backwards.account.guesses["newest_first"] == "True"
    assert ensue.read("log", newest_first=False)[0] == list("bacd")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
@pytest.mark.parametrize("n_plain", [0, 300_000])
def test_accents_survive_each_encoding_however_late_they_come(encoding, n_plain):
    log = read(("symbol\n" + "open\n" * n_plain + "Prüfung €\nAño\n").encode(encoding))
    assert log[0][n_plain:] == ["Prüfung €", "Año"]


def test_options_override_guesses():
    content = "Отчёт\nx y\nдым;нет 1\n".encode("cp1251")
    assert read(content, symbol="x", encoding="cp1251", separator=" ", header=2)[0] == ["дым;нет"]
    assert read("a\nb\na\n", header=0)[0] == ["a", "b", "a"]
    assert read('symbol,time\nb,"1,250"\na,2\n', decimal=".")[0] == ["a", "b"]


def test_the_account_names_every_row_that_is_left_out():
    content = 'Title\ncase;step;at\n1;"a\nb";1\n\n1;c;1\n;d;2\ncase;step;at\n2;;3\n2;e;\n'
    account = read(content, **COLUMNS, skip_incomplete=True).account
    assert [(part.reason, part.lines.tolist()) for part in account.left_out] == [
        ("above the header", [1]),
        ("blank", [5]),
        ("the header again", [8]),
        ("no sequence", [7]),
        ("no time", [10]),
    ]
    assert account.summary()[:2] == [
        "read 3 rows: 2 sequences, 2 events, 2 symbols, 1 gap, 1 tied time",
        "guessed separator ';', header on line 2",
    ]


def test_labels_that_look_alike_stay_apart_and_are_pointed_out(caplog):
    log = read("sequence,symbol\nA1,Open\na1,open\nA1,cafe\u0301\nA1,caf\u00e9\n")
    assert log.symbols == ["Open", "café", "open"]
    assert "'Open' and 'open'" in caplog.text
    assert "'A1' and 'a1'" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "warning"),
    [
        ("login\nview\nbuy\n", {}, "'login', is not read as an event"),
        ('symbol,note\na,"\nb,"\nc,x\n', {}, "line 2: a quoted cell runs over lines"),
        ("sequence,symbol\n1.23457E+15,a\n", {}, "cut ids short"),
        ("sequence,symbol\n1,a\n(1 row affected)\n", {}, "no event in 1 sequence"),
        ("time,x\n1,5\n1,900\n2,6\n", {"symbol": "x", "cuts": [0]}, "several series"),
    ],
)
def test_a_doubtful_file_is_pointed_out(content, options, warning, caplog):
    read(content, **options)
    assert warning in caplog.text


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("ensue.data.formats.content.MAX_LINE", 1 << 20)
    for content in b"a" * (4 << 20), gzip.compress(b"a" * (4 << 20)):
        with pytest.raises(DataError, match="longer than the limit"):
            read(content)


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
        (CLEAN + "\n,c,2024-01-15\n", COLUMNS, "line 6 belongs to no sequence"),
        (CLEAN + "1,c,\n", COLUMNS, "line 5 has no time"),
        (CLEAN + "1,c,soon\n", COLUMNS, "line 5 has 'soon' in column 'at'"),
        (CLEAN + "1,c,d,2024-01-15\n", COLUMNS, "line 5 has more cells than the header"),
        ("symbol,note\na,b,c\n", {}, "more cells than the header"),
        ('symbol,note\na,b\n"5 disk,c\nd,e\n', {}, "quotes from line 3"),
        ('symbol,note\n"a,b\nc,d\n"e",f\n', {}, "quotes from line 2"),
        ("My export\nstep\na\n", {}, "event or a title"),
        ("<?xml version='1.0'?>\n<log>\n", {}, "not whole XML"),
        (bytes(range(256)) * 9, {}, "not text"),
        ("symbol,time\na,13/04/24\n", {"time_format": "%d/%m/%Y"}, "has '13/04/24'"),
        ("symbol,time\na,10:00 EST\n", {"time_format": "%H:%M %Z"}, "%Z is ambiguous"),
        (b"symbol\ncaf\xe9\n", {"encoding": "utf8"}, "line 2 is not utf-8"),
        ("symbol,time\na,2024-01-13 10:00\nb,2024-01-13 11:00Z\n", {}, "line 3 has"),
        ("symbol,time\na,2024-01-13\nb,14/01/2024\n", {}, "line 3 has"),
        (
            "symbol,time\na,1700000000\nb,1700000001000\n",
            {},
            "line 2 has the time 1700000000, among epoch times in ms",
        ),
        ('symbol,time\na,"1,250"\nb,"2,500"\n', {}, "decimal mark is ambiguous"),
        ('symbol,note,time\na,"x\ny",1\n\nb,,\n', {}, "line 5 has no time"),
        (
            "step,at\nb,2024-01-14\na,2024-01-13\n",
            {"symbol": "step"},
            "order of the dates in column 'at'",
        ),
        ("symbol,time\na,45000.5\n", {"session_gap": "1h"}, "spreadsheet's day numbers"),
        ("symbol\na\n", {"session_gap": "1h"}, "needs times"),
        ("symbol,time\na,0\nb,1704067200000\nc,1704067205000\n", {}, "line 2 has the time 0"),
        ("symbol;time\na;998\nb;1.002\n", {}, "decimal mark is ambiguous"),
        ("symbol,time\na,12.2023\nb,01.2024\n", {}, "may be a month"),
        ("symbol,time\na,01/13/2024\n", {"date_order": "dmy"}, "cannot be read as %d/%m/%Y"),
        ("symbol\nGröße\n".encode() + b"caf\xe9\n", {}, "line 3 is not utf-8"),
        ("note,symbol,more\nx,a,\nhello, world,b,\n", {}, "line 3 has more cells"),
        ("a > b\na > c\n", {"shape": "paths"}, "looks like a path"),
        ('{"symbol": "a", "time": [1]}', {}, "type does not suit"),
        ("symbol\na\n", {"header": 7}, "no row begins on line 7"),
        ("who,t1,t2\nann,a,b\nbob,b,a\n", {"shape": "wide"}, "may name the rows"),
        ("a,b,a\nb,a,b\n", {"shape": "wide"}, "header looks like a sequence"),
        ("path,count\na > b,1.5\n", {"shape": "paths"}, "line 2 needs a whole number"),
        ("path,count\na > b,1e12\n", {"shape": "paths"}, "the limit is"),
        ('{"symbol": "a"}\n\n{"symbol": }\n', {}, "line 3 is not JSON"),
        ('{"symbol": "a"}\n' * 2000 + "{oops}", {}, "line 2001 is not JSON"),
        ('[{"symbol": "a"}]', {}, "one JSON array"),
        ('{"symbol":' + "[" * 10**6, {}, "nested deeper"),
        ("<log><trace><event>" + "<list>" * 10**6, {}, "nested deeper"),
        ('<!DOCTYPE log [<!ENTITY a SYSTEM "log">]><log>&a;</log>', {}, "DOCTYPE"),
        ("<?xml version='1.0'?><html/>", {}, "not XES"),
        (b"PK\x03\x04 and no more", {}, "cannot be read"),
        (gzip.compress(CLEAN.encode())[:-12], COLUMNS, "cannot be read"),
        (b"PAR1 and no more", {}, "cannot be read"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_cannot_be_read_names_the_cause(content, options, cause):
    with pytest.raises(DataError, match=cause):
        read(content, **options)
