import numpy as np
import pytest

import cvxreg as cr


@pytest.fixture
def orthogonal():
    """Least squares gives (3, -2, 0.5) and the intercept 10. Each column's sum of squares is 4."""
    X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    return cr.SquaredLoss(X, [11.5, 14.5, 4.5, 9.5])


@pytest.fixture
def noisy():
    """A loss of either kind, on four columns of unequal scales and means."""

    def make(kind="squared", rows=30, seed=0, **options):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 4)) * [1, 3, 0.5, 2] + [0, 1, -2, 0]
        y = X @ [1, -0.4, 0.5, 0] + 2 + rng.normal(scale=1.5, size=rows)
        if kind == "squared":
            return cr.SquaredLoss(X, y, **options)
        return cr.LogisticLoss(X, np.where(y > np.median(y), "yes", "no"), **options)

    return make


@pytest.fixture
def pyplot():
    module = pytest.importorskip("matplotlib.pyplot")
    yield module
    module.close("all")
