"""The fits at all the points of a grid: together where they can be proved so, and else in turn."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..inputs.numbers import non_negative, show
from ..model.regularizers.mix import NO_REGULARIZER
from ..proof.batch import Proved
from ..solving.batches import solve_together
from ..solving.unrounded_answer import Answer
from .grids import Grid
from .named_forms import NamedForms

Refusal = InfeasibleError | NoMinimizerError


def walk(
    forms: NamedForms, grid: Grid, factor: Any = 1, is_fold: bool = False
) -> Iterator[tuple[int, Answer | Proved | Refusal]]:
    """Each point's fit, or the proof that it has none. `factor` multiplies each λ."""
    # A start takes CVXPY as long as a fold's batches take for twenty points.
    batched = _batched(forms, grid, factor, from_zero=is_fold)
    is_warm, near = _neighbour_helps(forms, grid), None
    for index in grid.strongest_first():
        try:
            solved = batched.get(index) or _solved(forms, grid, index, near, factor)
        except (InfeasibleError, NoMinimizerError) as error:
            yield index, error
        else:
            near = solved if is_warm else None
            yield index, solved


def _solved(forms: NamedForms, grid: Grid, index: int, near: Any, factor: Any) -> Answer:
    try:
        return forms.solve(grid.problem(forms, index, factor), near)
    except (InfeasibleError, NoMinimizerError, NotCertifiedError) as error:
        if forms.r is not NO_REGULARIZER:
            locate(error, f"{'λ' if grid.over == 'lam' else 'C'} = {show(grid.values[index])}")
        raise


def _batched(forms: NamedForms, grid: Grid, factor: Any, from_zero: bool) -> dict[int, Proved]:
    """By their places in the grid."""
    rest, order = forms.rest, grid.strongest_first()
    is_plain = forms.r.is_convex and not (rest.constraints or rest.penalties)
    if grid.over != "lam" or len(order) < 3 or not is_plain:
        return {}
    lams = [non_negative(grid.values[index], "lam") * factor for index in order]
    found = solve_together(
        rest, forms.function, lams, forms.solver, forms.seconds_left(), from_zero
    )
    return {k: fit for k, fit in zip(order, map(found.get, lams), strict=True) if fit}


def _neighbour_helps(forms: NamedForms, grid: Grid) -> bool:
    """Not where many rows cross a loss's breaks as a group enters, or its kinks under a budget."""
    formulas = [term.atom.formula for term in forms.loss.function.terms]
    if any(term.atom.is_norm for term in forms.function.terms):
        return not any(formula.pieces for formula in formulas)
    return grid.over == "lam" or not any(formula.has_kink for formula in formulas)


def locate(error: Exception, place: str) -> None:
    """Say in its message at which point an error arose."""
    error.args = (f"at {place}, {error}", *error.args[1:])
