"""The exact value of a function at a given point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np
from flint import fmpq

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, MAX_BITS, Number, enclose, greater, is_plain_zero, sign
from ..arithmetic.rounding import ONE, ZERO, Integers, power_of_two
from ..program.atom import Rows
from ..program.atoms.square import Squares
from ..program.function import Function, Tangent, Term, dot, non_zero, places_of
from ..program.piecewise import OPEN, Piecewise
from ..program.program import Condition
from .krawczyk import Krawczyk


def on_pieces(term: Term, pieces: Integers) -> Function:
    """A piecewise term with each row kept to one piece, and without the rows that are `OPEN`."""
    atom, parts = term.atom, []
    for number, piece in enumerate(atom.pieces):
        if any(piece) and len(index := np.flatnonzero(pieces == number)):
            rows = atom.data.take(index)
            if piece.square:
                parts.append(
                    Function(
                        terms=(Term(piece.square, Squares(rows, atom.columns), term.variables),)
                    )
                )
            weights = rows.weights or ExactMatrix(np.ones((len(index), 1)), np.zeros(1, int))
            sums = rows.matrix.combined(weights) if piece.linear else [ZERO] * rows.matrix.shape[1]
            slopes = (sums[j] * piece.linear for j in atom.columns)
            count = sum(rows.exact_weights, fmpq(0)) * power_of_two(rows.weight_exponent)
            constant = count * piece.constant - sums[-1] * piece.linear
            parts.append(
                Function(non_zero(zip(term.variables, slopes, strict=True)), constant=constant)
            )
    return Function.sum(parts).times(term.weight)


def pieces_at(term: Term, point: Sequence[Number]) -> Integers:
    """For each row of a piecewise term: the piece that floats show it to be inside, or `OPEN`."""
    with precision(128):
        return term.atom.pieces_over([enclose(point[j], FIRST_BITS) for j in term.variables])


def row_values(term: Term, index: Sequence[int], point: Sequence[Number]) -> Iterable[Number]:
    return (dot(term.placed(row), point) - c for row, c in term.atom.exact_rows(index))


def tangents_at(terms: Iterable[Term], point: Sequence[Number]) -> dict[Rows, Tangent]:
    """For smooth terms."""
    apexes, others = {}, {}
    for term in terms:
        if term.atom.has_apex and not any(
            map(sign, row_values(term, range(term.atom.rows), point))
        ):
            apexes[term.atom.data] = Tangent(ZERO, None)
        else:
            others[term.atom.data] = term
    if not others:
        return apexes
    root = Krawczyk(others.values(), point)
    root.solve([], [], 53)
    return root.tangents | apexes


def value_at(
    function: Function,
    point: Sequence[Number],
    max_bits: int = MAX_BITS,
    signs: Mapping[int, int] | None = None,
) -> Number:
    """Raises `Undecided` where it cannot tell on which side of a kink the point is.

    `signs` are those of any coordinates that are known already.
    """
    used = sorted(j for j in function.support if not is_plain_zero(point[j]))
    known = {k: signs[j] for k, j in enumerate(used) if signs and j in signs}
    function, point = function.on(places_of(used)), [point[j] for j in used]
    parts = [Function(*function.parts, function.constant)]
    for term in function.terms:
        if not isinstance(term.atom, Piecewise):
            parts.append(Function(terms=(term,)))
            continue
        pieces = pieces_at(term, point)
        index = np.flatnonzero(pieces == OPEN).tolist()
        for i, value in zip(index, row_values(term, index, point), strict=True):
            # At a break the two pieces agree.
            pieces[i] = sum(sign(value - end, max_bits) > 0 for end in term.atom.breaks)
        parts.append(on_pieces(term, pieces))
    smooth = Function.sum(parts)
    known |= {j: sign(point[j], max_bits) for j in smooth.absolute if j not in known}
    return smooth.value(point, known, tangents_at(smooth.terms, point))


def completed(
    point: Sequence[Number], definitions: Mapping[int, Sequence[Condition]], wanted: Iterable[int]
) -> list[Number]:
    """With each `wanted` variable that the reader added at the value that it stands for."""
    values = [*point, *[ZERO] * (max(definitions, default=0) + 1 - len(point))]
    needed = set(wanted)
    for t in sorted(definitions, reverse=True):
        if t in needed:
            needed.update(*(each.function.support for each in definitions[t]))
    for t in sorted(needed & definitions.keys()):
        excesses = [
            value_at(each.function + Function({t: ONE}), values) - each.upper
            for each in definitions[t]
        ]
        values[t] = reduce(greater, excesses)
    return values
