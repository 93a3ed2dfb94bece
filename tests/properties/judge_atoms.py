"""Solves a Model with `cr.solve`, and holds the result against the oracle's answer."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from oracle import GaveUp, model_answer

import cvxreg as cr

from .judge import PROVED, Verdict
from .spell import spelled


class Claim(NamedTuple):
    """What a result says. `point` is in the oracle's order, and `lam` is the budget's dual."""

    status: str
    point: list
    objective: float
    unique: bool | None
    error_bound: float
    lam: float | None


def outcome_of(model, **options):
    """The `Claim`, or the error that stands in its place."""
    problem, variables, budget = spelled(model)
    try:
        result = cr.solve(problem, **options)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        return error
    point = [x for variable in variables for x in _entries(result[variable], variable.shape)]
    lam = None if budget is None else _entries(budget.dual_value, budget.shape)[0]
    return Claim(result.status, point, result.objective, result.unique, result.error_bound, lam)


def _entries(value, shape):
    assert isinstance(value, np.ndarray if shape else float), f"{value!r} for the shape {shape}"
    assert np.shape(value) == shape, f"{value!r} for the shape {shape}"
    return np.ravel(value).tolist()


def judge(model, outcome, expected=None):
    """A disagreement stands only if it survives twice the oracle's precision."""
    if isinstance(outcome, cr.NotCertifiedError):
        return Verdict("not certified", str(outcome))
    try:
        verdict = compare(outcome, expected or model_answer(model))
        return compare(outcome, model_answer(model, 2)) if verdict.kind == "wrong" else verdict
    except GaveUp as reason:
        return Verdict("unchecked", str(reason))


def assert_right(model):
    verdict = judge(model, outcome_of(model))
    assert verdict.kind in PROVED, f"{verdict} for {model}"


def compare(outcome, expected):
    refusals = {cr.InfeasibleError: "infeasible", cr.NoMinimizerError: "no minimizer"}
    claim = refusals.get(type(outcome), "solved")
    if claim != expected.outcome:
        return Verdict("wrong", f"{claim}, but the oracle says {expected.outcome}")
    if claim != "solved":
        return Verdict("proved refusal", claim)
    if outcome.status not in ("exact", "bounded") or not np.isfinite(outcome.point).all():
        return Verdict("wrong", f"the status is {outcome.status!r}, at {outcome.point}")
    if outcome.unique not in (None, expected.unique):
        return Verdict("wrong", f"unique is {outcome.unique}")
    pairs = zip(outcome.point, expected.point, strict=True)
    error = max(abs(Fraction(given) - true) for given, true in pairs)
    if not error <= outcome.error_bound * (1 + 2**-50):
        return Verdict("wrong", f"an error of {float(error)} exceeds {outcome.error_bound}")
    if outcome.status == "bounded":
        return Verdict("bounded", f"to within {outcome.error_bound}")
    # A repr tells 0.0 from -0.0.
    given = repr(_floats(outcome))
    if given != repr(_floats(expected)):
        return Verdict("wrong", f"point, objective and dual are {given}, not {_floats(expected)}")
    notes = {True: "", False: "not unique", None: "uniqueness left open"}
    return Verdict("exact", notes[outcome.unique])


def _floats(answer):
    return [x if x is None else float(x) for x in (*answer.point, answer.objective, answer.lam)]
