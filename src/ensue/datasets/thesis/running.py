"""`reproduce`: run the experiments on all cores, and write their tables and figures."""

import multiprocessing
import operator
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ensue.atomic import FilePath, replacing
from ensue.data.files import read
from ensue.datasets.synthetic import high_order
from ensue.datasets.thesis import figures, planning, searches, sweeps
from ensue.datasets.thesis import prices as price_moves
from ensue.datasets.thesis.contest import EVERYONE, Examples, Job, contest
from ensue.errors import SettingError, one_of, whole_number
from ensue.parallel import thread_count
from ensue.spreadsheets import guarded_frame


def reproduce(
    folder: FilePath,
    *,
    prices: Iterable[FilePath] = (),
    value: str = "close",
    plans: Iterable[FilePath] = (),
    only: Iterable[str] = (),
    quick: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] = lambda part: None,
) -> list[Path]:
    """Write CSV tables and figures into a folder, and return their paths.

    `prices` are files with a column `value`, and `plans` are logs of actions to interleave.
    Workers are processes, so a script must call this under `if __name__ == "__main__":`.
    """
    seed, folder = whole_number("seed", seed, 0), Path(folder)
    price_files, plan_files = _by_name(prices, folder), _by_name(plans, folder)
    logs = {name: read(file) for name, file in plan_files.items()}
    parts = {
        "sweeps": sweeps.jobs(quick, seed),
        "blocksworld": planning.blocksworld_jobs(quick, seed),
        "household": planning.household_jobs(quick, seed),
        "plans": planning.plan_jobs(logs, quick, seed),
        "prices": price_moves.jobs(price_files, value, seed),
        "searches": searches.jobs(quick, seed),
    }
    for part in (chosen := list(only)):
        one_of("a part", part, *parts)
        if not parts[part]:
            raise SettingError(f"the part {part} needs files; give {part}= (--{part})")
    folder.mkdir(parents=True, exist_ok=True)
    progress("preparing the models")
    _warm_up()
    written: list[Path] = []
    with _workers() as pool:
        for part, jobs in parts.items():
            if jobs and part in (chosen or parts):
                trials = _run(pool, jobs, part, progress)
                written += _write(folder, part, trials)
    return written


def _by_name(files: Iterable[FilePath], folder: Path) -> dict[str, FilePath]:
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
    if any(path.resolve().parent == folder.resolve() for path in paths):
        raise SettingError(f"{folder} holds an input; write the results to another folder")
    names = [path.name.partition(".")[0] for path in paths]
    return dict(
        zip(names if len(set(names)) == len(names) else map(str, paths), paths, strict=True)
    )


def _run(
    pool: ProcessPoolExecutor, jobs: list[Job], part: str, progress: Callable[[str], None]
) -> pl.DataFrame:
    records = []
    for number, found in enumerate(pool.map(operator.call, jobs), 1):
        progress(f"{part}, {number:,} of {len(jobs):,}")
        records += found
    return pl.DataFrame(records, infer_schema_length=None)


def _write(folder: Path, part: str, trials: pl.DataFrame) -> Iterator[Path]:
    tables = {part: trials}
    if part == "sweeps":
        trials = sweeps.by_sweep(trials)
        tables |= {part: sweeps.summary(trials), "t-tests": sweeps.t_tests(trials)}
    if part == "searches":
        tables[part] = searches.summary(trials)
    if tables[part] is not trials:
        tables[f"{part}-trials"] = trials
    for name, table in tables.items():
        with replacing(path := folder / f"{name}.csv") as file:
            guarded_frame(table).write_csv(file)
        yield path
    for name, figure in figures.draw(part, tables[part]):
        with replacing(path := folder / f"{name}.png") as file:
            figure.savefig(file, format="png", dpi=110)
        yield path


@contextmanager
def _workers() -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    os.environ["ENSUE_THREADS"] = "1"  # the other cores are taken
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent_out, daemon=True).start()
    _warm_up()


def _follow_parent_out() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _warm_up() -> None:
    """Compile or load the kernels, which is no part of a training time."""
    X, y, _ = high_order(400, 4, 3)
    list(contest(Examples(X, y), Examples(X, y), EVERYONE))
    searches.jobs(quick=True, seed=0)[0]()
