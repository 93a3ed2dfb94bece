"""Check files of answers, and lay out the verdicts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..display import Displayed, Table, counted, listing, note
from ..errors import InputError
from ..model.layout import Layout
from ..model.losses.base import Loss
from ..problem import Problem
from ..solving.clock import clock
from .answers.by_position import Order
from .answers.fields import Unreadable
from .answers.reading import Submission, read_answer
from .check_answer import judge_of, shows_keywords_of_check
from .clock import CUT_SHORT
from .descent import Descent
from .judge import Criteria, Judge
from .measure.points import split_point
from .report import Report, show_digits


class Grade(NamedTuple):
    """One file's `report`; or, if that is None, why it is `unreadable`."""

    file: str
    report: Report | None
    unreadable: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Grades(Displayed):
    """The `answers` to a problem. It is true if every one was read, and passed."""

    problem: Problem
    answers: tuple[Grade, ...]

    @property
    def passed(self) -> bool:
        return all(answer.report for answer in self.answers)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Give the verdict and every report as plain Python values."""
        answers = [
            {"file": file} | ({"passed": False, "unreadable": why} if r is None else r.to_dict())
            for file, r, why in self.answers
        ]
        return {"passed": self.passed, "problem": str(self.problem), "answers": answers}

    def _blocks(self) -> Iterator[str | Table]:
        reports = [answer.report for answer in self.answers if answer.report is not None]
        yield str(self.problem)
        if len(self.answers) == len(reports) == 1:
            yield from reports[0]._blocks()
            return
        header = ["answer", "result", "digits", "excess objective", "not optimal in", "cause"]
        yield Table(header, map(_row, self.answers))
        lines = [f"{sum(map(bool, reports)):,} of {counted(len(self.answers), 'answer')} passed."]
        lines += dict.fromkeys(str(d) for report in reports for d in report.diagnoses)
        yield "\n".join(lines + [CUT_SHORT] * any(CUT_SHORT in each.notes for each in reports))


def _row(grade: Grade) -> list[Any]:
    file, report, unreadable = grade
    if report is None:
        return [file, "unreadable", None, None, None, (unreadable or "").removeprefix(f"{file}: ")]
    digits, excess = show_digits(report.digits).rjust(4), f"{report.excess_objective:.3g}"
    cause = "; ".join(filter(None, [report.cause, report.hint]))
    count, most = len(report.broken), len(report.stationarity or ())
    broken = listing(report.broken) if count <= 2 else f"{count:,} of {most:,}"
    broken = broken or "(infeasible)" * bool(report.constraint_violation and not report)
    return [file, "pass" if report else "FAIL", digits, excess, broken, cause]


@shows_keywords_of_check
def check_files(
    problem: Problem | Descent,
    files: Any,
    *,
    intercept_last: bool = False,
    reversed: bool = False,
    time_limit: float | None = None,
    **options: Any,
) -> Grades:
    """Read an answer from each file, however it was printed, and `check` it.

    A file that could be read in two ways gets a reason, and no verdict.

    Parameters
    ----------
    problem : Problem or Descent
        The problem, or a run of descent whose last point the answers should match.
    files : path or list of paths
        Each holds one answer: .npy, JSON, CSV, or what Python, R, Octave or MATLAB prints.
    intercept_last : bool, default False
        Whether the intercept comes last among numbers that have no names, and not first.
    reversed : bool, default False
        Whether such numbers run backwards, as when the highest power is first.
    rtol, decimals, significant, objective_rtol, objective_atol, diagnose, time_limit
        As for `check`.

    Returns
    -------
    Grades
        Each of its `answers` has a `file`, and a `report` or the reason that it is `unreadable`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> from pathlib import Path
    >>> _ = Path("answer.txt").write_text("intercept: 1.0, x0: 2.0")
    >>> problem = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5]))
    >>> cr.validation.check_files(problem, ["answer.txt"]).passed
    True
    """
    judge = problem.judge if isinstance(problem, Descent) else judge_of(problem)
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("files must be a path, or a list of one or more")
    with clock(time_limit):
        order = Order(intercept_last, reversed)
        return grade(judge, map(str, paths), judge.problem.loss, order, None, Criteria(**options))


def grade(
    judge: Judge,
    paths: Iterable[str],
    loss: Loss,
    order: Order,
    decimal: str | None,
    criteria: Criteria,
) -> Grades:
    """The answers are in the columns of `loss`. The judge's may have its intercept as a first."""

    def check(answer: Submission, diagnose: bool = criteria.diagnose) -> Report:
        point, exponents = np.append(answer.coef, answer.intercept), answer.exponents
        if judge.problem.loss.n_columns > loss.n_columns:
            point, exponents = (_intercept_first(each, loss.layout) for each in (point, exponents))
        coef, intercept = split_point(point, judge.layout)
        return judge.check(coef, intercept, replace(criteria, diagnose=diagnose), exponents)

    grades = []
    for path in paths:
        try:
            answer = read_answer(path, loss, order, decimal, judge.free)
        except InputError as error:
            reason = f"{error}{_why_short(judge, error, criteria)}"
            note(reason)
            grades.append(Grade(path, None, reason))
            continue
        if answer.other is not None and check(answer.other, diagnose=False):
            answer = answer.other
        grades.append(Grade(path, check(answer)))
    return Grades(judge.problem, tuple(grades))


def _intercept_first(point: Any, layout: Layout) -> Any:
    """The same point, for a problem whose first column is one of ones."""
    coef, intercepts = np.split(point, [layout.n_coefficients])
    rows = np.column_stack([intercepts, coef.reshape(layout.n_rows, -1)])
    return np.append(rows, np.zeros_like(intercepts))


def _why_short(judge: Judge, error: InputError, criteria: Criteria) -> str:
    if not isinstance(error, Unreadable):
        return ""
    if "NA" in (numbers := [*error.numbers, *(error.intercept or ["0"])]):
        return ""
    *coef, intercept = map(float, numbers)
    return judge.why_short(coef, intercept, criteria)
