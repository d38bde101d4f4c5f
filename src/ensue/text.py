"""Records as a table of text, for a person."""

from collections.abc import Callable
from typing import Any


def cell(column: str, value: Any) -> str:
    """A value that is not a label."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.4f}" if abs(value) < 1e9 else f"{value:.4e}"


def table(
    records: list[dict[str, Any]],
    spell: Callable[[str, Any], str] = cell,
    is_text: Callable[[str], bool] = lambda column: False,
) -> str:
    columns = []
    for name in records[0]:
        cells = [name.replace("_", " "), *(spell(name, row[name]) for row in records)]
        is_number = not is_text(name) and not isinstance(records[0][name], str | bool)
        width = max(map(len, cells))
        columns.append([(str.rjust if is_number else str.ljust)(c, width) for c in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(line: str) -> str:
    """Text with its control characters escaped, so that a label cannot steer the terminal."""
    return line if line.isprintable() else repr(line)[1:-1]
