"""From a library's name and one λ in its units to the problem that is meant."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...display import note
from ...errors import InputError
from ...model.kinds import loss_name
from ...model.losses.base import Loss
from ...problem import Problem
from .convention import Convention
from .fit import Parameters
from .translation import matching

_RATIO = {"l1": 1, "l2": 0}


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
    loss = matching(library)[0].with_sorted_classes(loss)
    rules, parameters = choose(library, loss, next(iter(strengths.items()), None), given)
    if standardize and rules.name != "MASS.lm.ridge":
        parameters.setdefault(rules.standardize_key or rules.refuse("--standardize"), True)
    settings = rules.settings(parameters)
    if rules.standardize_key is not None:  # The default that surprises people most.
        parameters[rules.standardize_key] = settings[rules.standardize_key]
    shown = ", ".join(f"{name}={value}" for name, value in parameters.items())
    note(f"took the problem of {rules.name}({shown})")
    return rules.read(loss, settings).problem()


def choose(
    name: str, loss: Loss, penalty: tuple[str, Any] | None, given: Mapping[str, Any]
) -> tuple[Convention, Parameters]:
    """`penalty` is "l1" or "l2" with the library's strength, and `given` any other parameters."""
    fitting, reasons = [], []
    for rules in matching(name):
        try:
            fitting.append((rules, _parameters(rules, loss, penalty, given)))
        except InputError as reason:
            reasons.append((loss_name(loss) not in rules.selectors, str(reason)))
    if not fitting:
        raise InputError(min(reasons, key=lambda reason: reason[0])[1])
    # The first, as Ridge before ElasticNet. Logit, which has just L1, goes before GLM.
    return fitting[0]


def _parameters(
    rules: Convention, loss: Loss, penalty: tuple[str, Any] | None, given: Mapping[str, Any]
) -> Parameters:
    implied = rules.write_family(loss)
    if penalty is not None:
        kind, strength = penalty
        if rules.strength_key is None or rules.ratio == 1 - _RATIO[kind]:
            rules.refuse(f"an {kind.upper()} penalty")
        if rules.strength_key in given:
            raise InputError(f"{rules.name}'s {rules.strength_key} is given twice")
        implied[rules.strength_key] = strength
        implied |= rules.write_ratio(_RATIO[kind])
    if isinstance(rules.intercept, str):
        implied[rules.intercept] = loss.intercept
    parameters = implied | dict(given)
    settings = rules.settings(parameters)
    names, arguments = rules.read_family(settings)
    if loss_name(loss) not in names or any(
        x != float(loss.parameters[key]) for key, x in arguments.items()
    ):
        raise InputError(f"{rules.name}'s parameters do not match the {loss_name(loss)} loss")
    if rules.has_intercept(settings) != loss.intercept:
        raise InputError(f"{rules.name}'s intercept does not match the model's")
    return parameters
