"""Newton's linear system in long floats. `systems.FloatSystem` says what its attributes mean."""

from __future__ import annotations

import numpy as np
from flint import arb_mat, ctx

from ..arithmetic.balls import Array, Field, array, middles, shifted
from ..arithmetic.rounding import ball_power_of_two
from ..limits.deadline import check_time
from ..proof.curvature import MANY, Curvature
from ..proof.reach import Factor
from .scales import NOTHING, logs
from .systems import Lost


class LongSystem:
    """At the working precision, where floats lose every digit. J's rows become stiff springs."""

    #: Floats cannot say, so both are left to exact arithmetic.
    is_flat = is_dependent = True
    is_damped = is_ill = False
    lost_bits = 0.0

    def __init__(self, curvature: Curvature, jacobian: Factor | None, is_regular: bool) -> None:
        self.size, third = curvature.size, ctx.prec // 3
        if self.size > (160 if jacobian else MANY):
            raise Lost
        matrix, self._rows = curvature.in_balls(), None
        diagonal, self._stiffness = middles(abs(matrix.diagonal())), ball_power_of_two(third)
        if jacobian is not None and self.size:
            self._rows = jacobian.in_balls(curvature.places).mid()
            springs = array((self._rows.transpose() * self._rows).entries()).reshape(matrix.shape)
            curved = logs(diagonal)[logs(diagonal) > NOTHING]
            typical = ball_power_of_two(int(min(np.median(curved), 0)) if len(curved) else 0)
            diagonal, self._stiffness = (
                diagonal + springs.diagonal() * typical,
                self._stiffness * typical,
            )
            matrix += springs * self._stiffness
        self.provable = self.diagonal = np.where(logs(diagonal) > NOTHING, logs(diagonal), 0)
        shifts = np.rint(self.diagonal).astype(int) - (2 * third if is_regular else third)
        matrix[np.diag_indices(self.size)] += (
            shifted(Field.BALLS.full(self.size, 1), shifts) if self.size else 0
        )
        self._matrix = arb_mat(self.size, self.size, matrix.ravel().tolist()).mid()

    def solve(self, gradient: Array, excesses: Array, kind: Field) -> tuple[Array, Array]:
        if not self.size:
            return gradient, 0 * excesses
        check_time()
        right, springs = _column(gradient), _column(excesses) * self._stiffness
        if self._rows is not None:
            right += self._rows.transpose() * springs
        try:
            step = self._matrix.solve(-right.mid(), algorithm="approx").mid()
        except ZeroDivisionError:
            raise Lost from None
        if self._rows is not None:
            springs += self._rows * step * self._stiffness
        return array(step.entries()), array(springs.mid().entries())


def _column(values: Array) -> arb_mat:
    return arb_mat(len(values), 1, values.tolist())
