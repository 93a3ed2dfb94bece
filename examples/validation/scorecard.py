"""Score other libraries on the whole suite, at their defaults and at their best settings.

    python examples/validation/scorecard.py [LIBRARY ...] [--failures FOLDER]

It needs mpmath. A library that is not installed is left out. Every failure then goes to
reproduce.py, in a process that does not load cvxreg.
"""

import argparse
import copy
import importlib.metadata
import pickle
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import call_r
import libraries
import numpy as np
from tqdm import tqdm

import cvxreg as cr
from cvxreg.validation import suite, to_parameters

#: The processor time for one fit, in seconds. A case on which a fit runs out is not a failure.
SECONDS = 10

DESCENT = [{"tol": 1e-14, "max_iter": count} for count in (3000, 1_000_000)]
NEWTON = [{"tol": 1e-14, "max_iter": 1000, "solver": s} for s in ("newton-cholesky", "lbfgs")]
SAGA = {"tol": 1e-14, "solver": "saga"}
LIBLINEAR = {"tol": 1e-12, "max_iter": 1_000_000}
SKGLM = [{"tol": tol, "max_iter": 1000} for tol in (1e-9, 1e-12, 1e-18)]
CELER = [{"tol": 1e-12, "max_epochs": 1000}, {"tol": 1e-14}]
SWEEPS = [{"zero_tol": 0, "cnvrg_tol": tol, "maxiter": 100_000} for tol in (1e-9, 1e-16)]
SLSQP = {"acc": 1e-15, "maxiter": 10_000, "trim_mode": "off"}
GAPS = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12)

#: What a user would call, in order of preference, and the settings to try beyond the defaults.
CALLS = {
    "sklearn.LinearRegression": [{"tol": 1e-15}],
    "sklearn.Ridge": [{"tol": 1e-14}, {"solver": "svd"}, {"solver": "lsqr", "tol": 1e-14}],
    "sklearn.Lasso": DESCENT,
    "sklearn.LassoLars": [{}],
    "sklearn.ElasticNet": DESCENT,
    "sklearn.MultiTaskLasso": DESCENT,
    "sklearn.LogisticRegression": [
        NEWTON[0],
        SAGA | {"max_iter": 3000},
        *(
            LIBLINEAR | {"solver": "liblinear", "max_iter": 1000, "intercept_scaling": s}
            for s in (1e4, 1e6)
        ),
        *(SAGA | {"max_iter": count} for count in (200_000, 1_000_000)),
    ],
    "sklearn.PoissonRegressor": NEWTON,
    "sklearn.GammaRegressor": NEWTON,
    "sklearn.TweedieRegressor": NEWTON,
    "sklearn.QuantileRegressor": [{}],
    "sklearn.LinearSVC": [LIBLINEAR, LIBLINEAR | {"dual": True}],
    "sklearn.SVC": [{"tol": 1e-10, "max_iter": 100_000_000}],
    "statsmodels.OLS": SWEEPS,
    "statsmodels.WLS": SWEEPS,
    "statsmodels.Logit": [SLSQP],
    "statsmodels.Poisson": [SLSQP],
    "statsmodels.GLM": [
        {"tol": 1e-14},
        *({"opt_method": method} for method in ("trust-constr", "bfgs", "l-bfgs-b", "newton-cg")),
        SLSQP | {"method": "l1_slsqp"},
        *SWEEPS,
    ],
    "statsmodels.QuantReg": [{"p_tol": 1e-12, "max_iter": 100_000}],
    "statsmodels.MNLogit": [{}],
    "glmnet": [
        {"thresh": thresh, "maxit": 10**7, "control": {"epsnr": 1e-14, "mxitnr": 1000}}
        for thresh in (1e-22, 1e-26)
    ],
    "skglm.Lasso": SKGLM,
    "skglm.ElasticNet": SKGLM,
    "skglm.SparseLogisticRegression": SKGLM,
    "skglm.GroupLasso": SKGLM,
    "skglm.MultiTaskLasso": SKGLM,
    "skglm.LinearSVC": SKGLM,
    "skglm.GeneralizedLinearEstimator": SKGLM,
    "celer.Lasso": CELER,
    "celer.ElasticNet": CELER,
    "celer.GroupLasso": CELER,
    "celer.LogisticRegression": [*CELER, CELER[1] | {"solver": "celer"}],
    "glum.GeneralizedLinearRegressor": [
        {"gradient_tol": tol, "max_iter": 1000, **solver}
        for tol in (1e-12, 1e-15)
        for solver in ({}, {"solver": "irls-cd"}, {"solver": "lbfgs"})
    ],
    "cvxpy": [
        {"solver": "CLARABEL", "max_iter": 1000, **GAPS},
        {"solver": "CLARABEL", "max_iter": 1000, **dict.fromkeys(GAPS, 1e-16)},
        {"solver": "OSQP", "eps_abs": 1e-12, "eps_rel": 1e-12, "max_iter": 100_000},
        {"solver": "OSQP", "eps_abs": 1e-20, "eps_rel": 1e-12, "max_iter": 1_000_000},
        {"solver": "SCS", "eps_abs": 1e-12, "eps_rel": 1e-12, "max_iters": 100_000},
    ],
}
LIBRARIES = list(dict.fromkeys(call.partition(".")[0] for call in CALLS))
#: What is not given to a library. A budget would need our own solution for its λ.
WITHHELD = dict.fromkeys(
    LIBRARIES, frozenset({"l0_budget", "l1_budget", "l2_budget", "group_budget"})
)
WITHHELD["statsmodels"] |= {"sparse", "float32"}
WITHHELD["glmnet"] |= {"float32"}
WITHHELD["cvxpy"] = frozenset({"l0_budget", "float32"})


def job_for(call, case):
    """At the library's defaults. Raises NotImplementedError if it cannot state the case."""
    parameters = {} if call == "cvxpy" else to_parameters(call, case.problem)
    if call == "glmnet" and parameters["lambda"]:  # Its manual asks for a falling sequence.
        parameters["lambda"] = parameters["lambda"] * np.geomspace(100, 1, 10)
    if "datafit" in parameters:  # Numba cannot compile a class once an instance has been copied.
        parameters = {k: SimpleNamespace(make=type(x), **vars(x)) for k, x in parameters.items()}
    data = {field.name: getattr(case, field.name) for field in fields(case)}
    return SimpleNamespace(call=call, parameters=parameters, **data)


def with_settings(job, settings):
    job = copy.deepcopy(job)
    if job.form == "float32":  # Its tolerances must be within reach.
        settings = {k: max(x, 1e-6) if k.endswith("tol") else x for k, x in settings.items()}
    solver = job.parameters.get("solver")
    (vars(solver) if hasattr(solver, "make") else job.parameters).update(settings)
    return job


def is_meant_for(job):
    """skglm and celer solve sparse problems, and some solvers cannot take every penalty."""
    given, library = job.parameters, job.call.partition(".")[0]
    if library in ("skglm", "celer"):
        return bool(job.l1 or job.group or job.loss == "hinge")
    if job.call == "statsmodels.GLM":
        is_ridge, is_lasso = job.l2 and not job.l1, job.l1 and not job.l2
        rules = {"tol": not (job.l1 or job.l2), "opt_method": is_ridge, "method": is_lasso}
        return all(rules[key] for key in rules if key in given) and not (
            "zero_tol" in given and not job.l1
        )
    if library == "glum" and given.get("solver") == "lbfgs":
        return not job.l1
    return not (job.call.endswith("Lars") and (job.form == "sparse" or not job.l1))


def jobs_for(library, case, is_best):
    found = []
    for call in CALLS:
        if call.partition(".")[0] == library and not case.needs & WITHHELD[library]:
            try:
                found.append(job_for(call, case))
            except NotImplementedError:
                continue
    found = list(filter(is_meant_for, found))
    tuned = [with_settings(job, settings) for job in found for settings in CALLS[job.call]]
    return [*filter(is_meant_for, tuned), *found[:1]] if is_best else found[:1]


class OutOfTime(NotImplementedError):
    """`validate` counts it as skipped."""


def _interrupt(*_):
    raise OutOfTime("a fit ran out of time")


def timed_fit(job):
    signal.signal(signal.SIGPROF, _interrupt)
    compiling = 60 if job.call.startswith("skglm") else 0
    signal.setitimer(signal.ITIMER_PROF, SECONDS + compiling)
    try:
        return libraries.fit(job)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def attempt(library, case, is_best):
    """A job and its result: the first to pass or run out of time, or else the best, if any."""
    tried = []
    for job in jobs_for(library, case, is_best):
        card = cr.validate(lambda _, job=job: timed_fit(job), cases=[case], diagnose=False)
        tried.append((job, card.results[0]))
        if card.passed or isinstance(card.results[0].error, OutOfTime):
            return tried[-1]
    return max(tried, key=lambda pair: (digits(pair[1]), pair[1].status), default=None)


def digits(result):
    return 0.0 if result.report is None else result.report.digits


def reproduced(failures, file):
    """What reproduce.py says of each."""
    for job, result in failures:
        report, truth = result.report, result.case.solution
        coef, b = (
            (truth.coef, truth.intercept)
            if report is None
            else (report.true_coef, report.true_intercept)
        )
        job.better = np.atleast_2d(coef), np.ravel(b)
    file.write_bytes(pickle.dumps([job for job, _ in failures]))
    command = [sys.executable, Path(__file__).with_name("reproduce.py"), file]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


def row(library, is_best, file):
    cases = tqdm(suite(supports="all"), file.stem, leave=False, disable=None)
    attempts = list(filter(None, (attempt(library, case, is_best) for case in cases)))
    ran, cells = [result for _, result in attempts if result.status != "skipped"], []
    for column in ("ordinary", "hard", "degenerate", "wider"):
        own = [r for r in ran if (r.case.tier if r.case in suite() else "wider") == column]
        passed = sum(result.status == "pass" for result in own)
        cells.append(f"{passed}/{len(own)} ({statistics.median(map(digits, own)):.1f})")
    failures = [pair for pair in attempts if pair[1].status in ("fail", "error")]
    lines = reproduced(failures, file)
    notes = [f"{x} ({digits(r):.1f} digits)" for x, (_, r) in zip(lines, failures, strict=True)]
    notes += [f"{r.case.name}: {r.cause}" for _, r in attempts if r.status == "skipped"]
    file.with_suffix(".txt").write_text("".join(f"{note}\n" for note in notes))
    count = sum("NOT REPRODUCED" not in line for line in lines)
    return [*cells, str(len(attempts) - len(ran)), f"{count}/{len(failures)}"]


def version(library):
    if library == "glmnet":
        return call_r.version(library)
    try:
        return importlib.metadata.version("scikit-learn" if library == "sklearn" else library)
    except importlib.metadata.PackageNotFoundError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help=", ".join(LIBRARIES))
    parser.add_argument(
        "--failures", metavar="FOLDER", help="keep a list and a pickle of them here"
    )
    args = parser.parse_args()
    for unknown in set(args.libraries) - set(LIBRARIES):
        parser.error(f"there is no library {unknown!r}")
    print("| library | settings | ordinary | hard | degenerate | wider | unfinished | reproduced |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(args.failures or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for library in args.libraries or LIBRARIES:
            for settings in ("default", "best") if (installed := version(library)) else ():
                cells = row(library, settings == "best", folder / f"{library}-{settings}.pickle")
                print(f"| {' | '.join([f'{library} {installed}', settings, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
