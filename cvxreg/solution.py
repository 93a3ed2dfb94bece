"""`Solution`: the proved answer to a `Problem` of named terms, which can predict and be saved."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arithmetic.read_only import read_only
from .arithmetic.rounding import Floats
from .display import Displayed, Table, counted, number, proof_facts
from .errors import InputError
from .frozen import Frozen
from .inputs.columns import as_column, design_of, position
from .inputs.dask_data import loaded_together
from .inputs.numbers import exact_offset, to_floats
from .model.formulation import Formulation
from .model.kinds import LOSSES
from .saving import document
from .saving.description import Description
from .saving.files import File
from .saving.matching import matched, matched_targets
from .scoring import Score

_MOST_ROWS = 30


class Multiplier(NamedTuple):
    kind: str
    constraint: str
    multiplier: float


class Solution(Displayed, Frozen):
    """The proved minimizer of a `Problem`, as `Problem.solve` or `Solution.load` returns it.

    It is immutable, and prints as a table. `solution["age"]` is one column's coefficient.

    Attributes
    ----------
    coef : array
        θ, in the units of X. With several classes or targets, it has a row for each.
    intercept : float or array
        b, or 0.0 if the problem has none. With several rows in `coef`, there is one for each.
    objective : float
        The minimum of the loss plus the penalties.
    status : str
        "exact" if every coefficient, the intercept and `lam` are proved to be the floats nearest
        the true values. "bounded" if only `error_bound` is proved, and then `reason` says why.
    error_bound : float
        No coefficient, nor the intercept, is further than this from the true one.
    unique : bool or None
        Whether there is no other minimizer, or None if that is undecided. Of many, this is the one
        whose `coef` has the least norm.
    lam : float or None
        If the problem has just one convex budget, the least λ whose penalty gives the same fit.
    multipliers : tuple
        The Lagrange multipliers of each constraint. They are positive where an upper bound binds,
        and negative where a lower one does.
    names : tuple of str
        The names of the columns.
    classes : tuple or None
        The labels, with class 0 first. It is None for a regression.
    """

    __iter__ = None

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

    def __getitem__(self, column: str | int) -> Any:
        where = "solution[]"
        return self.coef.T[position(as_column(column, where), self.names, where)].tolist()

    @property
    def coef_by_name(self) -> dict[str, Any]:
        """Each column's coefficient; or with several rows in `coef`, its list of them."""
        if len(set(self.names)) < len(self.names):
            raise InputError("several columns have one name; use coef, which goes by position")
        return dict(zip(self.names, self.coef.T.tolist(), strict=True))

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Predict y for new rows, in ordinary floating point.

        Parameters
        ----------
        X : array, sparse matrix, data frame or path
            A frame's columns are matched by name, and others in it are ignored. A vector is one
            row, unless the fit has one column. If the fit's columns were made of a table, X may be
            such a table.
        offset : array, optional
            It is needed if the fit had one.

        Returns
        -------
        array
            The margins m = Xθ + b + offset, or the mean if the loss has a link, or the labels. Of
            two classes it is class 1 where m ≥ 0, and of more the first with the greatest margin.
            A row that the command's `--drop-missing` leaves out gets NaN, or the label None.

        Examples
        --------
        >>> import cvxreg as cr
        >>> cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve().predict([10, 20])
        array([21., 41.])
        """
        margins, is_kept = self._kept_margins(X, offset)
        predicted = LOSSES[self.description.loss].predicted(margins)
        if self.classes is None:
            return _spread(predicted, is_kept, np.nan)
        labels = np.array(self.classes)
        if labels.tolist() != list(self.classes):  # NumPy made 0 and "a" into text.
            labels = np.array(self.classes, dtype=object)
        return _spread(labels[predicted], is_kept, None)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """Give each class's probability for new rows, after a logistic or multinomial fit.

        Parameters
        ----------
        X, offset
            As for `predict`.

        Returns
        -------
        array
            It has a column for each of `classes`.

        Examples
        --------
        >>> import cvxreg as cr
        >>> fit = cr.Problem(cr.LogisticLoss([0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 1])).solve()
        >>> fit.predict_proba([1])
        array([[0.25, 0.75]])
        """
        margins, is_kept = self._kept_margins(X, offset)
        return _spread(LOSSES[self.description.loss].probabilities(margins), is_kept, np.nan)

    def score(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, offset: Any = None
    ) -> Score:
        """Measure how well the fit predicts some rows.

        Parameters
        ----------
        X, offset
            As for `predict`.
        y, sample_weight : array, optional
            The true targets, and each row's weight. A fit that the command saved finds them in X.

        Returns
        -------
        Score
            Its `error` is the mean loss. It also has `r_squared` or `accuracy`.

        Examples
        --------
        >>> import cvxreg as cr
        >>> fit = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve()
        >>> fit.score([3, 4], [7, 11]).error
        2.0
        """
        X, y, sample_weight, offset = loaded_together(
            X=X, y=y, sample_weight=sample_weight, offset=offset
        )
        given, _ = self._lined_up(X, y=y, sample_weight=sample_weight, offset=offset)
        self._require_offset(given["offset"])
        loss, count = self.description.loss_on(**given), self.description.layout.n_rows
        if loss.layout.n_rows != count:
            raise InputError(f"y has {counted(loss.layout.n_rows, 'column')}; the fit had {count}")
        return Score.of(loss, self.coef, self.intercept)

    def _margins(self, X: Any, offset: Any = None) -> Floats:
        return _spread(*self._kept_margins(X, offset), np.nan)

    def _kept_margins(self, X: Any, offset: Any) -> tuple[Floats, Any]:
        X, offset = loaded_together(X=X, offset=offset)
        given, is_kept = self._lined_up(X, offset=offset)
        margins = to_floats(given["X"]) @ self.coef.T + self.intercept
        return self._offset_by(margins, given["offset"]), is_kept

    def _offset_by(self, margins: Floats, offset: Any) -> Floats:
        self._require_offset(offset)
        return (
            margins if offset is None else margins + to_floats(exact_offset(offset, margins.shape))
        )

    def _require_offset(self, offset: Any) -> None:
        if offset is None and self.description.has_offset:
            raise InputError("offset is missing: the fit had one, so each row of X needs its own")

    @cached_property
    def _design(self) -> Any:
        """How the columns were made of a table, if that is known."""
        if self._recipe is not None:
            from .saving.recipe import design_from_json  # Only such fits wait for Arrow.

            with suppress(InputError):  # A user's own recipe may hold anything.
                return design_from_json(self._recipe)
        return design_of(self.names)

    @property
    def _names_its_columns(self) -> bool:
        """Whether a table alone gives y, the weights and the offset too."""
        return hasattr(self._design, "target")

    def _lined_up(self, X: Any, **given: Any) -> tuple[dict[str, Any], Any]:
        """The arguments, with the fit's columns in X; and which rows they hold, or None for all."""
        is_kept = None
        if self._design is not None:
            from .saving.new_data import rows_of

            if rows := rows_of(self._design, self.names, X, given):
                given, is_kept = rows
                X = self._design.select(given["X"], self.names)
        if self.classes is None and self.description.row_names and "y" in given:
            given["y"] = matched_targets(given["y"], self.description.row_names)
        return given | {"X": matched(X, self.names)}, is_kept

    def save(self, file: File, recipe: Any = None) -> None:
        """Write the solution, its problem and a hash of the data to a JSON file.

        Parameters
        ----------
        file : path
            It is replaced in one step, or left as it was.
        recipe : JSON value, optional
            Your record of how the columns were made. By default it is a loaded solution's own, or
            the way in which they were made of a table.

        Examples
        --------
        >>> import cvxreg as cr
        >>> cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve().save("fit.json")
        >>> cr.Solution.load("fit.json").coef
        array([2.])
        """
        recipe = self._recipe if recipe is None else recipe
        if recipe is None and self._design is not None:
            recipe = self._design.to_json()
        document.write(file, self, recipe)

    @staticmethod
    def load(file: File) -> Solution:
        """Read what `save` wrote. This refuses a damaged file, and `verify` proves it again.

        Parameters
        ----------
        file : path
            A solution saved by this release or an earlier one.

        Examples
        --------
        >>> import cvxreg as cr
        >>> cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve().save("fit.json")
        >>> cr.Solution.load("fit.json").intercept
        1.0
        """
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

    def _multipliers(self) -> Iterator[Multiplier]:
        """One for each budget, each row of a Linear, each zero, and each bound that binds."""
        rows = [f" for {name}" for name in self.description.row_names]
        for constraint, values in zip(self.description.constraints, self.multipliers, strict=True):
            parts = zip(rows, values, strict=True) if np.ndim(values) > 1 else [("", values)]
            for row, own in () if values is None else parts:
                for text, value in constraint.itemized(own, self.names):
                    yield Multiplier(constraint.kind, text + row, float(value))

    def _blocks(self, for_command: bool = False) -> list[str | Table]:
        """The command prints every row, the positions that its flags take, and the multipliers."""
        fitted, most = self.description, None if for_command else _MOST_ROWS
        header, rows = ["column", *(fitted.row_names or ["coefficient"])], self._entries()
        if for_command:
            places = [*[None] * fitted.intercept, *range(len(self.names))]
            header, rows = ["", *header], [(j, *row) for j, row in zip(places, rows, strict=True)]
        forces = [each[1:] for each in self._multipliers()] if for_command else []
        # Where each class has a row, the table names them.
        two = None if fitted.row_names or for_command else self.classes
        facts = {
            "objective": number(self.objective),
            "λ" if for_command else "lam": None if self.lam is None else number(self.lam),
            "classes": None if two is None else "{} is 0, {} is 1".format(*two),
        }
        rule = "the least norm"
        if not all(r.is_convex for r in fitted.regularizers):
            rule = "the fewest non-zeros, then the first columns, then the least norm"
        return [
            ("" if for_command else "Solution of\n") + fitted.formula,
            Table(header, rows, most),
            *([Table(["constraint", "multiplier"], forces)] if forces else []),
            proof_facts(self, "coefficients", rule, **facts),
        ]


def _spread(values: Any, is_kept: Any, gap: Any) -> Any:
    """With `gap` in the rows that were dropped."""
    if is_kept is None or is_kept.all():
        return values
    whole = np.full((len(is_kept), *values.shape[1:]), gap)
    whole[is_kept] = values
    return whole
