"""Results on standard output: a table for a person, JSON or CSV for a program."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable
from typing import Any

from ensue import text

Record = dict[str, Any]

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![0-9.]*$)")


def printable(line: str) -> str:
    """Text with its control characters escaped, so that a label cannot steer the terminal."""
    return line if line.isprintable() else repr(line)[1:-1]


class Printer:
    """Prints one model's results. `END` is written <END>, with more brackets if a label is."""

    def __init__(self, labels: Iterable[Any], style: str = "table") -> None:
        from ensue.data.alphabet import END

        self.as_json, self.as_csv = style == "json", style == "csv"
        self._end, self._end_name, taken = END, "<END>", set(labels)
        while self._end_name in taken:
            self._end_name = f"<{self._end_name}>"

    def json(self, value: Any) -> None:
        print(json.dumps(self._plain(value), default=str))

    def records(self, records: list[Record]) -> None:
        if self.as_json:
            self.json(records)
        elif self.as_csv and records:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(records[0])
            writer.writerows([self._csv_cell(value) for value in row.values()] for row in records)
        elif records:
            print(text.table(records, self._cell, _holds_labels))

    def facts(self, facts: Record) -> None:
        """One record, a line for each field."""
        if self.as_json:
            self.json(facts)
        elif self.as_csv:
            self.records([facts])
        else:
            width = max(map(len, facts))
            for name, value in facts.items():
                print(f"{name.replace('_', ' '):{width}}  {self._cell(name, value)}")

    def label(self, label: Any) -> str:
        return printable(str(self._plain(label)))

    def _cell(self, name: str, value: Any) -> str:
        if isinstance(value, tuple):
            return " > ".join("..." if v is None else self.label(v) for v in value) or "(start)"
        is_label = value is not None and (_holds_labels(name) or isinstance(value, str))
        return self.label(value) if is_label else text.cell(name, value)

    def _csv_cell(self, value: Any) -> Any:
        """A leading apostrophe keeps a spreadsheet from running text as a formula."""
        cell = json.dumps(self._plain(value)) if isinstance(value, tuple) else value
        cell = self._end_name if cell is self._end else cell
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    def _plain(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._plain(key): self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None  # JSON has no infinity
        return self._end_name if value is self._end else value


def _holds_labels(column: str) -> bool:
    return column.endswith("symbol") or column in ("predicts", "exit", "sequence", "history")
