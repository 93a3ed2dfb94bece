"""Each convention against the real library, in both directions."""

import importlib
import math

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import linear_model as sk

import cvxreg as cr
from cvxreg.validation import CONVENTIONS, check_fitted, gradient_descent, to_parameters, to_problem

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

WEIGHTS = np.array([0.5, 2.0, 1.0, 3.0])
TIGHT = {"tol": 1e-13, "max_iter": 100_000}


def penalized(data, kind, l1=0, l2=0, weighted=False, intercept=True, constraints=(), **shape):
    """l1 and l2 are 0 or 1."""
    X, y, labels, w = data
    options = {"sample_weight": w if weighted else None, "intercept": intercept}
    if kind == "squared":
        loss, unit = cr.SquaredLoss(X, y, **options), 10
    else:
        loss, unit = cr.LogisticLoss(X, labels, **options), 0.02
    objective = loss + l1 * unit * cr.L1(**shape) + 0.7 * l2 * unit * cr.L2(**shape)
    return cr.Problem(objective, constraints)


def both_ways(problem, name, fit, **more):
    """Their fit at our parameters solves our problem, and the problem read back from those."""
    loss, parameters = problem.loss, to_parameters(name, problem)
    coef, intercept = fit(loss, parameters)
    assert np.count_nonzero(coef) >= 2
    cr.assert_optimal(problem, coef, intercept)
    back = to_problem(name, loss.X, loss.y, parameters, sample_weight=loss.sample_weight, **more)
    cr.assert_optimal(back, coef, intercept)


def estimator_both_ways(problem, name, module, settings):
    def fit(loss, parameters):
        weights = {"sample_weight": loss.sample_weight} if loss.is_weighted else {}
        model = getattr(module, name.partition(".")[2])(**settings | parameters)
        model.fit(np.array(loss.X), np.array(loss.y), **weights)
        assert check_fitted(model, loss.X, loss.y, loss.sample_weight)
        return model.coef_, getattr(model, "intercept_", 0.0)

    both_ways(problem, name, fit)


POSITIVE = [cr.Bounds(lower=0)]


@pytest.mark.parametrize("variant", [{}, {"weighted": True}, {"intercept": False}])
@pytest.mark.parametrize(
    ("name", "kind", "terms"),
    [
        ("LinearRegression", "squared", {}),
        ("LinearRegression", "squared", {"constraints": POSITIVE}),
        ("Ridge", "squared", {"l2": 1}),
        ("Ridge", "squared", {"constraints": [cr.L2() <= 1]}),
        ("Lasso", "squared", {"l1": 1, "constraints": POSITIVE}),
        ("Lasso", "squared", {"constraints": [cr.L1() <= 2]}),
        ("ElasticNet", "squared", {"l1": 1, "l2": 1}),
        ("LogisticRegression", "logistic", {}),
        ("LogisticRegression", "logistic", {"l2": 1}),
        ("LogisticRegression", "logistic", {"l1": 1}),
        ("LogisticRegression", "logistic", {"l1": 1, "l2": 1}),
    ],
)
def test_scikit_learn(data, name, kind, terms, variant):
    settings = {} if name == "LinearRegression" else TIGHT
    if kind == "logistic":
        settings = TIGHT | {"solver": "newton-cholesky", "random_state": 0}
    estimator_both_ways(penalized(data, kind, **terms, **variant), f"sklearn.{name}", sk, settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "liblinear", "intercept_scaling": 3},
        {"solver": "liblinear", "l1_ratio": 1, "intercept_scaling": 3, "tol": 1e-10},
        {"solver": "liblinear", "class_weight": "balanced"},
        {"solver": "newton-cholesky", "class_weight": "balanced"},
        {"solver": "newton-cholesky", "class_weight": {"yes": 3}},
    ],
)
def test_logistic_regression_settings(data, settings):
    X, _, labels, w = data
    words = np.where(labels, "yes", "no")
    model = sk.LogisticRegression(C=0.5, random_state=0, **TIGHT | settings).fit(X, words, w)
    assert check_fitted(model, X, words, w)
    assert not check_fitted(model.set_params(C=0.51), X, words, w, diagnose=False)


@pytest.mark.parametrize(("alpha", "lam"), [(4, 4 / 100), (0, 0)])
def test_alpha_is_the_inverse_of_c(data, alpha, lam):
    X, _, labels, _ = data
    problem = to_problem("sklearn.LogisticRegression", X, labels, alpha=alpha, C="deprecated")
    assert sum(float(penalty.lam) for penalty in problem.penalties) == lam
    if "alpha" in sk.LogisticRegression().get_params():
        model = sk.LogisticRegression(alpha=alpha, solver="newton-cholesky", **TIGHT)
        assert check_fitted(model.fit(X, labels), X, labels)


@pytest.mark.parametrize("penalty", ["l1", None])
def test_penalty_overrides_l1_ratio(data, penalty):
    X, _, labels, _ = data
    if "penalty" not in sk.LogisticRegression().get_params():
        pytest.skip("this scikit-learn has no `penalty`")
    model = sk.LogisticRegression(penalty=penalty, solver="saga", random_state=0, **TIGHT)
    assert check_fitted(model.fit(X, labels), X, labels)


def test_forgotten_weights_are_diagnosed(data):
    X, y, _, w = data
    assert check_fitted(sk.Ridge().fit(X, y), X, y, w).cause == "weights_ignored"


def test_what_check_fitted_refuses(data):
    X, y, _, _ = data
    for model, target, message in [
        (sk.Lasso(), y, "not fitted"),
        (sk.LassoCV(cv=2).fit(X, y), y, "cannot check a sklearn.LassoCV"),
        (sk.Ridge().fit(X, X[:, :2]), X[:, :2], "2 targets"),
        (sk.LogisticRegression().fit(X, np.arange(50) % 3), np.arange(50) % 3, "3 classes"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            check_fitted(model, X, target)


def fit_statsmodels(name, X, y, parameters):
    if name == "Logit":
        return sm.Logit(y, X).fit_regularized(**parameters, acc=1e-15, disp=0).params
    model = sm.OLS(y, X) if name == "OLS" else sm.GLM(y, X, sm.families.Binomial())
    # Its coordinate descent never revives a coefficient that was once zero.
    start = {"start_params": model.fit().params, "cnvrg_tol": 1e-12, "maxiter": 300}
    return model.fit_regularized(**parameters, **start).params


@pytest.mark.parametrize(
    ("name", "kind", "terms"),
    [
        ("OLS", "squared", {"l2": 1, "standardize": True}),
        ("OLS", "squared", {"l1": 1, "l2": 1, "weights": WEIGHTS}),
        ("GLM", "logistic", {"l1": 1, "l2": 1}),
        ("Logit", "logistic", {"l1": 1, "weights": WEIGHTS}),
    ],
)
def test_statsmodels(data, name, kind, terms):
    def fit(loss, parameters):
        z = fit_statsmodels(name, sm.add_constant(loss.X), loss.y, parameters)
        return z[1:], z[0]

    both_ways(penalized(data, kind, **terms), f"statsmodels.{name}", fit, add_constant=True)


def test_statsmodels_penalizes_its_constant(data):
    X, y, _, _ = data
    given = {"alpha": 0.1, "L1_wt": 0.0}
    z = fit_statsmodels("OLS", sm.add_constant(X), y, given)
    cr.assert_optimal(to_problem("statsmodels.OLS", X, y, given, add_constant=True), z)
    cr.assert_optimal(to_problem("statsmodels.OLS", sm.add_constant(X), y, given), z)


@pytest.mark.parametrize("kind", ["squared", "logistic"])
def test_weight_decay(data, kind):
    X, y = sm.add_constant(data[0]), data[1 if kind == "squared" else 2]
    z = np.zeros(5)
    for _ in range(3000):
        slopes = 2 * (X @ z - y) if kind == "squared" else 1 / (1 + np.exp(-X @ z)) - y
        z -= 0.05 * (X.T @ slopes / len(y) + 0.2 * z)
    problem = to_problem("sgd", data[0], y, weight_decay=0.2, loss=kind)
    cr.assert_optimal(problem, z)
    assert to_parameters("sgd", problem) == {"weight_decay": 0.2, "loss": kind, "bias": False}
    assert gradient_descent(problem, 0.05, 3000).check(z, rtol=1e-12)


BOX = [cr.Bounds(-0.5, [0.4, 1, 1, np.inf]), cr.Zero([2])]
NET = {"l1": 1, "l2": 1}
VARIANTS = [
    {"l1": 1},
    {"l2": 1},
    NET | {"weighted": True},
    NET | {"intercept": False, "weighted": True},
    NET | {"standardize": True, "weighted": True},
    NET | {"weights": WEIGHTS},
    NET | {"constraints": BOX},
]


@pytest.mark.peer
@pytest.mark.parametrize(
    ("name", "kind", "terms"),
    [
        ("skglm.Lasso", "squared", {"l1": 1, "constraints": POSITIVE}),
        ("skglm.WeightedLasso", "squared", {"l1": 1, "standardize": True}),
        ("skglm.ElasticNet", "squared", NET | {"intercept": False}),
        ("skglm.SparseLogisticRegression", "logistic", {"l1": 1}),
        ("skglm.SparseLogisticRegression", "logistic", NET),
        ("celer.Lasso", "squared", {"l1": 1, "weights": WEIGHTS}),
        ("celer.Lasso", "squared", {"l1": 1, "constraints": POSITIVE}),
        ("celer.ElasticNet", "squared", NET),
        ("celer.ElasticNet", "squared", NET | {"weights": WEIGHTS}),
        ("celer.LogisticRegression", "logistic", {"l1": 1, "intercept": False}),
        *(
            ("glum.GeneralizedLinearRegressor", kind, terms)
            for kind in ("squared", "logistic")
            for terms in VARIANTS
        ),
    ],
)
def test_other_estimators(data, name, kind, terms):
    library = name.partition(".")[0]
    pytest.importorskip(library)
    settings = {"gradient_tol": 1e-10} if library == "glum" else {"tol": 1e-13}
    module = importlib.import_module(library)
    estimator_both_ways(penalized(data, kind, **terms), name, module, settings)


@pytest.mark.peer
def test_glmnet_and_lm_ridge(data, example):
    r = example("call_r")
    if r.version("glmnet") is None:
        pytest.skip("R with glmnet and jsonlite is absent")
    X, y, labels, w = data
    variants = [*VARIANTS, NET | {"standardize": True, "intercept": False}]
    ours = [("glmnet", penalized(data, k, **t)) for k in ("squared", "logistic") for t in variants]
    ours.append(("MASS.lm.ridge", penalized(data, "squared", l2=1, standardize=True)))
    calls = [(n, p.loss.X, p.loss.y, p.loss.sample_weight, to_parameters(n, p)) for n, p in ours]
    net = {"lambda": 0.05, "alpha": 0.4}
    calls += [
        ("glmnet", X, y, None, net),
        ("glmnet", X, y, w, net | {"penalty.factor": [0, 1, 2, 7]}),
        ("glmnet", sm.add_constant(X), y, None, net | {"intercept": False, "standardize": False}),
        ("glmnet", X, labels, w, net | {"family": "binomial"}),
        ("glmnet", X, y, w, net | {"family": "gaussian()"}),
    ]
    answers = r.fit_all([(*call[:-1], call[-1] | {"thresh": 1e-22}) for call in calls])
    for (_, problem), answer in zip(ours, answers, strict=False):
        cr.assert_optimal(problem, *answer)
    for (name, X, y, w, parameters), answer in zip(calls, answers, strict=True):
        cr.assert_optimal(to_problem(name, X, y, parameters, sample_weight=w), *answer)


@pytest.mark.parametrize("name", CONVENTIONS)
def test_an_unknown_parameter_is_refused_by_name(data, name):
    with pytest.raises(cr.InputError, match="parameter 'offset'"):
        to_problem(name, data[0], data[2], offset=1)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("sklearn", {}, "is a library"),
        ("scipy", {}, "no convention"),
        ("sklearn.Lasso", {"alpah": 1}, "did you mean 'alpha'"),
        ("sklearn.Lasso", {"alpha": -1}, "alpha is -1"),
        ("sklearn.Ridge", {"alpha": [1, 2]}, r"alpha=\[1, 2\]"),
        ("sklearn.ElasticNet", {"l1_ratio": 2}, "from 0 to 1"),
        ("sklearn.LogisticRegression", {"C": 0}, "positive"),
        ("glmnet", {}, "needs a value for lambda"),
        ("glmnet", {"lambda_": 1, "family": "poisson"}, "family='poisson'"),
        ("statsmodels.OLS", {"refit": True}, "refit=True"),
        ("glum", {"family": "binomial", "link": "cloglog"}, "link='cloglog'"),
        ("celer.Lasso", {"sample_weight": np.ones(50)}, "no sample_weight"),
    ],
)
def test_their_settings_that_we_refuse(data, name, parameters, message):
    with pytest.raises(cr.InputError, match=message):
        to_problem(name, data[0], data[2], **parameters)


@pytest.mark.parametrize(
    ("name", "terms", "message"),
    [
        ("sklearn.Ridge", {"l1": 1}, "an L1 penalty"),
        ("sklearn.Lasso", NET, "an L2 penalty"),
        ("sklearn.LinearRegression", {"l2": 1}, "a penalty"),
        ("sklearn.LogisticRegression", {}, "the squared loss"),
        ("sklearn.Lasso", {"l1": 1, "weights": WEIGHTS}, "a weight for each"),
        ("sklearn.Lasso", {"l1": 1, "standardize": True}, "standardized"),
        ("sklearn.Lasso", {"constraints": BOX}, "bounds other than"),
        ("sklearn.Ridge", {"constraints": [cr.L2() <= 0]}, "no finite λ"),
        ("glmnet", {"constraints": [cr.L0() <= 1]}, "L0"),
        ("glmnet", {"constraints": [cr.Linear([1, 1, 1, 1], 0)]}, "Linear"),
        ("glmnet", {"constraints": [cr.Bounds(1)]}, "exclude 0"),
        ("skglm.Lasso", {"weighted": True}, "sample weights"),
        ("MASS", {"l2": 1}, "not standardized"),
        ("sgd", {"l2": 1}, "a free intercept"),
    ],
)
def test_our_problems_that_they_cannot_represent(data, name, terms, message):
    with pytest.raises(cr.InputError, match=f"cannot represent .*{message}"):
        to_parameters(name, penalized(data, "squared", **terms))


def test_no_penalty_is_an_infinite_C(data):
    problem = penalized(data, "logistic")
    assert to_parameters("scikit-learn.logisticregression", problem)["C"] == math.inf
