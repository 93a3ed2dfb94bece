"""Correct a guess by solving the magnified problem, again and again (iterative refinement).

Rounded data make rows tie, and directions flat, but for a 10⁻¹⁶ that floats cannot see. Newton's
method would have to meet those near ties one at a time. An interior method settles them all at
once, and leaves each row either slack or room, which is what the checker needs.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arithmetic.balls import Array, Field, middles
from ..arithmetic.precision import precision
from ..program.form import COST
from . import kinks
from .active_set import ActiveSet
from .iterate import Iterate, from_duals
from .kkt import KKT
from .magnified import FAR, Magnified
from .scales import NOTHING, SMALL, Scales, logs
from .smoothing import Path
from .start import DEFAULT_SOLVER, cvxpy_start
from .systems import Lost

#: Ties that the rounding of the data has broken show within so many bits.
NEAR_TIES = 64
#: A round is expected to gain at most so many bits.
_GAIN = 30
#: So many rounds in a row may bring no gain, while a nearly flat direction is followed.
_MOST_IDLE = 12


def refined(scales: Scales, start: Iterate, bits: int, on_trouble: Callable[[Path], None]) -> KKT:
    """With so many bits of its rows and of its forces right. Or raise `Lost`."""
    with precision(2 * bits + 100):
        guess = ActiveSet(scales, start.converted(Field.BALLS))
        slopes = [middles(guess.slopes_of(k)) for k in range(len(scales.form.blocks))]
        # A clash among the rows, however slight, can change the forces wholly.
        p, q, retreat = min(_accuracies(guess, slopes)[0], bits), 0, FAR
        best = idle_rounds = has_started = 0
        while p >= 0 and idle_rounds < _MOST_IDLE:
            idle_rounds += 1
            small = Magnified(guess, slopes, p, q)
            found = _solved(small, scales, needs_path=not (q and has_started))
            has_started |= isinstance(found, Iterate)
            if not isinstance(found, Iterate):
                # The forces must change more than was thought, or else the constraints clash.
                if found is not None and not q:
                    found.origins = small.origins
                    on_trouble(found)
                    p -= retreat
                q, retreat = max(q - retreat, 0), 2 * retreat
                continue
            guess, slopes = small.corrected(found)
            of_rows, of_forces = _accuracies(guess, slopes)
            if best + 2 < (reached := min(of_rows, of_forces, bits + FAR)):
                best, idle_rounds = reached, 0
            if small.is_stopped(found) and of_forces < bits + _GAIN // 2:
                # The minimizer is further away than the rows' errors suggest.
                if not p:
                    break
                p, q, retreat = max(p - retreat, 0), of_forces, 2 * retreat
                continue
            if min(p, q) >= bits - 2 * _GAIN // 3 and min(of_rows, of_forces) >= bits:
                return _settled(KKT(scales, guess.it, accuracy=bits), bits)
            retreat = FAR
            # Until the lesser has caught up, the other's choice among near ties may change.
            most = max(p, q) if abs(p - q) > FAR // 2 else max(p, q, bits)
            p, q = min(of_rows, p + _GAIN, most), min(of_forces, q + _GAIN, most)
    raise Lost


def _settled(kkt: KKT, bits: int) -> KKT:
    """A stage's radius takes half of the bits, and must be less than each near tie's slack."""
    with precision(4 * bits + 200):
        kkt.settle(Field.BALLS, 2 * bits + 8, 12)
    return kkt


def _solved(small: Magnified, whole: Scales, needs_path: bool) -> Iterate | Path | None:
    """Its minimizer and forces; or else a path that is strained, if that is needed."""
    form, origin = small.form, np.zeros(small.form.size)
    scales = Scales(form, origin, whole.variables)
    start = cvxpy_start(form, scales, np.ones(form.size, dtype=bool), DEFAULT_SOLVER)
    if start and start.is_whole:
        return from_duals(scales, start.point, start.slopes, start.multipliers)
    if not needs_path and form.size > SMALL:
        return None
    path = Path(form, scales, origin, Field.FLOATS)
    path.descend(24)
    return path if path.is_strained else path.iterate()


def _accuracies(guess: ActiveSet, slopes: list[Array]) -> tuple[int, int]:
    """How many bits of the rows are right for their slopes, and of the gradient are zero."""
    form, it, scales, errors = guess.form, guess.it, guess.scales, [np.full(1, NOTHING)]
    guess.weigh_constraints()
    is_limited = it.binding | (form.is_constraint & (guess.excesses > 0))
    errors.append((logs(guess.excesses) - scales.functions)[is_limited])
    for k, block in enumerate(form.blocks):
        formula, m = block.formula, guess.rows(k)
        is_smooth = np.ones(block.count, dtype=bool)
        if formula.has_kink:
            is_off = (it.sides[k] == 0) | (
                not kinks.is_ball(formula) and kinks.signs(m) != it.sides[k]
            )
            errors.append((logs(m) - scales.rows[k])[is_off & guess.acts(k)])
            is_smooth = (it.sides[k] != 0) & kinks.is_ball(formula)
        if is_smooth.any():
            lag = logs(formula.slope(m) - slopes[k]) - scales.forces(k)
            errors.append(lag[is_smooth & guess.acts(k)])
    forces = (
        block.weighted(own) * it.multipliers[block.owners]
        for block, own in zip(form.blocks, slopes, strict=True)
    )
    residual = logs(form.gradient(forces, it.kind)) + scales.variables - scales.functions[COST]
    return int(max(-np.concatenate(errors).max(), 0)), int(max(-residual.max(), 0))
