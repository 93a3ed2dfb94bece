"""Dask data is summarized a block at a time, or else loaded with a warning."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import cvxreg as cr
from cvxreg.estimators import ExactClassifier, ExactRegressor

pytestmark = pytest.mark.filterwarnings("error:.*Dask data")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.normal(size=30),
        "big": 2**53 + 1 + 2 * RNG.integers(100, size=30),
        "y": 2**60 + RNG.integers(1000, size=30),
        "w": RNG.uniform(size=30),
    }
)
X, Y, W = TABLE[["a", "big"]], TABLE["y"], TABLE["w"]
SMALL, LABELS = TABLE[["a", "w"]], pd.Series(np.arange(30) % 2)


def cut(data, *edges):
    """With these partitions, which may be empty, and unknown divisions."""
    parts = [data.iloc[a:b] for a, b in itertools.pairwise([0, *edges, len(data)])]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=data.iloc[:0])


def facts(summary):
    return summary.n_rows, summary.names, summary.is_weighted, summary.fingerprint()


@pytest.mark.parametrize(
    "given",
    [
        (cut(X, 10, 20), cut(Y, 10, 20), cut(W, 10, 20)),
        (cut(X, 0, 7, 7, 29), cut(Y, 3, 3, 5, 18), cut(W.to_frame(), 30)),
        (cut(X, 11), da.from_array(Y.to_numpy(), 4), W.tolist()),
        (cut(X, 11), cut(Y[::-1].reset_index(drop=True)[::-1], 4), cut(W, 9).values),
        (X, cut(Y.astype("Int64"), 4, 9), W),
    ],
    ids=["aligned", "unaligned", "mixed", "another index", "X in memory"],
)
def test_a_frame_is_summarized_exactly(given):
    loss = cr.SquaredLoss(*given[:2], sample_weight=given[2])
    assert loss.names == ("a", "big")
    assert facts(loss.source) == facts(cr.Summary(X, Y, sample_weight=W))


def test_other_kinds_of_x():
    assert facts(cr.Summary(cut(X["big"], 9), Y)) == facts(cr.Summary(X["big"], Y))
    assert facts(cr.Summary.from_chunks([(cut(X, 9), Y)])) == facts(cr.Summary(X, Y))
    plain = facts(cr.Summary(SMALL.to_numpy(), Y))
    assert facts(cr.Summary(sparse.coo_array(SMALL), cut(Y, 9))) == plain
    assert facts(cr.Summary(cut(SMALL, 5).values, cut(Y, 9))) == plain


def test_partitions_of_different_types_are_not_rounded():
    parts = [dask.delayed(pd.Series([2**53 + 1])), dask.delayed(pd.Series([0.5]))]
    y = dd.from_delayed(parts, meta=(None, float), verify_meta=False)
    summary = cr.Summary(da.from_array(np.array([1.0, 2.0])), y)
    assert facts(summary) == facts(cr.Summary([1, 2], [2**53 + 1, 0.5]))


def test_x_and_y_come_from_one_run_of_their_source():
    runs = itertools.count()
    source = cut(TABLE, 10).map_partitions(
        lambda part: part.sample(frac=1, random_state=next(runs)), meta=TABLE.iloc[:0]
    )
    kept, rows = source[source.w > 0.3], W > 0.3
    assert facts(cr.Summary(kept[["a", "big"]], kept.y)) == facts(cr.Summary(X[rows], Y[rows]))


def test_what_cannot_be_paired_or_read_is_refused():
    runs = itertools.count()
    shrinking = cut(X).map_partitions(lambda part: part.iloc[next(runs) :], meta=X.iloc[:0])
    for given, message in [
        ((cut(X, 9), cut(Y[:-1], 9)), "y has 29 entries, but X has 30 rows"),
        ((cut(X[:0]), cut(Y[:0])), "X has no rows"),
        ((cut(X, 9), None), "y is missing"),
        ((cut(X, 9), cut(W.where(W.index != 14), 12)), r"starts at row 9: y\[5\] is NaN"),
        ((cut(X.assign(t="text"), 30), Y), r"X\['t'\]\[0\] is 'text'"),
        ((shrinking, Y), "has 29 rows, where 30 were expected"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            cr.SquaredLoss(*given)


def test_verify_and_the_regressor_do_not_load_a_frame():
    model = ExactRegressor(l2=1).fit(cut(SMALL, 9), cut(Y, 4))
    assert model.feature_names_in_.tolist() == ["a", "w"] and model.n_features_in_ == 2
    assert model.coef_.tolist() == ExactRegressor(l2=1).fit(SMALL, Y).coef_.tolist()
    assert cr.verify(model.solution_, cut(TABLE.iloc[:, ::-1], 20), cut(Y, 3)).passed
    assert not cr.verify(model.solution_, cut(SMALL, 20), cut(Y + 1, 3)).same_data


def test_the_regressor_reads_an_array_once():
    reads = []
    array = da.from_array(SMALL.to_numpy(), 15)
    counted = array.map_blocks(lambda block: reads.append(1) or block, meta=array._meta)
    assert ExactRegressor().fit(counted, Y).n_features_in_ == 2
    assert len(reads) == 2


def fit():
    return cr.Problem(cr.SquaredLoss(SMALL, LABELS)).solve()


def validated(**options):
    return cr.cross_validate(cr.SquaredLoss(SMALL, LABELS), cr.L2(), lams=[1], **options).errors


LOADERS = {
    "logistic": lambda X, y: cr.LogisticLoss(X, LABELS).X,
    "labels": lambda X, y: cr.LogisticLoss(SMALL, y).y,
    "predict": lambda X, y: fit().predict(X),
    "features": lambda X, y: cr.polynomial_features(X, 2),
    "one feature": lambda X, y: cr.polynomial_features(y, 2),
    "classifier": lambda X, y: ExactClassifier().fit(X, y).coef_,
    "estimator's predict": lambda X, y: ExactRegressor().fit(SMALL.to_numpy(), LABELS).predict(X),
    "held_out": lambda X, y: validated(held_out=(X, y)),
    "folds": lambda X, y: validated(folds=y),
    "forms": lambda X, y: cr.solve(cr.forms.penalized(X, y, 1)).objective,
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("use", LOADERS.values(), ids=LOADERS)
def test_loading_it_whole_draws_a_warning(use):
    expected = use(SMALL, LABELS)
    arrays = da.from_array(SMALL.to_numpy(), 9), da.from_array(LABELS.to_numpy(), 9)
    for given in (arrays, (cut(SMALL, 9), cut(LABELS, 9))):
        with pytest.warns(UserWarning, match=r"loaded whole.*\.compute\(\)") as seen:
            assert np.array_equal(use(*given), expected)
        ours = [each for each in seen if "Dask" in str(each.message)]
        assert len(ours) <= 2 and {each.filename for each in ours} == {__file__}


def test_xarray_warns_only_if_it_is_on_dask():
    array = xr.DataArray(SMALL.to_numpy())
    cr.LogisticLoss(array, LABELS)
    with pytest.warns(UserWarning, match="loaded whole"):
        cr.LogisticLoss(array.chunk(9), LABELS)


def test_what_needs_the_rows():
    with pytest.warns(UserWarning, match="loaded whole"):
        assert cr.verify(fit(), cut(SMALL, 9), cut(LABELS, 9)).passed
    with pytest.raises(cr.InputError, match=r"\.compute\(\)"):
        cr.verify(fit(), da.from_array(SMALL.to_numpy()), LABELS)
    with pytest.raises(cr.InputError, match=r"\.compute\(\)"):
        cr.cross_validate(cr.SquaredLoss(cut(SMALL, 9), LABELS), cr.L2())
