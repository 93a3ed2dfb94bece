"""Options that several commands share. `building` turns them into a problem."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from decimal import Decimal, InvalidOperation
from typing import Any

REGULARIZERS = ("l2", "l1", "l0", "group")
#: The attributes of the parsed arguments that hold a penalty or a budget.
AMOUNTS = tuple(kind + form for kind in REGULARIZERS for form in ("", "_budget"))
LOSSES = (
    *("squared", "logistic", "huber", "quantile", "poisson", "gamma", "tweedie", "binomial"),
    *("hinge", "squared-hinge", "multinomial"),
)
#: Each parameter's loss, and its meaning.
PARAMETERS = {
    "threshold": ("huber", "the residual beyond which the loss is linear"),
    "quantile": ("quantile", "between 0 and 1; 0.5 is the median"),
    "power": ("tweedie", "between 1 and 2"),
}


def add_reader_options(parser: ArgumentParser) -> None:
    """How a file is read."""
    group = parser.add_argument_group("reading the file (detected where they are not given)")
    group.add_argument("--delimiter", metavar="CHAR", help="one character, `tab` or `space`")
    group.add_argument(
        "--decimal",
        type=lambda text: {"point": ".", "dot": ".", "comma": ","}.get(text, text),
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, `point` or `comma`; the other one may group thousands",
    )
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1250 or shift-jis")
    group.add_argument(
        "--sheet",
        metavar="NAME",
        help="of an .xlsx file (default: the first that names the target; for a saved fit, its "
        "own sheet if that names one of its columns)",
    )
    group.add_argument("--skip-rows", type=count, metavar="N", help="lines above the table")
    group.add_argument(
        "--no-header",
        action="store_true",
        help="the first row is data; the columns are called c0, c1, ...",
    )
    group.add_argument(
        "--drop-missing",
        action="store_true",
        help="leave out rows with a missing value (empty, NA, ?), which are otherwise refused",
    )


def add_data_options(parser: ArgumentParser) -> None:
    """FILE, and everything that makes a loss of it."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV or the like, .gz, .xlsx, Parquet or LIBSVM; - is standard input",
    )
    group = parser.add_argument_group(
        "data", "COLUMNS is a comma-separated list of names, 0-based positions and ranges (3-10)."
    )
    group.add_argument(
        "--target",
        required=True,
        action="append",
        metavar="COLUMNS",
        help="the column to predict, or such as 'log(y)'; the squared loss takes several",
    )
    for flag, meaning in (
        ("--features", "use these columns of the file, in this order (default: all the others)"),
        ("--drop", "leave out these columns of the file"),
        ("--categorical", "make dummies of these columns, whatever they hold"),
    ):
        group.add_argument(flag, action="append", default=[], metavar="COLUMNS", help=meaning)
    group.add_argument("--weight", metavar="COLUMN", help="the column of sample weights")
    _add_offset_option(group)
    group.add_argument(
        "--exact-input",
        action="store_true",
        help="take decimal text and its powers unrounded, not as the nearest float64",
    )
    group = parser.add_argument_group("model")
    group.add_argument(
        "--loss",
        choices=LOSSES,
        default="squared",
        metavar="NAME",
        help=f"{', '.join(LOSSES)} (default: squared, the sum of squared residuals)",
    )
    for name, (loss, meaning) in PARAMETERS.items():
        group.add_argument(f"--{name}", type=amount, metavar="X", help=f"for {loss}: {meaning}")
    group.add_argument(
        "--degree", type=count, default=1, metavar="Q", help="use all monomials up to degree Q"
    )
    group.add_argument(
        "--add",
        action="append",
        default=[],
        metavar="'log(x)'",
        help="one more column: log, exp, sin, cos or sqrt of a file's column; may be repeated",
    )
    group.add_argument(
        "--keep-levels", action="store_true", help="a category's first level gets a dummy too"
    )
    group.add_argument(
        "--baseline",
        action="append",
        default=[],
        metavar="COLUMN=LEVEL",
        help="the level of a category that gets no dummy (default: the first); may be repeated",
    )
    constant = group.add_mutually_exclusive_group()
    constant.add_argument("--no-intercept", action="store_true", help="fit no intercept")
    constant.add_argument(
        "--bias",
        action="store_true",
        help="put a column of ones at position 0 in place of the free intercept, "
        "so that penalties and constraints reach it",
    )
    add_reader_options(parser)


def _add_offset_option(parser: ArgumentParser | _ArgumentGroup) -> None:
    parser.add_argument(
        "--offset",
        action="append",
        default=[],
        metavar="COLUMN",
        help="add this column, or such as 'log(years)', to each margin; one for each row of coef",
    )


def add_saved_options(parser: ArgumentParser, *, fitting: bool, or_proof: bool = False) -> None:
    saved = "a file from `cvxreg fit --save`" + ", or from export_proof" * or_proof
    parser.add_argument("saved", metavar="SAVED", help=saved)
    parser.add_argument(
        "data", metavar="DATA", nargs="?" if or_proof else None, help="a table; - is standard input"
    )
    group = parser.add_argument_group("columns, where SAVED does not name them or DATA differs")
    if fitting:
        group.add_argument(
            "--target", action="append", default=[], metavar="COLUMNS", help="the target"
        )
        group.add_argument("--weight", metavar="COLUMN", help="the sample weights")
    _add_offset_option(group)
    add_reader_options(parser)


def add_problem_options(parser: ArgumentParser) -> None:
    """Penalties, budgets and constraints."""
    add_amounts(parser, "Different ones combine.", type=amount)
    add_constraint_options(parser)


def add_amounts(parser: ArgumentParser, remark: str, **settings: Any) -> _ArgumentGroup:
    """For each regularizer, a flag for its penalty and one for its budget, with these settings."""
    group = parser.add_argument_group(
        "regularizers",
        "L2 is the sum of the squared coefficients, L1 the sum of their absolute values,\n"
        "L0 the number that are not zero, and GROUP the sum of the groups' Euclidean norms.\n"
        + remark,
    )
    for kind in REGULARIZERS:
        form, name = group.add_mutually_exclusive_group(), kind.upper()
        form.add_argument(f"--{kind}", metavar="LAM", help=f"add LAM times {name}", **settings)
        form.add_argument(f"--{kind}-budget", metavar="C", help=f"require {name} <= C", **settings)
    return group


def add_constraint_options(parser: ArgumentParser) -> None:
    """The problem's options, but for the amounts of the regularizers."""
    group = parser.add_argument_group("what the regularizers measure")
    group.add_argument(
        "--standardize",
        action="store_true",
        help="L1, L2 and GROUP measure each coefficient in its column's standard deviations",
    )
    group.add_argument(
        "--differences",
        type=count,
        metavar="ORDER",
        help="L1 and L2 measure the differences of neighbouring coefficients, of this order",
    )
    for flag, metavar, meaning in (
        (
            "--penalty-weights",
            "LIMITS",
            "L1, L2 and GROUP weight these columns, and the others by 1: 'age=0,bmi=2'",
        ),
        ("--along", "COLUMNS", "the neighbours for --differences, in order (default: all)"),
        ("--center", "VALUES", "L2 measures the distance from these: 1, or 'age=0.5,bmi=1'"),
        ("--keep", "COLUMNS", "L0 always keeps these, and does not count them"),
        (
            "--groups",
            "COLUMNS",
            "one group for --group; repeat it for more. Of the other columns, a category's "
            "dummies are one group, and the rest stand alone",
        ),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)
    group.add_argument(
        "--group-weights",
        choices=["size"],
        help="weight each group by the square root of its number of columns",
    )
    group = parser.add_argument_group(
        "constraints",
        "These name the model's columns, after dummies and powers are made. Each may be repeated.",
    )
    for flag, metavar, meaning in (
        ("--zero", "COLUMNS", "hold these coefficients at 0: 'x^3', 3-10"),
        ("--lower", "LIMITS", "lower bounds: one number for all, or 'age=0,bmi=-1'"),
        ("--upper", "LIMITS", "upper bounds, in the same way"),
        ("--linear", "RELATION", "such as 'a + 2*b <= 1', 'a <= b <= c' or 'sum = 1'"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)


def add_solver_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("solving")
    group.add_argument(
        "--solver", metavar="NAME", help="CVXPY's solver for the start; the answer is the same"
    )
    add_time_limit_option(group)


def add_time_limit_option(parser: ArgumentParser | _ArgumentGroup) -> None:
    parser.add_argument(
        "--time-limit", type=real, metavar="SECONDS", help="give up after this long"
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def spelled(name: str) -> str:
    """The flag of an attribute of the parsed arguments."""
    return "--" + name.replace("_", "-")


def given(args: Namespace, *names: str) -> list[str]:
    """Those of these attributes whose flags were given. A command may lack some."""
    return [name for name in names if getattr(args, name, None) not in (None, [])]


def kinds_given(args: Namespace) -> list[str]:
    """The regularizers whose flag was given, with numbers or with none."""
    flags = (flag for flag in AMOUNTS if getattr(args, flag, None) is not None)
    return [flag.removesuffix("_budget") for flag in flags]


def amount(text: str) -> Decimal:
    """A finite number from 0 up, unrounded. `building.value` rounds it, or does not."""
    try:
        value = Decimal(text)
    except InvalidOperation:
        hint = "; write it with a decimal point" if "," in text else ""
        raise ArgumentTypeError(f"{text!r} is not a number{hint}") from None
    if not value.is_finite() or value < 0:
        raise ArgumentTypeError(f"{text} is not a finite number from 0 up")
    if value and not 0 < float(value) < math.inf:
        raise ArgumentTypeError(f"{text} is beyond the range of float64")
    return value


def real(text: str) -> float:
    """An `amount` that is only ever needed as a float."""
    return float(amount(text))


def count(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up, of at most 18 digits")
    return int(text)
