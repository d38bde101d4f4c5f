"""`Account`: what a read found, guessed and left out."""

import logging
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ensue.arrays import Integers
from ensue.errors import DataError
from ensue.text import counted, printable

NO_ROWS = "there are no events: the table has no rows"


class LeftOut(NamedTuple):
    file: str
    lines: Integers  # from 1; in a workbook, Parquet file or frame, rows
    reason: str

    def __str__(self) -> str:
        shown = ", ".join(map(str, self.lines[:5].tolist()))
        more = f" and {len(self.lines) - 5:,} more" * (len(self.lines) > 5)
        return f"{self.file}, line{'s' * (len(self.lines) > 1)} {shown}{more}: {self.reason}"


@dataclass(repr=False)
class Account:
    """The counts describe the sequences as they were returned."""

    rows: int = 0  # those that were used
    sequences: int = 0
    events: int = 0
    symbols: int = 0
    gaps: int = 0
    tied_times: int = 0  # events at the same time as the one before them
    guesses: dict[str, str] = field(default_factory=dict)  # by the option that overrides each
    left_out: list[LeftOut] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # what the options did
    warnings: list[str] = field(default_factory=list)  # what may be a mistake
    is_quiet: bool = False
    # What the content decided, as (topic, the file or "" for all, value): its parts must agree.
    choices: set[tuple[str, str, str]] = field(default_factory=set)

    def absorb(self, other: "Account") -> None:
        """Add the account of another part of the input."""
        for name in "rows", "sequences", "gaps", "tied_times", "left_out", "warnings":
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.warnings = list(dict.fromkeys(self.warnings))
        self.guesses = other.guesses | self.guesses

    def choose(self, topic: str, value: str) -> None:
        self.choices.add((topic, "", value))

    def guess(self, option: str, value: Any) -> None:
        """Record a guess. Those for several files are listed together."""
        earlier = self.guesses.get(option)
        if earlier is None or str(value) not in earlier.split(" and "):
            self.guesses[option] = str(value) if earlier is None else f"{earlier} and {value}"

    def leave_out(self, file: str, lines: Any, reason: str, warn: bool = False) -> None:
        if len(lines):
            self.left_out.append(LeftOut(file, np.asarray(lines, np.int64), reason))
            if warn:
                self.warnings.append(f"left out {self.left_out[-1]}")

    def announce(self) -> None:
        """Log the warnings, which Python prints unless told otherwise."""
        for warning in [] if self.is_quiet else self.warnings:
            logging.getLogger("ensue").warning("ensue: %s", printable(warning))

    def summary(self) -> list[str]:
        """All but the warnings, in lines for a person."""
        sizes = {"sequence": self.sequences, "event": self.events, "symbol": self.symbols}
        sizes |= {"gap": self.gaps, "tied time": self.tied_times}
        listing = ", ".join(counted(size, noun) for noun, size in sizes.items())
        guesses = ", ".join(f"{option} {value}" for option, value in self.guesses.items())
        omissions = [line for part in self.left_out if (line := f"left out {part}")]
        return [
            f"read {counted(self.rows, 'row')}: {listing}",
            *[f"guessed {guesses}"] * bool(guesses),
            *(line for line in omissions if line not in self.warnings),
            *self.changes,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.summary() + self.warnings)


class RowError(DataError):
    """A fault in one row. Whoever knows the row's place puts that before the message."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = int(row)
