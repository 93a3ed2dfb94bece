"""Solves a case with cvxreg, and holds the result against the oracle's answer."""

import math
from fractions import Fraction
from typing import NamedTuple

from oracle import GaveUp, answer

import cvxreg as cr

PROVED = ("exact", "proved refusal")


class Verdict(NamedTuple):
    """`kind` is one of PROVED, "bounded", "not certified", "unchecked" or "wrong"."""

    kind: str
    detail: str = ""


def problem_of(case, matrix=list):
    """`matrix` makes X from its rows."""
    loss = cr.LogisticLoss if case.logistic else cr.SquaredLoss
    objective = loss(
        matrix(case.X), case.y, intercept=case.intercept, sample_weight=case.sample_weight
    )
    for term in case.penalties:
        objective = objective + term.value * _regularizer(term)
    constraints = [_regularizer(term) <= term.value for term in case.budgets]
    if case.zero:
        constraints.append(cr.Zero(case.zero))
    if case.bounds:
        constraints.append(cr.Bounds(*limits_of(case.bounds)))
    if case.rows:
        factors = [row.factors for row in case.rows]
        constraints.append(cr.Linear(factors, *limits_of([row[1:] for row in case.rows])))
    return cr.Problem(objective, constraints)


def _regularizer(term):
    if term.kind == "l0":
        return cr.L0()
    return {"l1": cr.L1, "l2": cr.L2}[term.kind](term.weights, standardize=term.standardize)


def limits_of(pairs):
    return (
        [-math.inf if lower is None else lower for lower, _ in pairs],
        [math.inf if upper is None else upper for _, upper in pairs],
    )


def outcome_of(case, matrix=list, **options):
    """The `Solution`, or the error that stands in its place."""
    try:
        return problem_of(case, matrix).solve(**options)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        return error


def bits(outcome):
    """All that the promise fixes, in a form that tells 0.0 from -0.0."""
    if isinstance(outcome, Exception):
        return type(outcome).__name__
    return _hexes([*outcome.coef, outcome.intercept, outcome.lam])


def _hexes(values):
    return [None if x is None else float(x).hex() for x in values]


def judge(case, outcome, expected=None):
    """A disagreement stands only if it survives four times the oracle's precision."""
    if isinstance(outcome, cr.NotCertifiedError):
        return Verdict("not certified", str(outcome))
    try:
        verdict = compare(outcome, expected or answer(case))
        return compare(outcome, answer(case, effort=4)) if verdict.kind == "wrong" else verdict
    except GaveUp as reason:
        return Verdict("unchecked", str(reason))


def assert_right(case, expected=None):
    verdict = judge(case, outcome_of(case), expected)
    assert verdict.kind in PROVED, f"{verdict} for {case}"


def compare(outcome, expected):
    claims = {cr.InfeasibleError: "infeasible", cr.NoMinimizerError: "no minimizer"}
    claim = claims.get(type(outcome), "solved")
    if claim != expected.outcome:
        return Verdict("wrong", f"{claim}, but the oracle says {expected.outcome}")
    if claim == "infeasible" and None not in (outcome.least_budget, expected.least_budget):
        below = math.nextafter(outcome.least_budget, -math.inf)
        if not below < expected.least_budget <= outcome.least_budget:
            return Verdict("wrong", f"the least budget is not {outcome.least_budget!r}")
    if claim != "solved":
        return Verdict("proved refusal", claim)
    if outcome.unique not in (None, expected.unique):
        return Verdict("wrong", f"unique is {outcome.unique}")
    pairs = zip([*outcome.coef, outcome.intercept], expected.point, strict=True)
    error = max(abs(Fraction(given) - true) for given, true in pairs)
    if error > outcome.error_bound * (1 + 2**-50):
        return Verdict("wrong", f"an error of {float(error)} exceeds {outcome.error_bound}")
    if outcome.status == "bounded":
        return Verdict("bounded", outcome.reason)
    true = [x if x is None else float(x) + 0.0 for x in (*expected.point, expected.lam)]
    if bits(outcome) != _hexes(true):
        given = [*map(float, outcome.coef), outcome.intercept, outcome.lam]
        return Verdict("wrong", f"coef, intercept and lam are {given}, not {true}")
    if not math.isclose(outcome.objective, expected.objective, rel_tol=2**-50):
        return Verdict("wrong", f"objective {outcome.objective}, not {float(expected.objective)}")
    notes = {True: "", False: "not unique", None: "uniqueness left open"}
    return Verdict("exact", notes[outcome.unique])
