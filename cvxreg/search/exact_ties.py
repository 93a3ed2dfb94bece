"""A certificate for a tie-break from two exact minimizers, with no long way down the path.

One minimizer is inside the optimal set, and the other is the best by the tie-break. The
certificate's point is the second, nudged towards the first. That keeps it an exact minimizer with
the same null directions, and as close to the answer as rounding needs.
"""

from __future__ import annotations

from dataclasses import replace

from flint import fmpq

from ..arithmetic.balls import Array, array
from ..arithmetic.rounding import ONE, power_of_two
from ..proof.certificate import Certificate, Stage
from .central_path import CentralPath
from .equations import null_directions
from .exact_slopes import Duals

#: Bits to spare for the scales of the data, in each comparison of one small number with another.
_SPARE = 200


def nudged(
    path: CentralPath, inner: Certificate, best: Array, duals: Duals, radius: fmpq, power: float
) -> Certificate:
    """`inner` proves the first minimizer. `best` is the second, and `duals` are its tie-break's."""
    (first,), count = inner.stages, path.tie_break_count
    radius *= power_of_two(-_SPARE)
    tiny = radius * radius * power_of_two(-_SPARE)
    point = best + (array(inner.point) - best) * tiny
    first = replace(first, radius=first.radius * tiny)

    # A blend of the two sets of forces suits a weight so small that curvature absorbs the rest.
    before = [*first.multipliers, *[0] * count]
    multipliers = [a + (b - a) * tiny for a, b in zip(before, duals.multipliers, strict=True)]
    shares = [tiny] + [
        b * tiny / m if m else ONE for b, m in zip(duals.multipliers, multipliers, strict=True)
    ]
    functions = zip([path.cost, *path.constraints], shares, strict=False)
    of_block = [share for function, share in functions for _ in function.barriers]
    slopes = [
        new if old is None or new is None else (array(old) + (array(new) - old) * share).tolist()
        for old, new, share in zip(first.slopes, duals.slopes, of_block, strict=True)
    ]
    directions = null_directions(path, point, power, path.form.counted(count))
    last = Stage(radius, multipliers[-1] / 4, slopes, multipliers, directions)

    # A tie-break that no null direction concerns gets no weight, and the same stage again.
    idle = (replace(first, multipliers=before[: len(before) - count + k]) for k in range(count))
    return Certificate(point.tolist(), [*idle, last], inner.bits + 3 * tiny.height_bits())
