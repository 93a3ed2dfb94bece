"""A program on its working set, and the proof that the rest of it changes nothing.

A row of a piecewise atom is either kept to one piece, or gets variables of its own for its parts.
Slack conditions are left out. Near any point that is strictly inside those pieces and conditions,
the result *is* the program. And for a convex program, all that is true near a minimizer is true:
that it is one, that it has the least norm, that it is alone, and what its multipliers are.

Columns outside the working set are zero. That holds at every minimizer if the Lagrangian strictly
rises in each direction in which they may move. It also holds for a column with a square and no
slope, such as a constant column beside an intercept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.deadline import check_time
from ..arithmetic.float_bounds import Intervals
from ..arithmetic.lazy_list import LazyList
from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, Number, Undecided, ball_of, enclose, is_plain_zero
from ..arithmetic.rounding import ONE, ZERO, Integers, ball_power_of_two, exponent, power_of_two
from ..program.atom import Rows
from ..program.function import Function, Tangent, Term, places_of
from ..program.piecewise import OPEN, Piecewise
from ..program.program import Condition, Program
from .degeneracy import idle_columns
from .evaluation import on_pieces, pieces_at, tangents_at, value_at
from .hints import WorkingSet
from .optimality import Lagrangian
from .recession import stops
from .root import Root

#: The Lagrangian's slopes on the left and on the right of zero, for some variables.
Slopes = dict[int, tuple[arb, arb]]


@dataclass
class Missing(Exception):
    """What the working set must take in before the proof can go on."""

    columns: Sequence[int] = ()
    rows: dict[Rows, Integers] = field(default_factory=dict)
    conditions: Sequence[int] = ()

    def require_none(self) -> None:
        if len(self.columns) or self.conditions or any(map(len, self.rows.values())):
            raise self


class Restriction:
    def __init__(self, whole: Program, working_set: WorkingSet) -> None:
        self.whole = whole
        wanted = set(working_set.columns)
        self._multiples = working_set.multiples
        wanted.update(j for j in whole.limits.columns.tolist() if not whole.allows_zero(j))
        #: The whole program's variables and conditions that are kept. They come first, in order.
        self.columns = sorted(j for j in wanted if 0 <= j < whole.size) or [0]
        self.conditions = [i for i in range(len(whole.conditions)) if i not in working_set.slack]
        self._slack = sorted(set(range(len(whole.conditions))) - set(self.conditions))
        #: The rows that got variables, in the order of their conditions.
        self.lifted: list[tuple[Term, int]] = []
        self._pieces: dict[Rows, tuple[Term, Integers]] = {}
        self._upper, self._links = list(whole.upper), list[Condition]()
        self.wide = whole  #: Before any column is left out.

        cost = self._smoothed(whole.cost, working_set)
        conditions = [
            c
            if (smooth := self._smoothed(c.function, working_set)) is c.function
            else Condition.of(smooth, c.lower, c.upper)
            for c in map(whole.conditions.__getitem__, self.conditions)
        ]
        added = range(whole.size, len(self._upper))
        if self._pieces or self._slack:
            lower, conditions = [*whole.lower, *[None] * len(added)], conditions + self._links
            self.wide = replace(
                whole, lower=lower, upper=self._upper, conditions=conditions, cost=cost
            )
            if not self.conditions:  # The links alone can always be met.
                self.wide = replace(self.wide, feasible=True)
        self.program = self.wide.on([*self.columns, *added])

    def _smoothed(self, function: Function, working_set: WorkingSet) -> Function:
        piecewise = [term for term in function.terms if isinstance(term.atom, Piecewise)]
        if not piecewise:
            return function
        others = tuple(term for term in function.terms if not isinstance(term.atom, Piecewise))
        parts = [replace(function, terms=others)]
        for term in piecewise:
            given = np.broadcast_to(working_set.pieces.get(term.atom.data, OPEN), term.atom.rows)
            pieces = np.where(np.isin(given, range(len(term.atom.pieces))), given, OPEN)
            self._pieces[term.atom.data] = term, pieces
            lifted = self._lift(term, np.flatnonzero(pieces == OPEN).tolist())
            parts += [on_pieces(term, pieces), lifted]
        return Function.sum(parts)

    def _lift(self, term: Term, index: list[int]) -> Function:
        """For each row: a variable for each part, and the condition that they add up to it."""
        data, parts = term.atom.data, [dict[int, Number]() for _ in range(3)]
        unit = term.weight * power_of_two(data.weight_exponent)
        for i, (row, level) in zip(index, term.atom.exact_rows(index), strict=True):
            weight = unit * data.exact_weights[i]
            link = term.placed(row)
            for part in term.atom.parts:
                t = len(self._upper)
                self._upper.append(part.upper)
                link[t] = -ONE
                shares = part.linear, part.absolute, part.square
                for weights, share in zip(parts, shares, strict=True):
                    if share:
                        weights[t] = weight * share
            self._links.append(Condition.equality(link, level))
            self.lifted.append((term, i))
        return Function(parts[0], parts[1], parts[2])

    def widened(self, point: Sequence[Any]) -> Sequence[Any]:
        """A point or a direction of the restricted program, as one of the whole."""
        places = places_of(self.columns[: len(point)])
        return LazyList(self.whole.size, lambda j: point[places[j]] if j in places else ZERO)

    # What is missing.

    def missing_near(self, point: Sequence[Number]) -> Missing:
        """The rows and conditions that a point of the whole is not proved to be strictly inside."""
        rows = {
            data: np.flatnonzero((pieces != OPEN) & (pieces != pieces_at(term, point)))
            for data, (term, pieces) in self._pieces.items()
            if (pieces != OPEN).any()
        }
        cleared = _slack_in_floats(self.whole, point) if self._slack else []
        doubtful = (i for i in self._slack if not cleared[i])
        return Missing(
            (), rows, [i for i in doubtful if not _is_slack(self.whole.conditions[i], point)]
        )

    def missing_along(self, direction: Sequence[fmpq]) -> Missing:
        """The rows that leave their pieces along a direction, and the conditions that stop it."""
        rows = {}
        for data, (term, pieces) in self._pieces.items():
            far = term.atom.far_pieces([direction[j] for j in term.variables])
            rows[data] = np.flatnonzero((pieces != OPEN) & (far != OPEN) & (far != pieces))
        return Missing(
            (), rows, [i for i in self._slack if stops(self.whole.conditions[i], direction)]
        )

    def missing_from_conditions(self, *, slack_too: bool) -> Missing:
        """All that makes the restricted conditions differ from the whole program's.

        A column that occurs only as |z|, as z² or in a group that is all zero can only make them
        harder to meet, so it may stay outside.
        """
        inside, linked, rows = set(self.columns), set[int](), {}
        for function in (self.whole.conditions[i].function for i in self.conditions):
            linked.update(function.linear)
            for term in function.terms:
                if not (_is_group(term) and inside.isdisjoint(term.variables)):
                    linked.update(term.variables)
                if term.atom.data in self._pieces:
                    rows[term.atom.data] = np.flatnonzero(self._pieces[term.atom.data][1] != OPEN)
        return Missing(sorted(linked - inside), rows, self._slack if slack_too else ())

    def slopes_outside(self, root: Root, multipliers: Sequence[Number]) -> Slopes:
        """Raises `Missing` unless the columns outside are zero at every minimizer.

        The slopes are for at least those of them that have limits.
        """
        if len(self.columns) == self.whole.size:
            return {}
        gradients = cache(root.all_gradients)
        is_open = np.arange(self.wide.size) < self.whole.size
        is_open[self.columns] = False
        if len(self.wide.tables[1]):
            is_open &= ~self._held_by_kinks(gradients, multipliers)
        if is_open.any():
            is_open &= ~idle_columns(self.wide, self.columns, self._multiples, multipliers)
        if not (outside := set(np.flatnonzero(is_open).tolist())):
            return {}
        smooth, kink = dict.fromkeys(sorted(outside), arb(0)), dict[int, arb]()
        groups: dict[Rows, tuple[Term, arb]] = {}
        with precision(64):
            for function, multiplier in zip(self.wide.functions, [ONE, *multipliers], strict=False):
                if is_plain_zero(multiplier):
                    continue
                force = _ball(multiplier)
                for part, sums in ((function.linear, smooth), (function.absolute, kink)):
                    for j in outside.intersection(part):
                        sums[j] = sums.get(j, 0) + force * _ball(part[j])
                for term in function.terms:
                    if (
                        term.atom.has_apex
                        and not term.atom.has_offset
                        and outside.issuperset(term.variables)
                    ):
                        _, weight = groups.get(term.atom.data, (term, 0))
                        groups[term.atom.data] = term, weight + force * _ball(term.weight)
                    elif not outside.isdisjoint(term.variables):
                        _add_gradient(smooth, term, force * _ball(term.weight), gradients)
            slopes = {j: (s - kink.get(j, 0), s + kink.get(j, 0)) for j, s in smooth.items()}
            doubtful = {j for j, pair in slopes.items() if not self._rises(j, *pair)}
            for term, weight in groups.values():
                if _is_group(term) and self._absorbs(
                    weight, {j: slopes[j] for j in term.variables}
                ):
                    doubtful.difference_update(term.variables)
                    for j in term.variables:
                        slopes[j] = self._absorbed(j, *slopes[j])
        Missing(sorted(doubtful)).require_none()
        return slopes

    def exact_slopes(
        self, outside: Sequence[int], point: Sequence[Number], multipliers: Sequence[Number]
    ) -> Callable[[int, int], Number]:
        """The Lagrangian's, in these columns outside, at a point of the restricted program."""
        order = [*self.columns, *range(self.whole.size, self.wide.size), *outside]
        program, places = self.wide.on(order), places_of(order)
        padded = [*point, *[ZERO] * len(outside)]
        tangents = dict.fromkeys(program.terms, Tangent(ZERO, None)) | tangents_at(
            (t for t in program.terms.values() if max(t.variables, default=0) >= len(point)), padded
        )
        lagrangian = Lagrangian(program, padded, multipliers[: len(program.conditions)], tangents)
        return lambda j, side: lagrangian.slope(places[j], side)

    def _held_by_kinks(self, gradients: Callable[..., Any], multipliers: Sequence[Number]) -> Any:
        """The same test in floats, which clears most columns at once. It knows no group."""
        wide = self.wide
        if len(wide.terms) != 1 or len(wide.cost.terms) != 1:
            return np.zeros(wide.size, dtype=bool)
        ((weight, atom, variables),) = wide.cost.terms
        if any(f.terms for f in wide.functions[1:]) or (found := gradients(atom.data)) is None:
            return np.zeros(wide.size, dtype=bool)
        with precision(64), np.errstate(all="ignore"):
            scale = found[2] * _ball(weight) * atom.factor
            units = np.full(wide.size, exponent(scale))
            units[list(variables)] += atom.exponents
            slopes = Intervals(*found[:2])[list(atom.columns)]
            slopes *= Intervals.of([scale * ball_power_of_two(-exponent(scale))])
            forces = Intervals.of([arb(1), *map(_ball, multipliers)])
            linear, kinks = (
                (t.times(-units[t.columns]) * forces[t.rows]).sums(t.columns, wide.size)
                for t in wide.tables[:2]
            )
            slopes = slopes.sums(np.array(variables, dtype=int), wide.size) + linear
            cleared = (kinks - Intervals(slopes.sizes, 0.0)).are_positive
        cleared[wide.limits.columns] = False
        return cleared

    def _rises(self, j: int, left: arb, right: arb) -> bool:
        lower, upper = self.whole.lower[j], self.whole.upper[j]
        return (left < 0 or (lower == 0 and left.is_finite())) and (right > 0 or upper == 0)

    def _absorbs(self, weight: arb, slopes: Slopes) -> bool:
        """Whether a group's norm rises faster than the rest can fall, by Cauchy–Schwarz."""
        falls = arb(0)
        for j, (left, right) in slopes.items():
            open_sides = [(left, self.whole.lower[j]), (-right, self.whole.upper[j])]
            steepest = [
                slope.abs_upper() for slope, limit in open_sides if limit != 0 and not slope < 0
            ]
            falls += sum(x * x for x in steepest) if left.is_finite() else arb("nan")
        return bool(falls.sqrt() < weight)

    def _absorbed(self, j: int, left: arb, right: arb) -> tuple[arb, arb]:
        """The slopes that remain for the limits, once the group's multiplier has its share."""
        closed = self.whole.lower[j] == 0, self.whole.upper[j] == 0
        return left if closed[0] else arb(0), right if closed[1] else arb(0)


def _ball(number: Number) -> arb:
    return ball_of(number, FIRST_BITS)


def _is_group(term: Term) -> bool:
    return getattr(term.atom, "is_group", False)


def _add_gradient(
    slopes: dict[int, arb], term: Term, weight: arb, gradients: Callable[..., Any]
) -> None:
    """NaN, which proves nothing, where the atom has no gradient."""
    if (found := gradients(term.atom.data)) is None:
        slopes.update(dict.fromkeys(slopes.keys() & set(term.variables), arb("nan")))
        return
    columns = list(term.atom.columns)
    middle, radius, exponents = (x[columns].tolist() for x in (*found[:2], term.atom.all_exponents))
    scale = found[2] * weight * term.atom.factor
    for j, m, r, power in zip(term.variables, middle, radius, exponents, strict=True):
        if j in slopes:
            slopes[j] += arb(m, r) * scale * ball_power_of_two(power)


def _slack_in_floats(program: Program, point: Sequence[Number]) -> Any:
    """Whether float intervals show each condition to be linear, and strictly within its limits."""
    linear, conditions = program.tables[0], program.conditions
    cleared = np.array([condition.function.is_linear for condition in conditions])
    with precision(64), np.errstate(all="ignore"):
        z = Intervals.of([_ball(entry) for entry in point])
        values = (linear.times(0) * z[linear.columns]).sums(linear.rows, 1 + len(conditions))[1:]
        for side, limits in (
            (-1, [c.lower for c in conditions]),
            (1, [c.upper for c in conditions]),
        ):
            index = [i for i, limit in enumerate(limits) if limit is not None]
            gaps = Intervals.of([_ball(x) for x in limits if x is not None]) - values[index]
            cleared[index] &= Intervals(side * gaps.middle, gaps.radius).are_positive
    return cleared


def _is_slack(condition: Condition, point: Sequence[Number]) -> bool:
    check_time()
    with suppress(Undecided):
        value = enclose(value_at(condition.function, point, 200), FIRST_BITS)
        limits = (condition.lower, -1), (condition.upper, 1)
        return all(x is None or side * (enclose(x, FIRST_BITS) - value) > 0 for x, side in limits)
    return False
