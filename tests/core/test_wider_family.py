"""The losses and regularizers beyond ridge and the lasso, on problems with known answers."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvxreg as cr
from core.samples import H_X, H_Y, H, bits, fractions, linear_data, ridge_in_fractions
from cvxreg.model.kinds import LOSSES
from cvxreg.solving.problems import solve_exactly

K_Y = np.array([17.5, 8.5, 10.5, 3.5])
#: Least squares gives (3, 4, 0.5) and an intercept of 10.
K = cr.SquaredLoss(H_X, K_Y)
BOTH = cr.SquaredLoss(H_X, np.column_stack([H_Y, K_Y]))
D = np.diff(np.eye(3), axis=0)
OUTLIER = [0, 1, 2, 3, 4], [0, 1, 2, 3, 40]
LEVELS = [0, 0, 1, 1], [1, 3, 4, 12]


def fit(objective, *constraints):
    solution = cr.Problem(objective, constraints).solve()
    assert solution.status == "exact"
    return solution


def point(solution):
    return solution.coef.tolist(), np.asarray(solution.intercept).tolist()


@pytest.mark.parametrize(
    ("objective", "constraints", "coef", "intercept"),
    [
        (H + 4 * cr.L2(center=[1, 1, 1]), [], [2, -0.5, 0.75], 10),
        (H + 4 * cr.L2(center={"x0": 1}), [], [2, -1, 0.25], 10),
        (H + 8 * cr.L1(operator=D), [], [2, -0.25, -0.25], 10),
        (H + 8 * cr.L1(operator=sparse.csr_array(D)), [], [2, -0.25, -0.25], 10),
        (H + 2 * cr.L2(operator=[1, -1, 0]), [], [1.75, -0.75, 0.5], 10),
        (H + 2 * cr.L2(operator=pd.DataFrame({"x1": [1], "x0": [-1]})), [], [1.75, -0.75, 0.5], 10),
        (H + 2 * cr.L2(operator=[1, -1, 0], center=[1, 0, 7]), [], [2, -1, 0.5], 10),
        (K + 20 * cr.GroupNorm([[0, 1], [2]]), [], [1.5, 2, 0], 10),
        (K + 10 * cr.GroupNorm([["x0", "x1"], [2]], [2, 0]), [], [1.5, 2, 0.5], 10),
        (K, [cr.GroupNorm([[0, 1]]) <= 2.5], [1.5, 2, 0.5], 10),
        (cr.HuberLoss(*OUTLIER, threshold=1), [cr.Bounds(upper=1)], [1], 0.25),
        (cr.QuantileLoss(*OUTLIER, quantile=0.5), [], [1], 0),
        (cr.HingeLoss([-2, -1, 1, 2], [0, 0, 1, 1]) + cr.L2() * 0.125, [], [1], 0),
        (cr.PoissonLoss(*LEVELS), [], [math.log(4)], math.log(2)),
        (cr.GammaLoss(*LEVELS), [], [math.log(4)], math.log(2)),
        (cr.TweedieLoss(*LEVELS, power=1.1), [], [math.log(4)], math.log(2)),
        (cr.PoissonLoss(*LEVELS) + 1.5 * cr.L1(), [], [0], math.log(5)),
    ],
)
def test_known_answers(objective, constraints, coef, intercept):
    assert point(fit(objective, *constraints)) == (coef, intercept)


def test_known_objectives_and_multipliers():
    assert fit(cr.HuberLoss(*OUTLIER, threshold=1), cr.Bounds(upper=1)).objective == 70.75
    assert fit(cr.QuantileLoss(*OUTLIER, quantile=0.5)).objective == 18
    grouped = fit(K, cr.GroupNorm([[0, 1], [2]]) <= 2.5)
    assert (grouped.coef.tolist(), grouped.lam) == ([1.5, 2, 0], 20)
    assert fit(cr.PoissonLoss(*LEVELS), cr.L1() <= 0).lam == 1.5
    assert fit(cr.PoissonLoss(*LEVELS) + math.nextafter(1.5, 0) * cr.L1()).coef[0] > 0


def test_answers_that_other_programs_print():
    X = np.column_stack([[-2, -1, 1, 2], [0, 0, 1, 1]])
    counts = fit(cr.PoissonLoss(X, [0, 1, 1, 2]) + 0.5 * cr.L2())
    expected = [0.29019208, 0.03741173, -0.12889387]
    assert [*counts.coef, counts.intercept] == pytest.approx(expected, abs=1e-7)
    shares = fit(cr.BinomialLoss([1, 2, 3, 4, 5], [0.1, 0.3, 0.4, 0.8, 0.9]))
    assert [*shares.coef, shares.intercept] == pytest.approx([1.098612, -3.295837], abs=1e-6)


@pytest.mark.parametrize(("y", "nearest"), [([2, 5], 2), ([-7, -3], -3), ([-1, 4], 0)])
def test_a_free_intercept_is_the_one_nearest_zero(y, nearest):
    solution = fit(cr.QuantileLoss([1, 1], y, quantile=0.5))
    assert (point(solution), solution.unique) == (([0], nearest), False)


DOSES = pd.DataFrame({"age": [1, 2, 1, 2, 1, 2], "dose": [0, 0, 0, 0, 1, 1]})


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (cr.PoissonLoss([0, 0, 1, 1], [1, 3, 0, 0]), "direction in x0 lowers 2 of the 4 rows"),
        (cr.PoissonLoss(DOSES, [1, 3, 2, 1, 0, 0]), "direction in dose lowers 2 of the 6 rows"),
        (cr.TweedieLoss(DOSES, [1, 3, 2, 1, 0, 0], power=1.5), "in dose lowers 2 of the 6 rows"),
        (cr.PoissonLoss(DOSES, [0] * 6) + cr.L2(), "y is 0 in every row"),
        (cr.BinomialLoss(DOSES, [0.5, 0.25, 0, 1, 1, 1]), "in dose separates 2 of the 6 rows"),
        (cr.BinomialLoss(DOSES, [1] * 6) + cr.L2(), "y is 1 in every row"),
        (cr.MultinomialLoss(DOSES, list("abbacc")), "separable. A direction in .*dose sets"),
        (cr.MultinomialLoss(DOSES, list("abbaab"), classes=list("abc")) + cr.L2(), "class 'c'"),
    ],
)
def test_no_minimizer_names_the_cause(loss, message):
    with pytest.raises(cr.NoMinimizerError, match=message):
        fit(loss)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cr.PoissonLoss([1, 2], [1, -1]), r"y\[1\] is -1; it must not be negative"),
        (lambda: cr.TweedieLoss([1, 2], [-2, 1], power=1.5), r"y\[0\] is -2"),
        (lambda: cr.GammaLoss([1, 2], [1, 0]), r"y\[1\] is 0; it must be positive"),
        (lambda: cr.BinomialLoss([1, 2], [1.2, 0]), r"y\[0\] is 1.2; it must be a proportion"),
        (lambda: cr.QuantileLoss([1], [1], quantile=1), "quantile is 1; it must be above 0 and"),
        (lambda: cr.HuberLoss([1], [1], threshold=0), "threshold is 0; it must be above 0"),
        (lambda: cr.TweedieLoss([1], [1], power=2), "power is 2; it must be above 1 and below 2"),
        (lambda: cr.HingeLoss([1, 2, 3], [1, 2, 3]), "the hinge loss takes two"),
        (lambda: cr.HingeLoss([1, 2], [1, 2], squared="no"), "squared must be True or False"),
        (lambda: cr.MultinomialLoss([1, 2], [1, 1]), "y has only the label 1"),
        (lambda: cr.MultinomialLoss([1, 2], [1, 3], classes=[1, 2]), r"y\[1\] is 3"),
        (lambda: cr.MultinomialLoss([1, 2], [1, 2], offset=[0, 0]), r"it must be \(2, 2\)"),
        (lambda: cr.PoissonLoss([1, 2], [1, 2], offset=[0, np.nan]), r"offset\[1\] is NaN"),
        (lambda: cr.PoissonLoss([1, 2], [1, 2], offset=[0]), "offset has 1 entries"),
        (lambda: cr.SquaredLoss(cr.Summary([1], [1]), offset=[1]), "offset needs the rows"),
        (lambda: cr.SquaredLoss([1, 2, 3], np.eye(2)), "y has 2 rows, but X has 3"),
        (lambda: fit(H + cr.L1(operator=np.eye(2))), "operator has 2 columns, but X has 3"),
        (lambda: cr.L1(operator=[[1, np.inf]]), r"operator\[0, 1\] is inf"),
        (lambda: cr.L2([1, 2, 3], operator=D), "operator takes no weights"),
        (lambda: fit(H + cr.L2(center=[1, 2])), "center has 2 entries, but X has 3"),
        (lambda: fit(H + cr.GroupNorm([[0, 1], ["x1"]])), r"groups\[1\] has the column 'x1'"),
        (lambda: fit(H + cr.GroupNorm([[0], [3]])), r"groups\[1\] has column 3"),
        (lambda: cr.GroupNorm([0, 0, 1]), r"groups\[0\] is 0; each group is a list"),
        (lambda: cr.GroupNorm([[0], []]), r"groups\[1\] is empty"),
        (lambda: cr.GroupNorm([[0], [1]], [1, 2, 3]), "one for each of the 2 groups"),
        (lambda: cr.GroupNorm([[0], [1]], [1, -2]), r"weights\[1\] is -2"),
        (lambda: fit(H + cr.L0(keep=["x7"])), "L0's keep has 'x7'"),
        (lambda: fit(H + cr.L0(keep=[0]), cr.L0() <= 1), "must keep the same columns"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(cr.InputError, match=message):
        make()


def test_regularizers_are_equal_if_their_arguments_are():
    assert cr.L1(operator=D) == cr.L1(operator=sparse.coo_array(D)) != cr.L1(operator=2 * D)
    assert cr.L2(center=1) != cr.L2() and cr.L0(keep=[1]) != cr.L0()


# Offsets and parameters.


def test_an_offset_is_not_added_in_floats():
    X, y = linear_data(12, 3)
    offset = np.random.default_rng(1).normal(size=12) * 1e-16
    y, offset = y + 2.0**30 * (-1) ** np.arange(12), offset * 1e9
    X[::2], y[::2] = X[1::2], np.round(y[::2])  # The large parts cancel in pairs.
    exact = ridge_in_fractions(X, fractions(y) - fractions(offset)).astype(float).tolist()
    assert fit(cr.SquaredLoss(X, y, offset=offset, intercept=False)).coef.tolist() == exact
    assert fit(cr.SquaredLoss(X, y - offset, intercept=False)).coef.tolist() != exact


def test_a_power_is_not_rounded():
    # The mean is 1 + ½·(2 − p) at m = 0, and nearly all of it is 1/(2 − p).
    power = 2 - Fraction(1, 10**30)
    loss = cr.TweedieLoss([1, -1], [1, 1], power=power, intercept=False)
    assert fit(loss).objective == 1e30


def example(kind, offset=False, **more):
    rng = np.random.default_rng(3)
    X = rng.integers(-2, 3, size=(24, 3)) / 2
    m = X @ [1, -1, 0.5] + rng.normal(size=24)
    y = {"binomial": np.clip(m / 4 + 0.5, 0, 1), "multinomial": np.digitize(m, [-0.5, 0.5])}
    y = m > 0 if kind in ("logistic", "hinge") else y.get(kind, np.ceil(16 * np.exp(m / 2)) / 16)
    given = {"threshold": 0.5, "quantile": Fraction(1, 3), "power": 1.25, "squared": False}
    parameters = {name: given[name] for name in LOSSES[kind].parameter_names}
    if offset:
        more["offset"] = np.outer(X[:, 2], [1, -2, 0]) if kind == "multinomial" else X[:, 2] / 4
    return LOSSES[kind](X, y, **parameters, **more)


@pytest.mark.parametrize("kind", [kind for kind in LOSSES if kind != "multinomial"])
def test_an_offset_is_a_column_with_a_fixed_coefficient(kind):
    loss, ridge = example(kind, offset=True), cr.L2([0.125, 0.125, 0])
    shifted = fit(loss + ridge, cr.Zero([2]))
    fixed = fit(example(kind) + ridge, cr.Bounds({2: 0.25}, {2: 0.25}))
    assert point(shifted) == ([*fixed.coef[:2], 0], fixed.intercept)
    assert shifted.predict(loss.X, offset=loss.offset) == pytest.approx(fixed.predict(loss.X))
    with pytest.raises(cr.InputError, match="offset is missing"):
        shifted.predict(loss.X)


@pytest.mark.parametrize("kind", LOSSES)
def test_weights_repeat_rows_and_sparse_data_gives_the_same_bits(kind):
    counts, r = np.arange(24) % 3, 0.02 * cr.L1() + 0.02 * cr.L2()
    loss = example(kind, offset=True)
    weighted = loss.replace(X=sparse.csr_array(loss.X), sample_weight=counts)
    repeated = fit(loss.take(np.repeat(np.arange(24), counts)) + r)
    solution = pickle.loads(pickle.dumps(cr.Problem(weighted + r))).solve()
    assert repeated.coef.any()
    assert point(solution) == point(repeated)
    rows = counts @ loss.row_losses(loss.margins(solution.coef, solution.intercept))
    penalty = 0.02 * (abs(solution.coef) + solution.coef**2).sum()
    assert rows / (counts.sum() if loss.is_mean else 1) + penalty == pytest.approx(
        solution.objective, rel=1e-13
    )


@pytest.mark.parametrize("kind", LOSSES)
def test_sparse_data_stays_sparse(kind):
    loss = example(kind, offset=True).take(np.arange(240) % 24)
    wide = loss.replace(X=sparse.eye_array(240), names=None)
    assert {term.atom.stated[1].is_sparse for term in wide.function.terms} == {True}


def test_the_hash_of_the_data_covers_the_offset_and_the_targets():
    losses = H, H.replace(offset=[0, 0, 0, 1]), H.replace(offset=[0, 0, 1, 0]), BOTH
    assert len({fit(loss).description.data_hash for loss in losses}) == 4


def test_predictions():
    for kind in (cr.PoissonLoss, cr.GammaLoss):
        assert fit(kind(*LEVELS)).predict([0, 1]) == pytest.approx([2, 8])
    shares = fit(cr.BinomialLoss([0, 0, 1], [0.25, 0.5, 0.75], sample_weight=[2, 1, 1]))
    assert shares.predict([0, 1]) == pytest.approx([1 / 3, 0.75])
    machine = fit(cr.HingeLoss([-2, -1, 1, 2], list("nnyy")) + cr.L2() * 0.125)
    assert machine.predict([-3, 0, 3]).tolist() == list("nyy")
    for solution in (shares, machine):
        with pytest.raises(cr.InputError, match="predict_proba needs"):
            solution.predict_proba([0])


# Several rows in coef.


@pytest.mark.parametrize(
    "constraint",
    [cr.Zero([2, 0]), cr.Bounds(-1, 2), cr.Linear([[1, 1, 1], [1, -1, 0]], [2, -9], [2, 1])],
    ids=repr,
)
def test_several_targets_under_a_constraint_are_separate_fits(constraint):
    r = 2 * cr.L1([1, 2, 0]) + cr.L2(operator=D, center=[1, 0, 0])
    whole, parts = fit(BOTH + r, constraint), [fit(loss + r, constraint) for loss in (H, K)]
    assert point(whole) == tuple(map(list, zip(*map(point, parts), strict=True)))
    assert whole.multipliers[0].any()
    assert whole.multipliers[0] == pytest.approx(np.array([x.multipliers[0] for x in parts]))
    assert whole.predict(H_X) == pytest.approx(np.column_stack([x.predict(H_X) for x in parts]))


def test_a_group_spans_the_rows():
    loss = cr.SquaredLoss(H_X, H_X @ [[3, 4], [0.3, 0.4], [0, 1]], intercept=False)
    solution = fit(loss + 20 * cr.GroupNorm([[0], [1]]))
    assert solution.coef == pytest.approx(np.array([[1.5, 0, 0], [2, 0, 1]]))
    assert not solution.coef[:, 1].any()
    assert solution.intercept.tolist() == [0, 0]


def test_one_column_of_targets_is_a_vector():
    assert bits(fit(cr.SquaredLoss(H_X, H_Y[:, None]))) == bits(fit(H))
    assert fit(cr.SquaredLoss(H_X, H_Y[:, None])).coef.shape == (3,)


def test_a_clash_is_named_once_for_all_the_rows():
    constraints = [cr.Linear([[0, 0, 1], [1, 1, 0]], lower=[0, 3]), cr.Bounds(upper=1)]
    for loss in (BOTH, example("multinomial")):
        with pytest.raises(cr.InfeasibleError, match=r"Linear \(θ\[x0\] \+ θ\[x1\] ≥ 3\) tog"):
            fit(loss, *constraints)


def test_a_multinomial_fit():
    # The odds are 1:2:1 at x = 0, and 4:1:1 at x = 1.
    x, y = [0] * 4 + [1] * 6, list("abbc" + "aaaabc")
    solution = fit(cr.MultinomialLoss(x, y))
    third = math.log(2) / 3
    assert solution.intercept == pytest.approx([-third, 2 * third, -third], rel=1e-15)
    assert solution.coef[:, 0] == pytest.approx([5 * third, -4 * third, -third], rel=1e-15)
    assert (solution.classes, solution.unique) == (("a", "b", "c"), False)
    shares = [[1 / 4, 1 / 2, 1 / 4], [2 / 3, 1 / 6, 1 / 6]]
    assert solution.predict_proba([0, 1]) == pytest.approx(np.array(shares))
    assert solution.predict([0, 1], offset=[[0, 0, 9], [0, 0, 0]]).tolist() == ["c", "a"]
    assert ["column", "a", "b", "c"] in map(str.split, str(solution).splitlines())
    assert str(pickle.loads(pickle.dumps(solution))) == str(solution)


@pytest.mark.parametrize("kind", LOSSES)
def test_the_literal_problem_and_a_warm_start_give_the_same_bits(kind):
    loss = example(kind, offset=True) if kind != "squared" else BOTH
    problem = cr.Problem(loss + 0.25 * cr.L2(center=0.5), [cr.L1(operator=D) <= 0.25])
    solution, literal = problem.solve(), problem.to_cvxpy()
    cr.solve(literal)
    assert literal.var_dict["coef"].value.tolist() == solution.coef.tolist()
    assert literal.constraints[0].dual_value == solution.lam > 0
    near = loss.layout.join(solution.coef, solution.intercept)
    assert point(solve_exactly(problem, near=near).solution) == point(solution)
