"""Each atom, as it is read from CVXPY, against a function that is written out again in mpmath."""

import itertools

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from core.samples import fractions
from cvxreg.arithmetic.balls import Field, array
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import nearest
from cvxreg.arithmetic.rounding import rational
from cvxreg.program.atoms import FORMULAS
from cvxreg.program.function import places_of
from cvxreg.program.normal_equations import NormalEquations
from cvxreg.program.reader import Reader
from cvxreg.program.standard_form import blocks_of
from cvxreg.program.values import value_at
from cvxreg.validation.measure.linearization import Linearization

rng = np.random.default_rng(0)
A, C, W = rng.normal(size=(12, 3)) * [1, 10, 0.1], 3 * rng.normal(size=12), rng.uniform(0.1, 3, 12)
P = (root := rng.integers(-3, 4, (12, 12))).T @ root
z = cp.Variable(3)
ROWS = A @ z - C
POINT = [0.5, -0.25, 1.5]
mp = mpmath.mp.clone()
mp.prec = 400


def weighted(h):
    return lambda m: mp.fsum(w * h(x) for w, x in zip(W.tolist(), m, strict=True))


ATOMS = {
    "square": (W @ cp.square(ROWS), weighted(lambda x: x * x)),
    "abs": (W @ cp.abs(ROWS), weighted(abs)),
    "pos": (W @ cp.pos(ROWS), weighted(lambda x: max(x, 0))),
    "squared pos": (W @ cp.square(cp.pos(ROWS)), weighted(lambda x: max(x, 0) ** 2)),
    "huber": (W @ cp.huber(ROWS, 3), weighted(lambda x: x * x - max(abs(x) - 3, 0) ** 2)),
    "exp": (W @ cp.exp(ROWS), weighted(mp.exp)),
    "logistic": (W @ cp.logistic(ROWS), weighted(lambda x: mp.log1p(mp.exp(x)))),
    "log": (-W @ cp.log(ROWS + 32), weighted(lambda x: -mp.log(x + 32))),
    "entr": (-W @ cp.entr(ROWS + 32), weighted(lambda x: (x + 32) * mp.log(x + 32))),
    "xexp": (W @ cp.xexp(ROWS / 8 + 4), weighted(lambda x: (x / 8 + 4) * mp.exp(x / 8 + 4))),
    "power": (W @ cp.abs(ROWS) ** 2.5, weighted(lambda x: abs(x) ** 2.5)),
    "sqrt": (-W @ cp.sqrt(ROWS + 32), weighted(lambda x: -mp.sqrt(x + 32))),
    "pnorm": (cp.pnorm(ROWS, 3), lambda m: mp.norm(m, 3)),
    "geo_mean": (-cp.geo_mean(ROWS + 32), lambda m: -mp.root(mp.fprod(x + 32 for x in m), 12)),
    "rel_entr": (
        cp.rel_entr(ROWS[0] + 32, ROWS[1] + 16),
        lambda m: (m[0] + 32) * mp.log((m[0] + 32) / (m[1] + 16)),
    ),
    "quad_over_lin": (
        cp.quad_over_lin(cp.hstack([ROWS] * 20), ROWS[0] + 32),
        lambda m: 20 * mp.fdot(m, m) / (m[0] + 32),
    ),
    "norm": (cp.norm(ROWS), mp.norm),
    "norms": (
        W[:4] @ cp.norm(cp.reshape(ROWS, (4, 3), "C"), axis=1),
        lambda m: mp.fsum(W[k] * mp.norm(m[3 * k : 3 * k + 3]) for k in range(4)),
    ),
    "quad_form": (
        cp.quad_form(ROWS, P, assume_PSD=True),
        lambda m: mp.fdot(m, [mp.fdot(row, m) for row in P.tolist()]),
    ),
    "log_sum_exp": (
        W[:4]
        @ cp.log_sum_exp(cp.hstack([np.zeros((4, 1)), cp.reshape(ROWS, (4, 3), "C")]), axis=1),
        lambda m: mp.fsum(
            W[k] * mp.log1p(mp.fsum(map(mp.exp, m[3 * k : 3 * k + 3]))) for k in range(4)
        ),
    ),
}


def read(name):
    return Reader([z]).function(ATOMS[name][0])


def derivative(name, point, *columns):
    def function(*x):
        pairs = zip(A.tolist(), C.tolist(), strict=True)
        return ATOMS[name][1]([mp.fdot(row, x) - c for row, c in pairs])

    return mp.diff(function, point, [columns.count(j) for j in range(3)])


def test_every_formula_is_tried():
    assert {type(read(name).terms[0].atom.formula) for name in ATOMS} == set(FORMULAS.values())


@pytest.mark.parametrize("name", ATOMS)
def test_the_value_with_all_the_variables_and_with_some(name):
    function, point = read(name), list(map(rational, POINT))
    assert nearest(value_at(function, point)) == float(derivative(name, POINT))
    narrower = function.on(places_of([2, 0]))
    assert nearest(value_at(narrower, point[::-2])) == float(derivative(name, [0.5, 0, 1.5]))
    narrowest = narrower.on(places_of([0]))
    assert nearest(value_at(narrowest, point[2:])) == float(derivative(name, [0, 0, 1.5]))


@pytest.mark.parametrize("kind", [Field.DOUBLES, Field.BALLS])
@pytest.mark.parametrize("reach", [0, 2.0**-40])
@pytest.mark.parametrize("name", ATOMS)
def test_the_gradient_over_a_box_holds_those_at_its_corners(name, reach, kind):
    with precision(200):
        box, gradient = kind.of(array(arb(x, reach) for x in POINT)), np.full(3, arb(0))
        for block in blocks_of([read(name)]):
            slopes = block.formula.slope(block.rows.at(box[block.variables]))
            own = block.rows.transposed_times(slopes * block.weights(kind))
            gradient[block.variables] += Field.BALLS.of(own)
        for signs, j in itertools.product(([1, 1, 1], [-1, 1, -1]), range(3)):
            truth = derivative(name, (POINT + reach * np.array(signs)).tolist(), j)
            assert gradient[j].overlaps(arb((int(mp.ldexp(truth, 300)), -300), 2.0**-250))
            assert gradient[j].rel_accuracy_bits() > (20 if reach else 75)


@pytest.mark.parametrize("name", ATOMS)
def test_the_float_estimates_of_the_gradient_and_the_hessian(name):
    units, free = np.array([0.5, 3, 100]), np.array([0, 2])
    found = Linearization(read(name), np.array(POINT), units, np.zeros(3))
    gradient = [float(derivative(name, POINT, j)) for j in range(3)]
    hessian = [[float(derivative(name, POINT, j, k)) for k in free] for j in free]
    assert found.gradient == pytest.approx(gradient * units, rel=1e-12)
    assert (found.sizes >= abs(found.gradient) * (1 - 1e-12)).all()
    root = found.root(free) / units[free]
    assert root.T @ root == pytest.approx(np.array(hessian), rel=1e-7, abs=1e-30)


def test_the_float_estimates_at_kinks():
    kinked = 2 * cp.norm(z[:2]) + 3 * cp.pos(z[0] + z[2] - 1) + 5 * cp.abs(z[1] - z[2] + 1)
    found = Linearization(Reader([z]).function(kinked), np.eye(3)[2], np.ones(3), np.zeros(3))
    assert (found.gradient.tolist(), found.kinks.tolist()) == ([1.5, 0, 1.5], [2, 2, 0])
    assert sorted(found.rows.toarray().tolist()) == [[0, 5, -5], [1.5, 0, 1.5]]
    assert not found.root(np.arange(3)).any()


@pytest.mark.parametrize("kept", [[0, 1, 2], [2, 0]])
@pytest.mark.parametrize(("name", "middle"), [("square", np.diag(W)), ("quad_form", P)])
def test_the_normal_equations_are_exact(name, middle, kept):
    rows = fractions(np.c_[A[:, kept], C])
    (term,) = read(name).on(places_of(kept)).terms
    order = [*term.variables, len(kept)]
    truth = (rows.T @ fractions(middle) @ rows)[np.ix_(order, order)]
    found = list(map(NormalEquations(term).column, range(len(order))))
    assert found == [[fmpq(*x.as_integer_ratio()) for x in row] for row in truth]


def test_an_atom_keeps_its_rows_and_its_last_choice_of_columns():
    atom = read("logistic").terms[0].atom
    assert atom.on(range(3)).stated[1] is atom.stated[1]
    assert atom.on([0, 2]).stated[1] is atom.on([0, 2]).stated[1]
