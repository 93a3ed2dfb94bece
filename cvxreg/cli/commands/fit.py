"""Fit a model to a file, and prove the answer.

examples:
  cvxreg fit data.csv --target y --l1 0.5 --standardize
  cvxreg fit data.csv --target y --degree 10 --bias --zero 3-10
  cvxreg fit data.csv --target sick --loss logistic --l2 0.01 --lower 0 --save fit.json
  cvxreg fit data.csv --target claims --loss poisson --offset 'log(years)' --group 0.01
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from ...errors import InputError
from .. import options, report
from ..destinations import require_folder
from ..output import note, print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_data_options(parser)
    options.add_problem_options(parser)
    options.add_solver_options(parser)
    options.add_json_option(parser)
    parser.add_argument(
        "--save", metavar="FILE", help="keep the solution, for `cvxreg verify` and `cvxreg predict`"
    )


def run(args: Namespace) -> int:
    from .. import building

    if args.save is not None:
        _check_destination(args.save, args.file)
    dataset = building.load(args)
    problem, target = building.problem(args, dataset.loss), dataset.recipe.target.name
    solution = problem.solve(solver=args.solver, time_limit=args.time_limit)
    if args.save is not None:
        solution.save(args.save, recipe=dataset.recipe.to_json())
        note(f"saved the solution in {args.save}")
    if args.json:
        print_json(report.data_as_json(problem.loss, target) | report.as_json(problem, solution))
    else:
        say(f"fit         {report.data_line(problem.loss, target)}")
        say(*solution._blocks(for_command=True))
    return 0


def _check_destination(path: str, data: str) -> None:
    """Before the solve, which can be long."""
    path = os.path.expanduser(path)
    if path in ("", "-") or os.path.isdir(path):
        raise InputError(f"--save needs the name of a file, not {path!r}")
    require_folder(path, "--save")
    if os.path.exists(path) and os.path.exists(data) and os.path.samefile(path, data):
        raise InputError(f"--save would overwrite the data, {data}")
