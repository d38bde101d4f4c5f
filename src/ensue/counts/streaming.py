"""Count files a chunk at a time, in memory that does not grow with the events."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ensue.counts.counts import Counts, summed
from ensue.counts.parts import (
    CHUNK,
    NEEDS_ALL,
    check_agreement,
    check_is_local,
    grouped,
    note_types,
    with_account,
)
from ensue.counts.stitching import Stitcher
from ensue.data.account import NO_ROWS, Account
from ensue.data.alphabet import GAP, Label
from ensue.data.files import Chunk, as_paths, read_chunk
from ensue.data.pieces import WHOLE, fits_at_once, pieces_of
from ensue.data.preparing import check_times, ends_case, pooled, prepare
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, option, whole_number


def count_files(
    files: Any,
    order: int,
    chunk_size: int | None = None,
    alphabet: Iterable[Label] | None = None,
    ends: bool | None = None,
    like: Any = None,
    **options: Any,
) -> Counts:
    paths, recipe, account = as_paths(files), Recipe.of(like, **options), Account()
    ends = recipe.wants_ends(ends, like)
    if chunk_size is None:
        chunk_size = WHOLE if fits_at_once(paths) else CHUNK
    chunk_size = whole_number("chunk_size", chunk_size, 1)
    pieces = (piece for path in paths for piece in pieces_of(path, recipe, chunk_size))
    groups = grouped(pieces, chunk_size)
    ahead = list(itertools.islice(groups, 2))
    if len(ahead) == 1:
        whole, recipe = read_chunk(ahead[0], recipe, account).required()
        return Counts.from_sequences(prepare(whole, recipe, account, ends, alphabet), order)
    check_is_local(recipe)
    if recipe.idle is not None and recipe.session_gap is not None:
        raise SettingError(f"{option('idle')} with {option('session_gap')} {NEEDS_ALL}")
    alphabet = None if alphabet is None else list(alphabet)
    closed = None if alphabet is None else Sequences([], alphabet, ends).alphabet
    stitcher, parts, first = Stitcher(order, recipe, ends, closed), list[Counts](), None
    for group in itertools.chain((ahead.pop(0) for _ in range(2)), groups):
        chunk = read_chunk(group, recipe, account)
        if (log := chunk.log) is None:
            continue
        first = first or chunk._replace(log=None)
        first.check_alike(chunk)
        note_types(chunk, account)
        check_agreement(account)
        recipe = replace(recipe, habits=chunk.recipe.habits)
        account.gaps += int(np.count_nonzero(log.codes == GAP))
        if chunk.has_whole_rows:
            account.sequences += len(log)
            log = prepare(log, chunk.recipe, Account(is_quiet=True), ends, alphabet)
            parts.append(Counts.from_sequences(log, order))
        else:
            parts += _stitched(stitcher, log, chunk)
        # Adding up only once the rest has outgrown the total keeps the work linear.
        if sum(len(part.windows.counts) for part in parts) > 1.5 * len(parts[0].windows.counts):
            parts = [summed(parts)]
    if first is None:
        raise DataError(NO_ROWS)
    account.sequences += stitcher.n_sequences
    return with_account(
        summed(parts + stitcher.finish()), replace(first.recipe, habits=recipe.habits), account
    )


def _stitched(stitcher: Stitcher, log: Sequences, chunk: Chunk) -> list[Counts]:
    check_times(log, chunk.recipe)
    is_final = ends_case(log, chunk.recipe)[log.codes]
    if chunk.recipe.keep is not None:
        log = pooled(log, chunk.recipe, Account())
    return stitcher.add(log, chunk.names, is_final)
