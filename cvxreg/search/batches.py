"""Follow a smooth cost with penalties on single variables through many λ, to be proved together.

Each point takes a few steps of Newton's method in floats from the last, with no other bookkeeping.
A point that this does not settle, or that no batch proves, is left to the full search.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy.linalg import lapack

from ..arithmetic.balls import Field, rough
from ..arithmetic.deadline import check_time
from ..arithmetic.matrix import dense
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats, Integers, nearest_float
from ..program.form import Block, Form
from ..proof.batch import PENALTY, Batch, Family
from .scales import Scales
from .start import cvxpy_start

#: With a larger system than this, one point takes longer than the full search's bookkeeping.
_MOST_FREE = 800
#: A batch holds about so many rows, and so many entries of factors.
_MOST_ROWS, _MOST_ENTRIES = 100_000, 10_000_000
_BITS = {Field.DOUBLES: 100, Field.BALLS: 130}
#: A batch in balls has no more entries than this in the columns of one point.
_MOST_FOR_BALLS = 100_000


class _Guess(NamedTuple):
    """In the scaled variables. The Hessian is that of the `free` ones."""

    lam: fmpq
    point: Floats
    free: Integers
    diagonal: Floats
    solve: Callable[[Floats], Floats]
    #: Whether floats cannot tell if some variable that is held should be.
    is_at_knot: bool


def prove_in_batches(family: Family, lams: Sequence[fmpq], solver: str | None) -> None:
    """Let the family prove what it can, at these falling λ. With no solver, it starts from zero."""
    form = family.form
    data = [block for block in form.blocks if not (block.rows.is_lone or block.formula.is_linear)]
    is_plain = len(data) == 1 and np.array_equal(data[0].variables, np.arange(form.size))
    first = form.penalized(PENALTY, lams[0])
    if not (is_plain and (scales := Scales(first, np.zeros(form.size))).is_tame):
        return
    follower, count, is_easy = _Follower(form, data[0]), data[0].count, True
    start = solver and cvxpy_start(first, scales, follower.likely_free(), solver)
    by_gram = 5 * len(lams) >= form.size and data[0] in family.grams
    most = _MOST_ROWS // (count + form.size)
    guesses = follower.along(lams, start.point if start else np.zeros(form.size))
    for batch in follower.batches(guesses, _MOST_ROWS // form.size if by_gram else most):
        if is_easy:
            _check(family, follower.exponents, batch, Field.DOUBLES, by_gram=by_gram)
            is_easy = 2 * len(_unproved(family, batch)) <= len(batch)
        # What is left is tried with more care, a few at a time so that σ is better.
        for some in follower.batches(_unproved(family, batch), min(most, 8)):
            if not (is_easy and all(each.is_at_knot for each in some)):
                _check(family, follower.exponents, some, Field.DOUBLES, 7, is_fine=True)
            left = (x for x in _unproved(family, some) if count * len(x.free) <= _MOST_FOR_BALLS)
            # Floats cannot see a variable that a λ just below its knot lets go.
            if again := [y for x in left if (y := follower.settled(x.lam, x.point, 1 - 2.0**-30))]:
                _check(family, follower.exponents, again, Field.BALLS, 7)


def _unproved(family: Family, guesses: list[_Guess]) -> list[_Guess]:
    return [each for each in guesses if each.lam not in family.proved]


def _check(
    family: Family,
    exponents: Integers,
    guesses: list[_Guess],
    kind: Field,
    most: int = 1,
    **ways: bool,
) -> None:
    """After at most so many of Newton's steps."""
    lams, points = [each.lam for each in guesses], np.array([each.point for each in guesses])
    diagonal = np.full(family.form.size, np.inf)
    for each in guesses:
        diagonal[each.free] = np.minimum(diagonal[each.free], each.diagonal**0.5)
    diagonal[np.isinf(diagonal)] = 1
    # In these units the Hessian's diagonal is about 1 or more.
    outer = int(np.frexp(np.abs(points * diagonal).max())[1]) - 40

    def next_steps(batch: Batch) -> Floats:
        gradients = np.ldexp(rough(batch.gradient()).reshape(points.shape), -exponents)
        steps = np.zeros(points.shape)
        for step, gradient, each in zip(steps, gradients, guesses, strict=True):
            step[each.free] = -each.solve(gradient[each.free])
        return np.ldexp(steps, -exponents)

    radii, size = outer - exponents - np.frexp(diagonal)[1], 0.0
    with precision(_BITS[kind] + 64):
        batch = Batch(family, lams, kind.of(np.ldexp(points, -exponents).ravel()), **ways)
        for _ in range(most):
            steps = next_steps(batch)
            batch = Batch(family, lams, batch.points + kind.of(steps.ravel()), **ways)
            last, size = size, np.log2(np.ldexp(abs(steps), -radii).max()) - 40
            # The next step would be smaller by as much again, unless they are all noise.
            if not (2 * size - last > -_BITS[kind] and size < last - 4):
                break
        batch.check(radii, 2 * outer, next_steps(batch).ravel() if ways.get("is_fine") else None)


class _Follower:
    """Its variables are scaled as the columns of the data are."""

    def __init__(self, form: Form, data: Block) -> None:
        self._data, every = data, np.arange(form.size)
        self.exponents = data.rows.matrix.exponents[:-1]
        self._matrix = data.rows.scaled_columns(every)
        self._levels, self._weights = Field.FLOATS.of(data.rows.levels), data.weights(Field.FLOATS)
        # For each owner and variable: its factor in the terms θ, |θ| and θ².
        self._terms = np.zeros((3, 2, form.size))
        for block in (each for each in form.blocks if each is not data):
            rows, columns, values = block.rows.entries
            variables, weights = block.variables[columns], block.weights(Field.FLOATS)[rows]
            values = np.ldexp(Field.FLOATS.of(values), -self.exponents[variables])
            term = 1 if block.formula.has_kink else 2 if block.formula.is_square else 0
            factors = weights * (values, np.abs(values), values**2)[term]
            np.add.at(self._terms[term], (block.owners[rows], variables), factors)
        self._is_square, self._gram = data.formula.is_square, None
        if self._is_square and form.size <= min(data.count, _MOST_FREE):
            weights = 2 * self._weights
            self._gram = data.rows.products.gram(every, weights)
            self._terms[0, 0] -= (weights * self._levels) @ self._matrix
        self._key = b""
        self._last: Any = None

    def likely_free(self) -> Any:
        """The variables with no kink, and a few that are pulled hardest from theirs."""
        linear, kinks, _ = self._terms.sum(axis=1)
        pulls = np.where(kinks > 0, np.abs(self._slopes(0 * linear) + linear) / kinks, 0)
        return (kinks == 0) | (pulls > np.sort(pulls)[-6:][0])

    def along(self, lams: Sequence[fmpq], start: Floats) -> Iterator[_Guess]:
        # An interior method leaves no exact zeros.
        point = np.ldexp(start, self.exponents)
        point[np.abs(point) < 2.0**-24 * np.abs(point).max()] = 0
        for lam in lams:
            if (guess := self.settled(lam, point)) is not None:
                point = guess.point
                yield guess

    def batches(self, guesses: Iterable[_Guess], most: int) -> Iterator[list[_Guess]]:
        """One σ must serve each, so its λ are not far apart, and the rows determine its columns."""
        batch, count = list[_Guess](), self._data.count
        used = is_curved = self._terms[2].any(axis=0)
        for guess in guesses:
            (used := used.copy())[guess.free] = True
            size = len(guess.free)
            is_full = len(batch) >= min(most, _MOST_ENTRIES / (1 + size * min(size, count)))
            is_full |= 2 * int((used & ~is_curved).sum()) > count + size
            if batch and (is_full or guess.lam * 2**16 < batch[0].lam):
                yield batch
                (used := is_curved.copy())[guess.free], batch = True, []
            batch.append(guess)
        yield from [batch] * bool(batch)

    def settled(self, lam: fmpq, x: Floats, share: float = 1.0) -> _Guess | None:
        """From the point x, at this share of λ."""
        terms = self._terms[:, 0] + share * nearest_float(lam) * self._terms[:, 1]
        self._linear, self._kinks, self._squares = terms
        self._has_kink, self._has_squares = self._kinks > 0, bool(self._squares.any())
        is_smooth, limits, found = ~self._has_kink, self._kinks * (1 + 2.0**-40), None
        for _ in range(30 + 2 * min(len(x), self._data.count, 85)):
            check_time()
            gradient = self._slopes(x) + self._linear
            if self._has_squares:
                gradient += 2 * self._squares * x
            is_free = (x != 0) | is_smooth
            excess = np.where(is_free, -np.inf, np.abs(gradient) - limits)
            loose = (excess > 0).nonzero()[0]
            if found is not None and not len(loose):
                return _Guess(lam, x, *found, (excess > -(2.0**-38) * limits).any())
            # Letting all go at once could free more variables than the data can determine.
            size = np.count_nonzero(is_free)
            most = 8 + size if self._has_squares else min(8 + size // 8, self._data.count - size)
            if len(loose) > most:
                loose = loose[(-excess[loose]).argsort()[: max(most, found is not None)]]
            is_free[loose] = True
            if not len(free := is_free.nonzero()[0]):
                return _Guess(lam, x, free, x[free], np.copy, False)
            if (system := self._system(free, x)) is None:
                return None
            sides, step = np.sign(np.where(x == 0, -gradient, x)), np.zeros(len(x))
            step[free] = -system[1]((gradient + self._kinks * sides)[free])
            is_done = self._is_square or np.abs(step).max() <= 2.0**-30 * np.abs(x).max()
            is_done = is_done and not self._crosses(x + step, sides).any()
            if (x := x + step if is_done else self._descended(x, step, sides)) is None:
                return None
            found = (free, *system) if is_done else None
        return None

    def _slopes(self, x: Floats) -> Floats:
        if self._gram is not None:
            return self._gram.dot(x)
        slopes = self._data.formula.slope(self._matrix @ x - self._levels)
        return (self._weights * slopes) @ self._matrix

    def _system(self, free: Integers, x: Floats) -> tuple[Floats, Any] | None:
        """The Hessian's diagonal and its solver. That of squares is kept while it can serve."""
        own, count = 2 * self._squares[free], self._data.count
        if count < len(free) and not own.any():
            own = np.full(
                len(free), 2.0**-30 * self._weights.max()
            )  # The step goes down a flat direction.
        top = own.max() if count < len(free) else 1.0
        if min(count, len(free)) > _MOST_FREE:
            return None
        if self._key != (key := free.tobytes() + (own / top).tobytes()) or not self._is_square:
            self._key, self._last = key, self._factorized(free, x, own / top)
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
            d, q = self._data.formula.curvature(self._matrix @ x - self._levels) or (0, None)
            weights = self._weights * (d if q is None else d * (1 - q * q))
            if len(weights) < len(free):
                return _in_row_space(dense(self._matrix[:, free]) * weights[:, None] ** 0.5, own)
            hessian = self._data.rows.products.gram(free, weights)
        diagonal = hessian.diagonal().copy()
        hessian.flat[:: len(free) + 1] += own
        factor, failed = lapack.dpotrf(hessian.T, overwrite_a=True)
        return None if failed else (diagonal, lambda right: lapack.dpotrs(factor, right)[0])

    def _crosses(self, x: Floats, sides: Floats) -> Any:
        """Or ends so near zero that floats cannot tell."""
        return (x * sides < 2.0**-48 * abs(x).max()) & (x != 0) & self._has_kink

    def _descended(self, x: Floats, step: Floats, sides: Floats) -> Any:
        """None, or a point of less cost with each variable that would cross zero stopped there."""
        before = self._cost(x)

        def shares() -> Iterator[float]:
            yield 1.0
            nearest = np.where(x * step < 0, -x / step, 1)[self._has_kink].min(initial=1)
            others = {*0.5 ** np.arange(1, 20), min(nearest * (1 + 2.0**-40), 1)}
            yield from sorted(others - {1}, reverse=True)

        for share in shares():
            point = x + share * step
            point[self._crosses(point, sides)] = 0
            if self._cost(point) <= before + 2.0**-44 * abs(before):
                return point
        return None

    def _cost(self, x: Floats) -> float:
        if self._gram is not None:
            loss = x @ self._gram @ x / 2
        else:
            loss = self._weights @ self._data.formula.h(self._matrix @ x - self._levels)
        return loss + (self._linear + self._squares * x) @ x + self._kinks @ abs(x)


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
