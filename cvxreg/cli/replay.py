"""The flags of `check --replay`, and the run of descent that they describe."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ..display import quoted
from ..errors import InputError
from . import grading, options

if TYPE_CHECKING:
    from ..model.losses.base import Loss
    from ..problem import Problem
    from ..validation import Descent

#: The step at time t, from the first step γ and a decay d.
_SCHEDULES: dict[str, Callable[[float, float, int], float]] = {
    "inverse": lambda first, decay, t: first / (1 + decay * t),
    "inverse-sqrt": lambda first, decay, t: first / math.sqrt(1 + decay * t),
    "exponential": lambda first, decay, t: first * decay**t,
}


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "replay", "Compare with a run of descent, which stops short of the optimum, and name slips."
    )
    group.add_argument("--replay", choices=["gd", "sgd"], help="gradient descent, or SGD")
    group.add_argument("--step", type=options.amount, help="the step size, or the first one")
    group.add_argument(
        "--schedule",
        choices=list(_SCHEDULES),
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


def descent(args: Namespace, problem: Problem, loss: Loss) -> Descent | None:
    """The run that the flags ask for, if they ask for one."""
    from ..validation.descent import gradient_descent, minibatch_sgd, sgd

    stochastic = "batch_size", "order", "seed"
    if args.replay is None:
        _refuse(
            args, "--replay", "step", "epochs", "schedule", "decay", "per", "start", *stochastic
        )
        return None
    if args.step is None or args.epochs is None:
        raise InputError("--replay needs --step and --epochs")
    if args.schedule is None:
        _refuse(args, "--schedule", "decay", "per")
    if args.schedule == "exponential" and not (args.decay and args.decay <= 1):
        raise InputError("--schedule exponential needs a --decay above 0 and at most 1")
    settings = {name: getattr(args, name) for name in options.given(args, "step", "epochs", "per")}
    if args.schedule is not None:
        decay = 1.0 if args.decay is None else float(args.decay)
        settings["step"] = partial(_SCHEDULES[args.schedule], float(args.step), decay)
    if args.start is not None:
        start = grading.read_answer(args.start, loss, args)
        settings["start"] = start.coef, start.intercept
    if args.replay == "gd":
        _refuse(args, "--replay sgd", *stochastic)
        return gradient_descent(problem, **settings)
    if args.seed is not None:
        settings["seed"] = args.seed
    else:
        settings["order"] = range(loss.n_rows) if args.order is None else _read_order(args.order)
    if args.batch_size is None:
        return sgd(problem, **settings)
    return minibatch_sgd(problem, batch_size=args.batch_size, **settings)


def _refuse(args: Namespace, needed: str, *names: str) -> None:
    for name in options.given(args, *names):
        raise InputError(f"{options.spelled(name)} needs {needed}")


def _read_order(path: str) -> list[Any]:
    """One list for all the epochs, in a row or a column; or a line for each epoch."""
    from ..tables.text import decoded, read_bytes, source_name

    blanks = str.maketrans(",;[]", "    ")
    text = decoded(read_bytes(path), source_name(path)).translate(blanks)
    lines = [cells for line in text.split("\n") if (cells := line.split())]
    for cell in (cell for line in lines for cell in line):
        if not (cell.isascii() and cell.isdecimal() and len(cell) < 19):
            raise InputError(f"{path}: {quoted(cell)} is not a row's position, from 0")
    rows = [list(map(int, line)) for line in lines]
    is_one_list = len(rows) == 1 or all(len(line) == 1 for line in rows)
    return [row for line in rows for row in line] if is_one_list else rows
