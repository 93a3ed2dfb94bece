"""Tight fits by scikit-learn and statsmodels, on the data that they come with."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import datasets, linear_model, svm

import cvxreg as cr

DIABETES = tuple(part[:120] for part in datasets.load_diabetes(return_X_y=True))
IRIS = datasets.load_iris(return_X_y=True)
LINNERUD = datasets.load_linnerud(return_X_y=True)
NEWTON = {"solver": "newton-cholesky", "tol": 1e-12, "max_iter": 200}


def assert_close(objective, coef, intercept, rtol=1e-9):
    solution = cr.Problem(objective).solve()
    assert solution.status == "exact"
    assert solution.coef.shape == np.shape(coef)
    assert solution.coef == pytest.approx(np.asarray(coef), abs=rtol * abs(solution.coef).max())
    assert solution.intercept == pytest.approx(intercept, rel=rtol, abs=rtol)
    return solution


@pytest.mark.parametrize(
    ("data", "model", "objective"),
    [
        (
            DIABETES,
            linear_model.PoissonRegressor(alpha=0.5, **NEWTON),
            cr.PoissonLoss(*DIABETES) + 0.25 * cr.L2(),
        ),
        (
            DIABETES,
            linear_model.GammaRegressor(alpha=0.002, **NEWTON),
            cr.GammaLoss(*DIABETES) + 0.001 * cr.L2(),
        ),
        (
            DIABETES,
            linear_model.TweedieRegressor(power=1.3, alpha=0.02, **NEWTON),
            cr.TweedieLoss(*DIABETES, power=1.3) + 0.01 * cr.L2(),
        ),
        (
            DIABETES,
            linear_model.QuantileRegressor(quantile=0.33, alpha=0.001),
            cr.QuantileLoss(*DIABETES, quantile=0.33) + 0.12 * cr.L1(),
        ),
        (
            IRIS,
            linear_model.LogisticRegression(C=1, **NEWTON),
            cr.MultinomialLoss(*IRIS) + cr.L2() * (1 / 300),
        ),
        (LINNERUD, linear_model.Ridge(alpha=3), cr.SquaredLoss(*LINNERUD) + 3 * cr.L2()),
        (
            LINNERUD,
            linear_model.MultiTaskLasso(alpha=40, tol=1e-15, max_iter=10**5),
            cr.SquaredLoss(*LINNERUD) + 1600 * cr.GroupNorm([[0], [1], [2]]),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learn(data, model, objective):
    model.fit(*data)
    solution = assert_close(objective, model.coef_, model.intercept_)
    assert solution.predict(data[0]) == pytest.approx(model.predict(data[0]))


@pytest.mark.parametrize("squared", [False, True])
def test_a_linear_support_vector_machine(squared):
    X, y = np.c_[np.ones(100), IRIS[0][50:]], IRIS[1][50:]
    loss = "squared_hinge" if squared else "hinge"
    model = svm.LinearSVC(loss=loss, dual=True, tol=1e-11, max_iter=10**7, random_state=0)
    model.fit(X[:, 1:], y)
    objective = cr.HingeLoss(X, y, squared=squared, intercept=False) + cr.L2() * (1 / 200)
    assert_close(objective, np.append(model.intercept_, model.coef_), 0, rtol=1e-8)


def test_counts_with_an_exposure():
    data = sm.datasets.cpunish.load_pandas()
    X, offset = data.exog.drop(columns="INCOME"), np.log(data.exog["INCOME"])
    model = sm.GLM(data.endog, sm.add_constant(X), sm.families.Poisson(), offset=offset)
    fit = model.fit(tol=1e-13)
    loss = cr.PoissonLoss(X, data.endog, offset=offset)
    solution = assert_close(loss, fit.params.iloc[1:], fit.params.iloc[0])
    assert solution.predict(data.exog, offset=offset) == pytest.approx(fit.fittedvalues.to_numpy())


def test_proportions_with_trials():
    data = sm.datasets.star98.load_pandas()
    X, trials = data.exog.iloc[:, :6], data.endog.sum(axis=1)
    fit = sm.GLM(data.endog, sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-13)
    loss = cr.BinomialLoss(X, data.endog.iloc[:, 0] / trials, sample_weight=trials)
    assert_close(loss, fit.params.iloc[1:], fit.params.iloc[0])


def test_robust_regression():
    data = sm.datasets.stackloss.load_pandas()
    model = sm.RLM(data.endog, sm.add_constant(data.exog), sm.robust.norms.HuberT(1.345))
    fit = model.fit(conv="coefs", tol=1e-13, maxiter=1000)
    loss = cr.HuberLoss(data.exog, data.endog, threshold=1.345 * fit.scale)
    assert_close(loss, fit.params.iloc[1:], fit.params.iloc[0])


def test_a_group_budget_on_raw_columns_matches_its_penalty():
    loss = cr.LogisticLoss(*datasets.load_breast_cancer(return_X_y=True))
    groups = cr.GroupNorm(np.arange(30).reshape(10, 3).tolist())
    limited = cr.Problem(loss, [groups <= 0.398]).solve(time_limit=60)
    penalized = cr.Problem(loss + limited.lam * groups).solve()
    assert 0 < np.count_nonzero(limited.coef) < 30
    assert limited.coef == pytest.approx(penalized.coef, rel=1e-12)
