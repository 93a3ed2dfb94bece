"""Apply a formula to a node's arguments: its value if they are constant, and else its outputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.rounding import Integers
from ..arithmetic.vectors import Exact
from .arguments import term_of
from .combination import Combination, Outputs
from .constants import heights
from .context import Context, Rule
from .formula import Formula
from .function import Function
from .nodes import indices


def applied(
    formula: Formula, argument: Combination, runs: Integers | None = None, **more: Any
) -> Combination:
    """At each row of `runs`, which lists entries of the argument. By default each is a run.

    `more` is for the `Outputs`.
    """
    chosen = indices((argument.size, 1)) if runs is None else runs
    if (values := argument.if_constant()) is not None:
        return Combination.constant(heights(formula, values[chosen.ravel()]))

    def weighted(places: Integers, weights: Exact) -> Function:
        rows = argument.take(chosen[places].ravel())
        return term_of(formula, rows, np.repeat(weights, formula.length))

    return Combination.of(Outputs(weighted, **more), len(chosen))


def paired(formula: Formula, first: Combination, second: Combination) -> Combination:
    """At the entries of two arguments of one size, side by side."""
    return applied(formula, Combination.stack([first, second]), indices((2, first.size)).T)


def on_half_line(formula: Formula, is_concave: bool = False) -> Rule:
    """For an atom of each entry, whose domain is m ≥ 0. A concave atom is the formula, negated."""

    def read(node: Any, reader: Context) -> Combination:
        value = applied(formula, reader.non_negative(node))
        return -value if is_concave else value

    return read
