"""The benchmark problems in cvxreg's named terms, proved or left to CVXPY."""

import cvxpy as cp
import numpy as np
from scipy import sparse

import cvxreg as cr


def ridge(X, y, lam):
    return cr.Problem(cr.SquaredLoss(X, y) + lam * cr.L2())


def lasso(X, y, lam):
    return cr.Problem(cr.SquaredLoss(X, y) + lam * cr.L1())


def logistic(X, y, lam):
    return cr.Problem(cr.LogisticLoss(X, y) + lam * cr.L2())


def logistic_l1(X, y, lam):
    """With no intercept, since liblinear would penalize it."""
    return cr.Problem(cr.LogisticLoss(X, y, intercept=False) + lam * cr.L1())


def least_squares(X, y):
    return cr.Problem(cr.SquaredLoss(X, y))


def isotonic(X, y):
    rising = cr.Linear(np.diff(X, axis=0), lower=0)
    return cr.Problem(cr.SquaredLoss(X, y, intercept=False), [rising])


def poisson(X, y, lam):
    return cr.Problem(cr.PoissonLoss(X, y) + lam * cr.L2())


def quantile(X, y):
    return cr.Problem(cr.QuantileLoss(X, y, quantile=0.75))


def multinomial(X, y, lam):
    return cr.Problem(cr.MultinomialLoss(X, y) + lam * cr.L2())


def group_lasso(X, y, lam):
    groups = np.arange(X.shape[1]).reshape(-1, 5).tolist()
    return cr.Problem(cr.SquaredLoss(X, y) + lam * cr.GroupNorm(groups))


def total_variation(X, y, lam):
    rows = sparse.csr_array(X)
    differences = rows[1:] - rows[:-1]
    return cr.Problem(cr.SquaredLoss(X, y, intercept=False) + lam * cr.L1(operator=differences))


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


def validated(loss):
    def run(X, y, _, folds):
        solution = cr.cross_validate(loss(X, y), cr.L2(), folds=folds).solution
        assert solution.status == "exact"
        return np.append(solution.coef, solution.intercept)

    return run


def validated_lasso(X, y, lams, folds):
    solution = cr.cross_validate(cr.SquaredLoss(X, y), cr.L1(), lams=lams, folds=folds).solution
    assert solution.status == "exact"
    return np.append(solution.coef, solution.intercept)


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
