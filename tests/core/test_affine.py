"""The rows Az − c in each kind of array, and their exact rank, against fractions."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat
from scipy import sparse

from cvxreg.arithmetic.affine import Affine, Entries
from cvxreg.arithmetic.balls import Field, array, rough
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.factored import Factored
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.rank import Rows, Span
from cvxreg.arithmetic.real import Undecided
from cvxreg.arithmetic.rounding import rational
from cvxreg.search.exact_guesses import Kernel, with_levels

exact = np.frompyfunc(rational, 1, 1)
#: The shape, and the share of non-zeros. Each takes another way to its products.
SHAPES = {
    "small": ((6, 4), 1),
    "medium": ((60, 40), 1),
    "large": ((130, 90), 1),
    "mostly zeros": ((130, 90), 0.02),
    "short rows": ((130, 90), 0.03),
    "long rows": ((130, 90), 0.3),
    "thirds": ((6, 4), 1),
    "many thirds": ((130, 90), 1),
    "factored": ((60, 40), 1),
    "wild": ((60, 40), 1),
    "lone": ((130, 90), 0),
    "no variable": ((3, 0), 1),
}


@cache
def made(name):
    """The rows, and A and c in rationals."""
    rng, ((count, width), share) = np.random.default_rng(0), SHAPES[name]
    A = rng.normal(size=(count, width)) * 2.0 ** rng.integers(-20, 20, width)
    A *= rng.random(A.shape) < share
    c = rng.normal(size=count)
    if name == "wild":
        A *= 2.0 ** rng.integers(-400, 400, A.shape)
    if name == "lone":
        A[np.arange(count), rng.integers(0, width, count)] = rng.normal(size=count)
    if "thirds" in name:
        A, c = exact(A) / 3, exact(c) / 7
    given = sparse.csc_array(A) if "rows" in name else A
    rows = Affine(ExactMatrix.stack([given, c[:, None]]))
    if name == "factored":
        left, right = rng.normal(size=count), exact(rng.normal(size=width + 1)) / 3
        rows = Affine(Factored.of(rows.matrix, left, right))
        A, c = exact(A) * exact(left)[:, None] * right[:-1], exact(c) * exact(left) * right[-1]
    if name in ("medium", "lone"):
        rows, c = rows.less(np.full(count, fmpq(1, 3))), exact(c) + fmpq(1, 3)
    return rows, exact(A), exact(c)


def vector(size, kind, zeros, spread):
    """An array of this kind, and a rational point in it."""
    rng = np.random.default_rng(size)
    values = exact(rng.normal(size=size) * (rng.random(size) >= zeros))
    if kind is Field.FLOATS:
        return rough(values), values
    values = values / 3
    if kind is Field.RATIONALS:
        return values, values
    found = kind.of(array(arb(x) * arb(1, spread) for x in values))
    return found, values * (1 + rational(spread) * rng.choice([-1, 1], size).astype(object))


def assert_holds(found, truth, sizes, kind, spread=0):
    assert len(found) == len(truth)
    if kind is Field.RATIONALS:
        assert found.tolist() == truth.tolist()
    elif kind is Field.FLOATS:
        assert (abs(exact(found) - truth) <= sizes / 2**45).all()
    else:
        with precision(3000):
            for ball, value, size in zip(Field.BALLS.of(found), truth, sizes, strict=True):
                assert ball.contains(arb(value))
                assert ball.rad() <= size * rational(2.0**-80 + 4 * spread) + rational(1e-200)


CASES = [(kind, 0) for kind in Field] + [(Field.DOUBLES, 2.0**-30), (Field.BALLS, 2.0**-30)]


@pytest.mark.parametrize("zeros", [0, 0.9])
@pytest.mark.parametrize(("kind", "spread"), CASES)
@pytest.mark.parametrize("name", SHAPES)
def test_products(name, kind, spread, zeros):
    """An error is measured by each column's greatest entry, which scales that column."""
    rows, A, c = made(name)
    peaks = exact(np.ldexp(1.0, rows.matrix.exponents[:-1]))
    with precision(128):
        point, z = vector(rows.width, kind, zeros, spread)
        size = (1 + (peaks * abs(z)).sum()) * np.full(rows.count, fmpq(1))
        assert_holds(rows.times(point), A @ z + 0 * c, size, kind, spread)
        if rows.width:
            assert_holds(rows.at(point), A @ z - c, size + abs(c), kind, spread)
        values, y = vector(rows.count, kind, zeros, spread)
        wanted = np.arange(rows.width) % 7 == 0 if zeros else None
        kept = slice(None) if wanted is None else wanted
        found, sizes = rows.transposed_times(values, wanted), peaks * (1 + abs(y).sum())
        assert_holds(found[kept], (y @ A)[kept], sizes[kept], kind, spread)


@pytest.mark.parametrize("name", SHAPES)
def test_what_rows_say_of_themselves(name):
    rows, A, c = made(name)
    i, j, values = rows.entries
    assert [i.tolist(), j.tolist()] == [each.tolist() for each in np.nonzero(A)]
    assert (exact(values).tolist(), rows.exact_levels()) == (A[i, j].tolist(), c.tolist())
    assert rows.is_lone == (name == "lone")
    columns = np.arange(rows.width) % 30 == 1
    assert rows.have(columns).tolist() == (A[:, columns] != 0).any(axis=1).tolist()


@pytest.mark.parametrize("name", ["small", "medium", "long rows", "thirds", "lone", "factored"])
def test_rows_made_from_others(name):
    rows, A, c = made(name)
    z, index = vector(rows.width, Field.RATIONALS, 0, 0)[0], np.array([4, 1, 1])
    m, factors = A @ z - c, exact(np.arange(2 * rows.count).reshape(2, -1)) / 5
    assert rows.take(index).at(z).tolist() == m[index].tolist()
    assert rows.less(c).at(z).tolist() == (m - c).tolist()
    assert rows.mapped(factors).at(z).tolist() == (factors @ m).tolist()
    assert with_levels(rows, np.ones(rows.count)).at(z).tolist() == (A @ z - 1).tolist()
    again = Affine.of(Entries(*rows.entries), rows.levels, rows.width)
    assert again.at(z).tolist() == m.tolist()


@pytest.mark.parametrize("name", ["small", "thirds", "medium"])
def test_what_is_kept_follows_the_precision(name):
    rows, _, _ = made(name)
    for bits in (64, 600):
        with precision(bits):
            found = rows.at(np.full(rows.width, arb(1)))
            assert min(ball.rel_accuracy_bits() for ball in found) > bits - 40


@pytest.mark.parametrize("is_transposed", [False, True])
def test_products_with_vectors_that_are_close_to_the_last(is_transposed):
    rows, A, _ = made("large")
    A, multiply = (A.T, rows.transposed_times) if is_transposed else (A, rows.times)
    start, sizes = vector(A.shape[1], Field.RATIONALS, 0, 0)[0], np.full(len(A), abs(A).sum())
    for change, spread in ((0, 2.0**-50), (2.0**-38, 0), (2.0**-70, 2.0**-50), (0, 0), (0.5, 0)):
        z = start + rational(change) * start[::-1]
        with precision(128):
            found = multiply(Field.DOUBLES.of(array(arb(x) * arb(1, spread) for x in z)))
        assert_holds(found, A @ z * (1 + rational(spread)), sizes, Field.DOUBLES, spread)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_products_of_wide_rows_that_cancel(is_transposed):
    """The second vector differs from the first just in its low parts, whose difference rounds."""
    rng = np.random.default_rng(0)
    A, z = rng.normal(size=(3, 150)), rng.normal(size=150)
    rows = Affine(ExactMatrix.stack([A, (c := A @ z)[:, None]]))
    high = rng.normal(size=3) if is_transposed else z
    for scale in (2.0**-70, 2.0**-72, 2.0**-55):
        x = Doubles(high, high * scale * rng.uniform(-1, 1, len(high)), 0 * high)
        point = exact(x.high) + exact(x.low)
        truth = point @ exact(A) if is_transposed else exact(A) @ point - exact(c)
        found = rows.transposed_times(x) if is_transposed else rows.at(x)
        assert (abs(exact(found.high) + exact(found.low) - truth) <= exact(found.radius)).all()
        assert found.radius.max() < (2.0**-85 if is_transposed else 2.0**-100)


@pytest.mark.parametrize("change", [2.0**-30, 2.0**-25, -(2.0**-25)])
def test_a_gram_matrix_that_serves_again_is_never_too_great(change):
    """Each column has one entry, so the diagonal shows the weights that were used."""
    rows, every = Affine(ExactMatrix.stack([np.eye(250), np.ones((250, 250)) / 4])), np.arange(250)
    rows.products.gram(every, weights := np.linspace(1, 2, 250))
    weights = 3 * weights * (1 + change * (every == 7))
    used = exact(4 * rows.products.gram(every, weights, True).diagonal()) / exact(weights)
    assert (1 - fmpq(1, 2**27) < used).all() and (used < 1 + fmpq(1, 2**50)).all()
    assert (used < 1 - fmpq(1, 2**30)).all() == (abs(change) < 2.0**-28)


def test_a_gram_matrix_of_even_weights_is_that_of_the_columns_asked_for():
    matrix = np.random.default_rng(0).integers(-8, 8, (20, 31)) / 8
    matrix[0] = 0.5
    rows = Affine(ExactMatrix(matrix, np.zeros(31, dtype=int)))
    for columns in ([1, 5, 9], [9, 1], [5, 6], range(30), [30, 2]):
        part, found = matrix[:, columns], rows.products.gram(np.array(columns), np.full(20, 3.0))
        assert found.tolist() == (3 * part.T @ part).tolist()


@pytest.mark.parametrize("change", [0, 2.0**-43, 2.0**-30])
def test_a_rough_product_after_one_in_floats(change):
    """The matrix is positive, so the whole change shows in the product."""
    A, y = np.random.default_rng(0).uniform(0.9, 1, (4, 3)), np.linspace(1, 2, 4)
    rows = Affine(ExactMatrix.stack([A, y[:, None]]))
    rows.transposed_times(y)[:] = 0
    found = rows.roughly_transposed_times(Doubles.exactly(y := y * (1 + change)))
    assert (abs(exact(found.high) - exact(y) @ exact(A)) <= exact(found.radius)).all()
    assert (found.radius < 2.0**-39).all()


def test_factors_are_multiplied_out_just_where_that_is_exact():
    matrix, left = ExactMatrix.stack([np.array([[3.0, 0], [5, 7]])]), np.array([-3, 0.5])
    whole = Factored.of(matrix, left, np.array([2.0, 9]))
    assert (whole.is_rounded, whole.floats().tolist()) == (False, [[-18, 0], [5, 31.5]])
    rounded = Factored.of(matrix, left, np.array([0.1, 9]))
    assert rounded.entries()[0].tolist() == [-9 * rational(0.1), 0]
    assert (abs(exact(rounded.scaled) - rounded.rationals) <= abs(rounded.rationals) / 2**51).all()
    assert Factored.of(matrix, left, np.array([1e-200, 9])) is None
    for column in ([1, 1e-300], [5e-324, 5e-324]):
        assert Factored.of(ExactMatrix.stack([np.c_[column]]), left, left[1:]) is None


def stack(matrix, places=None, last=None):
    rows = Affine(ExactMatrix.stack([matrix, np.ones((matrix.shape[0], 1))]))
    return Rows(rows, np.arange(rows.width) if places is None else places, last)


def rank_of(table):
    return fmpq_mat(*table.shape, table.ravel().tolist()).rank()


def assert_spans(stacks, tables):
    whole = np.vstack(tables)
    span, rank, width = Kernel(stacks, whole.shape[1]), rank_of(whole), whole.shape[1]
    basis = np.vstack([table[own] for table, own in zip(tables, span.basis, strict=True)])
    assert span.rank == len(basis) == rank_of(basis[:, span.pivots]) == rank
    null = np.array(span.null_vectors, dtype=object).reshape(-1, width)
    assert len(null) == rank_of(null) == width - rank
    assert not (whole @ null.T).any()
    given = exact(np.arange(width)) / 3
    found, others = span.completed(given), np.setdiff1d(range(width), span.pivots)
    assert not (whole @ found).any() and (found[others] == given[others]).all()
    return span


@pytest.mark.parametrize(
    ("count", "width", "density"),
    [(1, 5, 0), (4, 9, 0.9), (30, 30, 0.05), (45, 30, 0.15), (60, 130, 0.02), (150, 130, 0.02)],
)
@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_the_span_of_two_stacks(count, width, density, form):
    rng = np.random.default_rng(count)
    first, second = rng.integers(-2, 3, (2, count, width)) * (
        rng.random((2, count, width)) < density
    )
    second[::2] = first[::2] - np.roll(first, 1, axis=0)[::2]
    span = assert_spans(
        [stack(form(1.0 * x)) for x in (first, second)], [exact(first), exact(second)]
    )
    # Of many dense rows it takes a sample, which may miss some of the first stack.
    assert count > width or len(span.basis[0]) == rank_of(exact(first))


def test_one_row_among_many_that_depend_on_each_other():
    """It differs from them by one unit in the last place, and is in no sample."""
    matrix = np.outer(np.arange(1.0, 501), [1, 2, 3])
    matrix[377, 1] = np.nextafter(matrix[377, 1], 0)
    assert 377 in assert_spans([stack(matrix)], [exact(matrix)]).basis[0]


def test_columns_may_be_moved_left_out_and_added():
    matrix, last = exact(np.array([[1, 5, 2], [2, 7, 4], [3, 0, 6]])) / 3, exact([1, 2, 4])
    rows = stack(matrix, np.array([1, -1, 0]), last)
    assert assert_spans([rows], [np.c_[matrix[:, ::-2], last]]).rank == 2
    with pytest.raises(Undecided):
        Span([rows._replace(last=np.full(3, arb(2).sqrt()))], 3)


@pytest.mark.parametrize(("count", "width"), [(2, 2), (50, 2), (2, 5)])
def test_a_minor_that_the_prime_divides_gives_no_false_rank(count, width):
    last = [1] * (width - 1) + [Fraction(2**61)]
    matrix = exact(np.array([[1] * width] * (count - 1) + [last], dtype=object))
    try:
        assert Span([stack(matrix)], width).rank == 2
    except Undecided:
        assert rank_of(matrix) == 2
