"""Small problems with known answers, and a naive solver in fractions."""

from fractions import Fraction

import numpy as np

import cvxreg as cr

#: Orthogonal columns. Least squares gives (3, -2, 0.5) and an intercept of 10.
H_X = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
H_Y = np.array([11.5, 14.5, 4.5, 9.5])
H = cr.SquaredLoss(H_X, H_Y)
#: Two groups with odds 1:3 and 3:1.
G = cr.LogisticLoss([0, 0, 0, 0, 1, 1, 1, 1], [1, 0, 0, 0, 1, 1, 1, 0])
SEPARABLE = cr.LogisticLoss([-2, -1, 1, 2], [0, 0, 1, 1])


def polynomial(rows, low, high, seed=0):
    """Columns 1, x, ..., x^10 and a noisy degree-10 target."""
    rng = np.random.default_rng(seed)
    X = cr.polynomial_features(rng.uniform(low, high, rows), 10, bias=True)
    return X, X @ rng.normal(size=11) + rng.normal(size=rows)


def linear_data(rows, columns, seed=0, signal=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 1
    return X, X[:, :signal].sum(axis=1) + rng.normal(size=rows)


def fractions(array):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(array).astype(object))


def solve_in_fractions(matrix, vector):
    rows = [[*row, entry] for row, entry in zip(matrix, vector, strict=True)]
    for k in range(len(rows)):
        swap = next(i for i in range(k, len(rows)) if rows[i][k])
        rows[k], rows[swap] = rows[swap], rows[k]
        pivot = [entry / rows[k][k] for entry in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return np.array([row[-1] for row in rows], dtype=object)


def ridge_in_fractions(X, y, lam=0):
    X, y = fractions(X), fractions(y)
    ridge = np.diag([Fraction(lam)] * X.shape[1])
    return solve_in_fractions(X.T @ X + ridge, X.T @ y)


def floats(values):
    return [float(value) for value in values]


def bits(solution):
    return solution.coef.tobytes(), solution.intercept, solution.lam, solution.status
