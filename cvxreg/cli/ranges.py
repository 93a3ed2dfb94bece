"""The flags that `path` and `cv` share: a regularizer that varies, among others that do not."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ..display import note
from ..errors import InputError
from . import conventions, options
from .options import AMOUNTS

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..problem import Problem


def add_options(parser: ArgumentParser, points: int, *, chooses: bool = False) -> None:
    options.add_data_options(parser)
    remark = "The one with no number, or with a comma-separated list, varies (default: --l1)."
    group = options.add_amounts(parser, remark, nargs="?", const=[], type=_amounts)
    group.add_argument(
        "--l1-ratio",
        type=_shares if chooses else _share,
        metavar="A",
        help="the elastic net: --l1 varies LAM times (A L1 + (1 - A)/2 L2)"
        + "; of a list, such as 0.1,0.5,1, the best is chosen" * chooses,
    )
    group.add_argument(
        "--points",
        type=options.count,
        default=points,
        metavar="N",
        help=f"the length of the default range (default: {points})",
    )
    options.add_constraint_options(parser)
    conventions.add_options(parser)
    options.add_solver_options(parser)
    options.add_json_option(parser)


def _amounts(text: str) -> list[Decimal]:
    return [options.amount(part) for part in text.split(",")]


def _share(text: str) -> Decimal:
    if "," in text:
        raise ArgumentTypeError(f"{text!r} is not one number; `cvxreg cv` takes several")
    if (share := options.amount(text)) > 1:
        raise ArgumentTypeError(f"{text} is not from 0 to 1")
    return share


def _shares(text: str) -> list[Decimal]:
    return list(dict.fromkeys(map(_share, text.split(","))))


def names_a_regularizer(args: Namespace) -> bool:
    return any(getattr(args, flag) is not None for flag in (*AMOUNTS, "l1_ratio", "convention"))


def varied_flag(args: Namespace) -> str:
    given = [flag for flag in AMOUNTS if getattr(args, flag) is not None]
    varied = [flag for flag in given if len(getattr(args, flag)) != 1]
    if args.l1_ratio is not None:
        if set(varied) - {"l1"} or "l1_budget" in given:
            raise InputError("--l1-ratio goes with --l1, which then varies, and no other may")
        return "l1"
    if not given:
        note("no regularizer is named, so this is --l1")
        return "l1"
    if len(varied := varied or given) > 1:
        flags = " and ".join(map(options.spelled, varied))
        raise InputError(
            f"only one of {flags} can vary: give it no number or a list, and each other one number"
        )
    return varied[0]


def terms(args: Namespace, flag: str | None, loss: Loss) -> tuple[Problem, Any]:
    """The problem without the regularizer that varies, and that one."""
    from ..model.regularizers.mix import Mix
    from ..model.terms import Objective, Penalties
    from ..problem import Problem
    from . import building

    single = {f: getattr(args, f)[0] for f in AMOUNTS if f != flag and getattr(args, f)}
    fixed = vars(args) | dict.fromkeys(AMOUNTS) | single
    if args.convention is not None or args.param:
        # With the library's penalty at a strength of 1 for r, λ is the library's own number.
        unit = conventions.problem_to_fit(Namespace(**fixed | {flag or "l1": Decimal(1)}), loss)
        return Problem(unit.loss, unit.constraints), Mix(Penalties(unit.penalties))
    objective = Objective(loss, tuple(building.penalties(Namespace(**fixed), loss)))
    rest = Problem(objective, building.constraints(Namespace(**fixed), loss))
    r: Any = flag and building.regularizer(args, flag.removesuffix("_budget"), loss)
    if args.l1_ratio is not None:
        share = building.value(args, args.l1_ratio)
        r = r * share + building.regularizer(args, "l2", loss) * ((1 - share) / 2)
    return rest, r


def grid_arguments(args: Namespace, flag: str | None, loss: Loss) -> dict[str, Any]:
    """The other arguments that `path` and `cross_validate` share."""
    from . import building

    over = flag and ("budget" if flag.endswith("_budget") else "lam")
    values: list[Any] = [building.value(args, x) for x in (flag and getattr(args, flag)) or ()]
    if args.convention is not None and flag in ("l1", "l2"):
        name = conventions.strength_name(args, loss, flag)
        if name == "C":
            if 0 in values:
                raise InputError(f"{args.convention}'s C is 0; it must be positive")
            values, name = [1 / Fraction(C) for C in values], "1/C"
        note(f"λ is {args.convention}'s {name}, and r(θ) is its penalty where that is 1")
    return {
        "budgets" if over == "budget" else "lams": values or None,
        "over": over,
        "points": args.points,
        "solver": args.solver,
        "time_limit": args.time_limit,
        "progress": sys.stderr.isatty(),
    }
