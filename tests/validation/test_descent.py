import pickle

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
    assert not sgd(ridge, 0.01, 4, order=orders).check(theta, b, diagnose=False)
    assert not sgd(ridge, 0.01, 5, seed=4).check(theta, b, diagnose=False)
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
        ({"step": [0.01], "epochs": 2}, "lists 1 step"),
        ({"step": lambda t: -1}, "step at t = 0"),
        ({"start": [1, 2]}, "start must be"),
        ({"per": "row"}, "per is"),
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


def submission(X, y, lam=5, step=lambda t: 0.02, epochs=30, start=0.0, mistake=""):
    """Ridge by gradient descent, as a student writes it."""
    n, theta, b = len(y), np.full(4, start), start
    scale = {"sum": n, "half": 0.5, "sum, half": n / 2}.get(mistake, 1)
    for t in range(epochs + (mistake == "epochs")):
        gamma, residual = scale * step(t + (mistake == "t")), X @ theta + b - y
        theta = theta - gamma * 2 * (X.T @ residual + lam * theta) / n
        if mistake == "stale":
            residual = X @ theta + b - y
        b = b - gamma * 2 * (residual.sum() + lam * b * (mistake == "intercept")) / n
    return theta, b


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("", ""),
        ("sum", "sum_for_mean"),
        ("half", "factor_half"),
        ("sum, half", "sum_for_mean and factor_half"),
        ("intercept", "intercept_penalized"),
        ("epochs", "epoch_too_many"),
        ("stale", "stale_parameter"),
        ("t", "schedule_shifted"),
    ],
)
def test_a_failed_replay_names_the_slip(data, ridge, mistake, cause):
    def step(t):
        return 0.002 / (1 + t / 10)

    run = gradient_descent(ridge, step, 30, start=(np.ones(4), 1))
    theta, b = submission(*data[:2], step=step, start=1.0, mistake=mistake)
    for report in (run.check(theta, b), run.check(theta.round(5), round(b, 5), decimals=5)):
        assert (report.passed, report.cause) == (not mistake, cause)


def test_a_replay_names_nothing_else(data, ridge):
    X, y, _, _ = data
    run = gradient_descent(ridge, 0.02, 30)
    for answer in (submission(X[1:], y[1:]), submission(X, y, step=lambda t: 0.017)):
        report = run.check(*answer)
        assert not report and not report.diagnoses
    assert gradient_descent(ridge, 0.02, 30, start=[1] * 4).check(
        run.coef, run.intercept
    ).cause == ("start_ignored")


def test_a_schedule_counts_epochs_or_updates():
    problem = cr.Problem(cr.SquaredLoss([1, 1], [4, 8], intercept=False))
    assert sgd(problem, [0.25], 1, order=[0, 1]).coef == [5]
    run = sgd(problem, [0.25, 0.125], 1, order=[0, 1], per="update")
    assert run.coef == [3.5] and run.check([5]).cause == "schedule_ignored or schedule_shifted"
    assert pickle.loads(pickle.dumps(run)).check([3.5])


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y: cr.MultinomialLoss(X, np.digitize(y, [2, 5])),
        lambda X, y: cr.SquaredLoss(X, np.column_stack([y, -y / 2]), offset=X[:, :2]),
        lambda X, y: cr.HuberLoss(X, y, 1.5),
        lambda X, y: cr.HingeLoss(X, y > 4, True),
        lambda X, y: cr.PoissonLoss(X, np.exp(y / 9), offset=X[:, 0] / 2),
        lambda X, y: cr.GammaLoss(X, np.exp(y / 9)),
        lambda X, y: cr.TweedieLoss(X, np.exp(y / 9), 1.25),
        lambda X, y: cr.BinomialLoss(X, 1 / (1 + np.exp(-y / 9))),
        lambda X, y: cr.QuantileLoss(X, y, 0.25),
        lambda X, y: cr.HingeLoss(X, y > 4),
    ],
)
def test_a_step_follows_the_objective_of_every_loss(data, make):
    problem = cr.Problem(make(*data[:2]) + 0.5 * cr.L2(center=[1, 0, 2, 0]))
    start = np.random.default_rng(0).normal(size=problem.loss.layout.coef_shape) / 4
    run = gradient_descent(problem, 1e-7, 1, start=start)
    move, rows = np.diff(run.iterates, axis=0)[0], 1 if problem.loss.is_mean else 50
    assert np.diff(run.objectives)[0] == pytest.approx(-rows * (move @ move) / 1e-7, rel=1e-4)
