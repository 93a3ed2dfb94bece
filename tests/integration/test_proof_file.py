"""Proof files: `export_proof` writes them, and `verify` and the referee each check them."""

import ast
import json
import math
import random
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from core.certificates import FALSE, NOT_CONVEX, TRUE, UNPROVED, inequalities, proof, square
from core.minorants import BITS, assert_below

import cvxreg as cr
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.rounding import nearest_float
from cvxreg.cli import main
from cvxreg.program.atoms import FORMULAS
from cvxreg.program.formula import Refuted
from cvxreg.saving import proof_file
from cvxreg.solving import answer

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FIXTURE = Path(__file__).with_name("proof_version_1.json")
FIXTURE_ANSWER = [1.25, 3.5, -0.1270345463359858, 0.272883623036109, 0.6, 1.2]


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


def document_of(form, certificate):
    """It claims the floats nearest its point. `write` would refuse some of these."""
    floats = [min(nearest_float(certificate.point[j]), 1e308) for j in sorted(form.counted())]
    return {
        "format": "cvxreg proof",
        "version": 1,
        "names": ["x"] * len(floats),
        "answer": floats,
        "program": proof_file.written_program(form),
        "certificate": {
            "bits": certificate.bits,
            "point": list(map(str, certificate.point)),
            "stages": [proof_file._written_stage(each, form.size) for each in certificate.stages],
        },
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

    def no_certificate(*_):
        raise Refuted("none")

    file.write_text("before")
    x = cp.Variable(1001)
    refused(cr.InputError, "L0", cr.Problem(cr.SquaredLoss(frame, target) + cr.L0()))
    refused(cr.InputError, "1,001 variables", cp.Problem(cp.Minimize(cp.sum_squares(x))))
    refused(cr.InputError, "must be a Problem", "lasso")
    refused(cr.NoMinimizerError, None, cp.Problem(cp.Minimize(cp.Variable())))
    monkeypatch.setattr(proof_file, "_MOST_WORK", 2**19)
    refused(cr.InputError, "oversized", lasso())
    monkeypatch.setattr(proof_file, "_MOST_BYTES", 100)
    refused(cr.InputError, "limit for a proof", lasso())
    monkeypatch.setattr(answer, "find_certificate", no_certificate)
    refused(cr.NotCertifiedError, "no certificate", lasso())


# Checking.


def test_version_1_is_still_proved(judged):
    document = edited()
    assert {block["atom"] for block in document["program"]["cost"]} == set(FORMULAS)
    assert [len(stage["null_directions"]) for stage in document["certificate"]["stages"]] == [1, 0]
    assert judged(FIXTURE) == "passed"
    assert [value for _, value in cr.verify(FIXTURE).answer] == FIXTURE_ANSWER


def test_the_command_shows_the_problem_and_the_answer(file, capsys):
    assert main(["verify", str(FIXTURE)]) == 0
    out = capsys.readouterr().out
    assert "huber(m, 1) for m = (z[1] − 4)" in out and "0.272883623036109" in out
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
    assert [float(line.split()[-1]) for line in passed.stdout.splitlines()[-6:]] == FIXTURE_ANSWER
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
    document = document_of(*proof([true], [square(1, true)])) | {"answer": [claimed]}
    assert judged(written(file, document)) == verdict


@pytest.mark.parametrize("name", TRUE | FALSE | UNPROVED)
def test_the_referee_agrees_on_certificates_made_by_hand(name, file, judged):
    given = TRUE[name][1] if name in TRUE else (FALSE | UNPROVED)[name]
    assert judged(written(file, document_of(*given))) == ("passed" if name in TRUE else "failed")


def test_the_referee_s_quadratics_lie_below_the_cost(file):
    for form, certificate in inequalities().values():
        document = referee.load(written(file, document_of(form, certificate)))
        point, size = list(certificate.point), range(form.size)
        for stage, given in zip(certificate.stages, document["certificate"]["stages"], strict=True):
            with precision(BITS):
                program = referee.read_program(document["program"], 100)
                arguments = point, stage.radius, given["slopes"], stage.multipliers
                bound = referee.lagrangian(program, *arguments)
                g, H = bound.g(), [[bound.H[i, j] for j in size] for i in size]
            assert_below(form, point, stage.radius, bound.gap, [g[j] for j in size], H)


# Bad files.

BLOCK, STAGE = ("program", "cost", 0), ("certificate", "stages", 0)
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
    ("program", "tie_breaks", [[0, 1, 2, 3, 4, 5], []]),
    ("program", "tie_breaks", [[0, 1, 2, 3, 4, 5], [0]]),
    (*BLOCK, "atom", "sin"),
    (*BLOCK, "parameters", {}),
    (*BLOCK, "variables", [-1]),
    (*BLOCK, "rows", []),
    (*BLOCK, "rows", [[1.0, 1.0]]),
    (*BLOCK, "offsets", [math.nan]),
    (*BLOCK, "offsets", ["1/0"]),
    (*BLOCK, "offsets", ["2**3"]),
    (*BLOCK, "offsets", [True]),
    (*BLOCK, "offsets", ["1" * 200_001]),
    (*BLOCK, "weights", [-1.0]),
    (*BLOCK, "weights", [0]),
    (*BLOCK, "radicands", [-1.0]),
    ("program", "cost", 1, "variables", [0, 0]),
    ("certificate", "bits", 10**9),
    ("certificate", "bits", 0),
    (*STAGE, "slopes", []),
    (*STAGE, "null_directions", 0, "steps", [1]),
]


@pytest.mark.parametrize("change", DAMAGED, ids=lambda change: str(change)[-50:])
def test_a_damaged_file_is_refused(change, file, judged):
    assert judged(written(file, edited(change))) == "refused"


@pytest.mark.parametrize("name", NOT_CONVEX)
def test_a_program_that_is_not_convex_is_refused(name, file, judged):
    """The multiplier is 0, so no inequality would notice."""
    bad = proof_file._written_block(NOT_CONVEX[name])
    document = document_of(*proof([1], [square(1, 1)]))
    far_below = proof_file._written_block(square(0, 1)) | {"offsets": [1000]}
    far_below["parameters"] = {"lower": 1, "upper": 1, "q": 0}
    document["certificate"]["stages"][0] |= {"slopes": [None] * 3, "multipliers": [0]}
    for block, verdict in ((far_below, "passed"), (bad, "refused")):
        document["program"]["constraints"] = [[block, far_below]]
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
        FIXTURE.read_bytes().replace(b'"version": 1', b'"version": 1, "version": 1'),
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
    monkeypatch.setattr(proof_file, "_MOST_BYTES", 1000)
    monkeypatch.setattr(referee, "MOST_BYTES", 1000)
    assert judged(FIXTURE) == "refused"


@pytest.mark.parametrize(
    "path",
    [
        (*BLOCK, "weights", 0),
        (*BLOCK, "rows", 0, 0),
        (*BLOCK, "parameters", "q"),
        (*STAGE, "multipliers", 0),
        (*STAGE, "radius"),
        ("certificate", "point", 0),
    ],
    ids=str,
)
def test_one_long_number_cannot_fill_a_large_matrix(path, file, judged):
    document = edited(("program", "size", 1000), ("certificate", "point", [0] * 1000))
    document["certificate"]["stages"][0]["null_directions"] = []
    part = document
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = "1/" + "7" * 100_000
    assert judged(written(file, document)) == "refused"


def test_no_change_to_one_value_gives_a_bare_error_or_another_answer(file, judged):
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
        if judged(written(file, edited(change))) == "passed" and change[0] != "program":
            assert [value for _, value in cr.verify(file).answer] == FIXTURE_ANSWER
