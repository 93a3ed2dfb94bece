"""The oracle for CVXPY's atoms, against closed forms, plain CVXPY and itself."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import pytest
from properties.generate_atoms import FAMILIES, numbered
from properties.spell import plain_answer

from oracle import Model, Row, lifting, model_answer
from oracle.atoms import answer_in, reals

# Orthogonal columns: least squares gives (3, -2, 0.5) for H and (3, 4, 0.5) for K, intercept 10.
X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
H = Model("squared", X, [11.5, 14.5, 4.5, 9.5], intercept=True)
K = replace(H, y=[17.5, 8.5, 10.5, 3.5])
GROUPS = ([0, 1], [2])
OUTLIER = Model("huber", [[0], [1], [2], [3], [4]], [0, 1, 2, 3, 40], shape=1, intercept=True)
SEPARABLE = Model("hinge", [[-2], [-1], [1], [2]], [0, 0, 1, 1], None, Fraction(1, 4), True)
COUNTS = Model("poisson", [[0], [0], [1], [1]], [1, 3, 4, 12], None, Fraction(1, 4), True)
CLASSES = Model("logistic", [[0]] * 4 + [[1]] * 4, [1, 0, 0, 0, 1, 1, 1, 0], intercept=True)
PLANE = Model("square-root", [[1, 0], [0, 1]], [3, 4])
LP = Model("linear", [[0, 0]], [1, 1])


def log(number):
    with mpmath.workprec(200):
        return float(mpmath.log(number))


def penalty(model, regularizer, lam, **changes):
    return replace(model, regularizer=regularizer, value=lam, **changes)


def budget(model, regularizer, most, **changes):
    return penalty(model, regularizer, most, role="budget", **changes)


@pytest.mark.parametrize(
    ("model", "point", "lam", "unique"),
    [
        (penalty(H, "tv", 8), [2, -0.25, -0.25, 10], None, True),
        (budget(H, "l2", 3.3125), [1.5, -1, 0.25, 10], 4, True),
        (budget(H, "l2", 13.25), [3, -2, 0.5, 10], 0, True),
        (budget(H, "l2", 0), [0, 0, 0, 10], math.inf, True),
        (budget(H, "l1", 0), [0, 0, 0, 10], 24, True),
        (budget(H, "max", 1), [1, -1, 0.5, 10], 24, True),
        (penalty(K, "group", 20, groups=GROUPS), [1.5, 2, 0, 10], None, True),
        (penalty(K, "group", 40, groups=GROUPS), [0, 0, 0, 10], None, True),
        (budget(K, "group", 2.5, groups=GROUPS), [1.5, 2, 0, 10], 20, True),
        (budget(K, "group", 0, groups=GROUPS), [0, 0, 0, 10], 40, True),
        (budget(K, "group", 2.5, groups=([0, 1],)), [1.5, 2, 0.5, 10], 20, True),
        (replace(OUTLIER, bounds=((None, 1),)), [1, 0.25], None, True),
        (replace(OUTLIER, loss="quantile", shape=0.5), [1, 0], None, True),
        (Model("deviations", [[1], [1]], [1, 3]), [1], None, False),
        (Model("chebyshev", [[1], [1], [1]], [1, 2, 6]), [3.5], None, True),
        (penalty(SEPARABLE, "l2", 1 / 8), [1, 0], None, True),
        (replace(SEPARABLE, loss="squared-hinge"), [1, 0], None, False),
        (COUNTS, [log(4), log(2)], None, True),
        (penalty(COUNTS, "l1", 1.5), [0, log(5)], None, True),
        (budget(COUNTS, "l1", 0), [0, log(5)], 1.5, True),
        (CLASSES, [log(9), -log(3)], None, True),
        (
            replace(CLASSES, loss="multinomial", shape=2),
            [-log(3), log(3), log(3) / 2, -log(3) / 2],
            None,
            False,
        ),
        (penalty(PLANE, "group", 0.5, groups=([0, 1],)), [3, 4], None, True),
        (penalty(PLANE, "group", 1, groups=([0, 1],)), [0, 0], None, False),
        (penalty(PLANE, "l2", 0.25), [1.2, 1.6], None, True),
        (penalty(PLANE, "l1", 0, role="denoising"), [3, 4], math.sqrt(2), True),
        (penalty(PLANE, "l1", 0, role="denoising", loss="squared"), [3, 4], math.inf, True),
        (penalty(LP, "l1", 1, loss="none", rows=(Row([1, 1], 1, 1),)), [0.5, 0.5], None, False),
        (budget(LP, "l2", 1), [-math.sqrt(0.5)] * 2, math.sqrt(0.5), True),
        (Model("quadratic", [[1, 1]], [-2, -2]), [0.5, 0.5], None, False),
    ],
)
def test_closed_forms(model, point, lam, unique):
    found = model_answer(model)
    assert [float(x) for x in found.point] == point
    assert (found.lam and float(found.lam), found.unique) == (lam, unique)


def test_minima():
    assert model_answer(replace(OUTLIER, bounds=((None, 1),))).objective == 70.75
    assert model_answer(replace(OUTLIER, loss="quantile", shape=0.5)).objective == 18
    third = replace(LP, rows=(Row([3, 3], 1, None),), maximize=True)
    assert model_answer(third).objective == Fraction(-1, 3)


def test_refusals():
    unattained = replace(COUNTS, y=[1, 3, 0, 0]), replace(SEPARABLE, loss="logistic")
    for model in (*unattained, LP, budget(LP, "tv", 1), Model("quadratic", [[1, 1]], [1, 0])):
        assert model_answer(model).outcome == "no minimizer"
    outside = budget(K, "group", 1.25, groups=GROUPS, bounds=((1, None), (1, None), (0, 0)))
    for model in (outside, replace(LP, bounds=((0, None),) * 2, rows=(Row([1, 1], None, -1),))):
        assert model_answer(model).outcome == "infeasible"


@pytest.mark.sampled(5)
@pytest.mark.parametrize("number", range(len(FAMILIES)))
def test_plain_cvxpy_agrees(number):
    model = numbered(number)
    found, (status, least, point, lam) = model_answer(model), plain_answer(model)
    assert status.startswith("infeasible") == (found.outcome == "infeasible")
    if found.outcome == "no minimizer":
        assert status.startswith("unbounded") or math.hypot(*point) > 3
    if found.outcome == "solved":
        tolerance = 1e-2 if found.lam == math.inf else 1e-5
        assert least == pytest.approx(float(found.objective), rel=tolerance, abs=tolerance)
        assert math.hypot(*found.point) < math.hypot(*point) + 1e-2
        assert not found.unique or math.dist(point, found.point) < 1e-2
        assert found.lam in (None, math.inf) or found.lam < 1.01 * lam + 1e-2


@pytest.mark.sampled(5)
@pytest.mark.parametrize("number", range(len(FAMILIES), 2 * len(FAMILIES), 3))
def test_the_multiplier_is_the_slope_of_the_minimum(number):
    model, step = numbered(number), Fraction(1, 2**40)
    found = model_answer(model)
    if found.lam is not None:
        looser = model_answer(replace(model, value=Fraction(model.value) + step))
        slope = abs(found.objective - looser.objective) / step
        assert slope > 1e3 if found.lam == math.inf else abs(slope - found.lam) < 1e-4


@pytest.mark.sampled(5)
@pytest.mark.parametrize("number", range(0, len(FAMILIES), 4))
def test_the_two_methods_agree(number, monkeypatch):
    def floats(answer):
        numbers = [*(answer.point or []), answer.objective, answer.lam]
        return answer.outcome, answer.unique, [x and float(x) for x in numbers]

    model = numbered(number)
    expected = model_answer(model)
    # Pivoting is left only the questions of feasibility.
    monkeypatch.setattr(lifting, "fits", lambda objective, budget: not objective)
    assert floats(answer_in(reals(1), model)) == floats(expected)
