"""Bounds on |θⱼ| at an L0 optimum, which the mixed-integer formulation needs.

A feasible point with objective F caps the optimum's objective. So it caps each penalty, and for
the squared loss it confines θ to an ellipsoid. Budgets and Bounds confine θ directly.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from flint import arb, fmpq

from ...arithmetic.precision import precision
from ...arithmetic.real import FIRST_BITS, enclose
from ...arithmetic.rounding import Floats, float_above, largest
from ...arithmetic.vectors import are_signs
from ...program.function import Term
from ...program.normal_equations import NormalEquations
from .fits import SubsetFits


def big_m(fits: SubsetFits, price: fmpq, most: int) -> Floats:
    """For each column that counts, a bound on all its variables; inf where none follows."""
    program, limits = fits.program, np.full(fits.program.size, np.inf)

    def cap(j: int, bound: arb) -> None:
        limits[j] = min(limits[j], float_above(bound))

    with precision(128):
        for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True)):
            if lower is not None and upper is not None:
                cap(j, largest([enclose(x, FIRST_BITS) for x in (lower, upper)]))

        level, cost = _level(fits, price, most), program.cost
        if level is not None and not fits.is_non_negative:
            # The penalties have only what the rest of the cost leaves, at its least.
            others = tuple(term for term in cost.terms if not _is_group(term))
            floor = fits.least(replace(cost, absolute={}, square={}, terms=others))
            level = None if floor is None else (level - enclose(floor, FIRST_BITS)).abs_upper()
        capped = [
            (c.function, enclose(c.upper, FIRST_BITS))
            for c in program.constraints
            if not c.function.linear
        ]
        for function, top in capped + ([] if level is None else [(cost, level)]):
            for j, weight in function.absolute.items():
                cap(j, top / enclose(weight, FIRST_BITS))
            for j, weight in function.square.items():
                cap(j, (top / enclose(weight, FIRST_BITS)).sqrt())
            for term in filter(_is_group, function.terms):
                for j in term.variables:
                    cap(j, top / enclose(term.weight, FIRST_BITS))
        if level is not None and fits.equations is not None:
            for j, bound in _ellipsoid(fits, fits.equations, level).items():
                cap(j, bound)
    return np.array([limits[list(own)].max() for own in fits.columns.values()])


def _is_group(term: Term) -> bool:
    """Whether it is just the norm of all its variables."""
    _, rows = term.atom.stated
    if not (term.atom.is_norm and rows.is_lone) or term.atom.has_offset:
        return False
    return are_signs(rows.entries.values) and len(set(rows.entries.columns)) == rows.width


def _level(fits: SubsetFits, price: fmpq, most: int) -> arb | None:
    """The objective at some feasible point: with the forced non-zeros alone, or a few more."""
    forced, extras = fits.forced, fits.open
    for extra in ([], *([j] for j in extras), extras):
        subset = tuple(sorted({*forced, *extra}))
        if len(subset) <= most and (fit := fits.fit(subset)) is not None:
            return enclose(fit.value + price * (len(subset) - len(forced)), FIRST_BITS).upper()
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
