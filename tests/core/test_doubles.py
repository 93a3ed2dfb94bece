"""Each operation on sums of two floats holds the truth, and is not much too wide."""

import itertools
import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat
from scipy import sparse

from core.samples import fractions
from cvxreg.arithmetic import balls, double_products, doubles
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.float_bounds import ldexp
from cvxreg.arithmetic.precision import precision

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MP = mpmath.mp.clone()
MP.prec = 400
CORNERS = list(itertools.product((-1, 1), repeat=2))
SIZES = [5e-324, 3e-310, 2.3e-308, 1e-290, 2.0**-900, 3e-162, 1e-20, 1 - 2.0**-53, 1, 1 + 2.0**-52]
SIZES += [np.pi, 2.0**53, 1.3e154, 1e300, 1.7e308]
NASTY = np.array([0, *SIZES, *(-x for x in SIZES)], dtype=float)


def sample(high, spread=0.0, seed=0):
    low = high * 2.0**-54 * np.random.default_rng(seed).uniform(-1, 1, len(high))
    return Doubles(high, low, spread * abs(high))


def claims(x):
    return np.isfinite(x.high) & np.isfinite(x.low) & np.isfinite(x.radius)


def end(x, side=0):
    return fractions(x.high) + fractions(x.low) + side * fractions(x.radius)


def holds(x, truth):
    return np.all(abs(end(x) - truth) <= fractions(x.radius))


def holds_where_finite(x, truth):
    """What is not finite must claim nothing as a ball, and at most the sign of an overflow."""
    lost, kept = x[~claims(x)], claims(x)
    assert not any(ball.is_finite() for ball in lost.balls())
    lost = lost[~np.isinf(lost.high)]
    assert not ((lost > 0) | (lost < 0) | (lost >= 0) | (lost <= 0)).any()
    return kept.any() and holds(x[kept], truth(kept))


def in_mpmath(function, values):
    found = [function(MP.mpf(x.numerator) / x.denominator) for x in values]
    return np.array([int(MP.sign(x)) * abs(int(x.man)) * Fraction(2) ** x.exp for x in found])


def nasty_pairs(spread):
    first, second = (each.ravel() for each in np.meshgrid(NASTY, NASTY))
    return sample(first, spread, 1), sample(second, spread, 2)


@pytest.mark.parametrize("spread", [0, 2.0**-70, 2.0**-4])
@pytest.mark.parametrize("operation", [operator.add, operator.mul, operator.truediv])
def test_the_four_operations(operation, spread):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 150)) * 2.0 ** rng.integers(-30, 30, (2, 150))
    second[:30] = -first[:30]
    for a, b in ((spread, 0), (0, spread), (spread, spread)):
        x, y = sample(first, a, 1), sample(second, b, 2)
        found = operation(x, y)
        assert all(holds(found, operation(end(x, s), end(y, t))) for s, t in CORNERS)
        assert (found.radius <= (2.0**-95 + 8 * spread) * operation(abs(first), abs(second))).all()


@pytest.mark.parametrize("spread", [0, 0.2, 1])
@pytest.mark.parametrize(
    "operation", [operator.add, operator.sub, operator.mul, operator.truediv, np.maximum]
)
def test_pairs_at_the_ends_of_the_range(operation, spread):
    x, y = nasty_pairs(spread)
    y = y if operation is not operator.truediv else sample(y.high, spread / 5)
    found = operation(x, y)
    for s, t in CORNERS:
        assert holds_where_finite(found, lambda k, s=s, t=t: operation(end(x[k], s), end(y[k], t)))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_plain_floats_on_either_side(operation):
    x, plain = sample(np.array([0.1, -7.3])), np.array([0.3, 1e-9])
    assert holds(operation(x, plain), operation(end(x), fractions(plain)))
    assert holds(operation(plain, x), operation(fractions(plain), end(x)))
    assert holds(operation(3, x), operation(3, end(x)))


@pytest.mark.parametrize("spread", [0, 2.0**-60, 0.5, 2])
@pytest.mark.parametrize("relation", [operator.lt, operator.le, operator.gt, operator.ge])
def test_a_comparison_is_true_only_of_every_point(relation, spread):
    x, y = (each[claims(each)] for each in nasty_pairs(min(spread, 1)))
    tame = np.maximum(abs(x.high), abs(y.high)) < 1e301
    x, y = x[tame], Doubles(y.high, y.low, spread * abs(y.high))[tame]
    for other in (y, x, Doubles.exactly(0 * x.high)):
        found = relation(x, other)
        for s, t in CORNERS:
            assert relation(end(x[found], s), end(other[found], t)).all()
    assert relation(end(x[found := relation(x, 0)], 1), 0).all()
    assert relation(end(x[found], -1), 0).all()
    assert spread > 0.5 or found.any()


def test_exact_ties_are_decided():
    x = sample(np.array([0, 0.1, -3]))
    assert (x >= x).all() and (x <= x).all() and not (x > x).any()


@pytest.mark.parametrize("spread", [0, 0.5, 1])
def test_signs_shifts_and_choices(spread):
    x, chosen = sample(NASTY, spread), np.arange(len(NASTY)) % 2 == 0
    for s in (-1, 1):
        assert holds(-x, -end(x, s)) and holds(abs(x), abs(end(x, s)))
        assert holds(doubles.where(chosen, x, -x), np.where(chosen, end(x, s), -end(x, s)))
        for power in (-1100, -60, 0, 900):
            truth = end(x, s) * Fraction(2) ** power
            assert holds_where_finite(x.shifted(power), truth.__getitem__)


def test_widening_by_a_ball_covers_its_far_end():
    x, radii = sample(np.array([1.0, -3e9]), 1e-9), sample(np.array([0.1, 7.0]), 0.25)
    assert all(holds(balls.widened(x, radii), end(x, s) + s * end(radii, 1)) for s in (-1, 1))
    for power in (-1100, -3, 900):
        wider = balls.widened(x, radii, arb((3, power)))
        assert holds(wider, end(x, 1) + end(radii, 1) * 3 * Fraction(2) ** power)


@pytest.mark.parametrize("spread", [0, 2.0**-70, 0.01, 1, 3])
def test_square_roots(spread):
    """A ball may reach below zero, and then stands for its part that does not."""
    x = sample(np.r_[0, SIZES[:-1], np.random.default_rng(0).uniform(0, 4, 50)], spread)
    roots = np.sqrt(x)
    for side in (-1, 0, 1):
        truth = in_mpmath(MP.sqrt, np.maximum(end(x, side), Fraction(0)))
        assert holds_where_finite(roots, truth.__getitem__)
    assert spread > 0.01 or (roots.radius[-50:] < (2.0**-95 + 2 * spread) * roots.high[-50:]).all()


def test_what_is_out_of_range_claims_nothing():
    huge, unsure = sample(np.array([1e200, 1.7e308])), sample(np.ones(2), spread=1.0)
    unknown = Doubles(np.array([np.nan, 1]), np.zeros(2), np.array([0, np.nan]))
    for lost in (
        huge * huge,
        (huge + huge)[1:],
        huge / unsure,
        np.exp(sample(np.array([601.0, -601.0, np.nan]))),
        np.exp(2 * unsure),
        np.log1p(unsure),
        np.log(sample(np.array([0.0, -1.0]))),
        np.sqrt(unknown),
        np.maximum(unknown, 5.0),
        np.maximum(Doubles.exactly([5.0, 5.0]), unknown),
        0.0 * unknown,
        double_products.times(np.ones((2, 2)), sample(np.array([1.0, np.inf]))),
        double_products.times(np.ones((2, 1)), unknown[1:]),
    ):
        assert not any(ball.is_finite() for ball in lost.balls())
    assert not unknown.sum().is_finite()
    assert not Doubles.exactly([1.7e308, 1e200, -1.7e308]).sum().is_finite()


@pytest.mark.parametrize("spread", [0, 2.0**-45])
def test_exponentials_and_logarithms(spread):
    rng = np.random.default_rng(0)
    far_from_the_table = (rng.integers(-(2**16), 2**16, 100) + 0.5) / 2**15
    x = sample(np.r_[far_from_the_table, rng.uniform(-550, 600, 100), 600, 2.0**-16, 0], spread)
    odds = np.exp(x)
    assert all(holds(odds, in_mpmath(MP.exp, end(x, side))) for side in (-1, 1))
    assert (odds.radius < (2.0**-87 + 2000 * spread) * odds.high).all()
    x = sample(np.exp(rng.uniform(-40, 40, 200)), spread)
    for own, truth in ((np.log1p, MP.log1p), (np.log, MP.log)):
        logs = own(x)
        assert all(holds(logs, in_mpmath(truth, end(x, side))) for side in (-1, 1))
        assert (logs.radius < 2.0**-90 + 2 * spread).all()


@pytest.mark.parametrize("radius", [2.0**-47, 2.0**-45, 2.0**-10, 1.0])
def test_the_exponential_of_a_wide_ball(radius):
    x = sample(np.linspace(-500, 500, 101) * 1.1)
    x = Doubles(x.high, x.low, np.full(101, radius))
    odds = np.exp(x)
    assert all(holds(odds, in_mpmath(MP.exp, end(x, side))) for side in (-1, 1))
    assert (odds.radius < 1.04 * radius * (1 + radius) * odds.high).all()


@pytest.mark.parametrize("spread", [0, 2.0**-40])
@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
def test_functions_at_the_ends_of_the_range(name, spread):
    x = sample(np.r_[NASTY, -600, -599.9, 1e-260, 1e260], spread)
    found = getattr(np, name)(x)
    for s in (-1, 1):
        assert holds_where_finite(found, lambda k, s=s: in_mpmath(getattr(MP, name), end(x[k], s)))


@pytest.mark.parametrize("count", [15, 2000])
@pytest.mark.parametrize("spread", [0, 2.0**-70])
def test_a_long_sum(count, spread):
    rng = np.random.default_rng(0)
    x = sample(rng.uniform(0.9, 1, count) * 2.0 ** (-40 * (np.arange(count) % 3)), spread)
    with precision(400):
        ball = x.sum()
        for side in (-1, 1):
            assert ball.contains(arb(fmpq(*end(x, side).sum().as_integer_ratio())))
        assert ball.rad() < (2.0**-85 + 2 * spread) * count


@pytest.mark.parametrize("spread", [0, 0.1])
def test_sums_that_cancel_underflow_or_overflow(spread):
    rng = np.random.default_rng(0)
    high = rng.choice(NASTY, 300)
    x, targets = sample(np.r_[high, -high[:150]], spread), np.arange(450) % 75
    found = x.sums(targets, 77)
    for side in (-1, 1):
        truth = np.array([sum(end(x[targets == k], side)) for k in range(77)], dtype=object)
        assert holds_where_finite(found, truth.__getitem__)


def exact_product(matrix, values):
    """Quicker than in fractions."""
    left, right = (
        fmpq_mat(len(x), x.size // len(x), [fmpq(*v.as_integer_ratio()) for v in x.ravel()])
        for x in (matrix, values)
    )
    return np.array([Fraction(int(v.p), int(v.q)) for v in (left * right).entries()])


LAYOUTS = {"C": np.array, "F": np.asfortranarray, "csr": sparse.csr_array, "csc": sparse.csc_array}


@pytest.mark.parametrize(("is_fine", "spread"), [(False, 0), (False, 2.0**-70), (True, 0)])
@pytest.mark.parametrize(
    ("shape", "layout", "scale"),
    [
        ((2, 2048), "C", 1.0),
        ((2, 2100), "F", 2.0**300),
        ((1030, 3), "C", 2.0**-300),
        ((2, 2048), "csr", 1.0),
        ((3, 128), "csc", 2.0**300),
    ],
)
def test_a_product_with_a_matrix(shape, layout, scale, is_fine, spread):
    """Entries near 1 make the sums of integers as long as they can be. Small ones have tails."""
    rng = np.random.default_rng(0)
    matrix = rng.uniform(0.9, 1, shape)
    matrix[-1] *= 2.0 ** rng.integers(-60, 0, shape[1])
    x = sample(rng.uniform(0.9, 1, shape[1]) * scale, spread)
    truths = [exact_product(matrix, end(x, side)) for side in (-1, 1)]
    found = double_products.times(LAYOUTS[layout](matrix), x, None, is_fine)
    assert all(holds(found, truth) for truth in truths)
    assert (found.radius < (2.0**-85 + 2 * spread) * shape[1] * scale).all()
    # Levels that cancel the product leave its error alone in view.
    less = Doubles(found.high, found.low, spread * found.high)
    rest = double_products.times(LAYOUTS[layout](matrix), x, less, is_fine)
    assert holds(rest, truths[0] - end(less, 1)) and holds(rest, truths[1] - end(less, -1))
    assert not is_fine or (rest.radius < 2.0**-110 * shape[1] * scale).all()


@pytest.mark.parametrize("is_fine", [False, True])
@pytest.mark.parametrize("layout", ["C", "csr"])
@pytest.mark.parametrize("is_in_matrix", [False, True])
def test_what_the_slices_and_the_digits_leave_is_rounded(is_in_matrix, layout, is_fine):
    """Numbers too small for any slice or digit meet in floats, so that is the whole error."""
    rng = np.random.default_rng(0)
    matrix, x = rng.uniform(0.5, 1, (4, 300)), rng.uniform(0.5, 1, 300)
    matrix, x = (matrix * 2.0**-72, x) if is_in_matrix else (matrix, x * 2.0**-100)
    matrix[:, 0], x[0] = 0, 1
    found = double_products.times(LAYOUTS[layout](matrix), Doubles.exactly(x), None, is_fine)
    assert holds(found, exact_product(matrix, x))


def test_a_tall_product_with_many_vectors():
    rng = np.random.default_rng(0)
    matrix, table, less = (rng.uniform(-1, 1, shape) for shape in ((8200, 2), (3, 2), 8200))
    found = double_products.times(matrix, Doubles.exactly(table), Doubles.exactly(less))
    for k, x in enumerate(table):
        assert holds(found[k, 8180:], exact_product(matrix[8180:], x) - fractions(less[8180:]))


@pytest.mark.parametrize("spread", [0, 2.0**-20])
@pytest.mark.parametrize("layout", ["C", "csc"])
def test_a_long_product_in_floats(layout, spread):
    rng = np.random.default_rng(0)
    matrix, x = rng.uniform(0.9, 1, (3, 4200)), sample(rng.uniform(0.9, 1, 4200), spread)
    matrix[0, 3:] = 0
    given = LAYOUTS[layout](matrix)
    product = double_products.in_floats(given, x.high)
    found = double_products.around(given, x.high, x.radius, product)
    assert all(holds(found, exact_product(matrix, end(x, side))) for side in (-1, 1))
    assert layout == "C" or found.radius[0] < 3 * (2.0**-39 + spread)


@pytest.mark.parametrize("is_fine", [False, True])
@pytest.mark.parametrize("top", [0, 1e-300, 1, 1e300])
def test_a_product_with_entries_of_every_size(top, is_fine):
    rng = np.random.default_rng(0)
    matrix = rng.choice(NASTY[abs(NASTY) <= 1], (20, 30))
    x = sample(rng.choice(NASTY[abs(NASTY) <= top], 30))
    truth, less = fractions(matrix) @ end(x), sample(rng.choice(NASTY[abs(NASTY) <= 1e20], 20))
    assert holds(double_products.times(matrix, x, None, is_fine), truth)
    assert holds(
        double_products.times(sparse.csr_array(matrix), x, less, is_fine), truth - end(less)
    )


def sliced_matrix(kind, shape):
    """Entries near 1 make the longest sums of integers. Small ones lie in the later slices."""
    rng = np.random.default_rng(0)
    if kind == "nasty":
        return rng.choice(NASTY[abs(NASTY) <= 1], shape)
    matrix = rng.uniform(0.99, 1, shape) * 2.0**-kind
    return np.asfortranarray(matrix) if kind == 30 else matrix


@pytest.mark.parametrize("scale", [1.0, 2.0**-1040, 2.0**900])
@pytest.mark.parametrize("kind", [0, 30, 56, 600, "nasty"])
@pytest.mark.parametrize("shape", [(4100, 2), (3, 256)])
def test_a_product_with_a_matrix_and_its_transpose(shape, kind, scale):
    matrix = sliced_matrix(kind, shape)
    x = sample(np.random.default_rng(1).uniform(0.99, 1, shape[1]) * scale)
    found = double_products.normal_times(matrix, x.high, x.low)
    assert holds(found, exact_product(matrix.T, exact_product(matrix, end(x))))
    assert (found.radius < 2.0**-90 * matrix.size * scale + 2.0**-890).all()


def test_rows_that_cancel_are_not_lost_on_the_way_back():
    rng = np.random.default_rng(0)
    matrix, z = rng.uniform(-0.2, 0.2, (300, 5)), rng.uniform(-1, 1, 4)
    matrix[:, -1], x = matrix[:, :-1] @ z, sample(np.append(z, -1))
    found = double_products.normal_times(matrix, x.high, x.low)
    assert holds(found, exact_product(matrix.T, exact_product(matrix, end(x))))
    assert (found.radius < 2.0**-87).all()
    lost = double_products.normal_times(matrix, np.full(5, 1.7e308), np.zeros(5))
    assert not any(ball.is_finite() for ball in (lost * lost).balls())


@pytest.mark.parametrize("kind", [0, 22, 43, 64, 540, "nasty"])
def test_a_gram_matrix(kind):
    matrix = sliced_matrix(kind, (2100, 3))
    matrix[:, 0] = sliced_matrix(0, 2100)
    found = double_products.gram(matrix)
    assert holds(found.reshape(-1), exact_product(matrix.T, matrix))
    assert (found.radius < 2.0**-96 * len(matrix)).all()


@pytest.mark.parametrize("exponent", [-1100, -1000, -52, 0, 1000, 1100])
def test_a_power_of_two_scales_as_numpy_does(exponent):
    values = np.tile(NASTY, 40)
    for given in (exponent, exponent // (1 + np.arange(len(values)) % 7)):
        assert ldexp(values, given).tobytes() == np.ldexp(values, given).tobytes()


def test_balls_become_floats_and_back():
    with precision(200):
        given = [arb(1) / 3, arb(2).sqrt() * 2**500, arb(7) + arb(0, 1e-9), arb((1, -1100)) / 3]
        assert all(map(arb.contains, Doubles.of(given).balls(), given))
        wild = [arb((1, 1100)), arb("nan"), arb(0, np.inf)]
        assert not any(ball.is_finite() for ball in Doubles.of(wild).balls())
