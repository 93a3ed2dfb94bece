"""`check_fitted` passes a right fit or refuses it, whatever data and version come with it."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import linear_model as sk
from sklearn.multiclass import OneVsRestClassifier

import cvxreg as cr
from cvxreg.estimators import ExactRegressor
from cvxreg.validation import check_fitted, to_problem

pytestmark = pytest.mark.filterwarnings("ignore")

NEWTON = {"tol": 1e-13, "solver": "newton-cholesky"}


def is_judged(results, *data, **more):
    """The fit passes with these data, and fails once it is moved."""
    assert check_fitted(results, *data, **more)
    results._results.params[1] += 0.01
    assert not check_fitted(results, *data, diagnose=False, **more)
    results._results.params[1] -= 0.01


def is_refused(message, *arguments, **more):
    with pytest.raises(cr.InputError, match=message):
        check_fitted(*arguments, diagnose=False, **more)


def test_mnlogit_keeps_the_order_of_a_categorical(targets):
    X, labels = targets["X"], targets["multinomial"]
    y = pd.Series(pd.Categorical(labels, ["c", "a", "b"], ordered=True))
    results = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    is_judged(results, X, y)
    is_judged(results, X, pd.get_dummies(y))
    is_refused("does not put the rows in the classes", results, X, labels[::-1])
    is_refused("does not put the rows in the classes", results, X, labels == "a")
    assert to_problem("statsmodels.MNLogit", X, y).loss.classes == ("c", "a", "b")


def test_mnlogit_of_proportions_is_refused(data):
    shares = np.random.default_rng(0).dirichlet([2, 2, 2], 50)
    is_refused("proportions", sm.MNLogit(shares, sm.add_constant(data[0])).fit(disp=0))


@pytest.mark.parametrize("kind", [bool, str])
def test_a_formula_takes_the_first_label_for_success(data, kind):
    frame = pd.DataFrame(data[0][:, :2], columns=["a", "b"]).assign(y=data[2].astype(kind))
    results = smf.glm("y ~ a + b", frame, family=sm.families.Binomial()).fit(tol=1e-13)
    is_judged(results, frame[["a", "b"]], frame["y"])


def test_logit_is_not_given_the_other_class(data):
    X, _, labels, w = data
    results = sm.Logit(labels, sm.add_constant(X), exposure=w).fit(disp=0)  # It ignores that.
    is_judged(results, X, labels > 0)
    is_refused(r"y\[0\] is", results, X, 1 - labels)


@pytest.mark.parametrize(
    "make", [sm.Poisson, lambda *data, **more: sm.GLM(*data, sm.families.Poisson(), **more)]
)
def test_an_exposure_with_an_offset(targets, make):
    X, y, w, offset = (targets[key] for key in ("X", "poisson", "w", "offset"))
    results = make(y, sm.add_constant(X), offset=offset, exposure=w).fit(disp=0, tol=1e-13)
    for given in (offset, np.log(w), np.log(w * np.exp(offset))):
        is_judged(results, X, y, offset=given)
    is_refused(r"offset\[0\] is", results, X, y, offset=w)


def test_two_kinds_of_weights(data):
    X, y, _, w = data
    repeats = np.arange(50) % 3 + 1
    results = sm.GLM(y, sm.add_constant(X), freq_weights=repeats, var_weights=w).fit()
    for given in (w, repeats, w * repeats):
        is_judged(results, X, y, given)
    is_refused(r"sample_weight\[0\] is", results, X, y, np.ones(50))
    is_refused(r"sample_weight has shape \(49,\)", results, X, y, w[1:])


def test_data_that_a_formula_transformed(data):
    X, y, _, w = data
    frame = pd.DataFrame({"a": X[:, 0], "w": w, "y": y})
    is_refused(r"X\[0, 1\] is", smf.ols("y ~ a + np.log(w)", frame).fit(), np.c_[X[:, 0], w], y)
    results = smf.ols("np.log(w) ~ a", frame).fit()
    is_refused(r"y\[0\] is", results, X[:, 0], w)
    is_refused(r"y has shape \(49,\)", results, None, np.log(w[1:]))
    assert check_fitted(results, X[:, 0], np.log(w))


def test_a_mixing_ratio_that_is_left_out(data):
    results = sm.OLS(data[1], sm.add_constant(data[0])).fit_regularized(alpha=0.1, L1_wt=0)
    is_refused("give them all", results, alpha=0.1)


def test_other_labels(targets):
    X, y = targets["X"], targets["words"]
    model = sk.LogisticRegression(**NEWTON)
    for each in (model.fit(X, y), OneVsRestClassifier(model).fit(X, y)):
        is_refused("does not have the labels", each, X, np.where(y == "yes", "a", "b"))
    assert check_fitted(model, X, y == "yes")
    is_refused("does not have the labels", model, X, (y == "no")[:, None])


def test_our_estimator_knows_its_data(data):
    X, y, _, w = data
    model = ExactRegressor(l2=1).fit(X, y, w)
    assert check_fitted(model, X[::-1], y[::-1], w[::-1])
    is_refused("not what it was fitted to", model, X, y)
    is_refused("not what it was fitted to", model, X, y + 1, w)


def test_an_X_that_the_fit_overwrote(data):
    X, y, _, _ = data
    overwritten = X.copy()
    model = sk.Ridge(copy_X=False).fit(overwritten, y)
    is_refused("overwritten X", model, overwritten, y)
    assert check_fitted(model, X, y)
    assert not check_fitted(model, X, y, alpha=2, copy_X=True, diagnose=False)


def test_an_X_that_coordinate_descent_scaled(data):
    X, y, _, w = data
    model = sk.LassoCV(alphas=[0.1], cv=2, fit_intercept=False, tol=1e-13).fit(X, y, w)
    assert check_fitted(model, X, y, w)
    is_refused("overwritten X", model, np.asfortranarray(X * np.sqrt(w)[:, None]), y, w)


def test_a_refit_without_the_intercept_scaling(data):
    X, _, y, _ = data
    settings = {"Cs": [1], "cv": 2, "solver": "liblinear", "tol": 1e-12}
    model = sk.LogisticRegressionCV(**settings).fit(X, y).set_params(intercept_scaling=3)
    is_refused("intercept_scaling=1", model, X, y)
    assert check_fitted(model, X, y, intercept_scaling=1)


def test_scikit_learn_1_6_balances_the_numbers_of_rows(monkeypatch):
    X, y, w = [[-2.0], [-1], [1], [2], [0], [3]], [0, 1, 0, 1, 1, 1], [1, 2, 1, 0.5, 3, 1]
    model = sk.LogisticRegression(class_weight="balanced", **NEWTON).fit(X, y, w)
    model.coef_, model.intercept_ = (
        np.array([[0.311321085]]),
        np.array([0.512773129]),
    )  # From 1.6.1.
    monkeypatch.setattr(sklearn, "__version__", "1.6.1")
    assert check_fitted(model, X, y, w)
    monkeypatch.setattr(sklearn, "__version__", "1.10.dev0")
    assert not check_fitted(model, X, y, w, diagnose=False)
    monkeypatch.setattr(sklearn, "__version__", "1.5.2")
    is_refused(r"sklearn 1\.5\.2; the oldest version understood is 1\.6", model, X, y, w)


def test_glum_3_1_on_a_frame_with_a_category(monkeypatch):
    """The model has the attributes of that version, and the answer that it gave."""

    class GeneralizedLinearRegressor:
        __module__ = "glum._glm"
        alpha, P1, P2 = 0.1, "identity", np.array([1.0, 2.0])
        term_names_, feature_names_ = ("a", "g", "g"), ("a", "g[u]", "g[v]")
        coef_, intercept_ = np.array([0.738255034, -0.212527964, 0.212527964]), 2.297539150

        def _convert_from_pandas(self, frame):
            return pd.get_dummies(frame).to_numpy(float)

    frame = pd.DataFrame({"a": [-2.0, -1, 1, 2, 0, 3], "g": pd.Categorical(list("uuvvvu"))})
    y = [1, 1, 3, 5, 2, 4]
    monkeypatch.setitem(sys.modules, "glum", SimpleNamespace(__version__="3.1.2"))
    assert check_fitted(GeneralizedLinearRegressor(), frame, y)
    monkeypatch.setitem(sys.modules, "glum", SimpleNamespace(__version__="2.7.0"))
    is_refused(r"glum 2\.7\.0", GeneralizedLinearRegressor(), frame, y)


def test_the_same_numbers_under_other_names(data):
    frame = pd.DataFrame(data[0], columns=list("abcd")).assign(y=data[1])
    results, X = smf.ols("y ~ a + b", frame).fit(), sm.add_constant(frame[["a", "b"]])
    is_judged(results, X, frame.y)
    with pytest.raises(cr.InputError, match="in their order"):
        check_fitted(results, X[["const", "b", "a"]], frame.y)


def test_columns_that_are_collinear_but_for_rounding(data):
    X, y = np.column_stack([data[0], 1.8 * data[0][:, 0] + 32]), data[1]
    for model in (sk.LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()):
        with pytest.raises(cr.InputError, match="singular but for rounding"):
            check_fitted(model, X, y, diagnose=False)
