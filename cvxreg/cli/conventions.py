"""The --convention flag: a problem in another library's units, and with its defaults."""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..problem import Problem

#: The flags for what a library has its own parameters for, or does not do.
_OURS = [flag for flag in options.AMOUNTS if flag not in ("l1", "l2")]
_OURS += ["zero", "lower", "upper", "linear", "center", "differences"]


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("another library's convention")
    group.add_argument(
        "--convention",
        metavar="NAME",
        help="--l1 or --l2 is this library's alpha, lambda or C, and its defaults apply: sklearn, "
        "glmnet, MASS, statsmodels, skglm, celer, glum, sgd; or in full, as in sklearn.ElasticNet",
    )
    group.add_argument(
        "--param",
        action="append",
        default=[],
        type=_parameter,
        metavar="NAME=VALUE",
        help="another of its parameters, such as l1_ratio=0.5 or standardize=false",
    )


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name:
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    words = {"true": True, "false": False, "none": None, "null": None}
    if value.lower() in words:
        return name, words[value.lower()]
    for parse in (float, lambda v: [float(x) for x in v.strip("[]").split(",")], json.loads):
        try:
            return name, parse(value)
        except (ValueError, RecursionError):
            continue
    return name, value


def problem(args: Namespace, loss: Loss) -> Problem:
    """The problem of the flags. Under a convention, its loss may differ from this one."""
    from . import building

    if args.convention is None:
        if args.param:
            raise InputError("--param needs --convention")
        return building.problem(args, loss)

    from ..validation.conventions.choosing import translated

    for flag in map(options.spelled, options.given(args, *_OURS)):
        raise InputError(f"{flag} does not go with --convention; give its parameters with --param")
    given = {kind: getattr(args, kind) for kind in ("l1", "l2")}
    strengths = {kind: building.value(args, lam) for kind, lam in given.items() if lam is not None}
    return translated(args.convention, loss, strengths, _parameters(args, loss), args.standardize)


def _parameters(args: Namespace, loss: Loss) -> dict[str, Any]:
    """The library's, but for its strength."""
    from . import building

    parameters = dict(args.param)
    if getattr(args, "l1_ratio", None) is not None:
        parameters[_key(args, "--l1-ratio", "ratio")] = building.value(args, args.l1_ratio)
    if (weights := building.penalty_weights(args, loss)) is not None:
        parameters[_key(args, "--penalty-weights", "weights_key")] = weights
    return parameters


def strength_name(args: Namespace, loss: Loss, kind: str) -> str | None:
    """What the library calls the number after --l1 or --l2."""
    from ..validation.conventions.choosing import choose

    return choose(args.convention, loss, (kind, 1), _parameters(args, loss))[0].strength_key


def _key(args: Namespace, flag: str, field: str) -> str:
    """The library's name for what a flag sets. `field` is the `Convention`'s that holds it."""
    from ..validation.conventions.translation import matching

    for rules in matching(args.convention):
        # statsmodels' weights are its strength, so a flag for each would set it twice.
        if isinstance(key := getattr(rules, field), str) and key != rules.strength_key:
            if key in (name.replace("_", ".") if "." in key else name for name, _ in args.param):
                raise InputError(f"{flag} and --param both give {key}")
            return key
    raise InputError(f"{args.convention} has no parameter for {flag}")


def ordered(args: Namespace, loss: Loss) -> Loss:
    """With its classes in the library's order."""
    if args.convention is None:
        return loss

    from ..validation.conventions.translation import matching

    return matching(args.convention)[0].with_sorted_classes(loss)


def problem_to_fit(args: Namespace, loss: Loss) -> Problem:
    """`problem`, on the file's own rows and columns, which a saved fit and a fold both need."""
    loss = ordered(args, loss)
    made = problem(args, loss)
    if made.loss.n_columns != loss.n_columns:
        raise InputError(
            f"{args.convention} penalizes its intercept here; give --bias, which makes it a column"
        )
    if made.loss is not loss:
        raise InputError(
            f"with these parameters {args.convention} changes the data before it fits them; "
            "in Python, cvxreg.validation.to_problem gives that problem"
        )
    return made
