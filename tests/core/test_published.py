"""Public data sets with published answers."""

import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import cvxreg as cr

pytestmark = pytest.mark.shared_data

NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_digits(shared_data, name):
    text = (shared_data / "nist" / f"{name}.dat").read_text()
    certified = dict(re.findall(r"^\s+(B\d+)\s+(\S+)\s+\S+\s*$", text, re.MULTILINE))
    rows = [list(map(Decimal, line.split())) for line in text.splitlines()[60:] if line.strip()]
    y, X = [row[0] for row in rows], [row[1:] for row in rows]
    intercept = "B0" in certified
    if len(X[0]) == 1:
        X = cr.polynomial_features(X, len(certified) - intercept, exact=True)
    solution = cr.Problem(cr.SquaredLoss(X, y, intercept=intercept)).solve()

    assert solution.status == "exact"
    ours = [solution.intercept] * intercept + solution.coef.tolist()
    for value, theirs in zip(ours, map(Decimal, certified.values()), strict=True):
        # Half of the 15th digit, and half a float, since both are rounded from the truth.
        allowed = (Fraction(10) ** (theirs.adjusted() - 14) + Fraction(np.spacing(abs(value)))) / 2
        assert abs(Fraction(value) - Fraction(theirs)) <= allowed


@pytest.mark.parametrize(
    ("fit", "expected", "error"),
    [
        ("plain", [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], 0.521),
        ("subset", [2.477, 0.740, 0.316, 0, 0, 0, 0, 0, 0], 0.492),
        ("ridge", [2.452, 0.420, 0.238, -0.046, 0.162, 0.227, 0.000, 0.040, 0.133], 0.492),
        ("lasso", [2.468, 0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0], 0.479),
    ],
)
def test_prostate(shared_data, fit, expected, error):
    """Table 3.3 of The Elements of Statistical Learning."""
    table = pd.read_csv(shared_data / "prostate.data", sep="\t", index_col=0)
    X, y, train = table.iloc[:, :8], table["lpsa"], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    loss, mean = cr.SquaredLoss(X[train], y[train]), y[train].mean()
    norm = np.abs(cr.Problem(loss).solve().coef) @ X[train].std(ddof=0)
    solution = {
        "plain": cr.Problem(loss),
        "subset": cr.Problem(loss, [cr.L0() <= 2]),
        "ridge": cr.Problem(loss.replace(y=y[train] - mean, intercept=False) + 24.18 * cr.L2()),
        "lasso": cr.Problem(loss, [cr.L1(standardize=True) <= 0.375 * norm]),
    }[fit].solve()
    shift = mean if fit == "ridge" else 0
    assert np.round([solution.intercept + shift, *solution.coef], 3).tolist() == expected
    assert round(((solution.predict(X[~train]) + shift - y[~train]) ** 2).mean(), 3) == error


def test_heart_disease(shared_data):
    table = pd.read_csv(shared_data / "SAheart.data")
    table["famhist"] = table["famhist"] == "Present"
    columns = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]
    solution = cr.Problem(cr.LogisticLoss(table[columns], table["chd"])).solve()
    assert np.round([solution.intercept, *solution.coef], 7).tolist() == [
        -4.1295997, 0.0057607, 0.0795256, 0.1847793, 0.9391855, -0.0345434, 0.0006065, 0.0425412
    ]  # fmt: skip
