"""Histories, and histories with their next labels, as `Sequences`."""

from typing import Any

import numpy as np

from ensue.data.alphabet import GAP
from ensue.data.containers import flatten, is_table
from ensue.data.encoding import encode, recode
from ensue.data.sequences import Sequences
from ensue.errors import DataError


def one_history(history: Any) -> Sequences:
    sequences = history if isinstance(history, Sequences) else _as_given(history)
    if len(sequences) != 1:
        raise DataError("give one history, as a list of labels; for many, use predict_top")
    return sequences


def many_histories(histories: Any) -> Sequences:
    if isinstance(histories, Sequences):
        return histories
    return _as_given(np.asarray(histories) if is_table(histories) else histories, many=True)


def labelled_windows(histories: Any, following: Any) -> Sequences:
    """One sequence for each row: a gap, the history, and the label that followed it."""
    past = many_histories(histories)
    targets, target_alphabet = encode(flatten(following)[0])
    if len(targets) != len(past):
        raise DataError(f"X has {len(past):,} rows, but y has {len(targets):,} labels")
    alphabet = past.alphabet.union(target_alphabet)
    rows = np.arange(len(past) + 1)
    codes = recode(past.codes, alphabet.recoding(past.alphabet))
    codes = np.insert(codes, past.offsets[1:], alphabet.recoding(target_alphabet)[targets])
    codes = np.insert(codes, (past.offsets + rows)[:-1], GAP)
    return Sequences.from_codes(codes, past.offsets + 2 * rows, alphabet)


def _as_given(data: Any, many: bool = False) -> Sequences:
    """Unlike in `Sequences(data)`, the missing cells that end a row are gaps."""
    values, offsets = flatten(data, many)
    codes, alphabet = encode(values)
    return Sequences.from_codes(codes, offsets, alphabet)
