"""Check a cvxreg proof file, with no solver and none of cvxreg's code.

    python examples/referee.py FILE

It prints the problem and the answer that it proved, and exits with 0. Otherwise it prints one line
that says why not, and exits with 1. docs/proof-file.md gives the format.

The file holds a convex program, a feasible point c and a radius ρ. Each atom is bounded below by a
quadratic in the step d, for ‖d‖ ≤ ρ, and these add up to

    F(c + d)  ≥  F(c) − δ + gᵀd + ½·dᵀHd.

If that exceeds F(c) all over the sphere ‖d‖ = ρ, then by convexity every minimizer is inside the
sphere. If all that is inside rounds to the same floats, they are the answer.

A number here is an exact rational (fmpq), or a ball (arb) that surely holds the true value. A
comparison of balls is true only if it is true of all their points, so each test below asks for
what must hold, and never for its opposite.
"""

import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz

MOST_BYTES = 200_000_000
MOST_VARIABLES = 1_000
MOST_BITS = 200_000
MOST_WORK = 2**33  # The bits in one matrix or one list of rows.
ZERO, ONE = fmpq(0), fmpq(1)

Real = fmpq | arb
Surds = list[tuple[Real, fmpq]]  # The pairs (x, r) stand for the sum of x·√r.


class Refused(Exception):
    """The file proves nothing, for the reason given."""


def require(fact: object, reason: str) -> None:
    if not fact:
        raise Refused(reason)


# 1. Arithmetic. A result stays rational where it can, so that a zero can be recognized.


def is_square(x: fmpq) -> bool:
    return x.p.is_square() and x.q.is_square()


def sqrt(x: fmpq) -> Real:
    return x.sqrt() if is_square(x) else arb(x).sqrt()


def exp(x: Real) -> Real:
    return ONE if x == 0 else arb(x).exp()


def dot(xs: list[Real], ys: list[Real]) -> Real:
    return sum((x * y for x, y in zip(xs, ys, strict=True)), ZERO)


def norm(xs: list[fmpq]) -> Real:
    return sqrt(dot(xs, xs))


def total(surds: Surds) -> Real:
    """The sum. Roots whose ratio is rational are gathered first, so that they cancel exactly."""
    gathered: dict[fmpq, Real] = {ONE: ZERO}
    for x, radicand in surds:
        for other in gathered:
            if is_square(radicand / other):
                gathered[other] += x * sqrt(radicand / other)
                break
        else:
            gathered[radicand] = x
    return sum(x * sqrt(radicand) for radicand, x in gathered.items())


def nearest_float(x: fmpq) -> float:
    """Python rounds a quotient of integers correctly, with ties to even. A zero is 0.0."""
    try:
        return int(x.p) / int(x.q) + 0.0
    except OverflowError:
        return math.inf


def part(matrix: list[list[Real]], rows: Any, columns: Any) -> arb_mat:
    return arb_mat([[matrix[i][j] for j in columns] for i in rows])


def is_definite(matrix: list[list[Real]]) -> bool:
    """[[A, B], [Bᵀ, C]] is positive definite just if A and C − BᵀA⁻¹B are (Schur)."""
    if len(matrix) == 1:
        return matrix[0][0] > 0
    top, rest = range(len(matrix) // 2), range(len(matrix) // 2, len(matrix))
    A, B, C = part(matrix, top, top), part(matrix, top, rest), part(matrix, rest, rest)
    return is_definite(A.tolist()) and is_definite(
        (C - B.transpose() * A.solve(B, nonstop=True)).tolist()
    )


def is_semidefinite(matrix: list[list[fmpq]]) -> bool:
    """No eigenvalue of a symmetric P is negative just if no coefficient of det(xI + P) is."""
    return is_definite(matrix) or all(a >= 0 for a in (-fmpq_mat(matrix)).charpoly().coeffs())


# 2. Reading. Each function returns a value of the kind that it names, or refuses the file.


def members(value: Any, what: str, *names: str) -> list[Any]:
    has_them = isinstance(value, dict) and set(value) == set(names)
    require(has_them, f"{what} must have just these members: {', '.join(names) or 'none'}")
    return [value[name] for name in names]


def items(value: Any, what: str, length: int | None = None) -> list[Any]:
    require(isinstance(value, list), f"{what} must be a list")
    require(length in (None, len(value)), f"{what} must have {length} entries")
    return value


def integer(value: Any, what: str, least: int, most: int) -> int:
    is_one = isinstance(value, fmpz) and least <= value <= most
    require(is_one, f"{what} must be an integer from {least} to {most}")
    return int(value)


def number(value: Any, what: str) -> fmpq:
    if isinstance(value, float) and math.isfinite(value):
        return fmpq(*value.as_integer_ratio())
    if isinstance(value, str) and (text := re.fullmatch("(-?[0-9]+)(?:/0*([1-9][0-9]*))?", value)):
        return fmpq(fmpz(text[1]), fmpz(text[2] or 1))
    require(isinstance(value, fmpz), f"{what} must be a finite number or a fraction")
    return fmpq(value)


def numbers(value: Any, what: str, length: int | None = None) -> list[fmpq]:
    return [number(x, f"each entry of {what}") for x in items(value, what, length)]


def variables(value: Any, what: str, size: int) -> list[int]:
    listed = [integer(j, f"each variable of {what}", 0, size - 1) for j in items(value, what)]
    require(len(set(listed)) == len(listed), f"{what} lists a variable twice")
    return listed


def longest(value: Any) -> int:
    """The most characters that any number in this part of the file has."""
    if isinstance(value, dict | list):
        return max(map(longest, value.values() if isinstance(value, dict) else value), default=0)
    return len(str(value)) if isinstance(value, str | fmpz) else 0


# 3. The atoms. The rows are m = Az − c. Within the ball, a row aᵀz − c moves by Δ = aᵀd. No entry
# of d exceeds ρ, so |Δ| ≤ ρ·Σ|aⱼ|. That bound is the row's reach.


class Minorant(NamedTuple):
    """The block rises by at least Σ w·(√root·slope·Δ − gap) + ½·dᵀHd, and H is semidefinite."""

    gaps: list[Real]
    slopes: list[Real]
    H: arb_mat
    root: fmpq = ONE


class Block:
    """A weighted sum of one convex atom over runs of rows. Each atom says:

    values(m)               its value on each run;
    highest(m, reach)       no less than its greatest value on each run, within reach;
    minorant(m, reach, y)   a quadratic below it within reach, given the slopes y or None;
    rates(m, reach, moves)  how fast each run's value changes as the rows make these moves, if that
                            is the same throughout the ball.
    """

    def __init__(self, atom: str, columns: list[int], rows: list, offsets: list, weights: Surds):
        self.atom, self.variables, self.rows, self.offsets = atom, columns, rows, offsets
        self.weights = weights
        self.w = [x * sqrt(radicand) for x, radicand in weights]
        self.A = arb_mat(len(rows), len(columns), [a for row in rows for a in row])
        self.length = 1

    def read(self, parameters: Any) -> None:
        members(parameters, f"the parameters of {self.atom}")

    def moves(self, d: list[fmpq]) -> list[fmpq]:
        return [dot(row, [d[j] for j in self.variables]) for row in self.rows]

    def at(self, c: list[fmpq]) -> list[fmpq]:
        return [x - offset for x, offset in zip(self.moves(c), self.offsets, strict=True)]

    def reach(self, radius: fmpq) -> list[fmpq]:
        return [radius * sum(map(abs, row)) for row in self.rows]

    def runs(self, xs: list) -> list[list]:
        return [xs[i : i + self.length] for i in range(0, len(xs), self.length)]

    def weighted(self, per_run: list[Real]) -> Surds:
        weights = self.weights[:: self.length]
        return [(w * x, radicand) for (w, radicand), x in zip(weights, per_run, strict=True)]

    def squares(self, curvatures: list[Real]) -> arb_mat:
        """The H for which dᵀHd = Σ wᵢ·curvatureᵢ·Δᵢ²."""
        factors = [arb(w) * k for w, k in zip(self.w, curvatures, strict=True)]
        scaled = [k * a for k, row in zip(factors, self.rows, strict=True) for a in row]
        return self.A.transpose() * arb_mat(len(self.rows), len(self.variables), scaled)

    def rates(self, m: list[fmpq], reach: list[fmpq], moves: list[fmpq]) -> list[fmpq]:
        require(not any(moves), f"a null direction moves a row of {self.atom}")
        return [ZERO] * len(self.runs(m))


class Piecewise(Block):
    """h(m) is the greatest y·m − q·y²/2 over lower ≤ y ≤ upper. A maximum of lines is convex."""

    def read(self, parameters: Any) -> None:
        *limits, q = members(parameters, "the parameters of piecewise", "lower", "upper", "q")
        self.lower, self.upper = (x if x is None else number(x, "a limit") for x in limits)
        self.q = number(q, "q")
        limited = self.lower is not None and self.upper is not None
        wall = self.lower is not None and self.lower == 0 and self.upper is None
        require(self.q >= 0, "q must not be negative")
        require(not limited or self.lower <= self.upper, "lower must not exceed upper")
        require(self.q > 0 or limited or wall, "an atom with q = 0 is a wall, or has both limits")
        self.is_linear = limited and self.lower == self.upper
        self.atom += f"(lower={self.lower}, upper={self.upper}, q={self.q})"

    def clip(self, y: fmpq) -> fmpq:
        y = y if self.lower is None else max(y, self.lower)
        return y if self.upper is None else min(y, self.upper)

    def derivative(self, m: fmpq) -> fmpq:
        """The y that attains the maximum."""
        if self.q > 0:
            return self.clip(m / self.q)
        require(m <= 0 or self.upper is not None, "the point breaks a linear constraint")
        return self.upper if m > 0 else self.lower if m < 0 else self.clip(ZERO)

    def h(self, m: fmpq) -> fmpq:
        y = self.derivative(m)
        return y * m - self.q * y * y / 2

    def values(self, m: list[fmpq]) -> list[Real]:
        return [self.h(x) for x in m]

    def highest(self, m: list[fmpq], reach: list[fmpq]) -> list[Real]:
        """A convex function is greatest at an end of an interval."""
        ends = [(x - r, x + r) for x, r in zip(m, reach, strict=True)]
        if self.q == 0 and self.upper is None:
            return [ZERO if right <= 0 else arb("inf") for _, right in ends]
        return [max(self.h(left), self.h(right)) for left, right in ends]

    def minorant(self, m: list[fmpq], reach: list[fmpq], y: list[fmpq] | None) -> Minorant:
        """Let e = m − q·y and x = e + Δ. If y + κ·x is an allowed slope and κ·q ≤ 1, its line gives

            h(m + Δ)  ≥  y·(m + Δ) − q·y²/2 + κ·x²/2.

        That slope is allowed if κ·(|e| + reach) is at most y's room to the nearer limit. Last,
        x² ≥ Δ²/2 − e², as the two sides differ by (Δ + 2e)²/2; and x² = Δ² if e = 0.
        """
        slopes = [self.derivative(x) for x in m] if y is None else y
        gaps, curvatures = [], []
        for mi, ri, yi in zip(m, reach, slopes, strict=True):
            require(self.clip(yi) == yi, "a slope is outside its atom's limits")
            e = mi - self.q * yi
            far = abs(e) + ri
            rooms = [abs(yi - limit) for limit in (self.lower, self.upper) if limit is not None]
            caps = [room / far for room in rooms if far > 0] + ([1 / self.q] if self.q else [])
            kappa = min(caps, default=ZERO)
            gaps.append(self.h(mi) - yi * mi + self.q * yi * yi / 2 + kappa * e * e / 2)
            curvatures.append(kappa if e == 0 else kappa / 2)
        return Minorant(gaps, slopes, self.squares(curvatures))

    def rates(self, m: list[fmpq], reach: list[fmpq], moves: list[fmpq]) -> list[fmpq]:
        rows = zip(m, reach, moves, strict=True)
        return [move * self.straight_slope(x, r) if move else ZERO for x, r, move in rows]

    def straight_slope(self, m: fmpq, reach: fmpq) -> fmpq:
        """The maximum is at y = upper for all m ≥ q·upper, and at y = lower for all m ≤ q·lower."""
        if self.upper is not None and (m - reach >= self.q * self.upper or self.is_linear):
            return self.upper
        is_below = self.lower is not None and m + reach <= self.q * self.lower
        require(is_below, "a null direction moves a row that is not straight throughout the ball")
        return self.lower


class Smooth(Block):
    """An increasing atom. By Taylor's theorem, it is above its tangent by half of Δ's square in
    the Hessian at some point within reach, so the least such Hessian will do."""

    def highest(self, m: list[fmpq], reach: list[fmpq]) -> list[Real]:
        return self.values([x + r for x, r in zip(m, reach, strict=True)])

    def minorant(self, m: list[fmpq], reach: list[fmpq], y: list[fmpq] | None) -> Minorant:
        runs = zip(self.runs(m), self.runs(reach), strict=True)
        slopes, curvatures = zip(*(pair for run in runs for pair in self.taylor(*run)), strict=True)
        return Minorant([ZERO] * len(self.runs(m)), list(slopes), self.squares(list(curvatures)))


class Exp(Smooth):
    def values(self, m: list[Real]) -> list[Real]:
        return [exp(x) for x in m]

    def taylor(self, m: list[fmpq], reach: list[fmpq]) -> list[tuple[Real, Real]]:
        """h″ = exp is least at the left end."""
        return [(exp(m[0]), exp(m[0] - reach[0]))]


class Logistic(Smooth):
    def values(self, m: list[Real]) -> list[Real]:
        return [arb(exp(x)).log1p() for x in m]

    def taylor(self, m: list[fmpq], reach: list[fmpq]) -> list[tuple[Real, Real]]:
        """h″(x) = 1/(2 + eˣ + e⁻ˣ) falls as |x| grows."""
        far = abs(m[0]) + reach[0]
        return [(1 / (1 + exp(-m[0])), 1 / (2 + exp(far) + exp(-far)))]


class LogSumExp(Smooth):
    def read(self, parameters: Any) -> None:
        (length,) = members(parameters, "the parameters of log_sum_exp", "length")
        self.length = integer(length, "length", 1, len(self.rows))
        require(len(self.rows) % self.length == 0, "length must divide the number of rows")
        self.atom += f"(length={self.length})"

    def values(self, m: list[Real]) -> list[Real]:
        return [arb(sum(map(exp, run))).log1p() for run in self.runs(m)]

    def taylor(self, m: list[fmpq], reach: list[fmpq]) -> list[tuple[Real, Real]]:
        """The gradient is p = eᵐ/S, where S = 1 + Σeᵐ, and the Hessian's square is ΣpΔ² − (ΣpΔ)².

        By Cauchy–Schwarz, (ΣpΔ)² ≤ Σp·ΣpΔ², and 1 − Σp = 1/S. That leaves at least Σ eᵐ·Δ²/S².
        """
        pairs = list(zip(m, reach, strict=True))
        here, most = 1 + sum(map(exp, m)), 1 + sum(exp(x + r) for x, r in pairs)
        return [(exp(x) / here, exp(x - r) / (most * most)) for x, r in pairs]


class Norm(Block):
    def read(self, parameters: Any) -> None:
        super().read(parameters)
        self.length = len(self.rows)

    def values(self, m: list[fmpq]) -> list[Real]:
        return [norm(m)]

    def highest(self, m: list[fmpq], reach: list[fmpq]) -> list[Real]:
        """The triangle inequality."""
        return [norm(m) + norm(reach)]

    def minorant(self, m: list[fmpq], reach: list[fmpq], y: list[fmpq] | None) -> Minorant:
        """Let x = m + Δ, so that ‖x‖ ≤ far."""
        (far,) = self.highest(m, reach)
        inverse = ZERO if far == 0 else 1 / far
        if y is None:
            require(any(m), "a norm at zero needs slopes")
            # With u = m/‖m‖, ‖x‖ − uᵀx = (‖x‖² − (uᵀx)²)/(‖x‖ + uᵀx). The numerator is
            # ‖Δ‖² − (uᵀΔ)², and the denominator is at most 2·far.
            root, along = 1 / dot(m, m), arb_mat([m]) * self.A
            across = self.squares([ONE] * len(m)) - along.transpose() * along * (root * self.w[0])
            return Minorant([ZERO], m, across * inverse, root)
        # By Cauchy–Schwarz, ‖x‖ ≥ yᵀx + (1 − ‖y‖)·‖x‖ ≥ yᵀx + κ·‖x‖², and ‖x‖² ≥ ‖Δ‖²/2 − ‖m‖².
        require(dot(y, y) <= 1, "a norm's slopes are longer than 1")
        kappa = (1 - norm(y)) * inverse
        gap = norm(m) - dot(y, m) + kappa * dot(m, m)
        return Minorant([gap], y, self.squares([kappa] * len(m)))


class QuadForm(Block):
    def read(self, parameters: Any) -> None:
        (matrix,) = members(parameters, "the parameters of quad_form", "matrix")
        self.length = n = len(self.rows)
        self.P = [numbers(row, "a row of matrix", n) for row in items(matrix, "matrix", n)]
        require(fmpq_mat(self.P) == fmpq_mat(self.P).transpose(), "matrix must be symmetric")
        require(is_semidefinite(self.P), "matrix must be positive semidefinite")

    def values(self, m: list[fmpq]) -> list[Real]:
        return [dot(m, [dot(row, m) for row in self.P])]

    def highest(self, m: list[fmpq], reach: list[fmpq]) -> list[Real]:
        """It rises by Δᵀ(2Pm + PΔ), and each product in that is at most its absolute value."""
        most = [2 * abs(dot(row, m)) + dot([abs(p) for p in row], reach) for row in self.P]
        return [self.values(m)[0] + dot(reach, most)]

    def minorant(self, m: list[fmpq], reach: list[fmpq], y: list[fmpq] | None) -> Minorant:
        """A quadratic is its own Taylor series."""
        H = self.A.transpose() * arb_mat(self.P) * self.A * arb(2 * self.w[0])
        return Minorant([ZERO], [2 * dot(row, m) for row in self.P], H)

    def rates(self, m: list[fmpq], reach: list[fmpq], moves: list[fmpq]) -> list[fmpq]:
        """If Pv = 0, then (m + v)ᵀP(m + v) = mᵀPm."""
        require(not any(dot(row, moves) for row in self.P), "a null direction changes a quad_form")
        return [ZERO]


ATOMS = {
    "piecewise": Piecewise,
    "exp": Exp,
    "logistic": Logistic,
    "log_sum_exp": LogSumExp,
    "norm": Norm,
    "quad_form": QuadForm,
}


# 4. The program. A sum of convex atoms of affine rows, with positive weights, is convex.


class Program(NamedTuple):
    size: int
    cost: list[Block]
    constraints: list[list[Block]]
    tie_breaks: list[list[int]]


def read_block(value: Any, size: int) -> Block:
    names = "atom", "parameters", "variables", "rows", "offsets", "weights", "radicands"
    atom, parameters, columns, rows, offsets, weights, radicands = members(value, "a block", *names)
    require(isinstance(atom, str) and atom in ATOMS, f"an atom must be one of {', '.join(ATOMS)}")
    columns = variables(columns, "a block", size)
    rows = [numbers(row, "a row", len(columns)) for row in items(rows, "rows")]
    require(rows, "a block must have a row")
    weights = numbers(weights, "weights", len(rows))
    ones = [ONE] * len(rows)
    radicands = ones if radicands is None else numbers(radicands, "radicands", len(rows))
    require(min(weights + radicands) > 0, "weights and radicands must be positive")
    surds = list(zip(weights, radicands, strict=True))
    block = ATOMS[atom](atom, columns, rows, numbers(offsets, "offsets", len(rows)), surds)
    block.read(parameters)
    shared = all(weight == run[0] for run in block.runs(surds) for weight in run)
    require(shared, f"the rows of one {atom} must share a weight")
    return block


def read_program(value: Any, most: int) -> Program:
    """It may have at `most` so many rows, and so many entries in H."""
    names = "size", "cost", "constraints", "tie_breaks"
    size, cost, constraints, tie_breaks = members(value, "program", *names)
    size = integer(size, "the number of variables", 1, MOST_VARIABLES)
    cost, *constraints = (
        [read_block(block, size) for block in items(blocks, "the cost, and each constraint,")]
        for blocks in [cost, *items(constraints, "constraints")]
    )
    tie_breaks = [variables(x, "a tie-break", size) for x in items(tie_breaks, "tie_breaks")]
    rows = sum(len(block.rows) for blocks in [cost, *constraints] for block in blocks)
    require(max(rows, size * size) <= most, "the file asks for too many bits for its size")
    require(tie_breaks and all(tie_breaks), "there must be a tie-break, and a variable in each")
    variables([j for listed in tie_breaks for j in map(fmpz, listed)], "tie_breaks", size)
    return Program(size, cost, constraints, tie_breaks)


def value_at(blocks: list[Block], c: list[fmpq]) -> Real:
    return total([x for block in blocks for x in block.weighted(block.values(block.at(c)))])


# 5. The inequality.


class Bound:
    """The quadratic −δ + gᵀd + ½·dᵀHd. It keeps g as surds, which can cancel exactly."""

    def __init__(self) -> None:
        self.gap: Real = arb(0)
        self.slope: dict[int, Surds] = defaultdict(list)
        self.H: dict[tuple[int, int], arb] = defaultdict(arb)

    def g(self) -> dict[int, Real]:
        return {j: total(surds) for j, surds in self.slope.items()}

    def add_block(self, block: Block, c: list[fmpq], radius: fmpq, y: Any) -> None:
        y = y if y is None else numbers(y, "a block's slopes", len(block.rows))
        gaps, slopes, H, root = block.minorant(block.at(c), block.reach(radius), y)
        self.gap += dot(block.w[:: block.length], [arb(gap) for gap in gaps])
        for radicand, alike in groupby(range(len(slopes)), lambda i: block.weights[i][1]):
            pairs = [(block.weights[i][0] * slopes[i], block.rows[i]) for i in alike]
            for a, j in enumerate(block.variables):
                self.slope[j].append((sum(x * row[a] for x, row in pairs), radicand * root))
        for a, i in enumerate(block.variables):
            for b, j in enumerate(block.variables):
                self.H[i, j] += H[a, b]

    def add_constraint(self, r: "Bound", value: Real, radius: fmpq, multiplier: fmpq) -> None:
        """Add a multiple of a quadratic that is at most 0 wherever the constraint holds.

        Let s = δ − r(c) ≥ 0, and t = s − gᵀd. The constraint's own bound gives 0 ≥ −t + ½·dᵀHd.
        So 0 ≤ t ≤ far = s + ‖g‖ρ, and 0 ≥ −t + t²/far. Here t² ≥ (gᵀd)²/2 − s², and s²/far ≤ s.
        The mean of the two inequalities is 0 ≥ −3s/2 + gᵀd + ¼·dᵀ(H + ggᵀ/far)d.
        """
        s, g = r.gap - value, r.g()
        sizes = [arb(x).abs_upper() for x in g.values()]
        far = (s + arb(dot(sizes, sizes)).sqrt() * radius).upper()
        inverse = ZERO if far == 0 else 1 / far
        self.gap += multiplier * 3 * s / 2
        for i, gi in g.items():
            self.slope[i] += [(multiplier * x, radicand) for x, radicand in r.slope[i]]
            for j, gj in g.items():
                self.H[i, j] += multiplier * (r.H[i, j] + inverse * gi * gj) / 2

    def add_tie_break(self, listed: list[int], c: list[fmpq], within: fmpq, weight: fmpq) -> None:
        """Add a multiple of N = Σz², less the most that N gains `within` a distance of c."""
        self.gap += weight * within * (2 * norm([c[j] for j in listed]) + within)
        for j in listed:
            self.slope[j].append((2 * weight * c[j], ONE))
            self.H[j, j] += 2 * weight

    def is_positive_on_sphere(self, free: list[int], radius: fmpq, shift: fmpq) -> bool:
        """Where ‖d‖ = ρ the shift cancels, and the matrix's square at (d, 1) is twice the bound."""
        g = [total(self.slope[j]) for j in free]
        matrix = [[self.H[i, j] - (shift if i == j else 0) for j in free] for i in free]
        corner = shift * radius * radius - 2 * self.gap
        return is_definite([[*row, x] for row, x in zip([*matrix, g], [*g, corner], strict=True)])


def lagrangian(
    program: Program, c: list[fmpq], radius: fmpq, slopes: Any, multipliers: list[fmpq]
) -> Bound:
    """A bound below F(c + d) − F(c), for every feasible c + d within the radius."""
    sums = [program.cost, *program.constraints]
    slopes = iter(items(slopes, "slopes", sum(map(len, sums))))

    def bound_of(blocks: list[Block]) -> Bound:
        bound = Bound()
        for block in blocks:
            bound.add_block(block, c, radius, next(slopes))
        return bound

    bound = bound_of(program.cost)
    for blocks, multiplier in zip(program.constraints, multipliers, strict=True):
        bound.add_constraint(bound_of(blocks), value_at(blocks, c), radius, multiplier)
    return bound


# 6. Many minimizers.


def is_slack(blocks: list[Block], c: list[fmpq], radius: fmpq) -> bool:
    """Whether the constraint holds throughout the ball."""
    return total([x for b in blocks for x in b.weighted(b.highest(b.at(c), b.reach(radius)))]) <= 0


def is_constant(blocks: list[Block], c: list[fmpq], radius: fmpq, steps: list[fmpq]) -> bool:
    """Whether the sum is linear along the direction, throughout the ball, and its slope is 0."""
    rates = (b.weighted(b.rates(b.at(c), b.reach(radius), b.moves(steps))) for b in blocks)
    return total([x for surds in rates for x in surds]) == 0


def null_directions(
    program: Program, c: list[fmpq], radius: fmpq, listed: Any
) -> tuple[set[int], set[int]]:
    """The variables that the directions hold at c, and all those that they move.

    Put its line in place of each straight row, and drop the slack constraints. That program is
    convex, is the same within the ball, is nowhere higher, and is constant along the directions.
    Each direction alone moves its own variable, so they take any point to the slice in which those
    variables are held. So a minimizer of the slice that is inside the ball is a true minimizer,
    and every other differs from such a one only along the directions.
    """
    held, directions = [], []
    for direction in items(listed, "null_directions"):
        variable, steps = members(direction, "a null direction", "variable", "steps")
        held.append(integer(variable, "a null direction's variable", 0, program.size - 1))
        directions.append(numbers(steps, "steps", program.size))
    binding = [r for r in program.constraints if directions and not is_slack(r, c, radius)]
    for k, steps in enumerate(directions):
        alone = [i for i, j in enumerate(held) if steps[j]] == [k]
        require(alone, "a null direction must move its own variable, and no other's")
        constant = all(is_constant(f, c, radius, steps) for f in [program.cost, *binding])
        require(constant, "a null direction changes the cost or a constraint")
    return set(held), {j for steps in directions for j, step in enumerate(steps) if step}


def distance(program: Program, c: list[fmpq], stages: list[Any], answered: list[int]) -> fmpq:
    """How far from c the answer's variables can be.

    Stage k finds a witness: a point that is best in F, and then in each of the first k tie-breaks
    N. Take the feasible points of the slice at which F + Σ weight·N is at most its value at c plus
    the gains. They form a convex set. It holds c, and every point that is no worse than the last
    witness. If the bound is positive on the sphere, the set does not meet the sphere, and so lies
    inside. The best point of the set is then the next witness.
    """
    require(1 <= len(stages) <= 1 + len(program.tie_breaks), "the number of stages is wrong")
    distances: list[fmpq] = []
    held_before, m = set(range(program.size)), len(program.constraints)
    for k, stage in enumerate(stages):
        names = "radius", "shift", "slopes", "multipliers", "null_directions"
        radius, shift, slopes, multipliers, directions = members(stage, "a stage", *names)
        radius, multipliers = number(radius, "radius"), numbers(multipliers, "multipliers", m + k)
        require(radius > 0, "a radius must be positive")
        require(all(x >= 0 for x in multipliers), "a multiplier is negative")

        held, moved = null_directions(program, c, radius, directions)
        require(held <= held_before, "a stage's slice must hold the one before")
        bound = lagrangian(program, c, radius, slopes, multipliers[:m])
        for i, listed in enumerate(program.tie_breaks[:k]):
            require(moved.isdisjoint(listed), "a null direction changes a tie-break")
            # Each witness from the ith on competed in this tie-break, so the nearest limits it.
            bound.add_tie_break(listed, c, min(distances[i:]), multipliers[m + i])

        # With δ = 0 and g = 0 the bound is ½·dᵀHd ≥ 0, so c itself is a witness.
        exact = bound.gap == 0 and all(x == 0 for x in bound.g().values())
        if shift is None:
            require(k == 0 and exact, "the point is not shown to be exactly a minimizer")
            moved = set(range(program.size))
        else:
            shift, free = number(shift, "shift"), sorted(set(range(program.size)) - held)
            require(shift >= 0, "a shift is negative")
            positive = bound.is_positive_on_sphere(free, radius, shift)
            require(positive, f"the matrix of stage {k} is not shown to be positive definite")
        distances.append(ZERO if exact else radius)
        held_before = set(range(program.size)) if exact else held
    require(moved.isdisjoint(answered), "the last stage does not single out the answer")
    return distances[-1]


# 7. The verdict.


def referee(document: Any) -> str:
    """What the parsed file proves."""
    is_proof = isinstance(document, dict) and document.get("format") == "cvxreg proof"
    require(is_proof, "this is not a cvxreg proof file")
    integer(document.get("version"), "the version", 1, 1)
    names = "format", "version", "answer", "names", "program", "certificate"
    _, _, answer, labels, program, certificate = members(document, "the file", *names)
    c, stages, bits = members(certificate, "certificate", "point", "stages", "bits")

    bits, digits = integer(bits, "bits", 53, MOST_BITS), longest([program, certificate])
    require(digits <= MOST_BITS, "a number is too long")
    # More precision than the file asks for makes up for the plainer arithmetic here.
    with ctx.workprec(2 * bits + 256):
        program = read_program(program, MOST_WORK // max(bits, digits))
        answered = sorted({j for listed in program.tie_breaks for j in listed})
        answer = items(answer, "answer", len(answered))
        labels = items(labels, "names", len(answered))
        require(all(isinstance(label, str) for label in labels), "each name must be a text")

        c = numbers(c, "point", program.size)
        value_at(program.cost, c)  # This refuses a point beyond a wall.
        feasible = all(value_at(blocks, c) <= 0 for blocks in program.constraints)
        require(feasible, "the point is not shown to meet the constraints")
        within = distance(program, c, items(stages, "stages"), answered)

    lines = [*describe(program), "Proved: these are the floats nearest the answer."]
    for j, label, claimed in zip(answered, labels, answer, strict=True):
        # Rounding is monotone, so what lies between two numbers that round alike does so too.
        low, high = nearest_float(c[j] - within), nearest_float(c[j] + within)
        if isinstance(claimed, fmpz) and nearest_float(fmpq(claimed)) == int(claimed):
            claimed = float(claimed)
        rounds = math.isfinite(low) and low == high and repr(low) == repr(claimed)
        require(rounds, f"{label!a:.60} is not shown to round to the file's answer")
        lines.append(f"  z[{j}], named {label!a}: {low!r}")
    return "\n".join(lines)


def describe(program: Program) -> Iterator[str]:
    yield f"Over {program.size} variables z, minimize the sum of"
    yield from map(describe_block, program.cost)
    for blocks in program.constraints:
        yield "while 0 is at least the sum of"
        yield from map(describe_block, blocks)
    for listed in program.tie_breaks:
        yield f"and then minimize the norm of z{listed}"


def describe_block(block: Block) -> str:
    """A small one is written out."""
    if len(block.rows) * (len(block.variables) + 1) > 30:
        return f"  {block.atom} of a {len(block.rows)} by {len(block.variables)} matrix of rows"
    lines = [f"  {block.atom} of"]
    for row, offset, (w, radicand) in zip(block.rows, block.offsets, block.weights, strict=True):
        terms = [f"{a}*z[{j}]" for a, j in zip(row, block.variables, strict=True) if a]
        weight = f"{w}" if radicand == 1 else f"{w}*sqrt({radicand})"
        lines.append(f"    {' + '.join([*terms, str(-offset)])}, with the weight {weight}")
    return "\n".join(lines)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Two readers could take different copies of a repeated member, and see different problems."""
    require(len(dict(pairs)) == len(pairs), "an object repeats a member")
    return dict(pairs)


def load(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
        require(len(data) <= MOST_BYTES, f"the file has more than {MOST_BYTES:,} bytes")
        return json.loads(data, parse_int=fmpz, object_pairs_hook=without_repeats)
    except OSError as error:
        raise Refused(f"the file cannot be read: {error.strerror}") from None
    except ValueError:
        raise Refused("the file is not JSON, or is damaged") from None


def main(arguments: list[str]) -> int:
    try:
        require(len(arguments) == 1, "give one proof file, as in: python referee.py FILE")
        print(referee(load(arguments[0])))
        return 0
    except Refused as error:
        reason = str(error)
    except (RecursionError, MemoryError):
        reason = "the file is nested too deeply, or needs too much memory"
    print(f"Not proved: {reason}.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
