"""The other solvers, each at its tightest useful tolerance."""

import subprocess
import tempfile
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import nnls


def fitted(model, X, y):
    model.fit(X, y)
    return np.append(model.coef_, model.intercept_)


def sklearn_lasso(X, y, lam):
    from sklearn.linear_model import Lasso

    options = {"tol": 1e-14, "max_iter": 100_000, "precompute": not sparse.issparse(X)}
    return fitted(Lasso(lam / (2 * len(y)), **options), X, y)


def celer_lasso(X, y, lam):
    from celer import Lasso

    return fitted(Lasso(lam / (2 * len(y)), tol=1e-14), X, y)


def sklearn_ridge(X, y, lam):
    from sklearn.linear_model import Ridge

    return fitted(Ridge(lam, tol=1e-14), X, y)


def sklearn_logistic(X, y, lam, solver="newton-cholesky"):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1 / (2 * len(y) * lam), solver=solver, tol=1e-14, max_iter=1000)
    return fitted(model, X, y)


def sklearn_poisson(X, y, lam):
    from sklearn.linear_model import PoissonRegressor

    return fitted(PoissonRegressor(alpha=2 * lam, solver="newton-cholesky", tol=1e-14), X, y)


def sklearn_quantile(X, y):
    from sklearn.linear_model import QuantileRegressor

    return fitted(QuantileRegressor(quantile=0.75, alpha=0), X, y)


def skglm_group_lasso(X, y, lam):
    from skglm import GroupLasso

    return fitted(GroupLasso(5, lam / (2 * len(y)), tol=1e-12), X, y)


def cvxpy_total_variation(_, y, lam):
    signal = cp.Variable(len(y))
    cp.Problem(cp.Minimize(cp.sum_squares(signal - y) + lam * cp.tv(signal))).solve()
    return np.append(signal.value, 0.0)


def liblinear(X, y, lam):
    from sklearn.linear_model import LogisticRegression

    options = {"tol": 1e-6, "max_iter": 10_000, "fit_intercept": False, "random_state": 0}
    model = LogisticRegression(C=1 / (len(y) * lam), l1_ratio=1, solver="liblinear", **options)
    return fitted(model, X, y)


def sklearn_least_squares(X, y):
    from sklearn.linear_model import LinearRegression

    return fitted(LinearRegression(), X, y)


def nnls_isotonic(X, y):
    """The unknowns are the steps up from a level below all of y."""
    steps = nnls(np.tri(len(y)), y - y.min())[0]
    return np.append(y.min() + np.cumsum(steps), 0.0)


def sklearn_ridge_validated(X, y, lams, folds):
    """With a copy of y for each λ, a fold takes one SVD."""
    from sklearn.linear_model import Ridge

    errors, Y = np.zeros(len(lams)), np.tile(y[:, None], len(lams))
    for test in (folds == fold for fold in np.unique(folds)):
        model = Ridge(lams * np.mean(~test), solver="svd").fit(X[~test], Y[~test])
        errors += np.sum((model.predict(X[test]) - Y[test]) ** 2, axis=0)
    return sklearn_ridge(X, y, lams[errors.argmin()])


def sklearn_ridge_cv(X, y, lams, folds):
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import PredefinedSplit

    share = 1 - 1 / len(np.unique(folds))
    model = RidgeCV(lams * share, cv=PredefinedSplit(folds), scoring="neg_mean_squared_error")
    return sklearn_ridge(X, y, model.fit(X, y).alpha_ / share)


def sklearn_lasso_validated(X, y, lams, folds):
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    options = {"cv": PredefinedSplit(folds), "tol": 1e-14, "max_iter": 100_000}
    return fitted(LassoCV(alphas=lams / (2 * len(y)), **options), X, y)


def sklearn_logistic_validated(X, y, lams, folds):
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import PredefinedSplit

    fitted_rows = len(y) * (1 - 1 / len(np.unique(folds)))
    model = LogisticRegressionCV(
        Cs=np.sort(1 / (2 * fitted_rows * lams)),
        cv=PredefinedSplit(folds),
        scoring="neg_log_loss",
        solver="newton-cholesky",
        tol=1e-14,
        refit=False,
        l1_ratios=(0,),
        use_legacy_attributes=False,
    ).fit(X, y)
    best = model.Cs_[model.scores_.mean(axis=0).argmax()]
    return sklearn_logistic(X, y, 1 / (2 * fitted_rows * best))


def sklearn_path(X, y, lams):
    from sklearn.linear_model import lasso_path

    centred = X - X.mean(axis=0), y - y.mean()
    coefs = lasso_path(*centred, alphas=lams / (2 * len(y)), tol=1e-14, max_iter=100_000)[1].T
    return np.c_[coefs, y.mean() - coefs @ X.mean(axis=0)]


LEAPS = """
suppressMessages(library(leaps)); arguments <- commandArgs(TRUE)
data <- as.matrix(read.table(arguments[1])); p <- ncol(data) - 1
seconds <- system.time(fit <- regsubsets(data[, 1:p], data[, p + 1], nvmax = p))[["elapsed"]]
size <- as.integer(arguments[2]); answer <- numeric(p + 1)
answer[summary(fit)$which[size, ]] <- coef(fit, size)
cat(sprintf("%.17g", c(seconds, answer[-1], answer[1])))
"""


def leaps(X, y, size):
    """Every size at once. R reports its own time, so that starting R is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data"), Path(folder, "leaps.R")
        np.savetxt(table, np.c_[X, y])
        script.write_text(LEAPS)
        command = ["Rscript", script, table, str(size)]
        seconds, *answer = map(float, subprocess.check_output(command).split())
    return {"seconds": seconds, "answer": answer}
