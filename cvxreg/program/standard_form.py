"""From a program, as it was read, to the blocks that the search and the proof work on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import array
from ..arithmetic.pacing import paced
from ..arithmetic.real import Number, Real, is_plain_zero, sign
from ..arithmetic.rounding import ONE, ZERO
from ..arithmetic.surds import as_surds, square_roots
from .atoms.piecewise import ABS, LINEAR, SQUARE, WALLS
from .form import COST, Block, Form
from .formula import Formula
from .function import Function, Term, Weights, is_uniform
from .program import Program

#: Terms with up to so many entries share a block with the others of their atom.
_SMALL = 2000
#: A norm of more variables than this is squared if it can be, since it then needs no matrix.
_LONG_NORM = 200


class Standard(NamedTuple):
    """A form, and where its constraints came from.

    A *source* is the place of a constraint, or the number of constraints plus a variable whose
    limit it is. After those come the terms of the domain. The walls' labels are sources.
    """

    form: Form
    #: For each owner after the cost: its source, and -1 for a lower limit or 1 for an upper.
    origins: list[tuple[int, int]]


class _Row(NamedTuple):
    """weight·h(factorsᵀz − level). Its tag is its owner, or for a wall its label."""

    factors: Weights
    level: Number
    tag: int
    weight: Number = ONE


def standard_form(program: Program, budgets: Sequence[int] = ()) -> Standard:
    """The constraints in `budgets` stay constraints even if they are linear."""
    functions, origins = [program.cost], []
    walls: dict[int, list[_Row]] = defaultdict(list)
    for i, stated in enumerate(paced(program.constraints)):
        constraint = stated.squared() if len(stated.function.support) > _LONG_NORM else stated
        function = constraint.function
        is_wall = function.is_linear and i not in budgets and not _has_roots(function.linear)
        for side, limit in _sides(constraint.lower, constraint.upper, is_wall):
            if is_wall:
                walls[side].append(_Row(function.linear, limit, i))
            else:
                functions.append((function + Function(constant=-limit)).times(side * ONE))
                origins.append((i, side))

    limits: dict[int, dict[int, Number]] = defaultdict(dict)
    if [*program.lower, *program.upper].count(None) < 2 * program.size:
        for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True)):
            for side, limit in _sides(lower, upper, True):
                limits[side][j] = limit

    blocks = blocks_of(functions)
    for side, own in limits.items():
        index, levels = np.array(list(own)), _vector(list(own.values()))
        places, labels = np.arange(len(own)), index + len(program.constraints)
        rows = Affine.of(Entries(places, places, np.ones(len(own))), levels, len(own))
        blocks.append(Block(WALLS[-side], index, rows, 0 * index, labels=labels))
    for side, listed in walls.items():
        for variables, rows, tags, _ in _stacked(listed):
            blocks.append(Block(WALLS[-side], variables, rows, 0 * tags, labels=tags))
    blocks += _domain(program)
    tie_breaks = tuple(np.fromiter(each.square, int) for each in program.tie_break if each.square)
    return Standard(Form(program.size, tuple(blocks), len(functions), tie_breaks), origins)


def _domain(program: Program) -> Iterator[Block]:
    small = []
    for source, term in enumerate(program.domain, len(program.constraints) + program.size):
        block = _of_term(term, COST)
        block = replace(block, labels=np.full(block.count, source))
        if block.rows.matrix.scaled.size <= _SMALL and not block.rows.matrix.is_rounded:
            small.append(block)
        else:
            yield block
    if small:
        yield replace(_merged(small), labels=np.concatenate([block.labels for block in small]))


def _sides(lower: Number | None, upper: Number | None, may_join: bool) -> list[tuple[int, Number]]:
    """Each limit with its side: -1 for the lower, 1 for the upper, and 0 for both at once."""
    if lower is None or upper is None:
        return [(side, x) for side, x in ((-1, lower), (1, upper)) if x is not None]
    is_equality = may_join and (lower is upper or not sign(upper - lower))
    return [(0, upper)] if is_equality else [(-1, lower), (1, upper)]


def _has_roots(row: Weights) -> bool:
    return any(isinstance(entry, Real) for entry in row.values())


def _vector(numbers: list[Number]) -> vectors.Exact:
    if is_uniform(numbers):
        return np.repeat(vectors.vector(numbers[:1]), len(numbers))
    return vectors.vector(numbers)


def blocks_of(functions: Sequence[Function]) -> list[Block]:
    """Each function is the owner with its number."""
    terms: dict[tuple[Formula, bool], list[Block]] = defaultdict(list)
    blocks = []
    for owner, function in enumerate(paced(functions)):
        for block in (_of_term(term, owner) for term in paced(function.terms)):
            if not block.count:
                continue
            is_small = block.rows.matrix.scaled.size <= _SMALL and block.formula.hessian is None
            if is_small and not block.rows.matrix.is_rounded:
                terms[block.formula, block.rows.is_lone].append(block)
            else:
                blocks.append(block)
    for alike in terms.values():
        blocks += [_merged(alike)] if len(alike) > 2 else alike

    blocks += _of_single_variables(SQUARE, [function.square for function in functions])
    blocks += _of_single_variables(ABS, [function.absolute for function in functions])
    rows = [row for owner, each in enumerate(functions) for row in _linear_rows(each, owner)]
    for variables, affine, owners, weights in _stacked(rows):
        blocks.append(Block(LINEAR, variables, affine, owners, *_weights(weights)))
    return blocks


def _of_term(term: Term, owner: int) -> Block:
    formula, rows = term.atom.stated
    variables, owners = np.array(term.variables, dtype=int), np.full(rows.count, owner)
    return Block(formula, variables, rows, owners, term.weight, term.atom.exact_weights)


def _weights(listed: list[Number]) -> tuple[Number, vectors.Exact | None]:
    """A scale and factors."""
    return (listed[0], None) if listed.count(listed[0]) == len(listed) else (ONE, array(listed))


def _merged(blocks: list[Block]) -> Block:
    starts = np.cumsum([0] + [block.count for block in blocks])
    parts = [
        (rows + start, block.variables[columns], values)
        for block, start in zip(paced(blocks), starts, strict=False)
        for rows, columns, values in [block.rows.entries]
    ]
    rows, used, values = map(np.concatenate, zip(*parts, strict=True))
    variables, columns = np.unique(used, return_inverse=True)
    levels = vectors.joined([block.rows.levels for block in blocks])
    weights = [w for block in blocks for w in block.exact_weights(np.arange(block.count))]
    affine = Affine.of(Entries(rows, columns, values), levels, len(variables))
    owners = np.concatenate([block.owners for block in blocks])
    return Block(blocks[0].formula, variables, affine, owners, *_weights(weights))


def _of_single_variables(formula: Formula, parts: list[Weights]) -> Iterator[Block]:
    if weights := [weight for part in parts for weight in part.values()]:
        used = np.concatenate([np.fromiter(part, int, len(part)) for part in parts])
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        variables, columns = np.unique(used, return_inverse=True)
        if len(variables) == len(used):
            variables, rows = used, Affine.identity(len(used))
        else:
            entries = Entries(np.arange(len(used)), columns, np.ones(len(used)))
            rows = Affine.of(entries, np.zeros(len(used)), len(variables))
        yield Block(formula, variables, rows, owners, *_weights(weights))


def _linear_rows(function: Function, owner: int) -> Iterator[_Row]:
    """One for each square root among its factors, since rows are rational."""
    rational: Weights = function.linear
    if _has_roots(function.linear):
        parts: dict[fmpq, dict[int, Number]] = defaultdict(dict)
        for j, entry in function.linear.items():
            if (surds := as_surds(entry)) is None:
                yield _Row({j: sign(entry) * ONE}, ZERO, owner, entry * sign(entry))
            for factor, radicand in surds or ():
                parts[radicand][j] = factor
        rational = parts.pop(ONE, {})
        for part, root in zip(parts.values(), square_roots(list(parts)), strict=True):
            yield _Row(part, ZERO, owner, root)
    if rational or not is_plain_zero(function.constant) or (owner != COST and not function.support):
        yield _Row(rational, -function.constant, owner)


def _stacked(rows: list[_Row]) -> Iterator[tuple[Any, Affine, Any, list[Number]]]:
    """Their variables, matrix, tags and weights. Lone rows, and rows of fractions, go apart."""
    kinds: dict[tuple[bool, bool], list[tuple[_Row, Any]]] = defaultdict(list)
    for row in paced(rows):
        values = _vector(list(row.factors.values()))
        kinds[len(values) == 1, values.dtype == object].append((row, values))
    for alike in kinds.values():
        listed, values = zip(*alike, strict=True)
        used = np.fromiter((j for row in listed for j in row.factors), int)
        variables, columns = np.unique(used, return_inverse=True)
        places = np.repeat(np.arange(len(listed)), [len(row.factors) for row in listed])
        entries = Entries(places, columns, np.concatenate(values))
        affine = Affine.of(entries, _vector([row.level for row in listed]), len(variables))
        yield variables, affine, np.array([row.tag for row in listed]), [r.weight for r in listed]
