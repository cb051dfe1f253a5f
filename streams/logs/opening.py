"""A file or standard input, decompressed, as bytes or as blocks of whole lines."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any, BinaryIO, cast

import msgspec
import pyarrow as pa
from isal import isal_zlib
from xopen import xopen

from streams.errors import InputError
from streams.events.schema import MAX_RECORD_BYTES

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

STANDARD_INPUT = Path("-")
MAX_LINES_IN_A_ROW = 100
MAX_ARRAY_BYTES = 1 << 26
_ELEMENTS_AT_ONCE = 16_384
_BLOCK_CHARACTERS = 1 << 21
_BAD_COMPRESSION: tuple[Any, ...] = (isal_zlib.error, LZMAError, ZstdError)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Compression is told by the content. Whatever goes wrong while reading becomes an InputError."""
    try:
        with ExitStack() as streams:
            raw = sys.stdin.buffer if path == STANDARD_INPUT else streams.enter_context(path.open("rb"))
            yield streams.enter_context(io.BufferedReader(cast(io.RawIOBase, xopen(raw, "rb", threads=0))))
    except (OSError, EOFError, UnicodeError, pa.ArrowException, *_BAD_COMPRESSION) as error:
        raise InputError(f"{name_of(path)} cannot be read: {getattr(error, 'strerror', None) or error}") from error


def read_blocks(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    """Whole lines in UTF-8, each ending in a line feed. Bytes that cannot be decoded are spelled out.

    A line past the size limit is cut off just after it, so that it is never held whole.
    """
    lines = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
    while text := lines.read(_BLOCK_CHARACTERS) + lines.readline(MAX_RECORD_BYTES + 1):
        if '"' in text and text.count('"') % 2 and text.endswith("\n"):
            text += _rest_of_quoted_field(lines)
        yield (text if text.endswith("\n") else text + "\n").encode(errors="backslashreplace")
        while text and not text.endswith("\n"):
            text = lines.readline(_BLOCK_CHARACTERS)


def array_as_lines(stream: BinaryIO, encoding: str, name: str) -> Iterator[bytes]:
    """A JSON array as blocks of JSON Lines. It has to be parsed whole, and so has a limit of its own."""
    if len(whole := stream.read(MAX_ARRAY_BYTES + 1)) > MAX_ARRAY_BYTES:
        raise InputError(
            f"{name} is a JSON array of more than {MAX_ARRAY_BYTES:,} bytes. `jq -c '.[]'` turns it into JSON Lines, "
            "which may have any size."
        )
    try:
        elements = msgspec.json.decode(whole.decode(encoding).removeprefix("\ufeff"), type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name} starts as a JSON array, and is not one: {error}") from error
    for start in range(0, len(elements), _ELEMENTS_AT_ONCE):
        # Valid JSON has no NUL, and has line breaks only where a space would do.
        block = b"\0".join(map(bytes, elements[start : start + _ELEMENTS_AT_ONCE])) + b"\0"
        yield block.translate(bytes.maketrans(b"\0\r\n", b"\n  "))


def _rest_of_quoted_field(lines: io.TextIOWrapper) -> str:
    rest = ""
    for _ in range(MAX_LINES_IN_A_ROW):
        rest += (line := lines.readline(MAX_RECORD_BYTES + 1))
        if line.count('"') % 2 or not line.endswith("\n") or len(rest) > MAX_RECORD_BYTES:
            break
    return rest
