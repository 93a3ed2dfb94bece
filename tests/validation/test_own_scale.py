"""`check_fitted` on models that fit a scale too."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import HuberRegressor
from statsmodels.base.elastic_net import RegularizedResults

from cvxreg.validation import check_fitted

rng = np.random.default_rng(0)
X, WEIGHTS = rng.normal(size=(60, 3)), rng.uniform(0.2, 2, 60)
y = X @ [1, -2, 0.5] + rng.standard_t(2, size=60) + 5
#: Orthogonal columns of norm 2, on which y has the fit (5, 0) and a residual of norm 8.
H, ROOT_Y = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]), np.array([9, 1, -9, -1])
#: With a penalty of 1.2·‖coef‖₁, the residual's norm is 10, and 4·(5 − coef) = 1.2·10.
ROOT_COEF = np.array([2.0, 0.0])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_huber_regressor(fit_intercept, weights):
    model = HuberRegressor(alpha=3, epsilon=1.5, fit_intercept=fit_intercept, tol=1e-12)
    assert check_fitted(model.fit(X, y, weights), X, y, weights, rtol=1e-3).passed
    for name in ("coef_", "scale_", "alpha", "epsilon"):
        setattr(model, name, (kept := getattr(model, name)) * 1.1)
        assert not check_fitted(model, X, y, weights, rtol=1e-3, diagnose=False).passed
        setattr(model, name, kept)


@pytest.mark.parametrize(("factor", "passes"), [(1, True), (1.001, False)])
def test_the_square_root_lasso(factor, passes):
    results = RegularizedResults(sm.OLS(ROOT_Y, H), ROOT_COEF * factor)
    report = check_fitted(results, method="sqrt_lasso", alpha=2.4, diagnose=False)
    assert report.passed == passes

    model = type("SqrtLasso", (), {"__module__": "skglm.experimental", "alpha": 1.2})()
    model.coef_ = ROOT_COEF * factor
    assert check_fitted(model, H, ROOT_Y, diagnose=False).passed == passes
