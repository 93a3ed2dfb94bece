"""The bounds on atoms and on a face's zero, away from the centre, where their errors matter."""

from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

import cvxreg as cr
from core.samples import fractions, linear_data, ridge_in_fractions
from cvxreg.arithmetic.float_bounds import Intervals
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import Undecided, enclose
from cvxreg.program.function import Function
from cvxreg.program.program import Condition
from cvxreg.program.reading import read
from cvxreg.proof.certify import certify
from cvxreg.proof.curvature import Curvature, inverse_norm
from cvxreg.proof.hints import Candidate, Refuted, RegularFace, WorkingSet
from cvxreg.proof.regular import prove_regular
from cvxreg.solver.search import Newton

MP = mpmath.mp.clone()
MP.prec = 250
exp, log1p = np.frompyfunc(MP.exp, 1, 1), np.frompyfunc(MP.log1p, 1, 1)
numbers = np.frompyfunc(MP.mpf, 1, 1)


@pytest.fixture(autouse=True)
def working_precision():
    with precision(300):
        yield


def softmax(m):
    """Rows come in pairs, which each have a third row of zero."""
    odds = exp(m).reshape(-1, 2)
    whole = 1 + odds.sum(axis=1, keepdims=True)
    return np.repeat(log1p(whole - 1) / 2, 2), (odds / whole).ravel()


#: Each atom in CVXPY; and in mpmath, its terms and their slopes.
ATOMS = {
    "squares": (cp.square, lambda m: (m * m, 2 * m)),
    "exp": (cp.exp, lambda m: (exp(m),) * 2),
    "logistic": (cp.logistic, lambda m: (log1p(e := exp(m)), e / (1 + e))),
    "softmax": (lambda m: cp.log_sum_exp(cp.vstack([0 * m, m, 2 * m + 1]), axis=0), softmax),
}


def atom_on(name, X, offsets, weights):
    rows = X @ cp.Variable(X.shape[1]) + offsets
    return read(cp.Problem(cp.Minimize(weights @ ATOMS[name][0](rows)))).program.cost.terms[0].atom


def tangent(name, atom, u):
    """ℓ, and its gradient in all the columns."""
    S = numbers(atom.data.matrix.scaled)
    terms, slopes = ATOMS[name][1](S[:, [*atom.columns, -1]] @ [*u, -(MP.mpf(2) ** atom.offset)])
    return terms @ atom.float_weights, (slopes * atom.float_weights) @ S[:, :-1]


def ball(number):
    if isinstance(number, Fraction):
        return arb(fmpq(number.numerator, number.denominator))
    mantissa, exponent = MP.mpf(number).man_exp
    return arb((int(MP.sign(number)) * abs(int(mantissa)), int(exponent)))


def holds(middle, radius, scale, truth):
    balls = (arb(m, r) * scale for m, r in zip(middle.flat, radius.flat, strict=True))
    return all(map(arb.contains, balls, map(ball, np.ravel(truth))))


@pytest.mark.parametrize("name", ["squares", "exp", "logistic"])
def test_an_expansion_in_sums_of_two_floats(name):
    X, y = linear_data(1300, 3)
    atom = atom_on(name, X, -y, np.random.default_rng(0).uniform(0.1, 9, 1300))
    v = [3**50, -(5**34), 7**28, -(1 << 80 + atom.offset)]
    assert atom.quick_rows(v, arb((1, -80)), 80) is not None
    expansion = atom.expand_at(v, -80, 80)
    value, gradient = tangent(name, atom, numbers(v[:-1]) / 2**80)
    for found, truth in zip(
        [expansion.value, *expansion.gradient], [value, *gradient], strict=True
    ):
        assert found.contains(ball(truth))
        assert 0 < found.rad() < 2.0**-75 * abs(found)


@pytest.mark.parametrize("size", [2.0**-70, 2.0**-20, 0.5])
@pytest.mark.parametrize("name", ATOMS)
def test_the_bounds_near_an_expansion(name, size):
    """The rows are alike and far down their exponentials, so that the bounds are nearly reached."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0.95, 1, (40, 3))
    atom = atom_on(name, X, rng.uniform(-7, -6, 40), rng.uniform(0.5, 1, 40)).on([0, 1])
    centre, move = numbers([0.375, -0.25]), np.full(2, size)
    expansion = atom.expand_at([3, -2, -(8 << atom.offset)], -3, 100)
    distance, curvature = expansion.distance(np.ones(2), arb(size)), expansion.curvature
    u, h = centre + move, MP.mpf(2) ** -110
    value, gradient = tangent(name, atom, u)

    box = [ball(x) / arb(2) ** int(e) for x, e in zip(u, atom.exponents, strict=True)]
    level, slopes = expansion.over(box)
    assert all(map(arb.contains, [level, *slopes], map(ball, [value, *gradient])))
    assert holds(*expansion.gradients_within(distance), gradient)
    change = expansion.change(move, distance)
    truth = (gradient - tangent(name, atom, centre)[1])[:2]
    assert holds(change.middle, change.radius, curvature, truth)
    assert (change.radius < (1e-12 + 200 * size) * change.middle).all()
    block = expansion.block(np.arange(2), distance)
    hessian = [(tangent(name, atom, u + step)[1] - gradient)[:2] / h for step in np.eye(2) * h]
    assert holds(block.middle, block.radius, curvature, hessian)


def exact(values):
    return Intervals(np.array(values, float), np.zeros(np.shape(values)))


NONE = np.zeros((0, 40))
NEARLY_CONSTANT = np.c_[np.ones(3), 0.5 + 1e-3 * linear_data(3, 39)[0]]
MONOMIALS = np.vander(np.linspace(0, 1, 20), 14)
#: The rows of a sum of squares, the diagonal, B, and the size of the block.
JACOBIANS = {
    "formed": (linear_data(9, 4)[0], [0, 0, 1e-3, 0], NONE[:, :4], 4),
    "the diagonal alone": (NEARLY_CONSTANT, [1e-3] * 40, NONE, 0),
    "not coupled": (0 * NEARLY_CONSTANT, [1] + [1e-3] * 39, NONE, 1),
    "coupled by the atom": (NEARLY_CONSTANT, [0] + [1e-3] * 39, NONE, 1),
    "coupled by a condition": (0 * NEARLY_CONSTANT, [0] + [1e-3] * 39, NEARLY_CONSTANT[:1], 1),
    "conditions that nearly agree": (np.eye(3), [0, 0, 0], [[1, 1, 0], [1, 1, 1e-3]], 3),
    "a stiff atom": (np.full((400, 2), 0.9), [0.5, 0.5], [[0.1, 0.1]], 2),
    "a stiff diagonal": (np.eye(2), [1e4, 1], [[1, 0]], 2),
    "a long row": (np.eye(2) / 2, [0, 0], [[1e3, 0]], 2),
    "too ill-conditioned to form": (MONOMIALS, [0] * 14, NONE[:, :14], 14),
    "the same with a ridge": (MONOMIALS, [1e-15] * 14, NONE[:, :14], 14),
}


def bound_and_jacobian(X, diagonal, B, block):
    size, B = X.shape[1], np.array(B, float)
    atom = atom_on("squares", X + 1e-300 * (X == 0), np.full(len(X), 0.75), np.ones(len(X)))
    expansion = atom.expand_at([0] * size + [-1], 0, 80)
    top, columns = int(atom.exponents.max()), np.arange(size)
    distance, factor = expansion.distance(np.zeros(size), arb(0)), exact([4.0**top])
    share = Curvature(expansion, distance, factor, columns, columns, atom.exponents - top)
    with np.errstate(all="ignore"):
        bound = inverse_norm([share], exact(diagonal), exact(B), columns < block)
    rows = numbers(X) if size < 20 else X
    return bound, np.block([[rows.T @ rows + np.diag(diagonal), B.T], [B, np.zeros((len(B),) * 2)]])


@pytest.mark.parametrize("name", JACOBIANS)
def test_the_norm_of_the_inverse(name):
    bound, J = bound_and_jacobian(*JACOBIANS[name])
    is_precise = J.dtype == object
    values = MP.eigsy(MP.matrix(J.tolist()), True) if is_precise else np.linalg.eigvalsh(J)
    assert 1 <= bound * min(map(abs, values)) < 1e6


@pytest.mark.parametrize(
    "singular",
    [
        (NEARLY_CONSTANT, [0] * 40, NONE, 40),
        (NEARLY_CONSTANT, [0] * 40, NONE, 1),
        (np.eye(3), [1, 1, 1], [[1, 2, 3], [3, 6, 9]], 3),
    ],
)
def test_a_singular_face_has_no_bound(singular):
    assert bound_and_jacobian(*singular)[0] == np.inf


@pytest.mark.parametrize("sloppiness", [2.0**-5, 2.0**-20, 0])
@pytest.mark.parametrize("scale", [-400, 0, 400])
def test_a_zero_is_enclosed_however_sloppy_the_steps(sloppiness, scale):
    X, y = linear_data(12, 3)
    X, lam = X * 2.0**scale, 4.0**scale
    program = cr.Problem(cr.SquaredLoss(X, y, intercept=False) + lam * cr.L2()).program
    hessian = 2 * (X.T @ X + lam * np.eye(3)) / 4.0**scale / 2**30
    truth = ridge_in_fractions(X, y, lam)
    guess = truth.astype(float) * 2.0**scale + 2.0**-22

    def step(residual):
        return (sloppiness - 1) * np.linalg.solve(hessian, residual)

    sides, nothing = np.ones(3, int), np.zeros(0, int)
    face = RegularFace({}, sides, nothing, guess, -scale * sides, 30, step, np.arange(3))
    optimum = prove_regular(program, face)
    residual = fractions(X) @ truth - fractions(y)
    ((value, gradient),), minimum = optimum.tangents.values(), residual @ residual
    expected = [*truth, *(2 * residual @ fractions(X)), minimum]
    expected.append(minimum + Fraction(lam) * (truth @ truth))
    for bits in (56, 90, 200):
        found = [enclose(x, bits) for x in (*optimum.point, *gradient, value, optimum.value)]
        assert all(map(arb.contains, found, map(ball, expected)))
        assert all(x.rad() <= arb(2) ** (1 - bits - scale) for x in found[:3])


def on_a_circle(step, guess):
    """The nearest point to (3, 4) in the unit disc is (3/5, 4/5), with multiplier 4."""
    loss = cr.SquaredLoss(np.eye(2), [3, 4], intercept=False)
    program, ones = cr.Problem(loss, [cr.L2() <= 1]).program, np.ones(2, int)
    face = RegularFace({}, ones, ones[:1], np.array(guess), np.zeros(3, int), 0, step, np.arange(2))
    return program, face


def newtons(x, y, mu):
    J = 2 * np.array([[1 + mu, 0, x], [0, 1 + mu, y], [x, y, 0]])
    return lambda residual: -np.linalg.solve(J, residual)


def test_a_curved_condition_and_its_multiplier():
    optimum = prove_regular(*on_a_circle(newtons(0.6, 0.8, 4), [0.601, 0.8, 4.01]))
    found = [enclose(x, 56) for x in (*optimum.point, *optimum.multipliers)]
    assert all(map(arb.contains, found, [arb(3) / 5, arb(4) / 5, arb(4)]))


def test_the_far_side_of_the_circle_solves_the_equations_and_is_refused():
    with pytest.raises(Refuted):
        prove_regular(*on_a_circle(newtons(-0.6, -0.8, -6), [-0.6, -0.8, -6]))


def overwriting(residual):
    residual[:] = 0
    return np.full(3, 2.0**-80)


@pytest.mark.parametrize(
    "changes",
    [
        {"step": overwriting},
        {"step": lambda residual: 0 * residual},
        {"step": lambda residual: residual * 2.0**-100},
        {"step": lambda residual: residual * np.nan},
        {"step": lambda residual: residual[:1]},
        {"sides": np.zeros(2, int)},
        {"held": {-1: fmpq(0)}},
        {"row_sides": -np.ones(1, int)},
        {"guess": np.zeros(2)},
        {"unit": 2**40},
        {"exponents": np.full(3, 2**40)},
    ],
)
def test_a_malformed_face_is_refused(changes):
    program, face = on_a_circle(newtons(0.6, 0.8, 4), [0.6 + 1e-9, 0.8, 4])
    with pytest.raises(Refuted):
        prove_regular(program, replace(face, **changes))


def all_held(values, conditions=0):
    ones, rest = np.ones(len(values), int), np.zeros(len(values) + conditions, int)
    held = dict(enumerate(map(fmpq, values)))
    return RegularFace(held, ones, rest[len(values) :], rest * 1.0, rest, 0, abs, rest[:0])


def test_a_kink_beyond_a_limit_holds_nothing():
    objective = cr.SquaredLoss([[1]], [1], intercept=False) + 8 * cr.L1()
    assert prove_regular(cr.Problem(objective).program, all_held([0])).point[0] == 0
    with pytest.raises(Refuted):
        prove_regular(cr.Problem(objective, [cr.Bounds(lower=1)]).program, all_held([0]))


def test_twins_that_a_kink_holds_have_one_minimizer():
    program = cr.Problem(cr.SquaredLoss([[1, 1]], [1], intercept=False) + 8 * cr.L1()).program
    assert certify(program, Candidate(WorkingSet([0, 1]), all_held([0, 0])), Newton()).unique
    twins = Candidate(WorkingSet([0, 1]), all_held([0, 0], 1), [{0: fmpq(1), 1: fmpq(-1)}])
    with pytest.raises(Undecided):
        certify(program, twins, Newton())


def test_a_row_that_touches_the_circle_could_bear_its_force():
    """So the least multiplier is 0, although the face's own is 4."""
    program, face = on_a_circle(newtons(0.6, 0.8, 4), [0.6, 0.8, 4, 0])
    touching = Condition(Function({0: fmpq(3), 1: fmpq(4)}), None, fmpq(5))
    program = replace(program, conditions=[*program.conditions, touching])
    face = replace(face, row_sides=np.array([1, 0]), exponents=np.zeros(4, int))
    candidate = Candidate(WorkingSet([0, 1]), face)
    assert certify(program, candidate, Newton()).floats.tolist() == [0.6, 0.8]
    with pytest.raises(Undecided):
        certify(program, candidate, Newton(), budgets=[0])


def test_a_step_to_a_vast_exponential_is_refused():
    x, one = cp.Variable(1), np.ones(1, int)
    program = read(cp.Problem(cp.Minimize(cp.sum(cp.exp(x) - x)))).program
    with pytest.raises(Refuted):
        prove_regular(program, RegularFace({}, one, one[:0], 1e13 * one, 0 * one, 0, abs, one[:0]))
