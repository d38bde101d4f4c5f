"""Counting in chunks and on a cluster gives what one read in memory does."""

import gzip
import io
import os
import signal
from pathlib import Path

import dask.dataframe
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from hypothesis import given, settings
from hypothesis import strategies as st

import ensue
from ensue.cli import run
from ensue.cli.starting import LOCAL_ONLY
from ensue.errors import DataError

OPTIONS = [
    {},
    {"ends": True, "alphabet": [*"abcd", "x\ny"]},
    {"alphabet": [*"abcd", "x\ny", ensue.END]},
    {"final": ["a"], "keep": ["b", "c"]},
    {"session_gap": 2, "ends": True},
    {"session_gap": 1, "merge_repeats": True, "final": "b"},
    {"merge_repeats": True},
    {"sequence": "", "time": ""},
]


def frame_of(n_rows, seed=0, n_cases=7):
    """Interleaved cases, in time order, with ties and gaps."""
    random = np.random.default_rng(seed)
    symbols = pl.Series([*"aabbcd", "x\ny", None])[random.integers(8, size=n_rows)]
    names = pl.Series(random.integers(n_cases, size=n_rows)).cast(pl.String)
    return pl.DataFrame(
        {"sequence": names, "symbol": symbols, "time": random.integers(2, size=n_rows).cumsum()}
    )


def assert_same(ours, truth):
    assert ours.to_dict() == truth.to_dict()
    assert ours.alphabet.symbols.tolist() == truth.alphabet.symbols.tolist()
    for name in "rows", "sequences", "events", "gaps":
        assert getattr(ours.account, name) == getattr(truth.account, name)
    assert ours.columns == truth.columns
    if truth.timings:
        for mine, theirs in zip(
            ours.timings.steps + ours.timings.visits,
            truth.timings.steps + truth.timings.visits,
            strict=True,
        ):
            assert mine.tolist() == theirs.tolist()


WRITERS = {
    "csv": lambda frame: b"Title\n\n" + frame.write_csv(separator=";").encode(),
    "gzip": lambda frame: gzip.compress(frame.write_csv().encode()),
    "jsonl": lambda frame: frame.write_ndjson().encode(),
    "parquet": lambda frame: (frame.write_parquet(file := io.BytesIO()), file.getvalue())[1],
}


@pytest.mark.parametrize("options", [*OPTIONS, {"idle": 3}], ids=str)
@settings(max_examples=8)
@given(seed=st.integers(0, 999), order=st.integers(0, 4), format=st.sampled_from(list(WRITERS)))
def test_chunks_give_the_counts_of_the_whole(options, seed, order, format):
    frame = frame_of(90, seed)
    for name, part in ("one", frame[:60]), ("none", frame[:0]), ("two", frame[60:]):
        Path(name).write_bytes(WRITERS[format if len(part) else "csv"](part))
    files = ["one", "two"] if options.get("sequence") == "" else ["one", "none", "two"]
    options = options | {"symbol": "symbol"}
    ours = ensue.count(files, order, chunk_size=200, **options)
    assert_same(ours, ensue.count(ensue.read(files, **options), order))


def test_standard_input_and_lines_come_in_chunks_too(monkeypatch):
    lines = [" ".join(map(str, range(n % 7, 9))) for n in range(100)]
    content = gzip.compress("\n".join(lines).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    ours = ensue.count("-", 2, shape="lines", ends=True, chunk_size=100)
    assert ours.to_dict() == ensue.count(list(map(str.split, lines)), 2, ends=True).to_dict()


def test_what_chunks_cannot_do_is_refused():
    frame = frame_of(100).with_columns(symbol=pl.lit("a"))
    pl.concat([frame[50:], frame[:50]]).write_csv("log")
    with pytest.raises(DataError, match=r"goes back in time.*--in-memory"):
        ensue.count("log", chunk_size=200)
    with pytest.raises(ensue.EnsueError, match="needs all of the input"):
        ensue.count("log", chunk_size=200, min_count=2)
    for row, cause in ("1,a,", "has no time"), ("1,a,99,x", "has more cells"):
        Path("log").write_text(frame.write_csv() + row + "\n1,a,999\n")
        with pytest.raises(DataError, match=f"line 102 {cause}"):
            ensue.count("log", chunk_size=200)


@pytest.mark.parametrize("chunk_size", range(20, 34))
def test_a_footer_and_blank_lines_are_left_out_wherever_the_cut_falls(chunk_size):
    Path("log").write_text("path,count\na>b,2\na>b,2\nTotal,4\n\n")
    counts = ensue.count("log", shape="paths", chunk_size=chunk_size)
    assert counts.to_dict() == {((), "a"): 4, (("a",), "b"): 4}


def test_warnings_in_chunks_are_those_of_the_whole():
    rows = ["1,a,1"] * 40 + ["1,a,NaT", "1,a,2", "1,a,NaT"]
    Path("log").write_text("\n".join(["sequence,symbol,time", *rows]))
    counts = ensue.count("log", chunk_size=200, skip_incomplete=True, final="z")
    assert counts.account.warnings == [
        "left out log, lines 42, 44: no time",
        "no final label occurs, such as 'z'",
    ]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL_ONLY) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_local_cluster_listens_on_this_machine_alone(client):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_cluster_gives_the_counts_of_one_machine(client, options):
    frame = frame_of(600, n_cases=200).filter(pl.col("symbol") != "x\ny")
    frame[300:].write_parquet("late")  # the files need not be in time order
    frame[:300].write_csv("early")
    truth = ensue.count(ensue.read(["late", "early"], **options), 3)
    ours = ensue.count(["late", "early"], 3, client=client, chunk_size=1000, **options)
    assert ours.to_dict() == truth.to_dict()
    assert (ours.account.sequences, ours.columns) == (truth.account.sequences, truth.columns)


DISCORD = {
    "newest row": (b"symbol,time\n" + b"".join(b"a,%d\n" % -n for n in range(10, 40)), {}),
    "between": (b"path\n" + b"Home page\n" * 20 + b"Home page > Cart\n", {"shape": "paths"}),
    "time_format": (b"symbol,time\n" + b"a,100000000000\n" * 8 + b"b,400000000000\n" * 8, {}),
    "decimal": (b"symbol\ttime\n" + b"a\t1.250\n" * 20 + b"b\t40.250,5\n" * 20, {}),
    "encoding": (
        ("symbol\n" + "caf\xe9\n" * 10 + "a\n" * 60 + "CAF\xc9\u201d\n").encode("cp1252"),
        {},
    ),
    "different columns": (b'{"symbol":"a","x":"q"}\n' * 4 + b'{"x":"q"}\n' * 50, {}),
}


@pytest.mark.parametrize("cause", DISCORD)
@pytest.mark.parametrize("on_cluster", [False, True])
def test_parts_that_would_be_read_differently_are_refused(client, cause, on_cluster):
    content, options = DISCORD[cause]
    Path("log").write_bytes(content)
    with pytest.raises(DataError, match=cause):
        ensue.count("log", chunk_size=92, client=client if on_cluster else None, **options)


def test_numbers_of_any_width_are_one_type_and_text_is_another(client):
    for name, dtype in ("long", pl.Int64), ("short", pl.Int32), ("float", float), ("text", str):
        pl.DataFrame({"symbol": [1, 2, 2]}).cast(dtype).write_parquet(name)
    assert list(ensue.read(["long", "short", "float"])) == [[1, 2, 2]] * 3
    for way in {}, {"client": client}:
        options = {"symbol": "symbol", "chunk_size": 48} | way
        assert ensue.count(["long", "short", "float"], **options).to_dict()[(2,), 2] == 3
        with pytest.raises(DataError, match="types of label"):
            ensue.count(["long", "text"], **options)


def test_long_case_numbers_stay_apart_beside_floats():
    pl.DataFrame({"sequence": [2**60 + 1, 2**60 + 2], "symbol": "a"}).write_parquet("long")
    pl.DataFrame({"sequence": [3.0], "symbol": "a"}).write_parquet("float")
    assert len(ensue.read(["long", "float"])) == 3


def test_a_stopwatch_and_whole_files_that_run_backwards_are_counted(client):
    pl.DataFrame({"symbol": [*"abc"] * 200, "time": np.arange(600) * 10**6}).write_csv("watch")
    days = [f"day{n}" for n in range(3)]
    for day, frame in zip(days, frame_of(180).iter_slices(60), strict=True):
        frame.with_columns(sequence=day + pl.col("sequence")).reverse().write_csv(day)
    for files in ["watch"], days:
        truth = ensue.count(ensue.read(files), 2).to_dict()
        for way in {}, {"client": client}:
            assert ensue.count(files, 2, chunk_size=1000, **way).to_dict() == truth


def test_an_entity_with_paths_in_several_parts_is_refused(client):
    Path("log").write_text("sequence,path\n" + "r1,a>b\n" * 40 + "r1,b>b\n" * 10)
    with pytest.raises(DataError, match="several parts"):
        ensue.fit_each(ensue.MarkovChain(), "log", client=client, shape="paths", chunk_size=200)


def test_a_dask_frame_is_counted_scored_and_fitted_by_entity(client):
    frame = frame_of(900, n_cases=3).with_columns(run=pl.col("time") // 100)
    spread = dask.dataframe.from_pandas(frame.to_pandas(), npartitions=5)
    assert_same(ensue.count(spread, 2, client=client), ensue.count(frame, 2))
    log = ensue.Sequences.from_frame(frame, ends=True)
    model = ensue.MarkovChain(2).fit(log)
    for scores in ensue.score_each(model, spread, client=client), ensue.score_each(model, frame):
        found = dict(scores.select("sequence", "log_likelihood").rows())
        assert found == dict(zip(log.names, model.log_likelihood(log), strict=True))
    models = ensue.fit_each(
        ensue.AugmentedMarkovModel(), spread, client=client, sequence="sequence+run"
    )
    assert list(models) == ["0", "1", "2"]
    alone = ensue.Sequences.from_frame(frame.filter(sequence="1"), sequence="run")
    assert models["1"].states() == ensue.AugmentedMarkovModel().fit(alone).states()


@pytest.mark.parametrize("kind", ["chain", "max", "mtd"])
def test_fit_on_a_scheduler_saves_the_same_file(client, kind):
    frame = frame_of(400)
    frame[:200].write_csv("one"), frame[200:].write_csv("two")
    command = ["fit", "one", "two", "--model", kind, "--ends"]
    assert run([*command, "--scheduler", client.scheduler.address, "-o", "spread"]) == 0
    assert run([*command, "--in-memory", "-o", "whole"]) == 0
    assert Path("spread").read_bytes() == Path("whole").read_bytes()


def test_blend_says_what_to_use_on_a_cluster(capsys):
    assert run(["fit", "log", "--workers", "2", "-o", "model"]) == 1
    assert "use --model chain" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_killed_worker_loses_and_repeats_nothing(client):
    frame_of(60_000, n_cases=5000).write_parquet("log")
    grave = Path("killed").absolute()

    class Mortal(WorkerPlugin):
        """The first worker to finish three parts dies, and their results with it."""

        n_finished = 0

        def transition(self, key, start, finish, **_):
            self.n_finished += "_split" in str(key) and (start, finish) == ("executing", "memory")
            if self.n_finished == 3 and not grave.exists():
                grave.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Mortal())
    assert_same(ensue.count("log", 3, client=client, chunk_size=50_000), ensue.count("log", 3))
    assert grave.exists()
