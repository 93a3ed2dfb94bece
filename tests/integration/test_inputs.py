"""Every container gives the same problem, and bad input is refused by name and place."""

import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import cvxreg as cr

ROWS = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
Y = [11.5, 14.5, 4.5, 9.5]
ARRAY = np.array(ROWS)
PANDAS = pd.DataFrame(ROWS, columns=list("abc"))
POLARS = pl.DataFrame(ROWS, schema=list("abc"), orient="row")

NAMED = {
    "pandas": PANDAS,
    **{
        f"pandas {kind}": PANDAS.astype(kind)
        for kind in ("Int64", "Float32", "category", "object", "Sparse[float]")
    },
    "polars": POLARS,
    "polars float32": POLARS.cast(pl.Float32),
    "polars int128": POLARS.cast(pl.Int128),
    "polars decimal": POLARS.cast(pl.Decimal(10, 2)),
}
UNNAMED = {
    "lists": ROWS,
    "tuples": tuple(map(tuple, ROWS)),
    "list of arrays": list(ARRAY),
    "fractions": [[Fraction(x) for x in row] for row in ROWS],
    "decimals": [[Decimal(x) for x in row] for row in ROWS],
    "fortran": np.asfortranarray(ARRAY, dtype=float),
    "masked": np.ma.array(ARRAY),
    **{kind: ARRAY.astype(kind) for kind in ("int8", "float16", "float32", "longdouble", ">f8")},
    **{
        f"{layout}_{kind}": getattr(sparse, f"{layout}_{kind}")(ARRAY)
        for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
        for kind in ("array", "matrix")
    },
}


@pytest.mark.parametrize("container", NAMED | UNNAMED)
def test_every_container_gives_the_same_fit_hash_and_predictions(container):
    X = (NAMED | UNNAMED)[container]
    solution = cr.Problem(cr.SquaredLoss(X, Y)).solve()
    assert (solution.coef.tolist(), solution.intercept) == ([3, -2, 0.5], 10)
    assert solution.names == (("a", "b", "c") if container in NAMED else ("x0", "x1", "x2"))
    assert solution.predict(X).tolist() == Y
    assert cr.verify(solution, ARRAY * 1.0, Y).passed


@pytest.mark.parametrize(
    "wrap", [pd.Series, pd.DataFrame, pl.Series, tuple, lambda y: np.array(y)[:, None]]
)
def test_y_and_weights_in_any_container(wrap):
    loss = cr.SquaredLoss([0, 1, 2, 3], wrap([1, 3, 100, 4]), sample_weight=wrap([2, 1, 0, 3]))
    solution = cr.Problem(loss + 1 * cr.L2()).solve()
    assert (solution.coef[0], solution.intercept) == (32 / 37, 103 / 74)


BIG = [2**53 + 1, 2**53 + 3]


@pytest.mark.parametrize(
    "X",
    [
        [[BIG[0], 0.5], [BIG[1], 0.5]],
        np.array(BIG),
        np.array(BIG, dtype=np.uint64),
        pd.DataFrame({"t": BIG, "u": [0.5, 0.5]}),
        pd.DataFrame({"t": BIG}, dtype="Int64"),
        pd.DataFrame({"t": BIG}, dtype="category"),
        pl.DataFrame({"t": BIG, "u": [0.5, 0.5]}),
        sparse.csr_array(np.array(BIG)[:, None]),
    ],
)
def test_integers_beyond_floats_are_not_rounded(X):
    # Rounded to floats, the two would be 4 apart.
    assert cr.Problem(cr.SquaredLoss(X, [0, 1])).solve().coef[0] == 0.5


def test_float32_is_the_number_that_it_stores():
    x = np.array([0.1], dtype=np.float32)
    slope = cr.Problem(cr.SquaredLoss(x, [1], intercept=False)).solve().coef[0]
    assert slope == float(1 / Fraction(float(x[0]))) != 10


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(list("baba")),
        pd.Series(list("baba"), dtype="category"),
        pd.Series([True, False] * 2, dtype="boolean"),
        pd.Series([7, 2] * 2, dtype="Int64"),
        pl.Series(list("baba"), dtype=pl.Categorical),
        [BIG[1], BIG[0]] * 2,
    ],
)
def test_labels_come_back_as_given(y):
    solution = cr.Problem(cr.LogisticLoss(ROWS, y) + 1 * cr.L2()).solve()
    assert solution.classes == (y[1], y[0])
    assert solution.predict(ROWS).tolist() == list(y)


@pytest.mark.parametrize("X", [PANDAS, POLARS])
def test_names_reach_constraints_and_weights(X):
    objective = cr.SquaredLoss(X, Y) + 4 * cr.L2({"a": 0, "c": 0})
    constraints = [cr.Zero("c"), cr.Bounds(upper={"a": 1}), cr.Linear({"b": 1}, lower=-5)]
    assert cr.Problem(objective, constraints).solve().coef.tolist() == [1, -1, 0]


def test_series_carry_their_names():
    assert cr.SquaredLoss(PANDAS["b"], Y).names == cr.SquaredLoss(POLARS["b"], Y).names == ("b",)
    rows = [pd.Series({"c": 0, "b": 0, "a": 1})]
    problem = cr.Problem(cr.SquaredLoss(PANDAS, Y), [cr.Linear(rows, 0, 0)])
    assert problem.solve().coef.tolist() == [0, -2, 0.5]


def squared(X=ROWS, y=Y, **options):
    return lambda: cr.SquaredLoss(X, y, **options)


def logistic(y, **options):
    return lambda: cr.LogisticLoss(ROWS, y, **options)


def constrained(make):
    return lambda: cr.Problem(cr.SquaredLoss(PANDAS, Y), [make()])


BAD = [
    (squared(np.where(ARRAY < 0, np.nan, 1)), "X[1, 1] is NaN"),
    (squared(sparse.csr_array(np.diag([1, 1, np.inf, 1]))), "X[2, 2] is inf"),
    (squared(np.ma.masked_less(ARRAY, 0)), "X[1, 1] is masked"),
    (squared(ARRAY * 1j), "X[0, 0]"),
    (squared([[1, 2], [1, 2], [1], [1, 2]]), "row 2 has 1"),
    (squared(PANDAS.assign(b=[1, 2, "x", 3])), "X['b'][2] is 'x'"),
    (squared(PANDAS.assign(b=pd.array([1, None, 2, 3], "Int64"))), "X['b'][1]"),
    (squared(PANDAS.assign(b=pd.Categorical(["u", None, "u", "v"]))), "X['b'][1]: the value"),
    (squared(PANDAS.assign(b=pd.date_range("2020", periods=4))), "X['b'] holds dates"),
    (squared(POLARS.with_columns(b=pl.Series([1, 2, 3, None]))), "X['b'][3]"),
    (squared(PANDAS.iloc[:0], []), "X has no rows"),
    (squared(PANDAS[[]]), "X has no columns"),
    (squared(np.zeros((4, 2, 2))), "X must be a matrix"),
    (squared(None), "X "),
    (squared(POLARS.lazy()), "X is a lazy frame"),
    (squared(POLARS.with_columns(b=pl.Series([{"u": 1, "v": 2}] * 4))), "X['b'] holds lists"),
    (squared(iter(ROWS)), "X must be an array"),
    (squared(y=[1, np.timedelta64(1, "D"), 2, 3]), "y[1] is np.timedelta64"),
    (squared(names={"a", "b", "c"}), "in order"),
    (logistic([0, 1, 0, 1], classes=3), "classes must be two labels"),
    (logistic([0, 0, 0, 0], classes=[0, 0]), "classes has 0 twice"),
    (constrained(lambda: cr.Linear(PANDAS.set_axis(list("aab"), axis=1), 0)), "Linear's A"),
    (squared(y=[1, np.inf, 2, 3]), "y[1] is inf"),
    (squared(y=[1, None, 2, 3]), "y[1] is None"),
    (squared(y=[1, "2", 2, 3]), "y[1] is '2'"),
    (squared(y=[1, Decimal("NaN"), 2, 3]), "y[1] is NaN"),
    (squared(y=[1, Decimal("1e999999999"), 2, 3]), "y[1] is 1.000e+999999999"),
    (squared(y=Y[:3]), "y has 3 entries, but X has 4 rows"),
    (squared(y=np.ones((4, 2, 2))), "y must have one entry for each row"),
    (squared(sample_weight=[1, -1, 1, 1]), "sample_weight[1] is -1;"),
    (squared(sample_weight=[0, 0, 0, 0]), "sample_weight is zero"),
    (squared(sample_weight=[1, 1]), "sample_weight has 2 entries"),
    (squared(intercept="no"), "intercept must be True or False"),
    (squared(names=["a"]), "names must list"),
    (logistic([0, 1, 2, 3]), "y has 4 labels"),
    (logistic(pd.Series(["a", "b", None, "a"])), "y[2]"),
    (logistic([0, "a", 0, "a"]), "y mixes labels"),
    (logistic([0, 1, 0, 1], classes=[0, 2]), "y[1] is 1"),
    (lambda: -1 * cr.L2(), "lam is -1"),
    (lambda: np.nan * cr.L1(), "lam is NaN"),
    (lambda: cr.L2() <= -1, "C is -1"),
    (lambda: cr.L2([1, -1, 1]), "weights[1]"),
    (constrained(lambda: cr.L1([1, 1]) <= 1), "weights has 2 entries"),
    (constrained(lambda: cr.Zero("d")), "'d', but no column has that name"),
    (constrained(lambda: cr.Zero(3)), "column 3"),
    (constrained(lambda: cr.Bounds([0, np.nan, 0])), "lower[1] is NaN"),
    (constrained(lambda: cr.Linear([1, 1], 0)), "A[0] has 2 entries"),
    (constrained(lambda: cr.Linear([[1, 1, 1]], [0, 0])), "lower has shape (2,)"),
    (constrained(lambda: 1 * cr.L2()), "constraints[0]"),
]


@pytest.mark.parametrize(("build", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_input_is_named_before_any_solve(build, message):
    with pytest.raises(cr.InputError, match=re.escape(message)):
        build()


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csc_array, pd.DataFrame])
def test_later_changes_to_the_callers_arrays_do_not_alter_a_problem(wrap):
    X, y, ones = wrap(ARRAY * 1.0), np.array(Y), np.ones(4)
    weights, lower, A, limit = np.ones(3), np.full(3, -9.0), np.ones((1, 3)), np.zeros(1)
    constraints = [cr.Bounds(lower), cr.Linear(A, limit, limit)]
    objective = cr.SquaredLoss(X, y, sample_weight=ones) + 8 * cr.L1(weights)
    problem = cr.Problem(objective, constraints)
    before = problem.solve()

    for array in (X.data if sparse.issparse(X) else getattr(X, "iloc", X), y, ones):
        array[:] = 7
    for array in (weights, lower, A, limit):
        array[:] = 7
    constraints.clear()

    after = cr.Problem(problem.objective, problem.constraints).solve()
    assert after.coef.tolist() == before.coef.tolist() == [1.5, -1.5, 0]
    assert cr.verify(before, ROWS, Y, sample_weight=[1] * 4).passed


@pytest.mark.parametrize(
    "slip",
    [
        lambda: 1 * cr.L1,
        lambda: cr.L1 <= 1,
        lambda: cr.L2() + cr.L1,
        lambda: cr.SquaredLoss([1, 2], [1, 2]) + cr.L1,
    ],
)
def test_a_regularizer_that_is_not_called_is_named(slip):
    with pytest.raises(cr.InputError, match=r"L1 is a class; call it, as in L1\(\)"):
        slip()
