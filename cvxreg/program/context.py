"""What the rule for a kind of node may ask of the reader: its arguments, and added variables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ..arithmetic import vectors
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.pacing import paced
from ..arithmetic.real import Number, greater, sign, total
from ..arithmetic.rounding import ONE, ZERO, Integers
from ..arithmetic.vectors import Exact
from ..errors import InputError
from .arguments import rational_only
from .combination import CONSTANT, FEW, VARIABLES, Combination, Entries, Outputs
from .constants import OutsideDomain
from .function import Function, is_uniform
from .leaves import exact_value_of
from .nodes import indices, not_affine, refusal
from .program import Constraint

#: A sum that is copied so many times may become a variable.
_COPIES = 30
_NOT_CONVEX = "the problem is not convex: taken exactly, an atom has a weight of the wrong sign"

Meaning = Callable[[list[Number]], Number]


class Definition(NamedTuple):
    """Where the older variables are given, the best value of this one is `meaning` of `inputs`."""

    inputs: Sequence[Function]
    meaning: Meaning
    #: What the program asks of it.
    constraints: Sequence[Constraint] = ()


class Context(ABC):
    """All of the reader but its walk over the tree, which calls the rules."""

    def __init__(self) -> None:
        #: How many variables are numbered so far.
        self.size = 0
        self.definitions: dict[int, Definition] = {}
        #: Each atom that has a domain, and an affine value that this keeps from being negative.
        self.domains: list[tuple[Any, Combination]] = []
        self._misjudged: Any = None
        self._uses_signs = False

    @abstractmethod
    def value(self, node: Any, shape: tuple[int, ...] | None = None) -> Combination:
        """A node's value, broadcast to the shape."""

    def constant(self, node: Any, shape: tuple[int, ...] | None = None) -> Exact:
        """The entries of a node that has no variable."""
        value = self.value(node, shape).expanded()
        if value.tidy.keys() - {CONSTANT}:
            raise refusal(node, "it has a variable where a constant belongs")
        return value.constants()

    def number(self, node: Any) -> Number:
        """The same for a scalar."""
        return vectors.numbers(self.constant(node))[0]

    def matrix(self, node: Any) -> ExactMatrix:
        """The same for a matrix."""
        if not isinstance(node, cp.Constant | cp.Parameter):
            return ExactMatrix.stack([rational_only(self.constant(node)).reshape(node.shape)])
        value = exact_value_of(node)
        return value if isinstance(value, ExactMatrix) else ExactMatrix.stack([value])

    def sign(self, node: Any) -> int:
        """1 or -1 if CVXPY's rules say that a node is never negative, or never positive. Or 0."""
        self._uses_signs = True
        return 1 if node.is_nonneg() else -1 if node.is_nonpos() else 0

    def misjudged(self, node: Any) -> None:
        """Note that CVXPY's rules give this node a sign that it may not have."""
        self._misjudged = node

    def affine(self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None) -> Combination:
        """An atom's argument k. If that is not affine, new variables that bound it.

        A convex atom that rises with a convex argument is least where a bound on that is tight. It
        is the same with both falling or both concave.
        """
        arg, value = node.args[k], self.value(node.args[k])
        if not value.is_affine:
            if not (node.is_incr(k) or node.is_decr(k)):
                raise not_affine(node, arg)
            each = np.arange(value.size)[:, None]
            value = self.greatest(value, each) if arg.is_convex() else -self.greatest(-value, each)
        if shape is None or shape == arg.shape:
            return value
        return value.take(np.broadcast_to(indices(arg.shape), shape).ravel())

    def non_negative(
        self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None
    ) -> Combination:
        """The same, where the atom's domain needs it to be at least zero."""
        value = self.affine(node, k, shape)
        arg = node.args[k]
        is_signed = arg.is_nonneg() and not arg.is_constant() and self.value(arg).is_affine
        is_known = is_signed and self.sign(arg) > 0
        return value if is_known else self.restricted(node, value)

    def restricted(self, node: Any, value: Combination) -> Combination:
        """An affine value, which the node's domain keeps from being negative."""
        if (given := value.if_constant()) is None:
            self.domains.append((node, value))
        elif any(sign(x) < 0 for x in set(vectors.numbers(given))):
            raise OutsideDomain
        return value

    def added(self, values: Combination, groups: Integers, meaning: Meaning) -> Combination:
        """For each row of `groups`, a variable that is best at the `meaning` of those entries."""
        if (given := values.if_constant()) is not None:
            table = vectors.objects(given)[groups]
            return Combination.constant(vectors.vector(map(meaning, table.tolist())))
        first, self.size = self.size, self.size + len(groups)
        added, inputs = Combination.of(VARIABLES, len(groups), first), list(self.functions(values))
        for k, group in enumerate(groups.tolist()):
            self.definitions[first + k] = Definition([inputs[i] for i in group], meaning)
        return added

    def greatest(self, values: Combination, groups: Integers) -> Combination:
        """For each row of `groups`, a new variable that none of those entries exceeds."""
        if values.is_affine and (values := values.expanded()).tidy.keys() <= {CONSTANT}:
            return self.added(values, groups, _greatest)
        first, self.size = self.size, self.size + len(groups)
        pieces: list[list[Function]] = [[] for _ in groups]
        for entry, function in self.pieces(values.take(groups.ravel())):
            pieces[entry // groups.shape[1]].append(require_convex(function))
        for t, own in enumerate(pieces, first):
            constraints = [Constraint.of(each + Function({t: -ONE}), None, ZERO) for each in own]
            self.definitions[t] = Definition(own, _greatest, constraints)
        return Combination.of(VARIABLES, len(groups), first)

    def shared(self, values: Combination, copies: int, short: int = 1) -> Combination:
        """The same values, each of which is about to be copied so many times.

        Where that is costly, each sum of more than `short` terms becomes a variable that equals it.
        """
        if copies < _COPIES or not values.is_affine:
            return values
        if values.count_terms().max(initial=0) <= short:
            return values
        values = values.expanded()
        terms = values.count_terms()
        chosen = np.flatnonzero(terms > short)
        is_rational = all(vectors.are_rational(each.values) for each in values.tidy.values())
        if copies * terms[chosen].sum() <= FEW or not is_rational:
            return values
        first, self.size = self.size, self.size + len(chosen)
        added = Combination.of(VARIABLES, len(chosen), first)
        for t, function in enumerate(self.functions(values.take(chosen)), first):
            link = Constraint.of(function + Function({t: -ONE}), ZERO, ZERO)
            self.definitions[t] = Definition([function], total, [link])
        others = np.setdiff1d(np.arange(values.size), chosen)
        rest = values.mapped(values.size, others, others)
        return rest + added.mapped(values.size, chosen, np.arange(len(chosen)))

    def settled(self, value: Combination) -> Combination:
        """The same value. A scalar's terms are made now, so that later factors scale them whole."""
        if value.size > 1 or value.is_affine:
            return value
        if not value.has_products and all(len(each.rows) == 1 for each in value.tidy.values()):
            return value
        (function,) = self.functions(value)
        return Combination.of(Outputs.of(function), 1)

    def pieces(self, value: Combination) -> Iterator[tuple[int, Function]]:
        """For each entry, functions whose greatest it is: two linear ones for a lone kink."""
        value = value.expanded()
        curved = [source for source in value.tidy if isinstance(source, Outputs)]
        if len(curved) == 1 and curved[0].pieces:
            rows, places, weights = value.tidy[curved[0]]
            if (rows[1:] > rows[:-1]).all() and common_sign(weights) > 0:
                others = {source: own for source, own in value.tidy.items() if source not in curved}
                rest = Combination(value.size, others)
                for piece in curved[0].pieces():
                    choice = rest.take(rows) + piece.take(places).times(weights)
                    yield from zip(rows.tolist(), self.functions(choice), strict=True)
                index = np.setdiff1d(np.arange(value.size), rows)
                yield from zip(index.tolist(), self.functions(rest.take(index)), strict=True)
                return
        yield from enumerate(self.functions(value))

    def functions(self, value: Combination) -> Iterator[Function]:
        """Each entry as a function."""
        found: list[list[Function]] = [[] for _ in range(value.size)]
        for source, entries in value.expanded().tidy.items():
            starts = entries.starts.tolist()
            runs = map(slice, starts, [*starts[1:], len(entries.rows)])
            if isinstance(source, Outputs):
                made = (_weighted(source, entries.take(run)) for run in runs)
            elif source == CONSTANT:
                made = (Function(constant=x) for x in vectors.numbers(entries.values))
            else:
                places, factors = entries.places.tolist(), vectors.numbers(entries.values)
                made = (Function(dict(zip(places[run], factors[run], strict=True))) for run in runs)
            for row, function in paced(zip(entries.rows[starts].tolist(), made, strict=True)):
                found[row].append(function)
        return map(Function.sum, paced(found))


Rule = Callable[[Any, Context], Combination]


def _greatest(values: list[Number]) -> Number:
    return reduce(greater, values)


def common_sign(weights: Exact) -> int:
    """The sign that all the weights have, or 0."""
    if weights.dtype != object:
        return 1 if weights.min() > 0 else -1 if weights.max() < 0 else 0
    signs = set(map(sign, weights))
    return signs.pop() if len(signs) == 1 else 0


def _weighted(source: Outputs, entries: Entries) -> Function:
    side = common_sign(entries.values)
    if not side:
        raise InputError(_NOT_CONVEX)
    if side > 0:
        return source.total(entries.places, entries.values)
    return source.total(entries.places, -entries.values).times(-ONE)


def require_convex(function: Function) -> Function:
    parts = list(function.absolute.values()), list(function.square.values())
    weights = [weight for part in parts for weight in (part[:1] if is_uniform(part) else part)]
    if any(sign(weight) <= 0 for weight in [*weights, *(term.weight for term in function.terms)]):
        raise InputError(_NOT_CONVEX)
    return function
