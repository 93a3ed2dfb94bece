"""Estimate, from an answer, the multiples of some penalties for which it is stationary.

At a minimizer 0 ∈ ∂f + Σₖ cₖ·∂rₖ + the normals of the active constraints. Off the kinks and the
normals that is linear in c. Where they leave no equation, as at a vertex of a linear program, a
whole range of c fits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import null_space, orth, pinv
from scipy.optimize import linprog

from ...arithmetic.real import closest
from ...arithmetic.rounding import Floats
from ...program.program import Program
from ..evaluation import ball_at
from ..linearization import Linearization, at_limits, normals

#: Up to this many free variables, a misfit is measured by the Newton step that it causes.
_MOST_NEWTON = 300
_MOST_ENTRIES = 20_000_000


class Estimate(NamedTuple):
    multiples: tuple[float, ...]
    #: The share of the misfit at the asked multiples that these leave.
    residual: float
    #: The least and the greatest multiple, where one penalty has a range of them.
    range: tuple[float, float] | None = None


class Stationarity:
    """The conditions at one point, where whatever is within `reach` of a kink or limit is on it."""

    def __init__(self, program: Program, point: Floats, units: Floats, reach: Floats) -> None:
        self._movable, self._active = ~at_limits(program, point, reach), list[Linearization]()
        self._tolerance = max(float((reach / units).max()), 1e-7)
        for condition in program.conditions:
            piece = Linearization(condition.function, point, units, reach)
            value, margin = float(ball_at(condition.function, point)), piece.sizes @ (reach / units)
            limits = [closest(x) for x in (condition.lower, condition.upper) if x is not None]
            if any(abs(value - limit) <= margin for limit in limits):
                self._active.append(piece)

    def face(self, *pieces: Linearization) -> tuple[int, ...]:
        """Counts that stay the same if a wider reach puts nothing more on a kink or a limit."""
        every = [*pieces, *self._active]
        held = sum(piece.rows.shape[0] + int(np.count_nonzero(piece.kinks)) for piece in every)
        return len(pieces), len(self._active), int(self._movable.sum()), held

    def estimate(
        self, known: Linearization, unknown: Sequence[Linearization], asked: Sequence[float]
    ) -> Estimate | None:
        """None if the point says nothing about the multiples."""
        pieces = [known, *unknown, *self._active]
        free = np.flatnonzero(self._movable & (sum(piece.kinks for piece in pieces) == 0))
        slopes = np.column_stack([piece.gradient[free] for piece in (known, *unknown)])
        count = sum(piece.rows.shape[0] + 1 for piece in pieces)
        if not np.isfinite(slopes).all() or count * len(free) > _MOST_ENTRIES:
            return None
        held = normals(pieces, [piece.gradient for piece in self._active], free)
        held = held[held.any(axis=1)]
        held /= np.abs(held).max(axis=1, keepdims=True, initial=0.0)
        basis = orth(held.T) if held.size else np.zeros((len(free), 0))
        across = slopes - basis @ (basis.T @ slopes)
        lengths = np.abs(slopes[:, 1:]).max(axis=0, initial=0.0)
        if not lengths.all():
            return None
        if np.linalg.matrix_rank(across[:, 1:] / lengths, 1e-9) < len(unknown):
            return self._range(known, unknown[0]) if len(unknown) == 1 else None
        found = _least_squares(across, asked)
        if len(free) <= _MOST_NEWTON:
            # A small error in the answer can be a large one in the gradient, and drown the signal.
            tangent = null_space(held) if held.size else np.eye(len(free))
            roots = [piece.root(free) @ tangent for piece in (known, *unknown)]
            for _ in range(3):
                weights = np.sqrt(np.maximum([1.0, *found.multiples], 0.0))
                root = np.vstack([w * each for w, each in zip(weights, roots, strict=True)])
                if not (root.any() and np.isfinite(root).all()):
                    break
                inverse = pinv(root)
                found = _least_squares(inverse @ (inverse.T @ (tangent.T @ slopes)), asked)
        return found

    def _range(self, known: Linearization, penalty: Linearization) -> Estimate | None:
        """By two linear programs, in c and the multipliers of the rows at a kink or a limit."""
        size = known.sizes.sum() / penalty.sizes.sum()  # So that c is near 1.
        scale = sparse.diags_array(1 / (known.sizes + size * penalty.sizes + 1e-300))
        others = [sparse.vstack([piece.rows, [piece.gradient]]) for piece in self._active]
        rows = sparse.vstack([size * penalty.rows, known.rows, *others])
        own, ours, count = penalty.rows.shape[0], known.rows.shape[0], rows.shape[0]
        kept = np.flatnonzero(self._movable & (sum(p.kinks for p in self._active) == 0))
        blocks, limits = [], []
        for side in (1, -1):
            first = size * (side * penalty.gradient - penalty.kinks)
            blocks.append((scale @ sparse.hstack([first[:, None], side * rows.T])).tocsr()[kept])
            limits.append((scale @ (known.kinks - side * known.gradient))[kept] + self._tolerance)
            blocks.append(sparse.hstack([-np.ones((own, 1)), side * sparse.eye_array(own, count)]))
            limits.append(np.zeros(own))
        bounds = [(0, None), *[(None, None)] * own, *[(-1, 1)] * ours]
        bounds += [(None, None)] * (count - own - ours)
        ends = []
        for side in (1, -1):
            cost = side * np.eye(1, count + 1)[0]
            found = linprog(cost, sparse.vstack(blocks), np.concatenate(limits), bounds=bounds)
            if found.status != 0 and (side == 1 or found.status != 3):
                return Estimate((math.nan,), math.inf)
            ends.append(size * found.x[0] if found.status == 0 else math.inf)
        low, high = ends
        return Estimate((2 * low if math.isinf(high) else (low + high) / 2,), 0.0, (low, high))


def _least_squares(slopes: Floats, asked: Sequence[float]) -> Estimate:
    """The c that brings slopes·(1, c) nearest to zero."""
    if not np.isfinite(slopes).all():
        return Estimate(tuple(asked), math.inf)
    lengths = np.abs(slopes[:, 1:]).max(axis=0) + 1e-300
    multiples = np.linalg.lstsq(slopes[:, 1:] / lengths, -slopes[:, 0])[0] / lengths
    after, before = (np.hypot.reduce(np.abs(slopes @ [1.0, *c])) for c in (multiples, asked))
    return Estimate(tuple(multiples.tolist()), after / before if before else math.inf)
