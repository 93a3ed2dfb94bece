import pickle
from fractions import Fraction

import numpy as np
import pytest

import cvxreg as cr

LAMS = [300, 30, 3, 0.3]


@pytest.mark.parametrize("kind", ["squared", "logistic"])
def test_the_errors_are_those_of_fits_made_by_hand(noisy, kind):
    """With weights, a second penalty, a constraint, and each fold's own standard deviations."""
    weights, labels = np.arange(30) % 4, np.arange(30) % 3
    loss, r, limits = noisy(kind, sample_weight=weights), cr.L1(standardize=True), [cr.Bounds(-0.1)]
    lams = [Fraction(k, 1 if kind == "squared" else 200) for k in (30, 3)]
    result = cr.cross_validate(loss + 0.5 * cr.L2(), r, lams=lams, folds=labels, constraints=limits)

    sums = np.zeros((3, 2))
    for fold, k in np.ndindex(3, 2):
        train, test = labels != fold, labels == fold
        part = type(loss)(loss.X[train], loss.y[train], sample_weight=weights[train])
        share = Fraction(int(weights[train].sum()), int(weights.sum())) if kind == "squared" else 1
        fit = cr.Problem(part + share * (0.5 * cr.L2() + lams[k] * r), limits).solve()
        X, y = loss.X[test], loss.y[test]
        if kind == "squared":
            each = (fit.predict(X) - y) ** 2
        else:
            each = -np.log(fit.predict_proba(X)[np.arange(len(y)), y.astype(int)])
        sums[fold, k] = each @ weights[test]
    assert result.fold_errors == pytest.approx(sums / np.bincount(labels, weights)[:, None])
    assert result.errors == pytest.approx(sums.sum(axis=0) / weights.sum())
    refit = cr.Problem(loss + 0.5 * cr.L2() + lams[result.minimum.position] * r, limits).solve()
    assert result.solution.coef.tolist() == refit.coef.tolist()


def test_lam_means_the_same_for_each_row_in_a_fold_as_in_the_refit(noisy):
    # Each fold holds one copy of the rows, so it must find the very fit that all the rows give.
    once = noisy()
    twice = cr.SquaredLoss(np.tile(once.X, (2, 1)), np.tile(once.y, 2))
    result = cr.cross_validate(twice, cr.L2(), lams=LAMS, folds=[0] * 30 + [1] * 30)
    whole = cr.path(twice, cr.L2(), lams=LAMS).losses / 60
    assert result.training_errors == pytest.approx(whole, rel=1e-14)
    assert result.errors == pytest.approx(whole, rel=1e-13)


def test_it_agrees_with_scikit_learn(noisy):
    linear = pytest.importorskip("sklearn.linear_model")
    splitter = pytest.importorskip("sklearn.model_selection").KFold(3)
    loss = noisy()
    theirs = linear.LassoCV(alphas=np.array(LAMS) / 60, cv=splitter, tol=1e-13).fit(loss.X, loss.y)
    ours = cr.cross_validate(loss, cr.L1(), lams=LAMS, folds=splitter)
    assert ours.fold_errors == pytest.approx(theirs.mse_path_.T)
    assert ours.standard_errors == pytest.approx(theirs.mse_path_.std(axis=1, ddof=1) / 3**0.5)
    assert ours.lam == pytest.approx(theirs.alpha_ * 60)


@pytest.mark.parametrize("over", ["lam", "budget"])
def test_the_minimum_and_the_one_standard_error_choice(noisy, over):
    result = cr.cross_validate(noisy(), cr.L1(), over=over, points=12, folds=3, rule="one_se")
    best, simplest = result.minimum, result.one_se
    assert best.error == result.errors.min() and simplest.C < best.C and simplest.lam > best.lam
    within = result.errors <= best.error + best.standard_error
    assert simplest.position == np.argmax(within)
    assert (result.lam, result.C, result.solution) == (simplest.lam, simplest.C, simplest.solution)
    assert (result.lams is None) == (over == "budget") == (result.budgets is not None)
    assert "one standard error" in repr(pickle.loads(pickle.dumps(result)))


def test_l0_finds_the_columns_that_matter():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(40, 5))
    loss = cr.SquaredLoss(X, X @ [0, 3, 0, -2, 0] + rng.normal(size=40))
    result = cr.cross_validate(loss, cr.L0(), folds=3, rule="one_se")
    assert (result.C, result.lam, np.flatnonzero(result.solution.coef).tolist()) == (
        2,
        None,
        [1, 3],
    )


def test_folds_are_seeded_and_stratified():
    y = np.array([1] * 8 + [0] * 21)
    loss = cr.LogisticLoss(np.arange(29) % 5, y)

    def folds(seed):
        found = cr.cross_validate(loss, cr.L2(), lams=[1], folds=4, seed=seed).folds
        assert all(sorted([*train, *test]) == list(range(29)) for train, test in found)
        return [test.tolist() for _, test in found]

    first = folds(0)
    assert first == folds(0) != folds(1)
    assert sorted(row for test in first for row in test) == list(range(29))
    assert [(y[test].sum(), len(test)) for test in first] == [(2, 8), (2, 7), (2, 7), (2, 7)]


def test_a_held_out_set(noisy):
    loss, other = noisy(), noisy(seed=1)
    result = cr.cross_validate(loss, cr.L2(), lams=LAMS, held_out=other)
    fits = cr.path(loss, cr.L2(), lams=LAMS).solutions
    each = np.array([(fit.predict(other.X) - other.y) ** 2 for fit in fits])
    assert result.errors == pytest.approx(each.mean(axis=1))
    assert result.standard_errors == pytest.approx(each.std(axis=1, ddof=1) / 30**0.5)
    summary = cr.SquaredLoss(cr.Summary(loss.X, loss.y))
    again = cr.cross_validate(summary, cr.L2(), lams=LAMS, held_out=(other.X, other.y))
    assert again.errors.tolist() == result.errors.tolist()
    with pytest.raises(cr.InputError, match="give held_out"):
        cr.cross_validate(summary, cr.L2())


def test_held_out_rows_of_one_class_keep_their_meaning(noisy):
    loss = noisy("logistic")
    X = loss.X[loss.y == 0]
    other = cr.LogisticLoss(X, ["no"] * len(X))
    result = cr.cross_validate(
        loss, cr.L2(), lams=[0.01], held_out=other, error="misclassification"
    )
    assert result.errors[0] == pytest.approx(np.mean(result.solution.predict(X) != "no"))
    assert 0 < result.errors[0] < 0.5


def test_a_point_where_a_fold_has_no_fit_is_passed_over():
    loss = cr.LogisticLoss([-3, -2, -1, 1, 2, 3], [0, 0, 0, 1, 1, 1])
    result = cr.cross_validate(loss, cr.L2(), lams=[1, 0.01, 0], folds=3)
    assert result.errors[2] == np.inf and result.lam == 0.01 and "separable" in result.notes[0]
    with pytest.raises(cr.NoMinimizerError):
        cr.cross_validate(loss, cr.L2(), lams=[0], folds=3)


def test_a_minimum_at_the_end_of_the_grid_is_pointed_out(noisy):
    assert "weak end" in cr.cross_validate(noisy(), cr.L2(), lams=[1e3, 1e4], folds=2).notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "from 2 to the number of rows, 4"),
        ({"folds": 5}, "from 2 to the number of rows, 4"),
        ({"folds": 2.0}, "folds must be"),
        ({"folds": "2"}, "folds must be"),
        ({"folds": [0, 1]}, "2 labels, but X has 4"),
        ({"folds": [0, 0, 0, 0]}, "same label"),
        ({"folds": [0, 1, np.nan, 1]}, r"folds\[2\] is nan"),
        ({"folds": [0, 1, "a", 1]}, "cannot be compared"),
        ({"folds": [([0, 1], [1, 2])]}, "both fits and validates on row 1"),
        ({"folds": [([0, 1], [4])]}, "has row 4"),
        ({"folds": [([0, 1], [])]}, "no rows"),
        ({"folds": [[0, 1, 2]]}, "must be a pair"),
        ({"folds": [([0.5], [1])]}, "row numbers"),
        ({"seed": -1}, "seed is -1"),
        ({"rule": "best"}, "rule is"),
        ({"error": "misclassification"}, "needs the logistic loss"),
        ({"held_out": ([[1, 2]], [3])}, "held_out has 2 columns"),
        ({"held_out": ([[1, 2, np.inf]], [3])}, "held_out: X"),
        ({"held_out": 3}, "held_out: it must be"),
        ({"held_out": ([[1, 2, 3]], [3]), "folds": 2}, "not both"),
    ],
)
def test_bad_arguments(orthogonal, arguments, message):
    with pytest.raises(cr.InputError, match=message):
        cr.cross_validate(orthogonal, cr.L2(), **arguments)


def test_a_class_with_one_row_cannot_be_split():
    with pytest.raises(cr.InputError, match="all of one class"):
        cr.cross_validate(cr.LogisticLoss([1, 2, 3, 4], [0, 0, 1, 0]), cr.L2(), folds=2)


@pytest.mark.parametrize("make", [cr.LogisticLoss, cr.MultinomialLoss])
def test_auc_counts_the_weighted_pairs_and_half_of_each_tie(noisy, make):
    from sklearn.metrics import roc_auc_score

    whole = noisy("logistic", rows=40)
    X, y, weights = np.sign(whole.X[:, [0, 3]]), whole.y, np.arange(40) % 3
    train, test = (
        make(X[rows], y[rows], sample_weight=weights[rows]) for rows in np.split(np.arange(40), 2)
    )
    result = cr.cross_validate(train, cr.L1(), lams=[10, 0.01], held_out=test, error="auc")
    shares = cr.Problem(train + 0.01 * cr.L1()).solve().predict_proba(test.X)[:, 1]
    auc = roc_auc_score(test.y, shares, sample_weight=test.sample_weight)
    assert result.errors == pytest.approx([0.5, 1 - auc]) and auc != 0.5
    assert result.measure == "1 − AUC"


def test_auc_needs_two_classes_in_every_fold():
    x = np.arange(6)
    with pytest.raises(cr.InputError, match="all of one class"):
        cr.cross_validate(cr.LogisticLoss(x, x % 2), cr.L2(), lams=[1], folds=6, error="auc")
    with pytest.raises(cr.InputError, match="needs two classes, and not 3"):
        cr.cross_validate(cr.MultinomialLoss(x, x % 3), cr.L2(), error="auc")
