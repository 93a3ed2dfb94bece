"""How much of Newton's step to take, and when to stop. Sizes are logarithms to base 2."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arithmetic.balls import Array, Field, middles, rough, where
from ..arithmetic.rounding import Floats
from ..program.form import COST
from . import kinks
from .active_set import ActiveSet
from .scales import HUGE, logs
from .systems import Lost

#: A constraint that is broken by this share of its size is not so by mere noise.
_CLEARLY = 2.0**-20


class Progress:
    """The active sets so far, and the steps since the last change."""

    def __init__(self, kind: Field, bits: int, most_changes: int, descends: bool) -> None:
        self._kind, self._bits, self._most_changes = kind, bits, most_changes
        self._most_repeats, self._seen = 9 if descends else 2, list[bytes]()
        self.restart()

    def change(self, key: bytes) -> None:
        """Raises `Lost` if the active sets go round in a circle, or on for too long."""
        self._seen.append(key)
        if len(self._seen) > self._most_changes or self._seen.count(key) > self._most_repeats:
            raise Lost
        self.restart()

    @property
    def is_crawling(self) -> bool:
        """Equal steps go down a flat direction, at a pace that just the system's shift sets."""
        return len(self._lengths) > 1 and abs(self._lengths[-1] - self._lengths[-2]) < 0.1

    def restart(self) -> None:
        self._sizes, self._lengths = list[float](), list[float]()

    def add(self, size: float, length: float) -> float:
        """Where the curvature fades away, steps stay long while the cost hardly changes."""
        self._sizes.append(
            max(size if self._kind is Field.FLOATS else max(size, length - 20), -1e6)
        )
        self._lengths.append(length)
        return self._sizes[-1]

    def is_done(self, was_accurate: bool, staleness: float) -> bool:
        """Whether the next step would be too small to matter, so that it need not be worked out."""
        sizes = self._sizes
        if len(sizes) > 1:
            gain = min(sizes[-2] - sizes[-1], 40)
        else:
            # Floats were as accurate as their factorization is.
            gain = min(-sizes[-1] - 6, 40, -staleness - 2) if was_accurate else 0
        return sizes[-1] - gain * (self._kind is not Field.FLOATS) < -self._bits

    def has_stalled(self, is_long: bool, is_curved: bool) -> bool:
        """Far from the solution, steps may stay long for a while. Near it they must shrink."""
        sizes, lengths = self._sizes, self._lengths
        if is_curved and len(sizes) > 12 and sizes[-1] < -12 < lengths[-12] < lengths[-1] + 0.5:
            raise Lost
        if sizes[-1] > -20:
            return (
                len(sizes) > 8 and sizes[-1] > sizes[-9] - 1 and (sizes[-1] < -8 or len(sizes) > 30)
            )
        if self._kind is Field.FLOATS:
            return len(sizes) > 1 and sizes[-1] > sizes[-2] - 0.3
        least = 4 if is_long else 6 if self._kind is Field.DOUBLES else 6 + self._bits / 30
        # A small first step may just show the way to a longer one.
        before = sizes[-4:-1] if len(sizes) < 10 else sizes[-4:-3]
        return len(sizes) > 3 and sizes[-1] > max(before) - least


def bent(whole: Floats, stopped: Callable[[Floats], Floats], solve: Callable[..., Any]) -> Floats:
    """From the end of Newton's step: fix what crosses a kink there, and solve for the rest again.

    That is much quicker than another step. `solve` multiplies a matrix by the Hessian's inverse.
    """
    point, fixed, inverse = whole, np.zeros(0, dtype=int), np.zeros((len(whole), 0))
    for _ in range(6):
        before, point = point, stopped(point)
        if not len(new := (point != before).nonzero()[0]):
            return point
        units, fixed = np.zeros((len(whole), len(new)), order="F"), np.append(fixed, new)
        units[new, np.arange(len(new))] = 1
        inverse, ends = np.hstack([inverse, solve(units)]), point[fixed]
        point = whole + inverse @ lapack.dgesv(inverse[fixed], ends - whole[fixed])[2]
        point[fixed] = ends
    return stopped(point)


def descend(
    guess: ActiveSet, step: Array, size: float, is_curved: bool, is_feasible: bool, solve: Any
) -> bool:
    """Go to a point of less cost, with each variable stopped at any kink of its own.

    Returns whether kinks cut the step to a small share. `solve` is None, or is for `bent`.
    """
    it, before, free = guess.it, None, step.nonzero()[0]
    start, slack = it.point, 2.0 ** (guess.scales.functions[COST] - 48)

    def stopped(values: Floats) -> Floats:
        (point := start.copy())[free] = values
        return guess.stopped(point)[0][free]

    for k, share in enumerate([1.0] * bool(solve) + [0.5**k for k in range(30)]):
        point, has_stopped = guess.stopped(start + share * step)
        if solve and has_stopped and not k:
            point[free] = bent((start + step)[free], stopped, solve)
        is_safe = size < -22 or not is_feasible or not (has_stopped or (is_curved and size > -10))
        if before is None and not is_safe:
            before = guess.cost()[0]
        it.point = point
        if is_safe or guess.cost()[0] <= before + slack:
            break
    return has_stopped and share < 0.5


def crossings(guess: ActiveSet, k: int, step: Floats, most: float) -> tuple[Any, Floats, Floats]:
    """The rows of block k that meet their kinks within `most` steps, how fast, and where."""
    block = guess.form.blocks[k]
    rates = block.rows.times(step[block.variables])
    ends = -guess.rows(k) / rates
    index = np.flatnonzero((rates * guess.it.sides[k] < 0) & (ends < most) & guess.acts(k))
    return index, rates[index], np.maximum(ends[index], 0)


def best_share(guess: ActiveSet, step: Floats, fall: float, most: float) -> float | None:
    """Where the cost is least along a step in floats, unless that passes no kink before `most`.

    Newton's model falls at the rate `fall` at first, and not at all at the whole step. Each kink on
    the way takes from that rate. A row is tied if the cost is least at its kink.
    """
    places, shares, jumps = [], [], []
    for k in guess.kinked:
        (index, rates, ends), pieces = (
            crossings(guess, k, step, most),
            guess.form.blocks[k].formula.pieces,
        )
        width = float(pieces[1].slope - pieces[0].slope) if len(pieces) == 2 else np.inf
        places.append(np.column_stack([np.full(len(index), k), index]))
        shares.append(ends)
        jumps.append(np.abs(rates) * guess.weights(k)[index] * width)
    order = np.argsort(np.concatenate(shares))
    if not len(order):
        return None
    rows, ends, rises = (np.concatenate(each)[order] for each in (places, shares, jumps))
    rises = np.cumsum(rises)
    passed = int(np.searchsorted(rises - fall * (1 - ends), 0))
    share = min(1 - rises[passed - 1] / fall, most) if passed else most
    is_at_kink = passed < len(ends) and ends[passed] <= share
    for k in guess.kinked:
        guess.it.sides[k] = sides = guess.it.sides[k].copy()
        sides[rows[:passed][rows[:passed, 0] == k, 1]] *= -1
        if is_at_kink and rows[passed, 0] == k:
            sides[rows[passed, 1]], share = 0, ends[passed]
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


def safe_share(guess: ActiveSet, bends: Sequence[Any], step: Array, kind: Field) -> float:
    """As much of the step as leaves the smooth atoms' slopes within twice their linear model."""
    parts, expected, share = [], 0, 1.0
    for k, (block, bend) in enumerate(zip(guess.form.blocks, bends, strict=True)):
        if bend is not None and not block.formula.degree:
            rates, m = block.rows.times(kind.of(step[block.variables])), kind.of(guess.rows(k))
            weighted = rates * kind.of(guess.weights(k))
            parts.append((block.formula, m, rates, weighted))
            expected += (weighted * rates * bend[0]).sum()
    while parts and expected > 0 and share > 2.0**-60:
        found = sum(
            ((each.slope(m + rates * share) - each.slope(m)) * w).sum()
            for each, m, rates, w in parts
        )
        if found <= 2 * expected * share:
            break
        share /= 2
    return share
