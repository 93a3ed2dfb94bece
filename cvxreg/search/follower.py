"""Newton's method in floats, for a smooth cost with penalties on single variables.

It needs almost no bookkeeping. So it follows a path through many λ, and takes wide data from
CVXPY's few columns to all that are needed. What it does not settle is left to the full search.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy.linalg import lapack

from ..arithmetic.balls import Field
from ..arithmetic.deadline import check_time
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import ZERO, Floats, Integers, nearest_float
from ..program.form import Block, Form
from ..proof.batch import suits
from .steps import bent

#: With a larger system than this, one point takes longer than the full search's bookkeeping.
_MOST_FREE = 800


class Guess(NamedTuple):
    """In the scaled variables. The Hessian is that of the `free` ones."""

    lam: fmpq
    point: Floats
    free: Integers
    diagonal: Floats
    solve: Callable[[Floats], Floats]
    #: Whether floats cannot tell if some variable that is held should be.
    is_at_knot: bool


def data_of(form: Form) -> Block | None:
    """The one block that is not a penalty, if the form suits a `Follower`."""
    data = [block for block in form.blocks if not (block.rows.is_lone or block.formula.is_linear)]
    is_plain = len(data) == 1 and np.array_equal(data[0].variables, np.arange(form.size))
    return data[0] if is_plain and all(map(suits, form.blocks)) else None


def widened(form: Form, start: Floats) -> Floats | None:
    """For wide data: a better start, with exact zeros. More variables may have left zero."""
    if form.is_constraint.any() or (data := data_of(form)) is None or data.count >= form.size:
        return None
    follower = Follower(form, data)
    follower.settled(ZERO, 0.0, follower.cleaned(start), most_steps=20)
    return np.ldexp(follower.best, -follower.exponents)


class Follower:
    """Its variables are scaled as the columns of the data are. `best` is its last point."""

    def __init__(self, form: Form, data: Block) -> None:
        self.data, every = data, np.arange(form.size)
        self.exponents = data.rows.matrix.exponents[:-1]
        self._matrix = data.rows.scaled_columns(every)
        self._levels, self._weights = Field.FLOATS.of(data.rows.levels), data.weights(Field.FLOATS)
        # For each variable: its factor in the terms θ, |θ| and θ², and how those grow with λ.
        self._fixed, self._rates = terms = np.zeros((2, 3, form.size))
        for block in (each for each in form.blocks if each is not data):
            rows, columns, values = block.rows.entries
            variables, weights = block.variables[columns], block.weights(Field.FLOATS)[rows]
            values = np.ldexp(Field.FLOATS.of(values), -self.exponents[variables])
            term = 1 if block.formula.has_kink else 2 if block.formula.is_square else 0
            factors = weights * (values, np.abs(values), values**2)[term]
            np.add.at(terms[:, term], (block.owners[rows], variables), factors)
        self._is_square, self._gram = data.formula.is_square, None
        if self._is_square and form.size <= min(data.count, _MOST_FREE):
            weights = 2 * self._weights
            self._gram = data.rows.products.gram(every, weights)
            self._fixed[0] -= (weights * self._levels) @ self._matrix
        self.is_curved: Any = terms[:, 2].any(axis=0)
        self._has_squares, self._key = self.is_curved.any(), b""
        self._last: Any = None

    def likely_free(self) -> Any:
        """The variables with no kink, and a few that are pulled hardest from theirs."""
        linear, kinks, _ = self._fixed + self._rates
        pulls = np.where(kinks > 0, np.abs(self._slopes(0 * linear) + linear) / kinks, 0)
        return (kinks == 0) | (pulls > np.sort(pulls)[-6:][0])

    def cleaned(self, start: Floats) -> Floats:
        """In its own variables. An interior method leaves no exact zeros."""
        point = np.ldexp(start, self.exponents)
        return np.where(np.abs(point) < 2.0**-24 * np.abs(point).max(), 0, point)

    def along(self, lams: Sequence[fmpq], start: Floats) -> Iterator[Guess]:
        """Each starts on the line through the last two, which shows what will enter or leave."""
        point, trend, last = self.cleaned(start), np.zeros(len(start)), None
        for lam, rounded in zip(lams, map(nearest_float, lams), strict=True):
            ahead = point + trend * (fall := 0.0 if last is None else last - rounded)
            ahead[ahead * point <= 0] = 0
            if (guess := self.settled(lam, rounded, ahead)) is not None:
                trend = (guess.point - point) / fall if fall else trend
                point, last = guess.point, rounded
                yield guess

    def settled(self, lam: fmpq, near: float, x: Floats, most_steps: int = 200) -> Guess | None:
        """From the point x, with a float `near` λ in its place."""
        self._linear, self._kinks, self._squares = self._fixed + near * self._rates
        limits, found = self._kinks * (1 + 2.0**-40), None
        is_smooth, count = limits == 0, self.data.count
        for _ in range(min(30 + 2 * min(len(x), count), most_steps)):
            check_time()
            self.best, gradient = x, self._slopes(x) + self._linear
            if self._has_squares:
                gradient += 2 * self._squares * x
            is_free, excess = np.logical_or(x, is_smooth), abs(gradient) - limits
            excess[is_free] = -np.inf
            if found is not None and not excess[j := excess.argmax()] > 0:
                return Guess(lam, x, *found, excess[j] > -(2.0**-38) * limits[j])
            if len(loose := (excess > 0).nonzero()[0]):
                # Letting all go at once could free more variables than the data can determine.
                spare = count - (size := np.count_nonzero(is_free))
                most = min(max(8, min(2 * size, spare // 2)), spare)
                most = max(8 + size if self._has_squares else most, found is not None)
                is_free[loose[(-excess[loose]).argsort()[:most]]] = True
            if not len(free := is_free.nonzero()[0]):
                return Guess(lam, x, free, x[free], np.copy, False)
            if (system := self._system(free, x)) is None:
                return None
            start, pulls = x[free], -gradient[free]
            # A variable that has no kink has no side.
            sides = np.sign(np.where(start, start, pulls) * (kinks := self._kinks[free]))
            step = system[1](pulls - kinks * sides)
            is_done = self._is_square or abs(step).max() <= 2.0**-30 * abs(x).max()
            if is_done := is_done and not np.count_nonzero(_crosses(end := start + step, sides)):
                (x := x.copy())[free] = end
            elif (x := self._descended(x, step, sides, free, system[1])) is None:
                return None
            found = (free, *system) if is_done else None
        return None

    def _rows(self, x: Floats) -> Floats:
        used = (products := self.data.rows.products).covering(x != 0, Field.FLOATS)
        return products.times(x[used], used, False, self._levels)

    def _slopes(self, x: Floats) -> Floats:
        if self._gram is not None:
            return self._gram.dot(x)
        return (self._weights * self.data.formula.slope(self._rows(x))) @ self._matrix

    def _system(self, free: Integers, x: Floats) -> tuple[Floats, Any] | None:
        """The Hessian's diagonal and its solver. That of squares is kept while it can serve."""
        own, count, top = 2 * self._squares[free], self.data.count, 1.0
        if count < len(free):
            # With no curvature of their own, the step goes down a flat direction.
            own = own if own.any() else np.full(len(free), 2.0**-30 * self._weights.max())
            top = own.max()
        if min(count, len(free)) > _MOST_FREE:
            return None
        key = free.tobytes() + (shares := own / top).tobytes()
        if self._key != key or not self._is_square:
            self._key, self._last = key, self._factorized(free, x, shares)
        if self._last is None:
            return None
        diagonal, solve = self._last
        if count >= len(free):
            return diagonal + own, solve
        # Wide rows leave just the squares' curvature, and less still to a variable that has none.
        share = 1 + (diagonal / own)[own > 0].sum()
        return np.where(own > 0, own, diagonal / share), partial(solve, top)

    def _factorized(self, free: Integers, x: Floats, own: Floats) -> Any:
        if self._gram is not None:
            hessian = self._gram.take(free, 0).take(free, 1)
        else:
            d, q = self.data.formula.curvature(self._rows(x)) or (0, None)
            weights = self._weights * (d if q is None else d * (1 - q * q))
            if len(weights) < len(free):
                return _in_row_space(dense(self._matrix[:, free]) * weights[:, None] ** 0.5, own)
            hessian = self.data.rows.products.gram(free, weights)
        diagonal = hessian.diagonal().copy()
        hessian.flat[:: len(free) + 1] = diagonal + own
        factor, failed = lapack.dpotrf(hessian.T, overwrite_a=True)
        return None if failed else (diagonal, lambda right: lapack.dpotrs(factor, right)[0])

    def _descended(self, x: Floats, step: Floats, sides: Floats, free: Integers, solve: Any) -> Any:
        """None, or a point of less cost with each variable that would cross zero stopped there."""
        before, start, point = self._cost(x), x[free], x.copy()

        def stopped(values: Floats) -> Floats:
            return np.where(_crosses(values, sides), 0, values)

        def trials() -> Iterator[Floats]:
            if len(free) <= self.data.count:
                yield bent(start + step, stopped, solve)
            nearest = np.where(start * step < 0, -start / step, 1)[sides != 0]
            shares = {*0.5 ** np.arange(20), min(nearest.min(initial=1) * (1 + 2.0**-40), 1)}
            yield from (stopped(start + share * step) for share in sorted(shares, reverse=True))

        for point[free] in trials():
            if self._cost(point) <= before + 2.0**-44 * abs(before):
                return point
        return None

    def _cost(self, x: Floats) -> float:
        if self._gram is not None:
            loss = x @ self._gram @ x / 2
        else:
            loss = self._weights @ self.data.formula.h(self._rows(x))
        return loss + (self._linear + self._squares * x) @ x + self._kinks @ abs(x)


def _crosses(values: Floats, sides: Floats) -> Any:
    """Or ends so near zero that floats cannot tell."""
    along = values * sides
    return (along < 2.0**-48 * np.sqrt(values.dot(values))) & (along != 0)


def _in_row_space(rows: Floats, own: Floats) -> Any:
    """For a wide A: the diagonal of AᵀA, and a solver of AᵀA + c·diag(own) for any c."""
    is_bare = own == 0
    if is_bare.sum() > len(rows) or not np.isfinite(rows).all():
        return None
    basis, triangle = np.linalg.qr(rows[:, is_bare])
    inverse, coupling = np.linalg.pinv(triangle), basis.T @ rows
    scales = np.where(is_bare, 0, own**-0.5)
    wide = (rows - basis @ coupling) * scales
    # The rows' own Gram matrix is much quicker, and will do unless they are nearly dependent.
    squares, turns = (each[..., is_bare.sum() :] for each in np.linalg.eigh(wide @ wide.T))
    if len(squares) and squares[0] > 2.0**-16 * squares[-1]:
        axes, sizes = wide.T @ (turns / squares**0.5), squares**0.5
    else:
        axes, sizes, _ = np.linalg.svd(wide.T, full_matrices=False)

    def solve(c: float, right: Floats) -> Floats:
        first = right[is_bare] @ inverse
        along = (scaled := (right - first @ coupling) * scales) @ axes
        across = scaled - axes @ along
        # Twice, or rounding would leave some of the row space in it, undamped.
        step = (axes @ (along / (c + sizes**2) - across @ axes / c) + across / c) * scales
        step[is_bare] = inverse @ (first - coupling @ step)
        return step

    return (rows * rows).sum(axis=0), solve
