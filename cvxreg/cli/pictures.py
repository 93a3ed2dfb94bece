"""The --plot flag."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from ..errors import InputError
from ..extras import require
from .destinations import require_folder
from .output import note

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def add_plot_option(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--plot", metavar="FILE", help=f"draw {what}: .png, .svg, .pdf or .jpg")


def check(file: str | None) -> None:
    """Before the solves, which can be long."""
    if file is None:
        return
    if _format_of(file) not in _FORMATS or os.path.isdir(os.path.expanduser(file)):
        raise InputError(f"--plot needs a file that ends in .png, .svg, .pdf or .jpg, not {file!r}")
    require_folder(file, "--plot")
    require("matplotlib.figure", "--plot")


def _format_of(file: str) -> str:
    return os.path.splitext(file)[1][1:].lower()


def save(file: str | None, *drawings: Callable[[Any], Any], title: str) -> None:
    """Side by side, each on its own axes. A bare Figure needs no display."""
    if file is None:
        return

    from ..plots import style
    from ..saving.files import replacing

    figure = require("matplotlib.figure", "--plot").Figure(
        figsize=(1.5 + 5 * len(drawings), 4.9), layout="constrained"
    )
    for draw, ax in zip(drawings, figure.subplots(1, len(drawings), squeeze=False)[0], strict=True):
        draw(ax)
    style.title(figure, title)
    with replacing(file) as stream:
        figure.savefig(stream, format=_format_of(file), dpi=130)
    note(f"saved the picture in {file}")
