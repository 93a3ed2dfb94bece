"""Plant one-line bugs in the checker, one at a time, and see that each fails a test.

    python examples/sweep/mutations.py              # all of them
    python examples/sweep/mutations.py norm.py      # those in one file

Each bug would let the checker claim too much. They are planted in a temporary copy of the tree. The
exit status is 0 if the tests pass as they are, and fail with each bug.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = "tests/core/test_check.py"

#: For each file: a piece of one line, and what takes its place.
BUGS = {
    "proof/check.py": [
        ("len(stage.multipliers) != len(form.constraints) + k", "False"),
        ("k and distances[-1] and not _contains(stage, stages[k - 1])", "False"),
        ("None if k + 1 == len(stages) else k", "k"),
        ("None if k + 1 == len(stages) else k", "None if k + 1 == len(stages) else 0"),
        ("if stages[-1].shift is None:", "if False:"),
        ("bound.gap == 0 and ", ""),
        (" and (bound.gradient == 0).all()", ""),
        (" and not any(earlier)", ""),
        ("if earlier or not is_exact:", "if not is_exact:"),
        ("bound.gap + allowance", "bound.gap"),
        ("ZERO if is_exact else stage.radius", "ZERO"),
        ("moved & directions.keys() != {own}", "own not in moved"),
        ("moved & directions.keys() != {own}", "moved & directions.keys() > {own}"),
        ("not moved <= set(range(form.size))", "False"),
        ("value_within(each, point, radius) < 0", "value_at(each, point) < 0"),
        ("(form.cost, *binding)", "binding"),
        (" * block.factors", ""),
        ("shares[radicand] +=", "shares[ZERO] +="),
        ("nearest_float(centre - distance)", "nearest_float(centre)"),
        ("nearest_float(centre + distance)", "nearest_float(centre)"),
        (" or math.isinf(low)", ""),
        ("value - bound.gap - length", "value - length"),
        (" - length(bound.gradient) * distance", ""),
        ("True if not distance and stage.shift", "True if stage.shift"),
        (" and stage.shift is not None else None", " else None"),
        ("if moved & form.counted():", "if moved:"),
        ("value_within(function, points[0], distance) < 0", "value_at(function, points[0]) < 0"),
        ("return is_within_walls and ", "return "),
        ("form.constraints[:k] + form.constraints[k + 1 :]", "form.constraints[:k]"),
        ('low, high = arb(0), arb("inf")', "low, high = arb(0), arb(9)"),
    ],
    "proof/inequality.py": [
        ("self.gap += part.gap * factor", "self.gap += part.gap"),
        ("+= part.gradient * factor", "+= part.gradient"),
        ("np.searchsorted(variables, block.variables).tolist()", "range(len(block.variables))"),
        ("slack = part.gap - value", "slack = part.gap + value"),
        ("slack * fmpq(3, 2)", "slack"),
        ("(part.curvature + across) / 2", "part.curvature + across"),
        ("not stage.radius > 0 or ", ""),
        ("multiplier < 0 for", "False for"),
        (
            "not (value := value_at(function, point)) <= 0",
            "(value := value_at(function, point)) > 0",
        ),
        ("-= shift", "-= 0"),
        ("= bound.gradient[index]", "= bound.gradient[index] / 2"),
        ("shift * radius * radius", "shift * radius"),
        ("- 2 * bound.gap", "- bound.gap"),
    ],
    "program/formula.py": [
        ("self.rows.lengths * arb(self.radius)", "self.rows.lengths * arb(self.radius) / 2"),
        ("self.curvature(near.values)", "self.curvature(as_balls(near.centre))"),
        ("if rates.any():", "if False:"),
    ],
    "program/atoms/piecewise.py": [
        ("self.q < 0 or ", ""),
        ("self == WALL and not (m <= 0).all()", "False"),
        ("(self._clipped(y) != y).any()", "(self._clipped(y) < y).any()"),
        ("(self._clipped(y) != y).any()", "(self._clipped(y) > y).any()"),
        ("abs(e) + near.reach", "near.reach"),
        ("lesser(kappa, limit)", "greater(kappa, limit)"),
        (" + kappa * (e * e / 2)", ""),
        ("w * kappa / 2", "w * kappa"),
        ("rates == 0, near.values", "rates == 0, near.centre"),
        ("values - end * self.q", "values"),
    ],
    "program/atoms/norm.py": [
        ("arb(size + length(near.reach))", "arb(length(near.reach))"),
        ("gram - np.outer(along, along)", "gram"),
        ("dot(slopes, slopes) > 1", "False"),
        ("(1 - length(slopes)) / far", "1 / far"),
        (" + kappa * dot(m, m)", ""),
    ],
    "program/atoms/logistic.py": [("2 + odds + 1 / odds", "1 + odds + 1 / odds")],
    "program/atoms/log_sum_exp.py": [
        ("w * shares * rest", "w * shares"),
        ("self.probabilities(near.values)", "self.probabilities(as_balls(near.centre))"),
    ],
    "program/atoms/quad_form.py": [
        ("matrix != matrix.transpose() or ", ""),
        (" or not is_semidefinite(matrix)", ""),
        ("self.times(rows) * (2 * w[0])", "self.times(rows) * 2"),
        ("self.times(rates).any()", "False"),
    ],
    "arithmetic/affine.py": [
        ("(unit / denominator) + error", "(unit / denominator)"),
        (
            "inflate(abs(self.matrix.scaled) @ scales, len(scales))",
            "abs(self.matrix.scaled) @ scales",
        ),
        ("abs(self.matrix.scaled) @ scales", "abs(self.matrix.scaled @ scales)"),
        ("arb(weight).lower()", "arb(weight).mid()"),
        ("mantissa >> spare", "-(-mantissa >> spare)"),
    ],
    "arithmetic/balls.py": [
        ("arb(first).max(second)", "second"),
        ("(value.p * value.q).is_square()", "value.p.is_square()"),
    ],
    "arithmetic/definite.py": [
        ("bool(matrix[0, 0] > 0)", "not matrix[0, 0] < 0"),
        ("_definite_in_balls(first) and ", ""),
        ("last - across.transpose()", "last + across.transpose()"),
        ("Intervals(middle, radius)) > 0", "Intervals(middle, 0 * radius)) > 0"),
    ],
}


def first_failure(tree: Path) -> str | None:
    """The name of a test that fails in this tree. An error in starting the tests is not one."""
    command = [sys.executable, "-B", "-m", "pytest", TESTS, "-xq", "--tb=no", "-pno:cacheprovider"]
    environment = os.environ | {"PYTHONPATH": str(tree), "COLUMNS": "500"}
    run = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True)
    if failed := re.search(r"^FAILED \S+?::(.*?)( - .*)?$", run.stdout, re.MULTILINE):
        return failed[1]
    if run.returncode:
        sys.exit(f"The tests did not run:\n{run.stdout}{run.stderr}")
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", default="", help="the end of a file's path")
    ending = parser.parse_args().file
    bugs = [(name, *bug) for name, each in BUGS.items() if name.endswith(ending) for bug in each]
    if not bugs:
        parser.error(f"the files are {', '.join(BUGS)}")
    for name, right, _ in bugs:
        if (ROOT / "cvxreg" / name).read_text(encoding="utf-8").count(right) != 1:
            sys.exit(f"{name} does not hold `{right}` exactly once. Bring BUGS up to date.")

    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        for part in ("cvxreg", "tests"):
            shutil.copytree(ROOT / part, tree / part)
        shutil.copy(ROOT / "pyproject.toml", tree)
        if failure := first_failure(tree):
            sys.exit(f"{failure} fails with no bug planted.")
        for name, right, wrong in bugs:
            path = tree / "cvxreg" / name
            source = path.read_text(encoding="utf-8")
            path.write_text(source.replace(right, wrong), encoding="utf-8")
            failure = first_failure(tree)
            path.write_text(source, encoding="utf-8")
            caught += failure is not None
            print(f"{name}: `{right}` to `{wrong}`\n    {failure or 'NO TEST FAILS'}", flush=True)
    print(f"\n{caught} of {len(bugs)} planted bugs fail a test.")
    return int(caught < len(bugs))


if __name__ == "__main__":
    sys.exit(main())
