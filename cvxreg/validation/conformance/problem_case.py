"""A user's own problem, as a case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...errors import InputError
from ...model.constraints import Budget
from ...problem import Problem
from ...solution import Solution
from ..checking import checker_of
from ..conventions.declaration import loss_name
from .case import Case


class ProblemCase(Problem):
    """The problem, with those attributes of a `Case` that any problem has. `loss` is its own."""

    tier = "ordinary"

    def __init__(self, problem: Problem, name: str) -> None:
        super().__init__(problem.objective, problem.constraints)
        self.problem, self.name, self.intercept = problem, name, problem.loss.intercept

    def __getattr__(self, name: str) -> Any:
        """The data, in copies that a solver may overwrite."""
        if name not in ("X", "y", "sample_weight", "offset"):
            raise AttributeError(f"a Problem that is given as a case has no {name!r}")
        if (value := getattr(self.loss, name)) is not None:
            value = self.__dict__[name] = value.copy()
        return value

    @property
    def needs(self) -> frozenset[str]:
        loss = self.loss
        found = {loss_name(loss), *(p.regularizer.kind for p in self.penalties if p.lam)}
        for c in self.constraints:
            kind = f"{c.regularizer.kind}_budget" if isinstance(c, Budget) else c.kind
            found.add("bounds" if kind == "zero" else kind)
        found |= {key for r in self.regularizers for key in r.arguments()} & {"operator", "center"}
        applies = {
            "unpenalized": not (self.budgets or any(p.lam for p in self.penalties)),
            "sample_weight": loss.is_weighted,
            "offset": loss.has_offset,
            "no_intercept": not loss.intercept,
            "targets": loss.classes is None and loss.layout.n_rows > 1,
        }
        return frozenset({*found, *filter(applies.get, applies)})

    @property
    def solution(self) -> Solution:
        return checker_of(self.problem).reference.solution

    def scratch_copy(self) -> ProblemCase:
        return ProblemCase(self.problem, self.name)


def as_cases(given: Any) -> list[Case | ProblemCase]:
    """A plain problem is named by its place."""
    cases: list[Case | ProblemCase] = []
    for k, each in enumerate(given if isinstance(given, Iterable) else [given]):
        if not isinstance(each, Case | Problem):
            raise InputError(f"cases[{k}] is a {type(each).__name__}, not a Case or a Problem")
        cases.append(
            each if isinstance(each, Case | ProblemCase) else ProblemCase(each, f"problem-{k}")
        )
    return cases
