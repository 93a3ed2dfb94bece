"""The benchmark problems as a CVXPY user writes them, for `cr.solve`."""

import cvxpy as cp
import numpy as np

import cvxreg as cr


def ridge(margins, y, lam, coef):
    return cp.sum_squares(margins - y) + lam * cp.sum_squares(coef)


def lasso(margins, y, lam, coef):
    return cp.sum_squares(margins - y) + lam * cp.norm1(coef)


def logistic(margins, y, lam, coef):
    loss = cp.sum(cp.logistic(margins) - cp.multiply(y, margins)) / len(y)
    return loss + lam * cp.sum_squares(coef)


class Proved:
    """A contender whose problem is built off the clock: that time is CVXPY's, whoever solves."""

    def __init__(self, objective):
        self.objective = objective

    def prepare(self, X, y, lam):
        coef, intercept = cp.Variable(X.shape[1]), cp.Variable()
        objective = self.objective(X @ coef + intercept, y, lam, coef)
        return cp.Problem(cp.Minimize(objective)), coef, intercept

    def __call__(self, problem, coef, intercept):
        result = cr.solve(problem)
        assert result.status == "exact"
        return np.append(result[coef], result[intercept])
