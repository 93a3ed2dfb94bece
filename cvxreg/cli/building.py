"""From the shared options to a loss and a problem."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields, replace
from decimal import Decimal
from functools import partial
from typing import Any

from ..display import quoted, quoted_list
from ..errors import InputError
from ..inputs.columns import column_groups
from ..inputs.names import Names
from ..model import relations
from ..model.constraints import Bounds, Constraint, Linear, Zero
from ..model.kinds import REGULARIZERS as CLASSES
from ..model.kinds import loss_named
from ..model.losses.base import Loss
from ..model.regularizers.base import Regularizer
from ..model.regularizers.group_norm import GroupNorm
from ..model.regularizers.operator import differences
from ..model.terms import Objective, Penalty
from ..problem import Problem
from ..tables.settings import ReaderOptions
from . import dataset
from .dataset import Dataset
from .options import PARAMETERS, REGULARIZERS, kinds_given, spelled
from .output import note

#: The flags that change a regularizer, and the kinds that each reaches.
_SETTINGS = {
    "center": ("l2",),
    "differences": ("l1", "l2"),
    "groups": ("group",),
    "group_weights": ("group",),
    "keep": ("l0",),
    "penalty_weights": ("l1", "l2", "group"),
}


def reader_options(args: Namespace, saved: ReaderOptions | None = None) -> ReaderOptions:
    """The flags that were given, on top of any saved ones."""
    flags = {field.name: getattr(args, field.name, None) for field in fields(ReaderOptions)}
    given = {name: flag for name, flag in flags.items() if flag is not None and flag is not False}
    return replace(saved or ReaderOptions(), **given)


def load(args: Namespace, reserved: Sequence[str] = ()) -> Dataset:
    """Read FILE as the data options say. `reserved` columns are not features."""
    _check_settings(args)
    parameters = _parameters(args)
    return dataset.load(args, reader_options(args), parameters, reserved)


def _parameters(args: Namespace) -> dict[str, Decimal]:
    own = loss_named(args.loss)[0].parameter_names
    found = {name: getattr(args, name) for name in PARAMETERS if name in own}
    for name, (loss, _) in PARAMETERS.items():
        if name not in own and getattr(args, name) is not None:
            raise InputError(f"--{name} goes with --loss {loss}")
        if name in own and found[name] is None:
            raise InputError(f"--loss {loss} needs --{name}")
    return found


def _check_settings(args: Namespace) -> None:
    """A flag that would change nothing is more likely a slip than meant."""
    used = set(kinds_given(args))
    if hasattr(args, "points") and (args.l1_ratio or not used):
        used.add("l1")  # What a range is of by default.
    for flag, kinds in _SETTINGS.items():
        if getattr(args, flag, None) and used.isdisjoint(kinds):
            wanted = " or ".join(f"--{kind}" for kind in kinds)
            raise InputError(f"{spelled(flag)} needs {wanted}, as a penalty or a budget")
    if getattr(args, "along", None) and not args.differences:
        raise InputError("--along needs --differences")
    for flag in ("standardize", "penalty_weights"):
        if getattr(args, "differences", None) and getattr(args, flag):
            raise InputError(f"--differences does not go with {spelled(flag)}")


def value(args: Namespace, number: Decimal) -> float | Decimal:
    """A number of the command line, taken as the file's numbers are."""
    rounded = relations.nearest(number)
    return number if args.exact_input and math.isfinite(rounded) else rounded


def _names(loss: Loss) -> Names:
    return Names(loss.names, "the model", positions_first=True)


def penalty_weights(args: Namespace, loss: Loss) -> list[Any] | None:
    """One for each column, if any is given."""
    rounding = partial(value, args)
    given: Any = relations.limits(args.penalty_weights, "--penalty-weights", _names(loss), rounding)
    for j, weight in given.items():
        if not 0 <= weight < math.inf:
            raise InputError(
                f"--penalty-weights gives {quoted(loss.names[j])} the weight {weight}; it must be "
                "a finite number from 0 up"
            )
    return [given.get(j, 1) for j in range(loss.n_columns)] if given else None


def regularizer(args: Namespace, kind: str, loss: Loss) -> Regularizer:
    make: Any = CLASSES[kind]
    names = _names(loss)
    if kind == "l0":
        return make(keep=[loss.names[j] for j in names.several(args.keep, "--keep")] or None)
    if kind == "group":
        return _group_norm(args, loss)
    settings: dict[str, Any] = {
        "weights": penalty_weights(args, loss),
        "standardize": args.standardize,
    }
    if args.differences:
        along = names.several(args.along, "--along") or range(loss.n_columns)
        settings["operator"] = differences(args.differences, along, loss.n_columns)
    if kind == "l2" and args.center:
        settings["center"] = relations.limits(args.center, "--center", names, partial(value, args))
    return make(**settings)


def _group_norm(args: Namespace, loss: Loss) -> Regularizer:
    """The stated groups. Of the other columns, a category's dummies are one, and the rest alone."""
    stated = [_names(loss).several([text], "--groups") for text in args.groups]
    taken = {j for group in stated for j in group}
    rest = ([j for j in group if j not in taken] for group in column_groups(loss.names).values())
    groups, weights = [group for group in (*stated, *rest) if group], args.group_weights
    if (given := penalty_weights(args, loss)) is not None:
        for group in groups:
            if len({given[j] for j in group}) > 1:
                names = quoted_list(loss.names[j] for j in group)
                raise InputError(f"--penalty-weights must be the same for {names}, of one group")
        if weights is None:
            weights = [given[group[0]] for group in groups]
        elif set(given) <= {0, 1} and any(given):
            groups = [group for group in groups if given[group[0]]]
        else:
            raise InputError("with --group-weights, --penalty-weights can only set some to 0")
    return GroupNorm(groups, weights, standardize=args.standardize)


def _amounts(args: Namespace, suffix: str, loss: Loss) -> list[tuple[Regularizer, Any]]:
    given = {kind: getattr(args, kind + suffix, None) for kind in REGULARIZERS}
    return [(regularizer(args, k, loss), value(args, v)) for k, v in given.items() if v is not None]


def penalties(args: Namespace, loss: Loss) -> list[Penalty]:
    return [Penalty(lam, r) for r, lam in _amounts(args, "", loss)]


def constraints(args: Namespace, loss: Loss) -> list[Constraint]:
    """Budgets, then Zero, Bounds, and a Linear for each --linear."""
    names, rounding = _names(loss), partial(value, args)
    found: list[Constraint] = [r <= C for r, C in _amounts(args, "_budget", loss)]
    if args.zero:
        found.append(Zero(names.several(args.zero, "--zero")))
    if args.lower or args.upper:
        lower = relations.limits(args.lower, "--lower", names, rounding)
        upper = relations.limits(args.upper, "--upper", names, rounding)
        found.append(Bounds(lower or None, upper or None))
    return found + [Linear.read(text, "--linear", loss.names, rounding) for text in args.linear]


def problem(args: Namespace, loss: Loss) -> Problem:
    built = Problem(Objective(loss, tuple(penalties(args, loss))), constraints(args, loss))
    if args.standardize and not any(r.is_convex for r in built.regularizers):
        note("--standardize changes nothing here: it only sets the units of L1, L2 and groups")
    return built
