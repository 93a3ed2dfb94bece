"""From a library's name and one λ in its units to the convention and parameters that are meant."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ...model.losses.base import Loss
from . import matching
from .base import Convention, Parameters

_RATIO = {"l1": 1, "l2": 0}


def choose(
    name: str, loss: Loss, penalty: tuple[str, Any] | None, given: Mapping[str, Any]
) -> tuple[Convention, Parameters]:
    """`penalty` is "l1" or "l2" with the library's strength, and `given` any other parameters."""
    fitting, reasons = [], []
    for rules in matching(name):
        try:
            fitting.append((rules, _parameters(rules, loss, penalty, given)))
        except InputError as reason:
            reasons.append((loss.kind not in rules.losses, str(reason)))
    if not fitting:
        raise InputError(min(reasons, key=lambda reason: reason[0])[1])
    # The most special one: Ridge before ElasticNet, and with no penalty, one that has none.
    return min(fitting, key=lambda pair: isinstance(pair[0].ratio, str))


def _parameters(
    rules: Convention, loss: Loss, penalty: tuple[str, Any] | None, given: Mapping[str, Any]
) -> Parameters:
    if loss.kind not in rules.losses:
        rules.refuse(f"the {loss.kind} loss")
    implied: Parameters = {}
    if penalty is not None:
        kind, strength = penalty
        if rules.strength_key is None or rules.ratio == 1 - _RATIO[kind]:
            rules.refuse(f"an {kind.upper()} penalty")
        if rules.strength_key in given:
            raise InputError(f"{rules.name}'s {rules.strength_key} is given twice")
        implied[rules.strength_key] = strength
        if isinstance(rules.ratio, str):
            implied[rules.ratio] = _RATIO[kind]
    if rules.family_key is not None:
        implied[rules.family_key] = rules.losses[loss.kind][0]
    if rules.intercept_key is not None:
        implied[rules.intercept_key] = loss.intercept
    parameters = implied | dict(given)
    settings = rules.settings(parameters)
    if rules.loss_kind(settings) != loss.kind:
        raise InputError(f"{rules.name}'s {rules.family_key} does not match the {loss.kind} loss")
    if rules.has_intercept(settings) != loss.intercept:
        raise InputError(f"{rules.name}'s intercept does not match the model's")
    return parameters
