"""A named regularizer in its two forms, with the rest of a `Problem` held fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arithmetic.real import EFFORTS, Number, Real, closest, sign, simplify
from ..arithmetic.rounding import ZERO, rational
from ..errors import InputError
from ..inputs.numbers import plain
from ..model.constraints import Budget, Constraint, Zero
from ..model.losses.base import Loss
from ..model.regularizers.base import Regularizer
from ..model.regularizers.l0 import L0
from ..model.regularizers.mix import Mix
from ..model.terms import Penalties, Penalty
from ..problem import Problem
from ..program.function import Function
from ..program.program import Program
from ..solving.unrounded_answer import Answer
from .both_forms import BothForms
from .ridge_span import ridge_span


class _UnroundedBudget(Budget):
    """r(θ) ≤ C for a C that may be irrational, such as a sum of standard deviations."""

    def __init__(self, regularizer: Regularizer | Mix, C: Number) -> None:
        self.regularizer = regularizer
        self.exact_C = simplify(C, EFFORTS - 1)
        self.C = closest(self.exact_C)


@dataclass(frozen=True)
class NamedForms(BothForms):
    rest: Problem
    r: Regularizer | Mix

    @staticmethod
    def of(rest: Problem, r: Any, solver: str | None, time_limit: Any) -> NamedForms:
        if isinstance(r, Penalties) and len(r.penalties) > 1:
            r = Mix(r)
        if isinstance(r, type) and issubclass(r, Regularizer):
            raise InputError(f"r is the class {r.__name__}; call it, as in {r.__name__}()")
        if not isinstance(r, Regularizer | Mix):
            raise InputError(
                "r must be a regularizer without its number, such as L1(), or a mix such as "
                f"0.5 * L1() + 0.25 * L2(), not {r!r}"
            )
        forms = NamedForms(rest, r, solver=solver, time_limit=time_limit)
        _ = forms.function, forms.counted  # Weights of the wrong length are reported now.
        return forms

    @property
    def loss(self) -> Loss:
        return self.rest.loss

    @cached_property
    def function(self) -> Function:
        """r, as it is read."""
        return self.loss.read(self.r)

    @cached_property
    def counted(self) -> list[int]:
        """The columns that L0 counts, if r or the rest has it."""
        return self.r.counted(self.loss.names) if isinstance(self.r, L0) else self.rest.l0_columns

    @cached_property
    def ridge_span(self) -> tuple[float, float]:
        return ridge_span(self.loss, self.function)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "function"}

    @property
    def r_is_quadratic(self) -> bool:
        """Whether r is a sum of squares, which shrinks a fit and selects nothing."""
        r = self.function
        return r.is_curved and not r.absolute and all(t.atom.is_quadratic for t in r.terms)

    @property
    def _r_is_centred_at_zero(self) -> bool:
        """Then r is 0 at θ = 0, and where it is positive it rises along the ray from there."""
        return not self.function.linear and _is_zero_at_origin(self.function)

    @property
    def r_can_vanish(self) -> bool:
        """True only if the constraints allow r(θ) = 0."""
        if not (self.rest.constraints or isinstance(self.r, Mix)):
            return True
        program = self.rest.program
        return (
            self._r_is_centred_at_zero
            and all(map(program.allows_zero, range(program.size)))
            and all(
                _is_zero_at_origin(each.function)
                and (each.lower is None or sign(each.lower) <= 0)
                and (each.upper is None or sign(each.upper) >= 0)
                for each in program.constraints
            )
        )

    @property
    def has_no_flat_stretch(self) -> bool:
        """True where no kink or limit can hold the fit: its slope along θ then determines λ."""
        cost = self.rest.program.cost
        formulas = [term.atom.formula for term in cost.terms]
        return (
            not cost.absolute
            and not any(formula.pieces or formula.has_kink for formula in formulas)
            and self._r_is_centred_at_zero
            and self.only_holds_zeros
        )

    @property
    def only_holds_zeros(self) -> bool:
        """Whether there is no constraint but `Zero`."""
        return all(isinstance(each, Zero) for each in self.rest.constraints)

    def without_l0(self, *more: Constraint) -> NamedForms:
        """With only the convex part of the rest, and any `more` constraints."""
        if self.rest.is_convex and not more:
            return self
        return replace(self, rest=self.rest._without_l0(*more))

    def on(self, loss: Loss, factor: Any = 1) -> NamedForms:
        """The same on other data, with the other penalties times a factor."""
        penalties = (each * factor for each in self.rest.penalties)
        return replace(self, rest=self.rest._replace(loss, penalties))

    def penalized(self, lam: Any) -> Problem:
        return Problem(self.rest.objective + self.r * lam, self.rest.constraints)

    def constrained(self, C: Any) -> Problem:
        budget = _UnroundedBudget(self.r, C) if isinstance(C, Real) else self.r <= C
        return Problem(self.rest.objective, (*self.rest.constraints, budget))

    def _options(self, problem: Problem, near: Answer | None) -> dict[str, Any]:
        return {"near": None if near is None else near.floats.tolist()}

    def _read_r(self, problem: Problem) -> tuple[Function, Any]:
        return self.function, None

    def _minimizing_r(self) -> Program:
        return replace(self.rest.program, cost=self.function)

    def r_value(self, solved: Answer) -> Number:
        return super().r_value(solved) if self.r.is_convex else rational(len(self.selected(solved)))

    def selected(self, solved: Answer) -> list[int]:
        """The columns of the support that L0 counts."""
        return np.intersect1d(support(solved), self.counted).tolist()


def split_named(
    problem: Any, r: Any, solver: str | None = None, time_limit: Any = None
) -> tuple[NamedForms, Any, Any]:
    """The forms of r; and its C or its λ, of which the other is None."""
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem must be a Problem, such as Problem(loss, [L2() <= C]), not {problem!r}"
        )
    if not (r is None or isinstance(r, Regularizer | Budget | Penalty)):
        raise InputError(f"r must be one of the problem's regularizers, such as L1(), not {r!r}")
    terms: list[Budget | Penalty] = [*problem.penalties, *problem.budgets]
    if not terms:
        raise InputError("the problem has no penalty or budget to compare; add lam * r or r <= C")

    def is_meant(term: Budget | Penalty) -> bool:
        if r is None or isinstance(r, Regularizer):
            return r is None or term.regularizer == r
        return type(term) is type(r) and term.regularizer == r.regularizer

    chosen = [term for term in terms if is_meant(term)]
    listed = ", ".join(map(repr, chosen or terms))
    if not chosen:
        raise InputError(f"r is {r!r}, but the problem has only {listed}")
    first = chosen[0]
    if any(term.regularizer != first.regularizer for term in chosen):
        raise InputError(
            f"the problem has several regularizers ({listed}); say which to compare, as in "
            f"r={first.regularizer!r}"
        )
    if any(type(term) is not type(first) for term in chosen):
        raise InputError(
            f"the problem has both a penalty and a budget ({listed}); pass one of the two as r"
        )
    rest = problem._replace(
        penalties=[p for p in problem.penalties if p not in chosen],
        constraints=[c for c in problem.constraints if c not in chosen],
    )
    forms = NamedForms.of(rest, first.regularizer, solver, time_limit)
    if budgets := [term.C for term in chosen if isinstance(term, Budget)]:
        return forms, min(budgets), None
    return forms, None, plain(sum((p.exact_lam for p in problem.penalties if p in chosen), ZERO))


def _is_zero_at_origin(function: Function) -> bool:
    """For a function of regularizers, whose atoms are all zero where their rows are."""
    return function.constant == 0 and not any(term.atom.has_offset for term in function.terms)


def support(solved: Answer) -> list[int]:
    """The columns with a non-zero. One too small for a float counts, where that can be proved."""
    layout = solved.problem.loss.layout
    is_non_zero = solved.is_non_zero(layout.n_coefficients)
    return np.flatnonzero(is_non_zero.reshape(layout.n_rows, -1).any(axis=0)).tolist()
