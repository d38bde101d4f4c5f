"""Records as a table of text, for a person."""

import html
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

Columns = dict[str, list[Any]]


def cell(column: str, value: Any) -> str:
    """A value that is not a label."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.4f}" if abs(value) < 1e9 else f"{value:.4e}"


def columns_of(records: list[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in records] for name in (records[0] if records else ())}


def spelled(values: list[Any], spell: Callable[[Any], Any]) -> Iterator[Any]:
    """A long column mostly repeats its values."""
    return map(lru_cache(1 << 16, typed=True)(spell), values)


def table(
    columns: Columns,
    spell: Callable[[str, Any], str] = cell,
    is_text: Callable[[str], bool] = lambda column: False,
) -> Iterator[str]:
    """The lines, with a header."""
    padded = []
    for name, values in columns.items():
        cells = [name.replace("_", " "), *spelled(values, partial(spell, name))]
        is_number = not is_text(name) and not isinstance(values[0], str | bool)
        width = max(map(len, cells))
        padded.append(map(str.rjust if is_number else str.ljust, cells, repeat(width)))
    return map(str.rstrip, map("  ".join, zip(*padded, strict=True)))


def html_table(
    records: list[dict[str, Any]], spell: Callable[[str, Any], str] | None = None
) -> str:
    """Everything is escaped, so a label stays text."""

    def plainly(column: str, value: Any) -> str:
        if isinstance(value, tuple):
            return history(value)
        return cell(column, value) if value is None or not holds_labels(column) else str(value)

    def row(tag: str, cells: dict[str, str]) -> str:
        sides = {name: "left" if name in texts else "right" for name in cells}
        return "<tr>" + "".join(
            f'<{tag} style="text-align:{sides[name]}">{html.escape(printable(text))}</{tag}>'
            for name, text in cells.items()
        )

    if not records:
        return ""
    texts = {n for n, v in records[0].items() if holds_labels(n) or isinstance(v, str | bool)}
    head = row("th", {name: name.replace("_", " ") for name in records[0]})
    body = (row("td", {n: (spell or plainly)(n, v) for n, v in each.items()}) for each in records)
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def holds_labels(column: str) -> bool:
    named = ("predicts", "exit", "sequence", "history", "expected", "outcome")
    return column.endswith("symbol") or column in named


def history(labels: tuple[Any, ...], spell: Callable[[Any], str] = str) -> str:
    return " > ".join("..." if label is None else spell(label) for label in labels) or "(start)"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(line: str) -> str:
    """Text with its control characters escaped, so that a label cannot steer the terminal."""
    return line if line.isprintable() else repr(line)[1:-1]


def spell_time(seconds: float) -> str:
    if not 0 < seconds < float("inf"):
        return f"{seconds:g}"
    units = [("days", 86_400), ("h", 3600), ("min", 60), ("s", 1)]
    unit, size = next(((u, n) for u, n in units if seconds >= 0.9995 * n), ("ms", 0.001))
    amount = float(f"{seconds / size:.3g}")
    return f"{amount:,g} {'day' if (amount, unit) == (1, 'days') else unit}"
