"""The suite's data, with the same bits on every machine.

The random numbers come from SHAKE-256. They meet only +, −, × and ÷, one entry at a time, and
`math.fsum`, all of which IEEE 754 rounds in one way: no NumPy generator, no BLAS, no exp or pow.
"""

from __future__ import annotations

import hashlib
import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from ...arithmetic.rounding import Floats


class Sample(NamedTuple):
    X: Floats
    y: Floats
    sample_weight: Floats | None = None


class Source:
    """A stream of short binary fractions, fixed by its seed."""

    def __init__(self, seed: str) -> None:
        self._seed, self._draws = seed, 0

    def uniform(self, *shape: int) -> Floats:
        """On [0, 1), in steps of 1/256."""
        self._draws += 1
        data = hashlib.shake_256(f"{self._seed} {self._draws}".encode()).digest(math.prod(shape))
        return np.frombuffer(data, np.uint8).reshape(shape) / 256

    def normal(self, *shape: int) -> Floats:
        """Nearly standard normal. A sum of such short numbers is exact in any order."""
        return self.uniform(12, *shape).sum(axis=0) - 6


def product(X: Floats, coef: Floats) -> Floats:
    return np.array([math.fsum(row) for row in X * coef])


def _cycle(values: list[float], count: int) -> Floats:
    return np.resize(np.array(values, dtype=float), count)


def _labels(margins: Floats) -> Floats:
    return (margins > 0).astype(float)


def _target(source: Source, loss: str, Z: Floats, noise: float = 1.0) -> Floats:
    """From up to six columns of about unit scale. The classes are of unequal size."""
    coef = np.zeros(Z.shape[1])
    coef[:6] = [1.5, -1.0, 0.0, 0.75, 0.0, -0.5][: len(coef)]
    signal, errors = product(Z, coef), noise * source.normal(len(Z))
    if loss in ("squared", "logistic"):
        return signal + errors + 4 if loss == "squared" else _labels(signal + 2 * errors + 0.75)
    return _other_target(source, loss, signal, errors)


def _other_target(source: Source, loss: str, signal: Floats, errors: Floats) -> Floats:
    draws = source.uniform(len(signal))
    if loss in ("huber", "quantile"):  # One row in eight is an outlier.
        return signal + 4 + errors * np.where(draws < 1 / 8, 12, 1)
    if loss in ("hinge", "squared-hinge"):
        return _labels(signal + 2 * errors + 0.75)
    if loss == "multinomial":
        return np.column_stack([signal + errors, 4 * draws - 2, -signal / 2]).argmax(axis=1) * 1.0
    if loss == "binomial":
        return np.clip(np.floor(signal + errors + 4), 0, 8) / 8
    if loss == "targets":
        return np.column_stack([signal + errors + 4, 4 * draws - signal / 2, signal - errors])
    # A polynomial stands for the exponential.
    amounts = (0.25 + (1.5 + signal / 4) * (1.5 + signal / 4)) * (0.25 + 1.5 * draws)
    if loss == "poisson":
        return np.floor(amounts)
    return amounts if loss == "gamma" else np.where(errors < -0.75, 0.0, amounts)


def _in_units(Z: Floats) -> Floats:
    """Unequal scales, and means away from zero. Without them, several faults change nothing."""
    p = Z.shape[1]
    return (Z + _cycle([1, -0.75, 0.5, 1.25, -1], p)) * _cycle([3, 0.5, 1.5, 0.75, 2, 0.375], p)


def plain(loss: str, rows: int = 40, columns: int = 6, noise: float = 1.0) -> Sample:
    source = Source(f"plain {loss} {rows} {columns}")
    Z = source.normal(rows, columns)
    return Sample(_in_units(Z), _target(source, loss, Z, noise))


def weighted(loss: str, weights: list[float]) -> Sample:
    X, y, _ = plain(loss, 48)
    return Sample(X, y, _cycle(weights, len(y)))


def correlated(loss: str, own: float, rows: int = 50, columns: int = 8) -> Sample:
    """Each column is a common one, plus `own` times one of its own."""
    source = Source(f"correlated {loss} {own}")
    Z = source.normal(rows, 1) + own * source.normal(rows, columns)
    return Sample(_in_units(Z), _target(source, loss, Z))


def rescaled(loss: str, exponents: list[int], y_exponent: int = 0) -> Sample:
    X, y, _ = plain(loss, 50)
    return Sample(np.ldexp(X, np.resize(exponents, X.shape[1])), np.ldexp(y, y_exponent))


def shifted(loss: str, offset: float) -> Sample:
    """Columns like calendar years: far from zero, and so nearly parallel to the intercept."""
    X, y, _ = plain(loss, 50)
    return Sample(X + offset, y)


def polynomial(loss: str, degree: int, low: float, high: float, rows: int = 40) -> Sample:
    """x, x², … for x in [low, high]."""
    source = Source(f"polynomial {loss} {degree} {low} {high}")
    t = source.uniform(rows)
    x, u = low + (high - low) * t, 2 * t - 1
    powers = [x]
    while len(powers) < degree:
        powers.append(powers[-1] * x)
    curve = (4 * u * u - 3) * u + u * u
    noisy = curve + source.normal(rows) / (4 if loss == "squared" else 1)
    return Sample(np.column_stack(powers), noisy + 2 if loss == "squared" else _labels(noisy))


def nearly_separable() -> Sample:
    """A plane splits the classes, but for the four rows nearest to it."""
    Z = Source("nearly separable").normal(80, 3)
    margins = product(Z, np.array([1.5, -1.0, 0.5])) + 0.5
    margins[np.argsort(np.abs(margins), kind="stable")[:4]] *= -1
    return Sample(_in_units(Z), _labels(margins))


def orthogonal() -> Sample:
    """Once centred, the columns are orthogonal, and the lasso's knots are 384, 96, 36 and 4."""
    H = hadamard(16).astype(float)
    y = product(H[:, 1:7], np.array([3, -1.5, 2.25, 0.125, 0.5, -0.75])) + 5
    return Sample(H[:, 1:5] * [4, 2, 0.5, 1] + [2, -3, 1, 5], y)


def with_column(loss: str, factors: list[float], constant: float = 0.0) -> Sample:
    """One more column, which is a combination of the first ones, plus a constant."""
    X, y, _ = plain(loss)
    extra = product(X[:, : len(factors)], np.array(factors)) + constant
    return Sample(np.column_stack([X, extra]), y)


def mostly_zero(loss: str, rows: int, columns: int) -> Sample:
    """One entry in eight is not zero, and the last column has none."""
    source = Source(f"mostly zero {loss} {rows} {columns}")
    Z = np.where(source.uniform(rows, columns) < 1 / 8, 2 * source.normal(rows, columns) + 1, 0.0)
    Z[:, -1] = 0.0
    return Sample(Z, _target(source, loss, Z))


def with_dummies(loss: str) -> Sample:
    """A full set of dummies, which add up to the intercept's column."""
    X, y, _ = plain(loss, 48, 3)
    return Sample(np.column_stack([X, np.eye(3)[np.arange(len(y)) % 3]]), y)


def largest_lam(loss: str, sample: Sample) -> float:
    """The least L1 λ at which a fit with an intercept has no non-zero coefficient."""
    X, y, weights = sample
    weights = np.ones(len(y)) if weights is None else weights
    total = math.fsum(weights)
    slope = np.abs(product(X.T, weights * (y - math.fsum(weights * y) / total))).max()
    return float(2 * slope if loss == "squared" else slope / total)
