"""Random sequences, written in each shape and format by other means, read back the same."""

import csv
import datetime
import gzip
import io
import json
import unicodedata
from pathlib import Path
from xml.sax.saxutils import quoteattr

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import AWKWARD, needs_real_data
from workloads import real_path

import ensue
from ensue.cli import run
from ensue.errors import DataError

TRICKY = [*AWKWARD, "007", "NA", "null", "1.0", "a;b", "a|b", "it's", "x\ny", "-1", "@x", "été"]
LOGS = st.lists(st.lists(st.sampled_from(TRICKY), min_size=1, max_size=6), min_size=1, max_size=5)
FEW = settings(max_examples=15)


def delimited(separator=",", encoding="utf-8", end="\n"):
    def write(rows):
        csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end).writerows(rows)
        return text.getvalue().encode(encoding)

    return write


def records(rows):
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def json_lines(rows):
    return "\n".join(map(json.dumps, records(rows))).encode()


def parquet(rows):
    pl.DataFrame(records(rows), infer_schema_length=None).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(*sheets):
    options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


FORMATS = {
    "csv": delimited(),
    "tsv": delimited("\t", "utf-16", "\r\n"),
    "european": delimited(";", "cp1252", "\r\n"),
    "gzip": lambda rows: gzip.compress(delimited()(rows)),
    "jsonl": json_lines,
    "parquet": parquet,
    "xlsx": workbook,
}


def read(content, **options):
    Path("log").write_bytes(content if isinstance(content, bytes) else content.encode())
    return ensue.read("log", **options)


@pytest.mark.parametrize("format", FORMATS)
@FEW
@given(log=LOGS, random=st.randoms(use_true_random=False))
def test_long_tables(format, log, random):
    rows = [
        [f"c{n}", step, f"2024-01-13 10:0{minute}"]
        for n, events in enumerate(log)
        for minute, step in enumerate(events)
    ]
    random.shuffle(rows)
    found = read(FORMATS[format]([["sequence", "symbol", "time"], *rows]))
    assert dict(zip(found.names, found, strict=True)) == {f"c{n}": e for n, e in enumerate(log)}


@pytest.mark.parametrize("format", FORMATS)
@FEW
@given(log=LOGS)
def test_wide_tables(format, log):
    header = ["id", *(f"t{n}" for n in range(max(map(len, log))))]
    rows = [[n, *events] for n, events in enumerate(log)]
    assert list(read(FORMATS[format]([header, *rows]), shape="wide")) == log


@pytest.mark.parametrize("format", FORMATS)
@FEW
@given(log=LOGS)
def test_paths_with_counts(format, log):
    rows = [[" -> ".join(events), n + 1] for n, events in enumerate(log)]
    options = {"shape": "paths", "symbol": "path", "count": "n", "between": "->"}
    found = read(FORMATS[format]([["path", "n"], *rows]), **options)
    assert list(found) == [events for n, events in enumerate(log) for _ in range(n + 1)]


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"tsv", "european"}))
@FEW
@given(log=LOGS)
def test_a_single_column(format, log):
    assert list(read(FORMATS[format]([["symbol"], *zip(log[0])]))) == log[:1]


@given(LOGS)
def test_lists_and_xes(log):
    assert list(read("\n".join(map(json.dumps, log)))) == log
    assert list(read(parquet([["symbol"], *zip(log)]))) == log
    event = (
        '<event><string key="concept:name" value={}><string key="concept:name"/></string></event>'
    )
    traces = ["".join(event.format(quoteattr(step)) for step in events) for events in log]
    xes = "<log>" + "".join(f"<trace>{trace}</trace>" for trace in traces) + "</log>"
    assert list(read(xes)) == list(read(gzip.compress(xes.encode()))) == log


@given(
    st.lists(st.text("ab<é{1", min_size=1), min_size=1), st.sampled_from([" ", ", ", " > ", "\t"])
)
def test_lines_of_tokens_or_characters(words, between):
    assert list(read("\r\n\n".join(words), shape="characters")) == list(map(list, words))
    assert list(read("\n".join(map(between.join, words)), shape="lines")) == list(map(list, words))


@given(st.lists(st.text("'=+-@1a,\"é\n", min_size=1, max_size=4), min_size=1))
def test_our_csv_is_no_formula_and_reads_back_unchanged(texts):
    labels = [unicodedata.normalize("NFC", text.strip()) or "a" for text in texts]
    Path("log").write_bytes(parquet([["sequence", "symbol"], *zip(labels, labels, strict=True)]))
    assert run(["read", "log", "-o", "out.csv"]) == 0
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        for cell in (cell for row in csv.reader(file) for cell in row):
            assert cell[0] not in "=+-@" or cell.strip("1") in "+-"
    before, after = ensue.read("log"), ensue.read("out.csv")
    assert (list(after), after.names.tolist()) == (list(before), before.names.tolist())


def test_wide_rows_have_gaps_inside_and_none_at_the_end():
    content = "who,age,Jan,Feb,Mar\nann,30,a,,b\nbob,41,b,,\n"
    log = read(content, shape="wide", sequence="who", symbol="Jan..Mar")
    assert (list(log), log.names.tolist()) == ([["a", None, "b"], ["b"]], ["ann", "bob"])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("path;count\na > b;1.000\nTotal;1.000\n", {"shape": "paths"}, [["a", "b"]] * 1000),
        ("t2,id,t3\na,1,b\nc,2,\n", {"shape": "wide"}, [["a", "b"], ["c"]]),
        (
            "path\nPaid Ad > Shop\nPaid Ad\nPaid Ad\n",
            {"shape": "paths"},
            [["Paid Ad", "Shop"], ["Paid Ad"], ["Paid Ad"]],
        ),
        ("path\n\"['a, b', 'c']\"\n[d]\n", {"shape": "paths"}, [["a, b", "c"], ["d"]]),
        ("path,count\na => b,1\n,1\n", {"shape": "paths"}, [["a", "b"]]),
        ("title\na b", {"shape": "characters", "header": 1}, [["a", " ", "b"]]),
        ("word\nthe\nsymbol\nis\n\x1a", {"header": 1}, [["the", "symbol", "is"]]),
        ("w1,w2\na,b\nd,time\n", {"shape": "wide", "sequence": ""}, [["a", "b"], ["d", "time"]]),
        ("sequence,symbol\n---,---\nTotal,a\nTotal,b\n", {}, [["a", "b"]]),
        ("sequence,symbol\n" + "1,a\n" * 20_000 + '1, "b"\n', {}, [["a"] * 20_000 + ["b"]]),
        (
            '{"symbol": "a", "x": {}, "y": [{"z": 1}], "w": 1}\n' * 1001
            + '{"symbol": "b", "w": {"v": 1}}',
            {},
            [["a"] * 1001 + ["b"]],
        ),
        ("symbol,time\nb,10:30:00\na,09:00:00\n", {"time_format": "%H:%M:%S"}, [["a", "b"]]),
        (
            "symbol,time\nb,9999-12-31 23:59:59.9999999\na,2024-01-02 00:00:00.1234567\n",
            {},
            [["a", "b"]],
        ),
        (
            "symbol,time\nb,1/31/2024 1:00\u202fPM\nx,NA\na,1/31/2024 2:00\u202fAM\n",
            {"skip_incomplete": True},
            [["a", "b"]],
        ),
        (
            "symbol,d,c\nb,2024-01-01 00:00:00,1899-12-31 10:00:00\n"
            "a,2024-01-01 00:00:00,1899-12-31 09:00:00\n",
            {"time": "d+c"},
            [["a", "b"]],
        ),
        (
            "<?xml version='1.0' encoding='ISO-8859-2'?><log><trace><event>"
            "<string key='concept:name' value='Łódź'/></event></trace></log>".encode("iso-8859-2"),
            {},
            [["Łódź"]],
        ),
        ("sequence,symbol,cost\n1,Total,2\nTotal,,2\n", {}, [["Total"]]),
        ("sep=,\nstep\na\tb\nc\nd\n", {}, [["a\tb", "c", "d"]]),
        ("ts,x\n3,1\n2,5\n1,4\nSum,10\n", {"symbol": "x", "cuts": [0]}, [[1, -1]]),
    ],
    ids=lambda _: "",
)
def test_odd_files_give_their_events_and_no_others(content, options, expected):
    assert list(read(content, **options)) == expected


@pytest.mark.parametrize(
    ("first", "options", "later", "expected"),
    [
        (",t1,t2\n0,a,b\n1,a,b\n", {"shape": "wide"}, ",t1,t2\n0,b,a\n", ["b", "a"]),
        ("path\nHome Page > Cart\n", {"shape": "paths"}, "path\nHome Page\n", ["Home Page"]),
        ("x;time\n1.250,5;1\n2;2\n", {"symbol": "x", "cuts": [0]}, "x;time\n998;1\n1.250;2\n", [1]),
        ("symbol,time\nd,4\nc,3\nb,2\na,1\n", {}, "symbol,time\nb,5\na,5\n", ["a", "b"]),
        ("symbol,time\nd,4\nc,3\nb,2\na,1\n", {}, "symbol,time\na,5\nb,5\nc,6\n", ["a", "b", "c"]),
        ("symbol\nдым\n".encode("cp1251"), {"encoding": "cp1251"}, "symbol\nдым\n", ["дым"]),
        (
            "symbol\nдым\n".encode("cp1251"),
            {"encoding": "cp1251"},
            "symbol\nдым\n".encode("cp1251"),
            ["дым"],
        ),
    ],
    ids=lambda _: "",
)
def test_a_models_habits_settle_only_what_a_file_leaves_open(first, options, later, expected):
    ensue.MarkovChain().fit(read(first, **options)).save("model")
    assert list(read(later, like=ensue.load("model"))) == [expected]


def test_an_order_of_day_and_month_holds_only_for_its_own_spelling():
    with pytest.raises(DataError, match="ambiguous"):
        read("symbol,time\na,01/02/2024\n", like=read("symbol,time\na,13.01.2024\n"))


def test_json_may_nest_and_hold_what_python_writes():
    rows = [{"user": {"id": 1}, "symbol": 5}, {"user": {"id": 1}, "symbol": float("nan")}]
    assert read("\n".join(map(json.dumps, rows)), sequence="user.id")[0] == ["5", None]


def test_a_workbook_has_dates_numbers_titles_and_sheets():
    days = [datetime.datetime(2024, 1, day, 9, 30) for day in (14, 13)]
    rows = [["Report"], [], ["symbol", "time"], [2, days[0]], [1, days[1]]]
    log = read(workbook([["Read me"]], rows))
    assert (log[0], log.times[1] - log.times[0]) == (["1", "2"], 86400)
    assert log.account.guesses["sheet"] == "'Sheet2'"
    with pytest.raises(DataError, match="sheet="):
        read(workbook(rows, rows))
    assert ensue.read("log", sheet="sheet2")[0] == ["1", "2"]


def test_a_workbook_with_a_far_cell_is_refused():
    with xlsxwriter.Workbook("log") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "symbol")
        sheet.write("XFD1048576", "x")
    with pytest.raises(DataError, match="past the limit"):
        ensue.read("log")


@needs_real_data
def test_the_raw_files_agree_with_their_tidy_copies():
    raw = real_path("mvad").parent / "raw"
    assert list(ensue.read(raw / "mvad_wide.csv", shape="wide")) == list(
        ensue.read(real_path("mvad"))
    )
    tickets, tidy = ensue.read(raw / "helpdesk.xes.gz"), ensue.read(real_path("helpdesk"))
    assert sorted(tickets) == sorted(tidy)
    lines = (raw / "hdfs_train").read_text().splitlines()
    assert list(ensue.read(raw / "hdfs_train", shape="lines")) == list(map(str.split, lines))
    log = ensue.read(raw / "helpdesk_tax.csv", "ActivityID", "CaseID", "CompleteTimestamp")
    assert (len(log), log.n_events, log[0]) == (3804, 13710, ["1", "8", "6"])
    options = {"change": "relative", "bins": 3, "train": 1}
    moves = ensue.discretize(raw / "BTC-USD_1h_yfinance.csv", "close", "quantiles", **options).train
    assert len(set(zip(moves[0], ensue.read(real_path("btc_1h"))[0], strict=True))) == 3
    ether = raw / "ETHUSDT_1h_cryptodatadownload.csv"
    by_date, by_epoch = (ensue.read(ether, "close", time=time) for time in ("date", "unix"))
    assert by_date[0][0] == "398.15"
    assert by_date.times.tolist() == by_epoch.times.tolist()
