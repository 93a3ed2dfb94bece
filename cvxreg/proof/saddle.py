"""Enclose the zero of a face's equations from bounds on curvature, with arrays and no inverse.

The equations F(y) = 0 are the Lagrangian's gradient in the free variables and the multipliers of
the tight conditions. Their Jacobian is J = [H Bᵀ; B 0]. If ‖J(y)⁻¹‖₂ ≤ M throughout a sphere of
radius r about c, and M·‖F(c)‖₂ < r, then F has a zero within M·‖F(c)‖₂ of c: follow the curve on
which F(y) = (1 − t)·F(c) (Hadamard; Ortega and Rheinboldt, Iterative Solution of Nonlinear
Equations in Several Variables, §5.3).

Each curved condition's multiplier is positive there. So that zero is a strict minimizer of one
convex problem, whose gradients B are independent, and every enclosure is of the same zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.deadline import check_time
from ..arithmetic.float_bounds import Intervals, inflate, norm_above
from ..arithmetic.precision import precision
from ..arithmetic.real import GUARD_BITS, Number, Real, Undecided, ball_of
from ..arithmetic.rounding import (
    ZERO,
    Floats,
    Integers,
    ball_power_of_two,
    ball_powers,
    exponent,
    float_above,
)
from ..program.atom import Rows
from ..program.function import Term
from ..program.program import Program
from ..program.smooth import QUICK_BITS, Distance, Expansion
from ..program.table import Table
from .curvature import Curvature, inverse_norm
from .hints import Refuted, RegularFace
from .rational import RationalZero, short_fractions
from .root import Root

#: A step is cut to so many bits below its largest entry, so that the centre stays exact.
_STEP_BITS = 60
#: With more unknowns, exact elimination would not end. Ties then stay undecided.
_TOO_MANY = 600
#: No step and no scale goes further than so many bits, or the integers would not fit in memory.
MOST_BITS = 100_000
#: A question that is still open at this accuracy is likely to be a tie.
TIE_BITS = 250


@dataclass(eq=False)
class _Enclosure:
    """The zero is within `radius` of the centre, in the 2-norm of the scaled unknowns."""

    bits: int
    #: Each variable and multiplier at the centre, in the program's units.
    values: Any
    radius: arb
    near: Intervals
    #: The atoms, about an earlier centre. Each variable's way from there, in units of 2^unit.
    expansions: dict[Rows, Expansion]
    move: Intervals
    unit: int
    known: dict[Any, Any] = field(default_factory=dict)


class Saddle(Root):
    """The arrays have an entry for each variable, for the cost, and for each condition.

    The cost's entry is its multiplier, 1. An entry is integer·2^power, and scaled by 2^-exponent.
    """

    def __init__(
        self, program: Program, face: RegularFace, equations: Callable[[], list[Number]]
    ) -> None:
        count = program.size
        super().__init__(
            program.terms.values(),
            [face.held.get(j) for j in range(count)],
            [None if side else ZERO for side in face.row_sides.tolist()],
        )
        self._program, self._face, self._equations = program, face, equations
        self._exponents = np.insert(face.exponents.astype(int), count, 0)
        self.is_unknown = np.concatenate([np.ones(count, bool), [False], face.row_sides != 0])
        self.is_unknown[list(face.held)] = False
        self._unknowns = np.flatnonzero(self.is_unknown)
        self._free, self._tight = np.split(self._unknowns, [self.is_unknown[:count].sum()])
        self._variables = {rows: np.array(t.variables, int) for rows, t in self.terms.items()}

        self._integers, self._powers = (
            np.zeros(len(self.is_unknown), object),
            self._exponents.copy(),
        )
        for j, value in [*face.held.items(), (count, ZERO + 1)]:
            if isinstance(value, Real) or value.q & (value.q - 1):
                raise Refuted("a limit is not a sum of powers of two")
            self._integers[j], self._powers[j] = int(value.p), 1 - value.q.bit_length()
        self._bits, self._accuracy, self._inverse_norm = 0, 0, np.inf
        self._rational: RationalZero | None = None
        self._guessed_at = 0
        with precision(128), np.errstate(all="ignore"):
            known = np.flatnonzero(~self.is_unknown)
            balls = self._integers[known] * ball_powers((self._powers - self._exponents)[known])
            self._near = Intervals.of(balls).sums(known, len(self.is_unknown))
            self._advance(*_cut(np.insert(face.guess, count, 0)[self._unknowns], 0))

    def equations(self) -> Sequence[Number]:
        return self._equations()

    def simplify(self, number: Real, effort: int) -> Number:
        if self._rational is not None:
            return self._rational.at(number)
        return number if self.size > _TOO_MANY else super().simplify(number, effort)

    def is_rational(self, bits: int) -> bool:
        """True if the zero is found among short fractions at this accuracy.

        A zero within the enclosure is this zero, since its multipliers have the same signs.
        """
        is_polynomial = all(term.atom.is_quadratic for term in self.terms.values())
        if self._rational is None and is_polynomial and bits > self._guessed_at:
            self._guessed_at = bits
            with precision(self._at(bits).bits + GUARD_BITS):
                balls = zip(
                    self.balls(bits, self._unknowns),
                    self._exponents[self._unknowns].tolist(),
                    strict=True,
                )
                guess = short_fractions(balls, bits)
            if guess is not None and (zero := RationalZero(self, guess)).solves_equations:
                self._rational, self.simplifies_slowly = zero, False
        return self._rational is not None

    # The centre, and the equations there.

    def _advance(self, step: Floats, unit: int) -> None:
        """Add step·2^unit to the scaled unknowns, exactly. The step's entries are integers."""
        if step.shape != self._unknowns.shape or not -MOST_BITS < unit < MOST_BITS:
            raise Refuted("a step has the wrong size")
        more = max(0, -unit - self._bits)
        self._bits, index = self._bits + more, self._unknowns
        added = step.astype(np.int64).astype(object) << (self._bits + unit)
        self._integers[index] = (self._integers[index] << more) + added
        self._powers[index] = self._exponents[index] - self._bits
        self._near += Intervals(self._padded(step), 0.0).shifted(unit)
        with precision(self._bits + 2 * GUARD_BITS):
            self._values = self._integers * ball_powers(self._powers)

    def _padded(self, values: Floats) -> Floats:
        padded = np.zeros(len(self.is_unknown))
        padded[self._unknowns] = values
        return padded

    def _aligned(self, index: Any, exponents: Any, most: int = 0) -> tuple[list[int], int]:
        """These entries times 2^exponents, as integers times one power, which is at most `most`."""
        powers = self._powers[index] + exponents
        least = int(powers.min(initial=most))
        if powers.max(initial=most) - least > MOST_BITS:
            raise Refuted("the scales are too far apart")
        return (self._integers[index] << (powers - least).astype(object)).tolist(), least

    def _expanded(self, term: Term, bits: int) -> Expansion:
        atom = term.atom
        v, least = self._aligned(self._variables[atom.data], atom.exponents, atom.offset)
        return atom.expand_at([*v, -(1 << atom.offset - least)], least, bits)

    def _add_float_rows(self, sums: Any, table: Table) -> None:
        """The values of those linear functions, and their slopes times their multipliers."""
        matrix, first = table.matrix, self._program.size + table.first_float_row
        rows, columns = slice(first, first + matrix.shape[0]), slice(matrix.shape[1])
        point, power = self._aligned(columns, matrix.exponents)
        totals, denominator = matrix.times(point)
        sums[rows] += np.array(totals, object) * (ball_power_of_two(power) / denominator)
        forces, power = self._aligned(rows, 0)
        totals, denominator = matrix.transposed_times(forces)
        scales = ball_powers(matrix.exponents + power, 1 / arb(denominator))
        sums[columns] += np.array(totals, object) * scales

    def _residual(self, expansions: dict[Rows, Expansion], bits: int) -> Any:
        """F at the centre, scaled."""
        count, values, face = self._program.size, self._values, self._face
        sums = np.full(len(values), arb(0))
        for weight, atom, _ in self._program.cost.terms:
            scales = ball_powers(atom.exponents, ball_of(weight, bits) * atom.factor)
            sums[self._variables[atom.data]] += scales * expansions[atom.data].gradient
        for part, table in enumerate(self._program.tables):
            if not len(table):
                continue
            end = len(table) if part else table.listed
            columns, rows = table.columns[:end], table.rows[:end] + count
            weights = table.balls(bits) if part else table.listed_balls(bits)
            if end < len(table):
                self._add_float_rows(sums, table)
            if part:  # |z| is side·z, and z² is z·z.
                weights = weights * (face.sides[columns] if part == 1 else values[columns])
            slopes, own = weights * 2 if part == 2 else weights.copy(), rows > count
            slopes[own] *= values[rows[own]]
            np.add.at(sums, columns, slopes)
            np.add.at(sums, rows[own], weights[own] * values[columns[own]])
        for i in (self._tight - count - 1).tolist():
            condition = self._program.conditions[i]
            limit = condition.upper if face.row_sides[i] > 0 else condition.lower
            if limit is None:
                raise Refuted(f"condition {i} has no such limit")
            sums[count + 1 + i] -= ball_of(limit, bits)
        return sums[self._unknowns] * ball_powers(self._exponents[self._unknowns] - face.unit)

    # The Jacobian.

    def _separable(self, box: Intervals) -> tuple[Intervals, Intervals]:
        """Without the atoms: the diagonal of H, and B. Both are on the free variables."""
        count, exponents, free = self._program.size, self._exponents, self._free
        diagonal, slopes = Intervals(*np.zeros((2, len(free)))), []
        places = np.cumsum(self.is_unknown) - 1
        for part, table in enumerate(self._program.tables):
            columns, rows = table.columns, table.rows + count
            moves = self.is_unknown[columns]
            own = moves & self.is_unknown[rows]
            if not (len(table) if part == 2 else own.any()):
                continue
            powers = exponents[columns] + exponents[rows] - self._face.unit
            weights = table.times(powers + (exponents[columns] + 1 if part == 2 else 0))
            if part == 2:
                if not box[rows[own]].are_positive.all():
                    raise Refuted("a curved condition's multiplier may not be positive")
                diagonal = (weights * box[rows])[moves].sums(places[columns[moves]], len(free))
            if own.any():
                sides = Intervals(self._face.sides[columns], 0.0)
                weights = (weights, weights * sides, weights * box[columns])[part][own]
                targets = (places[rows[own]] - len(free)) * len(free) + places[columns[own]]
                slopes.append(weights.sums(targets, len(self._tight) * len(free)))
        whole = sum(slopes[1:], slopes[0]) if slopes else None
        shape = len(self._tight), len(free)
        if whole is None:
            return diagonal, Intervals(np.zeros(shape), np.zeros(shape))
        return diagonal, Intervals(whole.middle.reshape(shape), whole.radius.reshape(shape))

    def _scales(self, rows: Rows) -> tuple[Integers, int]:
        """u = y·2^(these + that), in an atom's variables. None of these is positive."""
        powers = self._exponents[self._variables[rows]] + self.terms[rows].atom.exponents
        top = int(powers.max()) if len(powers) else 0
        return powers - top, top

    def _distance(self, expansion: Expansion, sizes: Floats, unit: arb) -> Distance:
        """Where no scaled variable is further from the atom's centre than sizes·unit."""
        (powers, top), index = (
            self._scales(expansion.atom.data),
            self._variables[expansion.atom.data],
        )
        sizes = inflate(np.ldexp(sizes[index], powers))
        return expansion.distance(sizes, unit * ball_power_of_two(top))

    def _curvatures(self, expansions: dict[Rows, Expansion], radius: arb) -> Iterable[Curvature]:
        places, sizes = np.cumsum(self.is_unknown) - 1, self.is_unknown * 1.0
        for weight, atom, _ in self._program.cost.terms:
            expansion, index = expansions[atom.data], self._variables[atom.data]
            (powers, top), moving = self._scales(atom.data), np.flatnonzero(self.is_unknown[index])
            factor = ball_of(weight, 64) * atom.factor * expansion.curvature
            factor = Intervals.of([factor * ball_power_of_two(2 * top - self._face.unit)])
            distance = self._distance(expansion, sizes, radius)
            yield Curvature(expansion, distance, factor, moving, places[index[moving]], powers)

    # Enclosures.

    def tighten(self, bits: int) -> None:
        """Take Newton steps until the radius is at most 2^-bits. Raises `Refuted` if they stall."""
        least, stalls = np.inf, 0
        while self._accuracy < bits:
            work = max(self._bits, _STEP_BITS) + 40
            with precision(work + GUARD_BITS), np.errstate(all="ignore"):
                size = self._step(work, bits)
            least, stalls = min(size, least), 0 if size < least - 4 else stalls + 1
            if stalls == 3 or (size < -bits - 20 and self._inverse_norm == np.inf):
                raise Refuted("Newton's steps do not converge, or the face is singular")

    def _step(self, work: int, bits: int) -> int:
        """One pass over the data. Returns about the logarithm of the step's length."""
        check_time()
        asked = QUICK_BITS if self._bits < QUICK_BITS + 10 else work
        expansions = {rows: self._expanded(term, asked) for rows, term in self.terms.items()}
        balls = self._residual(expansions, work)
        top = exponent((np.abs(balls).sum() + ball_power_of_two(-work)).abs_upper())
        residual = Intervals.of(balls * ball_power_of_two(-top))
        step, unit = _cut(self._face.step(residual.middle.copy()), top)  # It may overwrite that.
        before, size = self._near, unit + _STEP_BITS
        self._advance(step, unit)
        if size > 45 - bits:  # Floats cannot follow a step that far.
            return size

        # The Jacobian is bounded within `reach` of the old centre.
        reach = ball_power_of_two(max(size + 8 + len(step).bit_length() // 2, 1 - bits))
        box = before + Intervals(0.0, self.is_unknown * float_above(reach))
        diagonal, slopes = self._separable(box)
        curvatures = list(self._curvatures(expansions, reach))
        if not (self._is_linear and self._inverse_norm < np.inf):
            block = np.isin(self._free, self._face.block)
            self._inverse_norm = inverse_norm(curvatures, diagonal, slopes, block)

        # F at the new centre, by the mean value theorem, in the step's units.
        dx, dm = (Intervals(part, 0.0) for part in np.split(step, [len(self._free)]))
        change, sizes = diagonal * dx, np.abs(self._padded(step))
        for each in curvatures:
            distance = self._distance(each.expansion, sizes, ball_power_of_two(unit))
            change += each.times(dx.middle, distance)
        if len(self._tight):
            change = Intervals.joined([change + slopes.T @ dm.middle, slopes @ dx.middle])
        rest = norm_above((residual.shifted(top - unit) + change).sizes)
        radius = arb(rest) * arb(self._inverse_norm)
        if (radius + norm_above(step)) * ball_power_of_two(unit) < reach:
            move = Intervals(self._padded(step), self.is_unknown * float_above(radius))
            radius = (radius * ball_power_of_two(unit)).abs_upper()
            if (accuracy := -exponent(radius)) > self._accuracy:
                near = self._near + Intervals(0.0, self.is_unknown * float_above(radius))
                self._accuracy = accuracy
                self._found = _Enclosure(work, self._values, radius, near, expansions, move, unit)
        return size

    @cached_property
    def _is_linear(self) -> bool:
        is_curved = (self._program.tables[2].rows > 0).any()
        return not is_curved and all(term.atom.is_quadratic for term in self.terms.values())

    def _at(self, bits: int) -> _Enclosure:
        try:
            self.tighten(bits)
        except Refuted:
            raise Undecided from None
        return self._found

    @property
    def accuracy(self) -> int:
        return self._accuracy

    @property
    def near(self) -> Intervals:
        """Every entry, scaled."""
        return self._found.near

    def balls(self, bits: int, index: Any) -> Any:
        """For these entries, at the working precision."""
        found = self._at(bits)
        spreads = ball_powers(self._exponents[index], arb(0, found.radius))
        return found.values[index] + np.where(self.is_unknown[index], spreads, 0)

    def floats(self) -> Floats:
        """The nearest floats to the variables, or NaN where the enclosure does not decide."""
        found, count = self._found, self._program.size
        with precision(found.bits + GUARD_BITS), np.errstate(all="ignore"):
            guesses = found.values[:count].astype(float)
            errors = Intervals.of(found.values[:count] - guesses).sizes
            radii = np.ldexp(float_above(found.radius), self._exponents[:count])
            errors = inflate(errors + np.where(self.is_unknown[:count], radii, 0))
            # The gap towards zero is the smaller of the two gaps to a float's neighbours.
            gaps = np.abs(guesses - np.nextafter(guesses, 0))
            return np.where((errors < gaps / 2) & (np.abs(guesses) < 1e300), guesses, np.nan)

    def enclose(self, index: int, bits: int) -> arb:
        if bits > TIE_BITS:
            self.is_rational(bits)
        if self._rational is not None:
            return arb(self._rational.values[index])
        found = self._at(bits)
        if index < self.size:
            j = self._unknowns[index]
            return found.values[j] + arb(0, found.radius) * ball_power_of_two(self._exponents[j])
        rows, place = self.owner(index)
        expansion, atom = found.expansions[rows], self.terms[rows].atom
        with np.errstate(all="ignore"):
            if rows not in found.known:
                found.known[rows] = self._within(found, rows)
            distance = found.known[rows]
            spread = expansion.spread(distance)
            if place < atom.size:
                slope = expansion.gradient[place] + spread * float(expansion.norms[place])
                return slope * ball_power_of_two(atom.exponents[place]) * atom.factor
            powers, top = self._scales(rows)
            move = found.move[self._variables[rows]].shifted(powers)
        moves = map(arb, move.middle.tolist(), move.radius.tolist())
        linear = sum(map(arb.__mul__, expansion.gradient, moves), arb(0))
        linear *= ball_power_of_two(top + found.unit)
        return (expansion.value + linear + spread * distance.reach) * atom.factor

    def _within(self, found: _Enclosure, rows: Rows) -> Distance:
        unit = ball_power_of_two(found.unit)
        return self._distance(found.expansions[rows], found.move.sizes, unit)

    def all_gradients(self, rows: Rows) -> tuple[Floats, Floats, arb] | None:
        if rows not in self.terms or not self.terms[rows].atom.has_rows:
            return None
        with precision(128), np.errstate(all="ignore"):
            return self._found.expansions[rows].gradients_within(self._within(self._found, rows))


def _cut(step: Floats, unit: int) -> tuple[Floats, int]:
    """Integers and their unit, which are close to step·2^unit."""
    if not np.isfinite(step).all():
        raise Refuted("a step is not finite")
    top = int(np.frexp(np.abs(step).max(initial=0))[1])
    return np.rint(np.ldexp(step, _STEP_BITS - top)), unit + top - _STEP_BITS
