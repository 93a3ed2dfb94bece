"""Put the points of a path into batches, and sharpen each batch until the checker proves it.

A point that no batch proves is left to the full search.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Field, rough
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats, Integers, nearest_float
from ..proof.batch import PENALTY, Batch, Family
from .follower import Follower, Guess, data_of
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


def _batches(follower: Follower, guesses: Iterable[Guess], most: int) -> Iterator[list[Guess]]:
    """One σ must serve each, so its λ are not far apart, and the rows determine its columns."""
    batch, count = list[Guess](), follower.data.count
    used = is_curved = follower.is_curved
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
