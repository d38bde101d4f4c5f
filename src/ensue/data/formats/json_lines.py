"""JSON Lines: an object, or a list of labels, on each line."""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from ensue.data.account import Account
from ensue.data.columns import fold, wanted_names
from ensue.data.formats.content import MAX_NESTING, Content
from ensue.data.formats.table import Table, lines_of
from ensue.data.recipe import Recipe
from ensue.errors import DataError

_SAMPLE = 1000  # lines, whose keys become the columns
_MOST_SPARE = 50  # keys of an object that are read although no option names them


def read_json_lines(content: Content, recipe: Recipe, account: Account) -> Table:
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
    dtype = _dtype(records, "", wanted_names(recipe))
    if dtype is None:
        raise DataError("there are no events: its objects hold no text or numbers")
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


def _dtype(values: list[Any], path: str, wanted: set[str]) -> pl.DataType | None:
    """None for what is not worth reading."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        is_flat = not any(isinstance(item, list | dict) for items in values for item in items or ())
        return pl.List(pl.String) if is_flat else None
    if kinds != {dict}:
        return pl.String() if fold(path) in wanted or not kinds & {list, dict} else None
    by_key: dict[str, list[Any]] = {}
    for record in filter(None, values):
        for key, value in record.items():
            by_key.setdefault(key, []).append(value)
    fields = {}
    for number, (key, each) in enumerate(by_key.items()):
        inner = f"{path}.{key}" if path else key
        is_read = number < _MOST_SPARE or any(name.startswith(fold(inner)) for name in wanted)
        if is_read and (dtype := _dtype(each, inner, wanted)) is not None:
            fields[key] = dtype
    return pl.Struct(fields) if fields else None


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
    if dtype == pl.List and value is not None:
        return [
            _conformed(item, pl.String) for item in (value if isinstance(value, list) else [value])
        ]
    return json.dumps(value) if isinstance(value, list | dict) else value
