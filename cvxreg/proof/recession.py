"""Prove that a feasible program has no minimizer, from a rational direction d.

A convex function's slope along d never exceeds its limit far out, and that limit is the same from
every point. So if no limit or condition ever stops d, and the cost's limiting slope is negative,
or zero and never reached, then every feasible point is beaten by one further along.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from flint import fmpq

from ..arithmetic.real import Undecided, sign, total
from ..program.atom import Recession
from ..program.function import Function
from ..program.program import Condition, Program
from .optimality import Optimum, Solve


@dataclass
class Descending(Exception):
    """The cost falls for ever along `direction`: to −∞, or towards a value that it never has."""

    direction: list[fmpq]
    is_unbounded: bool


def recession(function: Function, direction: Sequence[fmpq]) -> Recession:
    if any(direction[j] for j in function.square):
        return Recession(None)
    slopes = [w * direction[j] for j, w in function.linear.items()]
    slopes += [w * abs(direction[j]) for j, w in function.absolute.items()]
    is_strict = False
    for term in function.terms:
        own = term.atom.recession([direction[j] for j in term.variables])
        if own.slope is None:
            return own
        slopes.append(own.slope * term.weight)
        is_strict = is_strict or own.is_strict
    return Recession(total(slopes), is_strict)


def stops(condition: Condition, direction: Sequence[fmpq]) -> bool:
    """False only if the condition holds all the way, from any point at which it holds."""
    slope = recession(condition.function, direction).slope
    side = 1 if slope is None else sign(slope, 300)
    return side != 0 and (condition.upper if side > 0 else condition.lower) is not None


def check_direction(program: Program, direction: Sequence[fmpq]) -> None:
    """Raise `Descending` if the direction proves it. That assumes a feasible point."""
    limits = zip(direction, program.lower, program.upper, strict=True)
    if any(step and (upper if step > 0 else lower) is not None for step, lower, upper in limits):
        return
    with suppress(Undecided):
        slope, is_strict = recession(program.cost, direction)
        side = 1 if slope is None else sign(slope, 300)
        falls = side < 0 or (side == 0 and is_strict)
        if falls and not any(stops(condition, direction) for condition in program.conditions):
            raise Descending(list(direction), side < 0)


def infimum(program: Program, solve: Solve) -> tuple[Optimum, Descending | None]:
    """An optimum whose value is the infimum; and if that is not attained, the reason.

    Raises `Descending` if it is −∞.
    """
    first = None
    while True:
        try:
            return solve(program), first
        except Descending as found:
            if found.is_unbounded:
                raise
            first = first or found
            program = replace(program, cost=_asymptote(program.cost, found.direction))


def _asymptote(function: Function, direction: Sequence[fmpq]) -> Function:
    """A lower bound that the function tends to along the direction, so with the same infimum."""
    terms = []
    for term in function.terms:
        if (atom := term.atom.asymptote([direction[j] for j in term.variables])) is None:
            raise Undecided
        terms += [term._replace(atom=atom)] if atom.rows else []
    return replace(function, terms=tuple(terms))
