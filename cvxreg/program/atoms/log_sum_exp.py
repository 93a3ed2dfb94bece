"""log Σₖ exp(mₖ), read as m₀ + log(1 + Σₖ exp(mₖ − m₀)), whose second part is strictly convex."""

from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Integers
from ...arithmetic.vectors import Exact
from ..arguments import term_of
from ..combination import Combination, Outputs
from ..formulas.log_sum_exp import LogSumExp
from ..function import Function
from ..rule import Context, Rule, groups_of


def _read(node: Any, reader: Context) -> Combination:
    argument, groups = reader.affine(node), groups_of(node)
    length = groups.shape[1] - 1

    def weighted(places: Integers, weights: Exact) -> Function:
        chosen, runs = groups[places], np.repeat(np.arange(len(places)), length)
        rows = argument.take(chosen[:, 1:].ravel()) - argument.take(chosen[runs, 0])
        return term_of(LogSumExp(length), rows, weights[runs])

    first = argument.take(groups[:, 0])
    return first + Combination.of(Outputs(weighted), node.size) if length else first


RULES: dict[type, Rule] = {cp.log_sum_exp: _read}
