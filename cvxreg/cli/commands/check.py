"""Say whether other programs' coefficients are right, and if not, why.

examples:
  cvxreg check data.csv --target y --l1 0.5 --coef answer.txt
  cvxreg check data.csv --target y --l2 0.1 --decimals 4 --coef submissions/*.csv
  cvxreg check data.csv --target y --convention glmnet --l1 0.02 --coef from_r.csv
  cvxreg check data.csv --target y --replay sgd --step 0.01 --epochs 50 --coef answer.txt

The exit status is 0 if all pass, 1 if some fail, and 2 for bad usage or an unreadable file.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ...errors import CvxregError, InputError
from .. import conventions, grading, options, replay
from ..output import print_json, say


def configure(parser: ArgumentParser) -> None:
    options.add_data_options(parser)
    options.add_problem_options(parser)
    parser.add_argument(
        "--coef",
        required=True,
        nargs="+",
        action="extend",
        metavar="ANSWER",
        help="files of coefficients: as Python, R, Octave or MATLAB print them; CSV, JSON or .npy",
    )
    grading.add_options(parser)
    conventions.add_options(parser)
    replay.add_options(parser)
    options.add_json_option(parser)


def run(args: Namespace) -> int:
    from ...solving.clock import clock
    from ...validation.grading import grade
    from ...validation.judge import Criteria, Judge
    from .. import building

    with clock(args.time_limit):
        criteria, loss = Criteria(**grading.criteria(args)), building.load(args).loss
        problem = conventions.problem(args, loss)
        descent = replay.descent(args, problem, loss)
        try:
            judge = Judge(problem) if descent is None else descent.judge
            grades = grade(judge, args.coef, loss, *grading.reading_options(args), criteria)
        except CvxregError as error:
            raise InputError(f"cannot check the answers: {error}") from None  # Not a failed answer.
    reports = [answer.report for answer in grades.answers]
    if args.json:
        print_json(grades.to_dict())
    elif reports != [None]:
        say(grades)
    return 2 if None in reports else int(not grades.passed)
