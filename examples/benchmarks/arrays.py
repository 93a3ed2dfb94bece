"""The data of the benchmark problems. Each function takes a shape, and gives X, y and any λ."""

import numpy as np
from scipy import sparse
from scipy.special import expit

import cvxreg as cr
from cvxreg.study.grids import choose_grid
from cvxreg.study.named_forms import NamedForms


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
        (rows, columns), density=density, random_state=rng, data_sampler=rng.standard_normal
    )
    X = sparse.csc_matrix(X)
    y = X[:, :30] @ np.full(30, 3.0) + 0.1 * rng.normal(size=rows)
    return X, y, 0.2 * lam_max(X, y)


def ridge_data(rows, columns):
    return *correlated(rows, columns, 100), 10.0


def wide_logistic_data(rows, columns):
    return *logistic_data(rows, columns)[:2], 1e-2


def with_column(value):
    """Logistic data whose last column holds one value."""

    def data(rows, columns):
        X, y, lam = logistic_data(rows, columns - 1)
        return np.c_[X, np.full(rows, value)], y, lam

    return data


def word_counts(rows, columns):
    """Documents of 100 words by Zipf's law, and a score. Rare words give zero and twin columns."""
    rng, length = np.random.default_rng(0), 100
    frequency = 1 / np.arange(1, columns + 1)
    words = rng.choice(columns, rows * length, p=frequency / frequency.sum())
    documents = np.repeat(np.arange(rows), length)
    X = sparse.csr_matrix((np.ones(len(words)), (documents, words)), shape=(rows, columns))
    score = X @ rng.normal(size=columns)
    return X, 3 * (score - score.mean()) / score.std()


def words_ridge_data(rows, columns):
    X, score = word_counts(rows, columns)
    return X, score + np.random.default_rng(1).normal(size=rows), 10.0


def words_logistic_data(lam):
    def data(rows, columns):
        X, score = word_counts(rows, columns)
        return X, (np.random.default_rng(1).uniform(size=rows) < expit(score)) * 1.0, lam

    return data


def dummies_data(rows, columns):
    """Two factors with a column for every level, so each set adds up to the intercept's column."""
    rng, few = np.random.default_rng(0), max(2, columns // 16)
    X = np.hstack([np.eye(k)[rng.permutation(rows) % k] for k in (columns - few, few)])
    return X, X @ rng.normal(size=columns) + rng.normal(size=rows)


def isotonic_data(_, columns):
    noise = np.random.default_rng(0).normal(size=columns)
    return np.eye(columns), np.linspace(0, 3, columns) + noise


def monomials_data(rows, columns):
    from sklearn.datasets import load_diabetes

    x, y = load_diabetes(return_X_y=True, scaled=False)
    return np.asarray(cr.polynomial_features(x, 3))[:rows, :columns], y[:rows], 1.0


def counts_data(rows, columns):
    X, score = correlated(rows, columns, 10, noise=0)
    return X, np.random.default_rng(1).poisson(np.exp(score / 6)) * 1.0, 1e-4


def heavy_tailed_data(rows, columns):
    X, score = correlated(rows, columns, columns, noise=0)
    return X, score + np.random.default_rng(1).standard_t(2, size=rows)


def all_digits_data(rows, columns):
    from sklearn.datasets import load_digits

    X, digit = load_digits(return_X_y=True)
    return X[:rows, :columns], digit[:rows], 1e-3


def groups_data(rows, columns):
    """Groups of five columns, of which a fortieth matter."""
    X, noise = correlated(rows, columns, 0)
    used = max(5, columns // 40)
    y = X[:, :used] @ np.random.default_rng(1).normal(size=used) + noise
    pulls = 2 * np.linalg.norm((X.T @ (y - y.mean())).reshape(-1, 5), axis=1)
    return X, y, 0.1 * pulls.max()


def steps_data(_, columns):
    rng = np.random.default_rng(0)
    y = np.repeat(rng.normal(size=10), columns // 10) + 0.3 * rng.normal(size=columns)
    return sparse.eye_array(columns, format="csc"), y, 5.0


def for_validation(loss, X, y):
    """With `cross_validate`'s default grid, for the peer, and a fold for each row."""
    grid = choose_grid(NamedForms(cr.Problem(loss(X, y)), cr.L2()), None, None, None, 50)
    folds = np.random.default_rng(0).permutation(len(y)) % 5
    return X, y, np.array(grid.values, dtype=float), folds


def spectra_data(rows, columns):
    """Mixtures of eight broad peaks, with little noise. y is the amount of one."""
    rng, wavelengths = np.random.default_rng(0), np.linspace(0, 1, columns)
    peaks = np.exp(-(((wavelengths - rng.uniform(size=(8, 1))) / 0.1) ** 2))
    amounts = rng.uniform(size=(rows, 8))
    X = amounts @ peaks + 1e-4 * rng.normal(size=(rows, columns))
    return for_validation(cr.SquaredLoss, X, amounts[:, 0] + 0.01 * rng.normal(size=rows))


def digits_data(rows, columns):
    from sklearn.datasets import load_digits

    X, digit = load_digits(return_X_y=True)
    kept = np.flatnonzero((digit == 3) | (digit == 8))[:rows]
    return for_validation(cr.LogisticLoss, X[kept, :columns], (digit[kept] == 8) * 1.0)


def cancer_data(rows, columns):
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return for_validation(cr.LogisticLoss, X[:rows, :columns], y[:rows] * 1.0)
