"""A loss as the solver and the proof see it: a smooth convex function of some of the variables.

The variables z are coefficients and the intercept. Each loss has the form

    L(z) = factor · ℓ(u),    uⱼ = zⱼ · 2^exponentⱼ,    ℓ(u) = Σᵢ Wᵢ · hᵢ(Sᵢ·u),

where S and W are the scaled columns and weights, with entries at most 1, and each hᵢ is strictly
convex. So L is constant along d exactly where X·d = 0, and strictly convex along any other d.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from scipy.linalg import lapack, solve_triangular

from ...arithmetic.float_bounds import TINY, gamma, inflate
from ...arithmetic.matrix import ExactMatrix, echelon, null_space
from ...arithmetic.real import Number, total
from ...arithmetic.rounding import (
    Floats,
    Integers,
    ball_power_of_two,
    fixed_point,
    float_above,
    power_of_two,
)
from ..data import Data, float_gram
from ..separable import Weights, non_zero


class Smooth(ABC):
    """The loss on the variables `columns`, with the others at zero."""

    #: A κ with |hᵢ‴| ≤ κ·hᵢ″. So hᵢ″ changes by at most a factor e^(κt) over a distance t.
    bend: int
    factor: fmpq
    #: For a classification: ±1 for each row, such that hᵢ(m) falls to 0 as sideᵢ·m grows.
    sides: Floats | None = None
    #: The exponents for every variable of the problem, not just for `columns`.
    all_exponents: Integers

    #: The rows. A loss that holds only a summary has none, and overrides what would read them.
    data: Data

    def __init__(self, columns: Sequence[int], rows: int) -> None:
        self.columns = list(columns)
        self.size = len(self.columns)
        #: No float sum is longer than this, and no rank is greater.
        self.rows = rows

    @cached_property
    def exponents(self) -> Integers:
        return self.all_exponents[self.columns]

    @cached_property
    def matrix(self) -> ExactMatrix:
        """The scaled columns, then y."""
        return self.data.matrix.columns([*self.columns, self.data.matrix.shape[1] - 1])

    @cached_property
    def gram(self) -> fmpq_mat:
        """SᵀWS for `matrix`, exactly."""
        integers, denominator = self.matrix.gram(self.data.weights)
        return fmpq_mat(integers) / denominator

    @cached_property
    def float_gram(self) -> Floats:
        """The same in floats."""
        return float_gram(self.matrix.scaled, self.data.float_weights)

    def without(self, rows: Sequence[int]) -> Smooth | None:
        """The same sum without these rows' terms, or None if that leaves none."""
        raise TypeError("only a classification's rows can be separated")

    def gram_on(self, variables: Sequence[int]) -> fmpq_mat:
        size = len(variables)
        return fmpq_mat(size, size, [self.gram[j, k] for j in variables for k in variables])

    # In floats, for the solver. Nothing here is trusted.

    @abstractmethod
    def float_value(self, u: Floats) -> float:
        """ℓ(u)."""

    @abstractmethod
    def float_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """∇ℓ(u) and ∇²ℓ(u)."""

    @abstractmethod
    def float_row_slopes(self, u: Floats) -> Floats:
        """Wᵢ·hᵢ′ for each row."""

    def triangular_model(self) -> tuple[Floats, Floats]:
        """R and t such that ‖R·u − t‖² is, but for a constant, the quadratic model of ℓ at zero."""
        gradient, hessian = self.float_derivatives(np.zeros(self.size))
        # Pivoted Cholesky stops at the numerical rank, so singular data needs no other route.
        factor, order, rank, _ = lapack.dpstrf(hessian / 2)
        rank = max(rank, 1)
        triangle = np.triu(factor)[:rank]
        target = solve_triangular(triangle[:, :rank], -gradient[order[:rank] - 1] / 2, trans="T")
        return triangle[:, np.argsort(order)], target

    # In balls and rationals, for the proof.

    def expand(self, point: Sequence[arb], bits: int) -> Expansion:
        """The loss at a centre within about 2^-bits of the point, relative to its size."""
        integers, shift = fixed_point([*self.scale(point), arb(1)], bits)
        if shift > 100_000:  # Any centre is valid, and this one would not fit in memory.
            return self._expand_at([0] * self.size, 0)
        return self._expand_at([m << max(shift, 0) for m in integers[:-1]], min(shift, 0))

    @abstractmethod
    def _expand_at(self, integers: list[int], shift: int) -> Expansion:
        """The loss at u = integers·2^shift, for a shift of at most 0."""

    @cached_property
    def _scales(self) -> list[arb]:
        return [ball_power_of_two(exponent) for exponent in self.exponents]

    def scale(self, values: Sequence[arb]) -> list[arb]:
        """Multiply by 2^exponents: this takes z to u, and a gradient in u to one in z."""
        return [value * scale for value, scale in zip(values, self._scales, strict=True)]

    def row_space(self, variables: Sequence[int]) -> list[Weights]:
        """Rows K such that, for d on these variables, K·d = 0 exactly where X·d = 0."""
        if self.rows < len(variables) and hasattr(self, "data"):
            entries = self.matrix.columns(variables).entries()
            return [non_zero(zip(variables, row, strict=True)) for row in entries]
        scales = [power_of_two(self.exponents[j]) for j in variables]
        return [
            {variables[pivot]: scales[pivot]}
            | {variables[k]: entry * scales[k] for k, entry in row.items()}
            for pivot, row in echelon(self.gram_on(variables)).items()
        ]

    def dependencies(self, gradient: Sequence[Number]) -> list[Number]:
        """Zeros that dependent columns give: X·d = 0 implies ∇L·d = 0 everywhere."""
        return [
            total(gradient[j] * (entry / power_of_two(self.exponents[j])) for j, entry in d.items())
            for d in null_space(self.gram_on(range(self.size)))
        ]

    @abstractmethod
    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """Polynomials in z, ∇L(z) and L(z) that are zero at this point."""


@dataclass(frozen=True)
class Expansion:
    """ℓ and ∇ℓ at an exact centre, with what it takes to bound them nearby.

    At the centre ∇²ℓ = curvature·G, with G = Sᵀ·diag(c)·S and 0 ≤ c ≤ 2. `float_diagonal` and
    `float_gram` are G computed in floats. `row_slopes` gives midpoints and radii for Wᵢ·hᵢ′, in
    units of `curvature`.
    """

    loss: Smooth
    centre: list[arb]
    value: arb
    gradient: list[arb]
    curvature: arb
    float_diagonal: Floats
    float_gram: Callable[[], Floats]
    ball_gram: Callable[[], arb_mat]
    row_slopes: Callable[[], tuple[Floats, Floats]]

    @cached_property
    def _norms(self) -> Floats:
        """Numbers nⱼ ≥ √Gⱼⱼ. By Cauchy–Schwarz, Σᵢ cᵢ·|Sᵢⱼ·Sᵢₖ| ≤ nⱼ·nₖ."""
        return inflate(np.sqrt(inflate(self.float_diagonal, self.loss.rows)))

    @cached_property
    def _ball_norms(self) -> list[arb]:
        return list(map(arb, self._norms.tolist()))

    def _distance(self, box: Sequence[arb]) -> tuple[list[arb], arb, arb]:
        """δ = u − centre; a bound on √(δᵀGδ); and the most that any hᵢ″ grows on the way."""
        offsets = [u - c for u, c in zip(self.loss.scale(box), self.centre, strict=True)]
        sizes = [offset.abs_upper() for offset in offsets]
        reach = sum((s * n for s, n in zip(sizes, self._ball_norms, strict=True)), arb(0))
        # |Sᵢ·δ| ≤ ‖δ‖₁, since |Sᵢⱼ| ≤ 1.
        growth = (self.loss.bend * sum(sizes, arb(0))).exp() if self.loss.bend else arb(1)
        return offsets, reach, growth

    def over(self, box: Sequence[arb]) -> tuple[arb, list[arb]]:
        """Balls that hold L(z) and ∇L(z) for every z in the box, by Taylor's theorem."""
        offsets, reach, growth = self._distance(box)
        spread = arb(0, (self.curvature * growth * reach).abs_upper())
        linear = sum((g * d for g, d in zip(self.gradient, offsets, strict=True)), self.value)
        factor = arb(self.loss.factor)
        gradient = [
            factor * (g + spread * n) for g, n in zip(self.gradient, self._ball_norms, strict=True)
        ]
        return factor * (linear + spread * reach), self.loss.scale(gradient)

    def float_hessian(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        """Floats M, R and a ball s: for z in the box, factor·∇²ℓ lies in s·(M ± R)."""
        slack = gamma(self.loss.rows) + float_above(self._distance(box)[2] - 1)
        radius = inflate(slack * np.outer(self._norms, self._norms))
        return self.float_gram(), radius, self.curvature * self.loss.factor

    def ball_hessian(self, box: Sequence[arb]) -> arb_mat:
        """Balls that hold factor·∇²ℓ for every z in the box."""
        norms = arb_mat(self.loss.size, 1, self._norms.tolist())
        drift = norms * norms.transpose() * arb(0, (self._distance(box)[2] - 1).abs_upper())
        return (self.ball_gram() + drift) * (self.curvature * self.loss.factor)

    def all_gradients(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        """Floats m, r and a ball s: over the box, factor·∂ℓ/∂uⱼ lies in s·(mⱼ ± rⱼ).

        Here j runs over every variable of the problem, including those held at zero.
        """
        _, reach, growth = self._distance(box)
        slopes, radii = self.row_slopes()
        rows = len(slopes)
        # Three errors in the slopes, each in the 2-norm: their own, the product's rounding, and
        # the move from the centre, for which Σ (cᵢ·Sᵢδ)² ≤ 2·δᵀGδ.
        own, size = (np.sqrt(inflate(x @ x, rows)) for x in (radii, slopes))
        error = inflate(own + gamma(rows) * size + float_above(2 * growth * reach)) + TINY * size
        middle = (self.loss.data.matrix.scaled.T @ slopes)[:-1]
        radius = inflate(self.loss.data.column_norms[:-1] * error)
        return middle, radius, self.curvature * self.loss.factor
