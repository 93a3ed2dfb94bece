"""The floats nearest a minimizer, from the balls that hold it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.doubles import Doubles
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats, float_above, nearest_float, round_ball, rounding_error
from .placement import Placement


class Rounded(NamedTuple):
    #: For each variable, with zero for an auxiliary one.
    floats: Floats
    #: The variables whose balls hold numbers that round differently.
    undecided: list[int]
    #: No float is further than this from its true value.
    error_bound: float


def rounded(found: Placement) -> Rounded:
    balls, floats = found.enclosure(), np.zeros(found.form.size)
    waiting, is_short = found.form.is_counted, isinstance(balls, Doubles)
    if is_short:
        floats, waiting = np.where(waiting, balls.high + 0.0, 0.0), waiting & ~balls.is_rounded

    index, undecided, bound = np.flatnonzero(waiting), [], 0.0
    with precision(found.stage.bits + 64):
        own = balls[index].balls() if is_short else balls[index]
        for j, ball in zip(index.tolist(), own, strict=True):
            value = nearest_float(ball) if isinstance(ball, fmpq) else round_ball(ball)
            # A short ball that does not round is seldom a tie, and more bits are cheaper.
            may_be_tie = value is None and (not is_short or ball.contains(0))
            if may_be_tie and (exact := found.exact_entry(j)) is not None:
                value = nearest_float(exact)
            if value is None:
                value = float(ball) + 0.0
                undecided.append(j)
                bound = max(bound, float_above(abs(ball - arb(value))))
            floats[j] = value
    return Rounded(floats, undecided, max(bound, rounding_error(floats)))
