"""Fit along a range of penalties or budgets, and prove every point.

Name the regularizer with no number for a default range, or with a list of numbers. Another one,
with a single number, stays as it is.

examples:
  cvxreg path data.csv --target y --l1 --standardize --plot path.png
  cvxreg path data.csv --target y --l2-budget 0.1,1,10
  cvxreg path data.csv --target y --l1 --l2 0.5 --json
"""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ...errors import InputError, NotCertifiedError
from ...extras import require
from .. import options, report
from ..destinations import require_folder
from ..output import counted, note, print_json, print_table, say

if TYPE_CHECKING:
    from ...model.losses.base import Loss
    from ...study.paths import Path

_FLAGS = [kind + form for kind in options.REGULARIZERS for form in ("", "_budget")]
_PICTURE_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def configure(parser: ArgumentParser) -> None:
    add_range_options(parser, points=100)
    parser.add_argument(
        "--no-knots", action="store_true", help="leave out the lasso's knots, which take time"
    )


def add_range_options(parser: ArgumentParser, points: int) -> None:
    """The options that `cv` has too."""
    options.add_data_options(parser)
    group = parser.add_argument_group(
        "regularizers",
        "The one with no number, or with a comma-separated list, varies (default: --l1).\n"
        "L2 is the sum of squares, L1 of absolute values, and L0 the number of non-zeros.",
    )
    for kind in options.REGULARIZERS:
        form, name = group.add_mutually_exclusive_group(), kind.upper()
        for flag, metavar, meaning in (
            (f"--{kind}", "LAMS", f"add LAM times {name}"),
            (f"--{kind}-budget", "BUDGETS", f"require {name} <= C"),
        ):
            form.add_argument(
                flag, nargs="?", const=[], type=_amounts, metavar=metavar, help=meaning
            )
    group.add_argument(
        "--points",
        type=options.count,
        default=points,
        metavar="N",
        help=f"the length of the default range (default: {points})",
    )
    options.add_constraint_options(parser)
    options.add_solver_options(parser)
    options.add_json_option(parser)
    parser.add_argument("--plot", metavar="FILE", help="save a picture: .png, .svg, .pdf or .jpg")


def _amounts(text: str) -> list[Decimal]:
    return [options.amount(part) for part in text.split(",")]


def varied_flag(args: Namespace) -> str:
    given = [flag for flag in _FLAGS if getattr(args, flag) is not None]
    if not given:
        note("no regularizer is named, so this is --l1")
        return "l1"
    varied = [flag for flag in given if len(getattr(args, flag)) != 1] or given
    if len(varied) > 1:
        flags = " and ".join("--" + flag.replace("_", "-") for flag in varied)
        raise InputError(
            f"only one of {flags} can vary: give it no number or a list, and each other one number"
        )
    return varied[0]


def range_arguments(args: Namespace, flag: str, loss: Loss) -> dict[str, Any]:
    """The arguments that `path` and `cross_validate` share."""
    from ...model.terms import Objective
    from .. import building

    single = {f: getattr(args, f)[0] for f in _FLAGS if f != flag and getattr(args, f)}
    fixed = Namespace(**vars(args) | dict.fromkeys(_FLAGS) | single)
    kind, _, budget = flag.partition("_")
    values = [building.value(args, number) for number in getattr(args, flag) or ()]
    return {
        "loss": Objective(loss, tuple(building.penalties(fixed, loss))),
        "r": building.regularizer(args, kind, loss),
        "constraints": building.constraints(fixed, loss),
        "budgets" if budget else "lams": values or None,
        "over": budget or "lam",
        "points": args.points,
        "solver": args.solver,
        "time_limit": args.time_limit,
        "progress": sys.stderr.isatty(),
    }


def check_picture(file: str | None) -> None:
    """Before the solves, which can be long."""
    if file is None:
        return
    if _format_of(file) not in _PICTURE_FORMATS or os.path.isdir(os.path.expanduser(file)):
        raise InputError(f"--plot needs a file that ends in .png, .svg, .pdf or .jpg, not {file!r}")
    require_folder(file, "--plot")
    require("matplotlib.figure", "--plot")


def _format_of(file: str) -> str:
    return os.path.splitext(file)[1][1:].lower()


def save_picture(file: str, result: Any, *drawings: Callable[..., Any]) -> None:
    """Side by side. A bare Figure needs no display."""
    from ...saving.files import replacing

    figure = require("matplotlib.figure", "--plot").Figure(
        figsize=(1.5 + 5 * len(drawings), 4.2), layout="constrained"
    )
    for draw, ax in zip(drawings, figure.subplots(1, len(drawings), squeeze=False)[0], strict=True):
        draw(result, ax)
    with replacing(file) as stream:
        figure.savefig(stream, format=_format_of(file), dpi=130)
    note(f"saved the picture in {file}")


def run(args: Namespace) -> int:
    flag = varied_flag(args)
    check_picture(args.plot)

    from ... import plots
    from ...study.paths import path
    from .. import building

    dataset = building.load(args)
    loss, target = dataset.loss, dataset.recipe.target.name
    result = path(**range_arguments(args, flag, loss))
    knots = None if args.no_knots else result.knots
    if args.json:
        print_json(report.data_as_json(loss, target) | _as_json(result, knots))
    else:
        say(f"fit         {report.data_line(loss, target)}")
        _print(result, knots)
    if args.plot is not None:
        save_picture(args.plot, result, plots.budget_curve, plots.coefficient_path)
    return 0


def _as_json(result: Path, knots: Any) -> dict[str, Any]:
    keys = ["over", "names", "lams", "budgets", "coefs", "intercepts", "losses"]
    keys += ["r_values", "support_sizes", "degrees_of_freedom"]
    document = {"regularizer": result.r.kind} | {key: getattr(result, key) for key in keys}
    try:
        document["lam_max"] = result.lam_max
    except NotCertifiedError:
        document["lam_max"] = None
    return document | {
        "statuses": [solution.status for solution in result.solutions],
        "knots": knots and [k._asdict() | {"name": result.names[k.column]} for k in knots],
        "why_no_knots": result.why_no_knots,
    }


def _print(result: Path, knots: Any) -> None:
    from ...study.printing import brief

    say(f"r(θ)        {result.r.formula()}\n")
    columns = {"λ": result.lams, "loss": result.losses, "r(θ)": result.r_values}
    if result.over == "budget":
        columns = {"C": result.budgets} | columns
    if result.degrees_of_freedom is not None:
        columns["degrees of freedom"] = result.degrees_of_freedom
    rows, before = [], set[int]()
    for k, coef in enumerate(result.coefs):
        cells = [brief(values[k]) for values in columns.values()]
        now = set(coef.nonzero()[0].tolist())
        changes = [f"+{result.names[j]}" for j in sorted(now - before)]
        changes += [f"−{result.names[j]}" for j in sorted(before - now)]
        changes = changes if len(changes) <= 4 else [*changes[:3], f"and {len(changes) - 3} more"]
        rows.append([*("none" if x != x else x for x in cells), int(result.support_sizes[k])])
        rows[-1] += [] if result.r.kind == "l2" else [" ".join(changes)]
        before = now
    print_table([*columns, "non-zeros", *([] if result.r.kind == "l2" else ["change"])], rows)
    if knots:
        say()
        print_table(
            ["knot", "λ", "column", ""],
            [
                [k, knot.lam, result.names[knot.column], "enters" if knot.enters else "leaves"]
                for k, knot in enumerate(knots, 1)
            ],
        )
    say()
    if result.r.kind == "l1" and result.why_no_knots:
        say(f"knots       none: {result.why_no_knots}")
    bounded = sum(solution.status != "exact" for solution in result.solutions)
    rest = f", and bounded at {bounded:,}" if bounded else ""
    say(f"status      exact at {counted(len(result) - bounded, 'point')}{rest}")
    say("The table shows six digits; --json gives them all, and the coefficients.")
