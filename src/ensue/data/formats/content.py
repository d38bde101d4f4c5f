"""A file's bytes: unzipped, within the limit on lines, and as UTF-8."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ensue.data.account import Account
from ensue.data.recipe import option
from ensue.errors import DataError

MAX_LINE = 128 << 20  # bytes
MAX_NESTING = 64
_BLOCK = 1 << 20
_GUESSED = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be"]  # more would be mistaken


class Content(NamedTuple):
    path: str  # for messages
    source: Path | bytes  # what Polars can read

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def whole(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()


def opened(path: str) -> Content:
    source: Path | bytes = Path(path).absolute()  # so that Polars never takes it for a URL
    if path == "-":
        source = sys.stdin.buffer.read()
    elif not Path(path).is_file():
        source = Path(path).read_bytes()  # a pipe can be read only once
    content = Content(path, source)
    if content.start(2) != b"\x1f\x8b":
        return content
    with content.open() as file, gzip.open(file) as plain:
        return Content(path, b"".join(_blocks(plain)))


def as_utf8(content: Content, encoding: str | None, account: Account) -> Content:
    """Plain UTF-8 is left where it is, for Polars to read in place."""
    if _is_plain_utf8(content) and encoding in (None, "utf-8"):
        return content
    raw = content.whole()
    if encoding is None:
        from charset_normalizer import from_bytes

        if (guess := from_bytes(raw, cp_isolation=_GUESSED, threshold=0.5).best()) is None:
            raise DataError(
                f"it is not text in UTF-8, UTF-16 or Windows-1252; give {option('encoding')}"
            )
        account.guess("encoding", encoding := guess.encoding.replace("_", "-"))
    try:
        return Content(content.path, raw.decode(encoding).encode())
    except UnicodeError as error:
        line = raw[: getattr(error, "start", 0)].count(b"\n") + 1
        raise DataError(f"line {line} is not {encoding}; give {option('encoding')}") from None


def _is_plain_utf8(content: Content) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with content.open() as file:
        try:
            for block in _blocks(file):
                if not block.isascii():
                    decoder.decode(block)
                elif decoder.getstate()[0]:
                    return False
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    start = content.start(4096)
    return start.count(0) <= len(start) // 8  # UTF-16 without its mark is valid UTF-8 too


def _blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    unbroken = 0
    while block := file.read(_BLOCK):
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if unbroken > MAX_LINE:
            raise DataError(f"a line is longer than the limit of {MAX_LINE >> 20} MiB")
        yield block
