"""The mathematics of each atom: its formula, its domain, and the quadratic that lies below it.

These files import from `arithmetic` alone, and all of their code is trusted.
"""

from .base import Formula
from .exp import Exp
from .log_sum_exp import LogSumExp
from .logistic import Logistic
from .norm import Norm
from .piecewise import Piecewise
from .quad_form import QuadForm

#: By their names in a proof file.
FORMULAS: dict[str, type[Formula]] = {
    kind.name: kind for kind in (Piecewise, Exp, Logistic, LogSumExp, Norm, QuadForm)
}
