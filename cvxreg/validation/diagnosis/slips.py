"""Say which slip in a descent loop gives an answer, by replaying the loop with each."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ..iteration import Method, Terms, flattened
from .findings import Cause, Diagnosis, Evidence, Match, diagnoses_of, is_settled

#: Slips are tried in pairs only if all the pairs' replays take no more updates than this.
_MOST_UPDATES = 300_000


@dataclass(frozen=True, eq=False)
class Slip(Cause):
    #: To the fields of a `Method`.
    changes: dict[str, Any]


def _in_scale(terms: Terms, method: Method) -> Iterator[Slip]:
    n, is_penalized = method.batches.n_rows, bool(terms.square.any())
    if method.batches.size != 1:
        message = "The gradient is summed over the rows: take their mean."
        yield Slip("sum_for_mean", message, {"sums_loss": True, "sums_penalty": True})
        if is_penalized:
            message = "The loss's gradient is summed over the rows, and not the penalty's."
            yield Slip("sum_for_mean", message, {"sums_loss": True})
    for factor, message in (
        (0.5, "The gradient is half as large, as when the objective has a factor ½: double it."),
        (2.0, "The gradient is twice as large, as when a factor ½ is left out: halve it."),
    ):
        yield Slip("factor_half", message, {"loss_factor": factor, "penalty_factor": factor})
    if is_penalized:
        for part in ("loss", "penalty"):
            message = f"The gradient of the {part} lacks a factor 2, as when it has a factor ½."
            yield Slip("factor_half", message, {f"{part}_factor": 0.5})
        factor, cause = (1 / n, "") if terms.loss.is_mean else (float(n), "not ")
        message = f"In a row's term, λ is {cause}divided by n, the number of rows."
        yield Slip("lam_scaled", message, {"penalty_factor": factor}, factor=factor)
        message = "The penalty is left out of the gradient."
        yield Slip("no_penalty", message, {"penalty_factor": 0.0})


def _in_loop(terms: Terms, method: Method) -> Iterator[Slip]:
    has_intercept, p = terms.loss.intercept, terms.loss.n_columns
    if has_intercept and terms.square.any():
        message = "The intercept is penalized too: leave it out of the penalty's gradient."
        yield Slip("intercept_penalized", message, {"penalizes_intercept": True})
    if has_intercept:
        message = "The intercept is never updated."
        yield Slip("intercept_missing", message, {"fits_intercept": False})
    for code, more in (("epoch_too_many", 1), ("epoch_too_few", -1)):
        if (epochs := method.epochs + more) >= 0 and method.tolerance is None:
            message = f"The loop runs {epochs} times, not {method.epochs}."
            yield Slip(code, message, {"epochs": epochs})
    turns: dict[str, list[Any]] = {}
    if has_intercept:
        turns["The intercept's gradient is taken at the new coefficients"] = [slice(p), p]
        turns["The coefficients' gradient is taken at the new intercept"] = [p, slice(p)]
    if 1 < p <= 30:
        turns["Each entry's gradient is taken after those before it have moved"] = [p, *range(p)]
    for words, order in turns.items():
        yield Slip("stale_parameter", f"{words}: update them all together.", {"turns": order})
    ages = {"previous": "one step before", "start": "the start"}
    ages |= {"epoch": "the epoch's start"} if method.batches.size else {}
    for age, words in ages.items():
        message = f"The residuals are those of {words}: compute them again for each step."
        yield Slip("stale_parameter", message, {"stale": age})
    if method.start.any():
        yield Slip("start_ignored", "The run starts at zero.", {"start": 0 * method.start})
    if callable(method.step):
        message = "The step stays at its first size."
        yield Slip("schedule_ignored", message, {"step": method.step(0)})
        yield Slip("schedule_shifted", "The schedule's t starts at 1, not 0.", {"first_t": 1})
        if method.batches.per_epoch > 1:
            counts, wanted = ("epochs", "updates")[:: 1 if method.counts_updates else -1]
            message = f"The schedule's t counts the {counts}, not the {wanted}."
            yield Slip("schedule_shifted", message, {"counts_updates": not method.counts_updates})


class Slips:
    """Diagnoses any number of answers against one run. Each faulty run is replayed once."""

    def __init__(self, terms: Terms, method: Method) -> None:
        self._terms, self._method = terms, method
        scales, loops = list(_in_scale(terms, method)), list(_in_loop(terms, method))
        self._singles = [(slip,) for slip in (*scales, *loops)]
        self._pairs = [
            (first, second)
            for k, first in enumerate(scales)
            for second in (*scales[k + 1 :], *loops)
            if not first.changes.keys() & second.changes.keys()
        ]
        self._ends: dict[tuple[str, ...], Floats | None] = {}

    def explain(self, evidence: Evidence) -> tuple[Diagnosis, ...]:
        """May raise `OutOfTime`."""
        found = list(self._matches(self._singles, evidence))
        if not is_settled(found):
            updates = self._method.epochs * self._method.batches.per_epoch
            affordable = itertools.islice(self._pairs, _MOST_UPDATES // max(updates, 1))
            found += self._matches(list(affordable), evidence)
        return diagnoses_of(found)

    def _matches(self, groups: Any, evidence: Evidence) -> Iterator[Match]:
        for slips in groups:
            if (end := self._end(slips)) is not None:
                growth = max(1.0, float(np.abs(end / evidence.units).max()))  # It may diverge.
                yield from evidence.match(end, growth * evidence.units, slips)

    def _end(self, slips: tuple[Slip, ...]) -> Floats | None:
        key = tuple(slip.message for slip in slips)
        if key not in self._ends:
            changes = {name: value for slip in slips for name, value in slip.changes.items()}
            try:
                with np.errstate(all="ignore"):
                    (end,) = deque(replace(self._method, **changes).iterates(self._terms), 1)
                self._ends[key] = flattened(end) if np.isfinite(end).all() else None
            except (InputError, LookupError):  # The schedule does not reach so far.
                self._ends[key] = None
        return self._ends[key]
