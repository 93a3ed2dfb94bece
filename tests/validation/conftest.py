import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest

import cvxreg as cr

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "validation"


@pytest.fixture
def example(monkeypatch):
    """Import a script of examples/validation."""
    monkeypatch.syspath_prepend(EXAMPLES)

    def load(name):
        spec = importlib.util.spec_from_file_location(f"example_{name}", EXAMPLES / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture
def H():
    """Least squares gives (3, -2, 0.5) and 10."""
    X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    return cr.SquaredLoss(X, [11.5, 14.5, 4.5, 9.5])


@pytest.fixture
def data():
    """X with unequal scales and means away from zero, y, labels and sample weights."""
    rng = np.random.default_rng(5)
    Z = rng.normal(size=(50, 4))
    signal = Z @ [1.0, -1.0, 0.0, 0.6]
    X = (Z + np.array([1, -0.5, 0.5, 0.8])) * [2, 0.6, 1, 1.5]
    labels = (signal + 0.7 + rng.logistic(size=50) > 0) * 1.0
    return X, 2 * signal + 4 + rng.normal(size=50), labels, rng.uniform(0.3, 3, 50)
