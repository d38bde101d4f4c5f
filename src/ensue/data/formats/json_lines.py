"""JSON Lines: an object, or a list of labels, on each line."""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from ensue.data.account import Account
from ensue.data.formats.content import MAX_NESTING, Content
from ensue.data.formats.table import Table, lines_of
from ensue.errors import DataError

_SAMPLE = 1000  # lines, whose keys become the columns
_MOST_KEYS = 10_000


def read_json_lines(content: Content, account: Account) -> Table:
    """Every value is read as text. The key of a nested one is its path, such as "user.id"."""
    text = lines_of(content).to_series().str.strip_chars()
    account.leave_out(content.path, (text == "").arg_true() + 1, "blank")
    lines, text = (text != "").arg_true().to_numpy() + 1, text.filter(text != "")
    for row in (text.str.count_matches(r"[\[{]") > MAX_NESTING).arg_true():
        if _depth(text[row]) > MAX_NESTING:
            raise DataError(f"line {lines[row]} is nested deeper than the limit of {MAX_NESTING}")
    if text[0].startswith("["):
        if re.match(r"\[\s*($|[{\[])", text[0]):
            raise DataError("it is one JSON array; JSON Lines has one object on each line")
        text = '{"symbol":' + text + "}"
    records = [_parsed(text[row], lines[row]) for row in range(min(len(text), _SAMPLE))]
    dtype = _dtype(records)
    try:
        cells = text.to_frame().lazy().select(pl.first().str.json_decode(dtype)).collect()
    except pl.exceptions.ComputeError:
        cells = _decode_slowly(text, lines, dtype).to_frame()
    cells = cells.to_series().struct.unnest()
    while nested := cells.select(pl.selectors.struct()).columns:
        cells = cells.unnest(nested, separator=".")
    return Table(content.path, cells.columns, cells.lazy(), lines.take)


def _depth(line: str) -> int:
    marks = np.frombuffer(re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", line).encode(), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    return int(steps.cumsum().max(initial=0))


def _parsed(line: str, number: int) -> dict[str, Any]:
    """Python writes NaN for a missing number, which is not JSON."""
    try:
        record = json.loads(line, parse_constant=lambda _: None)
    except ValueError as error:
        raise DataError(
            f"line {number} is not JSON ({getattr(error, 'msg', error)}); "
            "JSON Lines has one whole object on each line"
        ) from None
    if not isinstance(record, dict):
        raise DataError(f"line {number} is not a JSON object, as the first is")
    return record


def _dtype(values: list[Any]) -> pl.DataType:
    known = [value for value in values if value is not None]
    if known and all(isinstance(value, list) for value in known):
        return pl.List(pl.String)
    if not known or not all(isinstance(value, dict) for value in known):
        return pl.String()
    by_key: dict[str, list[Any]] = {}
    for record in known:
        for key, value in record.items():
            by_key.setdefault(key, []).append(value)
    if len(by_key) > _MOST_KEYS:
        raise DataError(f"its objects have over {_MOST_KEYS:,} different keys")
    return pl.Struct({key: _dtype(each) for key, each in by_key.items()}) if by_key else pl.String()


def _decode_slowly(text: pl.Series, lines: Any, dtype: pl.DataType) -> pl.Series:
    """Name the line that is not JSON, or cope with values whose type changes."""
    records = [_conformed(record, dtype) for record in map(_parsed, text, lines)]
    return pl.Series([json.dumps(record) for record in records]).str.json_decode(dtype)


def _conformed(value: Any, dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        record = value if isinstance(value, dict) else {}
        return {
            field.name: _conformed(record.get(field.name), field.dtype) for field in dtype.fields
        }
    return [value] if dtype == pl.List and not isinstance(value, list | None) else value
