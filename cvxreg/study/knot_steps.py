"""The step to the lasso's next knot, where there is no tie. See `knots` for the notation.

Floats with error bounds rule out most margins, and balls decide among the rest.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from flint import arb, arb_mat, fmpq

from ..arithmetic.doubles import Doubles
from ..arithmetic.float_bounds import Intervals, gamma, inflate
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, enclose
from ..arithmetic.rounding import ZERO, Floats, ball_power_of_two, largest, round_ball
from ..program.normal_equations import NormalEquations
from .inverse import FloatInverse

#: A column and a sign. The sign is 0 for a column with no penalty and no limit, which is always in.
Side = tuple[int, int]

BITS = 256


class Steps:
    """`halves` are the wⱼ/2. No more than `most` columns can be independent."""

    def __init__(
        self,
        gram: NormalEquations,
        ridge: Mapping[int, fmpq],
        halves: Sequence[Number],
        sides: Sequence[Side],
        most: float,
    ) -> None:
        self._gram, self._ridge, self._most = gram, ridge, most
        self._columns, self._signs = np.array(sides, dtype=int).reshape(-1, 2).T
        with precision(BITS):
            self._halves, self._c = [enclose(x, BITS) for x in halves], list(map(arb, gram.c))
            self._float_halves, self._float_c = map(Doubles.of, (self._halves, self._c))
        self._balls: dict[int, list[arb]] = {}
        self._floats: dict[int, Floats] = {}

    def next(self, chosen: set[Side]) -> tuple[float, Side | None] | None:
        """The next knot, if it is proved that one margin alone reaches zero first, or none does.

        None says only that balls cannot tell.
        """
        inside = sorted(chosen)
        columns = [j for j, _ in inside]
        with precision(BITS), np.errstate(all="ignore"):
            G = self._float_columns(columns)
            if (phi := self._solve(inside, G[columns])) is None:
                return None
            if any(all(x.contains(0) for x in pair) for pair in phi):
                return None
            lines = {
                (j, s): (a * s, b * s) for (j, s), (a, b) in zip(inside, phi, strict=True) if s
            }
            # With so many columns in, the fit is exact at λ = 0, and no other margin moves.
            is_full = len(inside) == self._most
            horizon, close = self._close_sides(columns, G, phi, lines, is_full)
            correlations = self._block([j for j, _ in close], columns) * _matrix(phi)
            for (j, s), (a, b) in zip(close, correlations.tolist(), strict=True):
                lines[j, s] = self._halves[j] + s * a, arb(0) if is_full else s * (b - self._c[j])
            margins = {s: (a, b) for s, (a, b) in lines.items() if not (b > 0 or b == 0 < a)}
            if not margins and math.isinf(horizon):
                return 0.0, None
            ends = {s: -offset / slope for s, (offset, slope) in margins.items() if slope < 0}
            if not ends:
                return None
            first = min(ends, key=lambda side: ends[side].mid())
            t = ends[first]
            if not all(a + b * t > 0 for side, (a, b) in margins.items() if side != first):
                return None
            lam = round_ball(1 / t) if 0 < t < horizon else None
            return None if lam is None else (lam, first)

    def _float_columns(self, columns: list[int]) -> Doubles:
        """Of G plus the ridge. The low parts are zero."""
        for j in set(columns) - self._balls.keys():
            self._balls[j] = balls = list(map(arb, self._gram.column(j)))
            balls[j] = arb(self._gram.column(j)[j] + self._ridge.get(j, ZERO))
            self._floats[j] = np.fromiter(map(float, balls), float, len(balls))
        middle = np.array([self._floats[j] for j in columns]).reshape(-1, len(self._c)).T
        return Doubles(middle, 0 * middle, inflate(2.0**-51 * np.abs(middle)))

    def _block(self, rows: list[int], columns: list[int]) -> arb_mat:
        known = [self._balls[j] for j in columns]
        return arb_mat(len(rows), len(known), [column[j] for j in rows for column in known])

    def _solve(self, inside: list[Side], floats: Doubles) -> list[list[arb]] | None:
        """Each φⱼ's offset and slope, or None if G may be singular."""
        if not inside:
            return []
        columns = [j for j, _ in inside]
        G = self._block(columns, columns)
        right = _matrix([[-s * self._halves[j], self._c[j]] for j, s in inside])
        powers = -(np.frexp(floats.high.diagonal())[1] // 2)
        floats = floats.shifted(powers[:, None] + powers)
        inverse = FloatInverse((floats.high, floats.radius))
        defect = inverse.defect((floats.high, floats.radius))
        if not defect < 2.0**-10:
            try:
                return G.solve(right).tolist()
            except ZeroDivisionError:
                return None
        # In the scaled units, the error after a correction δ is at most ‖δ‖·defect/(1 − defect).
        scales, phi = list(map(ball_power_of_two, powers.tolist())), arb_mat(len(inside), 2)
        for _ in range(math.ceil(120 / -math.log2(float(defect)))):
            centre, changes = phi.mid(), []
            for residual in (right - G * centre).transpose().tolist():
                change = inverse.times([r * s for r, s in zip(residual, scales, strict=True)])
                error = arb(0, (2 * defect * largest(change)).abs_upper())
                changes.append([(d + error) * s for d, s in zip(change, scales, strict=True)])
            phi = centre + arb_mat(changes).transpose()
        return phi.tolist()

    def _close_sides(
        self,
        columns: list[int],
        G: Doubles,
        phi: list[list[arb]],
        lines: dict[Side, tuple[arb, arb]],
        is_full: bool,
    ) -> tuple[float, list[Side]]:
        """A t just past the next knot, and the sides that are out and may reach zero by then."""
        is_out = ~np.isin(self._columns, columns)
        out, signs = self._columns[is_out], self._signs[is_out]

        def correlation(k: int) -> Doubles:
            own = Intervals.of([pair[k] for pair in phi])
            spread = own.radius + gamma(len(phi)) * np.abs(own.middle)
            radius = inflate(np.abs(G.high) @ spread + G.radius @ own.sizes, len(phi))
            return Doubles(G.high @ own.middle, np.zeros(len(radius)), radius)

        offsets = self._float_halves[out] + correlation(0)[out] * signs
        slopes = (correlation(1) - self._float_c)[out] * signs
        if is_full:
            slopes = Doubles.exactly(np.zeros(len(out)))
        ends = (-offsets.high / slopes.high)[slopes < 0].tolist()
        ends += [float(-offset / slope) for offset, slope in lines.values() if slope < 0]
        horizon = min(ends, default=math.inf) * (1 + 2.0**-10)
        if 0 < horizon < math.inf:
            # A margin is linear and not negative now, so it is positive up to where it still is.
            is_clear = offsets + slopes * horizon > 0
        else:
            horizon, is_clear = math.inf, (offsets if is_full else slopes) > 0
        return horizon, list(zip(out[~is_clear].tolist(), signs[~is_clear].tolist(), strict=True))


def _matrix(pairs: list[list[arb]]) -> arb_mat:
    return arb_mat(len(pairs), 2, [x for pair in pairs for x in pair])
