"""The optimality conditions of any form, as equations for Newton's method.

A tied row is an equation, and a held variable leaves the system. The residuals may have any
precision, while one float factorization serves for many steps. Sizes are logarithms to base 2.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from flint import ctx

from ..arithmetic import doubles
from ..arithmetic.balls import Array, Field, middles, repeated, rough, shifted, sums, where
from ..arithmetic.precision import precision
from ..program.form import COST
from ..proof.curvature import MANY
from ..proof.reach import Factor, Part
from . import edges, jumps, kinks, newton, pivots, steps
from .active_set import ActiveSet
from .iterate import Iterate, curvature_of, tangents_of
from .long_system import LongSystem
from .scales import HUGE, NOTHING, SMALL, Scales, is_large, logs
from .systems import FloatSystem, Lost

#: A change of the active set needs so many bits less than the accuracy, or noise would drive it.
SPARE = 10


class Frozen(NamedTuple):
    """What makes the system regular: the variables that stay, and the equations that count."""

    parked: Any
    rows: dict[int, Any]
    constraints: Any


class KKT(ActiveSet, newton.Equations):
    """With `is_long`, the system is solved at the working precision and not in floats.

    Attributes:
        accuracy: Roughly how many bits of the iterate are right. Zero says that it is a guess.
        free, equations, limits: The variables, each block's rows and the constraints in the system.
    """

    def __init__(
        self, scales: Scales, iterate: Iterate, accuracy: float = 0.0, is_long: bool = False
    ) -> None:
        super().__init__(scales, iterate)
        self.accuracy, self.is_long = accuracy, is_long
        self.frozen: Frozen | None = None
        self.system: Any = None
        #: Whether steps in floats end where the cost is least, and so tie one row at a time.
        self.walks = False
        #: The log₂ of the last step's length, in the variables' units.
        self.length = NOTHING
        #: Whether the system seems regular, but so barely that its shift makes the steps crawl.
        self._is_shift_in_way = self._is_blocked = False
        self._shape, self._is_small = b"", self.form.size <= 30 and not is_large(self.form)
        #: With just kinks of single variables, the cost can be made to fall at every step.
        self._is_separable = (
            len(self.lone) == len(self.kinked) or kinks.are_separate(self.form)
        ) and not (self.form.is_constraint.any() or scales.stiff)

    def freeze(self, frozen: Frozen | None) -> None:
        self.frozen, self.system = frozen, None

    def settle(self, kind: Field, bits: int, most_changes: int = 200) -> None:
        """Until about so many bits are right, with the same active set twice. Or raise `Lost`."""
        self.it, self._bits = self.it.converted(kind), bits
        self.noise = max(SPARE - bits, SPARE - self.accuracy) if self.accuracy else SPARE - bits
        self._descends = self._is_separable and kind is Field.FLOATS
        # The first slopes of tied rows are mere guesses, and no reason to let a variable go.
        self._may_let_go = bool(self.accuracy) or self._descends
        self._flat_steps, self._is_stale = 0, False
        if self._descends:
            progress = newton.Progress(kind, bits)
        else:
            progress = newton.Progress(kind, bits, most_changes=most_changes, most_repeats=2)
        newton.solve(self, progress, self.look())
        self.accuracy = max(self._bits, 24)
        if not self._descends and self.clash() > -20:
            raise Lost

    def are_met(self) -> bool:
        is_quiet = self.system is not None and self.noise == SPARE - self._bits
        return is_quiet and self._residual < -self._bits - 2

    def step(self, is_crawling: bool) -> newton.Step:
        # Along a flat direction, the system's shift makes long steps of mere noise.
        is_noise = self._residual < -self._bits - 10 and not self._has_changed
        size, self.length, self._has_pivoted = self._move(is_crawling and not is_noise)
        # Where the curvature fades away, steps stay long while the cost hardly changes.
        size = max(size, -1e6, NOTHING if self.it.kind is Field.FLOATS else self.length - 20)
        # With more free variables than the data determine, a path is quicker than descent.
        self._flat_steps += self._descends and self.system.is_damped and self.form.size > MANY // 4
        # A small form can afford to let a wild guess find its way.
        may_stray = self._descends or self.walks or self.accuracy or self._is_small
        if self._flat_steps > 25 or (size > 8 and not may_stray):
            raise Lost
        is_settled = not self._has_changed or (self._descends and self._may_let_go)
        # Floats were as accurate as their matrix is. Over many variables, they do not show that.
        was_accurate = self.accuracy > 40 and self.system.size <= MANY
        return newton.Step(
            size,
            self.length,
            is_whole=is_settled and not self._has_pivoted,
            is_last=is_noise and self.system.is_flat and not self._has_pivoted,
            gain=-self._staleness - 2 if was_accurate else 0,
        )

    def review(self, step: newton.Step, is_done: bool) -> bool:
        least = SPARE - self._bits
        self.noise = least if is_done else max(least, min(step.size, self.noise))
        if self._has_pivoted and not self.is_long:
            self.noise = max(self.noise, step.length - 30)
        has_changed = self.look(self._descends) or self._has_pivoted
        # Variables that are let go while others still block the way would soon come back.
        self._may_let_go = not ((self._descends or self.walks) and has_changed and self._is_blocked)
        # On many rows, a near matrix serves once more, as that step is not the last anyway.
        is_near = -17 < step.size == self._staleness < -12 and self._descends
        self._is_stale = self._staleness > (-self._bits / 3 if self.is_long else -32)
        self._is_stale &= not (is_near and is_large(self.form))
        return has_changed

    def recover(self, step: newton.Step) -> bool:
        """Floats settle for the bits that they have. Balls go on with a long system."""
        kind = self.it.kind
        if kind is Field.FLOATS and (self._residual < -24 or jumps.depth_of(self) >= jumps.FLOOR):
            self._bits = min(self._bits, int(-max(step.size, self._residual + 10)))
            return False
        is_near = step.size < -10 or (self.accuracy and self._residual < -16)
        if self.is_long or kind is not Field.BALLS or not is_near:
            raise Lost
        self.is_long, self.system = True, None
        return True

    @property
    def has_clash(self) -> bool:
        """Whether the tied rows miss zero by more than the iterate's accuracy explains."""
        with precision(3 * int(self.accuracy) + 128):
            return int(self.clash()) >= 2 * SPARE - self.accuracy

    def gradient(self) -> Array:
        """Of the Lagrangian, after a `look`."""
        it, forces = self.it, list[Any]()
        for k, block in enumerate(self.form.blocks):
            if self.form.gram_of(block, it.kind):
                forces.append(None)
                continue
            self.slopes[k] = own = self.slopes_of(k) if self.slopes[k] is None else self.slopes[k]
            own = block.weighted(own)
            forces.append(own if block.is_in_cost else own * it.multipliers[block.owners])
        return middles(self.form.gradient(forces, it.kind, sharp=~self.held, point=it.point))

    def linearize(self, has_changed: bool) -> bool:
        it, scales, gradient = self.it, self.scales, self.gradient()
        if self.held.any():
            gradient, sizes = self.absorb(gradient)
            has_changed |= self._may_let_go and self.let_go(gradient, sizes)
        if has_changed:
            self.freeze(None)

        self._has_changed, frozen = has_changed, self.frozen
        self.free = ~self.held & ~frozen.parked if frozen else ~self.held
        self.limits = it.binding & frozen.constraints if frozen else it.binding
        self.limits = self.limits & (not self.fixes_multipliers)
        self.equations, excesses = {}, []
        for k in (k for k in self.kinked if k not in self.lone):
            block, tied = (
                self.form.blocks[k],
                self.tied(k) & frozen.rows[k] if frozen else self.tied(k),
            )
            if tied.any() and len(
                index := np.flatnonzero(tied & block.rows.have(self.free[block.variables]))
            ):
                self.equations[k] = index
                excesses.append(self.rows(k)[index] / scales.reaches[k].of_rows(it.kind)[index])
        if self.limits.any():
            excesses.append(shifted(self.excesses, -scales.functions)[np.flatnonzero(self.limits)])
        index = np.flatnonzero(self.free)
        self._right = (
            shifted(gradient[index], scales.variables[index] - scales.functions[COST]),
            middles(_joined(excesses, it.kind)),
        )
        self._residual = max(logs(each).max(initial=NOTHING) for each in self._right)
        shape = b"".join(x.tobytes() for x in (self.free, self.limits, *self.equations.values()))
        if shape != self._shape or self._is_stale:
            self.system, self._shape = None, shape
        return has_changed

    @property
    def rough_kind(self) -> Field:
        """That of the system's numbers."""
        return Field.FLOATS if self.scales.is_tame and not self.is_long else self.it.kind

    def _bend(self, k: int, kind: Field) -> tuple[Array, Array | None] | None:
        block = self.form.blocks[k]
        if (formula := block.formula).is_square:
            return kind.full(block.count, 2), None
        m = kind.of(self.rows(k))
        if k in self.scales.stiff:
            return where(self.it.sides[k] == 0, kind.full(len(m), 1 / formula.softness), 0), None
        if not kinks.is_ball(formula):
            return formula.curvature(m)
        # A run that has just been let go is still at zero, and may move just along its slopes.
        least = shifted(kind.full(len(m), 1), self.scales.rows[k] - 20)
        if edges.is_rounded(formula):
            m = where(
                self.is_zero(k, self.noise), least * formula.ray(kind.of(self.it.slopes[k])), m
            )
            d, q = formula.curvature(where(self.it.sides[k] != 0, m, kind.number(1)))  # type: ignore[misc]
            return where(self.it.sides[k] != 0, d, 0), q
        lengths = where(self.is_zero(k, self.noise), least, repeated(formula.h(m), formula.length))
        return where(self.it.sides[k] != 0, 1 / lengths, 0), kind.of(self.it.slopes[k])

    def jacobian(self, equations: dict[int, Any], limits: Any) -> Factor | None:
        parts, count, kind = [], 0, self.rough_kind
        for k, index in equations.items():
            targets = np.zeros(self.form.blocks[k].count, dtype=int)
            targets[index] = count + np.arange(len(index))
            parts.append(
                Part(
                    self.scales.reaches[k],
                    sums(kind.full(len(index), 1), index, len(targets)),
                    targets,
                )
            )
            count += len(index)
        if limits.any():
            parts += tangents_of(
                self.scales, self.slopes, limits, kind.full(self.form.functions, 1), count
            )
        return Factor(parts, count + int(limits.sum())) if parts else None

    def _factorize(self) -> None:
        kind, blocks = self.rough_kind, self.form.blocks
        self._bends = [self._bend(k, kind) for k in range(len(blocks))]
        curvature = curvature_of(
            self.scales, self._bends, abs(kind.of(self.it.multipliers)), self.free
        )
        is_regular = self.frozen is not None or self._is_shift_in_way
        given = curvature, self.jacobian(self.equations, self.limits), is_regular
        self.system = LongSystem(*given) if self.is_long else FloatSystem(*given, self._residual)
        if self.frozen is not None and self.system.is_flat and not self.is_long:
            # Exact ranks call it regular, but floats cannot see that.
            self.system = FloatSystem(*given[:2], False)
        #: How far the iterate has moved since, if that changes the matrix.
        self._staleness = NOTHING
        self.is_curved = any(
            (bend is not None or block.formula.hessian is not None)
            and not (block.is_in_cost and block.formula.degree == 2 and not block.formula.pieces)
            for block, bend in zip(blocks, self._bends, strict=True)
        )

    def _move(self, is_crawling: bool) -> tuple[float, float, bool]:
        """Returns the step's size by the curvature, its length, and whether it ended at a kink."""
        it, scales, index = self.it, self.scales, np.flatnonzero(self.free)
        if self.system is None:
            self._factorize()
        step, forces = self.system.solve(*self._right, it.kind)
        lengths = logs(step)
        fall = -(rough(step) * rough(self._right[0])).sum() * 2.0 ** scales.functions[COST]
        size = max(
            (lengths + self.system.diagonal / 2).max(initial=NOTHING),
            logs(forces).max(initial=NOTHING) - 8,
        )
        if size > HUGE / 4:
            raise Lost
        step = sums(shifted(step, scales.variables[index]), index, self.form.size)
        step, change = jumps.inside_step(self, self._bends, step)
        size = max(size, change)
        if change > NOTHING and jumps.depth_of(self) > 600:
            self.is_long = True  # Floats cannot hold such a curvature.
        pivot = self._pivot(step, size, fall, is_crawling)
        if self._descends:
            self._descend(step, size)
            self._apply(forces)
        elif pivot is not None:
            step = step * pivot
            if it.kind is Field.FLOATS and not self.system.is_flat:
                self._apply(forces * pivot)
            it.point, lengths = middles(it.point + step), logs(step) - scales.variables
        else:
            share = (
                steps.safe_share(self, self._bends, step, self.rough_kind) if size > -12 else 1.0
            )
            it.point = middles(it.point + (step if share == 1 else step * share))
            self._apply(forces if share == 1 else forces * share)
        if self.is_curved or self.system.is_damped:
            self._staleness = max(self._staleness, size)
        return size, lengths.max(initial=NOTHING), pivot is not None

    def _descend(self, step: Array, size: float) -> None:
        """Go to a point of less cost, with each variable stopped at any kink of its own."""
        start, index, most = self.it.point, step.nonzero()[0], None
        is_safe = size < -22 or logs(self._right[1]).max(initial=NOTHING) >= -30
        is_bent = self.is_curved and size > -10

        def placed(values: Array) -> Array:
            (point := start.copy())[index] = values
            return point

        def is_lower(values: Array, has_stopped: bool) -> bool:
            nonlocal most
            is_sure = is_safe or not (has_stopped or is_bent)
            if most is None and not is_sure:
                most = self.cost()[0] + 2.0 ** (self.scales.functions[COST] - 48)
            self.it.point = placed(values)
            return is_sure or self.cost()[0] <= most

        is_whole = SMALL // 2 < len(index) == self.system.size
        solve = self.system.inverse(np.exp2(self.scales.variables[index])) if is_whole else None
        share = steps.descend(
            start[index], step[index], lambda x: self.stopped(placed(x))[index], is_lower, solve
        )
        self._is_blocked = share is None or share < 0.5

    def _pivot(self, step: Array, size: float, fall: float, is_crawling: bool) -> Any:
        """The share of the step at which it meets a kink or a limit, if it should end there."""
        it, pivot, is_flat = self.it, None, is_crawling and self.system.is_flat
        if it.kind is not Field.FLOATS and self.accuracy and (is_flat or size > -16):
            # Once a guess has settled, what is left are near ties. Those are met one at a time.
            bits = ctx.prec // 4 if self.is_long else 26
            pivot = pivots.first_stop(self, step, fall, is_flat, bits)
        elif it.kind is Field.FLOATS and self.walks and size > -40 and not it.binding.any():
            most = steps.safe_share(self, self._bends, step, it.kind) if self.is_curved else 1.0
            pivot = pivots.best_share(self, step, fall, most)
            self._is_blocked = pivot is not None
        is_nearly_dependent = is_crawling and self.system.is_dependent and self._residual > -36
        if (is_flat if self.is_long else is_nearly_dependent) and pivot is None:
            self._is_shift_in_way, self._staleness = True, 0.0
        return pivot

    def flat_variables(self, preferred: Any) -> Any:
        """Free variables without which the system would seem regular, in floats."""
        found = np.zeros(self.form.size, dtype=bool)
        if self.rough_kind is Field.FLOATS and 0 < self.free.sum() <= MANY:
            self._factorize()
            spare = self.system.spare_columns(preferred[self.free])
            found[np.flatnonzero(self.free)[spare]] = True
        return found

    def inward(self, sides: dict[int, Any] | None = None) -> Array:
        """A step that lowers each constraint by its size, and moves tied rows just to `sides`."""
        kind, index = self.it.kind, np.flatnonzero(self.free)
        rows = [-sides[k][own] if sides else 0 * own for k, own in self.equations.items()]
        excesses = kind.of(np.concatenate([*rows, np.ones(self.limits.sum())]))
        step = self.system.solve(kind.full(len(index)), excesses, kind)[0]
        return sums(shifted(step, self.scales.variables[index]), index, self.form.size)

    def _apply(self, forces: Array) -> None:
        it, scales, first = self.it, self.scales, len(forces) - int(self.limits.sum())
        forces = shifted(forces, int(scales.functions[COST])) if len(forces) else forces
        if self.limits.any():
            changes = sums(forces[first:], np.flatnonzero(self.limits), self.form.functions)
            it.multipliers = middles(it.multipliers + shifted(changes, -scales.functions))
        first = 0
        for k, index in self.equations.items():
            units = scales.reaches[k].of_rows(it.kind)[index] * self.weights(k)[index]
            changes = sums(forces[first : first + len(index)] / units, index, len(it.slopes[k]))
            it.slopes[k], first = middles(it.slopes[k] + changes), first + len(index)


def _joined(parts: list[Array], kind: Field) -> Array:
    """One after the other."""
    if kind is Field.DOUBLES and parts:
        return doubles.joined(parts)
    return np.concatenate(parts) if parts else kind.full(0)
