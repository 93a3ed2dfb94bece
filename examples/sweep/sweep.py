"""Solve many seeded problems, and hold each result against the naive oracle in tests/.

    python examples/sweep/sweep.py                      # problems 0 to 3079
    python examples/sweep/sweep.py --first 525 --count 1
    python examples/sweep/sweep.py --family             # every named loss and regularizer
    python examples/sweep/sweep.py --atoms              # CVXPY problems, by cr.solve
    python examples/sweep/sweep.py --sizes              # the same, many times side by side
    python examples/sweep/sweep.py --domains            # logarithms, entropies, powers and scales

Each problem that does not end exact or in a proved refusal is printed whole. The exit status is 0
if none is wrong or crashes, and at least 99.5% are proved and confirmed.
"""

import argparse
import shelve
import sys
import time
from collections import Counter
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import oracle
import oracle.domains
from properties import copies, domains, family, generate, generate_atoms, judge, judge_atoms
from properties.judge import PROVED, Verdict

TARGET = 0.995
KINDS = (*PROVED, "bounded", "not certified", "unchecked", "crashed", "wrong")


class Sweep(NamedTuple):
    """Where the problems come from, what solves and judges them, and the rows of the table."""

    problems: ModuleType
    outcome_of: Callable
    answer: Callable
    judge: Callable
    groups: tuple[str, ...]


SWEEPS = {
    "scales": Sweep(
        generate,
        judge.outcome_of,
        oracle.answer,
        judge.judge,
        (*generate.LOSSES, *generate.DATA, *generate.FORMS),
    ),
    "family": Sweep(
        family,
        family.outcome_of,
        oracle.model_answer,
        judge_atoms.judge,
        (*family.LOSSES, *family.FORMS),
    ),
    "atoms": Sweep(
        generate_atoms,
        judge_atoms.outcome_of,
        oracle.model_answer,
        judge_atoms.judge,
        (*generate_atoms.LOSSES, *generate_atoms.FORMS),
    ),
}
SWEEPS["domains"] = Sweep(
    domains,
    domains.outcome_of,
    oracle.domains.answer,
    domains.judge,
    (*domains.KNOWN, *domains.REGULARIZERS, *domains.ROLES),
)
SWEEPS["sizes"] = SWEEPS["atoms"]._replace(outcome_of=copies.outcome_of, judge=copies.judge)


def posed(name: str, number: int, cache: MutableMapping) -> tuple[Any, Any]:
    """A problem, and the oracle's answer if it has one."""
    if (key := f"{name} {number}") not in cache:
        case, expected = SWEEPS[name].problems.numbered(number), None
        with suppress(oracle.GaveUp):
            expected = SWEEPS[name].answer(case)
        cache[key] = case, expected
    return cache[key]


def attempt(
    sweep: Sweep, number: int, case: Any, expected: Any, time_limit: float
) -> tuple[Verdict, float]:
    """The verdict on one problem, and the CPU seconds that cvxreg took."""
    start = time.process_time()
    try:
        outcome = sweep.outcome_of(case, time_limit=time_limit)
    except Exception as error:  # Any other exception is a bug, to be counted with the rest.
        outcome = Verdict("crashed", repr(error))
    seconds = time.process_time() - start
    verdict = outcome if isinstance(outcome, Verdict) else sweep.judge(case, outcome, expected)
    if verdict.kind not in PROVED:
        kind = sweep.problems.family_of(number)
        tqdm.write(f"{number} {kind} {verdict.kind}: {verdict.detail}\n    {case}")
    return verdict, seconds


def summarize(
    groups: Sequence[str],
    families: Sequence[tuple[str, ...]],
    results: Sequence[tuple[Verdict, float]],
    target: float,
) -> int:
    """Print a row for each group, whose problems have it in their family. Give the exit status."""
    verdicts = [verdict for verdict, _ in results]
    print(f"{'':18}{'problems':>8}", *KINDS, sep="  ")
    for group in (*groups, "all"):
        pairs = zip(families, verdicts, strict=True)
        if counts := Counter(v.kind for own, v in pairs if group in (*own, "all")):
            cells = (f"{counts[kind]:{len(kind)}}" for kind in KINDS)
            print(f"{group:18}{counts.total():8}", *cells, sep="  ")

    proved = [verdict for verdict in verdicts if verdict.kind in PROVED]
    rate = len(proved) / len(verdicts)
    print(f"\nExact or a proved refusal: {len(proved)} of {len(verdicts)}, {rate:.2%}")
    for detail, count in Counter(v.detail for v in proved if v.detail).most_common():
        print(f"  {detail}: {count}")
    times = sorted(seconds for _, seconds in results)
    print(f"CPU time of a solve: median {times[len(times) // 2]:.3f} s, longest {times[-1]:.1f} s")
    faulty = any(verdict.kind in ("wrong", "crashed") for verdict in verdicts)
    return int(faulty or rate < target)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    which = parser.add_mutually_exclusive_group()
    for name, what in {
        "family": "all the named terms",
        "atoms": "cr.solve over CVXPY's atoms",
        "domains": "cr.solve over logarithms, entropies, powers and scales",
        "sizes": "as --atoms, with each problem copied to 31 to 601 variables",
    }.items():
        which.add_argument(f"--{name}", action="store_const", dest="name", const=name, help=what)
    parser.add_argument("--cache", help="a file that keeps the problems and the oracle's answers")
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem")
    parser.add_argument("--count", type=int, help="how many to solve (20 of each family)")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each solve")
    options = parser.parse_args()
    name = options.name or "scales"
    sweep = SWEEPS[name]
    if options.count is None:
        options.count = 20 * len(sweep.problems.FAMILIES)
    if options.count < 1 or not options.time_limit > 0:
        parser.error("--count and --time-limit must be positive")

    numbers = range(options.first, options.first + options.count)
    progress = tqdm(numbers, disable=None, leave=False)
    with shelve.open(options.cache) if options.cache else nullcontext({}) as cache:
        results = [attempt(sweep, k, *posed(name, k, cache), options.time_limit) for k in progress]
    families = [sweep.problems.family_of(k) for k in numbers]
    return summarize(sweep.groups, families, results, TARGET)


if __name__ == "__main__":
    sys.exit(main())
