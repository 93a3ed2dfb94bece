"""What is drawn is what was solved. The looks are judged by eye."""

import sys
from functools import partial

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


def test_a_lasso_path_is_true_between_its_points_on_a_log_axis(orthogonal, ax):
    plots.coefficient_path(cr.path(orthogonal, cr.L1(), lams=[20, 0.01]), ax)
    lams, heights = ax.lines[2].get_data()
    assert ax.get_xscale() == "log" and {4, 16} < set(lams) and len(lams) > 100
    assert heights == pytest.approx(np.minimum(0, lams / 8 - 2))


def test_each_class_has_its_own_line_and_bar(pyplot):
    loss = cr.MultinomialLoss(np.arange(6), list("aababc"), names=["t"])
    result = cr.path(loss, cr.L2(), lams=[1, 2])
    ax = plots.coefficient_path(result)
    assert legend(ax)[2] == "t for c" and has_line(ax, [1, 2], result.coefs[:, 2, 0])
    bars = plots.coefficients(result.solutions[0]).patches
    assert [bar.get_width() for bar in bars] == result.coefs[0, :, 0].tolist()


def test_a_few_huge_errors_get_a_log_axis(pyplot):
    x = np.linspace(-1, 1, 14)
    loss = cr.SquaredLoss(x, np.sin(40 * x))
    for degrees, scale in (([1, 2], "linear"), ([1, 2, 3, 9], "log")):
        result = cr.cross_validate(loss, degrees=degrees)
        ax = plots.validation_curve(result)
        assert ax.get_yscale() == scale and has_line(ax, degrees, result.errors)
    result = cr.cross_validate(loss, cr.L2(), degrees=[1, 5], lams=[1e-6, 1], folds=2)
    assert has_line(plots.validation_curve(result), [1, 5], result.errors.reshape(2, 2).min(axis=1))


def test_a_count_is_drawn_as_its_mean_at_the_offset_that_is_given(ax):
    x, y = [0, 0, 1, 1], [1, 3, 4, 12]
    fit = cr.Problem(cr.PoissonLoss(x, y, offset=[1] * 4)).solve()
    with pytest.raises(cr.InputError, match="give offset"):
        plots.fitted_curves(x, y, fit, ax)
    grid, curve = plots.fitted_curves(x, y, fit, ax, offset=1).lines[0].get_data()
    assert curve == pytest.approx(2 * 4**grid)


def test_three_classes_meet_where_the_greatest_margins_tie(noisy, ax):
    loss = noisy()
    X, y = loss.X[:, :2], np.digitize(loss.y, [0, 2])
    fit = cr.Problem(cr.MultinomialLoss(X, y) + 0.01 * cr.L2()).solve()
    plots.decision_boundary(X, y, fit, ax)
    ranked = np.sort(fit.predict_proba(ax.collections[-1].get_paths()[0].vertices))
    assert ranked[:, 2] == pytest.approx(ranked[:, 1], abs=0.01)


@pytest.mark.parametrize(
    ("make", "r", "size"),
    [
        (cr.PoissonLoss, cr.L2(center=[-0.3, 0.2]), lambda t: ((t - [-0.3, 0.2]) ** 2).sum(axis=1)),
        (cr.GammaLoss, cr.GroupNorm([[0, 1]]), lambda t: np.linalg.norm(t, axis=1)),
        (partial(cr.HuberLoss, threshold=1), cr.L1(operator=[1, -1]), lambda t: abs(t @ [1, -1])),
    ],
)
def test_contours_of_the_wider_family(noisy, ax, make, r, size):
    whole = noisy(rows=12)
    loss = make(whole.X[:, :2], np.exp(whole.y / 2), offset=whole.X[:, 3] / 8)
    plots.loss_contours(cr.Problem(loss, [r <= 0.1]), ax)
    assert size(ax.patches[0].get_xy()).max() == pytest.approx(0.1)
    assert size(ax.collections[-1].get_paths()[0].vertices).min() == pytest.approx(0.1, rel=0.05)


def test_standardized_coefficients_are_drawn_in_the_units_of_the_penalty(orthogonal, ax):
    loss = orthogonal.replace(X=orthogonal.X * [4, 1, 1])
    plots.coefficient_path(cr.path(loss, cr.L1(standardize=True), lams=[0, 8]), ax)
    assert has_line(ax, [0, 4, 8], [3, 2.5, 2]) and "standard deviation" in ax.get_ylabel()


def test_the_bars_of_a_standardized_fit_can_be_compared(orthogonal, pyplot, tmp_path):
    loss = orthogonal.replace(X=orthogonal.X * [4, 1, 1])
    fit = cr.Problem(loss + 8 * cr.L1(standardize=True)).solve()
    fit.save(tmp_path / "fit.json")
    for each in (fit, cr.Solution.load(tmp_path / "fit.json")):
        ax = plots.coefficients(each)
        assert [bar.get_width() for bar in ax.patches] == [2, -1, 0]
        assert "standard deviation" in ax.get_xlabel()


def test_ticks_do_not_collide(orthogonal, pyplot):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3))
    plots.fitted_curves([-1, 1], [0, 1], {}, left)
    plots.budget_curve(cr.path(orthogonal, cr.L2(), lams=[0, 2e3, 1e7]), right)
    figure.canvas.draw()
    for ax in (left, right):
        boxes = [label.get_window_extent().padded(2) for label in ax.get_xticklabels()]
        assert len(boxes) > 3 and all(box.count_overlaps(boxes) == 1 for box in boxes)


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
