"""Square roots of rationals, as exact reals."""

import math
from collections.abc import Sequence

from flint import arb, fmpq

from .real import Number, Real, Source, total
from .rounding import ONE

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53)


class _SquareRoots(Source):
    def __init__(self) -> None:
        super().__init__()
        self.radicands: list[int] = []

    def enclose(self, index: int, bits: int) -> arb:
        return arb(self.radicands[index]).sqrt()

    def simplify(self, number: Real, effort: int) -> Number:
        """Apply √a·√a = a."""
        terms: list[Number] = []
        for monomial, factor in number.terms.items():
            kept: list = []
            for symbol in monomial:
                if symbol.source is self and kept and kept[-1] is symbol:
                    kept.pop()
                    factor = factor * self.radicands[symbol.index]
                else:
                    kept.append(symbol)
            terms.append(Real({tuple(kept): factor}) if kept else factor)
        return total(terms)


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
    source = _SquareRoots()
    classes: dict[tuple[int, ...], list[tuple[int, Number]]] = {_signature(1): [(1, ONE)]}

    def root(value: fmpq) -> Number:
        whole = int(value.p * value.q)  # √(p/q) = √(pq) / q
        known = classes.setdefault(_signature(whole), [])
        for radicand, symbol in known:
            common = math.isqrt(whole * radicand)
            if common * common == whole * radicand:
                return symbol * fmpq(common, radicand * value.q)
        known.append((whole, source.symbol(len(source.radicands))))
        source.radicands.append(whole)
        return known[-1][1] * fmpq(1, value.q)

    return [root(value) if value else value for value in values]
