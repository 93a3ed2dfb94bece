"""A program with its squares multiplied out, in sparse rows of rationals."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from flint import fmpq

from ...arithmetic.rounding import ZERO, power_of_two
from ...program.program import Program

Row = dict[int, Any]


class Quadratic(NamedTuple):
    """The cost is ½·zᵀ·hessian·z + linear·z + absolute·|z|, but for a constant."""

    program: Program
    hessian: list[Row]
    linear: list[Any]
    #: For each variable: its linear weights in the conditions, and its absolute ones.
    columns: list[Row]
    kinks: list[Row]

    @staticmethod
    def of(program: Program) -> Quadratic:
        size, cost = program.size, program.cost
        hessian: list[Row] = [defaultdict(fmpq) for _ in range(size)]
        linear: list[Any] = [cost.linear.get(j, ZERO) for j in range(size)]
        for j, weight in cost.square.items():
            hessian[j][j] = weight * 2
        for term in cost.terms:
            data = term.atom.data
            factor: Any = term.weight * power_of_two(data.weight_exponent + 1)
            rows = term.atom.exact_rows(range(term.atom.rows))
            for (own, level), weight in zip(rows, data.exact_weights, strict=True):
                row = term.placed(own)
                for j, entry in row.items():
                    share = factor * weight * entry
                    linear[j] -= share * level
                    for k, other in row.items():
                        hessian[j][k] += share * other
        columns: list[Row] = [{} for _ in range(size)]
        kinks: list[Row] = [{} for _ in range(size)]
        for i, condition in enumerate(program.conditions):
            for j, weight in condition.function.linear.items():
                columns[j][i] = weight
            for j, weight in condition.function.absolute.items():
                kinks[j][i] = weight
        return Quadratic(program, hessian, linear, columns, kinks)
