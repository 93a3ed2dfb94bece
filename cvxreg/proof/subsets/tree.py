"""L0: find the best subset by branch and bound, with a proof that no other is better.

A node is a set of chosen columns and a list of open ones. No subset below it does better than all
those columns together, which is the bound. Of equally good subsets the answer is the smallest, and
then the first in column order.

A coefficient that is neither proved zero nor non-zero counts as non-zero. That can only overcharge
a fit, and the subset without it is weighed too. Just the winner's support must be decided.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq
from tqdm import tqdm

from ...arithmetic.real import FIRST_BITS, Undecided, closest, enclose, sign
from ...arithmetic.rounding import float_above
from ...limits.deadline import OutOfTime, check_time, no_time_limit
from .bounds import Remainder
from .fits import Fit, Subset, SubsetFits


class Unfinished(Exception):
    """The search stopped short of a proof. The minimum is at most `gap` below `best`."""

    def __init__(self, reason: str, best: Fit | None, gap: float) -> None:
        super().__init__(reason)
        self.best, self.gap = best, gap


class Best(NamedTuple):
    fit: Fit
    #: Whether no minimizer has other non-zeros; None if that is not decided.
    alone: bool | None


def best_subset(fits: SubsetFits, price: fmpq, most: int) -> Best | None:
    """The best of at most `most` columns, each at a `price`. None if none is feasible."""
    search = _Search(fits, price, most)
    watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    style = "searching subsets: {percentage:3.0f}%|{bar}| {elapsed}"
    with (
        tqdm(total=1.0, delay=2, leave=False, disable=not watched, bar_format=style) as search.bar,
        np.errstate(all="ignore"),
    ):
        try:
            return search.run()
        except OutOfTime:
            raise search.unfinished("the time limit was reached") from None
        except Undecided:
            raise search.unfinished("a tie between subsets could not be decided") from None


class _Search:
    bar: tqdm

    def __init__(self, fits: SubsetFits, price: fmpq, most: int) -> None:
        self.fits, self.price = fits, price
        self.ridge, self.forced, self.open = fits.program.cost.square, fits.forced, fits.open
        self.most = min(most, len(self.forced) + len(self.open))
        self.best: Fit | None = None
        self.alone: bool | None = True
        #: Fits that were too close to the best of their time to compare.
        self.doubts: list[Fit] = []
        #: For each size: a float bound above this proves that a subset is worse than the best.
        self.cutoffs = np.full(self.most + 3, np.inf)
        #: A lower bound on every subset that is still to be seen.
        self.floor = arb(0 if fits.is_non_negative else "-inf")

    def run(self) -> Best | None:
        if len(self.forced) > self.most:
            return None
        given = [*self.fits.uncounted, *self.forced]
        columns = given + self.open
        # Where floats give no bounds, they still give a good order in which to try columns.
        self.has_bounds, self.longest = self.fits.equations is not None, len(columns)
        if self.fits.is_one_atom:
            loss = self.fits.loss_on(columns)
            root, self.unit, self.shift = Remainder.of(loss, self.ridge, self.fits.spans)
            self.longest = len(columns) if self.ridge else loss.atom.rows
            for _ in given:
                root = root.choose(0)
        else:
            self.unit, self.shift = arb(1), 0.0
            with no_time_limit():
                self._offer(self.forced)
            root = self._by_gains()
        with no_time_limit():  # However short the limit, there is a subset to report.
            self._offer(self._greedy(root))
        self._explore(self.forced, root, share=1.0)

        # If the best is unattained once every attained fit is weighed, then all of those are worse
        # than some infimum, and there is no minimizer however the unattained ones compare.
        for fit in sorted(self.doubts, key=lambda each: each.unattained is not None):
            assert self.best is not None
            if not (fit.unattained and self.best.unattained):
                self._weigh(fit)
        if self.best is not None and not self.best.is_decided:
            raise Undecided
        return None if self.best is None else Best(self.best, self.alone)

    def _by_gains(self) -> Remainder:
        """A model of the cost in which each open column gains what it does alone. It is a hint."""
        values = np.full(len(self.open) + 1, np.nan)
        extras: list[Subset] = [*((j,) for j in self.open), ()]
        for k, extra in enumerate(extras if self.most > len(self.forced) else ()):
            check_time()
            with suppress(Undecided):
                if (fit := self.fits.fit(tuple(sorted(self.forced + extra)))) is not None:
                    values[k] = closest(fit.value)
        gains = np.nan_to_num(np.nanmax([*values, -np.inf]) - values[:-1], posinf=0.0)
        model = np.eye(len(values))
        model[-1] = model[:, -1] = [*np.sqrt(gains), 2 * gains.sum() + 1e-300]
        return Remainder(np.array(self.open, dtype=int), model)

    def _greedy(self, rest: Remainder) -> Subset:
        """Forward selection, for a first subset to beat."""
        chosen = best = self.forced
        price = float(arb(self.price) / self.unit)
        lowest = rest.bound + price * len(chosen)
        while len(chosen) < self.most and not np.isnan(singles := rest.singles()).all():
            rest = rest.select(np.argsort(singles))
            chosen, rest = (*chosen, int(rest.columns[0])), rest.choose(0)
            if (score := rest.bound + price * len(chosen)) < lowest:
                best, lowest = chosen, score
            if rest.bound <= 0:
                break
        return best

    # The tree.

    def _explore(self, chosen: Subset, rest: Remainder, share: float) -> None:
        """See all the subsets below a node. `share` is its part of the progress bar."""
        check_time()
        size = len(chosen)
        if not self._beaten(rest.bound, size):
            self._offer(chosen)
        slots = min(self.most - size, len(rest.columns))
        if slots:
            rest = rest.select(np.argsort(rest.singles(), kind="stable"))
            if slots == 1 or (slots == 2 and self.fits.is_plain and self._is_clear(rest.bound)):
                for extra, bound in self._last_levels(rest, size, slots):
                    check_time()
                    if not self._beaten(bound, size + len(extra)):
                        self._offer(chosen + extra)
            else:
                share = self._branch(chosen, rest, slots, share)
        self.bar.update(share * (1 - 1e-9))

    def _branch(self, chosen: Subset, rest: Remainder, slots: int, share: float) -> float:
        """Child i takes open column i and leaves out those before it. Returns the unspent share."""
        columns = rest.columns.tolist()
        for i, bound in enumerate(rest.tails(self.longest).tolist()):
            child = (*chosen, columns[i])
            if chosen == self.forced and self.has_bounds and bound > 0:
                self.floor = bound * self.unit
            # Later children have fewer columns to draw on, so a bound for this one holds for them.
            if self._beaten(bound, len(child)):
                break
            if self._needs_exact(bound, len(child), len(chosen) + len(columns) - i):
                verdict = self._judge(child, (*chosen, *columns[i:]))
                if verdict == "stop":
                    break
                if verdict == "skip":
                    continue
            part = share * min(0.5, slots / (len(columns) - i))
            self._explore(child, rest.choose(i), part)
            share -= part
        return share

    def _last_levels(
        self, rest: Remainder, size: int, slots: int
    ) -> Iterator[tuple[Subset, float]]:
        """The additions of one or two columns that floats do not rule out, best first."""
        for count in range(slots, 0, -1):
            bounds = rest.pairs() if count == 2 else rest.singles()
            hopeful = ~(bounds > self.cutoffs[size + count]) | (not self.has_bounds)
            places = np.argwhere(np.triu(hopeful, 1) if count == 2 else hopeful)
            values = bounds[tuple(places.T)]
            for k in np.argsort(values, kind="stable"):
                is_open = np.isnan(values[k]) and rest.spans is not None
                bound = rest.bound_with(places[k]) if is_open else values[k]
                yield tuple(rest.columns[places[k]].tolist()), bound

    # Bounds.

    def _beaten(self, bound: float, size: int) -> bool:
        return self.has_bounds and bool(bound > self.cutoffs[size])

    def _is_clear(self, bound: float) -> bool:
        """Whether floats resolve losses of this size. A hint, as is `_needs_exact`."""
        return bound > 2.0**16 * self.shift

    def _needs_exact(self, bound: float, size: int, available: int) -> bool:
        if not self.fits.is_plain:
            return True
        if not self._is_clear(self.cutoffs[size]):
            return True
        if available >= self.longest and not self.ridge:
            return False  # So many columns fit perfectly.
        # An exact fit takes about as long as this many nodes take in floats.
        nodes = sum(math.comb(available - size, k) for k in range(min(self.most - size - 1, 6)))
        return nodes > available**4 / 2000 and not self._is_clear(self.cutoffs[size] - bound)

    def _judge(self, child: Subset, available: Subset) -> str:
        """From the exact fit on all the available columns: "stop", "skip" or "explore"."""
        if self._is_moot(child, available):
            return "skip"
        with suppress(Undecided):
            relaxed = self.fits.fit(tuple(sorted(available)))
            if relaxed is None:
                return "stop"
            if len(child) == len(self.forced) + 1:
                self.floor = enclose(relaxed.value, FIRST_BITS)
            if self.best is None:
                return "explore"
            offset = self.price * (len(child) - len(self.best.support))
            order = self.fits.compare(relaxed, self.best, offset)
            if order > 0:
                return "stop"
            if order == 0 and relaxed.unattained is None and self.best.unattained is None:
                # Only ties are left below. They matter if they come first, or end uniqueness.
                if self.alone is False and _rank(child) >= _rank(self.best.support):
                    return "skip"
                is_same = relaxed.support == self.best.support and self.best.is_decided
                if is_same and relaxed.is_unique():
                    return "stop"
            elif order == 0 and self.best.unattained and not self.price:
                is_positive = self.fits.is_non_negative and self.fits.loss is not None
                if is_positive and sign(relaxed.value) == 0:
                    return "stop"  # An atom that only tends to its infimum is never zero.
        return "explore"

    def _is_moot(self, least: Subset, available: Subset) -> bool:
        """Whether the subsets between these can at most tie with the best, and come after it."""
        best, spans = self.best, self.fits.spans
        if best is None or spans is None or self.alone is not False or not self.fits.is_plain:
            return False
        taken = {*self.fits.uncounted, *best.subset}
        is_spanned = all(j in taken or spans.contains(taken, j) for j in available)
        return is_spanned and _rank(least) >= _rank(best.support)

    # The best so far.

    def _offer(self, subset: Subset) -> None:
        if self._is_moot(subset, subset):
            return
        fit = self.fits.fit(tuple(sorted(subset)))
        if fit is not None and fit is not self.best:
            try:
                self._weigh(fit)
            except Undecided:
                if self.best is None:
                    raise
                self.doubts.append(fit)

    def _weigh(self, fit: Fit) -> None:
        best = self.best
        order = -1
        if best is not None:
            extra = len(fit.support) - len(best.support) if self.price else 0
            order = self.fits.compare(fit, best, self.price * extra)
        if order > 0:
            return
        if best is None or order < 0 or (best.unattained and not fit.unattained):
            value = enclose(fit.value + self.price * len(fit.support), FIRST_BITS)
            self.best, self.alone = fit, True
            self.cutoffs = np.array(
                [float_above((value - self.price * k) / self.unit) for k in range(self.most + 3)]
            )
        elif fit.unattained:
            return
        else:
            self.best = min(best, fit, key=lambda each: (_rank(each.support), not each.is_decided))
            if not (fit.is_decided and best.is_decided):
                self.alone = False if self.alone is False else None
            elif fit.support != best.support:
                self.alone = False
        # With a price, another minimizer on this subset may have more non-zeros and cost more.
        if self.alone is not False and not self.price and not fit.unattained:
            self.alone = fit.is_unique() and self.alone if fit.is_unique() is not False else False

    def unfinished(self, reason: str) -> Unfinished:
        if self.best is None:
            return Unfinished(reason, None, math.inf)
        lowest = [self.floor + self.price * len(self.forced)]
        lowest += [enclose(fit.value, FIRST_BITS) for fit in self.doubts]
        value = enclose(self.best.value + self.price * len(self.best.support), FIRST_BITS)
        return Unfinished(reason, self.best, max(0.0, *(float_above(value - x) for x in lowest)))


def _rank(subset: Subset) -> tuple[int, list[int]]:
    return len(subset), sorted(subset)
