"""One atom a file: its formula, and the `RULES` that read its CVXPY nodes.

The piecewise linear and quadratic atoms share one formula, and each gives it three numbers.

An atom may import `arithmetic` and the tools for rules in `program`, but not the reader itself.
"""

from ..context import Rule
from ..formula import Formula
from . import (
    entropy,
    exp,
    huber,
    kink,
    log,
    log_sum_exp,
    logistic,
    maximum,
    norm,
    perspective,
    piecewise,
    power,
    power_mean,
    quad_form,
    scaled,
    sorting,
    xexp,
)

_FILES = (
    *(entropy, exp, huber, kink, log, log_sum_exp, logistic, maximum, norm, perspective),
    *(piecewise, power, power_mean, quad_form, scaled, sorting, xexp),
)

#: A rule is found by a node's exact class, since a subclass may mean something else.
RULES: dict[type, Rule] = {
    kind: rule for file in _FILES for kind, rule in getattr(file, "RULES", {}).items()
}
#: By their names in a proof file.
FORMULAS: dict[str, type[Formula]] = {
    kind.name: kind
    for file in _FILES
    for kind in vars(file).values()
    if isinstance(kind, type) and issubclass(kind, Formula) and "name" in vars(kind)
}
