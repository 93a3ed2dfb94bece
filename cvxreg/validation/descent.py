"""Gradient descent, SGD and mini-batch SGD, in plain floats: implementations to be tested.

All three start at θ = 0 and b = 0, and repeat one step on a batch B of the rows:

    (θ, b) ← (θ, b) − γ · (1/|B|) · Σ_{i ∈ B} ∇fᵢ(θ, b)

    squared:    fᵢ = wᵢ·(mᵢ − yᵢ)² + (λ/n)·θᵀθ                  the objective is Σ fᵢ
    logistic:   fᵢ = (wᵢ/w̄)·(log(1 + exp(mᵢ)) − yᵢmᵢ) + λ·θᵀθ    the objective is their mean

with mᵢ = xᵢᵀθ + b. They differ only in their batches.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb
from scipy import sparse
from scipy.special import expit

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float
from ..display import Displayed, Table, counted
from ..errors import InputError
from ..model.frozen import read_only
from ..model.inputs import is_whole, non_negative, raw_array
from ..problem import Problem
from ..saving.description import Description
from .accuracy import ErrorScale, whole_number
from .checking import NamedChecker, require_problem
from .evaluation import objective_at
from .report import Report

Epoch = Iterable[Any]  # The batches of one epoch, each an index into the rows.


def gradient_descent(
    problem: Problem, step: float, epochs: int = 1000, *, tolerance: float | None = None
) -> Descent:
    """One step an epoch, on all the rows.

    With a `tolerance`, stop once an epoch moves no entry by more than that times the largest.
    """
    passes = itertools.repeat([slice(None)], whole_number(epochs, "epochs", 0))
    return _descend(problem, step, passes, tolerance, is_stochastic=False)


def sgd(
    problem: Problem,
    step: float,
    epochs: int | None = None,
    *,
    seed: int | None = None,
    order: Any = None,
    tolerance: float | None = None,
) -> Descent:
    """One step a row. Each epoch takes `numpy.random.default_rng(seed).permutation(n)`.

    `order` gives the rows in place of a seed: one list of 0-based positions for every epoch, or
    a list for each. `epochs` is by default the number of lists, or else 100.
    """
    n = require_problem(problem).loss.n_rows
    orders = _orders(n, epochs, seed, order, lambda generator: generator.permutation(n))
    return _descend(problem, step, (_cut(rows, 1) for rows in orders), tolerance)


def minibatch_sgd(
    problem: Problem,
    step: float,
    epochs: int | None = None,
    *,
    batch_size: int,
    seed: int | None = None,
    order: Any = None,
    tolerance: float | None = None,
) -> Descent:
    """An epoch is ⌈n/B⌉ steps, each on B distinct rows that are sampled afresh.

    With an `order`, as for `sgd`, each epoch's rows are cut into batches of B, the last shorter.
    """
    n, size = require_problem(problem).loss.n_rows, whole_number(batch_size, "batch_size", 1)
    if size > n:
        raise InputError(f"batch_size is {size}, but there are only {counted(n, 'row')}")

    def sample(generator: np.random.Generator) -> Any:
        steps = range(math.ceil(n / size))
        return np.concatenate([generator.choice(n, size, replace=False) for _ in steps])

    orders = _orders(n, epochs, seed, order, sample)
    return _descend(problem, step, (_cut(rows, size) for rows in orders), tolerance)


def _descend(
    problem: Problem, step: Any, epochs: Iterable[Epoch], tolerance: Any, is_stochastic: bool = True
) -> Descent:
    rows, gamma = _Rows(require_problem(problem)), nearest_float(non_negative(step, "step"))
    if not gamma:
        raise InputError("step is 0; it must be positive")
    limit = None if tolerance is None else nearest_float(non_negative(tolerance, "tolerance"))
    point = np.zeros(problem.loss.n_columns + 1)
    iterates, objectives, status = [point], [rows.objective(point)], "finished"
    with np.errstate(over="ignore", invalid="ignore"):
        for batches in epochs:
            for batch in batches:
                point = point - gamma * rows.mean_gradient(point, batch)
            iterates.append(point)
            objectives.append(rows.objective(point))
            if not np.isfinite(objectives[-1]):
                break
            if limit is not None and abs(point - iterates[-2]).max() <= limit * abs(point).max():
                status = "converged"
                break
    # With a stable step, gradient descent never climbs. SGD does, but stays near the bottom.
    ceiling = 10 * objectives[0] if is_stochastic else min(objectives) + 1e-9 * objectives[0]
    if not objectives[-1] <= ceiling:
        status = "diverged"
    return Descent(problem, status, read_only(np.array(iterates)), read_only(np.array(objectives)))


class _Rows:
    """The terms fᵢ."""

    def __init__(self, problem: Problem) -> None:
        Description.of(problem).require_version_one("gradient descent")
        for penalty in problem.penalties:
            if penalty.exact_lam and penalty.regularizer.kind != "l2":
                raise InputError(f"gradient descent takes only an L2 penalty, not {penalty!r}")
        for constraint in problem.constraints:
            raise InputError(f"gradient descent takes no constraint, such as {constraint!r}")
        loss, squares = problem.loss, problem.program.cost.square
        self.X = loss.X.tocsr() if sparse.issparse(loss.X) else loss.X
        self.y, self.has_intercept = loss.y, loss.intercept
        self.is_logistic = loss.kind == "logistic"
        self.weights = loss.sample_weight if loss.is_weighted else np.ones(loss.n_rows)
        self.lam = np.array(
            [closest(squares[j]) if j in squares else 0.0 for j in range(loss.n_columns)]
        )
        self.lam_per_row = self.lam if self.is_logistic else self.lam / loss.n_rows
        if self.is_logistic:
            self.weights = self.weights / self.weights.mean()

    def mean_gradient(self, point: Floats, batch: Any) -> Floats:
        X, y, theta = self.X[batch], self.y[batch], point[:-1]
        margins = X @ theta + point[-1]
        slopes = expit(margins) - y if self.is_logistic else 2 * (margins - y)
        slopes = self.weights[batch] * slopes / len(y)
        for_intercept = slopes.sum() if self.has_intercept else 0.0
        return np.append(X.T @ slopes + 2 * self.lam_per_row * theta, for_intercept)

    def objective(self, point: Floats) -> float:
        margins = self.X @ point[:-1] + point[-1]
        if self.is_logistic:
            loss = np.mean(self.weights * np.logaddexp(0, (1 - 2 * self.y) * margins))
        else:
            loss = self.weights @ (margins - self.y) ** 2
        return float(loss + self.lam @ point[:-1] ** 2)


def _cut(rows: Any, size: int) -> Epoch:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _orders(
    n: int, epochs: Any, seed: Any, order: Any, draw: Callable[[np.random.Generator], Any]
) -> Iterator[Any]:
    """The rows that each epoch visits."""
    count = 100 if epochs is None else whole_number(epochs, "epochs", 0)
    if order is None:
        generator = np.random.default_rng(0 if seed is None else whole_number(seed, "seed", 0))
        return (draw(generator) for _ in range(count))
    if seed is not None:
        raise InputError("give a seed or an order, not both")
    rows = raw_array(order, "order")
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError("order must be a list of rows, or one such list for each epoch")
    for row in rows.ravel().tolist():
        if not is_whole(row) or not 0 <= row < n:
            raise InputError(f"order holds {row!r}, but the rows are numbered 0 to {n - 1}")
    rows = rows.astype(int)
    if rows.ndim == 1:
        return itertools.repeat(rows, count)
    if epochs is not None and count > len(rows):
        raise InputError(f"epochs is {count}, but order has rows for only {len(rows)}")
    return iter(rows if epochs is None else rows[:count])


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Displayed):
    """A run of gradient descent or SGD. Nothing about it is proved.

    Attributes:
        status: "converged" if it met the tolerance, "finished" if it ran all its epochs, and
            "diverged" if the step is too large.
        iterates: The coefficients and then the intercept: at the start, and after each epoch.
        objectives: The objective at each of those.
    """

    problem: Problem
    status: str
    iterates: Floats
    objectives: Floats

    @property
    def coef(self) -> Floats:
        return self.iterates[-1, :-1]

    @property
    def intercept(self) -> float:
        return float(self.iterates[-1, -1])

    @property
    def epochs(self) -> int:
        return len(self.iterates) - 1

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"

    def check(self, coef: Any, intercept: Any = 0.0, **options: Any) -> Report:
        """As `cvxreg.check`, but against the end of this run in place of the minimizer."""
        if self.diverged:
            raise InputError("the replay diverged, so it can grade nothing; use a smaller step")
        return _Replay(self).check(coef, intercept, **options)

    def _blocks(self) -> Iterator[str | Table]:
        advice = ": the step is too large" if self.diverged else ""
        yield (
            f"{self.status.capitalize()} after {counted(self.epochs, 'epoch')}{advice}. "
            f"The objective went from {self.objectives[0]:.6g} to {self.objectives[-1]:.6g}."
        )
        names = [*self.problem.loss.names, *["(intercept)"] * self.problem.loss.intercept]
        yield Table(["column", "coef"], zip(names, self.iterates[-1].tolist(), strict=False), 20)


class _Replay(NamedChecker):
    def __init__(self, run: Descent) -> None:
        super().__init__(run.problem)
        self.run = run

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> tuple[Floats, Floats, arb]:
        end = self.run.iterates[-1]
        return end, ErrorScale.of(self.problem).units(end), objective_at(self.problem, end)

    def _notes(self, passed: bool, rtol: float) -> Iterator[str]:
        yield f"The truth here is the replay after {counted(self.run.epochs, 'epoch')}."
