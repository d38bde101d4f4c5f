"""Run independent pieces of work on all cores.

Pieces are small, so Ctrl-C waits for one piece at most. Each has its own output, so the
number of threads never changes a result.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ensue.errors import whole_number

Piece = TypeVar("Piece")
Result = TypeVar("Result")

SPAN = 1 << 18  # elements in a piece: it stays in the cache, and dwarfs the cost of a call


def thread_count() -> int:
    """`ENSUE_THREADS` if set, else the cores that this process may use."""
    if asked := os.environ.get("ENSUE_THREADS"):
        return whole_number("ENSUE_THREADS", int(asked) if asked.isdecimal() else asked, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spans(length: int, size: int = SPAN) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """`[work(piece) for piece in pieces]`, on threads."""
    if len(pieces) < 2 or thread_count() == 1:
        return [work(piece) for piece in pieces]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, pieces))
