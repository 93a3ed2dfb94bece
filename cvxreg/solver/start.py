"""The start of every solve: CVXPY, on a smaller and better scaled instance of the same problem."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb
from scipy import linalg, sparse

from ..arithmetic.deadline import seconds_left
from ..arithmetic.rounding import Floats, ball_power_of_two
from ..backends import QuietProblem
from ..errors import InputError
from ..program.atom import Rows
from ..program.exponential import Exponential
from ..program.piecewise import Piecewise
from ..program.program import Program
from ..proof.hints import Estimate
from .fields import working_in
from .scaled import Scaled, ScaledTerm

DEFAULT_SOLVER = "CLARABEL"
#: An exponential loss with more entries than this goes to CVXPY as a quadratic model.
_LARGEST_CONIC = 2000
#: A start is taken to be good to this, relative to its largest entry.
_NEAR = 1e-6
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


def cvxpy_start(program: Program, solver: str, effort: int = 1) -> Estimate | None:
    """CVXPY's answer, whatever its status, or None. `effort` multiplies `_LARGEST_CONIC`."""
    with working_in(53) as field, np.errstate(all="ignore"):
        scaled = Scaled(program, field, Estimate())
        try:
            instance = _Instance(scaled, effort)
        except (ValueError, ArithmeticError):  # The numbers may span more than floats do.
            return None
        return instance.estimate() if is_answered(instance.problem, solver) else None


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


def within(x: cp.Variable, lower: Floats, upper: Floats) -> list[cp.Constraint]:
    is_fixed = lower == upper
    constraints = [x[is_fixed] == lower[is_fixed]] if is_fixed.any() else []
    for side, limit in ((-1, lower), (1, upper)):
        if (kept := np.isfinite(limit) & ~is_fixed).any():
            constraints.append(side * (x[kept] - limit[kept]) <= 0)
    return constraints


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


class _Instance:
    """The scaled program in CVXPY. A penalty stays a penalty, and a budget a budget."""

    def __init__(self, scaled: Scaled, effort: int) -> None:
        self.scaled, self.x, self._effort = scaled, cp.Variable(scaled.size), effort
        #: Each constraint, with the conditions that it holds and the sign of their multipliers.
        self._rows: list[tuple[cp.Constraint, Any, int]] = []
        self._norms: list[tuple[ScaledTerm, cp.Constraint]] = []
        self._is_piecewise = any(isinstance(term.atom, Piecewise) for term in scaled.terms)
        terms: dict[int | None, list[ScaledTerm]] = {}
        for term in scaled.terms:
            terms.setdefault(term.row, []).append(term)

        low, high, x = scaled.row_lower, scaled.row_upper, self.x
        self._linear = linear = ~(scaled.is_ball | scaled.is_curved | scaled.rows[1].any(axis=1))
        for i in np.flatnonzero(~linear).tolist():
            self._rows.append(
                (self._function(scaled.rows[:, i], terms.get(i, [])) <= high[i], [i], 1)
            )
        for side, limit, kept in (
            (0, high, low == high),
            (1, high, low != high),
            (-1, low, low != high),
        ):
            if len(index := np.flatnonzero(linear & kept & np.isfinite(limit))):
                excess = sparse.csr_array(scaled.rows[0][index]) @ x - limit[index]
                self._rows.append((side * excess <= 0 if side else excess == 0, index, side or 1))
        cost = self._function(scaled.cost, terms.get(None, []))
        constraints = [row[0] for row in self._rows] + [link for _, link in self._norms]
        constraints += within(x, scaled.lower, scaled.upper)
        self.problem = cp.Problem(cp.Minimize(cost), constraints)

    def _function(self, weights: Floats, terms: list[ScaledTerm]) -> Any:
        (linear, absolute, square), x = weights, self.x
        parts = [self._term(term) for term in terms]
        if linear.any() or not (parts or weights.any()):
            parts.append(linear @ x)
        if (kept := absolute > 0).any():
            parts.append(absolute[kept] @ cp.abs(x if kept.all() else x[kept]))
        if square.any():
            parts.append(cp.sum_squares(cp.multiply(np.sqrt(square), x)))
        return sum(parts[1:], parts[0])

    def _term(self, term: ScaledTerm) -> Any:
        atom = term.atom
        if not atom.size:
            return term.factor * atom.float_value(np.zeros(0))
        x = self.x if np.array_equal(term.index, np.arange(self.x.size)) else self.x[term.index]

        def rows(matrix: Any, offset: int = 0) -> Any:
            if sparse.issparse(matrix):
                levels = np.ldexp(matrix[:, [-1]].toarray()[:, 0], offset)
                return sparse.csr_array(matrix[:, :-1] * term.scales) @ x - levels
            block = matrix[:, :-1] * term.scales
            block = sparse.csr_array(block) if np.count_nonzero(block) < block.size / 4 else block
            return block @ x - np.ldexp(matrix[:, -1], offset)

        is_tall = atom.rows > atom.size + 1 or not atom.has_rows
        if atom.is_quadratic and is_tall:
            return cp.sum_squares(rows(_triangle(atom.float_gram * term.factor)))
        is_large = atom.rows * atom.size > _LARGEST_CONIC * self._effort and not self._is_piecewise
        if isinstance(atom, Exponential) and is_large and term.row is None:
            return self._quadratic_model(term, rows)
        if not atom.has_apex:
            return term.factor * atom.expression(rows(atom.matrix.scaled, atom.offset))
        if is_tall:
            return term.factor * atom.expression(rows(_triangle(atom.squared.float_gram)))
        values = cp.Variable(atom.rows)  # For the dual, which says how a zero is held.
        self._norms.append((term, rows(atom.matrix.scaled) == values))
        return term.factor * atom.expression(values)

    def _quadratic_model(self, term: ScaledTerm, rows: Any) -> Any:
        """At zero, but for a constant."""
        gradient, hessian = term.atom.float_derivatives(np.zeros(term.atom.size))
        triangle = _triangle(hessian * (term.factor / 2))
        target = np.linalg.lstsq(triangle.T, -gradient * (term.factor / 2))[0]
        return cp.sum_squares(rows(np.c_[triangle, target]))

    def estimate(self) -> Estimate:
        scaled, x = self.scaled, np.array(self.x.value, dtype=float)
        multipliers = np.zeros(len(scaled.row_units))
        for constraint, index, side in self._rows:
            if constraint.dual_value is not None:
                multipliers[index] = side * np.ravel(constraint.dual_value)
        if not (np.isfinite(x).all() and np.isfinite(multipliers).all()):
            return Estimate()
        duals = {term.atom.data: link.dual_value for term, link in self._norms}
        apexes: dict[Rows, list[arb]] = {}
        for term in scaled.terms:
            if term.atom.has_apex and term.is_tiny(x, _NEAR):
                dual = duals.get(term.atom.data)
                unit = ball_power_of_two(scaled.objective_unit - term.atom.unit)
                pull = np.zeros(term.atom.rows) if dual is None else np.ravel(dual)
                apexes[term.atom.data] = [arb(xi) * unit for xi in pull.tolist()]
        found = scaled.to_estimate(*self._snapped(x, multipliers))
        return Estimate(found.point, found.multipliers, apexes)

    def _snapped(self, x: Floats, multipliers: Floats) -> tuple[Floats, Floats]:
        """Interior-point methods stop just short of kinks and limits. Snapping saves steps."""
        scaled, near = self.scaled, _NEAR * np.abs(x).max()
        free = np.ones(len(x), dtype=bool)
        for stop in (np.where(scaled.has_kink, 0, np.inf), scaled.lower, scaled.upper):
            close = np.abs(x - stop) < near
            x, free = np.where(close, stop, x), free & ~close
        limits = np.where(multipliers < 0, scaled.row_lower, scaled.row_upper)
        gaps = limits - scaled.rows[0] @ x
        is_idle = (
            self._linear
            & (np.abs(gaps) > np.abs(multipliers))
            & (scaled.row_lower < scaled.row_upper)
        )
        if (tight := self._linear & ~is_idle & np.isfinite(gaps)).any() and free.any():
            block = scaled.rows[0][np.ix_(tight, free)]
            move = linalg.lstsq(block, gaps[tight], cond=1e-10, lapack_driver="gelsy")[0]
            x[free] += move if np.abs(move).max() < 1000 * near else 0
        return x, np.where(is_idle, 0.0, multipliers)


def _triangle(gram: Floats) -> Floats:
    """R with RᵀR = gram. Pivoted Cholesky stops at the numerical rank, so it may be singular."""
    factor, order, rank, _ = linalg.lapack.dpstrf(gram)
    return np.triu(factor)[: max(rank, 1), np.argsort(order)]
