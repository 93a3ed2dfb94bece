"""Reproduce the scorecard's failures with each library alone. This file does not use cvxreg.

    python examples/validation/reproduce.py FAILURES

FAILURES is a pickle that scorecard.py wrote. Each job in it is fitted again. A failure is
reproduced if the library raises, or if its answer breaks its own constraints, or if the objective
in its own manual, in its own parameters and to 60 digits, is lower at the job's `better` point.
"""

import pickle
import sys

import libraries
import mpmath as mp
import numpy as np
from scipy import sparse


def _row_loss(job, given):
    """As most manuals have it, with a ½ on squares. Of the margins m, and y."""
    q = given.get("quantile", given.get("q", job.quantile))
    M, p = given.get("delta", job.threshold), given.get("power", job.power)
    one = {
        "huber": lambda m, y: (r := abs(m - y)) ** 2 / 2 - max(r - M, 0) ** 2 / 2,
        "quantile": lambda m, y: max(q * (y - m), (1 - mp.mpf(q)) * (m - y)),
        "logistic": lambda m, y: mp.log1p(mp.exp(m)) - y * m,
        "binomial": lambda m, y: mp.log1p(mp.exp(m)) - y * m,
        "poisson": lambda m, y: mp.exp(m) - y * m,
        "gamma": lambda m, y: m + y * mp.exp(-m),
        "tweedie": lambda m, y: mp.exp((2 - p) * m) / (2 - p) - y * mp.exp((1 - p) * m) / (1 - p),
        "hinge": lambda m, y: max(0, 1 - (2 * y - 1) * m),
        "squared-hinge": lambda m, y: max(0, 1 - (2 * y - 1) * m) ** 2,
        "squared": lambda m, y: (m - y) ** 2 / 2,
    }
    if job.loss == "multinomial":
        return lambda m, y: mp.log(mp.fsum(map(mp.exp, m))) - m[int(y[0])]
    return lambda m, y: mp.fsum(map(one[job.loss], m, y))


def _exact(values):
    return np.vectorize(mp.mpf, otypes=[object])(np.asarray(values, dtype=float))


def _parameters(job):
    """skglm keeps some in its objects."""
    given = dict(job.parameters)
    for key in ("datafit", "penalty"):
        given |= getattr(given.get(key), "__dict__", {})
    if "grp_ptr" in given:
        given["groups"] = np.split(given["grp_indices"], given["grp_ptr"][1:-1])
    return given


def _norms(coef, groups):
    return np.array([mp.sqrt((coef[:, list(g)] ** 2).sum()) for g in groups])


def _sizes(job, coef):
    """Of the regularizers that are given to CVXPY."""
    shaped = coef if job.center is None else coef - job.center
    shaped = shaped if job.operator is None else shaped @ job.operator.T
    group = _norms(coef, job.groups or ()).sum()
    return {"l1": abs(shaped).sum(), "l2": (shaped**2).sum(), "group": group}


def objective(job, coef, intercept):
    call, given, coef = job.call, _parameters(job), _exact(coef)
    X, n = job.X.toarray() if sparse.issparse(job.X) else job.X, len(job.y)
    w = np.ones(n) if job.sample_weight is None else job.sample_weight
    offset = np.zeros(n) if job.offset is None else job.offset
    used = coef.any(axis=0)
    margins = X[:, used].astype(float) @ coef[:, used].T + _exact(intercept) + offset[:, None]
    rows = map(_row_loss(job, given), margins, job.y.reshape(n, -1).tolist())
    total, weight = mp.fdot(w.tolist(), list(rows)), mp.fsum(w.tolist())
    if call == "cvxpy":
        total *= {"squared": 2, "huber": 2, "quantile": 1}.get(job.loss, 1 / weight)
        return total + sum(getattr(job, kind) * x for kind, x in _sizes(job, coef).items())

    l1, l2 = abs(coef).sum(axis=0), (coef**2).sum(axis=0)
    is_grouped = given.get("family") == "mgaussian" or given.get("type.multinomial") == "grouped"
    if "groups" in given or "MultiTask" in call or is_grouped:
        l1 = _norms(coef, given.get("groups", zip(range(len(l2)))))
    if np.ndim(given.get("P2")) == 2:
        l2 = coef[0] * (given["P2"] @ coef[0])
    l1 = l1 * given.get("weights", 1)
    is_ridge = call.endswith(("Ridge", "SVC", "SVR", "Regressor")) and "Quantile" not in call
    ratio = given.get("l1_ratio", given.get("L1_wt", given.get("penalty") == "l1" or not is_ridge))
    alpha = given.get("alpha", 0)
    if call == "glmnet":
        alpha, ratio = np.ravel(given["lambda"])[-1], alpha
        if given["family"] == "gaussian":  # It fits y divided by its standard deviation.
            y = job.y - offset
            centre = np.average(y, weights=w) if job.intercept else 0.0
            l2 = l2 / np.sqrt(np.average((y - centre) ** 2, weights=w))
    if call.startswith("statsmodels") and np.ndim(alpha):
        alpha = alpha[-len(l2) :]
    if "C" in given:
        alpha, total = 1 / given["C"], total * (2 if call.endswith("SVR") else 1)
    elif call == "statsmodels.GLM":
        total /= n
    elif not call.endswith(("Ridge", "Logit", ".Poisson")):
        total /= weight
    return total + (alpha * ratio * l1).sum() + (alpha * (1 - mp.mpf(ratio)) * l2).sum() / 2


def violation(job, coef):
    given, coef = _parameters(job), _exact(coef)
    lower = given.get(
        "lower_bounds", given.get("lower.limits", 0 if given.get("positive") else None)
    )
    upper = given.get("upper_bounds", given.get("upper.limits"))
    A, b, gaps = given.get("A_ineq"), given.get("b_ineq"), [0]
    if job.call == "cvxpy":
        lower, upper, A, b = job.lower, job.upper, job.A, job.b
        budgets = {kind: getattr(job, f"{kind}_budget") for kind in ("l1", "l2", "group")}
        gaps += [x - budgets[k] for k, x in _sizes(job, coef).items() if budgets[k] is not None]
    gaps += [] if lower is None else [(lower - coef).max()]
    gaps += [] if upper is None else [(coef - upper).max()]
    gaps += [] if A is None else [(coef @ A.T - b).max()]
    return max(gaps)


def verdict(job):
    """How the failure shows, or None if it does not."""
    try:
        coef, intercept = libraries.fit(job)
    except Exception as error:
        return f"it raises {type(error).__name__}: {str(error).splitlines()[0]:.100}"
    if not np.isfinite([*coef.ravel(), *intercept]).all():
        return "its answer is not finite"
    with mp.workdps(60):
        if (broken := violation(job, coef)) > violation(job, job.better[0]) + 1e-15:
            return f"it breaks a constraint by {float(broken):.2g}"
        excess = objective(job, coef, intercept) - objective(job, *job.better)
    return f"its objective is too high by {float(excess):.2g}" if excess > 0 else None


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        jobs = pickle.load(file)
    for job in jobs:
        print(f"{job.name}, by {job.call}: {verdict(job) or 'NOT REPRODUCED'}", flush=True)
    assert "cvxreg" not in sys.modules
