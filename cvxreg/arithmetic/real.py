"""Real numbers that are known exactly, though not as rationals.

A `Real` is a polynomial, with rational coefficients, in *symbols*. A symbol is one real number,
such as √2 or a coordinate of a program's minimizer. Its `Source` can enclose it in
balls as narrow as we like, and may know exact relations between its symbols. A ball decides that a
number is not zero. That it is zero follows only from the relations.
"""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import add, mul
from typing import TypeAlias

from flint import arb, fmpq

from .precision import precision
from .rounding import ONE, ZERO, nearest_float, round_ball

#: The accuracy at which we give up. Zero needs about 1,100 bits beyond the largest entry.
MAX_BITS = 8192
#: Working bits beyond the accuracy that is asked for.
GUARD_BITS = 64
#: The accuracy of a first look, which a source can give without further work.
FIRST_BITS = 56
#: How many levels of effort `simplify` has.
EFFORTS = 3

_serial = itertools.count()


class Undecided(Exception):
    """Neither the balls nor the known relations settle a question."""


class Source(ABC):
    """The origin of some symbols. It may depend on older sources only."""

    def __init__(self) -> None:
        self.serial = next(_serial)

    def symbol(self, index: int) -> Real:
        return Real({(Symbol(self, index),): ONE})

    @abstractmethod
    def enclose(self, index: int, bits: int) -> arb:
        """A ball that holds the symbol, and shrinks to it as `bits` grows."""

    @abstractmethod
    def simplify(self, number: Real, effort: int) -> Number:
        """The same number, rewritten by the relations that `effort` pays for."""


class Symbol:
    """One number from a source. Symbols are equal only if they are the same object."""

    __slots__ = ("index", "serial", "source")

    def __init__(self, source: Source, index: int) -> None:
        self.source, self.index, self.serial = source, index, source.serial << 32 | index


Monomial: TypeAlias = tuple[Symbol, ...]


class Real:
    """A polynomial in symbols that is not constant. Constants are plain `fmpq`."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms

    def __add__(self, other: Number) -> Number:
        return total((self, other))

    __radd__ = __add__

    def __neg__(self) -> Real:
        return Real({monomial: -factor for monomial, factor in self.terms.items()})

    def __sub__(self, other: Number) -> Number:
        return total((self, -other))

    def __rsub__(self, other: Number) -> Number:
        return total((-self, other))

    def __mul__(self, other: Number) -> Number:
        if other is ONE or (isinstance(other, int) and other == 1):
            return self
        if not isinstance(other, Real):
            return Real({m: f * other for m, f in self.terms.items()}) if other else ZERO
        return total(
            Real({tuple(sorted(m + n, key=_age)): f * g for m, f in self.terms.items()})
            if n
            else self * g
            for n, g in other.terms.items()
        )

    __rmul__ = __mul__

    def __bool__(self) -> bool:
        raise TypeError("use sign() to ask whether a Real is zero")


Number: TypeAlias = Real | fmpq


def _age(symbol: Symbol) -> int:
    return symbol.serial


def terms_of(number: Number) -> dict[Monomial, fmpq]:
    return number.terms if isinstance(number, Real) else {(): number}


def from_terms(terms: dict[Monomial, fmpq]) -> Number:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return Real(terms) if any(terms) else terms.get((), ZERO)


def total(numbers: Iterable[Number]) -> Number:
    terms: dict[Monomial, fmpq] = {}
    constant = ZERO
    for number in numbers:
        if not isinstance(number, Real):
            constant = number if constant is ZERO else constant + number
            continue
        for monomial, factor in number.terms.items():
            terms[monomial] = terms[monomial] + factor if monomial in terms else factor
    if not terms:
        return constant or ZERO
    if constant is not ZERO:
        terms[()] = terms[()] + constant if () in terms else constant
    return from_terms(terms)


def is_plain_zero(number: Number) -> bool:
    """Whether the number is the rational 0. A `Real` may still be zero: see `sign`."""
    return not isinstance(number, Real) and not number


def enclose(number: Number, bits: int) -> arb:
    """A ball that holds the number, and shrinks to it as `bits` grows."""
    with precision(bits + GUARD_BITS):
        terms = []
        for monomial, factor in terms_of(number).items():
            balls = [symbol.source.enclose(symbol.index, bits) for symbol in monomial]
            terms.append(reduce(mul, balls if balls and factor is ONE else [arb(factor), *balls]))
        return reduce(add, terms)


class _Defined(Source):
    def __init__(self, ball: Callable[[int], arb], exact: Callable[[int], Number | None]) -> None:
        super().__init__()
        self._ball, self._exact = ball, exact

    def enclose(self, index: int, bits: int) -> arb:
        return self._ball(bits)

    def simplify(self, number: Real, effort: int) -> Number:
        exact = self._exact(effort)
        if exact is None:
            return number
        terms = []
        for monomial, factor in number.terms.items():
            # It does not keep its symbol, since that cycle would keep a solve's data in memory.
            others = tuple(symbol for symbol in monomial if symbol.source is not self)
            term = from_terms({others: factor})
            for _ in range(len(monomial) - len(others)):
                term = exact * term
            terms.append(term)
        return total(terms)


def defined(ball: Callable[[int], arb], exact: Callable[[int], Number | None]) -> Number:
    """A number from its ball at some bits, and from its exact form if some effort finds one."""
    return _Defined(ball, exact).symbol(0)


def _sources(number: Number) -> set[Source]:
    return {symbol.source for monomial in terms_of(number) for symbol in monomial}


def simplify(number: Number, effort: int, before: Source | None = None) -> Number:
    """The same number, rewritten by the relations of its sources, newest first."""
    while isinstance(number, Real):
        older = [s for s in _sources(number) if before is None or s.serial < before.serial]
        if not older:
            break
        before = max(older, key=lambda source: source.serial)
        number = before.simplify(number, effort)
    return number


def _closer_looks(number: Number, max_bits: int) -> Iterator[arb | fmpq]:
    """Ever narrower balls around the number, and the number itself if it turns out rational."""
    bits, efforts = FIRST_BITS, iter(range(EFFORTS))
    while isinstance(number, Real):
        yield enclose(number, bits)
        if bits >= min(max_bits, 80):
            for effort in efforts:
                number = simplify(number, effort)
                if not isinstance(number, Real):
                    break
                yield enclose(number, bits)
        if isinstance(number, Real) and bits >= max_bits:
            raise Undecided
        bits = min(max_bits, bits * 3 // 2 if bits < 100 else bits * 2 + 40)
    yield number


def sign(number: Number, max_bits: int = MAX_BITS) -> int:
    """-1, 0 or 1. Raises `Undecided` for a zero that the known relations do not imply."""
    if not isinstance(number, Real):
        return 1 if number > 0 else -1 if number else 0
    # A comparison of balls is true only if it holds for all their points.
    for look in _closer_looks(number, max_bits):
        if look > 0:
            return 1
        if look < 0:
            return -1
        if look == 0:
            break
    return 0


def enclosed(value: arb | fmpq) -> Number:
    """The number that this ball holds. Questions that it is too wide for stay `Undecided`."""
    return value if isinstance(value, fmpq) else defined(lambda _: value, lambda _: None)


def greater(first: Number, second: Number) -> Number:
    try:
        return first if sign(first - second, 300) >= 0 else second
    except Undecided:
        return defined(lambda bits: enclose(first, bits).max(enclose(second, bits)), lambda _: None)


def nearest(number: Number, max_bits: int = MAX_BITS) -> float:
    """The float nearest the number, ties to even. Raises `Undecided` as `sign` does."""
    for look in _closer_looks(number, max_bits):
        if isinstance(look, fmpq):
            return nearest_float(look)
        with precision(max_bits + 2 * GUARD_BITS):
            if (value := round_ball(look)) is not None:
                return value
    raise Undecided


def rounded(number: Number | None) -> tuple[float, bool]:
    """The nearest float, or else one of the two; and whether that was decided. None is ∞."""
    if number is None:
        return math.inf, True
    try:
        return nearest(number), True
    except Undecided:
        with precision(128):
            return float(approximate(number, 1024)) + 0.0, False


def faithful(number: Number) -> float:
    """The nearest float or, at a tie, one of the two. Raises `Undecided` if less is known."""
    value, is_decided = rounded(number)
    if not is_decided:
        below, above = (arb(math.nextafter(value, end)) for end in (-math.inf, math.inf))
        if not below < enclose(number, MAX_BITS) < above:
            raise Undecided
    return value


def closest(number: Number | None) -> float:
    return rounded(number)[0]


def approximate(number: Number, bits: int = FIRST_BITS) -> arb:
    """A point close to the number, for hints: zero wherever the number may be zero."""
    ball = enclose(number, bits) if isinstance(number, Real) else arb(number)
    return arb(0) if ball.contains(0) else ball.mid()
