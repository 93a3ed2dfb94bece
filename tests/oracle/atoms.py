"""A Model's atoms as sums of pieces, and what the promise says that its answer is."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

from .answers import Answer
from .fields import EXACT, GaveUp, Irrational, Reals
from .minimizers import NO_BUDGET, Space
from .pieces import Budget, Piece, mix, negated, nonpos, square, value, zero

BITS = 256


def model_answer(model, effort=1):
    """The Answer. `effort` multiplies the precision, where fractions do not suffice."""
    if model.regularizer == "l0":
        return _best_subset(model, effort)
    try:
        return answer_in(EXACT, model)
    except Irrational:
        pass
    try:
        return answer_in(reals(effort), model)
    except GaveUp:
        return answer_in(reals(2 * effort), model)


def _best_subset(model, effort):
    """Of all subsets, in order of size and then of columns."""
    counted = [j for j in range(model.n_columns) if j not in model.keep]
    price, most = (model.value, len(counted)) if model.role == "penalty" else (0, int(model.value))
    fits = []
    for subset in (s for size in range(most + 1) for s in combinations(counted, size)):
        zeros = [([0] * j + [1], 0, 0) for j in counted if j not in subset]
        convex = replace(model, regularizer=None, role="penalty", rows=(*model.rows, *zeros))
        fit = model_answer(convex, effort)
        if fit.outcome == "no minimizer":
            if not model.ridge:  # With it, just the intercepts can run off, in every subset alike.
                raise GaveUp("a subset's infimum is not attained")
            return fit
        if fit.outcome == "solved":
            fits.append(replace(fit, objective=fit.objective + Fraction(price) * len(subset)))
    if not fits:
        return Answer("infeasible")
    least, tie = min(fit.objective for fit in fits), Fraction(1, 2 ** (effort * BITS * 3 // 8))
    first, *others = (fit for fit in fits if fit.objective - least < tie)
    alone = all(
        fit.unique and all(abs(a - b) < tie for a, b in zip(fit.point, first.point, strict=True))
        for fit in others
    )
    return replace(first, unique=first.unique and alone)


def reals(effort):
    field = Reals(effort * BITS)
    field.mp.prec *= 4  # A penalty of 2^k in the Lagrangian costs 2k bits.
    return field


def answer_in(field, model):
    space = Space(field, model.size)
    objective, budget = _roles(field, model)
    rows = list(_rows(field, model))
    feasible = space.feasible(rows, budget)
    if feasible is None:
        return Answer("infeasible")
    best = space.minimizers(objective, feasible)
    if best is None:
        return Answer("no minimizer")
    unique = space.is_a_point(best)
    cut = model.n_columns * model.n_classes if model.named else model.size
    z = best.point if unique else space.least_norm(best, [range(cut), range(cut, model.size)])
    lam = space.least_multiplier(objective, rows, budget, best.point) if budget.pieces else None
    least = field.fraction(value(field, objective, z))
    return Answer(
        "solved",
        [field.fraction(x) for x in z],
        -least if model.maximize else least,
        unique,
        lam if lam in (None, math.inf) else field.fraction(lam),
    )


def limited_value(model, point):
    """What `model.value` limits or multiplies, at a point."""
    field = reals(1)
    pieces = (_loss if model.role == "denoising" else _regularizer)(field, model)
    return field.fraction(value(field, list(pieces), [field.number(x) for x in point]))


def _roles(field, model):
    loss, regularizer = list(_loss(field, model)), list(_regularizer(field, model))
    number = field.number(model.value)
    if model.ridge:
        squares = _regularizer(field, replace(model, regularizer="l2"))
        loss += [p._replace(weight=field.number(model.ridge)) for p in squares]
    if model.role == "budget":
        return loss, Budget(regularizer, number)
    if model.role == "denoising":
        return regularizer, Budget(loss, number)
    return loss + [p._replace(weight=number) for p in regularizer if number], NO_BUDGET


def _form(field, model, factors, k=0, constant=0):
    """Σⱼ factorsⱼ·θⱼₖ + constant. One factor more than θ has rows is the intercept's."""
    form = [field.number(0)] * model.size + [field.number(constant)]
    for j, factor in enumerate(factors):
        form[j * model.n_classes + k] = field.number(factor)
    return form


def _loss(field, model):
    kind, scale, nothing = model.loss, field.number(model.scale), _form(field, model, [])
    shape = field.number(model.shape or 0)
    if kind in ("linear", "quadratic"):
        yield Piece("max", [_form(field, model, model.y)], scale)
        yield from (square(_form(field, model, x), scale) for x in model.X if kind == "quadratic")
    if kind in ("linear", "quadratic", "none"):
        return
    residuals = []
    weights, offsets = model.weights or [1] * len(model.X), model.offset or [0] * len(model.X)
    for x, y, weight, offset in zip(model.X, model.y, weights, offsets, strict=True):
        if not weight:
            continue
        x, scale = [*x, 1] if model.intercept else x, field.number(model.scale * Fraction(weight))
        offset = offset if isinstance(offset, list) else [offset] * model.n_classes
        margins = [_form(field, model, x, k, shift) for k, shift in enumerate(offset)]
        one = _form(field, model, [], constant=1)
        if kind == "targets":
            for m, target in zip(margins, y, strict=True):
                yield square(mix(field, [1, -field.number(target)], [m, one]), scale)
            continue
        r = mix(field, [field.number(y), -1], [one, margins[0]])
        shortfall = mix(field, [1, -1 if y else 1], [one, margins[0]])
        residuals.append(r)
        if kind == "squared":
            yield square(r, scale)
        elif kind == "huber":
            yield Piece("clipped", [r], scale, (-shape, shape))
        elif kind == "deviations":
            yield Piece("max", [r, negated(r)], scale)
        elif kind == "quantile":
            yield Piece("max", [[q * a for a in r] for q in (shape, shape - 1)], scale)
        elif kind == "hinge":
            yield Piece("max", [nothing, shortfall], scale)
        elif kind == "squared-hinge":
            yield Piece("clipped", [shortfall], scale, (field.number(0), None))
        elif kind == "poisson":
            yield Piece("exp", margins, scale, field.number(y))
        elif kind == "gamma":
            yield Piece("exp", [negated(margins[0])], scale * field.number(y), 1 / field.number(y))
        elif kind == "tweedie":
            for rate, share in ((2 - shape, 1), (1 - shape, -field.number(y))):
                if share:
                    yield Piece("exp", [mix(field, [rate], margins)], scale * share / rate, 0)
        elif kind == "binomial":
            for m, share in ((negated(margins[0]), y), (margins[0], 1 - y)):
                if share:
                    yield Piece("lse", [nothing, m], scale * field.number(share))
        elif kind in ("logistic", "multinomial"):
            margins = [nothing, *margins] if kind == "logistic" else margins
            yield Piece("lse", [mix(field, [1, -1], [m, margins[y]]) for m in margins], scale)
    if kind == "chebyshev":
        yield Piece("max", residuals + [negated(r) for r in residuals], scale)
    elif kind == "square-root":
        yield Piece("norm", residuals, scale)


def _regularizer(field, model):
    kind, columns, classes = model.regularizer, range(model.n_columns), range(model.n_classes)
    theta = [[_form(field, model, [0] * j + [1], k) for k in classes] for j in columns]
    entries = [form for row in theta for form in row]
    if kind == "l2":
        return [square(form) for form in entries]
    if kind == "centered":
        return [square([*form[:-1], field.number(-1)]) for form in entries]
    steps = [_form(field, model, [0] * j + [-1, 1], k) for j in columns[:-1] for k in classes]
    if kind == "smooth":
        return [square(form) for form in steps]
    if kind == "max":
        return [Piece("max", entries + [negated(form) for form in entries])]
    blocks = []
    if kind == "l1":
        blocks = [[form] for form in entries]
    elif kind == "tv":
        blocks = [[form] for form in steps]
    elif kind == "group":
        blocks = [[form for j in group for form in theta[j]] for group in model.groups]
    return [Piece("norm", b) if b[1:] else Piece("max", [b[0], negated(b[0])]) for b in blocks]


def _rows(field, model):
    if model.named and model.loss == "multinomial" and model.intercept:
        intercepts = [
            _form(field, model, [0] * model.n_columns + [1], k) for k in range(model.shape)
        ]
        yield zero(mix(field, [1] * model.shape, intercepts))
    bounds = [([0] * j + [1], *ends) for j, ends in enumerate(model.bounds)]
    for factors, lower, upper in (*bounds, *model.rows):
        for k in range(model.n_classes):
            if upper is not None:
                form = _form(field, model, factors, k, -upper)
                yield zero(form) if lower == upper else nonpos(form)
            if lower not in (None, upper):
                yield nonpos(_form(field, model, negated(factors), k, lower))
