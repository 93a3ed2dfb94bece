"""A path's points that are proved together are those that are proved one at a time."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, fmpq
from scipy import sparse

import cvxreg as cr
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import Field, array, middles
from cvxreg.arithmetic.precision import precision
from cvxreg.model.losses.regression import Regression
from cvxreg.program.atoms.log_sum_exp import LogSumExp
from cvxreg.program.atoms.piecewise import LINEAR
from cvxreg.program.form import Block, Form
from cvxreg.program.standard_form import blocks_of
from cvxreg.proof.batch import PENALTY, Batch
from cvxreg.solving.batches import solve_together
from cvxreg.study.named_forms import NamedForms

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 6)) * [1, 100, 0.01, 1, 1, 1]
Y = X @ [1, 0.02, 50, 0, 0, -1] + rng.normal(size=40)
LAMS = [fmpq(3, 10**k) for k in range(5)]

CASES = {
    "lasso": (cr.SquaredLoss(X, Y), 100 * cr.L1() + 0 * cr.L2()),
    "net": (cr.SquaredLoss(X, Y, sample_weight=np.arange(40) % 3), 9 * cr.L1() + 0.3 * cr.L2()),
    "standardized": (cr.LogisticLoss(X, Y > 0), cr.L1([0, 1, 1, 1, 2, 1], standardize=True)),
    "wide ridge": (cr.SquaredLoss(X[:4], Y[:4]), cr.L2()),
    "poisson": (cr.PoissonLoss(X, np.arange(40) % 5), cr.L2()),
    "huber": (cr.HuberLoss(X, Y, 2), cr.L1()),
    "sparse": (cr.SquaredLoss(sparse.csr_array(X * (X > 0)), Y, intercept=False), cr.L1()),
}


def forms_of(loss, r):
    return NamedForms.of(cr.Problem(loss), r, None, None)


@pytest.mark.parametrize("name", CASES)
def test_a_batch_has_the_bits_of_single_solves(name):
    forms = forms_of(*CASES[name])
    found = solve_together(forms.rest, forms.function, LAMS, None, None)
    assert len(found) >= 3
    for k, fit in found.items():
        problem = forms.penalized(Fraction(3, 10**k))
        assert str(fit.solution(problem)) == str(problem.solve())


def orthogonal_batch(kind, points):
    """Σ (θⱼ − yⱼ)² + λ·Σ|θⱼ| for y = (3, 1), at λ = 4 and 1. Each θⱼ is yⱼ − λ/2, or else zero."""
    forms = forms_of(cr.SquaredLoss([[1, 0], [0, 1], [0, 0]], [3, 1, 1], intercept=False), cr.L1())
    form = Form(2, tuple(blocks_of([forms.rest.program.cost, forms.function])), 2)
    with precision(160), np.errstate(all="ignore"):
        batch = Batch(form, kind.of(array([fmpq(4), fmpq(1)])), middles(kind.of(np.ravel(points))))
        return batch.check(np.array([-30, -30]), -60)


@pytest.mark.parametrize("kind", [Field.DOUBLES, Field.BALLS])
def test_a_batch_proves_just_the_true_points(kind):
    found = orthogonal_batch(kind, [[1.0, 0], [2.5, 0.5]])
    assert found.is_proved.all() and found.points.tolist() == [[1, 0], [2.5, 0.5]]
    assert (found.minima.tolist(), found.costs.tolist()) == ([10, 4.5], [6, 1.5])
    # The best point with one variable wrongly held, one float off, and with the wrong sign.
    for wrong in ([2.5, 0], [np.nextafter(2.5, 3), 0.5], [2.5, -0.5], [2.5, np.nan]):
        assert orthogonal_batch(kind, [[1.0, 0], wrong]).is_proved.tolist() in (
            [True, False],
            [False, False],
        )
    assert not orthogonal_batch(kind, [[1.0, -1], [2.5, 0.5]]).is_proved[0]


@pytest.mark.parametrize("kind", [Field.DOUBLES, Field.BALLS])
def test_a_batch_takes_the_whole_hessian_of_two_classes(kind):
    """log(1 + exp(θ)) + λ·(99 − θ) is least at p = λ. Its curvature is p·(1 − p), and not p."""
    loss = Block.of(LogSumExp(1), [0])
    row = Affine.identity(1).less(array([fmpq(99)])).stretched(fmpq(-1))
    gain = Block(LINEAR, np.array([0]), row, np.array([PENALTY]))
    form, lam = Form(1, (loss, gain), 2), 1 - fmpq(1, 2**20)
    with precision(160), np.errstate(all="ignore"):
        best = arb(2**20 - 1).log()
        for error, is_proved in ((0, True), (2.0**-48, False)):
            batch = Batch(form, kind.of(array([lam])), middles(kind.of(array([best + error]))))
            assert batch.check(np.array([-35]), -70).is_proved.tolist() == [is_proved]


def test_a_path_keeps_to_the_domain_of_its_loss():
    """No margin may be negative, although the formula would be less there."""

    class XExpLoss(Regression):
        kind, is_mean, error_name = "xexp", False, "error"

        def expression(self, variables):
            return self._weighted_sum(variables, cp.xexp(self._predictions_less(variables, 0)))

        def formula(self):
            return self._over_rows("mᵢ·exp(mᵢ)")

        def row_losses(self, margins):
            return margins * np.exp(margins)

    loss = XExpLoss([[1, 2], [3, 1], [2, 2], [1, 4], [5, 1]], [0] * 5, intercept=False)
    assert cr.path(loss, cr.L2(), lams=[4, 2, 1]).coefs.tolist() == [[0, 0]] * 3
