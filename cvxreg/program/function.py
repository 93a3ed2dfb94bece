"""The exact form of a scalar convex expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from ..arithmetic.real import Number, is_plain_zero, total
from ..arithmetic.rounding import ONE, ZERO
from .atom import Rows

Weights = Mapping[int, Number]
Signs = Sequence[int] | Mapping[int, int]


def non_zero(values: Iterable[tuple[int, Number]]) -> dict[int, Number]:
    return {j: value for j, value in values if not is_plain_zero(value)}


def collected(values: Iterable[tuple[int, Number]]) -> Weights:
    """The same, where the values of a variable that comes again add up."""
    result: dict[int, Number] = {}
    for j, value in values:
        result[j] = total([result[j], value]) if j in result else value
    return non_zero(result.items())


def is_uniform(values: list[Number]) -> bool:
    """True only if it is one number, many times over. That is quick to see, and usual."""
    return bool(values) and values[-1] is values[0] and values.count(values[0]) == len(values)


def weights_of(variables: Sequence[int], formula: Callable[..., Number], *columns: Any) -> Weights:
    """`collected`, for a formula of the entries of these lists."""
    if all(map(is_uniform, columns)):
        value = formula(*(column[0] for column in columns))
        found = {} if is_plain_zero(value) else dict.fromkeys(variables, value)
        if len(found) in (0, len(variables)):
            return found
    return collected(zip(variables, map(formula, *columns), strict=True))


def dot(row: Weights, point: Sequence[Number]) -> Number:
    return total(factor * point[j] for j, factor in row.items())


def added(parts: Iterable[Weights]) -> Weights:
    present = [part for part in parts if part]
    return present[0] if len(present) == 1 else collected(x for p in present for x in p.items())


class Term(NamedTuple):
    """weight·atom(z[variables])."""

    weight: Number
    atom: Any
    variables: Sequence[int]

    def on(self, places: Mapping[int, int]) -> Term:
        """With the variables renumbered, and those that have no place at zero."""
        kept = [k for k, j in enumerate(self.variables) if j in places]
        return Term(self.weight, self.atom.on(kept), tuple(places[self.variables[k]] for k in kept))

    def placed(self, row: Weights) -> dict[int, Number]:
        """A row on the atom's own columns, as one on the variables."""
        return {self.variables[k]: entry for k, entry in row.items()}

    @property
    def vanishes(self) -> bool:
        """Whether it is a norm of nothing."""
        return self.atom.has_apex and not (self.variables or self.atom.has_offset)


class Tangent(NamedTuple):
    """A smooth atom's value and gradient at some point. At its apex it has no gradient."""

    value: Number
    gradient: Sequence[Number] | None


#: An atom is known by its rows, whichever of their columns it keeps.
Tangents = Mapping[Rows, Tangent]


@dataclass(frozen=True)
class Function:
    """constant + Σⱼ (linearⱼ·zⱼ + absoluteⱼ·|zⱼ| + squareⱼ·zⱼ²) + the terms.

    Absent entries are zero. In a program, `absolute`, `square` and the terms' weights are positive.
    """

    linear: Weights = field(default_factory=dict)
    absolute: Weights = field(default_factory=dict)
    square: Weights = field(default_factory=dict)
    constant: Number = ZERO
    terms: tuple[Term, ...] = ()

    def __post_init__(self) -> None:
        # The search shares this function with the proof, and must not be able to change it.
        for name, part in zip(("linear", "absolute", "square"), self.parts, strict=True):
            if type(part) is dict:
                object.__setattr__(self, name, MappingProxyType(part))

    @staticmethod
    def sum(functions: Iterable[Function]) -> Function:
        listed = list(functions)
        if len(listed) == 1:
            return listed[0]
        linear, absolute, square = (added(f.parts[k] for f in listed) for k in range(3))
        terms = tuple(term for f in listed for term in f.terms)
        return Function(linear, absolute, square, total(f.constant for f in listed), terms)

    def __add__(self, other: Function) -> Function:
        return Function.sum([self, other])

    @property
    def parts(self) -> tuple[Weights, Weights, Weights]:
        return self.linear, self.absolute, self.square

    @property
    def is_linear(self) -> bool:
        return not (self.absolute or self.is_curved)

    @property
    def is_curved(self) -> bool:
        """False if it is known to be piecewise linear."""
        return bool(self.square or self.terms)

    @property
    def support(self) -> set[int]:
        return set().union(*self.parts, *(term.variables for term in self.terms))

    def times(self, factor: Number) -> Function:
        if is_plain_zero(factor):
            return Function()
        if factor == ONE:
            return self
        linear, absolute, square = (
            weights_of(list(part), lambda w: factor * w, list(part.values())) for part in self.parts
        )
        terms = tuple(term._replace(weight=factor * term.weight) for term in self.terms)
        return Function(linear, absolute, square, factor * self.constant, terms)

    def on(self, places: Mapping[int, int]) -> Function:
        """With the variables renumbered, and those that have no place at zero."""

        def kept(part: Weights) -> Weights:
            if len(part) <= len(places):
                return {places[j]: weight for j, weight in part.items() if j in places}
            return {k: part[j] for j, k in places.items() if j in part}

        terms = tuple(term for whole in self.terms if not (term := whole.on(places)).vanishes)
        linear, absolute, square = map(kept, self.parts)
        return Function(linear, absolute, square, self.constant, terms)

    def linearized(self, tangents: Tangents) -> Function:
        """A function with the same slopes there: each term with a gradient is replaced by it."""
        if not self.terms:
            return self
        rows, kept = [self.linear], []
        for term in self.terms:
            if (gradient := tangents[term.atom.data].gradient) is None:
                kept.append(term)
            else:
                pairs = zip(term.variables, gradient, strict=True)
                rows.append(non_zero((j, entry * term.weight) for j, entry in pairs))
        return replace(self, linear=added(rows), terms=tuple(kept))

    def value(self, point: Sequence[Number], signs: Signs, tangents: Tangents) -> Number:
        """At a point whose coordinates have these signs, and where the terms have these values."""
        return total(
            [self.constant]
            + [w * point[j] for j, w in self.linear.items()]
            + [w * point[j] * signs[j] for j, w in self.absolute.items()]
            + [w * point[j] * point[j] for j, w in self.square.items()]
            + [term.weight * tangents[term.atom.data].value for term in self.terms]
        )

    def slope(self, j: int, at: Number, side: int) -> Number:
        """Without the terms: the derivative in zⱼ = `at`, taking that of |zⱼ| to be `side`."""
        slopes = [self.linear[j]] if j in self.linear else []
        if j in self.absolute:
            slopes.append(self.absolute[j] * side)
        if j in self.square:
            slopes.append(self.square[j] * at * 2)
        return slopes[0] if len(slopes) == 1 else total(slopes)


def squared_norm(variables: Iterable[int]) -> Function:
    return Function(square=dict.fromkeys(variables, ONE))


def places_of(columns: Sequence[int]) -> dict[int, int]:
    return {j: k for k, j in enumerate(columns)}
