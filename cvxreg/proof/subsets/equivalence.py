"""Prove that two subsets pose the same problem in other coordinates, so that their minima tie.

Stack the rows of every atom and the linear part of every function, in one matrix A. A program sees
z only through Az, and through each variable's own limits, |zⱼ| and zⱼ². So the variables that have
none of those count only through their span in A, and the others may be exchanged for their twins.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from flint import fmpq_mat

from ...arithmetic.elimination import echelon
from ...arithmetic.real import Number, Real, sign, terms_of
from ...arithmetic.rounding import ZERO, power_of_two
from ...program.function import places_of
from ...program.gram import exact_gram_of
from ...program.program import Program


class Side(NamedTuple):
    """The program in some of its variables, and a minimizer there if it has one."""

    variables: list[int]
    point: Mapping[int, Number] | None


def are_equivalent(program: Program, first: Side, second: Side) -> bool:
    union = sorted({*first.variables, *second.variables})
    functions = program.functions
    charged = set().union(*(part for f in functions for part in (f.absolute, f.square)))
    binding = {j: _binding(program, j, first, second) for j in union}
    free = [j for j in union if j not in charged and binding[j] == [None, None]]
    places = places_of(union)
    if (gram := _gram(program, places)) is None:
        return False
    entries = gram.tolist()

    def block(rows: list[int], columns: list[int]) -> fmpq_mat:
        chosen = [entries[places[j]][places[k]] for j in rows for k in columns]
        return fmpq_mat(len(rows), len(columns), chosen)

    basis = [free[k] for k in echelon(block(free, free))]
    spans = ([j for j in free if j in side.variables] for side in (first, second))
    if any(block(span, span).rank() < len(basis) for span in spans):
        return False

    # The others must pair off as twins, up to sign and that span, and be treated alike.
    if basis:  # Project the span out: G − G[:, B]·G[B, B]⁻¹·G[B, :].
        gram -= block(union, basis) * block(basis, basis).solve(block(basis, union))
    projected = gram.tolist()

    def traits(j: int, side: int) -> list[object]:
        return [
            # Two columns are equal if their products with all the columns are.
            [entry * side for entry in projected[places[j]]],
            [None if limit is None else side * limit for limit in binding[j][::side]],
            [terms_of(part.get(j, ZERO)) for f in functions for part in (f.absolute, f.square)],
        ]

    unmatched = [traits(j, 1) for j in second.variables if j not in free]
    for j in first.variables:
        if j not in free:
            twin = next((t for side in (1, -1) if (t := traits(j, side)) in unmatched), None)
            if twin is None:
                return False
            unmatched.remove(twin)
    return not unmatched


def _binding(program: Program, j: int, *sides: Side) -> list[Number | None]:
    """A variable's limits, but for any that no minimizer here touches: those change no minimum."""
    points = [side.point for side in sides if j in side.variables]
    return [
        limit
        if limit is not None and any(z is None or not sign(z[j] - limit, 300) for z in points)
        else None
        for limit in (program.lower[j], program.upper[j])
    ]


def _gram(program: Program, places: dict[int, int]) -> fmpq_mat | None:
    """AᵀWA on these variables, for some positive weights W. None if it is not rational."""
    size = len(places)
    gram = fmpq_mat(size, size)
    for function in (whole.on(places) for whole in program.functions):
        if any(isinstance(entry, Real) for entry in function.linear.values()):
            return None
        row = fmpq_mat(1, size, [function.linear.get(k, ZERO) for k in range(size)])
        gram += row.transpose() * row
        for _, atom, variables in function.terms:
            own, powers = exact_gram_of(atom), map(power_of_two, atom.rounded.exponents[:-1])
            scales = list(enumerate(zip(variables, powers, strict=True)))
            for a, (j, left) in scales:
                for b, (k, right) in scales:
                    gram[j, k] += left * right * own[a, b]
    return gram
