"""log(1 + exp(m))."""

import cvxpy as cp

from ..arguments import elementwise
from ..formulas.logistic import Logistic
from ..rule import Rule

RULES: dict[type, Rule] = {
    cp.logistic: lambda node, reader: elementwise(Logistic(), reader.affine(node))
}
