"""Each atom's value in mpmath, from its definition, to hold a checker's quadratics against."""

import mpmath
from mpmath import mp

#: The checkers work at this precision, and the values at more.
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
        return m and max(lower * m, upper * m)
    y = min(max(m / real(atom.q), lower), upper)
    return y * m - real(atom.q) * y * y / 2


def function_of(blocks):
    """Their sum, as a function of a list of numbers."""
    parts = [_function(block) for block in blocks]
    return lambda z: sum(part(z) for part in parts)


def _function(block):
    atom, rows = block.formula, [list(map(real, row)) for row in block.rows.matrix.entries()]
    w = [real(x) * mp.sqrt(real(r)) for x, r in zip(block.factors, block.radicands, strict=True)]

    def value(z):
        m = [mp.fdot(row, [*z, -1]) for row in rows]
        match atom.name:
            case "piecewise":
                return mp.fdot(w, [_piecewise(x, atom) for x in m])
            case "exp":
                return mp.fdot(w, map(mp.exp, m))
            case "norm":
                return w[0] * mp.sqrt(mp.fdot(m, m))
            case "quad_form":
                return w[0] * mp.fdot(m, [mp.fdot(map(real, row), m) for row in atom.matrix])
        n = 1 if atom.name == "logistic" else atom.length
        return sum(w[i] * mp.log(1 + sum(map(mp.exp, m[i : i + n]))) for i in range(0, len(m), n))

    return value


def steps(size, radius):
    """Points of the ball, from close to its centre out to its sphere."""
    if size == 1:
        return [[radius * k / 16] for k in (*range(-16, 17), mp.mpf(2) ** -16, -(mp.mpf(2) ** -16))]
    angles = [mp.pi * k / 8 for k in range(16)]
    return [
        [radius * t * mp.cos(a), radius * t * mp.sin(a)] for a in angles for t in (1, 0.4, 1e-6)
    ]


@mpmath.workprec(2 * BITS)
def assert_below(form, centre, radius, gap, gradient, curvature):
    """At each feasible point that is tried, the quadratic is at most the rise in the cost."""
    cost, constraints = function_of(form.cost), list(map(function_of, form.constraints))
    c, g = list(map(real, centre)), list(map(real, gradient))
    H = [list(map(real, row)) for row in curvature]
    here, tried = cost(c), 0
    for d in steps(len(c), real(radius)):
        z = [x + step for x, step in zip(c, d, strict=True)]
        if all(constraint(z) <= 0 for constraint in constraints):
            bound = -real(gap) + mp.fdot(g, d) + mp.fdot(d, [mp.fdot(row, d) for row in H]) / 2
            assert cost(z) - here >= bound - _ROUNDING, f"at the step {d}"
            tried += 1
    assert tried > 5
