"""celer's estimators."""

from dataclasses import replace

from ..convention import Convention

_SOLVER = "max_epochs max_iter p0 prune solver tol verbose warm_start"
_CV = "alphas cv eps n_alphas n_jobs precompute"
_PLAIN = {"alpha": 1.0, "fit_intercept": True}

_LASSO = Convention(
    "celer.Lasso",
    "squared",
    _PLAIN | {"positive": False, "weights": None},
    _SOLVER,
    ratio=1,
    weights_key="weights",
    takes="sample_weight targets",
    strictly_positive="l1_ratio weights",
)
_NET = replace(
    _LASSO, name="celer.ElasticNet", defaults={**_LASSO.defaults, "l1_ratio": 1.0}, ratio="l1_ratio"
)
_GROUPS = replace(
    _LASSO,
    name="celer.GroupLasso",
    defaults=_PLAIN | {"groups": 1, "weights": None},
    groups_key="groups",
    takes="sample_weight",
    required={"positive": (False,)},  # GroupLassoCV takes it, and drops it in the final fit.
)
_TASKS = replace(
    _LASSO,
    name="celer.MultiTaskLasso",
    defaults=_PLAIN,
    weights_key=None,
    takes="targets",
    multi_task=True,
    required={"positive": (False,)},
)

CONVENTIONS = [
    _LASSO,
    _NET,
    _GROUPS,
    _TASKS,
    Convention(
        "celer.LogisticRegression",
        "logistic",
        {"C": 1.0, "fit_intercept": False},
        _SOLVER,
        reduction="sum",
        strength_key="C",
        ratio=1,
        takes="",
        one_vs_rest=True,
        required={"penalty": ("l1",), "fit_intercept": (False,)},
    ),
    _LASSO.tuned("celer.LassoCV", _CV, alpha="alpha_"),
    _NET.tuned("celer.ElasticNetCV", _CV, alpha="alpha_", l1_ratio="l1_ratio_"),
    _GROUPS.tuned("celer.GroupLassoCV", _CV, alpha="alpha_"),
    _TASKS.tuned("celer.MultiTaskLassoCV", _CV, alpha="alpha_"),
]
