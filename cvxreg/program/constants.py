"""Atoms of constants, as exact numbers."""

from __future__ import annotations

from functools import cache

import numpy as np
from flint import arb, fmpq

from ..arithmetic import vectors
from ..arithmetic.balls import Field, array
from ..arithmetic.precision import precision
from ..arithmetic.real import MAX_BITS, Number, Real, defined, enclose, enclosed, simplify
from ..arithmetic.vectors import Exact
from .formula import Formula

#: The value of an atom at a point outside its domain. No comparison with it is ever decided.
NOT_FINITE = enclosed(arb("nan"))


class OutsideDomain(Exception):
    """An atom has no finite value at a constant."""


def heights(formula: Formula, rows: Exact) -> Exact:
    """h of each run. Raises `OutsideDomain` unless each is finite."""
    runs = vectors.objects(rows).reshape(-1, formula.length)
    known: dict[tuple[Number, ...], Number] = {}  # Equal runs share a number, so that ties show.
    for run in map(tuple, runs):
        if run not in known:
            known[run] = _height(formula, run)
    return vectors.vector(known[tuple(run)] for run in runs)


def _height(formula: Formula, given: tuple[Number, ...]) -> Number:
    run = array(simplify(x, 0) for x in given)
    if not any(isinstance(x, Real) for x in run):
        with precision(64):
            if (exact := formula.exact_h(run)) is not None:
                return exact[0]
    ball = cache(lambda bits: arb(formula.h(Field.BALLS.of(run))[0]))
    number, bits = defined(ball, lambda _: None), 64
    while not enclose(number, bits).is_finite():
        if (bits := 4 * bits) > MAX_BITS:
            raise OutsideDomain
    return number


def reciprocal(number: Number) -> Number:
    """Of a number that is not zero. A square root's is one too: 1/√a = √a/a."""
    if isinstance(square := simplify(number * number, 0), fmpq):
        return number * (1 / square)
    return defined(lambda bits: 1 / enclose(number, bits), lambda _: None)


def reciprocals(values: Exact) -> Exact:
    if vectors.are_rational(values):
        return vectors.reciprocal(values)
    known = {x: reciprocal(x) for x in set(values.tolist())}
    return np.fromiter(map(known.get, values), object)
