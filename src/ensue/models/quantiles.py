"""The quantiles that answers about durations come with."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from ensue.errors import SettingError

QUANTILES = (0.1, 0.5, 0.9)

FUZZ = 1 + 1e-9  # so that rounding does not push a quantile past a tie


def checked_quantiles(quantiles: Any) -> list[float]:
    chances: list[Any] = list(quantiles) if isinstance(quantiles, Iterable) else [quantiles]
    if not all(isinstance(p, Real) and 0 < float(p) < 1 for p in chances):
        raise SettingError(f"quantiles must be above 0 and below 1, not {quantiles!r:.60}")
    return list(map(float, chances))
