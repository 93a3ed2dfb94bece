"""Powers: |m|ᵖ for p > 1, and for m ≥ 0 the convex one of ±mᵖ where p < 1.

An exponent is the number that was stated, although CVXPY may solve with a nearby fraction.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise import power as nodes
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.balls import Array, are_rational, are_zero, array, like, where
from ...arithmetic.powers import at_least_abs, at_most_abs, positive, power, signed_power
from ...arithmetic.real import Number, Real, sign, simplify
from ...arithmetic.rounding import ONE, power_of_two, rational
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from ..applying import applied
from ..combination import Combination, Outputs
from ..constants import OutsideDomain, height
from ..context import Context, Rule
from ..formula import Formula, HalfLine, Refuted
from ..nodes import indices, refusal
from .square import squared_argument


def least_power(m: Array, exponent: fmpq) -> Array:
    """Finite numbers that |m|^exponent is nowhere below, even in a ball that holds zero."""
    if exponent >= 0:
        return power(at_most_abs(m), exponent)
    tops = at_least_abs(m)
    return power(where(~are_zero(tops), tops, like(m, power_of_two(-200))), exponent)


def _halves(m: Array, p: fmpq) -> list[Number] | None:
    """|m|ᵖ as square roots."""
    squares = power(m, 2 * p)
    return square_roots(squares.tolist()) if are_rational(squares) else None


@dataclass(frozen=True)
class Power(Formula):
    p: fmpq

    name, is_never_negative = "power", True

    @property
    def order(self) -> fmpq:
        return self.p

    @property
    def text(self) -> str:
        return f"|m|^({self.p})"

    def require_convex(self) -> None:
        if not self.p > 1:
            raise Refuted("the exponent of a power is not above 1")

    def h(self, m: Array) -> Array:
        return power(m, self.p)

    def exact_h(self, m: Array) -> list[Number] | None:
        return super().exact_h(m) or _halves(m, self.p)

    def slope(self, m: Array) -> Array:
        return signed_power(m, self.p - 1) * like(m, self.p)

    def curvature(self, m: Array) -> tuple[Array, None]:
        return least_power(m, self.p - 2) * like(m, self.p * (self.p - 1)), None

    def curvature_from(self, m: Array) -> Array | None:
        """For p ≥ 2, h is convex in m², and so is above its tangent in that."""
        return least_power(m, self.p - 2) * like(m, self.p) if self.p > 2 else None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates != 0).any() else rates

    @property
    def growth(self) -> float:
        return float(self.p)

    def at_slope(self, slopes: Array) -> Array | None:
        return signed_power(slopes / like(slopes, self.p), 1 / (self.p - 1)) if self.p < 2 else None

    def expression(self, m: Any) -> Any:
        return cp.power(cp.abs(m), float(self.p), approx=False)


@dataclass(frozen=True)
class LowPower(HalfLine):
    """−mᵖ for 0 < p < 1, and mᵖ for p < 0."""

    p: fmpq

    name = "low_power"

    @property
    def text(self) -> str:
        return f"{'−' * (self.p > 0)}m^({self.p})"

    def require_convex(self) -> None:
        if not self.p or self.p >= 1:
            raise Refuted("the exponent of a low power is zero, or is not below 1")

    @property
    def is_infinite_at_edge(self) -> bool:  # type: ignore[override]
        return bool(self.p < 0)

    is_positive = is_infinite_at_edge

    def h(self, m: Array) -> Array:
        found = power(where(~are_zero(m), positive(m), 0), self.p)
        return -found if self.p > 0 else found

    def exact_h(self, m: Array) -> list[Number] | None:
        roots = _halves(m, self.p) if (m >= 0).all() else None
        return super().exact_h(m) or (roots and [x * -sign(self.p) for x in roots])

    def slope(self, m: Array) -> Array:
        return power(positive(m), self.p - 1) * like(m, -abs(self.p))

    def curvature(self, m: Array) -> tuple[Array, None]:
        return least_power(positive(m), self.p - 2) * like(m, abs(self.p) * (1 - self.p)), None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates < 0).any() else 0 * rates

    def sinks_along(self, rates: Array) -> bool:
        return bool(self.p > 0 and (rates > 0).any())

    @property
    def growth(self) -> float:
        return float(self.p)

    def at_slope(self, slopes: Array) -> Array:
        return power(positive(slopes / like(slopes, -abs(self.p))), 1 / (self.p - 1))

    def expression(self, m: Any) -> Any:
        return -sign(self.p) * cp.power(m, float(self.p), approx=False)


def reciprocal(number: Number) -> Number:
    """Of a number that is not zero. A square root's is one too: 1/√a = √a/a."""
    if not isinstance(number, Real):
        return 1 / number
    if isinstance(square := simplify(number * number, 0), fmpq):
        return number * (1 / square)
    return height(LowPower(-ONE), (number * sign(number),)) * sign(number)


def reciprocals(values: Exact) -> Exact:
    if vectors.are_rational(values):
        return vectors.reciprocal(values)
    known = {x: reciprocal(x) for x in set(values.tolist())}
    return array(map(known.get, values))


def _of_constant(base: Number, p: fmpq) -> Number:
    """A negative number has just its whole powers."""
    side = sign(base)
    if side < 0 and p.q != 1:
        raise OutsideDomain
    if p == -1 and side:
        return reciprocal(base)
    size = height(Power(p) if p > 1 else LowPower(p), (base * side,))
    return -size if 0 < p < 1 or (side < 0 and p.p % 2) else size


def _exponent(node: Any, reader: Context) -> fmpq:
    stated = node._p_orig  # CVXPY keeps a `Fraction` only here.
    p: Any = rational(stated) if isinstance(stated, Fraction) else reader.number(node.p)
    if isinstance(p, Real):
        raise refusal(node, "its exponent is not rational; give it as a float")
    if (used := node.p_used) is not None and not node.is_constant():
        if type(node)(node.args[0], node.p, node.max_denom).p_used != used:
            raise refusal(node, "its exponent was changed after it was built")
        # The rules of sign, slope and domain are different at these exponents.
        if (used in (0, 1) or _is_even(node)) and p != int(used):
            raise refusal(node, f"CVXPY takes its exponent {float(p)!r} for {int(used)}")
    return p


def _is_even(node: Any) -> bool:
    """Whether CVXPY solves with no limit on the argument's sign."""
    used = node.p_used
    if used is None or used < 2 or used % 2:
        return False
    return type(node) is nodes.Power or int(used).bit_count() == 1


def _read(node: Any, reader: Context) -> Combination:
    p, value = _exponent(node, reader), reader.value(node.args[0])
    if p in (0, 1):
        return value if p else Combination.constant(np.ones(node.size))
    if p == 2:
        return squared_argument(node, reader)
    if node.is_constant():
        bases = vectors.numbers(reader.constant(node.args[0]))
        if p == fmpq(1, 2) and not any(isinstance(x, Real) or x < 0 for x in bases):
            return Combination.constant(vectors.vector(square_roots(bases)))
        return Combination.constant(vectors.vector(_of_constant(x, p) for x in bases))
    if p < 1:
        found = applied(LowPower(p), reader.non_negative(node))
        return -found if p > 0 else found
    if (powers := _of_magnitudes(value, p)) is not None:
        return powers
    if value.is_affine:
        return applied(Power(p), value if _is_even(node) else reader.non_negative(node))
    if node.is_incr(0) and reader.sign(node.args[0]) < 1:
        # CVXPY takes the power of a convex argument for zero wherever that is negative.
        both = Combination.stack([value, Combination(value.size, {})])
        return applied(Power(p), reader.greatest(both, indices((2, value.size)).T))
    return applied(Power(p), reader.affine(node))


def _of_magnitudes(value: Combination, p: fmpq) -> Combination | None:
    """The power of an absolute value, or the p-th of a p-norm, needs no added variable."""
    for source, entries in value.tidy.items():
        is_alone = len(value.tidy) == 1 and (np.diff(entries.rows) > 0).all()
        is_plain = is_alone and entries.values.dtype != object and (entries.values == 1).all()
        if is_plain and isinstance(source, Outputs) and source.norm_of:
            order, argument, runs = source.norm_of
            if order == p or runs.shape[1] == 1:
                sums = applied(Power(p), argument).totals(runs)
                return sums.mapped(value.size, entries.rows, entries.places)
    return None


RULES: dict[type, Rule] = {nodes.Power: _read, nodes.PowerApprox: _read}
