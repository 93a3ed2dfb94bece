"""Fit the real data sets in scikit-learn and statsmodels, and compare with Clarabel's objective.

    python examples/sweep/real.py                       # every fit
    python examples/sweep/real.py --every 7 --first 3   # a seventh of them
    python examples/sweep/real.py iris/raw/hinge/l1-budget 'fair/*/median/*'

A fit is named data/scaling/loss/form. Each is printed if it is slow, or does not end exact or in a
proved refusal. The exit status is 0 if none crashes or has an objective above Clarabel's, and at
least 99% are proved in time.
"""

import argparse
import sys
import time
import warnings
from fnmatch import fnmatchcase
from typing import Any

import cvxpy as cp
import numpy as np
import real_data
from sweep import PROVED, Verdict, summarize
from tqdm import tqdm

import cvxreg as cr

TARGET = 0.99
#: Clarabel's objective is evaluated in floats, so it is known to about this relative error.
TOLERANCE = 1e-9


def clarabel_objective(problem: cr.Problem, time_limit: float) -> float | None:
    """At Clarabel's point, moved into the constraints. None if it gives no point."""
    stated = problem.to_cvxpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An inaccurate point bounds the minimum too.
        try:
            stated.solve(solver="CLARABEL", time_limit=time_limit)
        except cp.SolverError:
            return None
        coef = stated.var_dict["coef"]
        if coef.value is None:
            return None
        if any(isinstance(each, cr.Bounds) for each in problem.constraints):
            coef.value = np.maximum(coef.value, 0)
        shrink = 2.0**-50
        while any(np.max(each.violation()) > 0 for each in stated.constraints) and shrink <= 1:
            coef.value, shrink = coef.value * (1 - shrink), 2 * shrink
        value = float(stated.objective.value)
    return value if np.isfinite(value) else None


def judge(problem: cr.Problem, outcome: Any, time_limit: float) -> Verdict:
    if isinstance(outcome, cr.NotCertifiedError):
        return Verdict("not certified", str(outcome))
    if isinstance(outcome, cr.InfeasibleError):
        return Verdict("wrong", "it is called infeasible, but zero is feasible")
    if isinstance(outcome, cr.NoMinimizerError):
        return Verdict("proved refusal")
    if (theirs := clarabel_objective(problem, time_limit)) is None:
        return Verdict(outcome.status, "Clarabel gives no point to compare")
    if outcome.objective > theirs + TOLERANCE * max(abs(theirs), 1):
        return Verdict(
            "wrong", f"the objective is {outcome.objective!r}, and Clarabel's {theirs!r}"
        )
    return Verdict(outcome.status)


def attempt(fit: real_data.Fit, time_limit: float, slow: float) -> tuple[Verdict, float]:
    """The verdict on one fit, and the CPU seconds that cvxreg took."""
    real_data.table(fit.data)
    start, outcome = time.process_time(), None
    try:
        problem = fit.problem()
        outcome = problem.solve(time_limit=time_limit)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        outcome = error
    except Exception as error:  # Any other exception is a bug, to be counted with the rest.
        verdict = Verdict("crashed", repr(error))
    seconds = time.process_time() - start
    if outcome is not None:
        verdict = judge(problem, outcome, time_limit)
    if verdict.kind in PROVED and seconds > time_limit:
        verdict = Verdict("not certified", "it was proved after the time limit")
    if verdict.kind not in PROVED or seconds > slow:
        tqdm.write(f"{fit.name} {seconds:.1f} s {verdict.kind} {verdict.detail}".rstrip())
    return verdict, seconds


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="the fits to run; * matches anything")
    parser.add_argument("--first", type=int, default=0, help="how many of them to skip")
    parser.add_argument("--every", type=int, default=1, metavar="K", help="run every Kth")
    parser.add_argument("--time-limit", type=float, default=15, help="seconds for each solve")
    parser.add_argument("--slow", type=float, default=5, help="print any fit that takes longer")
    options = parser.parse_args(arguments)
    if options.first < 0 or options.every < 1 or not options.time_limit > 0:
        parser.error("--every and --time-limit must be positive, and --first must not be negative")

    chosen: dict[real_data.Fit, None] = {}
    for pattern in options.names or ["*"]:
        if not (found := [fit for fit in real_data.fits() if fnmatchcase(fit.name, pattern)]):
            parser.error(f"no fit is named {pattern}; a name is like iris/raw/hinge/l1-budget")
        chosen |= dict.fromkeys(found)
    if not (fits := list(chosen)[options.first :: options.every]):
        parser.error(f"--first skips all {len(chosen)} fits")
    results = [
        attempt(fit, options.time_limit, options.slow)
        for fit in tqdm(fits, disable=None, leave=False)
    ]
    losses = dict.fromkeys(loss for each in real_data.LOSSES.values() for loss in each)
    return summarize((*real_data.SCALINGS, *losses, *real_data.FORMS), fits, results, TARGET)


if __name__ == "__main__":
    sys.exit(main())
