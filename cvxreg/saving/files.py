"""Write a file whole, or leave it as it was."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from ..errors import InputError

File: TypeAlias = str | os.PathLike[str]


def path_of(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"file must be a path, not {type(file).__name__}")
    return Path(file).expanduser()


@contextmanager
def replacing(file: File) -> Iterator[BinaryIO]:
    """A stream whose bytes become `file` only if the block ends without an error."""
    path = Path(file).expanduser()
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:  # A pipe or a device cannot be replaced.
            yield stream
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(file))
    path = Path(os.path.realpath(path))  # A link stays a link.
    draft = path.with_name(f".cvxreg-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(file)) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_text(file: File, text: str) -> None:
    with replacing(file) as stream:
        stream.write(text.encode())
