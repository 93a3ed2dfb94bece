"""`check_fitted` on real fits. A tight one passes, and one at a slightly different λ fails."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse
from sklearn import linear_model as sk
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler, TargetEncoder
from sklearn.utils.validation import has_fit_parameter

import cvxreg as cr
from cvxreg.estimators import ExactClassifier, ExactRegressor
from cvxreg.validation import Convention, check_fitted, to_parameters, to_problem

pytestmark = pytest.mark.filterwarnings("ignore")

TIGHT = {"tol": 1e-13, "max_iter": 100_000}
NEWTON = {"tol": 1e-13, "solver": "newton-cholesky"}
DUAL = {"tol": 1e-11, "max_iter": 1_000_000, "random_state": 0}
GRID = {"alphas": [0.3, 0.1, 0.03], "cv": 2}
GROUPS = [[0, 2], [1], [3]]
WEIGHTS = np.array([0.5, 2.0, 1.0, 3.0])
#: scikit-learn 1.8 has none.
MULTI_TASK_WEIGHTS = has_fit_parameter(sk.MultiTaskLasso(), "sample_weight")


def passes_and_no_other(model, *data, rtol=1e-6, **more):
    report = check_fitted(model, *data, rtol=rtol, diagnose=False, **more)
    assert report.passed, report
    assert np.count_nonzero(report.true_coef) >= 2
    model.coef_ = model.coef_ * (1 + 20 * rtol + 1e-3)
    assert not check_fitted(model, *data, rtol=rtol, diagnose=False, **more)


def fits(model, targets, kind, weighted=False, **options):
    X, y, w = targets["X"], targets[kind], targets["w"] if weighted else None
    model.fit(X.copy(), y, **({"sample_weight": w} if weighted else {}))
    passes_and_no_other(model, X, y, w, **options)


def label(value):
    return type(value).__name__ if hasattr(value, "fit") else None


@pytest.mark.parametrize(
    ("model", "kind", "weighted"),
    [
        (sk.LinearRegression(), "several", True),
        (sk.Ridge(np.array([1.0, 30.0])), "several", True),
        (sk.RidgeCV([1, 30, 100], alpha_per_target=True), "several", True),
        (sk.RidgeCV([1, 30], cv=2), "squared", True),
        (sk.RidgeClassifier(3, class_weight="balanced"), "words", True),
        (sk.RidgeClassifierCV(class_weight={"b": 3}), "multinomial", True),
        (sk.RidgeClassifier(3), "tags", False),
        (sk.ElasticNet(0.1, **TIGHT), "several", True),
        (sk.LassoCV(**GRID, **TIGHT), "squared", True),
        (sk.ElasticNetCV(l1_ratio=[0.2, 0.7], positive=True, **GRID, **TIGHT), "squared", False),
        (sk.MultiTaskLasso(0.2, **TIGHT), "several", MULTI_TASK_WEIGHTS),
        (sk.MultiTaskElasticNet(0.2, **TIGHT), "several", False),
        (sk.MultiTaskLassoCV(**GRID, **TIGHT), "several", False),
        (
            sk.MultiTaskElasticNetCV(l1_ratio=[0.2, 0.7], **GRID, **TIGHT),
            "several",
            MULTI_TASK_WEIGHTS,
        ),
        (sk.LassoLars(0.1), "several", False),
        (sk.LassoLarsCV(cv=2), "squared", False),
        (sk.LassoLarsIC("bic"), "squared", False),
        (sk.Lars(), "several", False),
        (sk.Lars(n_nonzero_coefs=2), "squared", False),
        (sk.LarsCV(cv=2), "squared", False),
        (sk.BayesianRidge(), "squared", True),
        (sk.ARDRegression(threshold_lambda=10), "squared", False),
        (sk.PoissonRegressor(alpha=0.1, **NEWTON), "poisson", True),
        (sk.GammaRegressor(alpha=0.1, **NEWTON), "gamma", True),
        (sk.TweedieRegressor(power=1.3, alpha=0.1, **NEWTON), "poisson", True),
        (sk.TweedieRegressor(alpha=0.1, **NEWTON), "squared", False),
        (sk.QuantileRegressor(quantile=0.3, alpha=0.02), "squared", True),
        (sk.LogisticRegression(class_weight="balanced", **NEWTON), "multinomial", True),
        (sk.LogisticRegression(C=np.inf, **NEWTON), "multinomial", False),
        (sk.LogisticRegressionCV(Cs=[0.1, 1], cv=2, **NEWTON), "multinomial", True),
        (
            sk.LogisticRegressionCV(
                Cs=[1], l1_ratios=[0.3], solver="saga", cv=2, use_legacy_attributes=False, **DUAL
            ),
            "words",
            False,
        ),
        (svm.LinearSVC(C=0.3, intercept_scaling=3, dual=True, **DUAL), "words", True),
        (svm.LinearSVC(C=0.3, loss="hinge", class_weight="balanced", **DUAL), "words", True),
        (svm.LinearSVC(penalty="l1", C=0.3, **DUAL), "words", False),
        (svm.LinearSVC(C=0.3, class_weight={"b": 3}, dual=True, **DUAL), "multinomial", True),
        (svm.LinearSVR(C=0.3, **DUAL), "squared", True),
        (svm.LinearSVR(C=0.3, epsilon=0.5, intercept_scaling=2, **DUAL), "squared", False),
        (svm.LinearSVR(loss="squared_epsilon_insensitive", dual=True, **DUAL), "squared", True),
        (ExactRegressor(l1_budget=2, l2=3, constraints=[cr.Zero([0])]), "squared", True),
        (ExactClassifier(l0_budget=2), "words", False),
    ],
    ids=label,
)
@pytest.mark.sampled(3)
def test_scikit_learn(targets, model, kind, weighted):
    fits(model, targets, kind, weighted)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (svm.SVC(kernel="linear", C=0.3, class_weight="balanced", tol=1e-9), "words"),
        (svm.SVR(kernel="linear", C=0.3, epsilon=0.5, tol=1e-9), "squared"),
    ],
    ids=label,
)
def test_libsvm_whose_kernel_is_float32(targets, model, kind):
    X, y, w = targets["X"], targets[kind], targets["w"]
    assert check_fitted(model.fit(X, y, w), X, y, w, rtol=1e-5)
    report = check_fitted(model.set_params(C=0.1), X, y, w, rtol=1e-3, diagnose=False)
    assert not report and "kernel in float32" in str(report)


SGD = {"alpha": 0.2, "tol": None, "max_iter": 4000, "random_state": 0, "average": 100_000}


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (sk.SGDRegressor(**SGD), "squared"),
        (sk.SGDRegressor(loss="huber", epsilon=1.5, **SGD), "squared"),
        (sk.SGDRegressor(loss="epsilon_insensitive", epsilon=0.5, **SGD), "squared"),
        (sk.SGDClassifier("log_loss", class_weight="balanced", **SGD), "multinomial"),
        (sk.SGDClassifier("hinge", **SGD), "words"),
        (
            sk.SGDClassifier("squared_hinge", penalty="elasticnet", **SGD | {"average": False}),
            "words",
        ),
    ],
    ids=label,
)
def test_stochastic_gradient_descent_comes_near(targets, model, kind):
    X, y, w = targets["X"], targets[kind], targets["w"]
    model.set_params(learning_rate="invscaling", eta0=0.02, power_t=0.35).fit(X, y, sample_weight=w)
    options = {"rtol": 0.02, "diagnose": False}
    assert check_fitted(model, X, y, w, **options)
    assert not check_fitted(model, X, y, w, alpha=0.3, **options)


def test_a_subclass_is_judged_as_its_parent(data):
    class Fixed(sk.Ridge):
        def __init__(self):
            super().__init__(alpha=7)

    class Clipped(sk.Ridge):
        def __init__(self, clip=1):
            super().__init__()
            self.clip = clip

    X, y, _, _ = data
    passes_and_no_other(Fixed().fit(X, y), X, y)
    with pytest.raises(cr.InputError, match="parameter 'clip'"):
        check_fitted(Clipped().fit(X, y), X, y)


def test_a_search_is_judged_at_its_choice(data):
    X, y, _, _ = data
    assert check_fitted(GridSearchCV(sk.Ridge(), {"alpha": [3, 300]}, cv=2).fit(X, y), X, y)
    assert "alpha = 3" in str(check_fitted(sk.RidgeCV([3, 300]).fit(X, y), X, y))


def test_the_worst_class_is_reported(targets):
    X, y = targets["X"], targets["multinomial"]
    model = svm.LinearSVC(dual=True, **DUAL).fit(X, y)
    model.coef_[1, 0] += 0.01
    report = check_fitted(model, X, y, diagnose=False)
    assert not report and "3 problems; this is the worst, that of class 'b'" in str(report)


def test_one_against_the_rest(targets):
    X, y = targets["X"], targets["multinomial"]
    model = OneVsRestClassifier(sk.LogisticRegression(**NEWTON)).fit(X, y)
    assert check_fitted(model, X, y)
    model.estimators_[2].intercept_ += 0.01
    assert "that of class 'c'" in str(check_fitted(model, X, y, diagnose=False))


def test_float32_gets_a_note(data):
    X, y = (a.astype(np.float32) for a in data[:2])
    assert "float32" in str(check_fitted(sk.Ridge().fit(X, y), X, y, rtol=1e-9, diagnose=False))


def test_lars_after_a_change_of_sign_is_refused():
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(len(y), 2)) / 3000])
    assert check_fitted(sk.Lars(n_nonzero_coefs=5).fit(X, y), X, y)
    with pytest.raises(cr.InputError, match="change of sign"):
        check_fitted(sk.Lars(n_nonzero_coefs=10).fit(X, y), X, y)


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        (sk.OrthogonalMatchingPursuit(), "squared", "greedily"),
        (sk.TheilSenRegressor(max_subpopulation=9), "squared", "the models known are"),
        (sk.Perceptron(), "words", "cannot check a sklearn.Perceptron"),
        (sk.LassoLars(jitter=0.1), "squared", "jitter=0.1"),
        (sk.TweedieRegressor(power=3), "gamma", "power=3"),
        (sk.TweedieRegressor(link="log"), "gamma", "link='log'"),
        (sk.LogisticRegressionCV(Cs=2, cv=2, refit=False), "words", "refit=False"),
        (sk.SGDClassifier("modified_huber"), "words", "loss='modified_huber'"),
        (sk.SGDRegressor(early_stopping=True), "squared", "early_stopping=True"),
        (svm.LinearSVC(multi_class="crammer_singer"), "multinomial", "multi_class="),
        (svm.SVC(), "words", "kernel='rbf'"),
        (svm.SVC(kernel="linear"), "multinomial", "each pair"),
    ],
    ids=label,
)
def test_what_is_refused(targets, model, kind, message):
    X, y = targets["X"], targets[kind]
    with pytest.raises(cr.InputError, match=message):
        check_fitted(model.fit(X, y), X, y)


def test_a_pipeline_is_judged_on_what_its_earlier_steps_give(data):
    X, y, _, w = data
    frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=list("uv") * 25)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    search = GridSearchCV(make_pipeline(columns, sk.Ridge()), {"ridge__alpha": [1, 9]}, cv=2)
    assert check_fitted(search.fit(frame, y), frame, y)
    assert check_fitted(make_pipeline(sk.Ridge()).fit(X, y), X, y)
    nested = make_pipeline("passthrough", make_pipeline(PolynomialFeatures(), sk.Ridge()))
    assert check_fitted(nested.fit(X, y), X, y)

    model = make_pipeline(StandardScaler(copy=False), sk.Ridge(2)).fit(X.copy(), y)
    given, mean = X.copy(), model[0].mean_.copy()
    assert check_fitted(model, given, y) and (given == X).all() and (model[0].mean_ == mean).all()
    assert check_fitted(model, X, y, w).cause == "weights_ignored"
    assert check_fitted(model.set_params(ridge__alpha=1), X, y).cause == "lam_scaled ×2"


def test_a_pipeline_whose_data_cannot_be_had_again_is_refused(data):
    X, y, _, _ = data
    levels = np.round(X[:, :2])
    model = make_pipeline(TargetEncoder(target_type="continuous"), sk.Ridge())
    with pytest.raises(cr.InputError, match="other data in a fit"):
        check_fitted(model.fit(levels, y), levels, y, diagnose=False)
    with pytest.raises(cr.InputError, match="cannot transform X"):
        check_fitted(model, X, y)
    with pytest.raises(cr.InputError, match="not fitted"):
        check_fitted(make_pipeline(StandardScaler(), sk.Ridge()), X, y)


def test_bad_calls(data):
    X, y, _, _ = data
    frame = pd.DataFrame(X, columns=list("abcd"))
    model, classifier = (
        sk.Ridge().fit(frame, y),
        sk.RidgeClassifier(class_weight="balanced").fit(X, y > 4),
    )
    for arguments, options, message in [
        ((sk.Lasso(), X, y), {}, "not fitted"),
        ((sk.LassoCV(), X, y), {}, "not fitted"),
        ((ExactRegressor(), X, y), {}, "not fitted"),
        ((model,), {}, "give the X and y"),
        ((model, frame[list("badc")], y), {}, "in their order"),
        ((model, X, y), {"offset": y}, "'offset'"),
        ((model, X, y), {"rtl": 1}, "'rtl'"),
        ((model, X[:, :3], y), {}, "X has 3 columns, but the model has 4"),
        ((classifier, X, np.arange(50) % 3), {}, "y has 3 classes"),
        ((classifier, X, y > 4, [1, 2]), {}, "sample_weight has 2 entries"),
        ((object(), X, y), {}, "convention="),
    ]:
        with pytest.raises(cr.InputError, match=message):
            check_fitted(*arguments, **options)


def test_a_convention_of_ones_own(data):
    class Mine:
        """The mean squared error + lam·θᵀθ."""

        def __init__(self, lam, X, y):
            self.lam = lam
            self.coef_ = np.linalg.solve(X.T @ X + len(y) * lam * np.eye(4), X.T @ y)

    X, y, _, _ = data
    shape = {"strength_key": "lam", "ratio": 0, "intercept": False, "factors": {}, "l2_factor": 1}
    mine = Convention("mine", "squared", {"lam": 1.0}, **shape)
    passes_and_no_other(Mine(0.25, X, y), X, y, convention=mine)
    assert to_parameters(mine, to_problem(mine, X, y, lam=0.25)) == {"lam": 0.25}
    with pytest.raises(cr.InputError, match="'alpha'; put it in defaults"):
        Convention("mine", "squared", {"lam": 1.0}, ratio=0, intercept=True)
    with pytest.raises(cr.InputError, match="no loss 'square'"):
        Convention("mine", "square", {})


def test_statsmodels(targets):
    X, y, w, offset = (targets[key] for key in ("X", "squared", "w", "offset"))
    A, families, log = sm.add_constant(X), sm.families, sm.families.links.Log()
    counts, amounts, labels = (targets[key] for key in ("poisson", "gamma", "logistic"))
    trials = np.column_stack([counts, counts[::-1] + 1])
    tight, l1 = {"tol": 1e-13}, {"acc": 1e-15, "disp": 0}
    poisson = sm.GLM(counts, A, families.Poisson(), offset=offset, exposure=w)
    for results in [
        sm.OLS(y, A).fit(),
        sm.WLS(y, A, w).fit(),
        sm.GLM(y, A, var_weights=w, freq_weights=counts + 1).fit(),
        poisson.fit(**tight),
        poisson.fit_constrained("x1 + x2 = 0.1", **tight),
        sm.GLM(amounts, A, families.Gamma(log), var_weights=w).fit(**tight),
        sm.GLM(counts, A, families.Tweedie(log, var_power=1.3)).fit(**tight),
        sm.GLM(trials, A, families.Binomial()).fit(**tight),
        sm.Logit(labels, A, offset=offset).fit(disp=0),
        sm.Logit(targets["binomial"], A).fit(disp=0),
        sm.Logit(labels, A).fit_regularized(alpha=0.5, **l1),
        sm.Poisson(counts, A, exposure=w).fit_regularized(alpha=[0, 1, 2, 3, 4], **l1),
        sm.MNLogit(targets["multinomial"], A).fit(disp=0),
        sm.QuantReg(y, A).fit(0.3, p_tol=1e-12),
    ]:
        rtol = 1e-5 if hasattr(results, "q") else 1e-6  # QuantReg smooths residuals below 1e-6.
        assert check_fitted(results, rtol=rtol), results.model
        results.params[1] += 0.001
        assert not check_fitted(results, rtol=rtol, diagnose=False)


def test_statsmodels_with_data_given(data):
    X, y, _, _ = data
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y, g=np.arange(50) % 3)
    results = sm.OLS(y, sm.add_constant(X)).fit()
    assert check_fitted(results, X, y) and check_fitted(results, sm.add_constant(X), y)
    with pytest.raises(cr.InputError, match=r"y\[0\] is .* but the model was fitted to"):
        check_fitted(results, X, y[::-1])
    assert check_fitted(smf.ols("y ~ a + b", frame).fit(), frame[["a", "b"]], y)
    results = smf.ols("y ~ a * b + C(g)", frame).fit()
    assert check_fitted(results).names == tuple(results.params.index)
    with pytest.raises(cr.InputError, match="the model was fitted on"):
        check_fitted(results, frame, y)


def test_statsmodels_penalized(targets):
    A, y, w = sm.add_constant(targets["X"]), targets["squared"], targets["w"]
    poisson = sm.GLM(targets["poisson"], A, sm.families.Poisson(), targets["offset"], var_weights=w)
    for model, given in [
        (sm.OLS(y, A), {"alpha": 0.1, "L1_wt": 0}),
        (sm.WLS(y, A, w), {"alpha": np.arange(5) / 20, "L1_wt": 0}),
        (poisson, {"alpha": 0.1, "L1_wt": 0, "opt_method": "trust-constr"}),
    ]:
        results = model.fit_regularized(**given)
        assert check_fitted(results, **given)
        assert not check_fitted(results, **given | {"alpha": 0.11}, diagnose=False)
        with pytest.raises(cr.InputError, match="do not keep its parameters"):
            check_fitted(results)


def test_what_of_statsmodels_is_refused(targets):
    A, y = sm.add_constant(targets["X"]), targets["gamma"]
    for results, given, message in [
        (sm.OLS(y, A), {}, "give the results"),
        (sm.GLM(y, A, sm.families.Gamma()).fit(), {}, "link='inversepower'"),
        (sm.GLM(y, A).fit_regularized(alpha=1, L1_wt=0), {"alpha": 1, "L1_wt": 0}, "a scale"),
        (sm.OLS(y, A).fit_regularized(alpha=0.1, refit=True, maxiter=2), {}, "refit=True"),
        (sm.GEE(y, A, np.arange(50) % 5).fit(), {}, "cannot check a statsmodels.GEE"),
        (sm.RLM(y, A).fit(), {}, "a scale too"),
        (sm.Probit(targets["logistic"], A).fit(disp=0), {}, "statsmodels.Probit"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            check_fitted(results, **given)


@pytest.mark.peer
def test_skglm(targets, skglm):
    tight = {"tol": 1e-10}
    for model, kind in [
        (skglm.GroupLasso(GROUPS, 0.2, WEIGHTS[:3], **tight), "squared"),
        (skglm.GroupLasso(2, 0.2, positive=True, **tight), "squared"),
        (skglm.GroupLasso([1, 3], 0.2, fit_intercept=False, **tight), "squared"),
        (skglm.MultiTaskLasso(0.2, **tight), "several"),
        (skglm.LinearSVC(0.1, **tight), "words"),
        (skglm.SparseLogisticRegression(0.02, fit_intercept=False, **tight), "multinomial"),
    ]:
        fits(model, targets, kind)


@pytest.mark.peer
def test_skglm_generalized(targets, skglm):
    from skglm import datafits as d
    from skglm import penalties as p
    from skglm import solvers as s
    from skglm.experimental import PDCD_WS, Pinball
    from skglm.utils.data import grp_converter

    indices, starts = grp_converter(GROUPS, 4)
    groups = p.WeightedGroupL2(0.03, WEIGHTS[:3], starts, indices)
    singles = grp_converter(1, 4)[::-1]
    both = p.WeightedL1GroupL2(0.03, WEIGHTS, WEIGHTS[::-1].copy(), *singles)
    tight = {"tol": 1e-10}
    for datafit, penalty, solver, kind in [
        (d.Huber(1.5), p.L1_plus_L2(0.1, 0.3), s.AndersonCD(**tight), "squared"),
        (
            d.WeightedQuadratic(targets["w"]),
            p.WeightedL1(0.1, WEIGHTS),
            s.AndersonCD(**tight),
            "squared",
        ),
        (d.Quadratic(), p.IndicatorBox(0.8), s.AndersonCD(**tight), "squared"),
        (d.Quadratic(), p.PositiveConstraint(), s.AndersonCD(**tight), "squared"),
        (d.Poisson(), p.L1(0.02), s.ProxNewton(**tight), "poisson"),
        (d.Gamma(), p.L1(0.02), s.ProxNewton(fit_intercept=False, **tight), "gamma"),
        (
            d.LogisticGroup(starts, indices),
            groups,
            s.GroupProxNewton(fit_intercept=True, **tight),
            "words",
        ),
        (d.QuadraticGroup(*singles), both, s.GroupBCD(ws_strategy="fixpoint", **tight), "squared"),
        (d.QuadraticMultiTask(), p.L2_1(0.1), s.MultiTaskBCD(**tight), "several"),
        (
            d.QuadraticSVC(),
            p.IndicatorBox(0.1),
            s.AndersonCD(fit_intercept=False, **tight),
            "words",
        ),
        (Pinball(0.3), p.L1(2.0), PDCD_WS(tol=1e-9, warm_start=False), "squared"),
    ]:
        fits(skglm.GeneralizedLinearEstimator(datafit, penalty, solver), targets, kind)
    X, y = targets["X"], targets["squared"]
    parts = d.Quadratic(), p.L1_plus_L2(1.0, 0.5), s.AndersonCD(**tight)
    tuned = skglm.GeneralizedLinearEstimatorCV(*parts, l1_ratio=0.7, random_state=0, **GRID)
    passes_and_no_other(tuned.fit(X, y), X, y)
    for model, message in [
        (skglm.GeneralizedLinearEstimator(penalty=p.MCPenalty(0.1, 3)), "penalty='MCPenalty'"),
        (skglm.MCPRegression(), "not convex"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            check_fitted(model.fit(X, y), X, y)


@pytest.mark.peer
@pytest.mark.parametrize(
    ("name", "parameters", "kind", "weighted"),
    [
        ("Lasso", {"alpha": 0.1, "weights": np.array([1, np.inf, 2, 1])}, "squared", True),
        ("ElasticNet", {"alpha": 0.1, "l1_ratio": 0.4}, "several", False),
        ("GroupLasso", {"alpha": 0.1, "groups": GROUPS, "weights": WEIGHTS[:3]}, "squared", True),
        ("LogisticRegression", {}, "multinomial", False),
        ("MultiTaskLasso", {"alpha": 0.1}, "several", False),
        ("LassoCV", GRID, "squared", False),
        ("ElasticNetCV", GRID | {"l1_ratio": [0.3, 0.8]}, "squared", False),
        ("GroupLassoCV", GRID | {"groups": 2}, "squared", False),
        ("MultiTaskLassoCV", GRID, "several", False),
    ],
)
def test_celer(targets, name, parameters, kind, weighted):
    make = getattr(pytest.importorskip("celer"), name)
    try:
        make(**parameters).fit(targets["X"], targets[kind])
    except (TypeError, AttributeError) as error:
        pytest.skip(f"celer's {name} does not run with this scikit-learn: {error}")
    fits(make(tol=1e-14, **parameters), targets, kind, weighted)


DIFFERENCES = np.diff(np.eye(4), axis=0)


@pytest.mark.peer
def test_glum(targets):
    glum = pytest.importorskip("glum")
    X, w, offset, P2 = targets["X"], targets["w"], targets["offset"], DIFFERENCES.T @ DIFFERENCES
    shares = np.where(targets["logistic"], 0.8, 0.3)
    net, tight = {"alpha": 0.05, "l1_ratio": 0.3}, {"gradient_tol": 1e-10}
    for y, parameters in [
        (shares, {"family": "binomial", **net}),
        (targets["poisson"], {"family": "poisson", "P2": P2, "P1": WEIGHTS, **net}),
        (targets["poisson"], {"family": "tweedie", "P2": sparse.csc_matrix(P2), "alpha": 1}),
        (targets["poisson"], {"family": glum.TweedieDistribution(1.2), "link": glum.LogLink()}),
        (targets["gamma"], {"family": "tweedie (2)", "P2": np.triu(P2 * 2), "alpha": 0.1}),
        (targets["gamma"], {"family": "gamma", "P2": P2, "scale_predictors": True, **net}),
        (targets["squared"], {"P2": P2 + np.eye(4), "scale_predictors": True, **net}),
        (targets["squared"], {"alpha_search": True, "n_alphas": 3, "l1_ratio": 0.5}),
    ]:
        model = glum.GeneralizedLinearRegressor(**parameters, **tight)
        passes_and_no_other(model.fit(X, y, w, offset), X, y, w, offset=offset)
    held = {"A_ineq": -DIFFERENCES[:2], "b_ineq": np.array([1.0, 9])}
    model = glum.GeneralizedLinearRegressor(**held, **tight)
    passes_and_no_other(model.fit(X, y), X, y, rtol=1e-4)
    model = glum.GeneralizedLinearRegressorCV(l1_ratio=[0.2, 0.9], **GRID, **tight)
    assert not check_fitted(model.fit(X, y, offset=offset), X, y, diagnose=False)
    passes_and_no_other(model, X, y, offset=offset)
    with pytest.raises(cr.InputError, match="link='cloglog'"):
        model = glum.GeneralizedLinearRegressor(family="binomial", link=glum.CloglogLink())
        check_fitted(model.fit(X, shares), X, shares)


@pytest.mark.peer
def test_glum_does_not_scale_a_nearly_constant_column(data):
    glum = pytest.importorskip("glum")
    X, y, _, _ = data
    X = X * [1, 1e-8, 1, 1]
    model = glum.GeneralizedLinearRegressor(alpha=0.1, scale_predictors=True)
    passes_and_no_other(model.fit(X, y), X, y)


@pytest.mark.peer
def test_glum_frames(targets):
    make = pytest.importorskip("glum").GeneralizedLinearRegressor
    frame, y = pd.DataFrame(targets["X"], columns=list("abcd")), targets["squared"]
    with pytest.raises(cr.InputError, match="in their order"):
        check_fitted(make().fit(frame, y), frame[list("badc")], y)
    for other in (pd.DataFrame(targets["X"]), frame.assign(text="dropped")):
        passes_and_no_other(make().fit(other, y), other, y)
    frame.insert(1, "g", pd.Categorical(targets["multinomial"]))
    model = make(alpha=0.1, P2=np.arange(5.0), drop_first=True).fit(frame, y)
    passes_and_no_other(model, frame, y)
    # With every level and the intercept, a penalty on the levels' differences has many minimizers.
    P2 = np.zeros((7, 7))
    P2[1:4, 1:4] = 3 * np.eye(3) - 1
    model = make(alpha=0.1, P2=P2, solver="irls-cd", gradient_tol=1e-10).fit(frame, y)
    assert "many minimizers" in str(check_fitted(model, frame, y))
    passes_and_no_other(model, frame, y)
    frame["y"] = y
    model = make(alpha=0.1, formula="y ~ a * b + g").fit(frame)
    assert check_fitted(model, frame, y)
    for data, message in [((frame, y + 1), "the formula's"), ((frame[["a", "y"]],), "cannot make")]:
        with pytest.raises(cr.InputError, match=message):
            check_fitted(model, *data)
    passes_and_no_other(model, frame)
    rising = {"monotonic_constraints": {"b": "increasing"}, "solver": "trust-constr"}
    model = make(alpha=0.1, formula="y ~ a + bs(b, df=4)", gradient_tol=1e-12, **rising)
    passes_and_no_other(model.fit(frame), frame, rtol=1e-4)
