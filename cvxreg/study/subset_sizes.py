"""For L0: the best fit of each size k, and the λ at which a penalty chooses it.

With fₖ the least objective on k columns, the penalty chooses k where fₖ + λk is least. So it
reaches only the k on the lower convex hull of the points (k, fₖ).
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from ..arithmetic.real import Number, Undecided, closest, sign
from ..arithmetic.rounding import ZERO
from ..errors import NotCertifiedError
from ..limits.deadline import OutOfTime
from ..proof.subsets.fits import Fit, SubsetFits
from ..solving.clock import refusing, solving
from ..solving.subsets import search, subset_fits
from .named_forms import NamedForms


class Size(NamedTuple):
    """The best fit on at most k columns. `lam_range` is None if no λ gives k non-zeros."""

    k: int
    objective: float
    support: tuple[int, ...]
    lam_range: tuple[float, float] | None


class SubsetSizes:
    """Each size is searched when it is first needed, since large ones can take long."""

    def __init__(self, forms: NamedForms) -> None:
        self._forms = forms
        self._most = len(forms.counted)
        self._fits: dict[int, Fit | None] = {}

    def restarted(self) -> SubsetSizes:
        """With the fits found so far, and the whole time limit again."""
        sizes = SubsetSizes(self._forms.restarted())
        sizes._fits = self._fits
        return sizes

    def __reduce__(self) -> tuple[type[SubsetSizes], tuple[NamedForms]]:
        return SubsetSizes, (self._forms,)  # Exact numbers do not pickle, and can be found again.

    def _fit(self, k: int) -> Fit | None:
        if k not in self._fits:
            try:
                with solving(self._forms.seconds_left()):
                    best = search(self._subsets, ZERO, k, self._forms.loss)
            except (OutOfTime, Undecided):
                raise NotCertifiedError(f"no best subset of {k} columns is proved") from None
            self._fits[k] = None if best is None else best.fit
        return self._fits[k]

    @cached_property
    def _subsets(self) -> SubsetFits:
        return subset_fits(self._forms.rest, self._forms.counted)

    @cached_property
    def _fullest(self) -> Fit:
        fit = self._fit(self._most)
        assert fit is not None, "the caller has solved the problem, so something is feasible"
        return fit

    def _new_at(self, k: int) -> Fit | None:
        """The best fit on k columns, unless fewer do as well."""
        fit = self._fit(k)
        return fit if fit is not None and len(fit.support) == k else None

    def exact_range(self, k: int) -> tuple[Number, Number | None] | None:
        """The least and greatest λ at which size k is a minimizer. None for the greatest is ∞."""
        fit = self._new_at(k)
        if fit is None or fit.unattained is not None:
            return None
        least: Number = ZERO
        greatest: Number | None = None
        with refusing(f"a tie between {k} and another number of non-zeros could not be decided"):
            for j in range(k):
                if (smaller := self._new_at(j)) is not None:
                    gain = (smaller.value - fit.value) * fmpq(1, k - j)
                    greatest = gain if greatest is None or sign(gain - greatest) < 0 else greatest
            for j in range(k + 1, len(self._fullest.support) + 1):
                # No larger size gains more for each column than all the columns together would.
                if sign(fit.value - self._fullest.value - least * fmpq(j - k)) <= 0:
                    break
                if (larger := self._new_at(j)) is not None:
                    gain = (fit.value - larger.value) * fmpq(1, j - k)
                    least = gain if sign(gain - least) > 0 else least
            is_empty = greatest is not None and sign(least - greatest) > 0
        return None if is_empty else (least, greatest)

    def lam_range(self, k: int) -> tuple[float, float] | None:
        ends = self.exact_range(k)
        return None if ends is None else (closest(ends[0]), closest(ends[1]))

    def table(self) -> tuple[Size, ...]:
        """From the least feasible size to the least that fits as well as all the columns."""
        fits = ((k, self._fit(k)) for k in range(len(self._fullest.support) + 1))
        return tuple(
            Size(k, closest(fit.value), tuple(fit.support), self.lam_range(k))
            for k, fit in fits
            if fit is not None
        )
