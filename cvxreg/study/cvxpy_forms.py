"""An expression of a `cvxpy.Problem` in its two forms, with the rest of the problem held fixed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression

from ..arithmetic.real import Number, Real, is_plain_zero, sign, total
from ..arithmetic.rounding import ONE, rational
from ..arithmetic.vectors import vector
from ..errors import InputError
from ..inputs.numbers import plain
from ..program.atoms.power import reciprocal
from ..program.function import Function
from ..program.leaves import ExactConstant
from ..program.nodes import text_of
from ..program.program import Program
from ..program.reader import Reader
from ..solving.cvxpy_names import checked_reading, curved_inequalities
from ..solving.unrounded_answer import Answer
from .both_forms import BothForms

Summand = tuple[Number, cp.Expression]


@dataclass(frozen=True)
class CvxpyForms(BothForms):
    """`cost` is to be minimized, and negated if the problem is a maximization."""

    r: cp.Expression
    cost: cp.Expression
    constraints: list[cp.Constraint]
    is_maximization: bool

    def _problem(self, cost: cp.Expression, *more: cp.Constraint) -> cp.Problem:
        goal = cp.Maximize(-cost) if self.is_maximization else cp.Minimize(cost)
        return cp.Problem(goal, [*self.constraints, *more])

    def penalized(self, lam: Any) -> cp.Problem:
        return self._problem(self.cost + _constant(lam) * self.r)

    def constrained(self, C: Any) -> cp.Problem:
        return self._problem(self.cost, self.r <= _constant(C))

    def _options(self, problem: cp.Problem, near: Answer | None) -> dict[str, Any]:
        # CVXPY may order the variables of the two forms differently, so `near` is of no use.
        return {"budgets": range(len(self.constraints), len(problem.constraints))}

    def _read_r(self, problem: cp.Problem) -> tuple[Function, Any]:
        reader = Reader(problem.variables())
        return reader.function(self.r), reader.definitions

    def _minimizing_r(self) -> Program:
        return checked_reading(cp.Problem(cp.Minimize(self.r), self.constraints)).program


def split_cvxpy(
    problem: cp.Problem, r: Any, solver: str | None, time_limit: float | None
) -> tuple[CvxpyForms, Any, Any]:
    """The forms of r; and its C or its λ, of which the other is None."""
    reader = checked_reading(problem).reader
    if r is None and len(curved := curved_inequalities(problem)) == 1:
        r = _as_budget(problem.constraints[curved[0]])[0]
    if not isinstance(r, cp.Expression) or not r.is_scalar() or not r.is_convex() or r.is_affine():
        raise InputError(
            "r must be the convex scalar expression that the problem holds as r <= C or as "
            f"lam * r, such as cp.sum_squares(theta), not {r if r is None else text_of(r)}"
        )
    is_maximization = isinstance(problem.objective, cp.Maximize)
    summands = list(_summands(problem.objective.expr, -ONE if is_maximization else ONE, reader))
    lam, rest = _take_out(list(_summands(r, ONE, reader)), summands)
    budgets = [each for each in problem.constraints if _is_budget(each, r, reader)]
    if (lam is None) == (not budgets):
        cause = (
            "both as a penalty and as a budget" if budgets else "neither as r <= C nor as lam * r"
        )
        raise InputError(f"the problem holds r = {text_of(r)} {cause}")
    numbers: list[Any] = [reader.number(_as_budget(each)[1]) for each in budgets] or [lam]
    if any(isinstance(number, Real) for number in numbers):
        raise InputError("λ or C is not rational; give it as a float")
    terms = [node if factor == 1 else _constant(factor) * node for factor, node in rest]
    forms = CvxpyForms(
        r=r,
        cost=sum(terms[1:], terms[0]) if terms else cp.Constant(0),
        constraints=[each for each in problem.constraints if not any(each is b for b in budgets)],
        is_maximization=is_maximization,
        solver=solver,
        time_limit=time_limit,
    )
    given = plain(min(numbers))
    return (forms, given, None) if budgets else (forms, None, given)


def _as_budget(constraint: Any) -> tuple[cp.Expression, Any]:
    """r and C. A floor under a concave expression, such as an entropy, bounds minus that."""
    low, high = constraint.args[0], constraint.args[-1]
    return (-high, -low) if low.is_constant() else (low, high)


def _is_budget(constraint: cp.Constraint, r: cp.Expression, reader: Reader) -> bool:
    if type(constraint) is not cp.constraints.Inequality or constraint.size > 1:
        return False
    own, limit = _as_budget(constraint)
    first, second = (list(_summands(each, ONE, reader)) for each in (own, r))
    return (
        limit.is_constant()
        and len(first) == len(second)
        and all(
            not sign(a - b) and _same(x, y) for (a, x), (b, y) in zip(first, second, strict=True)
        )
    )


def _constant(number: Any) -> cp.Constant:
    exact = number if isinstance(number, Real) else rational(number)
    return ExactConstant(vector([exact]).reshape(()))


def _summands(node: cp.Expression, factor: Number, reader: Reader) -> Iterator[Summand]:
    """A scalar expression as a sum of multiples of nodes."""
    kind, args = type(node), node.args
    if node.is_constant() or kind not in (AddExpression, NegExpression, multiply, DivExpression):
        yield factor, node
    elif kind is AddExpression:
        for arg in args:
            yield from _summands(arg, factor, reader)
    elif kind is NegExpression:
        yield from _summands(args[0], -factor, reader)
    else:
        inner, scale = args if args[1].is_constant() else args[::-1]
        number: Any = reader.number(scale)
        yield from _summands(
            inner, factor * (number if kind is multiply else reciprocal(number)), reader
        )


def _take_out(
    wanted: list[Summand], summands: list[Summand]
) -> tuple[Number | None, list[Summand]]:
    """The multiple of r that the summands hold, or None; and the others."""
    wanted = [(factor, node) for factor, node in wanted if not is_plain_zero(factor)]
    rest, ratios = summands, []
    for _, node in wanted:
        found = [factor for factor, other in summands if _same(other, node)]
        own = total(factor for factor, other in wanted if _same(other, node))
        if node.is_affine():
            continue
        if not found or isinstance(own, Real):
            return None, summands
        ratios.append(total(found) * (1 / own))
        rest = [pair for pair in rest if not _same(pair[1], node)]
    if not ratios or any(sign(ratio - ratios[0]) for ratio in ratios):
        return None, summands
    # An affine part of r need not be seen: it can be taken from whatever is there.
    return ratios[0], rest + [
        (-ratios[0] * factor, node) for factor, node in wanted if node.is_affine()
    ]


def _same(first: Any, second: Any) -> bool:
    """Whether two trees are alike, node for node."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, cp.Constant):
        if first.shape != second.shape or hasattr(first, "exact"):
            return False
        return not (first.value != second.value).sum()
    if isinstance(first, cp.Expression):
        return bool(first.args) and _same(
            [first.get_data(), first.args], [second.get_data(), second.args]
        )
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    kinds = {np.asarray(each).dtype.kind for each in (first, second)}  # A mask is no index.
    return len(kinds) == 1 and bool(np.array_equal(first, second))
