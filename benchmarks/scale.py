"""Counting past memory: `python benchmarks/scale.py FOLDER [millions of events]`.

It writes Parquet files of interleaved cases there, and fits a chain of order 3 in three ways.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from workloads import synthetic

PER_FILE = 10_000_000


def write(folder, n_files):
    """A hundred cases of 1,000 events are open at a time, and they run on between the files."""
    labels = pl.Series([f"event_{n}" for n in range(50)])
    for number in range(n_files):
        if not (path := folder / f"{number:03}.parquet").exists():
            rows = np.arange(PER_FILE) + number * PER_FILE + 30_000
            cases, symbols = rows // 100_000 * 100 + rows % 100, synthetic(PER_FILE, 50, number)
            pl.DataFrame({"sequence": cases, "symbol": labels[symbols]}).write_parquet(path)
        yield path


def fit(files, output, *options):
    started = time.perf_counter()
    command = [sys.executable, "-m", "ensue", "fit", *files, "--model=chain", "--order=3", *options]
    process = subprocess.Popen([*command, "-o", output], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert not process.returncode
    return time.perf_counter() - started, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


if __name__ == "__main__":
    folder, millions = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200
    files, saved = list(write(folder, millions * 10**6 // PER_FILE)), set()
    for name, options in {
        "in chunks": [],
        "2 workers": ["--workers=2"],
        "whole": ["--in-memory"],
    }.items():
        seconds, peak = fit(files, folder / "model", *options)
        saved.add((folder / "model").read_bytes())
        print(
            f"{name}: {seconds:.0f} s, {peak / 1e6:,.0f} MB, same model: {len(saved) == 1}",
            flush=True,
        )
