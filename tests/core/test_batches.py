"""A path's points that are proved together are those that are proved one at a time."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, fmpq
from scipy import sparse

import cvxreg as cr
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import Field, array
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import closest
from cvxreg.arithmetic.rounding import rational
from cvxreg.model.losses.regression import Regression
from cvxreg.program.atoms.log_sum_exp import LogSumExp
from cvxreg.program.atoms.piecewise import LINEAR
from cvxreg.program.form import Block, Form
from cvxreg.program.formula import Refuted
from cvxreg.program.standard_form import blocks_of
from cvxreg.proof.batch import PENALTY, Batch, Family
from cvxreg.solving.batches import solve_together
from cvxreg.study.grids import lam_max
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
    "wide lasso": (cr.SquaredLoss(X[:4], Y[:4]), cr.L1()),
    "wide logistic": (cr.LogisticLoss(X[:5], Y[:5] > 0), cr.L2()),
    "nearly singular": (
        cr.SquaredLoss(np.vander(1 + X[:5, 0] / 9, 13)[:, :-1], Y[:5]),
        cr.L2([1e-9] * 12),
    ),
    "zero column": (cr.LogisticLoss(X * [1, 1, 0, 1, 1, 1], Y > 0), cr.L2()),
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
    assert len(found) >= 4
    path = cr.path(*CASES[name], lams=[Fraction(3, 10**k) for k in range(5)])
    for k, lam in enumerate(LAMS):
        alone = forms.solve(forms.penalized(Fraction(3, 10**k)))
        assert str(path.solutions[k]) == str(alone.solution)
        numbers = alone.solution.objective, closest(alone.loss), closest(forms.r_value(alone))
        assert lam not in found or found[lam][1:] == numbers
        assert lam not in found or found[lam].floats.tolist() == alone.floats.tolist()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_lam_that_is_one_float_from_a_knot(side):
    forms = forms_of(cr.SquaredLoss(X, Y), cr.L1())
    lam = np.nextafter(closest(lam_max(forms)), side * np.inf)
    lams = [rational(lam), rational(lam / 2)]
    fit = solve_together(forms.rest, forms.function, lams, None, None)[lams[0]]
    assert fit.floats.tolist() == forms.solve(forms.penalized(lam)).floats.tolist()
    assert (fit.penalty > 0) == (side < 0)


def family_of(loss, r):
    forms = forms_of(loss, r)
    blocks = blocks_of([forms.rest.program.cost, forms.function])
    return Family(Form(forms.rest.program.size, tuple(blocks), 2))


def proved(family, lams, points, radius=-30, steps=None, **ways):
    with precision(160), np.errstate(all="ignore"):
        batch = Batch(family, list(map(rational, lams)), points, **ways)
        batch.check(np.full(family.form.size, radius), 2 * radius, steps)
    return family.proved


def orthogonal():
    """Σ (θⱼ − yⱼ)² + λ·Σ|θⱼ| for y = (3, 1). Each θⱼ is yⱼ − λ/2, or else zero."""
    return family_of(cr.SquaredLoss(np.eye(4, 2), [3, 1, 1, 0], intercept=False), cr.L1())


WAYS = [(Field.DOUBLES, way) for way in ("by_gram", "is_fine")] + [(Field.BALLS, "by_gram")]


@pytest.mark.parametrize(("kind", "way"), WAYS)
def test_a_batch_proves_just_the_true_points(kind, way):
    def at(*points):
        return proved(orthogonal(), [4, 1], kind.of(np.ravel(points)), **{way: True})

    found = at([1.0, 0], [2.5, 0.5])
    assert [found[fmpq(k)].floats.tolist() for k in (4, 1)] == [[1, 0], [2.5, 0.5]]
    assert [found[fmpq(k)][1:] for k in (4, 1)] == [(10, 6, 1), (4.5, 1.5, 3)]
    # The best point with one variable wrongly held, one float off, and with the wrong sign.
    for wrong in ([2.5, 0], [np.nextafter(2.5, 3), 0.5], [2.5, -0.5], [2.5, np.nan]):
        assert fmpq(1) not in at([1.0, 0], wrong)
    assert fmpq(4) not in at([1.0, -1], [2.5, 0.5])
    assert not at([2.5, 0.5], [1.0, 0])


def test_a_batch_refuses_what_its_proof_does_not_cover():
    points = np.array([1.0, 0])
    for lam, given in ((4, points), (-4, Doubles.exactly(points)), (4, Doubles.exactly([1.0]))):
        with pytest.raises(Refuted):
            proved(orthogonal(), [lam], given)
    with pytest.raises(Refuted):
        family_of(cr.HingeLoss(X, Y > 0), cr.L2())
    # A radius, or a low part that is too great, lends a wrong point nothing.
    for low, radius in ((0, -1.0), (0.25, 0)):
        wrong = Doubles(np.array([1.25, 0]), np.array([low, 0]), np.array([radius, 0]))
        assert not proved(orthogonal(), [4], wrong)


@pytest.mark.parametrize("error", [2.0**-52, 2.0**-40])
def test_steps_ahead_lend_a_wrong_point_nothing(error):
    """(θ − 1)² + θ² is least at ½. These steps give slopes that cancel at the wrong point."""
    for point, step in ((0.5, 0.0), (0.5 + error, -2 * error)):
        family = family_of(cr.SquaredLoss([1], [1], intercept=False), cr.L2())
        found = proved(family, [1], Doubles.exactly([point]), steps=np.array([step]))
        assert bool(found) == (step == 0)


def test_a_row_may_move_as_far_as_its_curvature_allows():
    """The point rounds rightly, but its loss does not: that is (θ − 1)², where θ = 1/(1 + λ)."""
    lam = fmpq(1, 2**30)
    for error in (0, *(fmpq(1, 2**k) for k in range(78, 86))):
        family = family_of(cr.SquaredLoss([1], [1], intercept=False), cr.L2())
        with precision(160):
            found = proved(family, [lam], Field.BALLS.of(array([1 / (1 + lam) + error])))
        assert error or found
        assert all(each.cost == closest((lam / (1 + lam)) ** 2) for each in found.values())


@pytest.mark.parametrize("kind", [Field.DOUBLES, Field.BALLS])
def test_a_batch_takes_the_whole_hessian_of_two_classes(kind):
    """log(1 + exp(θ)) + λ·(99 − θ) is least at p = λ. Its curvature is p·(1 − p), and not p."""
    loss = Block.of(LogSumExp(1), [0])
    row = Affine.identity(1).less(array([fmpq(99)])).stretched(fmpq(-1))
    gain = Block(LINEAR, np.array([0]), row, np.array([PENALTY]))
    form, lam = Form(1, (loss, gain), 2), 1 - fmpq(1, 2**20)
    with precision(160):
        best = arb(2**20 - 1).log()
        for error, is_proved in ((0, True), (2.0**-48, False)):
            assert (
                bool(proved(Family(form), [lam], kind.of(array([best + error])), -35)) == is_proved
            )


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
