"""Imports go one way."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import cvxreg

ROOT = Path(cvxreg.__file__).parent
#: A package or a top-level module imports from itself and from earlier rows, not from its own row.
LAYERS = [
    ["_version", "errors", "extras", "display", "migrations"],
    ["limits"],
    ["arithmetic", "cvxpy_solvers"],
    ["program", "frozen"],
    ["proof", "inputs"],
    ["search", "tables", "forms"],
    ["model"],
    ["saving", "scoring"],
    ["solution", "cvxpy_solution"],
    ["solving"],
    ["problem", "cvxpy_problem"],
    ["verification", "study", "validation", "estimators"],
    ["plots"],
    ["cli"],
    ["__init__", "__main__"],
]
MODULES = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("*.py")}


@cache
def imports_of(module):
    return list(found_in(module))


def found_in(module):
    """Wherever they stand: in a function, or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            assert not any(name.name.startswith("cvxreg") for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level or not node.module.startswith("cvxreg")
            base = (*module[: -node.level], *filter(None, (node.module or "").split(".")))
            for name in node.names if node.level else ():
                options = [
                    (*base, name.name),
                    (*base, name.name, "__init__"),
                    base,
                    (*base, "__init__"),
                ]
                yield next(option for option in options if option in MODULES)


def test_imports_follow_the_layers():
    rank = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    assert rank.keys() == {module[0] for module in MODULES}
    pairs = {(module[0], other[0]) for module in MODULES for other in imports_of(module)}
    assert {(a, b) for a, b in pairs if a != b and rank[b] >= rank[a]} == set()


def test_taking_in_data_needs_no_program():
    for package in ("inputs", "tables"):
        used = {other[0] for m in MODULES if m[0] == package for other in imports_of(m)}
        assert used.isdisjoint({"program", "proof", "search"})


def test_each_package_says_what_it_holds_and_what_it_imports():
    for module, path in MODULES.items():
        if module[1:] and module[-1] == "__init__":
            text = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8")))
            assert re.search(r"\bimports?\b", text), module


def test_there_is_no_circle():
    graph = {module: set(imports_of(module)) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES) > 100


def test_the_checker_reaches_no_search_and_no_solver():
    reached, waiting = set(), [("proof", "check")]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += set(imports_of(module)) - reached
    assert {module[0] for module in reached} == {
        "arithmetic",
        "errors",
        "limits",
        "program",
        "proof",
    }
    assert not any(module[:2] == ("proof", "subsets") for module in reached)


def test_only_solving_calls_the_search():
    callers = {m[0] for m in MODULES for other in imports_of(m) if other[0] == "search"}
    assert callers == {"search", "solving"}


def test_no_diagnosis_or_report_bears_on_the_measure_of_an_error():
    measuring = [module for module in MODULES if module[:2] == ("validation", "measure")]
    used = {other[1] for m in measuring for other in imports_of(m) if other[0] == "validation"}
    assert used == {"measure", "clock"}
