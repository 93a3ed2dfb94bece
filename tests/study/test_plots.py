"""What is drawn is what was solved. The looks are judged by eye."""

import sys

import numpy as np
import pytest

import cvxreg as cr
from cvxreg import plots


@pytest.fixture
def ax(pyplot):
    return pyplot.subplots()[1]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def has_line(ax, x, y):
    return any(np.array_equal(line.get_xydata().T, [x, y]) for line in ax.lines)


def test_coefficients_against_either_number(orthogonal, pyplot):
    result = cr.path(orthogonal, cr.L1(), lams=[24, 8, 0])
    # The knots at 4 and 16 are not on the grid.
    assert has_line(plots.coefficient_path(result), [0, 4, 8, 16, 24], [-2, -1.5, -1, 0, 0])
    ax = plots.coefficient_path(result, against="budget")
    assert has_line(ax, [0, 1, 3, 4, 5.5], [0, 1, 2, 2.5, 3]) and ax.get_xlabel() == "budget C"
    assert has_line(plots.budget_curve(result), [0, 4, 8, 16, 24], [5.5, 4, 3, 1, 0])


def test_standardized_coefficients_are_drawn_in_the_units_of_the_penalty(orthogonal, ax):
    loss = orthogonal.replace(X=orthogonal.X * [4, 1, 1])
    plots.coefficient_path(cr.path(loss, cr.L1(standardize=True), lams=[0, 8]), ax)
    assert has_line(ax, [0, 4, 8], [3, 2.5, 2]) and "standard deviation" in ax.get_ylabel()


def test_names_stay_text_and_many_columns_share_one_entry(ax):
    names = [r"$\nosuch$", "_hidden", "bell\a", *"abcdefghijk"]
    loss = cr.SquaredLoss(np.eye(14), np.arange(14, 0, -1), intercept=False, names=names)
    plots.coefficient_path(cr.path(loss, cr.L2(), budgets=[0, 1, 1e6]), ax, against="lam")
    ax.figure.canvas.draw()
    assert legend(ax) == [r"$\nosuch$", "_hidden", r"bell\x07", *"abcdefg", "4 others"]


def test_the_size_that_no_penalty_reaches_is_marked(ax):
    plots.budget_curve(
        cr.path(cr.SquaredLoss([[3, 3], [1, 0]], [0, 1], intercept=False), cr.L0()), ax
    )
    assert legend(ax) == ["no λ gives this size"] and has_line(ax, [0, 0.5], [2, 0])


def test_training_and_validation_error(noisy, ax):
    result = cr.cross_validate(noisy(), cr.L2(), lams=[1, 10, 1000], folds=2)
    assert plots.validation_curve(result, ax) is ax and ax.get_xscale() == "log"
    assert has_line(ax, result.lams, result.errors)
    assert has_line(ax, result.lams, result.training_errors)
    assert f"minimum: λ = {result.lam:.3g}" in legend(ax)


@pytest.mark.parametrize("bias", [False, True])
def test_a_fitted_polynomial_is_recognized(ax, bias):
    x = np.arange(5.0)
    loss = cr.SquaredLoss(cr.polynomial_features(x, 2, bias=bias), 1 + x**2, intercept=not bias)
    plots.fitted_curves(x, loss.y, cr.Problem(loss).solve(), ax, span=(-1, 5))
    grid, curve = ax.lines[0].get_data()
    assert (grid[0], grid[-1]) == (-1, 5) and curve == pytest.approx(1 + grid**2)


def test_other_features_are_not_guessed(ax):
    def waves(x):
        return np.column_stack([np.sin(x), np.cos(x)])

    x = np.arange(5.0)
    fit = cr.Problem(cr.SquaredLoss(waves(x), np.sin(x))).solve()
    with pytest.raises(cr.InputError, match="give features"):
        plots.fitted_curves(x, np.sin(x), fit, ax)
    plots.fitted_curves(x, np.sin(x), {"waves": fit}, ax, features=waves)
    grid, curve = ax.lines[0].get_data()
    assert curve == pytest.approx(np.sin(grid)) and legend(ax) == ["data", "waves"]


def test_the_decision_boundary_is_where_the_probability_is_a_half(noisy, ax):
    loss = noisy("logistic")
    X, y = loss.X[:, :2], np.where(loss.y, "$b", "$a")
    fit = cr.Problem(cr.LogisticLoss(cr.polynomial_features(X, 2), y) + 0.1 * cr.L2()).solve()
    plots.decision_boundary(X, y, fit, ax)
    boundary = cr.polynomial_features(ax.collections[-1].get_paths()[0].vertices, 2)
    assert fit.predict_proba(boundary) == pytest.approx(0.5, abs=1e-3)
    assert legend(ax) == ["y = $a", "y = $b", "fitted boundary"]


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize(("r", "power"), [(cr.L2(), 2), (cr.L1(), 1), (cr.L0(), 0)], ids=repr)
def test_the_contour_touches_the_set_at_the_solution(noisy, ax, kind, r, power):
    whole, C = noisy(kind), 0.3 if power else 1
    problem = cr.Problem(whole.replace(X=whole.X[:, :2], names=None), [r <= C])
    plots.loss_contours(problem, ax)
    contour, best = ax.collections[-1].get_paths()[0].vertices, problem.solve().coef
    assert np.linalg.norm(contour - best, axis=1).min() < 0.02 and has_line(ax, *best[:, None])
    if power:
        assert (np.abs(ax.patches[0].get_xy()) ** power).sum(axis=1) == pytest.approx(C)
        assert (np.abs(contour) ** power).sum(axis=1).min() == pytest.approx(C, rel=0.03)


def test_bad_arguments(orthogonal, ax):
    result = cr.path(orthogonal, cr.L1(), lams=[1])
    fit = result.solutions[0]
    for draw, arguments, message in [
        (plots.coefficient_path, [fit], "result of cvxreg.path"),
        (plots.budget_curve, [result, ax.figure], "one matplotlib Axes"),
        (plots.validation_curve, [result], "cross_validate"),
        (plots.fitted_curves, [orthogonal.X, orthogonal.y, fit], "x has 3 columns"),
        (plots.decision_boundary, [orthogonal.X[:, :2], orthogonal.y, fit], "logistic"),
        (plots.loss_contours, [cr.Problem(orthogonal + cr.L1())], "two columns"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            draw(*arguments)


def test_without_matplotlib_the_message_says_what_to_install(orthogonal, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plots.budget_curve(cr.path(orthogonal, cr.L1(), lams=[1]))
