"""Whether what a saved solution says of itself agrees with the problem that it holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..display import quoted_list
from ..inputs.numbers import show
from ..model.kinds import loss_named
from ..model.losses.base import Loss
from ..problem import Problem
from ..saving.description import Description, deviations
from ..saving.fingerprint import column_hashes
from ..solution import Solution


def changed_columns(fitted: Description, loss: Loss) -> str:
    """For a message: the columns whose values are not those that were saved under their names."""
    if not fitted.column_hashes:
        return ""
    several = fitted.row_names if fitted.classes is None else ()
    hashes = zip(fitted.column_hashes, column_hashes(loss, fitted.layout), strict=True)
    names = zip((*fitted.names, *(several or ["y"])), hashes, strict=True)
    return quoted_list((name for name, (saved, found) in names if saved != found), 8)


def disagreements(claimed: Solution, problem: Problem) -> Iterator[str]:
    """`problem` is made of the saved terms, and of data that have the saved hash."""
    fitted, design = claimed.description, claimed._design
    if names := changed_columns(fitted, problem.loss):
        yield f"the names {names} are not those that these columns were fitted under"
    if _spelled_out(fitted.formula, design) != _spelled_out(problem.formula(), design):
        yield "the saved formula is not that of the saved terms"
    if fitted.classes is not None and fitted.row_names != problem.loss.layout.row_names:
        yield f"the rows of coef are saved as {quoted_list(fitted.row_names)}, not as the classes"
    if fitted.deviations and fitted.deviations != deviations(problem):
        yield "the saved standard deviations are not those of the columns"
    if claimed.status == "exact" and claimed.reason is not None:
        yield "the status is saved as exact, but with a reason why it is not"
    if design is not None:
        yield from (f"the recipe and the problem differ in {x}" for x in _unlike(design, fitted))


def _spelled_out(formula: str, design: Any) -> str:
    """L0's formula may name a category, where its saved term lists the dummies."""

    def dummies(kept: re.Match[str]) -> str:
        text = kept[0]
        for term, names in design.groups.items():
            text = text.replace(repr(term), ", ".join(map(repr, names)))
        return text

    return formula if design is None else re.sub(r"‖θ without .*?‖₀", dummies, formula)


def _unlike(design: Any, fitted: Description) -> Iterator[str]:
    if not set(fitted.names) <= set(design.names):
        yield "the columns' names"
    if not hasattr(design, "target"):  # It is a frame's design, and not the command's recipe.
        return
    make, implied = loss_named(design.loss)
    stated = {name: show(float(x)) for name, x in (implied | design.parameters).items()}
    own = {name: show(x) for name, x in fitted.parameters}
    if make.kind != fitted.loss or not stated.items() <= own.items():
        yield "the loss"
    if design.intercept != fitted.intercept:
        yield "the intercept"
    if (design.weight is not None) != fitted.weighted:
        yield "the sample weights"
    if bool(design.offsets) != fitted.has_offset:
        yield "the offset"
    targets = tuple(map(str, design.responses)) if design.other_targets else ()
    if fitted.classes is None and targets != fitted.row_names:
        yield "the targets"
