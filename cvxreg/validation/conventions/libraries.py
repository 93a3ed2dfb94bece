"""What each library minimizes. The tests confirm every entry against the library itself."""

from __future__ import annotations

from ...arithmetic.rounding import ONE
from ...model.losses.base import Loss
from .base import Convention, Units
from .peculiar import Glmnet, Glum, LmRidge, ScikitLogistic, Statsmodels, WeightDecay


def _summed(loss: Loss) -> Units:
    """The loss is a sum over the rows. The squared one has θᵀθ, and the logistic one ½θᵀθ."""
    return (1 / loss.total_weight, 1 / (2 * loss.total_weight)) if loss.is_mean else (ONE, ONE)


def _decay(loss: Loss) -> Units:
    """The loss is a mean, with no ½; and a decay of d is the gradient of d·½θᵀθ."""
    return ONE, ONE / 2 if loss.is_mean else loss.total_weight / 2


_SQUARED, _LOGISTIC = {"squared": ()}, {"logistic": ()}
_PLAIN = {"fit_intercept": True, "positive": False}
_LASSO = {"alpha": 1.0, **_PLAIN}
_SKLEARN = "copy_X max_iter n_jobs precompute random_state selection tol warm_start"
_SKGLM = "max_epochs max_iter p0 tol verbose warm_start ws_strategy"
_CELER = "max_epochs max_iter p0 prune solver tol verbose warm_start"
_STATSMODELS = "check_step cnvrg_tol maxiter opt_method start_params zero_tol"

_ALL = (
    Convention("sklearn.LinearRegression", _SQUARED, _PLAIN, _SKLEARN, strength_key=None, ratio=0),
    Convention("sklearn.Ridge", _SQUARED, _LASSO, f"{_SKLEARN} solver", _summed, ratio=0),
    Convention("sklearn.Lasso", _SQUARED, _LASSO, _SKLEARN, ratio=1),
    Convention("sklearn.ElasticNet", _SQUARED, _LASSO | {"l1_ratio": 0.5}, _SKLEARN),
    ScikitLogistic(
        "sklearn.LogisticRegression",
        _LOGISTIC,
        {
            "C": 1.0,
            "l1_ratio": 0.0,
            "fit_intercept": True,
            "class_weight": None,
            "solver": "lbfgs",
            "intercept_scaling": 1,
            "penalty": "deprecated",
        },
        f"{_SKLEARN} dual verbose",
        _summed,
        strength_key="C",
        required={"penalty": ("deprecated", "l1", "l2", "elasticnet", None)},
    ),
    Glmnet(
        "glmnet",
        {"squared": ("gaussian", "gaussian()"), "logistic": ("binomial", "binomial()")},
        {
            "lambda": None,
            "alpha": 1.0,
            "family": "gaussian",
            "intercept": True,
            "standardize": True,
            "penalty.factor": None,
            "lower.limits": None,
            "upper.limits": None,
        },
        "maxit thresh trace.it type.gaussian type.logistic",
        strength_key="lambda",
        ratio="alpha",
        intercept_key="intercept",
        family_key="family",
        weights_key="penalty.factor",
        standardize_key="standardize",
        bounds_keys=("lower.limits", "upper.limits"),
    ),
    LmRidge(
        "MASS.lm.ridge",
        _SQUARED,
        {"lambda": 0.0},
        units=_summed,
        strength_key="lambda",
        ratio=0,
        intercept_key=None,
        takes_sample_weight=False,
    ),
    *(
        Statsmodels(
            name,
            losses,
            {"alpha": 0.0, "L1_wt": 1.0, "add_constant": False},
            _STATSMODELS,
            ratio="L1_wt",
            intercept_key="add_constant",
            weights_key="alpha",
            takes_sample_weight=False,
            required={"method": ("elastic_net",), "refit": (False,), "profile_scale": (False,)},
        )
        for name, losses in (("statsmodels.OLS", _SQUARED), ("statsmodels.GLM", _LOGISTIC))
    ),
    Statsmodels(
        "statsmodels.Logit",
        _LOGISTIC,
        {"alpha": 0.0, "add_constant": False},
        "acc auto_trim_tol disp maxiter qc_tol qc_verbose size_trim_tol start_params trim_mode",
        _summed,
        ratio=1,
        intercept_key="add_constant",
        weights_key="alpha",
        takes_sample_weight=False,
        required={"method": ("l1", "l1_cvxopt_cp")},
    ),
    Convention("skglm.Lasso", _SQUARED, _LASSO, _SKGLM, ratio=1, takes_sample_weight=False),
    Convention(
        "skglm.WeightedLasso",
        _SQUARED,
        _LASSO | {"weights": None},
        _SKGLM,
        ratio=1,
        weights_key="weights",
        takes_sample_weight=False,
    ),
    Convention(
        "skglm.ElasticNet", _SQUARED, _LASSO | {"l1_ratio": 0.5}, _SKGLM, takes_sample_weight=False
    ),
    Convention(
        "skglm.SparseLogisticRegression",
        _LOGISTIC,
        {"alpha": 1.0, "l1_ratio": 1.0, "fit_intercept": True},
        _SKGLM,
        takes_sample_weight=False,
    ),
    Convention(
        "celer.Lasso",
        _SQUARED,
        _LASSO | {"weights": None},
        _CELER,
        ratio=1,
        weights_key="weights",
        takes_sample_weight=False,
    ),
    Convention(
        "celer.ElasticNet",
        _SQUARED,
        _LASSO | {"l1_ratio": 1.0, "weights": None},
        _CELER,
        weights_key="weights",
        takes_sample_weight=False,
    ),
    Convention(
        "celer.LogisticRegression",
        _LOGISTIC,
        {"C": 1.0, "fit_intercept": False},
        _CELER,
        _summed,
        strength_key="C",
        ratio=1,
        takes_sample_weight=False,
        required={"penalty": ("l1",), "fit_intercept": (False,)},
    ),
    Glum(
        "glum.GeneralizedLinearRegressor",
        {"squared": ("normal", "gaussian"), "logistic": ("binomial",)},
        {
            "alpha": None,
            "l1_ratio": 0.0,
            "family": "normal",
            "link": "auto",
            "fit_intercept": True,
            "scale_predictors": False,
            "P1": "identity",
            "P2": "identity",
            "lower_bounds": None,
            "upper_bounds": None,
        },
        "alphas cat_missing_method cat_missing_name categorical_format check_input copy_X "
        "drop_first expected_information force_all_finite gradient_tol hessian_approx "
        "interaction_separator max_inner_iter max_iter min_alpha min_alpha_ratio n_alphas "
        "random_state robust selection solver start_params step_size_tol verbose warm_start",
        family_key="family",
        standardize_key="scale_predictors",
        bounds_keys=("lower_bounds", "upper_bounds"),
        required={"alpha_search": (False,)}
        | dict.fromkeys(("A_ineq", "b_ineq", "formula", "monotonic_constraints"), (None,)),
    ),
    WeightDecay(
        "sgd",
        {"squared": ("squared",), "logistic": ("logistic",)},
        {"weight_decay": 0.0, "loss": "squared", "bias": True},
        "lr momentum",
        _decay,
        strength_key="weight_decay",
        ratio=0,
        intercept_key="bias",
        family_key="loss",
    ),
)

LIBRARIES = {convention.name: convention for convention in _ALL}
