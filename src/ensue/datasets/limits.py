"""The limit on the size of a simulation."""

from ensue.errors import SettingError

MAX_EVENTS = 10**8


def check_size(n_events: int) -> None:
    if n_events > MAX_EVENTS:
        raise SettingError(f"that makes {n_events:,} events, and the limit is {MAX_EVENTS:,}")
