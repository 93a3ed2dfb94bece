"""The checker, on certificates made by hand. examples/sweep/mutations.py tests these tests."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat

from cvxreg.arithmetic.balls import array, greater, lesser, square_root
from cvxreg.arithmetic.definite import is_definite, is_semidefinite
from cvxreg.arithmetic.precision import precision
from cvxreg.program.formulas import FORMULAS, Norm
from cvxreg.program.formulas.base import Refuted
from cvxreg.program.formulas.piecewise import ABS, LINEAR, SQUARE, WALL
from cvxreg.proof.check import check
from cvxreg.proof.inequality import inequality, value_at, value_within

from .certificates import (
    ALONG_Y,
    FALSE,
    HAIR,
    NOT_CONVEX,
    TRUE,
    UNPROVED,
    VALLEY,
    X_AND_Y,
    R,
    block,
    exact,
    inequalities,
    proof,
    square,
    stage,
)
from .minorants import BITS, assert_below, function_of, real, steps

INEQUALITIES = inequalities()


@pytest.fixture(autouse=True)
def _precision():
    with precision(BITS), mpmath.workprec(2 * BITS):
        yield


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_gives_its_answer(name):
    answer, given = TRUE[name]
    assert repr(check(*given).answer) == repr(answer)


@pytest.mark.parametrize("name", FALSE | UNPROVED)
def test_a_false_certificate_is_refuted(name):
    with pytest.raises(Refuted):
        check(*(FALSE | UNPROVED)[name])


def test_a_certificate_of_another_shape_is_refuted():
    form, certificate = proof([1], [square(1, 1)])
    for change in ({"point": exact([1, 1])}, {"point": []}, {"stages": []}):
        with pytest.raises(Refuted):
            check(form, replace(certificate, **change))


def test_a_direction_cannot_reach_the_answer_by_a_negative_index():
    """The least y in the valley is 0."""
    hidden = replace(stage(), null_directions={0: {0: fmpq(1), -1: fmpq(-1)}})
    with pytest.raises(Refuted):
        check(*proof([1, 1], [VALLEY], hidden, tie_breaks=([1],)))


@pytest.mark.parametrize("name", NOT_CONVEX)
def test_an_atom_that_is_not_convex_is_refuted(name):
    with pytest.raises(Refuted):
        NOT_CONVEX[name].formula.require_convex(NOT_CONVEX[name].factors)


@pytest.mark.parametrize("name", INEQUALITIES)
def test_the_quadratic_lies_below_the_cost(name):
    form, certificate = INEQUALITIES[name]
    for each in certificate.stages:
        bound = inequality(form, array(certificate.point), each)
        assert_below(form, certificate.point, each.radius, *bound)


def test_every_formula_is_tried():
    tried = {block.formula.name for form, _ in INEQUALITIES.values() for block in form.cost}
    assert tried == set(FORMULAS)


def test_values_are_those_of_the_definitions():
    for name, (form, certificate) in INEQUALITIES.items():
        point, radius, cost = array(certificate.point), fmpq(1, 2), function_of(form.cost)
        centre = list(map(real, point))
        assert abs(real(value_at(form.cost, point)) - cost(centre)) < 1e-30, name
        within = arb(value_within(form.cost, point, radius))
        for d in steps(len(point), real(radius))[::4] if within.is_finite() else ():
            value = cost([x + step for x, step in zip(centre, d, strict=True)])
            assert value <= real(within.upper()), name


@pytest.mark.parametrize(
    ("cost", "constraints", "slopes", "expected"),
    [
        # The room is ½ and |e| + reach is 2, so κ = ¼.
        ([block(ABS, [1, 0])], [], [[0.5]], (1 - 1 / 2 + 1 / 8, 1 / 2, 1 / 8)),
        # Here far is 2, so κ = ¼ again.
        ([block(Norm(), [1, 0])], [], [[0.5]], (1 - 1 / 2 + 1 / 4, 1 / 2, 1 / 4)),
        # x² ≤ 3 has s = 2, g = 2 and H = 1.
        ([], [[square(1, 0), block(LINEAR, [0, 3])]], [], (3, 2, (1 + 4 / (2 + 2)) / 2)),
    ],
)
def test_the_bounds_are_those_of_the_manual(cost, constraints, slopes, expected):
    given = stage(1, slopes=slopes, multipliers=[1] * len(constraints))
    form, certificate = proof([1], cost, given, constraints=constraints)
    gap, (slope,), ((curvature,),) = inequality(form, array(certificate.point), given)
    assert [float(x) for x in (gap, slope, curvature)] == pytest.approx(expected, rel=1e-12)


def test_a_block_reaches_its_own_variables():
    cost = [replace(square(3, 1, 0), variables=(2, 0)), replace(square(1, 0), variables=(3,))]
    form, certificate = proof([1, 7, 2, 5], cost)
    bound = inequality(form, array(certificate.point), stage())
    assert bound.gradient.tolist() == [14, 0, 42, 10]
    assert bound.curvature.diagonal().astype(float).tolist() == [1, 0, 9, 1]


@pytest.fixture(params=["floats", "rationals", "tall"])
def rows(request):
    """Rows, and A and c in rationals. A tall matrix of floats has its products done by BLAS."""
    rng = np.random.default_rng(0)
    entries = rng.normal(size=(150 if request.param == "tall" else 5, 4)) * [1, 1e-200, 1e9, 3]
    entries[1, :2] = 0
    entries = np.array(exact(entries.tolist())) / (3 if request.param == "rationals" else 1)
    return block(SQUARE, *entries.tolist()).rows, entries[:, :-1], entries[:, -1]


def test_rows_are_exact_and_their_lengths_are_upper_bounds(rows):
    affine, A, c = rows
    point, values = (
        array(exact([fmpq(1, 7), 1e200, -2])),
        array(fmpq(1, i + 1) for i in range(len(c))),
    )
    assert (affine.at(point) == A @ point - c).all()
    assert (affine.transposed_times(values) == values @ A).all()
    with precision(4000):
        assert (affine.lengths >= abs(A).sum(axis=1)).all()


def test_a_product_with_balls_holds_the_product_with_any_of_their_points(rows):
    affine, A, _ = rows
    balls = affine.transposed_times(array([arb(1, 0.25)] * len(A)))
    for ball, column in zip(balls, A.T, strict=True):
        assert ball.contains(arb(column.sum() + abs(column).sum() / 4))
    for lost in (arb("nan"), arb(0, "inf")):
        assert not any(x.is_finite() for x in affine.transposed_times(array([lost] * len(A))))


@pytest.mark.parametrize("power", [0, 1, 59, -60, 3000, -3000])
def test_a_gram_matrix_is_just_below_that_of_the_least_weights(power):
    rows, scale = block(SQUARE, [3, 0, 0], [0, 5, 0], [1, 1, 0], [1, 2, 0]).rows, fmpq(2) ** power
    # The first has more than 53 ones, and the last two may be zero or less.
    weights = array([scale * (1 - HAIR), arb(2, 1) * HAIR, arb(1, 2), arb("nan")])
    (first, across), (_, second) = rows.gram(weights)
    assert 9 * scale * (1 - fmpq(1, 10**15)) < first <= 9 * scale * (1 - HAIR)
    assert 24 * HAIR < second <= 25 * HAIR and across == 0


def test_balls_hold_the_greater_the_lesser_and_the_root():
    first, second = arb(0, 2), arb(1, 0.5)
    for pair in ((first, second), (second, first)):
        assert greater(*pair).contains(2) and lesser(*pair).contains(-2)
    assert square_root(fmpq(9, 4)) == fmpq(3, 2) and (square_root(fmpq(4, 3)) ** 2 * 3).contains(4)
    assert square_root(arb(0, 4)).contains(2)


@pytest.mark.parametrize("excess", [1, fmpq(1, 2**30), HAIR, 0, -HAIR, -fmpq(1, 2**30), -1])
@pytest.mark.parametrize("place", [0, 2])
def test_definiteness_follows_the_sign_of_the_least_eigenvalue(excess, place):
    """BᵀDB has the signs of the diagonal D."""
    B = fmpq_mat([[1, 2, 3], [0, fmpq(1, 3), 5], [2, 0, 7]])
    D = fmpq_mat(3, 3, [1, 0, 0, 0, 1, 0, 0, 0, 1])
    D[place, place] = excess
    matrix = B.transpose() * D * B
    assert is_definite(np.array(matrix.tolist())) == (excess > 0)
    assert is_semidefinite(matrix) == (excess >= 0)


def test_a_matrix_is_not_definite_unless_all_of_its_balls_are():
    one, wide = arb(1), arb(0, 2)
    assert not is_definite(np.array([[one, wide], [wide, one]]))
    assert not is_definite(np.array([[arb(1, 2)]]))
    assert not is_definite(np.array([[-one, arb(0)], [arb(0), one]]))


#: (x − 2)² subject to x − 1 ≤ 0, whose multiplier is 2; and to a wall at x ≥ ½.
BUDGETED = [square(1, 2), block(WALL, [-1, -0.5])], [[block(LINEAR, [1, 1])]]


def bracketed(*points, others=()):
    cost, constraints = BUDGETED
    given = stage(multipliers=[2] + [0] * len(others))
    form, certificate = proof([1], cost, given, constraints=[*constraints, *others])
    return check(form, replace(certificate, brackets={0: exact([[x] for x in points])}))


def test_a_bracket_holds_the_multiplier():
    """The chords from x = 1 to 1.25 and to 0.75 have the slopes −1.75 and −2.25."""
    ball = bracketed(1.25, 0.75).multipliers[0]
    assert ball.contains(1.75) and ball.contains(2.25) and abs(ball - 2) < 0.26
    assert not bracketed(1.25).multipliers[0].is_finite()
    assert bracketed(0.75).multipliers[0].contains(0)


@pytest.mark.parametrize(("x", "others"), [(0.25, []), (1.5, [[block(LINEAR, [1, 1.25])]])])
def test_a_bracket_keeps_to_the_other_constraints(x, others):
    with pytest.raises(Refuted, match="another constraint"):
        bracketed(x, others=others)


def test_a_multiplier_is_zero_only_if_the_constraint_is_slack_throughout():
    def multiplier(limit):
        given = stage(multipliers=[0], shift=0.25)
        rows = [[block(LINEAR, [1, limit])]]
        form, certificate = proof([1 - R / 16], [square(1, 1)], given, constraints=rows)
        return check(form, replace(certificate, brackets={0: []})).multipliers[0]

    assert multiplier(2) == 0
    assert arb(multiplier(1 - R / 32)).contains(R / 16)


def test_the_minimum_is_enclosed_from_a_point_beside_it():
    slope = check(*proof([1 + R / 16], [square(1, 1)], stage(shift=0.25)))
    kink = check(*proof([1 + R / 64], [block(ABS, [1, 1])], stage(shift=2**57, slopes=[[0]])))
    for found in (slope, kink):
        assert found.minimum.contains(0) and abs(found.minimum) < R and found.unique is None


def test_uniqueness_is_claimed_only_where_it_is_proved():
    assert check(*proof([1], [square(1, 1)])).unique is True
    assert check(*proof([1, 7], [square(1, 0, 1)], stage(null=ALONG_Y))).unique is True
    for first, unique in ((stage(null=ALONG_Y), False), (stage(shift=None), None)):
        last = stage(radius=fmpq(1, 2**1080), multipliers=[1])
        assert check(*proof([0, 0], [square(1, 0, 0)], first, last, **X_AND_Y)).unique is unique
