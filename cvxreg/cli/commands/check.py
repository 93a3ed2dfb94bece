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
from functools import partial
from typing import TYPE_CHECKING, Any

from ...errors import CvxregError, InputError
from .. import conventions, options
from ..output import print_json, say

if TYPE_CHECKING:
    from ...model.losses.base import Loss
    from ...problem import Problem
    from ...validation import Descent
    from ...validation.answers.by_position import Order
    from ...validation.answers.reading import Submission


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
    add_grading_options(parser)
    conventions.add_options(parser)
    group = parser.add_argument_group(
        "replay", "Compare with a run of descent, which stops short of the optimum, and name slips."
    )
    group.add_argument("--replay", choices=["gd", "sgd"], help="gradient descent, or SGD")
    group.add_argument("--step", type=options.amount, help="the step size, or the first one")
    group.add_argument(
        "--schedule",
        choices=["inverse", "inverse-sqrt", "exponential"],
        help="in epoch t, from 0: STEP/(1 + D*t), STEP/sqrt(1 + D*t) or STEP*D^t",
    )
    group.add_argument("--decay", type=options.amount, metavar="D", help="of the schedule (1)")
    group.add_argument("--per", choices=["epoch", "update"], help="what t counts (epoch)")
    group.add_argument(
        "--start", metavar="FILE", help="the first point, written like an answer (0)"
    )
    group.add_argument("--epochs", type=options.count, metavar="N", help="passes over the rows")
    group.add_argument("--batch-size", type=options.count, metavar="B", help="rows a step (1)")
    rows = group.add_mutually_exclusive_group()
    rows.add_argument(
        "--order",
        metavar="FILE",
        help="0-based rows: one line for all epochs, or one for each (default: as in the data)",
    )
    rows.add_argument(
        "--seed", type=options.count, help="draw the rows as NumPy's default_rng does"
    )
    options.add_json_option(parser)


def add_grading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("grading")
    group.add_argument(
        "--rtol", type=options.amount, default=1e-6, help="the relative error that passes (1e-6)"
    )
    for flag, unit in (("--decimals", "decimals"), ("--significant", "significant digits")):
        meaning = f"allow for answers printed with N {unit}"
        group.add_argument(flag, type=options.count, metavar="N", help=meaning)
    group.add_argument(
        "--intercept-last",
        action="store_true",
        help="among unnamed numbers the intercept is last, not first",
    )
    group.add_argument(
        "--reversed",
        action="store_true",
        help="unnamed numbers run backwards, as when the highest power is first",
    )
    for name, unit in (("rtol", "times the minimum"), ("atol", "in its own units")):
        meaning = f"also pass a feasible answer whose objective is too high by at most TOL {unit}"
        group.add_argument(f"--objective-{name}", type=options.amount, metavar="TOL", help=meaning)
    options.add_time_limit_option(group)


def grading(args: Namespace) -> dict[str, Any]:
    if args.significant == 0:
        raise InputError("--significant must be at least 1")
    gaps = {name: getattr(args, name) for name in ("objective_rtol", "objective_atol")}
    settings = {
        "rtol": float(args.rtol),
        "decimals": args.decimals,
        "significant": args.significant,
    }
    return settings | {name: float(gap) for name, gap in gaps.items() if gap is not None}


def _reading(args: Namespace) -> tuple[Order, str | None]:
    from ...validation.answers.by_position import Order

    return Order(args.intercept_last, args.reversed), getattr(args, "decimal", None)


def read_answer(path: str, loss: Loss, args: Namespace) -> Submission:
    from ...validation.answers import reading

    return reading.read_answer(path, loss, *_reading(args))


def run(args: Namespace) -> int:
    from ...solving.clock import clock
    from ...validation.grading import grade
    from ...validation.judge import Judge
    from .. import building

    with clock(args.time_limit):
        settings, loss = grading(args), building.load(args).loss
        problem = conventions.problem(args, loss)
        replay = _replay(args, problem, loss)
        try:
            judge = Judge(problem) if replay is None else replay.judge
            grades = grade(judge, args.coef, loss, *_reading(args), settings)
        except CvxregError as error:
            raise InputError(f"cannot check the answers: {error}") from None  # Not a failed answer.
    reports = [answer.report for answer in grades.answers]
    if args.json:
        print_json(grades.to_dict())
    elif reports != [None]:
        say(grades)
    return 2 if None in reports else int(not grades.passed)


def _given(args: Namespace, *names: str) -> list[str]:
    return [f"--{n.replace('_', '-')}" for n in names if getattr(args, n) not in (None, [])]


def _replay(args: Namespace, problem: Problem, loss: Loss) -> Descent | None:
    from ...validation.answers.orders import read_order
    from ...validation.descent import SCHEDULES, gradient_descent, minibatch_sgd, sgd

    stochastic = _given(args, "batch_size", "order", "seed")
    if args.replay is None:
        for flag in (
            _given(args, "step", "epochs", "schedule", "decay", "per", "start") + stochastic
        ):
            raise InputError(f"{flag} needs --replay")
        return None
    if args.step is None or args.epochs is None:
        raise InputError("--replay needs --step and --epochs")
    for flag in _given(args, "decay", "per") if args.schedule is None else ():
        raise InputError(f"{flag} needs --schedule")
    if args.schedule == "exponential" and not (args.decay and args.decay <= 1):
        raise InputError("--schedule exponential needs a --decay above 0 and at most 1")
    settings: dict[str, Any] = {
        "step": args.step,
        "epochs": args.epochs,
        "per": args.per or "epoch",
    }
    if args.schedule is not None:
        decay = 1.0 if args.decay is None else float(args.decay)
        settings["step"] = partial(SCHEDULES[args.schedule], float(args.step), decay)
    if args.start is not None:
        start = read_answer(args.start, loss, args)
        settings["start"] = start.coef, start.intercept
    if args.replay == "gd":
        for flag in stochastic:
            raise InputError(f"{flag} needs --replay sgd")
        return gradient_descent(problem, **settings)
    if args.seed is not None:
        settings["seed"] = args.seed
    else:
        settings["order"] = range(loss.n_rows) if args.order is None else read_order(args.order)
    if args.batch_size is None:
        return sgd(problem, **settings)
    return minibatch_sgd(problem, batch_size=args.batch_size, **settings)
