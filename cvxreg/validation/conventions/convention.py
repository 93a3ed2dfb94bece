"""What the libraries' problems have in common: an elastic net, in units of their own."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
from flint import fmpq
from scipy import sparse

from ...arithmetic.real import closest
from ...arithmetic.rounding import ONE, ZERO, nearest_float, rational
from ...errors import InputError
from ...model.columns import PerColumn
from ...model.inputs import flag, non_negative
from ...model.kinds import LOSSES, loss_named
from ...model.losses.base import Loss
from ...problem import Problem
from .fit import Fit, Parameters
from .net import Net

#: What one unit of a library's L1 and L2 terms is worth in ours.
Units = tuple[fmpq, fmpq]
#: The losses that its parameters may mean, which y decides among; and their arguments.
Family = tuple[list[str], Parameters]

_NAMES = (*LOSSES, "squared-hinge")
_TAKES = ("sample_weight", "offset", "targets")
_REDUCTIONS = ("mean", "sum", "rows")


class Unrepresentable(InputError, NotImplementedError):
    """The library has no parameters for this problem, so `validate` skips the case."""


@dataclass(frozen=True)
class Convention:
    """One function or class of a library. With a strength a and a mixing ratio r, it minimizes

        its loss + a·(r·Σ wⱼ|θⱼ| + ½(1 − r)·Σ wⱼθⱼ²).

    The fields that end in `_key` name its parameters. Lists of names are separated by spaces.
    """

    name: str
    #: The losses that it fits; or a mapping from each to the values of `family_key` that select it.
    losses: str | Mapping[str, tuple[Any, ...]]
    #: The parameters that change the problem, with their defaults. `positive` means θ ≥ 0.
    defaults: Mapping[str, Any]
    #: The parameters that change only how it is solved.
    ignored: str = ""
    _: KW_ONLY
    #: Its loss is a weighted "sum", a weighted "mean", or that sum over the number of "rows".
    reduction: str = "mean"
    #: Its loss on one row, as a multiple of ours, where that is not 1.
    factors: Mapping[str, float] = field(default_factory=lambda: {"squared": 0.5, "huber": 0.5})
    #: What stands for the ½ above.
    l2_factor: float = 0.5
    #: "C" is the inverse of a strength. With None there is no penalty.
    strength_key: str | None = "alpha"
    #: The name of the mixing ratio, or its fixed value.
    ratio: str | int = "l1_ratio"
    #: The name of the flag for an intercept, or its fixed value.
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
            ("input", self.takes.split(), _TAKES),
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

    # From a fitted model to its parameters and its answer.

    def fitted(self, model: Any, given: Fit) -> Fit:
        """For a model with scikit-learn's interface."""
        # A subclass may fix its parent's parameters, and then lists only the rest.
        held = [key for key in (*self.defaults, *self.required) if hasattr(model, key)]
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        parameters = parameters | {key: getattr(model, key) for key in held}
        self.settings({k: v for k, v in parameters.items() if k not in self.chosen})
        if not hasattr(model, "coef_"):
            raise InputError(f"this {self.name} is not fitted; call its fit first")
        given.require_columns(getattr(model, "feature_names_in_", None))
        if hasattr(model, "classes_") and np.ndim(given.y) == 1:
            found, fitted = len(set(given.labels.tolist())), len(model.classes_)
            if found != fitted:
                raise InputError(f"y has {found} classes, but the model was fitted to {fitted}")
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else np.asarray(model.coef_)
        chosen = self.read_chosen(model)
        fit = replace(
            given,
            parameters=parameters | chosen | given.parameters,
            coef=coef,
            intercept=getattr(model, "intercept_", 0.0),
        )
        shown = " and ".join(f"{key} = {value}" for key, value in chosen.items())
        return fit.noting(f"It is judged at what it chose: {shown}.") if chosen else fit

    def read_chosen(self, model: Any) -> Parameters:
        return {key: getattr(model, attribute) for key, attribute in self.chosen.items()}

    def parts(self, fit: Fit) -> dict[str, Fit]:
        """Where each row of its answer solves a problem of its own: those, by name."""
        if not self.one_vs_rest or np.ndim(fit.coef) < 2 or len(fit.coef) < 3:
            return {}
        labels = fit.labels
        classes = np.unique(labels).tolist()
        return {f"class {c!r}": fit.row(k, (labels == c) * 1) for k, c in enumerate(classes)}

    # From its parameters to our problem.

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
                close = difflib.get_close_matches(str(name), known, 1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise InputError(f"cannot represent {self.name}'s parameter {name!r}{hint}")
            settings[key] = value
        for key, allowed in self.required.items():
            if key in settings and not any(is_same(settings[key], x) for x in allowed):
                self.refuse_setting(key, settings[key])
        return settings

    def refuse_setting(self, key: str, value: Any) -> NoReturn:
        raise InputError(f"cannot represent {self.name}'s {key}={value!r:.60}")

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
        return make(fit.X, fit.y, offset=offset, **options, **arguments, **implied)

    def read(self, loss: Loss, settings: Parameters) -> Net:
        for name in self._not_taken(loss):
            raise InputError(f"{self.name} takes no {name}")
        strength, ratio = self.read_strength(settings), self.read_ratio(settings)
        first, second = self.units(loss, settings)
        l1, l2 = first * strength * ratio, second * strength * (1 - ratio)
        key, p = self.standardize_key, loss.n_columns
        standardize = key is not None and flag(settings[key], key)
        net = Net(loss, [l1] * p, [l2] * p, *self._read_box(loss, settings), standardize)
        net = self.read_weights(net, settings)
        return net.across_rows() if self.is_multi_task(settings) else net

    def is_multi_task(self, settings: Parameters) -> bool:
        return self.multi_task

    def _not_taken(self, loss: Loss) -> list[str]:
        has_targets = loss.classes is None and loss.layout.n_rows > 1
        given = zip(_TAKES, (loss.is_weighted, loss.has_offset, has_targets), strict=True)
        return [name for name, is_given in given if is_given and name not in self.takes]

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

    # From our problem to its parameters.

    def refuse(self, feature: str) -> NoReturn:
        raise Unrepresentable(f"{self.name} cannot represent {feature}")

    def parameters(self, problem: Problem) -> Parameters:
        self.write_family(problem.loss)  # Before any budget is solved.
        written = self.write(Net.of(problem, self.refuse))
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
        for missing in self._not_taken(loss):
            self.refuse(dict(zip(_TAKES, _PHRASES, strict=True))[missing])
        if self.multi_task and loss.layout.n_rows == 1:
            self.refuse("a single target")
        if loss.classes is not None and list(loss.classes) != sorted(loss.classes):
            self.refuse(f"the classes in the order {loss.classes!r}, since it sorts them")
        written = {self.family_key: self.selectors[name][0]} if self.family_key else {}
        keys = {ours: key for ours, key in self.loss_keys.items() if ours in loss.parameters}
        return written | {key: float(loss.parameters[ours]) for ours, key in keys.items()}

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


_PHRASES = ("sample weights", "an offset", "several targets")


def loss_name(loss: Loss) -> str:
    """As `--loss` takes it."""
    return "squared-hinge" if loss.parameters.get("squared") else loss.kind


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


def is_same(value: Any, constant: Any) -> bool:
    """Equality that an array cannot upset."""
    return value is constant or (np.isscalar(value) and bool(value == constant))
