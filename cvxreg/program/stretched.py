"""A smooth atom of a multiple of its rows, so that the rows themselves can stay floats."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, like
from ..arithmetic.real import Number, Real, closest
from ..errors import InputError
from .formula import Formula


@dataclass(frozen=True)
class Stretched(Formula):
    """h(factor·m), for a positive factor and a formula h that `is_stretchable`."""

    inner: Formula
    factor: Number

    def __post_init__(self) -> None:
        for name in ("length", "vanishes_below", "is_positive"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @property
    def text(self) -> str:
        return self.inner.text.replace("(m)", f"({self.factor}·m)")

    def _times(self, values: Array) -> Array:
        return values * like(values, self.factor)

    def h(self, m: Array) -> Array:
        return self.inner.h(self._times(m))

    def slope(self, m: Array) -> Array:
        return self._times(self.inner.slope(self._times(m)))

    def curvature(self, m: Array) -> tuple[Array, Array | None] | None:
        found = self.inner.curvature(self._times(m))
        return found and (found[0] * like(found[0], self.factor * self.factor), found[1])

    def recession(self, rates: Array) -> Array | None:
        return self.inner.recession(self._times(rates))

    def expression(self, m: Any) -> Any:
        return self.inner.expression(closest(self.factor) * m)


def multiplied_out(formula: Formula, rows: Affine) -> tuple[Formula, Affine]:
    """The same function, with any factor in the rows."""
    if not isinstance(formula, Stretched):
        return formula, rows
    if isinstance(formula.factor, Real):
        raise InputError(
            "a constant that is not rational multiplies a variable inside an atom, as in 2**x, "
            "so a proof file cannot hold it; write it as a float"
        )
    return formula.inner, rows.stretched(formula.factor)
