"""Guess what `proof.degeneracy` checks: columns that must be zero, and null directions."""

from __future__ import annotations

from fractions import Fraction
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from flint import fmpq
from scipy import linalg, sparse

from ...arithmetic.rounding import Floats, Integers, power_of_two, rational
from ...program.program import Program
from ...proof.degeneracy import idle_columns, moves_an_atom, unconstrained
from ..fields import Breakdown
from .floats import FloatProgram
from .hessian import Hessian
from .quadratic import Point
from .systems import LARGEST

#: The points of a path share their rows, and so what is found in them.
_LOOK_ALIKES: WeakKeyDictionary[Any, dict[bytes, list[tuple[int, int]]]] = WeakKeyDictionary()


def idle(program: Program, floats: FloatProgram) -> tuple[Any, dict[int, int]]:
    """Whether each column is zero or a multiple of an unconstrained one; and of which."""
    if not len(program.tables[2]):
        return np.zeros(program.size, dtype=bool), {}
    is_free, multiples = unconstrained(program), _multiples(program, floats)
    pushing = [fmpq(1)] * len(program.conditions)
    return idle_columns(program, np.flatnonzero(is_free).tolist(), multiples, pushing), multiples


def _multiples(program: Program, floats: FloatProgram, is_free: Any = None) -> dict[int, int]:
    is_free, multiples = unconstrained(program) if is_free is None else is_free, dict[int, int]()
    for loss in floats.losses:
        if loss.atom.has_rows:
            own, columns = is_free[loss.variables], np.asarray(loss.atom.columns)
            for j, k in _look_alikes(loss.atom.data, columns[own]):
                multiples |= dict.fromkeys(
                    loss.variables[~own & (columns == j)].tolist(),
                    int(loss.variables[columns == k][0]),
                )
    return multiples


def idle_directions(program: Program, floats: FloatProgram) -> list[dict[int, fmpq]]:
    """Of one atom's unconstrained columns: each that is zero, or a multiple of the intercept's."""
    is_free = unconstrained(program)
    is_later = is_free.copy()
    is_later[list(program.tie_break[0].square)] = False
    pairs = [pair for pair in _multiples(program, floats, is_later).items() if is_free[pair[0]]]
    directions = (_exact(floats, np.array(pair), np.ones(2)) for pair in pairs)
    ((_, atom, variables),) = program.cost.terms
    zeros = np.array(variables, dtype=int)[~atom.data.matrix.has_entries[list(atom.columns)]]
    found = [direction for direction in directions if not moves_an_atom(program, direction)]
    return found + [{j: fmpq(1)} for j in zeros[is_free[zeros]].tolist()]


def untouched(floats: FloatProgram, x: Floats) -> Any:
    """Whether each variable has a square, and nothing else that moves it from zero."""
    is_still = (floats.gradient(x) + floats.cost[0] == 0) & (abs(floats.rows).sum(axis=0) == 0)
    return is_still & ~floats.is_bare & (floats.lower == -np.inf) & (floats.upper == np.inf)


def _look_alikes(data: Any, free: Integers) -> list[tuple[int, int]]:
    """Pairs of a column and one of `free` whose products with random rows are in proportion."""
    known, key = _LOOK_ALIKES.setdefault(data, {}), free.tobytes()
    if key not in known:
        matrix, pairs = data.matrix.scaled, list[tuple[int, int]]()
        if 0 < len(free) <= 100:
            matrix = matrix if data.matrix.is_sparse else matrix[:: 1 + len(matrix) // 1000]
            first, second = np.random.default_rng(0).normal(size=(2, matrix.shape[0])) @ matrix
            ratios = first / second
            for k in free.tolist():
                alike = np.flatnonzero(np.abs(ratios - ratios[k]) < 1e-9 * abs(ratios[k]))
                pairs += [(j, k) for j in alike.tolist() if j != k]
        known[key] = pairs
    return known[key]


def on_flat_face(floats: FloatProgram, point: Point) -> Any:
    """Whether each variable has no square, and is free or would cost nothing to set free."""
    x, multipliers, i = point.x, point.multipliers, floats.budget_row
    _, kinks, squares = floats.cost + (0 if i is None else multipliers[i] * floats.budget)
    slopes = floats.gradient(x) + floats.cost[0] + multipliers @ floats.rows
    is_loose = (x != 0) | (np.abs(slopes) >= kinks * (1 - 1e-8))
    return is_loose & (squares == 0) & (x != floats.lower) & (x != floats.upper)


def null_directions(program: Program, floats: FloatProgram, among: Any) -> list[dict[int, fmpq]]:
    """Of the atoms, among these variables. Raises `Breakdown` if there are too many to list."""
    columns = np.flatnonzero(among)
    if len(columns) < 2:
        return []
    hessian = Hessian(floats.on(columns), np.zeros(len(columns)))
    if len(columns) > hessian.rank + 50 or len(columns) > 5000:
        if len(columns) <= hessian.rank:
            return []
        raise Breakdown
    scales = 1 / np.sqrt(np.where(hessian.matrix.diagonal() > 0, hessian.matrix.diagonal(), 1))

    def verified(factor: Floats, order: Integers, rank: int) -> list[dict[int, fmpq]]:
        """From a pivoted triangle, up to the first guess that is wrong."""
        basis, directions = np.zeros((0, len(columns))), []
        if 0 < rank < len(columns):
            basis = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
        for place, shares in zip(order[rank:], basis.T, strict=False):
            used = np.abs(shares) > 1e-7
            places = np.append(place, order[:rank][used])
            values = np.append(1, -shares[used]) * scales[places] / scales[place]
            direction = _exact(floats, columns[places], values)
            if moves_an_atom(program, direction):
                break
            directions.append(direction)
        return directions

    matrix = hessian.matrix * np.outer(scales, scales)
    factor, order, rank, _ = linalg.lapack.dpstrf(matrix, tol=1e-13 * len(columns) ** 0.5)
    directions = verified(factor, order - 1, rank)
    has_rows = all(loss.atom.has_rows for loss in floats.losses)
    if (
        rank + len(directions) == len(columns)
        or not has_rows
        or hessian.rank * len(columns) > LARGEST
    ):
        return directions
    # The columns are ill-conditioned too. QR sees twice as many digits.
    root = hessian.root.toarray() if sparse.issparse(hessian.root) else hessian.root
    factor, order = linalg.qr(root * scales, mode="r", pivoting=True)
    return verified(factor, order, int((np.abs(factor.diagonal()) > 1e-13).sum()))


def _exact(floats: FloatProgram, variables: Integers, values: Floats) -> dict[int, fmpq]:
    """Short rationals in the program's own units; for two columns, the ratio of their peaks."""
    shifts = floats.exponents[variables] - floats.exponents[variables[0]]
    steps = [
        rational(Fraction(fraction).limit_denominator(10_000)) * power_of_two(power + shift)
        for fraction, power, shift in zip(*np.frexp(values), shifts, strict=True)
    ]
    holders = (each for each in floats.losses if np.isin(variables, each.variables).all())
    if len(variables) == 2 and (loss := next(holders, None)) and loss.atom.has_rows:
        places = [loss.atom.columns[np.flatnonzero(loss.variables == j)[0]] for j in variables]
        pair = loss.atom.data.matrix.columns(places)
        first, second = pair.rows([np.abs(pair.scaled[:, 1]).argmax()]).entries()[0]
        steps[1] = -first / second if second else steps[1]
    return dict(zip(variables.tolist(), steps, strict=True))
