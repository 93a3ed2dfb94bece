"""Atoms with two derivatives, and the bounds on them near a point.

Unless it says otherwise, such an atom is strictly convex in its rows' values. So it is constant
along d where A·d = 0, and strictly convex along any other d.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from ..arithmetic import doubles
from ..arithmetic.doubles import Doubles
from ..arithmetic.elimination import echelon, null_space
from ..arithmetic.float_bounds import TINY, Intervals, gamma, inflate, norm_above
from ..arithmetic.read_only import cached_array
from ..arithmetic.real import Number, total
from ..arithmetic.rounding import ONE, Floats, fixed_point, float_above, largest, power_of_two
from .atom import Atom

#: Up to this accuracy, sums of two floats serve for the rows. With fewer rows they save nothing.
QUICK_BITS, _MANY_ROWS = 80, 1000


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
        return self.expand_at(v, least, bits)

    @abstractmethod
    def expand_at(self, v: list[int], shift: int, bits: int) -> Local:
        """About the centre v·2^shift. The gradient should be good to about so many bits."""

    def quick_rows(self, v: list[int], step: arb, bits: int) -> Doubles | None:
        """S·v·step, where that is the way to an expansion. The float weights are then exact."""
        held = [self.data.matrix, *filter(None, [self.data.weights])]
        if bits > QUICK_BITS or not self.has_rows or self.rows < max(_MANY_ROWS, self.size):
            return None
        if any(each.rationals is not None for each in held) or self.matrix.is_sparse:
            return None
        return doubles.times(self.matrix.scaled, Doubles.of([m * step for m in v]))

    def quick_gradient(self, slopes: Doubles) -> list[arb]:
        return list(doubles.times(self.matrix.scaled.T, slopes).balls()[:-1])

    def row_space(self, places: Sequence[int]) -> list[dict[int, fmpq]]:
        """Rows K such that, for d on these columns, K·d = 0 exactly where A·d = 0.

        Place `size` is the column c.
        """
        if self.has_short_rows and self.rows <= 2 * len(places):
            kept, pairs = set(places), self.exact_rows(range(self.rows))
            rows = (row | {self.size: c} if c else row for row, c in pairs)
            return [{j: a for j, a in row.items() if j in kept} for row in rows]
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


class Distance(NamedTuple):
    """Of all points u = centre + δ in some set."""

    #: A bound on √(δᵀGδ), and on Σⱼ nⱼ·|δⱼ|.
    reach: arb
    #: The most that C grows or shrinks on the way, as a factor.
    growth: arb


@dataclass(frozen=True)
class Expansion:
    """ℓ and ∇ℓ at an exact centre, with what it takes to bound them nearby.

    At the centre ∇²ℓ = curvature·G, where G = SᵀCS and 0 ⪯ C ⪯ diag(c) ⪯ 2I. In floats,
    `float_diagonal` is that of Sᵀ·diag(c)·S, `float_gram` gives G on some columns, and
    `float_times` G·δ, with the rounding errors of at most `products` such products. `row_slopes`
    encloses the derivatives in the rows' values, in units of `curvature`.

    Where no row's value moves by more than t, C changes by at most a factor e^(growth·t).
    """

    atom: Smooth
    #: The centre is v·step.
    v: list[int]
    step: arb
    value: arb
    gradient: list[arb]
    curvature: arb
    growth: int
    float_diagonal: Floats
    float_gram: Callable[[Any], Floats]
    float_times: Callable[[Floats], Floats]
    ball_gram: Callable[[], arb_mat]
    row_slopes: Callable[[], Intervals]
    products: int = 1
    #: c, if C is just its diagonal and the rows are known.
    row_curvatures: Floats | None = None

    @cached_array
    def norms(self) -> Floats:
        """Numbers nⱼ such that Σᵢ cᵢ·|Sᵢⱼ·Sᵢₖ| and |Gⱼₖ| are at most nⱼ·nₖ (Cauchy–Schwarz)."""
        return inflate(np.sqrt(inflate(self.float_diagonal, self.atom.rows)))

    def distance(self, sizes: Floats, unit: arb) -> Distance:
        """Where |δ| ≤ sizes·unit."""
        reach = arb(float(inflate(self.norms @ sizes, len(sizes)))) * unit
        if not self.growth:
            return Distance(reach, arb(1))
        # |Sᵢ·δ| ≤ ‖δ‖₁, since |Sᵢⱼ| ≤ 1.
        move = arb(float(inflate(sizes.sum(), len(sizes)))) * unit
        return Distance(reach, (self.growth * move).exp())

    def _offsets(self, box: Sequence[arb]) -> tuple[list[arb], Distance]:
        step = self.step
        offsets = [u - m * step for u, m in zip(self.atom.scale(box), self.v, strict=False)]
        unit = largest(offsets)
        if unit == 0:
            return offsets, Distance(unit, arb(1))
        return offsets, self.distance(Intervals.of([x / unit for x in offsets]).sizes, unit)

    def spread(self, distance: Distance) -> arb:
        """A ball s such that ∂ℓ/∂uⱼ changes by s·nⱼ, and ℓ leaves its tangent by s·reach."""
        return arb(0, (self.curvature * distance.growth * distance.reach).abs_upper())

    def over(self, box: Sequence[arb]) -> tuple[arb, list[arb]]:
        """By Taylor's theorem."""
        offsets, distance = self._offsets(box)
        spread = self.spread(distance)
        linear = sum((g * d for g, d in zip(self.gradient, offsets, strict=True)), self.value)
        gradient = [g + spread * n for g, n in zip(self.gradient, self.norms.tolist(), strict=True)]
        return linear + spread * distance.reach, gradient

    def _slack(self, distance: Distance, length: int) -> float:
        """No float entry of G is further from a true one than this times nⱼ·nₖ."""
        return self.products * gamma(length) + float_above(distance.growth - 1)

    def block(self, places: Any, distance: Distance) -> Intervals:
        """G on these columns."""
        norms = self.norms[places]
        radius = np.outer(inflate(self._slack(distance, self.atom.rows) * norms), norms)
        return Intervals(self.float_gram(places), radius + TINY)

    def root(self, places: Any) -> Intervals:
        """Rows R on these columns, with RᵀR ⪯ G at the centre. There may be none."""
        rows = np.zeros((0, len(places)))
        if self.row_curvatures is not None:
            rows = self.atom.matrix.columns(places).scaled * np.sqrt(self.row_curvatures)[:, None]
        # A few roundings, and the square root of any underflow in c.
        return Intervals(rows, gamma(0) * np.abs(rows) + 2.0**-500)

    def change(self, move: Floats, distance: Distance) -> Intervals:
        """G·move. By the mean value theorem, this gives the change in the gradient."""
        reach = inflate(self.norms @ np.abs(move), len(move)) + TINY * self.atom.rows
        slack = self._slack(distance, self.atom.rows + len(move))
        underflow = TINY * self.atom.rows * (1 + np.abs(move).sum())
        return Intervals(self.float_times(move), inflate(slack * reach * self.norms + underflow))

    def float_hessian(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        block = self.block(np.arange(self.atom.size), self._offsets(box)[1])
        return block.middle, block.radius, self.curvature

    def ball_hessian(self, box: Sequence[arb]) -> arb_mat:
        norms = arb_mat(self.atom.size, 1, self.norms.tolist())
        drift = norms * norms.transpose() * arb(0, (self._offsets(box)[1].growth - 1).abs_upper())
        return (self.ball_gram() + drift) * self.curvature

    def all_gradients(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        return self.gradients_within(self._offsets(box)[1])

    def gradients_within(self, distance: Distance) -> tuple[Floats, Floats, arb]:
        enclosed = self.row_slopes()
        slopes, radii = enclosed.middle, enclosed.radius
        rows, data = len(slopes), self.atom.data
        # Three errors in the slopes, each in the 2-norm: their own, the product's rounding, and
        # the move from the centre, for which ‖C·Sδ‖² ≤ ‖C‖·δᵀGδ.
        own, size = norm_above(radii), norm_above(slopes)
        move = float_above(2 * distance.growth * distance.reach)
        error = inflate(np.float64(own + gamma(rows) * size + move)) + TINY * size
        middle = (data.matrix.scaled.T @ slopes)[:-1]
        return middle, inflate(data.column_norms[:-1] * error), self.curvature
