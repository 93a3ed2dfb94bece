"""The loop that gradient descent, SGD and mini-batch SGD share, in plain floats.

Each repeats one step on a batch B of the rows:

    (θ, b) ← (θ, b) − γ · (1/|B|) · Σ_{i ∈ B} ∇fᵢ(θ, b)

    a loss that is a sum:    fᵢ = wᵢ·ℓᵢ + (λ/n)·θᵀθ        the objective is Σ fᵢ
    a loss that is a mean:   fᵢ = (wᵢ/w̄)·ℓᵢ + λ·θᵀθ        the objective is their mean

The slope of ℓᵢ is the loss's own `row_slopes`. Nothing here goes through the reader's atoms or the
search, so descent and the proof test each other.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats
from ..errors import InputError
from ..limits.deadline import check_time
from ..problem import Problem
from ..program.function import Function


class Terms:
    """The terms fᵢ. Here a point is a matrix, with a row's intercept after its coefficients."""

    def __init__(self, problem: Problem) -> None:
        loss = self.loss = problem.loss
        for constraint in problem.constraints:
            raise InputError(f"gradient descent takes no constraint, such as {constraint!r}")
        functions = [Function()]
        for penalty in (p for p in problem.penalties if p.exact_lam):
            function = loss.read(penalty.regularizer).times(penalty.exact_lam)
            if function.absolute or function.terms or not penalty.regularizer.is_convex:
                raise InputError(
                    f"gradient descent takes only an L2 penalty with no operator, not {penalty!r}"
                )
            functions.append(function)
        total, count = Function.sum(functions), loss.layout.n_coefficients
        self.linear, self.square = (
            np.array([closest(part[j]) if j in part else 0.0 for j in range(count)]).reshape(
                loss.layout.n_rows, -1
            )
            for part in (total.linear, total.square)
        )
        self.constant = closest(total.constant)
        self.X = loss.X.tocsr() if sparse.issparse(loss.X) else loss.X
        self.y = loss.y.reshape(loss.n_rows, -1)
        self.offset = loss.offset.reshape(loss.n_rows, -1) if loss.has_offset else None
        self.weights = loss.row_weights
        self.share = 1.0 if loss.is_mean else 1 / loss.n_rows
        if loss.is_mean:
            self.weights = self.weights / self.weights.mean()

    def _margins(self, X: Any, point: Floats, batch: Any) -> Floats:
        margins = X @ point[:, :-1].T + point[:, -1]
        return margins if self.offset is None else margins + self.offset[batch]

    def loss_gradient(self, point: Floats, batch: Any) -> Floats:
        """The mean over the batch."""
        X, y = self.X[batch], self.y[batch]
        slopes = self.loss.row_slopes(self._margins(X, point, batch), y)
        slopes = self.weights[batch, None] * slopes / len(y)
        gradient = np.empty(point.shape)
        gradient[:, :-1] = (X.T @ slopes).T
        gradient[:, -1] = slopes.sum(axis=0) * self.loss.intercept
        return gradient

    def objective(self, point: Floats) -> float:
        margins, theta = self._margins(self.X, point, slice(None)), point[:, :-1]
        each = self.loss.row_losses(margins if self.loss.layout.row_names else margins[:, 0])
        penalty = np.sum((self.square * theta + self.linear) * theta) + self.constant
        return float(self.weights @ each / (len(each) if self.loss.is_mean else 1) + penalty)


@dataclass(frozen=True, eq=False)
class Batches:
    """The rows of each step: all of them; or a seed's draws, or an order, cut to this size."""

    n_rows: int
    size: int | None = None
    seed: int = 0
    #: One list of rows for every epoch, or a list for each.
    order: Any = None
    #: Whether each batch is drawn afresh, and not cut from a permutation.
    is_sampled: bool = False

    @property
    def per_epoch(self) -> int:
        rows = self.n_rows if self.order is None else self.order.shape[-1]
        return 1 if self.size is None else math.ceil(rows / self.size)

    def __iter__(self) -> Iterator[Sequence[Any]]:
        if self.size is None:
            yield from itertools.repeat([slice(None)])
        for rows in self._orders():
            yield np.split(rows, range(self.size, len(rows), self.size))  # type: ignore[arg-type]

    def _orders(self) -> Iterator[Any]:
        if self.order is not None:
            yield from itertools.repeat(self.order) if self.order.ndim == 1 else self.order
            return
        generator, n = np.random.default_rng(self.seed), self.n_rows
        while True:
            if self.is_sampled:
                steps = range(self.per_epoch)
                yield np.concatenate([generator.choice(n, self.size, replace=False) for _ in steps])
            else:
                yield generator.permutation(n)


@dataclass(frozen=True, eq=False)
class Method:
    """All that decides a run. The fields that have defaults are there to make slips with."""

    batches: Batches
    epochs: int
    start: Floats
    #: A number, or a function of t.
    step: float | Callable[[int], float]
    #: Whether t counts the updates, and not the epochs.
    counts_updates: bool
    tolerance: float | None

    first_t: int = 0
    #: Factors on the two parts of the gradient, and whether each is summed over the batch.
    loss_factor: float = 1.0
    penalty_factor: float = 1.0
    sums_loss: bool = False
    sums_penalty: bool = False
    penalizes_intercept: bool = False
    fits_intercept: bool = True
    #: The groups of entries that are updated in turn, each with a new gradient.
    turns: Sequence[Any] = (slice(None),)
    #: Where the loss's gradient is taken, if not at the point: "previous", "epoch" or "start".
    stale: str | None = None

    def iterates(self, terms: Terms) -> Iterator[Floats]:
        """At the start and after each epoch, until it has converged or overflowed."""
        square, linear = (np.pad(part, ((0, 0), (0, 1))) for part in (terms.square, terms.linear))
        if self.penalizes_intercept:
            square[:, -1] = terms.square.max()
        moves = np.append(np.ones(square.shape[1] - 1), self.fits_intercept)
        share = terms.share * self.penalty_factor
        point = previous = self.start
        yield point
        for epoch, batches in zip(range(self.epochs), self.batches, strict=False):
            check_time()
            before = point
            for k, batch in enumerate(batches):
                t = epoch * self.batches.per_epoch + k if self.counts_updates else epoch
                step = moves * (self.step(t + self.first_t) if callable(self.step) else self.step)
                size = self.batches.n_rows if self.batches.size is None else len(batch)
                old = {"previous": previous, "epoch": before, "start": self.start}.get(
                    self.stale or ""
                )
                previous = point
                for turn in self.turns:
                    gradient = terms.loss_gradient(point if old is None else old, batch)
                    gradient *= self.loss_factor * size**self.sums_loss
                    gradient += share * size**self.sums_penalty * (2 * square * point + linear)
                    point = point.copy()
                    point[:, turn] -= (step * gradient)[:, turn]
            yield point
            if not np.isfinite(point).all() or self.has_converged(before, point):
                return

    def has_converged(self, before: Floats, point: Floats) -> bool:
        limit = self.tolerance
        return limit is not None and abs(point - before).max() <= limit * abs(point).max()


def flattened(point: Floats) -> Floats:
    """As `points` has it."""
    return np.append(point[:, :-1], point[:, -1])
