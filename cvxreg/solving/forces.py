"""One optimal set of forces on a user's linear constraints, in floats.

Where a limit and a penalty's kink hold the same variable, the limit bears as little as it can.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arithmetic.balls import Array, greater, lesser, rough, sums, where
from ..arithmetic.rounding import Floats
from ..proof.neighbourhood import NearRows
from ..proof.placement import Placement


def wall_forces(found: Placement) -> Iterator[tuple[int, float]]:
    """The label and the slope of each wall that bears a force."""
    walls = [(k, rows) for k, rows in enumerate(found.near.blocks) if rows.block.labels is not None]
    if not any(rows.is_open.any() for _, rows in walls):
        return
    with found.working():
        slopes = found.slopes() if found.multipliers is None else found.multipliers.slopes
        needed = _needed_of_limits(found, slopes)
        for k, rows in walls:
            own = _share(rows, needed) if rows.block.rows.is_lone else _floats(slopes[k])
            labels = np.asarray(rows.block.labels)
            yield from zip(labels[own != 0].tolist(), own[own != 0].tolist(), strict=True)


def _floats(balls: Array) -> Floats:
    return np.where((balls > 0) | (balls < 0), rough(balls), 0.0)


def _needed_of_limits(found: Placement, slopes: list[Array]) -> Floats:
    """For each variable: what is left of its slope, after the kinks of its own."""
    near, size = found.near, found.form.size
    multipliers = (found.multipliers or near).multipliers
    forces, low, high = [], near.kind.full(size), near.kind.full(size)
    for rows, own in zip(near.blocks, slopes, strict=True):
        formula, affine = rows.formula, rows.block.rows
        weights = rows.weights * multipliers[rows.block.owners]
        is_adjustable = rows.is_open & affine.is_lone & (formula.length == 1)
        forces.append(where(~is_adjustable, own * weights, 0))
        if is_adjustable.any() and not formula.is_constraint:
            factors = where(is_adjustable, affine.times_entries(weights), 0)
            ends = [factors * near.kind.number(piece.slope) for piece in formula.pieces]
            low = low + sums(lesser(*ends), rows.scaling.targets, size)
            high = high + sums(greater(*ends), rows.scaling.targets, size)
    rest = found.form.gradient(forces, near.kind)
    return -np.maximum(_floats(rest + low), 0) - np.minimum(_floats(rest + high), 0)


def _share(rows: NearRows, needed: Floats) -> Floats:
    """Each variable's force goes to the first wall that can bear it, and is taken off `needed`."""
    targets = rows.scaling.targets
    slopes = needed[targets] / rough(rows.block.rows.entries.values)
    can_bear = rows.is_open.copy()
    for piece in rows.formula.pieces:
        can_bear &= slopes * piece.side < 0
    variables, first = np.unique(targets[can_bear], return_index=True)
    needed[variables] = 0
    return np.where(np.isin(np.arange(len(slopes)), np.flatnonzero(can_bear)[first]), slopes, 0.0)
