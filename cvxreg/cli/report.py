"""What `fit` and `compare` say about a problem and its solution."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .output import counted, number, quoted

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..problem import Problem
    from ..solution import Solution

INTERCEPT = "(intercept)"
UNIQUE = {True: "yes", False: "no", None: "not decided"}


class Multiplier(NamedTuple):
    kind: str
    constraint: str
    multiplier: float


def data_line(loss: Loss, target: str) -> str:
    line = (
        f"{quoted(target)} from {counted(loss.n_columns, 'column')}, {counted(loss.n_rows, 'row')}"
    )
    if loss.classes is not None and loss.classes != (0, 1):
        line += f"; y is 1 for {loss.classes[1]!r} and 0 for {loss.classes[0]!r}"
    return line


def coefficient_rows(loss: Loss, *solutions: Solution) -> list[list[Any]]:
    """Position, name, and a value for each solution."""
    rows: list[list[Any]] = [
        [j, name, *(float(each.coef[j]) for each in solutions)] for j, name in enumerate(loss.names)
    ]
    if loss.intercept:
        rows.insert(0, [None, INTERCEPT, *(each.intercept for each in solutions)])
    return rows


def multipliers(problem: Problem, solution: Solution) -> Iterator[Multiplier]:
    """One for each budget, each row of a Linear, each zero, and each bound that binds."""
    from ..model.constraints import Bounds, Budget, Linear, Zero, between_text

    names = problem.loss.names
    for constraint, values in zip(problem.constraints, solution.multipliers, strict=True):
        if values is None:
            continue
        if isinstance(constraint, Budget):
            pairs = [(constraint.formula(names), values)]
        elif isinstance(constraint, Linear):
            pairs = list(zip(constraint.row_formulas(names), values, strict=True))
        else:
            if isinstance(constraint, Zero):
                forces = dict(zip(constraint.positions(names), values, strict=True))
                limits: Any = dict.fromkeys(forces, (0, 0))
            else:
                assert isinstance(constraint, Bounds)
                limits = constraint.pairs(names)
                forces = {j: force for j, force in enumerate(values) if force}
            pairs = [(between_text(f"θ[{names[j]}]", *limits[j]), f) for j, f in forces.items()]
        for text, value in pairs:
            yield Multiplier(constraint.kind, text, float(value))


def what_is_proved(solution: Solution) -> str:
    if solution.status == "exact":
        numbers = "the coefficients" if solution.lam is None else "the coefficients and λ"
        return f"exact: {numbers} are proved to be the nearest float64 to the true values"
    return (
        f"bounded: each coefficient is proved to be within {number(solution.error_bound)} "
        f"of its true value ({solution.reason})"
    )


def uniqueness(problem: Problem, solution: Solution) -> str:
    if solution.unique:
        return "yes"
    rule = "least norm"
    if not problem.is_convex:
        rule = "the fewest non-zeros, then the first columns, then least norm"
    return f"{UNIQUE[solution.unique]}; this minimizer has {rule}"


def as_json(problem: Problem, solution: Solution) -> dict[str, Any]:
    return {
        "problem": str(problem),
        "status": solution.status,
        "coef": dict(zip(solution.names, solution.coef, strict=True)),
        "intercept": solution.intercept,
        "objective": solution.objective,
        "lam": solution.lam,
        "multipliers": [each._asdict() for each in multipliers(problem, solution)],
        "unique": solution.unique,
        "error_bound": solution.error_bound,
        "reason": solution.reason,
    }


def data_as_json(loss: Loss, target: str) -> dict[str, Any]:
    return {"target": target, "rows": loss.n_rows, "loss": loss.kind, "classes": loss.classes}
