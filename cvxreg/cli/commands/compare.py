"""Solve the constrained and the penalized form, and show how they match.

Give a budget C to find its penalty, or a penalty to find its budget. Each form is solved on its
own, and the other penalties and constraints stay in both.

examples:
  cvxreg compare data.csv --target y --degree 10 --bias --l2-budget 0.5
  cvxreg compare data.csv --target y --l1 8 --against 3
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import InputError
from .. import options, report
from ..output import number, print_json, print_table, say

if TYPE_CHECKING:
    from ...model.losses.base import Loss
    from ...problem import Problem
    from ...solution import Solution
    from ...study.comparison import Comparison
    from ..plain_cvxpy import Attempt

#: With more columns, searching every size of subset can take long.
_FEW_COLUMNS = 15


class _Form(NamedTuple):
    problem: Problem
    solution: Solution
    plain: Attempt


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


def run(args: Namespace) -> int:
    kind = _compared_kind(args)

    from ...study.comparison import compare
    from .. import building, plain_cvxpy

    dataset = building.load(args)
    loss, target = dataset.loss, dataset.recipe.target.name
    own: dict[str, Any] = {}
    if args.against is not None:
        own["lam" if getattr(args, kind) is None else "C"] = building.value(args, args.against)
    result = compare(
        building.problem(args, loss),
        building.regularizer(args, kind, loss),
        solver=args.solver,
        time_limit=args.time_limit,
        **own,
    )
    forms = {}
    for title in ("constrained", "penalized"):
        problem, solution = getattr(result, f"{title}_problem"), getattr(result, title)
        if solution is not None:
            plain = plain_cvxpy.attempt(problem, solution, args.solver, args.time_limit)
            forms[title] = _Form(problem, solution, plain)
    sizes = result.sizes if args.all_sizes or loss.n_columns <= _FEW_COLUMNS else None
    if args.json:
        print_json(report.data_as_json(loss, target) | _as_json(result, forms, sizes))
    else:
        say(f"fit         {report.data_line(loss, target)}")
        _print_forms(forms, loss)
        _print_match(result, sizes, loss)
    return 0


def _compared_kind(args: Namespace) -> str:
    given = [
        kind
        for kind in options.REGULARIZERS
        if getattr(args, kind) is not None or getattr(args, f"{kind}_budget") is not None
    ]
    if not given or args.regularizer not in (None, *given):
        kind = args.regularizer or "l2"
        raise InputError(
            f"give a penalty or a budget to compare: --{kind} LAM or --{kind}-budget C"
        )
    if args.regularizer is None and len(given) > 1:
        raise InputError(f"say which to compare: --regularizer {' or '.join(given)}")
    return args.regularizer or given[0]


def _as_json(result: Comparison, forms: dict[str, _Form], sizes: Any) -> dict[str, Any]:
    keys = ("C", "lam", "lam_range", "coincide", "max_difference", "reason", "notes")
    document: dict[str, Any] = {"regularizer": result.r.kind}
    document |= {key: getattr(result, key) for key in keys}
    document |= {"constrained": None, "penalized": None}
    for title, form in forms.items():
        document[title] = report.as_json(form.problem, form.solution)
        document[title]["plain_cvxpy"] = form.plain._asdict()
    keys_of_size = ("k", "objective", "support", "lam_range")
    return document | {
        "sizes": sizes and [{key: getattr(size, key) for key in keys_of_size} for size in sizes]
    }


def _print_forms(forms: dict[str, _Form], loss: Loss) -> None:
    for title, form in forms.items():
        say(f"\nThe {title} form:\n{form.problem}")
    rows = report.coefficient_rows(loss, *(form.solution for form in forms.values()))
    rows.append([None] * (2 + len(forms)))
    summary = {
        "status": [form.solution.status for form in forms.values()],
        "unique": [report.UNIQUE[form.solution.unique] for form in forms.values()],
        "plain CVXPY": [_digits(form.plain) for form in forms.values()],
        "its verdict": [_verdict(form.plain) for form in forms.values()],
    }
    say()
    print_table(["", "column", *forms], rows + [[None, k, *v] for k, v in summary.items()])
    for title, form in forms.items():
        if form.solution.status != "exact":
            say(f"The {title} form is {report.what_is_proved(form.solution)}.")


def _digits(plain: Attempt) -> str:
    return "no figure" if plain.digits is None else f"{plain.digits:.1f} correct digits"


def _verdict(plain: Attempt) -> str:
    return plain.status + (f" ({plain.solver})" if plain.solver else "")


def _print_match(result: Comparison, sizes: Any, loss: Loss) -> None:
    if sizes:
        say()
        print_table(
            ["k", "objective", "λ from", "to", "columns"],
            [
                [
                    size.k,
                    size.objective,
                    *(size.lam_range or ("no λ reaches it", None)),
                    ", ".join(loss.names[j] for j in size.support),
                ]
                for size in sizes
            ],
        )
    say()
    say(f"C           {number(result.C)}")
    say(f"λ           {'none' if result.lam is None else number(result.lam)}")
    if result.max_difference is not None:
        say(f"difference  {result.max_difference:.3g}, at most, in any coefficient")
    if result.coincide:
        say("coincide    yes, proved up to the rounding of λ or C")
    else:
        say("coincide    no")
    for sentence in filter(None, (result.reason, *result.notes)):
        say(sentence)
