"""What `compare` found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ..display import Displayed, Table, what_is_proved
from ..frozen import Frozen
from ..inputs.numbers import show
from ..program.nodes import text_of
from ..solving.unrounded_answer import Answer
from .printing import fits_table, side_by_side
from .subset_sizes import Size, SubsetSizes

_UNIQUE = {True: "yes", False: "no", None: "not decided"}


class Comparison(Frozen, Displayed):
    """What `compare` returns: one regularizer `r` as a budget and as a penalty.

    Attributes
    ----------
    constrained, penalized
        The two solutions. One is None if no float matches the given number, and `reason` says why.
    constrained_problem, penalized_problem
        What they solve.
    C, lam : float
        The budget and the penalty. One was given, and the other matches it.
    lam_range : pair of floats or None
        The least and the greatest λ that match. It is None if the range is undecided, or if with L0
        no λ matches.
    coincide : bool
        Whether it is proved that the constrained solution minimizes the penalized problem, up to
        the rounding of `lam` or `C`.
    max_difference : float
        The largest difference in a coefficient or the intercept.
    notes : tuple of str
        Sentences on anything unusual, such as a budget that does not bind.
    """

    def __init__(
        self,
        forms: Any,
        constrained: Answer | None,
        penalized: Answer | None,
        *,
        C: Any,
        lam: Any,
        lam_range: tuple[float, float] | None,
        coincide: bool = False,
        reason: str | None = None,
        notes: Sequence[str] = (),
        sizes: SubsetSizes | None = None,
    ) -> None:
        self.r = forms.r
        self.constrained = None if constrained is None else constrained.solution
        self.penalized = None if penalized is None else penalized.solution
        self.constrained_problem = None if constrained is None else constrained.problem
        self.penalized_problem = None if penalized is None else penalized.problem
        self.C, self.lam, self.lam_range = C, lam, lam_range
        self.coincide, self.reason, self._sizes = coincide, reason, sizes
        self.notes = tuple(dict.fromkeys([*notes, *self._why_fits_differ()]))

    def _why_fits_differ(self) -> list[str]:
        if self.penalized is not None and self.penalized.unique is False:
            return [
                "The penalized problem has many minimizers, so the coefficients need not agree."
            ]
        if not self.coincide:
            return []
        a, b = np.array([row[2:] for row in side_by_side(list(self._fits.values()))]).T
        if np.abs(a - b).max() <= 1e-6 * np.abs(a).max():
            return []
        return ["The coefficients differ: both fits are minimizers, within the rounding of λ or C."]

    @property
    def max_difference(self) -> float | None:
        a, b = self.constrained, self.penalized
        if a is None or b is None:
            return None
        return max(abs(x - y) for *_, x, y in side_by_side([a, b]))

    @property
    def _r_text(self) -> str:
        return text_of(self.r) if isinstance(self.r, cp.Expression) else self.r.formula()

    @cached_property
    def sizes(self) -> tuple[Size, ...] | None:
        """For L0: each size `k`, with its best `objective` and `support`, and its `lam_range`."""
        return None if self._sizes is None else self._sizes.restarted().table()

    @property
    def lam_ranges(self) -> dict[int, tuple[float, float] | None] | None:
        """For L0: the range of λ that gives each size, or None where no λ does."""
        return None if self.sizes is None else {size.k: size.lam_range for size in self.sizes}

    @property
    def unreachable(self) -> tuple[int, ...]:
        """For L0: the sizes that a budget gives and no penalty does."""
        return tuple(size.k for size in self.sizes or () if size.lam_range is None)

    @property
    def _fits(self) -> dict[str, Any]:
        both = {"constrained": self.constrained, "penalized": self.penalized}
        return {title: fit for title, fit in both.items() if fit is not None}

    def _blocks(
        self,
        for_command: bool = False,
        more: Mapping[str, Sequence[str]] | None = None,
        sizes: Sequence[Size] | None = None,
    ) -> list[str | Table]:
        """The command states each problem, and may add rows to the table, and L0's sizes."""
        fits, lam = self._fits, "none" if self.lam is None else show(self.lam)
        verdict = "coincide" if self.coincide else "do not coincide"
        blocks: list[str | Table] = [f"With r(θ) = {self._r_text}, the forms {verdict}."]
        if for_command:
            blocks = [f"The {x} form:\n{getattr(self, f'{x}_problem').formula()}" for x in fits]
        rows = {
            "status": [fit.status for fit in fits.values()],
            "unique": [_UNIQUE[fit.unique] for fit in fits.values()],
            **(more or {}),
        }
        blocks.append(fits_table(fits, for_command, [[k, *v] for k, v in rows.items()]))
        if sizes:
            blocks.append(_sizes_table(sizes, next(iter(fits.values())).names))
        lines = [f"C           {show(self.C)}", f"λ           {lam}"]
        if self.max_difference is not None:
            lines.append(f"difference  {self.max_difference:.3g}, at most, in any coefficient")
        proved = "yes, proved up to the rounding of λ or C" if self.coincide else "no"
        lines += [f"coincide    {proved}", *filter(None, (self.reason, *self.notes))]
        lines += [
            f"The {title} form is {what_is_proved(fit)}."
            for title, fit in fits.items()
            if fit.status != "exact"
        ]
        return [*blocks, "\n".join(lines)]


def _sizes_table(sizes: Sequence[Size], names: Sequence[str]) -> Table:
    rows = [
        [k, objective, *(ends or ("no λ reaches it", None)), ", ".join(names[j] for j in support)]
        for k, objective, support, ends in sizes
    ]
    return Table(["k", "objective", "λ from", "to", "columns"], rows)
