"""What a rational vector proves: that there is no minimizer or no point, or a multiplier's bound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, Field, Scalar, are_rational, array, run_sums, sums, where
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, enclosed, sign, total
from ..arithmetic.rounding import ZERO
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .placement import Placement


def _rates(form: Form, direction: Array) -> Iterator[tuple[Block, Array]]:
    if len(direction) != form.size or not are_rational(direction):
        raise Refuted("a direction is not rational, or has the wrong length")
    return ((block, block.rows.times(direction[block.variables])) for block in form.blocks)


def _by_owner(block: Block, values: Array, found: list[list[Number]]) -> None:
    """Add each run's value, times its exact weight, to its owner's list."""
    index = np.flatnonzero(~(values == 0)) * block.formula.length
    terms = zip(block.exact_weights(index), values[index // block.formula.length], strict=True)
    for owner, (weight, value) in zip(block.owners[index].tolist(), terms, strict=True):
        found[owner].append(weight * enclosed(value))


def _sign(numbers: list[Number]) -> int:
    try:
        return sign(total(numbers), 300)
    except Undecided:
        raise Refuted("a slope along the direction may be of either sign") from None


def is_unbounded_along(form: Form, direction: Array) -> bool:
    """Whether the cost falls to −∞, or else towards a value that it never has. Or `Refuted`.

    A convex function's slope never exceeds its limit far out, which is the same from every point.
    So if nothing ever stops the direction, and the cost's limiting slope is negative, or zero and
    never reached, then every feasible point is beaten by one further along.
    """
    slopes: list[list[Number]] = [[] for _ in range(form.functions)]
    is_bent = sinks = False
    with precision(400):
        for block, rates in _rates(form, direction):
            if (limits := block.formula.recession(rates)) is None:
                raise Refuted("the direction is stopped, or the cost rises along it")
            _by_owner(block, limits, slopes)
            if len(own := np.flatnonzero(block.owners == COST)):
                is_bent = is_bent or block.formula.is_bent_along(block.rows.take(own), rates[own])
                sinks = sinks or block.formula.sinks_along(rates[own])
    signs = list(map(_sign, slopes))
    if max(signs) > 0 or not (signs[COST] or is_bent):
        raise Refuted("the direction is stopped, or the cost does not fall along it")
    return signs[COST] < 0 or sinks


def require_clash(form: Form, forces: Sequence[Array | None]) -> None:
    """Where a wall holds, yᵀ(Az − c) ≤ 0 for any of its slopes y. So ΣAᵀy = 0 needs Σcᵀy ≥ 0."""
    gradient, levels = np.full(form.size, ZERO), list[Number]()
    for block, y in zip(form.blocks, forces, strict=False):
        if y is not None:
            if not (block.formula.is_constraint and len(y) == block.count and are_rational(y)):
                raise Refuted("the forces of a clash are not rational ones on walls")
            if (room := block.formula.room(y)) is not None and not (room >= 0).all():
                raise Refuted("a force of a clash has the wrong sign")
            gradient[block.variables] += block.rows.transposed_times(y)
            levels += (array(block.rows.exact_levels()) * y).tolist()
    if (gradient != 0).any() or _sign(levels) >= 0:
        raise Refuted("the forces do not show a clash")


def asymptote(form: Form, direction: Array) -> Form:
    """A form with the same infimum, where the cost falls towards that along the direction.

    An exponential whose row falls is positive and vanishes, so its row can be left out.
    """
    blocks = []
    for block, rates in _rates(form, direction):
        is_falling = (block.owners == COST) & (rates != 0) & (not block.formula.degree)
        if (rates[is_falling] > 0).any() or (is_falling.any() and not block.formula.vanishes_below):
            raise Undecided
        length = block.formula.length
        counts = np.repeat(run_sums(~is_falling, length), length)
        for count in np.unique(counts[counts > 0]).tolist():
            part = block.take(~is_falling & (counts == count))
            blocks.append(
                part if count == length else replace(part, formula=type(block.formula)(count))
            )  # type: ignore[call-arg]
    if sum(block.count for block in blocks) == sum(block.count for block in form.blocks):
        raise Undecided
    return replace(form, blocks=tuple(blocks))


def _derivatives(found: Placement, direction: Array) -> list[list[Number]]:
    """For each owner: terms whose sum is at least its derivative, at the minimizer.

    At a kink the derivative is h of the rates, and beside the kink it is no more than that.
    """
    terms: list[list[Number]] = [[] for _ in range(found.form.functions)]
    for rows, (block, rates) in zip(found.near.blocks, _rates(found.form, direction), strict=True):
        if not (moves := rates != 0).any():
            continue
        length, is_known = block.formula.length, ~block.rows.have(~found.is_known[block.variables])
        m = Field.RATIONALS.of(rows.within(found.distance))
        index = np.flatnonzero(is_known & rows.of_runs(run_sums(moves, length) > 0))
        m[index] = found.near.exact_rows(block, index, found.is_known)
        slopes = block.formula.slope(np.where(rows.is_open, fmpq(1), m))
        values = run_sums(where(moves & ~rows.is_open, slopes * rates, 0), length)
        if rows.is_open.any():
            if (limits := block.formula.recession(rates[rows.is_open])) is None:
                raise Refuted("a direction leaves through a wall")
            values[rows.is_open[::length]] = limits
        _by_owner(block, _gathered(block, values), terms)
    return terms


def _gathered(block: Block, values: Array) -> Array:
    """With runs of one weight and owner added up into the first, which is much quicker to weigh."""
    if block.factors is None and (block.owners == block.owners[0]).all():
        return sums(values, np.zeros(len(values), dtype=int), len(values))
    return values


def multiplier_bound(found: Placement, owner: int, direction: Array) -> tuple[int, Any]:
    """1 and a lower bound on the constraint's optimal multipliers, or -1 and an upper bound.

    If no other constraint stops the direction, any such λ has F′ + λ·r′ ≥ 0. The bound is None, for
    ∞, where no λ can have that.
    """
    with precision(found.stage.bits), np.errstate(all="ignore"):
        terms = _derivatives(found, direction)
        for k in np.flatnonzero(found.binding).tolist():
            if k not in (COST, owner) and _sign(terms[k]) > 0:
                raise Refuted("another constraint stops the direction")
        side = _sign(terms[owner])
        if side <= 0 and _sign(terms[COST]) < 0:
            return 1, None
        if not side:
            raise Refuted("the direction does not move the constraint")
        fall, rise = (_scalar(total(terms[k])) for k in (COST, owner))
        return side, -fall / rise


def _scalar(number: Number) -> Scalar:
    return (
        Field.RATIONALS.number(number)
        if isinstance(number, fmpq)
        else arb(Field.BALLS.number(number))
    )
