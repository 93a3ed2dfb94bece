"""Atoms with domains, sorted sums, cones and constants, against closed forms."""

import json
import math
import sys
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from cvxpy.transforms import indicator

import cvxreg as cr
from cvxreg.model.losses.regression import Regression

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples"))
import referee

from cvxreg.model.regularizers.base import Regularizer

mp = mpmath.mp.clone()
mp.prec = 2000
x, u, v, w = cp.Variable(4), cp.Variable(3), cp.Variable(2), cp.Variable(2)
s, t, q = cp.Variable(), cp.Variable(), cp.Variable(nonneg=True)
PRICES, TABLE = np.array([1, 2, 4, 8]), np.array([[1, 2], [4, 3]])
entropy, squares, total = cp.sum(cp.entr(x)), cp.sum_squares, cp.sum
has_scale = pytest.mark.skipif(isinstance(cp.huber, type), reason="huber has no scale before 1.10")


def least(cost, *constraints):
    return cp.Problem(cp.Minimize(cost), list(constraints))


def most(gain, *constraints):
    return cp.Problem(cp.Maximize(gain), list(constraints))


def softmax(*values):
    return [mp.exp(value) / mp.fsum(map(mp.exp, values)) for value in values]


def nearest(number):
    """mpmath's own conversion rounds twice below the normal range."""
    return float(Fraction(int(mp.ldexp(mp.mpf(number), 1500)), 2**1500))


THIRD = mp.mpf(1) / 3
#: Each problem, and its variables' entries in CVXPY's order of them.
CASES = {
    "water filling": (
        most(total(cp.log(np.array([0.5, 1, 3]) + u)), u >= 0, total(u) == 1),
        [0.75, 0.25, 0],
    ),
    "entropy": (most(entropy, total(x) == 1), [0.25] * 4),
    "entropy with a zero": (most(entropy, total(x) == 1, x[0] == 0), [0, *[THIRD] * 3]),
    "zeros that a sum implies": (most(entropy, total(x) == 1, total(x[:2]) <= 0), [0, 0, 0.5, 0.5]),
    "tiny shares": (
        most(entropy - np.array([0, 1, 200, 800]) @ x, total(x) == 1, x >= 0),
        softmax(0, -1, -200, -800),
    ),
    "a slack budget at its edge": (
        least(squares(x - PRICES), total(x) == 5, entropy >= -99),
        [0, 0, 0.5, 4.5],
    ),
    "roots": (most(3 * cp.sqrt(v[0]) + 4 * cp.sqrt(v[1]), total(v) == 1), ["0.36", "0.64"]),
    "a domain of one point": (most(cp.sqrt(s) + cp.sqrt(-s)), [0]),
    "inverses": (least(cp.inv_pos(v[0]) + 4 * cp.inv_pos(v[1]), total(v) == 1), [THIRD, 2 * THIRD]),
    "kl_div": (least(total(cp.kl_div(np.array([2, 6]), cp.hstack([s, s])))), [4]),
    "kl_div of a zero count": (least(total(cp.kl_div(np.array([0, 6]), s))), [3]),
    "a ray of minimizers": (least(total(cp.kl_div(v, w)), total(v) == 1), [0.5] * 4),
    "rel_entr with a zero": (least(total(cp.rel_entr(v, np.array([0, 2])))), [0, 2 / mp.e]),
    "a mean at its apex": (least(total(u) - cp.geo_mean(u)), [0, 0, 0]),
    "a budget at its apex": (
        least(squares(u + 1) + (t - 0.5) ** 2, cp.harmonic_mean(u) >= t),
        [0, 0, 0, 0],
    ),
    "a divergence at its apex": (least(total(cp.kl_div(v, w) + v + w)), [0, 0, 0, 0]),
    "a perfect fit with its own scale": (
        least(cp.quad_over_lin(np.vander(np.arange(9), 2) @ (v - [1, 2]), s) + s + cp.norm1(v)),
        [1, 2, 0],
    ),
    "a power at its edge": (least(cp.power(s, 1.5) + s), [0]),
    "an odd power": (least((s - 1) ** 3 + s), [1]),
    "no curvature": (least((s - 1) ** 4), [1]),
    "no curvature beside some": (
        least((s + t - 1) ** 4 + cp.exp(t) - 2 * t),
        [1 - mp.ln2, mp.ln2],
    ),
    "infinite curvature": (least(total(cp.abs(TABLE @ v - 1) ** 1.5)), ["-0.2", "0.6"]),
    "a bridge": (least(squares(v - np.array([0, 1.75])) + total(cp.abs(v) ** 1.5)), [0, 1]),
    "the stated exponent": (most(s**0.3 - s), [mp.mpf(0.3) ** (1 / (1 - mp.mpf(0.3)))]),
    "the power of a convex argument": (least(cp.power(cp.abs(s) - 1, 3) + (s - 0.5) ** 2), [0.5]),
    "xexp": (least(cp.xexp(q) - 3 * q), [mp.lambertw(3 * mp.e) - 1]),
    "nested": (most(cp.log(1 - s**2) + s), [mp.sqrt(2) - 1]),
    "a log in a constraint": (least(s, cp.log1p(s) >= 1), [mp.e - 1]),
    "no weight": (least((s + 1) ** 2 + 0 * cp.entr(s)), [0]),
    "no weight on a sum": (least(squares(v + 1) + 0 * cp.sqrt(total(v))), [0, 0]),
    "a p-norm ball": (most(total(v), cp.pnorm(v, 3) <= 1), [2**-THIRD] * 2),
    "a p-norm at zero": (least(squares(v - 1) + 3 * cp.pnorm(v, 1.5)), [0, 0]),
    "geo_mean": (
        most(cp.geo_mean(x, [1, 2, 0, 5]), PRICES @ x <= 8, x[2] >= 0),
        [1, 1, 0, 0.625],
    ),
    "a concave norm with a zero": (
        most(cp.pnorm(u, 0.5), PRICES[:3] @ u <= 3, u[0] == 0),
        [0, 1, 0.25],
    ),
    "a constant over a scale": (least(cp.quad_over_lin(np.array([3, 4]), s) + s), [5]),
    "a scale": (least(cp.quad_over_lin(v, s) + s, v == np.array([3, 4])), [3, 4, 5]),
    "a scale of zero": (least(cp.quad_over_lin(v - 1, s) + s), [1, 1, 0]),
    "many rows over a scale": (
        least(cp.quad_over_lin(t - np.tile([0, 2], 128), s) + s),
        [1, 16],
    ),
    "sum_largest": (
        least(squares(u - np.array([5, 4, 1])) + 4 * cp.sum_largest(u, 1)),
        [3.5, 3.5, 1],
    ),
    "sum_smallest": (least(squares(u - PRICES[:3]) - cp.sum_smallest(u, 1.5)), [1.5, 2.25, 4]),
    "slope": (
        least(squares(x + PRICES) + cp.dotsort(cp.abs(x), np.array([4, 2, 1, 3]))),
        [-0.5, -1, -2.5, -6],
    ),
    "cvar": (least(squares(x - PRICES) + 2 * cp.cvar(x, 0.5)), [1, 2, 3.5, 7.5]),
    "cummax": (
        least(squares(x - np.array([1, 3, 2, 0])) + total(cp.cummax(x))),
        [0.5, 1.75, 1.75, 0],
    ),
    "a cone": (least(squares(v - np.array([3, 4])) + s**2, cp.SOC(s, v)), [1.5, 2, 2.5]),
    "indicator": (least(squares(v - 3) + indicator([total(v) <= 1])), [0.5, 0.5]),
    "symmetric": (least(squares(cp.Variable((2, 2), symmetric=True) - TABLE)), [1, 3, 3, 3]),
    "diag": (least(squares(cp.Variable((2, 2), diag=True) - TABLE)), [1, 0, 0, 3]),
    "sparsity": (
        least(squares(cp.Variable((2, 2), sparsity=[(0, 1), (1, 1)]) - TABLE)),
        [0, 2, 0, 3],
    ),
    "pos": (least(squares(cp.Variable(2, pos=True) - np.array([1, -1]))), [1, 0]),
    "a constant's log": (least((s - 2) ** 2 + cp.log(9.0) * s), [2 - mp.log(3)]),
    "constants inside an atom": (least(cp.exp(s - cp.exp(cp.log(3.0))) - s), [3]),
    "a constant divisor": (least(s**2 - 2 * s / cp.log(2.0)), [1 / mp.ln2]),
    "atoms of constants": (
        least(squares(u - cp.hstack([cp.pnorm(PRICES[:2], 3), cp.entr(0.5), cp.power(-2.0, 3)]))),
        [mp.cbrt(9), mp.ln2 / 2, -8],
    ),
}


def entries(problem, result):
    return [entry for each in problem.variables() for entry in np.ravel(result[each]).tolist()]


@pytest.mark.parametrize("name", CASES)
def test_the_answer_and_its_proof(name, tmp_path):
    (problem, truth), file = CASES[name], tmp_path / "proof.json"
    result = cr.export_proof(problem, file)
    assert (result.status, entries(problem, result)) == ("exact", list(map(nearest, truth)))
    assert cr.verify(file, problem).passed
    assert "Proved" in referee.referee(file.read_bytes())

    document = json.loads(file.read_text())
    document["answer"][0] = math.nextafter(document["answer"][0], math.inf)
    file.write_text(json.dumps(document))
    assert not cr.verify(file).passed
    with pytest.raises(referee.Refused):
        referee.referee(file.read_bytes())


def test_an_edge_that_the_walls_do_not_hold_is_rejected(tmp_path):
    cr.export_proof(CASES["entropy with a zero"][0], file := tmp_path / "proof.json")
    document = json.loads(file.read_text())
    edge = document["stages"][0]["edge"]
    edge["rows"], edge["runs"]["columns"] = [1], [[1]]
    file.write_text(json.dumps(document))
    assert not cr.verify(file).passed
    with pytest.raises(referee.Refused):
        referee.referee(file.read_bytes())


@has_scale
@pytest.mark.parametrize("copies", [1, 20])
def test_huber_over_a_scale(copies):
    """The residuals ±1 are inside the threshold and ±9 beyond, so 2/s² + 2M² = 5."""
    y = np.tile([-9, -1, 1, 9], copies)
    result = cr.solve(least(total(cp.huber(t - y, 1.25, s)) + 5 * copies * s))
    assert (result[t], result[s]) == (0, nearest(mp.sqrt(mp.mpf(16) / 15)))


def test_a_constant_base_and_a_fraction_as_exponent():
    assert cr.solve(least(cp.exp(cp.log(2.0) * s) - s))[s] == nearest(-mp.log(mp.ln2, 2))
    assert cr.solve(most(3 * cp.power(s, Fraction(1, 3)) - s / 4))[s] == 8


def test_the_least_norm_counts_no_added_variable():
    result = cr.solve(least(cp.pos(cp.sum_largest(u, 2) - 9) - cp.log(total(u)), total(u) <= 3))
    assert (result[u].tolist(), result.unique) == ([1, 1, 1], False)


def test_a_long_p_norm_is_not_taken_for_a_euclidean_one():
    long = cp.Variable(216)
    assert set(cr.solve(least(squares(long - 1), cp.pnorm(long, 3) <= 1))[long]) == {1 / 6}


def test_a_named_loss_with_a_domain_has_a_fit_and_no_best_subset():
    class LogLoss(Regression):
        kind, is_mean, error_name = "log", False, "mean log loss"

        def expression(self, variables):
            m = self._predictions_less(variables, 0)
            return total(m) - self.y @ cp.log(m)

        def formula(self):
            return self._over_rows("mᵢ − yᵢ·log(mᵢ)")

        def row_losses(self, margins):
            return margins - self.y * np.log(margins)

    loss = LogLoss([0, 0, 1, 1], [1, 3, 4, 6])
    fit = cr.Problem(loss).solve()
    assert (fit.coef.tolist(), fit.intercept) == ([3], 2)
    with pytest.raises(cr.InputError, match="L0 cannot be proved"):
        cr.Problem(loss + cr.L0()).solve()


def test_a_named_regularizer_with_a_domain_is_refused_where_that_would_be_lost():
    class Barrier(Regularizer):
        kind = "barrier"

        def expression(self, variables, loss):
            return -cp.sum(cp.log(variables.coef))

        def formula(self):
            return "−Σ log(θⱼ)"

    loss = cr.SquaredLoss([1], [1], intercept=False)
    assert cr.Problem(loss + 4 * Barrier()).solve().coef.tolist() == [2]
    with pytest.raises(cr.InputError, match="regularizer with a domain"):
        cr.path(loss, Barrier(), lams=[1, 4])


def test_the_dual_of_a_cone():
    problem = CASES["a cone"][0]
    cr.solve(problem)
    assert np.hstack(list(map(np.ravel, problem.constraints[0].dual_value))) == pytest.approx(
        [5, -3, -4]
    )


@pytest.mark.parametrize(
    ("problem", "error", "message"),
    [
        (least(cp.inv_pos(s)), cr.NoMinimizerError, "not attained"),
        (least(-cp.log(s)), cr.NoMinimizerError, "unbounded"),
        (most(cp.geo_mean(v), v[0] <= 1), cr.NoMinimizerError, "unbounded"),
        (most(cp.log(s), s <= -1), cr.InfeasibleError, "the domain of log"),
        (most(cp.log(s) + t, s <= 0), cr.InfeasibleError, "every atom finite"),
        (most(cp.log(s), (s + 1) ** 2 <= 1), cr.InfeasibleError, "no point"),
        (most(cp.sqrt(total(v)), v <= -1), cr.InfeasibleError, "the domain of"),
        (least(s**2 + cp.log(-1.0) * s), cr.InputError, "outside its domain"),
        (least(s**2 + cp.log(0.0) * s), cr.InputError, "outside its domain"),
        (least(cp.power(s, 4.0000001)), cr.InputError, "for 4"),
        (least(total(cp.Variable(2, boolean=True))), cr.InputError, "L0"),
    ],
    ids=range(11),
)
def test_what_has_no_answer(problem, error, message):
    with pytest.raises(error, match=message):
        cr.solve(problem)


def test_a_mean_that_a_zero_holds_down_has_a_maximizer():
    result = cr.solve(most(cp.geo_mean(v), v[0] == 0))
    assert (result[v].tolist(), result.unique, result.objective) == ([0, 0], False, 0)


def test_compare_with_an_entropy_or_a_p_norm():
    loss, shares = np.array([0, 1, 2, 3]) @ x, softmax(0, -0.5, -1, -1.5)
    both = cr.compare(least(loss - 2 * entropy, total(x) == 1), -entropy)
    assert both.coincide and both.penalized[x].tolist() == list(map(nearest, shares))
    assert nearest(mp.fsum(p * mp.log(p) for p in shares)) == both.C
    back = cr.compare(least(loss, total(x) == 1, entropy >= -both.C))
    assert back.coincide and back.lam == pytest.approx(2, rel=1e-14)

    # At v = (a, a) with a = 2^(−1/3), the slope of the loss is 2(a − 3) and that of the norm a².
    a = 2**-THIRD
    assert cr.compare(least(squares(v - 3), cp.pnorm(v, 3) <= 1)).lam == nearest(2 * (3 - a) / a**2)


@pytest.mark.parametrize("unit", [1, 2.0**-40])
def test_check_at_an_edge_and_in_small_units(unit):
    problem = most(entropy, total(x) == unit, x[0] == 0)
    x.value = np.array([-1e-12, 1 / 3, 1 / 3, 1 / 3]) * unit
    report = cr.check(problem)
    assert report.passed and report.constraint_violation == pytest.approx(1e-12 * unit, rel=1e-3)
    x.value = np.array([0, 0.333, 0.333, 0.334]) * unit
    assert not cr.check(problem).passed


def test_check_sees_a_domain_and_a_symmetry_broken():
    v.value = np.array([-1.0, -1.0])
    report = cr.check(CASES["no weight on a sum"][0], objective_atol=1)
    assert not report.passed and report.constraint_violation == 2
    problem = CASES["symmetric"][0]
    problem.variables()[0].save_value(TABLE * 1.0)
    assert cr.check(problem).constraint_violation == 2


@has_scale
def test_a_scale_is_zero_where_most_rows_fit_perfectly():
    X = np.vander(np.arange(20), 2)
    y = X @ [1, 2] + 9 * (np.arange(20) % 7 == 3)
    found = cr.solve(least(total(s + cp.huber(X @ v - y, 1.25, s))))
    assert (found[v].tolist(), found[s], found.objective) == ([1, 2], 0, 2 * 1.25 * 9 * 3)


def test_a_scale_is_the_residual_that_rounding_leaves():
    X = np.random.default_rng(0).normal(size=(12, 2))
    y = X @ [0.3, 0.7]
    found = cr.solve(least(cp.quad_over_lin(X @ v - y, s) + s))
    fit = cr.Problem(cr.SquaredLoss(X, y, intercept=False)).solve()
    assert found[v].tolist() == fit.coef.tolist()
    assert 0 < found[s] == pytest.approx(fit.objective**0.5, rel=1e-15, abs=0)


def test_a_scale_that_costs_nothing_grows_for_ever():
    with pytest.raises(cr.NoMinimizerError, match="not attained"):
        cr.solve(least(cp.quad_over_lin(np.vander(np.arange(3), 2) @ v - [0, 1, 0], s)))


def test_a_reciprocal_is_never_zero():
    with pytest.raises(cr.InfeasibleError):
        cr.solve(least(squares(v), total(cp.inv_pos(v)) <= 0))
