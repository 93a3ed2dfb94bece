"""Everything that cvxreg raises on purpose."""

from __future__ import annotations

from typing import Any


class CvxregError(Exception):
    """The base class of cvxreg's errors."""


class InputError(CvxregError, ValueError):
    """An argument or a file is not usable. The message names it, and the place in it."""


class InfeasibleError(CvxregError):
    """Proved: no coefficients satisfy all the constraints.

    `constraints` holds those that clash. Where one is a budget, `least_budget` is the least
    float that would end the clash.
    """

    def __init__(
        self, message: str, constraints: tuple[Any, ...] = (), least_budget: float | None = None
    ) -> None:
        super().__init__(message)
        self.constraints = constraints
        self.least_budget = least_budget


class NoMinimizerError(CvxregError, ValueError):
    """Proved: the objective keeps falling as the coefficients grow without bound."""


class NotCertifiedError(CvxregError):
    """No answer could be proved.

    `coef` and `intercept` are the best candidate, unproved, or None if there was none. After an
    L0 search, `support` is the best subset, and the true minimum is at most `gap` below its
    objective.
    """

    def __init__(
        self,
        message: str,
        coef: Any = None,
        intercept: float | None = None,
        support: tuple[int, ...] | None = None,
        gap: float | None = None,
    ) -> None:
        super().__init__(message)
        self.coef = coef
        self.intercept = intercept
        self.support = support
        self.gap = gap
