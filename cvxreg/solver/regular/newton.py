"""Newton's method on a working set of columns, which grows until no other column wants in."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from ...arithmetic.memory import require_matrices
from ...arithmetic.rounding import Floats, Integers
from ..fields import Breakdown
from .floats import FloatProgram, separable
from .hessian import Hessian
from .quadratic import Model, Point

#: Up to so many columns that may be zero are taken without a look, and at least so many at a time.
FEW = 30


def newton(program: FloatProgram, point: Point, is_enough: Callable[[], bool]) -> Hessian | None:
    """Move the point to the minimizer. Returns the Hessian from just before the last step.

    Or None, if `is_enough` says so of the first point that is roughly right.
    """
    is_feasible, size, hessian, has_asked = not len(point.multipliers), np.inf, None, False
    is_plain = is_feasible and not program.is_quadratic
    for _ in range(80):
        x = point.x
        is_fresh = hessian is None or not 1e-9 < size < 1e-3 or not hessian.is_formed
        if hessian is None or is_fresh:
            hessian = Hessian(program, x)
        hessian.tolerance = 1e-14 if program.is_quadratic else np.clip(size, 1e-9, 1e-2)
        model = Model(program, point, hessian)
        # Far from the answer, any step that lowers the model will do.
        is_solved = model.descend(1) if is_plain and size > 0.03 else model.minimize()
        step, before = point.x - x, size
        scales = np.sqrt(hessian.diagonal + 2 * program.cost[2])
        size = np.abs(step * scales).max() / (np.abs(point.x * scales).max() or 1.0)
        # Where rounding keeps the steps from shrinking, the proof's own steps go on.
        is_close = is_fresh and is_solved and (size < 1e-8 or before / 2 < size < 1e-5)
        if program.is_quadratic or is_close:
            hessian.tolerance = 1e-14
            return hessian
        if not is_fresh and size > before / 10:
            size = min(size, 1e-9)
        gain = separable(program.cost, x) - separable(program.cost, point.x) - model.gradient @ step
        if is_feasible and size > 1e-3:
            point.x = _line_search(program, x, point.x, float(gain))
        is_feasible = True
        if size < 0.1 and not has_asked and is_enough():
            return None
        has_asked |= size < 0.1
    raise Breakdown


def _line_search(program: FloatProgram, x: Floats, target: Floats, gain: float) -> Floats:
    level = program.value(x)
    for _ in range(60):
        if program.value(target) <= level - gain / 100 + 1e-13 * abs(level):
            return target
        target, gain = (x + target) / 2, gain / 2
    raise Breakdown


def strengths(program: FloatProgram, columns: Integers, part: FloatProgram, point: Point) -> Floats:
    """Each variable's pull from zero to a side that is open, over what holds it. 0 in `columns`."""
    multipliers, i = point.multipliers, program.budget_row
    slopes = program.gradient_from(part, point.x) + program.cost[0] + multipliers @ program.rows
    kinks = program.cost[1] + (0 if i is None else multipliers[i] * program.budget[1])
    slopes[np.where(slopes > 0, program.lower, program.upper) == 0] = slopes[columns] = 0
    return np.abs(slopes) / np.where(kinks > 0, kinks, (program.budget[1] + 1e-30) * 1e-100)


def strongest(strength: Floats, most: int, least: float) -> Integers:
    wanted = np.flatnonzero(strength > least)
    return (
        wanted if len(wanted) <= most else wanted[np.argpartition(-strength[wanted], most)[:most]]
    )


def _many_want_in(pulls: Callable[[], Floats] | None, may_enter: Floats) -> bool:
    return pulls is not None and bool((pulls() * may_enter > 1.01).sum() > 3)


def grown(
    program: FloatProgram, columns: Integers, point: Point, may_enter: Floats
) -> tuple[Integers, FloatProgram, Hessian]:
    """Move the point to the minimizer. The last two results are on the columns that it needed."""
    for rounds in itertools.count():
        part, inner = program.on(columns), Point(point.x[columns], point.multipliers)
        is_open = np.delete(may_enter, columns).any()
        pulls = partial(strengths, program, columns, part, inner) if is_open else None
        hessian = newton(part, inner, partial(_many_want_in, pulls, may_enter))
        point.x[columns] = inner.x
        strength = pulls() * may_enter if pulls else np.zeros(0)
        if hessian is not None and not (strength > 1 + 1e-10).any():
            return columns, part, hessian
        # Those that nearly want in are likely to, once the others are in.
        count = int(np.count_nonzero(inner.x))
        if count > 10 * FEW and rounds < 30:  # Each column now costs more than another round.
            columns, count = columns[(inner.x != 0) | (may_enter[columns] == 0)], count * 2 // 3
        require_matrices(int(np.count_nonzero(inner.x * part.is_bare)))
        columns = np.union1d(columns, strongest(strength, max(FEW, count), 0.8))
    raise Breakdown
