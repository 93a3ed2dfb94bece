"""A problem of either kind as `check` sees it: a program, and the places of an answer in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb

from ...arithmetic.balls import Field, array, rough
from ...arithmetic.precision import precision
from ...arithmetic.real import Number, closest, enclose
from ...arithmetic.rounding import ONE, ZERO, Floats
from ...arithmetic.vectors import numbers
from ...cvxpy_solution import entry_names
from ...model.formulation import OF_THE_LOSS
from ...model.layout import Layout
from ...problem import Problem
from ...program.function import Function
from ...program.values import value_at
from ...solving.cvxpy_names import checked_reading
from ...solving.unrounded_answer import completed
from .evaluation import BITS
from .linearization import Linearization
from .scale import MOST_LEVERAGE, Scale


class Statement:
    """Points are as in `points`. Those of a CVXPY problem hold every variable as a coefficient."""

    def __init__(self, problem: Problem | cp.Problem) -> None:
        self.problem: Any = problem
        self.is_named = isinstance(problem, Problem)
        self.is_convex = not isinstance(problem, Problem) or problem.is_convex
        if isinstance(problem, Problem):
            self.reading, self.layout = problem.reading, problem.loss.layout
            self._l0_columns, self._l0_terms = problem.l0_columns, problem.l0_terms
            self._ignored = [k for k, place in enumerate(problem.places) if place == OF_THE_LOSS]
        else:
            self.reading = checked_reading(problem)
            self.layout = Layout(tuple(entry_names(problem.variables())), False)
            self._l0_columns, self._l0_terms, self._ignored = [], (ZERO, 0), []
        self.program = self.reading.program

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.program, self.layout, self._declared_intercepts())

    def _declared_intercepts(self) -> Sequence[int]:
        """Scalars, or a vector beside matrices; or a constant column, if no rows show it."""
        if self.is_named:
            loss = self.problem.loss
            if loss.intercept or loss.has_rows:
                return range(self.layout.n_coefficients, self.layout.size)
            constant = (j for j, variance in enumerate(loss.variances) if not variance)
            return [j for j in constant if loss.source.gram([j])[0, 0]][:1]
        ranks = {v: sum(length > 1 for length in v.shape) for v in self.problem.variables()}
        lowest = [v for v, rank in ranks.items() if rank == min(ranks.values())]
        if len(ranks) == 1 or (len(lowest) > 1 and lowest[0].size > 1):
            return ()
        return [self.reading.reader.firsts[v.id] + k for v in lowest for k in range(v.size)]

    def support(self, is_used: Any) -> tuple[int, ...]:
        """The columns that L0 counts, and that have an entry in use."""
        layout = self.layout
        columns = is_used[: layout.n_coefficients].reshape(layout.n_rows, -1).any(axis=0)
        return tuple(j for j in self._l0_columns if columns[j])

    def _completed(self, point: Floats) -> list[Number]:
        """With a value for each variable that the reader added."""
        definitions = self.reading.reader.definitions
        return completed(numbers(point[: self.layout.size]), definitions, definitions)

    def objective(self, point: Floats) -> arb:
        """A narrow ball around it, with any L0 penalty. A maximization's is negated."""
        with precision(BITS + 64):
            price = arb(self._l0_terms[0] * len(self.support(point != 0)))
            return price + enclose(value_at(self.program.cost, self._completed(point)), BITS)

    def breaches(self, point: Floats) -> list[tuple[Function, float, float]]:
        """For each limit that a finite point is past: its function, itself, and by how much.

        The amount is in the constraint's own units, and is inf where it overflows.
        """
        with precision(BITS + 64):
            return [each for each in self._gaps(self._completed(point)) if each[2] > 0]

    def _gaps(self, point: list[Number]) -> Iterator[tuple[Function, float, float]]:
        program, reading = self.program, self.reading
        for side, limits in ((-1, program.lower), (1, program.upper)):
            for j, limit in enumerate(limits):
                if limit is not None:
                    owner = reading.limit_owners.get((j, side))
                    factor = abs(owner.factor) if owner else ONE
                    gap = closest((point[j] - limit) * factor * side)
                    yield Function({j: factor}), closest(limit * factor), gap
        # The first constraints define the added variables, which are at their best values.
        first = sum(len(each.constraints) for each in reading.reader.definitions.values())
        owned = list(zip(program.constraints, reading.owners, strict=True))
        for constraint, owner in owned[first:]:
            if owner is None or owner.constraint not in self._ignored:
                ball = enclose(value_at(constraint.function, point) - constraint.upper, BITS)
                gap = float(ball) if ball.is_finite() else np.inf
                gap = gap if constraint.lower is None else abs(gap)
                yield constraint.function, closest(constraint.upper), gap
        for term in program.domain:
            (_, rows), places = term.atom.stated, np.array(term.variables, dtype=int)
            gaps = -rough(rows.at(Field.BALLS.of(array(point[j] for j in places.tolist()))))
            for i in np.flatnonzero(gaps > 0).tolist():
                _, columns, values = rows.take(np.array([i])).entries
                linear = dict(zip(places[columns].tolist(), numbers(values), strict=True))
                yield Function(linear), closest(rows.exact_levels([i])[0]), gaps[i]

    def violation(self, point: Floats) -> float:
        """The most by which a finite point is past a limit."""
        extra = len(self.support(point != 0)) - self._l0_terms[1]
        return max([0.0, float(extra), *(gap for _, _, gap in self.breaches(point))])

    def is_feasible(
        self, answer: Floats, truth: Floats, units: Floats, slack: Floats, rtol: float
    ) -> bool:
        """Whether printing and an error of rtol can account for each breach, to first order."""
        allowed, size = slack + rtol * units, self.layout.size
        if (np.abs(answer[size:]) > allowed[size:]).any():
            return False
        if len(self.support(np.abs(answer) > allowed)) > self._l0_terms[1]:
            return False
        if not (breaches := self.breaches(answer)):
            return True
        # Slopes at a wild answer would be so steep as to excuse it.
        with precision(BITS + 64):
            near = self._completed(np.clip(answer, truth - allowed, truth + allowed))
            point = np.array([closest(z) for z in near])
        units, slack = (
            np.append(v[:size], [v[:size].max()] * (len(point) - size)) for v in (units, slack)
        )
        for function, limit, gap in breaches:
            slopes = Linearization(function, point, units, 0 * point).sizes
            terms = abs(limit) + slopes @ np.abs(point / units)
            # A variable that hardly changes the fit has a large unit, and is no freer for that.
            own = terms if limit else max(terms, slopes[slopes > 0].min(initial=np.inf))
            margin = rtol * min(slopes.sum(), MOST_LEVERAGE * own) + terms / 2**50
            if not gap <= margin + slopes @ (slack / units) < np.inf:
                return False
        return True
