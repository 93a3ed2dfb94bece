"""What every regularizer has. It holds neither λ nor C: `lam * r` and `r <= C` do."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from typing import Any, NoReturn

import cvxpy as cp
from flint import fmpq

from ...arithmetic.rounding import ONE
from ...errors import InputError
from ...frozen import Frozen
from ...inputs.columns import PerColumn
from ...inputs.numbers import flag
from ..constraints import Budget
from ..losses.base import Loss
from ..terms import Penalty
from ..variables import Variables, total
from .operator import Operator


class _Kind(ABCMeta):
    """Names the slip of using a class, such as `L1`, in place of `L1()`."""

    def __mul__(cls, other: Any) -> NoReturn:
        raise InputError(f"{cls.__name__} is a class; call it, as in {cls.__name__}()")

    __rmul__ = __add__ = __radd__ = __le__ = __mul__


class Regularizer(Frozen, metaclass=_Kind):
    """A measure r(θ) of the size of the coefficients. Equal arguments give equal regularizers."""

    __array_ufunc__ = None  # So that NumPy scalars leave the operators to us.

    #: The name on the command line and in saved files.
    kind: str
    is_convex = True

    @abstractmethod
    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        """r(θ) in CVXPY."""

    @abstractmethod
    def formula(self) -> str:
        """r(θ) in mathematical notation."""

    def arguments(self) -> dict[str, Any]:
        """The constructor arguments that differ from the defaults."""
        return {}

    def __mul__(self, lam: Any) -> Penalty:
        return Penalty(lam, self)

    __rmul__ = __mul__

    def as_penalty(self) -> Penalty:
        return Penalty(1, self)

    def __add__(self, other: Any) -> Any:
        return self.as_penalty() + other

    def __le__(self, C: Any) -> Budget:
        return Budget(self, C)

    def __ge__(self, other: Any) -> Any:
        raise InputError(f"a budget is written {self!r} <= C")

    __lt__ = __gt__ = __ge__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.arguments() == other.arguments()

    def __hash__(self) -> int:
        return hash(self.kind)

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments().items())
        return f"{type(self).__name__}({given})"


class ConvexRegularizer(Regularizer):
    """A weighted sum over the coefficients, or a sum over the entries of Dθ. Its rows add up."""

    def __init__(
        self, weights: Any = None, standardize: bool = False, *, operator: Any = None
    ) -> None:
        self._weights = None if weights is None else PerColumn(weights, "weights", signed=False)
        self.standardize = flag(standardize, "standardize")
        is_made = operator is None or isinstance(operator, Operator)
        self.operator: Operator | None = operator if is_made else Operator(operator)
        if operator is not None and (weights is not None or standardize):
            raise InputError("operator takes no weights or standardize; scale the matrix instead")

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        return total(self._of_row(row, loss) for row in variables.rows)

    @abstractmethod
    def _of_row(self, variables: Variables, loss: Loss) -> cp.Expression:
        """r(θ) for a vector θ."""

    @property
    def weights(self) -> Any:
        return None if self._weights is None else self._weights.given

    def arguments(self) -> dict[str, Any]:
        weights = {} if self._weights is None else {"weights": self.weights}
        operator = {} if self.operator is None else {"operator": self.operator}
        return weights | ({"standardize": True} if self.standardize else {}) | operator

    def given_weights(self, loss: Loss) -> list[fmpq]:
        """The weight of each column, before any standardizing."""
        if self._weights is None:
            return [ONE] * loss.n_columns
        return self._weights.resolve(loss.names, ONE)

    def _weight_symbol(self) -> str:
        return "" if self._weights is None else "wⱼ"
