"""Guess that a zero is a point of short fractions, and check that exactly. It decides ties."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from flint import arb, fmpq

from ..arithmetic.real import Number, Real, Symbol, is_plain_zero, substituted
from ..arithmetic.rounding import power_of_two, rational
from .root import Root


def short_fractions(balls: Iterable[tuple[arb, int]], bits: int) -> list[fmpq] | None:
    """One within each ball of radius about 2^(exponent − bits), or None."""
    found = []
    for ball, exponent in balls:
        unit = power_of_two(exponent)
        middle, radius = ball.mid().fmpq() / unit, ball.rad().fmpq() / unit
        near = Fraction(int(middle.p), int(middle.q)).limit_denominator(1 << bits // 2 - 16)
        if abs(rational(near) - middle) > radius:
            return None
        found.append(rational(near) * unit)
    return found


class RationalZero:
    """The root's symbols at a rational point. Its atoms must be quadratic."""

    def __init__(self, root: Root, unknowns: Sequence[fmpq]) -> None:
        self._root, self.values = root, list(unknowns)
        for _, atom, variables in root.terms.values():
            value, gradient = atom.exact_tangent([self.at(root.point[j]) for j in variables])
            self.values += [*gradient, value]

    def at(self, number: Number) -> Number:
        symbols = (s for m in number.terms for s in m) if isinstance(number, Real) else ()
        own: dict[Symbol, Number] = {
            s: self.values[s.index] for s in symbols if s.source is self._root
        }
        return substituted(number, own) if own else number

    @property
    def solves_equations(self) -> bool:
        return all(is_plain_zero(self.at(zero)) for zero in self._root.equations())
