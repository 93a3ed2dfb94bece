"""What the atoms made of exponentials share: each is positive, and falls to 0 as its rows do."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat

from ..arithmetic.elimination import null_space
from ..arithmetic.float_bounds import Intervals
from ..arithmetic.float_gram import float_diagonal, float_gram, float_times
from ..arithmetic.real import Number, is_plain_zero, terms_of, total
from ..arithmetic.rounding import ZERO, Floats, ball_power_of_two, exponent, in_units
from .smooth import Expansion, Smooth

#: A row's slope over its weight, as rational multiples of unknown numbers. The key None is 1.
SlopeForm = dict[Hashable, fmpq]


class Exponential(Smooth):
    #: Where no row's value moves by more than t, the curvature changes by at most e^(growth·t).
    growth: ClassVar[int] = 1

    @abstractmethod
    def at(self, rows: Any, weights: Any) -> tuple[arb, Any, Any]:
        """ℓ; its positive slope in each row; and the c of `Expansion`, before any scaling.

        The arrays are of balls, or `Doubles`. `weights` is None for ones.
        """

    @abstractmethod
    def slope_forms(self, rows: list[Number]) -> list[SlopeForm]:
        """What is known exactly of the slopes, where the rows have these values."""

    def at_balls(self, rows: Any) -> tuple[arb, Any, Any]:
        weights = None if self.data.weights is None else np.array(self.data.exact_weights, object)
        return self.at(np.asarray(rows, dtype=object), weights)

    def expand_at(self, v: list[int], shift: int, bits: int) -> Expansion:
        step = ball_power_of_two(shift)
        with np.errstate(all="ignore"):
            if (rows := self.quick_rows(v, step, bits)) is not None:
                value, slopes, curvatures = self.at(rows, self.data.float_weights)
                if value.is_finite() and (curvatures.radius < 2.0**-53 * curvatures.high).all():
                    power = exponent(curvatures.sum())
                    return self._expansion(
                        (v, step, value, self.quick_gradient(slopes)),
                        ball_power_of_two(power),
                        np.ldexp(curvatures.high, -power),
                        lambda: to_integers(curvatures.balls(), bits),
                        lambda: Intervals.rounded(slopes.high, slopes.radius).shifted(-power),
                    )
        return self._expand_in_balls(v, step, bits + 32)

    def _expand_in_balls(self, v: list[int], step: arb, bits: int) -> Expansion:
        products, denominator = self.matrix.times(v)
        value, slopes, curvatures = self.at_balls(np.array(products, object) * (step / denominator))
        integers, unit, error = to_integers(slopes, bits)
        sums, denominator = self.matrix.transposed_times(integers)

        whole = sum(curvatures, arb(0))
        curvature = ball_power_of_two(exponent(whole))
        c = (curvatures * (1 / curvature)).astype(float)
        # These floats stand for the balls, so those must be narrow. Otherwise claim nothing.
        if not whole.is_finite() or any(ball.rel_accuracy_bits() < 53 for ball in curvatures):
            c[:] = np.nan
        expansion = self._expansion(
            (v, step, value, [unit * entry / denominator + error for entry in sums[:-1]]),
            curvature,
            c,
            lambda: to_integers(curvatures, bits),
            lambda: Intervals.of(slopes * (1 / curvature)),
        )
        return self.coupled(expansion, slopes)

    def _expansion(
        self,
        centre: tuple[list[int], arb, arb, list[arb]],
        curvature: arb,
        c: Floats,
        in_integers: Callable[[], tuple[list[int], arb, arb]],
        row_slopes: Callable[[], Intervals],
    ) -> Expansion:
        """`in_integers` gives the rows' curvatures as `to_integers` does."""
        scaled = self.matrix.scaled

        def ball_gram() -> arb_mat:
            factors, unit, slack = in_integers()
            entries, common = self.matrix.integers
            plain = fmpz_mat(self.rows, self.size, entries[:, :-1].ravel().tolist())
            weighted = entries[:, :-1].T * np.array(factors, dtype=object)
            exact = fmpz_mat(self.size, self.rows, weighted.ravel().tolist()) * plain
            noise = arb_mat(self.size, self.size, [slack] * self.size**2)
            return (arb_mat(exact) * (unit / common**2) + noise) * (1 / curvature)

        return Expansion(
            self,
            *centre,
            curvature=curvature,
            growth=self.growth,
            float_diagonal=float_diagonal(scaled, c)[:-1],
            float_gram=lambda places: float_gram(scaled, c, places),
            float_times=lambda move: float_times(scaled, c, move),
            ball_gram=ball_gram,
            row_slopes=row_slopes,
            row_curvatures=c,
        )

    def coupled(self, expansion: Expansion, slopes: Any) -> Expansion:
        """The same, with any curvature between different rows. Such an atom has no quick rows."""
        return expansion

    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """The gradient is Bᵀπ plus a constant, for unknown π. So B·d = 0 makes ∇·d rational."""
        used = [j for j, z in enumerate(point) if not is_plain_zero(z)]
        entries = self.matrix.entries()
        rows = [total([-row[-1], *(point[j] * row[j] for j in used if row[j])]) for row in entries]
        groups: dict[Hashable, Any] = {}
        forms = zip(entries[:, :-1], self.data.exact_weights, self.slope_forms(rows), strict=True)
        for row, weight, form in forms:
            for key, share in form.items():
                groups[key] = groups.get(key, 0) + row * (weight * share * self.factor)
        constant = groups.pop(None, [ZERO] * self.size)
        matrix = fmpq_mat(len(groups), self.size, [x for row in groups.values() for x in row])
        return [
            total((gradient[j] - constant[j]) * entry for j, entry in d.items())
            for d in null_space(matrix.transpose() * matrix if len(groups) > self.size else matrix)
        ]

    def asymptote(self, direction: Sequence[fmpq]) -> Smooth | None:
        """Without the rows that fall, if none rises: their exponentials are positive and vanish."""
        rates = self.rates(direction)[0]
        if any(rate > 0 for rate in rates):
            return None
        return self.on_rows(np.flatnonzero([rate == 0 for rate in rates]))

    def on_rows(self, kept: Any) -> Self:
        return replace(self, data=self.data.take(kept))

    # In floats, for the search. Nothing from here on is trusted.

    def leaders(self, rows: Floats) -> Any:
        """For each row: the row that outgrows the others in its block, or -1 for the constant."""
        return np.where(rows > 0, np.arange(self.rows), -1)


def to_integers(balls: Sequence[arb], bits: int) -> tuple[list[int], arb, arb]:
    """Integers m, a unit, and a ball that holds any Σ (ballᵢ − mᵢ·unit)·aᵢ with |aᵢ| ≤ 1."""
    whole = sum(balls, arb(0))  # The radius of a sum is at least the sum of the radii.
    if not whole.is_finite():
        return [0] * len(balls), arb(1), arb("nan")
    shift = exponent(whole) - bits  # They are positive, so none exceeds their sum.
    integers, unit = in_units(balls, shift), ball_power_of_two(shift)
    return integers, unit, arb(0, (whole.rad() + unit * len(balls)).abs_upper())


def spelled(number: Number) -> tuple[tuple[tuple[int, ...], fmpq], ...]:
    """A key that equal polynomials share. It is empty for zero."""
    terms = ((tuple(symbol.serial for symbol in m), f) for m, f in terms_of(number).items() if f)
    return tuple(sorted(terms))


def probability_forms(rows: list[Number]) -> list[SlopeForm]:
    """The softmax probabilities of these rows, among themselves and a row of zero.

    They add up to 1, are equal for equal rows, and change under no shift or reordering.
    """
    members: list[Number] = [ZERO, *rows]
    least = members[0]
    for member in members:  # In an order that no shift changes.
        if (gap := spelled(member - least)) and gap[0][1] < 0:
            least = member
    keys = [spelled(member - least) for member in members]
    block, share = tuple(sorted(keys)), fmpq(1, keys.count(()))
    remainder: SlopeForm = {(block, key): -share * keys.count(key) for key in keys if key}
    return [{(block, key): fmpq(1)} if key else remainder | {None: share} for key in keys[1:]]
