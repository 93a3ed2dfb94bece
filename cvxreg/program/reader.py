"""Read a CVXPY expression exactly, node by node.

Neither CVXPY's canonicalization nor the `value` of a compound constant is used: both round.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.transforms.indicator import indicator
from scipy import sparse

from ..arithmetic import vectors
from ..arithmetic.deadline import check_time_for, paced
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import Number, greater, sign, simplify, total
from ..arithmetic.rounding import ONE, ZERO, Integers, rational
from ..arithmetic.vectors import Exact
from ..errors import InputError
from . import affine, atoms
from .arguments import rational_only
from .combination import CONSTANT, FEW, VARIABLES, Combination, Entries, Outputs
from .constants import OutsideDomain
from .definition import Definition, Meaning
from .function import Function, is_uniform
from .leaves import value_of
from .program import Constraint
from .rule import described, indices, refusal
from .values import value_at

_RULES = affine.RULES | atoms.RULES
_KNOWN = (
    "square, quad_form, quad_over_lin, power, sqrt, inv_pos, abs, pos, neg, maximum, minimum, max, "
    "min, cummax, sum_largest, dotsort, huber, exp, xexp, logistic, log_sum_exp, log, log1p, entr, "
    "rel_entr, kl_div, geo_mean, the norms of vectors, and those that CVXPY builds from these"
)
#: A sum that is copied so many times may become a variable.
_COPIES = 30
_NOT_CONVEX = "the problem is not convex: taken exactly, an atom has a weight of the wrong sign"


class Reader:
    """Numbers the entries of `variables` in turn, and after them any variables that it adds."""

    def __init__(self, variables: Sequence[cp.Variable]) -> None:
        self.firsts: dict[int, int] = {}
        self.size = 0
        for variable in variables:
            self.firsts[variable.id] = self.size
            self.size += variable.size
        self.definitions: dict[int, Definition] = {}
        #: Each atom that has a domain, and an affine value that this keeps from being negative.
        self.domains: list[tuple[Any, Combination]] = []
        #: The constraints inside each `indicator`.
        self.implied: list[cp.Constraint] = []
        self._values: dict[int, tuple[Any, Combination]] = {}
        self._misjudged: Any = None
        self._uses_signs = False

    def fork(self) -> Reader:
        """A reader that goes on from here, and shares the terms that are read so far."""
        other = copy.copy(self)
        other.definitions, other._values = dict(self.definitions), dict(self._values)
        other.domains, other.implied = list(self.domains), list(self.implied)
        return other

    def value(self, node: Any, shape: tuple[int, ...] | None = None) -> Combination:
        if id(node) not in self._values:
            self._values[id(node)] = node, self._read(node)  # Kept alive, so that ids differ.
        value = self._values[id(node)][1]
        if shape is None or shape == node.shape or value.size == 1 == np.prod(shape):
            return value
        try:
            origins = np.broadcast_to(indices(node.shape), shape).ravel()
        except ValueError:
            raise refusal(node, "its shape has changed since it was used") from None
        return self.shared(value, len(origins) // max(value.size, 1)).take(origins)

    def _read(self, node: Any) -> Combination:
        check_time_for(len(self._values))
        if isinstance(node, cp.Variable):
            return Combination.of(VARIABLES, node.size, self.firsts[node.id])
        if isinstance(node, cp.Constant | cp.Parameter):
            return _flattened(self._leaf(node), node.size)
        if isinstance(node, indicator):
            self.implied += node.args
            return Combination(1, {})
        if not node.size:
            return Combination(0, {})
        if type(node) not in _RULES:
            raise refusal(node, f"the atoms that it knows are {_KNOWN}")
        if type(node) not in affine.RULES and not node.args[0].size:
            if type(node) in (cp.max, cp.min, cp.log_sum_exp) or not node.is_atom_convex():
                raise refusal(node, "its argument is empty")
            return Combination(node.size, {})  # Any other is a sum or a norm.
        try:
            value = _RULES[type(node)](node, self)
        except OutsideDomain:
            raise refusal(node, "a constant is outside its domain") from None
        if value.size != node.size:
            raise refusal(node, "its shape is not the one that its arguments give")
        value = self._folded(node, value) if node.is_constant() else self.settled(value)
        # Without added variables or dropped absolute values, what was read is the tree itself.
        if self._misjudged is not None and (self._uses_signs or self.definitions):
            raise refusal(
                self._misjudged,
                "CVXPY takes it for a sign that it may not have, so the problem may not be convex. "
                "If it is a constant, give it as a number",
            )
        return value

    def _folded(self, node: Any, value: Combination) -> Combination:
        """A constant node, as plain numbers."""
        value = value.expanded()
        if value.tidy.keys() - {CONSTANT}:
            functions = list(self.functions(value))
            if any(function.support for function in functions):
                raise refusal(
                    node, "it is a constant that is not known exactly; give it as a number"
                )
            exact = (simplify(value_at(f, []), 0) if f.terms else f.constant for f in functions)
            value = Combination.constant(vectors.vector(exact))
        if value.tidy and (node.is_nonneg() or node.is_nonpos()):
            side = _side(value.tidy[CONSTANT].values)
            if (side < 1 and node.is_nonneg()) or (side > -1 and node.is_nonpos()):
                self.misjudged(node)
        return value

    def sign(self, node: Any) -> int:
        self._uses_signs = True
        return 1 if node.is_nonneg() else -1 if node.is_nonpos() else 0

    def misjudged(self, node: Any) -> None:
        self._misjudged = node

    def _leaf(self, leaf: Any) -> Any:
        value = value_of(leaf)
        name = f"the Parameter {leaf.name()}" if isinstance(leaf, cp.Parameter) else "a constant"
        if value is None:
            raise InputError(f"{name} has no value")
        if isinstance(value, ExactMatrix) or value.dtype == object:
            return value
        if sparse.issparse(value) and not getattr(value, "has_canonical_format", True):
            value = value.copy()
            value.sum_duplicates()  # As CVXPY does, in place, once it is asked for a sign.
        stored = value.data if sparse.issparse(value) else value
        if stored.dtype.kind not in "biuf":
            raise InputError(f"{name} is complex; only real problems can be proved")
        least, greatest = stored.min(initial=0), stored.max(initial=0)
        if not np.isfinite([least, greatest]).all():
            raise InputError(f"{name} of shape {leaf.shape} holds NaN or inf; it must be finite")
        # CVXPY allows a little slack here, and its rules of curvature rest on these signs.
        if (least < 0 and leaf.is_nonneg()) or (greatest > 0 and leaf.is_nonpos()):
            raise InputError(f"{name} has a value of the wrong sign")
        return _exactly(value)

    def constant(self, node: Any, shape: tuple[int, ...] | None = None) -> Exact:
        value = self.value(node, shape).expanded()
        if value.tidy.keys() - {CONSTANT}:
            raise refusal(node, "it has a variable where a constant belongs")
        return value.constants()

    def number(self, node: Any) -> Number:
        return vectors.numbers(self.constant(node))[0]

    def matrix(self, node: Any) -> ExactMatrix:
        if not isinstance(node, cp.Constant | cp.Parameter):
            return ExactMatrix.stack([rational_only(self.constant(node)).reshape(node.shape)])
        value = self._leaf(node)
        return value if isinstance(value, ExactMatrix) else ExactMatrix.stack([value])

    def settled(self, value: Combination) -> Combination:
        if value.size > 1 or value.is_affine:
            return value
        if not value.has_products and all(len(each.rows) == 1 for each in value.tidy.values()):
            return value
        (function,) = self.functions(value)
        return Combination.of(Outputs.of(function), 1)

    def affine(self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None) -> Combination:
        """A convex atom that rises with a convex argument is least where a bound on that is tight.

        It is the same with both falling or both concave.
        """
        arg, value = node.args[k], self.value(node.args[k])
        if not value.is_affine:
            # A quad_form's sign and its slopes depend on its matrix.
            if type(node) is QuadForm or not (node.is_incr(k) or node.is_decr(k)):
                raise refusal(node, f"its argument is not affine, but {described(arg)}")
            each = np.arange(value.size)[:, None]
            value = self.greatest(value, each) if arg.is_convex() else -self.greatest(-value, each)
        if shape is None or shape == arg.shape:
            return value
        return value.take(np.broadcast_to(indices(arg.shape), shape).ravel())

    def non_negative(
        self, node: Any, k: int = 0, shape: tuple[int, ...] | None = None
    ) -> Combination:
        value = self.affine(node, k, shape)
        arg = node.args[k]
        is_signed = arg.is_nonneg() and not arg.is_constant() and self.value(arg).is_affine
        is_known = is_signed and self.sign(arg) > 0
        return value if is_known else self.restricted(node, value)

    def restricted(self, node: Any, value: Combination) -> Combination:
        if (given := value.if_constant()) is None:
            self.domains.append((node, value))
        elif any(sign(x) < 0 for x in set(vectors.numbers(given))):
            raise OutsideDomain
        return value

    def added(self, values: Combination, groups: Integers, meaning: Meaning) -> Combination:
        if (given := values.if_constant()) is not None:
            table = vectors.objects(given)[groups]
            return Combination.constant(vectors.vector(map(meaning, table.tolist())))
        first, self.size = self.size, self.size + len(groups)
        added, inputs = Combination.of(VARIABLES, len(groups), first), list(self.functions(values))
        for k, group in enumerate(groups.tolist()):
            self.definitions[first + k] = Definition([inputs[i] for i in group], meaning)
        return added

    def greatest(self, values: Combination, groups: Integers) -> Combination:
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

    def pieces(self, value: Combination) -> Iterator[tuple[int, Function]]:
        """For each entry, functions whose greatest it is: two linear ones for a lone kink."""
        value = value.expanded()
        curved = [source for source in value.tidy if isinstance(source, Outputs)]
        choices = [value]
        if len(curved) == 1 and curved[0].pieces:
            rows, places, weights = value.tidy[curved[0]]
            if np.array_equal(rows, np.arange(value.size)) and _side(weights) > 0:
                rest = Combination(
                    value.size, {s: e for s, e in value.tidy.items() if s not in curved}
                )
                choices = [rest + piece.take(places).times(weights) for piece in curved[0].pieces()]
        for choice in choices:
            yield from enumerate(self.functions(choice))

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

    def function(self, node: Any) -> Function:
        """A scalar node as a function."""
        (function,) = self.functions(self.value(node))
        return function


def _greatest(values: list[Number]) -> Number:
    return reduce(greater, values)


def _exactly(value: Any) -> Any:
    """In float64, or in rationals where the leaf holds integers that floats cannot."""
    stored = value.data if sparse.issparse(value) else value
    wide = stored.dtype.kind in "iu" and (np.abs(stored.astype(float)) >= 2.0**53).any()
    if not wide and stored.dtype.itemsize <= 8:
        return value.astype(float, copy=False)
    dense = value.toarray() if sparse.issparse(value) else value
    return vectors.vector(map(rational, dense.flat)).reshape(dense.shape)


def _flattened(value: Any, size: int) -> Combination:
    if isinstance(value, np.ndarray):
        return Combination.constant(value.ravel())
    matrix = (
        value
        if isinstance(value, ExactMatrix)
        else ExactMatrix.stack([value.reshape(-1, value.shape[-1])])
    )
    rows, columns, values = matrix.non_zeros()
    return Combination(
        size, {CONSTANT: Entries(rows * matrix.shape[1] + columns, 0 * rows, values)}
    )


def _side(weights: Exact) -> int:
    """The sign that all the weights have, or 0."""
    if weights.dtype != object:
        return 1 if weights.min() > 0 else -1 if weights.max() < 0 else 0
    signs = set(map(sign, weights))
    return signs.pop() if len(signs) == 1 else 0


def _weighted(source: Outputs, entries: Entries) -> Function:
    side = _side(entries.values)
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
