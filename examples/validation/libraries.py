"""Call each library as its users do. This file does not use cvxreg.

A job is a case's attributes, with `call`, which names the library's function, and its `parameters`.
"""

import copy
import importlib
import inspect
import warnings

import call_r
import numpy as np


def fit(job):
    """Gives (coef, intercept)."""
    library = job.call.partition(".")[0]
    call = {"statsmodels": _statsmodels, "glmnet": _r, "MASS": _r, "cvxpy": _cvxpy}
    with warnings.catch_warnings(record=True):  # Of failed convergence, by the hundred.
        coef, intercept = call.get(library, _estimator)(copy.deepcopy(job))
    return np.atleast_2d(coef).astype(float), np.ravel(intercept).astype(float)


def _estimator(job):
    module, _, name = job.call.partition(".")
    if module == "sklearn":
        module += ".svm" if name.endswith(("SVC", "SVR")) else ".linear_model"
    data = {"sample_weight": job.sample_weight, "offset": job.offset}
    if "datafit" in job.parameters:  # Three objects, given by their attributes, hold all the rest.
        job.parameters, data = {key: _made(x) for key, x in job.parameters.items()}, {}
    model = getattr(importlib.import_module(module), name)(**job.parameters)
    if hasattr(model, "random_state"):
        model.random_state = 0
    model.fit(job.X, job.y, **{key: value for key, value in data.items() if value is not None})
    return model.coef_, model.intercept_


def _made(given):
    return given.make(
        **{key: getattr(given, key) for key in inspect.signature(given.make).parameters}
    )


def _r(job):
    return call_r.fit(job.call, job.X, job.y, job.parameters, job.sample_weight, job.offset)


def _statsmodels(job):
    import statsmodels.api as sm

    name, parameters = job.call.partition(".")[2], job.parameters
    X = sm.add_constant(job.X, has_constant="add") if job.intercept else job.X
    data = {"offset": job.offset, "weights" if name == "WLS" else "var_weights": job.sample_weight}
    if name == "GLM":
        families, log = sm.families, sm.families.links.Log()
        data["family"] = {
            "squared": families.Gaussian(),
            "poisson": families.Poisson(),
            "gamma": families.Gamma(log),
            "tweedie": families.Tweedie(log, job.power or 1.5),
        }.get(job.loss, families.Binomial())
    model = getattr(sm, name)(job.y, X, **{k: v for k, v in data.items() if v is not None})
    if name in ("Logit", "Poisson", "MNLogit"):
        parameters["disp"] = 0
    if np.any(parameters.get("alpha", 0)):
        z = model.fit_regularized(**parameters).params
    else:
        z = model.fit(**{k: v for k, v in parameters.items() if k not in ("alpha", "L1_wt")}).params
    z = np.insert(z.T, 0, 0.0, axis=0) if name == "MNLogit" else z[None, :]
    return (z[:, 1:], z[:, 0]) if job.intercept else (z, 0.0)


def _cvxpy(job):
    import cvxpy as cp

    (n, p), y = job.X.shape, job.y.reshape(len(job.y), -1)
    if job.loss == "multinomial":
        y = np.eye(int(y.max()) + 1)[job.y.astype(int)]
    theta, b = cp.Variable((p, y.shape[1])), cp.Variable((1, y.shape[1]))
    m = job.X @ theta + (np.ones((n, 1)) @ b if job.intercept else 0)
    m = m if job.offset is None else m + job.offset[:, None]
    q, power, margins = job.quantile, job.power, 1 - cp.multiply(2 * y - 1, m)
    terms = {
        "squared": lambda: cp.square(m - y),
        "huber": lambda: cp.huber(m - y, job.threshold),
        "quantile": lambda: cp.maximum(q * (y - m), (1 - q) * (m - y)),
        "logistic": lambda: cp.logistic(m) - cp.multiply(y, m),
        "binomial": lambda: cp.logistic(m) - cp.multiply(y, m),
        "poisson": lambda: cp.exp(m) - cp.multiply(y, m),
        "gamma": lambda: m + cp.multiply(y, cp.exp(-m)),
        "tweedie": lambda: (
            cp.exp((2 - power) * m) / (2 - power)
            + cp.multiply(y / (power - 1), cp.exp((1 - power) * m))
        ),
        "hinge": lambda: cp.pos(margins),
        "squared-hinge": lambda: cp.square(cp.pos(margins)),
        "multinomial": lambda: cp.log_sum_exp(m, axis=1) - cp.sum(cp.multiply(y, m), axis=1),
    }[job.loss]()
    w = np.ones(n) if job.sample_weight is None else job.sample_weight
    cost = cp.sum((w if job.loss in ("squared", "huber", "quantile") else w / w.sum()) @ terms)
    shaped = theta if job.center is None else theta - job.center[:, None]
    shaped = shaped if job.operator is None else job.operator @ shaped
    sizes = {"l1": cp.sum(cp.abs(shaped)), "l2": cp.sum_squares(shaped)}
    sizes["group"] = sum(cp.norm(theta[list(g)], "fro") for g in job.groups or ())
    limits = [theta >= job.lower] if job.lower is not None else []
    limits += [theta <= job.upper] if job.upper is not None else []
    limits += [job.A @ theta <= job.b[:, None]] if job.A is not None else []
    for kind, size in sizes.items():
        if lam := getattr(job, kind):
            cost += lam * size
        if (budget := getattr(job, f"{kind}_budget")) is not None:
            limits.append(size <= budget)
    cp.Problem(cp.Minimize(cost), limits).solve(**job.parameters)
    return theta.value.T, b.value if job.intercept else 0.0
