"""The entries of a CVXPY node, and its text in a message."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arithmetic.rounding import Integers
from ..errors import InputError


def indices(shape: tuple[int, ...]) -> Integers:
    return np.arange(math.prod(shape)).reshape(shape)


def groups_of(node: Any) -> Integers:
    """For a node that reduces along an axis: in row k, the entries that give its entry k."""
    places = indices(node.args[0].shape)
    if getattr(node, "axis", None) is not None and places.ndim:
        axes = np.atleast_1d(node.axis).tolist()
        places = np.moveaxis(places, axes, range(-len(axes), 0))
    return places.reshape(node.size, places.size // node.size)


def text_of(node: Any) -> str:
    """The start of its text, on one line."""
    text = " ".join(str(node).split())
    return text if len(text) <= 60 else text[:57] + "..."


def described(node: Any) -> str:
    """A node for a message: its atom's name, and its text."""
    return f"{type(node).__name__.removesuffix('Approx').lower()}, in {text_of(node)}"


def refusal(node: Any, cause: str) -> InputError:
    return InputError(f"cvxreg cannot prove {described(node)}: {cause}")


def not_affine(node: Any, arg: Any) -> InputError:
    return refusal(node, f"its argument is not affine, but {described(arg)}")
