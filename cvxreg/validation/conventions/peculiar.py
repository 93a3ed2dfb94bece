"""The conventions that are more than a change of units."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from ...arithmetic.rounding import ONE, ZERO, nearest_float, rational
from ...errors import InputError
from ...model.inputs import non_negative, plain
from ...model.losses.base import Loss
from ..diagnosis.faults import with_ones
from .base import Convention, Net, Parameters, Units, is_same, per_column


def _with_penalized_intercept(net: Net, l1: fmpq, l2: fmpq) -> Net:
    """The intercept becomes column 0, with these penalties."""
    if not net.loss.intercept or not (l1 or l2):
        return net
    box = [-math.inf, *net.lower], [math.inf, *net.upper]
    return Net(with_ones(net.loss, first=True), [l1, *net.l1], [l2, *net.l2], *box)


class ScikitLogistic(Convention):
    """`penalty` overrides `l1_ratio`, classes have weights, and liblinear penalizes b."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        given = {key: value for key, value in given.items() if not is_same(value, "deprecated")}
        if "alpha" in given:  # From scikit-learn 1.10, where C applies only if it is given.
            alpha = non_negative(given.pop("alpha"), "alpha")
            if "C" in given and alpha != 1:
                raise InputError(f"{self.name} takes alpha or C, not both")
            given.setdefault("C", plain(1 / alpha) if alpha else math.inf)
        settings = super().settings(given)
        penalty = settings["penalty"]
        if penalty is None:
            settings["C"] = math.inf
        if penalty in ("l1", "l2") or settings["l1_ratio"] is None:
            settings["l1_ratio"] = int(penalty == "l1")
        return settings

    def read(self, loss: Loss, settings: Parameters) -> Net:
        if settings["class_weight"] is not None:
            loss = loss.replace(sample_weight=self._row_weights(loss, settings["class_weight"]))
        net = super().read(loss, settings)
        if settings["solver"] != "liblinear":
            return net
        scaling = non_negative(settings["intercept_scaling"], "intercept_scaling")
        if not scaling:
            raise InputError("intercept_scaling is 0; it must be positive")
        return _with_penalized_intercept(net, net.l1[0] / scaling, net.l2[0] / scaling**2)

    def _row_weights(self, loss: Loss, class_weight: Any) -> Any:
        assert loss.classes is not None
        weights = loss.sample_weight if loss.is_weighted else np.ones(loss.n_rows)
        labels = loss.y.astype(int)
        if is_same(class_weight, "balanced"):
            return weights * weights.sum() / (2 * np.bincount(labels, weights)[labels])
        if not isinstance(class_weight, Mapping):
            self.refuse_setting("class_weight", class_weight)
        return weights * np.array([class_weight.get(c, 1.0) for c in loss.classes])[labels]

    def write(self, net: Net) -> Parameters:
        # The default solver has no L1, and liblinear would penalize the intercept.
        return super().write(net) | ({"solver": "saga"} if any(net.l1) else {})


class Glmnet(Convention):
    """It scales y for `family="gaussian"`, rescales the weights, and drops constant columns."""

    def units_for(self, loss: Loss, settings: Parameters) -> Units:
        first, second = super().units_for(loss, settings)
        if settings["family"] != "gaussian":
            return first, second
        y, weights = loss.y, loss.sample_weight
        centre = np.average(y, weights=weights) if loss.intercept else 0.0
        spread = math.sqrt(np.average((y - centre) ** 2, weights=weights))
        if not spread:
            self.refuse("a constant y")
        return first, second / rational(spread)

    def read_weights(self, loss: Loss, settings: Parameters) -> tuple[list[fmpq], list[fmpq]]:
        weights, _ = super().read_weights(loss, settings)
        if not any(weights):
            raise InputError("penalty.factor is 0 for every column")
        mean = sum(weights, ZERO) / len(weights)
        return ([w / mean for w in weights],) * 2

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net = super().read(loss, settings)
        self._require_zero_inside(net)
        lower, upper = (
            np.where([bool(v) for v in loss.variances], limits, 0.0).tolist()
            for limits in (net.lower, net.upper)
        )
        return replace(net, lower=lower, upper=upper)

    def write(self, net: Net) -> Parameters:
        self._require_zero_inside(net)
        loss = net.loss
        if not loss.intercept and any(
            not variance and loss.X[0, j] and net.lower[j] != net.upper[j]
            for j, variance in enumerate(loss.variances)
        ):
            self.refuse("a constant column in place of the intercept")
        return super().write(net)

    def _require_zero_inside(self, net: Net) -> None:
        if max(net.lower) > 0 or min(net.upper) < 0:
            self.refuse("bounds that exclude 0")


class LmRidge(Convention):
    """It always standardizes."""

    def read(self, loss: Loss, settings: Parameters) -> Net:
        return replace(super().read(loss, settings), standardize=True)

    def write(self, net: Net) -> Parameters:
        written = super().write(replace(net, standardize=False))
        if any(net.l2) and not net.standardize:
            self.refuse("a penalty that is not standardized")
        return written


class Statsmodels(Convention):
    """The intercept is a column like any other, and `alpha` may have an entry for each column.

    `add_constant` is not theirs: it says that `statsmodels.api.add_constant` is applied to X.
    """

    def read(self, loss: Loss, settings: Parameters) -> Net:
        alpha, constant = settings["alpha"], settings["alpha"]
        if loss.intercept and np.ndim(alpha):
            if np.shape(alpha) != (loss.n_columns + 1,):
                raise InputError(f"alpha needs {loss.n_columns + 1} entries, the constant's first")
            constant, *alpha = alpha
        net = super().read(loss, settings | {"alpha": alpha})
        if not loss.intercept:
            return net
        (first, second), ratio = self.units(loss), self.read_ratio(settings)
        strength = non_negative(constant, "alpha")
        l1, l2 = first * strength * ratio, second * strength * (1 - ratio)
        return _with_penalized_intercept(net, l1, l2)

    def read_strength(self, settings: Parameters) -> fmpq:
        return ONE  # `alpha` is read as the weights.

    def write_penalty(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        totals = [nearest_float(a + b) for a, b in zip(l1, l2, strict=True)]
        return super().write_penalty(l1, l2) | {"alpha": np.array(totals)}

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        if written.pop("add_constant"):
            written["alpha"] = np.append(0.0, written["alpha"])
        return written


class Glum(Convention):
    """Each of its two penalties has weights of its own."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        settings = super().settings(given)
        if settings["link"] not in (
            "auto",
            "logit" if settings["family"] == "binomial" else "identity",
        ):
            self.refuse_setting("link", settings["link"])
        return settings | ({"alpha": 0} if settings["alpha"] is None else {})

    def read_weights(self, loss: Loss, settings: Parameters) -> tuple[list[fmpq], list[fmpq]]:
        first, second = (
            per_column(loss, None if is_same(settings[key], "identity") else settings[key], key)
            for key in ("P1", "P2")
        )
        return first, second

    def write_penalty(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        written = super().write_penalty([max(l1)], [max(l2)])
        for key, amounts in (("P1", l1), ("P2", l2)):
            if len(set(amounts)) > 1:
                written[key] = np.array([nearest_float(x / max(amounts)) for x in amounts])
        return written


class WeightDecay(Convention):
    """It decays the bias too."""

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net = super().read(loss, settings)
        return _with_penalized_intercept(net, ZERO, net.l2[0])

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        if net.loss.intercept and any(net.l2):
            self.refuse("a free intercept, since it decays the bias; use a column of ones")
        return written
