"""Read a CVXPY expression exactly, node by node.

Neither CVXPY's canonicalization nor the `value` of a compound constant is used: both round.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.transforms.indicator import indicator

from ..arithmetic import vectors
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import simplify
from ..limits.deadline import check_time_for
from . import affine, atoms
from .combination import CONSTANT, VARIABLES, Combination, Entries
from .constants import OutsideDomain
from .context import Context, common_sign
from .function import Function
from .leaves import exact_value_of
from .nodes import indices, refusal
from .values import value_at

_RULES = affine.RULES | atoms.RULES
_KNOWN = (
    "square, quad_form, quad_over_lin, power, sqrt, inv_pos, abs, pos, neg, maximum, minimum, max, "
    "min, cummax, sum_largest, dotsort, huber, exp, xexp, logistic, log_sum_exp, log, log1p, entr, "
    "rel_entr, kl_div, geo_mean, the norms of vectors, and those that CVXPY builds from these"
)


class Reader(Context):
    """Numbers the entries of `variables` in turn, and after them any variables that it adds."""

    def __init__(self, variables: Sequence[cp.Variable]) -> None:
        super().__init__()
        self.firsts: dict[int, int] = {}
        for variable in variables:
            self.firsts[variable.id] = self.size
            self.size += variable.size
        #: The constraints inside each `indicator`.
        self.implied: list[cp.Constraint] = []
        self._values: dict[int, tuple[Any, Combination]] = {}

    def fork(self) -> Reader:
        """A reader that goes on from here, and shares the terms that are read so far."""
        other = copy.copy(self)
        other.definitions, other._values = dict(self.definitions), dict(self._values)
        other.domains, other.implied = list(self.domains), list(self.implied)
        return other

    def value(self, node: Any, shape: tuple[int, ...] | None = None) -> Combination:
        if id(node) not in self._values:
            self._values[id(node)] = node, self._read(node)  # Kept alive, so that ids differ.
        value = self._values[id(node)][1]
        if shape is None or shape == node.shape or value.size == 1 == np.prod(shape):
            return value
        try:
            origins = np.broadcast_to(indices(node.shape), shape).ravel()
        except ValueError:
            raise refusal(node, "its shape has changed since it was used") from None
        return self.shared(value, len(origins) // max(value.size, 1)).take(origins)

    def _read(self, node: Any) -> Combination:
        check_time_for(len(self._values))
        if isinstance(node, cp.Variable):
            return Combination.of(VARIABLES, node.size, self.firsts[node.id])
        if isinstance(node, cp.Constant | cp.Parameter):
            return _flattened(exact_value_of(node), node.size)
        if isinstance(node, indicator):
            self.implied += node.args
            return Combination(1, {})
        if not node.size:
            return Combination(0, {})
        if type(node) not in _RULES:
            raise refusal(node, f"the atoms that it knows are {_KNOWN}")
        if type(node) not in affine.RULES and not node.args[0].size:
            if type(node) in (cp.max, cp.min, cp.log_sum_exp) or not node.is_atom_convex():
                raise refusal(node, "its argument is empty")
            return Combination(node.size, {})  # Any other is a sum or a norm.
        try:
            value = _RULES[type(node)](node, self)
        except OutsideDomain:
            raise refusal(node, "a constant is outside its domain") from None
        if value.size != node.size:
            raise refusal(node, "its shape is not the one that its arguments give")
        value = self._folded(node, value) if node.is_constant() else self.settled(value)
        # Without added variables or dropped absolute values, what was read is the tree itself.
        if self._misjudged is not None and (self._uses_signs or self.definitions):
            raise refusal(
                self._misjudged,
                "CVXPY takes it for a sign that it may not have, so the problem may not be convex. "
                "If it is a constant, give it as a number",
            )
        return value

    def _folded(self, node: Any, value: Combination) -> Combination:
        """A constant node, as plain numbers."""
        value = value.expanded()
        if value.tidy.keys() - {CONSTANT}:
            functions = list(self.functions(value))
            if any(function.support for function in functions):
                raise refusal(
                    node, "it is a constant that is not known exactly; give it as a number"
                )
            exact = (simplify(value_at(f, []), 0) if f.terms else f.constant for f in functions)
            value = Combination.constant(vectors.vector(exact))
        if value.tidy and (node.is_nonneg() or node.is_nonpos()):
            side = common_sign(value.tidy[CONSTANT].values)
            if (side < 1 and node.is_nonneg()) or (side > -1 and node.is_nonpos()):
                self.misjudged(node)
        return value

    def function(self, node: Any) -> Function:
        """A scalar node as a function."""
        (function,) = self.functions(self.value(node))
        return function


def _flattened(value: Any, size: int) -> Combination:
    if isinstance(value, np.ndarray):
        return Combination.constant(value.ravel())
    matrix = (
        value
        if isinstance(value, ExactMatrix)
        else ExactMatrix.stack([value.reshape(-1, value.shape[-1])])
    )
    rows, columns, values = matrix.non_zeros()
    return Combination(
        size, {CONSTANT: Entries(rows * matrix.shape[1] + columns, 0 * rows, values)}
    )
