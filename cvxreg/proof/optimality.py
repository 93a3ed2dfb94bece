"""Check the Karush–Kuhn–Tucker conditions exactly. For a convex program they prove a minimum.

With multipliers μ, the Lagrangian is loss(z) + cost(z) + Σᵢ μᵢ·φᵢ(z). A feasible z is a global
minimizer if

- μᵢ > 0 only where φᵢ is at its upper limit, and μᵢ < 0 only where it is at its lower;
- no variable can move within its limits in a direction in which the Lagrangian falls.

One variable at a time is enough, because the Lagrangian's kinks are separable.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from ..arithmetic.real import MAX_BITS, Number, is_plain_zero, sign, total
from .program import Candidate, Program, Refuted, Unknown
from .root import Root


class Lagrangian:
    """The slopes and slacks of a program at one point, each built once."""

    def __init__(
        self,
        program: Program,
        point: Sequence[Number],
        multipliers: Sequence[Number],
        gradient: Sequence[Number],
    ) -> None:
        self.program, self.point = program, point
        self.multipliers, self.gradient = multipliers, gradient
        self._acting = [
            (condition.function, multiplier)
            for condition, multiplier in zip(program.conditions, multipliers, strict=True)
            if not is_plain_zero(multiplier)
        ]
        self._kinks = set(program.cost.absolute).union(*(f.absolute for f, _ in self._acting))
        self._slopes: dict[tuple[int, int], Number] = {}
        self._excesses: dict[tuple[int, ...], Number] = {}

    def slope(self, j: int, side: int) -> Number:
        """The derivative in zⱼ, taking that of |zⱼ| to be `side`."""
        key = (j, side if j in self._kinks else 0)
        if key not in self._slopes:
            z = self.point[j]
            self._slopes[key] = total(
                [self.gradient[j], self.program.cost.slope(j, z, side)]
                + [multiplier * f.slope(j, z, side) for f, multiplier in self._acting]
            )
        return self._slopes[key]

    def excess(self, i: int, side: int, sides: Sequence[int]) -> Number:
        """φᵢ less its upper (1) or lower (-1) limit, taking each |zⱼ| to be sidesⱼ·zⱼ."""
        condition = self.program.conditions[i]
        limit = condition.upper if side > 0 else condition.lower
        if limit is None:
            raise Refuted(f"condition {i} has no such limit")
        side = 1 if condition.lower == condition.upper else side
        key = (i, side, *(sides[j] for j in condition.function.absolute))
        if key not in self._excesses:
            self._excesses[key] = condition.function.value(self.point, sides) - limit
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


@dataclass(frozen=True, eq=False)
class Optimum:
    """A proved minimizer of `program`, with multipliers."""

    program: Program
    point: Sequence[Number]
    multipliers: Sequence[Number]
    #: Gives the loss and its gradient, which are the same at every minimizer.
    root: Root
    activity: Activity
    #: An equality counts as 1: its multiplier may have any sign, and it stays tight regardless.
    multiplier_signs: list[int]
    #: For each variable: whether it can fall, and rise, with the Lagrangian's slope at zero.
    flat: list[tuple[bool, bool]]
    #: Proved to be the only minimizer. False says nothing.
    isolated: bool = False

    @property
    def value(self) -> Number:
        """The minimum."""
        signs = [own or 0 for own in self.activity.signs]
        return self.root.value + self.program.cost.value(self.point, signs)

    def acting(self, part: str) -> set[int]:
        """The variables whose "absolute" or "square" term in the Lagrangian is positive."""
        pairs = zip(self.program.conditions, self.multiplier_signs, strict=True)
        functions = [self.program.cost, *(c.function for c, sign in pairs if sign)]
        return set().union(*(getattr(function, part) for function in functions))

    def movable(self) -> list[int]:
        """The variables in which two minimizers may differ."""
        curved = self.acting("square")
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

    kinks = set(program.cost.absolute).union(*(c.function.absolute for c in program.conditions))
    signs = [sign_of(z) if j in kinks else None for j, z in enumerate(point)]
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

    program, point, multipliers = lagrangian.program, lagrangian.point, lagrangian.multipliers
    return Optimum(program, point, multipliers, root, activity, multiplier_signs, flat)


def certify(program: Program, candidate: Candidate) -> Optimum:
    """Solve the candidate's face exactly, and prove the result optimal."""
    root = Root(program.loss, candidate.point, candidate.multipliers)
    lagrangian = Lagrangian(program, root.point, root.multipliers, root.gradient)
    equations = [lagrangian.slope(j, side) for j, side, _ in candidate.stationary]
    equations += [lagrangian.excess(i, side, candidate.sides) for i, side, _ in candidate.tight]
    root.solve(
        equations, [e.exponent for e in candidate.stationary + candidate.tight], candidate.bits
    )
    optimum = check(lagrangian, root, candidate.sides, equations, 2 * candidate.bits + 200)

    # Let d lead to another minimizer. It leaves X·z alone, and keeps each condition tight whose
    # multiplier is not zero. If it also moves only unknowns, away from kinks, then it is in the
    # null space of the face's Jacobian, which `Root` proved to be invertible. So d = 0.
    isolated = all(optimum.multiplier_signs[i] for i, _, _ in candidate.tight) and all(
        isinstance(candidate.point[j], Unknown)
        and optimum.activity.signs[j] in (None, candidate.sides[j])
        for j in optimum.movable()
    )
    return replace(optimum, isolated=isolated)
