"""Minimize a wide model in floats, with its distances or its slopes magnified.

Rounded data can put hundreds of variables within 2⁻⁵³ of their kinks, as in basis pursuit. And a
λ that is a rounded knot leaves slopes of that size across hundreds of vertices. Floats
sort those out far sooner than wide numbers do (Gleixner, Steffy and Wolter, 2016).
"""

from __future__ import annotations

import copy
from contextlib import suppress

import numpy as np
from flint import arb

from .active_set import ActiveSet, Model
from .fields import Array, Breakdown, Field, peak
from .scaled import Scaled

#: Details of about 2^-these are taken in turn.
_ZOOMS = (28, 52)
#: Once it is magnified, anything larger is as good as infinite.
_FAR = 1024


def magnified(scaled: Scaled, model: Model) -> tuple[Array, Array]:
    """A better start than the model's centre, and its multipliers. There may be no ball."""
    for step in (_by_distances, _by_slopes):
        for bits in _ZOOMS:
            with suppress(Breakdown):
                x, multipliers = step(scaled, model, bits)
                gradient = model.gradient + model.hessian @ (x - model.centre)
                model = model._replace(centre=x, multipliers=multipliers, gradient=gradient)
        # The second step rounds the point, and knows no curvature.
        gaps = np.abs(
            _floats(np.array([model.centre - at for at in (0, scaled.lower, scaled.upper)]))
        )
        gaps[0, ~scaled.has_kink] = 0
        if ((gaps > 0) & (gaps < Field().tolerance)).any() or (model.hessian != 0).any():
            break
    return model.centre, model.multipliers


def _by_distances(scaled: Scaled, model: Model, bits: int) -> tuple[Array, Array]:
    """A point within about 2^-bits of the centre, and its multipliers."""
    wide, x, zoom = scaled.field, model.centre, scaled.field.power(bits)
    # In d = (x − origin)·zoom, a kink that is near stays at zero, and one that is far is linear.
    is_near = scaled.has_kink & (np.abs(x) * zoom < _FAR)
    origin = np.where(is_near, 0 * wide.one, x)
    sides = np.where(is_near, 0, np.where(x < 0, -1.0, 1.0))
    values = model.slopes @ origin + scaled.rows[1] @ np.abs(origin)

    local, kinks = copy.copy(scaled), _floats(scaled.rows[1])
    local.field, local.has_kink = Field(), is_near
    local.cost, local.rows = _floats(scaled.cost) * is_near, np.array([kinks * is_near] * 2)
    local.lower, local.upper = (_floats((x - origin) * zoom) for x in (scaled.lower, scaled.upper))
    local.row_lower, local.row_upper = (
        _floats((limit - values) * zoom) for limit in (scaled.row_lower, scaled.row_upper)
    )
    centre, multipliers = _floats((x - origin) * zoom), _floats(model.multipliers)
    gradient = _floats(model.gradient) + _floats(scaled.cost[1]) * sides
    hessian, slopes = np.ldexp(_floats(model.hessian), -bits), _floats(model.slopes) + kinks * sides
    centre, multipliers = _descend(local, centre, multipliers, gradient, hessian, slopes)
    if not np.abs(centre).max() < 2.0**20:
        return x, model.multipliers
    point = origin + _widened(wide, centre) / zoom
    return _on_limits(point, centre, local, scaled), _widened(wide, multipliers)


def _by_slopes(scaled: Scaled, model: Model, bits: int) -> tuple[Array, Array]:
    """For a model with no curvature: a better vertex, by the Lagrangian's slopes times 2^bits."""
    wide = scaled.field
    zoom = wide.power(bits - wide.exponent(peak(model.multipliers, 0 * wide.one)))
    # A condition that pushes hard stays tight, and just the change in its multiplier is sought.
    is_firm = (np.abs(model.multipliers) * zoom > _FAR) | (scaled.row_lower == scaled.row_upper)
    base = np.where(is_firm, model.multipliers, 0 * wide.one)
    smooth, kink = model.gradient + base @ model.slopes, scaled.cost[1] + base @ scaled.rows[1]
    left, right = (np.clip(_floats((smooth + side * kink) * zoom), -_FAR, _FAR) for side in (-1, 1))

    local = copy.copy(scaled)
    local.field, local.rows = Field(), _floats(scaled.rows[:2])
    # A little margin at each kink leaves its multiplier inside, where the wide descent keeps it.
    margin = 2.0 ** (bits - 76) * (np.abs(_floats(model.centre)) < local.field.tolerance)
    local.cost = np.array([np.maximum((right - left) / 2 - margin, 0)] * 2)
    local.lower, local.upper = _floats(scaled.lower), _floats(scaled.upper)
    local.row_lower = _floats(np.where(base > 0, scaled.row_upper, scaled.row_lower))
    local.row_upper = _floats(np.where(base < 0, scaled.row_lower, scaled.row_upper))
    start = _floats(model.centre), _floats((model.multipliers - base) * zoom)
    x, change = _descend(
        local, *start, (left + right) / 2, _floats(model.hessian), _floats(model.slopes)
    )
    if not np.abs(x).max() < 2.0**20:
        return model.centre, model.multipliers
    return _on_limits(_widened(wide, x), x, local, scaled), base + _widened(wide, change) / zoom


def _descend(
    local: Scaled, x: Array, multipliers: Array, *derivatives: Array
) -> tuple[Array, Array]:
    for _ in range(2):
        state = ActiveSet(local, Model._make([x, multipliers, *derivatives, 0 * multipliers]))
        state.minimize(0 * x)
        x, multipliers = state.x, state.forces
    # Damping leaves many just off a kink or a limit, and each would cost a wide step.
    for stop in (np.where(local.has_kink, 0, np.inf), local.lower, local.upper):
        x = np.where(np.abs(x - stop) < local.field.tolerance, stop, x)
    return x, multipliers


def _on_limits(point: Array, found: Array, local: Scaled, scaled: Scaled) -> Array:
    for ends, limits in ((local.lower, scaled.lower), (local.upper, scaled.upper)):
        point = np.where(found == ends, limits, point)
    return point


def _widened(wide: Field, values: Array) -> Array:
    return wide.array(map(arb, values.tolist()))


def _floats(values: Array) -> Array:
    return values.astype(float)
