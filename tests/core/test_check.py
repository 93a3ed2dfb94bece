"""The checker, on true and false certificates. examples/sweep/mutations.py tests these tests."""

import random
from dataclasses import fields, replace

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from cvxreg.arithmetic.affine import Affine, Entries
from cvxreg.arithmetic.balls import Field, array, middles
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import Undecided
from cvxreg.arithmetic.rounding import rational
from cvxreg.arithmetic.surds import square_roots
from cvxreg.program.atoms.exp import Exp
from cvxreg.program.atoms.log_sum_exp import LogSumExp
from cvxreg.program.atoms.norm import Norm
from cvxreg.program.atoms.piecewise import ABS, AT_LEAST_ZERO, AT_MOST_ZERO, POS, SQUARE, huber
from cvxreg.program.form import Block
from cvxreg.program.formula import Refuted
from cvxreg.proof.centre import Centre
from cvxreg.proof.certificate import Certificate, Goal
from cvxreg.proof.check import Proof, check
from cvxreg.proof.curvature import MANY, Curvature
from cvxreg.proof.directions import asymptote
from cvxreg.proof.inequality import Inequality
from cvxreg.proof.neighbourhood import Neighbourhood
from cvxreg.proof.reach import Factor, Part, Reach
from cvxreg.proof.spectrum import least_eigenvalue
from cvxreg.search.proofs import Search

from .certificates import (
    CORNER,
    FALSE,
    HAIR,
    INEQUALITIES,
    LASSO,
    MIDWAY,
    TRUE,
    X_ALONE,
    block,
    extreme,
    form_of,
    in_field,
    kink,
    linear,
    one_stage,
    side_stage,
    square,
    unit_ball,
    vector,
    with_clash,
    with_ray,
)
from .minorants import BITS, assert_below, cost_at

KINDS = [Field.RATIONALS, Field.BALLS, Field.DOUBLES]


@pytest.fixture(autouse=True)
def _precision():
    with precision(BITS), np.errstate(all="ignore"):
        yield


def checked(given, kind=Field.RATIONALS):
    form, certificate = given
    return check(form, certificate._replace(stages=[in_field(x, kind) for x in certificate.stages]))


@pytest.mark.parametrize("name", FALSE)
def test_a_false_certificate_is_refuted_at_its_false_step(name):
    reason, given = FALSE[name]
    with pytest.raises(Refuted, match=reason):
        checked(given)
    for kind in KINDS[1:]:
        with pytest.raises(Refuted):
            checked(given, kind)


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_gives_its_answer(name):
    answer, unique, given = TRUE[name]
    for kind in KINDS:
        proof = checked(given, kind)
        assert repr(proof.answer.floats.tolist()) == repr(answer)
        assert (proof.answer.undecided, proof.unique) == ([], unique)


@pytest.mark.parametrize("name", INEQUALITIES)
def test_the_quadratic_lies_below_the_cost(name):
    form, ([stage], *_) = INEQUALITIES[name]
    near = Neighbourhood(form, stage)
    found = Inequality(near, Centre(near))
    gradient = near.in_units(found.gradient, np.ones(form.size, dtype=bool))
    assert_below(form, stage, found.gap, gradient, found.least_curvature)


# What a stage may hold.


@pytest.mark.parametrize(
    "change",
    [
        {"point": array([1.5, 0.0])},
        {"point": array([arb(1.5, 1e-30), arb(0)])},
        {"point": array([arb("inf"), arb(0)])},
        {"point": array([arb("nan"), arb(0)])},
        {"point": vector(1.5)},
        {"field": Field.FLOATS},
        {"field": Field.DOUBLES},
        {"slopes": [None, None]},
        {"slopes": [None]},
        {"radii": np.array([-4.5, -4.5])},
        {"unit": 0.5},
        {"bits": 0},
    ],
    ids=str,
)
def test_a_stage_of_another_shape_is_refuted(change):
    form, ([stage], *_) = TRUE["the lasso of the manual"][2]
    with pytest.raises(Refuted, match=r"not exact|missing|range|these blocks"):
        check(form, Certificate([replace(stage, **change)]))


@pytest.mark.parametrize("parts", [(1, 0, 1e-40), (1, 0.5, 0), (np.inf, 0, 0), (np.nan, 0, 0)])
def test_sums_of_two_floats_must_be_exact_and_in_order(parts):
    form, ([stage], *_) = one_stage([square(1, 1)], [1])
    point = Doubles(*np.array(parts, dtype=float)[:, None])
    with pytest.raises(Refuted, match="not exact"):
        check(form, Certificate([replace(in_field(stage, Field.DOUBLES), point=point)]))


def test_what_was_checked_cannot_be_changed():
    form, ([stage], *_) = one_stage([square(1, 1)], [1])
    point = vector(1)
    proof = check(form, Certificate([replace(stage, point=point)]))
    point[0] = fmpq(7)
    assert proof.answer.floats.tolist() == [1.0]

    short = in_field(TRUE["the lasso of the manual"][2][1].stages[0], Field.DOUBLES)
    ray = checked(with_ray([linear(1, 0)], [-1])).certificate.ray
    for values in short.point.high, short.slopes[1].low, short.row_states[1], short.roles, ray:
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0


# The distance, and the rounding.

OFF = fmpq(1, 2**20)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "given",
    [
        one_stage([square(1, OFF)], [0], radius=3),
        one_stage([kink(1, OFF)], [0], "F", [("L", 0)]),
        one_stage([kink(1, OFF)], [0], "F", [("B", 0)]),
        one_stage([linear(-1, 0), linear(1, OFF, owner=1)], [0], limits=[("B", 1)]),
        one_stage([linear(-1, 0), linear(1, OFF, owner=1)], [0], limits=[("L", 1)]),
    ],
    ids=["gradient", "gap", "tight row", "tight constraint", "slack"],
)
def test_a_rough_point_encloses_the_minimizer_and_is_not_rounded(given, kind):
    proof = checked(given, kind)
    assert Field.BALLS.of(proof.last.enclosure())[0].contains(arb(OFF))
    floats, undecided, bound = proof.answer
    assert abs(floats[0] - float(OFF)) <= bound
    assert undecided == [0] or floats[0] == float(OFF)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gap_below_a_power_of_two_is_the_smaller_one(kind):
    midway, off = 1 - fmpq(1, 2**54), fmpq(1, 2**70)
    floats, undecided, _ = checked(
        one_stage([square(1, midway - off)], [midway + off]), kind
    ).answer
    # Short balls cannot decide it, and long ones have the help of the minimizer's equation.
    assert undecided == [0] if kind is Field.DOUBLES else (floats[0], undecided) == (1 - 2**-53, [])


def test_a_tie_is_rounded_to_even_only_if_it_is_exact():
    assert checked(one_stage([square(1, MIDWAY)], [MIDWAY])).answer[:2] == ([1.0], [])
    assert checked(one_stage([square(1, MIDWAY + HAIR)], [MIDWAY])).answer[:2] == ([1 + 2**-52], [])
    pinned = one_stage([kink(1, MIDWAY)], [MIDWAY + HAIR], "F", [("B", 0)])
    assert checked(pinned).answer[:2] == ([1.0], [])


def test_a_pinned_row_of_two_variables_decides_neither():
    blocks = [block(SQUARE, [1, 0, HAIR], [0, 1, -HAIR]), kink(1, 1, 0)]
    assert checked(one_stage(blocks, [0, 0], "FF", [("B", 0)])).last.exact_entry(0) is None


def test_the_minimum_is_enclosed_and_exact_where_it_can_be():
    form, _ = given = one_stage(LASSO, [fmpq(3, 2) + OFF, 0], "FH", [("LT", 1, 0.5)])
    found = checked(given).optimum
    assert found.value(form.cost).contains(1.8125)
    assert found.exact_value(form.cost) is None
    found = checked(one_stage(LASSO, [1.5, 0], "FH", [("LT", 1, 0.5)])).optimum
    assert found.exact_value(form.cost) == fmpq(29, 16)


def test_a_pinned_row_counts_in_another_atom_of_the_same_rows():
    own = kink(1, 0)
    found = checked(one_stage([own], [0], "H", [("T", 0)])).optimum
    assert found.exact_value([replace(own, formula=Exp())]) == 1


# Many minimizers.

#: The minimizers of 5‖z − (3, 4)‖ + (3, 4)ᵀz are the ray from (3, 4) through the origin.
RAY = [block(Norm(2), [1, 0, 3], [0, 1, 4], weight=5), linear(3, 4, 0)]
INTERVAL = [block(ABS, [1, -1], [1, 1])]
HINGE = block(POS, [0, 1, 1])


def parked(*blocks, kinks=(), point=(1,)):
    """x is a hair from its kink at 1, so the point is not exact. The others are parked."""
    roles = "F" + "P" * len(point)
    return one_stage([kink(1, 1), *blocks], [1 + HAIR, *point], roles, [("B", 0), *kinks])


#: A certificate, whether it shows one minimizer, some minimizers, and some points that are not.
SETS = {
    "a norm with no room at its zero": (
        one_stage(RAY, [3, 4], "FF", [("BB", fmpq(-3, 5), fmpq(-4, 5))]),
        None,
        [[0, 0], [3, 4], [-3, -4]],
        [[6, 8], [0, 1]],
    ),
    "the end of an interval": (
        one_stage(INTERVAL, [1], "F", [("LB", 1, -1)]),
        None,
        [[-1], [0], [1]],
        [[-1.5], [1.5]],
    ),
    "the inside of an interval": (one_stage(INTERVAL, [0.5], "P"), False, [[-1], [1]], [[-2], [2]]),
    "the straight parts of Huber's function": (
        one_stage([block(huber(fmpq(1)), [1, -3], [1, 3])], [0], "P"),
        False,
        [[-2], [2]],
        [[-2.5], [2.5]],
    ),
    "twin columns, with an auxiliary one parked": (
        one_stage([square(1, 1, 1)], [1, 0], "FP", **X_ALONE),
        False,
        [[0, 1], [3, -2]],
        [[0, 0], [1, 1]],
    ),
    "the face of a constraint, beside a slack one": (
        one_stage(
            [linear(-1, -1, 0), linear(1, 1, 1, owner=1), linear(1, 0, 2, owner=2)],
            [1, 0],
            "FP",
            limits=[("B", 1)],
        ),
        False,
        [[0, 1], [2, -1]],
        [[0, 0], [1, 1], [3, -2]],
    ),
    "a held variable and a pinned row": (
        one_stage([kink(1, 0, 0, 0), kink(0, 1, 1, 2)], [0, 2, 0], "HFP", [("T", 0), ("B", 0)]),
        False,
        [[0, 1, 1]],
        [[1, 1, 1], [0, 0, 0]],
    ),
    "a variable parked at a kink": (
        parked(HINGE, kinks=[("T", 0)]),
        None,
        [[1, 1], [1, -5]],
        [[1, 1.5], [0, 0]],
    ),
    "variables parked at a norm's zero": (
        parked(
            block(Norm(2), [0, 1, 0, 3], [0, 0, 1, 4], weight=5),
            linear(0, 3, 4, 0),
            kinks=[("TT", fmpq(-3, 5), fmpq(-4, 5))],
            point=[3, 4],
        ),
        None,
        [[1, 3, 4], [1, 0, 0]],
        [[1, 6, 8], [1, 0, 1]],
    ),
    "parked variables whose sum is in a square": (
        parked(square(0, 1, 1, 3), point=[1, 2]),
        None,
        [[1, 1, 2], [1, 4, -1]],
        [[1, 0, 0], [0, 1, 2]],
    ),
    "a variable parked where Huber's function straightens": (
        parked(block(huber(fmpq(1)), [0, 1, 0]), linear(0, -2, 0)),
        None,
        [[1, 1], [1, 9]],
        [[1, 0.5]],
    ),
}


@pytest.mark.parametrize("name", SETS)
def test_the_optimal_set_holds_just_the_minimizers(name):
    given, unique, inside, outside = SETS[name]
    proof = checked(given)
    assert (proof.unique, proof.has_answer) == (unique, False)
    assert [cost_at(proof.remaining, z) for z in inside] == [0] * len(inside)
    assert [cost_at(proof.remaining, z) for z in outside] == [mpmath.inf] * len(outside)
    with pytest.raises(Refuted, match="other minimizers"):
        _ = proof.answer


@pytest.mark.parametrize(
    "given",
    [
        one_stage([block(ABS, [1, 0], [1, HAIR])], [0], "F", [("LL", 0, 0)]),
        one_stage(
            [block(POS, [1, 0]), linear(-1, HAIR, owner=1)], [0], "F", [("L", 0.5)], [("L", 0.5)]
        ),
    ],
    ids=["rows", "a constraint"],
)
def test_minimizers_within_a_hair_are_not_called_one(given):
    proof = checked(given)
    assert proof.unique is None
    with pytest.raises(Refuted, match="not known"):
        _ = proof.remaining


def beside_hinge(blocks, kinks=(), limits=()):
    return one_stage([HINGE, *blocks], [1 + HAIR, 1], "FP", [("T", 0), *kinks], limits)


@pytest.mark.parametrize(
    "given",
    [
        beside_hinge([square(1, 1), kink(1, 1, weight=HAIR)]),
        beside_hinge([square(1, 1), block(Norm(2), [1, 1], [0, 1])]),
        beside_hinge([square(1, 2), block(huber(fmpq(1)), [1, HAIR])]),
        beside_hinge([square(1, 1), linear(1, 1, owner=1)], limits=[("B", 0)]),
        beside_hinge([square(1, 1), linear(1, 1, owner=1)], limits=[("B", HAIR)]),
    ],
    ids=["loose kink", "norm", "Huber", "no multiplier", "small multiplier"],
)
def test_slopes_that_are_not_exact_give_no_optimal_set(given):
    proof = checked(given)
    assert not proof.has_answer
    with pytest.raises(Refuted, match="not known"):
        _ = proof.remaining


def test_a_slope_that_is_a_ball_does_not_fix_a_row_on_its_straight_piece():
    """The root makes each slope a ball around ±⅔. They cancel for y from −5/3 to √2 − ⅓."""
    both = block(huber(fmpq(1, 3)), [0, 1, 0], [0, 1, -2])
    both = replace(both, rows=both.rows.less(array(square_roots(vector(2, 0)))))
    proof = checked(parked(both, block(POS, [0, 0, 1, 1]), kinks=[("T", 0)], point=[0.5, 1]))
    least = proof.posed(Goal("tie-break"))
    assert Search(least).proof(lambda _: True).answer.floats.tolist() == [1, 0, 0]


def test_a_slope_that_is_a_ball_may_be_that_of_a_straight_piece():
    """Each y from −1 upwards is a minimizer."""
    blocks = block(huber(fmpq(1, 3)), [0, 1, fmpq(-4, 3)]), linear(0, fmpq(-2, 3), 0)
    form, ([stage], *_) = parked(*blocks, point=[-1])
    proof = Proof(form).after(replace(stage, point=middles(stage.point)))
    with pytest.raises(Refuted, match="not known"):
        _ = proof.remaining


def test_a_multiplier_that_may_be_zero_does_not_make_a_minimizer_the_only_one():
    blocks = [linear(1, HAIR, owner=1), linear(-1, 0, owner=2)]
    assert checked(one_stage(blocks, [0], limits=[("L", 1), ("L", 1)])).unique is None


# No answer.


def test_walls_clash():
    assert checked(with_clash([block(AT_MOST_ZERO, [1, 0], [-1, -HAIR])], [1, 1])).is_infeasible


@pytest.mark.parametrize("level", [-1, 0, 1])
def test_a_constraint_cannot_hold_or_has_no_room_or_has_some(level):
    form = form_of(square(1, 2), square(1, 1, owner=1), linear(0, level * HAIR, owner=1))
    proof = Proof(form).after(side_stage(form, Goal("constraint", 1), [1]))
    assert (proof.is_infeasible, proof.has_no_room) == (level < 0, level == 0)
    assert not proof.has_answer
    if level >= 0:
        assert cost_at(proof.remaining, [1]) == 1
        assert cost_at(proof.remaining, [1 + 2.0**-50]) == (
            mpmath.inf if level == 0 else pytest.approx(1)
        )


def test_a_constraint_that_a_stage_ignores_comes_back():
    form = form_of(square(1, 0, 0, owner=1), linear(0, 1, 1, owner=2))
    proof = Proof(form).after(side_stage(form, Goal("constraint", 1, (2,)), [0, 0], "FP"))
    assert [cost_at(proof.remaining, [0, y]) for y in (1, 2)] == [0, mpmath.inf]


@pytest.mark.parametrize("gap", [0, 1])
def test_constraints_clash_just_if_their_least_excess_is_positive(gap):
    form = form_of(linear(1, -gap, owner=1), linear(-1, -gap, owner=2))
    limits = [("B", 1 + gap)] * 2
    proof = Proof(form).after(side_stage(form, Goal("excess"), [0, gap], "FF", [], limits))
    assert (proof.is_infeasible, proof.has_no_room) == (gap > 0, False)


def test_a_ray_shows_how_the_cost_falls():
    assert checked(with_ray([linear(1, 0), block(POS, [1, 0])], [-1])).is_unbounded is True
    assert checked(with_ray([block(Exp(), [1, 0])], [-1])).is_unbounded is False
    hyperbola = [block(Norm(2), [1, 0], [0, 1]), linear(-1, 0)]
    assert checked(with_ray(hyperbola, [1])).is_unbounded is False


def test_an_asymptote_loses_just_the_rows_that_vanish():
    rows = [1, 0, 0], [0, 1, 0]
    form = form_of(block(LogSumExp(2), *rows), block(Exp(), *rows), block(POS, [1, 0, 0]))
    limit = asymptote(form, vector(-1, 0))
    assert float(cost_at(limit, [3, 0])) == pytest.approx(np.log(2) + 1 + 3)
    with pytest.raises(Refuted):
        asymptote(form_of(block(Exp(), [1, 0]), square(1, 0)), vector(-1))
    with pytest.raises(Undecided):
        asymptote(form_of(linear(1, 0)), vector(-1))


# Multipliers.


@pytest.mark.parametrize("kind", KINDS)
def test_an_only_multiplier_is_enclosed(kind):
    given = one_stage([square(1, 2), *unit_ball(1)], [1], limits=[("B", 1 + OFF)])
    assert checked(given, kind).plain_multiplier(1).contains(1)
    assert checked(one_stage([square(1, 0), *unit_ball(1)], [0]), kind).plain_multiplier(1) == 0


@pytest.mark.parametrize(
    "given",
    [
        one_stage(CORNER[0], *CORNER[1]),
        one_stage(CORNER[0], [1], "F", [("B", 0)], [("B", 1)]),
        one_stage([square(1, 2), kink(1, 1), *unit_ball(1)], [1], "F", [("L", 0)], [("B", 1)]),
        one_stage([square(1, 2), *unit_ball(1), *unit_ball(1, 2)], [1], limits=[("B", 1)]),
    ],
    ids=["follows from a row", "dependent basis", "loose kink", "loose constraint"],
)
def test_one_of_many_multipliers_is_not_called_the_only_one(given):
    assert checked(given).plain_multiplier(1) is None


def test_the_least_and_greatest_multipliers():
    third = fmpq(2, 3)
    assert checked(extreme(*CORNER, False, [1], third, ([1], "F", [("B", 1)]))).extremes == (third,)
    assert checked(extreme(*CORNER, True, [-1], 2, ([1], "F", [("B", -1)]))).extremes == (2,)
    (rough,) = checked(extreme(*CORNER, False, [1], 1, ([1], "F", [("B", 0)]))).extremes
    assert rough.contains(arb(third).mid() + 2.0**-100)


def test_a_direction_that_gains_nothing_bounds_nothing():
    proof = checked(one_stage(CORNER[0], *CORNER[1]))
    with pytest.raises(Refuted, match="does not move"):
        proof.multiplier_bound(1, vector(0))


# The float bounds on H.


def _tall_reach(count):
    """Rows x + y, in a sparse matrix, which SciPy adds up one after the other."""
    entries = Entries(np.arange(2 * count) // 2, np.arange(2 * count) % 2, np.ones(2 * count))
    own = Block.of(SQUARE, range(8), Affine.of(entries, np.zeros(count), 8))
    return Reach(own, np.zeros(8, dtype=int), np.ones(8, dtype=bool))


#: In floats, each of the others vanishes as it is added to the first.
LOST = np.append(1.0, np.full(2000, 2.0**-54))


def test_the_error_of_a_weighted_sum_covers_its_rounding():
    curvature = Curvature(np.ones(8, dtype=bool), Field.BALLS)
    curvature.add(_tall_reach(len(LOST)), Field.BALLS.of(LOST))
    matrix, error = curvature.in_floats()
    assert 2.0**-46 < abs(curvature.in_balls()[0, 0] - matrix[0, 0]) < error


def test_the_error_of_a_factor_covers_its_rounding():
    part = Part(_tall_reach(len(LOST)), Field.BALLS.of(LOST), np.zeros(len(LOST), dtype=int))
    matrix, error = Factor([part], 1).in_floats(np.arange(8))
    assert 2.0**-46 < abs(Factor([part], 1).in_balls(np.arange(8))[0, 0] - matrix[0, 0]) < error


@pytest.mark.parametrize("row", [[1, 1], [2]])
@pytest.mark.parametrize("is_factor", [False, True])
def test_a_weight_that_may_be_zero_gives_no_curvature(row, is_factor):
    own, chosen = square(*row, 0), np.arange(len(row)) == 0
    reach, weights = Reach(own, np.zeros(len(row), dtype=int), chosen), array([arb(1, 1)])
    curvature = Curvature(chosen, Field.BALLS)
    if is_factor:
        curvature.factors.append(Factor([Part(reach, weights, np.zeros(1, dtype=int))], 1))
    else:
        curvature.add(reach, weights)
    assert least_eigenvalue(curvature) == 0


def test_many_variables_with_a_small_curvature_do_not_lend_it_to_another():
    size = MANY + 1
    chosen, units = np.ones(size, dtype=bool), np.zeros(size, dtype=int)
    curvature, small = Curvature(chosen, Field.DOUBLES), 2.0**-30
    curvature.add(
        Reach(Block.of(SQUARE, range(2, size)), units, chosen), Field.DOUBLES.full(size - 2, 1)
    )
    curvature.add(Reach(Block.of(SQUARE, [1]), units, chosen), Field.DOUBLES.full(1, small))
    curvature.add(Reach(square(2.0**-5, 1, 0), units, chosen), Field.DOUBLES.full(1, 1))
    # Along (1, −2⁻⁵) the row stays still, and just the small curvature is left.
    assert 0 < least_eigenvalue(curvature) < small * 2.0**-10


@pytest.mark.parametrize("own", [2.0**-30, 2.0**-10])
def test_many_variables_that_can_stand_in_for_another_take_its_curvature(own):
    size = MANY + 1
    chosen, units = np.ones(size, dtype=bool), np.zeros(size, dtype=int)
    curvature, row = Curvature(chosen, Field.DOUBLES), square(*[1] * size, 0)
    weights = Field.DOUBLES.of(np.where(np.arange(MANY) % 2, own, 1.0))
    curvature.add(Reach(Block.of(SQUARE, range(1, size)), units, chosen), weights)
    curvature.add(Reach(row, units, chosen), Field.DOUBLES.full(1, size**2))
    # The row stays still where the first variable is 1, and each of the weaker half is −2/MANY.
    most = rational(own) * fmpq(2, MANY)
    assert most / 64 < least_eigenvalue(curvature) < most


# Certificates from the search, with one field spoilt.

SOLVED = {
    "lasso": (form_of(*LASSO), [1.5, 0], True),
    "ray": (form_of(*RAY), [0, 0], False),
    "median": (form_of(block(ABS, [1, 1], [1, 2], [1, 2], [3, 9], [1, -1])), [2], True),
    "disc": (form_of(block(SQUARE, [1, 0, 3], [0, 1, 4]), *unit_ball(2)), [0.6, 0.8], True),
    "twins": (
        form_of(square(3, 3, 2), block(AT_LEAST_ZERO, [1, 0, 0.5]), kink(1, 1, 0, weight=6)),
        [0.5, -1 / 6],
        False,
    ),
    "log 2": (form_of(block(Exp(), [1, 0]), linear(-2, 0)), [0.6931471805599453], True),
}


def spoilt(stage, rng):
    def codes(values):
        values = values.copy()
        values[rng.randrange(len(values))] = rng.randint(-1, 4)
        return values

    def numbers(values):
        values, j = Field.RATIONALS.of(values), rng.randrange(len(values))
        step = rng.choice([-1, 1]) * fmpq(1, 2 ** rng.choice([0, 10, 52, 60, 200]))
        values[j] = rng.choice([values[j] + step, -values[j], fmpq(0), fmpq(1)])
        return values if stage.field is Field.RATIONALS else middles(stage.field.of(values))

    def in_blocks(change):
        return lambda listed: [x if x is None or rng.random() < 0.5 else change(x) for x in listed]

    changes = {
        "goal": lambda _: Goal(
            rng.choice(["cost", "nothing", "tie-break", "norm", "constraint"]), 1
        ),
        "field": lambda _: rng.choice(list(Field)),
        "bits": lambda _: rng.choice([2, 20, 53]),
        "point": numbers,
        "roles": codes,
        "radii": lambda radii: radii + rng.choice([-1100, -40, 20, 40, 1100]),
        "unit": lambda unit: unit + rng.choice([-1100, -100, 100, 1100]),
        "slopes": in_blocks(numbers),
        "row_states": in_blocks(codes),
        "multipliers": numbers,
        "constraint_states": codes,
    }
    name = rng.choice(fields(stage)).name
    return replace(stage, **{name: changes[name](getattr(stage, name))})


@pytest.mark.parametrize("name", SOLVED)
def test_a_spoilt_certificate_never_proves_a_wrong_answer(name):
    (form, answer, unique), rng, refuted = SOLVED[name], random.Random(0), 0
    honest = Search(form).proof(lambda proof: not proof.answer.undecided).certificate
    assert check(form, honest).answer.floats.tolist() == answer
    for _ in range(60):
        stages, k = list(honest.stages), rng.randrange(len(honest.stages))
        stages[k] = spoilt(stages[k], rng)
        try:
            proof = check(form, Certificate(stages))
        except Refuted:
            refuted += 1
            continue
        assert not proof.is_infeasible and proof.unique in (None, unique)
        if proof.has_answer:
            floats, undecided, bound = proof.answer
            assert np.delete(floats, undecided).tolist() == np.delete(answer, undecided).tolist()
            assert np.abs(floats - answer).max() <= 2 * bound
    assert refuted > 10
