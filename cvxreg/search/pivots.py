"""Steps that end at a kink or a limit, and so change the active set by one row at a time.

In floats, a *walk* goes from a feasible point to where the cost is least along each step. It is
quicker than the path where few rows must change, as between the neighbours of a grid. In more bits,
a settled guess meets the near ties that floats could not see.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, middles, rough, where
from ..arithmetic.rounding import Floats
from . import edges, kinks
from .active_set import ActiveSet
from .iterate import Iterate, guessed
from .scales import HUGE, Scales, logs

#: A constraint that is broken by this share of its size is not so by mere noise.
_CLEARLY = 2.0**-20


def can_walk(scales: Scales) -> bool:
    """Whether all that is not smooth in the cost is a kink or a wall of one row."""
    has_balls = any(kinks.is_ball(block.formula) for block in scales.form.cost)
    return scales.is_tame and not (has_balls or scales.stiff or edges.has_edges(scales.form))


def start_of_walk(scales: Scales, start: Array) -> Iterate | None:
    """With just the rows tied that are at their kinks. None unless it is well within its limits."""
    form, point = scales.form, middles(Field.FLOATS.of(start))
    rows = [block.rows.at(point[block.variables]) for block in form.blocks]
    rooms = [np.full(block.count // block.formula.length, -44) for block in form.blocks]
    multipliers, slopes = np.eye(1, form.functions)[0], [0 * m for m in rows]
    guess = guessed(scales, point, rows, slopes, rooms, multipliers, np.False_)
    for m, sides, sizes in zip(rows, guess.sides, scales.rows, strict=True):
        if sides is not None and ((sides == 0) & (logs(m) - sizes > -30)).any():
            return None
    heights = (
        None if b.is_in_cost else b.formula.h(m) for b, m in zip(form.blocks, rows, strict=True)
    )
    excesses = np.ldexp(form.totals(heights, Field.FLOATS), -scales.functions)
    return guess if (excesses[form.is_constraint] < -(2.0**-30)).all() else None


def crossings(guess: ActiveSet, k: int, step: Floats, most: float) -> tuple[Any, Floats, Floats]:
    """The rows of block k that meet their kinks within `most` steps, how fast, and where."""
    block = guess.form.blocks[k]
    rates = block.rows.times(step[block.variables])
    ends = -guess.rows(k) / rates
    index = np.flatnonzero((rates * guess.it.sides[k] < 0) & (ends < most) & guess.acts(k))
    return index, rates[index], np.maximum(ends[index], 0)


def best_share(guess: ActiveSet, step: Floats, fall: float, most: float) -> float | None:
    """Where the cost is least along a walk's step. None if it meets no kink within `most` of it.

    Newton's model falls at the rate `fall` at first, and not at all at the whole step. Each kink on
    the way takes from that rate. A row is tied if the cost is least at its kink.
    """
    found = []
    for k in guess.kinked:
        index, rates, ends = crossings(guess, k, step, most)
        slopes = [float(piece.slope) for piece in guess.form.blocks[k].formula.pieces]
        width = slopes[1] - slopes[0] if len(slopes) == 2 else np.inf
        jumps = np.abs(rates) * guess.weights(k)[index] * width
        found.append((np.full(len(index), k), index, ends, jumps))
    blocks, rows, ends, jumps = map(np.concatenate, zip(*found, strict=True))
    if not len(order := np.argsort(ends)):
        return None
    rises = np.cumsum(jumps[order])
    count = int(np.searchsorted(rises - fall * (1 - ends[order]), 0))
    share = min(1 - rises[count - 1] / fall, most) if count else most
    # Each row that is passed changes its side, and the next may be tied.
    factors = np.ones(len(order), dtype=int)
    factors[order[:count]] = -1
    if count < len(order) and ends[order[count]] <= share:
        factors[order[count]], share = 0, ends[order[count]]
    for k in guess.kinked:
        guess.it.sides[k] = sides = guess.it.sides[k].copy()
        sides[rows[blocks == k]] *= factors[blocks == k]
        guess.it.slopes[k] = kinks.at_ends(guess.form.blocks[k].formula, guess.it.slopes[k], sides)
    return float(share)


def first_stop(guess: ActiveSet, step: Array, fall: float, is_unlimited: bool, bits: int) -> Any:
    """The share of the step at which a row first meets its kink, which is then tied. Or None.

    If a slack constraint is passed sooner, the step ends there, and that constraint gets the
    multiplier that makes up for the cost's `fall`. An unlimited step has so many right bits.
    """
    best, least = None, HUGE if is_unlimited else 0.0
    length = (logs(step) - guess.scales.variables).max()
    for k in (*guess.kinked, *guess.scales.stiff):
        block, sides = guess.form.blocks[k], guess.it.sides[k]
        if block.formula.pieces:
            rates = middles(block.rows.times(step[block.variables]))
            sizes = logs(rates) - guess.scales.rows[k]
            # The rest of a flat direction is noise, which must not be followed far.
            is_moving = sizes > (length - bits if is_unlimited else guess.noise)
            is_nearing = (kinks.signs(rates) * sides < 0) & is_moving & guess.acts(k)
            shares = np.where(is_nearing, logs(guess.rows(k)) - logs(rates), HUGE)
            if shares[i := int(shares.argmin())] < least:
                best, least = (k, i, -guess.rows(k)[i] / rates[i]), shares[i]
    if (limit := _first_limit(guess, step, min(least, 60 - length))) is not None:
        owner, passed, rise = limit
        is_other = np.arange(guess.form.functions) != owner
        force = guess.it.kind.of(np.full(len(is_other), max(fall / rise, 0.0)))
        guess.it.multipliers = where(is_other, guess.it.multipliers, force)
        return passed
    if best is None:
        return None
    k, i, share = best
    guess.it.sides[k] = np.where(np.arange(len(guess.it.sides[k])) == i, 0, guess.it.sides[k])
    return share


def _first_limit(guess: ActiveSet, step: Array, most: float) -> tuple[int, float, float] | None:
    """A slack constraint that is broken within 2^most steps, where that is, and its slope there."""
    form, sizes = guess.form, guess.scales.functions
    is_slack = form.is_constraint & ~guess.it.binding
    # Among many, each that binds adds a faint curvature that this step knows nothing of.
    if not (is_slack.any() and guess.scales.is_tame and form.is_constraint.sum() <= 3):
        return None
    lines = [
        None if b.is_in_cost else (rough(guess.rows(k)), b.rows.times(rough(step)[b.variables]))
        for k, b in enumerate(form.blocks)
    ]

    def excesses(power: float) -> Floats:
        pairs = zip(form.blocks, lines, strict=True)
        heights = (line and b.formula.h(line[0] + line[1] * 2.0**power) for b, line in pairs)
        return np.where(is_slack, np.ldexp(form.totals(heights, Field.FLOATS), -sizes), -1.0)

    low, high = most - 256, min(most, 700.0)
    if not (excesses(high).max() > _CLEARLY >= excesses(low).max()):
        return None
    while high - low > 2.0**-12:
        middle = (low + high) / 2
        low, high = (low, middle) if excesses(middle).max() > _CLEARLY else (middle, high)
    owner = int(excesses(high).argmax())
    rise = (excesses(high) - excesses(low))[owner] / (2.0**high - 2.0**low)
    return owner, 2.0**high, float(np.ldexp(rise, sizes[owner]))
