"""Starting what a command needs: Numba, and a cluster."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from ensue.errors import SettingError, whole_number

# Without a dashboard, Dask's scheduler would still serve its metrics on every interface.
LOCAL_ONLY: dict[str, Any] = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


def start_numba() -> None:
    """Numba imports scipy.linalg just to see if it is there, which is a sixth of a short run."""
    if "numba" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


@contextmanager
def cluster(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A Dask client, if one is asked for. A local cluster listens on this machine alone."""
    if not scheduler and workers is None:
        yield None
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise SettingError("a cluster needs Dask; pip install 'ensue[dask]'") from None
    with ExitStack() as stack:
        if workers is not None:
            size = {
                "n_workers": whole_number("--workers", workers, 1, 1024),
                "threads_per_worker": 1,
            }
            scheduler = stack.enter_context(LocalCluster(**size, **LOCAL_ONLY))
        yield stack.enter_context(Client(scheduler, timeout=10))
