"""The optimality conditions in floats, for a smooth cost with penalties on single variables.

They need almost no bookkeeping. So Newton's method can follow them through many λ, and take wide
data from CVXPY's few columns to all that are needed. What they do not settle is left to `KKT`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy.linalg import lapack

from ..arithmetic.balls import Field
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import ZERO, Floats, Integers, nearest_float
from ..program.form import Block, Form
from ..proof.batch import suits
from . import newton, steps
from .systems import Lost, in_row_space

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
    return np.ldexp(follower.point, -follower.exponents)


class Follower(newton.Equations):
    """Its variables are scaled as the columns of the data are."""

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
        self.is_squared: Any = terms[:, 2].any(axis=0)
        self._has_squares, self._key = self.is_squared.any(), b""
        self._last: Any = None
        self._diagonal: Floats = np.zeros(0)
        self._solve: Any = np.copy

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
        self.point, self._limits = x, self._kinks * (1 + 2.0**-40)
        self._is_smooth = self._limits == 0
        most_steps = min(30 + 2 * min(len(x), self.data.count), most_steps)
        with suppress(Lost):
            self._let_go(0)
            if newton.solve(self, newton.Progress(Field.FLOATS, 30, most_steps)):
                j = self._excesses.argmax()
                is_at_knot = self._excesses[j] > -(2.0**-38) * self._limits[j]
                return Guess(lam, self.point, self._free, self._diagonal, self._solve, is_at_knot)
        return None

    def key(self) -> bytes:
        return self._next.tobytes()

    def review(self, step: newton.Step, is_done: bool) -> bool:
        return self._let_go(is_done)

    def _let_go(self, least: int) -> bool:
        """Free some variables that their kinks cannot hold. Returns whether there are any such."""
        x = self.point
        self._gradient = self._slopes(x) + self._linear
        if self._has_squares:
            self._gradient += 2 * self._squares * x
        is_free = np.logical_or(x, self._is_smooth)
        self._excesses = excesses = abs(self._gradient) - self._limits
        excesses[is_free] = -np.inf
        if len(loose := (excesses > 0).nonzero()[0]):
            # Letting all go at once could free more variables than the data can determine.
            spare = self.data.count - (size := np.count_nonzero(is_free))
            most = min(max(8, min(2 * size, spare // 2)), spare)
            most = max(8 + size if self._has_squares else most, least)
            is_free[loose[(-excesses[loose]).argsort()[:most]]] = True
        self._next = is_free.nonzero()[0]
        return bool(len(loose))

    def step(self, is_crawling: bool) -> newton.Step:
        x, self._free = self.point, (free := self._next)
        self._diagonal, self._solve = self._system(free, x) if len(free) else (x[free], np.copy)
        start, pulls = x[free], -self._gradient[free]
        # A variable that has no kink has no side.
        sides = np.sign(np.where(start, start, pulls) * (kinks := self._kinks[free]))
        step = self._solve(pulls - kinks * sides)
        is_exact = self._is_square or not step.any()
        size = 0.0 if is_exact else math.log2(abs(step).max()) - np.log2(abs(x).max())
        is_whole = not np.count_nonzero(_crosses(end := start + step, sides))
        self.point = x.copy()
        if is_whole and (is_exact or size < -30):
            self.point[free] = end
        else:
            self._descend(start, step, sides)
        return newton.Step(size, size, is_whole, is_last=is_whole and is_exact)

    def _descend(self, start: Floats, step: Floats, sides: Floats) -> None:
        before = self._cost(self.point)

        def is_lower(values: Floats, has_stopped: bool) -> bool:
            (point := self.point.copy())[self._free] = values
            if is_found := self._cost(point) <= before + 2.0**-44 * abs(before):
                self.point = point
            return is_found

        def stopped(values: Floats) -> Floats:
            return np.where(_crosses(values, sides), 0, values)

        def first_kink() -> Iterator[float]:
            shares = np.where(start * step < 0, -start / step, 1)[sides != 0]
            yield min(shares.min(initial=1) * (1 + 2.0**-40), 1)

        solve = self._solve if len(start) <= self.data.count else None
        if steps.descend(start, step, stopped, is_lower, solve, first_kink()) is None:
            raise Lost

    def _rows(self, x: Floats) -> Floats:
        used = (products := self.data.rows.products).covering(x != 0, Field.FLOATS)
        return products.times(x[used], used, False, self._levels)

    def _slopes(self, x: Floats) -> Floats:
        if self._gram is not None:
            return self._gram.dot(x)
        return (self._weights * self.data.formula.slope(self._rows(x))) @ self._matrix

    def _system(self, free: Integers, x: Floats) -> tuple[Floats, Any]:
        """The Hessian's diagonal and its solver. That of squares is kept while it can serve."""
        own, count, top = 2 * self._squares[free], self.data.count, 1.0
        if count < len(free):
            # With no curvature of their own, the step goes down a flat direction.
            own = own if own.any() else np.full(len(free), 2.0**-30 * self._weights.max())
            top = own.max()
        if min(count, len(free)) > _MOST_FREE:
            raise Lost
        key = free.tobytes() + (shares := own / top).tobytes()
        if self._key != key or not self._is_square:
            self._key, self._last = key, self._factorized(free, x, shares)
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
                return in_row_space(dense(self._matrix[:, free]) * weights[:, None] ** 0.5, own)
            hessian = self.data.rows.products.gram(free, weights)
        diagonal = hessian.diagonal().copy()
        hessian.flat[:: len(free) + 1] = diagonal + own
        factor, failed = lapack.dpotrf(hessian.T, overwrite_a=True)
        if failed:
            raise Lost
        return diagonal, lambda right: lapack.dpotrs(factor, right)[0]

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
