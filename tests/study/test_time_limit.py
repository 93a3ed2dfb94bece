"""A study's limit covers the solves that its rounding resumes."""

import math

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.limits.deadline import seconds_left
from cvxreg.solving.resumable_minimum import Minimum

ROWS = cr.SquaredLoss(np.c_[[1, 2, 4, 3]], [1, 3, 2, 5])


@pytest.mark.parametrize(
    "study",
    [
        lambda: cr.path(ROWS, cr.L2(), budgets=[0.1, 0.2], time_limit=100),
        lambda: cr.compare(cr.Problem(ROWS, [cr.L2() <= 0.1]), time_limit=100),
    ],
)
def test_each_number_is_asked_for_within_the_limit(monkeypatch, study):
    gain, seen = Minimum._gain, []
    monkeypatch.setattr(
        Minimum, "_gain", lambda *given: seen.append(seconds_left()) or gain(*given)
    )
    study()
    assert seen and all(map(math.isfinite, seen))
