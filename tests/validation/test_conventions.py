"""Each convention against the real library, in both directions."""

import importlib
import math

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import linear_model as sk

import cvxreg as cr
from cvxreg.validation import (
    CONVENTIONS,
    check_fitted,
    gradient_descent,
    suite,
    to_parameters,
    to_problem,
)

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
@pytest.mark.sampled(4)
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
def test_other_estimators(data, request, name, kind, terms):
    library = name.partition(".")[0]
    request.getfixturevalue(library) if library == "skglm" else pytest.importorskip(library)
    settings = {"gradient_tol": 1e-10} if library == "glum" else {"tol": 1e-13}
    module = importlib.import_module(library)
    estimator_both_ways(penalized(data, kind, **terms), name, module, settings)


R_TIGHT = {"thresh": 1e-22, "control": {"epsnr": 1e-14, "mxitnr": 1000}}


def skip_without(r, package):
    if r.version(package) is None:
        pytest.skip(f"R has no {package}")


@pytest.mark.peer
@pytest.mark.parametrize("name", ["glmnet", "MASS"])
def test_glmnet_and_lm_ridge(data, r, name):
    def fit(loss, parameters):
        return r.fit(name, loss.X, loss.y, parameters | R_TIGHT, loss.sample_weight)

    variants = [*VARIANTS, NET | {"standardize": True, "intercept": False}]
    ours = {
        "glmnet": [penalized(data, k, **t) for k in ("squared", "logistic") for t in variants],
        "MASS": [penalized(data, "squared", l2=1, standardize=True)],
    }
    skip_without(r, name)
    for problem in ours[name]:
        both_ways(problem, name, fit)


@pytest.mark.peer
@pytest.mark.parametrize("package", ["glmnet", "statmod"])
def test_glmnet_families(targets, r, package):
    skip_without(r, package)
    X, w, offset, counts = (targets[key] for key in ("X", "w", "offset", "poisson"))
    with_ones, trials = sm.add_constant(X), np.column_stack([counts, counts[::-1] + 1])
    factors, shares = {"penalty.factor": [9, 0, 1, 2, 7]}, np.where(targets["logistic"], 0.8, 0.3)
    for A, y, more in [
        (X, "squared", {"offset": offset}),
        (with_ones, "squared", {"intercept": False, "standardize": False}),
        (with_ones, "squared", factors),
        (with_ones, "squared", factors | {"family": "gaussian()"}),
        (with_ones, "poisson", factors | {"family": "poisson", "exclude": [3], "offset": offset}),
        (
            X,
            "poisson",
            {"family": "quasipoisson(link = 'log')", "penalty.factor": [3, 1, math.inf, 2]},
        ),
        (X, "gamma", {"family": 'Gamma(link = "log")', "offset": offset}),
        (X, "poisson", {"family": "statmod::tweedie(var.power = 1.2, link.power = 0)"}),
        (X, shares, {"family": "binomial"}),
        (X, shares, {"family": "binomial()"}),
        (X, trials, {"family": "binomial"}),
        (X, trials, {"family": "binomial()"}),
        (X, "multinomial", {"family": "multinomial", "offset": np.outer(offset, [1, 0, 2])}),
        (X, "multinomial", {"family": "multinomial", "type.multinomial": "grouped"}),
        (X, "several", {"family": "mgaussian", "penalty.factor": WEIGHTS}),
    ]:
        if ("statmod::" in more.get("family", "")) != (package == "statmod"):
            continue
        y = targets[y] if isinstance(y, str) else y
        given = {"lambda": 0.03, "alpha": 0.4} | more
        data = {"offset": given.pop("offset", None)}
        answer = r.fit("glmnet", A, y, given | R_TIGHT, w, **data)
        problem = to_problem("glmnet", A, y, given, sample_weight=w, **data)
        cr.assert_optimal(problem, *answer)
        if problem.penalties[-1].regularizer.kind == "group":  # GroupNorm cannot standardize.
            problem = to_problem("glmnet", A, y, given, sample_weight=w, standardize=False)
        loss, written = problem.loss, to_parameters("glmnet", problem) | R_TIGHT
        cr.assert_optimal(problem, *r.fit("glmnet", A, loss.y, written, loss.sample_weight, **data))


def test_glmnet_prints_this_for_poisson():
    X, y = [[-2, 0], [-1, 0], [1, 1], [2, 1]], [0, 1, 1, 2]
    given = {"lambda": 1, "alpha": 0, "family": "poisson", "standardize": False}
    problem = to_problem("glmnet", X, y, given)
    assert problem.penalties[0].lam == 0.5
    cr.assert_optimal(problem, [0.29019208, 0.03741173], -0.12889387, decimals=8)


def test_statsmodels_adds_no_second_constant(data):
    X, y, given = np.insert(data[0], 2, 3.0, axis=1), data[1], {"alpha": 0.1, "L1_wt": 0.0}
    z = sm.OLS(y, sm.add_constant(X)).fit_regularized(**given).params
    cr.assert_optimal(to_problem("statsmodels.OLS", X, y, given, add_constant=True), z)


def test_a_class_weight_for_no_label(data):
    X, _, labels, _ = data
    with pytest.raises(ValueError, match="not in class_weight"):
        sk.LogisticRegression(class_weight={"yes": 3}).fit(X, labels)
    with pytest.raises(cr.InputError, match="'yes', which is not a label"):
        to_problem("sklearn.LogisticRegression", X, labels, class_weight={"yes": 3})
    spare = {0: 1, 1: 2, 7: 3}  # It lets a stray key pass if every label has one.
    model = sk.LogisticRegression(class_weight=spare, solver="newton-cholesky", **TIGHT)
    assert check_fitted(model.fit(X, labels), X, labels)


def test_classes_out_of_order_are_refused(data):
    loss = cr.LogisticLoss(data[0], np.where(data[2], "a", "b"), classes=("b", "a"))
    with pytest.raises(cr.InputError, match="in the order"):
        to_parameters("sklearn.LogisticRegression", cr.Problem(loss))


def test_alpha_is_written_where_the_library_has_it(data, monkeypatch):
    monkeypatch.setattr(sk, "LogisticRegression", lambda alpha, C: None)
    written = to_parameters("sklearn.LogisticRegression", penalized(data, "logistic", l2=1))
    assert "C" not in written and written["alpha"] == pytest.approx(2 * 50 * 0.7 * 0.02)


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("sklearn.Ridge", "targets-l2"),
        ("sklearn.MultiTaskElasticNet", "targets-group-columns"),
        ("sklearn.LogisticRegression", "multinomial-l2"),
        ("sklearn.TweedieRegressor", "tweedie-l2 gamma-l2 poisson-l2-no-intercept"),
        ("sklearn.QuantileRegressor", "quantile-l1"),
        ("sklearn.LinearSVC", "hinge-l2-no-intercept squared-hinge-l2-no-intercept"),
        ("sklearn.LinearSVR", "squared-l2-no-intercept"),
        ("statsmodels.WLS", "squared-l2-weighted"),
        ("statsmodels.GLM", "logistic-l2-weighted"),
        ("statsmodels.Poisson", "poisson-l1"),
        *(
            pytest.param(name, cases, marks=pytest.mark.peer)
            for name, cases in [
                ("skglm.GroupLasso", "squared-group squared-group-budget"),
                ("skglm.LinearSVC", "hinge-l2-no-intercept"),
                ("skglm.GeneralizedLinearEstimator", "huber-l1 squared-net-weighted poisson-group"),
                ("celer.GroupLasso", "squared-group squared-l1-weighted"),
                ("glum", "tweedie-net-weighted binomial-l1 gamma-net-offset"),
                ("glum", "poisson-l2-second-differences poisson-l2-rising"),
            ]
        ),
    ],
)
def test_the_wider_family_both_ways(example, request, name, cases):
    library = name.partition(".")[0]
    request.getfixturevalue(library) if library == "skglm" else pytest.importorskip(library)
    scorecard = example("scorecard")
    name = next(full for full in CONVENTIONS if f"{full}.".startswith(f"{name}."))
    chosen = [case for case in suite(supports="all") if case.name in cases.split()]
    assert len(chosen) == len(cases.split())
    for case in chosen:
        job = scorecard.job_for(name, case)
        more = {"add_constant": True} if library == "statsmodels" else {}
        more |= {"sample_weight": case.sample_weight, "offset": case.offset}
        back = to_problem(name, case.X, case.y, to_parameters(name, case.problem), **more)
        settings = scorecard.CALLS.get(name, [{"tol": 1e-11, "max_iter": 10**6}])[0]
        settings = {"opt_method": "trust-constr"} if name.endswith("GLM") else settings
        answer = scorecard.libraries.fit(scorecard.with_settings(job, settings))
        cr.assert_optimal(case.problem, *answer)
        cr.assert_optimal(back, *answer)


@pytest.mark.parametrize("name", CONVENTIONS)
def test_an_unknown_parameter_is_refused_by_name(data, name):
    with pytest.raises(cr.InputError, match="parameter 'tilt'"):
        to_problem(name, data[0], data[2], tilt=1)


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
        ("glmnet", {"lambda_": 1, "family": "cox"}, "family='cox'"),
        ("statsmodels.OLS", {"refit": True}, "refit=True"),
        ("glum", {"family": "binomial", "link": "cloglog"}, "link='cloglog'"),
        ("skglm.Lasso", {"sample_weight": np.ones(50)}, "no sample_weight"),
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


@pytest.mark.parametrize(
    ("name", "case", "message"),
    [
        ("sklearn.Ridge", "squared-l2-center", "center"),
        ("sklearn.Ridge", "squared-l2-second-differences", "an operator"),
        ("glum", "squared-l1-differences", "an operator"),
        ("sklearn.ElasticNet", "squared-net-offset", "an offset"),
        ("sklearn.Lasso", "squared-group", "a group penalty"),
        ("sklearn.MultiTaskLasso", "targets-l1", "an L1 penalty"),
        ("sklearn.MultiTaskLasso", "squared-l1-small", "a single target"),
        ("skglm.Lasso", "targets-l1", "several targets"),
        ("sklearn.LinearSVC", "hinge-l2", "a free intercept"),
        ("sklearn.SVR", "quantile-l2", "other than 0.5"),
        ("sklearn.SVC", "hinge-unpenalized", "C=inf"),
        ("sklearn.RidgeClassifier", "squared-l2-small", "−1 and 1"),
        ("celer.ElasticNet", "squared-l2-small", "l1_ratio=0"),
        ("statsmodels.GLM", "gamma-l2", "a scale"),
        ("statsmodels.Logit", "binomial-l1", "proportions"),
    ],
)
def test_wider_problems_that_they_cannot_represent(name, case, message):
    (problem,) = (c.problem for c in suite(supports="all") if c.name == case)
    with pytest.raises(cr.InputError, match=f"cannot represent .*{message}"):
        to_parameters(name, problem)


def test_no_penalty_is_an_infinite_C(data):
    problem = penalized(data, "logistic")
    assert to_parameters("scikit-learn.logisticregression", problem)["C"] == math.inf
