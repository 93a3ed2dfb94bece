"""Every loss and regularizer comes back from the saved file, and is proved again."""

import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import accuracy_score, log_loss, r2_score

import cvxreg as cr
from cvxreg.model.kinds import LOSSES
from cvxreg.saving.document import checksum

THIRD = Fraction(1, 3)
X = pd.DataFrame(
    [[1, 1, 0], [1, -1, 2], [-1, 1, 1], [-1, -1, 0], [0, 2, 1], [2, 0, 0]], columns=list("abc")
)
Y, OFFSET = np.array([0.5, 0.25, 1, 0.125, 0.75, 0.5]), np.array([0, 1, -1, 0.5, 0, 0.25])
BOTH = pd.DataFrame({"u": Y, "v": Y[::-1]})
DATA = {
    "squared": (BOTH, {"offset": np.outer(OFFSET, [1, 2])}),
    "logistic": (list("ababba"), {"offset": OFFSET}),
    "huber": (Y, {"threshold": THIRD}),
    "quantile": (Y, {"quantile": 0.3}),
    "poisson": (Y, {"offset": OFFSET}),
    "gamma": (Y, {}),
    "tweedie": (Y, {"power": 1 + THIRD}),
    "binomial": (Y, {}),
    "hinge": (list("ababba"), {"squared": True, "classes": ("b", "a")}),
    "multinomial": ([3, 1, 2, 2, 3, 1], {"offset": np.outer(OFFSET, [1, 0, -1])}),
}
REGULARIZERS = [
    cr.L2(center={"b": THIRD}, operator=[[1, -THIRD, 0], [0, 1, 1]]),
    cr.GroupNorm([["a", 2], ["b"]], [THIRD, 2]),
    cr.L1(operator=sparse.csr_array([[1.0, -1, 0], [0, 0, 0]])),
    cr.L0(keep="c"),
    cr.L1(operator=pd.DataFrame({"c": [1], "a": [0.1]})),
]


def problem_of(kind):
    y, settings = DATA[kind]
    r = REGULARIZERS[list(DATA).index(kind) % 5]
    loss = LOSSES[kind](X, y, **settings)
    return cr.Problem(loss + 0.1 * cr.L2() + 0.01 * r, [cr.L1() <= 0.1, cr.Bounds({"b": 0})])


@pytest.mark.parametrize("kind", LOSSES)
def test_every_loss_is_saved_pickled_printed_and_proved_again(kind, tmp_path, solver_calls):
    problem, file, again = problem_of(kind), tmp_path / "fit.json", tmp_path / "again.json"
    solution, y, offset = problem.solve(), DATA[kind][0], DATA[kind][1].get("offset")
    solution.save(file)
    assert json.loads(file.read_text())["version"] == 4
    for other in (cr.Solution.load(file), pickle.loads(pickle.dumps(solution))):
        assert (repr(other), other._repr_html_()) == (repr(solution), solution._repr_html_())
        assert other.description.regularizers == problem.regularizers
        assert other.description.parameters == solution.description.parameters
        for method in ["predict", "predict_proba"][: 1 + problem.loss.gives_probabilities]:
            ours, theirs = (getattr(x, method)(X, offset=offset) for x in (other, solution))
            assert ours.tolist() == theirs.tolist()
        other.save(again)
        assert again.read_bytes() == file.read_bytes()
    solver_calls.clear()
    assert cr.verify(file, X, y, offset=offset).failures == ()
    assert not solver_calls or not problem.is_convex
    assert not cr.verify(file, X, y[::-1], offset=offset).same_data
    assert not cr.verify(file, X, y, offset=np.ones(np.shape(offset) or 6)).same_data


FIXTURE = Path(__file__).with_name("version_2.json")


def test_the_version_2_file_still_loads_and_verifies():
    assert cr.verify(FIXTURE, problem_of("squared").loss).failures == ()
    offset = DATA["squared"][1]["offset"]
    assert cr.verify(FIXTURE, X, BOTH[["v", "u"]], offset=offset).failures == ()
    assert not cr.verify(FIXTURE, X, Y, offset=OFFSET).same_data
    with pytest.raises(cr.InputError, match="offset is missing"):
        cr.verify(FIXTURE, X, BOTH)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["coef", 1, 2], "the coefficient of 'c' for v is saved as"),
        (["intercept", 0], "the intercept for u is saved as"),
        (["problem", "penalties", 1, "regularizer", "operator", "entries", 1, 2], "is saved as"),
    ],
)
def test_the_proof_catches_a_false_claim_in_any_row(tmp_path, keys, message):
    inner = document = json.loads(FIXTURE.read_text())
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = 2.0 if len(keys) > 3 else math.nextafter(inner[keys[-1]], 9)
    (file := tmp_path / "fit.json").write_text(
        json.dumps(document | {"checksum": checksum(document)})
    )
    assert message in str(cr.verify(file, problem_of("squared").loss))


def test_a_budget_on_a_mix(tmp_path):
    loss, mix = cr.SquaredLoss(X, Y), THIRD * cr.L1() + 0.5 * cr.L2()
    cr.path(loss, mix, budgets=[0.01]).solutions[0].save(tmp_path / "fit.json")
    assert cr.Solution.load(tmp_path / "fit.json").lam > 0
    assert cr.verify(tmp_path / "fit.json", loss).failures == ()


def test_a_score_is_scikit_learns():
    weights, fit = [1, 2, 0, 1, 3, 1], cr.Problem(cr.SquaredLoss(X, BOTH)).solve()
    expected = r2_score(BOTH, fit.predict(X), sample_weight=weights)
    assert fit.score(X, BOTH, sample_weight=weights).r_squared == pytest.approx(expected)
    with pytest.raises(cr.InputError, match="y has 1 column; the fit had 2"):
        fit.score(X, Y)
    labels = DATA["multinomial"][0]
    fit = cr.Problem(cr.MultinomialLoss(X, labels) + cr.L2()).solve()
    score = fit.score(X, labels)
    assert score.error == pytest.approx(log_loss(labels, fit.predict_proba(X)))
    assert score.accuracy == accuracy_score(labels, fit.predict(X))


def test_a_loss_with_another_parameter_is_only_the_data():
    solution = problem_of("huber").solve()
    assert cr.verify(solution, cr.HuberLoss(X, Y, 5)).passed
    assert cr.verify(solution, cr.SquaredLoss(X, Y)).passed
