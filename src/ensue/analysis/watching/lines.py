"""`LineReader`: from the lines of a live stream to events."""

import csv
import json
import unicodedata
from typing import Any, NamedTuple

from ensue.data.alphabet import END, Label
from ensue.data.columns import USUAL_NAMES, fold
from ensue.data.moments import moment_of
from ensue.data.recipe import Recipe
from ensue.errors import DataError
from ensue.spreadsheets import unguarded

_ROLES = ("sequence", "symbol", "time")
_UNNAMED = {1: ["symbol"], 2: ["sequence", "symbol"], 3: list(_ROLES)}  # by the number of cells


class Event(NamedTuple):
    symbol: Label
    robot: str | None
    time: float | None


class LineReader:
    """A line is a JSON object, or a CSV row: under a header, or else [robot,]symbol[,time]."""

    def __init__(self, recipe: Recipe, labels: list[Label]) -> None:
        self._format, self._separator = recipe.time_format, recipe.separator or ","
        self._known, self._header = set(map(str, labels)), list[str | None]()
        self._pair = _UNNAMED[2]  # two cells are these, until they show otherwise
        self._roles = {"robot": "sequence"} | dict.fromkeys(["timestamp", "datetime", "ts"], "time")
        for role in _ROLES:
            self._roles |= dict.fromkeys(USUAL_NAMES[role], role)
        self._roles |= {fold(name): role for role in _ROLES if (name := getattr(recipe, role))}

    def read(self, line: bytes) -> Event | None:
        """None for a header or a blank line."""
        try:
            text = line.decode("utf-8-sig").strip()
            cells = self._from_json(text) if text.startswith("{") else self._from_csv(text)
        except (ValueError, csv.Error, RecursionError) as error:
            raise DataError(str(error)) from None
        if cells is None:
            return None
        if "symbol" not in cells:
            raise DataError("it names no symbol")
        symbol, robot, time = (_text(cells.get(role)) for role in ("symbol", "sequence", "time"))
        is_end = symbol == "<END>" and symbol not in self._known
        return Event(END if is_end else symbol, robot, time and moment_of(time, self._format))

    def _is_timed(self, first: str, second: str) -> bool:
        return first in self._known and second not in self._known and second[:1].isdigit()

    def _from_json(self, text: str) -> dict[str | None, Any]:
        return {self._roles.get(fold(key)): value for key, value in json.loads(text).items()}

    def _from_csv(self, text: str) -> dict[str | None, Any] | None:
        if not text:
            return None
        if not self._header and text in self._known:
            return {"symbol": text}
        cells = next(csv.reader([text], delimiter=self._separator, strict=True))
        if self._roles.get(fold(cells[0])) or not self._header:
            names = [self._roles.get(fold(cell)) for cell in cells]
            if "symbol" in names and cells[names.index("symbol")] not in self._known:
                self._header = names
                return None
        roles = self._header or _UNNAMED.get(len(cells), [])
        if not self._header and len(cells) == 2 and self._is_timed(*cells):
            roles = self._pair = ["symbol", "time"]
        elif not self._header and len(cells) == 2:
            roles = self._pair
        if len(cells) != len(roles):
            raise DataError(f"it has {len(cells)} cells, and not {len(roles) or '1 to 3'}")
        return {role: unguarded(cell) for role, cell in zip(roles, cells, strict=True)}


def _text(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise DataError(f"{value!r:.60} is not text or a number")
    text = value if isinstance(value, str | None) else json.dumps(value)
    return unicodedata.normalize("NFC", text or "").strip() or None
