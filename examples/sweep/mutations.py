"""Plant one-line bugs in the checkers, one at a time, and see that each fails a test.

    python examples/sweep/mutations.py              # all of them
    python examples/sweep/mutations.py centre.py    # those in one file

Each bug would let a checker claim too much. They are planted in a temporary copy of the tree. The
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
REFEREE = "../examples/referee.py"
#: The files whose bugs are for other tests to find.
OTHER_TESTS = {
    "arithmetic/double_products.py": "tests/core/test_doubles.py",
    "arithmetic/gram.py": "tests/core/test_gram.py",
    "arithmetic/kept_products.py": "tests/core/test_affine.py",
    "arithmetic/rank.py": "tests/core/test_affine.py",
    "proof/batch.py": "tests/core/test_batches.py",
    "proof/subsets/bounds.py": "tests/core/test_margins.py",
    REFEREE: "tests/integration/test_proof_file.py::test_parking_at_a_kink_needs_each_condition",
}

#: For each file: a piece of one line, and what takes its place.
BUGS = {
    "arithmetic/rank.py": [(" and _follow(table, self.pivots):", ":")],
    "proof/certificate.py": [("read_only(np.array(values))", "values")],
    "proof/shapes.py": [
        ("FREE, BALANCED)", "FREE, 9)"),
        ("(form.functions,), LOOSE, BASIS)", "(form.functions,), LOOSE, 9)"),
        ("type(x) is fmpq or", "type(x) is not arb or"),
        ("if not (stage.multipliers >= 0).all():", "if False:"),
    ],
    "proof/neighbourhood.py": [
        ("self.formula.sides(self.outer)", "self.formula.sides(self.at_point)"),
        ("values * self.multipliers[owners]", "values"),
        ("self.stage.radii[index] - self.stage.unit", "-self.stage.unit"),
    ],
    "proof/centre.py": [
        ("if not self.blur < 0.25:", "if False:"),
        ("if not self._are_zero(rows, rows.is_tight & ~is_free):", "if False:"),
        ("solutions.rank > rank", "False"),
        (" or sign(value) != 0", ""),
        ("rows.whole_runs(rows.have(self.is_free))", "rows.have(self.is_free)"),
        ("self.near.states[rows.block.owners] == TIGHT", "False"),
    ],
    "proof/inequality.py": [
        ("if not (excesses <= 0).all():", "if False:"),
        ("self._slacks - excesses", "self._slacks"),
        ("m = rows.outer if", "m = rows.at_point if"),
        ("0), across)", "0))"),
        ("repeated(room / far, length)", "repeated(1 / far, length)"),
        ("(2 * self.gap / sigma).sqrt()", "0"),
        ("2 * slope / sigma", "slope / sigma / 64"),
        ("distance + self.centre.blur", "distance"),
        ("not (room >= 0).all()", "False"),
    ],
    "proof/reach.py": [("gamma(length) * np.abs(own.middle)", "0")],
    "proof/curvature.py": [
        ("gamma(len(weights)) * gram.trace()", "0"),
        ("own.radius + 2.0**-200", "2.0**-200"),
        ("own * reach.scales[kept] ** 2", "own * 0"),
    ],
    "proof/spectrum.py": [
        ("theta * definite", "definite"),
        (" - inflate(own.radius)", ""),
        ("0.5 / inflate(root @ root", "64 / inflate(root @ root"),
    ],
    "proof/batch.py": [
        ("middles(points + 0)", "points"),
        ("np.sqrt(2 * gaps /", "np.sqrt(0 * gaps /"),
        ("sigma / weights[block]", "sigma / weights[block] / 10**4"),
        ("is_alone | (Field", "True | (Field"),
    ],
    "proof/multipliers.py": [
        ("room > 0", "room >= 0"),
        ("(near.counts | binding)", "near.counts"),
        ("self._widen(near.kind.number(change))", "pass"),
        ("cancelling or centre.has_dependents()", "cancelling"),
        ("cancelling or centre.has_dependents()", "centre.has_dependents()"),
        ("arb(length).rsqrt()", "1"),
        ("capacity > abs(gradient)", "capacity >= abs(gradient)"),
    ],
    "proof/null_directions.py": [
        (" | (is_open & ~(m == 0))", ""),
        ("sums[k].add(rows, index, slopes[index])", "pass"),
        ("formula.is_even and len(", "len("),
        ("~(near.exact_rows(block, index, ~chosen | balanced) == 0)", "False"),
        ("[*table[i], levels[i]]", "[*table[i]]"),
        ("sums[place, key].add(rows, index, signs)", "pass"),
        ("fmpq(formula.tilt or 0)", "ZERO"),
    ],
    "proof/roots.py": [(".rank > Span(basis, width).rank", ".rank < 0")],
    "proof/affine_sets.py": [
        ("gradient.add(rows, index, slopes)", "pass"),
        ("(directions[:, self._used[:j].sum()] != 0).any()", "False"),
    ],
    "proof/placement.py": [
        ("self._cancel(stays, stays)", "True"),
        ("self._cancel(stays, is_balanced)", "self._cancel(stays, stays)"),
        ("self.is_exact or stays.any()", "self.is_exact"),
        ("if not rows.of_runs(room <= 0)[is_weak].all():", "if False:"),
        ("return fixed.has_null_directions(int(is_parked.sum()))", "return True"),
        (" and rows.formula == block.formula", ""),
        ("if (self.binding & ~near.is_cost & (near.states == LOOSE)).any():", "if False:"),
    ],
    "proof/optimal_set.py": [
        ("walls += _on_pieces(rows, sides)", "pass"),
        ("walls.append(Block.of(AT_LEAST_ZERO, block.variables, along))", "pass"),
        ("*walls, *others", "*walls"),
        ("_has_exact_slopes(found) if", "True if"),
        ("formula.has_kink or formula.is_conic or formula.pieces", "formula.pieces"),
        (" or formula.pieces", ""),
        ("near.counts, forces.are_positive,", "near.counts, True,"),
        ("are_zero(forces.multipliers)", "True"),
        ("(slopes < slope) | (slopes > slope)", "True"),
        ("for vector in span.null_vectors", "for vector in ()"),
        ("rows.less(rows.at(found.near.exact_point(index)))", "rows"),
    ],
    "proof/directions.py": [
        ("max(signs) > 0 or ", ""),
        ("_sign(levels) >= 0", "_sign(levels) > 0"),
        (" or (rise == 0 and is_curved[k])", ""),
    ],
    "arithmetic/doubles.py": [("np.nextafter(self.high, 0)", "np.nextafter(self.high, np.inf)")],
    "arithmetic/double_products.py": [
        (" + len(matrix) * across.errors.sum()", ""),
        ("len(m), width, own)", "1, width, own)"),
        ("gamma(len(a)) * len(a) * 2.0**-63", "0"),
    ],
    "arithmetic/gram.py": [
        ("(first + second) @ self._floats, error)", "(first + second) @ self._floats, 0 * error)"),
        ("terms.radius + change", "terms.radius"),
        ("self._widened(nothing, moves)", "nothing"),
    ],
    "arithmetic/kept_products.py": [(" + abs(values.high - last)", "")],
    "proof/check.py": [
        ("(COST, *goal.ignored)", "(COST,)"),
        (' and kind != "excess":', ":"),
        ("return last.are_all_near or self", "return True or self"),
        ("excess not in (0, -side)", "False"),
    ],
    "arithmetic/rounding.py": [("math.nextafter(guess, 0)", "math.nextafter(guess, 2 * guess)")],
    "proof/subsets/bounds.py": [("(gamma(loss.rows) + 2 * gamma(size))", "0")],
    REFEREE: [
        ("self.null_directions(stays) is not None", "True"),
        ("moved = self.null_directions(self.balanced)", "moved = []"),
        ("if not (self.optimal and all(", "if self.optimal and not (all("),
        ("x > 0 or x == 0 for", "True for"),
        ("h == SQUARE for", "True for"),
    ],
}


def first_failure(tree: Path, tests: str) -> str | None:
    """The name of a test that fails in this tree. An error in starting the tests is not one."""
    command = [sys.executable, "-B", "-m", "pytest", tests, "-xq", "--tb=no", "-pno:cacheprovider"]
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
        for part in ("cvxreg", "examples", "tests"):
            shutil.copytree(ROOT / part, tree / part)
        shutil.copy(ROOT / "pyproject.toml", tree)
        for tests in {OTHER_TESTS.get(name, TESTS) for name, _, _ in bugs}:
            if failure := first_failure(tree, tests):
                sys.exit(f"{failure} fails with no bug planted.")
        for name, right, wrong in bugs:
            path = tree / "cvxreg" / name
            source = path.read_text(encoding="utf-8")
            path.write_text(source.replace(right, wrong), encoding="utf-8")
            failure = first_failure(tree, OTHER_TESTS.get(name, TESTS))
            path.write_text(source, encoding="utf-8")
            caught += failure is not None
            print(f"{name}: `{right}` to `{wrong}`\n    {failure or 'NO TEST FAILS'}", flush=True)
    print(f"\n{caught} of {len(bugs)} planted bugs fail a test.")
    return int(caught < len(bugs))


if __name__ == "__main__":
    sys.exit(main())
