"""Predicting from a solution, showing it, and passing it around."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.saving import description


def fit(X, y, *constraints):
    return cr.Problem(cr.SquaredLoss(X, y), constraints).solve()


def test_predict_matches_columns_by_name_and_ignores_others(frame, target):
    solution = fit(frame, target)
    shuffled = frame[["c", "a", "b"]].assign(note="text", target=np.nan)
    columns = shuffled.to_dict("list")
    for X in (shuffled, pl.DataFrame(columns), columns):
        assert solution.predict(X).tolist() == target


def test_predict_names_the_missing_column(frame, target):
    with pytest.raises(cr.InputError, match=r"lacks the fit's column 'b'; it has 'a', 'B', 'c'"):
        fit(frame, target).predict(frame.rename(columns={"b": "B"}))
    with pytest.raises(cr.InputError, match="lacks the fit's column 'a', 'b', 'c'"):
        fit(frame, target).predict(frame.set_axis(list("uvw"), axis=1))


def test_names_that_look_like_placeholders_are_matched_too(frame, target):
    named = frame.set_axis(["x0", "x1", "x2"], axis=1)
    solution = fit(named, target)
    assert solution.predict(named[["x2", "x0", "x1"]]).tolist() == target
    with pytest.raises(cr.InputError, match="lacks the fit's column 'x2'"):
        solution.predict(named.rename(columns={"x2": "y"}))


def test_without_names_on_one_side_columns_go_by_position(frame, target):
    array = frame.to_numpy()
    for X in (array, pd.DataFrame(array), pl.DataFrame(array), sparse.coo_matrix(array)):
        assert fit(frame, target).predict(X).tolist() == target
        assert fit(X, target).predict(frame).tolist() == target


def test_repeated_names_must_stand_in_the_same_order(frame, target):
    twins = frame.set_axis(["a", "a", "b"], axis=1)
    solution = fit(twins, target)
    assert solution.predict(twins).tolist() == target
    with pytest.raises(cr.InputError, match="several columns are named 'a'"):
        solution.predict(twins.iloc[:, ::-1])


def test_polynomial_features_are_matched_by_name():
    x = [0, 1, 2, 3]
    solution = fit(cr.polynomial_features(x, 2), [1, 2, 5, 10])
    assert solution.predict(cr.polynomial_features([4], 3, bias=True)).tolist() == [17]
    with pytest.raises(cr.InputError, match=r"lacks the fit's column 'x\^2'"):
        solution.predict(cr.polynomial_features([4], 1, bias=True))


def test_a_vector_is_one_row_unless_the_fit_has_one_column(frame, target):
    solution = fit(frame, target)
    for row in ([1, -1, -1], frame.iloc[1][::-1], {"c": -1, "b": -1, "a": 1}):
        assert solution.predict(row).tolist() == [14.5]
    with pytest.raises(cr.InputError, match="vector of length 4, but the fit has 3 columns"):
        solution.predict([1, 2, 3, 4])

    line = fit([0, 1], [1, 3])
    assert line.predict([2, 3]).tolist() == [5, 7]
    assert line.predict(pd.Series([2, 3], index=["ann", "bo"])).tolist() == [5, 7]
    assert line.predict(2).tolist() == [5]


def test_predict_refuses_bad_input(frame, target):
    solution = fit(frame, target)
    with pytest.raises(cr.InputError, match="X has 2 columns, but the fit has 3"):
        solution.predict(np.ones((5, 2)))
    with pytest.raises(cr.InputError, match=r"X\['b'\]\[2\] is NaN"):
        solution.predict(frame.assign(b=[1, 1, np.nan, 1]))
    with pytest.raises(cr.InputError, match="columns of one length"):
        solution.predict({"a": [1, 2], "b": [1], "c": [1]})
    with pytest.raises(cr.InputError, match="needs a logistic fit"):
        solution.predict_proba(frame)


def test_probabilities_do_not_overflow_and_a_half_is_class_one():
    loss = cr.LogisticLoss([-1, 1], ["no", "yes"], intercept=False)
    solution = cr.Problem(loss + 0.1 * cr.L2()).solve()
    x = [-1e300, 0, 1e300]
    assert solution.predict_proba(x).tolist() == [[1, 0], [0.5, 0.5], [0, 1]]
    assert solution.predict(x).tolist() == ["no", "yes", "yes"]


@pytest.mark.parametrize("passed_on", [lambda s: s, lambda s: pickle.loads(pickle.dumps(s))])
def test_a_solution_cannot_be_changed(frame, target, passed_on):
    solution = passed_on(fit(frame, target, cr.Bounds(0)))
    assert solution.coef.tolist() == [3, 0, 0.5]
    for name in ("coef", "status", "recipe"):
        with pytest.raises(AttributeError):
            setattr(solution, name, None)
    for array in (solution.coef, solution.multipliers[0]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_a_pickle_holds_the_hash_and_not_the_data():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 2)), rng.normal(size=2000)
    pickled = pickle.dumps(fit(X, y))
    assert len(pickled) < 2000
    assert cr.verify(pickle.loads(pickled), X, y).passed


def test_the_data_are_hashed_only_on_saving_and_then_let_go(frame, target, tmp_path, monkeypatch):
    hashed = []
    monkeypatch.setattr(
        description, "fingerprint", lambda loss: hashed.append(weakref.ref(loss)) or ""
    )
    solution = fit(frame, target)
    repr(solution)
    assert not hashed
    solution.save(tmp_path / "fit.json")
    gc.collect()
    assert [reference() for reference in hashed] == [None]


def test_repr_gives_the_problem_the_coefficients_and_the_proof(frame, target):
    lines = [line.split() for line in repr(fit(frame, target, cr.L1() <= 3)).splitlines()]
    for expected in (["(intercept)", "10"], ["a", "2"], ["b", "-1"], ["c", "0"], ["lam", "8"]):
        assert expected in lines
    assert any(line[:2] == ["subject", "to"] for line in lines)
    assert any(line[:2] == ["status", "exact:"] for line in lines)


def test_repr_of_a_wide_fit_is_short():
    text = repr(cr.Problem(cr.SquaredLoss(np.eye(2, 100), [0, 1]) + 0.5 * cr.L1()).solve())
    assert len(text.splitlines()) < 45
    assert "x99" in text
    assert "72 more" in text


def test_users_text_stays_text():
    name = "<img src=x>\x1b[2J"
    loss = cr.LogisticLoss(pd.DataFrame({name: [0, 1]}), ["<b>", "<i>\nlam 1"])
    solution = cr.Problem(loss + 1 * cr.L2(), [cr.Zero(name)]).solve()
    text, html = repr(solution), solution._repr_html_()
    assert "\x1b" not in text + html
    assert "\nlam" not in text
    assert not any(tag in html for tag in ("<img", "<b>", "<i>"))
    assert html.count(r"&lt;img src=x&gt;\x1b[2J") == 2
