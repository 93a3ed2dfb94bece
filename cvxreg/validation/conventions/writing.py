"""From our problem to a library's parameters."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import fmpq

from ...arithmetic.real import closest
from ...arithmetic.rounding import ZERO, nearest_float
from ...model.kinds import loss_name
from ...model.losses.base import Loss
from ...problem import Problem
from .declaration import TAKES, Declaration, is_same
from .fit import Parameters
from .net import Net

_PHRASES = ("sample weights", "an offset", "several targets")


class Writing(Declaration):
    def parameters(self, problem: Problem) -> Parameters:
        self.write_family(problem.loss)  # Before any budget is solved.
        written = self.write(Net.of(problem, self.refuse)) | dict(self.written)
        for key, value in written.items():
            is_allowed = key not in self.required or any(
                is_same(value, x) for x in self.required[key]
            )
            if key in self.strictly_positive.split():
                is_allowed = bool(np.all((value > 0) & (value < math.inf)))
            if not is_allowed:
                self.refuse(f"a problem that needs {key}={value!r:.60}")
        return written

    def write_family(self, loss: Loss) -> Parameters:
        name = loss_name(loss)
        if name not in self.selectors:
            self.refuse(f"the {name} loss")
        for missing in self.not_taken(loss):
            self.refuse(dict(zip(TAKES, _PHRASES, strict=True))[missing])
        if self.multi_task and loss.layout.n_rows == 1:
            self.refuse("a single target")
        classes = list(loss.classes or ())
        if classes != (own := self.sorted_labels(classes)):
            self.refuse(f"the classes in the order {classes!r}, since it sorts them as {own!r}")
        written = {self.family_key: self.selectors[name][0]} if self.family_key else {}
        keys = {ours: key for ours, key in self.loss_keys.items() if ours in loss.parameters}
        return written | {key: float(loss.parameters[ours]) for ours, key in keys.items()}

    def sorted_labels(self, labels: Iterable[Any]) -> list[Any]:
        return sorted(labels)

    def with_sorted_classes(self, loss: Loss) -> Loss:
        classes = list(loss.classes or ())
        own = self.sorted_labels(classes)
        return loss if own == classes else loss.replace(classes=own)

    def write(self, net: Net) -> Parameters:
        loss, written = net.loss, self.write_family(net.loss)
        if isinstance(self.intercept, str):
            written[self.intercept] = loss.intercept
        elif loss.intercept != self.intercept:
            self.refuse(f"a fit with{'out' * self.intercept} an intercept")
        if self.standardize_key is not None:
            written[self.standardize_key] = net.standardize
        elif net.standardize:
            if self.weights_key is None:
                self.refuse("a standardized penalty")
            net = net.unstandardized()
        settings = {**self.defaults, **written}
        return self.write_penalties(net, settings) | written | self.write_constraints(net)

    def write_penalties(self, net: Net, settings: Parameters) -> Parameters:
        if net.operators:
            self.refuse("an L2 penalty with an operator")
        first, second = self.units(net.loss, settings)
        l1, l2, groups = net.l1, net.l2, Parameters()
        if self.groups_key is not None or self.is_multi_task(settings):
            columns, l1 = self._partition(net)
            if self.groups_key is not None:
                groups, l2 = {self.groups_key: columns}, [max(l2)] * len(l1)
            elif len(columns) < len(l2):
                self.refuse("a group of several columns")
        elif net.groups:
            self.refuse("a group penalty")
        return self.write_strength([x / first for x in l1], [x / second for x in l2]) | groups

    def _partition(self, net: Net) -> tuple[list[list[int]], list[fmpq]]:
        """Groups that hold every column once, in order. With one row in `coef`, L1 is one too."""
        if any(net.l1) and net.loss.layout.n_rows > 1:
            self.refuse("an L1 penalty")
        groups = [*net.groups, *(([j], x) for j, x in enumerate(net.l1) if x)]
        taken = [j for columns, _ in groups for j in columns]
        if len(set(taken)) < len(taken):
            self.refuse("a column that is in two groups, or has an L1 penalty too")
        groups += [([j], ZERO) for j in set(range(len(net.l1))) - set(taken)]
        return [g for g, _ in sorted(groups)], [x for _, x in sorted(groups)]

    def write_strength(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        """From a·r·wⱼ and a·(1 − r)·wⱼ. The weights get a mean of 1, as glmnet insists."""
        totals = [a + b for a, b in zip(l1, l2, strict=True)]
        strength = sum(totals, ZERO) / len(totals)
        if self.strength_key is None:
            return self.refuse("a penalty") if strength else {}
        ratio = sum(l1, ZERO) / sum(totals, ZERO) if strength else ZERO
        if strength and not isinstance(self.ratio, str) and ratio != self.ratio:
            self.refuse(f"an {'L2' if self.ratio else 'L1'} penalty")
        if any(a != ratio * total for a, total in zip(l1, totals, strict=True)):
            self.refuse("different weights for the L1 and L2 penalties")
        inverse = 1 / strength if strength else None
        written: Parameters = {
            self.strength_key: closest(inverse if self.strength_key == "C" else strength)
        }
        written |= self.write_ratio(nearest_float(ratio))
        if len(set(totals)) > 1:
            if self.weights_key is None:
                self.refuse("a weight for each coefficient")
            written[self.weights_key] = np.array([nearest_float(x / strength) for x in totals])
        return written

    def write_ratio(self, ratio: float) -> Parameters:
        return {self.ratio: ratio} if isinstance(self.ratio, str) else {}

    def write_constraints(self, net: Net) -> Parameters:
        if net.linear:
            self.refuse("a Linear constraint")
        if not net.is_bounded:
            return {}
        if self.bounds_keys is not None:
            return dict(zip(self.bounds_keys, map(np.array, (net.lower, net.upper)), strict=True))
        if "positive" not in self.defaults:
            self.refuse("bounds, or coefficients held at zero")
        if set(net.lower) != {0.0} or set(net.upper) != {math.inf}:
            self.refuse("bounds other than θ ≥ 0")
        return {"positive": True}
