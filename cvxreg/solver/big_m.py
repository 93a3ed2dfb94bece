"""Bounds on |θⱼ| at an L0 optimum, which the mixed-integer formulation needs.

A feasible point with objective F caps the optimum's objective. So it caps each penalty, and for
the squared loss it confines θ to an ellipsoid. Budgets and Bounds confine θ directly.
"""

from __future__ import annotations

import numpy as np
from flint import arb, fmpq, fmpq_mat

from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, enclose
from ..arithmetic.rounding import Floats, float_above, power_of_two
from ..errors import InputError
from ..proof.statement import Statement
from .subset_fits import SubsetFits


def big_m(statement: Statement, price: fmpq, most: int) -> Floats:
    with precision(128):
        count = statement.loss.n_columns
        limits = np.full(count, np.inf)

        def cap(j: int, bound: arb) -> None:
            limits[j] = min(limits[j], float_above(bound))

        for j, (lower, upper) in enumerate(zip(statement.lower, statement.upper, strict=True)):
            if lower is not None and upper is not None:
                cap(j, arb(max(abs(lower), abs(upper))))

        level = _level(statement, price, most)

        capped = [(c.function, arb(c.upper)) for c in statement.conditions if c.upper is not None]
        for function, top in capped + ([] if level is None else [(statement.cost, level)]):
            for j, weight in function.absolute.items():
                cap(j, top / enclose(weight, FIRST_BITS))
            for j, weight in function.square.items():
                cap(j, (top / enclose(weight, FIRST_BITS)).sqrt())
        if level is not None and statement.loss.classes is None:
            for j, bound in _ellipsoid(statement, level).items():
                cap(j, bound)

    for j in np.flatnonzero(np.isinf(limits))[:1]:
        raise InputError(
            f"the mixed-integer form needs a bound on |θ[{statement.loss.names[j]}]|, and none "
            "follows from this problem; add Bounds, an L2 penalty or an L2 budget. "
            "solve() needs no such bound"
        )
    return limits


def _level(statement: Statement, price: fmpq, most: int) -> arb | None:
    """The objective at some feasible point: with the forced non-zeros alone, or a few more."""
    fits, everything = SubsetFits(statement), range(statement.loss.n_columns)
    forced = [j for j in everything if not statement.allows_zero(j)]
    extras = [j for j in everything if not statement.holds_at_zero(j)]
    for extra in ([], *([j] for j in extras), extras):
        subset = tuple(sorted({*forced, *extra}))
        if len(subset) <= most and (fit := fits.fit(subset)) is not None:
            return enclose(fit.value + price * (len(subset) - len(forced)), FIRST_BITS).abs_upper()
    return None


def _ellipsoid(statement: Statement, level: arb) -> dict[int, arb]:
    """The extent of loss + ridge ≤ level: |uⱼ| ≤ |ûⱼ| + √((level − least)·(G⁻¹)ⱼⱼ)."""
    columns = [j for j in range(statement.size) if not statement.holds_at_zero(j)]
    loss, size = statement.loss.on(columns), len(columns)
    scales = [power_of_two(exponent) for exponent in loss.exponents]
    gram = loss.gram_on(range(size))
    for k, weight in statement.cost.on(columns).square.items():
        gram[k, k] += weight / (loss.factor * scales[k] ** 2)
    if not size or gram.rank() < size:
        return {}
    inverse = gram.inv()
    moments = fmpq_mat(size, 1, [loss.gram[k, size] for k in range(size)])
    centre = inverse * moments
    least = loss.gram[size, size] - (moments.transpose() * centre)[0, 0]
    room = (level / loss.factor - least).abs_upper()
    return {
        j: (abs(centre[k, 0]) + (room * inverse[k, k]).sqrt()) / scales[k]
        for k, j in enumerate(columns)
        if j < statement.loss.n_columns
    }
