"""Check where a result will be written before the solve, which can be long."""

import os

from ..errors import InputError


def require_folder(file: str, option: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(os.path.expanduser(file)) or "."):
        raise InputError(f"{option}: there is no folder {folder}")
