"""exp(m)."""

import cvxpy as cp

from ..arguments import elementwise
from ..formulas.exp import Exp
from ..rule import Rule

RULES: dict[type, Rule] = {cp.exp: lambda node, reader: elementwise(Exp(), reader.affine(node))}
