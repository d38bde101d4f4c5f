"""The model file: a header, JSON, raw arrays and a checksum. docs/file-format.md specifies it."""

import json
import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ensue.arrays import Array
from ensue.atomic import FilePath, replacing
from ensue.errors import DamagedFileError, ForeignFileError, NewerFileError, TruncatedFileError

FORMAT_VERSION = 1

_MAGIC = b"\x89ENSUE\r\n"
_HEADER = struct.Struct("<8sIQQ")  # magic, format version, bytes of JSON, bytes of arrays
_CHECKSUM = struct.Struct("<I")
_TYPES = ("|i1", "<i2", "<i4", "<i8", "<f8")


@dataclass
class Contents:
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def array(self, name: str, dtype: type, ndim: int = 1) -> Array:
        """A stored array, as the type that the kernels expect."""
        stored = self.arrays[name]
        require(stored.ndim == ndim and np.can_cast(stored.dtype, dtype), name)
        require(stored.dtype.kind != "f" or np.isfinite(stored).all(), name)
        return stored.astype(dtype)

    def add_records(self, name: str, rows: Array, skipped: Sequence[str] = ()) -> None:
        """Store an array for each field. A 4-byte float goes as the integer with its bits."""
        for part in _stored_fields(rows.dtype, skipped):
            column = rows[part]
            self.arrays[f"{name}.{part}"] = column.view("i4") if column.dtype == "f4" else column

    def records(
        self, name: str, fields: np.dtype[Any], skipped: Sequence[str] = (), ndim: int = 1
    ) -> Array:
        """What `add_records` stored, with 0 in the skipped fields."""
        parts = _stored_fields(fields, skipped)
        rows = np.zeros(self.arrays[f"{name}.{parts[0]}"].shape[:ndim], fields)
        for part in parts:
            column = rows[part].view("i4") if rows[part].dtype == "f4" else rows[part]
            stored = self.array(f"{name}.{part}", column.dtype.type, column.ndim)
            require(stored.shape == column.shape and rows.ndim == ndim, name)
            column[...] = stored
        return rows


def _stored_fields(fields: np.dtype[Any], skipped: Sequence[str]) -> list[str]:
    return [part for part in fields.names or () if part not in skipped]


def within(values: Array, least: object, stop: object) -> bool:
    return bool(((values >= least) & (values < stop)).all())


def require(condition: object, part: str) -> None:
    """Check a stored part. Kernels trust their input, so every index must be checked."""
    if not condition:
        raise ValueError(f"its {part} cannot be right")


def write(path: FilePath, contents: Contents) -> None:
    arrays = {name: _narrowed(array) for name, array in contents.arrays.items()}
    shapes = [{"name": k, "type": a.dtype.str, "shape": a.shape} for k, a in arrays.items()]
    text = json.dumps({**contents.facts, "arrays": shapes}, default=np.generic.item).encode()
    header = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(text), sum(a.nbytes for a in arrays.values()))
    parts: list[Any] = [header, _CHECKSUM.pack(zlib.crc32(header)), text, *arrays.values()]
    with replacing(path) as file:
        checksum = 0
        for part in parts:
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(_CHECKSUM.pack(checksum))


@contextmanager
def opened(path: FilePath) -> Iterator[Contents]:
    """Read a file. A fault that the caller finds in its contents is reported as damage."""
    text, body = _verified(path)
    try:
        contents = Contents(json.loads(text))
        for entry in contents.facts.pop("arrays"):
            require(entry["type"] in _TYPES and min(entry["shape"]) >= 0, "list of arrays")
            array = np.frombuffer(body, entry["type"], math.prod(entry["shape"]))
            contents.arrays[entry["name"]] = array.reshape(entry["shape"])
            body = body[array.nbytes :]
        yield contents
    except NewerFileError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        raise _damaged(path, f"it lacks {e}" if isinstance(e, KeyError) else str(e)) from e


def _verified(path: FilePath) -> tuple[bytes, memoryview]:
    """The JSON and the arrays' bytes, once the frame around them holds."""
    with Path(path).open("rb") as file:
        start = file.read(_HEADER.size + _CHECKSUM.size)
        if not _MAGIC.startswith(start[: len(_MAGIC)]):
            raise ForeignFileError(f"{path} is not an ensue model; make one with fit and save")
        if len(start) < _HEADER.size + _CHECKSUM.size:
            raise _truncated(path)
        if start[_HEADER.size :] != _CHECKSUM.pack(zlib.crc32(start[: _HEADER.size])):
            raise _damaged(path, "its header's checksum does not match")
        _, version, text_size, arrays_size = _HEADER.unpack_from(start)
        if version > FORMAT_VERSION:
            raise NewerFileError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade ensue"
            )
        rest = memoryview(file.read())
    size = text_size + arrays_size
    if len(rest) < size + _CHECKSUM.size:
        raise _truncated(path)
    if rest[size:] != _CHECKSUM.pack(zlib.crc32(rest[:size], zlib.crc32(start))):
        raise _damaged(path, "its checksum does not match")
    return bytes(rest[:text_size]), rest[text_size:size]


def _narrowed(array: Array) -> Array:
    """An array in the smallest stored type that holds it."""
    if array.dtype.kind == "f":
        return np.ascontiguousarray(array, "<f8")
    largest = max(-int(array.min(initial=0)), int(array.max(initial=0)))
    return np.ascontiguousarray(array, next(t for t in _TYPES if largest <= np.iinfo(t).max))


def _truncated(path: FilePath) -> TruncatedFileError:
    return TruncatedFileError(f"{path} is truncated; copy it again, or fit the model again")


def _damaged(path: FilePath, cause: str) -> DamagedFileError:
    return DamagedFileError(f"{path} is damaged: {cause:.200}; restore it, or fit the model again")
