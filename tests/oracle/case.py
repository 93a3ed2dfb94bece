"""A regression problem as plain data. Its `repr` is a reproducer."""

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import NamedTuple


class Term(NamedTuple):
    """A regularizer ("l0", "l1" or "l2") with its lam, or with its budget C."""

    kind: str
    value: float | Fraction
    weights: list | None = None
    standardize: bool = False


class Row(NamedTuple):
    """lower ≤ factors·θ ≤ upper. None is no limit."""

    factors: list
    lower: float | Fraction | None
    upper: float | Fraction | None


@dataclass(frozen=True, repr=False)
class Case:
    """The labels of a logistic case are 0 and 1. `bounds` has a (lower, upper) for each column."""

    X: list
    y: list
    logistic: bool = False
    intercept: bool = True
    sample_weight: list | None = None
    penalties: tuple = ()
    budgets: tuple = ()
    zero: tuple = ()
    bounds: tuple = ()
    rows: tuple = ()

    @property
    def n_columns(self):
        return len(self.X[0])

    @property
    def has_l0(self):
        return any(term.kind == "l0" for term in (*self.penalties, *self.budgets))

    def __repr__(self):
        given = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return f"Case({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"
