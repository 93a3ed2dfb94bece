"""Regularized regression, written in CVXPY and proved to the last bit."""

import lazy_loader

# So that `cvxreg --help` does not wait for CVXPY.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `import *` must not need the extras.
__all__ = [name for name in _names if name not in ("estimators", "forms", "plots", "validation")]
