"""`help()` describes each public name's parameters, and gives an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import cvxreg as cr

#: Users get these from a function or an error, and never construct them.
RESULTS = {"Solution", "Report", "Diagnosis", "Grades", "Scorecard", "Descent"}
METHODS = [
    cr.Problem.solve,
    cr.Problem.to_cvxpy,
    cr.Solution.predict,
    cr.Solution.predict_proba,
    cr.Solution.score,
    cr.Solution.save,
    cr.Solution.load,
    cr.Summary.from_chunks,
    cr.validation.Descent.check,
]
NAMED = {
    name: getattr(module, name)
    for module in (cr, cr.forms, cr.validation, cr.plots, cr.estimators)
    for name in module.__all__
    if name not in RESULTS and not name.endswith("Error")
}
PUBLIC = [*filter(callable, NAMED.values()), *METHODS]


def documented_parameters(public):
    section = re.search(r"^Parameters\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(public), re.M | re.S)
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", section[1] if section else "", re.M)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("public", PUBLIC, ids=lambda each: each.__name__)
def test_the_docstring_and_the_signature_name_the_same_parameters(public):
    parameters = set(inspect.signature(public).parameters) - {"self"}
    assert "options" not in parameters
    if public is cr.validation.Convention:
        assert {"name", "losses", "defaults"} < documented_parameters(public) < parameters
    else:
        assert documented_parameters(public) == parameters


@pytest.mark.parametrize("public", [cr, *PUBLIC], ids=lambda each: each.__name__)
def test_the_example_runs_by_itself(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    plt.close("all")
    assert attempted and not failed


def test_a_keyword_that_is_passed_on_is_shown_with_its_default():
    for function in (cr.assert_optimal, cr.validation.check_files, cr.validation.check_fitted):
        assert inspect.signature(function).parameters["rtol"].default == 1e-6
