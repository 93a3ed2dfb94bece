"""Check where a result will be written before the solve, which can be long."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from typing import TYPE_CHECKING

from ..errors import InputError
from .output import note

if TYPE_CHECKING:
    from ..solution import Solution


def require_folder(file: str, option: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(os.path.expanduser(file)) or "."):
        raise InputError(f"{option}: there is no folder {folder}")


def add_save_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--save", metavar="FILE", help="keep the solution, for `cvxreg verify` and `cvxreg predict`"
    )


def check_save(file: str | None, *inputs: str | None) -> None:
    if file is None:
        return
    path = os.path.expanduser(file)
    if path in ("", "-") or os.path.isdir(path):
        raise InputError(f"--save needs the name of a file, not {path!r}")
    require_folder(path, "--save")
    for data in map(os.path.expanduser, filter(None, inputs)):
        if os.path.exists(path) and os.path.exists(data) and os.path.samefile(path, data):
            raise InputError(f"--save would overwrite the data, {data}")


def save(solution: Solution, file: str | None) -> None:
    if file is not None:
        solution.save(file)
        note(f"saved the solution in {file}")
