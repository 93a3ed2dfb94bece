"""Follow a smooth cost with penalties on single variables through many λ, to be proved together.

Each point takes a few steps of Newton's method in floats from the last, with no other bookkeeping.
A point that this does not settle, or that the batch does not prove, is left to the full search.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..arithmetic.balls import Array, Field, middles, rough
from ..arithmetic.deadline import check_time
from ..arithmetic.matrix import dense
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats, Integers
from ..program.atoms.piecewise import ABS, SQUARE
from ..program.form import Block, Form
from ..proof.batch import Batch, Proved, suits_batch
from .scales import Scales

#: With more free variables than this, one point takes longer than the full search's bookkeeping.
_MOST_FREE = 800
#: A batch holds about so many rows, and so many entries of factors.
_MOST_ROWS, _MOST_ENTRIES = 100_000, 10_000_000
#: Nor does λ fall below this share of its first value, since one σ must serve.
_LEAST_SHARE = 2.0**-16
_BITS = {Field.DOUBLES: 90, Field.BALLS: 130}
#: A batch in balls has so many points, and data with no more entries than this.
_FEW, _MOST_FOR_BALLS = 16, 100_000


class _Guess(NamedTuple):
    """In the scaled variables. `factor` is Cholesky's, of the Hessian in the `free` ones."""

    place: int
    point: Floats
    free: Integers
    factor: Floats


def proved_in_batches(form: Form, lams: Array) -> Iterator[tuple[list[int], Proved]]:
    """Places among these rationals, which fall, and what was proved at each."""
    data = [block for block in form.blocks if not (block.rows.is_lone or block.formula.is_linear)]
    is_plain = len(data) == 1 and np.array_equal(data[0].variables, np.arange(form.size))
    if not (is_plain and suits_batch(form) and Scales(form, np.zeros(form.size)).is_tame):
        return
    follower, waiting = _Follower(form, data[0]), list[_Guess]()
    for place, lam in enumerate(rough(lams).tolist()):
        if (guess := follower.settled(place, lam)) is not None:
            waiting.append(guess)
        is_full = len(waiting) * (data[0].count + form.size) > _MOST_ROWS
        is_full |= sum(each.factor.size for each in waiting) > _MOST_ENTRIES
        is_full |= bool(waiting) and lam < _LEAST_SHARE * rough(lams[[waiting[0].place]])[0]
        if waiting and (is_full or place == len(lams) - 1):
            yield from _proved(form, lams, waiting, follower, Field.DOUBLES)
            waiting = []


def _proved(
    form: Form, lams: Array, guesses: Sequence[_Guess], follower: _Follower, kind: Field
) -> Iterator[tuple[list[int], Proved]]:
    """What `Doubles` leave is tried in balls, a few at a time so that σ is better."""
    places, exponents = [guess.place for guess in guesses], follower.exponents
    points, diagonal = np.array([guess.point for guess in guesses]), np.full(form.size, np.inf)
    for _, _, free, factor in guesses:
        diagonal[free] = np.minimum(diagonal[free], np.linalg.norm(factor, axis=0))
    diagonal[np.isinf(diagonal)] = 1
    # In these units the Hessian's diagonal is about 1 or more.
    outer = int(np.frexp(np.abs(points * diagonal).max())[1]) - 40
    radii = outer - exponents - np.frexp(diagonal)[1]

    with precision(_BITS[kind] + 64):
        own = kind.of(lams[places])
        batch = Batch(form, own, kind.of(np.ldexp(points, -exponents).ravel()))
        size = 0.0
        for _ in range(6):
            gradients = np.ldexp(rough(batch.gradient).reshape(points.shape), -exponents)
            steps = np.zeros(points.shape)
            for step, gradient, (_, _, free, factor) in zip(steps, gradients, guesses, strict=True):
                step[free] = lapack.dpotrs(factor, gradient[free])[0] if len(free) else 0
            moved = batch.points - kind.of(np.ldexp(steps, -exponents).ravel())
            batch = Batch(form, own, middles(moved))
            # The next step would be smaller by as much again.
            last, size = size, np.log2(np.abs(steps * diagonal).max()) - outer - 40
            if kind is Field.DOUBLES or not 2 * size - last > -_BITS[kind]:
                break
        found = batch.check(radii, 2 * outer)
    yield places, found

    left = list(itertools.compress(guesses, ~found.is_proved))
    if kind is Field.DOUBLES and len(left) > 1 and follower.suits_balls:
        for first in range(0, len(left), _FEW):
            yield from _proved(form, lams, left[first : first + _FEW], follower, Field.BALLS)


class _Follower:
    """Its variables are scaled as the columns of the data are."""

    def __init__(self, form: Form, data: Block) -> None:
        self._data = data
        self.suits_balls = data.count * form.size <= _MOST_FOR_BALLS and not data.rows.is_sparse
        self.exponents = data.rows.matrix.exponents[:-1]
        self._matrix = data.rows.scaled_columns(np.arange(form.size))
        self._levels, self._weights = Field.FLOATS.of(data.rows.levels), data.weights(Field.FLOATS)
        self._point = np.zeros(form.size)
        # For each owner and variable: its factor in the terms θ, |θ| and θ².
        self._terms = np.zeros((3, 2, form.size))
        for block in (each for each in form.blocks if each is not data):
            rows, columns, values = block.rows.entries
            variables, weights = block.variables[columns], block.weights(Field.FLOATS)[rows]
            values = np.ldexp(Field.FLOATS.of(values), -self.exponents[variables])
            term = 1 if block.formula == ABS else 2 if block.formula == SQUARE else 0
            factors = weights * (values, np.abs(values), values**2)[term]
            np.add.at(self._terms[term], (block.owners[rows], variables), factors)

    def settled(self, place: int, lam: float) -> _Guess | None:
        self._linear, self._kinks, self._squares = self._terms[:, 0] + lam * self._terms[:, 1]
        formula, x, found = self._data.formula, self._point, None
        for _ in range(50):
            check_time()
            m = self._matrix @ x - self._levels
            gradient = (self._weights * formula.slope(m)) @ self._matrix
            gradient += self._linear + 2 * self._squares * x
            is_free = (x != 0) | (self._kinks == 0)
            excess = np.where(is_free, 0, np.abs(gradient) - self._kinks * (1 + 2.0**-40))
            loose = np.flatnonzero(excess > 0)
            if found is not None and not len(loose):
                return found
            # Letting all go at once could free more variables than the data can determine.
            is_free[loose[np.argsort(-excess[loose])[: 8 + is_free.sum() // 8]]] = True
            if len(free := np.flatnonzero(is_free)) > _MOST_FREE:
                return None
            if not len(free):
                return _Guess(place, x, free, np.zeros((0, 0)))
            factor, failed = self._factorized(free, m)
            if failed:
                return None
            sides, step = np.sign(np.where(x == 0, -gradient, x)), np.zeros(len(x))
            step[free] = -lapack.dpotrs(factor, (gradient + self._kinks * sides)[free])[0]
            is_small = np.abs(step).max() <= 2.0**-30 * np.abs(x).max()
            is_done = (is_small or formula == SQUARE) and not self._crosses(x + step, sides).any()
            self._point = x = x + step if is_done else self._descended(x, step, sides)
            found = _Guess(place, x, free, factor) if is_done else None
        return None

    def _factorized(self, free: Integers, m: Floats) -> tuple[Floats, int]:
        """For wide data, the triangle of the rows themselves is quicker, and loses fewer digits."""
        bend, own = self._data.formula.curvature(m), 2 * self._squares[free]
        weights = self._weights * (0 if bend is None else bend[0])
        if bend is not None and bend[1] is not None:
            weights = weights * (1 - bend[1] ** 2)
        if len(m) >= len(free):
            return lapack.dpotrf(self._data.rows.gram(free, weights) + np.diag(own))
        rows = dense(self._matrix[:, free]) * np.sqrt(weights)[:, None]
        factor, *_, failed = lapack.dtpqrt(
            0, min(len(free), 16), np.diag(np.sqrt(own)).T, rows, True
        )
        return factor, failed

    def _crosses(self, x: Floats, sides: Floats) -> Any:
        return (x * sides <= 0) & (self._kinks > 0) & (x != 0)

    def _descended(self, x: Floats, step: Floats, sides: Floats) -> Floats:
        """A point of less cost, with each variable that would cross zero stopped there."""
        before, nearest = self._cost(x), np.where(x * step < 0, -x / step, 1)[self._kinks > 0]
        shares = {*0.5 ** np.arange(20), min(nearest.min(initial=1) * (1 + 2.0**-40), 1)}
        for share in sorted(shares, reverse=True):
            point = x + share * step
            point[self._crosses(point, sides)] = 0
            if self._cost(point) <= before + 2.0**-44 * abs(before):
                return point
        return x

    def _cost(self, x: Floats) -> float:
        heights = self._data.formula.h(self._matrix @ x - self._levels)
        return (
            self._weights @ heights + (self._linear + self._squares * x) @ x + self._kinks @ abs(x)
        )
