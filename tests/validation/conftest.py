import importlib.util
import os
import runpy
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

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


@pytest.fixture(scope="session")
def r():
    """One R process for all the tests, since it takes a second to load glmnet."""
    script = runpy.run_path(EXAMPLES / "call_r.py")
    caller = SimpleNamespace(fit=script["fit"], version=cache(script["version"]), folder=EXAMPLES)
    if caller.version("glmnet") is None:
        pytest.skip("R with glmnet and jsonlite is absent")
    return caller


@pytest.fixture
def skglm(monkeypatch):
    """As plain Python, since compiling takes minutes and these fits take none."""
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    library = pytest.importorskip("skglm")
    if sys.modules["numba"].config.DISABLE_JIT:
        for module in (library.penalties.separable, library.penalties.block_separable):
            monkeypatch.setattr(module, "bool_", np.bool_, raising=False)
    return library


@pytest.fixture(scope="session")
def H():
    """Least squares gives (3, -2, 0.5) and 10."""
    X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    return cr.SquaredLoss(X, [11.5, 14.5, 4.5, 9.5])


@pytest.fixture
def data():
    """X with unequal scales and means away from zero, y, labels and sample weights."""
    return drawn()


@pytest.fixture(scope="session")
def squared():
    """The squared loss of `data`."""
    return cr.SquaredLoss(*drawn()[:2])


@pytest.fixture(scope="session")
def shared():
    """Gives one `Problem` for equal terms, so that tests share its solves, as many answers do."""
    known = cache(lambda loss, terms: cr.Problem(sum((lam * r for lam, r in terms), loss)))

    def problem(objective):
        terms = ((each.lam, each.regularizer) for each in getattr(objective, "penalties", ()))
        return known(getattr(objective, "loss", objective), tuple(terms))

    return problem


def drawn():
    rng = np.random.default_rng(5)
    Z = rng.normal(size=(50, 4))
    signal = Z @ [1.0, -1.0, 0.0, 0.6]
    X = (Z + np.array([1, -0.5, 0.5, 0.8])) * [2, 0.6, 1, 1.5]
    labels = (signal + 0.7 + rng.logistic(size=50) > 0) * 1.0
    return X, 2 * signal + 4 + rng.normal(size=50), labels, rng.uniform(0.3, 3, 50)


@pytest.fixture
def targets(data):
    """The same X, with a y for each kind of loss."""
    X, y, labels, w = data
    rng = np.random.default_rng(6)
    mean, other = np.exp((y - y.mean()) / 5 + 1), X @ [0.5, 1, 0, -1] + rng.normal(size=50)
    classes = np.digitize(y + 3 * rng.normal(size=50), [2.5, 5.5])
    return {
        "X": X,
        "w": w,
        "offset": rng.uniform(-0.5, 0.5, 50),
        "squared": y,
        "several": np.column_stack([y, other]),
        "logistic": labels,
        "words": np.where(labels, "yes", "no"),
        "tags": np.column_stack([labels, other > 0]).astype(int),
        "multinomial": np.array(list("abc"))[classes],
        "binomial": rng.binomial(5, mean / (3 + mean)) / 5,
        "poisson": rng.poisson(mean) * 1.0,
        "gamma": rng.gamma(4, mean / 4),
    }
