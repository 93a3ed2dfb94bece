"""The group lasso's norm, Σ w_g·‖θ_g‖₂."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import ONE
from ...errors import InputError
from ..columns import PerColumn, as_columns, as_mapping, positions
from ..inputs import raw_array
from ..variables import Columns, Variables
from .base import Regularizer


class GroupNorm(Regularizer):
    """Σ w_g·‖θ_g‖₂, over lists of columns. With several rows in `coef`, a group spans them.

    Groups may not overlap, and a column in none is unpenalized. `weights` is a number or one for
    each group, and 1 by default.
    """

    kind = "group"

    def __init__(self, groups: Any, weights: Any = None) -> None:
        if isinstance(groups, str | Mapping | set) or not isinstance(groups, Iterable):
            raise InputError(f"groups must be lists of columns, like [[0, 1], [2]], not {groups!r}")
        self.groups = tuple(_group(group, f"groups[{g}]") for g, group in enumerate(groups))
        if not self.groups:
            raise InputError("groups is empty")
        if as_mapping(weights) is not None or (
            raw_array(weights, "weights").shape not in ((), (len(self.groups),))
        ):
            raise InputError(
                f"weights must be a number, or a list of one for each of the {len(self.groups)} "
                "groups"
            )
        self._weights = None if weights is None else PerColumn(weights, "weights", signed=False)

    @property
    def weights(self) -> Any:
        return None if self._weights is None else self._weights.given

    def positions(self, names: Sequence[str]) -> list[list[int]]:
        found: list[list[int]] = []
        owners: dict[int, int] = {}
        for g, group in enumerate(self.groups):
            found.append(positions(group, names, f"groups[{g}]"))
            for j in found[g]:
                if j in owners:
                    raise InputError(
                        f"groups[{g}] has the column {names[j]!r}, which is already in "
                        f"groups[{owners[j]}]; groups may not overlap"
                    )
                owners[j] = g
        return found

    def expression(self, variables: Variables, loss: Columns) -> cp.Expression:
        groups, entries = self.positions(loss.names), cp.vec(variables.coef, order="C")
        places = [[k for j in group for k in loss.layout.places(j)] for group in groups]
        # One node for all the groups of a size is much quicker to build and to read.
        order = sorted(range(len(places)), key=lambda g: len(places[g]))
        tables = (np.array(list(same)) for _, same in groupby((places[g] for g in order), len))
        norms = cp.hstack([cp.norm(entries[table], 2, axis=1) for table in tables])
        if self._weights is None:
            return cp.sum(norms)
        weights = self._weights.resolve([""] * len(groups), ONE)
        return variables.vector([weights[g] for g in order]) @ norms

    def formula(self) -> str:
        return "Σ ‖θ_g‖₂" if self._weights is None else "Σ w_g‖θ_g‖₂"

    def arguments(self) -> dict[str, Any]:
        weights = {} if self._weights is None else {"weights": self.weights}
        return {"groups": [list(group) for group in self.groups]} | weights


def _group(given: Any, where: str) -> tuple[int | str, ...]:
    # A flat list could as well be a label for each column, as other libraries take it.
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{where} is {given!r}; each group is a list of columns, as in [0, 1]")
    if not (columns := as_columns(given, where)):
        raise InputError(f"{where} is empty")
    return columns
