"""Kills, full disks, read-only installs and first runs: a right result or a clear error."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import ensue
from ensue.cli import run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def test_ctrl_c_during_a_save_leaves_no_draft():
    program = (
        "from ensue.atomic import replacing; from ensue.cli.progress import stop_at_once\n"
        "with replacing('model'): stop_at_once()"
    )
    Path("model").write_text("old")
    assert subprocess.run([sys.executable, "-c", program]).returncode == 130
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"model": "old"}


def test_a_kill_during_a_save_leaves_a_whole_model():
    ensue.MarkovChain().fit(list("ab")).save("model")
    program = (
        "import ensue, numpy as np\n"
        "model = ensue.MarkovChain(3).fit(np.random.default_rng(0).integers(99, size=10**6))\n"
        "while True: model.save('model')"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        while not list(Path().glob(".ensue-*.part")):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert len(ensue.load("model").symbols_) in (2, 99)


def test_a_full_disk_is_one_line_and_leaves_the_old_model(capsys):
    import resource

    ensue.MarkovChain().fit(list("ab")).save("model")
    Path("log").write_text("symbol\n" + "\n".join(map(str, np.arange(50_000))))
    assert run(["fit", "log", "--model", "chain", "-o", "other"]) == 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        status = run(["fit", "log", "--model", "chain", "-o", "model"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, capsys.readouterr().err.splitlines()[-1]) == (
        1,
        "ensue: error: model: File too large",
    )
    assert ensue.load("model").symbols_ == ["a", "b"]
    assert sorted(path.name for path in Path().iterdir()) == ["log", "model", "other"]


def test_first_runs_at_once_and_without_a_writable_cache():
    """A file in each folder's place keeps even the root user from writing a cache."""
    Path("wall").touch()
    shutil.copytree(
        Path(ensue.__file__).parent, "locked/ensue", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in Path("locked").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    locked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(Path("wall/x").resolve())
    )
    fresh = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    program = "import ensue, json; print(json.dumps(len(ensue.count(list('abab'), 1).to_dict())))"

    def started(settings):
        return subprocess.Popen(
            [sys.executable, "-c", program], env=os.environ | settings, stdout=-1
        )

    runs = [started(fresh), started(fresh), started(locked | {"PYTHONPATH": "locked"})]
    assert [json.loads(each.communicate()[0]) for each in runs] == [3, 3, 3]
    assert json.loads(started(fresh).communicate()[0]) == 3
    assert list(Path("cache").rglob("*.nbc"))
    assert not list(Path("locked").rglob("*.nbc"))
