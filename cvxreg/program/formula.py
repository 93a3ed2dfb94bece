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


class NotCurved(Refuted):
    """Along some direction, the proof finds no curvature."""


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
    on any segment, unless `bending` or `is_conic` says otherwise. The fields are rational.
    """

    #: In a proof file.
    name: ClassVar[str]
    #: How many rows make a run.
    length = 1
    #: Whether h falls towards its value without a row, as that row falls for ever.
    vanishes_below: ClassVar[bool] = False
    #: Whether h is smooth everywhere, and overrides no method that `Stretched` does not.
    is_stretchable: ClassVar[bool] = False
    #: The places in a run of the rows that the domain keeps from being negative.
    edges: ClassVar[tuple[int, ...]] = ()
    #: Whether h is infinite wherever one of those is zero.
    is_infinite_at_edge: ClassVar[bool] = False
    #: Whether h has no kink, and yet is affine along each ray from zero. There, at its *apex*, a
    #: stage may treat it as a kink, so it must give `room`.
    is_conic: ClassVar[bool] = False
    #: Whether `curvature` stands for √d·qqᵀ·√d instead, with a q of any length.
    is_rank_one: ClassVar[bool] = False
    #: Whether h is m², and whether it is the Euclidean norm.
    is_square = is_euclidean = False
    #: True only if h stays the same when any one row changes its sign.
    is_even = False
    #: A number c such that h(m) = h(−m) + c·m, for an h of one row, if one is known.
    tilt: ClassVar[int | None] = None
    #: True only if h ≥ 0 everywhere, and only if h > 0 everywhere.
    is_never_negative = is_positive = False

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

    def curvature_from(self, m: Array) -> Array | None:
        """For an h of one row: a d with h(m + Δ) ≥ h(m) + h′(m)·Δ + d·Δ²/2 for every Δ."""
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

    def sinks_along(self, rates: Array) -> bool:
        """True only if, from any point off its edges, h falls infinitely far below that slope."""
        return False

    def ray_through(self, m: Array) -> Array | None:
        """For one run of a norm or a conic h: m, if h bends on each way from there off its ray."""
        return m

    def at_edge(self, is_zero: Any) -> tuple[Any, Formula | None]:
        """For a run in which the `edges` of this mask are zero, unless h is infinite there.

        Returns the rows that are zero wherever h is finite, and h as a formula of the other rows.
        None says that it is zero.
        """
        return is_zero, None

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

    @property
    def is_equality(self) -> bool:
        """Whether h is finite just at zero."""
        return self.is_constraint and not self.pieces

    def room(self, slopes: Array) -> Array | None:
        """For each run, how far its slopes can move and still be slopes. None is ∞."""
        raise NotImplementedError

    def is_off_kink(self, m: Array) -> Any:
        """For each run: whether it is surely where h has a gradient."""
        return self.sides(m) != 0

    def ray(self, slopes: Array) -> Array | None:
        """For one run with no room, where h has no pieces: a u with h(m) = yᵀm just at m = t·u."""
        return None

    @property
    def degree(self) -> int:
        """A d with h(t·m) = tᵈ·h(m), if h's own numbers are scaled too. 0 if there is none.

        The proof takes an h that has one to be zero where its rows are pinned.
        """
        return int(self.has_kink or self.is_linear)

    # The proof calls none of the rest, which is for the search.

    @property
    def growth(self) -> float:
        """The size of h is about that of its rows to this power."""
        return self.degree or 1.0

    @property
    def order(self) -> fmpq | None:
        """The p of |m|ᵖ, or of a norm that is made of such powers, unless that is 1 or 2."""
        return None

    def at_slope(self, slopes: Array) -> Array | None:
        """Where the curvature has no bound near zero: the rows that have these slopes."""
        return None

    @property
    def softness(self) -> fmpq:
        """Between its straight pieces, h is m²/2 over this, unless this is zero."""
        return fmpq(0)

    @abstractmethod
    def expression(self, m: Any) -> Any:
        """h in CVXPY."""


class HalfLine(Formula):
    """Of one row, which must not be negative. Its slope at zero is −∞."""

    edges = (0,)
