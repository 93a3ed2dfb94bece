"""The Euclidean norm."""

from __future__ import annotations

from typing import Any

import numpy as np
from cvxpy.atoms.pnorm import Pnorm, PnormApprox

from ...arithmetic import vectors
from ...arithmetic.rounding import Integers
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from ..arguments import rational_only, term_of
from ..combination import Combination, Outputs
from ..formulas.norm import Norm
from ..function import Function
from ..rule import Context, Rule, groups_of, refusal
from .kink import absolute_argument
from .square import squares


def _read(node: Any, reader: Context) -> Combination:
    if node.original_p != 2:  # As it was stated: CVXPY solves with a nearby fraction.
        raise refusal(node, f"its p is {node.original_p}, and only 1, 2 and inf are known")
    groups = groups_of(node)
    if groups.shape[1] == 1:
        return absolute_argument(node, reader).totals(groups)
    if node.is_constant():
        entries = vectors.objects(rational_only(reader.constant(node.args[0])))[groups]
        return Combination.constant(vectors.vector(square_roots((entries * entries).sum(axis=1))))
    argument = reader.affine(node)

    def weighted(places: Integers, weights: Exact) -> Function:
        ones = np.ones(groups.shape[1])
        return Function.sum(
            term_of(Norm(len(group)), argument.take(group), ones).times(weight)
            for group, weight in zip(groups[places], vectors.numbers(weights), strict=True)
        )

    return Combination.of(Outputs(weighted, lambda: squares(argument).totals(groups)), node.size)


RULES: dict[type, Rule] = {Pnorm: _read, PnormApprox: _read}
