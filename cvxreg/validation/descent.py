"""Gradient descent, SGD and mini-batch SGD: runs to compare with, and replays to grade by."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack

import numpy as np

from ..arithmetic.read_only import read_only
from ..arithmetic.rounding import Floats
from ..display import Displayed, Table, counted
from ..errors import InputError
from ..model.inputs import is_whole, raw_array
from ..problem import Problem
from .accuracy import whole_number
from .checker import Checker, Note, Truth, tolerance
from .checking import require_problem
from .clock import clock
from .diagnosis.findings import Diagnosis, Evidence
from .diagnosis.slips import Slips
from .iteration import Batches, Method, Terms, flattened
from .points import as_point, split_point
from .report import Report

#: The step at time t, from the first step γ and a decay d.
SCHEDULES: dict[str, Callable[[float, float, int], float]] = {
    "inverse": lambda first, decay, t: first / (1 + decay * t),
    "inverse-sqrt": lambda first, decay, t: first / math.sqrt(1 + decay * t),
    "exponential": lambda first, decay, t: first * decay**t,
}


class Options(TypedDict, total=False):
    """The keywords that all three methods take. See `gradient_descent`."""

    start: Any
    per: str
    tolerance: float | None


def gradient_descent(
    problem: Problem, step: Any, epochs: int = 1000, **options: Unpack[Options]
) -> Descent:
    """One step an epoch, on all the rows.

    `step` is a number, a list of steps, or a function of t. From 0, t counts the epochs, or with
    `per="update"` the steps. `start` is `(coef, intercept)`, or `coef` alone, and by default zero.
    With a `tolerance`, stop once an epoch moves no entry by more than that times the largest.
    """
    batches = Batches(require_problem(problem).loss.n_rows)
    return _descend(problem, step, whole_number(epochs, "epochs", 0), batches, **options)


def sgd(
    problem: Problem,
    step: Any,
    epochs: int | None = None,
    *,
    seed: int | None = None,
    order: Any = None,
    **options: Unpack[Options],
) -> Descent:
    """One step a row. Each epoch takes `numpy.random.default_rng(seed).permutation(n)`.

    `order` gives the rows in place of a seed: one list of 0-based positions for every epoch, or
    a list for each. `epochs` is by default the number of lists, or else 100. The other arguments
    are those of `gradient_descent`.
    """
    n = require_problem(problem).loss.n_rows
    return _descend(problem, step, *_batches(n, 1, False, epochs, seed, order), **options)


def minibatch_sgd(
    problem: Problem,
    step: Any,
    epochs: int | None = None,
    *,
    batch_size: int,
    seed: int | None = None,
    order: Any = None,
    **options: Unpack[Options],
) -> Descent:
    """An epoch is ⌈n/B⌉ steps, each on B distinct rows that are sampled afresh.

    With an `order`, as for `sgd`, each epoch's rows are cut into batches of B, the last shorter.
    """
    n, size = require_problem(problem).loss.n_rows, whole_number(batch_size, "batch_size", 1)
    if size > n:
        raise InputError(f"batch_size is {size}, but there are only {counted(n, 'row')}")
    return _descend(problem, step, *_batches(n, size, True, epochs, seed, order), **options)


def _batches(
    n: int, size: int, is_sampled: bool, epochs: Any, seed: Any, order: Any
) -> tuple[int, Batches]:
    """With the number of epochs."""
    count = 100 if epochs is None else whole_number(epochs, "epochs", 0)
    if order is None:
        seed = 0 if seed is None else whole_number(seed, "seed", 0)
        return count, Batches(n, size, seed, is_sampled=is_sampled)
    if seed is not None:
        raise InputError("give a seed or an order, not both")
    rows = raw_array(order, "order")
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError("order must be a list of rows, or one such list for each epoch")
    for row in rows.ravel().tolist():
        if not is_whole(row) or not 0 <= row < n:
            raise InputError(f"order holds {row!r}, but the rows are numbered 0 to {n - 1}")
    if rows.ndim == 2 and epochs is None:
        count = len(rows)
    if rows.ndim == 2 and count > len(rows):
        raise InputError(f"epochs is {count}, but order has rows for only {len(rows)}")
    return count, Batches(n, size, order=rows.astype(int))


def _schedule(step: Any) -> float | Callable[[int], float]:
    if callable(step):
        return partial(_step_at, step)
    if (steps := raw_array(step, "step")).ndim == 1:
        return partial(_step_at, steps.tolist())
    if not (size := tolerance(step, "step")):
        raise InputError("step is 0; it must be positive")
    return size


def _step_at(schedule: Any, t: int) -> float:
    if not callable(schedule) and t >= len(schedule):
        raise InputError(f"step lists {counted(len(schedule), 'step')}, but the run needs more")
    size = schedule(t) if callable(schedule) else schedule[t]
    is_plain = isinstance(size, float) and 0 <= size < math.inf
    return size if is_plain else tolerance(size, f"the step at t = {t}")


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
    problem: Problem,
    step: Any,
    epochs: int,
    batches: Batches,
    *,
    start: Any = None,
    per: str = "epoch",
    tolerance: Any = None,
) -> Descent:
    terms, limit = Terms(problem), None if tolerance is None else _limit(tolerance)
    if per not in ("epoch", "update"):
        raise InputError(f'per is {per!r}; it must be "epoch" or "update"')
    method = Method(
        batches, epochs, _start(problem, start), _schedule(step), per == "update", limit
    )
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


_limit = partial(tolerance, name="tolerance")


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Displayed):
    """A run of gradient descent or SGD. Nothing about it is proved.

    Attributes:
        status: "converged" if it met the tolerance, "finished" if it ran all its epochs, and
            "diverged" if the step is too large.
        iterates: The coefficients, row by row, and then the intercepts: at the start, and after
            each epoch.
        objectives: The objective at each of those.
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

    def check(
        self, coef: Any, intercept: Any = 0.0, *, time_limit: float | None = None, **options: Any
    ) -> Report:
        """As `cvxreg.check`, but against the end of this run. The diagnoses are slips in a loop."""
        with clock(time_limit):
            return self.checker.check(coef, intercept, **options)

    @cached_property
    def checker(self) -> Checker:
        if self.diverged:
            raise InputError("the replay diverged, so it can grade nothing; use a smaller step")
        return _Replay(self.problem, self.iterates, self._method)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "checker"}

    def _blocks(self) -> Iterator[str | Table]:
        advice, layout = (
            ": the step is too large" if self.diverged else "",
            self.problem.loss.layout,
        )
        yield (
            f"{self.status.capitalize()} after {counted(self.epochs, 'epoch')}{advice}. "
            f"The objective went from {self.objectives[0]:.6g} to {self.objectives[-1]:.6g}."
        )
        names = [*layout.names, *["(intercept)"] * layout.has_intercept]
        rows = np.column_stack([np.atleast_2d(self.coef), np.atleast_1d(self.intercept)])
        entries = zip(names, *rows.tolist(), strict=False)
        yield Table(["column", *(layout.row_names or ["coef"])], entries, 20)


class _Replay(Checker):
    is_minimizer = False

    def __init__(self, problem: Problem, iterates: Floats, method: Method | None) -> None:
        super().__init__(problem)
        end, epochs = iterates[-1], counted(len(iterates) - 1, "epoch")
        note = Note(f"The truth here is the replay after {epochs}.")
        self._end = Truth(
            end, self.statement.scale.units(end), self.statement.objective(end), (note,)
        )
        self._slips = None if method is None else Slips(Terms(problem), method)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        return self._end

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        if self._slips is None or not evidence.is_beyond_printing:
            return ()
        return self._slips.explain(evidence)
