"""Say whether other programs' coefficients are right, and if not, why.

examples:
  cvxreg check data.csv --target y --l1 0.5 --coef answer.txt
  cvxreg check data.csv --target y --l2 0.1 --decimals 4 --coef submissions/*.csv
  cvxreg check data.csv --target y --convention glmnet --l1 0.02 --coef from_r.csv
  cvxreg check data.csv --target y --replay sgd --step 0.01 --epochs 50 --coef answer.txt

The exit status is 0 if all pass, 1 if some fail, and 2 for bad usage or an unreadable file.
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

from ...errors import CvxregError, InputError
from .. import options
from ..output import counted, note, print_json, print_table, say

if TYPE_CHECKING:
    from ...model.losses.base import Loss
    from ...problem import Problem
    from ...validation import Descent, Report


def configure(parser: ArgumentParser) -> None:
    options.add_data_options(parser)
    options.add_problem_options(parser)
    parser.add_argument(
        "--coef",
        required=True,
        nargs="+",
        action="extend",
        metavar="ANSWER",
        help="files of coefficients: a row or a column of numbers, names with values, or JSON",
    )
    add_grading_options(parser)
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
    group = parser.add_argument_group(
        "replay", "Compare with a run of constant-step descent, which never reaches the optimum."
    )
    group.add_argument("--replay", choices=["gd", "sgd"], help="gradient descent, or SGD")
    group.add_argument("--step", type=options.amount, help="the step size")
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
    options.add_time_limit_option(group)


def grading(args: Namespace) -> dict[str, Any]:
    if args.significant == 0:
        raise InputError("--significant must be at least 1")
    return {"rtol": float(args.rtol), "decimals": args.decimals, "significant": args.significant}


def read_answer(path: str, loss: Loss, args: Namespace) -> tuple[list[float], float]:
    from ..building import reader_options
    from ..reader.coefficients import read_coefficients

    answer = read_coefficients(
        path, loss.names, loss.intercept, reader_options(args), intercept_last=args.intercept_last
    )
    if answer.intercept is None and loss.intercept:
        note(f"{path}: found no intercept, and took it to be 0")
    return answer.coef, answer.intercept or 0.0


def run(args: Namespace) -> int:
    from ...validation.clock import clock

    with clock(args.time_limit):
        return _grade(args)


def _grade(args: Namespace) -> int:
    from ...validation.checkers import ExactChecker
    from .. import building

    settings, loss = grading(args), building.load(args).loss
    if args.convention is not None:
        problem = _translated(args, loss)
    elif args.param:
        raise InputError("--param needs --convention")
    else:
        problem = building.problem(args, loss)
    checker = _replay(args, problem) or ExactChecker(problem)

    outcomes: list[tuple[str, Report | str]] = []
    for path in args.coef:
        try:
            coef, intercept = read_answer(path, loss, args)
        except (InputError, OSError) as error:
            reason = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
            note(reason)
            outcomes.append((path, reason))
            continue
        if problem.loss.n_columns > loss.n_columns:  # The library's intercept is column 0.
            coef, intercept = [intercept, *coef], 0.0
        try:
            outcomes.append((path, checker.check(coef, intercept, **settings)))
        except CvxregError as error:
            raise InputError(f"cannot check the answers: {error}") from None  # Not a failed answer.
    (_print_json if args.json else _print)(problem, outcomes)
    return max(2 if isinstance(each, str) else int(not each.passed) for _, each in outcomes)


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


def _given(args: Namespace, *names: str) -> list[str]:
    return [f"--{n.replace('_', '-')}" for n in names if getattr(args, n) not in (None, [])]


def _translated(args: Namespace, loss: Loss) -> Problem:
    from ...validation.conventions.choosing import choose
    from ..building import value

    ours = ("l0", "l2_budget", "l1_budget", "l0_budget", "zero", "lower", "upper", "linear")
    for flag in _given(args, *ours):
        raise InputError(f"{flag} does not go with --convention; give its parameters with --param")
    penalties = [
        (k, value(args, v)) for k, v in (("l1", args.l1), ("l2", args.l2)) if v is not None
    ]
    if len(penalties) > 1:
        raise InputError(
            "a library has one strength and a mixing ratio; with --convention give the strength "
            "as --l1, and the ratio as in --param l1_ratio=0.5"
        )
    rules, parameters = choose(args.convention, loss, next(iter(penalties), None), dict(args.param))
    if args.standardize and rules.name != "MASS.lm.ridge":
        parameters.setdefault(rules.standardize_key or rules.refuse("--standardize"), True)
    settings = rules.settings(parameters)
    if rules.standardize_key is not None:  # The default that surprises people most.
        parameters[rules.standardize_key] = settings[rules.standardize_key]
    note(
        f"took the problem of {rules.name}({', '.join(f'{k}={v}' for k, v in parameters.items())})"
    )
    return rules.read(loss, settings).problem()


def _replay(args: Namespace, problem: Problem) -> Descent | None:
    from ...validation import gradient_descent, minibatch_sgd, sgd

    stochastic = _given(args, "batch_size", "order", "seed")
    if args.replay is None:
        for flag in _given(args, "step", "epochs") + stochastic:
            raise InputError(f"{flag} needs --replay")
        return None
    if args.step is None or args.epochs is None:
        raise InputError("--replay needs --step and --epochs")
    if args.replay == "gd":
        for flag in stochastic:
            raise InputError(f"{flag} needs --replay sgd")
        return gradient_descent(problem, args.step, args.epochs)
    rows: dict[str, Any] = {"seed": args.seed}
    if args.seed is None:
        rows = {"order": range(problem.loss.n_rows) if args.order is None else _order(args.order)}
    if args.batch_size is None:
        return sgd(problem, args.step, args.epochs, **rows)
    return minibatch_sgd(problem, args.step, args.epochs, batch_size=args.batch_size, **rows)


def _order(path: str) -> list[Any]:
    from ...tables.text import read_lines

    lines = [line.replace(",", " ").split() for line in read_lines(path)]
    try:
        rows = [[options.count(cell) for cell in line] for line in lines if line]
    except ArgumentTypeError as error:
        raise InputError(f"{path}: {error}") from None
    is_one_list = len(rows) == 1 or all(len(line) == 1 for line in rows)
    return [row for line in rows for row in line] if is_one_list else rows


def _print_json(problem: Problem, outcomes: list[tuple[str, Report | str]]) -> None:
    answers = [
        {"file": path}
        | ({"passed": False, "unreadable": each} if isinstance(each, str) else each.to_dict())
        for path, each in outcomes
    ]
    passed = all(answer["passed"] for answer in answers)
    print_json({"passed": passed, "problem": str(problem), "answers": answers})


def _print(problem: Problem, outcomes: list[tuple[str, Report | str]]) -> None:
    from ...validation.clock import CUT_SHORT
    from ...validation.report import show_digits

    reports = [each for _, each in outcomes if not isinstance(each, str)]
    if len(outcomes) == 1:
        for report in reports:
            say(f"{problem}\n\n{report}")
        return
    say(f"{problem}\n")
    print_table(
        ["answer", "result", "digits", "excess objective", "cause"],
        (
            [path, "unreadable", None, None, each.removeprefix(f"{path}: ")]
            if isinstance(each, str)
            else [
                path,
                "pass" if each.passed else "FAIL",
                show_digits(each.digits).rjust(4),
                f"{each.excess_objective:.3g}",
                each.cause,
            ]
            for path, each in outcomes
        ),
    )
    say(f"\n{sum(map(bool, reports)):,} of {counted(len(outcomes), 'answer')} passed.")
    for advice in dict.fromkeys(str(d) for report in reports for d in report.diagnoses):
        say(advice)
    if any(CUT_SHORT in report.notes for report in reports):
        say(CUT_SHORT)
