"""What an outlook answers with."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ensue.data.alphabet import Label


class Estimate(NamedTuple):
    """A mean, and for each probability the least amount that suffices with it."""

    mean: float
    quantiles: dict[float, float]
    error: float = 0.0  # the mean's standard error; 0 if it is exact


class Chances(dict[Label, float]):
    """Labels with their probabilities, likeliest first, without the impossible ones."""

    error: float  # the largest standard error of one of them; 0 if they are exact

    def __init__(self, items: Iterable[Any] = (), error: float = 0.0) -> None:
        super().__init__(items)
        self.error = error


class Recurrent(NamedTuple):
    """A set of states that is never left, once it is reached."""

    symbols: list[Label]
    period: int


class Structure(NamedTuple):
    recurrent: list[Recurrent]
    transient: list[Label]  # the symbols that stop occurring, sooner or later
