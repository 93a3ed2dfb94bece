"""Pass the problems of CVXPY's own test suite to `cvxreg.solve`, and compare with Clarabel.

    python examples/sweep/cvxpy_suite.py FOLDER [--sample N] [--seconds S]

If the folder is empty, this first runs the suite that is installed with CVXPY, which takes some
minutes, and pickles each distinct problem that a test solves. It exits with 1 if any problem
crashes, or gets an answer that Clarabel contradicts.
"""

import argparse
import hashlib
import pickle
import random
import re
import sys
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.lin_ops import lin_utils

import cvxreg as cr

MOST_BYTES = 2_000_000
#: A refusal is of the first kind whose pattern its message holds. Any other is a fault.
KINDS = {
    "not DCP": r"not DCP",
    "integer variables": r"declared (boolean|integer)|FiniteSet",
    "complex numbers": r"complex|declared (imag|hermitian)|prove imag",
    "semidefinite cones": r"declared [PN]SD|PSD constraint|RelEntrConeQuad|prove (lambda_|log_det"
    r"|normnuc|sigma_max|matrixfrac|tr_inv|von_neumann|quantum_)",
    "other cones": r"(ExpCone|PowCone\w+|RSOC) constraint",
    "atoms that hold a problem": r"prove (perspective|suppfunc|partialproblem)",
    "no variable": r"has no variable",
    "a number that is missing or not finite": r"has no value|NaN or inf|outside its domain|by zero",
    "a matrix that is not exactly semidefinite": r"not semidefinite|not convex: taken exactly",
    "an atom that is not convex, of a constant": r"prove (floor|ceil|not|and|or|xor|sign|prod)\b",
}
FAULTS = ("crashed", "disagrees", "refused for no stated kind")


class Catcher:
    """A pytest plugin. It keeps a problem as it is just before a test solves it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.solve = folder, cp.Problem.solve

    def pytest_sessionstart(self) -> None:
        def solve(problem: cp.Problem, *args: Any, **options: Any) -> Any:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                self.keep(problem)
            return self.solve(problem, *args, **options)

        cp.Problem.solve = solve

    def pytest_sessionfinish(self) -> None:
        cp.Problem.solve = self.solve

    def keep(self, problem: cp.Problem) -> None:
        """Problems that differ just in the names of their leaves count as one."""
        leaves = [(v.shape, v.attributes) for v in problem.variables()]
        text = f"{problem}{leaves}{[each.value for each in problem.parameters()]}"
        name = hashlib.sha256(re.sub(r"(var|param)\d+", r"\1", text).encode()).hexdigest()[:12]
        if len(data := pickle.dumps((problem.objective, problem.constraints))) <= MOST_BYTES:
            (self.folder / f"{name}.pickle").write_bytes(data)


def catch(folder: Path) -> None:
    suite = Path(cp.__file__).parent / "tests"
    options = ["-q", "--tb=no", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    pytest.main([str(suite), "--rootdir", str(suite), *options], plugins=[Catcher(folder)])


def outcome(problem: cp.Problem, seconds: float) -> tuple[str, str]:
    """What became of it, and any detail."""
    sense = -1 if isinstance(problem.objective, cp.Maximize) else 1
    try:
        result = cr.solve(problem, time_limit=seconds)
        found, value = result.status, result.objective
    except cr.InputError as error:
        kinds = (kind for kind, pattern in KINDS.items() if re.search(pattern, str(error)))
        kind = next(kinds, None)
        return (f"refused: {kind}", "") if kind else (FAULTS[2], str(error))
    except cr.NotCertifiedError as error:
        return "not proved", str(error)
    except cr.InfeasibleError:
        found, value = "infeasible", sense * np.inf
    except cr.NoMinimizerError as error:
        found, value = "no minimizer", -sense * np.inf if "unbounded" in str(error) else None
    except Exception as error:
        return FAULTS[0], repr(error)

    with suppress(Exception):
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
        # The solver's own value is used, since its point may be just outside a domain.
        if value is not None and problem.status in (cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED):
            theirs = problem.solution.opt_val
            if not np.isclose(theirs, value, rtol=1e-6, atol=1e-6):
                return FAULTS[1], f"{found} at {value}, and Clarabel has {theirs}"
            return f"{found}, as Clarabel confirms", ""
    return f"{found}, with no verdict from Clarabel", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the pickles; trust it as you would code")
    parser.add_argument("--sample", type=int, help="judge just so many, chosen at random")
    parser.add_argument("--seconds", type=float, default=10, help="the time limit for each")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if not any(args.folder.glob("*.pickle")):
        catch(args.folder)
    files, counts = sorted(args.folder.glob("*.pickle")), Counter[str]()
    lin_utils.ID_COUNTER.count += 10**9  # New leaves must not get the ids of pickled ones.
    warnings.simplefilter("ignore")
    for file in random.Random(0).sample(files, len(files))[: args.sample]:
        found, detail = outcome(cp.Problem(*pickle.loads(file.read_bytes())), args.seconds)
        counts[found] += 1
        if detail:
            print(f"{file.stem} {found}: {detail:.200}", flush=True)
    print(f"{counts.total()} of {len(files)} problems")
    print("\n".join(f"{count:6} {found}" for found, count in counts.most_common()))
    return int(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
