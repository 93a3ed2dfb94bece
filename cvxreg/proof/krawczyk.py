"""Enclose the zero of a square system of equations, by a contraction argument.

Let F be the system, c a centre, R any matrix, and B a box of radius ρ about c. If
‖I − R·F′(x)‖∞ ≤ β < 1 on B and ‖R·F(c)‖∞ ≤ (1 − β)·ρ, then x ↦ x − R·F(x) maps B into itself and
contracts. So R and F′ are invertible, F has exactly one zero x* in B (Banach), and for any c′ in B

    x* = c′ − R·F(c′) + e,    ‖e‖∞ ≤ β·‖x* − c′‖∞ ≤ β·‖R·F(c′)‖∞ / (1 − β).

This is Krawczyk's test in a norm. R and β are found once; each later step reuses them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import arb, arb_mat

from ..arithmetic.deadline import check_time
from ..arithmetic.float_bounds import inflate, split_balls
from ..arithmetic.inverse import BallInverse, FloatInverse
from ..arithmetic.precision import precision
from ..arithmetic.real import (
    FIRST_BITS,
    GUARD_BITS,
    Number,
    Symbol,
    evaluate,
    from_terms,
    terms_of,
)
from ..arithmetic.rounding import Floats, ball_power_of_two, largest
from ..program.atom import Rows
from ..program.function import Term, collected
from ..program.smooth import Local
from .hints import Refuted, Unknown
from .root import Root


@dataclass(eq=False)
class _Atom:
    """A smooth atom in the system."""

    term: Term
    gradient: Sequence[Number]
    #: Pairs of one of its columns and the unknown that this is.
    moving: list[tuple[int, int]]
    #: For each equation that holds an entry of its gradient: that entry, and its coefficient.
    uses: dict[int, tuple[int, Number]] = field(default_factory=dict)
    local: Local = field(init=False)

    def of(self, values: Sequence[Any]) -> list[Any]:
        return [values[j] for j in self.term.variables]


class Krawczyk(Root):
    """Use `point`, `multipliers` and `tangents` to write the equations, and then call `solve`."""

    def __init__(
        self,
        terms: Iterable[Term],
        point: Sequence[Number | Unknown],
        multipliers: Sequence[Number | Unknown] = (),
    ) -> None:
        given = (
            [None if isinstance(x, Unknown) else x for x in entries]
            for entries in (point, multipliers)
        )
        super().__init__(terms, *given)
        self._unknowns = [x for x in (*point, *multipliers) if isinstance(x, Unknown)]
        self._moves = [isinstance(entry, Unknown) for entry in point]
        self._held = [entry for entry in point if not isinstance(entry, Unknown)]
        self._units = [ball_power_of_two(unknown.exponent) for unknown in self._unknowns]
        self._atoms: dict[Rows, _Atom] = {}
        self._owners: list[tuple[_Atom, int]] = []
        unknown_of = (np.cumsum(self._moves) - 1).tolist()
        for rows, term in self.terms.items():
            moving = [(k, unknown_of[j]) for k, j in enumerate(term.variables) if self._moves[j]]
            atom = self._atoms[rows] = _Atom(term, self.symbols[rows][0], moving)
            self._owners += [(atom, k) for k in range(len(term.variables) + 1)]

    def equations(self) -> Sequence[Number]:
        return self._equations

    def solve(self, equations: Sequence[Number], exponents: Sequence[int], bits: int) -> None:
        """Prove that the equations have one zero near the guesses, or raise `Refuted`."""
        if len(equations) != self.size:
            raise Refuted("the face's system is not square")
        self._equations = list(equations)
        # An equation a·y = 0, as at a group's apex, gives a zero that no ball could show.
        lone = (next(iter(terms)) for terms in map(terms_of, equations) if len(terms) == 1)
        self._zeros = {m[0].index for m in lone if len(m) == 1 and m[0].source is self}
        self._weights = [ball_power_of_two(e) for e in exponents]
        self._differentiate()
        self._centre = self._origin = [unknown.guess.mid() for unknown in self._unknowns]
        self._accuracy, self._margin = max(FIRST_BITS, bits // 2), 48
        self._least_work = work = bits + 48
        with precision(work + GUARD_BITS), np.errstate(all="ignore"):
            residual = self._residual(work)
            if not self.size:
                self._settle([], work)
            elif not self._contracts(FloatInverse, self._float_jacobian, residual, work, 2.0**-8):
                self._margin = bits
                if bits <= 53 or not self._contracts(
                    BallInverse, self._ball_jacobian, residual, work, 0.25
                ):
                    raise Refuted("Newton's map is not proved to contract")

    def _contracts(
        self, kind: Any, jacobian: Callable[..., Any], residual: list[arb], work: int, limit: float
    ) -> bool:
        matrix = jacobian(self._origin, work)
        self._inverse = kind(matrix)
        step = self._inverse.times(residual)
        # With β ≤ 1/4, this radius gives ‖R·F(c)‖ ≤ (1 − β)·ρ, with room for later centres.
        self._radius = (4 * largest(step) + ball_power_of_two(-work)).abs_upper()
        if not self._radius.is_finite():
            return False
        spread = arb(0, self._radius)
        box = [c + spread * unit for c, unit in zip(self._origin, self._units, strict=True)]
        self._beta = self._inverse.defect(matrix if self._is_linear else jacobian(box, work))
        if not self._beta < limit:
            return False
        self._settle(step, work)
        return True

    # The system and its derivative.

    def _differentiate(self) -> None:
        """Split F′ into polynomial entries, and multiples of the rows of the atoms' Hessians."""
        entries: list[tuple[Any, Number]] = []
        for i, equation in enumerate(self._equations):
            for monomial, factor in terms_of(equation).items():
                for place, symbol in enumerate(monomial):
                    if symbol.source is not self:
                        continue
                    rest = from_terms({monomial[:place] + monomial[place + 1 :]: factor})
                    if symbol.index < self.size:
                        entries.append(((i, symbol.index), rest))
                        continue
                    atom, k = self._owners[symbol.index - self.size]
                    if k == len(atom.term.variables):
                        entries += [((i, u), atom.gradient[m] * rest) for m, u in atom.moving]
                        continue
                    entry, coefficient = atom.uses.get(i, (k, None))
                    if entry != k:
                        raise Refuted("an equation may hold one entry of each gradient")
                    atom.uses[i] = k, rest if coefficient is None else coefficient + rest
        self._entries: Mapping[Any, Number] = collected(entries)
        coefficients = [c for atom in self._atoms.values() for _, c in atom.uses.values()]
        own = {
            symbol.index
            for number in (*self._entries.values(), *coefficients)
            for monomial in terms_of(number)
            for symbol in monomial
            if symbol.source is self
        }
        self._needs_tangents = max(own, default=0) >= self.size
        self._is_linear = not own and all(a.term.atom.is_quadratic for a in self._atoms.values())

    def _values(self, numbers: Any, own: Sequence[arb], bits: int) -> list[arb]:
        """The numbers, with `own` standing for our symbols."""

        def value_of(symbol: Symbol) -> arb:
            source = symbol.source
            return own[symbol.index] if source is self else source.enclose(symbol.index, bits)

        return [evaluate(number, value_of) for number in numbers]

    def _point_at(self, unknowns: Sequence[arb], bits: int) -> list[arb]:
        """The variables, with these balls for the unknowns, of which they come first."""
        held = iter(self._values(self._held, (), bits))
        moving = iter(unknowns)
        return [next(moving if moves else held) for moves in self._moves]

    def _with_tangents(self, unknowns: Sequence[arb], bits: int) -> list[arb]:
        """Balls for all our symbols, given balls for the unknowns."""
        balls, point = list(unknowns), self._point_at(unknowns, bits) if self._atoms else []
        for atom in self._atoms.values():
            value, gradient = atom.local.over(atom.of(point))
            factor = arb(atom.term.atom.factor)
            balls += [factor * each for each in (*atom.term.atom.scale(gradient), value)]
        return balls

    def _residual(self, bits: int) -> list[arb]:
        """F at the centre. This is the step that reads all the data."""
        point = self._point_at(self._centre, bits) if self._atoms else []
        for atom in self._atoms.values():
            atom.local = atom.term.atom.expand(atom.of(point), bits)
        values = self._values(self._equations, self._with_tangents(self._centre, bits), bits)
        return [value * weight for value, weight in zip(values, self._weights, strict=True)]

    def _polynomial_part(self, own: Sequence[arb], bits: int) -> list[arb]:
        values = self._values(self._entries.values(), own, bits)
        return [
            value * self._weights[i] * self._units[k]
            for (i, k), value in zip(self._entries, values, strict=True)
        ]

    def _hessian_parts(
        self, own: Sequence[arb], bits: int
    ) -> Iterator[tuple[_Atom, list[arb], list[arb], list[int]]]:
        """Each atom's box; and the factors and powers of two that take ∇²ℓ to our rows and columns.

        The first column's power is in the rows: the exponents of a tiny atom are huge, but cancel.
        """
        point = self._point_at(own, bits)
        for atom in self._atoms.values():
            if atom.uses and atom.moving:
                scales = atom.term.atom.exponents.tolist()
                powers = [self._unknowns[u].exponent + scales[k] for k, u in atom.moving]
                factor = ball_power_of_two(powers[0]) * atom.term.atom.factor
                values = self._values((c for _, c in atom.uses.values()), own, bits)
                rows = [
                    value * factor * self._weights[i] * ball_power_of_two(scales[k])
                    for value, (i, (k, _)) in zip(values, atom.uses.items(), strict=True)
                ]
                yield atom, atom.of(point), rows, [power - powers[0] for power in powers]

    def _float_jacobian(self, box: Sequence[arb], bits: int) -> tuple[Floats, Floats]:
        own = self._with_tangents(box, bits) if self._needs_tangents else box
        middle, radius = np.zeros((2, self.size, self.size))
        if self._entries:
            places = tuple(np.array(list(self._entries)).T)
            middle[places], radius[places] = split_balls(self._polynomial_part(own, bits))
        for atom, inside, rows, powers in self._hessian_parts(own, bits):
            if max(map(abs, powers)) > 900:
                return middle * np.nan, radius
            hessian, error, scale = atom.local.float_hessian(inside)
            factor, doubt = (x[:, None] for x in split_balls([row * scale for row in rows]))
            columns, unknowns = zip(*atom.moving, strict=True)
            source = np.ix_([k for k, _ in atom.uses.values()], columns)
            target, block = np.ix_(list(atom.uses), unknowns), hessian[source]
            spread = inflate((np.abs(factor) + doubt) * error[source] + 2 * doubt * np.abs(block))
            total = middle[target] + np.ldexp(factor * block, powers)
            middle[target] = total
            # The last part is for the sum's rounding.
            radius[target] = inflate(
                radius[target] + np.ldexp(spread, powers) + 2.0**-52 * abs(total)
            )
        return middle, radius

    def _ball_jacobian(self, box: Sequence[arb], bits: int) -> arb_mat:
        own = self._with_tangents(box, bits) if self._needs_tangents else box
        matrix = arb_mat(self.size, self.size)
        for place, value in zip(self._entries, self._polynomial_part(own, bits), strict=True):
            matrix[place] = value
        for atom, inside, rows, powers in self._hessian_parts(own, bits):
            hessian, columns = atom.local.ball_hessian(inside), list(map(ball_power_of_two, powers))
            for (i, (j, _)), row in zip(atom.uses.items(), rows, strict=True):
                for (k, u), column in zip(atom.moving, columns, strict=True):
                    matrix[i, u] += hessian[j, k] * row * column
        return matrix

    # Enclosures.

    def _settle(self, step: list[arb], bits: int) -> None:
        """Enclose the zero, given R·F at the centre."""
        self._distance = largest(step)
        error = arb(0)
        if step:
            error = arb(0, (self._beta * self._distance / (1 - self._beta)).abs_upper())
        unknowns = [
            c + (error - s) * unit
            for c, s, unit in zip(self._centre, step, self._units, strict=True)
        ]
        self._balls = self._with_tangents(unknowns, bits)

    def _tighten(self, bits: int) -> None:
        work = max(bits + self._margin, self._least_work)
        with precision(work + GUARD_BITS), np.errstate(all="ignore"):
            while True:
                check_time()
                centre = [ball.mid() for ball in self._balls[: self.size]]
                moves = zip(centre, self._origin, self._units, strict=True)
                if centre and not largest([(c - o) / u for c, o, u in moves]) <= self._radius:
                    centre = self._origin  # β holds only inside the first box.
                self._centre, before = centre, self._distance
                residual = self._residual(work)
                self._settle(self._inverse.times(residual) if centre else [], work)
                if not ball_power_of_two(-bits) < self._distance < before / 2:
                    break
        self._accuracy = bits

    def enclose(self, index: int, bits: int) -> arb:
        if index in self._zeros:
            return arb(0)
        if bits > self._accuracy:
            self._tighten(bits)
        return self._balls[index]

    def all_gradients(self, rows: Rows) -> tuple[Floats, Floats, arb] | None:
        if (atom := self._atoms.get(rows)) is None or not atom.term.atom.has_rows:
            return None
        with precision(128), np.errstate(all="ignore"):
            return atom.local.all_gradients(atom.of(self._point_at(self._balls, FIRST_BITS)))
