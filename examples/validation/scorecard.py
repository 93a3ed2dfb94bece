"""Score other libraries on the conformance suite, at their default settings and at tight ones.

    python examples/validation/scorecard.py [LIBRARY ...] [--failures]

It needs mpmath. A library that is not installed is left out.

Is a failure theirs, or our translation's? For each one, the objective that the library documents
is evaluated in its own parameters, to 60 digits, at its answer and at ours. The failure is
confirmed if ours is lower.
"""

import argparse
import importlib
import importlib.metadata
import statistics
import warnings
from functools import cache

import call_r
import mpmath
import numpy as np

import cvxreg as cr
from cvxreg.validation import suite, to_parameters

PENALIZED = {"squared", "logistic", "unpenalized", "l1", "l2", "no_intercept"}
PENALIZED |= {"bounds", "sample_weight"}


def convention(library, case):
    """The part of the library that a user would pick for the case."""
    is_squared, is_lasso = case.loss == "squared", case.l1 and not case.l2
    if library == "glmnet":
        return library
    if library == "glum":
        return "glum.GeneralizedLinearRegressor"
    if library == "statsmodels":
        return f"{library}.{'OLS' if is_squared else 'Logit' if is_lasso else 'GLM'}"
    if library != "sklearn" and not case.l1:
        raise NotImplementedError("a solver for sparse problems")
    if not is_squared:
        return f"{library}.{'Sparse' if library == 'skglm' else ''}LogisticRegression"
    if case.l1:
        return f"{library}.{'Lasso' if is_lasso else 'ElasticNet'}"
    return f"{library}.{'Ridge' if case.l2 else 'LinearRegression'}"


def translate(library, case):
    name = convention(library, case)
    try:
        return name, to_parameters(name, case.problem)
    except cr.InputError as reason:
        raise NotImplementedError(reason) from None


TIGHT = {
    "sklearn.LinearRegression": {"tol": 1e-15},
    "sklearn.LogisticRegression": {"tol": 1e-14, "max_iter": 200_000, "solver": "newton-cholesky"},
    "sklearn": {"tol": 1e-14, "max_iter": 1_000_000},
    "skglm": {"tol": 1e-11, "max_iter": 50, "max_epochs": 2000},
    "celer": {"tol": 1e-14},
    "glum": {"gradient_tol": 1e-12, "max_iter": 1000},
}


def fit_estimator(library, case, tight):
    name, parameters = translate(library, case)
    module = importlib.import_module("sklearn.linear_model" if library == "sklearn" else library)
    settings = TIGHT.get(name, TIGHT[library]) if tight else {}
    model = getattr(module, name.partition(".")[2])(**settings | parameters)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    weights = {} if case.sample_weight is None else {"sample_weight": case.sample_weight}
    return model.fit(case.X, case.y, **weights)


def fit_statsmodels(library, case, tight):
    import statsmodels.api as sm

    name, parameters = translate(library, case)
    X = sm.add_constant(case.X, has_constant="add") if case.intercept else case.X
    if name.endswith("Logit"):
        settings = {"acc": 1e-14, "maxiter": 10_000} if tight else {}
        z = sm.Logit(case.y, X).fit_regularized(disp=0, **parameters, **settings).params
    else:
        is_squared = case.loss == "squared"
        model = sm.OLS(case.y, X) if is_squared else sm.GLM(case.y, X, sm.families.Binomial())
        if "unpenalized" in case.needs:
            z = model.fit(**({"tol": 1e-14} if tight and not is_squared else {})).params
        else:
            settings = {"cnvrg_tol": 1e-14, "zero_tol": 1e-14, "maxiter": 1000} if tight else {}
            z = model.fit_regularized(**parameters, **settings).params
    return (z[1:], z[0]) if case.intercept else z


@cache
def glmnet_answers(tight):
    jobs = {}
    for case in suite(supports=PENALIZED):
        _, parameters = translate("glmnet", case)
        if lam := parameters["lambda"]:  # Its manual asks for a falling sequence, not one value.
            parameters["lambda"] = lam * np.geomspace(100, 1, 10)
        parameters |= {"thresh": 1e-22, "maxit": 10_000_000} if tight else {}
        jobs[case.name] = "glmnet", case.X, case.y, case.sample_weight, parameters
    return dict(zip(jobs, call_r.fit_all(jobs.values()), strict=True))


def fit_cvxpy(library, case, tight):
    problem = case.problem.to_cvxpy()
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12)
    problem.solve(**({"solver": "CLARABEL", "max_iter": 1000, **tolerances} if tight else {}))
    values = {variable.name(): variable.value for variable in problem.variables()}
    return values["coef"], values.get("intercept", 0.0)


FITS = {
    "sklearn": fit_estimator,
    "statsmodels": fit_statsmodels,
    "glmnet": lambda library, case, tight: glmnet_answers(tight)[case.name],
    "skglm": fit_estimator,
    "celer": fit_estimator,
    "glum": fit_estimator,
    "cvxpy": fit_cvxpy,
}


def their_objective(library, case, coef, intercept):
    """As each library's manual states it, with no use of our conventions but for the parameters."""
    name, given = translate(library, case)
    w = np.ones(len(case.y)) if case.sample_weight is None else case.sample_weight
    coef = [mpmath.mpf(x) for x in coef]
    margins = [mpmath.fdot(row, coef) + intercept for row in case.X.tolist()]
    pairs = list(zip(margins, case.y.tolist(), strict=True))
    if case.loss == "squared":
        total = mpmath.fdot(w.tolist(), [(m - y) ** 2 for m, y in pairs])
    else:
        total = mpmath.fdot(w.tolist(), [mpmath.log1p(mpmath.exp(m)) - y * m for m, y in pairs])
    l1, l2 = mpmath.fsum(coef, absolute=True), mpmath.fsum(coef, squared=True)
    alpha = float(np.ravel(given.get("alpha", 0.0))[-1])
    ratio = given.get("l1_ratio", given.get("L1_wt", 1.0))
    if name in ("sklearn.LinearRegression", "sklearn.Ridge"):
        return total + alpha * l2
    if name == "statsmodels.Logit":
        return total + alpha * l1
    if "C" in given:
        return total + (ratio * l1 + (1 - ratio) * l2 / 2) / given["C"]
    if name == "glmnet":
        alpha, ratio = given["lambda"], alpha
        if case.loss == "squared":  # It fits y divided by its standard deviation.
            centre = np.average(case.y, weights=w) if case.intercept else 0.0
            l2 /= np.sqrt(np.average((case.y - centre) ** 2, weights=w))
    mean = total / w.sum() / (2 if case.loss == "squared" else 1)
    return mean + alpha * (ratio * l1 + (1 - ratio) * l2 / 2)


def is_confirmed(library, result):
    report = result.report
    if library == "cvxpy" or report is None or not np.isfinite(report.error):
        return True  # Nothing was translated, or there is no answer.
    with mpmath.workdps(60):
        theirs = their_objective(library, result.case, report.coef, report.intercept)
        return (
            their_objective(library, result.case, report.true_coef, report.true_intercept) < theirs
        )


def version(library):
    if library == "glmnet":
        return call_r.version(library)
    try:
        return importlib.metadata.version("scikit-learn" if library == "sklearn" else library)
    except importlib.metadata.PackageNotFoundError:
        return None


def score(library, tight, tiers=None):
    supports = PENALIZED | ({"l1_budget", "l2_budget"} if library == "cvxpy" else set())
    with warnings.catch_warnings(record=True):  # Of failed convergence, by the hundred.
        return cr.validate(
            lambda case: FITS[library](library, case, tight), supports=supports, tiers=tiers
        )


def row(library, card):
    cells = []
    for tier in ("ordinary", "hard", "degenerate"):
        ran = [r for r in card.results if r.case.tier == tier and r.status != "skipped"]
        digits = statistics.median(0.0 if r.report is None else r.report.digits for r in ran)
        cells.append(f"{card.count('pass', tier)}/{len(ran)} ({digits:.1f})")
    confirmed = sum(is_confirmed(library, result) for result in card.failures)
    return [*cells, str(card.count("error")), f"{confirmed}/{len(card.failures)}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help=", ".join(FITS))
    parser.add_argument("--failures", action="store_true", help="list the failed cases too")
    args = parser.parse_args()
    for unknown in set(args.libraries) - set(FITS):
        parser.error(f"there is no library {unknown!r}")
    print("| library | settings | ordinary | hard | degenerate | raised | failures confirmed |")
    print("|---" * 7 + "|")
    for library in args.libraries or FITS:
        for tight in (False, True) if (installed := version(library)) else ():
            card = score(library, tight)
            cells = [f"{library} {installed}", "tight" if tight else "default", *row(library, card)]
            print(f"| {' | '.join(cells)} |", flush=True)
            if args.failures:
                unconfirmed = [r.case.name for r in card.failures if not is_confirmed(library, r)]
                print(
                    f"\n{card}\n\nnot confirmed: {', '.join(unconfirmed) or 'none'}\n", flush=True
                )


if __name__ == "__main__":
    main()
