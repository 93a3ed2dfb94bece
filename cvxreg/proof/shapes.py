"""What makes a stage well formed. The other files assume all of this."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, Field
from ..arithmetic.doubles import Doubles
from ..program.form import Form
from ..program.formula import Refuted
from .certificate import BALANCED, BASIS, FREE, LOOSE, Stage

#: No exponent or precision is greater, so that sums of a few of them cannot overflow.
_LARGEST = 2**24


def require_precision(stage: Stage) -> None:
    if not (isinstance(stage.bits, int) and 2 <= stage.bits <= _LARGEST):
        raise Refuted("the precision is out of range")


def require_units(radii: Any, unit: int, size: int) -> None:
    if not (
        _are_within(radii, (size,), -_LARGEST, _LARGEST)
        and _are_within(np.asarray(unit), (), -_LARGEST, _LARGEST)
    ):
        raise Refuted("a radius or the unit is missing or out of range")


def require_shape(form: Form, stage: Stage) -> None:
    if not len(stage.slopes) == len(stage.row_states) == len(form.blocks):
        raise Refuted("the certificate is not one for a program with these blocks")
    if not (
        _are_within(stage.roles, (form.size,), FREE, BALANCED)
        and _are_within(stage.constraint_states, (form.functions,), LOOSE, BASIS)
    ):
        raise Refuted("a role or a constraint's state is missing or unknown")
    require_units(stage.radii, stage.unit, form.size)
    numbers = [(stage.point, form.size), (stage.multipliers, form.functions)]
    for block, slopes, states in zip(form.blocks, stage.slopes, stage.row_states, strict=True):
        if block.formula.has_kink:
            numbers.append((slopes, block.count))
            if not _are_within(states, (block.count,), LOOSE, BASIS):
                raise Refuted("a row's state is missing or unknown")
    if not all(_are_exact(values, size, stage.field) for values, size in numbers):
        raise Refuted("a certificate's numbers are not exact, or are too many or too few")
    if not (stage.multipliers >= 0).all():
        raise Refuted("a multiplier is negative")


def _is_array(values: Any, dtype: type, shape: tuple[int, ...]) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == dtype and values.shape == shape


def _are_within(values: Any, shape: tuple[int, ...], least: int, most: int) -> bool:
    return _is_array(values, np.int64, shape) and ((least <= values) & (values <= most)).all()


def _are_exact(values: Array, size: int, kind: Field) -> bool:
    """They are used both as balls and as rationals. Plain floats would round with no trace."""
    if kind is Field.DOUBLES and isinstance(values, Doubles):
        high, low, radius = values.high, values.low, values.radius
        return (
            all(_is_array(part, np.float64, (size,)) for part in (high, low, radius))
            and not radius.any()
            and (np.isfinite(high) & (np.abs(low) <= 2.0**-53 * np.abs(high))).all()
        )
    return (
        kind in (Field.BALLS, Field.RATIONALS)
        and _is_array(values, object, (size,))
        and all(
            type(x) is fmpq or (type(x) is arb and x.is_exact() and x.is_finite()) for x in values
        )
    )
