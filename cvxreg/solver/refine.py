"""Newton's method on a whole program: successive quadratic models, each solved with its limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from .active_set import ActiveSet, Model
from .fields import Array, Breakdown, peak
from .roots import falling_root
from .scaled import Estimate, Scaled


class Refined(NamedTuple):
    x: Array
    multipliers: Array
    gradient: Array
    hessian: Array


Watch = Callable[[Sequence[arb]], None]


def refine(scaled: Scaled, near: Estimate, watch: Watch | None = None) -> Refined:
    """A minimizer to about the field's precision, or `Breakdown`.

    Where Newton's method is slow to end, `watch` is shown the directions that it is running in.
    """
    x, multipliers = scaled.from_estimate(near)
    if scaled.is_quadratic:
        return _refine_quadratic(scaled, x, multipliers)
    origin, nothing = scaled.from_estimate(Estimate())
    if near.point and not scaled.loss_value(x) < 16 * scaled.loss_value(origin):
        x, multipliers = origin, nothing
    return _refine_curved(scaled, x, multipliers, watch)


def _refine_quadratic(scaled: Scaled, x: Array, multipliers: Array) -> Refined:
    """The model is the program. Repeats move the centre, and so remove the damping's bias."""
    field = scaled.field
    at_zero, hessian = scaled.derivatives(field.full(scaled.size))
    previous = field.infinity
    for count in range(8):
        model = Model(x, multipliers, at_zero + hessian @ x, hessian)
        x, multipliers = _minimize(scaled, model)
        step = peak(x - model.centre, 0 * field.one)
        if count and not field.damping * peak(x, field.one) < step < previous / 4:
            break
        previous = step
    return Refined(x, multipliers, at_zero + hessian @ x, hessian)


def _refine_curved(scaled: Scaled, x: Array, multipliers: Array, watch: Watch | None) -> Refined:
    field = scaled.field
    loss = scaled.loss_value(x)
    first_unit, stretch = scaled.objective_unit, 0
    for count in range(600 if 53 < field.bits < 1000 else 100):
        # The loss of nearly separated classes can be e⁻¹⁰⁰⁰. The tolerances must follow it down.
        if not 0 < loss < field.infinity:
            raise Breakdown
        change = min(field.exponent(loss) - 3, first_unit - scaled.objective_unit)
        scaled.rescale_objective(change)
        loss, multipliers = (
            loss * field.power(-change),
            multipliers * field.power(-max(change, -16)),
        )

        gradient, hessian = scaled.derivatives(x)
        # On an exponential tail Newton gains one unit of margin a step. So lengthen the steps.
        model = Model(x, multipliers, gradient, hessian * field.power(-stretch))
        target, multipliers = _minimize(scaled, model)
        step = target - x
        decrement = step @ hessian @ step
        if watch and count % 4 == 3 and 16 * peak(step, 0 * field.one) > 1:
            for direction in (x, step):
                watch(scaled.to_estimate(direction, multipliers).point)
        if not stretch and decrement < field.power(-field.bits):
            return Refined(target, multipliers, gradient + hessian @ step, hessian)
        if decrement < field.tolerance or not _is_feasible(scaled, x):
            x, loss, stretch = target, scaled.loss_value(target), 0
            continue
        if stretch > 2:
            # A row that overtakes the others by a huge factor would hide them from the model.
            fall = field.exponent(loss) - field.exponent(scaled.loss_value(target))
            if fall * 0.7 + 8 < -(gradient @ step) / loss:
                stretch -= 2
                continue
        x, new_loss = _line_search(scaled, x, target, loss, decrement * field.power(-stretch))
        stretch = stretch + 1 if x is target and new_loss < loss / 2 else 0
        loss = new_loss
    return Refined(x, multipliers, *scaled.derivatives(x))


def _is_feasible(scaled: Scaled, x: Array) -> bool:
    values = scaled.row_values(x)
    slack = scaled.field.tolerance * np.where(scaled.is_ball, values, peak(x, scaled.field.one))
    return bool(((values >= scaled.row_lower - slack) & (values <= scaled.row_upper + slack)).all())


def _line_search(
    scaled: Scaled, x: Array, target: Array, loss: Any, gain: Any
) -> tuple[Array, Any]:
    before = loss + scaled.cost_value(x)
    trial, gain = target, min(gain, loss) / 1024
    for _ in range(scaled.field.bits):
        trial_loss = scaled.loss_value(trial)
        if trial_loss + scaled.cost_value(trial) <= before - gain:
            return trial, trial_loss
        trial, gain = (x + trial) / 2, gain / 2
    raise Breakdown


def _minimize(scaled: Scaled, model: Model) -> tuple[Array, Array]:
    """Solve the model. Each ball's multiplier is the root of an equation in one unknown."""
    state = ActiveSet(scaled, model)
    multipliers = model.multipliers.copy()
    squares = scaled.rows[2]

    def settle(balls: list[int], applied: Array) -> None:
        if not balls:
            state.minimize(applied)
            return
        i, *inner = balls

        def excess(lam: Any) -> Any:
            """Falls as λ grows, and is nearly linear in it."""
            multipliers[i] = lam
            settle(inner, applied + lam * squares[i])
            size = squares[i] @ (state.x * state.x)
            return (
                1 - scaled.field.sqrt(scaled.row_upper[i] / size) if size > 0 else -scaled.field.one
            )

        falling_root(scaled.field, excess, multipliers[i])

    settle(np.flatnonzero(scaled.is_ball).tolist(), scaled.field.full(scaled.size))
    multipliers[state.index] = state.forces
    return state.x, multipliers
