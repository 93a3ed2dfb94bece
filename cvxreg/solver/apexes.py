"""Where ties leave the multipliers a choice, choose those that best hold the norms at zero."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.rounding import ONE, ZERO, ball_power_of_two
from ..program.atom import Rows
from ..program.function import Function, non_zero
from ..program.program import Condition, Program
from ..proof.hints import Estimate
from .fields import Array, Breakdown, peak
from .refine import Refined, refine
from .scaled import Scaled


def shortest_pulls(scaled: Scaled, refined: Refined, weights: Mapping[Rows, arb]) -> Refined:
    """The same point, with the valid multipliers whose greatest ‖ξ‖² − weight² is least.

    The program's last conditions are the rows of the norms in `weights`. The multipliers of the
    conditions that are not linear stay as they are, and with them the weights.
    """
    field, x, given = scaled.field, refined.x, refined.multipliers
    near, values = field.tolerance * peak(x, field.one), scaled.row_values(x)
    at_lower, at_upper = values - scaled.row_lower <= near, scaled.row_upper - values <= near
    is_curved = scaled.is_curved | scaled.is_ball | (scaled.rows[1] != 0).any(axis=1)
    count = len(given) - sum(rows.matrix.shape[0] for rows in weights)
    is_curved[:count] |= np.array(
        [not c.function.support for c in scaled.program.conditions[:count]], bool
    )
    index = np.flatnonzero((at_lower | at_upper) & ~is_curved)
    if len(index) == len(given) - count == 0:
        raise Breakdown

    # The unknowns are the multipliers in `index`, and last the greatest excess.
    places = {i: k for k, i in enumerate(index.tolist())}
    start = _exact(given[index])
    smooth = refined.gradient + given @ (
        refined.slopes + 2 * scaled.rows[2] * scaled.is_ball[:, None] * x
    )
    kink = scaled.cost[1] + given @ scaled.rows[1]
    falls = _exact(np.maximum(kink * np.where(x > near, -1, 1) - smooth, 0 * field.one))
    rises = _exact(np.maximum(kink * np.where(x < -near, -1, 1) + smooth, 0 * field.one))
    conditions = []
    for j in range(scaled.size):
        row = non_zero(enumerate(_exact(refined.slopes[index, j])))
        level = sum((entry * start[k] for k, entry in row.items()), ZERO)
        lower = level - rises[j] if scaled.upper[j] - x[j] > near else None
        upper = level + falls[j] if x[j] - scaled.lower[j] > near else None
        if (
            lower is not None
            and upper is not None
            and not (scaled.has_kink[j] and abs(x[j]) <= near)
        ):
            lower = upper = level
        conditions += [Condition(Function(row), lower, upper)] if row else []

    units, excesses = scaled.multiplier_units, []
    unit = ball_power_of_two(-max(units[count:]))
    for rows, weight in weights.items():
        own = range(count, count := count + rows.matrix.shape[0])
        if not all(i in places for i in own):
            raise Breakdown
        squares: Any = {places[i]: (ball_power_of_two(units[i]) * unit).fmpq() ** 2 for i in own}
        most = (weight * unit).mid().fmpq() ** 2
        conditions.append(Condition(Function({len(index): -ONE}, square=squares), None, most))
        excesses.append(sum(w * start[k] ** 2 for k, w in squares.items()) - most)

    lower_limits = [*(None if free else ZERO for free in at_lower[index]), None]
    upper_limits = [*(None if free else ZERO for free in at_upper[index]), None]
    program = Program(lower_limits, upper_limits, conditions, Function({len(index): ONE}))
    estimate = Estimate([arb(each) for each in (*start, max(excesses))])
    dual = Scaled(program, field, estimate)
    found = refine(dual, estimate, lambda _: None)
    multipliers = given.copy()
    multipliers[index] = field.array(dual.to_estimate(found.x, found.multipliers).point[:-1])
    return refined._replace(multipliers=multipliers)


def _exact(values: Array) -> list[fmpq]:
    balls = [arb(value) for value in values.tolist()]
    if not all(ball.is_finite() for ball in balls):
        raise Breakdown
    return [ball.mid().fmpq() for ball in balls]
