"""All of a problem but its data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..model.constraints import Budget, Constraint
from ..model.formulation import Formulation
from ..model.kinds import LOSSES
from ..model.layout import Layout
from ..model.losses.base import Loss
from ..model.terms import Penalty
from ..model.variables import Measure
from .fingerprint import column_hashes, fingerprint


class Deferred:
    """Text that is worked out when first read. A pickle holds the text, and not its source."""

    def __init__(self, source: str | Callable[[], str]) -> None:
        self._source = source

    def __str__(self) -> str:
        source = self._source
        self._source = text = source if isinstance(source, str) else source()
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (str(self),)


@dataclass(frozen=True, eq=False)
class Description:
    """With the data, this gives the problem again."""

    #: The loss's `kind`.
    loss: str
    intercept: bool
    weighted: bool
    n_rows: int
    #: False where the loss held only a summary of its rows, and the hash is of that.
    has_rows: bool
    names: tuple[str, ...]
    classes: tuple[Any, ...] | None
    penalties: tuple[Penalty, ...]
    constraints: tuple[Constraint, ...]
    _formula: Deferred = field(repr=False)
    _data_hash: Deferred = field(repr=False)
    #: The loss's `parameters`, as pairs.
    parameters: tuple[tuple[str, Any], ...] = ()
    has_offset: bool = False
    #: The class or target of each row of `coef`, if it has several.
    row_names: tuple[str, ...] = ()
    _column_hashes: Deferred | str = field(default="", repr=False)
    _deviations: Deferred | str = field(default="", repr=False)

    @staticmethod
    def of(problem: Formulation) -> Description:
        loss = problem.loss
        return Description(
            loss=loss.kind,
            intercept=loss.intercept,
            weighted=loss.is_weighted,
            n_rows=loss.n_rows,
            has_rows=loss.has_rows,
            names=loss.names,
            classes=loss.classes,
            penalties=problem.penalties,
            constraints=problem.constraints,
            _formula=Deferred(lambda: problem.formula()),
            _data_hash=Deferred(lambda: fingerprint(loss)),
            parameters=tuple(loss.parameters.items()),
            has_offset=loss.has_offset,
            row_names=loss.layout.row_names,
            _column_hashes=Deferred(lambda: " ".join(column_hashes(loss, loss.layout))),
            _deviations=Deferred(lambda: " ".join(map(repr, deviations(problem)))),
        )

    def with_penalties(
        self, penalties: tuple[Penalty, ...], problem: Callable[[], Formulation]
    ) -> Description:
        """For the same terms at other λ. That problem is made only if its formula is read."""
        return replace(self, penalties=penalties, _formula=Deferred(lambda: problem().formula()))

    @property
    def layout(self) -> Layout:
        return Layout(self.names, self.intercept, self.row_names)

    @property
    def gives_probabilities(self) -> bool:
        return LOSSES[self.loss].gives_probabilities

    @property
    def regularizers(self) -> list[Measure]:
        budgets = [each.regularizer for each in self.constraints if isinstance(each, Budget)]
        return [*(each.regularizer for each in self.penalties), *budgets]

    def loss_on(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Loss:
        """The loss that was fitted, on data whose columns are lined up with the fit's."""
        settings = dict(self.parameters)
        if len(set(self.classes or ())) > 1:  # A fit to one class alone has that label twice.
            settings["classes"] = self.classes
        return LOSSES[self.loss](
            X,
            y,
            intercept=self.intercept,
            sample_weight=sample_weight,
            offset=offset,
            names=self.names,
            **settings,
        )

    @property
    def formula(self) -> str:
        """The problem in mathematical notation."""
        return str(self._formula)

    @property
    def data_hash(self) -> str:
        return str(self._data_hash)

    @property
    def column_hashes(self) -> list[str]:
        """For each column of X and then of y. There are none in what an earlier release stored."""
        return str(self._column_hashes).split()

    @property
    def deviations(self) -> list[float]:
        """As `deviations` gives them. There are none in what an earlier release stored."""
        return list(map(float, str(self._deviations).split()))


def deviations(problem: Formulation) -> list[float]:
    """The columns' standard deviations, if a regularizer measures the coefficients in them."""
    is_standardized = any(getattr(r, "standardize", False) for r in problem.regularizers)
    return problem.loss.standard_deviations.tolist() if is_standardized else []
