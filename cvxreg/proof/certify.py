"""The gate of the proof by active sets: from a program and a candidate, to a proved answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import arb

from ..arithmetic.deadline import OutOfTime
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, closest, enclose, rounded, sign
from ..arithmetic.rounding import Floats, float_above, rounding_error
from ..program.function import places_of
from ..program.program import Program
from .degeneracy import interpolating, of_interpolant, require_null, without_null_directions
from .feasibility import Contradiction
from .hints import Candidate, Refuted, RegularFace, Search, WorkingSet
from .ladder import Prover
from .minimizers import least_norm
from .multipliers import Duals, extreme_duals
from .optimality import Optimum, Solve
from .recession import Descending, check_direction
from .regular import prove_regular
from .restriction import Missing, Restriction, Slopes

#: How many proved faces to try for a rounding that the first leaves open.
_TRIES = 4
#: A limit's multiplier is worked out again if fewer of its bits are sure.
_SURE_BITS = 26


@dataclass(frozen=True, eq=False)
class Proved:
    """The exact minimizer that the tie-break picks, and its floats. Only `certify` makes one."""

    restriction: Restriction
    #: Of the restricted program. Its point may be another minimizer.
    optimum: Optimum
    point: Sequence[Number]
    #: Whether `point` is the optimum's own.
    is_at_optimum: bool
    unique: bool | None
    #: For each budget, if decided: its least multiplier, and the greatest if asked. None is ∞.
    ranges: dict[int, list[Number | None]]
    #: For the restricted program, or None if there are no finite multipliers.
    duals: Duals | None
    slopes_outside: Slopes

    #: The nearest floats; zero for an auxiliary variable.
    floats: Floats
    #: The least multiplier, if there is just one budget.
    lam: float | None
    error_bound: float
    #: The variables whose rounding is not decided; -1 stands for `lam`.
    undecided: list[int]

    @property
    def status(self) -> str:
        return "bounded" if self.undecided else "exact"

    @property
    def value(self) -> Number:
        """The minimum."""
        return self.optimum.value

    @cached_property
    def _places(self) -> tuple[dict[int, int], dict[int, int]]:
        return places_of(self.restriction.columns), places_of(self.restriction.conditions)

    def multiplier(self, i: int) -> float:
        """Of a condition. NaN if there is no set of finite ones and it is no budget."""
        if self.duals is None:
            return closest(self.ranges[i][0]) if i in self.ranges else math.nan
        kept = self._places[1]
        return closest(self.duals.multipliers[kept[i]]) if i in kept else 0.0

    def limit_multiplier(self, j: int, side: int) -> float:
        """The least force that keeps a variable from passing its lower (-1) or upper (1) limit."""
        whole, activity = self.restriction.whole, self.optimum.activity
        limit = (whole.upper if side > 0 else whole.lower)[j]
        if self.duals is None:
            return math.nan
        if j in self.slopes_outside:
            ball = self.slopes_outside[j][side > 0] if limit == 0 else arb(0)
            slope = float(ball) if _is_sure(ball) else _accurate(self._exact_slopes(j, side))
        else:
            k = self._places[0][j]
            if not activity.variables[k][side > 0] or sign(self.optimum.point[k] - limit):
                return 0.0
            slope = _accurate(self.duals.slope(k, activity.signs[k] or side))
        return -slope if slope * side < 0 else 0.0

    @cached_property
    def _exact_slopes(self) -> Callable[[int, int], Number]:
        """For the columns outside whose slopes were lost to cancellation in floats."""
        assert self.duals is not None
        rough = [j for j, pair in self.slopes_outside.items() if not all(map(_is_sure, pair))]
        return self.restriction.exact_slopes(rough, self.optimum.point, self.duals.multipliers)


def _is_sure(ball: arb) -> bool:
    return bool(ball.rel_accuracy_bits() >= _SURE_BITS)


def _accurate(slope: Number) -> float:
    """Zero, if it cannot be told from that."""
    for bits in (80, 240):
        if _is_sure(ball := enclose(slope, bits)):
            break
    return 0.0 if ball.contains(0) else float(ball)


def certify(
    program: Program,
    candidate: Candidate,
    search: Search,
    budgets: Sequence[int] = (),
    greatest: bool = False,
) -> Proved:
    """Prove the program's answer, with the candidate and the search as hints.

    `budgets` are the conditions whose least multipliers are wanted, and with `greatest` those too.
    Raises `Contradiction` or `Descending` where it proves that there is no answer, `Missing` where
    the candidate's working set is too small, and otherwise `Undecided`.
    """
    working_set = replace(candidate.working_set, slack=candidate.working_set.slack - set(budgets))
    if isinstance(candidate.near, RegularFace):
        try:
            return _regular(program, candidate._replace(working_set=working_set), budgets, greatest)
        except Refuted:
            raise Undecided from None
    restriction, prover = Restriction(program, working_set), Prover(search)
    best, tries = None, 0
    try:
        for optimum in prover.optima(restriction.program, candidate.near):
            with suppress(Undecided):
                best, tries = (
                    _answer(restriction, optimum, budgets, greatest, prover.solve),
                    tries + 1,
                )
                if not best.undecided or tries == _TRIES:
                    break
    except Contradiction as found:
        restriction.missing_from_conditions(slack_too=False).require_none()
        raise _in_whole(found, restriction) from None
    except Descending as found:
        direction = list(restriction.widened(found.direction))
        restriction.missing_along(direction).require_none()
        # The restricted program is feasible, and with all its conditions so is the whole.
        replace(restriction.missing_from_conditions(slack_too=True), columns=()).require_none()
        check_direction(program, direction)
        # A norm may reach its limiting slope only where the other columns move too.
        Missing(sorted(set(range(program.size)) - set(restriction.columns))).require_none()
    except OutOfTime:
        if best is None:
            raise
    if best is None:
        raise Undecided
    return best


def _regular(
    program: Program, candidate: Candidate, budgets: Sequence[int], greatest: bool
) -> Proved:
    """A face with no ties has one minimizer, once the candidate's degeneracies are taken out."""

    def solve(*_: object, **__: object) -> Optimum:
        raise Undecided  # No side question arises.

    assert isinstance(candidate.near, RegularFace)
    directions, face = candidate.null_directions, candidate.near
    narrowed = without_null_directions(program, directions)
    if candidate.interpolates:
        restriction = Restriction(narrowed, WorkingSet(range(program.size)))
        optimum = of_interpolant(narrowed, prove_regular(interpolating(narrowed), face))
    else:
        restriction = Restriction(narrowed, candidate.working_set)
        optimum = prove_regular(restriction.program, face)
    if directions:
        sides = enumerate(zip(restriction.columns, face.sides.tolist(), strict=False))
        require_null(program, directions, {j: s for k, (j, s) in sides if k not in face.held})
    unique = not (directions or candidate.interpolates)
    proved = _answer(restriction, optimum, budgets, greatest, solve)
    return replace(proved, unique=unique)


def _answer(
    restriction: Restriction, optimum: Optimum, budgets: Sequence[int], greatest: bool, solve: Solve
) -> Proved:
    program, whole = restriction.program, restriction.whole
    if optimum.program is not program:  # What has no room here may have some in the whole.
        restriction.missing_from_conditions(slack_too=False).require_none()

    extremes, places = {}, places_of(restriction.conditions)
    for i in budgets:
        # With several budgets there is no `lam`, so the answer stands without these.
        with suppress(*([Undecided] if len(budgets) > 1 and not greatest else [])):
            sides = [False, True] if greatest else [False]
            extremes[i] = [extreme_duals(program, optimum, places[i], s, solve) for s in sides]
    for i, pair in extremes.items():
        budget = whole.conditions[i]
        if pair[-1] is None and (
            budget.upper != 0 or budget.function.linear or budget.function.terms
        ):
            # A budget that cannot shrink here may with more columns.
            replace(restriction.missing_from_conditions(slack_too=False), rows={}).require_none()
    duals = Duals.of(optimum) if optimum.program is program else None
    if len(budgets) == 1:
        least = extremes[budgets[0]][0]
        duals = least if least and least.are_joint else None

    # Multipliers count for the whole program only if the columns outside agree.
    claimed = [each.multipliers for pair in extremes.values() for each in pair if each]
    claimed += [] if claimed and len(budgets) == 1 else [optimum.multipliers]
    if len(budgets) == 1 and extremes[budgets[0]][0] is None:
        forced = whole.conditions[budgets[0]].forced_zeros.union(restriction.columns)
        claimed = [] if len(forced) == whole.size else claimed  # No feasible point uses them.
    slopes = {id(each): each for each in claimed}
    outside = {key: restriction.slopes_outside(optimum.root, each) for key, each in slopes.items()}

    inside, unique = least_norm(program, optimum, solve)
    point = restriction.widened(inside)
    restriction.missing_near(point).require_none()

    ranges = {
        i: [each and each.multipliers[places[i]] for each in pair] for i, pair in extremes.items()
    }
    columns, counted = np.array(restriction.columns), sorted(program.counted)
    floats = np.zeros(whole.size)
    floats[columns[counted]] = optimum.floats()[counted] if inside is optimum.point else np.nan
    undecided, error_bound = _round(point, floats)
    lam, decided = rounded(ranges[budgets[0]][0]) if len(budgets) == 1 else (None, True)
    beyond = outside[id(duals.multipliers)] if duals else {}
    exact = point, inside is optimum.point, unique, ranges, duals, beyond
    return Proved(
        restriction, optimum, *exact, floats, lam, error_bound, undecided + [-1] * (not decided)
    )


def _round(point: Sequence[Number], floats: Floats) -> tuple[list[int], float]:
    """Fill in the floats that are NaN. Returns those that stay undecided, and the error bound."""
    undecided, bound = [], 0.0
    for j in np.flatnonzero(np.isnan(floats)).tolist():
        floats[j], decided = rounded(point[j])
        if not decided:
            undecided.append(j)
            with precision(128):
                bound = max(bound, float_above(abs(enclose(point[j], 1024) - arb(floats[j]))))
    return undecided, max(bound, rounding_error(floats))


def _in_whole(found: Contradiction, restriction: Restriction) -> Contradiction:
    columns, conditions = restriction.columns, restriction.conditions
    return Contradiction(
        [conditions[i] for i in found.conditions if i < len(conditions)],
        [(columns[k], side) for k, side in found.limits if k < len(columns)],
        None if found.budget is None else conditions[found.budget],
        found.shortfall,
    )
