"""scikit-learn's linear models and linear support vector machines, with their parameters."""

from dataclasses import replace

from ..convention import Convention
from ..fit import Parameters
from . import scikit_learn_rules as rules

_SOLVER = "copy_X max_iter n_jobs precompute random_state selection tol verbose warm_start"
_CV = "alphas cv eps n_alphas"
_RIDGE_CV = "alpha_per_target alphas cv gcv_mode scoring store_cv_results store_cv_values"
_LARS_CV = "criterion cv max_n_alphas noise_variance"
_ALPHA = {"alpha": 1.0, "fit_intercept": True}
_POSITIVE = _ALPHA | {"positive": False}
_ANY_Y = "sample_weight targets"

_RIDGE = rules.Ridge(
    "sklearn.Ridge",
    "squared",
    _POSITIVE,
    f"{_SOLVER} solver",
    reduction="sum",
    ratio=0,
    takes=_ANY_Y,
)
_LASSO = Convention("sklearn.Lasso", "squared", _POSITIVE, _SOLVER, ratio=1, takes=_ANY_Y)
_NET = Convention(
    "sklearn.ElasticNet", "squared", _POSITIVE | {"l1_ratio": 0.5}, _SOLVER, takes=_ANY_Y
)
_TASKS_LASSO = replace(_LASSO, name="sklearn.MultiTaskLasso", defaults=_ALPHA, multi_task=True)
_TASKS_NET = replace(
    _NET, name="sklearn.MultiTaskElasticNet", defaults=_ALPHA | {"l1_ratio": 0.5}, multi_task=True
)
_LASSO_LARS = replace(
    _LASSO,
    name="sklearn.LassoLars",
    ignored=f"{_SOLVER} eps fit_path",
    takes="targets",
    required={"jitter": (None,)},
)
_LARS = rules.Lars(**vars(_LASSO_LARS)).tuned("sklearn.Lars", "n_nonzero_coefs", alpha="alphas_")
_BAYES = rules.BayesianRidge(
    "sklearn.BayesianRidge",
    "squared",
    _ALPHA | {"weights": None},
    f"{_SOLVER} alpha_1 alpha_2 alpha_init compute_score lambda_1 lambda_2 lambda_init",
    reduction="sum",
    ratio=0,
    weights_key="weights",
    chosen={"alpha": "alpha_"},
)
_RIDGE_CLASSIFIER = replace(
    rules.RidgeClassifier(**vars(_RIDGE), balances_weights=False),
    name="sklearn.RidgeClassifier",
    defaults=_POSITIVE | {"class_weight": None},
)
_C = {"C": 1.0, "fit_intercept": True, "intercept_scaling": 1}
_LOGISTIC = rules.LogisticRegression(
    "sklearn.LogisticRegression",
    "logistic multinomial",
    _C | {"l1_ratio": 0.0, "class_weight": None, "solver": "lbfgs", "penalty": "deprecated"},
    f"{_SOLVER} dual",
    reduction="sum",
    strength_key="C",
    # Without a refit, LogisticRegressionCV gives the mean of its folds' answers.
    required={"penalty": ("deprecated", "l1", "l2", "elasticnet", None), "refit": (True,)},
)
_SVM: Parameters = {"reduction": "sum", "strength_key": "C", "strictly_positive": "C"}
_LIBSVM = "cache_size coef0 degree gamma max_iter shrinking tol verbose"
_KERNEL: Parameters = _SVM | {
    "ratio": 0,
    "intercept": True,
    "required": {"kernel": ("linear",)},
    "written": {"kernel": "linear"},
    "caveat": "libsvm keeps its kernel in float32, so it seldom reaches more than 5 or 6 digits.",
}
_ABSOLUTE = {"quantile": 2}
_SGD: Parameters = {
    "ignored": f"{_SOLVER} average eta0 n_iter_no_change power_t shuffle validation_fraction",
    "reduction": "rows",
    "family_key": "loss",
    "strictly_positive": "alpha",
    "caveat": "Stochastic gradient descent seldom reaches more than 1 or 2 digits.",
    "required": {
        "penalty": ("l1", "l2", "elasticnet", None),
        "learning_rate": ("constant", "optimal", "invscaling", "adaptive"),
        "early_stopping": (False,),  # It holds some rows out.
    },
}
_SGD_DEFAULTS = _ALPHA | {"alpha": 1e-4, "penalty": "l2", "l1_ratio": 0.15, "epsilon": 0.1}

CONVENTIONS = [
    Convention(
        "sklearn.LinearRegression",
        "squared",
        {"fit_intercept": True, "positive": False},
        _SOLVER,
        strength_key=None,
        ratio=0,
        takes=_ANY_Y,
    ),
    _RIDGE,
    _LASSO,
    _NET,
    _LOGISTIC,
    Convention("sklearn.PoissonRegressor", "poisson", _ALPHA, f"{_SOLVER} solver", ratio=0),
    Convention("sklearn.GammaRegressor", "gamma", _ALPHA, f"{_SOLVER} solver", ratio=0),
    rules.Tweedie(
        "sklearn.TweedieRegressor",
        "squared poisson tweedie gamma",
        _ALPHA | {"power": 0.0, "link": "auto"},
        f"{_SOLVER} solver",
        ratio=0,
    ),
    Convention(
        "sklearn.QuantileRegressor",
        "quantile",
        _ALPHA | {"quantile": 0.5},
        "solver solver_options",
        ratio=1,
        loss_keys={"quantile": "quantile"},
    ),
    rules.LinearSVC(
        "sklearn.LinearSVC",
        {"hinge": ("hinge",), "squared-hinge": ("squared_hinge",)},
        _C | {"penalty": "l2", "l1_ratio": 0, "loss": "squared_hinge", "class_weight": None},
        f"{_SOLVER} dual",
        family_key="loss",
        one_vs_rest=True,
        required={"penalty": ("l1", "l2"), "multi_class": ("ovr",)},
        **_SVM,
    ),
    rules.SVC(
        "sklearn.SVC",
        "hinge",
        {"C": 1.0, "kernel": "rbf", "class_weight": None},
        f"{_LIBSVM} break_ties decision_function_shape probability random_state",
        balances_weights=False,
        **_KERNEL,
    ),
    rules.LinearSVR(
        "sklearn.LinearSVR",
        {"quantile": ("epsilon_insensitive",), "squared": ("squared_epsilon_insensitive",)},
        _C | {"epsilon": 0.0, "loss": "epsilon_insensitive"},
        f"{_SOLVER} dual",
        factors=_ABSOLUTE,
        ratio=0,
        family_key="loss",
        **_SVM,
    ),
    rules.Insensitive(
        "sklearn.SVR",
        "quantile",
        {"C": 1.0, "kernel": "rbf", "epsilon": 0.1},
        _LIBSVM,
        factors=_ABSOLUTE,
        **_KERNEL,
    ),
    _TASKS_LASSO,
    _TASKS_NET,
    _LASSO_LARS,
    _RIDGE_CLASSIFIER,
    rules.SGDRegressor(
        "sklearn.SGDRegressor",
        {"squared": ("squared_error",), "huber": ("huber",), "quantile": ("epsilon_insensitive",)},
        _SGD_DEFAULTS | {"loss": "squared_error"},
        factors={"squared": 0.5, "huber": 0.5} | _ABSOLUTE,
        loss_keys={"threshold": "epsilon"},
        **_SGD,
    ),
    rules.SGDClassifier(
        "sklearn.SGDClassifier",
        {"hinge": ("hinge",), "squared-hinge": ("squared_hinge",), "logistic": ("log_loss",)},
        _SGD_DEFAULTS | {"loss": "hinge", "class_weight": None},
        one_vs_rest=True,
        balances_weights=False,
        **_SGD,
    ),
    _RIDGE.tuned("sklearn.RidgeCV", _RIDGE_CV, alpha="alpha_"),
    _RIDGE_CLASSIFIER.tuned("sklearn.RidgeClassifierCV", _RIDGE_CV, alpha="alpha_"),
    _LASSO.tuned("sklearn.LassoCV", _CV, alpha="alpha_"),
    _NET.tuned("sklearn.ElasticNetCV", _CV, alpha="alpha_", l1_ratio="l1_ratio_"),
    _TASKS_LASSO.tuned("sklearn.MultiTaskLassoCV", _CV, alpha="alpha_"),
    _TASKS_NET.tuned("sklearn.MultiTaskElasticNetCV", _CV, alpha="alpha_", l1_ratio="l1_ratio_"),
    _LASSO_LARS.tuned("sklearn.LassoLarsCV", _LARS_CV, alpha="alpha_"),
    _LASSO_LARS.tuned("sklearn.LassoLarsIC", _LARS_CV, alpha="alpha_"),
    _LARS,
    _LARS.tuned("sklearn.LarsCV", _LARS_CV, alpha="alpha_"),
    _LOGISTIC.tuned(
        "sklearn.LogisticRegressionCV",
        "Cs cv l1_ratios scoring use_legacy_attributes",
        C="C_",
        l1_ratio="l1_ratio_",
    ),
    _BAYES,
    _BAYES.tuned("sklearn.ARDRegression", "threshold_lambda", alpha="alpha_"),
]

_GREEDY = "it picks columns greedily; to compare it with the best subset, check it under L0() <= k"
REASONS = {
    "sklearn.OrthogonalMatchingPursuit": _GREEDY,
    "sklearn.OrthogonalMatchingPursuitCV": _GREEDY,
}
