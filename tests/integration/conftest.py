import cvxpy as cp
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Orthogonal columns. With `target`, least squares gives (3, -2, 0.5) and intercept 10."""
    return pd.DataFrame([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], columns=list("abc"))


@pytest.fixture
def target():
    return [11.5, 14.5, 4.5, 9.5]


@pytest.fixture(scope="session")
def draw_noisy():
    """For fixtures that outlive a test, and so cannot use `noisy`."""

    def draw():
        rng = np.random.default_rng(5)
        X = rng.normal(size=(30, 4)) * [1, 10, 0.1, 3] + [0, 5, 1, -2]
        y = X @ [2, -0.3, 0, 0.5] + rng.normal(size=30)
        return pd.DataFrame(X, columns=["age", "bmi", "bp", "dose"]), y

    return draw


@pytest.fixture
def noisy(draw_noisy):
    """A frame with unequal scales and means, and a target."""
    return draw_noisy()


@pytest.fixture
def solver_calls(monkeypatch):
    """Grows by one for each call of a CVXPY solver."""
    calls, solve = [], cp.Problem.solve

    def counting(*args, **kwargs):
        calls.append(args)
        return solve(*args, **kwargs)

    monkeypatch.setattr(cp.Problem, "solve", counting)
    return calls
