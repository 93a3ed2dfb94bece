"""What the proof and the search need to know of an atom."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, like
from ..arithmetic.real import Number
from ..arithmetic.rounding import Integers


class Refuted(Exception):
    """A certificate fails a step of the proof."""


class TooRough(Refuted):
    """The point is too far from the minimizer for the proof."""


class Piece(NamedTuple):
    """From `start` onwards, upwards if `side` is 1 and downwards if it is -1, h is straight."""

    side: int
    start: fmpq
    slope: fmpq


@dataclass(frozen=True)
class Formula(ABC):
    """A convex function h of a *run* of rows m. Most atoms have one row in a run.

    The methods take arrays of any kind in `arithmetic.balls`, with many runs one after the other.
    Outside the domain they give NaN. Away from its kink and its straight pieces, h is not affine
    on any segment, unless `bending` says otherwise. The fields are rational.
    """

    #: In a proof file.
    name: ClassVar[str]
    #: How many rows make a run.
    length = 1
    #: Whether h falls towards its value without a row, as that row falls for ever.
    vanishes_below: ClassVar[bool] = False
    #: Whether h is smooth everywhere, and overrides no method that `Stretched` does not.
    is_stretchable: ClassVar[bool] = False

    @property
    def text(self) -> str:
        """For a reader."""
        return f"{self.name}(m)"

    def require_convex(self) -> None:  # noqa: B027
        """Raise `Refuted` if its fields do not make a convex function."""

    @abstractmethod
    def h(self, m: Array) -> Array:
        """For each run."""

    def exact_h(self, m: Array) -> list[Number] | None:
        """The same at rationals, if each value is a rational or a square root."""
        values = self.h(m).tolist()
        return values if all(isinstance(value, fmpq) for value in values) else None

    @abstractmethod
    def slope(self, m: Array) -> Array:
        """The gradient, away from any kink."""

    def curvature(self, m: Array) -> tuple[Array, Array | None] | None:
        """d and q such that the Hessian is at least √d·(I − qqᵀ)·√d, with ‖q‖ ≤ 1 in each run.

        None for q is zero, and None for both says that d is zero.
        """
        return None

    @property
    def hessian(self) -> Affine | None:
        """In place of `curvature`: a constant matrix."""
        return None

    def bending(self, rows: Affine) -> Affine:
        """The rows that a direction must leave alone, for h to be affine along it."""
        return rows

    @abstractmethod
    def recession(self, rates: Array) -> Array | None:
        """Each run's limiting slope, far along a direction that moves its rows so. None is ∞."""

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        """True only if the slope stays below that limit for ever, from every starting point."""
        return bool((rates != 0).any())

    # Straight pieces.

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return ()

    def sides(self, m: Array) -> Integers:
        """For each row, the `side` of the piece that it is surely strictly inside, or 0."""
        sides = np.full(len(m), int(self.is_linear))
        for side, start, _ in self.pieces:
            level = like(m, start) if start else 0
            sides[m > level if side > 0 else m < level] = side
        return sides

    # A kink, where all the rows of a run are zero.

    @property
    def has_kink(self) -> bool:
        """If so, h(t·m) = t·h(m) for t ≥ 0, and a *slope* is any y with h(m) ≥ yᵀm for all m."""
        return False

    @property
    def is_constraint(self) -> bool:
        """Whether h is zero on its domain."""
        return False

    def room(self, slopes: Array) -> Array | None:
        """For each run, how far its slopes can move and still be slopes. None is ∞."""
        raise NotImplementedError

    def is_off_kink(self, m: Array) -> Any:
        """For each run: whether it is surely where h has a gradient."""
        return self.sides(m) != 0

    def ray(self, slopes: Array) -> Array | None:
        """For one run with no room, where h has no pieces: a u with h(m) = yᵀm just at m = t·u."""
        return None

    # For the search alone.

    @property
    def degree(self) -> int:
        """A d with h(t·m) = tᵈ·h(m), if h's own numbers are scaled too. 0 if there is none."""
        return int(self.has_kink or self.is_linear)

    @property
    def softness(self) -> fmpq:
        """Between its straight pieces, h is m²/2 over this, unless this is zero."""
        return fmpq(0)

    @abstractmethod
    def expression(self, m: Any) -> Any:
        """h in CVXPY."""
