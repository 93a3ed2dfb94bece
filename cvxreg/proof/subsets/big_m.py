"""Bounds on |θⱼ| at an L0 optimum, which the mixed-integer formulation needs.

A feasible point with objective F caps the optimum's objective. So it caps each penalty, and for
the squared loss it confines θ to an ellipsoid. Budgets and Bounds confine θ directly.
"""

from __future__ import annotations

import numpy as np
from flint import arb, fmpq

from ...arithmetic.precision import precision
from ...arithmetic.real import FIRST_BITS, enclose
from ...arithmetic.rounding import Floats, float_above, largest
from ...program.normal_equations import NormalEquations
from .fits import SubsetFits


def big_m(fits: SubsetFits, price: fmpq, most: int) -> Floats:
    """inf where no bound follows."""
    program, limits = fits.program, np.full(fits.program.size, np.inf)

    def cap(j: int, bound: arb) -> None:
        limits[j] = min(limits[j], float_above(bound))

    with precision(128):
        for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True)):
            if lower is not None and upper is not None:
                cap(j, largest([enclose(x, FIRST_BITS) for x in (lower, upper)]))

        level = _level(fits, price, most) if fits.is_non_negative else None
        capped = [
            (c.function, enclose(c.upper, FIRST_BITS))
            for c in program.conditions
            if not c.function.linear
        ]
        for function, top in capped + ([] if level is None else [(program.cost, level)]):
            for j, weight in function.absolute.items():
                cap(j, top / enclose(weight, FIRST_BITS))
            for j, weight in function.square.items():
                cap(j, (top / enclose(weight, FIRST_BITS)).sqrt())
        if level is not None and fits.equations is not None:
            for j, bound in _ellipsoid(fits, fits.equations, level).items():
                cap(j, bound)
    return limits[: fits.count]


def _level(fits: SubsetFits, price: fmpq, most: int) -> arb | None:
    """The objective at some feasible point: with the forced non-zeros alone, or a few more."""
    forced = [j for j in range(fits.count) if not fits.program.allows_zero(j)]
    extras = [j for j in range(fits.count) if not fits.program.holds_at_zero(j)]
    for extra in ([], *([j] for j in extras), extras):
        subset = tuple(sorted({*forced, *extra}))
        if len(subset) <= most and (fit := fits.fit(subset)) is not None:
            return enclose(fit.value + price * (len(subset) - len(forced)), FIRST_BITS).abs_upper()
    return None


def _ellipsoid(fits: SubsetFits, equations: NormalEquations, level: arb) -> dict[int, arb]:
    """The extent of loss + ridge ≤ level: |zⱼ| ≤ |ẑⱼ| + √((level − least)·(G⁻¹)ⱼⱼ)."""
    program, ridge = fits.program, fits.program.cost.square
    columns = [j for j in range(program.size) if not program.holds_at_zero(j)]
    centre, least, basis = equations.minimum(columns, ridge)
    if not columns or basis != columns:
        return {}
    inverse, room = equations.block(columns, columns, ridge).inv(), (level - least).abs_upper()
    return {j: abs(centre[k]) + (room * inverse[k, k]).sqrt() for k, j in enumerate(columns)}
