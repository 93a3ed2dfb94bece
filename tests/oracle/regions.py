"""Convex sets, and the minimum of a quadratic with an L1 term over one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from . import pivoting
from .fields import GaveUp, products


class Limit(NamedTuple):
    """linear·z + absolute·|z| ≤ most."""

    linear: list
    absolute: list
    most: object

    def slack(self, field, z):
        used = products(self.linear, z) + products(self.absolute, map(abs, z))
        return field.total([self.most, *(-term for term in used)])


class Ball(NamedTuple):
    """Σ weightsⱼ·zⱼ² ≤ most."""

    weights: list
    most: object

    def terms(self, z):
        return products(self.weights, [x * x for x in z])

    def slack(self, field, z):
        return field.minus(self.most, field.total(self.terms(z)))


class Quadratic(NamedTuple):
    """½zᵀ·hessian·z + linear·z + absolute·|z|. `span` spans the hessian's rows and `linear`."""

    hessian: list
    linear: list
    absolute: list
    span: list

    def plus_squares(self, weights):
        hessian = [list(row) for row in self.hessian]
        for j, weight in enumerate(weights):
            hessian[j][j] += 2 * weight
        return self._replace(hessian=hessian)


@dataclass(frozen=True)
class Region:
    """The points that satisfy some limits and at most one ball."""

    field: object
    size: int
    limits: tuple = ()
    ball: Ball | None = None

    @property
    def zeros(self):
        return [self.field.number(0)] * self.size

    def axis(self, j):
        return [self.field.number(k == j) for k in range(self.size)]

    def axes(self, weights):
        return [self.axis(j) for j, weight in enumerate(weights) if weight]

    def squares(self, weights):
        """Σ weightsⱼ·zⱼ²."""
        nothing = Quadratic([self.zeros] * self.size, self.zeros, self.zeros, self.axes(weights))
        return nothing.plus_squares(weights)

    def between(self, factors, lower, upper):
        limits = [] if upper is None else [Limit(factors, self.zeros, upper)]
        limits += [] if lower is None else [Limit([-a for a in factors], self.zeros, -lower)]
        return replace(self, limits=(*self.limits, *limits))

    def level(self, span, absolute, z):
        """The part where span·z is as at z, and absolute·|z| no greater."""
        region = self
        for row in span:
            value = self.field.total(products(row, z))
            region = region.between(row, value, value)
        if any(absolute):
            limit = Limit(self.zeros, absolute, self.field.total(products(absolute, map(abs, z))))
            region = replace(region, limits=(*region.limits, limit))
        return region

    def lowest(self, quadratic, face=None):
        """A minimizer over the limits alone, or None. It writes z as u − v, with u, v ≥ 0."""

        def split(linear, absolute):
            pairs = list(zip(absolute, linear, strict=True))
            minus = self.field.minus
            return [minus(a, -c) if a else c for a, c in pairs] + [minus(a, c) for a, c in pairs]

        upper = [[*row, *(-a for a in row)] for row in quadratic.hessian]
        x = pivoting.minimize(
            self.field,
            upper + [row[self.size :] + row[: self.size] for row in upper],
            split(quadratic.linear, quadratic.absolute),
            [split(limit.linear, limit.absolute) for limit in self.limits],
            [limit.most for limit in self.limits],
            face,
        )
        return x and [self.field.minus(x[j], x[self.size + j]) for j in range(self.size)]

    def tightened(self):
        """The same set, with no ball unless a point is strictly inside it. None if it is empty."""
        z = self.lowest(self.squares(self.ball.weights if self.ball else self.zeros))
        if z is None or (self.ball and self.ball.slack(self.field, z) < 0):
            return None
        if self.ball and not self.ball.slack(self.field, z):
            return replace(self, ball=None).level(self.axes(self.ball.weights), self.zeros, z)
        return self


class Minimizer:
    """Minimizes quadratics over one tightened region, each from the face and lam of the last."""

    def __init__(self, region, face=()):
        self.region, self.field = region, region.field
        self.free_face, self.level_face, self.ball_face = set(face), set(), set()
        self.lam = self.field.number(1)

    def __call__(self, quadratic):
        region, ball = self.region, self.region.ball
        z = found(region.lowest(quadratic, self.free_face))
        if ball is None or ball.slack(self.field, z) >= 0:
            return z
        if len(quadratic.span) < region.size:
            others = region.level(quadratic.span, quadratic.absolute, z)
            z = found(others.lowest(region.squares(ball.weights), self.level_face))
            if ball.slack(self.field, z) >= 0:
                return z
        return self._on_sphere(quadratic)

    def _on_sphere(self, quadratic):
        """Find the ball's multiplier: bracket it, then take safeguarded secant steps."""
        mp, ball = self.field.mp, self.region.ball
        tolerance = mp.ldexp(1, -self.field.bits * 7 // 8)
        low = high = previous = None
        lam, stride, best = self.lam, mp.mpf(2), mp.inf
        for _ in range(2 * self.field.bits):
            penalized = quadratic.plus_squares([lam * weight for weight in ball.weights])
            z = found(self.region.lowest(penalized, self.ball_face))
            excess = mp.fsum(ball.terms(z)) / ball.most - 1
            low, high = (lam, high) if excess > 0 else (low, lam)
            if abs(excess) < tolerance or (low and high and high - low < tolerance * high):
                self.lam = lam
                return z
            step = None
            if previous and excess != previous[1] and abs(excess) < best / 2:
                step = lam - excess * (lam - previous[0]) / (excess - previous[1])
            previous, best = (lam, excess), min(best, abs(excess))
            if step and (low or high / stride) < step < (high or low * stride):
                lam = step
            elif low and high:
                lam, best = mp.sqrt(low * high), mp.inf
            else:
                lam, stride = (low * stride if low else high / stride), stride * stride
                if mp.mag(stride) > 64 * self.field.bits:
                    break
        raise GaveUp("the ball's multiplier was not found")


def found(point):
    """The solution of a program that is known to have one."""
    if point is None:
        raise GaveUp("rounding made a feasible program infeasible")
    return point
