"""One step of Newton's method towards the central path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.balls import Array
from ..program.standard_form import Sum
from .barriers import Linearization, barrier_of
from .numbers import log2, middles, solved


class Function:
    """The cost, a constraint or a tie-break, with its weight in the Lagrangian."""

    def __init__(self, blocks: Sum) -> None:
        self.blocks, self.barriers = blocks, [barrier_of(block) for block in blocks]
        self.weight: Any = 1
        #: For a constraint: its multiplier, as a room, with its slack; and what it may exceed 0 by.
        self.pair: Any = None
        self.relaxation: Any = 0
        #: Whether the multiplier has leapt ahead of the point. A curved constraint's tangent is
        #: then of no use, so the next step holds the multiplier still.
        self.is_ahead = False

    @property
    def multiplier(self) -> Any:
        return self.pair.rooms[0] if self.pair else self.weight


class Step(NamedTuple):
    point: Array
    #: The largest relative change in a room or a slack.
    change: float
    #: The log₂ of Newton's decrement over the level, which is small once the path is reached.
    size: float
    #: The log₂ of the matrix's largest diagonal entry over the least that one can be.
    spread: float


class _Tangent(NamedTuple):
    """A constraint, linearized as excess + gradientᵀΔz = give·Δλ/λ."""

    excess: Any
    gradient: Array
    give: Any


def newton_step(
    functions: Sequence[Function],
    point: Array,
    level: Any,
    pull: Array,
    closeness: Array,
) -> Step:
    """Update the functions' slopes and multipliers, and give the new point.

    `pull` and `closeness` are the gradient and the diagonal Hessian of the term that keeps the
    point near its start.
    """
    gradient, matrix = pull.copy(), np.diag(closeness)
    tangents: dict[Function, _Tangent] = {}
    for function in functions:
        multiplier, parts = function.multiplier, []
        for barrier in function.barriers:
            index, m = barrier.variables, barrier.products.at(point[barrier.variables])
            local = barrier.linearize(m, level / multiplier)
            slopes = barrier.weights * (local.slopes + local.correction)
            gradient[index] += barrier.products.transposed_times(slopes) * multiplier
            places = (index, index) if local.curvature.ndim == 1 else np.ix_(index, index)
            matrix[places] += local.curvature * multiplier
            parts.append((m, local))
        if function.pair and not function.is_ahead:
            tangent = tangents[function] = _tangent(function, parts, level, 0 * point)
            share = tangent.gradient * (multiplier / tangent.give)
            gradient += share * tangent.excess
            index = np.flatnonzero(share != 0)
            matrix[np.ix_(index, index)] += np.outer(tangent.gradient[index], share[index])

    move, changes = solved(matrix, -gradient), [0.0]
    for function in functions:
        multiplier, growth = function.multiplier, 0
        if function in tangents:
            excess, slope, give = tangents[function]
            growth = middles((excess + slope @ move) / give)
            changes.append(function.pair.step(function.pair.rooms * growth, level, 0)[0])
        function.is_ahead = growth > 1 and not any(each.pairs for each in function.barriers)
        for barrier in function.barriers:
            if barrier.pairs:
                rates = barrier.products.times(move[barrier.variables])
                changes.append(barrier.step(rates, level / multiplier, growth))
    decrement = abs(middles(gradient @ move / level))
    size = log2(decrement) if decrement != 0 else -np.inf
    spread = log2(middles(abs(matrix.diagonal() / closeness))).max()
    return Step(middles(point + move), float(np.max(changes)), float(size), float(spread))


def _tangent(
    function: Function, parts: list[tuple[Array, Linearization]], level: Any, gradient: Array
) -> _Tangent:
    """On the path each pair adds its level to the constraint, and so does the constraint's own."""
    own_level = level / function.multiplier
    excess, give = own_level - function.relaxation, function.pair.slacks[0]
    for barrier, (m, local) in zip(function.barriers, parts, strict=True):
        w = barrier.weights
        slopes = w * (local.slopes + local.give)
        gradient[barrier.variables] += barrier.products.transposed_times(slopes)
        excess = excess + barrier.value(m)
        for pairs in barrier.pairs:
            excess = excess + own_level * len(pairs.rooms)
            give = give + w[: len(pairs.rooms)] @ (pairs.rooms * pairs.slacks)
        if barrier.pairs:
            excess = excess + w @ (local.slack * local.correction)
            give = give - w @ (local.slack * local.give)
    return _Tangent(excess, gradient, give)
