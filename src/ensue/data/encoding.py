"""From a column of labels, in any container, to codes and an alphabet."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes
from ensue.data.alphabet import END, GAP, Alphabet, in_natural_order, of_one_kind, plain
from ensue.errors import DataError
from ensue.parallel import SPAN, in_parallel, spans

Encoded = tuple[Codes, Alphabet]


def encode(values: Any) -> Encoded:
    """Encode a list, a 1-D array, or a pandas, Polars or Arrow column."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "iu":
        return _encode_integers(np.asarray(values))
    return relabel(*factorize(values))


def factorize(values: Any) -> tuple[Codes, list[Any]]:
    """Number the distinct values in any order. A null may get `GAP` in place of a number."""
    if hasattr(values, "iloc") and values.dtype == object:
        values = values.tolist()
    if hasattr(values, "factorize"):  # pandas
        codes, distinct = values.factorize()
        return codes.astype(np.int32), distinct.tolist()
    if isinstance(values, np.ndarray) and values.dtype.kind not in "biuf":
        values = values.tolist() if values.dtype.kind in "OUT" else list(values)
    if isinstance(values, list | tuple | range):
        return _factorize_objects(values)
    return _factorize_column(values)


def relabel(codes: Codes, distinct: list[Any]) -> Encoded:
    """Turn numbered values into an alphabet, and the numbers, in place, into its codes."""
    labels = of_one_kind([plain(value) for value in distinct])
    alphabet = Alphabet(in_natural_order(set(labels) - {None, END}), ends=END in labels)
    table = [alphabet.index.get(label, GAP) for label in labels]
    return recode(codes, np.array([*table, GAP], np.int32), out=codes), alphabet


def recode(codes: Array, table: Array, out: Array | None = None) -> Array:
    """`table[codes]`, on all cores."""
    result = np.empty(len(codes), table.dtype) if out is None else out
    in_parallel(
        lambda span: table.take(codes[span], out=result[span], mode="wrap"), spans(len(codes))
    )
    return result


def _encode_integers(values: Array) -> Encoded:
    """Integers in a narrow range index a table, which is much faster than hashing them."""
    codes = np.empty(len(values), np.int32)

    def narrow(span: slice) -> tuple[int, int]:
        codes[span] = values[span]
        return int(values[span].min()), int(values[span].max())

    extremes = in_parallel(narrow, spans(len(values))) or [(0, 0)]
    low, high = min(low for low, _ in extremes), max(high for _, high in extremes)
    if high - low > max(len(values), 1 << 16) or max(-low, high) >= 2**30:
        return relabel(*_factorize_column(values))
    if low:
        codes -= low
    present = np.zeros(high - low + 1, bool)

    def mark(span: slice) -> None:
        if not present.all():
            present[codes[span].astype(np.intp)] = True

    if len(codes):
        mark(spans(len(codes))[0])
    if not present.all():
        in_parallel(mark, spans(len(codes))[1:])
    if not present.all():
        recode(codes, np.cumsum(present, dtype=np.int32) - 1, out=codes)
    return codes, Alphabet(np.flatnonzero(present) + low)


def _factorize_objects(values: Any) -> tuple[Codes, list[Any]]:
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))
    except TypeError as error:
        raise DataError(
            f"a label must be text, a number or a boolean ({error}); "
            "give one list of labels, or a list of such lists"
        ) from None
    if (0 in numbers or 1 in numbers) and {bool, int} <= set(map(type, values)):
        of_one_kind([True, 1])  # a dict has taken them for one label
    return codes, list(numbers)


def _factorize_column(values: Any) -> tuple[Codes, list[Any]]:
    import polars as pl

    column = pl.Series(values)
    if column.dtype == pl.String:
        query = column.to_frame().lazy().cast(pl.Categorical(pl.Categories.random()))
        column = query.collect().to_series()  # a query runs on all cores
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        used, known = column.head(SPAN).unique().drop_nulls(), column.dtype.categories
        if len(used) < len(known if isinstance(known, pl.Series) else known.to_series()):
            used = column.unique().drop_nulls()
        numbers = used.to_physical().cast(pl.Int32)
        size = int(numbers.to_numpy().max(initial=0)) + 1
        distinct = pl.Series(dtype=pl.String).clear(size).scatter(numbers, used.cast(pl.String))
        codes = column.to_physical().cast(pl.Int32, wrap_numerical=True).fill_null(GAP)
    elif column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
        distinct = column.drop_nulls().unique()
        places = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
        codes = column.replace_strict(distinct, places, default=GAP, return_dtype=pl.Int32)
    else:
        return _factorize_objects(column.to_list())
    return codes.to_numpy(writable=True), distinct.to_list()
