"""What the proof needs to know of an atom: its value, and a quadratic that lies below it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from flint import arb, fmpq

from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, Scalar, as_balls, dot, zeros
from ...arithmetic.rounding import ZERO


class Refuted(Exception):
    """A certificate fails a step of the proof."""


class Neighbourhood(NamedTuple):
    """An atom's rows, on the ball of this radius about a point c."""

    rows: Affine
    #: The rows' values at c, which are rational.
    centre: Array
    radius: fmpq

    @property
    def reach(self) -> Array:
        """No row moves further than this within the ball (Cauchy–Schwarz)."""
        return self.rows.lengths * arb(self.radius)

    @property
    def values(self) -> Array:
        """Balls that hold the rows' values throughout the ball."""
        return self.centre + self.reach * arb(0, 1)


class Minorant(NamedTuple):
    """Within the radius, f(c + d) ≥ f(c) − gap + gradientᵀd + ½·dᵀ·curvature·d.

    The curvature is positive semidefinite.
    """

    gap: Scalar
    gradient: Array
    curvature: Array


@dataclass(frozen=True)
class Formula(ABC):
    """A convex function of some rows m, each with a positive weight w. Its fields are rational."""

    #: In a proof file.
    name: ClassVar[str]

    @property
    def text(self) -> str:
        """For a reader."""
        return f"Σ {self.name}(m)"

    def require_convex(self, weights: Array) -> None:  # noqa: B027
        """Raise `Refuted` if its fields, or these weights, do not make a convex function."""

    @abstractmethod
    def value(self, m: Array, w: Array) -> Scalar:
        """For rationals or balls. Outside its domain it is +∞ or NaN."""

    @abstractmethod
    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        """`slopes` are the certificate's choice where there is a kink."""

    def slopes_along(self, near: Neighbourhood, rates: Array) -> Array:
        """For a direction that moves the rows at these rates: each row's slope, over its weight.

        Raises `Refuted` unless the atom is affine along it, throughout the ball.
        """
        if rates.any():
            raise Refuted(f"a null direction moves a row of {self.name}")
        return zeros(len(rates))


class Smooth(Formula):
    """Σᵢ wᵢ·h(mᵢ), where h has two derivatives. Its methods take and give arrays of balls."""

    @abstractmethod
    def h(self, m: Array) -> Array: ...

    @abstractmethod
    def slope(self, m: Array) -> Array: ...

    @abstractmethod
    def curvature(self, m: Array) -> Array: ...

    def value(self, m: Array, w: Array) -> Scalar:
        return dot(w, self.h(as_balls(m)))

    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        """Taylor's theorem, with the least curvature within reach."""
        gradient = near.rows.transposed_times(w * self.slope(as_balls(near.centre)))
        return Minorant(ZERO, gradient, near.rows.gram(w * self.curvature(near.values)))
