"""`count`: from any source to `Counts`."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ensue.counts.counts import MAX_ORDER, Counts, summed
from ensue.data.containers import is_table, names_a_file
from ensue.data.sequences import Sequences
from ensue.errors import SettingError, whole_number

_FOR_FILES = {"symbol", "sequence", "time", "shape", "like", "chunk_size"}


def count(data: Any, order: int = 1, *, client: Any = None, **options: Any) -> Counts:
    """Count the windows of sequences, of a table, or of files. The keywords are those of `read`.

    A string alone is a path. A list of strings is paths if they all end as data files do, or if
    a column is named, and otherwise a sequence. Large files are counted in chunks of
    `chunk_size` bytes; with a Dask `client`, on its workers, as is a Dask frame.

    >>> count(["a", "b", "a", "b"], order=1).to_dict()
    {((), 'a'): 1, (('a',), 'b'): 2, (('b',), 'a'): 1}
    """
    whole_number("order", order, 0, MAX_ORDER)
    options = {name: value for name, value in options.items() if value is not None}
    if client is not None:
        return _count_on(client, data, order, **options)
    if hasattr(data, "to_delayed"):
        raise SettingError("a Dask frame needs client=")
    if is_table(data):
        return Counts.from_sequences(Sequences.from_frame(data, **options), order)
    if options.keys() & _FOR_FILES or _names_files(data):
        from ensue.counts.streaming import count_files

        return count_files(data, order, **options)
    if others := sorted(options.keys() - {"alphabet", "ends"}):
        raise SettingError(f"{others[0]}= applies only to tables and files")
    return Counts.from_sequences(Sequences(data, **options), order)


def _count_on(client: Any, source: Any, order: int, **options: Any) -> Counts:
    from ensue.counts.cluster import run_on
    from ensue.counts.jobs import Job
    from ensue.counts.parts import with_account

    def work(log: Sequences, prepared: Callable[[Sequences], Sequences]) -> list[Counts]:
        return [replace(Counts.from_sequences(prepared(log), order), columns=None, account=None)]

    chunk_size = options.pop("chunk_size", None)
    done = run_on(
        client, source, Job.of(work, lambda parts: [summed(parts)], **options), chunk_size
    )
    assert done.recipe is not None
    return with_account(done.results[0], done.recipe, done.account)


def _names_files(data: Any) -> bool:
    if isinstance(data, list | tuple) and data:
        return all(map(names_a_file, data))
    return isinstance(data, str | os.PathLike)
