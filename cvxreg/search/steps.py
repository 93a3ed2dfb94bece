"""How much of Newton's step to take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arithmetic.balls import Array, Field
from ..arithmetic.rounding import Floats
from .active_set import ActiveSet
from .systems import Lost

_HALVES = [0.5**k for k in range(30)]


def bent(whole: Floats, stopped: Callable[[Floats], Floats], solve: Callable[..., Any]) -> Floats:
    """From the end of Newton's step: fix what crosses a kink there, and solve for the rest again.

    That is much quicker than another step. `solve` multiplies a matrix by the Hessian's inverse.
    """
    point, fixed, inverse = whole, np.zeros(0, dtype=int), np.zeros((len(whole), 0))
    for _ in range(6):
        before, point = point, stopped(point)
        if not len(new := (point != before).nonzero()[0]):
            return before
        units, fixed = np.zeros((len(whole), len(new)), order="F"), np.append(fixed, new)
        units[new, np.arange(len(new))] = 1
        inverse, ends = np.hstack([inverse, solve(units)]), point[fixed]
        point = whole + inverse @ lapack.dgesv(inverse[fixed], ends - whole[fixed])[2]
        point[fixed] = ends
    return stopped(point)


def descend(
    start: Floats,
    step: Floats,
    stopped: Callable[[Floats], Floats],
    is_lower: Callable[[Floats, bool], bool],
    solve: Callable[..., Any] | None,
    kinks: Iterable[float] = (),
) -> float | None:
    """Shorten the step until `is_lower` accepts its end, with each variable stopped at its kink.

    That is also told whether any was stopped. Returns the share of the step if so, and otherwise 1.
    None says that no share would do. The shares at which some `kinks` are met are tried too.
    """
    end = start + step
    if solve and (point := bent(end, stopped, solve)) is not end and is_lower(point, True):
        return 1.0
    for share in sorted({*_HALVES, *kinks}, reverse=True):
        point = stopped(end := start + share * step)
        if is_lower(point, has_stopped := bool((point != end).any())):
            return share if has_stopped else 1.0
    return None


def safe_share(guess: ActiveSet, bends: Sequence[Any], step: Array, kind: Field) -> float:
    """As much of the step as leaves the smooth atoms' slopes within twice their linear model."""
    parts, expected, share = [], 0, 1.0
    for k, (block, bend) in enumerate(zip(guess.form.blocks, bends, strict=True)):
        if bend is not None and not block.formula.degree:
            rates, m = block.rows.times(kind.of(step[block.variables])), kind.of(guess.rows(k))
            weighted = rates * kind.of(guess.weights(k))
            parts.append((block.formula, m, rates, weighted))
            expected += (weighted * rates * bend[0]).sum()
    while parts and expected > 0:
        if share < 2.0**-60:
            raise Lost
        found = sum(
            ((each.slope(m + rates * share) - each.slope(m)) * w).sum()
            for each, m, rates, w in parts
        )
        if found <= 2 * expected * share:
            break
        share /= 2
    return share
