"""Groups that are standardized, or weighted by the root of their size."""

import json
import pickle
from decimal import Decimal, localcontext

import cvxpy as cp
import numpy as np
import pytest
from flint import fmpq

import cvxreg as cr
from cvxreg.model.regularizers.four_squares import four_squares
from cvxreg.saving.document import checksum
from cvxreg.validation import to_parameters

#: Orthogonal and centred columns, whose sums of squares are 2, 6 and 12.
X = np.array([[1, 1, 1], [-1, 1, 1], [0, -2, 1], [0, 0, -3]])
Y = np.array([7, -3, 1, 2])
GROUPS = [[0, 1], [2]]
R = cr.GroupNorm(GROUPS, "size", standardize=True)


def test_four_squares():
    numbers = [fmpq(p, q) for p in range(130) for q in (1, 2, 7)] + [fmpq(3**150 + 2, 2**201)]
    for number in numbers:
        assert sum(root * root for root in four_squares(number)) == number


@pytest.mark.parametrize("lam", [1, 3, 30])
def test_each_group_is_shrunk_by_its_closed_form_to_the_last_bit(lam):
    expected = []
    with localcontext(prec=60):
        squares = [Decimal(int(x)) for x in (X * X).sum(axis=0)]
        free = [int(x) / square for x, square in zip(Y @ X, squares, strict=True)]
        for group in GROUPS:
            length = sum(free[j] ** 2 * squares[j] / 4 for j in group).sqrt()
            kept = max(0, 1 - lam * Decimal(len(group)).sqrt() / (8 * length))
            expected += [float(kept * free[j]) for j in group]
    fit = cr.Problem(cr.SquaredLoss(X, Y) + lam * R).solve()
    assert (fit.status, fit.coef.tolist()) == ("exact", expected)


def test_dropped_groups_of_real_numbers_agree_with_cvxpy_and_ignore_units():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(40, 9)) * 10 ** rng.uniform(-2, 2, 9)
    y, groups = Z[:, 0] / Z[:, 0].std() + rng.normal(size=40), [[0, 1], [2, 3, 4], [5, 6, 7, 8]]
    r, units = cr.GroupNorm(groups, "size", standardize=True), 2.0 ** np.arange(9)
    fit, rescaled = (cr.Problem(cr.SquaredLoss(x, y) + 25 * r).solve() for x in (Z, Z * units))
    assert fit.coef.tolist() == (rescaled.coef * units).tolist()
    assert np.flatnonzero(fit.coef).tolist() == [0, 1]

    beta, b = cp.Variable(9), cp.Variable()
    penalty = sum(np.sqrt(len(group)) * cp.norm(beta[group]) for group in groups)
    cp.Problem(cp.Minimize(cp.sum_squares(Z / Z.std(0) @ beta + b - y) + 25 * penalty)).solve()
    assert fit.coef * Z.std(0) == pytest.approx(beta.value, abs=1e-4)


@pytest.mark.parametrize("groups", [[[0, 1]], [[0], [1]]])
def test_a_constant_column_is_unpenalized(groups):
    loss = cr.SquaredLoss([[1, 1], [1, -1]], [8, 2], intercept=False)
    fit = cr.Problem(loss + 4 * cr.GroupNorm(groups, standardize=True)).solve()
    assert fit.coef.tolist() == [5, 2]


def test_it_is_saved_pickled_and_proved_again(tmp_path):
    fit, file = cr.Problem(cr.SquaredLoss(X, Y), [R <= 1]).solve(), tmp_path / "fit.json"
    fit.save(file)
    for kept in (cr.Solution.load(file), pickle.loads(pickle.dumps(fit))):
        assert kept.description.regularizers == [R] != [cr.GroupNorm(GROUPS, "size")]
        assert kept.description.deviations == np.sqrt([0.5, 1.5, 3]).tolist()
        assert cr.verify(kept, X, Y).passed
    document = json.loads(file.read_text())
    document["data"]["deviations"][0] = 1.0
    file.write_text(json.dumps(document | {"checksum": checksum(document)}))
    assert "standard deviations" in cr.verify(file, X, Y).failures[0]


def test_a_library_gets_the_weights_or_a_refusal():
    loss = cr.SquaredLoss(X, Y)
    given = to_parameters("skglm.GroupLasso", cr.Problem(loss + 8 * cr.GroupNorm(GROUPS, "size")))
    assert given["alpha"] * given["weights"] == pytest.approx(np.sqrt([2, 1]))
    with pytest.raises(cr.InputError, match="a standardized group penalty"):
        to_parameters("skglm.GroupLasso", cr.Problem(loss + R))


def test_no_other_word_is_a_weight():
    with pytest.raises(cr.InputError, match="weights must be 'size'"):
        cr.GroupNorm(GROUPS, "sqrt")
