"""Each atom's bounds hold for a function that is written out again here, in mpmath."""

import itertools
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat

from cvxreg.arithmetic.definite import is_semidefinite
from cvxreg.arithmetic.precision import precision
from cvxreg.program.exponential import to_integers
from cvxreg.program.piecewise import OPEN
from cvxreg.program.reader import Reader

rng = np.random.default_rng(0)
A, C, W = rng.normal(size=(12, 3)) * [1, 10, 0.1], 3 * rng.normal(size=12), rng.uniform(0.1, 3, 12)
z = cp.Variable(3)
ROWS = A @ z - C
POINT = [0.5, -0.25, 1.5]
mp = mpmath.mp.clone()
mp.prec = 400


def weighted(h):
    return lambda m: mp.fsum(w * h(x) for w, x in zip(W.tolist(), m, strict=True))


SMOOTH = {
    "square": (W @ cp.square(ROWS), weighted(lambda x: x * x)),
    "exp": (W @ cp.exp(ROWS), weighted(mp.exp)),
    "logistic": (W @ cp.logistic(ROWS), weighted(lambda x: mp.log1p(mp.exp(x)))),
    "norm": (cp.norm(ROWS), lambda m: mp.sqrt(mp.fsum(x * x for x in m))),
    "log_sum_exp": (
        W[:4]
        @ cp.log_sum_exp(cp.hstack([np.zeros((4, 1)), cp.reshape(ROWS, (4, 3), "C")]), axis=1),
        lambda m: mp.fsum(
            W[k] * mp.log1p(mp.fsum(map(mp.exp, m[3 * k : 3 * k + 3]))) for k in range(4)
        ),
    ),
}


def ball(value):
    """Narrow, beside what is tested, and wide enough for mpmath's differences."""
    return arb((int(mp.ldexp(value, 300)), -300), 2.0**-250)


@pytest.mark.parametrize("reach", [0, 1e-9, 1e-3, 0.05])
@pytest.mark.parametrize("name", SMOOTH)
def test_what_an_atom_claims_of_a_box_holds_at_its_corners(name, reach):
    expression, of_rows = SMOOTH[name]
    ((weight, atom, _),) = Reader([z]).function(expression).terms

    def function(*point):
        return of_rows(
            [mp.fdot(row, point) - c for row, c in zip(A.tolist(), C.tolist(), strict=True)]
        )

    def derivative(corner, *columns):
        """Of ℓ in u, which is what the bounds speak of."""
        value = mp.diff(function, corner, [columns.count(j) for j in range(3)])
        unit = arb((1, -sum(int(atom.exponents[j]) for j in columns)))
        return ball(value) * unit / (weight * atom.factor)

    with precision(200):
        local = atom.expand([arb(x) for x in POINT], 120)
        box = [arb(x, reach) for x in POINT]
        (value, gradient), hessian = local.over(box), local.ball_hessian(box)
        floats, screened = local.float_hessian(box), local.all_gradients(box)
        holds = arb.contains if reach else arb.overlaps
        assert reach > 1e-3 or value.rel_accuracy_bits() > (3 if reach else 100)
        for signs in ([1, 1, 1], [-1, 1, -1], [1, -1, -1]):
            corner = [mp.mpf(x) + s * mp.mpf(reach) for x, s in zip(POINT, signs, strict=True)]
            assert not value.is_finite() or holds(value, derivative(corner))
            for j in range(3):
                assert holds(gradient[j], slope := derivative(corner, j))
                assert (arb(screened[0][j], screened[1][j]) * screened[2]).contains(slope)
            for j, k in itertools.combinations_with_replacement(range(3), 2):
                entry = derivative(corner, j, k)
                assert hessian[j, k].overlaps(entry)
                assert (arb(floats[0][j, k], floats[1][j, k]) * floats[2]).contains(entry)


def test_what_is_lost_in_rounding_slopes_to_integers_is_accounted_for():
    with precision(200):
        balls = [arb(k) / 3 for k in range(1, 50)]
        integers, unit, error = to_integers(balls, 20)
        lost = sum(b - m * unit for b, m in zip(balls, integers, strict=True))
        assert lost > unit and error.contains(lost) and error.contains(-lost)


@pytest.mark.parametrize(
    "expression", [cp.norm1, lambda m: cp.sum(cp.huber(m, 0.3))], ids=["abs", "huber"]
)
def test_a_row_is_put_in_a_piece_only_if_it_is_strictly_inside(expression):
    point = np.array([1 / 3, 1e8 + 0.1, -1e8])
    rows = rng.normal(size=(300, 3))
    rows[:, 2] = rows[:, 1]
    offsets = (
        rows @ point
        + rng.choice([0, 0.3, -0.3], 300)
        + rng.normal(size=300) * np.geomspace(1e-12, 1, 300)
    )
    ((_, atom, _),) = Reader([z]).function(expression(rows @ z - offsets)).terms
    with precision(200):
        pieces = atom.pieces_over([arb(x) for x in point.tolist()])
    breaks = [Fraction(int(end.p), int(end.q)) for end in atom.breaks]
    for piece, row, offset in zip(pieces, rows.tolist(), offsets.tolist(), strict=True):
        value = sum(Fraction(a) * Fraction(x) for a, x in zip(row, point, strict=True)) - Fraction(
            offset
        )
        assert piece == OPEN or (
            value not in breaks and piece == sum(value > end for end in breaks)
        )
    assert 50 < np.count_nonzero(pieces == OPEN) < 200


@pytest.mark.parametrize("rank", [1, 3, 6])
@pytest.mark.parametrize("shift", [0, 1, -1])
def test_semidefinite_is_decided_at_the_edge(rank, shift):
    root = fmpq_mat(rng.integers(-3, 4, (rank, 6)).tolist()) / 8
    root[0, 0] += fmpq(1, 3 << 40)
    matrix = root.transpose() * root
    for j in range(6):
        matrix[j, j] += fmpq(shift, 1 << 300)
    assert is_semidefinite(matrix) == (shift >= 0 or root.rank() == 6)
