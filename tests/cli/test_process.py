"""The command as a process: help, exit status, pipes and terminals."""

import io
import json
import os
import subprocess
import sys

import cvxpy
import pytest

import cvxreg
from cvxreg.cli import building, commands, main

COMMAND = [sys.executable, "-m", "cvxreg"]


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_nothing_heavy(flag):
    command = [sys.executable, "-X", "importtime", "-m", "cvxreg", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cvxreg.cli.app" in imported
    assert not imported & {"cvxpy", "numpy", "scipy", "flint"}


def test_version(run):
    assert run("--version") == (0, f"cvxreg {cvxreg.__version__}\n", "")


@pytest.mark.parametrize("name", commands.NAMES)
def test_each_command_has_help(run, name):
    assert f"usage: cvxreg {name}" in run(name, "--help").out
    assert run(name).refuses("required")


def test_bad_usage(run, tmp_path):
    assert run().refuses("usage")
    assert run("fitt").refuses("fitt")
    assert run("fit", tmp_path / "absent.csv", "--target", "y").refuses("absent.csv")
    assert run("fit", tmp_path, "--target", "y").refuses("cannot read")


def test_ctrl_c_is_quiet(fit, orthogonal, monkeypatch):
    def interrupt(args):
        raise KeyboardInterrupt

    monkeypatch.setattr(building, "load", interrupt)
    assert fit(orthogonal) == (130, "", "")


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_a_solver_that_prints_does_not_spoil_json(run, file, orthogonal, monkeypatch, command):
    solve, solvers = cvxpy.Problem.solve, set()

    def noisy(self, **options):
        print("a complaint")
        solvers.add(options["solver"])
        return solve(self, **options)

    monkeypatch.setattr(cvxpy.Problem, "solve", noisy)
    for solver in cvxpy.installed_solvers():
        flags = ["--target", "y", "--l1", 8, "--solver", solver, "--json"]
        assert json.loads(run(command, file(orthogonal), *flags).out)
        assert solver in solvers


def test_a_closed_pipe_is_quiet(file, orthogonal):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "fit", file(orthogonal), "--target", "y"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_without_greek(orthogonal, monkeypatch):
    given, shown = io.BytesIO(orthogonal.replace("a", "é").encode()), io.BytesIO()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(given, "ascii"))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown, "ascii"))
    assert main(["fit", "-", "--target", "y", "--l2-budget", "1"]) == 0
    assert b"theta'theta <= 1" in shown.getvalue()
    assert rb"\xe9" in shown.getvalue()
