"""Choose a penalty, a budget or a degree by cross-validation, and refit.

Name the regularizer with no number for a default range, or with a list of numbers. Another one,
with a single number, stays as it is.

examples:
  cvxreg cv data.csv --target y --l1 --standardize --plot cv.png
  cvxreg cv data.csv --target y --l0-budget --folds 10 --one-se
  cvxreg cv train.csv --target y --degree 10 --l2 --held-out test.csv
  cvxreg cv data.csv --target y --degrees 1-10 --save fit.json
  cvxreg cv data.csv --target y --loss logistic --standardize --l1-ratio 0,0.5,1 --error auc
"""

from __future__ import annotations

import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...display import Table, number
from ...errors import InputError
from .. import conventions, destinations, options, pictures, ranges, report
from ..output import print_json, say

if TYPE_CHECKING:
    from ...study.cross_validation_result import Choice, CrossValidation
    from ..dataset import Dataset


def configure(parser: ArgumentParser) -> None:
    ranges.add_options(parser, points=50, chooses=True)
    destinations.add_save_option(parser)
    pictures.add_plot_option(parser, "the training and validation errors")
    group = parser.add_argument_group("validation")
    group.add_argument(
        "--degrees",
        type=_degrees,
        metavar="LIST",
        help="choose the degree too, among such as 1-10 or 1,3,5; with no regularizer, alone",
    )
    split = group.add_mutually_exclusive_group()
    split.add_argument(
        "--folds", type=options.count, metavar="K", help="deal the rows into K folds (default: 5)"
    )
    split.add_argument("--fold-column", metavar="COLUMN", help="the column of each row's fold")
    split.add_argument("--held-out", metavar="FILE", help="validate on this file's rows")
    group.add_argument(
        "--seed", type=options.count, default=0, help="shuffles the rows into folds (default: 0)"
    )
    group.add_argument(
        "--error",
        choices=["loss", "misclassification", "auc"],
        default="loss",
        help="what to measure: the mean loss of a row (default), the share of wrong labels, or for "
        "two classes 1 - AUC",
    )
    group.add_argument(
        "--one-se",
        action="store_true",
        help="choose the simplest fit within one standard error of the minimum",
    )


def _degrees(text: str) -> list[int]:
    found: set[int] = set()
    for part in text.split(","):
        ends = re.fullmatch(r"\s*([0-9]{1,4})\s*(?:-\s*([0-9]{1,4})\s*)?", part)
        if ends is None or not (span := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
            raise ArgumentTypeError(f"{part!r} is neither a degree nor a rising range such as 1-10")
        found.update(span)
    return sorted(found)


def run(args: Namespace) -> int:
    if args.degrees and args.degree != 1:
        raise InputError("give --degree or --degrees, not both")
    is_alone = args.degrees and not ranges.names_a_regularizer(args)
    if is_alone and (args.standardize or args.differences or args.penalty_weights):
        raise InputError(
            "--standardize, --differences and --penalty-weights need a regularizer, such as --l2"
        )
    flag = None if is_alone else ranges.varied_flag(args)
    destinations.check_save(args.save, args.file, args.held_out)
    pictures.check(args.plot)

    from ... import plots
    from .. import building

    dataset = building.load(args, reserved=[] if args.fold_column is None else [args.fold_column])
    results = _validated(args, flag, dataset)
    # Of equal errors, the greatest ratio gives the sparsest fit.
    ratio = min(results, key=lambda ratio: (results[ratio].minimum.error, -(ratio or 0)))
    result = results[ratio]
    loss = conventions.ordered(args, dataset.loss)
    destinations.save(result.solution, args.save)
    if args.json:
        each = [{"l1_ratio": a} | _as_json(own) for a, own in results.items()]
        ratios = {"l1_ratio": ratio, "l1_ratios": each if len(each) > 1 else None}
        print_json(report.data_as_json(loss) | _as_json(result) | ratios)
    else:
        blocks = _ratio_blocks(results, ratio) if len(results) > 1 else []
        blocks += result._blocks(for_command=True)
        say(report.data_line(loss), *blocks)
    drawings = [partial(plots.validation_curve, result)]
    if len(results) > 1:
        drawings.insert(0, partial(plots.curves.draw_ratios, results))
    chosen = "" if ratio is None else f", at the L1 ratio {number(ratio)}"
    title = f"Validation of {report.title(loss)}{chosen}"
    pictures.save(args.plot, *drawings, title=title)
    return 0


def _validated(args: Namespace, flag: str | None, dataset: Dataset) -> dict[Any, CrossValidation]:
    """For each --l1-ratio, on the same folds; or under None, if there is none."""
    from ...study.cross_validation import Terms, cross_validate

    loss = conventions.ordered(args, dataset.loss)
    held_out = None if args.held_out is None else dataset.loss_of(args.held_out)
    results, started = {}, time.monotonic()
    for ratio in args.l1_ratio or [None]:
        left = args.time_limit and max(0.0, started + args.time_limit - time.monotonic())
        own = Namespace(**vars(args) | {"l1_ratio": ratio, "time_limit": left})
        results[None if ratio is None else float(ratio)] = cross_validate(
            Terms(loss, partial(ranges.terms, own, flag), restate=args.convention is not None),
            degrees=args.degrees,
            folds=dataset.reserved.get(args.fold_column, args.folds),
            held_out=held_out,
            seed=args.seed,
            rule="one_se" if args.one_se else "minimum",
            error=args.error,
            **ranges.grid_arguments(own, flag, loss),
        )
    return results


def _ratio_blocks(results: dict[float, CrossValidation], best: float) -> list[str | Table]:
    from ...study.printing import brief

    minima = {ratio: result.minimum for ratio, result in results.items()}
    rows = [[a, *map(brief, (x.lam, x.error, x.standard_error))] for a, x in minima.items()]
    return [
        Table(["L1 ratio", "best λ", results[best].measure, "standard error"], rows),
        f"The least error is at the L1 ratio {number(best)}, which the rest is about.",
    ]


def _as_json(result: CrossValidation) -> dict[str, Any]:
    def refit(choice: Choice) -> dict[str, Any]:
        fit = choice.solution
        numbers = {key: value for key, value in choice._asdict().items() if key != "solution"}
        coef = fit.coef_by_name
        return numbers | {"coef": coef, "intercept": fit.intercept, "status": fit.status}

    choices = {"minimum": refit(result.minimum), "one_se": refit(result.one_se)}
    keys = ["over", "rule", "measure", "lams", "budgets", "degrees", "errors"]
    keys += ["standard_errors", "training_errors", "fold_errors", "notes"]
    document = {"regularizer": result.r and result.r.kind, "folds": len(result.folds) or None}
    return document | choices[result.rule] | choices | {key: getattr(result, key) for key in keys}
