import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cvxreg as cr
from cvxreg.estimators import ExactClassifier, ExactRegressor


@parametrize_with_checks([ExactRegressor(), ExactClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("parameters", "coef"),
    [
        ({}, [3, -2, 0.5]),
        ({"l2": 4}, [1.5, -1, 0.25]),
        ({"l2_budget": 3.3125}, [1.5, -1, 0.25]),
        ({"l1": 8}, [2, -1, 0]),
        ({"l1_budget": 3}, [2, -1, 0]),
        ({"l1_budget": 0}, [0, 0, 0]),
        ({"l0": 2}, [3, -2, 0]),
        ({"l0_budget": 1}, [3, 0, 0]),
        ({"l1": 8, "penalty_weights": {"c": 0}}, [2, -1, 0.5]),
        ({"l1": 8, "constraints": [cr.Linear([1, 1, 1], 0, 0)]}, [1.5, -1.5, 0]),
        ({"constraints": cr.L1() <= 3}, [2, -1, 0]),
    ],
)
def test_each_parameter_has_its_meaning(frame, target, parameters, coef):
    model = ExactRegressor(**parameters).fit(frame, target)
    assert (model.coef_.tolist(), model.intercept_) == (coef, 10)
    assert model.solution_.status == "exact"


def test_standardize_and_fit_intercept(frame, target):
    model = ExactRegressor(l2=4, standardize=True, fit_intercept=False).fit(frame * 4, target)
    assert (model.coef_.tolist(), model.intercept_) == ([1.5 / 4, -1 / 4, 0.25 / 4], 0)


def test_the_stated_conversions_from_scikit_learn_hold(noisy):
    X, y = noisy
    for ours, theirs, target in [
        (ExactRegressor(l2=3), Ridge(3), y),
        (ExactRegressor(l1=2 * 30 * 0.1), Lasso(0.1, tol=1e-12), y),
        (
            ExactClassifier(l2=1 / (2 * 30)),
            LogisticRegression(tol=1e-12, solver="newton-cholesky"),
            y > -2,
        ),
    ]:
        ours.fit(X, target), theirs.fit(X, target)
        assert ours.coef_.shape == theirs.coef_.shape
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)


@pytest.mark.parametrize("kind", [ExactRegressor, ExactClassifier])
def test_constraints_survive_clone_pipeline_search_and_pickle(kind, noisy):
    X, y = noisy
    y = y if kind is ExactRegressor else np.where(y > np.median(y), "high", "fair")
    constraints = [cr.Zero("age"), cr.Bounds(lower={"bmi": Fraction(1, 4)}), cr.L1() <= 50]
    pipeline = make_pipeline(StandardScaler(), kind(constraints=constraints))
    pipeline.set_output(transform="pandas")
    grid = {f"{kind.__name__.lower()}__l2": np.array([0.1, 1])}
    search = clone(
        pickle.loads(pickle.dumps(GridSearchCV(pipeline, grid, cv=2, error_score="raise")))
    )
    restored = pickle.loads(pickle.dumps(search.fit(X, y)))
    assert restored.best_estimator_[-1].coef_.ravel()[:2].tolist() == [0, 0.25]
    assert restored.predict(X).tolist() == search.predict(X).tolist()


def test_a_pickled_estimator_does_not_carry_the_data():
    rng = np.random.default_rng(0)
    model = ExactRegressor().fit(rng.normal(size=(2000, 2)), rng.normal(size=2000))
    assert len(pickle.dumps(model)) < 2500


def test_the_data_are_not_rounded_on_the_way():
    X = [[2**53 + 1, 0.5], [2**53 + 3, 0.5]]
    assert ExactRegressor().fit(X, [0, Fraction(1)]).coef_.tolist() == [0.5, 0]


def test_the_classifier_is_the_library_fit_and_takes_separable_classes():
    X, y = sparse.csr_array([[-2.0], [-1], [1], [2]]), ["no", "no", "yes", "yes"]
    model = ExactClassifier().fit(X, y)
    solution = cr.Problem(cr.LogisticLoss(X, y) + 0.01 * cr.L2()).solve()
    assert model.coef_.tolist() == [solution.coef.tolist()]
    assert model.predict_proba(X).tolist() == solution.predict_proba(X).tolist()
    assert model.predict(X).tolist() == y
    with pytest.raises(cr.NoMinimizerError):
        model.set_params(l2=0).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_three_classes_are_multinomial_as_in_scikit_learn(noisy):
    X, y = noisy[0], np.array(list("abc"))[np.digitize(noisy[1], [-4, -1])]
    ours = ExactClassifier(l2=1 / 60).fit(X, y)
    theirs = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


def test_the_hinge_refuses_three_classes_with_a_remedy_that_works():
    X, y, model = np.eye(3), list("abc"), ExactClassifier(loss="hinge")
    with pytest.raises(cr.InputError, match="OneVsRestClassifier"):
        model.fit(X, y)
    assert OneVsRestClassifier(model).fit(X, y).predict(X).tolist() == y
    assert not hasattr(model, "predict_proba")


def test_losses_targets_offsets_and_penalties(frame, target):
    x, y = np.arange(5)[:, None], [0, 1, 2, 3, 40]
    assert ExactRegressor(loss="quantile").fit(x, y).predict([[7]]).tolist() == [7]
    huber = ExactRegressor(loss="huber", constraints=cr.Bounds(upper=1)).fit(x, y)
    assert huber.intercept_ == 0.25
    rates = ExactRegressor(loss="poisson").fit([[0], [1]], [2, 24], offset=np.log([1, 3]))
    assert rates.predict([[1]], offset=[0]) == pytest.approx([8], rel=1e-15)
    with pytest.raises(cr.InputError, match="offset is missing"):
        rates.predict([[1]])
    both = np.column_stack([target, np.negative(target)])
    assert ExactRegressor().fit(frame, both).predict(frame).tolist() == both.tolist()
    centred = ExactRegressor(penalties=[4 * cr.L2(center=1)]).fit(frame, target)
    assert centred.coef_.tolist() == [2, -0.5, 0.75]


@pytest.mark.parametrize(
    "parameters",
    [
        {"l1": -1},
        {"loss": "cubic"},
        {"loss": "hinge"},
        {"l2": "big"},
        {"l0_budget": np.nan},
        {"fit_intercept": "no"},
        {"constraints": [3]},
    ],
)
def test_a_bad_parameter_is_named(frame, target, parameters, solver_calls):
    with pytest.raises(cr.InputError, match=next(iter(parameters))):
        ExactRegressor(**parameters).fit(frame, target)
    assert not solver_calls
