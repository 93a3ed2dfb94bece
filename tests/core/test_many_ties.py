"""Solves that a certificate proves: where thousands of rows are tied, or the active set fails."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from properties.generate_atoms import FAMILIES, draw
from properties.judge_atoms import judge, outcome_of

import cvxreg as cr
from core.samples import H, linear_data
from cvxreg.solver import attempts
from cvxreg.solving import outcome
from cvxreg.solving.by_certificate import CertificateAnswer
from cvxreg.solving.problems import solve_exactly


def test_a_hinge_fit_to_a_rare_class():
    """No column helps, so every row of the common class lies on the kink."""
    rng = np.random.default_rng(0)
    X, y = rng.poisson(1.0, size=(1600, 30)), np.arange(1600) % 16 == 0
    answer = solve_exactly(cr.Problem(cr.HingeLoss(X, y) + 0.01 * cr.L2()))
    fit = answer.solution
    assert isinstance(answer, CertificateAnswer)
    assert (fit.coef.tolist(), fit.intercept) == ([0] * 30, -1)
    assert (fit.status, fit.unique, fit.objective) == ("exact", True, 2 / 16)


@pytest.fixture
def by_certificate(monkeypatch):
    """As if every problem had many ties, and with no way back to the active set."""

    def tied(program, *_, stops_at_ties=False):
        if not stops_at_ties:
            raise attempts.Unproved("the certificate did not suffice", None)
        raise attempts.ManyTies("", np.zeros(program.size))

    monkeypatch.setattr(outcome, "prove", tied)


def test_the_least_norm_among_every_dummy(by_certificate):
    """The groups' medians are 1, 2 and 4, and the least norm takes their mean as the intercept."""
    levels = np.repeat(np.arange(3), 40)
    y = 2.0**levels + np.resize([0, 0, 0, 5, 0, -1, 0, 0], 120)
    fit = cr.Problem(cr.QuantileLoss(np.eye(3)[levels], y, quantile=0.5)).solve()
    assert fit.coef.tolist() == [float(2**k - Fraction(7, 3)) for k in range(3)]
    assert (fit.intercept, fit.unique) == (7 / 3, False)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("loss", "form"), dict.fromkeys(FAMILIES))
def test_every_claim_is_the_oracles(by_certificate, loss, form):
    """It may prove nothing, as for a budget that matches many λ. A penalized fit to a kinked loss,
    which is what it is for, it must prove."""
    model = draw(loss, form, seed=1)
    if judge(model, cr.NoMinimizerError("")).kind == "proved refusal":
        pytest.skip("it has no minimizer, which the active set proves")
    verdict = judge(model, outcome_of(model))
    assert verdict.kind in ("exact", "not certified"), verdict
    if loss in ("deviations", "quantile", "hinge") and form in ("l1", "l2") and not model.rows:
        assert verdict.kind == "exact"


X, Y = linear_data(30, 3)
QUANTILE = cr.QuantileLoss(X, Y, quantile=0.25)
CONSTRAINED = {
    "a budget": cr.Problem(H, [cr.L2() <= 3, cr.Linear([1, 1, 1], upper=0.25)]),
    "a slack budget": cr.Problem(QUANTILE, [cr.L1() <= 30]),
    "an equality": cr.Problem(QUANTILE + cr.L2(), [cr.Linear([1, -2, 1], 1, 1), cr.Zero([0])]),
    "bounds": cr.Problem(QUANTILE, [cr.Bounds([2, -9, -9], [9, 0.25, 9]), cr.L1() <= 2.5]),
}


@pytest.mark.parametrize("name", CONSTRAINED)
def test_multipliers_agree_with_the_active_sets(name, request):
    expected = CONSTRAINED[name].solve()
    request.getfixturevalue("by_certificate")
    found = CONSTRAINED[name].solve()
    assert (found.coef.tolist(), found.lam) == (expected.coef.tolist(), expected.lam)
    assert found.objective == expected.objective
    for own, theirs in zip(found.multipliers, expected.multipliers, strict=True):
        assert own == pytest.approx(theirs, rel=1e-9, abs=0)


def test_studies_and_checks_take_its_answers(request):
    def results():
        both = cr.compare(cr.Problem(QUANTILE, [cr.L2() <= 1]))
        path = cr.path(QUANTILE, cr.L1(), lams=[0.5, 2])
        report = cr.check(cr.Problem(QUANTILE + cr.L1()), [1, 1, 1], diagnose=False)
        return both.lam, both.coincide, path.coefs.tolist(), report.error

    expected = results()
    request.getfixturevalue("by_certificate")
    assert results() == expected


def test_a_norm_of_residuals_far_from_zero():
    """The active set's search loses this one, and the certificate is the last resort."""
    y = np.round(Y * 2**20) / 2**20
    theta, b = cp.Variable(3), cp.Variable()
    result = cr.solve(cp.Problem(cp.Minimize(cp.norm(X @ theta + b - (y + 2**24)))))
    assert result[theta].tolist() == cr.Problem(cr.SquaredLoss(X, y)).solve().coef.tolist()
