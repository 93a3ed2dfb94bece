"""Each atom's value in mpmath, from its definition, to hold the checker's claims against."""

import mpmath
from mpmath import mp

#: The checker works at this precision, and the values at twice as much.
BITS = 128
_ROUNDING = mp.mpf(2) ** -100


def real(x):
    """A rational, or the midpoint of a ball."""
    x = x.mid().fmpq() if hasattr(x, "mid") else x
    return mp.mpf(int(x.numerator)) / int(x.denominator)


def _piecewise(m, atom):
    lower = -mp.inf if atom.lower is None else real(atom.lower)
    upper = mp.inf if atom.upper is None else real(atom.upper)
    if not atom.q:
        return 0 if abs(m) < _ROUNDING**2 else max(lower * m, upper * m)
    y = min(max(m / real(atom.q), lower), upper)
    return y * m - real(atom.q) * y * y / 2


def _height(atom, m):
    match atom.name:
        case "piecewise":
            return _piecewise(m[0], atom)
        case "exp":
            return mp.exp(m[0])
        case "norm":
            return mp.sqrt(mp.fdot(m, m))
        case "quad_form":
            return mp.fdot(m, [mp.fdot(map(real, row), m) for row in atom.matrix])
        case "logistic" | "log_sum_exp":
            return mp.log(1 + sum(map(mp.exp, m)))


@mpmath.workprec(2 * BITS)
def cost_at(form, z):
    """It is ∞ outside the constraints. The form's weights and levels must be rational."""
    totals = [mp.zero] * form.functions
    for block in form.blocks:
        own, length = [z[j] for j in block.variables], block.formula.length
        rows = zip(block.rows.matrix.entries(), block.rows.exact_levels(), strict=True)
        m = [mp.fdot(map(real, row[:-1]), own) - real(level) for row, level in rows]
        for i in range(0, block.count, length):
            weight = real(block.exact_weights([i])[0])
            totals[block.owners[i]] += weight * _height(block.formula, m[i : i + length])
    return totals[0] if all(total <= 0 for total in totals[1:]) else mp.inf


def _steps(size):
    """Points of the ball of radius ½, from close to its centre out to its sphere."""
    if size == 1:
        return [[mp.mpf(k) / 16] for k in (*range(-8, 9), 0.01, -0.01)]
    angles = [mp.pi * k / 8 for k in range(16)]
    return [[t * mp.cos(a), t * mp.sin(a)] for a in angles for t in (0.5, 0.2, 1e-6)]


@mpmath.workprec(2 * BITS)
def assert_below(form, stage, gap, gradient, curvature):
    """At each feasible point that is tried, the quadratic is at most the rise in the cost."""
    c, g = list(map(real, stage.point)), list(map(real, gradient))
    here, tried = cost_at(form, c), 0
    for d in _steps(len(c)):
        z = [x + mp.ldexp(step, int(e)) for x, step, e in zip(c, d, stage.radii, strict=True)]
        rise = mp.ldexp(cost_at(form, z) - here, -stage.unit)
        bound = -real(gap) + mp.fdot(g, d) + real(curvature) * mp.fdot(d, d) / 2
        assert rise >= bound - _ROUNDING, f"at the step {d}"
        tried += rise < mp.inf
    assert tried > 5
