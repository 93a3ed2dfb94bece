"""Square roots of rationals, as exact reals."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from flint import arb, fmpq

from .real import Monomial, Number, Real, Source, from_terms, simplify, terms_of, total
from .rounding import ONE

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53)


class _SquareRoots(Source):
    def __init__(self) -> None:
        super().__init__()
        self.radicands: list[int] = []

    def added(self, radicand: int) -> Real:
        self.radicands.append(radicand)
        return self.symbol(len(self.radicands) - 1)

    def enclose(self, index: int, bits: int) -> arb:
        return arb(self.radicands[index]).sqrt()

    def simplify(self, number: Real, effort: int) -> Number:
        """Apply √a·√b = √(ab), to older roots too. Those with a rational ratio become one."""
        classes, terms = _Classes(), []
        for monomial, factor in sorted(number.terms.items(), key=lambda term: len(term[0])):
            others, roots, whole = [], list[Any](), 1
            for symbol in monomial:
                source = symbol.source
                if not isinstance(source, _SquareRoots) or source.serial > self.serial:
                    others.append(symbol)
                elif roots and roots[-1] is symbol:
                    roots.pop()
                    factor *= source.radicands[symbol.index]
                else:
                    roots.append(symbol)
            for symbol in roots:
                whole *= symbol.source.radicands[symbol.index]
            root = classes.root(whole, partial(_product, tuple(roots))) if roots else ONE
            terms.append(from_terms({tuple(others): factor}) * root)
        return total(terms)


def _product(monomial: Monomial) -> Number:
    return from_terms({monomial: ONE})


class _Classes:
    """One square root for all the integers whose ratios are squares."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], list[tuple[int, Number]]] = {_signature(1): [(1, ONE)]}

    def root(self, whole: int, new: Callable[[], Number]) -> Number:
        """`new` gives it, if it is the first of its class."""
        known = self._known.setdefault(_signature(whole), [])
        for radicand, root in known:
            common = math.isqrt(whole * radicand)
            if common * common == whole * radicand:
                return root * fmpq(common, radicand)
        known.append((whole, new()))
        return known[-1][1]


@lru_cache(4096)
def _signature(number: int) -> tuple[int, ...]:
    """A fingerprint that is the same for any two numbers whose ratio is a square."""
    marks = []
    for prime in _PRIMES:
        rest, count = number, 0
        while rest % prime == 0:
            rest, count = rest // prime, count + 1
        marks.append(2 * pow(rest % prime, (prime - 1) // 2, prime) + count % 2)
    return tuple(marks)


def square_roots(values: Sequence[fmpq]) -> list[Number]:
    """The square roots. Those with a rational ratio share a symbol, so that ties show."""
    source, classes = _SquareRoots(), _Classes()

    def root(value: fmpq) -> Number:
        whole = int(value.p * value.q)  # √(p/q) = √(pq) / q
        return classes.root(whole, partial(source.added, whole)) * fmpq(1, value.q)

    return [root(value) if value else value for value in values]


def as_surds(number: Number) -> list[tuple[fmpq, fmpq]] | None:
    """Pairs (a, b) such that the number is Σ a·√b. None if it is not known to be such a sum."""
    surds = []
    for monomial, factor in terms_of(simplify(number, 0)).items():
        radicand = ONE
        for symbol in monomial:
            if not isinstance(symbol.source, _SquareRoots):
                return None
            radicand *= symbol.source.radicands[symbol.index]
        surds += [(factor, radicand)] if factor else []
    return surds
