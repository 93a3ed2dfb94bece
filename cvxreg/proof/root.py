"""Enclose the zero of a square system of equations, by a contraction argument.

Let F be the system, c a centre, R any matrix, and B a box of radius ρ about c. If
‖I − R·F′(x)‖∞ ≤ β < 1 on B and ‖R·F(c)‖∞ ≤ (1 − β)·ρ, then x ↦ x − R·F(x) maps B into itself and
contracts. So R and F′ are invertible, F has exactly one zero x* in B (Banach), and for any c′ in B

    x* = c′ − R·F(c′) + e,    ‖e‖∞ ≤ β·‖x* − c′‖∞ ≤ β·‖R·F(c′)‖∞ / (1 − β).

This is Krawczyk's test in a norm. R and β are found once; each later step reuses them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat

from ..arithmetic.float_bounds import inflate, split_balls
from ..arithmetic.inverse import BallInverse, FloatInverse
from ..arithmetic.precision import precision
from ..arithmetic.real import (
    FIRST_BITS,
    GUARD_BITS,
    Atom,
    Number,
    Real,
    Source,
    evaluate,
    from_terms,
    simplify,
    terms_of,
)
from ..arithmetic.relations import Relations
from ..arithmetic.rounding import ZERO, Floats, ball_power_of_two, exponent, largest
from ..model.losses.smooth import Expansion, Smooth
from .program import Refuted, Unknown

#: Above this many unknowns, exact elimination costs more than a thousand bits of accuracy.
_LARGE = 60


class Root(Source):
    """The exact solution of a face's equations, and the loss and its gradient there.

    Its atoms are the unknowns, then the gradient, then the loss. Use them to write the equations,
    and call `solve` before asking for any value.
    """

    def __init__(
        self,
        loss: Smooth | None,
        point: Sequence[Number | Unknown],
        multipliers: Sequence[Number | Unknown],
    ) -> None:
        super().__init__()
        self._loss = loss
        self._unknowns: list[Unknown] = []
        self.point = [self._adopt(entry) for entry in point]
        self.multipliers = [self._adopt(entry) for entry in multipliers]
        self._size = size = len(self._unknowns)
        self.gradient: list[Number] = [
            self.atom(size + j) if loss else ZERO for j in range(len(point))
        ]
        self.value: Number = self.atom(size + len(point)) if loss else ZERO
        self._moves = [isinstance(entry, Unknown) for entry in point]
        self._moving = [j for j, moves in enumerate(self._moves) if moves]
        self._held = [entry for entry in point if not isinstance(entry, Unknown)]
        self._units = [ball_power_of_two(unknown.exponent) for unknown in self._unknowns]
        self._relations: dict[int, Relations] = {}
        self.simplifies_slowly = size > _LARGE

    def _adopt(self, entry: Number | Unknown) -> Number:
        if not isinstance(entry, Unknown):
            return entry
        self._unknowns.append(entry)
        return self.atom(len(self._unknowns) - 1)

    def solve(self, equations: Sequence[Number], exponents: Sequence[int], bits: int) -> None:
        """Prove that the equations have one zero near the guesses, or raise `Refuted`."""
        if len(equations) != self._size:
            raise Refuted("the face's system is not square")
        self._equations, self._exponents = list(equations), list(exponents)
        self._weights = [ball_power_of_two(e) for e in exponents]
        self._differentiate()
        self._centre = self._origin = [unknown.guess.mid() for unknown in self._unknowns]
        self._accuracy, self._margin = max(FIRST_BITS, bits // 2), 48
        self._least_work = work = bits + 48
        with precision(work + GUARD_BITS), np.errstate(all="ignore"):
            residual = self._residual(work)
            if not self._size:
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
        """Split F′ into polynomial entries, and the rows that hold a row of the loss's Hessian."""
        entries: dict[tuple[int, int], dict[Any, Any]] = {}
        self._gradient_rows: list[int] = []
        self._gradient_of: list[int] = []
        for i, equation in enumerate(self._equations):
            for monomial, factor in terms_of(equation).items():
                for place, atom in enumerate(monomial):
                    if atom.source is not self:
                        continue
                    rest = monomial[:place] + monomial[place + 1 :]
                    if atom.index < self._size:
                        terms = entries.setdefault((i, atom.index), {})
                        terms[rest] = terms.get(rest, ZERO) + factor
                        continue
                    if rest or factor != 1 or self._gradient_rows[-1:] == [i]:
                        raise Refuted("an equation may hold one entry of the gradient, as it is")
                    self._gradient_rows.append(i)
                    self._gradient_of.append(atom.index - self._size)
        self._entries = {place: from_terms(terms) for place, terms in entries.items()}
        self._is_linear = not (self._loss and self._loss.bend) and not any(
            atom.source is self for terms in entries.values() for rest in terms for atom in rest
        )

    def _values(self, numbers: Any, own: Sequence[arb], bits: int) -> list[arb]:
        """The numbers, with `own` standing for our atoms."""

        def value_of(atom: Atom) -> arb:
            return own[atom.index] if atom.source is self else atom.source.enclose(atom.index, bits)

        return [evaluate(number, value_of) for number in numbers]

    def _point_at(self, unknowns: Sequence[arb], bits: int) -> list[arb]:
        """The variables, with these balls for the unknowns, of which they come first."""
        held = iter(self._values(self._held, (), bits))
        moving = iter(unknowns)
        return [next(moving if moves else held) for moves in self._moves]

    def _with_loss(self, unknowns: Sequence[arb], bits: int) -> list[arb]:
        """Balls for all our atoms, given balls for the unknowns."""
        if self._loss is None:
            return list(unknowns)
        value, gradient = self._expansion.over(self._point_at(unknowns, bits))
        return [*unknowns, *gradient, value]

    def _residual(self, bits: int) -> list[arb]:
        """F at the centre. This is the step that reads all the data."""
        if self._loss is not None:
            point = self._point_at(self._centre, bits)
            self._expansion: Expansion = self._loss.expand(point, bits)
        values = self._values(self._equations, self._with_loss(self._centre, bits), bits)
        return [value * weight for value, weight in zip(values, self._weights, strict=True)]

    def _polynomial_part(self, box: Sequence[arb], bits: int) -> list[arb]:
        values = self._values(self._entries.values(), box, bits)
        return [
            value * self._weights[i] * self._units[k]
            for (i, k), value in zip(self._entries, values, strict=True)
        ]

    def _hessian_exponents(self, loss: Smooth) -> tuple[list[int], list[int]]:
        """Powers of two that take ∇²ℓ to our scaled rows and unknowns."""
        scales = loss.exponents.tolist()
        pairs = zip(self._gradient_rows, self._gradient_of, strict=True)
        return (
            [self._exponents[i] + scales[j] for i, j in pairs],
            [self._unknowns[k].exponent + scales[j] for k, j in enumerate(self._moving)],
        )

    def _float_jacobian(self, box: Sequence[arb], bits: int) -> tuple[Floats, Floats]:
        middle, radius = np.zeros((2, self._size, self._size))
        if self._entries:
            places = tuple(np.array(list(self._entries)).T)
            middle[places], radius[places] = split_balls(self._polynomial_part(box, bits))
        if self._loss is not None and self._gradient_rows and self._moving:
            hessian, error, scale = self._expansion.float_hessian(self._point_at(box, bits))
            shift = exponent(scale)
            (factor,), (doubt,) = split_balls([scale * ball_power_of_two(-shift)])
            rows, columns = self._hessian_exponents(self._loss)
            # Python's ints first: the exponents of a tiny loss are huge, but they cancel.
            rows = [min(max(e + shift + columns[0], -(10**6)), 10**6) for e in rows]
            powers = np.add.outer(rows, [e - columns[0] for e in columns])
            if np.abs(powers).max() > 10**5:
                return middle * np.nan, radius
            source = np.ix_(self._gradient_of, self._moving)
            target = np.ix_(self._gradient_rows, range(len(self._moving)))
            block = hessian[source]
            radius[target] += np.ldexp(
                inflate((factor + doubt) * error[source] + 2 * doubt * np.abs(block)), powers
            )
            middle[target] += np.ldexp(factor * block, powers)
        return middle, inflate(radius + 2.0**-52 * np.abs(middle))  # For the sum's rounding.

    def _ball_jacobian(self, box: Sequence[arb], bits: int) -> arb_mat:
        matrix = arb_mat(self._size, self._size)
        for place, value in zip(self._entries, self._polynomial_part(box, bits), strict=True):
            matrix[place] = value
        if self._loss is not None:
            hessian = self._expansion.ball_hessian(self._point_at(box, bits))
            rows, columns = (
                list(map(ball_power_of_two, e)) for e in self._hessian_exponents(self._loss)
            )
            for i, j, row in zip(self._gradient_rows, self._gradient_of, rows, strict=True):
                for k, variable in enumerate(self._moving):
                    matrix[i, k] += hessian[j, variable] * row * columns[k]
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
        self._balls = self._with_loss(unknowns, bits)

    def _tighten(self, bits: int) -> None:
        work = max(bits + self._margin, self._least_work)
        with precision(work + GUARD_BITS), np.errstate(all="ignore"):
            while True:
                centre = [ball.mid() for ball in self._balls[: self._size]]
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
        if bits > self._accuracy:
            self._tighten(bits)
        return self._balls[index]

    def all_gradients(self) -> tuple[Floats, Floats, arb]:
        """`Expansion.all_gradients` at the zero."""
        with precision(128), np.errstate(all="ignore"):
            return self._expansion.all_gradients(self._point_at(self._balls, FIRST_BITS))

    # Exact relations.

    def simplify(self, number: Real, effort: int) -> Number:
        """Effort 0 uses the equations, 1 adds dependent columns, 2 all that the loss knows."""
        loss = self._loss
        if loss is None or (effort == 1 and loss.size > loss.rows):
            effort = 0
        if effort not in self._relations:
            zeros = list(self._equations)
            if loss is not None and effort == 1:
                zeros += loss.dependencies(self.gradient)
            if loss is not None and effort == 2:
                point = [simplify(simplify(z, 1), effort, before=self) for z in self.point]
                zeros += loss.relations(point, self.gradient, self.value)
            self._relations[effort] = Relations(
                self, [simplify(zero, effort, before=self) for zero in zeros]
            )
        return self._relations[effort].rewrite(number)
