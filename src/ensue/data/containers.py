"""What a user handed us: a path, a table, one sequence or many."""

import itertools
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from ensue.arrays import Integers, running_total
from ensue.errors import DataError


def is_table(value: Any) -> bool:
    """Whether a value is a pandas, Polars or Arrow table."""
    return type(value).__name__ in ("DataFrame", "LazyFrame", "Table", "RecordBatch")


def names_a_file(value: Any) -> bool:
    """Whether a value is a path, or text that ends as a data file's name does."""
    suffixes = (".csv", ".tsv", ".gz", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xes")
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and value.lower().endswith(suffixes)
    )


def is_sequence(value: Any) -> bool:
    """Whether a value is a container of events, and not itself a label."""
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes)
        and getattr(value, "ndim", 1) > 0
    )


def flatten(data: Any, many: bool = False) -> tuple[Any, Integers]:
    """Join one sequence or many into a single column of values, with offsets."""
    data = _ordered(data)
    if getattr(data, "ndim", 1) == 2:
        return np.ravel(data), np.arange(len(data) + 1) * data.shape[1]
    if not len(data):
        return [], np.zeros(1 if many else 2, np.int64)
    if not is_sequence(next(iter(data))):
        if many:
            raise DataError(
                "expected a list of histories, each a list of labels; predict_next takes one"
            )
        return data, np.array([0, len(data)])
    rows = list(data)
    kinds = set(map(type, rows))
    if not kinds <= {list, tuple, np.ndarray}:
        if not all(map(is_sequence, rows)):
            raise DataError(
                "the data mixes labels and sequences; "
                "give one list of labels, or a list of such lists"
            )
        rows = [_as_list(_ordered(row)) for row in rows]
    offsets = running_total(np.fromiter(map(len, rows), np.int64, len(rows)))
    if kinds == {np.ndarray} and {(row.dtype, row.ndim) for row in rows} == {(rows[0].dtype, 1)}:
        return np.concatenate(rows), offsets
    return list(itertools.chain.from_iterable(rows)), offsets


def _ordered(data: Any) -> Any:
    """Data as a container that has a length and an order."""
    if is_table(data):
        raise DataError("the data is a table; name its columns with Sequences.from_frame")
    if isinstance(data, Mapping | Set) or data is None:
        raise DataError(f"events must come in a list or array, not a {type(data).__name__}")
    if not is_sequence(data):
        return [data]
    if getattr(data, "ndim", 1) > 2:
        raise DataError(f"the array has {data.ndim} dimensions; give one row per sequence")
    if hasattr(data, "to_pylist"):  # Arrow, whose elements are wrapped
        import polars as pl

        return pl.Series(data)
    return data if hasattr(data, "dtype") or isinstance(data, list | tuple) else list(data)


def _as_list(row: Any) -> Any:
    return row.tolist() if hasattr(row, "tolist") else row
