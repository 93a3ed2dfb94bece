"""The p-norms other than 1, 2 and ∞, and the geometric mean.

Each is N = (Σ wᵢ·|mᵢ|ᵖ)^(1/p), or its limit as p goes to zero, and is straight along every ray.
With dᵢ = |p − 1|·wᵢ·(|mᵢ|/N)^(p−2)/N, the Hessian's quadratic form is the least over t of
Σ dᵢ·(Δᵢ − t·mᵢ)². So it only falls if any dᵢ is lowered.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.geo_mean import GeoMean, GeoMeanApprox
from cvxpy.atoms.pnorm import Pnorm, PnormApprox
from flint import fmpq

from ...arithmetic.affine import Affine
from ...arithmetic.balls import (
    Array,
    Field,
    are_rational,
    are_zero,
    array,
    exp,
    field_of,
    like,
    log,
    repeated,
    run_sums,
    sqrt,
    where,
)
from ...arithmetic.powers import at_least_abs, positive, power, signed_power
from ...arithmetic.rounding import ONE, ZERO, rational
from ..applying import applied
from ..combination import Combination
from ..context import Context, Rule
from ..formula import Formula, Refuted
from ..nodes import groups_of, indices, refusal
from .norm import Norm, read_euclidean
from .power import least_power


def _off_ray(d: Array, m: Array, length: int) -> tuple[Array, Array]:
    """That quadratic form, as `Formula.curvature` gives one."""
    along = sqrt(d) * m
    return d, along / repeated(positive(sqrt(run_sums(along * along, length))), length)


def _norms(m: Array, p: fmpq, length: int) -> Array:
    """Floats are first divided by the entry that counts most, so that no power overflows."""
    if field_of(m) is not Field.FLOATS:
        return power(run_sums(power(m, p), length), 1 / p)
    units = (np.max if p > 0 else np.min)(np.abs(m).reshape(-1, length), axis=1)
    units = np.where(units == 0, 1, units)
    return units * power(run_sums(power(m / repeated(units, length), p), length), 1 / p)


@dataclass(frozen=True)
class PNorm(Norm):
    """For p > 1. At zero, its slopes are the unit ball of the dual norm."""

    p: fmpq = field(kw_only=True)

    name, is_euclidean = "pnorm", False

    @property
    def order(self) -> fmpq:
        return self.p

    @property
    def text(self) -> str:  # type: ignore[override]
        return f"‖m‖_({self.p})"

    def require_convex(self) -> None:
        if not self.p > 1:
            raise Refuted("the order of a norm is not above 1")

    def h(self, m: Array) -> Array:
        return _norms(m, self.p, self.length)

    recession, exact_h = h, Formula.exact_h  # type: ignore[assignment]

    def slope(self, m: Array) -> Array:
        return signed_power(m / repeated(positive(self.h(m)), self.length), self.p - 1)

    def curvature(self, m: Array) -> tuple[Array, Array]:
        # An upper bound on N lowers d, since N has the exponent 1 − p in it.
        tops = repeated(positive(self.h(at_least_abs(m))), self.length)
        return _off_ray(
            least_power(m / tops, self.p - 2) * like(m, self.p - 1) / tops, m, self.length
        )

    def dual(self, slopes: Array) -> Array:
        return _norms(slopes, self.p / (self.p - 1), self.length)

    def room(self, slopes: Array) -> Array:
        """A step's dual norm is at most √length times its Euclidean one (Hölder)."""
        share = ONE if self.p < 2 else fmpq(1, int(self.length**0.5) + 1)
        return (1 - self.dual(slopes)) * like(slopes, share)

    def ray(self, slopes: Array) -> Array:
        return signed_power(slopes, 1 / (self.p - 1))

    def expression(self, m: Any) -> Any:
        runs = indices((m.size // self.length, self.length))
        return cp.hstack([cp.pnorm(m[run], float(self.p), approx=False) for run in runs])


@dataclass(frozen=True)
class NegMean(Formula):
    """−N for m ≥ 0 and p < 1. The weights are positive, and add up to 1 if p is zero."""

    p: fmpq
    weights: tuple[fmpq, ...]

    name, is_conic, growth = "neg_mean", True, 1.0

    @property
    def length(self) -> int:  # type: ignore[override]
        return len(self.weights)

    @property
    def text(self) -> str:
        return f"−(Σ m^({self.p}))^({1 / self.p})" if self.p else "−geo_mean(m)"

    def require_convex(self) -> None:
        is_whole = set(self.weights) == {ONE} if self.p else sum(self.weights) == 1
        if not (self.p < 1 and is_whole and min(self.weights) > 0):
            raise Refuted("these numbers make no concave mean")

    @cached_property
    def edges(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(range(self.length))

    @cached_property
    def _distinct(self) -> tuple[Array, Any]:
        """Its distinct weights, which are usually few, and each row's place among them."""
        places: dict[tuple[Any, Any], int] = {}
        own = [places.setdefault((w.p, w.q), len(places)) for w in self.weights]
        return array(fmpq(*pair) for pair in places), np.array(own)

    def _weights(self, m: Array) -> Array:
        distinct, places = self._distinct
        return field_of(m).of(distinct)[places[np.arange(len(m)) % self.length]]

    def h(self, m: Array) -> Array:
        is_zero = are_zero(m)
        m = where(~is_zero, positive(m), 0)
        if self.p > 0:
            return -_norms(m, self.p, self.length)
        inner = where(~is_zero, m, like(m, 1))
        found = _norms(inner, self.p, self.length) if self.p else self._product(inner)
        is_outside = run_sums(~(m >= 0), self.length) > 0
        return where(is_outside | (run_sums(is_zero, self.length) == 0), -found, 0)

    def _product(self, m: Array) -> Array:
        common = math.lcm(*(min(int(w.q), 1001) for w in self._distinct[0]))
        if common <= 1000 and are_rational(m):
            counts = np.array([int(w * common) for w in self.weights], dtype=object)
            return power((m.reshape(-1, self.length) ** counts).prod(axis=1), fmpq(1, common))
        return exp(run_sums(log(m) * self._weights(m), self.length))

    def slope(self, m: Array) -> Array:
        means = repeated(positive(-self.h(m)), self.length)
        return -power(positive(m) / means, self.p - 1) * self._weights(m)

    def curvature(self, m: Array) -> tuple[Array, Array]:
        return _off_ray(self.slope(m) / positive(m) * like(m, self.p - 1), m, self.length)

    def room(self, slopes: Array) -> Array:
        """By Hölder's inequality, N(m) ≤ zᵀm/D for z = −slopes, where D is z's dual mean.

        So h(m) + zᵀm ≥ (1 − 1/D)·zᵀm, and no z is less than 1/Σ(1/z).
        """
        z = positive(-slopes)
        if self.p:
            dual = _norms(z, self.p / (self.p - 1), self.length)
        else:
            dual = self._product(z / self._weights(z))
        return (1 - 1 / dual) / run_sums(1 / z, self.length)

    def recession(self, rates: Array) -> Array | None:
        return None if (rates < 0).any() else self.h(rates)

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        return False

    def sinks_along(self, rates: Array) -> bool:
        """Where just some rows grow as t, the mean gains a positive power of t over its limit."""
        runs = rates.reshape(-1, self.length)
        return self.p >= 0 and bool(((runs > 0).any(axis=1) & (runs == 0).any(axis=1)).any())

    def at_edge(self, is_zero: Any) -> tuple[Any, Formula | None]:
        if self.p <= 0 or is_zero.all():
            return is_zero, None
        return is_zero, NegMean(self.p, self.weights[is_zero.sum() :])

    def expression(self, m: Any) -> Any:
        runs = [m[run] for run in indices((m.size // self.length, self.length))]
        if self.p:
            return -cp.hstack([cp.pnorm(run, float(self.p), approx=False) for run in runs])
        weights = list(map(float, self.weights))
        return -cp.hstack([cp.geo_mean(run, weights, approx=False) for run in runs])


def _read_norm(node: Any, reader: Context) -> Combination:
    p, groups = rational(node.original_p), groups_of(node)
    if p == 2 or (p > 1 and groups.shape[1] == 1):
        return read_euclidean(node, reader)
    if (p > 1) != (node.p > 1) or (p < 1) != (node.p < 1):
        raise refusal(node, f"CVXPY takes its order {node.original_p!r} for 1")
    if p > 1:
        argument = reader.affine(node)
        return applied(PNorm(groups.shape[1], p=p), argument, groups, norm_of=(p, argument, groups))
    return _mean(NegMean(p, (ONE,) * groups.shape[1]), reader.non_negative(node), groups)


def _read_geo_mean(node: Any, reader: Context) -> Combination:
    """CVXPY counts the entries by columns, and leaves out those that have no weight."""
    (arg,) = node.args
    if hasattr(node, "_aligned_arg"):
        places = node._aligned_arg(cp.Constant(indices(arg.shape))).value
    else:
        places = indices(arg.shape).ravel(order="F")
    runs = np.moveaxis(places, 0, -1).reshape(node.size, -1).astype(int)
    weights = list(map(rational, np.asarray(node.p).tolist()))
    argument = reader.affine(node).take(runs.ravel())
    if len(weights) == 1:
        return argument
    whole = sum(weights)
    formula = NegMean(ZERO, tuple(weight / whole for weight in weights))
    return _mean(formula, reader.restricted(node, argument), indices(runs.shape))


def _mean(formula: NegMean, argument: Combination, runs: Any) -> Combination:
    return argument.take(runs.ravel()) if formula.length == 1 else -applied(formula, argument, runs)


RULES: dict[type, Rule] = {
    **dict.fromkeys([Pnorm, PnormApprox], _read_norm),
    **dict.fromkeys([GeoMean, GeoMeanApprox], _read_geo_mean),
}
