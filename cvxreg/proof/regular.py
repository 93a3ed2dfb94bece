"""Prove a face that has no ties, with arrays. The conditions are those of `optimality`, strictly.

The Lagrangian is then strictly convex near the point, along the face, and rises strictly off it.
So there is no other minimizer, and with independent gradients no other set of multipliers.

One tie is allowed: a condition may be at its limit with no force. The point is the one minimizer
even without that condition.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from flint import arb

from ..arithmetic.float_bounds import Intervals
from ..arithmetic.real import FIRST_BITS, Defined, Number, Undecided, enclose, sign, total
from ..arithmetic.rounding import Floats
from ..program.function import Function
from ..program.program import Program
from ..program.smooth import Smooth
from ..program.table import Table
from .hints import Refuted, RegularFace
from .optimality import Activity, Lagrangian, Optimum, Touch
from .saddle import MOST_BITS, TIE_BITS, Saddle

#: A sign that is still open at this accuracy is taken for a tie, and left to the general proof.
_PATIENCE = 100
_INSIDE = Touch(False, False)


@dataclass(frozen=True, eq=False)
class RegularOptimum(Optimum):
    root: Saddle

    def value_of(self, function: Function) -> Number:
        signs = [own or 0 for own in self.activity.signs]
        values = [term.weight * self.tangents[term.atom.data].value for term in function.terms]
        return total([function.constant, _separable_value(self.root, function, signs), *values])

    def floats(self) -> Floats:
        for _ in range(3):
            floats = self.root.floats()
            if np.isnan(floats[self.root.is_unknown[: len(floats)]]).sum() < 4:
                break
            with suppress(Refuted):
                self.root.tighten(self.root.accuracy + 8)
        return floats


def is_in_family(program: Program) -> bool:
    """Whether its atoms are all in the cost, and have no apex."""
    return not any(condition.function.terms for condition in program.conditions) and all(
        isinstance(term.atom, Smooth) and not term.atom.has_apex for term in program.cost.terms
    )


def prove_regular(program: Program, face: RegularFace) -> RegularOptimum:
    """Raises `Refuted` or `Undecided` unless the face is the answer's, and has no ties."""
    count, rows = program.size, len(program.conditions)
    lengths = [len(face.sides), len(face.row_sides), len(face.exponents), len(face.guess)]
    if not is_in_family(program) or lengths != [count, rows, count + rows, count + rows]:
        raise Refuted("the face is that of another program")
    if not ((np.abs(face.sides) == 1).all() and all(0 <= j < count for j in face.held)):
        raise Refuted("the face is malformed")
    if max(abs(face.unit), np.abs(face.exponents).max()) > MOST_BITS:
        raise Refuted("the face's scales are out of range")
    sides, row_sides = face.sides.tolist(), np.sign(face.row_sides).tolist()

    @cache
    def lagrangian() -> Lagrangian:
        return Lagrangian(program, root.point, root.multipliers, root.tangents)

    def equations() -> list[Number]:
        slopes = [lagrangian().slope(j, sides[j]) for j in range(count) if j not in face.held]
        return slopes + [lagrangian().excess(i, s, sides) for i, s in enumerate(row_sides) if s]

    root = Saddle(program, face, equations)
    root.tighten(FIRST_BITS)
    if not _is_inside(program, face, root):
        root.tighten(_PATIENCE)
        if not _is_inside(program, face, root):
            raise Refuted("a free variable may be at a kink or a limit")

    signs: list[int | None] = [None] * count
    for j in program.kinks:
        signs[j] = sides[j]
    touches, flat = [_INSIDE] * count, [(True, True)] * count
    for j, z in face.held.items():
        own, lower, upper = sign(z), program.lower[j], program.upper[j]
        low, high = 1 if lower is None else sign(z - lower), 1 if upper is None else sign(upper - z)
        if min(low, high, own * sides[j]) < 0:
            raise Refuted("a held variable is outside its limits, or on another side")
        for side, room in ((-1, low), (1, high)):
            if room and _strict_sign(lagrangian().slope(j, own or side)) != side:
                raise Refuted("the Lagrangian falls along a variable")
        signs[j] = own if j in program.kinks else None
        touches[j], flat[j] = Touch(not low, not high), (False, False)

    def gap_sign(gap: Number) -> int:
        with suppress(Undecided):
            return _strict_sign(gap)
        if not root.is_rational(TIE_BITS):
            raise Undecided
        return sign(gap)

    conditions, has_tie = [], False
    for condition, side, multiplier in zip(
        program.conditions, row_sides, root.multipliers, strict=True
    ):
        lower, upper = condition.lower, condition.upper
        width = 1 if lower is None or upper is None else sign(upper - lower)
        if width < 0 or (width and side and _strict_sign(multiplier) != side):
            raise Refuted("a multiplier pushes where no limit is")
        touch = Touch(side < 0 or not width, side > 0 or not width)
        if not side:
            value = _separable_value(root, condition.function, sides)
            low = 1 if lower is None else gap_sign(value - lower)
            high = 1 if upper is None else gap_sign(upper - value)
            if min(low, high) < 0:
                raise Refuted("a condition is outside its limits")
            touch, has_tie = Touch(not low, not high), has_tie or not (low and high)
        conditions.append(touch)

    return RegularOptimum(
        program,
        root.point,
        root.multipliers,
        root.tangents,
        lambda j, side: lagrangian().slope(j, side),
        root,
        Activity(signs, touches, conditions),
        [1 if all(touch) else side for touch, side in zip(conditions, row_sides, strict=True)],
        flat,
        isolated=True,
        has_one_dual=not has_tie,
    )


def _is_inside(program: Program, face: RegularFace, root: Saddle) -> bool:
    """Whether each free variable is strictly within its limits, and on its side of any kink."""
    near, limits, kinks = root.near, program.limits, program.tables[1].columns
    with np.errstate(all="ignore"):
        gaps = near[limits.columns] - limits.times(-face.exponents[limits.columns])
        clear = Intervals(np.where(limits.rows, -1, 1) * gaps.middle, gaps.radius).are_positive
        sided = Intervals(face.sides[kinks] * near.middle[kinks], near.radius[kinks]).are_positive
    return bool(
        clear[root.is_unknown[limits.columns]].all() and sided[root.is_unknown[kinks]].all()
    )


def _strict_sign(number: Number) -> int:
    for bits in (FIRST_BITS, _PATIENCE):
        ball = enclose(number, bits)
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
    raise Undecided


def _separable_value(root: Saddle, function: Function, signs: list[int]) -> Number:
    """Without its constant and its terms. `signs` must be right for its kinks."""
    if not any(function.parts):
        return function.constant * 0
    parts = function.parts  # Not the terms, whose data this number would keep alive.
    tables = {k: Table([part]) for k, part in enumerate(parts) if part}

    def ball(bits: int) -> arb:
        value = arb(0)
        for part, table in tables.items():
            z = root.balls(bits, table.columns)
            value += table.balls(bits) @ (np.abs(z) if part == 1 else z * z if part else z)
        return value

    value = Defined(ball, lambda: Function(*parts).value(root.point, signs, {}))
    value.simplifies_slowly = root.simplifies_slowly
    return value.number
