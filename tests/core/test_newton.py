"""The one loop of Newton's method, on equations of its own."""

import math

import pytest

from cvxreg.arithmetic.balls import Field
from cvxreg.search import newton
from cvxreg.search.systems import Lost


class RootOfTwo(newton.Equations):
    x = 1.0

    def step(self, is_crawling):
        change = (self.x**2 - 2) / (2 * self.x)
        self.x -= change
        return newton.Step(size := math.log2(abs(change)), size)


class Undecided(RootOfTwo):
    def review(self, step, is_done):
        return True


def test_it_stops_at_the_first_step_that_is_small_enough():
    equations, progress = RootOfTwo(), newton.Progress(Field.FLOATS, 30)
    assert newton.solve(equations, progress)
    assert (equations.x, progress.count) == (math.sqrt(2), 5)


def test_it_says_when_its_steps_run_out():
    equations = RootOfTwo()
    assert not newton.solve(equations, newton.Progress(Field.FLOATS, 30, most_steps=2))
    assert equations.x == pytest.approx(17 / 12)


def test_an_active_set_that_keeps_coming_back_is_given_up():
    with pytest.raises(Lost):
        newton.solve(Undecided(), newton.Progress(Field.FLOATS, 30, most_repeats=2))
