"""Labels, and the codes that stand for them in arrays.

A symbol's code is its place in the alphabet. The code just past the last symbol stands for
any label that the alphabet lacks.
"""

import enum
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensue.arrays import Array, Codes
from ensue.errors import DataError

GAP = -1  # a missing value; in a context, the unknown past
START = -2  # in a context, the time before the sequence began

Label = Any  # str, int, float, bool or END

_KINDS = {str: "text", int: "integers", float: "floats", bool: "booleans"}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DIGITS = re.compile(r"[0-9]+")


class End(enum.Enum):
    """The type of `END`, which closes a sequence and equals no other label."""

    END = enum.auto()

    def __repr__(self) -> str:
        return "END"

    __str__ = __repr__


END = End.END


def is_missing(value: Any) -> bool:
    if isinstance(value, str | float):
        return value != value or value == ""
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own Nones


def plain(value: Any) -> Label:
    """A value as the built-in label that it stands for, or None if it is missing."""
    if type(value) not in _KINDS:
        if is_missing(value):
            return None
        if value is END:
            return END
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        elif isinstance(value, enum.Enum) and isinstance(value, str | int):
            value = value.value
        if type(value) not in _KINDS:
            raise DataError(
                f"{value!r:.60} is a {type(value).__name__}, and a label must be text, "
                "a number or a boolean; give a list of such labels, or Sequences"
            )
    return None if is_missing(value) else value


def of_one_kind(labels: list[Label]) -> list[Label]:
    """Refuse labels of several types: they have no order, and 5 and "5" would be confused.

    Integers among floats become floats.
    """
    if float in map(type, labels):
        labels = [float(v) if type(v) is int and abs(v) <= 2**53 else v for v in labels]
    examples = {type(label): label for label in labels if label is not None and label is not END}
    if len(examples) > 1:
        found = " and ".join(f"{_KINDS[kind]} ({label!r:.40})" for kind, label in examples.items())
        raise DataError(f"the labels have mixed types, {found}; convert them all to one type")
    return labels


def in_natural_order(labels: Iterable[Label]) -> Array:
    """Sort distinct labels of one type. In text, numbers sort by value: s1, s2, s10."""
    ordered = sorted(labels)
    if ordered and isinstance(ordered[0], str):
        numeric = all(map(_NUMBER.fullmatch, ordered))
        ordered.sort(key=float if numeric else _with_padded_numbers)
    return label_array(ordered)


def label_array(ordered: list[Label]) -> Array:
    """Sorted labels as an array: of numbers where NumPy holds them exactly, else of objects."""
    if not ordered or isinstance(ordered[0], str) or max(-ordered[0], ordered[-1]) >= 2**63:
        return np.array(ordered, object)
    return np.array(ordered)


def _with_padded_numbers(text: str) -> str:
    return _DIGITS.sub(lambda digits: digits[0].zfill(24), text)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Distinct labels of one type in natural order, then `END` if `ends`."""

    labels: Array
    ends: bool = False
    closed: bool = False

    def __len__(self) -> int:
        return len(self.labels) + self.ends

    @property
    def end(self) -> int | None:
        """The code of `END`, if there are ends."""
        return len(self.labels) if self.ends else None

    @property
    def n_outcomes(self) -> int:
        """The symbols, and a new one unless the alphabet is closed."""
        return len(self) + (not self.closed)

    def opened(self) -> "Alphabet":
        """The same symbols, with a code for any other label."""
        return replace(self, closed=False) if self.closed else self

    @cached_property
    def symbols(self) -> Array:
        """The label of each code."""
        return np.append(self.labels.astype(object), np.array([END])) if self.ends else self.labels

    @cached_property
    def index(self) -> dict[Label, int]:
        """The code of each label."""
        return {label: code for code, label in enumerate(self.symbols.tolist())}

    @cached_property
    def kind(self) -> type | None:
        """The type of the labels, if there are any."""
        return type(self.labels[:1].tolist()[0]) if len(self.labels) else None

    def code(self, value: Any) -> int:
        """The code of one value, which may be missing or new."""
        label = plain(value)
        if label is None:
            return GAP
        if (code := self.index.get(self.respell(label))) is not None:
            return code
        if label is END:
            raise DataError("the data has END, but the model has no ends; fit it with ends=True")
        if self.closed:
            raise DataError(
                f"the label {label!r:.60} is not in the closed alphabet; "
                "add it to alphabet=, or leave the alphabet open"
            )
        return len(self)

    def recoding(self, other: "Alphabet") -> Codes:
        """Our code for each of another alphabet's codes. Indexed by `GAP`, it gives `GAP`."""
        ours, theirs = self.labels, other.labels
        codes = np.full(len(other) + 1, GAP, np.int32)
        if ours.dtype == theirs.dtype != object and len(ours):
            places = np.searchsorted(ours, theirs).clip(max=len(ours) - 1)
            codes[: len(theirs)] = np.where(ours[places] == theirs, places, len(self))
            if self.closed:
                for label in theirs[ours[places] != theirs][:1]:
                    self.code(label)
        else:
            codes[: len(theirs)] = [self.code(label) for label in theirs.tolist()]
        if other.ends:
            codes[len(theirs)] = self.code(END)
        return codes

    def union(self, other: "Alphabet") -> "Alphabet":
        """This alphabet, with the labels that only the other has. A closed one cannot grow."""
        joined = replace(self, ends=self.ends or other.ends)
        new = other.symbols[joined.recoding(other)[:-1] == len(joined)]
        if not len(new):
            return joined
        labels = [*self.labels.tolist(), *dict.fromkeys(map(self.respell, new.tolist()))]
        return replace(joined, labels=in_natural_order(of_one_kind(labels)))

    def respell(self, label: Label) -> Label:
        """A label in our labels' type, if it has such a spelling: files hold 5 as "5"."""
        kind = self.kind
        if kind is None or type(label) is kind or label is END:
            return label
        if isinstance(label, str):
            if kind is bool:
                return {"true": True, "false": False}.get(label.lower(), label)
            label = json.loads(label) if _NUMBER.fullmatch(label) else label
        if isinstance(label, float) and label.is_integer() and str(label) not in self.index:
            label = int(label)
        if kind is float and type(label) is int and abs(label) <= 2**53:
            return float(label)
        if kind is str and str(label) not in self.index and f"{label}.0" in self.index:
            return f"{label}.0"
        return str(label) if kind is str else label
