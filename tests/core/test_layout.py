"""Imports go one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import cvxreg

ROOT = Path(cvxreg.__file__).parent
#: A module imports from its own layer and from those before it.
LAYERS = [
    ["_version", "errors", "extras", "dask_data", "dask_graphs", "display", "migrations"],
    ["forms", "cvxpy_solvers"],
    ["arithmetic"],
    ["program"],
    ["proof"],
    ["search"],
    ["model", "tables"],
    ["scoring", "solution", "cvxpy_solution", "solving", "problem", "cvxpy_problem", "saving"],
    ["study"],
    ["validation"],
    ["estimators", "plots"],
    ["cli"],
    ["__init__", "__main__"],
]
MODULES = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("*.py")}


def imports_of(module):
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
    upward = [(m, other) for m in MODULES for other in imports_of(m) if rank[other[0]] > rank[m[0]]]
    assert upward == []


def test_there_is_no_circle():
    graph = {module: set(imports_of(module)) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES) > 100


def test_the_checker_reaches_no_search_and_no_solver():
    reached, waiting = set(), [("proof", "check")]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += set(imports_of(module)) - reached
    assert {module[0] for module in reached} == {"arithmetic", "errors", "program", "proof"}
    assert not any(module[:2] == ("proof", "subsets") for module in reached)


def test_only_solving_calls_the_search():
    callers = {m[0] for m in MODULES for other in imports_of(m) if other[0] == "search"}
    assert callers == {"search", "solving"}


def test_no_diagnosis_or_report_bears_on_the_measure_of_an_error():
    measuring = [module for module in MODULES if module[:2] == ("validation", "measure")]
    used = {other[1] for m in measuring for other in imports_of(m) if other[0] == "validation"}
    assert used == {"measure", "clock"}
