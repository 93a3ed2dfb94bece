"""The benchmark problems, and how each contender solves them.

A contender takes the arrays and returns the coefficients and then the intercept, in one row for
each λ. Whatever it must import is imported before its clock starts, by a run on a small copy.
"""

import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy import sparse

import cvxreg as cr


def correlated(rows, columns, non_zeros, noise=1.0):
    """Neighbouring columns are correlated 0.5."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    for j in range(1, columns):
        X[:, j] = 0.5 * X[:, j - 1] + 0.75**0.5 * X[:, j]
    truth = np.zeros(columns)
    chosen = rng.choice(columns, min(non_zeros, columns), replace=False)
    truth[chosen] = rng.choice([-1, 1], len(chosen)) * rng.uniform(0.5, 2, len(chosen))
    return X, X @ truth + 1 + noise * rng.normal(size=rows)


def lam_max(X, y):
    return 2 * np.abs(X.T @ (y - y.mean())).max()


def lasso_data(rows, columns, non_zeros):
    X, y = correlated(rows, columns, non_zeros)
    return X, y, 0.05 * lam_max(X, y)


def polynomial_data(rows, columns):
    rng = np.random.default_rng(0)
    X = np.asarray(cr.polynomial_features(rng.uniform(-1, 1, rows), columns))
    return X, X @ rng.normal(size=columns) + rng.normal(size=rows), 0.01


def logistic_data(rows, columns):
    X, score = correlated(rows, columns, 10, noise=0)
    return X, (score / 3 + np.random.default_rng(1).logistic(size=rows) > 0) * 1.0, 1e-4


def path_data(rows, columns):
    X, y = correlated(rows, columns, 20)
    return X, y, lam_max(X, y) * np.geomspace(1, 1e-3, 100)


def sparse_data(rows, columns):
    rng = np.random.default_rng(0)
    density = max(0.001, 10 / rows)
    X = sparse.random_array(
        (rows, columns), density=density, rng=rng, data_sampler=rng.standard_normal
    )
    X = sparse.csc_matrix(X)
    y = X[:, :30] @ np.full(30, 3.0) + 0.1 * rng.normal(size=rows)
    return X, y, 0.2 * lam_max(X, y)


# The problems, in cvxreg's terms.


def ridge(X, y, lam):
    return cr.Problem(cr.SquaredLoss(X, y) + lam * cr.L2())


def lasso(X, y, lam):
    return cr.Problem(cr.SquaredLoss(X, y) + lam * cr.L1())


def logistic(X, y, lam):
    return cr.Problem(cr.LogisticLoss(X, y) + lam * cr.L2())


def subset(X, y, size):
    return cr.Problem(cr.SquaredLoss(X, y), [cr.L0() <= size])


def proved(problem):
    def run(*data):
        solution = problem(*data).solve()
        assert solution.status == "exact"
        return np.append(solution.coef, solution.intercept)

    return run


def plain(problem, solver=None):
    def run(*data):
        literal = problem(*data).to_cvxpy()
        literal.solve(solver=solver)
        return np.append(literal.var_dict["coef"].value, literal.var_dict["intercept"].value)

    return run


def proved_path(X, y, lams):
    solutions = cr.path(cr.SquaredLoss(X, y), cr.L1(), lams=lams).solutions
    assert all(solution.status == "exact" for solution in solutions)
    return [np.append(solution.coef, solution.intercept) for solution in solutions]


def plain_path(X, y, lams):
    coef, intercept, lam = cp.Variable(X.shape[1]), cp.Variable(), cp.Parameter(nonneg=True)
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(X @ coef + intercept - y) + lam * cp.norm1(coef))
    )
    rows = []
    for lam.value in lams:
        problem.solve()
        rows.append(np.append(coef.value, intercept.value))
    return rows


# The peers, at tight settings.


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

    return fitted(Ridge(lam), X, y)


def sklearn_logistic(X, y, lam):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1 / (2 * len(y) * lam), solver="newton-cholesky", tol=1e-14)
    return fitted(model, X, y)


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


@dataclass(frozen=True)
class Case:
    title: str
    shape: tuple[int, int]
    data: Callable
    contenders: dict[str, Callable]


def case(title, shape, data, problem, with_plain=True, **peers):
    contenders = {"cvxreg": proved(problem)} | (
        {"plain CVXPY": plain(problem)} if with_plain else {}
    )
    return Case(title, shape, data, contenders | peers)


def tall_lasso(rows, with_plain):
    return case(
        "lasso",
        (rows, 200),
        lambda *s: lasso_data(*s, 20),
        lasso,
        with_plain,
        sklearn=sklearn_lasso,
    )


def tall_ridge(rows):
    return case(
        "ridge",
        (rows, 100),
        lambda *s: (*correlated(*s, 100), 10.0),
        ridge,
        False,
        sklearn=sklearn_ridge,
    )


def tall_logistic(rows, with_plain):
    return case(
        "logistic, L2", (rows, 50), logistic_data, logistic, with_plain, sklearn=sklearn_logistic
    )


CASES = {
    "polynomial": case("ridge, polynomial", (20, 10), polynomial_data, ridge),
    "tall": tall_lasso(20_000, with_plain=True),
    "wide": case("lasso", (200, 5000), lambda *s: lasso_data(*s, 20), lasso, celer=celer_lasso),
    "ridge": tall_ridge(100_000),
    "logistic": tall_logistic(20_000, with_plain=True),
    "path": Case(
        "lasso path, 100 points",
        (1000, 100),
        path_data,
        {"cvxreg": proved_path, "plain CVXPY": plain_path, "sklearn": sklearn_path},
    ),
    "subset": Case(
        "best 5 columns",
        (100, 30),
        lambda *shape: (*correlated(*shape, 5, noise=10), 5),
        {"cvxreg": proved(subset), "plain CVXPY": plain(subset, "SCIP"), "leaps": leaps},
    ),
    "sparse": case(
        "sparse lasso", (10_000, 50_000), sparse_data, lasso, False, sklearn=sklearn_lasso
    ),
    "many": case(
        "lasso", (4000, 2000), lambda *s: lasso_data(*s, 1100), lasso, False, sklearn=sklearn_lasso
    ),
    "tall-x10": tall_lasso(200_000, with_plain=False),
    "ridge-x10": tall_ridge(1_000_000),
    "logistic-x10": tall_logistic(200_000, with_plain=False),
}
