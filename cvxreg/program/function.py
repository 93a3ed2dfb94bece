"""The exact form of a scalar convex expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from ..arithmetic.pacing import paced
from ..arithmetic.real import Number, is_plain_zero, total
from ..arithmetic.rounding import ONE, ZERO
from .atom import Atom

Weights = Mapping[int, Number]


def non_zero(values: Iterable[tuple[int, Number]]) -> dict[int, Number]:
    return {j: value for j, value in values if not is_plain_zero(value)}


def collected(values: Iterable[tuple[int, Number]]) -> Weights:
    """The same, where the values of a variable that comes again add up."""
    result: dict[int, Number] = {}
    for j, value in paced(values):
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


def added(parts: Iterable[Weights]) -> Weights:
    present = [part for part in parts if part]
    return present[0] if len(present) == 1 else collected(x for p in present for x in p.items())


class Term(NamedTuple):
    """weight·atom(z[variables])."""

    weight: Number
    atom: Atom
    variables: Sequence[int]

    def on(self, places: Mapping[int, int]) -> Term:
        """With the variables renumbered, and those that have no place at zero."""
        kept = [k for k, j in enumerate(self.variables) if j in places]
        return Term(self.weight, self.atom.on(kept), tuple(places[self.variables[k]] for k in kept))

    @property
    def vanishes(self) -> bool:
        """Whether it is a norm of nothing."""
        return self.atom.is_norm and not (self.variables or self.atom.has_offset)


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
        listed = list(paced(functions))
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


def squared_norm(variables: Iterable[int]) -> Function:
    return Function(square=dict.fromkeys(variables, ONE))


def places_of(columns: Sequence[int]) -> dict[int, int]:
    return {j: k for k, j in enumerate(columns)}
