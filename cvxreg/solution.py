"""A proved answer."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from .arithmetic.rounding import Floats
from .display import Displayed, Table, number, proof_facts
from .errors import InputError
from .model.formulation import Formulation
from .model.frozen import Frozen, read_only
from .model.inputs import exact_offset, to_floats
from .model.kinds import LOSSES
from .saving import document
from .saving.description import Description
from .saving.matching import matched

_MOST_ROWS = 30


class Solution(Displayed, Frozen):
    """The minimizer of a `Problem`. Only a proof makes one.

    Attributes:
        coef: θ, in the units of X. With several classes or targets, it has a row for each.
        intercept: b, or 0.0 if the problem has none. With several rows in `coef`, one for each.
        objective: The minimum: the loss plus the penalties.
        status: "exact" if every coefficient, the intercept and `lam` are proved to be the floats
            nearest the true values. "bounded" if only `error_bound` is proved; `reason` says why.
        error_bound: No coefficient, nor the intercept, is further than this from the true one.
        unique: Whether there is no other minimizer; None if neither is proved. Of many, this is
            the one whose `coef` has least norm.
        lam: The least multiplier of the problem's convex budget, or None unless it has just one.
        multipliers: One entry for each constraint, positive where an upper limit binds and
            negative where a lower one does. An array has rows if `coef` has.
        names: The names of the columns.
        classes: The labels, class 0 first; None for a regression.
    """

    def __init__(
        self,
        *,
        coef: Floats,
        intercept: Any,
        objective: float,
        status: str,
        error_bound: float,
        reason: str | None,
        unique: bool | None,
        lam: float | None,
        multipliers: tuple[Any, ...],
        problem: Formulation | Description,
        recipe: Any = None,
    ) -> None:
        self.coef = coef
        self.intercept = intercept
        self.objective = objective
        self.status = status
        self.error_bound = error_bound
        self.reason = reason
        self.unique = unique
        self.lam = lam
        self.multipliers = tuple(map(read_only, multipliers))
        self.description = problem if isinstance(problem, Description) else Description.of(problem)
        self.names = self.description.names
        self.classes = self.description.classes
        self._recipe = recipe

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"multipliers": tuple(map(read_only, state["multipliers"]))})

    @property
    def recipe(self) -> Any:
        """What was saved with a loaded solution to say how its columns are made, or None."""
        return copy.deepcopy(self._recipe)

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """The margins m = Xθ + b + offset; the mean, where the loss has a link; or the labels.

        Of two classes it is class 1 where m ≥ 0, and of more the first with the greatest margin.
        A data frame's columns are matched by name, and others in it are ignored. A vector is one
        row, unless the fit has one column. `offset` is needed if the fit had one.
        """
        predicted = LOSSES[self.description.loss].predicted(self._margins(X, offset))
        if self.classes is None:
            return predicted
        labels = np.array(self.classes)
        if labels.tolist() != list(self.classes):  # NumPy made 0 and "a" into text.
            labels = np.array(self.classes, dtype=object)
        return labels[predicted]

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """For a logistic or multinomial fit: a column of probabilities for each of `classes`."""
        return LOSSES[self.description.loss].probabilities(self._margins(X, offset))

    def _margins(self, X: Any, offset: Any = None) -> Floats:
        margins = to_floats(matched(X, self.names)) @ self.coef.T + self.intercept
        if offset is not None:
            return margins + to_floats(exact_offset(offset, margins.shape))
        if self.description.has_offset:
            raise InputError("offset is missing: the fit had one, so each row of X needs its own")
        return margins

    def save(self, file: document.File, recipe: Any = None) -> None:
        """Write the solution, its problem and a hash of the data as JSON, in one atomic step.

        `recipe` is any JSON value that says how the columns were made. A loaded solution keeps
        its own, unless another is given.
        """
        document.write(file, self, self._recipe if recipe is None else recipe)

    @staticmethod
    def load(file: document.File) -> Solution:
        """Read what `save` wrote. This checks the file, and `verify` proves its claims again."""
        arguments, intact = document.read(file)
        if not intact:
            raise InputError(
                f"{file} was changed after it was saved: its checksum is wrong. "
                "Verify it against the data to see what differs"
            )
        return Solution(**arguments)

    def _entries(self, like: Solution | None = None) -> list[tuple[Any, ...]]:
        """Each column's name, and its coefficient in each row of `coef`."""
        intercept = [("(intercept)", *np.ravel(self.intercept).tolist())]
        columns = zip(self.names, *np.atleast_2d(self.coef).tolist(), strict=True)
        return [*intercept * self.description.intercept, *columns]

    def _blocks(self) -> list[str | Table]:
        rows = self.description.row_names
        two = None if rows else self.classes  # Where each class has a row, the table names them.
        facts = {
            "objective": number(self.objective),
            "lam": None if self.lam is None else number(self.lam),
            "classes": None if two is None else "{} is 0, {} is 1".format(*two),
        }
        return [
            "Solution of\n" + self.description.formula,
            Table(["column", *(rows or ["coef"])], self._entries(), _MOST_ROWS),
            proof_facts(self, "coefficient", **facts),
        ]
