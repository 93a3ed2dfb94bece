"""What the proof takes from each atom with a domain, against its plain formula in mpmath."""

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from core.certificates import block, form_of, linear, stage
from cvxreg.arithmetic.balls import Field, array
from cvxreg.arithmetic.powers import power, signed_power
from cvxreg.arithmetic.precision import precision
from cvxreg.program.atoms.entropy import NegEntropy
from cvxreg.program.atoms.log import NegLog
from cvxreg.program.atoms.perspective import OverScale, RelativeEntropy
from cvxreg.program.atoms.piecewise import AT_LEAST_ZERO, AT_MOST_ZERO, EQUAL_TO_ZERO
from cvxreg.program.atoms.power import LowPower, Power
from cvxreg.program.atoms.power_mean import NegMean, PNorm
from cvxreg.program.atoms.xexp import XExp
from cvxreg.program.formula import Refuted
from cvxreg.proof.certificate import Goal
from cvxreg.proof.check import Proof
from cvxreg.solving.problems import solve_exactly

mp = mpmath.mp.clone()
mp.prec = 300
KINDS = pytest.mark.parametrize("kind", [Field.DOUBLES, Field.BALLS])


def norm(p):
    return lambda *m: mp.fsum(abs(x) ** p for x in m) ** (1 / mp.mpf(p))


PLAIN = {
    NegLog(): lambda m: -mp.log(m),
    NegEntropy(): lambda m: m * mp.log(m),
    XExp(): lambda m: m * mp.exp(m) if m > 0 else m + m * m,
    Power(fmpq(5, 4)): lambda m: abs(m) ** 1.25,
    Power(fmpq(4)): lambda m: m**4,
    Power(fmpq(5, 2)): lambda m: abs(m) ** 2.5,
    LowPower(fmpq(1, 4)): lambda m: -(m**0.25),
    LowPower(fmpq(-3, 2)): lambda m: m**-1.5,
    PNorm(3, p=fmpq(3, 2)): norm(1.5),
    PNorm(3, p=fmpq(5)): norm(5),
    NegMean(fmpq(1, 2), (fmpq(1),) * 3): lambda *m: -norm(0.5)(*m),
    NegMean(fmpq(-2), (fmpq(1),) * 3): lambda *m: -norm(-2)(*m),
    NegMean(fmpq(0), (fmpq(1, 4), fmpq(3, 4))): lambda a, b: -(a**0.25) * b**0.75,
    RelativeEntropy(): lambda a, b: a * mp.log(a / b),
    OverScale(None): lambda v, s: v * v / s,
    OverScale(fmpq(1)): lambda v, s: v * v / s if abs(v) < s else 2 * abs(v) - s,
}


def as_ball(number):
    return arb((int(mp.ldexp(number, 250)), -250), 2.0**-200)


def rise(plain, m, step):
    """Above the tangent at m."""
    slope = mp.diff(lambda t: plain(*(m + t * step)), 0)
    return as_ball(plain(*(m + step)) - plain(*m) - slope)


@KINDS
@pytest.mark.parametrize("formula", PLAIN, ids=lambda formula: formula.text)
def test_the_curvature_over_a_box_is_below_the_true_rise_and_near_it(formula, kind):
    rng, length, reach = np.random.default_rng(0), formula.length, 2.0**-36
    for trial in range(6):
        m = rng.uniform(0.2, 2, length)
        m *= [1 if k in formula.edges else rng.choice([-1, 1]) for k in range(length)]
        if is_at_zero := (trial == 0 and not formula.edges):
            m[0] = 0
        step = rng.uniform(-reach, reach, length)
        with precision(200), np.errstate(all="ignore"):
            found = formula.curvature(kind.of(array(arb(x, reach) for x in m)))
            d, q = (x if x is None else Field.BALLS.of(x) for x in found)
            own = array(x.nonnegative_part().sqrt() for x in d) * step
            across = 0 if q is None else (q * own).sum() ** 2
            claimed = (across if formula.is_rank_one else (own * own).sum() - across) / 2
            truth = rise(PLAIN[formula], *(np.array(list(map(mp.mpf, x))) for x in (m, step)))
            assert claimed.lower() <= truth.upper()
            assert is_at_zero or abs(claimed - truth) < 1e-6 * reach**2


@pytest.mark.parametrize("formula", [Power(fmpq(4)), Power(fmpq(5, 2))])
def test_a_power_is_above_its_parabola_everywhere(formula):
    for m, step in np.random.default_rng(0).normal(size=(50, 2)) * [1, 3]:
        with precision(200):
            (d,) = formula.curvature_from(array([arb(m)]))
            truth = rise(PLAIN[formula], np.array([mp.mpf(m)]), np.array([mp.mpf(step)]))
            assert 0 < d * step * step / 2 < truth


@pytest.mark.parametrize("p", [1.5, 5])
def test_a_p_norm_rises_by_its_room(p):
    formula, rng = PNorm(4, p=fmpq(int(2 * p), 2)), np.random.default_rng(0)
    for m in [np.ones(4), np.eye(4)[0], *rng.normal(size=(20, 4))]:
        for y in (np.zeros(4), 0.4 * formula.slope(m)):
            room = formula.room(y)[0]
            assert room > 0 and norm(p)(*m) >= y @ m + room * np.linalg.norm(m) - 1e-14


@KINDS
@pytest.mark.parametrize("formula", [f for f in PLAIN if f.edges], ids=lambda formula: formula.text)
def test_nothing_is_claimed_beyond_an_edge(formula, kind):
    for edge in (arb(-1), arb(2.0**-60, 2.0**-50)):
        m = array(edge if k == formula.edges[0] else arb(1) for k in range(formula.length))
        with precision(200), np.errstate(all="ignore"):
            for values in (formula.h(kind.of(m)), formula.slope(kind.of(m))):
                assert not all(x.is_finite() for x in Field.BALLS.of(values))


@KINDS
@pytest.mark.parametrize("exponent", [fmpq(1, 8), fmpq(3), fmpq(7, 2)])
def test_a_power_of_a_ball_holds_those_of_its_ends(exponent, kind):
    ends = [(0, 0), (-1e-9, 3e-9), (-2, -2 + 1e-12), (1e-300, 2e-300), (0.5, 0.6)]
    with precision(200), np.errstate(all="ignore"):
        balls = kind.of(array(arb(low).union(high) for low, high in ends))
        sizes, signed = (Field.BALLS.of(f(balls, exponent)) for f in (power, signed_power))
        for size, own, pair in zip(sizes, signed, ends, strict=True):
            for end in pair:
                man, shift = (abs(mp.mpf(end)) ** float(exponent)).man_exp
                truth = arb((int(man), int(shift))) * arb(1, 2.0**-190)
                assert size.is_finite() and size.overlaps(truth)
                assert own.overlaps(truth * np.sign(end))


@pytest.mark.parametrize(
    ("formula", "level", "is_finite"),
    [(NegEntropy(), 0, True), (NegEntropy(), -1, False), (NegLog(), 0, False)],
)
def test_a_variable_that_an_equality_holds_must_leave_the_cost_finite(formula, level, is_finite):
    form = form_of(block(formula, (1, 0)), block(EQUAL_TO_ZERO, (1, level)))
    held = stage(form, [level], "H", [("T", 0)])
    if is_finite:
        assert Proof(form).after(held).has_answer
    else:
        with pytest.raises(Refuted, match="domain"):
            Proof(form).after(held)


def test_a_wall_does_not_hold_a_variable_against_an_infinite_slope():
    form = form_of(block(NegEntropy(), (1, 0)), linear(99, 0), block(AT_LEAST_ZERO, (1, 0)))
    with pytest.raises(Refuted, match="held"):
        Proof(form).after(stage(form, [0], "H", [("T", -99)]))


@pytest.mark.parametrize(
    ("formula", "limit", "found"),
    [
        (NegEntropy(), 0, (True, False)),
        (NegEntropy(), 1, (False, False)),
        (NegLog(), 0, (False, True)),
    ],
)
def test_an_edge_stage_narrows_just_where_its_rows_must_be_zero(formula, limit, found):
    start = Proof(form_of(block(formula, (1, 0)), block(AT_MOST_ZERO, (1, limit))))
    goal = Goal("edge", rows=(0,))
    proof = start.after(stage(start.posed(goal), [limit], "H", [("T", 1)], goal=goal))
    assert (proof.has_no_room, proof.is_infeasible) == found


def test_a_budget_that_is_zero_at_its_edge_is_not_slack():
    """The wall keeps x at 0, where x·log(x) is 0. So every λ is a multiplier."""
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.square(x - 1)), [x <= 0, -cp.entr(x) <= 0])
    assert solve_exactly(problem).multiplier_range == (0, None)


@pytest.mark.parametrize("formula", [each for each in PLAIN if each.is_conic], ids=str)
def test_the_room_at_an_apex_is_below_the_rise_along_every_ray(formula):
    rng, is_edge = np.random.default_rng(0), np.isin(np.arange(formula.length), formula.edges)
    rays = rng.normal(size=(150, formula.length)) ** 3
    rays = np.where(is_edge, abs(rays), rays) / np.linalg.norm(rays, axis=1)[:, None]
    heights = np.array([float(PLAIN[formula](*map(mp.mpf, ray))) for ray in rays])
    slopes = rng.uniform(-4, 2.5 - 2.5 * is_edge.all(), (60, formula.length))
    rooms = formula.room(slopes.ravel())
    least = (heights - slopes @ rays.T).min(axis=1)
    assert (rooms > 0).any() and (least >= rooms)[rooms >= 0].all()
    assert (rooms > 0)[least > 0.5].all()
