"""The data of a convention: an elastic net, in a library's own names and units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
from flint import fmpq

from ...arithmetic.rounding import ONE, rational
from ...errors import InputError
from ...model.kinds import LOSSES, loss_name
from ...model.losses.base import Loss
from .fit import Parameters

#: What one unit of a library's L1 and L2 terms is worth in ours.
Units = tuple[fmpq, fmpq]

_NAMES = (*LOSSES, "squared-hinge")
TAKES = ("sample_weight", "offset", "targets")
_REDUCTIONS = ("mean", "sum", "rows")


class Unrepresentable(InputError, NotImplementedError):
    """The library has no parameters for this problem, so `validate` skips the case."""


@dataclass(frozen=True)
class Declaration:
    """The fields of a `Convention`, whose docstring describes those that have no comment here.

    The fields that end in `_key` name the library's parameters. Lists of names are separated by
    spaces.
    """

    name: str
    #: The losses that it fits; or a mapping from each to the values of `family_key` that select it.
    losses: str | Mapping[str, tuple[Any, ...]]
    #: Among these, `positive` means θ ≥ 0.
    defaults: Mapping[str, Any]
    ignored: str = ""
    _: KW_ONLY
    reduction: str = "mean"
    factors: Mapping[str, float] = field(default_factory=lambda: {"squared": 0.5, "huber": 0.5})
    l2_factor: float = 0.5
    strength_key: str | None = "alpha"
    ratio: str | int = "l1_ratio"
    intercept: str | bool = "fit_intercept"
    family_key: str | None = None
    #: Its names for the arguments of our losses, such as `threshold`.
    loss_keys: Mapping[str, str] = field(default_factory=dict)
    weights_key: str | None = None
    #: With this, the L1 term is Σ w_g‖θ_g‖₂.
    groups_key: str | None = None
    standardize_key: str | None = None
    bounds_keys: tuple[str, str] | None = None
    #: Which of "sample_weight", "offset" and several "targets" it can be given.
    takes: str = "sample_weight"
    #: Whether |θⱼ| stands for the norm of column j's coefficients over the targets.
    multi_task: bool = False
    #: Whether it fits three classes or more by setting each against the rest.
    one_vs_rest: bool = False
    #: Parameters that we can represent only at these values.
    required: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    #: Parameters that are always written, since the library's defaults are not what we mean.
    written: Mapping[str, Any] = field(default_factory=dict)
    #: Parameters that the library accepts only if they are positive and finite.
    strictly_positive: str = ""
    #: Parameters that the fit chooses, each with the attribute that holds the choice.
    chosen: Mapping[str, str] = field(default_factory=dict)
    #: A known limit to its accuracy, for the report of a failure.
    caveat: str = ""

    def __post_init__(self) -> None:
        for noun, names, known in (
            ("loss", self.selectors, _NAMES),
            ("reduction", [self.reduction], _REDUCTIONS),
            ("input", self.takes.split(), TAKES),
        ):
            for name in set(names) - set(known):
                raise InputError(f"there is no {noun} {name!r}; there are {', '.join(known)}")
        keys = [self.strength_key, self.ratio, self.intercept, self.family_key, self.weights_key]
        keys += [self.groups_key, self.standardize_key, *(self.bounds_keys or ())]
        for key in (*keys, *self.loss_keys.values()):
            if isinstance(key, str) and key not in self.defaults:
                raise InputError(f"{self.name} reads the parameter {key!r}; put it in defaults")

    def tuned(self, name: str, ignored: str, **chosen: str) -> Self:
        """An estimator that chooses some of this one's parameters, and then fits as it does."""
        return replace(self, name=name, ignored=f"{self.ignored} {ignored}", chosen=chosen)

    @property
    def selectors(self) -> Mapping[str, tuple[Any, ...]]:
        return (
            dict.fromkeys(self.losses.split(), ()) if isinstance(self.losses, str) else self.losses
        )

    def units(self, loss: Loss, settings: Parameters) -> Units:
        divisors = {"mean": loss.total_weight, "sum": ONE, "rows": fmpq(loss.n_rows)}
        theirs = rational(self.factors.get(loss_name(loss), 1)) / divisors[self.reduction]
        first = (1 / loss.total_weight if loss.is_mean else ONE) / theirs
        return first, first * rational(self.l2_factor)

    def refuse_setting(self, key: str, value: Any) -> NoReturn:
        raise InputError(f"cannot represent {self.name}'s {key}={value!r:.60}")

    def is_multi_task(self, settings: Parameters) -> bool:
        return self.multi_task

    def not_taken(self, loss: Loss) -> list[str]:
        given = zip(TAKES, (loss.is_weighted, loss.has_offset, loss.target_names), strict=True)
        return [name for name, is_given in given if is_given and name not in self.takes]

    def refuse(self, feature: str) -> NoReturn:
        raise Unrepresentable(f"{self.name} cannot represent {feature}")


def is_same(value: Any, constant: Any) -> bool:
    """Equality that an array cannot upset."""
    return value is constant or (np.isscalar(value) and bool(value == constant))
