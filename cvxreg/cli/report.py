"""What `fit` and `compare` say about a problem and its solution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..display import counted, quoted_list

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..problem import Problem
    from ..solution import Solution


def _targets(loss: Loss) -> list[str]:
    """The command's losses keep their recipe with their columns' names."""
    from ..inputs.columns import design_of

    return list(map(str, design_of(loss.names).responses))


def data_line(loss: Loss) -> str:
    size = f"{counted(loss.n_columns, 'column')}, {counted(loss.n_rows, 'row')}"
    line = f"{quoted_list(_targets(loss))} from {size}"
    if loss.classes not in (None, (0, 1)) and loss.classes and not loss.layout.row_names:
        line += f"; y is 1 for {loss.classes[1]!r} and 0 for {loss.classes[0]!r}"
    return f"fit         {line}"


def title(loss: Loss) -> str:
    """What a picture is of."""
    return f"{', '.join(_targets(loss))} by the {loss.kind} loss"


def restraints(problem: Problem) -> str:
    """In brief, for a picture."""
    terms = [f"{float(x.lam):g}·{x.regularizer.formula()}" for x in problem.penalties]
    parts = [f"penalty {' + '.join(terms)}"] if terms else []
    parts += [f"budget {x.regularizer.formula()} ≤ {float(x.C):g}" for x in problem.budgets]
    if others := len(problem.constraints) - len(problem.budgets):
        parts.append(counted(others, "constraint"))
    return ", ".join(parts) or "no penalty or constraint"


def as_json(problem: Problem, solution: Solution) -> dict[str, Any]:
    return {
        "problem": problem.formula(),
        "status": solution.status,
        "coef": solution.coef_by_name,
        "intercept": solution.intercept,
        "objective": solution.objective,
        "lam": solution.lam,
        "multipliers": [each._asdict() for each in solution._multipliers()],
        "unique": solution.unique,
        "error_bound": solution.error_bound,
        "reason": solution.reason,
    }


def data_as_json(loss: Loss) -> dict[str, Any]:
    first, *others = _targets(loss)
    return {
        "target": [first, *others] if others else first,
        "rows": loss.n_rows,
        "loss": loss.kind,
        "classes": loss.classes,
    }
