"""The problem that another library solves, from its name and one strength in its own units."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..display import note
from ..errors import InputError
from ..model.losses.base import Loss
from ..problem import Problem
from .conventions.choosing import choose


def translated(
    library: str,
    loss: Loss,
    strengths: Mapping[str, Any],
    given: Mapping[str, Any],
    standardize: bool,
) -> Problem:
    """`strengths` is by the kind of regularizer, and `given` has the library's other parameters."""
    if len(strengths) > 1:
        raise InputError(
            "a library has one strength and a mixing ratio; with --convention give the strength "
            "as --l1, and the ratio as in --param l1_ratio=0.5"
        )
    rules, parameters = choose(library, loss, next(iter(strengths.items()), None), given)
    if standardize and rules.name != "MASS.lm.ridge":
        parameters.setdefault(rules.standardize_key or rules.refuse("--standardize"), True)
    settings = rules.settings(parameters)
    if rules.standardize_key is not None:  # The default that surprises people most.
        parameters[rules.standardize_key] = settings[rules.standardize_key]
    shown = ", ".join(f"{name}={value}" for name, value in parameters.items())
    note(f"took the problem of {rules.name}({shown})")
    return rules.read(loss, settings).problem()
