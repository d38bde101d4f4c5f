"""Results on standard output: a table for a person, JSON or CSV for a program."""

import csv
import json
import math
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ensue import text
from ensue.atomic import replacing
from ensue.spreadsheets import guarded, guarded_frame
from ensue.text import printable

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]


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
        self.columns(text.columns_of(records))

    def columns(self, columns: text.Columns) -> None:
        is_filled = any(columns.values())
        if self.as_json:
            rows = zip(*(text.spelled(each, self._plain) for each in columns.values()), strict=True)
            print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], default=str))
        elif self.as_csv and is_filled:
            cells = (text.spelled(each, self._csv_cell) for each in columns.values())
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(zip(*cells, strict=True))
        elif is_filled:
            print("\n".join(text.table(columns, self._cell, text.holds_labels)))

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
            return text.history(value, self.label)
        is_label = value is not None and (text.holds_labels(name) or isinstance(value, str))
        return self.label(value) if is_label else text.cell(name, value)

    def _csv_cell(self, value: Any) -> Any:
        cell = json.dumps(self._plain(value)) if isinstance(value, tuple) else value
        cell = self._end_name if cell is self._end else cell
        return guarded(cell) if isinstance(cell, str) else cell

    def _plain(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._plain(key): self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None  # JSON has no infinity
        return self._end_name if value is self._end else value


def write_events(frame: "pl.DataFrame", output: str | None) -> None:
    """As CSV, to a file or to standard output."""
    safe = guarded_frame(frame)
    if output is None:
        for number, part in enumerate(safe.iter_slices(1 << 18)):
            sys.stdout.write(part.write_csv(include_header=not number))
    else:
        with replacing(output) as file:
            safe.write_csv(file, compression="gzip" if output.endswith(".gz") else "uncompressed")
