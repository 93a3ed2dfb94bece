"""The exact knots of the lasso: the λ at which columns enter and leave.

With t = 1/λ and φ = tθ, the lasso minimizes φᵀGφ − 2t·cᵀφ + Σ wⱼ|φⱼ|. Choose the columns that
are in, and their signs. Then φ is affine in t, and the choice is right while each *margin* is
positive: sⱼφⱼ for a column that is in, and wⱼ/2 − s·(tc − Gφ)ⱼ for each side s of one that is out.
A knot is where a margin reaches zero. Slopes are rational, and t is a sum of square roots.

Where the minimizer is not unique, the one of least norm is the limit as a ridge ε·φᵀφ vanishes. So
a margin is a power series in ε, and its first term that is not zero decides. With the ridge the
problem is strictly convex, so Murty's least-index rule settles any tie in finitely many swaps.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from ..arithmetic.elimination import null_space
from ..arithmetic.real import Number, closest, from_terms, is_plain_zero, sign, terms_of
from ..arithmetic.rounding import ZERO
from ..errors import NotCertifiedError
from ..program.atoms.power import reciprocal
from .knot_steps import Side, Steps
from .named_forms import NamedForms
from .printing import loss_in_words

_HALF = fmpq(1, 2)


class Knot(NamedTuple):
    """As λ falls past `lam`, the coefficient at position `column` leaves zero, or returns to it."""

    lam: float
    column: int
    enters: bool


class _Line(NamedTuple):
    """offset + slope·t."""

    offset: Number
    slope: fmpq

    @property
    def is_zero(self) -> bool:
        return is_plain_zero(self.offset) and not self.slope

    def sign_at(self, t: Number) -> int:
        return sign(self.offset + t * self.slope)


class _Piece(NamedTuple):
    """For one choice of columns: the first terms of the margins, and what they say at ε = 0."""

    margins: dict[Side, _Line]
    #: The columns that are out and whose margin is zero at ε = 0 for every t.
    tied: set[Side]
    support: set[int]


def why_no_knots(forms: NamedForms) -> str | None:
    program, r = forms.rest.program, forms.function
    lasso = "knots are traced for the squared loss with L1"
    if not forms.loss.is_quadratic:
        return f"{lasso}, and not for {loss_in_words(forms.loss)}"
    if not forms.r.is_convex or r.linear or r.is_curved:
        return f"{lasso}, and not for r(θ) = {forms.r.formula()}"
    cost = program.cost
    if cost.absolute or cost.linear or len(cost.terms) > 1 or not forms.rest.is_convex:
        return (
            "knots are traced beside L2 with no center or operator, but not L0 or other penalties"
        )
    if program.constraints or any(limit for limit in (*program.lower, *program.upper)):
        return "knots are traced under Zero and under Bounds at 0, but not other constraints"
    return None


def are_quick(forms: NamedForms, support: int | None = None) -> bool:
    """Whether it takes only seconds to trace the knots up to a support's size; by default, all."""
    loss = forms.loss
    size = min(loss.n_rows, loss.n_columns) if support is None else support
    return size <= 300 and size * loss.n_columns <= 1_000_000


def lasso_knots(forms: NamedForms, least: float = 0.0) -> tuple[Knot, ...]:
    """In falling λ, down to `least`. At one λ, exits come first, and then the columns' order."""
    knots: list[Knot] = []
    before: set[int] | None = None
    for lam, support in _Lasso(forms).supports():
        if lam < least:
            break
        if forms.seconds_left() == 0:
            raise NotCertifiedError("the time limit was reached before the last knot")
        if before is not None:
            knots += [Knot(lam, j, False) for j in sorted(before - support)]
            knots += [Knot(lam, j, True) for j in sorted(support - before)]
        before = support
    return tuple(knots)


class _Lasso:
    def __init__(self, forms: NamedForms) -> None:
        program = forms.rest.program
        self.gram = forms.loss.centred_equations()
        self.ridge = program.cost.square
        self.columns = range(forms.loss.n_columns)
        weights = forms.function.absolute
        self.halves = [weights.get(j, ZERO) * _HALF for j in self.columns]
        self.sides: list[Side] = []
        self.free: set[Side] = set()
        for j in self.columns:
            limits = ((-1, program.lower[j]), (1, program.upper[j]))
            open_sides = [(j, side) for side, limit in limits if limit is None]
            if j in weights or len(open_sides) < 2:
                self.sides += open_sides
            elif self.gram.column(j)[j]:  # Otherwise the column does nothing, and stays at zero.
                self.free.add((j, 0))
        loss = forms.loss
        most = (
            loss.term.atom.rows - loss.intercept if loss.has_rows and not self.ridge else math.inf
        )
        self._steps = Steps(self.gram, self.ridge, self.halves, self.sides, most)

    def supports(self) -> Iterator[tuple[float, set[int]]]:
        """From λ = ∞ down: the λ at which each piece begins, and its non-zeros."""
        unpenalized = {side for side in self.sides if is_plain_zero(self.halves[side[0]])}
        chosen, lam = self._settle(self.free, unpenalized, ZERO), math.inf
        while True:
            if (step := self._steps.next(chosen)) is not None:
                yield lam, {j for j, _ in chosen}
                lam, side = step
                if side is None:
                    return
                chosen = chosen ^ {side}
                continue
            piece = self._piece(chosen, self.sides)
            yield lam, piece.support
            t = None
            for line in piece.margins.values():
                if line.slope < 0 and (t is None or line.sign_at(t) < 0):
                    t = line.offset * (-1 / line.slope)
            if t is None:
                return
            reached = {side for side, line in piece.margins.items() if not line.sign_at(t)}
            chosen = self._settle(chosen, (chosen - self.free) | piece.tied | reached, t)
            lam = closest(reciprocal(t))

    def _settle(self, chosen: set[Side], tight: set[Side], t: Number) -> set[Side]:
        """The choice that is right just past t, where only the `tight` sides can be in."""
        while tight:
            margins = self._piece(chosen, sorted(tight)).margins
            wrong = [s for s, line in margins.items() if (line.sign_at(t) or sign(line.slope)) < 0]
            if not wrong:
                break
            chosen = chosen ^ {min(wrong)}
        return chosen

    def _piece(self, chosen: set[Side], watched: list[Side]) -> _Piece:
        """In exact arithmetic. A margin that is zero to every order in ε is left out."""
        inside = sorted(chosen)
        columns = [j for j, _ in inside]
        outside = [(j, s) for j, s in watched if (j, -s) not in chosen and (j, s) not in chosen]
        others = sorted({j for j, _ in outside})
        cross = self.gram.block(others, columns)

        # One right-hand side for t, and one for each square root in the weights.
        pushes = [terms_of(self.halves[j] * fmpq(-s)) for j, s in inside]
        roots = list(dict.fromkeys(root for push in pushes for root in push))
        rows = [
            [self.gram.c[j], *(push.get(root, ZERO) for root in roots)]
            for j, push in zip(columns, pushes, strict=True)
        ]
        term = fmpq_mat(len(rows), 1 + len(roots), [entry for row in rows for entry in row])

        def lines(matrix: fmpq_mat, keys: list[int]) -> dict[int, _Line]:
            return {
                j: _Line(from_terms(dict(zip(roots, row[1:], strict=True))), row[0])
                for j, row in zip(keys, matrix.tolist(), strict=True)
            }

        system = self._invertible(columns)
        piece, pending = _Piece({}, set(), set()), [*(chosen - self.free), *outside]
        for order in range(len(columns) + 1):
            # (G + εI)⁻¹ = Σₖ (−ε)ᵏ·(G⁺)ᵏ⁺¹ on the range of G.
            term = system.solve(-term if order else term) if columns else term
            values = lines(term, columns) | lines(cross * term, others)
            for j, s in pending:
                line = _Line(values[j].offset * fmpq(s), values[j].slope * s)
                if order == 0 and (j, s) not in chosen:
                    line = _Line(line.offset + self.halves[j], line.slope - self.gram.c[j] * s)
                if not line.is_zero:
                    piece.margins[j, s] = line
            pending = [side for side in pending if side not in piece.margins]
            if order == 0:
                piece.tied.update(set(pending) - chosen)
                piece.support.update(j for j in columns if not values[j].is_zero)
            if not pending:
                break
        return piece

    def _invertible(self, columns: list[int]) -> fmpq_mat:
        """G + NNᵀ, where N spans the null space. On the range of G, its inverse is G⁺."""
        system = self.gram.block(columns, columns, self.ridge)
        if columns and (null := null_space(system)):
            entries = [vector.get(k, ZERO) for vector in null for k in range(len(columns))]
            basis = fmpq_mat(len(null), len(columns), entries)
            system += basis.transpose() * basis
        return system
