"""Any program of pieces, by the proximal method of multipliers (Rockafellar, 1976) in mpmath.

Each round minimizes an augmented Lagrangian, which is smooth and strictly convex, by Newton's
method. It needs no interior point, no unique minimizer and no strict complementarity.
"""

from typing import NamedTuple

from .fields import GaveUp
from .pieces import smooth

MOST_STEPS = 1500
FAR = 2**40


class Local(NamedTuple):
    """A function at a point. Its Hessian is Σ c·aaᵀ over the pairs (c, a) in `curvature`."""

    value: object
    gradient: list
    curvature: list
    duals: list


def minimize(field, size, objective, rows, budget):
    """As `lifting.minimize`, for rows that can be met. None if the value falls without limit."""
    mp = field.mp
    fine, coarse, tie = (mp.ldexp(1, -field.bits * k // 8) for k in (11, 5, 4))
    pieces = (*objective, *rows, *budget.pieces)
    z, duals = [mp.zero] * size, [*([mp.zero] * len(p.forms) for p in pieces), [mp.zero]]
    sigma, last, steps = mp.mpf(2), mp.inf, iter(range(MOST_STEPS))
    while mp.mag(sigma) < 2 * field.bits:
        function = _augmented(field, [*objective, *rows], budget, z, duals, sigma)
        old, here = [*z, *(x for y in duals for x in y)], function(z)
        while True:
            if next(steps, None) is None:
                raise GaveUp("Newton's method was too slow")
            new = [*z, *(x for y in here.duals for x in y)]
            move = max(abs(a - b) for a, b in zip(old, new, strict=True))
            step = _newton_step(mp, here, sigma)
            if -sigma * mp.fdot(step, here.gradient) <= (max(move, fine) / 64) ** 2:
                break
            z, here = _line_search(mp, function, z, here, step)
            if max(map(abs, z)) > FAR:
                if here.value < -mp.sqrt(FAR):
                    return None
                raise GaveUp("the point runs off, and the value does not")
        duals = here.duals
        # Progress stalls early where the data were rounded, or a ball only touches a plane.
        if move < fine or last / 2**32 < move < coarse:
            z, *duals = ([x if abs(x) > tie else mp.zero for x in y] for y in (z, *duals[:-1]))
            return z, duals
        sigma, last = sigma * min(max(1 / mp.sqrt(move), 4), 2**32), move
    raise GaveUp("the multipliers did not settle")


def _augmented(field, pieces, budget, center, duals, sigma):
    mp = field.mp

    def total(pieces, duals, z):
        parts = [_envelope(field, p, v, z, sigma) for p, v in zip(pieces, duals, strict=True)]
        pairs = list(zip(pieces, parts, strict=True))
        slopes = [p.weight * y for p, part in pairs for y in part[1]]
        forms = [form for p in pieces for form in p.forms]
        return Local(
            mp.fdot((p.weight, part[0]) for p, part in pairs),
            [mp.fdot(slopes, [form[j] for form in forms]) for j in range(len(z))],
            [(p.weight * c, a) for p, part in pairs for c, a in part[2]],
            [part[1] for part in parts],
        )

    def function(z):
        f, g = (
            total(pieces, duals[: len(pieces)], z),
            total(budget.pieces, duals[len(pieces) : -1], z),
        )
        lam = max(duals[-1][0] + sigma * (g.value - budget.most), mp.zero)
        shift = [a - b for a, b in zip(z, center, strict=True)]
        bent = [(sigma, g.gradient), *((lam * c, a) for c, a in g.curvature)] if lam else []
        return Local(
            f.value + (lam**2 + mp.fdot(shift, shift)) / (2 * sigma),
            [
                a + lam * b + s / sigma
                for a, b, s in zip(f.gradient, g.gradient, shift, strict=True)
            ],
            f.curvature + bent,
            [*f.duals, *g.duals, [lam]],
        )

    return function


def _envelope(field, piece, v, z, sigma):
    """The value, the gradient in u and the curvature. A kink is rounded off, around the dual v."""
    mp, kind, forms = field.mp, piece.kind, piece.forms
    u = [mp.fdot(form, [*z, 1]) for form in forms]

    def mixed(factors):
        return [mp.fdot(factors, column) for column in zip(*forms, strict=True)]

    if kind in ("clipped", "exp", "lse"):
        value, y = smooth(field, piece, u)
        if kind == "clipped":
            return value, y, [(2, forms[0])] if y[0] == 2 * u[0] else []
        if kind == "exp":
            return value, y, [(y[0] + piece.detail, forms[0])]
        return value, y, [*zip(y, forms, strict=True), (-1, mixed(y))]
    y, curvature = [a + sigma * x for a, x in zip(v, u, strict=True)], []
    if kind == "nonpos":
        y, curvature = (y, [(sigma, forms[0])]) if y[0] > 0 else ([mp.zero], [])
    elif kind == "norm":
        radius = max(mp.sqrt(mp.fdot(y, y)), 1)
        y, curvature = [x / radius for x in y], [(sigma / radius, form) for form in forms]
        curvature += [(-sigma / radius, mixed(y))] if radius > 1 else []
    else:  # Project on the simplex.
        ranked = sorted(y, reverse=True)
        level = max((mp.fsum(ranked[:k]) - 1) / k for k in range(1, len(y) + 1))
        y = [max(x - level, mp.zero) for x in y]
        tied = [form for form, share in zip(forms, y, strict=True) if share]
        if len(tied) > 1:
            curvature = [(sigma, form) for form in tied]
            curvature.append((-sigma / len(tied), mixed([int(share > 0) for share in y])))
    change = [a - b for a, b in zip(y, v, strict=True)]
    return mp.fdot(y, u) - mp.fdot(change, change) / (2 * sigma), y, curvature


def _newton_step(mp, here, sigma):
    """By elimination in the upper triangle. The proximal term adds 1/sigma to the diagonal."""
    size, table = len(here.gradient), []
    for i, slope in enumerate(here.gradient):
        terms = [(c * a[i], a) for c, a in here.curvature if a[i]]
        row = [j >= i and mp.fdot((c, a[j]) for c, a in terms) for j in range(size)] + [-slope]
        row[i] += 1 / sigma
        factors = [above[i] / above[k] for k, above in enumerate(table)]
        for j in range(i, size + 1):
            row[j] -= mp.fdot(factors, [above[j] for above in table])
        table.append(row)
    step = []
    for i, row in reversed(list(enumerate(table))):
        step.insert(0, (row[-1] - mp.fdot(row[i + 1 : -1], step)) / row[i])
    return step


def _line_search(mp, function, z, here, step):
    """Nearly exact, since it has to land inside a rounded kink, however narrow."""
    first = mp.fdot(here.gradient, step)
    t = min(mp.one, 4 * (1 + max(map(abs, z))) / max(map(abs, step)))
    low, high = (0, here.value, first), None
    for attempt in range(mp.prec):
        point = [a + t * d for a, d in zip(z, step, strict=True)]
        there = function(point)
        slope = mp.fdot(there.gradient, step)
        if (slope <= 0 and not high) or (abs(slope) < -first / 8 and there.value <= here.value):
            return point, there
        low, high = ((t, there.value, slope), high) if slope < 0 else (low, (t, there.value, slope))
        (a, f_a, slope_a), (b, f_b, slope_b) = low, high
        second = mp.fsum(c * mp.fdot(form[: len(z)], step) ** 2 for c, form in there.curvature)
        newton = t - slope / second if second > 0 else a
        crossing = (f_b - f_a + a * slope_a - b * slope_b) / (slope_a - slope_b)
        guesses = [newton, crossing][attempt % 3 :]
        t = next((guess for guess in guesses if a < guess < b), (a + b) / 2)
    raise GaveUp("the line search failed")
