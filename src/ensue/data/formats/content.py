"""A file's bytes: unzipped, within the limit on lines, and as UTF-8."""

import codecs
import gzip
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ensue.data.account import Account
from ensue.data.recipe import Recipe
from ensue.errors import DataError, option

MAX_LINE = 128 << 20  # bytes
MAX_NESTING = 64
GZIP, PARQUET, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BLOCK = 1 << 20


class Content(NamedTuple):
    path: str  # for messages
    source: Path | bytes  # what Polars can read
    has_quotes: bool = False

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
    if content.start(2) != GZIP:
        return content
    with content.open() as file, gzip.open(file) as plain:
        return Content(path, b"".join(_blocks(plain)))


def as_utf8(content: Content, recipe: Recipe, account: Account) -> Content:
    """Plain UTF-8 is left where it is, for Polars to read in place."""
    if (plain := _if_plain_utf8(content, account)) and recipe.encoding in (None, "utf-8"):
        return plain
    raw, encoding = content.whole(), recipe.encoding
    if encoding is None:
        account.guess("encoding", encoding := recipe.habits.get("encoding") or _encoding_of(raw))
        account.choose("encoding", encoding)
    try:
        return Content(content.path, text := raw.decode(encoding).encode(), b'"' in text)
    except (UnicodeError, LookupError) as error:
        line = raw[: getattr(error, "start", 0)].count(b"\n") + 1
        raise DataError(
            f"line {line} is not {encoding}; correct it, or give {option('encoding')}"
        ) from None


def _encoding_of(raw: bytes) -> str:
    from charset_normalizer import from_bytes

    if declared := re.match(rb"""<\?xml[^>]*encoding=["']([-\w]+)""", raw):
        return declared[1].decode()
    # Among more candidates, a short text is often mistaken.
    candidates = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in raw else ["cp1252"]
    if (guess := from_bytes(raw, cp_isolation=candidates, threshold=0.5).best()) is None:
        raise DataError(
            f"it is not text in UTF-8, UTF-16 or Windows-1252; give {option('encoding')}"
        )
    is_mixed = guess.encoding == "cp1252" and re.search(rb"\xc3[\x80-\xbf]|\xe2\x80", raw)
    return "utf-8" if is_mixed else guess.encoding.replace("_", "-")


def _if_plain_utf8(content: Content, account: Account) -> Content | None:
    decoder, has_quotes, is_ascii = codecs.getincrementaldecoder("utf-8")(), False, True
    with content.open() as file:
        try:
            for block in _blocks(file):
                has_quotes = has_quotes or b'"' in block
                if decoder.getstate()[0] or not block.isascii():
                    decoder.decode(block)
                    is_ascii = False
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return None
    start = content.start(4096)
    if start.count(0) > len(start) // 8:  # UTF-16 without its mark is valid UTF-8 too
        return None
    if not is_ascii:
        account.choose("encoding", "utf-8")
    return content._replace(has_quotes=has_quotes)


def _blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    unbroken = 0
    while block := file.read(_BLOCK):
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if unbroken > MAX_LINE:
            raise DataError(f"a line is longer than the limit of {MAX_LINE >> 20} MiB")
        yield block
