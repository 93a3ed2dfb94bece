"""Newton's method on a whole program: successive quadratic models, each solved with its limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.deadline import check_time
from ..arithmetic.real import Undecided
from ..program.atom import Rows
from ..proof.hints import Estimate
from .active_set import ActiveSet, Model
from .fields import Array, Breakdown, peak
from .magnify import magnified
from .roots import falling_root
from .scaled import Derivatives, Scaled

#: With more variables, a wide descent is begun in floats.
_SMALL = 30


class Refined(NamedTuple):
    x: Array
    multipliers: Array
    gradient: Array
    hessian: Array
    #: Of the conditions, apart from their absolute values and the balls.
    slopes: Array
    #: See `Derivatives`.
    sizes: Array


class Collapse(Exception):
    """Newton's steps keep running through the apexes of these norms."""

    def __init__(self, norms: list[Rows], near: Estimate) -> None:
        self.norms, self.near = norms, near


Watch = Callable[[Array], None]


def refine(scaled: Scaled, near: Estimate, watch: Watch) -> Refined:
    """A minimizer to about the field's precision, or `Breakdown` or `Collapse`.

    Where Newton's method is slow to end, `watch` is shown the directions that it is running in.
    """
    x, multipliers = scaled.from_estimate(near)
    if scaled.is_quadratic:
        return _refine_quadratic(scaled, x, multipliers, watch)
    has_norm = any(term.atom.has_apex for term in scaled.terms)
    if scaled.is_curved.any() or has_norm or scaled.cost[0].any():
        return _refine_by_merit(scaled, x, multipliers, watch)
    origin, nothing = scaled.from_estimate(Estimate())
    if near.point and not scaled.loss_value(x) < 16 * scaled.loss_value(origin):
        x, multipliers = origin, nothing
    return _refine_positive(scaled, x, multipliers, watch)


def _refine_quadratic(scaled: Scaled, x: Array, multipliers: Array, watch: Watch) -> Refined:
    """The model is the program. Repeats move the centre, and so remove the damping's bias."""
    field, levels = scaled.field, scaled.field.full(len(multipliers))
    at_zero, hessian, slopes, sizes, _ = scaled.derivatives(field.full(scaled.size), multipliers)
    if field.dtype is not float and scaled.size > _SMALL and not scaled.is_ball.any():
        model = Model(x, multipliers, at_zero + hessian @ x, hessian, slopes, levels)
        x, multipliers = magnified(scaled, model)
    previous = field.infinity
    for count in range(8):
        model = Model(x, multipliers, at_zero + hessian @ x, hessian, slopes, levels)
        x, multipliers = _minimize(scaled, model)
        step = peak(x - model.centre, 0 * field.one)
        if count and step > 1 and scaled.program.cost.linear:  # Just the damping held it back.
            watch(x - model.centre)
        if count and not field.damping * peak(x, field.one) < step < previous / 4:
            break
        previous = step
    return Refined(x, multipliers, at_zero + hessian @ x, hessian, slopes, sizes)


def _refine_positive(scaled: Scaled, x: Array, multipliers: Array, watch: Watch) -> Refined:
    """For an objective with no linear part, whose terms may be tiny but do not cancel."""
    field, levels = scaled.field, scaled.field.full(len(multipliers))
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

        gradient, hessian, slopes, sizes, _ = scaled.derivatives(x, multipliers)
        # On an exponential tail Newton gains one unit of margin a step. So lengthen the steps.
        model = Model(x, multipliers, gradient, hessian * field.power(-stretch), slopes, levels)
        target, multipliers = _minimize(scaled, model)
        step = target - x
        decrement = step @ hessian @ step
        if count % 4 == 3 and 16 * peak(step, 0 * field.one) > 1:
            watch(x)
            watch(step)
        if not stretch and decrement < field.power(-field.bits):
            return Refined(target, multipliers, gradient + hessian @ step, hessian, slopes, sizes)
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
    return Refined(x, multipliers, *scaled.derivatives(x, multipliers)[:4])


def _refine_by_merit(scaled: Scaled, x: Array, multipliers: Array, watch: Watch) -> Refined:
    """Sequential quadratic programming. A step must lower the objective plus priced violations."""
    field, curved = scaled.field, scaled.is_curved
    nothing = 0 * field.one
    if not multipliers.any():
        multipliers[curved] = field.one  # Without their curvature, the first step has no length.
    origin, _ = scaled.from_estimate(Estimate())
    if not any(term.atom.has_apex for term in scaled.terms):
        price = 4 * peak(multipliers, field.one)
        x = x if _merit(scaled, x, price) <= _merit(scaled, origin, price) + 16 else origin
    price, recent, reversals, calm = nothing, [x], dict[Rows, int](), 0
    first_size, depth = peak(x, field.one), field.power(-max(30, field.bits // 4))
    floors: dict[Rows, Any] = {}
    for count in range(100 if field.bits == 53 else 200):
        check_time()
        found = scaled.derivatives(x, np.maximum(multipliers, nothing))
        size = peak(np.concatenate([found.hessian.diagonal(), *scaled.cost[:2]]), nothing)
        if not found.norms and not curved.any() and (change := field.exponent(size)) > 4:
            scaled.rescale_objective(change)
            multipliers, price = multipliers * field.power(-change), price * field.power(-change)
            found = scaled.derivatives(x, multipliers)
        sunk = [
            term.atom.data
            for term, value, _ in found.norms
            if value < floors.setdefault(term.atom.data, value * depth)
        ]
        if sunk:  # So close to an apex, the curvature hides all else.
            raise Collapse(sunk, scaled.to_estimate(x, multipliers))
        gradient, hessian, slopes = found[:3]
        levels = scaled.row_values(x) - slopes @ x - scaled.rows[1] @ np.abs(x)
        levels[~curved] = nothing
        target, multipliers = _minimize(
            scaled, Model(x, multipliers, gradient, hessian, slopes, levels)
        )
        step = target - x
        if count % 4 == 3 and 16 * peak(step, nothing) > 1:
            watch(x)
            watch(step)
        if collapsed := _collapsed(found, step, reversals, field.tolerance):
            raise Collapse(collapsed, scaled.to_estimate(x, multipliers))

        decrement = step @ hessian @ step
        gain = scaled.cost[1] @ (np.abs(x) - np.abs(target)) - gradient @ step
        noise = field.tolerance * peak(x, field.one)
        if decrement < noise and abs(gain) < noise * peak(multipliers, field.one):
            # Twice, since the step that ends an infeasibility leaves the multipliers a step behind.
            calm = (
                calm + 1 if decrement < field.power(8 - field.bits) * peak(x * x, field.one) else 0
            )
            x, recent = target, [target]
            if calm == 2:
                break
            continue
        price = max(2 * peak(multipliers, nothing), price / 4)
        # A step along a curved edge leaves it a little. So it need only beat the last few points.
        ceiling = max(_merit(scaled, point, price) for point in (recent if curved.any() else [x]))
        x, calm = _backtrack(scaled, x, target, price, ceiling, decrement), 0
        recent = [*recent[-2:], x]
    else:
        if field.bits > 192 and peak(x, field.one) > first_size * field.power(64):
            raise Undecided("the search runs off along a curve, so there may be no minimizer")
    return Refined(x, multipliers, *scaled.derivatives(x, np.maximum(multipliers, nothing))[:4])


def _collapsed(
    found: Derivatives, step: Array, reversals: dict[Rows, int], tiny: Any
) -> list[Rows]:
    """The norms whose tangents the step takes to zero: again and again, or from close by."""
    collapsed = {}
    for term, value, gradient in found.norms:
        after, rows = value + gradient @ step[term.index], term.atom.data
        reversals[rows] = reversals.get(rows, 0) + 1 if after < tiny * value else 0
        if reversals[rows] > 3 or (
            reversals[rows] and (value < tiny * term.factor or after > -tiny * value)
        ):
            collapsed[rows] = True
    return list(collapsed)


def _merit(scaled: Scaled, x: Array, price: Any) -> Any:
    values, nothing = scaled.row_values(x), 0 * scaled.field.one
    over = np.maximum(np.maximum(values - scaled.row_upper, scaled.row_lower - values), nothing)
    merit = scaled.loss_value(x) + scaled.cost_value(x) + price * sum(over, nothing)
    return merit if merit == merit else scaled.field.infinity


def _backtrack(
    scaled: Scaled, x: Array, target: Array, price: Any, ceiling: Any, gain: Any
) -> Array:
    noise = scaled.field.power(10 - scaled.field.bits) * (
        abs(ceiling) + price * peak(x, scaled.field.one)
    )
    trial, gain = target, gain / 1024
    for _ in range(2 * scaled.field.bits):
        if _merit(scaled, trial, price) <= ceiling - gain + noise:
            return trial
        trial, gain = (x + trial) / 2, gain / 2
    raise Breakdown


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
