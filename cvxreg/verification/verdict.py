"""What `verify` found."""

from __future__ import annotations

from dataclasses import dataclass

from ..display import Displayed, Table

_MOST_SHOWN = 12


@dataclass(frozen=True, repr=False)
class Verification(Displayed):
    """The verdict of `verify`. It is true if it passed.

    Attributes
    ----------
    same_data : bool
        Whether the data are those that were fitted.
    failures : tuple of str
        A sentence for each thing that does not hold.
    problem : str or None
        The problem that was put to the proof. It is written anew from the saved terms and the data,
        and is None if they do not make one.
    answer
        For a proof file that passes, each variable's name and its proved float.
    """

    same_data: bool
    failures: tuple[str, ...]
    problem: str | None = None
    answer: tuple[tuple[str, float], ...] | None = None

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def _blocks(self) -> list[str | Table]:
        shown = [] if self.problem is None else [self.problem]
        if self.answer is not None:
            verdict = "Verified: each value is proved to be the float64 nearest the true one."
            return [verdict, *shown, Table(["variable", "value"], self.answer, most=30)]
        if self.passed:
            return [
                "Verified: the data are the same, and the solution is proved again from them.",
                *shown,
            ]
        rows = [["-", failure] for failure in self.failures[:_MOST_SHOWN]]
        if len(self.failures) > _MOST_SHOWN:
            rows.append(["-", f"and {len(self.failures) - _MOST_SHOWN:,} more"])
        return ["Not verified:\n" + Table(None, rows).text(), *shown]
