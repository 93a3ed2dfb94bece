"""The flags that `check` and `suite grade` share: how an answer is read, and what passes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..validation.answers.by_position import Order
    from ..validation.answers.reading import Submission


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("grading")
    group.add_argument(
        "--rtol", type=options.real, default=1e-6, help="the relative error that passes (1e-6)"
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
        group.add_argument(f"--objective-{name}", type=options.real, metavar="TOL", help=meaning)
    options.add_time_limit_option(group)


def criteria(args: Namespace) -> dict[str, Any]:
    if args.significant == 0:
        raise InputError("--significant must be at least 1")
    names = "rtol", "decimals", "significant", "objective_rtol", "objective_atol"
    return {name: getattr(args, name) for name in names}


def reading_options(args: Namespace) -> tuple[Order, str | None]:
    from ..validation.answers.by_position import Order

    return Order(args.intercept_last, args.reversed), getattr(args, "decimal", None)


def read_answer(path: str, loss: Loss, args: Namespace) -> Submission:
    from ..validation.answers import reading

    return reading.read_answer(path, loss, *reading_options(args))
