"""Minimize a wide model in floats, near its centre and magnified.

Rounded data can put hundreds of variables within 2⁻⁵³ of their kinks, as in basis pursuit. Floats
sort those out far sooner than wide numbers do (Gleixner, Steffy and Wolter, 2016).
"""

from __future__ import annotations

import copy

import numpy as np
from flint import arb

from .active_set import ActiveSet, Model
from .fields import Array, Field
from .scaled import Scaled


def magnified_minimum(scaled: Scaled, model: Model, bits: int) -> tuple[Array, Array]:
    """A point within about 2^-bits of the centre, and its multipliers. There may be no ball."""
    wide, x, zoom = scaled.field, model.centre, scaled.field.power(bits)
    # In d = (x − origin)·zoom, a kink that is near stays at zero, and one that is far is linear.
    is_near = scaled.has_kink & (np.abs(x) * zoom < 1024)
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
    for _ in range(2):
        levels = 0 * multipliers
        state = ActiveSet(local, Model(centre, multipliers, gradient, hessian, slopes, levels))
        state.minimize(0 * centre)
        centre, multipliers = state.x, state.forces
    if not np.abs(centre).max() < 2.0**20:
        return x, model.multipliers
    point = origin + wide.array(map(arb, centre.tolist())) / zoom
    for ends, limits in ((local.lower, scaled.lower), (local.upper, scaled.upper)):
        point = np.where(centre == ends, limits, point)
    return point, wide.array(map(arb, multipliers.tolist()))


def _floats(values: Array) -> Array:
    return values.astype(float)
