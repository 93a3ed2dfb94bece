"""Put the points of a path into batches, and sharpen each batch until the checker proves it.

A point that no batch proves is left to the full search.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Field, rough
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats, Integers, nearest_float
from ..proof.batch import PENALTY, Batch, Family
from . import newton
from .follower import Follower, Guess, data_of
from .kkt import SPARE
from .scales import Scales
from .start import cvxpy_start

#: A batch holds about so many rows, and so many entries of factors.
_MOST_ROWS, _MOST_ENTRIES = 100_000, 10_000_000
_BITS = {Field.DOUBLES: 100, Field.BALLS: 130}
#: A batch in balls has no more entries than this in the columns of one point.
_MOST_FOR_BALLS = 100_000


def prove_in_batches(family: Family, lams: Sequence[fmpq], solver: str | None) -> None:
    """Let the family prove what it can, at these falling λ. With no solver, it starts from zero."""
    form, data = family.form, data_of(family.form)
    first = form.penalized(PENALTY, lams[0])
    if not (data and (scales := Scales(first, np.zeros(form.size))).is_tame):
        return
    follower, count, is_easy = Follower(form, data), data.count, True
    start = solver and cvxpy_start(first, scales, follower.likely_free(), solver)
    by_gram = 5 * len(lams) >= form.size and data in family.grams
    most = _MOST_ROWS // (count + form.size)
    guesses = follower.along(lams, start.point if start else np.zeros(form.size))
    for batch in _batches(follower, guesses, _MOST_ROWS // form.size if by_gram else most):
        left = batch
        if is_easy:
            _check(family, follower.exponents, batch, Field.DOUBLES, by_gram=by_gram)
            is_easy = 2 * len(left := _unproved(family, batch)) <= len(batch)
        # What is left is tried with more care, a few at a time so that σ is better.
        for some in _batches(follower, left, min(most, 8)):
            if not (is_easy and all(each.is_at_knot for each in some)):
                _check(family, follower.exponents, some, Field.DOUBLES, 7, is_fine=True)
            # Floats cannot see a variable that a λ just below its knot lets go.
            lower = (
                follower.settled(x.lam, nearest_float(x.lam) * (1 - 2.0**-30), x.point)
                for x in _unproved(family, some)
                if count * len(x.free) <= _MOST_FOR_BALLS
            )
            if again := [each for each in lower if each]:
                _check(family, follower.exponents, again, Field.BALLS, 7)


def _unproved(family: Family, guesses: list[Guess]) -> list[Guess]:
    return [each for each in guesses if each.lam not in family.proved]


def _check(
    family: Family,
    exponents: Integers,
    guesses: list[Guess],
    kind: Field,
    most: int = 1,
    **ways: bool,
) -> None:
    """After at most so many of Newton's steps."""
    with precision(_BITS[kind] + 64):
        points = _Points(family, exponents, guesses, kind, ways)
        # The loop expects less of its last step than a batch gains by it.
        newton.solve(points, newton.Progress(kind, _BITS[kind] - SPARE, most))
        ahead = points.next_steps().ravel() if ways.get("is_fine") else None
        points.batch.check(points.radii, 2 * points.outer, ahead)


class _Points(newton.Equations):
    """Those of one batch. Their residuals are one precise product, and their solvers are kept."""

    def __init__(
        self,
        family: Family,
        exponents: Integers,
        guesses: list[Guess],
        kind: Field,
        ways: dict[str, bool],
    ) -> None:
        self._guesses, self._exponents, self._kind = guesses, exponents, kind
        self._size: Any = 0.0
        lams = [each.lam for each in guesses]
        self._batch_at = lambda points: Batch(family, lams, points, **ways)
        points = np.array([each.point for each in guesses])
        self.batch = self._batch_at(kind.of(np.ldexp(points, -exponents).ravel()))
        diagonal = np.full(family.form.size, np.inf)
        for each in guesses:
            diagonal[each.free] = np.minimum(diagonal[each.free], each.diagonal**0.5)
        diagonal[np.isinf(diagonal)] = 1
        # In these units the Hessian's diagonal is about 1 or more.
        self.outer = int(np.frexp(np.abs(points * diagonal).max())[1]) - 40
        self.radii = self.outer - exponents - np.frexp(diagonal)[1]

    def next_steps(self) -> Floats:
        gradients = rough(self.batch.gradient()).reshape(len(self._guesses), -1)
        gradients, steps = np.ldexp(gradients, -self._exponents), np.zeros(gradients.shape)
        for step, gradient, each in zip(steps, gradients, self._guesses, strict=True):
            step[each.free] = -each.solve(gradient[each.free])
        return np.ldexp(steps, -self._exponents)

    def step(self, is_crawling: bool) -> newton.Step:
        steps = self.next_steps()
        self.batch = self._batch_at(self.batch.points + self._kind.of(steps.ravel()))
        size = np.log2(np.ldexp(abs(steps), -self.radii).max()) - 40
        is_noise, self._size = not size < self._size - 4, size
        return newton.Step(size, size, is_last=is_noise, gain=np.inf)


def _batches(follower: Follower, guesses: Iterable[Guess], most: int) -> Iterator[list[Guess]]:
    """One σ must serve each, so its λ are not far apart, and the rows determine its columns."""
    batch, count = list[Guess](), follower.data.count
    used = is_curved = follower.is_squared
    curved = np.count_nonzero(is_curved)
    for guess in guesses:
        (used := used.copy())[guess.free] = True
        size = len(guess.free)
        is_full = len(batch) >= min(most, _MOST_ENTRIES / (1 + size * min(size, count)))
        is_full |= 2 * int(np.count_nonzero(used) - curved) > count + size
        if batch and (is_full or guess.lam * 2**16 < batch[0].lam):
            yield batch
            (used := is_curved.copy())[guess.free], batch = True, []
        batch.append(guess)
    yield from [batch] * bool(batch)
