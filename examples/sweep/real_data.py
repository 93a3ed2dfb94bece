"""The real data sets that scikit-learn and statsmodels bundle, and the fits that suit each."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn.datasets
import statsmodels.datasets

import cvxreg as cr


class Source(NamedTuple):
    target: str
    #: The kind of target, which is a key of `LOSSES`.
    kind: str
    categories: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


SCIKIT_LEARN = {
    "breast_cancer": Source("target", "binary"),
    "diabetes": Source("target", "positive", ("sex",)),
    "digits": Source("target", "classes"),
    "iris": Source("target", "classes"),
    "linnerud": Source("Weight", "real", (), ("Waist", "Pulse")),
    "wine": Source("target", "classes"),
}
STATSMODELS = {
    "anes96": Source("PID", "classes", ("educ",), ("vote",)),
    "cancer": Source("cancer", "counts"),
    "ccard": Source("AVGEXP", "positive", ("OWNRENT",)),
    "committee": Source("BILLS104", "counts", ("PRESTIGE",)),
    "copper": Source("WORLDCONSUMPTION", "positive"),
    "cpunish": Source("EXECUTIONS", "counts", ("SOUTH",)),
    "danish_data": Source("lrm", "real"),
    "elnino": Source("DEC", "real"),
    "engel": Source("foodexp", "positive"),
    "fair": Source("affairs", "counts", ("occupation", "occupation_husb", "religious")),
    "grunfeld": Source("invest", "positive", ("firm", "year")),
    "heart": Source("censors", "binary"),
    "interest_inflation": Source("R", "real", ("year", "quarter")),
    "longley": Source("TOTEMP", "real"),
    "macrodata": Source("infl", "real", ("quarter",)),
    "modechoice": Source("choice", "binary", ("mode", "psize"), ("individual",)),
    "nile": Source("volume", "positive"),
    "randhie": Source("mdvis", "counts", ("lncoins",)),
    "scotland": Source("YES", "positive"),
    "spector": Source("GRADE", "binary", ("PSI",)),
    "stackloss": Source("STACKLOSS", "real"),
    "star98": Source("NABOVE", "counts", (), ("NBELOW",)),
    "statecrime": Source("murder", "positive"),
    "strikes": Source("duration", "counts", ("iprod",)),
}
SOURCES = SCIKIT_LEARN | STATSMODELS

_REAL: dict[str, Callable] = {
    "squared": cr.SquaredLoss,
    "huber": lambda X, y: cr.HuberLoss(X, y, threshold=y.std() / 2),
    "median": partial(cr.QuantileLoss, quantile=0.5),
    "quantile": partial(cr.QuantileLoss, quantile=0.9),
}
_BINARY: dict[str, Callable] = {
    "logistic": cr.LogisticLoss,
    "hinge": cr.HingeLoss,
    "squared_hinge": partial(cr.HingeLoss, squared=True),
}
LOSSES = {
    "real": _REAL,
    "positive": _REAL | {"gamma": cr.GammaLoss},
    "counts": _REAL | {"poisson": cr.PoissonLoss, "tweedie": partial(cr.TweedieLoss, power=1.3)},
    "binary": _BINARY | {"binomial": lambda X, y: cr.BinomialLoss(X, (1 + 8 * y) / 10)},
    "classes": _BINARY | {"multinomial": cr.MultinomialLoss},
}
SCALINGS = ("raw", "standardized")
REGULARIZERS = ("l2", "l1", "group", "net")
FORMS = ("free", "nonnegative", *map("-".join, product(REGULARIZERS, ("penalty", "budget"))))


class Fit(NamedTuple):
    data: str
    scaling: str
    loss: str
    form: str

    @property
    def name(self) -> str:
        return "/".join(self)

    def problem(self) -> cr.Problem:
        X, y, groups = table(self.data)
        if self.scaling == "standardized":
            X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        kind = SOURCES[self.data].kind
        if kind == "classes" and self.loss != "multinomial":
            y = y == 1
        loss = LOSSES[kind][self.loss](X, y)
        if self.form in ("free", "nonnegative"):
            return cr.Problem(loss, [cr.Bounds(lower=0)] if self.form == "nonnegative" else [])

        # On standardized data these strengths shrink the fit without making it zero.
        size = 1.0 if loss.is_mean else float(y.std())
        slope = 1.0 if loss.is_mean else len(y) * (size if self.loss in ("squared", "huber") else 1)
        lasso, ridge = 0.01 * slope, 0.01 * slope / size
        name, form = self.form.split("-")
        regularizer = {"l2": cr.L2(), "group": cr.GroupNorm(groups)}.get(name, cr.L1())
        objective = loss + ridge * cr.L2() if name == "net" else loss
        if form == "penalty":
            return cr.Problem(objective + (ridge if name == "l2" else lasso) * regularizer)
        return cr.Problem(objective, [regularizer <= (size / 2) ** (2 if name == "l2" else 1)])


@cache
def table(name: str) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
    """X with every dummy, y, and groups of columns: each category, and the others in threes."""
    source = SOURCES[name]
    if name in STATSMODELS:
        frame = getattr(statsmodels.datasets, name).load_pandas().data
    else:
        options = {"scaled": False} if name == "diabetes" else {}
        frame = getattr(sklearn.datasets, f"load_{name}")(as_frame=True, **options).frame
    numbers = frame.drop(columns=[source.target, *source.categories, *source.dropped])
    parts = [numbers.iloc[:, k : k + 3] for k in range(0, numbers.shape[1], 3)]
    parts += [pd.get_dummies(frame[category]) for category in source.categories]
    X = np.hstack([part.to_numpy(float) for part in parts])
    groups = np.split(np.arange(X.shape[1]), np.cumsum([part.shape[1] for part in parts])[:-1])
    return X, frame[source.target].to_numpy(float), [group.tolist() for group in groups]


def fits() -> Iterator[Fit]:
    for data, source in SOURCES.items():
        yield from (Fit(data, *rest) for rest in product(SCALINGS, LOSSES[source.kind], FORMS))
