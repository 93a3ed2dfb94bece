"""The start of a solve: CVXPY, on a smaller and better scaled instance of the same problem."""

from __future__ import annotations

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import linalg, sparse

from ..arithmetic.balls import Field
from ..arithmetic.float_bounds import ldexp
from ..arithmetic.rounding import Floats, Integers
from ..cvxpy_solvers import QuietProblem
from ..errors import InputError
from ..limits.deadline import seconds_left
from ..limits.fill import fills_in
from ..limits.memory import has_room
from ..program.atoms.piecewise import SQUARE
from ..program.atoms.quad_form import triangle
from ..program.form import COST, Form
from ..program.formula import Formula
from ..proof.reach import placed, places_of
from . import kinks
from .follower import widened
from .scales import Scales

DEFAULT_SOLVER = "CLARABEL"
#: CVXPY gets no more of a data matrix than about so many entries, and of all matrices.
_SAMPLE, _MOST = 1500, 200_000
#: Dense rows of a smooth atom, which Newton's method needs no start for, cost it no more than this.
_MOST_WORK = 4e6
#: Nor does it get the Gram matrix of more columns than this.
_WIDEST = 240
#: For each entry, CVXPY and its solver need about so many bytes.
_BYTES = 2000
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
        "CLARABEL": {
            "max_iter": 100,
            "tol_gap_abs": 1e-14,
            "tol_gap_rel": 1e-12,
            "tol_feas": 1e-11,
        },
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


class _Table(NamedTuple):
    """Σ weights·h(matrix·x − levels), in the variables of the instance."""

    formula: Formula
    matrix: Any
    levels: Floats
    weights: Floats
    owners: Integers
    #: The block, its rows, and the powers of two by which those are divided.
    source: tuple[int, Integers, Integers] | None = None


class Start(NamedTuple):
    point: Floats
    #: Whether CVXPY had every row that has a kink. If so, these are its slopes and multipliers.
    is_whole: bool
    slopes: list[Any]
    multipliers: Floats
    #: Whether a variable that is at its kink is exactly there.
    is_sharp: bool


def cvxpy_start(form: Form, scales: Scales, moving: Any, solver: str) -> Start | None:
    """CVXPY's answer in the `moving` variables, whatever its status, with zero for the others."""
    if not scales.is_tame or not moving.any() or (found := _tables(form, scales, moving)) is None:
        return None
    (tables, is_whole), x = found, cp.Variable(int(moving.sum()))
    if not has_room(_BYTES * sum(table.matrix.size for table in tables)):
        return None
    costs, squares, totals, links = [], [], cp.Constant(np.zeros(form.functions)), {}
    # A kink of one variable needs no dual, unless other rows share its force.
    is_linked = form.is_constraint.any() or any(
        b.formula.has_kink and not b.rows.is_lone for b in form.blocks
    )
    for place, (formula, matrix, levels, weights, owners, _) in enumerate(tables):
        if formula.is_square and not owners.any():
            squares.append((matrix * (roots := np.sqrt(weights))[:, None], levels * roots))
            continue
        m, runs = (
            matrix @ x + -levels if levels.any() else matrix @ x,
            slice(None, None, formula.length),
        )
        if formula.is_constraint:
            links[place] = formula.expression(m)
            continue
        if formula.has_kink and is_linked and is_whole:
            links[place] = m == (m := cp.Variable(len(levels)))
        heights = formula.expression(m)
        heights = heights if heights.ndim == 1 else cp.reshape(heights, (-1,), order="F")
        if not owners.any():
            costs.append(weights[runs] @ heights)
        else:
            at = owners[runs], np.arange(len(owners) // formula.length)
            summing = sparse.csr_array((weights[runs], at), (form.functions, len(at[1])))
            totals += summing @ heights
    if squares:
        costs.append(_sum_of_squares(x, squares, is_linked))
    cost = sum(costs[1:], costs[0]) if costs else 0 * x[0]
    limits = [totals[np.flatnonzero(form.is_constraint)] <= 0] if form.is_constraint.any() else []
    problem = cp.Problem(
        cp.Minimize(cost + totals[COST] if limits else cost), [*links.values(), *limits]
    )
    if not is_answered(problem, solver) or not (np.abs(x.value) < 2.0**80).all():
        return None

    point, multipliers = np.zeros(form.size), np.eye(1, form.functions)[0]
    point[moving] = np.ldexp(x.value, scales.variables[moving])
    if any(table.source is None for table in tables) and not all(
        b.formula.degree for b in form.cost
    ):
        point = _drawn_back(form, point)
    wider = None if moving.all() else widened(form, point)
    multipliers[form.is_constraint] = _dual(limits[0]) if limits else 0
    slopes = [np.zeros(block.count) if block.formula.has_kink else None for block in form.blocks]
    for place, link in links.items():
        formula, _, _, weights, owners, (k, index, _) = tables[place]  # type: ignore[misc]
        side = -formula.pieces[0].side if formula.is_constraint and formula.pieces else 1
        slopes[k][index] = np.nan_to_num(side * _dual(link) / (weights * multipliers[owners]))  # type: ignore[index]
    multipliers = np.ldexp(multipliers, scales.functions[COST] - scales.functions)
    return Start(
        point if wider is None else wider, is_whole, slopes, multipliers, wider is not None
    )


def _sum_of_squares(x: cp.Variable, squares: list[Any], needs_duals: bool) -> cp.Expression:
    """In one piece, since CVXPY takes about as long for each as a small problem takes to prove."""
    matrices, targets = zip(*squares, strict=True)
    is_dense, levels = not any(map(sparse.issparse, matrices)), np.concatenate(targets)
    if is_dense and x.size <= (40 if needs_duals else _WIDEST):
        stacked = np.vstack(matrices)
        if not needs_duals and len(stacked) >= x.size:
            # This is quicker still. It keeps half the digits, and Newton's method finds the rest.
            return cp.quad_form(x, stacked.T @ stacked, True) + (-2 * levels @ stacked) @ x
    else:
        stacked = sparse.vstack(list(map(sparse.csr_array, matrices)))
    return cp.sum_squares(stacked @ x + -levels)


def _drawn_back(form: Form, point: Floats) -> Floats:
    """A quadratic model can overshoot an exponential by far, so the point is halved until not."""
    blocks = form.cost
    rates = [block.rows.times(point[block.variables]) for block in blocks]

    def cost(share: float) -> float:
        total = 0.0
        for block, own in zip(blocks, rates, strict=True):
            heights = block.formula.h(own * share - Field.FLOATS.of(block.rows.levels))
            total += heights @ block.weights(Field.FLOATS)[:: block.formula.length]
        return total

    share, at_origin = 1.0, cost(0.0)
    while share > 2.0**-60 and np.isfinite(at_origin) and not cost(share) <= at_origin:
        share /= 2
    return point * share


def _dual(constraint: cp.Constraint) -> Floats:
    value = constraint.dual_value
    return np.zeros(constraint.size) if value is None else np.nan_to_num(np.ravel(value))


def _tables(form: Form, scales: Scales, moving: Any) -> tuple[list[_Table], bool] | None:
    """Tall data give a quadratic model, or a sample of their kinks. None if that is too large."""
    tables, is_whole, places = [], not scales.stiff, places_of(moving)
    for k, block in enumerate(form.blocks):
        columns = np.flatnonzero(moving[block.variables])
        kept = kinks.by_runs(block.rows.have(moving[block.variables]), block.formula.length)
        index = np.flatnonzero(kept | (block.owners != COST))
        is_data = block.is_in_cost and not (block.rows.is_lone or block.formula.is_constraint)
        is_data &= block.formula.hessian is None and len(columns) <= min(len(index) / 2, _WIDEST)
        is_large = is_data and len(index) * len(columns) > _SAMPLE
        if is_large and block.formula.has_kink and not block.rows.is_sparse:
            step = max(len(index) // (_SAMPLE // len(columns) + 2 * len(columns)), 1)
            index, is_whole = index.reshape(-1, block.formula.length)[::step].ravel(), step == 1
        is_curved = not (block.formula.has_kink or block.formula.is_linear)
        if block.formula.edges and (
            is_large or len(index) > (60 if block.formula.is_conic else _SAMPLE)
        ):
            return None  # It has no quadratic model at zero.
        if is_data and is_curved and len(columns) and (is_large or block.formula.is_square):
            tables.append(_model(scales, k, columns, places))
        elif not block.rows.is_sparse and (
            len(index) * len(columns) > _MOST
            or (
                is_curved and len(index) * len(columns) * min(len(index), len(columns)) > _MOST_WORK
            )
        ):
            return None
        elif (
            is_curved
            and not block.formula.degree
            and len(index) > _SAMPLE
            and not block.rows.is_lone
        ):
            return None  # Each row would be a cone.
        elif len(index):
            tables.append(_table(scales, k, index, columns, places))
    if sum(table.matrix.size for table in tables) > _MOST or fills_in(t.matrix for t in tables):
        return None
    return tables, is_whole


def _table(scales: Scales, k: int, index: Integers, columns: Integers, places: Integers) -> _Table:
    """These rows of block k, near 1 where the atom allows that. A sample weighs as much as all."""
    block, sizes = scales.form.blocks[k], scales.rows[k][index]
    formula, variables = block.formula, block.variables[columns]
    is_scalable = formula.degree and not (formula.softness and len(formula.pieces) == 2)
    units = (sizes if formula.is_constraint else 0 * sizes + sizes.max()) * bool(is_scalable)
    weights = block.weights(Field.FLOATS)[index] * (
        block.count // len(index)
        if block.is_in_cost and not (block.rows.is_lone or formula.is_constraint)
        else 1
    )
    weights = np.ldexp(weights, units * formula.degree - scales.functions[block.owners[index]])
    matrix = block.rows.scaled_columns(columns)
    matrix = matrix if len(index) == block.count else matrix[index]
    matrix = matrix * np.ldexp(
        1.0, block.rows.matrix.exponents[columns] + scales.variables[variables] - units[0]
    )
    if formula.is_constraint:
        matrix = matrix * np.ldexp(1.0, units[0] - units)[:, None]
    matrix = placed(matrix, np.ones(len(columns)), places[variables], int(places.max()) + 1)
    levels = np.ldexp(Field.FLOATS.of(block.rows.levels)[index], -units)
    return _Table(formula, matrix, levels, weights, block.owners[index], (k, index, units))


def _model(scales: Scales, k: int, columns: Integers, places: Integers) -> _Table:
    """The quadratic model of block k at zero, but for a constant, as the squares of a triangle."""
    block = scales.form.blocks[k]
    formula, variables = block.formula, block.variables[columns]
    weights = ldexp(block.weights(Field.FLOATS), -scales.functions[COST])
    m = -Field.FLOATS.of(block.rows.levels)
    if formula.softness:
        curvature = 1 / float(formula.softness)
    else:
        curvature = formula.curvature(m := np.clip(m, -5, 5))[0]  # type: ignore[index]
    units = np.ldexp(1.0, block.rows.matrix.exponents[columns] + scales.variables[variables])
    is_plain = block.rows.offsets is None and not block.rows.is_sparse
    if formula.softness and is_plain and len(columns) == block.rows.width:
        # The matrix's last column is the levels, so one Gram matrix has the gradient too.
        gram = block.rows.products.gram(np.append(columns, block.rows.width), weights * curvature)
        gram, gradient = gram[:-1, :-1], -np.ldexp(gram[-1, :-1], block.rows.matrix.exponents[-1])
    else:
        gram = block.rows.products.gram(columns, weights * curvature)
        slopes = m * curvature if formula.softness else formula.slope(m)
        gradient = (weights * slopes) @ block.rows.scaled_columns(columns)
    root, gradient = (
        triangle(np.nan_to_num(gram * units * units[:, None]) / 2),
        np.nan_to_num(gradient * units),
    )
    levels = linalg.lstsq(root.T, -gradient / 2, lapack_driver="gelsy")[0]
    matrix = placed(root, np.ones(len(columns)), places[variables], int(places.max()) + 1)
    return _Table(SQUARE, matrix, levels, np.ones(len(root)), np.zeros(len(root), dtype=int))
