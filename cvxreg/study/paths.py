"""The solutions along a range of λ or C."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ..arithmetic.read_only import read_only
from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float, rational
from ..display import Displayed, Table, counted
from ..frozen import Frozen
from ..inputs.numbers import flag
from ..model.constraints import Constraint
from ..model.losses.base import Loss
from ..model.terms import Objective
from ..problem import Problem
from ..proof.batch import Proved
from ..saving.description import Description
from ..solution import Solution
from ..solving.batches import solution_of
from ..solving.unrounded_answer import Answer, float_at_least
from .degrees_of_freedom import degrees_of_freedom, why_no_degrees_of_freedom
from .fits import walk
from .grids import Grid, choose_grid, lam_max
from .knots import Knot, are_quick, lasso_knots, why_no_knots
from .named_forms import NamedForms, support
from .printing import brief
from .subset_sizes import SubsetSizes


class Point(NamedTuple):
    fit: Solution | Proved
    loss: float
    size: float
    support_size: int
    multiplier: float = math.nan

    @staticmethod
    def of(forms: NamedForms, grid: Grid, solved: Answer | Proved) -> Point:
        if isinstance(solved, Proved):
            layout = forms.loss.layout
            coef = solved.floats[: layout.n_coefficients].reshape(layout.n_rows, -1)
            return Point(solved, solved.cost, solved.penalty, int(coef.any(axis=0).sum()))
        return Point(
            solved.solution,
            closest(solved.loss),
            closest(forms.r_value(solved)),
            len(support(solved)),
            least_multiplier(forms, grid, solved),
        )


def least_multiplier(forms: NamedForms, grid: Grid, solved: Answer) -> float:
    """Of a convex budget, and otherwise NaN."""
    has_one = grid.over == "budget" and forms.r.is_convex
    return closest(solved.least_multiplier) if has_one else math.nan


class Path(Frozen, Displayed):
    """What `path` returns: one proved solution for each λ or C.

    Each array has one entry, or one row, for each point.

    Attributes
    ----------
    over : str
        Which of "lam" and "budget" was set. The other one matches it.
    lams, budgets : arrays
        λ and C. On a path over λ, C is r(θ).
    solutions, coefs, intercepts
        The fits.
    losses, r_values, support_sizes : arrays
        The loss, r(θ), and the number of columns in use.
    r, names
        The regularizer, and the names of the columns.
    why_no_knots, why_no_degrees_of_freedom : str or None
        The reason, if `knots` or `degrees_of_freedom` is None.
    """

    def __init__(self, forms: NamedForms, grid: Grid, points: list[Point]) -> None:
        self._forms, self._grid, self._points = forms, grid, points
        self.r, self.names, self.over = forms.r, forms.loss.names, grid.over
        fits = [
            forms.loss.layout.split(fit.floats)
            if isinstance(fit, Proved)
            else (fit.coef, fit.intercept)
            for fit, *_ in points
        ]
        self.coefs, self.intercepts = (np.array(each) for each in zip(*fits, strict=True))
        self.losses = np.array([point.loss for point in points])
        self.r_values = np.array([point.size for point in points])
        self.support_sizes = np.array([point.support_size for point in points])
        self.budgets = floats(grid.values) if grid.over == "budget" else self.r_values
        self.why_no_knots = why_no_knots(forms)
        self.why_no_degrees_of_freedom = why_no_degrees_of_freedom(forms)

    @cached_property
    def solutions(self) -> tuple[Solution, ...]:
        forms, grid, first = self._forms, self._grid, None

        def solution(k: int, fit: Proved) -> Solution:
            nonlocal first
            first = first or Description.of(grid.problem(forms, k))
            penalties = forms.rest.penalties + (forms.r * grid.values[k]).penalties
            return solution_of(fit, first.with_penalties(penalties, lambda: grid.problem(forms, k)))

        fits = enumerate(point.fit for point in self._points)
        return tuple(solution(k, fit) if isinstance(fit, Proved) else fit for k, fit in fits)

    @cached_property
    def lams(self) -> Floats:
        """λ. Over budgets, the least that matches: inf if no finite one does; NaN if none does."""
        if self.over == "lam":
            return floats(self._grid.values)
        if self.r.is_convex:
            return read_only(np.array([point.multiplier for point in self._points]))
        sizes = SubsetSizes(self._forms.restarted())
        return read_only(np.array([least_l0_lam(sizes, int(k)) for k in self.r_values]))

    @cached_property
    def lam_max(self) -> float:
        """The least λ beyond which the fit no longer changes; for ridge, usually inf."""
        with (forms := self._forms.restarted()).timed():
            return closest(lam_max(forms))

    @cached_property
    def knots(self) -> tuple[Knot, ...] | None:
        """For the lasso: every entry and exit of a column, in falling λ, whatever the grid."""
        return None if self.why_no_knots else lasso_knots(self._forms.restarted())

    @cached_property
    def degrees_of_freedom(self) -> Floats | None:
        """For ridge: the trace of the hat matrix, without the intercept, to about nine digits."""
        if self.why_no_degrees_of_freedom:
            return None
        return read_only(degrees_of_freedom(self._forms, self.lams.tolist()))

    @cached_property
    def units(self) -> Floats:
        """The factor by which r sees each coefficient: with `standardize`, its deviation."""
        loss = self._forms.loss
        standardize = getattr(self.r, "standardize", False)
        return read_only(loss.standard_deviations if standardize else np.ones(loss.n_columns))

    def _with_knots(self) -> Path:
        """With a point at each knot between its ends too, so that straight lines join them."""
        lams = self.lams[np.isfinite(self.lams)]
        if self.why_no_knots or not len(lams):
            return self
        forms = self._forms.restarted()
        if (knots := vars(self).get("knots")) is None:
            if not are_quick(forms, self.support_sizes.max()):
                return self
            knots = lasso_knots(forms, lams.min())
        inside = {knot.lam for knot in knots if lams.min() < knot.lam < lams.max()}
        more = Grid("lam", sorted(inside - set(lams)))
        grid = Grid("lam", [*lams, *more.values])
        known = itertools.compress(self._points, np.isfinite(self.lams))
        return Path(forms, grid, [*known, *_points(forms, more, False)])

    def __len__(self) -> int:
        return len(self._points)

    def _blocks(self, for_command: bool = False, knots: Sequence[Knot] = ()) -> list[str | Table]:
        """The command prints every row, and the columns that take time to compute."""
        symbol, values = ("λ", self.lams) if self.over == "lam" else ("C", self.budgets)
        numbers = {symbol: values} | ({"λ": self.lams} if for_command or self.r.is_convex else {})
        numbers |= {"loss": self.losses, "r(θ)": self.r_values}
        if for_command and self.degrees_of_freedom is not None:
            numbers["degrees of freedom"] = self.degrees_of_freedom
        columns: dict[str, Iterable[Any]] = {
            title: ["none" if math.isnan(x) else brief(x) for x in column]
            for title, column in numbers.items()
        }
        columns["non-zeros"] = self.support_sizes.tolist()
        if not self._forms.r_is_quadratic:
            columns["change"] = self._changes()
        blocks: list[str | Table] = [
            f"r(θ) = {self.r.formula()} at {counted(len(self), 'value')} of {symbol}",
            Table(list(columns), zip(*columns.values(), strict=True), None if for_command else 15),
        ]
        if knots:
            rows = [
                [k, lam, self.names[column], "enters" if enters else "leaves"]
                for k, (lam, column, enters) in enumerate(knots, 1)
            ]
            blocks.append(Table(["knot", "λ", "column", "change"], rows))
        bounded = sum(solution.status != "exact" for solution in self.solutions)
        rest = f", and bounded at {bounded:,}" if bounded else ""
        status = f"status      exact at {counted(len(self) - bounded, 'point')}{rest}"
        lacks_knots = for_command and self.why_no_knots and self._forms.function.absolute
        return [
            *blocks,
            f"knots       none: {self.why_no_knots}\n{status}" if lacks_knots else status,
        ]

    def _changes(self) -> Iterator[str]:
        """At each point, the columns that come and go."""
        before: Any = np.zeros(len(self.names), dtype=bool)
        for coef in self.coefs:
            now = np.atleast_2d(coef).any(axis=0)
            changes = [f"+{self.names[j]}" for j in np.flatnonzero(now & ~before)]
            changes += [f"−{self.names[j]}" for j in np.flatnonzero(before & ~now)]
            more = [f"and {len(changes) - 3:,} more"]
            yield " ".join(changes if len(changes) <= 4 else changes[:3] + more)
            before = now


def path(
    loss: Loss | Objective,
    r: Any,
    *,
    lams: Any = None,
    budgets: Any = None,
    constraints: Iterable[Constraint] = (),
    over: str | None = None,
    points: int = 100,
    solver: str | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Path:
    """Solve `loss + lam * r` for a range of λ, or `r <= C` for a range of C, and prove each fit.

    Parameters
    ----------
    loss : loss, or loss plus penalties
        Any penalties here stay fixed.
    r : regularizer
        The one that varies. It may be a mix, such as the elastic net `0.5 * L1() + 0.25 * L2()`.
    lams, budgets : array, optional
        The values of λ, or those of C. With neither, a grid is chosen that spans the whole path.
    constraints : list, optional
        Constraints that hold at every point.
    over : {"lam", "budget"}, optional
        What the chosen grid varies. By default it is λ, or for L0 the budget.
    points : int, default 100
        The size of the chosen grid.
    solver, time_limit
        As for `Problem.solve`. The limit covers the whole path.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    Path
        It has `lams`, `budgets`, `coefs`, `intercepts` and `solutions`, with an entry for each
        point.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> cr.path(loss, cr.L1(), lams=[6, 4, 1]).coefs.tolist()
    [[0.0, 0.0], [1.0, 0.0], [2.5, 0.5]]
    """
    forms = NamedForms.of(Problem(loss, constraints), r, solver, time_limit)
    with forms.timed():
        grid = choose_grid(forms, lams, budgets, over, points)
        found = _points(forms, grid, progress)
    return Path(forms, grid, found)


def _points(forms: NamedForms, grid: Grid, progress: bool) -> list[Point]:
    found = {}
    with progress_bar(len(grid.values), "path", progress) as bar:
        for index, solved in walk(forms, grid):
            if isinstance(solved, Exception):
                raise solved
            found[index] = Point.of(forms, grid, solved)
            bar.update()
    return [found[index] for index in sorted(found)]


def least_l0_lam(sizes: SubsetSizes, k: int) -> float:
    ends = sizes.exact_range(k)
    return math.nan if ends is None else float_at_least(ends[0])


def progress_bar(total: int, title: str, shown: Any) -> tqdm:
    return tqdm(
        total=total, desc=title, unit="fit", leave=False, disable=not flag(shown, "progress")
    )


def floats(values: Iterable[Any]) -> Floats:
    return read_only(np.array([nearest_float(rational(value)) for value in values]))
