"""The group lasso's norm, Σ w_g·‖θ_g‖₂."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from ...arithmetic.rounding import ONE
from ...arithmetic.surds import square_roots
from ...errors import InputError
from ...inputs.columns import PerColumn, as_columns, as_mapping, positions
from ...inputs.numbers import flag, raw_array
from ..losses.base import Loss
from ..variables import Variables
from .base import Regularizer
from .four_squares import four_squares

#: The entries of a vector under a norm. Each is a place in the flat `coef`, and its factor.
Entries = list[tuple[int, fmpq]]


class GroupNorm(Regularizer):
    """The sum of the groups' Euclidean norms, Σ w_g·‖θ_g‖₂, which keeps or drops each group whole.

    Parameters
    ----------
    groups : list of lists of columns
        They may not overlap, and a column in none is unpenalized. With several rows in `coef`, a
        group spans them.
    weights : number, list of numbers or "size", optional
        The w_g, which are 1 by default. With "size", each is exactly the square root of the number
        of columns in its group.
    standardize : bool, default False
        Whether θⱼ is measured in column j's standard deviation sⱼ, so that sⱼ·θⱼ stands for it.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [3, 4, 1], intercept=False)
    >>> cr.Problem(loss + 5 * cr.GroupNorm([[0, 1], [2]])).solve().coef
    array([1.5, 2. , 0. ])
    """

    kind = "group"

    def __init__(self, groups: Any, weights: Any = None, *, standardize: bool = False) -> None:
        if isinstance(groups, str | Mapping | set) or not isinstance(groups, Iterable):
            raise InputError(f"groups must be lists of columns, like [[0, 1], [2]], not {groups!r}")
        self.groups = tuple(_group(group, f"groups[{g}]") for g, group in enumerate(groups))
        if not self.groups:
            raise InputError("groups is empty")
        self.standardize = flag(standardize, "standardize")
        self._by_size = isinstance(weights, str) and weights == "size"
        weights = None if self._by_size else weights
        if (
            isinstance(weights, str)
            or as_mapping(weights) is not None
            or raw_array(weights, "weights").shape not in ((), (len(self.groups),))
        ):
            raise InputError(
                "weights must be 'size', a number, or a list of one for each of the "
                f"{len(self.groups)} groups"
            )
        self._weights = None if weights is None else PerColumn(weights, "weights", signed=False)

    @property
    def weights(self) -> Any:
        if self._by_size:
            return "size"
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

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        groups, coef = self.positions(loss.names), cp.vec(variables.coef, order="C")
        variances = loss.variances if self.standardize else [ONE] * loss.n_columns
        # A square root may scale a whole norm, so each group's greatest variance is taken out. The
        # entries under a norm must be rational, so √v·θ becomes entries a·θ with Σ a² = v.
        scales = [max(variances[j] for j in group) for group in groups]
        vectors = [
            [
                (place, factor)
                for j in group
                for factor in four_squares(variances[j] / scale if scale else ONE)
                for place in loss.layout.places(j)
            ]
            for group, scale in zip(groups, scales, strict=True)
        ]
        # One node for all the vectors of a length is much quicker to build and to read.
        order = sorted(range(len(groups)), key=lambda g: len(vectors[g]))
        runs = groupby((vectors[g] for g in order), len)
        norms = cp.hstack([_norms(list(run), coef, variables) for _, run in runs])
        if self.weights is None and not self.standardize:
            return cp.sum(norms)
        given = (self._weights or PerColumn(1, "weights")).resolve([""] * len(groups), ONE)
        roots = square_roots([scales[g] * (len(groups[g]) if self._by_size else 1) for g in order])
        weights = [root * given[g] for root, g in zip(roots, order, strict=True)]
        return variables.vector(weights) @ norms

    def formula(self) -> str:
        weight = "√|g|·" if self._by_size else "" if self._weights is None else "w_g"
        return f"Σ {weight}‖{'(sθ)' if self.standardize else 'θ'}_g‖₂"

    def arguments(self) -> dict[str, Any]:
        weights = {} if self.weights is None else {"weights": self.weights}
        standardize = {"standardize": True} if self.standardize else {}
        return {"groups": [list(group) for group in self.groups]} | weights | standardize


def _norms(vectors: list[Entries], coef: cp.Expression, variables: Variables) -> cp.Expression:
    """The norms of vectors of one length."""
    table = coef[np.array([[place for place, _ in entries] for entries in vectors])]
    factors = [factor for entries in vectors for _, factor in entries]
    if set(factors) != {ONE}:
        table = cp.multiply(cp.reshape(variables.vector(factors), table.shape, order="C"), table)
    return cp.norm(table, 2, axis=1)


def _group(given: Any, where: str) -> tuple[int | str, ...]:
    # A flat list could as well be a label for each column, as other libraries take it.
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{where} is {given!r}; each group is a list of columns, as in [0, 1]")
    if not (columns := as_columns(given, where)):
        raise InputError(f"{where} is empty")
    return columns
