"""Proof files: `export_proof` writes them, and `verify` and the referee each check them."""

import ast
import json
import math
import random
import subprocess
import sys
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from cvxreg.cli import main
from cvxreg.program.atoms import FORMULAS
from cvxreg.verification import proof_reading

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FIXTURE = Path(__file__).with_name("proof_version_1.json")
FIXTURE_ANSWER = [1.25, 3.5, -0.10424737964780079, 0.22722782364087213, 0.6, 1.2, 0.0]


def imported(path):
    spec = spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


referee = imported(EXAMPLES / "referee.py")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "proof.json"


@pytest.fixture
def judged(capsys):
    """What `verify` makes of a file. The referee must agree, and refuse in one line."""

    def judge(path):
        try:
            verdict = "passed" if cr.verify(path).passed else "failed"
        except cr.InputError:
            verdict = "refused"
        status, (out, err) = referee.main([str(path)]), capsys.readouterr()
        assert status == (verdict != "passed"), (verdict, err)
        assert (out, err.count("\n")) == ("", 1) if status else "Proved" in out
        return verdict

    return judge


def lasso(target=2):
    z = cp.Variable(2, name="z")
    return cp.Problem(cp.Minimize(cp.sum_squares(z - np.array([target, 0.25])) + cp.norm1(z)))


def every_atom():
    """The fixture is this problem's proof. It has a binding constraint and many minimizers."""
    z = cp.Variable(7, name="z")
    cost = cp.huber(z[1] - 4) + cp.abs(z[0] - z[1]) + cp.square(z[0]) - 3 * z[0] + 4
    cost += cp.exp(z[2]) + cp.logistic(-3 * z[2] - 2) + cp.norm2(z[2:4] - np.array([1, 2]))
    cost += cp.log_sum_exp(cp.hstack([z[0], z[2], 1]))
    cost += cp.quad_form(z[2:4], np.array([[2, 1], [1, 2]]))
    cost += cp.square(z[4] + 2 * z[5] - 3) + cp.abs(z[6]) + z[6] * 0.5
    return cp.Problem(cp.Minimize(cost), [z[0] <= 1.25, cp.sum_squares(z[2:4]) <= 0.0625])


PIECEWISE = {
    "m": (1, 1, 0),
    "m²": (None, None, 0.5),
    "|m|": (-1, 1, 0),
    "pos": (0, 1, 0),
    "≤": (0, None, 0),
    "=": (None, None, 0),
}


def block(atom, rows, levels=None, slopes=None, states=None, owner=0, scale=1):
    """With its slopes and states in a stage."""
    if isinstance(atom, str):
        atom = "piecewise", dict(zip(("lower", "upper", "q"), PIECEWISE[atom], strict=True))
    written = {
        "atom": atom[0],
        "parameters": atom[1],
        "variables": list(range(len(rows[0]))),
        "columns": None,
        "rows": rows,
        "levels": levels or [0] * len(rows),
        "owners": [owner] * len(rows) if owner else None,
        "scale": scale,
        "weights": None,
    }
    return written, slopes, states or (slopes and "l" * len(rows))


def by_hand(point, roles, *blocks, radius=0, multipliers=(), constraints=""):
    """A file of one stage, which claims that its point is the answer."""
    size = len(point)
    blocks, slopes, states = map(list, zip(*blocks, strict=True))
    program = {"size": size, "constraints": len(multipliers), "blocks": blocks}
    stage = {"goal": "cost", "owner": 0, "ignored": [], "field": "rationals", "bits": 200}
    stage |= {"unit": 2 * radius, "point": point, "roles": roles, "radii": [radius] * size}
    stage |= {"multipliers": [1, *multipliers], "constraints": "l" + constraints}
    return {
        "format": "cvxreg proof",
        "version": 1,
        "names": ["x"] * size,
        "answer": point,
        "program": program | {"tie_breaks": [list(range(size))]},
        "stages": [stage | {"blocks": None, "slopes": slopes, "states": states}],
    }


def written(file, document):
    file.write_text(json.dumps(document))
    return file


def edited(*changes):
    """The fixture, with a new value at the end of each path of keys."""
    document = json.loads(FIXTURE.read_text())
    for *path, last, value in changes:
        part = document
        for key in path:
            part = part[key]
        part[last] = value
    return document


# Exporting.


def test_a_cvxpy_problem_is_solved_and_its_file_is_checked_with_no_solver(
    file, judged, solver_calls
):
    problem = lasso()
    assert cr.export_proof(problem, file).status == "exact"
    assert problem.variables()[0].value.tolist() == [1.5, 0.0]
    solver_calls.clear()
    assert judged(file) == "passed"
    assert cr.verify(file, lasso()).answer == (("z[0]", 1.5), ("z[1]", 0.0))
    assert solver_calls == []


def test_a_named_problem_keeps_its_names(file, judged, frame, target):
    problem = cr.Problem(cr.SquaredLoss(frame, target) + 8 * cr.L1())
    assert cr.export_proof(problem, file).coef.tolist() == [2, -1, 0]
    assert judged(file) == "passed"
    names, values = zip(*cr.verify(file, problem).answer, strict=True)
    assert (names[:3], values) == (("a", "b", "c"), (2, -1, 0, 10))

    renamed = cr.Problem(cr.SquaredLoss(frame.rename(columns={"a": "d"}), target) + 8 * cr.L1())
    assert "is called" in cr.verify(file, renamed).failures[0]


def test_a_proof_of_another_problem_is_not_this_one_s(file):
    cr.export_proof(lasso(), file)
    verdict = cr.verify(file, lasso(math.nextafter(2, 3)))
    assert not verdict and not verdict.same_data and verdict.answer is None


def test_the_sweep_of_proofs_finds_no_fault(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES / "sweep")
    assert imported(EXAMPLES / "sweep" / "proofs.py").main(["--first", "1", "--count", "2"]) == 0
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "proof exported" in line)
    assert min(map(int, row.split()[2:])) > 0


def test_what_cannot_be_exported_leaves_the_file_as_it_was(file, frame, target, monkeypatch):
    def refused(error, phrase, problem):
        with pytest.raises(error, match=phrase):
            cr.export_proof(problem, file)
        assert list(file.parent.iterdir()) == [file] and file.read_text() == "before"

    file.write_text("before")
    refused(cr.InputError, "L0", cr.Problem(cr.SquaredLoss(frame, target) + cr.L0()))
    refused(cr.InputError, "must be a Problem", "lasso")
    refused(cr.NoMinimizerError, None, cp.Problem(cp.Minimize(cp.Variable())))
    monkeypatch.setattr(proof_reading, "_MOST_WORK", 2**10)
    refused(cr.InputError, "oversized", lasso())
    monkeypatch.setattr(proof_reading, "MOST_BYTES", 100)
    refused(cr.InputError, "limit for a proof", lasso())


def test_a_budget_and_irrational_weights_are_kept_exactly(file, judged, frame, target):
    def problem(budget):
        ridge = cr.SquaredLoss(frame, target) + cr.L1(standardize=True) + cr.L1()
        return cr.Problem(ridge, [cr.L2() <= budget])

    assert cr.export_proof(problem(1), file).lam == problem(1).solve().lam
    assert judged(file) == "passed"
    assert cr.verify(file, problem(1)) and not cr.verify(file, problem(2))


def test_a_large_sparse_problem_has_a_small_file(file):
    y, z = np.sin(np.arange(1200) / 50), cp.Variable(1200)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(z - y) + cp.sum_squares(cp.diff(z))))
    cr.export_proof(problem, file)
    assert file.stat().st_size < 200_000
    assert [value for _, value in cr.verify(file).answer] == z.value.tolist()


def test_a_constraint_with_no_room_has_a_stage_of_its_own(file, judged):
    z = cp.Variable(2)
    limits = [cp.sum_squares(z) <= 1, z[0] >= 1]
    cr.export_proof(cp.Problem(cp.Minimize(z[1]), limits), file)
    document = json.loads(file.read_text())
    assert document["stages"][0]["goal"] == "constraint" and document["answer"] == [1, 0]
    assert judged(file) == "passed"
    # With a little room, the same stages would show the same point.
    document = json.loads(file.read_text().replace('"levels":[1.0]', '"levels":[0.5]'))
    assert judged(written(file, document)) == "failed"


# Checking.


def test_version_1_is_still_proved(judged):
    document = edited()
    atoms = {"piecewise", "exp", "logistic", "log_sum_exp", "norm", "quad_form"}
    assert {block["atom"] for block in document["program"]["blocks"]} == atoms <= set(FORMULAS)
    assert [stage["goal"] for stage in document["stages"]] == ["cost", "tie-break"]
    assert judged(FIXTURE) == "passed"
    assert [value for _, value in cr.verify(FIXTURE, every_atom()).answer] == FIXTURE_ANSWER


def test_the_command_shows_the_problem_and_the_answer(file, capsys):
    assert main(["verify", str(FIXTURE)]) == 0
    out = capsys.readouterr().out
    assert "huber(m, 1) for m = (z[1] − 4)" in out and repr(FIXTURE_ANSWER[3]) in out
    assert main(["verify", str(written(file, edited(("answer", 0, 1.5))))]) == 1
    assert "the proof gives 1.25" in capsys.readouterr().out
    assert main(["verify", str(written(file, edited(("program", None))))]) == 2
    assert "damaged" in capsys.readouterr().err


def test_the_referee_runs_alone(tmp_path):
    source = (EXAMPLES / "referee.py").read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"flint"}

    def run(*arguments):
        command = [sys.executable, EXAMPLES / "referee.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    passed = run(FIXTURE)
    assert passed.returncode == 0 and "1*z[4] + 2*z[5] + -3" in passed.stdout
    assert [float(line.split()[-1]) for line in passed.stdout.splitlines()[-7:]] == FIXTURE_ANSWER
    for failed in (run(), run("absent.json"), run(tmp_path)):
        assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize("k", range(len(FIXTURE_ANSWER)))
def test_an_entry_moved_by_one_float_fails(k, file, judged):
    moved = math.nextafter(FIXTURE_ANSWER[k], (-1) ** k * math.inf)
    assert judged(written(file, edited(("answer", k, moved)))) == "failed"


@pytest.mark.parametrize(
    ("true", "claimed", "verdict"),
    [
        (0, 0, "passed"),
        (0, -0.0, "failed"),
        (2**53, 2**53, "passed"),
        (2**53, 2**53 + 1, "refused"),
    ],
)
def test_the_answer_is_read_to_the_last_bit(true, claimed, verdict, file, judged):
    document = by_hand([true], "f", block("m²", [[1]], [true])) | {"answer": [claimed]}
    assert judged(written(file, document)) == verdict


def held(target):
    return by_hand([0], "h", block("m²", [[1]], [target]), block("|m|", [[1]], None, [0], "t"))


def on_circle(target):
    """The slope of the constraint x² ≤ 1 cancels the cost's, but for the multiplier's sign."""
    limit = block("m²", [[1]], owner=1), block("m", [[0]], [1], owner=1)
    cost = block("m²", [[1]], [target])
    return by_hand([1], "f", cost, *limit, multipliers=[target - 1], constraints="b")


def at_wall(point, slope):
    wall = block("≤", [[1]], [1], [slope], "b" if point == 1 else "l")
    return by_hand([point], "f", block("m²", [[1]], [point + slope / 2]), wall)


def balanced(level):
    """The first variable is irrational, so the point is not exact."""
    curved = block(("exp", {}), [[1, 0]]), block("m", [[-2, 0]]), block("m²", [[0, 1]], [level])
    document = by_hand([str(LOG_2), 0], "fb", *curved, radius=-30)
    return document | {"answer": [math.log(2), 0]}


def two_rows(level):
    """Both rows are called tight."""
    rows = block("|m|", [[1], [1]], [1, level], [0, 0], "bt")
    return by_hand(["1000000000000000000001/1000000000000000000000"], "f", rows, radius=-60)


LOG_2 = "693147180559945309417232121458/1000000000000000000000000000000"
#: For each step of the proof: a file that passes, and one like it that must not.
PAIRS = {
    "held": (held(0.25), held(0.75)),
    "multiplier": (on_circle(2), on_circle(0.5)),
    "slope": (at_wall(1, 2), at_wall(1, -2)),
    "wall": (at_wall(0.5, 0), at_wall(2, 0)),
    "balanced": (balanced(0), balanced("1*2^-200")),
    "dependent": (two_rows(1) | {"answer": [1]}, two_rows(0.5) | {"answer": [1]}),
    "parked": (
        by_hand([1, 1], "ff", block("m²", [[1, 1], [1, -1]], [2, 0])),
        by_hand([2, 0], "fp", block("m²", [[1, 1]], [2])),
    ),
    "flat": (
        by_hand([1], "f", block("pos", [[-1], [2]], [-1, 2], [0.5, 0.25], "bt")),
        by_hand([1], "f", block("pos", [[1]], [1], [0], "b")),
    ),
    "midpoint": (
        by_hand([2**53 + 1], "f", block("m²", [[1]], [2**53 + 1])) | {"answer": [2**53]},
        by_hand([2**53 + 1], "f", block("m²", [[1]], [2**53 + 1])) | {"answer": [2**53 + 2]},
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_both_checkers_agree_on_certificates_made_by_hand(name, file, judged):
    assert [judged(written(file, each)) for each in PAIRS[name]] == ["passed", "failed"]


def test_the_referee_keeps_a_new_atom_within_its_domain(monkeypatch):
    """1/m + m is stationary at both 1 and −1."""
    atom = referee.Smooth(lambda m: 1 / m, lambda m: -1 / m**2, lambda m: 2 / m**3, lambda m: m > 0)
    monkeypatch.setitem(referee.SMOOTH, "inverse", atom)

    def judge(point):
        blocks = block(("inverse", {}), [[1]]), block("m", [[1]])
        return referee.referee(json.dumps(by_hand([point], "f", *blocks, radius=-4)).encode())

    assert judge(1).endswith("1.0")
    with pytest.raises(referee.Refused, match="not smooth"):
        judge(-1)


FAR = 2**70
HOLDER = block("|m|", [[0, 1]], None, [0], "t", scale=1 / 64)
HAIR, MEAN_OF_ONE = 2.0**-40, ("neg_mean", {"p": 0.5, "weights": [1]})


def held_beside_balanced(kinks, pull):
    """The given slopes hold the second variable, but do not cancel in the third."""
    squares = block("m²", np.eye(3).tolist(), scale=2.0**-10)
    holder = block("|m|", [[0, 1, 0]], None, [0], "t", scale=HAIR / 4)
    return by_hand([0, 0, 0], "fhb", squares, kinks, block("m", [pull]), holder, radius=-4)


#: The second variable is not zero. It seems so under a force that the first one's rules out.
FORCES_THAT_ARE_NOT_ALLOWED = {
    "norm": by_hand(
        [FAR, 0],
        "fh",
        block("m²", [[1, 0]], [f"{5 * FAR + 2}/5"]),
        block(("norm", {"length": 2}), [[1, 0], [0, 1]], [FAR, 0], [0.25, 0.875], "bt"),
        block("m", [[0, -0.875]]),
        HOLDER,
        radius=10,
    ),
    "constraint": by_hand(
        [FAR, 0],
        "fh",
        block("m²", [[1, 0]], [FAR + 3]),
        block("m", [[0, -1]]),
        HOLDER,
        block("|m|", [[1, 0]], [FAR], [0], "b", owner=1),
        block("m", [[0, 1]], owner=1),
        radius=10,
        multipliers=[1],
        constraints="t",
    ),
    "a norm's row": held_beside_balanced(
        block(("norm", {"length": 2}), [[1, 0, 0], [0, 1, 1]], None, [0, -HAIR], "bt"), [0, HAIR, 0]
    ),
    "equal rows": held_beside_balanced(
        block("|m|", [[1, 1, 1], [1, 0, -1]], None, [-HAIR, 0], "bt"), [HAIR, HAIR, 0]
    ),
    "equal rows at an apex": held_beside_balanced(
        block(MEAN_OF_ONE, [[1, 1, 1], [1, 0, -1]], None, [-2 - HAIR, -2], "bt"),
        [4 + HAIR, 2 + HAIR, 0],
    ),
}


@pytest.mark.parametrize("name", FORCES_THAT_ARE_NOT_ALLOWED)
def test_a_variable_is_not_held_by_forces_that_are_not_allowed(name, file, judged):
    assert judged(written(file, FORCES_THAT_ARE_NOT_ALLOWED[name])) == "failed"


def test_a_stage_must_be_about_the_set_of_minimizers(file, judged):
    (k,) = (
        k
        for k, each in enumerate(edited()["stages"][1]["blocks"])
        if [1.0, 2.0] in each["rows"] and each["parameters"]["q"] == 0
    )
    for change in (("rows", 0, 1, 2.5), ("levels", 0, 3.5)):
        assert judged(written(file, edited(("stages", 1, "blocks", k, *change)))) == "failed"
    assert judged(written(file, edited(("stages", edited()["stages"][:1])))) == "failed"


def followed(first, goal, second, **members):
    """The first file, with one more stage, which is about the second file's program."""
    stage = second["stages"][0] | {"goal": goal, "blocks": second["program"]["blocks"]} | members
    return first | {"answer": second["answer"], "stages": [*first["stages"], stage]}


def test_a_run_stays_at_its_apex_in_a_tie_break(file, judged):
    """(x − 1)²/(y − 1) + y is least just at (1, 1)."""
    rows, squares = [[1, 0], [0, 1]], block("m²", [[1, 0], [0, 1]])
    apex = block(("over_scale", {"threshold": None}), rows, [1, 1], [0, -1], "bb")
    first = by_hand([1, 1], "ff", apex, block("m", [[0, 1]]))
    loose = followed(first, "tie-break", by_hand([0, 0], "ff", squares))
    assert judged(written(file, loose)) == "failed"
    fixed = by_hand([1, 1], "ff", squares, block("=", rows, [1, 1], [-2, -2], "bb"))
    assert referee.referee(json.dumps(followed(first, "tie-break", fixed)).encode()).endswith("1.0")


def test_a_level_that_is_written_with_roots_leaves_a_ray_of_minimizers(file, judged):
    """‖x − 1‖ − x is least for every x ≥ 1. The level is written as 0·√2 + 1."""
    norm = block(("norm", {"length": 1}), [[1]], [[[0, 2], [1, 1]]], [None])
    first = by_hand([2], "f", norm, block("m", [[-1]]), radius=-2)
    fixed = by_hand([2], "f", block("m²", [[1]]), block("=", [[1]], [2], [-4], "b"))
    assert judged(written(file, followed(first, "tie-break", fixed))) == "failed"


def test_a_domain_still_counts_after_an_edge_stage(file, judged):
    """The equalities put the second row of rel_entr at −1, so no point is feasible."""
    rows = [[1, 0], [0, 1]]

    def fixed(slope, *others):
        return by_hand([0, -1], "ff", block("=", rows, [0, -1], [slope, 0], "bb"), *others)

    entropy = block(("rel_entr", {}), rows)
    document = followed(fixed(0, entropy) | {"stages": []}, "nothing", fixed(0))
    edge = {"block": 1, "rows": [0], "runs": entropy[0]}
    document = followed(document, "edge", fixed(1, block("m", [[-1, 0]])), edge=edge)
    assert judged(written(file, followed(document, "cost", fixed(0)))) == "failed"


BESIDE_ONE, SQUARES = f"{2**100 + 1}*2^-100", block("m²", [[1, 0], [0, 1]])
X_AT_A_KINK, X_IS_ONE = block("|m|", [[1, 0]], [1], [0], "b"), block("=", [[1, 0]], [1], [-2], "b")


def parked(*blocks, **limits):
    """x is a hair from 1, and pos(y − 1) parks y at 1. So there is no hull, and no exact point."""
    hinge = block("pos", [[0, 1]], [1], [0], "t")
    first = by_hand([BESIDE_ONE, 1], "fp", *blocks, hinge, radius=-4, **limits)
    limit = [each for each in blocks if each[0]["owners"]]
    left = SQUARES, X_IS_ONE, block("≤", [[0, 1]], [1], [None]), *limit
    return followed(first, "tie-break", by_hand([1, 0], "ff", *left, radius=-4, **limits))


X_SQUARED, NO_SET = block("m²", [[1, 0]], [1]), "not about what"
#: Each with a part of the referee's reason.
PARKED_IN_VAIN = {
    "a slope that is left": ("parked", parked(X_AT_A_KINK, block("m", [[0, -HAIR]]))),
    "no tie-break": (
        "other minimizers",
        (whole := parked(X_AT_A_KINK)) | {"stages": whole["stages"][:1], "answer": [1, 1]},
    ),
    "a loose constraint that may have a force": (
        NO_SET,
        parked(
            X_SQUARED, block("m", [[1, 0]], [BESIDE_ONE], owner=1), multipliers=[0], constraints="l"
        ),
    ),
    "a run that may go straight on": (
        NO_SET,
        parked(block(("piecewise", {"lower": -1, "upper": 1, "q": 1}), [[1, 0]], [1])),
    ),
    "a multiplier that may be zero": (
        NO_SET,
        parked(X_SQUARED, block("m", [[3, 0]], [3], owner=1), multipliers=[0], constraints="b"),
    ),
}


@pytest.mark.parametrize("cost", [X_AT_A_KINK, X_SQUARED], ids=["pinned", "curved"])
def test_a_variable_parked_at_a_kink_leaves_a_half_line(cost, file, judged):
    assert judged(written(file, parked(cost))) == "passed"


@pytest.mark.parametrize("name", PARKED_IN_VAIN)
def test_parking_at_a_kink_needs_each_condition(name, file, judged):
    reason, document = PARKED_IN_VAIN[name]
    assert judged(written(file, document)) == "failed"
    with pytest.raises(referee.Refused, match=reason):
        referee.referee(file.read_bytes())


# Bad files.

BLOCK, STAGE = ("program", "blocks", 0), ("stages", 0)
DAMAGED = [
    ("format", "cvxreg solution"),
    ("version", 2),
    ("version", True),
    ("comment", "a member that the format lacks"),
    ("names", ["one"]),
    ("answer", 0, "5/4"),
    ("program", "size", 10**9),
    ("program", "size", 2),
    ("program", "tie_breaks", []),
    ("program", "tie_breaks", [[0, 1, 2, 3, 4, 5, 6], []]),
    ("program", "tie_breaks", [[0, 1, 2, 3, 4, 5, 6], [0]]),
    (*BLOCK, "atom", "sin"),
    (*BLOCK, "parameters", {}),
    (*BLOCK, "variables", [-1]),
    (*BLOCK, "rows", []),
    (*BLOCK, "rows", [[1.0, 1.0]]),
    (*BLOCK, "levels", [math.nan]),
    (*BLOCK, "levels", ["1/0"]),
    (*BLOCK, "levels", ["2**3"]),
    (*BLOCK, "levels", [True]),
    (*BLOCK, "levels", ["1" * 200_001]),
    (*BLOCK, "levels", ["1*2^99999"]),
    (*BLOCK, "levels", ["1*2^99999999999999999999"]),
    (*BLOCK, "levels", [None]),
    (*BLOCK, "levels", [[]]),
    (*BLOCK, "columns", [[1]]),
    (*BLOCK, "owners", [2]),
    (*BLOCK, "weights", [-1.0]),
    (*BLOCK, "weights", [0]),
    (*BLOCK, "scale", [[1, -2]]),
    (*BLOCK, "scale", [[1, 8], [-2, 2]]),
    (*BLOCK, "variables", [0, 0]),
    ("stages", []),
    (*STAGE, "goal", "norm"),
    (*STAGE, "field", "floats"),
    (*STAGE, "bits", 10**9),
    (*STAGE, "bits", 0),
    (*STAGE, "unit", -(10**30)),
    (*STAGE, "radii", 0, 10**18),
    (*STAGE, "roles", "ffffff?"),
    (*STAGE, "point", [0]),
]


@pytest.mark.parametrize("change", DAMAGED, ids=lambda change: str(change)[-50:])
def test_a_damaged_file_is_refused(change, file, judged):
    assert judged(written(file, edited(change))) == "refused"


@pytest.mark.parametrize(
    "atom",
    [
        ("piecewise", {"lower": None, "upper": None, "q": -1}),
        ("piecewise", {"lower": 1, "upper": -1, "q": 1}),
        ("quad_form", {"matrix": [[1, 2], [2, 1]]}),
        ("quad_form", {"matrix": [[1, 1], [0, 1]]}),
    ],
    ids=str,
)
def test_a_program_that_is_not_convex_is_refused(atom, file, judged):
    """The multiplier is 0, so no inequality would notice."""
    cost, far_below = block("m²", [[1]], [1]), block("m", [[0]], [1000], owner=1)
    for own, verdict in (("m²", "passed"), (atom, "refused")):
        blocks = cost, far_below, block(own, [[1], [1]], owner=1)
        document = by_hand([1], "f", *blocks, multipliers=[0], constraints="l")
        assert judged(written(file, document)) == verdict


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"x,y\n1,2\n",
        b"\x89PNG\r\n\x1a\n\xff",
        b"[1, 2]",
        b'{"format": ' + b"[" * 100_000,
        FIXTURE.with_name("version_2.json").read_bytes(),
        FIXTURE.read_bytes()[:-100],
        FIXTURE.read_bytes().replace(b'"version":1', b'"version":1,"version":1'),
        FIXTURE.read_bytes().replace(b"[4.0]", b"[4e999]"),
    ],
    ids=["empty", "table", "image", "list", "deep", "solution", "cut", "repeated", "infinite"],
)
def test_a_foreign_or_broken_file_is_refused(text, file, judged):
    file.write_bytes(text)
    assert judged(file) == "refused"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_passes(encoding, file, judged):
    file.write_text(json.dumps(edited(), indent=2), encoding=encoding, newline="\r\n")
    assert judged(file) == "passed"


def test_a_file_of_too_many_bytes_is_refused(file, judged, monkeypatch):
    monkeypatch.setattr(proof_reading, "MOST_BYTES", 1000)
    monkeypatch.setattr(referee, "MOST_BYTES", 1000)
    assert judged(FIXTURE) == "refused"


def test_the_more_numbers_a_file_has_the_shorter_each_must_be(file, judged, monkeypatch):
    monkeypatch.setattr(proof_reading, "_MOST_WORK", 2**20)
    monkeypatch.setattr(referee, "MOST_WORK", 2**20)
    for count, verdict in ((1, "passed"), (1000, "refused")):
        document = by_hand([1], "f", block("m²", [[1]] * count, [1] * count, scale="1*2^-2000"))
        assert judged(written(file, document)) == verdict


def test_no_change_to_one_value_gives_a_bare_error_or_another_answer(file):
    def paths(value, path=()):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield (*path, key)
            if isinstance(value[key], dict | list):
                yield from paths(value[key], (*path, key))

    rng, places = random.Random(0), list(paths(edited()))
    values = [None, True, 0, -1, 7, 0.5, 1e308, 5e-324, 10**30, "", "1/3", [], [[]], [0], {}]
    for _ in range(100):
        change = (*rng.choice(places), rng.choice(values))
        written(file, edited(change))
        with suppress(referee.Refused):
            referee.referee(file.read_bytes())
            assert change[0] != "answer" or change[-1] == FIXTURE_ANSWER[change[1]]
        with suppress(cr.InputError):
            if (verdict := cr.verify(file)) and change[0] != "program":
                assert [value for _, value in verdict.answer] == FIXTURE_ANSWER
