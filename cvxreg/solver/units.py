"""Powers of two that bring a program's variables, rows and objective near 1."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.deadline import check_time
from ..arithmetic.real import Number, Real, approximate
from ..arithmetic.rounding import Floats, Integers, ball_power_of_two, exponent
from ..program.function import Term
from ..program.program import Program

Balls = dict[int, arb]


#: Less than any exponent.
_NONE = -(2**62)


class Numbers(NamedTuple):
    """The weights that are not zero, of the cost and then each condition, and their terms."""

    #: For each weight: its function, its kind (linear, absolute or square), and its variable.
    functions: Integers
    kinds: Integers
    variables: Integers
    balls: Any
    #: Each ball is about mantissa·2^exponent.
    mantissas: Floats
    exponents: Integers
    #: For each function: its terms, each with its whole factor.
    terms: list[list[tuple[Term, arb]]]

    @staticmethod
    def of(program: Program, bits: int) -> Numbers:
        check_time()
        parts = [part for function in program.functions for part in function.parts]
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        variables = np.fromiter(chain.from_iterable(parts), int, len(owners))
        weights = chain.from_iterable(part.values() for part in parts)
        each = (approximate(w, bits) if isinstance(w, Real) else arb(w).mid() for w in weights)
        balls = np.fromiter(each, object, len(owners))
        floats = np.fromiter(map(float, balls), float, len(balls))
        mantissas, exponents = np.frexp(floats)
        exponents = exponents.astype(int)
        for k in np.flatnonzero(~((np.abs(floats) > 1e-300) & (np.abs(floats) < 1e300))).tolist():
            exponents[k] = exponent(balls[k])
            mantissas[k] = float(balls[k] * ball_power_of_two(-int(exponents[k])))
        terms = [
            [(term, approximate(term.weight, bits) * term.atom.factor) for term in function.terms]
            for function in program.functions
        ]
        arrays = owners // 3, owners % 3, variables, balls, mantissas, exponents
        return Numbers._make([*(array[mantissas != 0] for array in arrays), terms])

    def of_cost(self, kind: int) -> dict[int, int]:
        """The exponents of one kind of weight, by variable."""
        kept = (self.functions == 0) & (self.kinds == kind)
        return dict(zip(self.variables[kept].tolist(), self.exponents[kept].tolist(), strict=True))

    def shifts(self, units: Sequence[int]) -> Integers:
        """The exponent that each weight gains, where the variables are in these units."""
        return np.array(units, dtype=int)[self.variables] * np.where(self.kinds == 2, 2, 1)


def _greatest(values: Integers, groups: Integers, count: int) -> Integers:
    tops = np.full(count, _NONE)
    np.maximum.at(tops, groups, values)
    return tops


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


def _entries(numbers: Numbers, units: dict[int, int], size: int) -> dict[int, int]:
    """Each variable's largest entry in a row, beside that row's entries of known size."""
    kept, count = (numbers.functions > 0) & (numbers.kinds < 2), len(numbers.terms)
    blocks: list[Any] = [
        (numbers.functions[kept], numbers.variables[kept], numbers.exponents[kept])
    ]
    for term, _ in chain.from_iterable(numbers.terms):
        if _has_scale(term):
            blocks.append(([count] * term.atom.size, term.variables, term.atom.exponents))
            count += 1
    rows, columns, powers = (np.concatenate(each).astype(int) for each in zip(*blocks, strict=True))
    known = np.full(size, _NONE)
    known[list(units)] = list(units.values())
    is_known = known[columns] != _NONE
    tops = _greatest((powers + known[columns])[is_known], rows[is_known], count)
    entries = _greatest(powers - np.where(tops == _NONE, 0, tops)[rows], columns, size)
    return {j: e for j, e in enumerate(entries.tolist()) if e != _NONE}


class Units:
    """zⱼ = xⱼ·2^variablesⱼ. The objective and each condition are divided by 2^their own."""

    def __init__(
        self,
        program: Program,
        numbers: Numbers,
        box: list[Balls],
        limits: list[Balls],
        near: Sequence[arb],
    ) -> None:
        cost, *rows = numbers.terms
        # Each variable gets a curvature near 1, or failing that, entries near 1 in the rows.
        curvature = numbers.of_cost(2)
        for term, factor in cost:
            if term.atom.degree == 2 or _has_scale(term):
                level = _level(term, factor)
                for j, own in _columns(term).items():
                    curvature[j] = max(level + 2 * own, curvature.get(j, level + 2 * own))
        units = {j: -(e // 2) for j, e in curvature.items()}
        entries = _entries(numbers, units, program.size) if len(units) < program.size else {}
        self.variables = [units.get(j, -entries.get(j, 0)) for j in range(program.size)]

        # Then one common factor brings the likely solution near 1.
        _, *self.rows = self._sizes(numbers)
        sizes = [_level(term, factor) // 2 for term, factor in cost if _has_scale(term)]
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
                seen += [e + units[j] for j, e in numbers.of_cost(0).items() if j in units]
            sizes += seen or [-self._reach(t) for terms in rows for t, _ in terms if _has_scale(t)]
        common = max(sizes or [size for _, size in ends[-len(limits[1]) :]], default=0)
        self.variables = [unit + common for unit in self.variables]
        size, *self.rows = self._sizes(numbers)
        self.objective = 2 * common
        if not is_anchored and len(units) < program.size:
            self.objective = max(size, 2 * common) if curvature else size

    def _reach(self, term: Term) -> int:
        """The size of a term's rows where the variables are near 1, apart from their offsets."""
        return max((e + self.variables[j] for j, e in _columns(term).items()), default=0)

    def _sizes(self, numbers: Numbers) -> list[int]:
        """Of each function, where the variables are near 1."""
        weights = numbers.exponents + numbers.shifts(self.variables)
        sizes = _greatest(weights, numbers.functions, len(numbers.terms)).tolist()
        for i, terms in enumerate(numbers.terms):
            for term, factor in terms:
                reach = max(self._reach(term), 0) if _has_scale(term) else self._reach(term)
                sizes[i] = max(sizes[i], _level(term, factor) + term.atom.degree * reach)
        return [0 if size == _NONE else size for size in sizes]
