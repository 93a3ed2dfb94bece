"""Every loss and regularizer through compare, path and cross_validate."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse, special

import cvxreg as cr
from cvxreg.model.losses.base import Loss

D = np.diff(np.eye(4), axis=0)
REGULARIZERS = [
    cr.L2(center=[1, 0, 0.5, -1]),
    cr.L1(operator=D),
    cr.GroupNorm([[0, 1], [2, 3]]),
    cr.L2(operator=D),
    cr.L1(standardize=True),
]
#: Each loss, and its rows' losses at the margins m, written out again.
FORMULAS = {
    "squared": lambda m, y: (m - y) ** 2,
    "targets": lambda m, y: ((m - y) ** 2).sum(axis=1),
    "huber": lambda m, y: 2 * special.huber(0.7, m - y),
    "quantile": lambda m, y: np.where(y > m, 0.25 * (y - m), 0.75 * (m - y)),
    "poisson": lambda m, y: np.exp(m) - y * m,
    "gamma": lambda m, y: m + y / np.exp(m),
    "tweedie": lambda m, y: 2 * np.exp(m / 2) + 2 * y * np.exp(-m / 2),
    "binomial": lambda m, y: np.log1p(np.exp(m)) - y * m,
    "logistic": lambda m, y: np.log1p(np.exp(m)) - y * m,
    "hinge": lambda m, y: np.maximum(0, 1 - (2 * y - 1) * m),
    "multinomial": lambda m, y: -np.log(special.softmax(m, axis=1)[range(len(y)), y.astype(int)]),
}


def make(kind, rows=30, seed=0):
    """With weights and an offset."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)) * [1, 3, 0.5, 2]
    m = X @ [0.6, -0.2, 0.5, 0] + 0.5
    y, counts = m + rng.normal(size=rows), rng.poisson(np.exp(m))
    make, target, *more = {
        "squared": (cr.SquaredLoss, y),
        "targets": (cr.SquaredLoss, np.column_stack([y, counts])),
        "huber": (cr.HuberLoss, y, 0.7),
        "quantile": (cr.QuantileLoss, y, 0.25),
        "poisson": (cr.PoissonLoss, counts),
        "gamma": (cr.GammaLoss, np.exp(y)),
        "tweedie": (cr.TweedieLoss, counts, 1.5),
        "binomial": (cr.BinomialLoss, rng.binomial(5, special.expit(m)) / 5),
        "logistic": (cr.LogisticLoss, y > 0.5),
        "hinge": (cr.HingeLoss, y > 0.5),
        "multinomial": (cr.MultinomialLoss, np.digitize(y, [0, 1])),
    }[kind]
    shape = {"targets": (rows, 2), "multinomial": (rows, 3)}.get(kind, rows)
    offset = rng.integers(-4, 4, shape) / 16
    return make(X, target, *more, sample_weight=1 + np.arange(rows) % 3, offset=offset)


PAIRS = [(kind, REGULARIZERS[k % 5]) for k, kind in enumerate(FORMULAS)]


@pytest.mark.parametrize(("kind", "r"), PAIRS, ids=repr)
@pytest.mark.sampled(3)
def test_a_default_path_spans_the_fits_and_each_point_matches_a_budget(kind, r):
    loss = make(kind)
    result = cr.path(loss, r, points=3)
    assert result.r_values[0] < result.r_values[2] / 100
    excess = result.losses - cr.Problem(loss).solve().objective
    assert excess[2] < excess[0] / 1000
    if math.isfinite(result.lam_max):
        below = cr.Problem(loss + result.lam_max * (1 - 1e-9) * r).solve()
        assert result.r_values[0] == 0 and below.coef.tolist() != result.coefs[0].tolist()

    back = cr.compare(cr.Problem(loss + result.lams[1] * r))
    assert back.coincide and result.budgets[1] == back.C
    assert back.penalized.coef.tobytes() == result.coefs[1].tobytes()
    there = cr.compare(cr.Problem(loss, [r <= back.C / 2]), lam=back.lam)
    assert not there.coincide and there.lam_range[0] > back.lam


@pytest.mark.parametrize(("kind", "r"), PAIRS, ids=repr)
def test_validation_measures_the_losss_own_error(kind, r):
    loss, test = make(kind), make(kind, 12, seed=1)
    result = cr.cross_validate(loss, r, lams=[0.05], held_out=test)
    fit = result.solution
    for rows, found in ((test, result.errors), (loss, result.training_errors)):
        each = FORMULAS[kind](rows.X @ fit.coef.T + fit.intercept + rows.offset, rows.y)
        assert found == pytest.approx([np.average(each, weights=rows.sample_weight)])


def test_a_fold_keeps_its_offsets_and_its_standard_error_is_half_the_deviances():
    deviance = pytest.importorskip("sklearn.metrics").mean_poisson_deviance
    loss, labels = make("poisson").replace(sample_weight=None), np.arange(30) % 3
    result = cr.cross_validate(loss, cr.L2(), lams=[0.1], folds=labels)
    halves = []
    for test in labels == np.arange(3)[:, None]:
        part = cr.PoissonLoss(loss.X[~test], loss.y[~test], offset=loss.offset[~test])
        mean = (
            cr.Problem(part + 0.1 * cr.L2()).solve().predict(loss.X[test], offset=loss.offset[test])
        )
        halves.append(deviance(loss.y[test], mean) / 2)
    assert result.standard_errors == pytest.approx([np.std(halves, ddof=1) / 3**0.5])


def test_misclassification_among_three_classes():
    loss, test = make("multinomial"), make("multinomial", seed=1)
    result = cr.cross_validate(loss, cr.L2(), lams=[0.01], held_out=test, error="misclassification")
    wrong = result.solution.predict(test.X, offset=test.offset) != test.y
    assert 0 < result.errors[0] == pytest.approx(np.average(wrong, weights=test.sample_weight))


def test_known_values(orthogonal):
    counts = cr.PoissonLoss([0, 0, 1, 1], [1, 3, 4, 12])
    assert cr.path(counts, cr.L1(), lams=[1]).lam_max == 1.5
    groups, loss = cr.GroupNorm([[0, 1], [2]]), orthogonal.replace(y=[17.5, 8.5, 10.5, 3.5])
    assert cr.compare(cr.Problem(loss, [groups <= 2.5])).lam == 20
    assert cr.path(loss, groups, lams=[1]).lam_max == 40
    assert cr.compare(cr.Problem(orthogonal + 8 * cr.L1(operator=D[:2, :3]))).C == 2.25
    assert cr.path(orthogonal, cr.L2(center=[3, -2, 0.5])).lams.tolist() == [0]


def test_a_flat_stretch_is_found_where_another_term_holds_the_fit(orthogonal):
    # Column 0 stays at zero, so r stays at 1 whatever λ is.
    held = cr.compare(cr.Problem(orthogonal + cr.L2([1, 0, 0], center=1), [cr.Zero([0])]))
    assert held.lam_range == (0, math.inf)
    # The group is zero while |24 + 2λ| ≤ 30, with r = 1.
    other = 30 * cr.GroupNorm([[0]])
    r = cr.L2([1, 0, 0], center=1)
    assert cr.compare(cr.Problem(orthogonal + other + r), r).lam_range == (0, 3)


def test_a_quantile_fit_jumps_at_its_matching_lam_and_a_note_says_so():
    # The slope falls from 1 to 0 at λ = 0.1·(1/2), which no float is.
    loss = cr.QuantileLoss([Fraction(1, 10)], [Fraction(1, 10)], 0.5, intercept=False)
    result = cr.compare(cr.Problem(loss, [cr.L1() <= 0.25]))
    assert (result.coincide, result.lam, result.max_difference) == (True, 0.05, 0.25)
    assert "coefficients differ" in result.notes[0]


def test_l0_does_not_count_the_columns_that_it_keeps(orthogonal):
    r = cr.L0(keep=[2])
    result = cr.path(orthogonal, r)
    assert (result.budgets.tolist(), result.lams.tolist()) == ([0, 1, 2], [36, 16, 0])
    assert result.support_sizes.tolist() == [1, 2, 3]
    assert cr.compare(cr.Problem(orthogonal + 20 * r)).C == 1
    beside = cr.compare(cr.Problem(orthogonal, [r <= 1, cr.L2() <= 2.3125]), cr.L2())
    assert beside.coincide and beside.lam == 4


def test_l0_counts_columns_where_coef_has_rows(orthogonal):
    loss = orthogonal.replace(y=np.column_stack([orthogonal.y, 2 * orthogonal.y]))
    result = cr.path(loss, cr.L0())
    assert result.coefs.shape == (4, 2, 3) and result.support_sizes.tolist() == [0, 1, 2, 3]
    assert result.lams.tolist() == [180, 80, 5, 0]


@pytest.mark.parametrize(
    ("kind", "r", "named"),
    [
        ("poisson", cr.L1(), "the poisson loss"),
        ("huber", cr.L2(), "the huber loss"),
        ("targets", cr.L1(), "several targets"),
        ("squared", cr.L1(operator=D), "‖Dθ‖₁"),
        ("squared", cr.L2(operator=D), "‖Dθ‖²"),
        ("squared", cr.L1() + cr.L2(), "θᵀθ"),
    ],
)
def test_knots_and_degrees_of_freedom_are_refused_by_name(kind, r, named):
    result = cr.path(make(kind), r, lams=[1])
    assert result.knots is None and named in result.why_no_knots
    assert result.degrees_of_freedom is None and named in result.why_no_degrees_of_freedom


def test_an_offset_moves_the_knots_as_it_moves_y():
    loss = make("squared")
    whole = loss.replace(y=np.round(loss.y))
    moved = whole.replace(y=whole.y - whole.offset, offset=None)
    first, second = (cr.path(each, cr.L1(), lams=[1]).knots for each in (whole, moved))
    assert first == second and len(first) >= 4


def test_held_out_rows_must_be_measured_in_the_same_way():
    huber, targets = make("huber"), make("targets").replace(offset=None)
    for loss, held_out, message in [
        (huber, (huber.X, huber.y), "held_out has no offset"),
        (huber, huber.replace(threshold=2), "threshold=2"),
        (targets, (targets.X, targets.y[:, 0]), "1 target, but y has 2"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            cr.cross_validate(loss, cr.L2(), held_out=held_out)
    with pytest.raises(cr.InputError, match="lack the class 'c'"):
        cr.cross_validate(cr.MultinomialLoss(range(5), list("aabbc")), cr.L2(), folds=2)


def test_the_elastic_net_of_fixed_mix_is_scikit_learns(noisy):
    linear = pytest.importorskip("sklearn.linear_model")
    splitter = pytest.importorskip("sklearn.model_selection").KFold(3)
    loss, mix = noisy(), 0.3 * cr.L1() + 0.35 * cr.L2()
    theirs = linear.ElasticNetCV(l1_ratio=0.3, alphas=4, eps=1e-4, cv=splitter, tol=1e-13)
    theirs.fit(loss.X, loss.y)
    ours = cr.cross_validate(loss, mix, points=4, folds=splitter)
    assert ours.lams == pytest.approx(theirs.alphas_ * 60)
    assert ours.fold_errors == pytest.approx(theirs.mse_path_.T)
    assert ours.solution.coef == pytest.approx(theirs.coef_)
    assert ours.solution.coef.tolist() == cr.Problem(loss + ours.lam * mix).solve().coef.tolist()
    assert cr.path(loss, mix, budgets=[ours.C]).lams == pytest.approx([ours.lam])
    with pytest.raises(cr.InputError, match=r"mixes L0\(\)"):
        cr.path(loss, cr.L0() + cr.L2())


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_wide_data_needs_no_square_matrix(container, monkeypatch):
    monkeypatch.delattr(Loss, "centred_equations")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 1200)) * (rng.random((8, 1200)) < 0.3)
    X[:, 0] = np.arange(8)
    result = cr.path(cr.SquaredLoss(container(X), rng.normal(size=8)), cr.L2({0: 0}), points=3)
    rest = np.linalg.svd(np.column_stack([np.ones(8), X[:, 0]]))[0][:, 2:].T @ X[:, 1:]
    spectrum = np.linalg.eigvalsh(rest @ rest.T)
    expected = [1 + (spectrum / (spectrum + lam)).sum() for lam in result.lams]
    assert result.degrees_of_freedom == pytest.approx(expected, rel=1e-9)
    assert expected[0] < 1.05 and expected[-1] > 6.95 and result.lam_max == math.inf
