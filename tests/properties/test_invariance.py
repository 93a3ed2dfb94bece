"""The bits of an answer depend on the problem alone, not on how it is given or started."""

import random
from dataclasses import replace

import pytest
from oracle import Row
from scipy import sparse

from properties.generate import FAMILIES, draw
from properties.judge import bits, outcome_of

# Every form, loss and kind of data comes up, since 5 divides none of their counts.
SAMPLE = FAMILIES[::5]


@pytest.fixture(scope="module", params=SAMPLE, ids="-".join)
def solved(request):
    case = draw(*request.param, seed="invariance")
    expected = bits(outcome_of(case))
    assert expected != "NotCertifiedError"
    return case, expected


def with_rows(case, rows, share=1):
    weights = case.sample_weight or [1] * len(case.y)
    return replace(
        case,
        X=[case.X[i] for i in rows],
        y=[case.y[i] for i in rows],
        sample_weight=[weights[i] * share for i in rows],
    )


@pytest.mark.sampled(3)
def test_order_of_the_rows(solved):
    case, expected = solved
    rows = random.Random(0).sample(range(len(case.y)), len(case.y))
    assert bits(outcome_of(with_rows(case, rows))) == expected


@pytest.mark.sampled(3)
@pytest.mark.parametrize("solver", ["SCS", "OSQP"])
def test_solver(solved, solver):
    case, expected = solved
    assert bits(outcome_of(case, solver=solver)) == expected


@pytest.mark.sampled(3)
def test_each_row_split_into_many(solved):
    """So many rows take the products through BLAS."""
    case, expected = solved
    assert bits(outcome_of(with_rows(case, [*range(len(case.y))] * 64, 1 / 64))) == expected


@pytest.mark.sampled(3)
def test_sparse_with_many_more_columns_held_at_zero(solved):
    """So many zeros bring in the working set."""
    case, expected = solved
    rng, p, extra = random.Random(0), case.n_columns, 40

    def widened(terms):
        return tuple(t._replace(weights=t.weights and t.weights + [1] * extra) for t in terms)

    wide = replace(
        case,
        X=[row + [rng.choice([0, 0, 1.5]) for _ in range(extra)] for row in case.X],
        penalties=widened(case.penalties),
        budgets=widened(case.budgets),
        zero=(*case.zero, *range(p, p + extra)),
        bounds=case.bounds and case.bounds + ((None, None),) * extra,
        rows=tuple(Row(row.factors + [1] * extra, *row[1:]) for row in case.rows),
    )
    if not isinstance(expected, str):
        expected = [*expected[:p], *[(0.0).hex()] * extra, *expected[p:]]
    assert bits(outcome_of(wide, sparse.csr_array)) == expected
