"""Solve many seeded problems, and hold each result against the naive oracle in tests/.

    python examples/sweep/sweep.py                      # problems 0 to 3079
    python examples/sweep/sweep.py --first 525 --count 1

Each problem that does not end exact or in a proved refusal is printed whole. The exit status is 0
if none is wrong or crashes, and at least 99.5% are proved and confirmed.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from properties.generate import DATA, FAMILIES, FORMS, LOSSES, family_of, numbered
from properties.judge import PROVED, Verdict, judge, outcome_of

TARGET = 0.995
KINDS = (*PROVED, "bounded", "not certified", "unchecked", "crashed", "wrong")


def attempt(number: int, time_limit: float) -> tuple[Verdict, float]:
    """The verdict on one problem, and the CPU seconds that cvxreg took."""
    case = numbered(number)
    start = time.process_time()
    try:
        outcome = outcome_of(case, time_limit=time_limit)
    except Exception as error:  # Any other exception is a bug, to be counted with the rest.
        outcome = Verdict("crashed", repr(error))
    seconds = time.process_time() - start
    verdict = outcome if isinstance(outcome, Verdict) else judge(case, outcome)
    if verdict.kind not in PROVED:
        tqdm.write(f"{number} {family_of(number)} {verdict.kind}: {verdict.detail}\n    {case}")
    return verdict, seconds


def print_table(verdicts: dict[int, Verdict]) -> None:
    print(f"{'':18}{'problems':>8}", *KINDS, sep="  ")
    for group in (*LOSSES, *DATA, *FORMS, "all"):
        counts = Counter(v.kind for k, v in verdicts.items() if group in (*family_of(k), "all"))
        if counts:
            cells = (f"{counts[kind]:{len(kind)}}" for kind in KINDS)
            print(f"{group:18}{counts.total():8}", *cells, sep="  ")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem")
    parser.add_argument("--count", type=int, default=20 * len(FAMILIES), help="how many to solve")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each solve")
    options = parser.parse_args()
    if options.count < 1 or not options.time_limit > 0:
        parser.error("--count and --time-limit must be positive")

    numbers = range(options.first, options.first + options.count)
    results = {k: attempt(k, options.time_limit) for k in tqdm(numbers, disable=None, leave=False)}
    verdicts = {number: verdict for number, (verdict, _) in results.items()}
    print_table(verdicts)

    proved = [verdict for verdict in verdicts.values() if verdict.kind in PROVED]
    rate = len(proved) / len(verdicts)
    print(f"\nExact or a proved refusal: {len(proved)} of {len(verdicts)}, {rate:.2%}")
    for detail, count in Counter(v.detail for v in proved if v.detail).most_common():
        print(f"  {detail}: {count}")
    times = sorted(seconds for _, seconds in results.values())
    print(f"CPU time of a solve: median {times[len(times) // 2]:.3f} s, longest {times[-1]:.1f} s")
    faulty = any(verdict.kind in ("wrong", "crashed") for verdict in verdicts.values())
    return int(faulty or rate < TARGET)


if __name__ == "__main__":
    sys.exit(main())
