"""What the rule for a kind of node may ask of the reader."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import Number
from ..arithmetic.rounding import Integers
from ..arithmetic.vectors import Exact
from ..errors import InputError
from .combination import Combination
from .definition import Meaning


class Context(Protocol):
    def value(self, node: Any, shape: tuple[int, ...] | None = None) -> Combination:
        """A node's value, broadcast to the shape."""

    def affine(self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None) -> Combination:
        """An atom's argument k. If that is not affine, new variables that bound it."""

    def non_negative(
        self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None
    ) -> Combination:
        """The same, where the atom's domain needs it to be at least zero."""

    def restricted(self, node: Any, value: Combination) -> Combination:
        """An affine value, which the node's domain keeps from being negative."""

    def added(self, values: Combination, groups: Integers, meaning: Meaning) -> Combination:
        """For each row of `groups`, a variable that is best at the `meaning` of those entries."""

    def greatest(self, values: Combination, groups: Integers) -> Combination:
        """For each row of `groups`, a new variable that none of those entries exceeds."""

    def shared(self, values: Combination, copies: int, short: int = 1) -> Combination:
        """The same values, each of which is about to be copied so many times.

        Where that is costly, each sum of more than `short` terms becomes a variable that equals it.
        """

    def sign(self, node: Any) -> int:
        """1 or -1 if CVXPY's rules say that a node is never negative, or never positive. Or 0."""

    def misjudged(self, node: Any) -> None:
        """Note that CVXPY's rules give this node a sign that it may not have."""

    def settled(self, value: Combination) -> Combination:
        """The same value. A scalar's terms are made now, so that later factors scale them whole."""

    def constant(self, node: Any, shape: tuple[int, ...] | None = None) -> Exact:
        """The entries of a node that has no variable."""

    def number(self, node: Any) -> Number:
        """The same for a scalar."""

    def matrix(self, node: Any) -> ExactMatrix:
        """The same for a matrix."""


Rule = Callable[[Any, Context], Combination]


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
