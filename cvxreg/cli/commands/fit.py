"""Fit a model to a file, and prove the answer.

examples:
  cvxreg fit data.csv --target y --l1 0.5 --standardize
  cvxreg fit data.csv --target y --degree 10 --bias --zero 3-10 --plot fit.png
  cvxreg fit data.csv --target sick --loss logistic --l2 0.01 --lower 0 --save fit.json
  cvxreg fit data.csv --target claims --loss poisson --offset 'log(years)' --group 0.01
  cvxreg fit data.csv --target 'log(y)' --convention glmnet --l1 0.02 --penalty-weights age=0
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

from .. import conventions, destinations, options, pictures, report
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_data_options(parser)
    options.add_problem_options(parser)
    conventions.add_options(parser)
    options.add_solver_options(parser)
    options.add_json_option(parser)
    destinations.add_save_option(parser)
    pictures.add_plot_option(parser, "the curve, the decision boundary, or else the coefficients")


def run(args: Namespace) -> int:
    from .. import building

    destinations.check_save(args.save, args.file)
    pictures.check(args.plot)
    dataset = building.load(args)
    problem = conventions.problem_to_fit(args, dataset.loss)
    solution = problem.solve(solver=args.solver, time_limit=args.time_limit)
    destinations.save(solution, args.save)
    if args.json:
        print_json(report.data_as_json(problem.loss) | report.as_json(problem, solution))
    else:
        say(report.data_line(problem.loss))
        say(*solution._blocks(for_command=True))
    if args.plot:
        from ...plots.fits import draw_fit

        title = f"Fit of {report.title(problem.loss)}\n{report.restraints(problem)}"
        draw = partial(draw_fit, solution, dataset.loss, dataset.table)
        pictures.save(args.plot, draw, title=title)
    return 0
