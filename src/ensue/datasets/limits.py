"""What every simulation checks."""

import numpy as np

from ensue.errors import SettingError, whole_number

MAX_EVENTS = 10**8


def seeded(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0))


def check_size(n_events: int) -> None:
    if n_events > MAX_EVENTS:
        raise SettingError(f"that makes {n_events:,} events, and the limit is {MAX_EVENTS:,}")
