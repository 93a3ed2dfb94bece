"""What a term is given to write its CVXPY expression with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import cvxpy as cp

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import Number
from ..arithmetic.vectors import vector
from ..program.leaves import ExactConstant, StandIn


class Variables(NamedTuple):
    #: A vector; or a matrix with a row for each class or target, and then an intercept for each.
    coef: cp.Expression
    intercept: cp.Expression | None
    #: With L0: 1 where a column's coefficients may be non-zero.
    selected: cp.Variable | None = None
    #: False if the expression is only to be read, so that its constants need no floats.
    is_literal: bool = True

    @property
    def rows(self) -> list[Variables]:
        """One for each row of `coef`, with a vector and a scalar intercept."""
        if self.coef.ndim == 1:
            return [self]
        b = self.intercept
        return [
            self._replace(coef=self.coef[k], intercept=None if b is None else b[k])
            for k in range(self.coef.shape[0])
        ]

    def constant(self, exact: ExactMatrix | Any) -> cp.Expression:
        """A leaf that holds an array's exact numbers."""
        return ExactConstant(exact) if self.is_literal else StandIn(exact)

    def vector(self, numbers: Iterable[Number]) -> cp.Expression:
        return self.constant(vector(numbers))

    def number(self, number: Number) -> cp.Expression:
        return self.constant(vector([number]).reshape(()))


def total(terms: Iterable[cp.Expression]) -> cp.Expression:
    """Their sum, without the 0 that `sum` starts from."""
    first, *others = terms
    return sum(others, first)


class Measure(Protocol):
    """What a penalty or a budget knows of its regularizer."""

    kind: str
    is_convex: bool

    def expression(self, variables: Variables, loss: Any) -> cp.Expression: ...

    def formula(self) -> str: ...

    def arguments(self) -> dict[str, Any]: ...
