"""Arrays of balls whose midpoints are sums of two floats: some 90 bits, at NumPy's speed.

With u = 2⁻⁵³, a low part is at most u times its high part. The high parts are added (Knuth) and
multiplied (Dekker) without error. What else an operation rounds or drops is then below 8u² of its
operands' size. Underflow is below `TINY`, and overflow gives NaN, which claims nothing.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import frexp
from typing import Any

import numpy as np
from flint import arb

from .float_bounds import TINY, Intervals, gamma, inflate, ldexp
from .precision import precision
from .products import two_product
from .rounding import Floats

#: 64u².
_ROUNDING = 2.0**-100
#: The exponential is tabulated up to here.
_RANGE = 600
_ZERO = np.float64(0)


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    part = total - a
    error = a - (total - part)
    error += b - part
    return total, error


@dataclass(frozen=True, eq=False)
class Doubles:
    """Each number is within `radius` of high + low. The three are arrays of one shape.

    It answers to Python's operators and to a few of NumPy's functions. As with other balls, a
    comparison is true only where it holds for every point.
    """

    high: Any
    low: Any
    radius: Any

    @staticmethod
    def exactly(values: Any) -> Doubles:
        if isinstance(values, Doubles):
            return values
        if isinstance(values, int | float):
            return Doubles(np.float64(values), _ZERO, _ZERO)
        high = np.asarray(values, dtype=float)
        return Doubles(high, zeros := np.zeros(high.shape), zeros)

    @staticmethod
    def of(balls: Sequence[arb]) -> Doubles:
        high = np.fromiter(map(float, balls), float, len(balls))
        rest = Intervals.of(np.array(balls, dtype=object) - high)
        return normalized(high, rest.middle, rest.radius)

    def balls(self) -> Any:
        """As an array of python-flint's, at the working precision."""
        radius = np.where(np.isnan(self.radius), np.inf, self.radius)
        return np.frompyfunc(arb, 2, 1)(self.low, radius) + self.high

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any) -> Any:
        return _FUNCTIONS[ufunc](*map(Doubles.exactly, operands))

    def __len__(self) -> int:
        return len(self.high)

    def __getitem__(self, index: Any) -> Doubles:
        return Doubles(self.high[index], self.low[index], self.radius[index])

    def reshape(self, *shape: int) -> Doubles:
        return Doubles(*(x.reshape(shape) for x in (self.high, self.low, self.radius)))

    @property
    def is_rounded(self) -> Any:
        """Whether `high` is the float nearest all of its ball."""
        # The gap towards zero is the smaller of the two gaps to a float's neighbours.
        gap = np.abs(self.high - np.nextafter(self.high, 0))
        spread = np.abs(self.low) + self.radius
        return (2 * inflate(spread) < gap) | (spread == 0)

    def __neg__(self) -> Doubles:
        return Doubles(-self.high, -self.low, self.radius)

    def __abs__(self) -> Doubles:
        return Doubles(np.abs(self.high), self.low * np.sign(self.high), self.radius)

    def __add__(self, other: Any) -> Doubles:
        other = Doubles.exactly(other)
        high, error = _two_sum(self.high, other.high)
        rounding = _ROUNDING * (np.abs(self.high) + np.abs(other.high))
        low = error + self.low + other.low
        return normalized(high, low, self.radius + other.radius + rounding)

    def __sub__(self, other: Any) -> Doubles:
        return self + -other

    def __rsub__(self, other: Any) -> Doubles:
        return -self + other

    def __mul__(self, other: Any) -> Doubles:
        other = Doubles.exactly(other)
        if not (other.high.ndim or other.low or other.radius) and abs(frexp(other.high)[0]) == 0.5:
            # A power of two rounds nothing, but for underflow.
            high, size = self.high * other.high, abs(other.high)
            return Doubles(high, self.low * other.high, self.radius * size + (0 * high + TINY))
        high, error = two_product(self.high, other.high)
        low = error + self.high * other.low + self.low * other.high
        spread = self.radius * (np.abs(other.high) + other.radius)
        spread += other.radius * np.abs(self.high)
        return normalized(high, low, spread + _ROUNDING * np.abs(high))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Doubles:
        """a/b = q + (a − q·b)/b, where |b| is at least half its high part."""
        other = Doubles.exactly(other)
        first = self.high / other.high
        rest = self + other * -first
        second = rest.high / other.high
        error = rest.radius + 2.0**-50 * np.abs(rest.high) + np.abs(second) * other.radius
        size = np.where(4 * other.radius < np.abs(other.high), np.abs(other.high), np.nan)
        return normalized(first, second, 2 * inflate(error) / size)

    def __rtruediv__(self, other: Any) -> Doubles:
        return Doubles.exactly(other) / self

    def __gt__(self, other: Any) -> Any:
        """The high parts' difference is exact (Sterbenz), or else far above the low parts."""
        other = Doubles.exactly(other)
        lows = self.low - other.low
        doubt = inflate(self.radius + other.radius + 2.0**-52 * abs(lows))
        return (self.high - other.high) + lows > doubt

    def __lt__(self, other: Any) -> Any:
        return Doubles.exactly(other) > self

    def is_same_as(self, other: Doubles) -> Any:
        is_exact = self.radius + other.radius == 0
        return (self.high == other.high) & (self.low == other.low) & is_exact

    def __ge__(self, other: Any) -> Any:
        return self.is_same_as(Doubles.exactly(other)) | (self > other)

    def __le__(self, other: Any) -> Any:
        return Doubles.exactly(other) >= self

    def shifted(self, exponents: Any) -> Doubles:
        """Times 2^exponents, which is exact but for underflow."""
        high, low, radius = (ldexp(x, exponents) for x in (self.high, self.low, self.radius))
        return Doubles(high, low, radius + TINY)

    def sum(self) -> arb:
        return self.reshape(1, -1).row_totals().balls()[0] if len(self) else arb(0)

    def row_totals(self) -> Doubles:
        """Of a table."""
        terms = np.concatenate([self.high.T, self.low.T])
        return summed(terms, inflate(self.radius.sum(axis=1), len(terms)), True)

    def sums(self, targets: Any, size: int) -> Doubles:
        """An array of this size, to which each entry is added at its target. See `_summed`."""
        pivots = _pivots(np.bincount(targets, np.abs(self.high), size))
        heads = (self.high + pivots[targets]) - pivots[targets]
        tails, errors = _two_sum(self.high - heads, self.low)
        pivots = _pivots(np.bincount(targets, np.abs(tails), size))
        middles = (tails + pivots[targets]) - pivots[targets]
        rests = (tails - middles) + errors
        radii = self.radius + gamma(len(self)) * np.abs(rests)
        high, low, last, radius = (
            np.bincount(targets, x, size).astype(float) for x in (heads, middles, rests, radii)
        )
        return normalized(high, low, inflate(radius, len(self))) + last


def _pivots(sizes: Any) -> Floats:
    """Powers of two above the sizes. NaN where those overflowed, since `frexp` then gives 0."""
    return np.where(sizes < np.inf, np.ldexp(4.0, np.frexp(sizes)[1]), np.nan)


def where(chosen: Any, first: Doubles, second: Doubles) -> Doubles:
    pairs = (first.high, second.high), (first.low, second.low), (first.radius, second.radius)
    return Doubles(*(np.where(chosen, *pair) for pair in pairs))


def joined(parts: Sequence[Doubles]) -> Doubles:
    """Along the last axis."""
    triples = ((part.high, part.low, part.radius) for part in parts)
    return Doubles(*(np.concatenate(each, axis=-1) for each in zip(*triples, strict=True)))


def _maximum(first: Doubles, second: Doubles) -> Doubles:
    """Where the order is not known, it is that of the midpoints, within both radii."""
    is_first = (first.high > second.high) | ((first.high == second.high) & (first.low > second.low))
    found, is_known = where(is_first, first, second), (first >= second) | (second > first)
    doubt = inflate(first.radius + second.radius + 0 * (first.high + second.high))
    return Doubles(found.high, found.low, np.where(is_known, found.radius, doubt))


def _square_root(x: Doubles) -> Doubles:
    """Of numbers that are not negative. For any s > 0, √x = s + (x − s²)/2s − (√x − s)²/2s."""
    guess = np.sqrt(np.maximum(x.high, inflate(x.radius)))
    step = (x - Doubles.exactly(guess) * guess) / (2 * guess)
    size = inflate(np.abs(step.high) + step.radius)  # |√x − s| is at most twice this.
    return step + Doubles(guess, 0 * guess, inflate(2 * size * (size / guess)))


def normalized(high: Floats, low: Floats, radius: Floats) -> Doubles:
    return Doubles(*_two_sum(high, low), inflate(radius))


def summed(terms: Floats, radius: Any, again: bool) -> Doubles:
    """Along the first axis. `radius` may be a sum of as many terms.

    Adding and removing a large power of two leaves multiples of one unit, whose sum is exact (Rump,
    Ogita and Oishi, Accurate Floating-Point Summation I, Lemma 3.3).
    """
    count = len(terms)
    peaks = np.maximum(terms.max(axis=0), -terms.min(axis=0))
    pivot = np.ldexp(2.0 * (peaks != 0), np.frexp(peaks)[1] + count.bit_length())
    heads = terms + pivot
    heads -= pivot
    high = heads.sum(axis=0)
    tails = np.subtract(terms, heads, out=heads)
    if again:
        return summed(tails, radius, again=False) + high
    # No tail is above u times the pivot, and their sum is rounded fewer than `count` times.
    rounding = count * count * 2.0**-106 * pivot
    return normalized(high, tails.sum(axis=0), inflate(radius + rounding, count))


@cache
def _exponentials() -> tuple[Doubles, Doubles]:
    """Of the halves from −`_RANGE` on, and of the multiples of 2⁻¹⁵ below a half."""

    def table(steps: range, power: int) -> Doubles:
        with precision(128):
            return Doubles.of([arb((k, power)).exp() for k in steps])

    index = np.arange(1 << 14)
    fine = table(range(128), -8)[index >> 7] * table(range(128), -15)[index & 127]
    return table(range(-2 * _RANGE, 2 * _RANGE + 1), -1), fine


def _series(h: Floats, low: Floats, is_known: Any) -> Doubles:
    """The exponential of t = h + low, for |t| < 1.01·2⁻¹⁶.

    The terms from t³ on are below 2⁻⁵⁰, with a slope below 2⁻³². Rounding them, cutting them off,
    and leaving out low² and t's low part in them come to less than 2⁻⁹⁸.
    """
    square, error = two_product(h, h)
    high, rest = _two_sum(h, square / 2)
    rest += low + (error / 2 + h * low) + h * square * (1 / 6 + h * (1 / 24 + h / 120))
    return Doubles(*_two_sum(high, rest), np.where(is_known, 2.0**-98, np.nan)) + 1.0


def _exp(x: Doubles) -> Doubles:
    """At the midpoint: two entries of tables, times the series at what remains, t."""
    is_known = (np.abs(x.high) <= _RANGE) & (x.radius <= 1)
    steps = np.rint(np.where(is_known, x.high, 0) * 2**15)
    # A float less the nearest multiple of a power of two is exact.
    (h, low), index = _two_sum(x.high - steps / 2**15, x.low), steps.astype(int) + (_RANGE << 15)
    coarse, fine = _exponentials()
    if (x.radius > 2.0**-46).all():
        # Wide balls need just floats. As t is so small, five roundings are nearly all the error.
        high = (
            coarse.high[index >> 14]
            * fine.high[index % (1 << 14)]
            * (1 + h * (1 + h * (0.5 + h / 6)))
        )
        found = Doubles(high, 0 * high, np.where(is_known, 2.0**-50 * high, np.nan))
    else:
        found = _series(h, low, is_known) * fine[index % (1 << 14)] * coarse[index >> 14]
    # For r ≤ 1, exp(r) − 1 ≤ r + r².
    spread = (found.high + found.radius) * x.radius * (1 + x.radius)
    return Doubles(found.high, found.low, inflate(found.radius + spread))


def _log(x: Doubles) -> Doubles:
    """Any y, plus log(1 + δ) for 1 + δ = x·exp(−y). That is δ ± δ² where |δ| ≤ ½."""
    guess = np.log(x.high)
    delta = x * _exp(Doubles.exactly(-guess)) + -1.0
    size = inflate(np.abs(delta.high) + delta.radius)
    return delta + Doubles(guess, 0.0, np.where(size < 0.5, inflate(size * size), np.nan))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.maximum: _maximum,
    np.sqrt: _square_root,
    np.exp: _exp,
    np.log: _log,
    np.log1p: lambda x: _log(x + 1.0),
}
