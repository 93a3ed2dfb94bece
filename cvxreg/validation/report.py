"""The verdict on one answer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ..arithmetic.rounding import Floats
from ..display import Displayed, Table, listing
from .diagnosis import Diagnosis

_MOST_ROWS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Report(Displayed):
    """How an answer compares with the true one. It is true if the answer passed.

    Attributes
    ----------
    passed : bool
        Whether the answer is feasible and `error` is at most `rtol`. In a verdict on the objective,
        it is enough that the excess objective is at most `allowed_excess`.
    error : float
        The relative error, less any allowance for printing. It is inf if an entry is not finite.
    digits : float
        The correct digits, from 0 to 16, with no allowance.
    expected_digits : float or None
        An estimate of the digits that the conditioning lets a float64 method reach.
    excess_objective : float
        The answer's objective minus the true one. It can be negative if a constraint is violated.
    constraint_violation : float
        The most by which a constraint is broken, in that constraint's units.
    wrong_support : tuple of int
        The positions that are zero in just one of the answer and the truth, counted row by row.
    diagnoses : tuple of Diagnosis
        The faults that explain a failure. `cause` gives them in a few words.
    true_coef, true_intercept
        The truth. Of many minimizers, it is the one nearest the answer.
    notes : tuple of str
        Further findings, such as which optimality conditions fail. `hint` gives the most useful.
    stationarity : dict or None
        For each column's name and "(intercept)", the part of the gradient that its optimality
        condition leaves over, relative to the size of the gradient's terms. It is about 0 where the
        condition holds, and positive where a lower coefficient would lower the objective. It is
        None for a CVXPY problem, a replay, or an answer that overflows.
    broken : tuple of str
        For a failure, the names in `stationarity` whose conditions do not hold.
    """

    passed: bool
    error: float
    rtol: float
    digits: float
    expected_digits: float | None
    excess_objective: float
    constraint_violation: float
    wrong_support: tuple[int, ...]
    diagnoses: tuple[Diagnosis, ...]
    names: tuple[str, ...]
    coef: Floats
    intercept: Any
    true_coef: Floats
    true_intercept: Any
    notes: tuple[str, ...]
    _errors: Floats
    allowed_excess: float | None = None
    hint: str = ""
    stationarity: dict[str, float] | None = None
    broken: tuple[str, ...] = ()
    _row_names: tuple[str, ...] = ()
    _is_replay: bool = False

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as plain Python values."""
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in asdict(self).items()
            if not name.startswith("_")
        }

    def _explanations(self) -> list[list[Diagnosis]]:
        return [list(group) for _, group in groupby(self.diagnoses, lambda d: d.explanation)]

    @property
    def cause(self) -> str:
        """The diagnoses in a few words, such as "standardized and lam_scaled ×80"."""
        causes = (" and ".join(map(_in_short, group)) for group in self._explanations())
        return " or ".join(dict.fromkeys(causes))

    def _grounds(self) -> str:
        if self.error <= self.rtol and not self.passed:
            return "the answer is near the truth, but it is not feasible"
        if self.allowed_excess is None or self.error <= self.rtol:
            relation = "within" if self.passed else "above"
            return f"the relative error is {self.error:.2g}, {relation} rtol = {self.rtol:g}"
        if self.passed:
            return f"the objective is within {self.allowed_excess:.2g} of its minimum"
        if self.excess_objective <= self.allowed_excess:
            return "the objective is low enough, but the answer is not feasible"
        return (
            f"the excess objective is {self.excess_objective:.2g}, above the allowed "
            f"{self.allowed_excess:.2g}"
        )

    def _blocks(self) -> Iterator[str | Table]:
        yield f"{'PASS' if self.passed else 'FAIL'}: {self._grounds()}."
        digits = show_digits(self.digits)
        if self.expected_digits is not None:
            digits += f" (a float64 method can expect about {self.expected_digits:.0f})"
        rows = [["correct digits", digits], ["excess objective", f"{self.excess_objective:.3g}"]]
        if self.constraint_violation:
            rows.append(["constraint violation", f"{self.constraint_violation:.3g}"])
        labels = self._labels()
        for label, is_zero in (("should be zero", True), ("should not be zero", False)):
            truth = self.true_coef.ravel()
            names = [labels[j] for j in self.wrong_support if (truth[j] == 0) == is_zero]
            if names:
                rows.append([label, listing(names)])
        yield Table(None, rows)
        if not self.passed:
            yield from self._entries()
        explanations = self._explanations()
        for k, group in enumerate(explanations):
            if group[0].code in ("all_zero", "intercept_wrong", "answer_scaled"):
                yield str(group[0])
                continue
            opening = "It equally" if k else "The answer"
            faults = "this fault" if len(group) == 1 else "these faults"
            verb, noun = ("matches", "replay") if self._is_replay else ("solves", "problem")
            digits = show_digits(group[0].digits)
            lines = [f"{opening} {verb}, to {digits} digits, the {noun} with {faults}:"]
            yield "\n  ".join(lines + [str(diagnosis) for diagnosis in group])
        if self.notes:
            yield "\n".join(self.notes)

    def _labels(self) -> list[str]:
        rows = [f" for {name}" for name in self._row_names] or [""]
        intercepts = [f"(intercept){row}" for row in rows]
        return [name + row for row in rows for name in self.names] + intercepts

    def _entries(self) -> Iterator[str | Table]:
        labels = self._labels()
        given = np.append(self.coef, self.intercept)
        true = np.append(self.true_coef, self.true_intercept)
        count = len(labels) if np.any([self.intercept, self.true_intercept]) else self.coef.size
        worst = sorted(np.argsort(-self._errors[:count], kind="stable")[:_MOST_ROWS].tolist())
        title = "column" if count == len(worst) else f"worst {len(worst)} of {count:,}"
        yield Table(
            [title, "answer", "true", "error"],
            [[labels[j], float(given[j]), float(true[j]), f"{self._errors[j]:.2g}"] for j in worst],
        )


def _in_short(diagnosis: Diagnosis) -> str:
    sign = "λ=" if diagnosis.code == "penalty_added" else "×"
    return diagnosis.code + ("" if diagnosis.factor is None else f" {sign}{diagnosis.factor:.4g}")


def show_digits(digits: float) -> str:
    """Rounded down, so that a failure at rtol = 1e-6 never shows 6.0."""
    return f"{math.floor(digits * 10) / 10:.1f}"
