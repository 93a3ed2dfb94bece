"""Regularizers in fixed proportions, such as the elastic net, as one regularizer."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...errors import InputError
from ...frozen import Frozen
from ...inputs.numbers import show
from ..constraints import Budget
from ..losses.base import Loss
from ..terms import Penalties
from ..variables import Variables, total


class Mix(Frozen):
    """Σₖ aₖ·rₖ(θ). λ times it is the ordinary penalties λaₖ·rₖ, with each product exact."""

    kind = "mix"
    is_convex = True

    def __init__(self, parts: Penalties) -> None:
        self.parts = tuple(part for part in parts.penalties if part.exact_lam)
        for part in self.parts:
            if not part.regularizer.is_convex:
                raise InputError(
                    f"r mixes {part.regularizer!r} with others; a mix takes convex regularizers"
                )
        self.standardize = bool(self.parts) and all(
            getattr(part.regularizer, "standardize", False) for part in self.parts
        )

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        terms = [
            variables.number(part.exact_lam) * part.regularizer.expression(variables, loss)
            for part in self.parts
        ]
        return total(terms or [cp.Constant(0)])

    def formula(self) -> str:
        terms = (f"{show(part.exact_lam)}·{part.regularizer.formula()}" for part in self.parts)
        return " + ".join(terms) or "0"

    def arguments(self) -> dict[str, Any]:
        return {"parts": [(part.lam, part.regularizer) for part in self.parts]}

    def __mul__(self, lam: Any) -> Penalties:
        return Penalties(self.parts) * lam

    __rmul__ = __mul__

    def __le__(self, C: Any) -> Budget:
        return Budget(self, C)

    def __repr__(self) -> str:
        return f"({Penalties(self.parts)!r})"


#: Its penalty adds nothing to a problem.
NO_REGULARIZER = Mix(Penalties(()))
