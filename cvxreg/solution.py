"""A proved answer."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy.special import expit

from .arithmetic.rounding import Floats
from .display import Displayed, Table, number, proof_facts
from .errors import InputError
from .model.formulation import Formulation
from .model.frozen import Frozen, read_only
from .model.inputs import to_floats
from .saving import document
from .saving.description import Description
from .saving.matching import matched

_MOST_ROWS = 30


class Solution(Displayed, Frozen):
    """The minimizer of a `Problem`. Only a proof makes one.

    Attributes:
        coef: θ, in the units of X.
        intercept: b, or 0.0 if the problem has none.
        objective: The minimum: the loss plus the penalties.
        status: "exact" if every coefficient, the intercept and `lam` are proved to be the floats
            nearest the true values. "bounded" if only `error_bound` is proved; `reason` says why.
        error_bound: No coefficient, nor the intercept, is further than this from the true one.
        unique: Whether there is no other minimizer; None if neither is proved. Of many, this is
            the one whose `coef` has least norm.
        lam: The least multiplier of the problem's convex budget, or None unless it has just one.
        multipliers: One entry for each constraint, positive where an upper limit binds and
            negative where a lower one does.
        names: The names of the columns.
        classes: The two labels, class 0 first; None for a regression.
    """

    def __init__(
        self,
        *,
        coef: Floats,
        intercept: float,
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

    def predict(self, X: Any) -> Any:
        """Xθ + b; or for a classification the labels, with class 1 where p ≥ 0.5.

        A data frame's columns are matched by name, and others in it are ignored. A vector is one
        row, unless the fit has one column.
        """
        margins = self._margins(X)
        if self.classes is None:
            return margins
        labels = np.array(self.classes)
        if labels.tolist() != list(self.classes):  # NumPy made 0 and "a" into text.
            labels = np.array(self.classes, dtype=object)
        return labels[(margins >= 0).astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the two `classes`, in two columns."""
        if self.classes is None:
            raise InputError("predict_proba needs a logistic fit; use predict")
        margins = self._margins(X)
        return np.column_stack([expit(-margins), expit(margins)])

    def _margins(self, X: Any) -> Floats:
        return to_floats(matched(X, self.names)) @ self.coef + self.intercept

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

    def _entries(self, like: Solution | None = None) -> list[tuple[str, float]]:
        intercept = [("(intercept)", self.intercept)] if self.description.intercept else []
        return [*intercept, *zip(self.names, self.coef.tolist(), strict=True)]

    def _blocks(self) -> list[str | Table]:
        facts = {
            "objective": number(self.objective),
            "lam": None if self.lam is None else number(self.lam),
            "classes": self.classes and "{} is 0, {} is 1".format(*self.classes),
        }
        return [
            "Solution of\n" + self.description.formula,
            Table(["column", "coef"], self._entries(), _MOST_ROWS),
            proof_facts(self, "coefficient", **facts),
        ]
