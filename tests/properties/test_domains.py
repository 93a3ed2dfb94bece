"""Fits whose atoms have domains, bit for bit against the oracle."""

import pytest
from oracle.domains import answer

from properties.domains import judge, numbered, outcome_of


@pytest.mark.sampled(4)
@pytest.mark.parametrize("number", range(24))
def test_a_fit_has_the_oracles_floats(number):
    fit = numbered(number)
    assert judge(fit, outcome_of(fit), answer(fit)).kind == "exact"
