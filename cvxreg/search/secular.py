"""A ball's multiplier, from the penalized problems.

Newton's method changes a multiplier by a small factor at each step. That of a ball on correlated
columns may be many powers of ten from its guess, so it is first bracketed on a logarithmic scale.
"""

from __future__ import annotations

import math

import numpy as np
from flint import arb

from ..arithmetic.balls import Field, middles, where
from ..program.form import COST, Form
from .kkt import KKT
from .scales import NOTHING, logs
from .systems import Lost


def ball_of(form: Form) -> int | None:
    """The one constraint, if it is squares and a constant."""
    if len(owners := np.flatnonzero(form.is_constraint)) != 1:
        return None
    blocks = [block for block in form.blocks if not block.is_in_cost]
    is_ball = all(
        block.formula.is_square
        or not block.rows.take(np.flatnonzero(block.owners)).used_columns.any()
        for block in blocks
    )
    return int(owners[0]) if is_ball else None


def bracket(kkt: KKT, owner: int, bits: int = 30) -> None:
    """Leave the iterate near the multiplier that meets the constraint. Or raise `Lost`."""
    sizes, kind = kkt.scales.functions, kkt.it.kind
    is_other = np.arange(len(sizes)) != owner
    kkt.it.binding, kkt.fixes_multipliers = ~is_other, True

    def excess(power: float) -> float:
        """At the multiplier 2^power: about the log₂ of the squares over their limit."""
        value = kind.number((arb(2) ** power).mid())
        kkt.it.multipliers = where(is_other, kkt.it.multipliers, value)
        kkt.system, kkt.accuracy = None, 0
        kkt.settle(kind, bits)
        over = middles(kkt.excesses)[[owner]]
        size = logs(over)[0] - sizes[owner]
        return (size if size > 50 else math.log2(1 + 2**size)) * (1 if over[0] > 0 else -1)

    natural, known = float(sizes[COST] - sizes[owner]), logs(kkt.it.multipliers)[owner]
    power = known if known > NOTHING and bits == 30 else natural - (bits - 30)
    ends, jump = {}, 1.0
    for _ in range(60):
        value = excess(power)
        ends[value > 0] = power
        if (len(ends) == 2 and ends[False] - ends[True] < 0.6) or not value:
            break
        if len(ends) == 2:
            power = (ends[False] + ends[True]) / 2
        elif value > 0 and power > natural + 600:
            raise Lost  # The ball seems to clash with the other constraints.
        elif value < 0 and power < natural - (100 if kind is Field.FLOATS else 2500):
            kkt.it.binding = np.zeros(len(sizes), dtype=bool)
            break
        else:
            power, jump = power + math.copysign(max(jump, value / 2), value), 3 * jump
    kkt.fixes_multipliers, kkt.system, kkt.accuracy = False, None, 0
