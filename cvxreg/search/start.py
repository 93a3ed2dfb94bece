"""The start of a solve: CVXPY, on a smaller and better scaled instance of the same problem."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arithmetic.balls import Field
from ..arithmetic.deadline import seconds_left
from ..arithmetic.rounding import Floats
from ..backends import QuietProblem
from ..errors import InputError
from ..program.form import COST, Form
from ..program.formulas.quad_form import triangle
from .scales import Scales
from .systems import dense

DEFAULT_SOLVER = "CLARABEL"
#: CVXPY gets no more of a data matrix than about so many entries, and of all matrices.
_SAMPLE, _MOST = 1500, 100_000
_TIME_OPTIONS = dict.fromkeys(["CLARABEL", "OSQP", "HIGHS"], "time_limit") | {
    "SCS": "time_limit_secs"
}


def solver_name(solver: Any) -> str:
    if solver is None:
        return DEFAULT_SOLVER
    installed = cp.installed_solvers()
    if not isinstance(solver, str) or solver.upper() not in installed:
        raise InputError(f"solver is {solver!r}; the installed ones are {', '.join(installed)}")
    return solver.upper()


def is_answered(problem: cp.Problem, solver: str, **options: Any) -> bool:
    """Solve it, and say whether its variables got values."""
    try:
        QuietProblem(problem.objective, problem.constraints).solve(
            solver=solver, **_effort(solver) | options
        )
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # Rust can panic.
        return False
    return all(variable.value is not None for variable in problem.variables())


def _effort(solver: str) -> dict[str, Any]:
    """Options that keep a solver within the time limit, and from toiling over a mere start."""
    pivots = 20_000
    caps: dict[str, dict[str, Any]] = {
        "CLARABEL": {"max_iter": 100},
        "SCS": {"max_iters": 2000},
        # While it polishes, it loses a Ctrl-C. Some versions print, too.
        "OSQP": {"max_iter": 4000, "polishing": False},
        "HIGHS": {
            "simplex_iteration_limit": pivots,
            "qp_iteration_limit": pivots,
            "ipm_iteration_limit": 100,
        },
        "SCIPY": {"scipy_options": {"method": "highs", "maxiter": pivots}},
        # No count bounds all its branching and cutting. It can lose a Ctrl-C that it has caught.
        "SCIP": {"limits/totalnodes": 1, "limits/time": 5.0, "misc/catchctrlc": False},
    }
    options, seconds = caps.get(solver, {}), max(seconds_left(), 1e-6)  # To SCS, 0 is no limit.
    if solver == "SCIP":
        options["limits/time"] = min(options["limits/time"], seconds)
    elif solver == "SCIPY":
        options["scipy_options"]["time_limit"] = seconds
    elif solver in _TIME_OPTIONS and np.isfinite(seconds):
        options[_TIME_OPTIONS[solver]] = seconds
    return options


def cvxpy_start(form: Form, scales: Scales, moving: Any, solver: str) -> tuple[Floats, bool] | None:
    """CVXPY's answer in the `moving` variables, whatever its status, with zero for the others.

    The second is whether it had all the rows. Tall data give it their Gram matrix, or a sample.
    """
    index, is_whole = np.flatnonzero(moving), True
    if not scales.is_tame or not len(index):
        return None
    x, places = cp.Variable(len(index)), np.cumsum(moving) - 1
    terms, walls, entries = {False: list[Any](), True: list[Any]()}, [], 0
    for k, block in enumerate(form.blocks):
        formula, rows, length = block.formula, block.rows, block.formula.length
        columns = np.flatnonzero(moving[block.variables])
        kept = np.repeat(rows.have(moving[block.variables]).reshape(-1, length).any(axis=1), length)
        kept, share = np.flatnonzero(kept | (block.owners != COST)), 1.0
        is_tall = (
            not (rows.is_lone or rows.is_sparse) and block.is_in_cost and not formula.is_constraint
        )
        is_square = (
            formula.softness
            and not formula.pieces
            and block.is_in_cost
            and len(kept) > 2 * len(columns)
        )
        if is_tall and not is_square and len(kept) * len(columns) > _SAMPLE:
            step = int(len(kept) * len(columns) / max(_SAMPLE, 3 * length * len(columns) ** 2))
            kept, share = kept.reshape(-1, length)[:: max(step, 1)].ravel(), max(step, 1)
            is_whole &= step <= 1
        if not len(kept):
            continue
        if (
            entries := entries
            + (
                len(kept) * len(columns)
                if not (rows.is_sparse or rows.is_lone or is_square)
                else rows.scaled_columns(columns).size
                if rows.is_sparse
                else 0
            )
        ) > _MOST:
            return None
        units = (
            scales.rows[k][kept]
            if formula.is_constraint
            else np.full(len(kept), scales.rows[k].max())
        )
        units = units * bool(formula.degree and not (formula.softness and len(formula.pieces) == 2))
        exponents = rows.matrix.exponents[columns] + scales.variables[block.variables[columns]]
        matrix = rows.scaled_columns(columns)
        matrix = matrix if len(kept) == rows.count else matrix[kept]
        levels = Field.FLOATS.of(rows.levels)[kept]
        weights = block.weights(Field.FLOATS)[kept] * share
        weights = np.ldexp(weights, units * formula.degree - scales.functions[block.owners[kept]])
        if is_square:
            table = (
                np.column_stack(
                    [dense(matrix) * np.ldexp(1.0, exponents - units[0]), np.ldexp(levels, -units)]
                )
                * np.sqrt(weights)[:, None]
            )
            table = triangle(table.T @ table)
            matrix, levels, weights, owners = (
                table[:, :-1],
                table[:, -1],
                np.ones(len(table)),
                np.zeros(len(table), int),
            )
        else:
            matrix = matrix * np.ldexp(1.0, exponents) * np.ldexp(1.0, -units)[:, None]
            levels, owners = np.ldexp(levels, -units), block.owners[kept]
        matrix = sparse.csr_array(matrix)
        matrix = sparse.csr_array(
            (matrix.data, places[block.variables[columns]][matrix.indices], matrix.indptr),
            (matrix.shape[0], len(index)),
        )
        value = formula.expression(matrix @ x - levels)
        if formula.is_constraint:
            walls.append(value)
        elif block.is_in_cost:
            terms[False].append(weights[::length] @ cp.reshape(value, (-1,), order="F"))
        else:
            runs = np.arange(len(weights) // length)
            summing = sparse.csr_array(
                (weights[::length], (owners[::length], runs)), (form.functions, len(runs))
            )
            terms[True].append(summing @ cp.reshape(value, (-1,), order="F"))
    cost = sum(terms[False], 0 * x[0])
    if terms[True]:
        totals = sum(terms[True][1:], terms[True][0])
        cost, walls = cost + totals[COST], [*walls, totals[np.flatnonzero(form.is_constraint)] <= 0]
    if (
        not is_answered(cp.Problem(cp.Minimize(cost), walls), solver)
        or not np.isfinite(x.value).all()
    ):
        return None
    point = np.zeros(form.size)
    point[index] = np.ldexp(x.value, scales.variables[index])
    return point, is_whole
