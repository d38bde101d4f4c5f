"""Notes and progress on standard error, and Ctrl-C."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ensue.atomic import discard_drafts
from ensue.text import printable

_QUIET = 1.5  # seconds before work counts as long
_WIDTH = 64  # of a line of progress, so that it covers the one before


def note(text: str) -> None:
    print(f"ensue: {printable(text)}", file=sys.stderr, flush=True)


@contextmanager
def working(task: str) -> Iterator[Callable[[str], None]]:
    """While a task is long, show its time: on a terminal in place, else now and then.

    It yields a function that names the part now in hand.
    """
    parts: list[str] = []
    done, started, on_terminal = threading.Event(), time.monotonic(), sys.stderr.isatty()

    def report() -> None:
        if done.wait(_QUIET):
            return
        while True:
            line = f"ensue: {': '.join([task, *parts[-1:]])} ({time.monotonic() - started:.0f} s)"
            line = line.ljust(_WIDTH * on_terminal)
            print(line, end="\r" if on_terminal else "\n", file=sys.stderr, flush=True)
            if done.wait(0.25 if on_terminal else 10):
                break
        if on_terminal:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield parts.append
    finally:
        done.set()
        reporter.join()


def stop_at_once(*_: Any) -> None:
    """On Ctrl-C. An exception would wait for the threads, and the compiler can swallow one."""
    discard_drafts()
    os.write(2, b"\nensue: interrupted\n")
    os._exit(128 + signal.SIGINT)
