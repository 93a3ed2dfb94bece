"""Check the Karush–Kuhn–Tucker conditions exactly. For a convex program they prove a minimum.

With multipliers μ, the Lagrangian is cost(z) + Σᵢ μᵢ·fᵢ(z). A feasible z is a global minimizer if

- μᵢ > 0 only where fᵢ is at its upper limit, and μᵢ < 0 only where it is at its lower;
- no variable can move within its limits in a direction in which the Lagrangian falls.

One variable at a time is enough, because the Lagrangian's kinks are separable. A norm at its apex
is the exception: it is replaced by ξᵀ(its rows), which is nowhere above it if ‖ξ‖ is at most its
weight in the Lagrangian.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..arithmetic.real import MAX_BITS, Number, is_plain_zero, sign, total
from ..arithmetic.rounding import ONE, ZERO, Floats
from ..program.atom import Rows
from ..program.function import Function, Tangent, Tangents
from ..program.program import Program
from .hints import Face, Refuted, Unknown
from .krawczyk import Krawczyk
from .root import Root


class Lagrangian:
    """The slopes and slacks of a program at one point, each built once."""

    def __init__(
        self,
        program: Program,
        point: Sequence[Number],
        multipliers: Sequence[Number],
        tangents: Tangents,
    ) -> None:
        self.program, self.point = program, point
        self.multipliers, self.tangents = multipliers, tangents
        #: For each variable: the functions that it is in, with their multipliers.
        self._acting: list[list[tuple[Function, Number]]] = [[] for _ in point]
        self._kinks: set[int] = set()
        for whole, multiplier in zip(program.functions, [ONE, *multipliers], strict=True):
            if not is_plain_zero(multiplier):
                pair = function, _ = whole.linearized(tangents), multiplier
                self._kinks.update(function.absolute)
                for j in set().union(*function.parts):
                    self._acting[j].append(pair)
        self._slopes: dict[tuple[int, int], Number] = {}
        self._excesses: dict[tuple[int, ...], Number] = {}

    def slope(self, j: int, side: int) -> Number:
        """The derivative in zⱼ, taking that of |zⱼ| to be `side`."""
        key = (j, side if j in self._kinks else 0)
        if key not in self._slopes:
            z = self.point[j]
            self._slopes[key] = total(f.slope(j, z, side) * mu for f, mu in self._acting[j])
        return self._slopes[key]

    def excess(self, i: int, side: int, sides: Sequence[int]) -> Number:
        """fᵢ less its upper (1) or lower (-1) limit, taking each |zⱼ| to be sidesⱼ·zⱼ."""
        condition = self.program.conditions[i]
        limit = condition.upper if side > 0 else condition.lower
        if limit is None:
            raise Refuted(f"condition {i} has no such limit")
        side = 1 if condition.lower == condition.upper else side
        key = (i, side, *(sides[j] for j in condition.function.absolute))
        if key not in self._excesses:
            value = condition.function.value(self.point, sides, self.tangents)
            self._excesses[key] = value - limit
        return self._excesses[key]


class Touch(NamedTuple):
    """Whether something is at its lower limit, and whether at its upper."""

    lower: bool
    upper: bool


class Activity(NamedTuple):
    """Where a feasible point stands."""

    signs: list[int | None]  #: Of the variables that have a kink.
    variables: list[Touch]
    conditions: list[Touch]


class Apex(NamedTuple):
    """A norm at zero: ξ, and whether ‖ξ‖ is below its weight, so that it must stay there."""

    multipliers: Sequence[Number]
    is_strict: bool


@dataclass(frozen=True, eq=False)
class Optimum:
    """A proved minimizer of `program`, with multipliers."""

    program: Program
    point: Sequence[Number]
    multipliers: Sequence[Number]
    tangents: Tangents
    #: Of the Lagrangian, in a variable and on a side of its kink.
    slope: Callable[[int, int], Number]
    root: Root
    activity: Activity
    #: An equality counts as 1: its multiplier may have any sign, and it stays tight regardless.
    multiplier_signs: list[int]
    #: For each variable: whether it can fall, and rise, with the Lagrangian's slope at zero.
    flat: list[tuple[bool, bool]]
    apexes: Mapping[Rows, Apex] = field(default_factory=dict)
    #: Proved to be the only minimizer. False says nothing.
    isolated: bool = False
    #: The same for the multipliers.
    has_one_dual: bool = False

    def floats(self) -> Floats:
        """The nearest floats to the point, where they come cheaply. The rest are NaN."""
        return np.full(len(self.point), np.nan)

    def value_of(self, function: Function) -> Number:
        """For a function whose kinks and terms the program has."""
        signs = [own or 0 for own in self.activity.signs]
        return function.value(self.point, signs, self.tangents)

    @property
    def value(self) -> Number:
        """The minimum."""
        return self.value_of(self.program.cost)

    @property
    def acting(self) -> list[Function]:
        """The functions in the Lagrangian."""
        pairs = zip(self.program.functions, [1, *self.multiplier_signs], strict=True)
        return [function for function, own in pairs if own]

    def movable(self) -> list[int]:
        """The variables in which two minimizers may differ."""
        curved = set().union(*(function.square for function in self.acting))
        return [j for j, flat in enumerate(self.flat) if any(flat) and j not in curved]


class Solve(Protocol):
    def __call__(self, program: Program, near: Sequence[Number] | None = None) -> Optimum:
        """A proved optimum. Raises `Undecided` if there is none to be had."""


def activity_at(
    lagrangian: Lagrangian,
    sides: Sequence[int] | None = None,
    sign_of: Callable[[Number], int] = sign,
) -> Activity:
    """Prove that the point is feasible, and find the limits that it touches."""
    program, point = lagrangian.program, lagrangian.point

    def touch(over_lower: Number | None, over_upper: Number | None, what: str) -> Touch:
        low = 1 if over_lower is None else sign_of(over_lower)
        high = -1 if over_upper is None else sign_of(over_upper)
        if low < 0 or high > 0:
            raise Refuted(f"{what} is outside its limits")
        return Touch(low == 0, high == 0)

    signs = [sign_of(z) if j in program.kinks else None for j, z in enumerate(point)]
    sides = [s or (sides[j] if sides else 1) for j, s in enumerate(signs)]  # |0| is ±0.
    variables = [
        touch(None if low is None else z - low, None if high is None else z - high, "a variable")
        for z, low, high in zip(point, program.lower, program.upper, strict=True)
    ]
    conditions = [
        touch(
            None if condition.lower is None else lagrangian.excess(i, -1, sides),
            None if condition.upper is None else lagrangian.excess(i, 1, sides),
            "a condition",
        )
        for i, condition in enumerate(program.conditions)
    ]
    return Activity(signs, variables, conditions)


def check(
    lagrangian: Lagrangian,
    root: Root,
    sides: Sequence[int] | None = None,
    zeros: Sequence[Number] = (),
    max_bits: int = MAX_BITS,
) -> Optimum:
    """Prove the conditions, or raise `Refuted` or `Undecided`. `zeros` are known to be zero."""
    known = {id(zero): (zero, 0) for zero in zeros}

    def sign_of(number: Number) -> int:
        if id(number) not in known:
            known[id(number)] = number, sign(number, max_bits)  # Kept alive, so that ids differ.
        return known[id(number)][1]

    program, tangents = lagrangian.program, lagrangian.tangents
    for rows, term in program.terms.items():
        if term.atom.has_apex and sign_of(tangents[rows].value) <= 0:
            raise Refuted("a norm has no gradient at its apex")
    activity = activity_at(lagrangian, sides, sign_of)

    multiplier_signs = [
        1 if all(touch) else sign_of(multiplier)
        for multiplier, touch in zip(lagrangian.multipliers, activity.conditions, strict=True)
    ]
    for direction, touch in zip(multiplier_signs, activity.conditions, strict=True):
        if (direction > 0 and not touch.upper) or (direction < 0 and not touch.lower):
            raise Refuted("a multiplier pushes where no limit is")

    flat = []
    for j, (own_sign, touch) in enumerate(zip(activity.signs, activity.variables, strict=True)):
        left = -1 if touch.lower else sign_of(lagrangian.slope(j, own_sign or -1))
        right = 1 if touch.upper else sign_of(lagrangian.slope(j, own_sign or 1))
        if left > 0 or right < 0:
            raise Refuted("the Lagrangian falls along a variable")
        flat.append((left == 0, right == 0))

    found = lagrangian.point, lagrangian.multipliers, tangents, lagrangian.slope
    return Optimum(program, *found, root, activity, multiplier_signs, flat)


def prove_face(program: Program, face: Face) -> Optimum:
    """Solve the face's equations exactly, and prove the result optimal."""
    norms = list(dict.fromkeys(face.apexes))
    if not all(rows in program.terms and program.terms[rows].atom.has_apex for rows in norms):
        raise Refuted("only a norm has an apex")
    held = program.at_apexes(norms)
    if (len(face.point), len(face.multipliers)) != (held.size, len(held.conditions)):
        raise Refuted("the face is that of another program")
    root = Krawczyk(held.terms.values(), face.point, face.multipliers)
    lagrangian = Lagrangian(held, root.point, root.multipliers, root.tangents)
    equations = [lagrangian.slope(j, side) for j, side, _ in face.stationary]
    equations += [lagrangian.excess(i, side, face.sides) for i, side, _ in face.tight]
    root.solve(equations, [e.exponent for e in face.stationary + face.tight], face.bits)
    max_bits = 2 * face.bits + 200
    optimum = check(lagrangian, root, face.sides, equations, max_bits)

    # Let d lead to another minimizer. Every atom in the Lagrangian is affine along it, and each
    # condition whose multiplier is not zero stays tight. If it also moves only unknowns, away from
    # kinks, then it is in the null space of the face's Jacobian, which is proved to be
    # invertible. So d = 0.
    isolated = all(optimum.multiplier_signs[i] for i, _, _ in face.tight) and all(
        isinstance(face.point[j], Unknown) and optimum.activity.signs[j] in (None, face.sides[j])
        for j in optimum.movable()
    )
    optimum = replace(optimum, isolated=isolated)
    return _with_apexes(program, optimum, norms, max_bits) if norms else optimum


def _with_apexes(program: Program, held: Optimum, norms: list[Rows], max_bits: int) -> Optimum:
    """From the optimum with these norms held at zero, to that of the program itself."""
    count = first = len(program.conditions)
    weights: dict[Rows, Number] = {}
    for function, multiplier in zip(program.functions, [ONE, *held.multipliers], strict=False):
        for term in function.terms:
            weights[term.atom.data] = total(
                [weights.get(term.atom.data, ZERO), multiplier * term.weight]
            )
    apexes = {}
    for rows in norms:
        xi = held.multipliers[first : (first := first + rows.matrix.shape[0])]
        room = sign(total([weights[rows] * weights[rows], *(-x * x for x in xi)]), max_bits)
        if room < 0:
            raise Refuted("the Lagrangian falls away from a norm's apex")
        apexes[rows] = Apex(xi, room > 0)
    return replace(
        held,
        program=program,
        multipliers=held.multipliers[:count],
        tangents={**held.tangents, **dict.fromkeys(norms, Tangent(ZERO, None))},
        activity=held.activity._replace(conditions=held.activity.conditions[:count]),
        multiplier_signs=held.multiplier_signs[:count],
        apexes=apexes,
        isolated=held.isolated and all(apex.is_strict for apex in apexes.values()),
    )
