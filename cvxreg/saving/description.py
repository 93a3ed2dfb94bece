"""All of a problem but its data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..model.constraints import Constraint
from ..model.formulation import Formulation
from ..model.terms import Penalty
from .fingerprint import fingerprint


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

    #: "squared" or "logistic".
    loss: str
    intercept: bool
    weighted: bool
    n_rows: int
    #: False where the loss held only a summary of its rows, and the hash is of that.
    has_rows: bool
    names: tuple[str, ...]
    classes: tuple[Any, Any] | None
    penalties: tuple[Penalty, ...]
    constraints: tuple[Constraint, ...]
    _formula: Deferred = field(repr=False)
    _data_hash: Deferred = field(repr=False)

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
            _formula=Deferred(lambda: str(problem)),
            _data_hash=Deferred(lambda: fingerprint(loss)),
        )

    @property
    def formula(self) -> str:
        """The problem in mathematical notation."""
        return str(self._formula)

    @property
    def data_hash(self) -> str:
        return str(self._data_hash)
