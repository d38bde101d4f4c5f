"""The command line: parse, call, print."""

import gc
import signal
import sys

from ensue.cli.commands import app
from ensue.cli.progress import note, stop_at_once
from ensue.errors import EnsueError


def main() -> None:
    """Run a command. A user's mistake gets one line and status 1."""
    gc.disable()  # collecting during Numba's import and at exit is a fifth of a short run
    signal.signal(signal.SIGINT, stop_at_once)
    try:
        app(prog_name="ensue")
    except (EnsueError, OSError, MemoryError) as error:
        note(f"error: {_explained(error)}")
        sys.exit(1)
    finally:
        gc.freeze()


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "there is not enough memory" if isinstance(error, MemoryError) else str(error)
