"""What a rational vector proves: no minimizer, no feasible point, or a bound on multipliers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, are_rational, array, run_sums, sums, where
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, enclosed, sign, total
from ..arithmetic.rounding import ONE, ZERO
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from ..program.stretched import multiplied_out
from .affine_sets import straight_lines
from .neighbourhood import NearRows
from .placement import Placement


def _require_rationals(values: Array, size: int) -> None:
    if not (isinstance(values, np.ndarray) and values.shape == (size,) and are_rational(values)):
        raise Refuted("a vector is not rational, or has the wrong length")


def _rates(form: Form, direction: Array) -> list[tuple[Block, Array]]:
    """Each block, and how fast its rows move along the direction."""
    _require_rationals(direction, form.size)
    return [(block, block.rows.times(direction[block.variables])) for block in form.blocks]


def _add_terms(terms: list[list[Number]], block: Block, values: Array) -> None:
    """Add each run's value, times its exact weight, to its owner's list."""
    if block.factors is None and (block.owners == block.owners[:1]).all():
        # Runs of one weight and owner are added up first, which is much quicker.
        values = sums(values, np.zeros(len(values), dtype=int), len(values))
    runs = np.flatnonzero(~(values == 0))
    index = runs * block.formula.length
    owners, weights = block.owners[index].tolist(), block.exact_weights(index)
    for owner, weight, value in zip(owners, weights, values[runs], strict=True):
        terms[owner].append(weight * enclosed(value))


def _sign(terms: list[Number]) -> int:
    try:
        return sign(total(terms), 300)
    except Undecided:
        raise Refuted("a sum along the direction may be of either sign") from None


def is_unbounded_along(form: Form, direction: Array) -> bool:
    """Whether the cost falls to −∞, or else towards a value that it never has. Or `Refuted`.

    A convex function's slope never exceeds its limit far out, which is the same from every point.
    So if nothing ever stops the direction, and the cost's limiting slope is negative, or zero and
    never reached, then every feasible point is beaten by one further along. Some feasible point
    must be known to be off every edge of the cost's domain.
    """
    terms: list[list[Number]] = [[] for _ in range(form.functions)]
    is_bent = sinks = False
    with precision(400):
        for block, rates in _rates(form, direction):
            if (limits := block.formula.recession(rates)) is None:
                raise Refuted("the direction is stopped, or the cost rises along it")
            _add_terms(terms, block, limits)
            if len(own := np.flatnonzero(block.owners == COST)):
                is_bent = is_bent or block.formula.is_bent_along(block.rows.take(own), rates[own])
                sinks = sinks or block.formula.sinks_along(rates[own])
        signs = list(map(_sign, terms))
    if max(signs) > 0 or not (signs[COST] < 0 or is_bent or sinks):
        raise Refuted("the direction is stopped, or the cost does not fall along it")
    return signs[COST] < 0 or sinks


def asymptote(form: Form, direction: Array) -> Form:
    """A form with the same infimum and fewer rows, from a direction that shows no minimizer.

    An exponential only adds to the cost, and vanishes as its row falls. Nothing else rises along
    the direction, so that row can be left out. Raises `Undecided` if there is no such row.
    """
    is_unbounded_along(form, direction)
    blocks = []
    for block, rates in _rates(form, direction):
        is_kept = ~((block.owners == COST) & (rates < 0) & block.formula.vanishes_below)
        length = block.formula.length
        counts = np.repeat(run_sums(is_kept.astype(int), length), length)
        for count in np.unique(counts[is_kept]).tolist():
            part = block.take(is_kept & (counts == count))
            if count < length:
                formula, rows = multiplied_out(part.formula, part.rows)
                part = replace(part, formula=replace(formula, length=count), rows=rows)  # type: ignore[call-arg]
            blocks.append(part)
    if sum(block.count for block in blocks) == sum(block.count for block in form.blocks):
        raise Undecided
    return replace(form, blocks=tuple(blocks))


def require_clash(form: Form, forces: Sequence[Array | None]) -> None:
    """Where a wall holds, yᵀ(Az − c) ≤ 0 for any of its slopes y. So ΣAᵀy = 0 needs Σcᵀy ≥ 0."""
    if len(forces) != len(form.blocks):
        raise Refuted("a clash is not one for a program with these blocks")
    gradient, levels = np.full(form.size, ZERO), list[Number]()
    for block, y in zip(form.blocks, forces, strict=True):
        if y is None:
            continue
        _require_rationals(y, block.count)
        if not block.formula.is_constraint:
            raise Refuted("a force of a clash is not on a wall")
        if (room := block.formula.room(y)) is not None and not (room >= 0).all():
            raise Refuted("a force of a clash has the wrong sign")
        gradient[block.variables] += block.rows.transposed_times(y)
        levels += (array(block.rows.exact_levels()) * y).tolist()
    if (gradient != 0).any() or _sign(levels) >= 0:
        raise Refuted("the forces do not show a clash")


def require_positive(blocks: Sequence[Block]) -> None:
    """The sum of a positive term, such as an exponential, and any that are never negative."""
    is_positive = [block.formula.is_positive for block in blocks]
    for block, is_own in zip(blocks, is_positive, strict=True):
        is_constant = block.formula.is_linear and not block.rows.used_columns.any()
        is_gain = is_constant and all(_sign([x]) <= 0 for x in block.rows.exact_levels())
        if not (is_own or is_gain or block.formula.is_never_negative):
            raise Refuted("a term may be negative")
    if not any(is_positive):
        raise Refuted("no term is positive everywhere")


def multiplier_bound(form: Form, found: Placement, owner: int, direction: Array) -> tuple[int, Any]:
    """1 and a lower bound on the constraint's optimal multipliers, or -1 and an upper bound.

    `found` places a minimizer of the form. That also minimizes F + λ·r under the other constraints,
    for any optimal λ. So if they allow a step in the direction, F′ + λ·r′ ≥ 0. The bound is None,
    for ∞, where no λ can have that.
    """
    terms: list[list[Number]] = [[] for _ in range(form.functions)]
    is_curved = np.zeros(form.functions, dtype=bool)
    with found.working():
        for block, rates in _rates(form, direction):
            if (moves := rates != 0).any():
                rows = found.rows_of(block)[0]
                _add_terms(terms, block, _derivatives(found, rows, rates))
                is_curved[block.owners[moves & ~rows.is_open & (rows.sides == 0)]] = True
        for k in set(range(form.functions)) - {COST, owner}:
            # A step along the tangent of a curved constraint breaks it.
            if (terms[k] or is_curved[k]) and not found.value(form.rows_of({k: COST})) < 0:
                rise = _sign(terms[k])
                if rise > 0 or (rise == 0 and is_curved[k]):
                    raise Refuted("another constraint stops the direction")
        side = _sign(terms[owner])
        if side <= 0 and _sign(terms[COST]) < 0:
            return 1, None
        if side == 0:
            raise Refuted("the direction does not move the constraint")
        of_cost, of_owner = (Field.RATIONALS.number(total(terms[k])) for k in (COST, owner))
        return side, -of_cost / of_owner


def _derivatives(found: Placement, rows: NearRows, rates: Array) -> Array:
    """For each run: a number that is at least its derivative along the direction.

    At a kink the derivative is h of the rates, and beside the kink it is no more than that.
    """
    formula, moves = rows.formula, rates != 0
    m = Field.RATIONALS.of(rows.within(found.distance))
    if (moves & ~rows.is_open & (rows.sides == 0)).any():
        m = found.pinned_set.sharpened(rows, m)
    slopes = formula.slope(np.where(rows.is_open, ONE, m))
    slopes[rows.sides != 0] = straight_lines(rows, rows.sides != 0)[0]
    values = run_sums(where(moves & ~rows.is_open, slopes * rates, 0), formula.length)
    if rows.is_open.any():
        if (limits := formula.recession(rates[rows.is_open])) is None:
            raise Refuted("a direction leaves through a wall")
        values[rows.is_open[:: formula.length]] = limits
    return values
