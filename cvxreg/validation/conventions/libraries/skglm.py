"""skglm's estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ....errors import InputError
from ....extras import require
from ....model.kinds import loss_name
from ....model.losses.base import Loss
from ....problem import Problem
from ..convention import Convention
from ..fit import Fit, Parameters
from ..net import Net, per_column

_SOLVER = "copy_X max_epochs max_iter p0 tol verbose warm_start ws_strategy"
_ALPHA = {"alpha": 1.0, "fit_intercept": True}
_POSITIVE = _ALPHA | {"positive": False}

_LASSO = Convention("skglm.Lasso", "squared", _POSITIVE, _SOLVER, ratio=1, takes="")
_SVC = Convention(
    "skglm.LinearSVC",
    "hinge",
    {"C": 1.0},
    f"{_SOLVER} fit_intercept",
    reduction="sum",
    strength_key="C",
    ratio=0,
    intercept=False,
    takes="",
    one_vs_rest=True,
    strictly_positive="C",
    written={"fit_intercept": False},  # It fits none, whatever this says.
)

#: The datafits of each loss. Pinball is a sum, and the others are means.
_DATAFITS = {
    "squared": ("Quadratic", "WeightedQuadratic", "QuadraticGroup", "QuadraticMultiTask"),
    "logistic": ("Logistic", "LogisticGroup"),
    "huber": ("Huber",),
    "poisson": ("Poisson", "PoissonGroup"),
    "gamma": ("Gamma",),
    "quantile": ("Pinball",),
    "hinge": ("QuadraticSVC",),
}
#: The convex penalties, with their mixing ratios where they have no `l1_ratio`.
_PENALTIES = dict.fromkeys(
    ("L1", "L1_plus_L2", "WeightedL1", "L2_1", "WeightedGroupL2", "WeightedL1GroupL2"), 1
) | {"L2": 0, "IndicatorBox": 0, "PositiveConstraint": 0}


class Generalized(Convention):
    """Its problem is held by three objects: a datafit, a penalty and a solver."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        """With the objects' own attributes too. `get_params` repeats those, as `penalty__alpha`."""
        settings = super().settings({k: v for k, v in given.items() if "__" not in k})
        datafit, penalty, solver = (given.get(key) for key in ("datafit", "penalty", "solver"))
        if datafit is not None:
            settings["datafit"] = datafit if isinstance(datafit, str) else type(datafit).__name__
            for key in ("delta", "quantile_level", "sample_weights"):
                settings[key] = getattr(datafit, key, settings.get(key))
        if solver is not None:
            settings["fit_intercept"] = bool(getattr(solver, "fit_intercept", False))
        if penalty is None:
            return settings
        if (name := type(penalty).__name__) not in _PENALTIES:
            self.refuse_setting("penalty", name)
        return settings | {
            "penalty_name": name,
            "alpha": getattr(penalty, "alpha", 0.0),
            "l1_ratio": getattr(penalty, "l1_ratio", _PENALTIES[name]),
            "positive": getattr(
                penalty, "positive", name in ("IndicatorBox", "PositiveConstraint")
            ),
            "weights": getattr(penalty, "weights", getattr(penalty, "weights_groups", None)),
        }

    def fitted(self, model: Any, given: Fit) -> Fit:
        fit = super().fitted(model, given)
        return replace(fit, coef=fit.coef.T) if self._has_targets(fit) else fit

    def _has_targets(self, fit: Fit) -> bool:
        return self.settings(fit.parameters)["datafit"] == "QuadraticMultiTask"

    def parts(self, fit: Fit) -> dict[str, Fit]:
        return {} if self._has_targets(fit) else super().parts(fit)

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        if fit.sample_weight is None:
            fit = replace(fit, sample_weight=settings.get("sample_weights"))
        elif settings["datafit"] != "WeightedQuadratic":
            raise InputError(f"{self.name} takes no sample_weight, but in WeightedQuadratic")
        return super().read_loss(fit, settings)

    def read(self, loss: Loss, settings: Parameters) -> Net:
        name, penalty = settings.get("penalty_name"), settings["penalty"]
        if settings["datafit"] == "QuadraticSVC":  # The dual of the hinge loss, in a box.
            if name != "IndicatorBox" or loss.intercept:
                raise InputError(
                    f"cannot represent {self.name}'s QuadraticSVC, but with an IndicatorBox and a "
                    "solver that has fit_intercept=False"
                )
            return _SVC.read(loss, {"C": settings["alpha"]})
        rules = replace(Convention(**vars(self)), multi_task=name == "L2_1")
        if settings["datafit"] == "Pinball":
            rules = replace(rules, reduction="sum")
        if name == "IndicatorBox":
            net = rules.read(loss, settings | {"alpha": 0})
            return replace(net, upper=[float(settings["alpha"])] * loss.n_columns)
        if not hasattr(penalty, "grp_ptr"):
            return rules.read(loss, settings)
        groups = [g.tolist() for g in np.split(penalty.grp_indices, penalty.grp_ptr[1:-1])]
        rules = replace(rules, defaults={**self.defaults, "groups": None}, groups_key="groups")
        net = rules.read(loss, settings | {"groups": groups})
        lam = rules.units(loss, settings)[0] * rules.read_strength(settings)
        weights = per_column(
            loss.names, getattr(penalty, "weights_features", 0), "weights_features"
        )
        return replace(net, l1=[lam * w for w in weights])

    def parameters(self, problem: Problem) -> Parameters:
        """The three objects, which need skglm itself."""
        loss, name = problem.loss, loss_name(problem.loss)
        self.write_family(loss)
        if name in ("hinge", "quantile") or loss.layout.row_names:
            what = "several targets" if loss.layout.row_names else f"the {name} loss"
            self.refuse(f"{what} with its general solvers")
        net = Net.of(problem, self.refuse).unstandardized()
        if net.operators:
            self.refuse("an L2 penalty with an operator")
        if loss.is_weighted and (name != "squared" or net.groups):
            self.refuse("sample weights, but on the squared loss without groups")
        skglm = require("skglm", f"Writing the parameters of {self.name}")
        datafits, solvers = skglm.datafits, skglm.solvers
        is_newton = name in ("logistic", "poisson", "gamma")
        if net.groups:
            own = [x for x in _DATAFITS[name] if x.endswith("Group")]
            if not own:
                self.refuse(f"groups with the {name} loss")
            penalty = self._group_penalty(skglm.penalties, net)
            datafit = getattr(datafits, own[0])(penalty.grp_ptr, penalty.grp_indices)
            solver = solvers.GroupProxNewton if is_newton else solvers.GroupBCD
        else:
            penalty = self._penalty(skglm.penalties, net)
            datafit = getattr(datafits, _DATAFITS[name][loss.is_weighted])(
                *map(float, loss.parameters.values()),
                *[np.array(loss.sample_weight)] * loss.is_weighted,
            )
            solver = solvers.ProxNewton if is_newton else solvers.AndersonCD
        return {
            "datafit": datafit,
            "penalty": penalty,
            "solver": solver(fit_intercept=loss.intercept),
        }

    def _penalty(self, penalties: Any, net: Net) -> Any:
        written = self.write_penalties(net, {}) | self.write_constraints(net)
        if "weights" not in written:
            return penalties.L1_plus_L2(**written)
        if written.pop("l1_ratio") != 1:
            self.refuse("weights on an L2 penalty")
        return penalties.WeightedL1(**written)

    def _group_penalty(self, penalties: Any, net: Net) -> Any:
        rules = replace(_GROUPS, name=self.name)
        written = rules.write_penalties(net, {}) | rules.write_constraints(net)
        groups = written.pop("groups")
        return penalties.WeightedGroupL2(
            grp_ptr=np.cumsum([0, *map(len, groups)], dtype=np.int32),
            grp_indices=np.concatenate(groups, dtype=np.int32),
            **{"weights": np.ones(len(groups))} | written,
        )


_WEIGHTED = replace(
    _LASSO,
    name="skglm.WeightedLasso",
    defaults=_POSITIVE | {"weights": None},
    weights_key="weights",
)
_GROUPS = replace(
    _WEIGHTED,
    name="skglm.GroupLasso",
    defaults=_POSITIVE | {"weights": None, "groups": None},
    groups_key="groups",
)

CONVENTIONS = [
    _LASSO,
    _WEIGHTED,
    Convention("skglm.ElasticNet", "squared", _POSITIVE | {"l1_ratio": 0.5}, _SOLVER, takes=""),
    Convention(
        "skglm.SparseLogisticRegression",
        "logistic",
        _ALPHA | {"l1_ratio": 1.0},
        _SOLVER,
        takes="",
        one_vs_rest=True,
    ),
    _GROUPS,
    replace(_LASSO, name="skglm.MultiTaskLasso", defaults=_ALPHA, takes="targets", multi_task=True),
    _SVC,
    Generalized(
        "skglm.GeneralizedLinearEstimator",
        _DATAFITS,
        _POSITIVE
        | {"datafit": "Quadratic", "penalty": None, "solver": None, "l1_ratio": 1}
        | dict.fromkeys(("weights", "delta", "quantile_level")),
        family_key="datafit",
        loss_keys={"threshold": "delta", "quantile": "quantile_level"},
        weights_key="weights",
        takes="sample_weight targets",
        one_vs_rest=True,
    ),
]

REASONS = {
    "skglm.MCPRegression": "its penalty is not convex",
    "skglm.IterativeReweightedL1": "its penalty is not convex",
}
