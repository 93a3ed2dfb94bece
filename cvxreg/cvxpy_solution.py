"""The proved answer to a `cvxpy.Problem`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from .arithmetic.read_only import read_only
from .arithmetic.rounding import Floats
from .display import Displayed, Table, number, proof_facts
from .errors import InputError
from .frozen import Frozen


class Result(Displayed, Frozen):
    """What `solve` proved of a CVXPY problem. `result[variable]` is that variable's value.

    Attributes
    ----------
    status : str
        "exact" if every entry of every variable is proved to be the float nearest its true value.
        "bounded" if only `error_bound` is proved, and then `reason` says why.
    objective : float
        The optimal value.
    unique : bool or None
        Whether there is no other optimal point, or None if that is undecided. Of many, this is the
        one of least Euclidean norm.
    error_bound : float
        No entry is further than this from its true value.
    """

    def __init__(
        self,
        variables: Sequence[cp.Variable],
        values: Floats,
        *,
        objective: float,
        status: str,
        error_bound: float,
        reason: str | None,
        unique: bool | None,
    ) -> None:
        self.objective, self.status, self.error_bound = objective, status, error_bound
        self.reason, self.unique = reason, unique
        self._variables, self._values = tuple(variables), values

    def __getitem__(self, variable: cp.Variable) -> Any:
        """An array of the variable's shape, or a float for a scalar."""
        first = 0
        for own in self._variables:
            if isinstance(variable, cp.Variable) and own.id == variable.id:
                values = self._values[first : first + own.size].reshape(own.shape)
                return read_only(values) if own.shape else float(values)
            first += own.size
        names = ", ".join(own.name() for own in self._variables)
        raise InputError(f"{variable!s:.60} is not one of the problem's variables: {names}")

    __iter__ = None  # Python would otherwise try to index it with 0, 1, 2, ….

    def _entries(self, like: Result | None = None) -> list[tuple[str, float]]:
        """Each name and value; in the order of another result for the same variables, if given."""
        variables = (like or self)._variables
        values = [x for variable in variables for x in np.ravel(self[variable]).tolist()]
        return list(zip(entry_names(variables), values, strict=True))

    def _blocks(self) -> list[str | Table]:
        facts = proof_facts(self, "entries", objective=number(self.objective))
        return [Table(["variable", "value"], self._entries(), most=30), facts]


def entry_names(variables: Sequence[cp.Variable]) -> list[str]:
    """In the reader's order: theta[0], theta[1], b."""
    return [
        variable.name() + (f"[{', '.join(map(str, index))}]" if index else "")
        for variable in variables
        for index in np.ndindex(variable.shape)
    ]
