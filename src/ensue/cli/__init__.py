"""The command line: parse, call, print."""

import gc
import os
import signal
import sys

from ensue.cli import commands
from ensue.cli.parsing import UsageError, parse
from ensue.cli.progress import note, stop_at_once
from ensue.errors import EnsueError


def main() -> None:
    """The entry point of the process."""
    gc.set_threshold(500_000)  # collecting during Numba's import is a tenth of a short run
    sys.setswitchinterval(1e-4)  # a thread that reads would wait 5 ms for an import at each turn
    signal.signal(signal.SIGINT, stop_at_once)
    status = run(sys.argv[1:])
    os._exit(status)  # all is written, and tearing Numba down takes a while


def run(arguments: list[str]) -> int:
    """Run a command, and return its status. A user's mistake gets one line."""
    try:
        name, options = parse(arguments)
        getattr(commands, name)(**options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        stop_at_once()
    except (EnsueError, OSError, MemoryError, UnicodeEncodeError) as error:
        note(f"error: {_explained(error)}")
        return 2 if isinstance(error, UsageError) else 1
    return 0


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, UnicodeEncodeError):
        return f"a label cannot be written as {error.encoding}; use --json, or set PYTHONUTF8=1"
    return "there is not enough memory" if isinstance(error, MemoryError) else str(error)
