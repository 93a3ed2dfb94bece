"""One atom a file: the rules that read its CVXPY nodes.

A rule is found by a node's exact class, since a subclass may mean something else.
"""

from ..rule import Rule
from . import exp, huber, kink, log_sum_exp, logistic, maximum, norm, quad_form, square

RULES: dict[type, Rule] = {
    kind: rule
    for atom in (square, quad_form, kink, maximum, huber, exp, logistic, log_sum_exp, norm)
    for kind, rule in atom.RULES.items()
}
