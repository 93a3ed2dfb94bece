"""Regularized regression, written in CVXPY and proved to the last bit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__
from .errors import (
    CvxregError,
    InfeasibleError,
    InputError,
    NoMinimizerError,
    NotCertifiedError,
)

if TYPE_CHECKING:
    from .direct import solve
    from .model.constraints import Bounds, Linear, Zero
    from .model.features import polynomial_features
    from .model.losses.binomial import BinomialLoss
    from .model.losses.gamma import GammaLoss
    from .model.losses.hinge import HingeLoss
    from .model.losses.huber import HuberLoss
    from .model.losses.logistic import LogisticLoss
    from .model.losses.multinomial import MultinomialLoss
    from .model.losses.poisson import PoissonLoss
    from .model.losses.quantile import QuantileLoss
    from .model.losses.squared import SquaredLoss
    from .model.losses.tweedie import TweedieLoss
    from .model.regularizers.group_norm import GroupNorm
    from .model.regularizers.l0 import L0
    from .model.regularizers.l1 import L1
    from .model.regularizers.l2 import L2
    from .model.summary import Summary
    from .problem import Problem
    from .saving.verification import verify
    from .solution import Solution
    from .study.comparison import compare
    from .study.cross_validation import cross_validate
    from .study.paths import path
    from .tables.frames import design_matrix
    from .validation import assert_optimal, check, validate

# Imported on first use, so that `cvxreg --help` does not wait for CVXPY.
_MODULE_OF = {
    "BinomialLoss": "model.losses.binomial",
    "Bounds": "model.constraints",
    "GammaLoss": "model.losses.gamma",
    "GroupNorm": "model.regularizers.group_norm",
    "HingeLoss": "model.losses.hinge",
    "HuberLoss": "model.losses.huber",
    "L0": "model.regularizers.l0",
    "L1": "model.regularizers.l1",
    "L2": "model.regularizers.l2",
    "Linear": "model.constraints",
    "LogisticLoss": "model.losses.logistic",
    "MultinomialLoss": "model.losses.multinomial",
    "PoissonLoss": "model.losses.poisson",
    "Problem": "problem",
    "QuantileLoss": "model.losses.quantile",
    "Solution": "solution",
    "SquaredLoss": "model.losses.squared",
    "Summary": "model.summary",
    "TweedieLoss": "model.losses.tweedie",
    "Zero": "model.constraints",
    "assert_optimal": "validation",
    "check": "validation",
    "compare": "study.comparison",
    "cross_validate": "study.cross_validation",
    "design_matrix": "tables.frames",
    "path": "study.paths",
    "polynomial_features": "model.features",
    "solve": "direct",
    "validate": "validation",
    "verify": "saving.verification",
}

__all__ = [
    "L0",
    "L1",
    "L2",
    "BinomialLoss",
    "Bounds",
    "CvxregError",
    "GammaLoss",
    "GroupNorm",
    "HingeLoss",
    "HuberLoss",
    "InfeasibleError",
    "InputError",
    "Linear",
    "LogisticLoss",
    "MultinomialLoss",
    "NoMinimizerError",
    "NotCertifiedError",
    "PoissonLoss",
    "Problem",
    "QuantileLoss",
    "Solution",
    "SquaredLoss",
    "Summary",
    "TweedieLoss",
    "Zero",
    "__version__",
    "assert_optimal",
    "check",
    "compare",
    "cross_validate",
    "design_matrix",
    "path",
    "polynomial_features",
    "solve",
    "validate",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in ("estimators", "forms", "plots", "validation"):
        return import_module(f".{name}", __name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cvxreg' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
