"""Newton's method on the optimality conditions, with a guess at the active set.

A tied row is an equation, and a variable that one of its own rows ties is held and leaves the
system. Before each step the guess is put right: a row that has crossed its kink is tied, and one
whose slope has left its range is let go. The residuals may have any precision, while one float
factorization serves for many steps.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    middles,
    repeated,
    rough,
    run_sums,
    shifted,
    sums,
    where,
)
from ..arithmetic.deadline import check_time
from ..program.form import COST, Form
from ..proof.curvature import Factor, Part
from . import kinks
from .iterate import Iterate, curvature_of, tangents_of
from .scales import NOTHING, Scales, logs
from .systems import FloatSystem, LongSystem, Lost, joined

#: A kink that shares a variable with another leaves it this share of its range, so both have room.
_MARGIN = 2.0**-16
#: A change of the active set needs so many bits less than the accuracy, or noise would drive it.
SPARE = 10
DEBUG = False


class Frozen(NamedTuple):
    """What makes the system regular: the variables that stay, and the equations that count."""

    parked: Any
    rows: list[Any]
    constraints: Any


class Newton:
    """Attributes:
    accuracy: Roughly how many bits of the iterate are right.
    """

    def __init__(self, form: Form, scales: Scales, iterate: Iterate, accuracy: float = 0.0) -> None:
        self.form, self.scales, self.it = form, scales, iterate
        self.accuracy, self.is_long = accuracy, False
        self.frozen: Frozen | None = None
        self.system: Any = None
        self._shape, self._descends = b"", False
        self._known: dict[int, tuple[Array, Array]] = {}
        self.kinked = [k for k, block in enumerate(form.blocks) if block.formula.has_kink]
        # A ball takes what the intervals leave, and a wall has the last word on where a variable is.
        lone = (k for k in self.kinked if form.blocks[k].rows.is_lone)
        self.lone = sorted(
            lone,
            key=lambda k: (
                kinks.is_ball(form.blocks[k].formula),
                form.blocks[k].formula.is_constraint,
            ),
        )
        self.held = np.zeros(form.size, dtype=bool)
        self._forces = {k: scales.forces(k) for k in self.kinked}

    def freeze(self, frozen: Frozen | None) -> None:
        self.frozen, self.system = frozen, None

    def settle(self, kind: Field, bits: int, most_changes: int = 40) -> None:
        """Until about so many bits are right, with the same active set twice. Or raise `Lost`."""
        self.it, least = self.it.converted(kind), SPARE - bits
        self._noise = max(least, SPARE - self.accuracy) if self.accuracy else least
        # The first slopes are mere guesses, and no reason to let a variable go.
        self._limit = self._noise if self.accuracy else -NOTHING
        sizes: list[float] = []
        self._lengths: list[float] = []
        seen: list[bytes] = []
        has_changed = self._look()
        while True:
            check_time()
            has_changed, residual = self._linearize(has_changed)
            if has_changed:
                self.freeze(None)
                sizes = []
                seen.append(
                    b"".join(
                        x.tobytes()
                        for x in (self.it.binding, *(self.it.sides[k] for k in self.kinked))
                    )
                )
                if len(seen) > (200 if self._descends else most_changes) or seen.count(seen[-1]) > (
                    9 if self._descends else 2
                ):
                    raise Lost
            elif residual < -bits - 2 and self.system is not None and self._limit == least:
                break
            sizes.append(self._step())
            if DEBUG:
                print(
                    "   step",
                    kind.name,
                    self.is_long,
                    has_changed,
                    round(residual),
                    round(sizes[-1]),
                    int(self.it.binding.sum()),
                    [int((self.it.sides[k] == 0).sum()) for k in self.kinked],
                    [self.it.sides[k] for k in self.kinked if self.form.size < 20],
                )
            # What a step leaves is smaller than the step, unless that is all noise.
            if (
                sizes[-1] > 8
                and (self.equations or self.limits.any())
                and most_changes <= 20
                and self.form.size > 30
            ):
                raise Lost
            is_done = not has_changed and self._is_done(sizes, bits)
            self._noise = self._limit = (
                least if is_done else max(least, min(sizes[-1], self._noise))
            )
            has_changed = self._look()
            if is_done and not has_changed:
                break
            if len(sizes) > 12 and self._is_curved and -12 < self._lengths[-12] < self._lengths[-1] + 0.5 and sizes[-1] < -12:
                raise Lost
            if self._has_stalled(sizes, bits):
                if kind is Field.FLOATS and residual < -24:
                    bits = min(bits, int(-max(sizes[-1], residual + 10)))
                    break
                if self.is_long or kind is not Field.BALLS or sizes[-1] > -10:
                    raise Lost
                self.is_long, self.system, sizes = True, None, []
            elif self._staleness > (NOTHING if self.is_long else -32):
                self.system = None
        self.accuracy = max(bits, 24)
        if self.clash() > -20:
            raise Lost

    def clash(self) -> float:
        """The log₂ of how far any tied row or binding constraint is from zero."""
        scales = self.scales
        sizes = [
            (logs(self.rows[k]) - scales.rows[k])[self.tied(k)].max(initial=NOTHING)
            for k in self.kinked
        ]
        if self.it.binding.any():
            sizes.append((logs(self.excesses) - scales.functions)[self.it.binding].max())
        return max(sizes, default=NOTHING)

    def _is_done(self, sizes: list[float], bits: int) -> bool:
        """Whether the next step would be too small to matter, so that it need not be worked out."""
        if self.it.kind is Field.FLOATS:
            return False
        if len(sizes) > 1:
            gain = min(sizes[-2] - sizes[-1], 40)
        else:
            # Floats were as accurate as their factorization is.
            gain = min(-sizes[-1] - 6, 40, -self._staleness - 2) if self.accuracy > 40 else 0
        return sizes[-1] - gain < -bits

    def _has_stalled(self, sizes: list[float], bits: int) -> bool:
        """Far from the solution, steps may stay long for a while. Near it they must shrink quickly."""
        if sizes[-1] > -20:
            return (
                len(sizes) > 8 and sizes[-1] > sizes[-9] - 1 and (sizes[-1] < -8 or len(sizes) > 30)
            )
        if self.it.kind is Field.FLOATS:
            return len(sizes) > 1 and sizes[-1] > sizes[-2] - 0.3
        return len(sizes) > 3 and sizes[-1] > sizes[-4] - (
            1 if self.is_long else 6 if self.it.kind is Field.DOUBLES else 6 + bits / 30
        )

    def cost(self) -> Array:
        """In an array of one."""
        blocks = enumerate(self.form.blocks)
        heights = (None if b.formula.is_constraint else b.formula.h(self._at(k)) for k, b in blocks)
        return middles(self.form.totals(heights, self.it.kind)[:1])

    def linearize(self) -> None:
        self._linearize(self._look())

    def pressures(self, is_gross: bool) -> Any:
        """For each variable, the log₂ of the gradient that its own kinks cannot take; or of all."""
        self._noise, self._limit = -40, -NOTHING
        self.linearize()
        sizes = logs(self._gross if is_gross else self._net) + self.scales.variables
        return sizes - self.scales.functions[COST]

    # The active set.

    def acts(self, k: int) -> Any:
        """For each row of block k: whether its owner has any force."""
        return self.it.binding[self.form.blocks[k].owners] | (self.form.blocks[k].owners == COST)

    def _positive(self) -> Array:
        """The multipliers, with a trace of force for each that is zero as far as can be told."""
        it, sizes = self.it, self.scales.functions
        least = shifted(it.kind.full(len(sizes), 1), sizes[COST] - sizes + int(self._noise) - 4)
        return where(it.multipliers > least, it.multipliers, least)

    def tied(self, k: int) -> Any:
        return (self.it.sides[k] == 0) & self.acts(k)

    def _at(self, k: int) -> Array:
        block, (point, m) = self.form.blocks[k], self._known.get(k, (None, None))
        if point is not self.it.point:
            self._known[k] = _, m = (
                self.it.point,
                middles(block.rows.at(self.it.point[block.variables])),
            )
        return m

    def is_zero(self, k: int, m: Array, noise: float) -> Any:
        """A held variable is exactly where it is, so its own rows have no error but their level's."""
        sizes = self.scales.rows[k]
        if k in self.lone:
            sizes = np.where(
                self.held[self.scales.reaches[k].targets], self.scales.levels[k], sizes
            )
        return ~kinks.by_runs(
            (logs(m) > NOTHING) & (logs(m) - sizes > noise), self.form.blocks[k].formula.length
        )

    def _tie_rows(self) -> bool:
        """Tie the rows that have crossed their kinks, and let go of slopes that are out of range."""
        it, has_changed = self.it, False
        for k in self.kinked:
            formula, m = self.form.blocks[k].formula, self.rows[k]
            sides, y, is_zero = it.sides[k], it.slopes[k], self.is_zero(k, m, self._noise)
            is_ball, acts = kinks.is_ball(formula), self.acts(k)
            own = np.ones(len(sides), dtype=int) if is_ball else kinks.signs(m)
            has_crossed = (
                np.repeat(run_sums(y * m, formula.length) < 0, formula.length)
                if is_ball
                else own != sides
            )
            new = np.where(
                acts,
                np.where(
                    (has_crossed & ~is_zero) | (self._descends & self.is_zero(k, m, NOTHING)),
                    0,
                    sides,
                ),
                np.where(is_zero, 0, own),
            )
            if not self.form.blocks[k].rows.is_lone:
                beyond = middles(y - kinks.projected(formula, y))
                shares = (
                    logs(self._positive()) + self.scales.functions - self.scales.functions[COST]
                )[self.form.blocks[k].owners]
                is_out = kinks.by_runs(
                    logs(beyond) + shares - self._forces[k] > self._noise, formula.length
                )
                y = where(shares > self._noise, y, y - beyond)
                new = np.where(
                    (sides == 0) & is_out & acts, 1 if is_ball else kinks.signs(beyond), new
                )
            has_changed |= bool((new != sides)[acts].any())
            if True:
                it.sides[k], it.slopes[k] = new, kinks.at_ends(formula, y, new)
        return has_changed

    def _hold(self) -> bool:
        """Put each variable that a row of its own ties exactly there. Returns whether any moved."""
        it, point = self.it, self.it.point
        self.held, has_moved = np.zeros(self.form.size, dtype=bool), False
        for k in self.lone:
            rows, index = self.form.blocks[k].rows, np.flatnonzero(self.tied(k))
            variables, first = (
                np.unique(self.scales.reaches[k].targets[index], return_index=True)
                if rows.count != rows.width
                else (self.scales.reaches[k].targets[index], slice(None))
            )
            self.held[variables], index = True, index[first]
            if not (is_off := logs(self.rows[k][index]) > NOTHING).any():
                continue
            index, variables = index[is_off], variables[is_off]
            has_moved |= bool(
                (logs(self.rows[k][index]) - self.scales.rows[k][index] > self._noise).any()
            )
            values = middles(
                it.kind.of(rows.levels[index]) / it.kind.of(rows.entries.values[index])
            )
            order = np.argsort(variables)
            placed = sums(values[order], variables[order], self.form.size)
            point = where(np.isin(np.arange(self.form.size), variables), placed, point)
            it.point = point
            for other in self.lone:
                self.rows[other] = self._at(other)
        for k in (
            self.lone
            if len(self.lone) > 1
            or any(
                self.form.blocks[k].rows.count != self.form.blocks[k].rows.width for k in self.lone
            )
            else ()
        ):
            formula, m = self.form.blocks[k].formula, self.rows[k]
            own = np.ones(len(m), dtype=int) if kinks.is_ball(formula) else kinks.signs(m)
            is_elsewhere = (it.sides[k] == 0) & ~self.is_zero(k, m, self._noise)
            if (
                formula.is_constraint
                and (is_elsewhere & ~np.isin(own, [p.side for p in formula.pieces])).any()
            ):
                raise Lost
            it.sides[k] = np.where(is_elsewhere, own, it.sides[k])
            it.slopes[k] = kinks.at_ends(formula, it.slopes[k], it.sides[k])
        return has_moved

    def _absorb(self, gradient: Array) -> tuple[Array, bool]:
        """Give each held variable's gradient to the rows that hold it, and let go where they cannot."""
        it, kind, size = self.it, self.it.kind, self.form.size
        is_shared, shares = len(self.lone) > 1, {}
        for k in self.lone:
            if (tied := self.tied(k)).any():
                block, targets = self.form.blocks[k], self.scales.reaches[k].targets
                factors = (
                    block.weights(kind)
                    * kind.of(block.rows.entries.values)
                    * self._positive()[block.owners]
                )
                factors = where(tied, factors, 0)
                squares = (
                    sums(factors * factors, targets, size)[targets]
                    if block.rows.count != block.rows.width
                    else factors * factors
                )
                shares[k] = factors, factors / where(tied, squares, kind.number(1)), targets, tied
                if is_shared and kinks.is_ball(block.formula):
                    gradient = gradient - sums(it.slopes[k] * factors, targets, size)
                    it.slopes[k] = where(~tied, it.slopes[k], 0)
        sizes = np.full(size, NOTHING)
        for margin in (_MARGIN, 0.0) if is_shared else (0.0,):
            for k, (factors, inverse, targets, tied) in shares.items():
                y = kinks.projected(
                    self.form.blocks[k].formula,
                    middles(it.slopes[k] - gradient[targets] * inverse),
                    margin,
                )
                y = where(tied, y, it.slopes[k])
                gradient = middles(gradient + sums((y - it.slopes[k]) * factors, targets, size))
                it.slopes[k] = y
            sizes = np.where(
                self.held,
                logs(gradient) + self.scales.variables - self.scales.functions[COST],
                NOTHING,
            )
            if not (sizes > self._noise).any():
                break
        if not (is_loose := sizes > self._limit).any():
            return gradient, False

        # Letting all go at once could free more variables than the data can determine.
        most = max(8, size - int(self.held.sum()))
        is_loose &= sizes >= np.sort(sizes[is_loose])[-most:][0]
        self.held = np.zeros(size, dtype=bool)
        for k, (factors, _, targets, tied) in shares.items():
            formula = self.form.blocks[k].formula
            going = kinks.by_runs(tied & is_loose[targets], formula.length)
            own = 1 if kinks.is_ball(formula) else kinks.signs(-gradient[targets] * factors)
            it.sides[k] = np.where(going, own, it.sides[k])
            self.held[targets[tied & ~going]] = True
        return gradient, True

    def _look(self) -> bool:
        """At the rows with kinks and at the constraints. Returns whether the active set changed."""
        form, it = self.form, self.it
        self.rows = {k: self._at(k) for k in self.kinked}
        has_changed, before = self._tie_rows(), it.point
        has_changed |= self._hold()
        for k, block in enumerate(form.blocks):
            if (
                (it.point is not before and k not in self.lone)
                if k in self.rows
                else not block.is_in_cost
            ):
                self.rows[k] = self._at(k)
        self.slopes = [self._slopes(k) if k in self.rows else None for k in range(len(form.blocks))]
        return (form.is_constraint.any() and self._bind()) or has_changed

    def _linearize(self, has_changed: bool) -> tuple[bool, float]:
        """Returns whether the active set has changed, and the log₂ of the largest residual."""
        form, it, scales, kind = self.form, self.it, self.scales, self.it.kind
        for k in set(range(len(form.blocks))) - set(self.rows):
            self.rows[k] = self._at(k)
            self.slopes[k] = self._slopes(k)
        forces = [
            own * block.weights(kind) * (1 if block.is_in_cost else it.multipliers[block.owners])
            if not (block.is_in_cost and block.factors is None and block.scale == 1)
            else own
            for block, own in zip(form.blocks, self.slopes, strict=True)
        ]
        self._gross = gradient = middles(form.gradient(forces, kind))
        if self.held.any():
            gradient, has_let_go = self._absorb(gradient)
            has_changed |= has_let_go
            self.slopes = [
                own if y is None else y for own, y in zip(self.slopes, it.slopes, strict=True)
            ]

        self._net = gradient
        frozen = None if has_changed else self.frozen
        self.free = ~self.held & ~frozen.parked if frozen else ~self.held
        index = np.flatnonzero(self.free)
        self._gradient = shifted(gradient[index], scales.variables[index] - scales.functions[COST])
        self.equations = {}
        for k in self.kinked:
            block = form.blocks[k]
            if (
                k not in self.lone
                and (tied := self.tied(k) & frozen.rows[k] if frozen else self.tied(k)).any()
            ):
                self.equations[k] = np.flatnonzero(
                    tied & block.rows.have(self.free[block.variables])
                )
        self.limits = it.binding & (frozen.constraints if frozen else True)
        excesses = [
            self.rows[k][own] / scales.reaches[k].of_rows(kind)[own]
            for k, own in self.equations.items()
            if len(own)
        ]
        if self.limits.any():
            excesses.append(shifted(self.excesses, -scales.functions)[np.flatnonzero(self.limits)])
        self._excesses = middles(joined(excesses, kind))
        shape = b"".join(x.tobytes() for x in (self.free, self.limits, *self.equations.values()))
        if shape != self._shape:
            self.system, self._shape = None, shape
        self._residual = max(
            logs(each).max(initial=NOTHING) for each in (self._gradient, self._excesses)
        )
        return has_changed, self._residual

    def _slopes(self, k: int) -> Array:
        formula, m, it = self.form.blocks[k].formula, self.rows[k], self.it
        if not formula.has_kink:
            return formula.slope(m)
        if kinks.is_ball(formula):
            is_off = (it.sides[k] != 0) & ~self.is_zero(k, m, self._noise)
            kept = where(it.sides[k] == 0, it.slopes[k], kinks.projected(formula, it.slopes[k]))
            it.slopes[k] = middles(
                where(is_off, formula.slope(where(is_off, m, it.kind.number(1))), kept)
            )
        return it.slopes[k]

    def _bind(self) -> bool:
        it, form, sizes = self.it, self.form, self.scales.functions
        heights = [
            None
            if block.is_in_cost
            else run_sums(self.slopes[k] * self.rows[k], block.formula.length)
            if block.formula.has_kink
            else block.formula.h(self.rows[k])
            for k, block in enumerate(form.blocks)
        ]
        self.excesses = middles(form.totals(heights, it.kind))
        is_over = (
            form.is_constraint & (self.excesses > 0) & (logs(self.excesses) - sizes > self._noise)
        )
        is_pulling = (it.multipliers < 0) & (
            logs(it.multipliers) + sizes - sizes[COST] > self._noise
        )
        binding = (it.binding | is_over) & ~is_pulling
        has_changed, it.binding = bool((binding != it.binding).any()), binding
        it.multipliers = where(binding | ~np.arange(form.functions).astype(bool), it.multipliers, 0)
        return has_changed

    # The step.

    def _bend(self, k: int, kind: Field) -> tuple[Array, Array | None] | None:
        formula, m = self.form.blocks[k].formula, kind.of(self.rows[k])
        if not kinks.is_ball(formula):
            return formula.curvature(m)
        # A run that has just been let go is still at zero, and may move just along its slopes.
        least = shifted(kind.full(len(m), 1), self.scales.rows[k] - 20)
        lengths = where(
            self.is_zero(k, self.rows[k], self._noise),
            least,
            repeated(formula.h(m), formula.length),
        )
        return where(self.it.sides[k] != 0, 1 / lengths, 0), kind.of(self.it.slopes[k])

    def jacobian(self, equations: dict[int, Any], limits: Any, kind: Field) -> Factor | None:
        parts, count = [], 0
        for k, index in equations.items():
            if len(index):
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

    @property
    def rough_kind(self) -> Field:
        return Field.FLOATS if self.scales.is_tame and not self.is_long else self.it.kind

    def _factorize(self) -> None:
        kind, blocks = self.rough_kind, self.form.blocks
        self._bends = [self._bend(k, kind) for k in range(len(blocks))]
        multipliers = abs(kind.of(self.it.multipliers))
        curvature = curvature_of(self.scales, self._bends, multipliers, self.free)
        jacobian = self.jacobian(self.equations, self.limits, kind)
        self.system = (LongSystem if self.is_long else FloatSystem)(
            curvature,
            jacobian,
            self.frozen is not None,
            *([] if self.is_long else [self._residual]),
        )
        #: The log₂ of how far the iterate has moved since, if that changes the matrix.
        self._staleness = NOTHING
        self._is_curved = any(
            bend is not None
            and not (block.is_in_cost and block.formula.softness and not block.formula.pieces)
            for block, bend in zip(blocks, self._bends, strict=True)
        ) or any(b.formula.hessian is not None and not b.is_in_cost for b in blocks)

    def _step(self) -> float:
        """Returns the log₂ of its size."""
        it, scales, kind, index = self.it, self.scales, self.it.kind, np.flatnonzero(self.free)
        if self.system is None:
            self._factorize()
        step, forces = self.system.solve(self._gradient, self._excesses, kind)
        size = max(
            (logs(step) + self.system.diagonal / 2).max(initial=NOTHING),
            logs(forces).max(initial=NOTHING) - 8,
        )
        if size > 10**8:
            raise Lost
        # Where the curvature fades away, steps stay long while the cost hardly changes.
        self._lengths.append(logs(step).max(initial=NOTHING))
        size = size if kind is Field.FLOATS else max(size, self._lengths[-1] - 20)
        step = sums(shifted(step, scales.variables[index]), index, self.form.size)
        self._descends = (
            kind is Field.FLOATS and not len(forces) and not self.form.is_constraint.any()
        )
        self._descends &= all(k in self.lone for k in self.kinked)
        if self._descends:
            it.point = self._descent(step, size)
        else:
            share = self._share(step) if size > -12 else 1.0
            step, forces = (step * share, forces * share) if share < 1 else (step, forces)
            it.point = middles(it.point + step)
        forces = shifted(forces, int(scales.functions[COST]))
        first = len(forces) - int(self.limits.sum())
        if self.limits.any():
            changes = sums(forces[first:], np.flatnonzero(self.limits), self.form.functions)
            it.multipliers = middles(it.multipliers + shifted(changes, -scales.functions))
        first = 0
        for k, own in self.equations.items():
            block = self.form.blocks[k]
            if len(own):
                owners = self._positive()[block.owners[own]]
                units = (scales.reaches[k].of_rows(kind) * block.weights(kind))[own] * owners
                it.slopes[k] = middles(
                    it.slopes[k] + sums(forces[first : first + len(own)] / units, own, block.count)
                )
                first += len(own)
        if self._is_curved or self.system.is_damped:
            self._staleness = max(self._staleness, size)
        return max(size, -1e6)

    def _descent(self, step: Array, size: float) -> Array:
        """With just kinks of single variables: a point of less cost, where each stops at its kink."""
        start, before = self.it.point, None
        for share in 0.5 ** np.arange(30):
            point, has_stopped = start + share * step, False
            for k in self.lone:
                block, sides = self.form.blocks[k], self.it.sides[k]
                m, length = block.rows.at(point[block.variables]), block.formula.length
                along = run_sums(m * (self.it.slopes[k] if length > 1 else sides), length)
                if len(index := np.flatnonzero(np.repeat(along < 0, length) & (sides != 0))):
                    zeros = rough(block.rows.levels[index]) / rough(
                        block.rows.entries.values[index]
                    )
                    point[self.scales.reaches[k].targets[index]], has_stopped = zeros, True
            if size < -22 or not (has_stopped or (self._is_curved and size > -10)):
                break
            before = self.cost()[0] if before is None else before
            self.it.point = point
            if self.cost()[0] <= before + 2.0 ** (self.scales.functions[COST] - 48):
                break
            self.it.point = start
        return point

    def _share(self, step: Array) -> float:
        """Of the step: as much as leaves the smooth atoms' slopes within twice their linear model."""
        kind, rates = self.rough_kind, {}
        for k, (block, bend) in enumerate(zip(self.form.blocks, self._bends, strict=True)):
            if bend is not None and not block.formula.degree:
                weights = block.weights(kind) * abs(kind.of(self.it.multipliers))[block.owners]
                rates[k] = block.rows.times(kind.of(step[block.variables])), weights, bend[0]
        expected, share = sum((rate * rate * w * d).sum() for rate, w, d in rates.values()), 1.0
        while rates and share > 2.0**-60:
            found = sum(
                (
                    (
                        self.form.blocks[k].formula.slope(kind.of(self.rows[k]) + rate * share)
                        - kind.of(self.slopes[k])
                    )
                    * rate
                    * w
                ).sum()
                for k, (rate, w, _) in rates.items()
            )
            if found <= 2 * expected * share or not expected > 0:
                break
            share /= 2
        return share
