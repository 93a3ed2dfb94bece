"""What the promise says that a case's answer is."""

import math
from dataclasses import dataclass
from fractions import Fraction

from .convex import Convex
from .fields import EXACT, GaveUp, Irrational, Reals
from .subsets import best_subsets


@dataclass(frozen=True)
class Answer:
    """`outcome` is "solved", "infeasible" or "no minimizer".

    The numbers are fractions: the true values, or hundreds of their bits. `point` holds the
    coefficients and then the intercept.
    """

    outcome: str
    point: list | None = None
    objective: Fraction | None = None
    unique: bool | None = None
    lam: Fraction | float | None = None
    least_budget: Fraction | None = None


def answer(case, effort=1):
    """The answer. `effort` multiplies the precision, where fractions do not suffice."""
    return in_some_field(_answer, case, effort)


def minimizer(case, measured):
    """Any minimizer of a convex case and a regularizer's value there, or None. It is quicker."""

    def solve(field, case):
        fit = Convex(field, case)
        if not fit.feasible or fit.separable_rows:
            return None
        z = fit.any_minimizer
        return fit.expand(z), field.fraction(fit.measure(measured, z))

    return in_some_field(solve, case, 1)


def in_some_field(solve, case, effort):
    try:
        return solve(EXACT, case)
    except Irrational:
        exponents = [0, *(math.frexp(x)[1] for row in (*case.X, case.y) for x in row)]
        bits = effort * (512 + 10 * (max(exponents) - min(exponents)))
    try:
        return solve(Reals(bits), case)
    except GaveUp:
        return solve(Reals(3 * bits), case)


def _answer(field, case):
    budgets = [term for term in case.budgets if term.kind != "l0"]
    if case.has_l0:
        return _best_subset(field, case, budgets)
    fit = Convex(field, case)
    if not fit.feasible:
        least = fit.least_budget(budgets[0]) if len(budgets) == 1 else None
        return Answer("infeasible", least_budget=None if least is None else field.fraction(least))
    if fit.separable_rows:
        return Answer("no minimizer")
    return solved(fit, fit.objective(fit.any_minimizer), fit.unique, budgets)


def _best_subset(field, case, budgets):
    least, tied = best_subsets(field, case)
    if least is None:
        return Answer("infeasible")
    attained = (fit for fit in tied if not fit.separable_rows)
    first = next(attained, None)
    if first is None:
        return Answer("no minimizer")
    point = first.expand(first.least_norm)
    unique = first.unique and all(
        other.unique and other.expand(other.any_minimizer) == point for other in attained
    )
    return solved(first, least, unique, budgets)


def solved(fit, objective, unique, budgets):
    lam = fit.least_multiplier(budgets[0]) if len(budgets) == 1 else None
    if lam is not None and lam != math.inf:
        lam = fit.field.fraction(lam)
    return Answer("solved", fit.expand(fit.least_norm), fit.field.fraction(objective), unique, lam)
