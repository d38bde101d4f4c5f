"""Run independent pieces of work on all cores.

Pieces are small, so Ctrl-C waits for one piece at most. Each has its own output, so the
number of threads never changes a result.
"""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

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
    return list(in_order(work, pieces))


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of unlike jobs, run at the same time."""
    return in_parallel(operator.call, jobs)


def in_order(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> Iterator[Result]:
    """`map(work, pieces)`, on threads that stay only a few pieces ahead of the caller."""
    if len(pieces) < 2 or (n_threads := thread_count()) == 1:
        yield from map(work, pieces)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        ahead = deque(pool.submit(work, piece) for piece in pieces[: 4 * n_threads])
        for piece in pieces[4 * n_threads :]:
            yield ahead.popleft().result()
            ahead.append(pool.submit(work, piece))
        while ahead:
            yield ahead.popleft().result()
