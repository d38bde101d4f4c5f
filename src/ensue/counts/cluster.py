"""Work on whole sequences on a Dask cluster, wherever their rows are.

Each part of the input first lists its sequences. It then works on those that it alone has, and
passes the rows of the others to one of a few workers, by name. Every task depends only on its
input, so Dask can repeat the tasks of a worker that is lost.
"""

import copy
import itertools
import zlib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ensue.arrays import Array
from ensue.counts.jobs import Done, Job
from ensue.counts.parts import (
    CHUNK,
    check_agreement,
    check_is_local,
    grouped,
    note_types,
)
from ensue.data.account import NO_ROWS, Account
from ensue.data.columns import entities_of
from ensue.data.files import Chunk, as_paths, read_chunk
from ensue.data.frames import read_frame
from ensue.data.pieces import Piece, pieces_of
from ensue.data.recipe import Recipe
from ensue.errors import DataError, SettingError, option, whole_number

_MOST_BUCKETS = 64
_FAN_IN = 4


def run_on(client: Any, source: Any, job: Job, chunk_size: int | None) -> Done:
    """`source` is a Dask frame, or files that every worker can open."""
    if not hasattr(client, "compute"):
        raise SettingError(f"client must be a dask.distributed.Client, not {client!r:.60}")
    check_is_local(job.recipe)
    if job.recipe.idle is not None:
        raise SettingError(f"{option('idle')} is not available on a cluster; use {option('final')}")
    most = CHUNK if chunk_size is None else whole_number("chunk_size", chunk_size, 1)
    parts = _parts(client, source, job.recipe, most)
    done: Done = client.compute(_graph(parts, job), sync=True)
    if done.recipe is None:
        raise DataError(NO_ROWS)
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


def _plan(path: str, recipe: Recipe, most: int) -> list[Piece]:
    return list(pieces_of(path, copy.deepcopy(recipe), most, portable=True))


def _read(part: Any, job: Job, account: Account) -> Chunk:
    recipe = copy.deepcopy(job.recipe)
    if isinstance(part, _Pieces):
        return read_chunk(part.pieces, recipe, account)
    if not len(part):
        return Chunk(None, recipe, {}, "", False)
    log, recipe = read_frame(part, recipe, account)
    account.choose("is_cut", "yes")
    return Chunk(log, recipe, {}, "the frame", False)


def _keys(chunk: Chunk) -> Array:
    """Two names with one key are only kept together without need."""
    texts = (str(entity).encode() for entity in entities_of(chunk.names))
    return np.array([zlib.crc32(text) << 32 | zlib.adler32(text) for text in texts], np.uint64)


class _Listing(NamedTuple):
    keys: Array
    outline: Chunk  # without its rows
    choices: set[tuple[str, str, str]]


def _listed(part: Any, job: Job) -> _Listing | None:
    chunk = _read(part, job, account := Account())
    if chunk.log is None:
        return None
    note_types(chunk, account)
    keys = np.zeros(0, np.uint64) if chunk.has_whole_rows else np.unique(_keys(chunk))
    return _Listing(keys, chunk._replace(log=None), account.choices)


def _found_twice(parts: list[_Listing | None]) -> Array:
    """The keys that several parts have, once it is sure that the parts were read alike."""
    listings = [listing for listing in parts if listing]
    if len(listings) < 2:
        return np.zeros(0, np.uint64)
    if listings[0].outline.columns:  # a frame's parts all have the same
        for listing in listings:
            listings[0].outline.check_alike(listing.outline)
    check_agreement(Account(choices={each for listing in listings for each in listing.choices}))
    keys = np.sort(np.concatenate([listing.keys for listing in listings]))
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
