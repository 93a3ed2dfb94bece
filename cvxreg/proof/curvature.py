"""A bound on ‖J⁻¹‖₂ for J = [H Bᵀ; B 0], where H is the atoms' curvature plus a diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.definite import least_eigenvalue, least_eigenvalue_of_gram
from ..arithmetic.float_bounds import Intervals, inflate, norm_above
from ..arithmetic.memory import require_dense, require_matrices
from ..arithmetic.rounding import Floats, Integers, float_above
from ..program.smooth import Distance, Expansion


class Curvature(NamedTuple):
    """An atom's share of H within `distance` of its centre: factor·D·G·D, with D = 2^powers."""

    expansion: Expansion
    distance: Distance
    factor: Intervals
    #: Its columns that are unknowns, and the places of those in H.
    moving: Integers
    places: Integers
    powers: Integers

    def trace(self, chosen: Any) -> arb:
        """An upper bound, on the chosen places."""
        own = self.moving[chosen[self.places]]
        length = arb(norm_above(inflate(np.ldexp(self.expansion.norms[own], self.powers[own]))))
        return length * length * self.distance.growth * float(self.factor.sizes[0])

    def add_block(self, matrix: Intervals, chosen: Any) -> None:
        """To a matrix on the chosen places."""
        kept = chosen[self.places]
        own, targets = self.moving[kept], (np.cumsum(chosen) - 1)[self.places[kept]]
        if len(own):
            block = self.expansion.block(own, self.distance)
            block = block.shifted(np.add.outer(*[self.powers[own].astype(np.int32)] * 2))
            is_whole = np.array_equal(targets, np.arange(len(matrix.middle)))
            index = ... if is_whole else np.ix_(targets, targets)
            total = matrix[index] + block * self.factor
            matrix.middle[index], matrix.radius[index] = total.middle, total.radius

    def root(self, chosen: Any) -> Intervals:
        """Rows R on the chosen places, with RᵀR at most its share of H."""
        kept = chosen[self.places]
        own, targets = self.moving[kept], (np.cumsum(chosen) - 1)[self.places[kept]]
        factor = arb(self.factor.middle[0], self.factor.radius[0]) / self.distance.growth
        rows = self.expansion.root(own).shifted(self.powers[own]) * Intervals.of([factor.sqrt()])
        placed = Intervals(*np.zeros((2, len(rows.middle), chosen.sum())))
        placed.middle[:, targets], placed.radius[:, targets] = rows.middle, rows.radius
        return placed

    def times(self, step: Floats, distance: Distance) -> Intervals:
        """The change in its gradient over a step that stays within this distance."""
        move = np.zeros(len(self.powers))
        move[self.moving] = np.ldexp(step[self.places], self.powers[self.moving])
        change = self.expansion.change(move, distance).shifted(self.powers) * self.factor
        return change[self.moving].sums(self.places, len(step))


def inverse_norm(
    atoms: Sequence[Curvature], diagonal: Intervals, slopes: Intervals, block: Any
) -> float:
    """`slopes` is B, and the diagonal is known not to be negative. ∞ says nothing.

    Let A = H + BᵀB have eigenvalues in [μ, L], and B no singular value below σ. No eigenvalue of
    [A Bᵀ; B 0] is then smaller in size than μ and σ²/(L + σ) (Rusten and Winther, 1992, Lemma 2.1).
    That matrix is [I Bᵀ; 0 I]·J, and the first factor's norm is at most 1 + ‖B‖.
    """
    bound = _least_curvature(atoms, diagonal, slopes, block)
    if len(slopes.middle):
        norm, everywhere = arb(norm_above(slopes.sizes.ravel())), np.ones_like(block)
        greatest = norm * norm + float(diagonal.sizes.max(initial=0))
        greatest += sum(atom.trace(everywhere) for atom in atoms)
        square = arb(least_eigenvalue(slopes.T.gram()))
        bound = (1 + norm) * (bound + (greatest + square.sqrt()) / square)
    return float_above(bound)


def _least_curvature(
    atoms: Sequence[Curvature], diagonal: Intervals, slopes: Intervals, block: Any
) -> arb:
    """1/μ. A is formed on `block` alone, and the diagonal must hold up the rest, R.

    Let q = dᵀAd. With m the diagonal's least entry on R, ‖d_R‖ ≤ √(q/m). What remains of A without
    those entries is semidefinite, so it gives a seminorm. Let κ be its least eigenvalue on the
    block K, and N² its trace on R. By the triangle inequality, √κ·‖d_K‖ ≤ √q + N·‖d_R‖.
    """
    outside, coupling = arb(0), arb(0)
    if (rest := ~block).any():
        if not diagonal[rest].are_positive.all():
            return arb("inf")
        outside = 2 / arb(float((diagonal.middle - diagonal.radius)[rest].min()))  # 2: it rounds.
        coupling = arb(norm_above(slopes.sizes[:, rest].ravel())) ** 2
        coupling = (outside * (coupling + sum(atom.trace(rest) for atom in atoms))).sqrt()
    if not block.any():
        return outside
    require_matrices(int(block.sum()))
    matrix = Intervals(np.diag(diagonal.middle[block]), np.diag(diagonal.radius[block]))
    if len(slopes.middle):
        matrix += slopes[:, block].gram()
    for atom in atoms:
        atom.add_block(matrix, block)
    if not (least := least_eigenvalue(matrix)):
        require_dense((4 * sum(atom.expansion.atom.rows for atom in atoms), len(matrix.middle)))
        # Half of each diagonal entry's lower end is below it, however that rounds.
        roots = np.diag(np.sqrt(np.maximum(diagonal.middle - diagonal.radius, 0)[block] / 2))
        parts = [Intervals(roots, 0 * roots), slopes[:, block], *(a.root(block) for a in atoms)]
        least = least_eigenvalue_of_gram(Intervals.joined(parts))
    return outside + (1 + coupling) ** 2 / arb(least)
