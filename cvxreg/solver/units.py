"""Powers of two that bring a program's variables, rows and objective near 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb

from ..arithmetic.real import Number, approximate
from ..arithmetic.rounding import exponent
from ..program.function import Function, Term
from ..program.program import Program

Balls = dict[int, arb]


class Numbers(NamedTuple):
    """A function's linear, absolute and square weights, and each term with its whole factor."""

    parts: list[Balls]
    terms: list[tuple[Term, arb]]

    @staticmethod
    def of(function: Function, bits: int) -> Numbers:
        parts = (((j, approximate(w, bits)) for j, w in part.items()) for part in function.parts)
        return Numbers(
            [{j: ball for j, ball in part if not ball.is_zero()} for part in parts],
            [(term, approximate(term.weight, bits) * term.atom.factor) for term in function.terms],
        )


def limits_of(limits: Sequence[Number | None], bits: int) -> Balls:
    return {j: approximate(x, bits) for j, x in enumerate(limits) if x is not None}


def _level(term: Term, factor: arb) -> int:
    """About the size of a term whose rows are near 1."""
    length = term.atom.rows.bit_length()
    return exponent(factor) + (length // 2 if term.atom.has_apex else length - 4)


def _has_scale(term: Term) -> bool:
    """Whether it says how large its variables are likely to be."""
    return not term.atom.degree or term.atom.has_offset


def _columns(term: Term) -> dict[int, int]:
    return dict(zip(term.variables, term.atom.exponents.tolist(), strict=True))


class Units:
    """zⱼ = xⱼ·2^variablesⱼ. The objective and each condition are divided by 2^their own."""

    def __init__(
        self,
        program: Program,
        functions: list[Numbers],
        box: list[Balls],
        limits: list[Balls],
        near: Sequence[arb],
    ) -> None:
        cost, *rows = functions
        # Each variable gets a curvature near 1, or failing that, entries near 1 in the rows.
        curvature = {j: exponent(weight) for j, weight in cost.parts[2].items()}
        for term, factor in cost.terms:
            if term.atom.degree == 2 or _has_scale(term):
                level = _level(term, factor)
                for j, own in _columns(term).items():
                    curvature[j] = max(level + 2 * own, curvature.get(j, level + 2 * own))
        units = {j: -(e // 2) for j, e in curvature.items()}
        entries: dict[int, int] = {}
        if len(units) < program.size:
            found = [{j: exponent(w) for j, w in (f.parts[0] | f.parts[1]).items()} for f in rows]
            found += [_columns(t) for f in functions for t, _ in f.terms if _has_scale(t)]
            for known in found:
                top = max((e + units[j] for j, e in known.items() if j in units), default=0)
                for j, e in known.items():
                    entries[j] = max(e - top, entries.get(j, e - top))
        self.variables = [units.get(j, -entries.get(j, 0)) for j in range(program.size)]

        # Then one common factor brings the likely solution near 1.
        self.rows = [self._of(row) for row in rows]
        sizes = [_level(term, factor) // 2 for term, factor in cost.terms if _has_scale(term)]
        is_anchored = bool(sizes)
        ends = [
            (side * x > 0, exponent(x) - own[j])
            for pair, own in ((box, self.variables), (limits, self.rows))
            for side, given in zip((1, -1), pair, strict=True)
            for j, x in given.items()
            if x != 0
        ]
        sizes += [size for excludes_zero, size in ends if excludes_zero]
        if not is_anchored:
            seen = [exponent(z) - u for z, u in zip(near, self.variables, strict=False) if z != 0]
            if not seen or len(units) == program.size:
                seen += [exponent(w) + units[j] for j, w in cost.parts[0].items() if j in units]
            sizes += seen or [-self._reach(t) for f in rows for t, _ in f.terms if _has_scale(t)]
        common = max(sizes or [size for _, size in ends[-len(limits[1]) :]], default=0)
        self.variables = [unit + common for unit in self.variables]
        self.rows = [self._of(row) for row in rows]
        self.objective = 2 * common
        if not is_anchored and len(units) < program.size:
            self.objective = max(self._of(cost), 2 * common) if curvature else self._of(cost)

    def _reach(self, term: Term) -> int:
        """The size of a term's rows where the variables are near 1, apart from their offsets."""
        return max((e + self.variables[j] for j, e in _columns(term).items()), default=0)

    def _of(self, function: Numbers) -> int:
        sizes = [
            exponent(weight) + power * self.variables[j]
            for part, power in zip(function.parts, (1, 1, 2), strict=True)
            for j, weight in part.items()
        ]
        for term, factor in function.terms:
            reach = max(self._reach(term), 0) if _has_scale(term) else self._reach(term)
            sizes.append(_level(term, factor) + term.atom.degree * reach)
        return max(sizes, default=0)
