"""Atoms of constants, as exact numbers."""

from __future__ import annotations

from flint import arb

from ..arithmetic import vectors
from ..arithmetic.balls import Field, array
from ..arithmetic.precision import precision
from ..arithmetic.real import MAX_BITS, Number, Real, Source, enclose, enclosed, simplify
from ..arithmetic.vectors import Exact
from .formula import Formula

#: The value of an atom at a point outside its domain. No comparison with it is ever decided.
NOT_FINITE = enclosed(arb("nan"))


class OutsideDomain(Exception):
    """An atom has no finite value at a constant."""


class Height(Source):
    """h of one run of exact numbers."""

    def __init__(self, formula: Formula, run: Exact) -> None:
        super().__init__()
        self.formula, self.run, self._balls = formula, run, dict[int, arb]()

    def enclose(self, index: int, bits: int) -> arb:
        if bits not in self._balls:
            self._balls[bits] = arb(self.formula.h(Field.BALLS.of(self.run))[0])
        return self._balls[bits]

    def simplify(self, number: Real, effort: int) -> Number:
        return number


def heights(formula: Formula, rows: Exact) -> Exact:
    """h of each run. Raises `OutsideDomain` unless each is finite."""
    runs = vectors.objects(rows).reshape(-1, formula.length)
    known: dict[tuple[Number, ...], Number] = {}  # Equal runs share a number, so that ties show.
    for run in map(tuple, runs):
        if run not in known:
            known[run] = height(formula, run)
    return vectors.vector(known[tuple(run)] for run in runs)


def height(formula: Formula, given: tuple[Number, ...]) -> Number:
    run = array(simplify(x, 0) for x in given)
    if not any(isinstance(x, Real) for x in run):
        with precision(64):
            if (exact := formula.exact_h(run)) is not None:
                return exact[0]
    number, bits = Height(formula, run).symbol(0), 64
    while not enclose(number, bits).is_finite():
        if (bits := 4 * bits) > MAX_BITS:
            raise OutsideDomain
    return number
