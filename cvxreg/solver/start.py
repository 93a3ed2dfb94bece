"""The start of every solve: CVXPY, on a smaller and better scaled instance of the same problem."""

from __future__ import annotations

import io
import warnings
from contextlib import nullcontext, redirect_stdout
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import linalg

from ..arithmetic.rounding import Floats
from ..errors import CvxregError, InputError
from ..model.constraints import Bounds, Constraint, Linear
from ..model.formulation import formulate
from ..model.losses.base import Loss
from ..model.losses.logistic import LogisticLoss
from ..model.losses.squared import SquaredLoss
from ..model.regularizers.l1 import L1
from ..model.regularizers.l2 import L2
from ..model.terms import Objective
from ..proof.program import Program
from .deadline import seconds_left
from .fields import Breakdown
from .ladder import working_in
from .scaled import Estimate, Scaled

DEFAULT_SOLVER = "CLARABEL"
#: A logistic loss with more entries than this goes to CVXPY as a quadratic model.
_LARGEST_CONIC = 2000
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


def cvxpy_start(program: Program, solver: str) -> Estimate:
    """CVXPY's answer, whatever its status, or nothing if it gives none."""
    with working_in(53) as field, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        scaled = Scaled(program, field, Estimate())
        try:
            objective, constraints, balls = _instance(scaled)
        except (Breakdown, CvxregError, linalg.LinAlgError):
            return Estimate()  # The numbers span more than floats do.
        problem = formulate(objective, constraints)
        try:
            # Some solvers print complaints, which would spoil a command's JSON.
            with nullcontext() if solver == DEFAULT_SOLVER else redirect_stdout(io.StringIO()):
                problem.solve(solver=solver, **_effort(solver))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A solver written in Rust can panic, which is no Exception.
            return Estimate()
        if (value := problem.var_dict["coef"].value) is None:
            return Estimate()
        multipliers = np.zeros(len(program.conditions))
        for i, constraint in zip(balls, problem.constraints, strict=False):
            if constraint.dual_value is not None:
                multipliers[i] = np.ravel(constraint.dual_value)[0]
        return scaled.to_estimate(_snapped(scaled, np.asarray(value, dtype=float)), multipliers)


def _effort(solver: str) -> dict[str, Any]:
    """Options that keep a solver within the time limit, and from toiling over a mere start."""
    options: dict[str, Any] = {"max_iters": 2000} if solver == "SCS" else {}
    if solver in _TIME_OPTIONS and np.isfinite(seconds_left()):
        options[_TIME_OPTIONS[solver]] = max(seconds_left(), 1e-6)  # To SCS, 0 is no limit.
    return options


def _snapped(scaled: Scaled, x: Floats) -> Floats:
    """Interior-point methods stop just short of kinks and limits. Snapping saves steps later."""
    near = 1e-6 * np.abs(x).max()
    x = np.where(scaled.has_kink & (np.abs(x) < near), 0.0, x)
    for limit in (scaled.lower, scaled.upper):
        x = np.where(np.abs(x - limit) < near, limit, x)
    return x


def _instance(scaled: Scaled) -> tuple[Objective, list[Constraint], list[int]]:
    """The scaled problem, in the user's own terms, and the conditions that are its first balls.

    A penalty stays a penalty and a budget stays a budget. The intercept is one more column.
    """
    loss, unit = _loss(scaled)
    objective = Objective(loss, ())
    for regularizer, weights in ((L1, scaled.cost[1]), (L2, scaled.cost[2])):
        if weights.any():
            objective += 1 / unit * regularizer(weights)

    linear, absolute, square = scaled.rows
    balls, diamonds = np.flatnonzero(square.any(axis=1)), np.flatnonzero(absolute.any(axis=1))
    constraints: list[Constraint] = [L2(square[i]) <= scaled.row_upper[i] for i in balls]
    constraints += [L1(absolute[i]) <= scaled.row_upper[i] for i in diamonds]
    if (rows := linear.any(axis=1)).any():
        constraints.append(Linear(linear[rows], scaled.row_lower[rows], scaled.row_upper[rows]))
    if np.isfinite([scaled.lower, scaled.upper]).any():
        constraints.append(Bounds(scaled.lower, scaled.upper))
    return objective, constraints, balls.tolist() if unit == 1 else []


def _loss(scaled: Scaled) -> tuple[Loss, float]:
    """A loss for CVXPY, and the factor that takes it to the scaled one."""
    smooth, scales = scaled.loss, scaled.loss_scales
    assert smooth is not None
    if smooth.sides is not None and smooth.rows * smooth.size <= _LARGEST_CONIC:
        X, weights = smooth.matrix.scaled[:, :-1] * scales, smooth.data.float_weights
        loss = LogisticLoss(X, smooth.sides, intercept=False, sample_weight=weights)
        return loss, scaled.loss_factor * (smooth.rows if weights is None else weights.sum())
    triangle, target = smooth.triangular_model()
    root = np.sqrt(scaled.loss_factor)
    return SquaredLoss(triangle * (scales * root), target * root, intercept=False), 1.0
