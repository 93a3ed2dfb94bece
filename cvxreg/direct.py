"""Prove a `cvxpy.Problem`, as its user wrote it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution
from scipy.sparse.linalg import ArpackError

from .answer import Answer, dual_values, float_at_least, refusing, solving, why_bounded
from .arithmetic.real import Undecided, closest
from .display import listing
from .errors import InfeasibleError, InputError, NoMinimizerError, NotCertifiedError
from .program.leaves import value_of
from .program.reading import Reading, read
from .program.rule import described, text_of
from .proof.feasibility import Contradiction
from .proof.recession import Descending
from .result import Result, entry_names
from .solver.attempts import Unproved, prove
from .solver.start import solver_name


def solve(
    problem: cp.Problem, *, solver: str | None = None, time_limit: float | None = None
) -> Result:
    """Prove a CVXPY problem, and set its status and value, and its variables' and dual values.

    Each value is the float nearest the true one. Of many minimizers it is the one of least norm.
    `solver` names the CVXPY solver for the start; the answer does not depend on it. `time_limit`
    is in seconds.

    Raises `InfeasibleError` or `NoMinimizerError` where it proves that there is no answer,
    `NotCertifiedError` where it can prove nothing, and `InputError` for a problem that it cannot
    read. It then sets nothing.
    """
    with solving(time_limit), refusing():
        answer = answer_of(problem, solver)
        duals = dual_values(answer.reading, answer.proved)
    result = answer.closed()
    primal = {variable.id: np.array(result[variable]) for variable in problem.variables()}
    dual: dict[int, Any] = {}
    for constraint, values in zip(problem.constraints, duals, strict=True):
        value = values.reshape(constraint.shape) if constraint.shape else float(values[0])
        dual[constraint.id] = dual.get(constraint.id, 0.0) + value  # It may be listed twice.
    # `problem.unpack` would also evaluate the objective in floats, which rounds and can fail.
    for variable in problem.variables():
        variable.save_value(primal[variable.id])
    for constraint in problem.constraints:
        constraint.save_dual_value(dual[constraint.id])
    problem._value, problem._status = result.objective, cp.OPTIMAL
    problem._solution = Solution(cp.OPTIMAL, result.objective, primal, dual, {})
    return result


def answer_of(
    problem: cp.Problem,
    solver: str | None,
    *,
    reading: Reading | None = None,
    budgets: Sequence[int] | None = None,
    greatest: bool = False,
) -> Answer:
    """`solve` with nothing set, inside `solving`. `budgets` are constraints whose λ is wanted."""
    name, reading = solver_name(solver), reading or checked_reading(problem)
    if budgets is None:
        budgets = curved if len(curved := curved_inequalities(problem)) == 1 else []
    budgets = [reading.condition_of(k) for k in budgets if reading.has_condition(k)]
    variables = problem.variables()
    count = sum(variable.size for variable in variables)
    try:
        proved = prove(reading.program, name, None, budgets, greatest)
    except Contradiction as found:
        raise _infeasible(found, reading) from None
    except Descending as found:
        raise _no_optimum(found, problem) from None
    except Unproved as stop:
        raise NotCertifiedError(
            str(stop), None if stop.point is None else stop.point[:count]
        ) from None
    value = -proved.value if isinstance(problem.objective, cp.Maximize) else proved.value
    result = Result(
        variables,
        proved.floats[:count].copy(),
        objective=closest(value),
        status=proved.status,
        error_bound=proved.error_bound,
        reason=why_bounded(proved, [*entry_names(variables), "the dual value"]),
        unique=proved.unique,
    )
    return Answer(problem, result, reading, proved, proved.value, budgets)


def curved_inequalities(problem: cp.Problem) -> list[int]:
    """The places of the scalar constraints that are not affine."""
    return [
        k
        for k, each in enumerate(problem.constraints)
        if each.size == 1 and not all(arg.is_affine() for arg in each.args)
    ]


def checked_reading(problem: Any) -> Reading:
    if not isinstance(problem, cp.Problem):
        hint = "; call its own solve()" if hasattr(problem, "to_cvxpy") else ""
        raise InputError(f"problem must be a cvxpy.Problem, not a {type(problem).__name__}{hint}")
    if not any(variable.size for variable in problem.variables()):
        raise InputError("the problem has no variable")
    for parameter in problem.parameters():
        if value_of(parameter) is None:
            raise InputError(f"the Parameter {parameter.name()} has no value")
    parts = {"the objective": problem.objective}
    parts |= {f"constraints[{k}]": each for k, each in enumerate(problem.constraints)}
    for title, part in parts.items():
        try:
            if not part.is_dcp():
                raise InputError(f"the problem is not DCP: {title} {_why_not_dcp(part)}")
        except ArpackError:
            raise InputError(
                f"CVXPY cannot tell if {title} is DCP; give its quad_form assume_PSD=True"
            ) from None
    try:
        return read(problem)
    except Undecided:
        raise NotCertifiedError("no answer is proved: two constants cannot be told apart") from None


def _why_not_dcp(part: Any) -> str:
    node = part
    while (inner := next((arg for arg in node.args if not arg.is_dcp()), None)) is not None:
        node = inner
    if node is part:
        return f"has the wrong curvature: {text_of(part)}"
    return f"is neither convex nor concave by CVXPY's rules at {described(node)}"


def _infeasible(found: Contradiction, reading: Reading) -> InfeasibleError:
    problem, budget = (
        reading.problem,
        None if found.budget is None else reading.owners[found.budget],
    )
    owners = [budget, *(reading.owners[i] for i in found.conditions)]
    owners += [reading.limit_owners.get(limit) for limit in found.limits]
    places = sorted({owner.constraint for owner in owners if owner is not None})
    texts = [f"constraints[{k}] ({text_of(problem.constraints[k])})" for k in places]
    names = entry_names(problem.variables())
    declared = [names[j] for j, side in found.limits if (j, side) not in reading.limit_owners]
    texts += (
        [f"the declared bounds of {listing(list(dict.fromkeys(declared)))}"] if declared else []
    )
    message, least = f"no point satisfies {listing(texts, ' together with ')}", None
    if budget is not None and found.shortfall is not None:
        constraint = problem.constraints[budget.constraint]
        if constraint.size == 1 and len(constraint.args) == 2 and constraint.args[1].is_constant():
            least = float_at_least(reading.reader.number(constraint.args[1]) + found.shortfall)
            message += (
                f"; the least feasible limit in constraints[{budget.constraint}] is {least!r}"
            )
    return InfeasibleError(message, tuple(problem.constraints[k] for k in places), least)


def _no_optimum(found: Descending, problem: cp.Problem) -> NoMinimizerError:
    pairs = zip(entry_names(problem.variables()), found.direction, strict=False)
    along = listing([name for name, step in pairs if step])
    kind, moves = (
        ("maximizer", "rises")
        if isinstance(problem.objective, cp.Maximize)
        else ("minimizer", "falls")
    )
    cause = "is unbounded" if found.is_unbounded else "is not attained"
    return NoMinimizerError(
        f"there is no {kind}: the optimal value {cause}, as the objective {moves} for ever along a "
        f"direction in {along}. Add a penalty or a constraint that stops it"
    )
