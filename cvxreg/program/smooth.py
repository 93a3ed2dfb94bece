"""Atoms with two derivatives, and the bounds on them near a point.

Unless it says otherwise, such an atom is strictly convex in its rows' values. So it is constant
along d where A·d = 0, and strictly convex along any other d.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from ..arithmetic.float_bounds import TINY, gamma, inflate
from ..arithmetic.matrix import echelon, null_space
from ..arithmetic.real import Number, total
from ..arithmetic.rounding import ONE, Floats, fixed_point, float_above, power_of_two
from .atom import Atom


class Local(Protocol):
    """Bounds on ℓ and its derivatives in u. Each holds for every z in a box."""

    def over(self, box: Sequence[arb]) -> tuple[arb, list[arb]]:
        """Balls for ℓ and ∇ℓ."""

    def float_hessian(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        """Floats M, R and a ball s, with ∇²ℓ in s·(M ± R)."""

    def ball_hessian(self, box: Sequence[arb]) -> arb_mat:
        """Balls for ∇²ℓ."""

    def all_gradients(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        """Floats m, r and a ball s, with ∂ℓ/∂uⱼ in s·(mⱼ ± rⱼ) for every column of the rows."""


class Smooth(Atom):
    #: Whether it has a kink where all its rows are zero, and is affine on rays from there.
    has_apex: ClassVar[bool] = False

    @cached_property
    def gram(self) -> fmpq_mat:
        """SᵀWS, exactly."""
        integers, denominator = self.matrix.gram(self.data.weights)
        return fmpq_mat(integers) / denominator

    def gram_on(self, places: Sequence[int]) -> fmpq_mat:
        size = len(places)
        return fmpq_mat(size, size, [self.gram[j, k] for j in places for k in places])

    def expand(self, point: Sequence[arb], bits: int) -> Local:
        """About a centre within some 2^-bits of the point, relative to its size."""
        integers, shift = fixed_point([*self.scale(point), arb(1)], bits)
        if shift > 100_000:  # Any centre is valid, and this one would not fit in memory.
            integers, shift = [0] * len(integers), 0
        least = min(shift, self.offset)
        v = [*(m << (shift - least) for m in integers[:-1]), -(1 << (self.offset - least))]
        return self.expand_at(v, least)

    @abstractmethod
    def expand_at(self, v: list[int], shift: int) -> Local:
        """About the centre v·2^shift."""

    def row_space(self, places: Sequence[int]) -> list[dict[int, fmpq]]:
        """Rows K such that, for d on these columns, K·d = 0 exactly where A·d = 0.

        Place `size` is the column c.
        """
        if self.rows < len(places) and self.has_rows:
            entries = self.matrix.columns(places).entries()
            return [{j: a for j, a in zip(places, row, strict=True) if a} for row in entries]
        exponents = [*self.exponents.tolist(), self.offset]
        scales = [power_of_two(exponents[j]) for j in places]
        return [
            {places[k]: entry * scales[k] for k, entry in ({pivot: ONE} | row).items()}
            for pivot, row in echelon(self.gram_on(places)).items()
        ]

    def dependencies(self, gradient: Sequence[Number]) -> list[Number]:
        """Zeros that dependent columns give: A·d = 0 implies ∇·d = 0 everywhere."""
        return [
            total(gradient[j] * (entry / power_of_two(self.exponents[j])) for j, entry in d.items())
            for d in null_space(self.gram_on(range(self.size)))
        ]

    @abstractmethod
    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """Polynomials in z and the atom's gradient and value that are zero at this point."""

    def asymptote(self, direction: Sequence[fmpq]) -> Smooth | None:
        """A lower bound on the atom, and its limit far along a direction of finite slope.

        That is the atom itself if the direction moves no row. None if no such limit is known.
        """
        return None if self.moves(direction) else self

    def moves(self, direction: Sequence[fmpq]) -> bool:
        return any(self.rates(direction)[0])

    # In floats, for the search. Nothing from here on is trusted.

    @abstractmethod
    def float_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """∇ℓ(u) and ∇²ℓ(u)."""

    @abstractmethod
    def float_row_slopes(self, u: Floats) -> Floats:
        """The derivative of ℓ in each row's value."""


@dataclass(frozen=True)
class Expansion:
    """ℓ and ∇ℓ at an exact centre, with what it takes to bound them nearby.

    At the centre ∇²ℓ = curvature·G, where G = SᵀCS and 0 ⪯ C ⪯ diag(c) ⪯ 2I. In floats,
    `float_diagonal` is that of Sᵀ·diag(c)·S, and `float_gram` is G, with the rounding errors of at
    most `products` such products. `row_slopes` gives midpoints and radii for the derivatives in
    the rows' values, in units of `curvature`.

    Where no row's value moves by more than t, C changes by at most a factor e^(growth·t).
    """

    atom: Smooth
    centre: list[arb]
    value: arb
    gradient: list[arb]
    curvature: arb
    growth: int
    float_diagonal: Floats
    float_gram: Callable[[], Floats]
    ball_gram: Callable[[], arb_mat]
    row_slopes: Callable[[], tuple[Floats, Floats]]
    products: int = 1

    @cached_property
    def _norms(self) -> Floats:
        """Numbers nⱼ such that Σᵢ cᵢ·|Sᵢⱼ·Sᵢₖ| and |Gⱼₖ| are at most nⱼ·nₖ (Cauchy–Schwarz)."""
        return inflate(np.sqrt(inflate(self.float_diagonal, self.atom.rows)))

    @cached_property
    def _ball_norms(self) -> list[arb]:
        return list(map(arb, self._norms.tolist()))

    def _distance(self, box: Sequence[arb]) -> tuple[list[arb], arb, arb]:
        """δ = u − centre; a bound on √(δᵀGδ); and the most that C grows on the way."""
        offsets = [u - c for u, c in zip(self.atom.scale(box), self.centre, strict=True)]
        sizes = [offset.abs_upper() for offset in offsets]
        reach = sum((s * n for s, n in zip(sizes, self._ball_norms, strict=True)), arb(0))
        # |Sᵢ·δ| ≤ ‖δ‖₁, since |Sᵢⱼ| ≤ 1.
        growth = (self.growth * sum(sizes, arb(0))).exp() if self.growth else arb(1)
        return offsets, reach, growth

    def over(self, box: Sequence[arb]) -> tuple[arb, list[arb]]:
        """By Taylor's theorem."""
        offsets, reach, growth = self._distance(box)
        spread = arb(0, (self.curvature * growth * reach).abs_upper())
        linear = sum((g * d for g, d in zip(self.gradient, offsets, strict=True)), self.value)
        gradient = [g + spread * n for g, n in zip(self.gradient, self._ball_norms, strict=True)]
        return linear + spread * reach, gradient

    def float_hessian(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        slack = self.products * gamma(self.atom.rows) + float_above(self._distance(box)[2] - 1)
        radius = inflate(slack * np.outer(self._norms, self._norms))
        return self.float_gram(), radius, self.curvature

    def ball_hessian(self, box: Sequence[arb]) -> arb_mat:
        norms = arb_mat(self.atom.size, 1, self._norms.tolist())
        drift = norms * norms.transpose() * arb(0, (self._distance(box)[2] - 1).abs_upper())
        return (self.ball_gram() + drift) * self.curvature

    def all_gradients(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        _, reach, growth = self._distance(box)
        slopes, radii = self.row_slopes()
        rows, data = len(slopes), self.atom.data
        # Three errors in the slopes, each in the 2-norm: their own, the product's rounding, and
        # the move from the centre, for which ‖C·Sδ‖² ≤ ‖C‖·δᵀGδ.
        own, size = (np.sqrt(inflate(x @ x, rows)) for x in (radii, slopes))
        error = inflate(own + gamma(rows) * size + float_above(2 * growth * reach)) + TINY * size
        middle = (data.matrix.scaled.T @ slopes)[:-1]
        return middle, inflate(data.column_norms[:-1] * error), self.curvature
