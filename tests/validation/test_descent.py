import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.validation import gradient_descent, minibatch_sgd, sgd


@pytest.fixture
def ridge(data):
    return cr.Problem(cr.SquaredLoss(*data[:2]) + 5 * cr.L2())


@pytest.mark.parametrize("lam", [0, 0.05])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("logistic", [True, False])
def test_gradient_descent_reaches_the_minimizer(data, logistic, intercept, lam):
    X, y, labels, w = data
    make, target, step = (cr.LogisticLoss, labels, 1) if logistic else (cr.SquaredLoss, y, 0.1)
    loss = make(X - X.mean(axis=0), target, sample_weight=w, intercept=intercept)
    problem = cr.Problem(loss + lam * cr.L2(standardize=True))
    run = gradient_descent(problem, step, 10_000, tolerance=1e-11)
    assert run.status == "converged" and 10 < run.epochs < 10_000
    assert not run.iterates[0].any()
    assert run.objectives[-1] == pytest.approx(problem.solve().objective)
    cr.assert_optimal(problem, run.coef, run.intercept)


def test_sgd_replays_a_plain_loop(data, ridge):
    X, y, _, _ = data
    rng, theta, b, orders = np.random.default_rng(3), np.zeros(4), 0.0, []
    for _ in range(5):
        orders.append(rng.permutation(50))
        for i in orders[-1]:
            slope = 2 * (X[i] @ theta + b - y[i])
            theta, b = theta - 0.01 * (slope * X[i] + 2 * 5 / 50 * theta), b - 0.01 * slope
    assert sgd(ridge, 0.01, order=orders).check(theta, b, rtol=1e-13)
    assert sgd(ridge, 0.01, 5, seed=3).check(theta.round(4), round(b, 4), decimals=4)
    assert not sgd(ridge, 0.01, 4, order=orders).check(theta, b)
    assert not sgd(ridge, 0.01, 5, seed=4).check(theta, b)
    assert not cr.check(ridge, theta, b, diagnose=False)


def test_batches_span_sgd_and_gradient_descent(data, ridge):
    rows = range(50)
    whole = minibatch_sgd(ridge, 0.01, 7, batch_size=50, seed=1)
    np.testing.assert_allclose(whole.iterates, gradient_descent(ridge, 0.01, 7).iterates)
    thin = cr.Problem(cr.SquaredLoss(sparse.csc_array(data[0]), data[1]) + 5 * cr.L2())
    single = minibatch_sgd(thin, 0.01, 2, batch_size=1, order=rows)
    np.testing.assert_allclose(single.iterates, sgd(ridge, 0.01, 2, order=rows).iterates)


def test_a_short_last_batch_is_a_mean_too():
    problem = cr.Problem(cr.SquaredLoss([1, 1, 1], [2, 4, 7], intercept=False))
    assert minibatch_sgd(problem, 0.25, 1, batch_size=2, order=[0, 1, 2]).coef == [4.25]


@pytest.mark.parametrize(
    ("method", "epochs"), [(gradient_descent, 3), (gradient_descent, 999), (sgd, 9)]
)
def test_divergence_is_reported(ridge, method, epochs, recwarn):
    run = method(ridge, 0.5, epochs)
    assert run.diverged and "too large" in str(run) and not recwarn
    with pytest.raises(cr.InputError, match="diverged"):
        run.check(np.zeros(4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"step": 0}, "positive"),
        ({"epochs": -1}, "epochs"),
        ({"order": [0, 50]}, "0 to 49"),
        ({"order": [[0, 1], [2]]}, "differ in length"),
        ({"order": [[0, 1]], "epochs": 2}, "only 1"),
        ({"order": [0], "seed": 1}, "not both"),
    ],
)
def test_bad_input(ridge, arguments, message):
    with pytest.raises(cr.InputError, match=message):
        sgd(ridge, **{"step": 0.01} | arguments)


def test_only_l2_is_taken(H):
    for problem in (cr.Problem(H + cr.L1()), cr.Problem(H, [cr.L2() <= 1])):
        with pytest.raises(cr.InputError, match="gradient descent takes"):
            gradient_descent(problem, 0.1)


def test_the_example_finds_that_only_gradient_descent_passes(example, tmp_path):
    reports = example("descent").main(tmp_path / "descent.png")
    assert len(reports) == 6 and (tmp_path / "descent.png").stat().st_size
    for (_, label), report in reports.items():
        assert report.passed is label.startswith("gradient descent")
