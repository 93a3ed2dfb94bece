"""What the libraries' problems have in common: an elastic net, in units of their own.

A library has a strength a and a mixing ratio r. In our terms it minimizes

    loss + k₁·a·r·Σ wⱼ|θⱼ| + k₂·a·(1 − r)·Σ wⱼθⱼ²,

and a convention is the pair (k₁, k₂), the names of the parameters, and any peculiarities.
"""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from ...arithmetic.real import closest
from ...arithmetic.rounding import ONE, ZERO, nearest_float, rational
from ...errors import InputError
from ...model.columns import PerColumn
from ...model.constraints import Bounds, Budget
from ...model.inputs import flag, non_negative
from ...model.losses.base import Loss
from ...model.regularizers.base import ConvexRegularizer
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective, Penalty
from ...problem import Problem

Parameters = dict[str, Any]
Units = tuple[fmpq, fmpq]


@dataclass(frozen=True)
class Net:
    """An elastic net in a box, in our units. `l1` and `l2` hold λ·wⱼ for each column."""

    loss: Loss
    l1: list[fmpq]
    l2: list[fmpq]
    lower: list[float]
    upper: list[float]
    standardize: bool = False

    @staticmethod
    def of(problem: Problem, refuse: Callable[[str], NoReturn]) -> Net:
        """A budget becomes the penalty that has the same solution."""
        loss, p, program = problem.loss, problem.loss.n_columns, problem.program
        if not problem.is_convex:
            refuse("an L0 penalty or budget")
        if any(c.kind == "linear" for c in problem.constraints):
            refuse("a Linear constraint")
        terms = [(each.exact_lam, each.regularizer) for each in problem.penalties]
        if problem.budgets:
            for c, lam in zip(problem.constraints, problem.solve().multipliers, strict=True):
                if isinstance(c, Budget):
                    if math.isinf(lam):
                        refuse(f"the budget {c!r}, which no finite λ matches")
                    terms.append((rational(lam), c.regularizer))
        acting = [(lam, r) for lam, r in terms if lam and isinstance(r, ConvexRegularizer)]
        if len({r.standardize for _, r in acting}) > 1:
            refuse("one penalty standardized and another not")
        sums = {"l1": [ZERO] * p, "l2": [ZERO] * p}
        for lam, r in acting:
            pairs = zip(sums[r.kind], r.given_weights(loss), strict=True)
            sums[r.kind] = [before + lam * weight for before, weight in pairs]
        lower = [-math.inf if x is None else nearest_float(x) for x in program.lower[:p]]
        upper = [closest(x) for x in program.upper[:p]]
        return Net(
            loss, sums["l1"], sums["l2"], lower, upper, any(r.standardize for _, r in acting)
        )

    def problem(self) -> Problem:
        penalties = []
        for kind, amounts in ((L1, self.l1), (L2, self.l2)):
            if lam := max(amounts):
                weights = None if len(set(amounts)) == 1 else [x / lam for x in amounts]
                penalties.append(Penalty(lam, kind(weights, self.standardize)))
        box = [Bounds(self.lower, self.upper)] if self.is_bounded else []
        return Problem(Objective(self.loss, tuple(penalties)), box)

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite([self.lower, self.upper]).any())

    def unstandardized(self) -> Net:
        """The same, with the standard deviations folded into the weights."""
        if not self.standardize:
            return self
        deviations = map(rational, self.loss.standard_deviations)
        return replace(
            self,
            l1=[x * s for x, s in zip(self.l1, deviations, strict=True)],
            l2=[x * v for x, v in zip(self.l2, self.loss.variances, strict=True)],
            standardize=False,
        )


def per_row_units(loss: Loss) -> Units:
    """The usual objective: half the mean squared error, or the mean log-loss; and ½θᵀθ."""
    return (ONE, ONE / 2) if loss.is_mean else (2 * loss.total_weight, loss.total_weight)


@dataclass(frozen=True)
class Convention:
    """One function or class of a library. The optional fields name its parameters."""

    name: str
    #: Each loss that it fits, with the value of `family_key` that selects it.
    losses: Mapping[str, Any]
    #: The parameters that change the problem, with their defaults.
    defaults: Mapping[str, Any]
    #: The parameters that change only how it is solved, separated by spaces.
    ignored: str = ""
    units: Callable[[Loss], Units] = per_row_units
    strength_key: str | None = "alpha"
    #: The name of the mixing ratio, or its fixed value.
    ratio: str | int = "l1_ratio"
    intercept_key: str | None = "fit_intercept"
    family_key: str | None = None
    weights_key: str | None = None
    standardize_key: str | None = None
    bounds_keys: tuple[str, str] | None = None
    takes_sample_weight: bool = True
    #: Parameters that we can represent only at these values.
    required: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    # From its parameters to our problem.

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        """The defaults, overridden. `lambda_` is R's `lambda`, and `a_b` its `a.b`."""
        known = [*self.defaults, *self.ignored.split(), *self.required]
        spelled = {key.replace(".", "_"): key for key in known}
        settings = dict(self.defaults)
        for name, value in given.items():
            key = spelled.get(str(name).replace(".", "_").rstrip("_"))
            if key is None:
                close = difflib.get_close_matches(str(name), known, 1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise InputError(f"cannot represent {self.name}'s parameter {name!r}{hint}")
            if key in self.required and not any(is_same(value, x) for x in self.required[key]):
                self.refuse_setting(key, value)
            settings[key] = value
        return settings

    def refuse_setting(self, key: str, value: Any) -> NoReturn:
        raise InputError(f"cannot represent {self.name}'s {key}={value!r:.60}")

    def loss_kind(self, settings: Parameters) -> str:
        if self.family_key is None:
            return next(iter(self.losses))
        family = settings[self.family_key]
        for kind, selectors in self.losses.items():
            if isinstance(family, str) and family in selectors:
                return kind
        self.refuse_setting(self.family_key, family)

    def has_intercept(self, settings: Parameters) -> bool:
        return self.intercept_key is None or flag(settings[self.intercept_key], self.intercept_key)

    def read(self, loss: Loss, settings: Parameters) -> Net:
        if loss.is_weighted and not self.takes_sample_weight:
            raise InputError(f"{self.name} takes no sample_weight")
        strength, ratio = self.read_strength(settings), self.read_ratio(settings)
        first, second = self.units_for(loss, settings)
        l1_weights, l2_weights = self.read_weights(loss, settings)
        key = self.standardize_key
        return Net(
            loss,
            [first * strength * ratio * w for w in l1_weights],
            [second * strength * (1 - ratio) * w for w in l2_weights],
            *self._read_box(loss, settings),
            standardize=key is not None and flag(settings[key], key),
        )

    def units_for(self, loss: Loss, settings: Parameters) -> Units:
        return self.units(loss)

    def read_strength(self, settings: Parameters) -> fmpq:
        if (key := self.strength_key) is None:
            return ZERO
        value = settings[key]
        if value is None:
            raise InputError(f"{self.name} needs a value for {key}")
        if np.ndim(value):
            if np.size(value) != 1:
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

    def read_weights(self, loss: Loss, settings: Parameters) -> tuple[list[fmpq], list[fmpq]]:
        key = self.weights_key
        weights = per_column(loss, None if key is None else settings[key], key or "weights")
        return weights, weights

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

    # From our problem to its parameters.

    def refuse(self, feature: str) -> NoReturn:
        raise InputError(f"{self.name} cannot represent {feature}")

    def write(self, net: Net) -> Parameters:
        loss, written = net.loss, Parameters()
        if loss.kind not in self.losses:
            self.refuse(f"the {loss.kind} loss")
        if loss.is_weighted and not self.takes_sample_weight:
            self.refuse("sample weights")
        if self.family_key is not None:
            written[self.family_key] = self.losses[loss.kind][0]
        if self.intercept_key is not None:
            written[self.intercept_key] = loss.intercept
        elif not loss.intercept:
            self.refuse("a fit without an intercept")
        if self.standardize_key is not None:
            written[self.standardize_key] = net.standardize
        elif net.standardize:
            if self.weights_key is None:
                self.refuse("a standardized penalty")
            net = net.unstandardized()
        first, second = self.units_for(loss, {**self.defaults, **written})
        l1, l2 = [x / first for x in net.l1], [x / second for x in net.l2]
        return self.write_penalty(l1, l2) | written | self._write_box(net)

    def write_penalty(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        """From a·r·wⱼ and a·(1 − r)·wⱼ. The weights get a mean of 1, as glmnet insists."""
        totals = [a + b for a, b in zip(l1, l2, strict=True)]
        strength = sum(totals, ZERO) / len(totals)
        if self.strength_key is None:
            return self.refuse("a penalty") if strength else {}
        ratio = sum(l1, ZERO) / sum(totals, ZERO) if strength else ZERO
        if any(a != ratio * total for a, total in zip(l1, totals, strict=True)):
            self.refuse("different weights for the L1 and L2 penalties")
        inverse = 1 / strength if strength else None
        written: Parameters = {
            self.strength_key: closest(inverse if self.strength_key == "C" else strength)
        }
        if isinstance(self.ratio, str):
            written[self.ratio] = nearest_float(ratio)
        elif strength and ratio != self.ratio:
            self.refuse(f"an {'L2' if self.ratio else 'L1'} penalty")
        if len(set(totals)) > 1:
            if self.weights_key is None:
                self.refuse("a weight for each coefficient")
            written[self.weights_key] = np.array([nearest_float(x / strength) for x in totals])
        return written

    def _write_box(self, net: Net) -> Parameters:
        if not net.is_bounded:
            return {}
        if self.bounds_keys is not None:
            return dict(zip(self.bounds_keys, map(np.array, (net.lower, net.upper)), strict=True))
        if "positive" not in self.defaults:
            self.refuse("bounds, or coefficients held at zero")
        if set(net.lower) != {0.0} or set(net.upper) != {math.inf}:
            self.refuse("bounds other than θ ≥ 0")
        return {"positive": True}


def per_column(loss: Loss, value: Any, key: str) -> list[fmpq]:
    """A weight for each column. None is 1."""
    return PerColumn(1 if value is None else value, key, signed=False).resolve(loss.names, ONE)


def is_same(value: Any, constant: Any) -> bool:
    """Equality that an array cannot upset."""
    return value is constant or (np.isscalar(value) and bool(value == constant))
