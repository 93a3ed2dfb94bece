"""Libraries name four of our losses by the power in their variance, μᵖ."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...model.losses.base import Loss
from .convention import Convention
from .declaration import is_same
from .reading import Family

_POWERS = {"squared": 0.0, "poisson": 1.0, "gamma": 2.0}


def tweedie_family(rules: Convention, key: str, power: Any) -> Family:
    for name, own in _POWERS.items():
        if is_same(power, own):
            return [name], {}
    if not isinstance(power, float | np.floating) or not 1 < power < 2:
        rules.refuse_setting(key, power)
    return ["tweedie"], {"power": power}


def tweedie_power(loss: Loss) -> float:
    return float(loss.parameters["power"]) if loss.parameters else _POWERS[loss.kind]
