"""Programs and certificates made by hand, for the checker and the referee alike.

A row lists a's entries and then c, for m = aᵀz − c. The variables are called x, y and z.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import array
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.program.formulas import Exp, Logistic, LogSumExp, Norm, Piecewise, QuadForm
from cvxreg.program.formulas.piecewise import ABS, LINEAR, POS, SQUARE, SQUARED_POS, WALL, huber
from cvxreg.program.standard_form import Block, StandardForm, sum_of_squares
from cvxreg.proof.certificate import Certificate, Stage

#: A radius that is small enough to round a number near 1.
R = fmpq(1, 2**60)
MIDWAY, HAIR = 1 + fmpq(1, 2**53), fmpq(1, 2**80)


def exact(value):
    if isinstance(value, list | tuple):
        return tuple(map(exact, value))
    is_plain = isinstance(value, int | float)
    return fmpq(*Fraction(value).as_integer_ratio()) if is_plain else value


def block(formula, *rows, weight=1, radicand=1):
    """A weight or a radicand is for all rows, or is a list."""
    matrix = ExactMatrix.stack([np.array(exact(rows), dtype=object)])
    factors, radicands = (
        array(exact(x if isinstance(x, list) else [x] * len(rows))) for x in (weight, radicand)
    )
    return Block(formula, tuple(range(len(rows[0]) - 1)), Affine(matrix), factors, radicands)


def stage(radius=R, shift=2**-10, slopes=(), multipliers=(), null=None):
    """The blocks beyond those that `slopes` covers take their derivatives."""
    directions = {own: dict(enumerate(exact(steps))) for own, steps in (null or {}).items()}
    return Stage(exact(radius), exact(shift), exact(slopes), exact(multipliers), directions)


def proof(point, cost, *stages, constraints=(), tie_breaks=([0],)):
    """A program and a certificate. By default there is one stage, and just x is in the answer."""
    squares = tuple(map(sum_of_squares, tie_breaks))
    form = StandardForm(len(point), tuple(cost), tuple(map(tuple, constraints)), squares)
    count = len(cost) + sum(map(len, constraints))
    stages = [
        replace(each, slopes=[*each.slopes, *[None] * (count - len(each.slopes))])
        for each in stages or [stage()]
    ]
    return form, Certificate(exact(point), stages, 256)


def square(*row):
    return block(SQUARE, row)


X_AND_Y = {"tie_breaks": ([0, 1],)}
X_THEN_Y = {"tie_breaks": ([0], [1])}
ALONG_Y = {1: [0, 1]}
IDENTITY = QuadForm(exact([[1, 0], [0, 1]]))
#: 4·|x + y − 2|, whose slope −½ at (1, 1) cancels that of x² + y².
VALLEY = block(ABS, [1, 1, 2], weight=4)


def near_one(shift):
    """(x − 1)²/2 from R/4 off. With g = R/4 and H = 1, the shift needs σ·(1 − σ) > 1/16."""
    return proof([1 + R / 4], [block(QuadForm(exact([[0.5]])), [1, 1])], stage(shift=shift))


def beside_a_kink(shift):
    """|x − 1| from R² off, with the slope 0. The gap is about R², so the shift must exceed 2."""
    return proof([1 + R * R], [block(ABS, [1, 1])], stage(shift=shift, slopes=[[0]]))


def after_a_witness(shift):
    """Stage 0 leaves x within R of 1, where x² may gain 2R. With the weight R/8, 2δ = R²/2."""
    first = stage(null=ALONG_Y)
    second = stage(shift=shift, multipliers=[R / 8], null=ALONG_Y)
    return proof([1 + HAIR**2, 0], [block(SQUARE, [1, 0, 1], weight=64)], first, second)


#: Each with the answer that it proves.
TRUE = {
    "the lasso of the manual": (
        [1.5, 0.0],
        proof(
            [1.5, 0],
            [block(SQUARE, [1, 0, 2], [0, 1, 0.25]), block(ABS, [1, 0, 0], [0, 1, 0])],
            stage(slopes=[None, [1, 0.5]]),
            **X_AND_Y,
        ),
    ),
    "a point that is not exact": ([1.0], near_one(0.07)),
    "a shift that covers the gap": ([1.0], beside_a_kink(2.01)),
    "a tie, to even": ([1.0], proof([MIDWAY], [square(1, MIDWAY)])),
    "a tight constraint": (
        [1.0],
        proof(
            [1],
            [square(1, 2)],
            stage(multipliers=[1]),
            constraints=[[square(1, 0), block(LINEAR, [0, 1])]],
        ),
    ),
    "a norm whose irrational slopes cancel": (
        [0.0],
        proof([0], [block(Norm(), [1, 1], [1, -1])]),
    ),
    "an auxiliary variable behind a slack constraint": (
        [1.0],
        proof(
            [1, 5],
            [square(1, 0, 1), block(ABS, [0, 1, 0], [0, 1, 9], radicand=2)],
            stage(multipliers=[0], null=ALONG_Y),
            constraints=[[block(Exp(), [0, 1, 5]), block(LINEAR, [0, 0, 2])]],
        ),
    ),
    "the null space of a quad_form": (
        [1.0],
        proof(
            [1, 0],
            [block(QuadForm(exact([[1, -1], [-1, 1]])), [1, 1, 1], [0, 1, 0])],
            stage(null=ALONG_Y),
        ),
    ),
    "the least norm among exact minimizers": (
        [1.0, 1.0],
        proof(
            [1, 1],
            [VALLEY],
            stage(shift=None),
            stage(slopes=[[-0.5]], multipliers=[1]),
            **X_AND_Y,
        ),
    ),
    "a shift that covers the witness's gain": ([1.0], after_a_witness(1.1)),
}

#: Each would prove a wrong answer, but for the one guard that it is named after.
FALSE = {
    # The minimizers of (x ∓ 3)² + |x| are ±2.5.
    "a slope above its limit": proof(
        [1], [square(1, 3), block(ABS, [1, 0])], stage(slopes=[None, [4]])
    ),
    "a slope below its limit": proof(
        [-1], [square(1, -3), block(ABS, [1, 0])], stage(slopes=[None, [-4]])
    ),
    "a norm's slopes too long": proof(
        [1], [square(1, 1.75), block(Norm(), [1, 0])], stage(slopes=[None, [1.5]])
    ),
    "a point beyond a wall": proof([2], [square(1, 2), block(WALL, [1, 1])]),
    "a point beyond a constraint": proof(
        [2], [square(1, 2)], stage(multipliers=[0]), constraints=[[block(LINEAR, [1, 1])]]
    ),
    "a point that may be beyond a constraint": proof(
        [2],
        [square(1, 2)],
        stage(multipliers=[0]),
        constraints=[[block(Exp(), [1, -1e308]), block(LINEAR, [0, 1])]],
    ),
    # The gap turns negative, and hides the slope of (x − 1)² at 2.
    "a negative multiplier": proof(
        [2], [square(1, 1)], stage(multipliers=[-10]), constraints=[[block(LINEAR, [0, 1])]]
    ),
    "a negative radius": proof(
        [1, 1],
        [block(SQUARE, [1, 0, 2], [0, 1, 1]), block(ABS, [0, 1, 1 - R], weight=2**50)],
        stage(radius=-R * (1 + fmpq(1, 2**20)), slopes=[None, [0]]),
    ),
    "a slope": proof([1], [square(1, 2)]),
    "a slope, with a shift above the curvature": proof([1], [square(1, 2)], stage(shift=2**130)),
    "a slope, within a wide radius": proof([1], [square(1, 2)], stage(radius=8, shift=0.5)),
    "a gap": proof([1], [block(ABS, [1, 2])], stage(slopes=[[0]])),
    "a gap, within a wide radius": proof(
        [1], [block(ABS, [1, 2])], stage(radius=1000, shift=1e-4, slopes=[[0]])
    ),
    "a multiplier for a slack constraint": proof(
        [1], [square(1, 2)], stage(multipliers=[2]), constraints=[[block(LINEAR, [1, 1.5])]]
    ),
    "no curvature": proof([1], [block(POS, [1, 5])], stage(shift=0)),
    # The point is on one side of a rounding boundary, and the minimizer on the other.
    "a boundary above": proof([MIDWAY - HAIR], [square(1, MIDWAY + HAIR)]),
    "a boundary below": proof([MIDWAY + HAIR], [square(1, MIDWAY - HAIR)]),
    "no float": proof([2**1030], [square(1, 2**1030)]),
    # 1 minimizes (x − 2)² + x², and |x − 2| + x²/2, but neither first term alone.
    "a tie-break in stage 0": proof([1], [square(1, 2)], stage(multipliers=[1])),
    "no shift, with a slope": proof([1], [square(1, 2)], stage(shift=None), stage(multipliers=[1])),
    "no shift, with a gap": proof(
        [1], [block(ABS, [1, 2])], stage(shift=None, slopes=[[0]]), stage(multipliers=[0.5])
    ),
    "an exact stage after one that is not": proof(
        [1], [square(1, 2)], stage(radius=8, shift=0.5), stage(radius=64, shift=1, multipliers=[1])
    ),
    # 1 is one of many minimizers, and 0 is the least.
    "no shift in the last stage": proof([1], [block(POS, [1, 5])], stage(shift=None)),
    # The least x, and then the least y, in the valley are (0, 2). Its least norm is at (1, 1).
    "no shift in a later stage": proof(
        [1, 1],
        [VALLEY],
        stage(shift=None),
        stage(shift=None, multipliers=[0]),
        stage(slopes=[[-0.5]], multipliers=[1, 1]),
        **X_THEN_Y,
    ),
    "a direction that moves its stage's tie-break": proof(
        [1, 1],
        [VALLEY],
        stage(shift=None),
        stage(multipliers=[0], null={0: [1, -1]}),
        stage(slopes=[[-0.5]], multipliers=[1, 1]),
        **X_THEN_Y,
    ),
    "a direction that moves the answer": proof(
        [0.5, 1.5], [VALLEY], stage(null={0: [1, -1]}), **X_AND_Y
    ),
    # With y held, x is best at 1. With y free it is not.
    "a direction that is zero": proof(
        [1, 1], [square(1, -1, 0), square(0, 1, 2)], stage(null={1: [0, 0]})
    ),
    "one direction that holds two variables": proof(
        [1, 0.5, 0.5],
        [square(1, -1, -1, 0), square(0, 1, 1, 2)],
        stage(null={1: [0, 1, -1], 2: [0, 1, -1]}),
    ),
    **{
        f"a direction that {what}": proof(point, cost, stage(null=ALONG_Y))
        for what, point, *cost in [
            ("moves a square", [1, 1], square(1, -1, 0), square(0, 1, 2)),
            ("changes a quad_form", [1, 1], block(IDENTITY, [1, -1, 0], [0, 1, 2])),
            (
                "moves the curved piece of Huber's function",
                [1, 1.5],
                square(1, 0, 0.5),
                block(huber(fmpq(1)), [-1, 1, 0], [0, -1, -1.75]),
            ),
        ]
    },
    # Each of these costs falls with y, which then pushes x down from 1.
    **{
        f"a direction along which {what}": proof(
            [1, 2], [square(1, 0, 1), block(WALL, [1, -1, 0]), falling], stage(null=ALONG_Y)
        )
        for what, falling in {
            "the cost has a slope": block(LINEAR, [0, 1, 0]),
            "unequal weights would cancel": block(LINEAR, [0, 1, 0], [0, -1, 0], weight=[2, 1]),
            "unequal roots would cancel": block(LINEAR, [0, 1, 0], [0, -1, 0], radicand=[2, 1]),
            "a row below its kink has a slope": block(ABS, [0, -1, 0]),
            "exp has a slope": block(Exp(), [0, 1, 0]),
        }.items()
    },
    "a direction that meets a wall within the radius": proof(
        [1, 1 + R / 1024],
        [square(1, 0, 2), block(WALL, [1, -1, 0])],
        stage(shift=1 / (8 * R), slopes=[None, [2]], null=ALONG_Y),
    ),
    "a direction that meets a constraint within the radius": proof(
        [1, 1 + R / 1024],
        [square(1, 0, 2)],
        stage(shift=1 / (8 * R), multipliers=[2], null=ALONG_Y),
        constraints=[[block(LINEAR, [1, -1, 0])]],
    ),
}

#: The answer may be right, but the certificate does not meet the theorem.
UNPROVED = {
    "a shift just too small": near_one(0.06),
    "a shift that misses the gap": beside_a_kink(1.99),
    "a shift that misses the witness's gain": after_a_witness(0.48),
    "a slice that does not hold the one before": proof(
        [1 + HAIR, 0, 0],
        [square(1, 0, 0, 1), square(0, 1, -1, 0)],
        stage(null={1: [0, 1, 1]}),
        stage(multipliers=[0], null={2: [0, 1, 1]}),
    ),
    "a norm at zero, with no slopes": proof([1], [square(1, 1), block(Norm(), [1, 1])]),
    "one slope for two rows": proof([1], [block(ABS, [1, 1], [1, 1])], stage(slopes=[[0]])),
    "no multiplier": proof([1], [square(1, 1)], constraints=[[block(LINEAR, [1, 2])]]),
    "more stages than tie-breaks": proof(
        [1], [square(1, 1)], stage(), stage(multipliers=[0]), stage(multipliers=[0, 0])
    ),
}

#: Their weights and parameters do not make a convex function of the format.
NOT_CONVEX = {
    "a negative q": block(Piecewise(None, None, fmpq(-1)), [1, 0]),
    "limits out of order": block(Piecewise(fmpq(1), fmpq(-1)), [1, 0]),
    "a missing limit": block(Piecewise(None, fmpq(1)), [1, 0]),
    "a norm of two weights": block(Norm(), [1, 0], [1, 1], weight=[1, 2]),
    "a run of two weights": block(LogSumExp(2), [1, 0], [1, 1], weight=[1, 2]),
    "half a run": block(LogSumExp(2), [1, 0]),
    "an empty run": block(LogSumExp(0), [1, 0]),
    "a quad_form of two weights": block(IDENTITY, [1, 0], [1, 1], weight=[1, 2]),
    "a matrix of another size": block(IDENTITY, [1, 0]),
    "a matrix that is not symmetric": block(QuadForm(exact([[4, 1], [0, 4]])), [1, 0], [1, 1]),
    "a matrix that is barely indefinite": block(
        QuadForm(exact([[1, 1], [1, 1 - HAIR]])), [1, 0], [1, 1]
    ),
}


def neighbourhoods():
    """A name, a block, a centre and the block's slopes. The radius is up to the test.

    With one variable a row's reach is attained, so that a bound that is too sharp shows.
    """
    kinked = {
        "abs": (ABS, [None, -1, 0, 0.5]),
        "pos": (POS, [None, 0.25]),
        "squared pos": (SQUARED_POS, [None, 0.5]),
        "huber": (huber(fmpq(1, 2)), [None, -0.75, 1]),
        "square": (SQUARE, [None, 1]),
        "linear": (LINEAR, [None]),
        "wall": (WALL, [None, 2]),
    }
    for name, (formula, slopes) in kinked.items():
        for y in slopes:
            for c in (0, -0.125, -1) if name == "wall" else (0, 0.125, -1):
                one = block(formula, [2, 0], weight=3, radicand=2)
                yield f"{name} at {c} with {y}", one, [c], y if y is None else [y]
    for formula in (Exp(), Logistic(), LogSumExp(1), Norm(), QuadForm(exact([[3]]))):
        for c in (0.25, -2):
            yield f"{formula.name} at {c}", block(formula, [2, 0], weight=0.5), [c], None
    yield "norm with a slope", block(Norm(), [2, 0], weight=0.5), [0.125], [-0.5]

    rows = [1, -2, 0.5], [0.25, fmpq(1, 3), -1], [-3, 0, 0], [1, 1, 1]
    P = exact([[2, 1, 0, 0], [1, 2, 0, 0], [0, 0, 1, -1], [0, 0, -1, 1]])
    for formula in (ABS, huber(fmpq(1)), Exp(), Logistic(), LogSumExp(2), Norm(), QuadForm(P)):
        weight = 0.5 if formula.name in ("norm", "quad_form") else [0.5, 0.5, 3, 3]
        yield f"four rows of {formula.text}", block(formula, *rows, weight=weight), [0.5, 0], None
    for c in ([0, 0], [0.125, -0.25]):
        yield f"norm at {c}", block(Norm(), [1, 0, 0], [0, 1, 0], weight=0.5), c, [0.25, -0.5]


def inequalities():
    """By name: a program of one block or one constraint, with a stage for each radius."""
    made, radii = {}, (fmpq(1, 64), fmpq(1, 2), fmpq(2))
    for name, one, centre, y in neighbourhoods():
        made[name] = proof(centre, [one], *(stage(radius, slopes=[y]) for radius in radii))
    for name, centre, *constraint in [
        ("a tight interval", [1], square(1, 0), block(LINEAR, [0, 1])),
        ("a slack interval", [0.5], square(1, 0), block(LINEAR, [0, 1])),
        ("the middle of an interval", [0], block(ABS, [1, 0]), block(LINEAR, [0, 0.25])),
        ("a half line", [0.875], block(LINEAR, [1, 1])),
        ("a level of exp", [0.5], block(Exp(), [1, 0]), block(LINEAR, [0, 2])),
        ("a disc", [0.5, 0.75], block(IDENTITY, [1, 0, 0], [0, 1, 0]), block(LINEAR, [0, 0, 1])),
    ]:
        stages = (stage(radius, multipliers=[3]) for radius in radii)
        made[name] = proof(centre, [], *stages, constraints=[constraint])
    return made
