"""From a file's bytes to its lines."""

from __future__ import annotations

import codecs
import re
import sys
import unicodedata
from typing import BinaryIO

from ..display import note
from ..errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 25
_CHUNK = 1 << 20

# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
    (codecs.BOM_UTF8, "UTF-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive; save the table as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the table as CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in and give - as the file",
    b"PAR1\x15": "a Parquet file; save the table as CSV",
    b"\x93NUMPY": "a NumPy array; write it with numpy.savetxt",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_lines(path: str, encoding: str | None = None) -> list[str]:
    """The lines of a file, or of standard input for -, without their ends."""
    source = source_name(path)
    try:
        if path != "-":
            with open(path, "rb") as stream:
                data = _read(stream, source)
        elif sys.stdin is None:
            raise InputError("standard input is closed")
        elif hasattr(sys.stdin, "buffer"):
            data = _read(sys.stdin.buffer, source)
        else:
            data = sys.stdin.read().encode()
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{source} is not text, but {kind}")
    text = _decode(data, encoding, source)
    if len(_CONTROL.findall(text[:4096].replace("\0", ""))) > 2 + len(text[:4096]) // 50:
        raise InputError(f"{source} is not text; save the table as CSV, or give its --encoding")
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\0", " "), ("\ufeff", ""), ("\u200b", "")):
        text = text.replace(old, new)
    if not text.strip():
        raise InputError(f"{source} is empty")
    # DOS ends a file with Ctrl-Z. macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", text.removesuffix("\x1a")).split("\n")


def _read(stream: BinaryIO, source: str) -> bytes:
    """In pieces, so that an endless stream is refused before it fills the memory."""
    chunks, size, line = [], 0, 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        line = line + len(chunk) if end < 0 else len(chunk) - end - 1
        if line > MAX_LINE_BYTES:
            raise InputError(
                f"{source} has a line longer than the limit, {MAX_LINE_BYTES >> 20} MiB"
            )
        if size > MAX_FILE_BYTES:
            raise InputError(f"{source} is larger than the limit, {MAX_FILE_BYTES >> 20:,} MiB")
    return b"".join(chunks)


def _decode(data: bytes, stated: str | None, source: str) -> str:
    known = stated or _marked_encoding(data)
    try:
        text = data.decode(known or "UTF-8")
    except LookupError:
        raise InputError(f"--encoding is {stated!r}, which is not a text encoding") from None
    except UnicodeError as error:
        if known:
            raise InputError(
                f"{source} is not valid {known} ({error}); give its --encoding"
            ) from None
        note(f"{source} is not UTF-8; read it as Windows-1252 (--encoding overrides)")
        return data.decode("cp1252", errors="backslashreplace")
    if not stated and known not in (None, "UTF-8"):
        note(f"read {source} as {known}")
    return text


def _marked_encoding(data: bytes) -> str | None:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    # Without a mark, UTF-16 shows in the zero byte beside each digit.
    even, odd = data[:4096:2], data[1:4096:2]
    for name, high, low in (("UTF-16-LE", odd, even), ("UTF-16-BE", even, odd)):
        if high.count(0) > len(high) / 4 > 4 * low.count(0):
            return name
    return None
