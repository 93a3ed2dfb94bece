"""From a settled iterate to a stage: what is tight, a basis of that, and what is held or parked."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg

from ..arithmetic import vectors
from ..arithmetic.balls import Array, Field, middles, shifted, sums, where
from ..arithmetic.matrix import dense
from ..arithmetic.rank import Rows, Span
from ..arithmetic.rounding import Integers
from ..program.form import COST
from ..proof.certificate import BALANCED, BASIS, FREE, HELD, LOOSE, PARKED, TIGHT, Goal, Stage
from ..proof.curvature import MANY
from ..proof.neighbourhood import Neighbourhood
from ..proof.null_directions import FixedRows
from ..proof.reach import places_of
from . import kinks
from .kkt import SPARE, Frozen
from .scales import NOTHING, is_large, logs
from .ties import Ties

#: `Doubles` hold so many right bits.
SHORT_BITS = 78
#: Columns are chosen in floats, up to so many multiplications.
_MOST_WORK = 1e9


class Draft:
    """`balanced` variables are claimed to be zero by cancellation."""

    def __init__(
        self, ties: Ties, goal: Goal, balanced: Any = None, is_careful: bool = False
    ) -> None:
        self.ties, self.kkt, self.goal = ties, ties.kkt, goal
        self.roles = np.where(ties.held, HELD, FREE)
        if balanced is not None:
            self.roles[balanced] = BALANCED
        system = self.kkt.system
        self.is_careful = is_careful
        self.diagonal = sums(system.diagonal, np.flatnonzero(self.kkt.free), len(self.roles))
        self._provable = sums(system.provable, np.flatnonzero(self.kkt.free), len(self.roles))
        self.basis = {k: np.zeros(len(tight), dtype=bool) for k, tight in ties.tight.items()}
        self.curved = ties.constraints.copy()
        self.is_regular = not (
            system.is_flat
            or system.is_dependent
            or is_careful
            or self.kkt.frozen
            or ties.keeps_all_free
        )
        has_parked = self.kkt.frozen is not None and self.kkt.frozen.parked.any()
        if (system.is_flat or is_careful or has_parked) and not ties.keeps_all_free:
            self._park()
        self._choose_basis()

    def frozen(self) -> Frozen:
        return Frozen(self.roles == PARKED, self.basis, self.curved)

    @property
    def lacks_equalities(self) -> bool:
        """Those whose levels are balls are independent, even if floats cannot see that."""
        blocks = ((self.kkt.form.blocks[k], basis) for k, basis in self.basis.items())
        return any(
            b.formula.is_equality
            and (~basis & ~b.rows.has_rational_level & (not b.rows.is_lone)).any()
            for b, basis in blocks
        )

    def _park(self) -> None:
        kind = self.kkt.it.kind
        if kind is Field.FLOATS:
            kind = Field.DOUBLES if is_large(self.kkt.form) else Field.BALLS
        near = Neighbourhood(self.kkt.form, self.stage(kind))
        fixed = FixedRows(near, self.ties.constraints | near.is_cost, self.roles == FREE)
        if len(index := np.flatnonzero(fixed.columns)):
            self.roles[np.delete(index, _pivots(fixed.stacks, len(index)))] = PARKED

    def _choose_basis(self) -> None:
        kkt, form, is_free = self.kkt, self.kkt.form, self.roles == FREE
        rows = {}
        for k, tight in self.ties.tight.items():
            block = form.blocks[k]
            if tight.any() and len(
                index := np.flatnonzero(tight & block.rows.have(is_free[block.variables]))
            ):
                rows[k] = index
        rooms = np.concatenate(
            [np.zeros(0), *(self.ties.rooms[k][index] for k, index in rows.items())]
        )
        count, size = len(rooms), int(is_free.sum())
        is_plain = self.is_regular and (rooms > NOTHING).all() and (self.curved == kkt.limits).all()
        chosen, curved = np.arange(count), np.flatnonzero(self.curved)
        if not (is_plain and (self.roles != BALANCED).all()) and count + len(curved):
            matrix = None
            if size <= 3 * MANY:
                matrix = dense(kkt.jacobian(rows, self.curved).in_floats(places_of(is_free))[0])  # type: ignore[union-attr]
                matrix = matrix * np.exp2(np.clip(-self.diagonal[is_free] / 2, -100, 100))
                lengths = np.linalg.norm(matrix, axis=1)
                matrix /= np.where(lengths > 0, lengths, 1)[:, None]
            chosen = self._independent(rows, rooms, None if matrix is None else matrix[:count])
            if matrix is not None and len(curved):
                self.curved[curved] = self._leave_span(
                    matrix[chosen], matrix[count:], self.ties.has_force[curved]
                )
        is_chosen, first = np.isin(np.arange(count), chosen), 0
        for k, index in rows.items():
            self.basis[k][index] = is_chosen[first : first + len(index)]
            first += len(index)

    def _independent(self, rows: dict[int, Integers], rooms: Any, matrix: Any) -> Integers:
        """Of the rows, one after the other. Those with more room come first."""
        is_free, ranks = self.roles == FREE, np.where(rooms > NOTHING, 1, 2)
        if matrix is not None and matrix.size:
            weights = np.exp2(np.maximum(rooms - rooms.max(), np.where(rooms > NOTHING, -10, -20)))
            triangle, order = linalg.qr((matrix * weights[:, None]).T, mode="r", pivoting=True)
            sizes = np.abs(triangle.diagonal()) / weights[order[: min(matrix.shape)]]
            best = order[: int(np.cumprod(sizes > 2.0**-24).sum())]
            # Rows that floats cannot tell from dependent ones are better magnified, if they clash.
            if len(best) == min(matrix.shape) or not (self.is_careful or self.kkt.is_long):
                return best
            ranks[best] = np.where(rooms[best] > NOTHING, 0, 2)
        stacks, numbers, first = [], [], 0
        for k, index in rows.items():
            for rank in range(3):
                if len(own := np.flatnonzero(ranks[first : first + len(index)] == rank)):
                    block = self.kkt.form.blocks[k]
                    stacks.append(
                        (
                            rank,
                            Rows(block.rows.take(index[own]), places_of(is_free)[block.variables]),
                        )
                    )
                    numbers.append(first + own)
            first += len(index)
        order = sorted(range(len(stacks)), key=lambda i: stacks[i][0])
        basis = Span([stacks[i][1] for i in order], int(is_free.sum())).basis
        return np.concatenate(
            [np.zeros(0, int), *(numbers[i][own] for i, own in zip(order, basis, strict=True))]
        )

    def _leave_span(self, basis: Any, tangents: Any, has_force: Any) -> Any:
        """Which constraints' gradients are independent of the rows and of each other."""
        span = np.linalg.qr(basis.T)[0] if basis.size else np.zeros((tangents.shape[1], 0))
        found = np.zeros(len(tangents), dtype=bool)
        for i in np.argsort(~has_force, kind="stable").tolist():
            rest = tangents[i] - span @ (tangents[i] @ span)
            least = 0 if self.is_careful and self.kkt.is_long else 2.0**-36
            if span.shape[1] < span.shape[0] and (length := np.linalg.norm(rest)) > least:
                span, found[i] = np.column_stack([span, rest / length]), True
        return found

    def stage(self, kind: Field) -> Stage:
        kkt, ties, scales = self.kkt, self.ties, self.kkt.scales
        it, form = kkt.it.converted(kind), kkt.form
        slopes, states = (
            list(it.slopes),
            [np.full(b.count, LOOSE) if b.formula.has_kink else None for b in form.blocks],
        )
        for k, tight in ties.tight.items():
            formula, y = form.blocks[k].formula, it.slopes[k]
            if kinks.is_ball(formula):
                # Rounding may have left slopes on the edge of their ball just outside it.
                y, noise = kinks.projected(formula, y), SPARE - int(kkt.accuracy)
                room: Array = formula.room(y)
                inside = middles(y - shifted(y, noise))
                y = where(np.repeat(room >= 0, formula.length), y, inside)
            else:
                y = kinks.projected(formula, y)
                is_weak = tight & (ties.rooms[k] == NOTHING) & ties.has_force[form.blocks[k].owners]
                if not formula.pieces:
                    # An equality among balanced variables must have no force at all.
                    y = where(logs(y) - scales.forces(k) > 2 * SPARE - kkt.accuracy, y, 0)
                elif is_weak.any():
                    sides = kinks.nearest_sides(formula, y)
                    y = kinks.at_ends(formula, y, np.where(is_weak, sides, 0))
            slopes[k], states[k] = y, np.where(self.basis[k], BASIS, np.where(tight, TIGHT, LOOSE))
        # What is parked after floats must suit the stages that will follow them.
        outer = int(0.55 * max(kkt.accuracy, SHORT_BITS))
        radii = scales.variables - np.rint(self._provable / 2).astype(int) - outer
        return Stage(
            self.goal,
            kind,
            int(kkt.accuracy) + 64,
            self._on_kinks(it.point, kind),
            self.roles,
            radii,
            int(scales.functions[COST]) - 2 * outer,
            slopes,
            states,
            where(ties.has_force, it.multipliers, 0),
            np.where(self.curved, BASIS, np.where(ties.constraints, TIGHT, LOOSE)),
        )

    def _on_kinks(self, point: Array, kind: Field) -> Array:
        """With each held variable exactly at its kink, which its own kind may not hold."""
        kkt = self.kkt
        point = where(self.roles != BALANCED, point, 0)
        for k in kkt.lone:
            rows, targets = kkt.form.blocks[k].rows, kkt.scales.reaches[k].targets
            if kind is not Field.DOUBLES and len(
                index := np.flatnonzero(
                    (self.ties.rooms[k] > NOTHING) & vectors.are_non_zero(rows.levels)
                )
            ):
                point[targets[index]] = vectors.objects(rows.levels[index]) / vectors.objects(
                    rows.entries.values[index]
                )
        return point

    def zeros(self) -> Any:
        """The free variables that cannot be told from zero."""
        sizes = logs(self.kkt.it.point) - self.kkt.scales.variables + self.diagonal / 2
        return (self.roles == FREE) & (sizes < 2 * SPARE - self.kkt.accuracy)

    def untied(self) -> Any:
        """The variables that are in no tight row but their own."""
        found = np.ones(len(self.roles), dtype=bool)
        for k, tight in self.ties.tight.items():
            block = self.kkt.form.blocks[k]
            if tight.any() and not block.rows.is_lone:
                found[block.variables] &= ~block.rows.take(
                    np.flatnonzero(tight)
                ).matrix.has_entries[:-1]
        return found


def _pivots(stacks: list[Rows], size: int) -> Any:
    """A basis of the columns, which is well conditioned if floats can find one."""
    count = sum(each.affine.count for each in stacks)
    if not 0 < min(count, size) ** 2 * max(count, size) <= _MOST_WORK:
        return Span(stacks, size).pivots
    matrix, first = np.zeros((count, size)), 0
    exponents = np.full(size, -(10**6))
    for affine, places, _ in stacks:
        np.maximum.at(exponents, places[places >= 0], affine.matrix.exponents[:-1][places >= 0])
    for affine, places, _ in stacks:
        kept = np.flatnonzero(places >= 0)
        shifts = affine.matrix.exponents[kept] - exponents[places[kept]]
        part = np.ldexp(dense(affine.scaled_columns(kept)), shifts)
        matrix[first : first + affine.count, places[kept]] = part
        first += affine.count
    lengths = np.linalg.norm(matrix, axis=1)
    matrix /= np.where(lengths > 0, lengths, 1)[:, None]
    triangle, order = linalg.qr(matrix, mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    if sizes.min() > 2.0**-24:
        return order[: len(sizes)]
    span = Span(stacks, size)
    return order[: span.rank] if (sizes[: span.rank] > 2.0**-36).all() else span.pivots
