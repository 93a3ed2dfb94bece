"""Any container is read exactly, or refused."""

import array
import re
import subprocess
import sys
from collections import deque
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse

import cvxreg as cr
from cvxreg.arithmetic.rounding import rational
from cvxreg.estimators import ExactClassifier, ExactRegressor
from cvxreg.inputs.numbers import exact_array

BIG = 2**53 + 1
COLUMNS = {"a": [BIG, BIG + 1, BIG + 4], "z": [0.5, 0.0, 0.25]}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
Y = [0, 1, 3]


class Converts:
    """Has only `__array__`, and gives the type that it is asked for."""

    def __init__(self, rows):
        self.rows = rows

    def __array__(self, dtype=None, copy=None):
        return np.asanyarray(self.rows, dtype=dtype)


class Rounds(Converts):
    def __array__(self, dtype=None, copy=None):
        return np.array(self.rows, dtype=float)


class TakesNoType(Converts):
    def __array__(self):
        return np.array(self.rows)


class Fails:
    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("on another device")


class UnknownTable(Rounds):
    def __init__(self, columns):
        super().__init__(list(zip(*columns.values(), strict=True)))
        self.columns, self.held = list(columns), columns

    def __getitem__(self, label):
        return self.held[label]


def records(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def labelled(columns):
    rows = np.array(list(columns.values()), dtype=object).T
    return xr.DataArray(rows, dims=("row", "column"), coords={"column": list(columns)})


TABLES = {
    "arrow table": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda c: pa.table({k: pa.chunked_array([v[:1], v[1:]]) for k, v in c.items()}),
    "arrow dictionary": lambda c: pa.table({k: pa.array(c[k]).dictionary_encode() for k in c}),
    "pandas arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda c: pd.DataFrame({k: pd.array(v) for k, v in c.items()}),
    "pandas sparse": lambda c: pd.DataFrame({k: pd.arrays.SparseArray(v) for k, v in c.items()}),
    "pandas category": lambda c: pd.DataFrame(c).astype("category"),
    "polars": pl.DataFrame,
    "polars struct": lambda c: pl.DataFrame(c).to_struct("s"),
    "xarray dataset": lambda c: xr.Dataset({k: ("row", v) for k, v in c.items()}),
    "xarray labelled": labelled,
    "records": records,
    "structured": lambda c: np.asarray(records(c)),
    "masked structured": lambda c: np.ma.array(np.asarray(records(c))),
    "unknown": UnknownTable,
}
tables = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


def read(value):
    entries = exact_array(value, "X")
    entries = entries.toarray() if sparse.issparse(entries) else entries
    return np.frompyfunc(lambda x: Fraction(str(rational(x))), 1, 1)(entries).tolist()


@tables
def test_a_table_keeps_its_integers_and_names(table):
    solution = cr.Problem(cr.SquaredLoss(table(COLUMNS), Y)).solve()
    assert (solution.coef.tolist(), solution.names) == ([5 / 7, -4 / 7], ("a", "z"))
    assert cr.verify(solution, ROWS, Y).passed
    assert cr.Summary(table(COLUMNS), Y).fingerprint() == cr.Summary(ROWS, Y).fingerprint()


@tables
def test_predict_and_verify_take_a_table_by_name(table):
    solution = cr.Problem(cr.SquaredLoss(ROWS, Y, names=["a", "z"])).solve()
    shuffled = table({"z": COLUMNS["z"], "note": list("uvw"), "a": COLUMNS["a"]})
    assert solution.predict(shuffled).tolist() == solution.predict(ROWS).tolist()
    assert cr.verify(solution, shuffled, Y).passed
    assert not cr.verify(solution, table(COLUMNS | {"a": [BIG - 1, BIG + 1, BIG + 4]}), Y).passed
    with pytest.raises(cr.InputError, match="lacks the fit's column 'z'"):
        solution.predict(table({"a": COLUMNS["a"], "b": COLUMNS["z"]}))


@tables
def test_linear_takes_a_table_by_name(table):
    rows = cr.Linear(table(COLUMNS), upper=1).arguments()["A"]
    assert rows == [{"a": a, "z": z} for a, z in ROWS]


VECTORS = {
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:1], v[1:]]),
    "arrow decimal": lambda v: pa.array(map(Decimal, v)),
    "arrow table": lambda v: pa.table({"v": v}),
    "xarray": xr.DataArray,
    "xarray on dask": lambda v: xr.DataArray(v).chunk(2),
    "records": lambda v: records({"v": v}),
    "polars int128": lambda v: pl.Series([[x] for x in v], dtype=pl.Array(pl.Int128, 1)),
    "buffer": lambda v: memoryview(array.array("q", v)),
    "deque": deque,
    "0-d arrays": lambda v: list(map(np.ma.array, v)),
    "only __array__": Converts,
}


@pytest.mark.parametrize("vector", VECTORS.values(), ids=VECTORS)
@pytest.mark.filterwarnings("ignore:.*Dask data")
def test_x_y_weights_and_labels_in_any_vector(vector):
    a = COLUMNS["a"]
    solution = cr.Problem(cr.SquaredLoss(vector(a), vector(a), sample_weight=vector(a))).solve()
    assert (solution.coef.tolist(), solution.intercept) == ([1], 0)
    assert cr.verify(solution, a, a, sample_weight=a).passed
    assert cr.verify(solution, vector(a), vector(a), sample_weight=vector(a)).passed
    assert cr.LogisticLoss([0, 1], vector([BIG, BIG - 1])).classes == (BIG - 1, BIG)


def test_a_data_array_gives_its_name():
    assert cr.SquaredLoss(xr.DataArray(Y, name="dose"), Y).names == ("dose",)
    assert cr.SquaredLoss(xr.DataArray(np.eye(3), name="X"), Y).names == ("x0", "x1", "x2")


MIXED = [[BIG, 1], [0.5, 0.25]]
LONG = np.longdouble(1) + np.finfo(np.longdouble).eps
EXACT = {
    **{
        f"rows from {wrap.__module__}.{wrap.__name__}": ([wrap(row) for row in MIXED], MIXED)
        for wrap in (np.array, np.ma.array, pd.Series, pl.Series, pa.array, xr.DataArray)
    },
    "converts": (Converts(MIXED), MIXED),
    "rows that convert": ([Converts(row) for row in ROWS], ROWS),
    "converts fractions": (Converts([Fraction(1, 3), 0.5]), [Fraction(1, 3), 0.5]),
    "stores large floats": (Converts(np.array([1e300])), [1e300]),
    "small floats": (Rounds([0.1, 3]), [0.1, 3]),
    "takes no type": (TakesNoType([0.1, 3]), [0.1, 3]),
    "large floats in arrow": (pa.chunked_array([[1e300], [0.5]]), [1e300, 0.5]),
    "large floats in categories": (pd.Series([1e300, 0.5], dtype="category"), [1e300, 0.5]),
    "arrow decimal": (pa.table({"d": [Decimal("0.1")]}), [[Fraction(1, 10)]]),
    "arrow lists": (pa.array([[BIG, 1]], pa.list_(pa.int64(), 2)), [[BIG, 1]]),
    "matrix": (np.array([[BIG, 1]]).view(np.matrix), [[BIG, 1]]),
    "longdouble rows": ([np.array([LONG]), [1]], [[Fraction(*LONG.as_integer_ratio())], [1]]),
    "signed and unsigned": (records({"u": [2**64 - 1], "i": [-1]}), [[2**64 - 1, -1]]),
}


@pytest.mark.parametrize(("value", "expected"), EXACT.values(), ids=EXACT)
def test_entries_are_read_as_they_are(value, expected):
    assert read(value) == expected


HIDDEN = np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [0, 1]])
GAP = pa.chunked_array([pa.array([BIG, None]).dictionary_encode()])
ENDLESS = []
ENDLESS.append(ENDLESS)
REFUSED = [
    (list(HIDDEN), "X[1, 1] is masked"),
    (deque(HIDDEN), "X[1, 1] is masked"),
    ([list(row) for row in HIDDEN], "X[1, 1] is masked"),
    ([[1, 2], (3, np.ma.array(4, mask=True))], "X[1, 1] is masked"),
    ([[HIDDEN[1]]], "X[0, 0, 1] is masked"),
    (Converts(HIDDEN), "X[1, 1] is masked"),
    (da.from_array(HIDDEN, asarray=False), "X[1, 1] is masked"),
    (np.ma.array(np.zeros(2, "i8,f8"), mask=[(0, 0), (0, 1)]), "X['f1'][1] is masked"),
    (np.fromiter([1, np.ma.masked], dtype=object), "X[1] is masked"),
    (pa.array([BIG, None]), "X[1] is None"),
    (pa.table({"a": GAP}), "X['a'][1] is None"),
    (pd.Series(pd.arrays.ArrowExtensionArray(GAP)), "X[1] is"),
    (pl.Series([BIG, None]), "X[1] is NaN"),
    (pa.array([1], pa.timestamp("ns")), "X[0] is"),
    ([np.array([1], "M8[ns]"), np.array([2])], "X[0, 0] is np.datetime64"),
    ([np.array([1], "m8[ns]")], "X[0, 0] is np.timedelta64"),
    (xr.Dataset({"a": ("i", [1, 2]), "b": ("j", [1])}), "X['b'] must have one entry for each row"),
    (xr.Dataset({"a": 1}), "X['a'] must have one entry for each row"),
    (xr.Dataset({"a": (("i", "j"), np.eye(2))}), "X['a'] holds lists"),
    (pa.table({}), "X has no columns"),
    (Rounds(ROWS), "may be rounded integers"),
    (TakesNoType(ROWS), "may be rounded integers"),
    (Fails(), "X is a Fails that cannot be read: on another device"),
    ([np.ones(2), pd.Series([1])], "the rows of X differ in length"),
    (ENDLESS, "X is nested too deeply"),
]


@pytest.mark.parametrize(("value", "message"), REFUSED, ids=[message for _, message in REFUSED])
@pytest.mark.filterwarnings("ignore:.*Dask data")
def test_what_cannot_be_read_exactly_is_refused(value, message):
    with pytest.raises(cr.InputError, match=re.escape(message)):
        exact_array(value, "X")


@pytest.mark.parametrize("bad", [list(HIDDEN[:, 1:]), pa.table({"v": GAP})], ids=["masked", "null"])
def test_hidden_values_are_refused_in_every_argument(bad):
    solution = cr.Problem(cr.SquaredLoss([0, 1], [0, 1])).solve()
    for use in (
        lambda: cr.SquaredLoss(bad, [0, 1]),
        lambda: cr.SquaredLoss([0, 1], bad),
        lambda: cr.SquaredLoss([0, 1], [0, 1], sample_weight=bad),
        lambda: cr.LogisticLoss([0, 1], bad),
        lambda: cr.Linear(bad, 0),
        lambda: solution.predict(bad),
    ):
        with pytest.raises(cr.InputError, match=r"is (masked|None)"):
            use()


def test_estimators_refuse_masked_values():
    with pytest.raises(cr.InputError, match="is masked"):
        ExactRegressor(l2=1).fit(HIDDEN.data, [0, 1]).predict(list(HIDDEN))
    with pytest.raises(cr.InputError, match="is masked"):
        ExactClassifier(l2=1).fit(HIDDEN.data, HIDDEN[:, 1])


def duplicates(layout, data, shape=(1, 1)):
    """All of `data` at (0, 0)."""
    zeros = np.zeros(len(data), dtype=int)
    if layout == "coo":
        return sparse.coo_array((data, (zeros, zeros)), shape=shape)
    stored = np.reshape(data, (-1, 1, 1)) if layout == "bsr" else data
    return getattr(sparse, f"{layout}_array")((stored, zeros, [0, len(data)]), shape=shape)


layouts = pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr"])


@layouts
def test_duplicates_that_cancel(layout):
    X = duplicates(layout, [1, 2.0**-60, -1])
    solution = cr.Problem(cr.SquaredLoss(X, [1], intercept=False)).solve()
    assert (solution.coef.tolist(), solution.predict(X).tolist()) == ([2**60], [1])
    assert cr.verify(solution, [[2.0**-60]], [1]).passed
    assert X.data.ravel().tolist() == [1, 2.0**-60, -1]


@layouts
def test_linear_adds_duplicates_exactly(layout):
    assert cr.Linear(duplicates(layout, [1, 2.0**-60, -1]), 0).arguments()["A"] == [[2.0**-60]]


@layouts
@pytest.mark.parametrize(
    ("data", "total"),
    [
        ([0.1, 0.2], Fraction(0.1) + Fraction(0.2)),
        ([2.0**53, 1.0], BIG),
        ([1e308, 1e308], 2 * int(1e308)),
        (np.float32([2**24, 1]), 2**24 + 1),
        (np.int8([100, 100]), 200),
        (np.int64([2**62, 2**62, 1]), 2**63 + 1),
        (np.uint64([2**64 - 1, 1]), 2**64),
        (np.array([LONG, -1]), Fraction(*LONG.as_integer_ratio()) - 1),
        ([True, True], 2),
    ],
)
def test_duplicates_neither_round_nor_overflow(layout, data, total):
    assert read(duplicates(layout, data)) == [[total]]


def test_scattered_duplicates_stay_sparse():
    X = sparse.coo_array(([0.5, 3, 0.25, 0.1, -3], ([1, 0, 1, 0, 0], [0, 2, 0, 1, 2])))
    assert sparse.issparse(exact_array(X, "X"))
    assert read(X) == [[0, 0.1, 0], [0.75, 0, 0]]
    assert read(sparse.coo_array(([1, 2.0**-60, -1], ([1, 1, 1],)))) == [0, 2.0**-60]
    assert read(sparse.csr_array((1, 2))) == [[0, 0]]


def test_duplicates_that_cannot_be_added_are_refused():
    with pytest.raises(cr.InputError, match=re.escape("X[0, 0] is inf")):
        read(duplicates("coo", [np.inf, -np.inf]))
    with pytest.raises(cr.InputError, match="sum_duplicates"):
        read(duplicates("coo", [0.1, 0.2], shape=(10**5, 10**5)))


def test_no_container_library_is_imported():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['pandas', 'polars', 'pyarrow', 'xarray']));"
        "import cvxreg; cvxreg.SquaredLoss([[1], range(1)], (1, 2))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
