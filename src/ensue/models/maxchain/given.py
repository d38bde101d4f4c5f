"""A decision list from a given table of probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ensue.data.alphabet import GAP, Alphabet
from ensue.data.encoding import encode
from ensue.errors import DataError
from ensue.models.maxchain.rules import N_FALLBACKS, Rules


def rules_from_table(table: Any, symbols: Any) -> tuple[Rules, Alphabet]:
    if hasattr(table, "iloc"):
        table = table.to_dict("index")
    try:
        if isinstance(table, Mapping):
            table, symbols = _matrix_of(table)
        matrix = sparse.csr_array(table, dtype=float)
        symbols = list(range(matrix.shape[0]) if symbols is None else symbols)
    except (TypeError, ValueError) as error:
        raise DataError(f"give a matrix of numbers and a list of symbols: {error}") from None
    size = matrix.shape[0]
    codes, alphabet = encode(symbols)
    if matrix.shape != (size, size) or not 0 < size == len(codes) == len(alphabet) or GAP in codes:
        raise DataError("the table must be square, with one distinct symbol for each row")
    sums = matrix.sum(axis=1)
    wrong = ~(np.abs(sums - 1) <= 1e-6) | (matrix.min(axis=1).toarray() < 0)
    if wrong.any():
        label = alphabet.symbols.tolist()[codes[wrong.argmax()]]
        raise DataError(f"the row of {label!r} must hold probabilities that sum to 1")
    natural = np.argsort(codes)
    ranking = np.argsort(-matrix.max(axis=1).toarray()[natural], kind="stable").astype(np.int32)
    rows = (matrix / np.round(sums, 12)[:, None]).tocsr()[natural[ranking]][:, natural]
    rows.eliminate_zeros()
    rows.sort_indices()
    starts = np.pad(rows.indptr.astype(np.int64), (0, N_FALLBACKS), mode="edge")
    remainders = np.append(
        np.zeros(size), np.ones(N_FALLBACKS)
    )  # with no history, all symbols are alike
    nothing = np.zeros(size + N_FALLBACKS, np.int64)
    background = np.append(np.full(size, 1 / size), 0)
    following = rows.indices.astype(np.int32)
    rules = Rules(ranking, starts, following, rows.data, remainders, nothing, nothing, background)
    return rules, Alphabet(alphabet.labels, alphabet.ends, closed=True)


def _matrix_of(table: Mapping[Any, Any]) -> tuple[Any, list[Any]]:
    places = {label: place for place, label in enumerate(table)}
    matrix = sparse.dok_array((len(places), len(places)))
    for label, row in table.items():
        if not isinstance(row, Mapping) or not row.keys() <= places.keys():
            raise DataError(
                f"the row of {label!r} must map symbols that have rows to probabilities"
            )
        for following, probability in row.items():
            matrix[places[label], places[following]] = probability
    return matrix, list(places)
