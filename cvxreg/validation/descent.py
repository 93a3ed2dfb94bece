"""Gradient descent, SGD and mini-batch SGD: runs to compare with, and replays to grade by."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arithmetic.read_only import read_only
from ..arithmetic.real import enclosed
from ..arithmetic.rounding import Floats
from ..display import Displayed, Table, counted
from ..errors import InputError
from ..inputs.numbers import is_whole, non_negative_float, raw_array, whole_number
from ..problem import Problem
from ..solving.clock import clock
from .check_answer import require_problem, shows_keywords_of_check
from .diagnosis.findings import Diagnosis, Evidence
from .diagnosis.hints import Note
from .diagnosis.slips import Slips
from .iteration import Batches, Method, Terms, flattened
from .judge import Criteria, Judge, Truth
from .measure.points import as_point, split_point
from .report import Report


def gradient_descent(
    problem: Problem,
    step: Any,
    epochs: int = 1000,
    *,
    start: Any = None,
    per: str = "epoch",
    tolerance: float | None = None,
) -> Descent:
    """Run plain gradient descent, which takes one step on all the rows in each epoch.

    A step is (θ, b) ← (θ, b) − γ·(the mean of ∇fᵢ over its rows). For a loss that is a sum, fᵢ is
    row i's weighted loss plus 1/n of the penalty. For a mean, it has the whole penalty.

    Parameters
    ----------
    problem : Problem
        Any loss, with at most an L2 penalty that has no operator, and with no constraints.
    step : float, list or callable
        The step size γ: one number, one for each time t, or a function of t.
    epochs : int, default 1000
        The number of passes over the rows.
    start : (coef, intercept) or coef, optional
        The first point, which is zero by default.
    per : {"epoch", "update"}, default "epoch"
        Whether t counts the epochs or the steps. It starts at 0.
    tolerance : float, optional
        Stop once an epoch moves no entry by more than this times the largest entry.

    Returns
    -------
    Descent

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5]))
    >>> run = cr.validation.gradient_descent(problem, step=0.2, tolerance=1e-12)
    >>> run.status, cr.check(problem, run.coef, run.intercept).passed
    ('converged', True)
    """
    batches = Batches(require_problem(problem).loss.n_rows)
    return _descend(problem, step, epochs, batches, start, per, tolerance)


def sgd(
    problem: Problem,
    step: Any,
    epochs: int | None = None,
    *,
    seed: int | None = None,
    order: Any = None,
    start: Any = None,
    per: str = "epoch",
    tolerance: float | None = None,
) -> Descent:
    """Run stochastic gradient descent, which takes the step of `gradient_descent` on each row.

    Parameters
    ----------
    problem, step, start, per, tolerance
        As for `gradient_descent`.
    epochs : int, optional
        The number of passes. By default it is the number of lists in `order`, or else 100.
    seed : int, default 0
        Each epoch takes the next `permutation(n)` of `numpy.random.default_rng(seed)`.
    order : list of int, or list of such lists, optional
        The rows' positions, in place of a seed: one list for all the epochs, or one for each.

    Returns
    -------
    Descent

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.Problem(cr.SquaredLoss([1, 1], [2, 4], intercept=False))
    >>> cr.validation.sgd(problem, step=0.25, epochs=1, order=[0, 1]).coef
    array([2.5])
    """
    batches = _batches(require_problem(problem).loss.n_rows, 1, False, seed, order)
    return _descend(problem, step, epochs, batches, start, per, tolerance)


def minibatch_sgd(
    problem: Problem,
    step: Any,
    epochs: int | None = None,
    *,
    batch_size: int,
    seed: int | None = None,
    order: Any = None,
    start: Any = None,
    per: str = "epoch",
    tolerance: float | None = None,
) -> Descent:
    """Run mini-batch SGD, which takes the step of `gradient_descent` on a few rows at a time.

    Parameters
    ----------
    problem, step, epochs, start, per, tolerance
        As for `sgd`.
    batch_size : int
        The number B of rows in a step. An epoch has ⌈n/B⌉ steps.
    seed : int, default 0
        The seed with which each step draws its B distinct rows afresh.
    order : list of int, or list of such lists, optional
        As for `sgd`. Each epoch's rows are then cut into batches of B, and the last may be short.

    Returns
    -------
    Descent

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.Problem(cr.SquaredLoss([1, 1, 1, 1], [1, 3, 3, 5], intercept=False))
    >>> cr.validation.minibatch_sgd(problem, 0.25, 1, batch_size=2, order=[0, 1, 2, 3]).coef
    array([2.5])
    """
    n, size = require_problem(problem).loss.n_rows, whole_number(batch_size, "batch_size", 1)
    if size > n:
        raise InputError(f"batch_size is {size}, but there are only {counted(n, 'row')}")
    batches = _batches(n, size, True, seed, order)
    return _descend(problem, step, epochs, batches, start, per, tolerance)


def _batches(n: int, size: int, is_sampled: bool, seed: Any, order: Any) -> Batches:
    if order is None:
        seed = 0 if seed is None else whole_number(seed, "seed", 0)
        return Batches(n, size, seed, is_sampled=is_sampled)
    if seed is not None:
        raise InputError("give a seed or an order, not both")
    rows = raw_array(order, "order")
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError("order must be a list of rows, or one such list for each epoch")
    for row in rows.ravel().tolist():
        if not is_whole(row) or not 0 <= row < n:
            raise InputError(f"order holds {row!r}, but the rows are numbered 0 to {n - 1}")
    return Batches(n, size, order=rows.astype(int))


def _epochs(epochs: Any, batches: Batches) -> int:
    listed = len(batches.order) if np.ndim(batches.order) == 2 else None
    if epochs is None and batches.size is not None:
        return listed or 100
    if whole_number(epochs, "epochs", 0) > (listed or math.inf):
        raise InputError(f"epochs is {epochs}, but order has rows for only {listed}")
    return int(epochs)


def _schedule(step: Any) -> float | Callable[[int], float]:
    if callable(step):
        return partial(_step_at, step)
    if (steps := raw_array(step, "step")).ndim == 1:
        return partial(_step_at, steps.tolist())
    if not (size := non_negative_float(step, "step")):
        raise InputError("step is 0; it must be positive")
    return size


def _step_at(schedule: Any, t: int) -> float:
    if not callable(schedule) and t >= len(schedule):
        raise InputError(f"step lists {counted(len(schedule), 'step')}, but the run needs more")
    size = schedule(t) if callable(schedule) else schedule[t]
    is_plain = isinstance(size, float) and 0 <= size < math.inf
    return size if is_plain else non_negative_float(size, f"the step at t = {t}")


def _start(problem: Problem, start: Any) -> Floats:
    layout = problem.loss.layout
    if start is None:
        return np.zeros((layout.n_rows, problem.loss.n_columns + 1))
    is_pair = isinstance(start, tuple) and len(start) == 2
    is_pair = is_pair and np.size(start[0]) == layout.n_coefficients
    try:
        point = as_point(start[0], start[1], layout) if is_pair else as_point(start, 0.0, layout)
    except InputError as error:
        raise InputError(f"start must be (coef, intercept), or coef alone: {error}") from None
    if not np.isfinite(point).all():
        raise InputError("start holds NaN or inf")
    if point[layout.size :].any():
        raise InputError("start has an intercept, but the problem has none")
    coef, intercept = split_point(point, layout)
    return np.column_stack([np.atleast_2d(coef), np.atleast_1d(intercept)])


def _descend(
    problem: Problem, step: Any, epochs: Any, batches: Batches, start: Any, per: str, tolerance: Any
) -> Descent:
    terms = Terms(problem)
    limit = None if tolerance is None else non_negative_float(tolerance, "tolerance")
    if per not in ("epoch", "update"):
        raise InputError(f'per is {per!r}; it must be "epoch" or "update"')
    count, first = _epochs(epochs, batches), _start(problem, start)
    method = Method(batches, count, first, _schedule(step), per == "update", limit)
    with np.errstate(over="ignore", invalid="ignore"):
        points = list(method.iterates(terms))
        objectives = list(map(terms.objective, points))
        status = "converged" if points[1:] and method.has_converged(*points[-2:]) else "finished"
        size = max(abs(objectives[0]), abs(terms.objective(0 * points[0])))
    # With a stable step, smooth gradient descent never climbs. The rest stay near the bottom.
    is_smooth = not any(term.atom.formula.has_kink for term in problem.loss.function.terms)
    never_climbs = is_smooth and batches.size is None and not callable(method.step)
    ceiling = min(objectives) + 1e-9 * size if never_climbs else objectives[0] + 9 * size
    if not objectives[-1] <= ceiling:
        status = "diverged"
    iterates = np.array(list(map(flattened, points)))
    return Descent(problem, status, read_only(iterates), read_only(np.array(objectives)), method)


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Displayed):
    """A run of gradient descent or SGD. Nothing about it is proved.

    Attributes
    ----------
    coef, intercept
        The last point.
    status : str
        "converged" if it met the tolerance, "finished" if it ran all its epochs, and "diverged" if
        the step is too large.
    iterates : array
        A row for the start, and one after each epoch. It holds the coefficients, row by row, and
        then the intercepts.
    objectives : array
        The objective at each of those points.
    """

    problem: Problem
    status: str
    iterates: Floats
    objectives: Floats
    _method: Method | None = None

    @property
    def coef(self) -> Floats:
        return read_only(split_point(self.iterates[-1], self.problem.loss.layout)[0])

    @property
    def intercept(self) -> Any:
        return read_only(split_point(self.iterates[-1], self.problem.loss.layout)[1])

    @property
    def epochs(self) -> int:
        return len(self.iterates) - 1

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"

    @shows_keywords_of_check
    def check(
        self, coef: Any, intercept: Any = 0.0, *, time_limit: float | None = None, **options: Any
    ) -> Report:
        """Judge an answer against the end of this run, and name any slip in its author's loop.

        Parameters
        ----------
        coef, intercept
            The answer.
        rtol, decimals, significant, objective_rtol, objective_atol, diagnose, time_limit
            As for `cvxreg.check`.

        Returns
        -------
        Report

        Examples
        --------
        >>> import cvxreg as cr
        >>> problem = cr.Problem(cr.SquaredLoss([1, 1], [2, 4], intercept=False))
        >>> cr.validation.gradient_descent(problem, step=0.25, epochs=2).check([2.25]).passed
        True
        """
        with clock(time_limit):
            return self.judge.check(coef, intercept, Criteria(**options))

    @cached_property
    def judge(self) -> Judge:
        if self.diverged:
            raise InputError("the replay diverged, so it can grade nothing; use a smaller step")
        return _Replay(self.problem, self.iterates, self._method)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "judge"}

    def _blocks(self) -> Iterator[str | Table]:
        advice, layout = ": the step is too large" * self.diverged, self.problem.loss.layout
        yield (
            f"{self.status.capitalize()} after {counted(self.epochs, 'epoch')}{advice}. "
            f"The objective went from {self.objectives[0]:.6g} to {self.objectives[-1]:.6g}."
        )
        names = [*layout.names, *["(intercept)"] * layout.has_intercept]
        rows = np.column_stack([np.atleast_2d(self.coef), np.atleast_1d(self.intercept)])
        entries = zip(names, *rows.tolist(), strict=False)
        yield Table(["column", *(layout.row_names or ["coef"])], entries, 20)


class _Replay(Judge):
    is_minimizer = False

    def __init__(self, problem: Problem, iterates: Floats, method: Method | None) -> None:
        super().__init__(problem)
        end, epochs = iterates[-1], counted(len(iterates) - 1, "epoch")
        note = Note(f"The truth here is the replay after {epochs}.")
        objective = enclosed(self.statement.objective(end))
        self._end = Truth(end, self.statement.scale.units(end), objective, (note,))
        self._slips = None if method is None else Slips(Terms(problem), method)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        return self._end

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        if self._slips is None or not evidence.is_beyond_printing:
            return ()
        return self._slips.explain(evidence)
