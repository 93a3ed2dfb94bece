"""The exact form that every convex regularizer and constraint is reduced to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..arithmetic.real import Number, is_plain_zero, total

Weights = dict[int, Number]


def non_zero(values: Iterable[tuple[int, Number]]) -> Weights:
    return {j: value for j, value in values if not is_plain_zero(value)}


@dataclass(frozen=True)
class Separable:
    """φ(z) = Σⱼ linearⱼ·zⱼ + absoluteⱼ·|zⱼ| + squareⱼ·zⱼ².

    Absent entries are zero, and those of `absolute` and `square` are positive. So φ is convex.
    """

    linear: Weights = field(default_factory=dict)
    absolute: Weights = field(default_factory=dict)
    square: Weights = field(default_factory=dict)

    @property
    def parts(self) -> tuple[Weights, Weights, Weights]:
        return self.linear, self.absolute, self.square

    @property
    def is_linear(self) -> bool:
        return not self.absolute and not self.square

    @property
    def support(self) -> set[int]:
        return {*self.linear, *self.absolute, *self.square}

    def __add__(self, other: Separable) -> Separable:
        def add(a: Weights, b: Weights) -> Weights:
            if not a or not b:
                return a or b
            return non_zero((a | b | {j: a[j] + b[j] for j in a.keys() & b.keys()}).items())

        return Separable(*map(add, self.parts, other.parts))

    def times(self, factor: Number) -> Separable:
        if is_plain_zero(factor):
            return Separable()
        return Separable(*({j: factor * w for j, w in part.items()} for part in self.parts))

    def on(self, columns: Sequence[int]) -> Separable:
        """The function of these variables, renumbered, with the others at zero."""
        return Separable(
            *({k: part[j] for k, j in enumerate(columns) if j in part} for part in self.parts)
        )

    def value(self, point: Sequence[Number], signs: Sequence[int] | Mapping[int, int]) -> Number:
        """φ at a point whose coordinates have these signs."""
        return total(
            [w * point[j] for j, w in self.linear.items()]
            + [w * point[j] * signs[j] for j, w in self.absolute.items()]
            + [w * point[j] * point[j] for j, w in self.square.items()]
        )

    def slope(self, j: int, at: Number, side: int) -> Number:
        """∂φ/∂zⱼ at zⱼ = `at`, taking the derivative of |zⱼ| to be `side`."""
        terms = [self.linear[j]] if j in self.linear else []
        if j in self.absolute:
            terms.append(self.absolute[j] * side)
        if j in self.square:
            terms.append(self.square[j] * at * 2)
        return terms[0] if len(terms) == 1 else total(terms)


@dataclass(frozen=True)
class Condition:
    """lower ≤ φ(z) ≤ upper, where None is no limit. Only a linear φ may have a lower limit."""

    function: Separable
    lower: Number | None
    upper: Number | None
