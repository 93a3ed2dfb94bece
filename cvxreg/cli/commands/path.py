"""Fit along a range of penalties or budgets, and prove every point.

Name the regularizer with no number for a default range, or with a list of numbers. Another one,
with a single number, stays as it is.

examples:
  cvxreg path data.csv --target y --l1 --standardize --plot path.png
  cvxreg path data.csv --target y --l2-budget 0.1,1,10
  cvxreg path data.csv --target y --l1-ratio 0.5 --json
  cvxreg path data.csv --target y --convention glmnet --l1 0.5,0.1,0.02
"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...errors import NotCertifiedError
from .. import pictures, ranges, report
from ..output import note, print_json, say

if TYPE_CHECKING:
    from ...study.paths import Path


def configure(parser: ArgumentParser) -> None:
    ranges.add_options(parser, points=100)
    pictures.add_plot_option(parser, "the budgets and the coefficients")
    parser.add_argument(
        "--knots",
        action=BooleanOptionalAction,
        help="list the lasso's knots, which take time (default: where that is only seconds)",
    )


def run(args: Namespace) -> int:
    flag = ranges.varied_flag(args)
    pictures.check(args.plot)

    from ... import plots
    from ...study.knots import are_quick
    from ...study.paths import path
    from .. import building

    rest, r = ranges.terms(args, flag, building.load(args).loss)
    loss = rest.loss
    grid = ranges.grid_arguments(args, flag, loss)
    result = path(rest.objective, r, constraints=rest.constraints, **grid)
    wants_knots = are_quick(result._forms) if args.knots is None else args.knots
    if args.knots is None and not (wants_knots or result.why_no_knots):
        note("the knots are left out, as they could take minutes; --knots lists them")
    knots = result.knots if wants_knots else None
    if args.json:
        print_json(report.data_as_json(loss) | _as_json(result, knots))
    else:
        say(report.data_line(loss), *result._blocks(True, knots or ()))
        say("The table shows six digits; --json gives them all, and the coefficients.")
    drawings = plots.budget_curve, plots.coefficient_path
    title = f"Path of {report.title(loss)}"
    pictures.save(args.plot, *(partial(draw, result) for draw in drawings), title=title)
    return 0


def _as_json(result: Path, knots: Any) -> dict[str, Any]:
    keys = ["over", "names", "lams", "budgets", "coefs", "intercepts", "losses", "r_values"]
    keys += ["support_sizes", "degrees_of_freedom", "why_no_degrees_of_freedom", "why_no_knots"]
    document = {"regularizer": result.r.kind} | {key: getattr(result, key) for key in keys}
    try:
        document["lam_max"] = result.lam_max
    except NotCertifiedError:
        document["lam_max"] = None
    return document | {
        "statuses": [solution.status for solution in result.solutions],
        "knots": knots and [k._asdict() | {"name": result.names[k.column]} for k in knots],
    }
