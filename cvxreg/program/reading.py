"""A `cvxpy.Problem` as a program, and the way back from the program to its parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy import constraints as kinds
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.promote import Promote
from flint import fmpq

from ..arithmetic import vectors
from ..arithmetic.real import Number, Real, sign
from ..arithmetic.rounding import ONE, ZERO
from ..errors import InputError
from .arguments import lone_variables, term_of
from .atoms.piecewise import AT_LEAST_ZERO
from .atoms.power import reciprocal
from .attributes import require_known, symmetries, zero_limits
from .combination import Combination
from .context import require_convex
from .function import Function, Term, squared_norm
from .leaves import value_of
from .nodes import text_of
from .program import Constraint, Program
from .reader import Reader

#: For each kind of constraint: the signs of its arguments in "… ≤ 0", and whether it is "= 0".
_CONSTRAINTS = {
    kinds.Inequality: ((1, -1), False),
    kinds.NonPos: ((1,), False),
    kinds.NonNeg: ((-1,), False),
    kinds.Equality: ((1, -1), True),
    kinds.Zero: ((1,), True),
}


class Owner(NamedTuple):
    """An entry of one of the CVXPY constraints. For a limit, it is `factor` times a variable."""

    constraint: int
    entry: int
    factor: fmpq = ONE


@dataclass(frozen=True, eq=False)
class Reading:
    problem: cp.Problem
    #: For a maximization, its cost is the negated objective.
    program: Program
    reader: Reader
    #: For each of the program's constraints; None if the problem did not state it.
    owners: list[Owner | None]
    #: By variable and side: -1 for its lower limit and 1 for its upper. An attribute has none.
    limit_owners: dict[tuple[int, int], Owner]
    #: The same for the atom whose domain it is. The terms of `program.domain` follow the variables.
    limit_atoms: dict[tuple[int, int], Any]


def read(
    problem: cp.Problem,
    reader: Reader | None = None,
    tie_break: Sequence[Function] | None = None,
) -> Reading:
    """`reader` may have read some of it already. By default all variables count in a tie."""
    variables = problem.variables()
    reader = Reader(variables) if reader is None else reader.fork()
    tie_break = [squared_norm(range(reader.size))] if tie_break is None else tie_break
    limits = _Limits()
    owned: list[tuple[Constraint, Owner | None]] = []
    for variable in variables:
        owned += ((each, None) for each in symmetries(variable, reader.firsts[variable.id]))
        for j, side, limit in _attributes(variable, reader):
            limits.add(reader.firsts[variable.id] + j, side, limit, None)

    cost = reader.function(problem.objective.expr)
    cost = require_convex(cost.times(-ONE) if isinstance(problem.objective, cp.Maximize) else cost)
    for k, stated in enumerate(problem.constraints):
        owned += _constraints(k, stated, reader, limits)
    for stated in reader.implied:  # Reading one may add more.
        if not stated.is_dcp():
            raise InputError(f"the problem is not DCP: an indicator holds {text_of(stated)}")
        owned += _constraints(None, stated, reader, limits)
    domain = _domain(reader, limits)

    owned[:0] = [(each, None) for one in reader.definitions.values() for each in one.constraints]
    lower, upper = (
        list(map(side.get, range(reader.size))) if side else [None] * reader.size
        for side in limits.tightest.values()
    )
    program = Program(lower, upper, [each for each, _ in owned], cost, tie_break, domain)
    return Reading(
        problem, program, reader, [owner for _, owner in owned], limits.owners, limits.atoms
    )


def _domain(reader: Reader, limits: _Limits) -> list[Term]:
    """It holds even for an atom that has no weight. An entry of one variable becomes its limit."""
    terms: list[Term] = []
    for node, value in reader.domains:
        lone = lone_variables(value)
        if lone is None or any(isinstance(a, Real) or not a for a in lone[1]):
            limits.atoms[reader.size + len(terms), -1] = node
            terms += term_of(AT_LEAST_ZERO, value, np.ones(value.size)).terms
            continue
        for j, a, b in zip(*lone, strict=True):
            if limits.add(j, -sign(a), -b * reciprocal(a), None):
                limits.atoms[j, -sign(a)] = node
    return terms


class _Limits:
    def __init__(self) -> None:
        self.tightest: dict[int, dict[int, Number]] = {-1: {}, 1: {}}
        self.owners: dict[tuple[int, int], Owner] = {}
        self.atoms: dict[tuple[int, int], Any] = {}

    def add(self, j: int, side: int, limit: Number, owner: Owner | None) -> bool:
        """Returns whether it is the tightest so far."""
        known = self.tightest[side]
        if j in known and sign(limit - known[j]) != -side:
            return False
        known[j] = limit
        self.owners.pop((j, side), None)
        if owner is not None:
            self.owners[j, side] = owner
        return True


def _attributes(variable: cp.Variable, reader: Reader) -> Iterator[tuple[int, int, Number]]:
    """The limits that a variable's attributes set on its entries."""
    require_known(variable)
    for side, entries in zero_limits(variable):
        yield from ((j, side, ZERO) for j in entries.tolist())
    if variable.attributes["bounds"]:
        for side, given in zip((-1, 1), variable.bounds, strict=True):
            bound, entries = _finite(_as_expression(given, side), side, variable.shape, reader)
            values = vectors.numbers(bound.expanded().constants())
            yield from ((j, side, values[j]) for j in np.flatnonzero(entries).tolist())


def _as_expression(bound: Any, side: int) -> cp.Expression:
    return (
        bound
        if isinstance(bound, cp.Expression)
        else cp.Constant(side * np.inf if bound is None else bound)
    )


def _finite(
    node: Any, side: int, shape: tuple[int, ...], reader: Reader
) -> tuple[Combination, Any]:
    """A limit's value, with zero in place of side·∞, which is no limit; and where it is finite."""
    leaf = node
    while type(leaf) in (Promote, broadcast_to):
        (leaf,) = leaf.args
    value = value_of(leaf) if isinstance(leaf, cp.Constant | cp.Parameter) else None
    finite = True
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and np.isinf(value).any():
        finite = value != side * np.inf
        node = cp.Constant(np.where(finite, value, 0))
    return reader.value(node, shape), np.broadcast_to(finite, shape).ravel()


def as_inequality(constraint: cp.Constraint) -> cp.Constraint:
    """A second-order cone as ‖X‖ ≤ t, with an entry for each cone. Any other stays as it is."""
    if type(constraint) is not kinds.SOC:
        return constraint
    limits, rows = constraint.args
    norms = (
        cp.norm(cp.vec(rows, order="F"))
        if rows.ndim < 2
        else cp.norm(rows, 2, axis=constraint.axis)
    )
    return norms <= cp.reshape(limits, norms.shape, order="F")


def _constraints(
    k: int | None, stated: cp.Constraint, reader: Reader, limits: _Limits
) -> Iterator[tuple[Constraint, Owner | None]]:
    """Of CVXPY's constraint k, or one in an indicator. An entry of one variable becomes a limit."""
    title = "a constraint in an indicator" if k is None else f"constraints[{k}]"
    stated = as_inequality(stated)
    if type(stated) not in _CONSTRAINTS:
        raise InputError(
            f"{title} is a {type(stated).__name__} constraint; cvxreg proves those "
            "that are written with <=, >=, == or SOC"
        )
    (signs, is_equality), shape = _CONSTRAINTS[type(stated)], stated.shape
    excess, finite = Combination(stated.size, {}), np.ones(stated.size, dtype=bool)
    for arg, side in zip(stated.args, signs, strict=True):
        if is_equality:
            value = reader.value(arg, shape)
        else:
            value, limited = _finite(arg, -side, shape, reader)
            finite &= limited
        excess = excess + value if side > 0 else excess - value

    is_affine = excess.is_affine and all(arg.is_affine() for arg in stated.args)
    if is_equality and not is_affine:
        raise InputError(f"{title} is an equality that is not affine, so it is not convex")
    entries = np.flatnonzero(finite)
    excess = excess.take(entries)
    if is_affine and (lone := lone_variables(excess)) is not None:
        rest = []
        for place, (entry, j, a, b) in enumerate(zip(entries.tolist(), *lone, strict=True)):
            if isinstance(a, Real) or not a:
                rest.append(place)
                continue
            for side in (-1, 1) if is_equality else (sign(a),):
                limits.add(j, side, b * (-1 / a), None if k is None else Owner(k, entry, a))
        entries, excess = entries[rest], excess.take(np.array(rest, dtype=int))
    # A scalar stays one constraint, since its multiplier is part of the answer.
    found = reader.pieces(excess) if stated.size > 1 else enumerate(reader.functions(excess))
    for place, function in found:
        constraint = Constraint.of(require_convex(function), ZERO if is_equality else None, ZERO)
        yield constraint, None if k is None else Owner(k, int(entries[place]))
