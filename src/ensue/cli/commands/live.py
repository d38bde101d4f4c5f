"""`watch`: alarms from a pipe."""

import queue
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import ensue
from ensue.cli import inputs
from ensue.cli.output import Printer
from ensue.cli.progress import note
from ensue.errors import EnsueError, SettingError

MAX_LINE = 1 << 16  # bytes
_POLL = 0.1  # seconds between looks for overdue robots
_SAVE_SHARE = 0.1  # of the time, at most, goes to checkpoints


def watch(
    model_path: str,
    rarity: float,
    checkpoint: str | None,
    learn: str | None,
    grace: float,
    max_robots: int,
    **columns: str | None,
) -> None:
    from ensue.analysis.watching.lines import LineReader
    from ensue.data.recipe import Recipe

    for output in filter(None, [checkpoint, learn]):
        inputs.check_output(output, [model_path, "-"])
    if checkpoint and checkpoint == learn:
        raise SettingError("give --checkpoint and --learn different files")
    is_resumed = bool(checkpoint and Path(checkpoint).exists())
    model = inputs.load(learn if is_resumed and learn and Path(learn).exists() else model_path)
    watcher = ensue.Watcher(model, rarity, learn=bool(learn), max_robots=max_robots)
    if checkpoint and is_resumed:
        watcher.resume(checkpoint)
    reader, printer = (
        LineReader(Recipe.of(model, **columns), model.symbols_),
        Printer(model.symbols_),
    )
    saver, number, polled = _Saver(watcher, checkpoint, learn), 0, time.monotonic()
    note("watching" + " from the checkpoint" * is_resumed)
    if model._timings is None:
        note("the model was fitted without times, so it cannot tell when a robot is silent")
    for line, is_idle in _lines():
        alarms = []
        if line is not None:
            number += 1
            try:
                if len(line) > MAX_LINE:
                    raise EnsueError(f"it is longer than {MAX_LINE:,} bytes")
                alarms = watcher.observe(*event) if (event := reader.read(line)) else []
            except EnsueError as error:
                note(f"skipped line {number}: {error}")
        # While lines are waiting, a robot's silence may be only our own delay.
        if is_idle and time.monotonic() - polled >= _POLL:
            alarms, polled = alarms + watcher.overdue(grace=grace), time.monotonic()
        for alarm in alarms:
            printer.json(alarm._asdict())
            sys.stdout.flush()
        saver.keep_up(has_changed=line is not None or bool(alarms), is_urgent=bool(alarms))
    saver.save()


class _Saver:
    def __init__(self, watcher: "ensue.Watcher", checkpoint: str | None, learned: str | None):
        self._watcher, self._checkpoint, self._learned = watcher, checkpoint, learned
        self._is_behind, self._saved, self._cost = False, time.monotonic(), 0.0

    def keep_up(self, has_changed: bool, is_urgent: bool) -> None:
        self._is_behind |= has_changed
        wait = max(self._cost / _SAVE_SHARE, 0 if is_urgent else 0.5)
        if self._is_behind and time.monotonic() - self._saved >= wait:
            self.save()

    def save(self) -> None:
        started = time.monotonic()
        if self._learned:
            self._watcher.learn_now()
            self._watcher.model.save(self._learned)
        if self._checkpoint:
            self._watcher.save(self._checkpoint)
        self._is_behind, self._saved = False, time.monotonic()
        self._cost = self._saved - started


def _lines() -> Iterator[tuple[bytes | None, bool]]:
    """Each line of standard input, or None after a pause; and whether no more is waiting."""
    chunks: queue.Queue[bytes] = queue.Queue(16)

    def read() -> None:
        try:
            while chunk := sys.stdin.buffer.read1(MAX_LINE):  # type: ignore[union-attr]
                chunks.put(chunk)
        finally:
            chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    rest = b""
    while True:
        try:
            chunk = chunks.get(timeout=_POLL)
        except queue.Empty:
            yield None, True
            continue
        *lines, rest = (rest + (chunk or b"\n")).split(b"\n")
        rest = rest[: MAX_LINE + 1]
        for number, line in enumerate(lines, 1):
            yield line, bool(chunk) and number == len(lines) and chunks.empty()
        if not chunk:
            return
