"""Solve the constrained and the penalized form, and show how they match.

Give a budget C to find its penalty, or a penalty to find its budget. Each form is solved on its
own, and the other penalties and constraints stay in both.

examples:
  cvxreg compare data.csv --target y --degree 10 --bias --l2-budget 0.5
  cvxreg compare data.csv --target y --l1 8 --against 3
  cvxreg compare data.csv --target y --features a,b --l1-budget 1 --plot touch.png
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from .. import options, pictures, report
from ..output import print_json, say

if TYPE_CHECKING:
    from ...study.comparison_result import Comparison
    from ...validation.plain_cvxpy import Attempt

#: With more columns, searching every size of subset can take long.
_FEW_COLUMNS = 15


def configure(parser: ArgumentParser) -> None:
    options.add_data_options(parser)
    options.add_problem_options(parser)
    group = parser.add_argument_group("comparing")
    group.add_argument(
        "--regularizer", choices=options.REGULARIZERS, help="the one to compare, of several"
    )
    group.add_argument(
        "--against",
        type=options.amount,
        metavar="NUMBER",
        help="test this LAM (for a budget) or this C (for a penalty) in place of the matching one",
    )
    group.add_argument(
        "--all-sizes",
        action="store_true",
        help=f"for L0, list each size's range of LAM even beyond {_FEW_COLUMNS} columns",
    )
    options.add_solver_options(parser)
    options.add_json_option(parser)
    pictures.add_plot_option(
        parser, "the budget's set and the contour that touches it, or else the curve from LAM to C"
    )


def run(args: Namespace) -> int:
    kind = _compared_kind(args)
    pictures.check(args.plot)

    from ...study.comparison import compare
    from ...validation import plain_cvxpy
    from .. import building

    loss = building.load(args).loss
    lists_sizes = args.all_sizes or loss.n_columns <= _FEW_COLUMNS
    if args.plot and kind == "l0" and not lists_sizes:
        raise InputError(
            f"--plot searches every size of subset, which beyond {_FEW_COLUMNS} columns can take "
            "long; give --all-sizes to allow that"
        )
    own: dict[str, Any] = {}
    if args.against is not None:
        own["lam" if getattr(args, kind) is None else "C"] = building.value(args, args.against)
    problem, r = building.problem(args, loss), building.regularizer(args, kind, loss)
    solving = {"solver": args.solver, "time_limit": args.time_limit}
    result = compare(problem, r, **solving, **own)
    plain = {
        title: plain_cvxpy.attempt(
            getattr(result, f"{title}_problem"), fit, args.solver, args.time_limit
        )
        for title, fit in result._fits.items()
    }
    sizes = result.sizes if lists_sizes else None
    if args.json:
        print_json(report.data_as_json(loss) | _as_json(result, plain, sizes))
    else:
        more = {
            "plain CVXPY": list(map(_digits, plain.values())),
            "its verdict": list(map(_verdict, plain.values())),
        }
        say(report.data_line(loss), *result._blocks(True, more, sizes))
        for title, attempt in plain.items():
            if attempt.contradiction:
                say(f"On the {title} form, plain CVXPY's solver {attempt.contradiction}")
    if args.plot:
        from ...plots.comparison import draw_comparison, verdict

        title = f"The two forms of {report.title(loss)}\n{verdict(result)}"
        pictures.save(args.plot, partial(draw_comparison, result, **solving), title=title)
    return 0


def _compared_kind(args: Namespace) -> str:
    given = options.kinds_given(args)
    if not given or args.regularizer not in (None, *given):
        kind = args.regularizer or "l2"
        raise InputError(
            f"give a penalty or a budget to compare: --{kind} LAM or --{kind}-budget C"
        )
    if args.regularizer is None and len(given) > 1:
        raise InputError(f"say which to compare: --regularizer {' or '.join(given)}")
    return args.regularizer or given[0]


def _as_json(result: Comparison, plain: dict[str, Attempt], sizes: Any) -> dict[str, Any]:
    keys = ("C", "lam", "lam_range", "coincide", "max_difference", "reason", "notes")
    document: dict[str, Any] = {"regularizer": result.r.kind}
    document |= {key: getattr(result, key) for key in keys}
    document |= {"constrained": None, "penalized": None}
    for title, fit in result._fits.items():
        document[title] = report.as_json(getattr(result, f"{title}_problem"), fit)
        document[title]["plain_cvxpy"] = plain[title]._asdict()
    return document | {"sizes": sizes and [size._asdict() for size in sizes]}


def _digits(plain: Attempt) -> str:
    return "no figure" if plain.digits is None else f"{plain.digits:.1f} correct digits"


def _verdict(plain: Attempt) -> str:
    return plain.status + (f" ({plain.solver})" if plain.solver else "")
