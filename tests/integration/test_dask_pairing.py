"""X, y, weights and offsets of one Dask frame keep their rows together."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

import cvxreg as cr
from cvxreg.estimators import ExactClassifier, ExactRegressor
from cvxreg.validation import check_fitted

pytestmark = pytest.mark.filterwarnings("ignore:.*loaded whole")

RNG = np.random.default_rng(0)
KEYS = pd.DataFrame({"key": np.arange(30)})
LEFT = KEYS.assign(a=RNG.normal(size=30), w=RNG.uniform(size=30))
SMALL, LABELS = LEFT[["a", "w"]], KEYS.key % 2
RIGHT = KEYS.assign(y=RNG.normal(size=30), label=LABELS, weight=RNG.uniform(size=30))
RIGHT = RIGHT.assign(offset=RNG.normal(size=30)).iloc[::-1]
JOINED = LEFT.merge(RIGHT, on="key")


def permuted_anew(frame):
    runs = itertools.count()
    return dd.from_pandas(frame, 2).map_partitions(
        lambda part: part.sample(frac=1, random_state=next(runs)), meta=frame.iloc[:0]
    )


SOURCES = {
    "merge": lambda: dd.from_pandas(LEFT, 2).merge(dd.from_pandas(RIGHT, 2), on="key"),
    "lookup": lambda: dd.from_pandas(LEFT, 2).merge(RIGHT, on="key"),
    "shuffle": lambda: dd.from_pandas(JOINED, 3).shuffle("key", npartitions=2),
    "another order each run": lambda: permuted_anew(JOINED),
}
CONTAINERS = {
    "frames": lambda part: part,
    "values": lambda part: part.values,
    "known chunks": lambda part: part.to_dask_array(lengths=True),
    "mixed": lambda part: part if part.ndim == 2 else part.to_dask_array(),
}


def columns(source, container=CONTAINERS["frames"]):
    names = {"X": ["a", "w"], "y": "y", "sample_weight": "weight", "offset": "offset"}
    return {role: container(source[name]) for role, name in names.items()}


def rows_of(loss):
    return sorted(np.column_stack([loss.X, loss.y, loss.sample_weight, loss.offset]).tolist())


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.sampled(3)
def test_rows_stay_paired(source, container):
    given, expected = columns(SOURCES[source](), CONTAINERS[container]), columns(JOINED)
    huber = [cr.HuberLoss(**each, threshold=1) for each in (given, expected)]
    assert rows_of(huber[0]) == rows_of(huber[1])
    del given["offset"], expected["offset"]
    assert cr.SquaredLoss(**given).source.fingerprint() == cr.Summary(**expected).fingerprint()


def huber_fit():
    return cr.Problem(cr.HuberLoss(**columns(JOINED), threshold=1)).solve()


def without_offset(given):
    return given["X"], given["y"], given["sample_weight"]


USES = {
    "squared with an offset": lambda d, _: cr.Problem(cr.SquaredLoss(**d)).solve().coef,
    "score": lambda d, _: huber_fit().score(**d).error,
    "predict": lambda d, _: np.sort(huber_fit().predict(d["X"], offset=d["offset"])),
    "regressor": lambda d, _: ExactRegressor(loss="huber").fit(**d).coef_,
    "its predict": lambda d, _: np.sort(
        ExactRegressor().fit(SMALL, JOINED.y).predict(d["X"], d["offset"])
    ),
    "its score": lambda d, _: ExactRegressor().fit(SMALL, JOINED.y).score(*without_offset(d)),
    "classifier": lambda d, labels: ExactClassifier().fit(**d | {"y": labels}).coef_,
    "accuracy": lambda d, labels: ExactClassifier().fit(SMALL, LABELS).score(d["X"], labels),
    "held_out": lambda d, _: (
        cr.cross_validate(
            cr.SquaredLoss(SMALL, LABELS), cr.L2(), lams=[1], held_out=(d["X"], d["y"])
        ).errors
    ),
    "check_fitted": lambda d, labels: (
        check_fitted(RidgeClassifier().fit(SMALL, LABELS), d["X"], labels).passed
    ),
    "forms": lambda d, _: cr.solve(cr.forms.penalized(d["X"], d["y"], 1)).objective,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_every_use_keeps_rows_paired(use):
    source = permuted_anew(JOINED)
    found, expected = (use(columns(each), each["label"]) for each in (source, JOINED))
    assert found == pytest.approx(expected, rel=1e-13)


def test_a_shuffle_gives_one_order_to_a_fit_its_folds_and_verify():
    source = SOURCES["merge"]()
    loss = cr.HuberLoss(**columns(source), threshold=1)
    solution = cr.Problem(loss).solve()
    assert solution.coef.tolist() == huber_fit().coef.tolist()
    assert cr.verify(solution, **columns(source)).passed
    labels = JOINED.set_index("y").label[loss.y]
    found, expected = (
        cr.cross_validate(loss, cr.L2(), lams=[1], folds=each).errors
        for each in (source.label, labels)
    )
    assert found.tolist() == expected.tolist()


def test_arrays_that_cannot_be_paired_are_refused():
    runs, table = itertools.count(), dd.from_pandas(JOINED, 2)

    def query(_, columns=None):
        """As a database answers without ORDER BY. Dask asks it for each array's own columns."""
        return JOINED.sample(frac=1, random_state=next(runs))[columns or list(JOINED)]

    queried = dd.from_map(query, [0], meta=JOINED.iloc[:0])
    # Dask reads fewer columns of Parquet in fewer partitions, which a merge then has too.
    apart = table.shuffle("key", npartitions=3), table.shuffle("key", npartitions=2)
    for first, second in [(queried, queried), apart]:
        for make in (cr.SquaredLoss, cr.PoissonLoss):
            with pytest.raises(cr.InputError, match="rows of X and y cannot be paired"):
                make(first[["a", "w"]].values, second.weight.values)
