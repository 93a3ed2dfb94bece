"""The algebra that users write: loss + lam * r."""

from __future__ import annotations

from typing import Any

from ..errors import InputError
from ..frozen import Frozen
from ..inputs.numbers import non_negative, plain, show
from .variables import Measure


class Penalties(Frozen):
    """A sum of penalties, each lam * r."""

    __array_ufunc__ = None  # So that NumPy scalars leave the operators to us.

    def __init__(self, penalties: tuple[Penalty, ...]) -> None:
        self.penalties = penalties

    def __add__(self, other: Any) -> Any:
        if hasattr(other, "as_penalty"):
            other = 1 * other
        if not isinstance(other, Penalties):
            return NotImplemented
        return Penalties(self.penalties + other.penalties)

    def __radd__(self, other: Any) -> Any:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # For sum().

    def __mul__(self, factor: Any) -> Penalties:
        number = non_negative(factor, "lam")
        scaled = tuple(Penalty(p.exact_lam * number, p.regularizer) for p in self.penalties)
        return scaled[0] if len(scaled) == 1 else Penalties(scaled)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return " + ".join(f"{show(p.exact_lam)} * {p.regularizer!r}" for p in self.penalties)


class Penalty(Penalties):
    """lam * r."""

    def __init__(self, lam: Any, regularizer: Measure) -> None:
        self.exact_lam = non_negative(lam, "lam")
        self.lam = plain(self.exact_lam)
        self.regularizer = regularizer
        super().__init__((self,))


class Objective(Frozen):
    """A loss and its penalties."""

    def __init__(self, loss: Any, penalties: tuple[Penalty, ...]) -> None:
        self.loss = loss
        self.penalties = penalties

    def __add__(self, other: Any) -> Objective:
        if hasattr(other, "as_penalty"):
            other = 1 * other
        if not isinstance(other, Penalties):
            raise InputError(
                f"only a penalty, such as 0.1 * L2(), can be added to a loss, not {other!r}; "
                "constraints go in Problem's second argument"
            )
        return Objective(self.loss, self.penalties + other.penalties)

    __radd__ = __add__

    def __repr__(self) -> str:
        return " + ".join(map(repr, (self.loss, *self.penalties)))
