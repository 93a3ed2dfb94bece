"""From a file's bytes to its text."""

from __future__ import annotations

import gzip
import io
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import charset_normalizer

from ..display import note
from ..errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 25
_CHUNK = 1 << 20

ZIP, PARQUET, _GZIP = b"PK\x03\x04", b"PAR1", b"\x1f\x8b"
_NOT_TEXT = {
    ZIP: "a spreadsheet or a zip archive; save the table as CSV",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook; save the table as .xlsx or CSV",
    PARQUET + b"\x15": "a Parquet file, or the start of one",
    b"\x93NUMPY": "a NumPy array; write it with numpy.savetxt",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
#: The encodings that are detected, and what each is called where it is worth a remark.
_ENCODINGS = {
    "ascii": None,
    "utf_8": None,
    "utf_16": "UTF-16",
    "utf_32": "UTF-32",
    "cp1252": "Windows-1252",
}


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def read_as(kind: str, source: str) -> Iterator[None]:
    """Whatever a format's own library raises becomes an error that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own kinds.
        raise InputError(f"cannot read {source} as {kind}: {error}") from None


def read_bytes(path: str) -> bytes:
    """Of a file, or of standard input for -. They are unpacked if they are gzip's."""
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
        return _read(gzip.open(io.BytesIO(data)), source) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {source}: {reason}") from None


def _read(stream: Any, source: str) -> bytes:
    """In pieces, so that an endless stream is refused before it fills the memory."""
    data, line = io.BytesIO(), 0
    while chunk := stream.read(_CHUNK):
        data.write(chunk)
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        line = line + len(chunk) if end < 0 else len(chunk) - end - 1
        if line > MAX_LINE_BYTES:
            raise InputError(
                f"{source} has a line longer than the limit, {MAX_LINE_BYTES >> 20} MiB"
            )
        if data.tell() > MAX_FILE_BYTES:
            raise InputError(f"{source} is larger than the limit, {MAX_FILE_BYTES >> 20:,} MiB")
    return data.getvalue()


def decoded(data: bytes, source: str, encoding: str | None = None) -> str:
    """The text, `cleaned`."""
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{source} is not text, but {kind}")
    text = _detected(data, source) if encoding is None else _stated(data, source, encoding)
    if len(_CONTROL.findall(text[:4096].replace("\0", ""))) > 2 + len(text[:4096]) // 50:
        raise InputError(f"{source} is not text; save the table as CSV, or give its --encoding")
    text = cleaned(text).removesuffix("\x1a")  # DOS ends a file with Ctrl-Z.
    if not text or text.isspace():
        raise InputError(f"{source} is empty")
    return text


def cleaned(text: str) -> str:
    """With line feeds, without invisible characters, and with each accent joined to its letter."""
    for old, new in (("\0", ""), ("\r\n", "\n"), ("\r", "\n"), ("\ufeff", ""), ("\u200b", "")):
        text = text.replace(old, new) if old[0] in text else text
    return unicodedata.normalize("NFC", text)


def _detected(data: bytes, source: str) -> str:
    # With so small a chunk it does not rank them as prose, which among numbers would be chance. It
    # then takes the encoding of a byte order mark, or else the first that fits.
    best = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=list(_ENCODINGS),
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise InputError(f"{source} is not text in a usual encoding; give its --encoding")
    if name := _ENCODINGS[best.encoding]:
        note(f"read {source} as {name} (--encoding overrides)")
    return str(best)


def _stated(data: bytes, source: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding is {encoding!r}, which is not a text encoding") from None
    except UnicodeError as error:
        raise InputError(
            f"{source} is not valid {encoding} ({error}); give its --encoding"
        ) from None
