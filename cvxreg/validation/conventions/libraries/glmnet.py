"""R's glmnet. A string with brackets stands for a family object, which takes other code."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cmp_to_key
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ....arithmetic.rounding import ONE, ZERO, rational
from ....errors import InputError
from ....inputs.numbers import exact_matrix, given_names, raw_array, require_non_negative, to_floats
from ....model.losses.base import Loss
from ..convention import Convention
from ..declaration import Units
from ..fit import Fit, Parameters
from ..net import Net
from ..reading import Family
from ..tweedie import tweedie_family, tweedie_power

_TWEEDIE = "statmod::tweedie(var.power={}, link.power=0)"
_LEAST_VARIANCE = rational(10 * 2.0**-52)
#: The printable characters of ASCII, in the order in which R sorts them.
_ALPHABET = r""" _-,;:!?.'"()[]{}@*/\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"""


class Glmnet(Convention):
    """It scales y for `family="gaussian"`, rescales the weights, and drops constant columns."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        settings = super().settings(given)
        if isinstance(family := settings["family"], str):  # However the call is spelled.
            family = re.sub(r"""\s|["']|link\s*=|^stats::|^quasi(?=\w)""", "", family)
            canonical = {"gaussian(identity)", "binomial(logit)", "poisson(log)"}
            family = re.sub(r"\(.*", "()", family) if family in canonical else family
            settings["family"] = family.replace("Gamma(log)", 'Gamma(link="log")')
        return settings

    def read_family(self, settings: Parameters) -> Family:
        pattern = r"(?:statmod::)?tweedie\((?:var\.power=)?(\d+\.?\d*),(?:link\.power=)?0\)"
        if found := re.fullmatch(pattern, str(settings["family"])):
            return tweedie_family(self, "var.power", float(found[1]))
        return super().read_family(settings)

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        family = settings["family"]
        if family in ("binomial", "binomial()") and np.shape(fit.y)[1:] == (2,):
            # Counts. The successes are in the second column, but for a family object in the first.
            fit = fit.with_counts(int(family == "binomial"))
            settings = settings | {"family": "binomial()"}
        elif family == "multinomial" and not fit.has_one_column:
            return self._read_counts(fit, settings)
        elif family in ("binomial", "binomial()", "multinomial"):
            fit = replace(fit, classes=fit.levels)
        loss = super().read_loss(fit, settings)
        return loss if fit.classes else self.with_sorted_classes(loss)

    def _read_counts(self, fit: Fit, settings: Parameters) -> Loss:
        """y has a column for each class. A row comes once for each class that it counts."""
        counts = to_floats(exact_matrix(raw_array(fit.y, "y"), "y"))
        require_non_negative(counts, "y")
        classes: tuple[Any, ...] = given_names(fit.y) or tuple(range(counts.shape[1]))
        rows, columns = np.nonzero(counts)
        weights = fit.weights(len(counts))[rows] * counts[rows, columns]
        whole = replace(fit, y=[classes[0]] * len(counts), classes=classes)
        loss = super().read_loss(whole, settings).take(rows)
        return loss.replace(y=[classes[k] for k in columns], sample_weight=weights)

    def sorted_labels(self, labels: Iterable[Any]) -> list[Any]:
        """As R's `factor` does in any locale but C."""
        listed = list(labels)
        if not all(isinstance(label, str) for label in listed):
            return sorted(listed)
        return sorted(listed, key=cmp_to_key(_collate))

    def is_multi_task(self, settings: Parameters) -> bool:
        family, is_grouped = settings["family"], settings["type.multinomial"] == "grouped"
        return family == "mgaussian" or (family == "multinomial" and is_grouped)

    def units(self, loss: Loss, settings: Parameters) -> Units:
        first, second = super().units(loss, settings)
        if settings["family"] != "gaussian":
            return first, second
        y, weights = loss.y - (loss.offset if loss.has_offset else 0.0), loss.sample_weight
        centre = np.average(y, weights=weights) if loss.intercept else 0.0
        spread = math.sqrt(np.average((y - centre) ** 2, weights=weights))
        if not spread:
            self.refuse("a constant y")
        return first, second / rational(spread)

    def rescaled(self, weights: list[fmpq], loss: Loss, settings: Parameters) -> list[fmpq]:
        """To a mean of 1, in which an excluded column counts as 1."""
        excluded = _excluded(loss, settings)
        if "(" in settings["family"]:
            excluded += _dropped(loss, settings["family"])
        weights = [ONE if j in excluded else w for j, w in enumerate(weights)]
        if not any(weights):
            raise InputError("penalty.factor is 0 for every column")
        mean = sum(weights, ZERO) / len(weights)
        return [w / mean for w in weights]

    def read(self, loss: Loss, settings: Parameters) -> Net:
        if loss.target_names and settings["family"] != "mgaussian":
            raise InputError("y has several columns, which needs family='mgaussian'")
        net = super().read(loss, settings)
        self._require_zero_inside(net)
        net = net.without([*_dropped(loss, settings["family"]), *_excluded(loss, settings)])
        self._require_deviations(net, settings["family"])
        return net

    def write_family(self, loss: Loss) -> Parameters:
        written = super().write_family(loss)
        if "power" in loss.parameters:
            return {"family": _TWEEDIE.format(tweedie_power(loss))}
        return {"family": "mgaussian"} if loss.target_names else written

    def write_penalties(self, net: Net, settings: Parameters) -> Parameters:
        if net.groups and net.standardize:
            self.refuse("one penalty standardized and another not")
        if not (net.groups and settings["family"] == "multinomial"):
            return super().write_penalties(net, settings)
        grouped = {"type.multinomial": "grouped"}
        return super().write_penalties(net, settings | grouped) | grouped

    def write(self, net: Net) -> Parameters:
        loss, family = net.loss, self.write_family(net.loss)["family"]
        self._require_zero_inside(net)
        self._require_deviations(net, family)
        constant = _dropped(loss, family)
        if loss.n_columns < 2 or len(constant) == loss.n_columns:
            self.refuse("a single column, or constant ones alone")
        if not loss.intercept and any(
            loss.X[0, j] and net.lower[j] != net.upper[j] for j in constant
        ):
            self.refuse("a constant column in place of the intercept")
        # It drops these columns. At the others' mean, their weights cannot upset its rescaling.
        l1, l2 = list(net.l1), list(net.l2)
        for amounts in (l1, l2) if constant and not net.groups else ():
            others = [x for j, x in enumerate(amounts) if j not in constant]
            for j in constant:
                amounts[j] = sum(others, ZERO) / len(others)
        return super().write(replace(net, l1=l1, l2=l2))

    def _require_zero_inside(self, net: Net) -> None:
        if max(net.lower) > 0 or min(net.upper) < 0:
            self.refuse("bounds that exclude 0")

    def _require_deviations(self, net: Net, family: str) -> None:
        """It divides by a deviation of 0, so rounding decides whether the coefficient is free."""
        dropped = _dropped(net.loss, family)
        for j, variance in enumerate(net.loss.variances):
            if (
                net.standardize
                and not variance
                and j not in dropped
                and net.lower[j] < net.upper[j]
            ):
                self.refuse(f"standardize with the constant column {net.loss.names[j]!r}")


def _dropped(loss: Loss, family: str) -> list[int]:
    """The columns that it takes for constant. Each of its solvers has a test of its own."""
    if "(" in family:
        return [j for j, variance in enumerate(loss.variances) if variance < _LEAST_VARIANCE]
    constant = [j for j, variance in enumerate(loss.variances) if not variance]
    if loss.intercept or not loss.has_rows:
        return constant
    if sparse.issparse(loss.X):
        return [j for j in constant if not loss.X[:, [j]].count_nonzero()]
    if family in ("binomial", "multinomial"):  # These drop the rows of weight 0 first.
        return constant
    return [j for j in constant if not np.ptp(loss.X[:, j])]


def _collate(first: str, second: str) -> int:
    """Compare as a dictionary does: by the letters without their accents, then lower case first."""
    forms = [unicodedata.normalize("NFD", label) for label in (first, second)]
    letters = [[c for c in form.lower() if not unicodedata.combining(c)] for form in forms]
    for a, b in zip(*letters, strict=False):
        if a != b and a in _ALPHABET and b in _ALPHABET:
            return _ALPHABET.index(a) - _ALPHABET.index(b)
        if a != b:
            break
    else:
        if len(letters[0]) != len(letters[1]):
            return len(letters[0]) - len(letters[1])
        if forms[0].lower() == forms[1].lower():
            return (forms[0] < forms[1]) - (forms[0] > forms[1])
    raise InputError(
        f"the order of the labels {first!r} and {second!r} depends on R's locale; give y as "
        "numbers, or as a pandas Categorical with the factor's levels"
    )


def _excluded(loss: Loss, settings: Parameters) -> list[int]:
    """R counts from 1."""
    given = [] if settings["exclude"] is None else np.ravel(settings["exclude"]).tolist()
    for j in given:
        if j not in range(1, loss.n_columns + 1):
            raise InputError(f"exclude has {j!r}, but the columns are 1 to {loss.n_columns}")
    return [int(j) - 1 for j in given]


CONVENTIONS = [
    Glmnet(
        "glmnet",
        {
            "squared": ("gaussian", "gaussian()", "mgaussian"),
            "logistic": ("binomial", "binomial()"),
            "binomial": ("binomial()",),
            "multinomial": ("multinomial",),
            "poisson": ("poisson", "poisson()"),
            "gamma": ('Gamma(link="log")',),
            "tweedie": (_TWEEDIE.format(1.5),),
        },
        {
            "lambda": None,
            "alpha": 1.0,
            "family": "gaussian",
            "intercept": True,
            "standardize": True,
            "type.multinomial": "ungrouped",
        }
        | dict.fromkeys(("penalty.factor", "exclude", "lower.limits", "upper.limits")),
        "control maxit thresh trace.it type.gaussian type.logistic",
        strength_key="lambda",
        ratio="alpha",
        intercept="intercept",
        family_key="family",
        weights_key="penalty.factor",
        standardize_key="standardize",
        bounds_keys=("lower.limits", "upper.limits"),
        takes="sample_weight offset targets",
        required={
            "type.multinomial": ("ungrouped", "grouped"),
            "standardize.response": (False,),
            "relax": (False,),
        },
    )
]
