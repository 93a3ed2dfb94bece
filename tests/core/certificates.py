"""Forms and certificates made by hand.

A row lists a's entries and then c, for m = aᵀz − c. The variables are called x, y and z. Roles and
states are written by their first letters.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from cvxreg.arithmetic import vectors
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import Field, array, middles
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.program.atoms.exp import Exp
from cvxreg.program.atoms.log_sum_exp import LogSumExp
from cvxreg.program.atoms.logistic import Logistic
from cvxreg.program.atoms.norm import Norm
from cvxreg.program.atoms.piecewise import (
    ABS,
    AT_LEAST_ZERO,
    AT_MOST_ZERO,
    EQUAL_TO_ZERO,
    LINEAR,
    POS,
    SQUARE,
    SQUARED_POS,
    huber,
)
from cvxreg.program.atoms.quad_form import QuadForm
from cvxreg.program.form import Block, Form
from cvxreg.proof.certificate import Certificate, Extreme, Goal, Stage
from cvxreg.proof.check import Proof

from .minorants import BITS

HAIR, MIDWAY = fmpq(1, 2**80), 1 + fmpq(1, 2**53)


def exact(value):
    if isinstance(value, list | tuple):
        return tuple(map(exact, value))
    is_plain = isinstance(value, int | float)
    return fmpq(*Fraction(value).as_integer_ratio()) if is_plain else value


def vector(*values):
    return array(exact(values))


def block(formula, *rows, weight=1, owner=0):
    table = vectors.vector(x for row in exact(rows) for x in row).reshape(len(rows), -1)
    variables, owners = np.arange(len(rows[0]) - 1), np.full(len(rows), owner)
    return Block(formula, variables, Affine(ExactMatrix.stack([table])), owners, exact(weight))


def square(*row, **options):
    return block(SQUARE, row, **options)


def kink(*row, **options):
    return block(ABS, row, **options)


def linear(*row, **options):
    return block(LINEAR, row, **options)


def form_of(*blocks, answer=None):
    """By default all the variables are in the answer, with one tie-break."""
    size = max(each.rows.width for each in blocks)
    functions = 1 + max(int(each.owners.max(initial=0)) for each in blocks)
    return Form(size, blocks, functions, tuple(map(np.array, answer or [range(size)])))


def _codes(letters, alphabet):
    return np.array([alphabet.index(letter) for letter in letters], dtype=int)


def stage(form, point, roles="", kinks=(), limits=(), goal=None, radius=-4, unit=-8):
    """In rationals. `kinks` has states and slopes for each block that has a kink, and `limits` a
    state and a multiplier for each constraint. What is left out is free, loose and zero."""
    slopes, states, kinks = [], [], iter(kinks)
    for each in form.blocks:
        own, given = None, None
        if each.formula.has_kink:
            own, *given = next(kinks, ("L" * each.count, *[0] * each.count))
        states.append(None if own is None else _codes(own, "LTB?"))
        slopes.append(None if own is None else vector(*given))
    limits = [("L", 0), *limits, *[("L", 0)] * form.functions][: form.functions]
    letters, multipliers = zip(*limits, strict=True)
    return Stage(
        goal or Goal(),
        Field.RATIONALS,
        BITS,
        vector(*point),
        _codes(roles or "F" * form.size, "FHPB?"),
        np.full(form.size, radius),
        unit,
        slopes,
        states,
        vector(*multipliers),
        _codes(letters, "LTB?"),
    )


def in_field(stage, kind):
    """With its numbers rounded to that kind."""

    def own(values):
        return None if values is None else middles(kind.of(values))

    if kind is Field.RATIONALS:
        return stage
    with precision(BITS):
        numbers = {"point": own(stage.point), "multipliers": own(stage.multipliers)}
        return replace(stage, field=kind, slopes=list(map(own, stage.slopes)), **numbers)


def one_stage(blocks, point, *arguments, answer=None, **options):
    """A form, and a certificate of one stage for its cost."""
    form = form_of(*blocks, answer=answer)
    return form, Certificate([stage(form, point, *arguments, **options)])


def side_stage(form, goal, point, *arguments):
    return stage(Proof(form).posed(goal), point, *arguments, goal=goal)


def with_ray(blocks, direction):
    """The origin must be feasible."""
    form = form_of(*blocks)
    feasible = side_stage(form, Goal("norm"), [0] * form.size)
    return form, Certificate([feasible], ray=vector(*direction))


def with_clash(blocks, *forces):
    return form_of(*blocks), Certificate([], clash=[y and vector(*y) for y in forces])


def unit_ball(size, owner=1):
    rows = np.eye(size, size + 1, dtype=int).tolist()
    return [block(SQUARE, *rows, owner=owner), linear(*[0] * size, 1, owner=owner)]


LASSO = [block(SQUARE, [1, 0, 2], [0, 1, 0.25]), block(ABS, [1, 0, 0], [0, 1, 0])]
_MIRRORED = [1, 1, 1], [1, -1, 1], [-1, 1, -1], [-1, -1, -1]
X_ALONE = {"answer": [[0]]}

#: Each with the answer that it proves and whether that is unique, in every kind of number.
TRUE = {
    "the lasso of the manual": (
        [1.5, 0.0],
        True,
        one_stage(LASSO, [fmpq(3, 2) + HAIR, 0], "FH", [("LT", 1, 0.5)]),
    ),
    "a point that is a hair off": ([1.0], True, one_stage([square(1, 1)], [1 + HAIR])),
    "rows that are tied at a kink": (
        [1.0],
        True,
        one_stage([square(1, 2), block(ABS, [1, 1], [3, 3])], [1 + HAIR], "F", [("BT", 0.5, 0.5)]),
    ),
    "a constraint at its limit": (
        [1.0],
        True,
        one_stage([square(1, 2), *unit_ball(1)], [1 + HAIR], limits=[("B", 1)]),
    ),
    "an equality": (
        [1.0, 1.0],
        True,
        one_stage(
            [block(SQUARE, [1, 0, 0], [0, 1, 0]), block(EQUAL_TO_ZERO, [1, 1, 2])],
            [1 + HAIR, 1],
            kinks=[("B", -2)],
        ),
    ),
    "a zero by symmetry": (
        [1.0, 0.0],
        True,
        one_stage([block(SQUARE, [1, 0, 1], [0, 1, 1], [0, 1, -1])], [1 + HAIR, 0], "FB"),
    ),
    "a zero among rows that are equal without it": (
        [1.0, 0.0],
        True,
        one_stage([block(Logistic(), *_MIRRORED)], [1 + HAIR, 0], "FB", radius=-10, unit=-20),
    ),
    "a zero inside a norm": (
        [1.5, 0.0],
        True,
        one_stage(
            [square(1, 0, 2), block(Norm(2), [1, 0, 0], [0, 1, 0])],
            [fmpq(3, 2) + HAIR, 0],
            "FB",
            radius=-10,
            unit=-20,
        ),
    ),
    "an auxiliary variable that is parked": (
        [1.0, 0.0],
        True,
        one_stage(
            [square(1, 0, 1), block(ABS, [0, 1, 0], [0, 1, 9])], [1 + HAIR, 5], "FP", **X_ALONE
        ),
    ),
    "a group that is held at zero": (
        [0.0, 0.0],
        True,
        one_stage(
            [block(Norm(2), [1, 0, 0], [0, 1, 0]), linear(0.5, 0.5, 0)],
            [0, 0],
            "HH",
            [("TT", -0.5, -0.5)],
        ),
    ),
    "exponentials": (
        [1.0],
        True,
        one_stage([block(Exp(), [1, 1], [-1, -1])], [1 + HAIR], radius=-40, unit=-80),
    ),
    "a block with no rows": (
        [1.0],
        True,
        one_stage([square(1, 1), square(1, 0).take(np.array([False]))], [1 + HAIR]),
    ),
}

_TWO_SQUARES = block(SQUARE, [1, 0, 0], [0, 1, 0])
_PRIME = 2**61 - 1


def _in_turn(*goals):
    form = form_of(square(1, 1))
    return form, Certificate([stage(form, [1], goal=goal) for goal in goals])


#: Each with a part of the reason that is given in rationals. All are refuted in every kind.
FALSE = {
    "a role that does not exist": ("role", one_stage([square(1, 1)], [5], "?")),
    "a constraint's state that does not exist": (
        "state",
        one_stage([square(1, 2), *unit_ball(1)], [2], limits=[("?", 0)]),
    ),
    "a row's state that does not exist": ("state", one_stage([kink(1, 0)], [0], "H", [("?", 0)])),
    "a radius that may overflow": ("range", one_stage([square(1, 1)], [1], radius=2**62)),
    "a negative multiplier": (
        "negative",
        one_stage([square(1, 0.5), *unit_ball(1)], [1], limits=[("B", -0.5)]),
    ),
    # The centre.
    "a tight row that is far from zero": (
        "too far",
        one_stage([square(1, 0), kink(1, 1)], [0], "F", [("B", 0)]),
    ),
    "a constraint that is far from its limit": (
        "too far",
        one_stage([square(1, 2), *unit_ball(1)], [2], limits=[("B", 0)]),
    ),
    "a basis that is not independent": (
        "not independent",
        one_stage(
            [_TWO_SQUARES, block(ABS, [1, 1, 0], [1, 1, HAIR])], [0, 0], "FF", [("BB", 0, 0)]
        ),
    ),
    "tight rows that clash by a hair": (
        "do not all follow",
        one_stage([block(ABS, [1, 0], [1, HAIR])], [0], "F", [("BT", 0, 0)]),
    ),
    "a held row that is a hair from zero": (
        "is not tight",
        one_stage([kink(1, HAIR)], [0], "H", [("T", 0)]),
    ),
    "a held point that is a hair from its kink": (
        "is not tight",
        one_stage([kink(1, 0)], [HAIR], "H", [("T", 0)]),
    ),
    "a tight constraint that the basis breaks": (
        "does not follow",
        one_stage([block(EQUAL_TO_ZERO, [1, 2]), *unit_ball(1)], [2], "F", [("B", 0)], [("T", 0)]),
    ),
    "a tight constraint that slopes": (
        "does not follow",
        one_stage([square(1, 2), linear(1, 0, owner=1)], [2], limits=[("T", 0)]),
    ),
    "a tight constraint that curves": (
        "does not follow",
        one_stage([square(1, 2), square(1, 0, owner=1)], [2], limits=[("T", 0)]),
    ),
    "a tight constraint with a kink within reach": (
        "may be at a kink",
        one_stage([square(1, 0), kink(1, HAIR, owner=1)], [0], "F", [("L", 1)], [("B", 0)]),
    ),
    # The inequality.
    "a point that is far off": ("within the radius", one_stage([square(1, 1)], [1.5])),
    "a direction with no curvature": ("curve", one_stage([square(1, 0, 1)], [1 + HAIR, 0])),
    "a norm that is straight along its ray": (
        "curve",
        one_stage([block(Norm(2), [1, 0, 0], [0, 1, 0]), linear(-1 + HAIR, 0, 0)], [1, 0]),
    ),
    "a slope beyond its kink's": (
        "not one of",
        one_stage([square(1, 2), kink(1, 0)], [0], "F", [("B", 4)]),
    ),
    "a wall that pulls": (
        "not one of",
        one_stage([square(1, 1), block(AT_LEAST_ZERO, [1, 0])], [0], "F", [("B", 2)]),
    ),
    "a point outside a wall": (
        "breaks a linear",
        one_stage([square(1, 1), block(AT_MOST_ZERO, [1, 0])], [1]),
    ),
    "a point outside a constraint": (
        "breaks a constraint",
        one_stage([square(1, 2), *unit_ball(1)], [2]),
    ),
    "a force from a constraint that is slack": (
        "within the radius",
        one_stage([square(1, 1), *unit_ball(1)], [0.5], limits=[("L", 1)]),
    ),
    # Held variables.
    "a variable that nothing holds": ("too great", one_stage([square(1, 2)], [0], "H")),
    "a kink that is too weak to hold": (
        "too great",
        one_stage([square(1, 2), kink(1, 0)], [0], "H", [("T", 0)]),
    ),
    "a kink that only just fails to hold": (
        "too great",
        one_stage([kink(1, 0), linear(1, 0)], [0], "H", [("T", 0)]),
    ),
    "a group that holds each variable but not both": (
        "too great",
        one_stage(
            [block(Norm(2), [1, 0, 0], [0, 1, 0]), linear(0.875, 0.875, 0)],
            [0, 0],
            "HH",
            [("TT", 0, 0)],
        ),
    ),
    "a hold that the true minimizer's slope breaks": (
        "too great",
        one_stage(
            [square(1, 0, HAIR), square(1, 1, 0), kink(0, 1, 0, weight=HAIR / 2)],
            [0, 0],
            "FH",
            [("T", 0)],
        ),
    ),
    "a hold that the true slope of a tight row breaks": (
        "too great",
        one_stage(
            [linear(HAIR, 0, 0), kink(1, 1, 0), kink(0, 1, 0, weight=HAIR / 2)],
            [0, 0],
            "FH",
            [("B", 0), ("T", 0)],
        ),
    ),
    "a hold that the true multiplier breaks": (
        "too great",
        one_stage(
            [linear(-1 - HAIR, -1, 0), linear(1, 1, 0, owner=1), kink(0, 1, 0, weight=HAIR / 2)],
            [0, 0],
            "FH",
            [("T", 0)],
            [("B", 1)],
        ),
    ),
    "a hold beside a constraint that may bind": (
        "neither tight nor slack",
        one_stage(
            [square(1, 0, 1 + HAIR), kink(0, 1, 0), *unit_ball(2)], [1 - HAIR, 0], "FH", [("T", 0)]
        ),
    ),
    "a hold beside a row that may be at its kink": (
        "nor away from its kink",
        one_stage([block(ABS, [1, 0, HAIR], [0, 1, 0])], [0, 0], "FH", [("LT", 0, 0)]),
    ),
    "dependent rows with no room": (
        "too little room",
        one_stage(
            [square(1, 0, 1 + HAIR), block(ABS, [1, 0, 0], [1, 0, 0], [0, 1, 0])],
            [0, 0],
            "FH",
            [("BTT", 1, 1, 0)],
        ),
    ),
    # In these two y is not zero. The true force on x leaves too little for y.
    "a norm with one row in the basis and no room": (
        "too little room",
        one_stage(
            [
                _TWO_SQUARES,
                linear(-fmpq(3, 5) - HAIR, -fmpq(9, 5) + HAIR / 4, 0),
                block(Norm(2), [1, 0, 0], [0, 1, 0]),
                kink(0, 1, 0),
            ],
            [0, 0],
            "FH",
            [("BT", fmpq(3, 5), fmpq(4, 5)), ("T", 0)],
        ),
    ),
    "a tight constraint whose row in the basis has no room": (
        "too little room",
        one_stage(
            [
                _TWO_SQUARES,
                linear(-1 - HAIR, -HAIR / 2, 0),
                kink(1, 0, 0, owner=1),
                linear(0, 1, 0, owner=1),
                kink(0, 1, 0),
            ],
            [0, 0],
            "FH",
            [("B", 1), ("T", 0)],
            [("T", 1)],
        ),
    ),
    # Parked and balanced variables.
    "a parked variable that curves": ("parked", one_stage([_TWO_SQUARES], [0, 1], "FP")),
    "a parked variable that slopes": (
        "parked",
        one_stage([square(1, 0, 0), kink(0, 1, 5)], [0, 0], "FP"),
    ),
    "a variable parked at a kink whose slope does not cancel": (
        "parked",
        one_stage([square(1, 0, 0), kink(0, 1, 0), linear(0, 2, 0)], [0, 0], "FP", [("T", -1)]),
    ),
    "a parked variable that would ease a constraint": (
        "parked",
        one_stage([square(1, 0, 2), linear(1, 1, 1, owner=1)], [1, 0], "FP", limits=[("B", 2)]),
    ),
    "a zero that is a hair": ("balanced", one_stage([square(1, HAIR)], [0], "B")),
    "a zero that is a hair from a norm's least": (
        "balanced",
        one_stage([square(1, 0, 2), block(Norm(2), [1, 0, 0], [0, 1, HAIR])], [1.5, 0], "FB"),
    ),
    "a zero among rows that are a hair apart": (
        "balanced",
        one_stage([block(Exp(), [1, 1, 0], [1, -1, HAIR]), linear(-2, 0, 0)], [0, 0], "FB"),
    ),
    "a zero among equal rows of two weights": (
        "balanced",
        one_stage([block(Exp(), [1, 1, 0], [1, -1 - HAIR, 0]), linear(-2, 0, 0)], [0, 0], "FB"),
    ),
    "a zero among opposite rows that leave a slope": (
        "balanced",
        one_stage([block(Logistic(), [1, HAIR, 0], [-1, HAIR, 0]), square(0, 1, 0)], [0, 0], "FB"),
    ),
    "two norms whose slopes differ by a hair": (
        "curve",
        one_stage(
            [block(Norm(2), [1, 0], [1, 0]), block(Norm(2), [1, 2], [1, 2], weight=1 + HAIR)], [1]
        ),
    ),
    "a root that just a pulling wall would cancel": (
        "curve",
        one_stage(
            [block(Norm(2), [1, 0, 0], [1, 0, 0]), block(AT_MOST_ZERO, [1, 0, 1])],
            [1, 0],
            kinks=[("LL", 0, 0), ("B", 1)],
        ),
    ),
    "a zero inside an atom that is not even": (
        "balanced",
        one_stage(
            [
                block(SQUARE, [1, 0, 1], [0, 1, 0]),
                block(LogSumExp(2), [1, 0, 0], [0, 1, 0], weight=HAIR),
            ],
            [1, 0],
            "FB",
        ),
    ),
    "a zero that is a hair from a kink": (
        "balanced",
        one_stage([square(1, 0), kink(1, HAIR), linear(-1, 0)], [0], "B", [("L", 1)]),
    ),
    # The order of the stages.
    "a tie-break before the cost": ("in order", _in_turn(Goal("tie-break"))),
    "the cost twice": ("in order", _in_turn(Goal(), Goal())),
    "a goal that does not exist": ("no goal", _in_turn(Goal("luck"))),
    "the cost as a constraint": ("no such constraint", _in_turn(Goal("constraint", 0))),
    # Rays and clashes.
    "a ray from no point": (
        "feasible",
        (form_of(linear(1, 0)), Certificate([], ray=vector(-1))),
    ),
    "a ray into a wall": ("stopped", with_ray([linear(1, 0), block(AT_LEAST_ZERO, [1, -1])], [-1])),
    "a ray into a constraint": ("stopped", with_ray([linear(1, 0), linear(-1, 1, owner=1)], [-1])),
    "a ray along which nothing falls": ("not fall", with_ray([block(POS, [1, 0])], [-1])),
    "a ray along which only a constraint falls": (
        "not fall",
        with_ray([block(Exp(), [1, 0], owner=1), linear(0, 2, owner=1)], [-1]),
    ),
    "a ray through a norm's zero, with a prime for a slope": (
        "must be exact",
        with_ray([block(Norm(2), [_PRIME, 1], [0, 0]), linear(-_PRIME, 0)], [1]),
    ),
    "a clash of walls that touch": (
        "do not show",
        with_clash([block(AT_MOST_ZERO, [1, 1], [-1, -1])], [1, 1]),
    ),
    "a clash whose forces do not cancel": (
        "do not show",
        with_clash([block(AT_MOST_ZERO, [1, -1])], [1]),
    ),
    "a clash of walls that pull": (
        "wrong sign",
        with_clash([block(AT_MOST_ZERO, [1, 1], [-1, 1])], [-1, -1]),
    ),
    "a clash of kinks": ("not on a wall", with_clash([block(ABS, [1, 0], [-1, -1])], [1, 1])),
}


def extreme(blocks, first, is_greatest, direction, lam=0, second=None, owner=1):
    """`first` and `second` are the arguments of the stages for the cost, and with the penalty."""
    form, certificate = one_stage(blocks, *first)
    penalized = second and stage(form.penalized(1, exact(lam)), *second)
    found = Extreme(owner, is_greatest, direction and vector(*direction), exact(lam), penalized)
    return form, certificate._replace(extremes=[found])


#: (x − 2)² with |x − 1| + 2x ≤ 2. The minimizer is 1, and the multipliers run from ⅔ to 2.
CORNER = (
    [square(1, 2), kink(1, 1, owner=1), linear(2, 2, owner=1)],
    ([1], "F", [("B", 0)], [("T", 1)]),
)
#: (x − 1)² + (y − 2)² with y ≤ 1 and x² ≤ 0. The first has the one multiplier 2.
_PINCHED = form_of(
    block(SQUARE, [1, 0, 1], [0, 1, 2]), linear(0, 1, 1, owner=1), square(1, 0, 0, owner=2)
)


def _pinched(direction):
    no_room = side_stage(_PINCHED, Goal("constraint", 2), [0, 0], "FP")
    narrowed = Proof(_PINCHED).after(no_room).remaining
    cost = stage(narrowed, [0, 1], "FF", [("B", 2)], [("B", 2)])
    return _PINCHED, Certificate([no_room, cost], [Extreme(1, False, vector(*direction))])


FALSE |= {
    "a least multiplier that is too small": (
        "not beyond",
        extreme(*CORNER, False, [1], 0.5, ([1.25],)),
    ),
    "a greatest multiplier that is too great": (
        "not beyond",
        extreme(*CORNER, True, [-1], 3, ([0.5],)),
    ),
    "a least multiplier with a bound from above": (
        "other side",
        extreme(*CORNER, False, [-1], 2, ([1], "F", [("B", -1)])),
    ),
    "a least multiplier with no stage": ("no multiplier", extreme(*CORNER, False, None, 1)),
    "no greatest multiplier, where there is room": (
        "has room",
        extreme(*CORNER, True, None, 1, ([1], "F", [("B", 0)])),
    ),
    "a multiplier of the cost": ("no such constraint", extreme(*CORNER, False, [1], owner=0)),
    "a direction through a wall": (
        "through a wall",
        extreme(
            [square(1, 2), block(AT_MOST_ZERO, [1, 1]), linear(0, 0, owner=1)],
            ([1], "F", [("B", 2)]),
            False,
            [1],
        ),
    ),
    "a direction that another constraint stops": (
        "another constraint",
        extreme(
            [square(1, 2), linear(0, 0, owner=1), linear(1, 1, owner=2)],
            ([1], "F", [], [("L", 0), ("B", 2)]),
            False,
            [1],
        ),
    ),
    "a direction along the tangent of another constraint": ("another constraint", _pinched([1, 0])),
}

_WIDE = {"radius": 0, "unit": 0}
#: Stages whose points are far from any minimizer, so that each part of the quadratic matters.
INEQUALITIES = {
    "a square": one_stage([square(3, 1, weight=0.25)], [2], **_WIDE),
    "a square in other units": one_stage([square(3, 1)], [2], radius=-3, unit=5),
    "an exponential": one_stage([block(Exp(), [12, 0])], [0], **_WIDE),
    "a logistic loss": one_stage([block(Logistic(), [40, 0])], [0], **_WIDE),
    "Huber's function near its bend": one_stage([block(huber(fmpq(1, 64)), [1, 0])], [0], **_WIDE),
    "a squared hinge": one_stage([block(SQUARED_POS, [1, 0])], [0.125], **_WIDE),
    "a kink with little room": one_stage([kink(1, 0)], [0], "F", [("B", 0.99)], **_WIDE),
    "a kink with a small weight": one_stage([kink(1, 0, weight=0.01)], [0], **_WIDE),
    "beside a kink": one_stage([kink(1, 0)], [0.25], "F", [("L", -0.5)], **_WIDE),
    "beside a wall": one_stage([block(AT_MOST_ZERO, [1, 0])], [-0.25], "F", [("L", 1)], **_WIDE),
    "a kink that is out of reach": one_stage([block(POS, [1, 2], [1, -2])], [0], **_WIDE),
    "a norm beside its zero": one_stage(
        [block(Norm(2), [1, 1, 0], [0, 1, 0])], [0.125, 0], "FF", [("LL", -0.6, 0.7)], **_WIDE
    ),
    "a norm away from zero": one_stage([block(Norm(2), [1, 0, 0], [0, 1, 0])], [30, 40], **_WIDE),
    "a log_sum_exp": one_stage([block(LogSumExp(2), [1, 0, -9], [0, 1, -9])], [0, 0], radius=-3),
    "a quad_form": one_stage(
        [block(QuadForm(exact([[1, 0.9], [0.9, 1]])), [1, 2, 0], [0, 1, 1], weight=0.01)],
        [0, 0],
        **_WIDE,
    ),
    "a tight constraint": one_stage(
        [linear(-0.02, 0, 0), *unit_ball(2)], [1, 0], limits=[("B", 0.01)], **_WIDE
    ),
    "a straight constraint": one_stage(
        [linear(-0.01, 0), linear(1, 0, owner=1)], [0], limits=[("B", 0.01)], **_WIDE
    ),
    "a slack constraint with a force": one_stage(
        [linear(-1, 0), linear(1, 0.25, owner=1)], [0], limits=[("L", 1)], **_WIDE
    ),
}
