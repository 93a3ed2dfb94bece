"""From a library's parameters to our problem."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from ...arithmetic.rounding import ONE, ZERO, nearest_float
from ...display import did_you_mean
from ...errors import InputError
from ...inputs.columns import PerColumn
from ...inputs.numbers import flag, non_negative
from ...model.kinds import loss_named
from ...model.losses.base import Loss
from ...problem import Problem
from .declaration import Declaration, is_same
from .fit import Fit, Parameters
from .net import Net

#: The losses that its parameters may mean, which y decides among; and their arguments.
Family = tuple[list[str], Parameters]


class Reading(Declaration):
    def problem(self, fit: Fit) -> Problem:
        settings = self.settings(fit.parameters)
        if fit.offset is not None and "offset" not in self.takes:
            raise InputError(f"cannot represent {self.name}'s parameter 'offset'; it takes none")
        return self.read(self.read_loss(fit, settings), settings).problem()

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        """The defaults, overridden. `lambda_` is R's `lambda`, and `a_b` its `a.b`."""
        known = [*self.defaults, *self.ignored.split(), *self.required]
        spelled = {key.replace(".", "_"): key for key in known}
        settings = dict(self.defaults)
        for name, value in given.items():
            key = spelled.get(str(name).replace(".", "_").rstrip("_"))
            if key is None:
                hint = did_you_mean(name, known)
                raise InputError(f"cannot represent {self.name}'s parameter {name!r}{hint}")
            settings[key] = value
        for key, allowed in self.required.items():
            if key in settings and not any(is_same(settings[key], x) for x in allowed):
                self.refuse_setting(key, settings[key])
        return settings

    def read_family(self, settings: Parameters) -> Family:
        names, key = list(self.selectors), self.family_key
        if key is not None:
            names = [n for n in names if any(is_same(settings[key], x) for x in self.selectors[n])]
            if not names:
                self.refuse_setting(key, settings[key])
        own = loss_named(names[0])[0].parameter_names
        return names, {
            ours: settings[theirs] for ours, theirs in self.loss_keys.items() if ours in own
        }

    def has_intercept(self, settings: Parameters) -> bool:
        key = self.intercept
        return flag(settings[key], key) if isinstance(key, str) else key

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        names, arguments = self.read_family(settings)
        name = names[0] if len(names) == 1 else _suited(names, fit.labels)
        make, implied = loss_named(name)
        # The libraries take one number for all the rows.
        weights, offset = (
            np.full(np.shape(fit.y)[:1], x) if isinstance(x, int | float | np.number) else x
            for x in (fit.sample_weight, fit.offset)
        )
        options = {"intercept": self.has_intercept(settings), "sample_weight": weights}
        if fit.classes is not None and make.has_classes:
            options["classes"] = fit.classes
        return make(fit.X, fit.y, offset=offset, **options, **arguments, **implied)

    def read(self, loss: Loss, settings: Parameters) -> Net:
        for name in self.not_taken(loss):
            raise InputError(f"{self.name} takes no {name}")
        strength, ratio = self.read_strength(settings), self.read_ratio(settings)
        first, second = self.units(loss, settings)
        l1, l2 = first * strength * ratio, second * strength * (1 - ratio)
        key, p = self.standardize_key, loss.n_columns
        standardize = key is not None and flag(settings[key], key)
        net = Net(loss, [l1] * p, [l2] * p, *self._read_box(loss, settings), standardize)
        net = self.read_weights(net, settings)
        return net.across_rows() if self.is_multi_task(settings) else net

    def read_strength(self, settings: Parameters) -> fmpq:
        if (key := self.strength_key) is None:
            return ZERO
        value = settings[key]
        if value is None:
            raise InputError(f"{self.name} needs a value for {key}")
        if np.ndim(value):
            if len(set(np.ravel(value).tolist())) != 1:
                self.refuse_setting(key, value)
            value = np.ravel(value)[0]
        if key != "C":
            return non_negative(value, key)
        if is_same(value, 0):
            raise InputError("C is 0; it must be positive")
        return ZERO if is_same(value, math.inf) else 1 / non_negative(value, key)

    def read_ratio(self, settings: Parameters) -> fmpq:
        if not isinstance(self.ratio, str):
            return fmpq(self.ratio)
        ratio = non_negative(settings[self.ratio], self.ratio)
        if ratio > 1:
            raise InputError(f"{self.ratio} is {settings[self.ratio]}; it must be from 0 to 1")
        return ratio

    def read_weights(self, net: Net, settings: Parameters) -> Net:
        """Apply them to a net that treats all columns alike. An infinite weight holds at zero."""
        key, names = self.weights_key, net.loss.names
        groups = [[j] for j in range(len(names))]
        if self.groups_key is not None:
            groups = read_groups(settings[self.groups_key], len(names), self.groups_key)
            names = ("",) * len(groups)
        value = 1 if key is None or settings[key] is None else settings[key]
        given = PerColumn(value, str(key), allow_infinite=True, signed=False).resolve(names, ONE)
        net = net.without(j for g, w in zip(groups, given, strict=True) if w is None for j in g)
        weights = self.rescaled([ONE if w is None else w for w in given], net.loss, settings)
        l1, l2 = ([amounts[0] * w for w in weights] for amounts in (net.l1, net.l2))
        if self.groups_key is None:
            return replace(net, l1=l1, l2=l2)
        return replace(net, l1=[ZERO] * len(net.l1), groups=tuple(zip(groups, l1, strict=True)))

    def rescaled(self, weights: list[fmpq], loss: Loss, settings: Parameters) -> list[fmpq]:
        return weights

    def _read_box(self, loss: Loss, settings: Parameters) -> tuple[list[float], list[float]]:
        p = loss.n_columns
        box = [[0.0 if flag(settings.get("positive", False), "positive") else -math.inf] * p]
        box.append([math.inf] * p)
        for side, key in enumerate(self.bounds_keys or ()):
            if settings[key] is not None:
                limits = PerColumn(settings[key], key, allow_infinite=True).resolve(
                    loss.names, None
                )
                box[side] = [box[side][0] if x is None else nearest_float(x) for x in limits]
        return box[0], box[1]


def _suited(names: list[str], y: Any) -> str:
    """The logistic loss, unless y has more classes or holds proportions."""
    values = set(y.tolist())
    is_share = all(not isinstance(v, str) and v is not None and 0 <= v <= 1 for v in values)
    is_other = len(values) > 2 or ("binomial" in names and is_share and not values <= {0, 1})
    return next(name for name in names if (name != "logistic") == is_other)


def read_groups(groups: Any, count: int, key: str) -> list[list[int]]:
    """From one size for all the groups, a size for each, or their columns."""
    try:
        if np.isscalar(groups):
            groups = [groups] * int(count // groups)  # type: ignore[operator]
        if all(map(np.isscalar, groups)):
            groups = np.split(np.arange(sum(groups)), np.cumsum(groups, dtype=int)[:-1])
        found = [np.array(group, dtype=float).tolist() for group in groups]
    except (TypeError, ValueError, ArithmeticError):
        raise InputError(
            f"{key} is {groups!r:.60}; give a size, sizes or lists of columns"
        ) from None
    if sorted(j for group in found for j in group) != list(range(count)):
        raise InputError(f"{key} must hold each of the {count} columns once")
    return [list(map(int, group)) for group in found]
