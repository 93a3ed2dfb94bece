"""Choosing a polynomial's degree."""

import pickle

import numpy as np
import pytest

import cvxreg as cr

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, 24)
y = 1 - x + 3 * x**3 + rng.normal(scale=0.1, size=24)
FOLDS = np.arange(24) % 3


def test_the_errors_are_those_of_numpys_polynomials():
    result = cr.cross_validate(cr.SquaredLoss(x, y), degrees=range(1, 6), folds=FOLDS)
    for k, degree in np.ndindex(3, 5):
        test = k == FOLDS
        fit = np.polynomial.Polynomial.fit(x[~test], y[~test], degree + 1)
        assert result.fold_errors[k, degree] == pytest.approx(np.mean((fit(x) - y)[test] ** 2))
    assert (result.degree, result.lam, result.C, result.over) == (3, None, None, "degree")
    own = cr.Problem(cr.SquaredLoss(cr.polynomial_features(x, 3), y)).solve()
    assert result.solution.names == ("x", "x^2", "x^3")
    assert result.solution.coef.tolist() == own.coef.tolist()
    assert result.solution.description.formula == own.description.formula
    assert "degree = 3" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("grid", [{"lams": [0.001, 1]}, {"budgets": [50, 1]}, {"points": 2}])
def test_each_degree_has_the_errors_that_it_has_alone(grid):
    common = {"folds": FOLDS, "constraints": [cr.Bounds(lower={"x": -0.5})], **grid}
    both = cr.cross_validate(cr.SquaredLoss(x, y), cr.L2(), degrees=[3, 1], **common)
    alone = [
        cr.cross_validate(cr.SquaredLoss(cr.polynomial_features(x, degree), y), cr.L2(), **common)
        for degree in (1, 3)
    ]
    assert both.degrees.tolist() == [1, 1, 3, 3]
    assert both.errors.tolist() == [*alone[0].errors, *alone[1].errors]
    assert (both.degree, both.lam, both.C) == (3, alone[1].lam, alone[1].C)
    assert "highest degree" in both.notes[-1]


def test_one_standard_error_prefers_the_lower_degree():
    # At x = 1 the line gives 2/3, and the parabola 1.
    loss, held_out = cr.SquaredLoss([-1, 0, 1], [1, 0, 1]), ([1, 1], [0.5, 1.25])
    result = cr.cross_validate(loss, degrees=[1, 2], held_out=held_out, rule="one_se")
    assert result.errors == pytest.approx([(1 / 36 + 49 / 144) / 2, (1 / 4 + 1 / 16) / 2])
    assert (result.minimum.degree, result.degree, result.solution.names) == (2, 1, ("x",))


def test_a_loss_may_hold_the_monomials_already():
    loss = cr.SquaredLoss(cr.polynomial_features(x, 4, bias=True), y, intercept=False)
    result = cr.cross_validate(loss, degrees=[0, 3, 5], folds=FOLDS)
    plain = cr.cross_validate(cr.SquaredLoss(x, y), degrees=[3, 5], folds=FOLDS)
    assert result.solution.names == ("1", "x", "x^2", "x^3")
    assert result.errors[1:] == pytest.approx(plain.errors)


def test_the_chosen_fit_predicts_from_a_frame_with_categories():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": x, "site": np.array(["a", "b", "c"])[FOLDS]})
    target = x**2 + FOLDS
    some = np.flatnonzero(FOLDS > 0)  # They lack the first level.
    result = cr.cross_validate(
        cr.SquaredLoss(frame, target), degrees=[1, 2], held_out=(frame.iloc[some], target[some])
    )
    assert result.solution.names == ("x", "site=b", "site=c", "x^2", "x*site=b", "x*site=c")
    assert result.minimum.error < 1e-25 and result.solution.predict(frame) == pytest.approx(target)


def test_a_degree_that_separates_the_classes_is_passed_over():
    loss = cr.LogisticLoss(x, abs(x) > 0.5)
    result = cr.cross_validate(loss, degrees=[1, 2], folds=2)
    assert result.degree == 1 and "at degree 2, there is no minimizer" in result.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to choose"),
        ({"degrees": 3}, r"such as range\(1, 11\)"),
        ({"degrees": [1, 2.5]}, r"degrees\[1\] is 2.5"),
        ({"degrees": [0, 1]}, "from 1 up"),
        ({"degrees": [1], "lams": [1]}, "need a regularizer"),
        ({"degrees": [1, 2], "constraints": [cr.Zero("x^2")]}, "at degree 1, Zero"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cr.InputError, match=message):
        cr.cross_validate(cr.SquaredLoss(x, y), **arguments)
