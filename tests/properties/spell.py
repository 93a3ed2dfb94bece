"""A Model as a cvxpy.Problem, in one of many spellings that all have the same exact numbers."""

import math
import random
import warnings
from fractions import Fraction
from typing import NamedTuple

import cvxpy as cp
import numpy as np


class Spelled(NamedTuple):
    """`variables` are in the oracle's order. `budget` is the inequality that is not affine."""

    problem: cp.Problem
    variables: list
    budget: cp.Constraint | None


def spelled(model):
    rng = random.Random(model.spelling)
    classes = (model.n_classes,) if model.loss == "multinomial" else ()
    theta, constraints = _coefficients(rng, model, (model.n_columns, *classes))
    variables = [theta, cp.Variable(classes, name="b")] if model.intercept else [theta]
    loss = _times(rng, model.scale, _loss(rng, model, *variables))
    regularizer = _regularizer(rng, model, theta)
    budget = None
    if model.role == "penalty":
        objective = loss + _times(rng, model.value, regularizer) if model.regularizer else loss
    else:
        objective, limited = (loss, regularizer) if model.role == "budget" else (regularizer, loss)
        most = _number(rng, model.value)
        budget = _pick(
            rng, lambda: limited <= most, lambda: most >= limited, lambda: -limited >= -most
        )
        constraints.append(budget)
    for factors, lower, upper in model.rows:
        constraints += _between(np.array(factors, float) @ theta, lower, upper)
    rng.shuffle(constraints)
    goal = cp.Maximize(-objective) if model.maximize else cp.Minimize(objective)
    return Spelled(cp.Problem(goal, constraints), variables, budget)


def plain_answer(model):
    """Clarabel's status, minimum, point and multiplier."""
    problem, variables, budget = spelled(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        problem.solve(solver="CLARABEL")
    if variables[0].value is None:
        return problem.status, None, None, None
    point = [float(x) for variable in variables for x in np.ravel(variable.value)]
    lam = None if budget is None else np.asarray(budget.dual_value).item()
    return problem.status, problem.value, point, lam


def _pick(rng, *spellings):
    return rng.choice(spellings)()


def _number(rng, value):
    if float(value) != value:
        return cp.Constant(value.numerator) / value.denominator
    return cp.Parameter(nonneg=True, value=float(value)) if rng.random() < 0.2 else float(value)


def _times(rng, factor, expression):
    top, bottom = Fraction(factor).as_integer_ratio()
    if factor == 1:
        return expression
    if rng.random() < 0.5:
        return _number(rng, factor) * expression
    return (expression if top == 1 else expression * top) / bottom


def _between(expression, lower, upper):
    if lower is not None and lower == upper:
        return [expression == lower]
    above = [] if lower is None else [expression >= lower]
    return above if upper is None else [*above, expression <= upper]


def _coefficients(rng, model, shape):
    """θ, and the constraints for the bounds that are not its attributes."""
    boxes = set(model.bounds)
    if not boxes or rng.random() < 0.3:
        theta = cp.Variable(shape, name="theta")
        if len(boxes) == 1:
            return theta, _between(theta, *model.bounds[0])
        return theta, [c for j, box in enumerate(model.bounds) for c in _between(theta[j], *box)]
    if boxes in ({(0, None)}, {(None, 0)}):
        sign = "nonneg" if boxes == {(0, None)} else "nonpos"
        return cp.Variable(shape, name="theta", **{sign: True}), []
    lower = [-math.inf if end is None else end for end, _ in model.bounds]
    upper = [math.inf if end is None else end for _, end in model.bounds]
    ends = [np.repeat(np.array(e, float), model.n_classes).reshape(shape) for e in (lower, upper)]
    return cp.Variable(shape, name="theta", bounds=ends), []


def _squares(rng, u):
    return _pick(
        rng,
        lambda: cp.sum_squares(u),
        lambda: cp.sum(cp.square(u)),
        lambda: cp.sum(u**2),
        lambda: _euclidean(rng, u) ** 2,
    )


def _euclidean(rng, u):
    if u.ndim == 2:
        return _pick(rng, lambda: cp.norm(u, "fro"), lambda: cp.norm(cp.vec(u, order="C")))
    return _pick(rng, lambda: cp.norm(u), lambda: cp.norm2(u), lambda: cp.pnorm(u, 2))


def _absolute(rng, u):
    return _pick(
        rng,
        lambda: cp.norm1(u),
        lambda: cp.sum(cp.abs(u)),
        lambda: cp.sum(cp.pos(u) + cp.neg(u)),
        lambda: cp.sum(cp.maximum(u, -u)),
    )


def _largest(rng, u):
    flat = cp.vec(u, order="F") if u.ndim == 2 else u
    return _pick(
        rng,
        lambda: cp.norm_inf(flat),
        lambda: cp.norm(flat, "inf"),
        lambda: cp.max(cp.abs(u)),
        lambda: cp.max(cp.hstack([flat, -flat])),
    )


def _regularizer(rng, model, theta):
    if model.regularizer == "tv":
        D = np.diff(np.eye(model.n_columns), axis=0)
        if theta.ndim == 1 and rng.random() < 0.4:
            return cp.tv(theta)
        steps = _pick(
            rng, lambda: cp.diff(theta), lambda: D @ theta, lambda: theta[1:] - theta[:-1]
        )
        return _absolute(rng, steps)
    if model.regularizer == "group":
        if theta.ndim == 2 and len(model.groups) == model.n_columns:
            return _pick(
                rng, lambda: cp.mixed_norm(theta, 2, 1), lambda: cp.sum(cp.norm(theta, 2, axis=1))
            )
        norms = [_euclidean(rng, theta[group]) for group in model.groups]
        return _pick(rng, lambda: sum(norms), lambda: cp.sum(cp.hstack(norms)))
    spell = {"l2": _squares, "l1": _absolute, "max": _largest}.get(model.regularizer)
    return spell and spell(rng, theta)


def _loss(rng, model, theta, b=None):
    kind, X, y, q = model.loss, np.array(model.X, float), np.array(model.y, float), model.shape
    if kind == "none":
        return 0
    if kind in ("linear", "quadratic"):
        linear = _pick(rng, lambda: y @ theta, lambda: cp.sum(cp.multiply(y, theta)))
        return linear if kind == "linear" else cp.quad_form(theta, X.T @ X) + linear
    m = _pick(rng, lambda: X @ theta, lambda: (theta.T @ X.T).T)
    if kind == "multinomial":
        if b is not None:
            row = cp.reshape(b, (1, q), order="C")
            m = m + _pick(rng, lambda: row, lambda: np.ones((len(X), 1)) @ row)
        own = _pick(
            rng, lambda: cp.multiply(np.eye(q)[model.y], m), lambda: m[np.arange(len(X)), model.y]
        )
        every = _pick(rng, lambda: cp.log_sum_exp(m, axis=1), lambda: cp.log_sum_exp(m.T, axis=0))
        return cp.sum(every) - cp.sum(own)
    m = m if b is None else m + b
    r, signed = y - m, cp.multiply(2 * y - 1, m)
    either = _pick(rng, lambda: r, lambda: m - y)
    hinge = _pick(
        rng,
        lambda: cp.pos(1 - signed),
        lambda: cp.maximum(0, 1 - signed),
        lambda: cp.neg(signed - 1),
    )
    spellings = {
        "squared": [lambda: _squares(rng, either)],
        "huber": [lambda: cp.sum(cp.huber(either, q))],
        "deviations": [lambda: _absolute(rng, either)],
        "quantile": [
            lambda: cp.sum(cp.maximum(q * r, (q - 1) * r)),
            lambda: q * cp.sum(cp.pos(r)) + (1 - q) * cp.sum(cp.neg(r)),
            lambda: cp.sum(0.5 * cp.abs(r) + (q - 0.5) * r),
        ],
        "chebyshev": [lambda: _largest(rng, either)],
        "hinge": [lambda: cp.sum(hinge), lambda: len(X) - cp.sum(cp.minimum(signed, 1))],
        "squared-hinge": [lambda: cp.sum_squares(hinge), lambda: cp.sum(cp.square(hinge))],
        "poisson": [
            lambda: cp.sum(cp.exp(m)) - y @ m,
            lambda: cp.sum(cp.exp(m) - cp.multiply(y, m)),
        ],
        "logistic": [lambda: cp.sum(cp.logistic(-signed)), lambda: cp.sum(cp.logistic(m)) - y @ m],
        "square-root": [lambda: _euclidean(rng, either)],
    }
    return _pick(rng, *spellings[kind])
