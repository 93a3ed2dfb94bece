"""Regularized regression, written in CVXPY and proved to the last bit.

`solve` proves a `cvxpy.Problem`. `Problem` states one in named terms, such as `SquaredLoss` and
`L1`. `compare`, `path` and `cross_validate` study a penalty or a budget, and `check` judges the
answer of another program. Start with docs/tutorial.md; docs/source.md is a map of this package.

Examples
--------
>>> import cvxreg as cr
>>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
>>> cr.Problem(loss + 4 * cr.L1()).solve().coef
array([1., 0.])
"""

import lazy_loader

from .migrations import register_former_modules

register_former_modules()

# So that `cvxreg --help` does not wait for CVXPY.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `import *` must not need the extras.
__all__ = [name for name in _names if name not in ("estimators", "forms", "plots", "validation")]
