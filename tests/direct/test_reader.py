"""The program that is read has CVXPY's own values, and what cannot be read is refused by name."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.arithmetic.real import closest
from cvxreg.arithmetic.vectors import numbers
from cvxreg.program.reading import read
from cvxreg.program.values import value_at
from cvxreg.solving.unrounded_answer import completed
from direct.trees import Trees


def excesses(reading, point):
    """For each constraint's entries: by how much the program says that the point violates it."""
    found = [np.full(c.size, -np.inf) for c in reading.problem.constraints]
    program = reading.program
    for constraint, owner in zip(program.constraints, reading.owners, strict=True):
        if owner is not None:
            excess = closest(value_at(constraint.function, point) - constraint.upper)
            found[owner.constraint][owner.entry] = max(found[owner.constraint][owner.entry], excess)
    for (j, side), owner in reading.limit_owners.items():
        limit = (program.upper if side > 0 else program.lower)[j]
        found[owner.constraint][owner.entry] = closest((point[j] - limit) * owner.factor)
    return found


def assert_read_rightly(problem, rng):
    assert problem.is_dcp()
    variables = problem.variables()
    for part in [cp.Problem(problem.objective, [c]) for c in problem.constraints]:
        reading = read(cp.Problem(cp.Minimize(0), part.constraints))
        for variable in variables:
            variable.value = rng.normal(size=variable.shape)
        point, (constraint,) = point_of(reading), part.constraints
        wanted = np.ravel(constraint.expr.value) * (-1 if type(constraint) is cp.NonNeg else 1)
        (found,) = excesses(reading, point)
        # Of several limits on one variable, only the tightest is kept.
        kept = np.isfinite(found)
        assert kept.all() or reading.limit_owners
        assert found[kept] == pytest.approx(wanted[kept], rel=1e-9, abs=1e-9)
        if type(constraint) is not cp.constraints.Equality:
            assert (found > 1e-9).any() == (wanted > 1e-9).any()

    reading = read(cp.Problem(problem.objective))
    sense = -1 if isinstance(problem.objective, cp.Maximize) else 1
    for draw in (rng.normal, lambda size: rng.integers(-1, 2, size)):  # The second is on kinks.
        for variable in variables:
            variable.value = draw(size=variable.shape)
        value = closest(value_at(reading.program.cost, point_of(reading)))
        assert sense * value == pytest.approx(problem.objective.value, rel=1e-9, abs=1e-9)


def point_of(reading):
    values = [np.ravel(variable.value) * 1.0 for variable in reading.problem.variables()]
    definitions = reading.reader.definitions
    return completed(numbers(np.concatenate([[], *values])), definitions, definitions)


@pytest.mark.sampled(5)
@pytest.mark.parametrize("first", range(0, 400, 20))
def test_a_random_tree_has_cvxpys_values(first):
    for seed in range(first, first + 20):
        trees = Trees(seed)
        assert_read_rightly(trees.problem(), trees.rng)


@pytest.mark.filterwarnings("ignore:The problem (has|includes) ")
def test_an_affine_tree_means_what_cvxpy_hands_to_a_solver():
    for seed in range(60):
        trees = Trees(seed)
        tree = trees.affine(4)
        out, fixed = cp.Variable(tree.shape), {v: trees.numbers(v.shape) for v in tree.variables()}
        problem = cp.Problem(cp.Minimize(0), [out == tree, *(v == at for v, at in fixed.items())])
        problem.solve(solver="CLARABEL", ignore_dpp=True)
        theirs = out.value
        assert cr.solve(problem)[out] == pytest.approx(theirs, rel=1e-7, abs=1e-7), seed


x = cp.Variable(3, name="x")
A = np.array([[1.0, 2, 0], [0, 1, 1]])


@pytest.mark.parametrize(
    ("cost", "least"),
    [
        (cp.square(x[0] / 3 - 1), 3),
        (cp.square(x[0] - cp.Constant(1) / 3), Fraction(1, 3)),
        (cp.square(x[0] - (cp.Constant(2.0**60) + 1 - 2.0**60)), 1),
        (cp.square(cp.Constant(0.1) * 3 * x[0] - 1), 1 / (3 * Fraction(0.1))),
        (cp.square(x[0] * 2.0**-600 * 2.0**-600 * 2.0**600 * 2.0**600 - 7), 7),
        (cp.square(x[0] - cp.sum(cp.Constant([2.0**60, 1, -(2.0**60)]))), 1),
        (cp.square(x[0] - cp.Constant(np.array([[2.0**60, 1, -(2.0**60)]])) @ np.ones(3)), 1),
        (cp.square(x[0]) - 2 * cp.sqrt(cp.Parameter(nonneg=True, value=2)) * x[0], 2**0.5),
    ],
    ids=range(8),
)
def test_a_compound_constant_is_not_rounded(cost, least):
    assert cr.solve(cp.Problem(cp.Minimize(cost)))[x][0] == float(least)


def test_a_sparse_constant_adds_its_duplicates():
    matrix = sparse.csc_array(([1, 4, -1], [0, 0, 0], [0, 3]), shape=(1, 1))
    t = cp.Variable(1)
    assert cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(matrix @ t - 1))))[t].tolist() == [0.25]


@pytest.mark.parametrize(
    ("cost", "constraints", "named"),
    [
        (-cp.norm1(x), [], "not DCP: the objective"),
        (cp.sum(x), [cp.sum_squares(x) >= 1], r"not DCP: constraints\[0\]"),
        (cp.sqrt(cp.sum_squares(x)), [], "not DCP.*power"),
        (cp.lambda_max(cp.diag(x)), [], "lambda_max, in"),
        (cp.sum(cp.power(x, 2.0000001)), [], "exponent 2.0000001 for 2"),
        (cp.pnorm(x, 1.0000001), [], "not DCP"),
        (cp.quad_form(x, (A / 3).T @ (A / 3) - 1e-15 * np.eye(3)), [], "sum_squares"),
        (cp.quad_form(x, np.array([[1, 2, 0], [2, 1, 0], [0, 0, 1]]), True), [], "semidefinite"),
        (cp.quad_form(x, np.diag([1, -1, 1]), True), [], "not convex"),
        (cp.Parameter(name="lam", nonneg=True) * cp.norm1(x), [], "Parameter lam has no value"),
        (cp.sum(cp.Variable(2, name="k", integer=True)), [], "k is declared integer"),
        (cp.sum(cp.Variable(2, name="k", boolean=True)), [], "k is declared boolean"),
        (cp.trace(cp.Variable((2, 2), name="S", PSD=True)), [], "S is declared PSD"),
        (cp.sum(x), [cp.ExpCone(x[0], x[1], x[2])], "ExpCone"),
        (cp.sum_squares(x - np.array([1, np.inf, 0])), [], "NaN or inf"),
        (cp.sum_squares(x - 1j), [], "complex"),
        (cp.norm(cp.exp(1) * A @ x + x[0]), [], "not rational"),
        (cp.sum_squares(x / cp.Parameter(value=0)), [], "divides by zero"),
        (cp.Constant(1), [], "no variable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_proved_is_named(cost, constraints, named):
    with pytest.raises(cr.InputError, match=named):
        cr.solve(cp.Problem(cp.Minimize(cost), constraints))


def test_a_subclass_of_a_known_atom_is_not_taken_for_it():
    class Doubled(cp.abs):
        def numeric(self, values):
            return 2 * np.abs(values[0])

    with pytest.raises(cr.InputError, match="doubled"):
        cr.solve(cp.Problem(cp.Minimize(cp.sum(Doubled(x)))))


@pytest.mark.parametrize(("scale", "level"), [(1e-300, 1e-200), (1e300, 1e200), (1e-10, 5e-324)])
def test_a_quadratic_form_may_have_values_beyond_the_floats(scale, level):
    t, centre = cp.Variable(2), np.array([level, 2 * level])
    cost = cp.quad_form(t - centre, scale * np.array([[2, 1.5], [1.5, 2]]))
    with np.errstate(all="ignore"):
        assert cr.solve(cp.Problem(cp.Minimize(cost)))[t].tolist() == centre.tolist()


def test_a_quadratic_form_is_its_symmetric_part():
    P = np.array([[2, 1 + 2.0**-40], [1, 2]])
    t = cp.Variable(2)
    found = cr.solve(cp.Problem(cp.Minimize(cp.quad_form(t, P) - 2 * t[0])))[t]
    across = 1 + Fraction(1, 2**41)
    assert found.tolist() == [float(2 / (4 - across**2)), float(-across / (4 - across**2))]
