"""Choose a penalty or a budget by cross-validation, and refit.

Name the regularizer with no number for a default range, or with a list of numbers. Another one,
with a single number, stays as it is.

examples:
  cvxreg cv data.csv --target y --l1 --standardize --plot cv.png
  cvxreg cv data.csv --target y --l0-budget --folds 10 --one-se
  cvxreg cv train.csv --target y --degree 10 --l2 --held-out test.csv
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ...display import as_text
from .. import options, report
from ..output import print_json, say
from .path import add_range_options, check_picture, range_arguments, save_picture, varied_flag

if TYPE_CHECKING:
    from ...model.losses.base import Loss
    from ...study.cross_validation import Choice, CrossValidation


def configure(parser: ArgumentParser) -> None:
    add_range_options(parser, points=50)
    group = parser.add_argument_group("validation")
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
        choices=["loss", "misclassification"],
        default="loss",
        help="what to measure (default: the mean loss of a row)",
    )
    group.add_argument(
        "--one-se",
        action="store_true",
        help="choose the most regularized fit within one standard error of the minimum",
    )


def run(args: Namespace) -> int:
    flag = varied_flag(args)
    check_picture(args.plot)

    from ... import plots
    from ...study.cross_validation import cross_validate
    from .. import building

    dataset = building.load(args, reserved=[] if args.fold_column is None else [args.fold_column])
    loss, target = dataset.loss, dataset.recipe.target.name
    result = cross_validate(
        **range_arguments(args, flag, loss),
        folds=dataset.reserved.get(args.fold_column, args.folds),
        held_out=None if args.held_out is None else dataset.loss_of(args.held_out),
        seed=args.seed,
        rule="one_se" if args.one_se else "minimum",
        error=args.error,
    )
    if args.json:
        print_json(report.data_as_json(loss, target) | _as_json(result))
    else:
        say(f"fit         {report.data_line(loss, target)}\n")
        _print(result, loss)
    if args.plot is not None:
        save_picture(args.plot, result, plots.validation_curve)
    return 0


def _as_json(result: CrossValidation) -> dict[str, Any]:
    def refit(choice: Choice) -> dict[str, Any]:
        fit = choice.solution
        numbers = {key: value for key, value in choice._asdict().items() if key != "solution"}
        coef = dict(zip(fit.names, fit.coef, strict=True))
        return numbers | {"coef": coef, "intercept": fit.intercept, "status": fit.status}

    choices = {"minimum": refit(result.minimum), "one_se": refit(result.one_se)}
    keys = ["over", "rule", "measure", "lams", "budgets", "errors", "standard_errors"]
    keys += ["training_errors", "fold_errors", "notes"]
    document = {"regularizer": result.r and result.r.kind, "folds": len(result.folds) or None}
    return document | choices[result.rule] | choices | {key: getattr(result, key) for key in keys}


def _print(result: CrossValidation, loss: Loss) -> None:
    say(as_text(result._blocks(whole=True)))
