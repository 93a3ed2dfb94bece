"""Guess a rational direction along which the cost falls for ever."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from ..arithmetic.elimination import null_space
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Real, as_rational, is_plain_zero
from ..arithmetic.rounding import ONE, ZERO, power_of_two
from ..program.exponential import Exponential
from ..program.function import Function, Term, Weights, added, dot, non_zero
from ..program.program import Condition, Program
from ..proof.hints import Estimate, Offer
from ..proof.optimality import Solve


def _stays(function: Function) -> set[int]:
    """The variables that cannot run away, if the function is not to rise."""
    return set(function.square) | (set() if function.linear else set(function.absolute))


def _limited(program: Program) -> list[Function]:
    return [
        program.cost,
        *(c.function for c in program.conditions if (c.lower, c.upper) != (None, None)),
    ]


def offer_near(program: Program, hint: list[fmpq], units: Sequence[int], offer: Offer) -> None:
    """Offer the hint, and then with all that it leaves near zero made exactly zero."""
    functions = _limited(program)
    held = set().union(*map(_stays, functions))
    if len(held) == program.size or not any(hint):
        return
    offer(hint)
    scales = [power_of_two(unit) for unit in units]
    size = max(abs(entry / scale) for entry, scale in zip(hint, scales, strict=True))
    rates = {rows: _float_rates(term, hint, size) for rows, term in program.terms.items()}
    for bits in (10, 24):
        near = size / 2**bits
        rows: list[Weights] = [
            {j: ONE}
            for j, (entry, scale) in enumerate(zip(hint, scales, strict=True))
            if j in held
            or (
                abs(entry) < near * scale
                and (j in program.kinks or (program.lower[j], program.upper[j]) != (None, None))
            )
        ]
        for function in functions[1:]:
            row: dict[int, Any] = dict(function.linear)
            if row and not any(isinstance(a, Real) for a in row.values()):
                row = row | {
                    j: row.get(j, ZERO) + (w if hint[j] > 0 else -w)
                    for j, w in function.absolute.items()
                    if not isinstance(w, Real)
                }
                if abs(as_rational(dot(row, hint))) < near * max(
                    abs(a) * scales[j] for j, a in row.items()
                ):
                    rows.append(row)
        for data, term in program.terms.items():
            top = np.abs(rates[data]).max(initial=0)
            if len(program.terms) > 1 or not isinstance(term.atom, Exponential):
                pairs = zip(term.variables, term.atom.exponents.tolist(), strict=True)
                top = 2.0 ** np.clip(max((units[j] + e for j, e in pairs), default=0), -900, 900)
            if (
                term in program.cost.terms
                and not program.cost.linear
                and isinstance(term.atom, Exponential)
                and not rates[data].max() < top / 2**bits
            ):
                return
            rows += _level_rows(term, rates[data], top / 2**bits)
        if not rows:
            return
        direction = [ZERO] * program.size
        entries = [row.get(j, ZERO) * scale for row in rows for j, scale in enumerate(scales)]
        for vector in null_space(fmpq_mat(len(rows), program.size, entries)):
            lead = next(iter(vector))
            for j, entry in vector.items():
                direction[j] += entry * scales[j] * hint[lead] / scales[lead]
        offer(direction)


def _float_rates(term: Term, direction: Sequence[fmpq], unit: fmpq) -> Any:
    if not term.atom.has_rows:
        return np.zeros(0)
    rates, denominator = term.atom.rates([direction[j] / unit for j in term.variables])
    limit = denominator << 1000
    return np.array([max(-limit, min(rate, limit)) / denominator for rate in rates])


def _level_rows(term: Term, rates: Any, near: float) -> Iterator[Weights]:
    """Rows that span those of the term's rows, or their differences, that must not move."""
    atom = term.atom
    if not isinstance(atom, Exponential):
        if not atom.has_apex or np.abs(rates).max() < near:
            yield from map(term.placed, atom.row_space(range(atom.size)))
        return
    if len(level := np.flatnonzero(np.abs(rates) < near)):
        yield from map(term.placed, atom.on_rows(level).row_space(range(atom.size)))
    leaders = atom.leaders(rates)
    tied = (leaders >= 0) & (leaders != np.arange(atom.rows)) & (rates[leaders] - rates < near)
    distinct = {tuple(row.items()): row for row in _gaps(term, np.flatnonzero(tied), leaders)}
    yield from distinct.values()


def _gaps(term: Term, index: Any, leaders: Any) -> list[Weights]:
    """Each of these rows less its leader; for a leader, 0 less itself. None may be positive."""
    own = term.atom.exact_rows(index)
    others = term.atom.exact_rows(np.maximum(leaders[index], 0))
    return [
        term.placed(
            added(
                [
                    {} if leader == i else row,
                    {} if leader < 0 else {j: -a for j, a in other.items()},
                ]
            )
        )
        for i, leader, (row, _), (other, _) in zip(index, leaders[index], own, others, strict=True)
    ]


def seek_direction(program: Program, near: Estimate, offer: Offer, solve: Solve) -> None:
    """Far out each exponential term follows its leading rows, and all is piecewise linear.

    Among the directions that keep those leaders and raise nothing, project the sum of the cost's
    slope and all the gaps behind the leaders. That is zero only if none of them is of any use.
    """
    functions = _limited(program)
    held = set().union(*map(_stays, functions))
    if len(held) == program.size or not (program.cost.linear or program.cost.terms):
        return
    leaders: dict[Term, Any] = {}
    walls: list[Condition] = []
    pulls: list[Function] = []

    def far(function: Function) -> Function:
        parts = [Function(function.linear, function.absolute)]
        for term in function.terms:
            atom = term.atom
            if not isinstance(atom, Exponential):
                walls.extend(
                    Condition.equality(term.placed(row), ZERO)
                    for row in atom.row_space(range(atom.size))
                )
                continue
            with precision(64):
                u = (
                    [float(z) for z in atom.scale([near.point[j] for j in term.variables])]
                    if near.point and function.linear
                    else None
                )
            lead = (
                np.full(atom.rows, -1) if u is None else atom.leaders(atom.float_rows(np.array(u)))
            )
            leaders[term._replace(variables=tuple(term.variables))] = lead
            leads = (lead == np.arange(atom.rows)) * 1.0
            weights = atom.data.weights.entries()[:, 0] if atom.data.weights else np.ones(atom.rows)
            parts.append(_sum_of_rows(term, np.where(leads, weights, 0)).times(term.weight))
            if function is program.cost:
                pulls.append(
                    _sum_of_rows(
                        term, 1 - leads - np.bincount(lead + 1, minlength=atom.rows + 1)[1:]
                    )
                )
        return Function.sum(parts)

    def ray(limit: Number | None) -> Number | None:
        return None if limit is None else ZERO

    slope = far(program.cost)
    conditions = [
        Condition(far(c.function), ray(c.lower), ray(c.upper)) for c in program.conditions
    ]
    cone = Program(list(map(ray, program.lower)), list(map(ray, program.upper)), feasible=True)
    squares = dict.fromkeys(range(program.size), ONE)
    for term in leaders:
        pairs = zip(term.variables, term.atom.exponents.tolist(), strict=True)
        squares |= {j: power_of_two(2 * e) * term.atom.rows for j, e in pairs}
    cone = replace(
        cone.holding(dict.fromkeys(held, ZERO)),
        cost=Function.sum([slope, *pulls, Function(square=squares)]),
    )
    walls += [*conditions, Condition(slope, None, ZERO)]
    point: Sequence[Number] | None = None
    while True:  # Rows join the cone as they are violated.
        point = solve(replace(cone, conditions=list(walls)), point).point
        direction = [as_rational(entry) for entry in point]
        if all(map(is_plain_zero, direction)):
            return
        offer(direction)
        count = len(walls)
        for term, lead in leaders.items():
            rates = np.array(
                [*term.atom.rates([direction[j] for j in term.variables])[0], 0], object
            )
            gaps = np.where(lead == np.arange(len(lead)), 0, rates[:-1]) - rates[lead]
            worst = sorted(np.flatnonzero(gaps > 0), key=gaps.__getitem__)[-2 * program.size :]
            walls += [
                Condition(Function(row), None, ZERO)
                for row in _gaps(term, np.array(worst, int), lead)
            ]
        if len(walls) == count:
            return


def _sum_of_rows(term: Term, factors: Any) -> Function:
    sums = term.atom.matrix.combined(ExactMatrix.stack([factors[:, None]]))
    return Function(non_zero(zip(term.variables, sums, strict=False)))
