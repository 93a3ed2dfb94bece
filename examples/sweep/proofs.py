"""Export the proofs of the sweeps' convex problems, and try both checkers on them.

    python examples/sweep/proofs.py                     # 50 problems from each sweep
    python examples/sweep/proofs.py --sweep atoms --first 25 --count 1

`verify` and examples/referee.py must accept each proof, and its answer must be the oracle's. Both
must reject it once an entry is moved by one float, and still when the certificate is corrupted to
suit that wrong answer. The exit status is 0 if they do. An export that runs out of time is listed,
and is no fault.
"""

import argparse
import copy
import json
import math
import random
import shelve
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq
from tqdm import tqdm

import cvxreg as cr

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import referee
from properties import domains, family, judge, spell
from sweep import posed

NAMES = "scales", "family", "atoms", "domains"
FAULTS = (
    "crashed",
    "not exported",
    "not the oracle's answer",
    "rejected by verify",
    "rejected by the referee",
    "accepted with an entry moved",
    "accepted with a corrupted certificate",
)
ROWS = "proof exported", "out of time", "L0, or no exact answer", "forgeries", *FAULTS


def stated(name: str, case: Any, expected: Any) -> tuple[Any, list[float] | None]:
    """The problem, and the oracle's floats in the order of a proof file."""
    solved = expected is not None and expected.outcome == "solved"
    truth = [float(x) for x in expected.point] if solved else None
    if name in ("atoms", "domains"):
        problem, variables, _ = (spell if name == "atoms" else domains).spelled(case)
        if truth is not None:
            entries = iter(truth)
            values = {v.id: [next(entries) for _ in range(v.size)] for v in variables}
            truth = [x for v in problem.variables() for x in values[v.id]]
        return problem, truth
    problem = judge.problem_of(case) if name == "scales" else family.problem_of(case)
    layout = problem.loss.layout
    if truth is not None and name == "family":
        count = layout.n_coefficients
        truth[:count] = np.reshape(truth[:count], (-1, layout.n_rows)).T.ravel().tolist()
    return problem, truth and truth[: layout.size]


def verify_accepts(file: Path) -> bool:
    try:
        return cr.verify(file).passed
    except cr.InputError:
        return False


def referee_accepts(file: Path) -> bool:
    try:
        return bool(referee.referee(file.read_bytes()))
    except referee.Refused:
        return False


exact = referee.Reader(0, 0, referee.MOST_BITS).number


def forgeries(document: dict, rng: random.Random) -> Iterator[tuple[str, dict]]:
    """Files with a wrong entry, each with the fault that it would be to accept it."""
    answered = sorted(j for listed in document["program"]["tie_breaks"] for j in listed)
    k = rng.randrange(len(answered))
    right = document["answer"][k]
    wrong = math.nextafter(right, rng.choice([-math.inf, math.inf]))
    moved = copy.deepcopy(document)
    moved["answer"][k] = wrong
    yield "accepted with an entry moved", moved

    # The point goes just past the rounding boundary, where the wrong answer is nearest to true.
    step, j = exact(wrong) - exact(right), answered[k]
    moved = copy.deepcopy(moved)
    for stage in moved["stages"]:
        stage["point"][j] = str(exact(right) + step * fmpq(33, 64))
        stage["field"] = stage["field"].replace("doubles", "balls")
    yield "accepted with a corrupted certificate", moved
    for _ in range(4):
        forged = copy.deepcopy(moved)
        for _ in range(rng.randint(1, 3)):
            corrupt(forged["stages"], j, rng)
        yield "accepted with a corrupted certificate", forged


def corrupt(stages: list[dict], variable: int, rng: random.Random) -> None:
    """Make one change of a kind that might hide the wrong variable's slope."""
    stage, shift = rng.choice(stages), rng.randint(-80, 80)
    factor = rng.choice([0, -1, 2, fmpq(1, 2), fmpq(2) ** shift])

    def scaled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(scaled, value))
        return value and str(exact(value) * factor)

    def restated(text: str | None) -> str | None:
        return text and "".join(rng.choice([state, state, *"ltb"]) for state in text)

    match rng.choice(
        ["roles", "roles", "radii", "unit", "states", "stages", "slopes", "multipliers"]
    ):
        case "roles":
            roles = stage["roles"]
            stage["roles"] = roles[:variable] + rng.choice("fhpb") + roles[variable + 1 :]
        case "radii":
            stage["radii"] = [radius + shift for radius in stage["radii"]]
            stage["unit"] += 2 * shift
        case "unit":
            stage["unit"] += shift
        case "states":
            stage["states"] = list(map(restated, stage["states"]))
            stage["constraints"] = restated(stage["constraints"])
        case "stages":
            del stages[max(len(stages) - 1, 1) :]
        case member:
            stage[member] = scaled(stage[member])


def findings(problem: Any, truth: Any, file: Path, seed: int, time_limit: float) -> Iterator[str]:
    """The rows of the table that this problem counts in."""
    try:
        is_named = isinstance(problem, cr.Problem)
        solve = problem.solve if is_named else lambda **options: cr.solve(problem, **options)
        is_exact = (not is_named or problem.is_convex) and (
            solve(time_limit=time_limit).status == "exact"
        )
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError):
        is_exact = False
    if not is_exact:
        yield "L0, or no exact answer"
        return
    try:
        cr.export_proof(problem, file, time_limit=time_limit)
    except cr.NotCertifiedError as error:
        yield "out of time" if "time limit" in str(error) else f"not exported: {error}"
        return
    yield "proof exported"
    document = json.loads(file.read_text(encoding="utf-8"))
    if truth is not None and document["answer"] != truth:
        yield "not the oracle's answer"
    if not cr.verify(file, problem):
        yield "rejected by verify"
    if not referee_accepts(file):
        yield "rejected by the referee"
    for fault, forged in forgeries(document, random.Random(seed)):
        file.write_text(json.dumps(forged), encoding="utf-8")
        yield "forgeries"
        if verify_accepts(file) or referee_accepts(file):
            yield fault


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sweep", choices=NAMES, help="just this one")
    parser.add_argument("--cache", help="a file that keeps the problems and the oracle's answers")
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem")
    parser.add_argument("--count", type=int, default=50, help="how many to take from each sweep")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each export")
    options = parser.parse_args(arguments)
    if options.count < 1 or not options.time_limit > 0:
        parser.error("--count and --time-limit must be positive")

    counts = {name: Counter() for name in NAMES if options.sweep in (None, name)}
    numbers = range(options.first, options.first + options.count)
    with (
        shelve.open(options.cache) if options.cache else nullcontext({}) as cache,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name, k in tqdm([(name, k) for name in counts for k in numbers], disable=None):
            problem, truth = stated(name, *posed(name, k, cache))
            found: list[str] = []
            try:
                found += findings(problem, truth, Path(folder, "p.json"), k, options.time_limit)
            except Exception as error:  # Any other exception is a bug, to be counted with the rest.
                found.append(f"crashed: {error!r}")
            for finding in found:
                counts[name][row := finding.partition(":")[0]] += 1
                if row in (*FAULTS, "out of time"):
                    tqdm.write(f"{name} {k}: {finding}")

    print(f"{'':38}", *(f"{name:>7}" for name in counts))
    for row in ROWS:
        print(f"{row:38}", *(f"{each[row]:7}" for each in counts.values()))
    return int(any(each[fault] for each in counts.values() for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
