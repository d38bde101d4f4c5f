"""Work on whole sequences on a Dask cluster, wherever their rows are.

Each part of the input first lists its sequences. It then works on those that it alone has, and
passes the rows of the others to one of a few workers, by name. Every task depends only on its
input, so Dask can repeat the tasks of a worker that is lost.
"""

import copy
import itertools
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Array
from ensue.counts.counts import Counts, summed
from ensue.counts.streaming import CHUNK, check_is_local, grouped, with_account
from ensue.data.account import Account
from ensue.data.alphabet import Label
from ensue.data.columns import JOINT
from ensue.data.containers import is_table
from ensue.data.files import Chunk, as_paths, read_chunk
from ensue.data.frames import read_frame
from ensue.data.pieces import Piece, pieces_of
from ensue.data.preparing import prepare
from ensue.data.recipe import Recipe, option
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, whole_number

_MOST_BUCKETS = 64
_FAN_IN = 4


class Done(NamedTuple):
    """What some parts came to."""

    results: list[Any]
    account: Account
    recipe: Recipe | None


@dataclass(frozen=True)
class Job:
    """`work` takes sequences that are not yet prepared, and `prepare` for them."""

    work: Callable[..., list[Any]]
    merge: Callable[[list[Any]], list[Any]]
    recipe: Recipe
    ends: bool
    alphabet: list[Label] | None

    def on(self, log: Sequences | None, recipe: Recipe, account: Account) -> Done:
        def prepared(part: Sequences) -> Sequences:
            own = Account(is_quiet=True)
            part = prepare(part, copy.deepcopy(recipe), own, self.ends, self.alphabet)
            account.sequences, account.gaps = (
                account.sequences + own.sequences,
                account.gaps + own.gaps,
            )
            return part

        return Done(self.work(log, prepared) if log else [], account, recipe if log else None)


def count_on(client: Any, source: Any, order: int, **options: Any) -> Counts:
    def work(log: Sequences, prepared: Callable[[Sequences], Sequences]) -> list[Counts]:
        return [replace(Counts.from_sequences(prepared(log), order), columns=None, account=None)]

    done = run_on(client, source, work, lambda parts: [summed(parts)], **options)
    assert done.recipe is not None
    return with_account(done.results[0], done.recipe, done.account)


def run_on(
    client: Any,
    source: Any,
    work: Callable[..., list[Any]],
    merge: Callable[[list[Any]], list[Any]] = list,
    chunk_size: int = CHUNK,
    alphabet: Iterable[Label] | None = None,
    ends: bool | None = None,
    like: Any = None,
    **options: Any,
) -> Done:
    """`source` is a Dask frame, or files that every worker can open. No client means here."""
    recipe = Recipe.of(like, **options)
    labels = None if alphabet is None else list(alphabet)
    job = Job(work, merge, recipe, recipe.wants_ends(ends, like), labels)
    if client is None:
        account = Account()
        if is_table(source):
            return job.on(*read_frame(source, recipe, account), account)
        return job.on(
            *read_chunk([Piece(p, 0) for p in as_paths(source)], recipe, account).required(),
            account,
        )
    if not hasattr(client, "compute"):
        raise SettingError(f"client must be a dask.distributed.Client, not {client!r:.60}")
    check_is_local(recipe)
    if recipe.idle is not None:
        raise SettingError(f"{option('idle')} is not available on a cluster; use {option('final')}")
    parts = _parts(client, source, recipe, whole_number("chunk_size", chunk_size, 1))
    done: Done = client.compute(_graph(parts, job), sync=True)
    if done.recipe is None:
        raise DataError("there are no events: the table has no rows")
    return done


def _parts(client: Any, source: Any, recipe: Recipe, chunk_size: int) -> list[Any]:
    if hasattr(source, "to_delayed"):
        return list(source.to_delayed())
    if "-" in (paths := as_paths(source)):
        raise DataError("workers cannot read standard input; give files that they can open")
    paths = [str(Path(path).absolute()) for path in paths]
    plans = client.gather(
        client.map(partial(_plan, recipe=recipe, most=chunk_size), paths, pure=False)
    )
    return [_Pieces(group) for group in grouped(itertools.chain(*plans), chunk_size)]


def _graph(parts: list[Any], job: Job) -> Any:
    from dask.delayed import delayed

    n_buckets, task = min(len(parts), _MOST_BUCKETS), delayed(job, traverse=False)
    shared = delayed(_found_twice)([delayed(_listed)(part, task) for part in parts])
    splits = [delayed(_split, nout=n_buckets + 1)(part, task, shared, n_buckets) for part in parts]
    level = [split[n_buckets] for split in splits]
    level += [delayed(_joined)([split[n] for split in splits], task) for n in range(n_buckets)]
    while len(level) > 1:
        firsts = range(0, len(level), _FAN_IN)
        level = [delayed(_merged)(level[first : first + _FAN_IN], task) for first in firsts]
    return level[0]


class _Pieces:
    """Dask would take a plain list of them apart."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces


def entities_of(names: Iterable[Any]) -> list[Any]:
    """Where a sequence is named by several columns, its entity is the first."""
    return [name.partition(JOINT)[0] if isinstance(name, str) else name for name in names]


def _plan(path: str, recipe: Recipe, most: int) -> list[Piece]:
    return list(pieces_of(path, copy.deepcopy(recipe), most, portable=True))


def _read(part: Any, job: Job, account: Account) -> Chunk:
    recipe = copy.deepcopy(job.recipe)
    if isinstance(part, _Pieces):
        return read_chunk(part.pieces, recipe, account)
    if not len(part):
        return Chunk(None, recipe, {}, "", False)
    log, recipe = read_frame(part, recipe, account)
    return Chunk(log, recipe, {}, "the frame", False)


def _keys(chunk: Chunk) -> Array:
    """Two names with one key are only kept together without need."""
    texts = (str(entity).encode() for entity in entities_of(chunk.names))
    return np.array([zlib.crc32(text) << 32 | zlib.adler32(text) for text in texts], np.uint64)


def _listed(part: Any, job: Job) -> tuple[Array, tuple[bool, bool] | None]:
    chunk = _read(part, job, Account())
    if chunk.log is None or chunk.has_whole_rows:
        return np.zeros(0, np.uint64), None
    return np.unique(_keys(chunk)), (bool(chunk.recipe.sequence), chunk.log.times is None)


def _found_twice(listings: list[tuple[Array, Any]]) -> Array:
    if len({roles for _, roles in listings} - {None}) > 1:
        raise DataError("only some of the files have a sequence or time column")
    keys = np.sort(np.concatenate([keys for keys, _ in listings]))
    return np.unique(keys[1:][keys[1:] == keys[:-1]])


def _split(part: Any, job: Job, shared: Array, n_buckets: int) -> list[Any]:
    """The rows for each bucket, and last the result for the sequences that are only here."""
    chunk, buckets = _read(part, job, account := Account()), list[Any]([None] * n_buckets)
    log = chunk.log
    if log is not None and not chunk.has_whole_rows:
        keys, log.names = _keys(chunk), np.array(chunk.names, object)
        bucket = np.where(np.isin(keys, shared), (keys >> 32).astype(np.int64) % n_buckets, -1)
        for number in np.unique(bucket[bucket >= 0]):
            buckets[number] = log[bucket == number].to_frame(), chunk.recipe
        log = log[bucket < 0]
    return [*buckets, job.on(log, chunk.recipe, account)]


def _joined(pieces: list[Any], job: Job) -> Done:
    if not (pieces := [piece for piece in pieces if piece is not None]):
        return Done([], Account(), None)
    rows = pl.concat([frame for frame, _ in pieces], how="vertical_relaxed")
    log, _ = read_frame(rows, Recipe(time_format="number", newest_first=False), Account())
    return job.on(log, pieces[0][1], Account())


def _merged(parts: list[Done], job: Job) -> Done:
    results, account = [result for part in parts for result in part.results], Account()
    for part in parts:
        account.absorb(part.account)
    recipe = next((part.recipe for part in parts if part.recipe), None)
    return Done(job.merge(results) if results else [], account, recipe)
