"""The two kinds of number that the oracle computes in, and elimination over either."""

import math
from fractions import Fraction

import mpmath


class Irrational(Exception):
    """The answer needs more than fractions."""


class GaveUp(Exception):
    """The oracle has no answer at this precision."""


class Rationals:
    """Exact arithmetic."""

    number = Fraction
    fraction = Fraction

    def minus(self, a, b):
        return a - b

    def total(self, terms):
        return sum(terms, Fraction(0))

    def sqrt(self, square):
        root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
        if root * root != square:
            raise Irrational
        return root

    @property
    def mp(self):
        raise Irrational


class Reals:
    """Arithmetic of many bits, in which a sum that cancels half of them is taken to be zero.

    That is how ties are seen. It is no proof, so a disagreement is tried again with more bits.
    """

    def __init__(self, bits):
        self.bits = bits
        self.mp = mpmath.mp.clone()
        self.mp.prec = bits

    def number(self, value):
        value = Fraction(value)
        return self.mp.mpf(value.numerator) / value.denominator

    def fraction(self, value):
        """The leading half of the bits, so that a value midway between two floats lands there."""
        with self.mp.workprec(self.bits // 2):
            negative, mantissa, exponent, _ = (+self.mp.mpf(value))._mpf_
        return (-1) ** negative * int(mantissa) * Fraction(2) ** max(exponent, -10 * self.bits)

    def minus(self, a, b):
        difference = a - b
        if a and difference and _magnitude(a) - _magnitude(difference) > self.bits // 2:
            return self.mp.zero
        return difference

    def total(self, terms):
        terms = [term for term in terms if term]
        result = self.mp.fsum(terms)
        if result and max(map(_magnitude, terms)) - _magnitude(result) > self.bits // 2:
            return self.mp.zero
        return result

    def sqrt(self, square):
        return self.mp.sqrt(self.number(square))


def _magnitude(value):
    _, _, exponent, length = value._mpf_
    return exponent + length


EXACT = Rationals()


def products(first, second):
    return [a * b for a, b in zip(first, second, strict=True) if a and b]


def echelon(field, rows):
    """The reduced row echelon form, as a mapping from each pivot column to its row."""
    reduced = {}
    for row in rows:
        for column, other in reduced.items():
            row = subtract(field, row, row[column], other)
        column = next((j for j, entry in enumerate(row) if entry), None)
        if column is not None:
            row = [entry and entry / row[column] for entry in row]
            reduced = {j: subtract(field, old, old[column], row) for j, old in reduced.items()}
            reduced[column] = row
    return reduced


def subtract(field, row, factor, other):
    """row − factor·other."""
    if not factor:
        return row
    return [field.minus(a, factor * b) if b else a for a, b in zip(row, other, strict=True)]
