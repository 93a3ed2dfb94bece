"""What can be said of a failed answer when no fault is known to explain it."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic.real import Number, closest
from ...arithmetic.rounding import Floats, Integers
from ...display import quoted_list
from ...model.layout import Layout
from ..measure.accuracy import errors, printed_digits, rounding_slack
from ..measure.evaluation import excess_over
from ..measure.statement import Statement
from .findings import Evidence
from .reporting import wrong_zeros

_PRINTING = ("decimals", "significant")


class Note(NamedTuple):
    text: str
    #: The same in a few words, if it says why an answer failed.
    hint: str = ""


def on_entries(layout: Layout, evidence: Evidence, rtol: float) -> Iterator[Note]:
    """Where most entries are right, the fault came after the fit, and no residual shows it."""
    misses = errors(evidence.answer, evidence.truth, evidence.units, evidence.slack)
    count = layout.n_coefficients  # An intercept is often computed from the others.
    is_wrong, is_zero = misses[:count] > rtol, wrong_zeros(evidence, rtol)
    places, right = np.flatnonzero(is_wrong), np.flatnonzero(~is_wrong)
    is_few = 0 < len(places) <= np.count_nonzero(evidence.truth[right])
    if is_few and misses[right].max() <= 1e-3 * misses[places].min():
        names = quoted_list([layout.labels[j] for j in places.tolist()], 4)
        hint = f"holds {names} at zero" if is_zero[places].all() else f"is off in {names}"
        yield Note(f"The answer {hint}, and its other coefficients are right.", hint)


def on_objective(
    statement: Statement, evidence: Evidence, least: Number, rtol: float, excess: float
) -> Iterator[Note]:
    """An almost optimal answer does not show whether its solver had converged."""
    objective, size = statement.objective, statement.layout.size
    empty = evidence.truth.copy()
    empty[:size] *= statement.scale.is_intercept
    # A minimum of zero, as where the fit is perfect, gives no scale.
    fall = excess_over(least, objective(empty))
    scale = max(abs(closest(least)), 1e-3 * fall if fall < math.inf else 0.0)
    error = min(evidence.error, 1.0)
    is_near = 0 <= excess < max(0.01, 0.05 * error) * error * scale
    if not (is_near and evidence.is_feasible(statement, rtol)):
        return
    text = (
        f"The objective is almost optimal, with a relative excess of {excess / scale:.1g}. "
        "For a solver that promises no more, give objective_rtol (--objective-rtol)."
    )
    misses = errors(evidence.answer, evidence.truth, evidence.units)
    alone = np.where(np.arange(len(misses)) == misses.argmax(), evidence.answer, evidence.truth)
    is_flat = excess < 0.01 * excess_over(least, objective(alone))
    if is_flat and not wrong_zeros(evidence, rtol).any():
        causes = "an early stop or a slightly different problem"
        test = "Tighten the solver's tolerance, and see if the answer moves."
        flat = f"The errors almost cancel, as after {causes}."
        yield Note(f"{text} {flat} {test}", f"almost optimal: {causes}")
    else:
        yield Note(text, "almost optimal")


def on_printing(
    layout: Layout,
    normalize: Callable[..., Any],
    given: Floats,
    exponents: Integers,
    evidence: Evidence,
    rtol: float,
) -> list[Note]:
    """The options that would pass an answer whose only fault is to be printed short.

    `normalize` gives a point and its slack as they are judged.
    """
    count = layout.n_coefficients
    parts = [(given[run], exponents[run]) for run in (slice(count), slice(count, None))]
    whole, *own = (printed_digits(*part) for part in ((given, exponents), *parts))
    # The intercept is often printed apart, and to other digits.
    own = [digits if digits.significant > 2 else whole for digits in own]
    for names in (_PRINTING[:1], _PRINTING[1:], _PRINTING):
        for each in ([whole, whole], own) if whole.significant > 1 else ():
            counts = [d.either if len(names) > 1 else getattr(d, names[0]) for d in each]
            if not 0 < min(counts) < 15:
                continue
            options = ([n if key in names else None for key in _PRINTING] for n in counts)
            pairs = zip(parts, options, strict=True)
            slack = np.concatenate([rounding_slack(x, a, b, e) for (x, e), (a, b) in pairs])
            slack[layout.size :] = 0.0
            answer, slack = normalize(given, slack)
            if errors(answer, evidence.truth, evidence.units, slack).max() <= rtol:
                python = ", ".join(f"{name}={min(counts)}" for name in names)
                flags = " ".join(f"--{name} {min(counts)}" for name in names)
                text = f"It is right as far as it is printed, and passes with {python}"
                return [Note(f"{text} ({flags}).", f"passes with {flags}")]
    return []
