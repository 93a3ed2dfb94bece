"""Smooth fits with domains, by Newton's method on their plain formulas, in mpmath.

The derivatives are finite differences, so nothing here knows a slope or a curvature.
"""

from fractions import Fraction
from typing import NamedTuple

import mpmath

from . import GaveUp

mp = mpmath.mp.clone()
mp.prec = 700
STEP = mp.ldexp(1, -200)


def huber(u):
    return u * u if abs(u) <= 1.25 else 2.5 * abs(u) - 1.5625


def p_norm(m, p):
    return mp.fsum(abs(x) ** p for x in m) ** (1 / mp.mpf(p))


def each(h):
    return lambda m, y, s: mp.fsum(map(h, m, y))


def off(m, y):
    return [a - b for a, b in zip(m, y, strict=True)]


#: Of the predictions m, the positive targets y, and a scale s, which most of them leave at 1.
LOSSES = {
    "squares": each(lambda m, y: (m - y) ** 2),
    "identity poisson": each(lambda m, y: m - y * mp.log(m)),
    "log1p": each(lambda m, y: m - y * mp.log(1 + m)),
    "kl of the fit": each(lambda m, y: m * mp.log(m / y) - m + y),
    "kl of the data": each(lambda m, y: y * mp.log(y / m) - y + m),
    "hellinger": each(lambda m, y: m - 2 * y * mp.sqrt(m)),
    "inverse": each(lambda m, y: m + y / m),
    "power 1.5": each(lambda m, y: abs(m - y) ** 1.5),
    "power 4": each(lambda m, y: (m - y) ** 4),
    "3-norm": lambda m, y, s: p_norm(off(m, y), 3),
    "own scale": lambda m, y, s: mp.fsum(r * r for r in off(m, y)) / s + s,
    "huber scale": lambda m, y, s: mp.fsum(s + s * huber(r / s) for r in off(m, y)),
}
SCALED = ("own scale", "huber scale")
REGULARIZERS = {
    "entropy": lambda z: mp.fsum(x * mp.log(x) for x in z),
    "barrier": lambda z: -mp.fsum(map(mp.log, z)),
    "roots": lambda z: -mp.fsum(x**0.25 for x in z),
    "bridge": lambda z: mp.fsum(abs(x) ** 1.25 for x in z),
    "1.5-norm": lambda z: p_norm(z, 1.5),
    "4-norm": lambda z: p_norm(z, 4),
    "geo_mean": lambda z: -mp.exp(mp.fsum(map(mp.log, z)) / len(z)),
    "harmonic": lambda z: -1 / mp.fsum(1 / x for x in z) + 0 * mp.fsum(map(mp.log, z)),
}


class Fit(NamedTuple):
    """`value` is λ for the role "penalty", and C for "budget". On the simplex, Σz = 1."""

    loss: str
    regularizer: str
    role: str
    is_on_simplex: bool
    X: list
    y: list
    value: float


class Answer(NamedTuple):
    point: list
    objective: Fraction
    lam: Fraction | None
    #: r at the point.
    size: Fraction
    outcome: str = "solved"
    unique: bool = True


def moved(point, *steps):
    return [x + STEP * sum(sign for k, sign in steps if k == j) for j, x in enumerate(point)]


def gradient(f, x):
    return mp.matrix([f(moved(x, (j, 1))) - f(moved(x, (j, -1))) for j in range(len(x))]) / 2 / STEP


def hessian(f, x):
    ahead, here = [f(moved(x, (j, 1))) for j in range(len(x))], f(x)
    rows = [
        [f(moved(x, (i, 1), (j, 1))) - ahead[i] - ahead[j] + here for j in range(len(x))]
        for i in range(len(x))
    ]
    return mp.matrix(rows) / STEP**2


def minimizer(f, x):
    """Outside its domain, f is complex."""
    for _ in range(80):
        g = gradient(f, x)
        step = mp.lu_solve(hessian(f, x) + mp.eye(len(x)) * mp.norm(g) / 16, -g)
        if mp.norm(step) < mp.ldexp(1, -160):
            return x
        for halvings in range(40):
            new = [a + mp.ldexp(b, -halvings) for a, b in zip(x, step, strict=True)]
            value, fall = f(new), mp.ldexp(mp.fdot(g, step), -halvings - 2)
            if isinstance(value, mp.mpf) and value < f(x) + fall:
                break
        else:
            break
        x = new
    raise GaveUp("Newton's method did not converge")


def exactly(x):
    return Fraction(int(mp.ldexp(x, 400)), 2**400)


def answer(fit):
    """For a budget, λ is found by the secant method, from 1."""
    width, is_scaled = len(fit.X[0]), fit.loss in SCALED

    def parts(free):
        z = free[: width - fit.is_on_simplex]
        return [*z, *[1 - mp.fsum(z)] * fit.is_on_simplex], free[len(z) :]

    def size(free):
        return REGULARIZERS[fit.regularizer](parts(free)[0])

    def loss(free):
        z, scale = parts(free)
        is_outside = is_scaled and scale[0] <= 0
        m, y = [mp.fdot(row, z) for row in fit.X], list(map(mp.mpf, fit.y))
        return mp.mpc(1, 1) if is_outside else LOSSES[fit.loss](m, y, *scale or [1])

    point = [mp.mpf(1) / width] * (width - fit.is_on_simplex) + [mp.mpf(1)] * is_scaled

    def excess(lam):
        point[:] = minimizer(lambda free: loss(free) + lam * size(free), point)
        return size(point) - fit.value

    if fit.role == "penalty":
        excess(lam := mp.mpf(fit.value))
        objective = loss(point) + lam * size(point)
    else:
        lam = mp.findroot(excess, (1, 1 + mp.ldexp(1, -30)), tol=mp.ldexp(1, -140), verify=False)
        if not (lam > 0 and abs(excess(lam)) < mp.ldexp(1, -120)):
            raise GaveUp("no λ meets the budget")
        objective = loss(point)
    whole = [exactly(x) for part in parts(point) for x in part]
    lam = exactly(lam) if fit.role == "budget" else None
    return Answer(whole, exactly(objective), lam, exactly(size(point)))
