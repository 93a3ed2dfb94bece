"""Check a cvxreg proof file, with no solver and none of cvxreg's code.

    python examples/referee.py FILE

It prints the problem and the answer that it proved, and exits with 0. Otherwise it prints one line
that says why not, and exits with 1. docs/proof-file.md gives the format.

The file holds a convex program and some stages. A stage gives a point, and a box around it. Near
the point is a feasible centre c. Each atom is bounded below by a quadratic in the step d, and for
every feasible c + d in the box these add up to

    F(c + d)  ≥  F(c) − δ + gᵀd + ½·dᵀHd.

If that exceeds F(c) all over a sphere, then by convexity the minimizers are inside the sphere. If
there are many, the next stage minimizes something else over them. If all that is left in the end
rounds to the same floats, they are the answer.

A number here is an exact rational (fmpq), or a ball (arb) that surely holds the true value. A
comparison of balls is true only if it is true of all their points, so each test below asks for
what must hold, and never for its opposite.
"""

import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz

MOST_BYTES, MOST_VARIABLES, MOST_BITS = 200_000_000, 1_000, 65_536
MOST_WORK = 2**34  # The bits in all of the file's numbers, or in one matrix.
ZERO, ONE, UNKNOWN = fmpq(0), fmpq(1), arb("nan")

Real = fmpq | arb
Vector = list[Real]
Surds = list[tuple[fmpq, fmpq]]  # The pairs (x, r) stand for the sum of x·√r.
Row = dict[int, Real]  # Each variable's factor. The key CONSTANT may hold a constant term.
CONSTANT, COST = -1, 0


class Refused(Exception):
    """The file proves nothing, for the reason given."""


def require(fact: object, reason: str) -> None:
    if not fact:
        raise Refused(reason)


# 1. Arithmetic. A result stays rational where it can, so that a zero can be recognized.


def are_rational(xs: Iterable[Real]) -> bool:
    return all(isinstance(x, fmpq) for x in xs)


def are_zero(xs: Iterable[Real]) -> bool:
    return all(x == 0 for x in xs)


def sqrt(x: Real) -> Real:
    """Of a number that is not negative, although its ball may reach below zero."""
    is_square = isinstance(x, fmpq) and (x.p * x.q).is_square()
    return x.sqrt() if is_square else arb(x).nonnegative_part().sqrt()


def exp(x: Real) -> Real:
    return ONE if x == 0 else arb(x).exp()


def log(x: Real) -> Real:
    return ZERO if x == 1 else arb(x).log()


def power(x: Real, p: fmpq) -> Real:
    """|x|ᵖ. It rises with |x| if p is positive, and has no value at 0 if p is negative."""
    x = abs(x)
    if isinstance(x, fmpq) and x and (x == 1 or p.height_bits() <= 10):
        root = x if x == 1 else fmpq(x.p.root(int(p.q)), x.q.root(int(p.q)))
        if x == 1 or root ** int(p.q) == x:
            return x if x == 1 else root ** int(p.p)
    if x > 0:
        return arb(x) ** arb(p)
    if p <= 0:
        return UNKNOWN if p else ONE
    return ZERO if x == 0 else (arb(x).abs_upper() ** arb(p)).union(arb(0))


def signed_power(x: Real, p: fmpq) -> Real:
    return power(x, p) * (1 if x >= 0 else -1 if x < 0 else arb(0, 1))


def least_power(x: Real, p: fmpq) -> Real:
    """A finite lower bound on |x|ᵖ, even where x may be 0."""
    top = arb(x).abs_upper()
    return at_least(power(arb(x).abs_lower() if p > 0 else arb(2) ** -200 if top == 0 else top, p))


def greater(x: Real, y: Real) -> Real:
    return x if x >= y else y if y >= x else arb(x).max(y)


def lesser(x: Real, y: Real) -> Real:
    return -greater(-x, -y)


def at_least(x: Real) -> arb:
    """A lower bound on a number that is not negative."""
    return arb(x).lower() if x > 0 else arb(0)


def dot(xs: Vector, ys: Vector) -> Real:
    return sum((x * y for x, y in zip(xs, ys, strict=True)), ZERO)


def norm(xs: Vector) -> Real:
    return sqrt(dot(xs, xs))


def identity(size: int) -> list[Vector]:
    return [[fmpq(int(i == j)) for j in range(size)] for i in range(size)]


def times(row: Row, z: Vector) -> Real:
    return sum((a * z[j] for j, a in row.items()), ZERO)


def combined(factors: Iterable[Real], rows: Iterable[Row]) -> Row:
    total: Row = defaultdict(fmpq)
    for factor, row in zip(factors, rows, strict=True):
        for j, a in () if factor == 0 else row.items():
            total[j] += factor * a
    return {j: a for j, a in total.items() if not are_zero([a])}


def by_root(terms: Iterable[tuple[Surds, Row]]) -> list[Row]:
    """Σ weight·row, as a rational row for each square root. Roots in a rational ratio are one."""
    rows: dict[fmpq, Row] = {}
    for weight, row in terms:
        for x, radicand in weight:
            root = next((r for r in rows if are_rational([sqrt(radicand / r)])), radicand)
            rows[root] = combined([ONE, x * sqrt(radicand / root)], [rows.get(root, {}), row])
    return list(rows.values())


class Span:
    """Rational rows in reduced echelon form, on these columns and in their order."""

    def __init__(self, rows: list[Row], columns: list[int]) -> None:
        entries = [row.get(j, ZERO) for row in rows for j in columns]
        require(are_rational(entries), "a number that must be exact is not")
        matrix, rank = fmpq_mat(len(rows), len(columns), entries).rref()
        found = [{j: a for k, j in enumerate(columns) if (a := matrix[i, k])} for i in range(rank)]
        self.pivots = {next(iter(row)): row for row in found}

    def remainder(self, row: Row) -> Row:
        used = [j for j in row if j in self.pivots]
        return combined([ONE, *(-row[j] for j in used)], [row, *(self.pivots[j] for j in used)])

    def value(self, row: Row) -> fmpq | None:
        """That of a row, if it is the same wherever these rows are zero."""
        rest = self.remainder(row)
        return rest.get(CONSTANT, ZERO) if set(rest) <= {CONSTANT} else None


def is_definite(matrix: list[Vector]) -> bool:
    """[[A, B], [Bᵀ, C]] is positive definite just if A and C − BᵀA⁻¹B are (Schur)."""
    if len(matrix) == 1:
        return matrix[0][0] > 0
    top, rest = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    A, B, C = (
        arb_mat([row[columns] for row in matrix[rows]])
        for rows, columns in ((top, top), (top, rest), (rest, rest))
    )
    return is_definite(A.tolist()) and is_definite(
        (C - B.transpose() * A.solve(B, nonstop=True)).tolist()
    )


def least_eigenvalue(H: arb_mat) -> arb:
    """A lower bound, or 0. For a definite M it is at least ‖M⁻⁴‖^(−¼), in Frobenius's norm, and
    that of H is within ‖H − M‖ of it (Weyl)."""
    if not H.nrows():
        return arb(1)
    M = ((H + H.transpose()) / 2).mid()
    if not is_definite(M.tolist()):
        return arb(0)
    least = 1 / norm((M.inv(nonstop=True) ** 4).entries()).root(4)
    return at_least(least - norm((H - M).entries()).upper())


# 2. The atoms. Each is a convex function h of a run of rows m, and is UNKNOWN outside its domain.


class Atom:
    """Each gives value(m); slope(m), its gradient; and curvature(m, around), a semidefinite C with

        h(m + Δ)  ≥  h(m) + slope(m)ᵀΔ + ½·ΔᵀCΔ     while m and m + Δ are in the balls `around`.

    One with a kink at 0 also gives room(y), so that h(m) ≥ yᵀm + room·‖m‖ for every m.
    """

    length, has_kink, is_wall = 1, False, False
    #: The places of the rows that its domain keeps non-negative; and if it is affine on rays.
    edges, is_conic = (), False

    def at_edge(self, zeros: set[int]) -> tuple[set[int], "Atom | None"]:
        """Where these edges are 0 and h is finite: all the rows that are 0, and h as an atom of
        the others. None is h = 0."""
        require(self.value([ZERO] * self.length) == 0, "an atom is infinite at its edge")
        return zeros, None

    def surd(self, m: Vector) -> tuple[Real, fmpq]:
        """Its value at rationals, as x·√r."""
        return self.value(m), ONE

    def straight(self, m: Vector) -> Vector | None:
        """Its slope, if it is affine throughout these balls."""
        return None

    def bending(self) -> list[Vector]:
        """h stays as it is along any step that leaves these combinations of its rows alone."""
        return identity(self.length)

    def contact(self, y: Vector) -> list[tuple["Piecewise", Vector, fmpq]]:
        """Where h meets its tangent of slope y: walls, each with a combination of rows and a level.
        An equality keeps its combination as it is. This is right for a strictly convex h."""
        return [(EQUAL, factors, ZERO) for factors in self.bending()]


@dataclass(frozen=True)
class Smooth(Atom):
    """A strictly convex function of one row, with its first two derivatives and its domain."""

    h: Callable[[Real], Real]
    first: Callable[[Real], Real]
    second: Callable[[Real], Real]
    is_in_domain: Callable[[Real], bool] = lambda m: True
    edges: tuple[int, ...] = ()

    def at(self, formula: Callable[[Real], Real], m: Real) -> Real:
        try:
            return formula(m) if self.is_in_domain(m) else UNKNOWN
        except ZeroDivisionError:  # A derivative may be infinite at the edge of the domain.
            return UNKNOWN

    def value(self, m: Vector) -> Real:
        return self.at(self.h, m[0])

    def slope(self, m: Vector) -> Vector:
        return [self.at(self.first, m[0])]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        return [[at_least(self.at(self.second, around[0]))]]  # By Taylor's theorem.


SMOOTH = {
    "exp": Smooth(exp, exp, exp),
    "logistic": Smooth(
        lambda m: arb(exp(m)).log1p(),
        lambda m: 1 / (1 + exp(-m)),
        lambda m: 1 / (2 + exp(m) + exp(-m)),
    ),
    "neg_log": Smooth(
        lambda m: -log(m), lambda m: -1 / m, lambda m: 1 / m / m, lambda m: m > 0, (0,)
    ),
    "neg_entropy": Smooth(
        lambda m: ZERO if m == 0 else m * log(m),
        lambda m: 1 + log(m),
        lambda m: 1 / m,
        lambda m: m >= 0,
        (0,),
    ),
    # Below 0 it goes on as m + m².
    "xexp": Smooth(
        lambda m: (
            greater(m, ZERO) * exp(greater(m, ZERO)) + lesser(m, ZERO) * (1 + lesser(m, ZERO))
        ),
        lambda m: (1 + greater(m, ZERO)) * exp(greater(m, ZERO)) + 2 * lesser(m, ZERO),
        lambda m: (2 + greater(m, ZERO)) * exp(greater(m, ZERO)),
    ),
}


@dataclass(frozen=True)
class Power(Atom):
    """|m|ᵖ for p > 1. For m ≥ 0 it is −mᵖ if 0 < p < 1, and mᵖ if p < 0."""

    p: fmpq

    def __post_init__(self) -> None:
        vars(self).update(edges=(0,) if self.p < 1 else (), sign=-1 if 0 < self.p < 1 else 1)

    def value(self, m: Vector) -> Real:
        return self.sign * power(m[0], self.p) if self.p > 1 or m[0] >= 0 else UNKNOWN

    def surd(self, m: Vector) -> tuple[Real, fmpq]:
        square, value = power(m[0], 2 * self.p), self.value(m)
        is_root = are_rational([square]) and not are_rational([value]) and value.is_finite()
        return (fmpq(self.sign), square) if is_root else (value, ONE)

    def slope(self, m: Vector) -> Vector:
        is_inside = self.p > 1 or m[0] > 0
        return [self.sign * self.p * signed_power(m[0], self.p - 1) if is_inside else UNKNOWN]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        """By Taylor's theorem. For p > 2, h is convex in m², and so above its tangent in m²."""
        p = self.p
        least = abs(p * (p - 1)) * least_power(around[0], p - 2)
        return [[greater(least, p * least_power(m[0], p - 2)) if p > 2 else least]]


@dataclass(frozen=True)
class Piecewise(Atom):
    """h(m) is the greatest y·m − q·y²/2 over lower ≤ y ≤ upper. A maximum of lines is convex."""

    lower: fmpq | None
    upper: fmpq | None
    q: fmpq = ZERO

    def __post_init__(self) -> None:
        limits = [y for y in (self.lower, self.upper) if y is not None]
        is_linear, is_wall = limits == [1, 1] and not self.q, len(limits) < 2 and not self.q
        is_ordered = len(limits) < 2 or limits[0] < limits[1] or is_linear
        require(self.q >= 0 and is_ordered and not (is_wall and any(limits)), "no such atom exists")
        vars(self).update(is_linear=is_linear, is_wall=is_wall, has_kink=not (self.q or is_linear))

    def value(self, m: Vector) -> Real:
        if self.is_wall:
            holds = (self.upper is not None or m[0] <= 0) and (self.lower is not None or m[0] >= 0)
            return ZERO if holds else UNKNOWN
        if not self.q:
            return greater(self.lower * m[0], self.upper * m[0])
        (y,) = self.slope(m)
        return y * (m[0] - self.q * y / 2)

    def slope(self, m: Vector) -> Vector:
        if not self.q:
            return self.straight(m) or [UNKNOWN]
        y = m[0] / self.q if self.lower is None else greater(m[0] / self.q, self.lower)
        return [y if self.upper is None else lesser(y, self.upper)]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        is_above = self.lower is None or around[0] > self.q * self.lower
        is_below = self.upper is None or around[0] < self.q * self.upper
        return [[1 / self.q if self.q and is_above and is_below else ZERO]]

    def straight(self, m: Vector) -> Vector | None:
        if self.upper is not None and (m[0] > self.q * self.upper or self.is_linear):
            return [self.upper]
        return [self.lower] if self.lower is not None and m[0] < self.q * self.lower else None

    def room(self, y: Vector) -> Real:
        above = arb("inf") if self.lower is None else y[0] - self.lower
        return above if self.upper is None else lesser(above, self.upper - y[0])

    def contact(self, y: Vector) -> list[tuple["Piecewise", Vector, fmpq]]:
        for wall, limit in ((AT_MOST, self.lower), (AT_LEAST, self.upper)):
            if limit is not None and y[0] == limit:
                return [] if self.is_linear else [(wall, [ONE], self.q * limit)]
        return super().contact(y)


AT_MOST, AT_LEAST, EQUAL = Piecewise(ZERO, None), Piecewise(None, ZERO), Piecewise(None, None)
LINEAR, SQUARE = Piecewise(ONE, ONE), Piecewise(None, None, ONE / 2)


@dataclass(frozen=True)
class Norm(Atom):
    length: int
    has_kink = True

    def value(self, m: Vector) -> Real:
        return norm(m)

    def surd(self, m: Vector) -> tuple[Real, fmpq]:
        return (ZERO, ONE) if are_zero(m) else (ONE, dot(m, m))

    def slope(self, m: Vector) -> Vector:
        size = norm(m)
        return [x / size if size > 0 else UNKNOWN for x in m]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        """With u = m/‖m‖ and v = m + Δ, ‖v‖ − uᵀv = (‖Δ‖² − (uᵀΔ)²)/(‖v‖ + uᵀv)."""
        u, k, index = self.slope(m), 1 / arb(norm(around)).upper(), range(self.length)
        return [[k * ((i == j) - u[i] * u[j]) for j in index] for i in index]

    def room(self, y: Vector) -> Real:
        return 1 - norm(y)

    def contact(self, y: Vector) -> list[tuple["Piecewise", Vector, fmpq]]:
        """A slope of length 1 touches on the ray m = t·y, where (I − yyᵀ)·m = 0 and yᵀm ≥ 0."""
        if self.room(y) > 0:
            return super().contact(y)
        across = [[int(i == j) - a * b for j, b in enumerate(y)] for i, a in enumerate(y)]
        return [(AT_LEAST, y, ZERO), *((EQUAL, factors, ZERO) for factors in across)]


def off_ray(d: Vector, m: Vector) -> list[Vector]:
    """The matrix of the least Σ dᵢ·(Δᵢ − t·mᵢ)² over t. It only falls if a dᵢ does.

    That is the Hessian of ±N, for N = (Σ wᵢ·|mᵢ|ᵖ)^(1/p) and dᵢ = |p − 1|·wᵢ·|mᵢ|^(p−2)·N^(1−p).
    Balls that hold it throughout a box hold its average along a step, as Taylor's theorem needs.
    """
    pulls, index = [a * x for a, x in zip(d, m, strict=True)], range(len(m))
    whole = arb(dot(pulls, m))
    return [[(i == j) * d[i] - pulls[i] * pulls[j] / whole for j in index] for i in index]


def on_ray(u: Vector) -> list[tuple[Piecewise, Vector, fmpq]]:
    """As `contact` gives it: m is a multiple of u that is not negative."""
    require(are_rational(u), "a ray of minimizers is not rational")
    across = [[int(i == j) * dot(u, u) - a * b for j, b in enumerate(u)] for i, a in enumerate(u)]
    return [(AT_LEAST, u, ZERO), *((EQUAL, factors, ZERO) for factors in across)]


def p_norm(m: Vector, p: fmpq) -> Real:
    return power(sum(power(x, p) for x in m), 1 / p)


@dataclass(frozen=True)
class PNorm(Atom):
    p: fmpq
    length: int
    has_kink = True

    def value(self, m: Vector) -> Real:
        return p_norm(m, self.p)

    def slope(self, m: Vector) -> Vector:
        size = self.value(m)
        return [signed_power(x / size, self.p - 1) if size > 0 else UNKNOWN for x in m]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        factor = (self.p - 1) * least_power(self.value(around), 1 - self.p)
        return off_ray([factor * least_power(x, self.p - 2) for x in around], around)

    def room(self, y: Vector) -> Real:
        """By Hölder's inequality. ‖m‖ₚ is at least ‖m‖, or ‖m‖/√length if p > 2."""
        room = 1 - p_norm(y, self.p / (self.p - 1))
        return room / sqrt(fmpq(self.length)) if self.p > 2 and room != 0 else room

    def contact(self, y: Vector) -> list[tuple[Piecewise, Vector, fmpq]]:
        if self.room(y) > 0:
            return super().contact(y)
        require(self.room(y) == 0, "a slope may or may not have room")
        return on_ray([signed_power(x, 1 / (self.p - 1)) for x in y])


@dataclass(frozen=True)
class NegMean(Atom):
    """−(Σ mᵢᵖ)^(1/p) for m ≥ 0 and p < 1; and −Π mᵢ^wᵢ for p = 0."""

    p: fmpq
    weights: tuple[fmpq, ...]
    is_conic = True

    def __post_init__(self) -> None:
        is_whole = set(self.weights) == {ONE} if self.p else sum(self.weights) == 1
        require(self.p < 1 and is_whole and min(self.weights) > 0, "no such mean exists")
        vars(self).update(length=len(self.weights), edges=tuple(range(len(self.weights))))

    def value(self, m: Vector) -> Real:
        if not all(x >= 0 for x in m):
            return UNKNOWN
        if self.p <= 0 and any(x == 0 for x in m):
            return ZERO
        if self.p:
            return -p_norm(m, self.p)
        common = math.lcm(*(min(int(w.q), 1001) for w in self.weights))
        common = common if common <= 1000 else 1
        return -power(math.prod(map(power, m, (w * common for w in self.weights))), ONE / common)

    def slope(self, m: Vector) -> Vector:
        size, pairs = -self.value(m), zip(m, self.weights, strict=True)
        return [-w * power(x / size, self.p - 1) if size > 0 else UNKNOWN for x, w in pairs]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        pairs = zip(self.slope(around), around, strict=True)
        return off_ray([at_least((self.p - 1) * y / arb(x)) for y, x in pairs], around)

    def room(self, y: Vector) -> Real:
        """The mean of m is at most −yᵀm/D, where D is the dual mean of −y (Hölder)."""
        require(all(x < 0 for x in y), "a slope is not one of its atom's")
        shares = [-x / w for x, w in zip(y, self.weights, strict=True)]
        dual = p_norm(shares, self.p / (self.p - 1)) if self.p else -self.value(shares)
        return (1 - 1 / dual) / sum(-1 / x for x in y)

    def at_edge(self, zeros: set[int]) -> tuple[set[int], Atom | None]:
        rest = self.weights[len(zeros) :]
        return zeros, NegMean(self.p, rest) if self.p > 0 and rest else None


@dataclass(frozen=True)
class Perspective(Atom):
    """s·f(v/s) of the rows (v, s), where s ≥ 0 and f(0) = 0."""

    f: Atom
    length, is_conic = 2, True

    def __post_init__(self) -> None:
        vars(self).update(edges=(*self.f.edges, 1))

    def ratio(self, m: Vector) -> Vector:
        """Where s is 0 and v is not, Huber's is on a straight piece, and any u on that serves."""
        if self.is_huber and m[1] == 0 and (m[0] > 0 or m[0] < 0):
            return [self.f.upper if m[0] > 0 else self.f.lower]
        return [m[0] / m[1] if m[1] > 0 else UNKNOWN]

    def value(self, m: Vector) -> Real:
        if are_zero(m):
            return ZERO
        return dot(self.slope(m), m) if m[1] == 0 else m[1] * self.f.value(self.ratio(m))

    def room(self, y: Vector) -> Real:
        """(a, b) is a slope just if a is one of f's, and b + f*(a) ≤ 0. Moving a by r ≤ 1 raises
        f*, which is convex and not negative, by at most r·(f*(a − 1) + f*(a + 1))."""
        (a, b), is_square = y, isinstance(self.f, Piecewise)
        at, before, after = (x * x / 4 if is_square else exp(x - 1) for x in (a, a - 1, a + 1))
        room = lesser(-(b + at) / (1 + before + after), ONE)
        return lesser(room, self.f.room([a])) if self.is_huber else room

    def slope(self, m: Vector) -> Vector:
        y = self.f.slope(u := self.ratio(m))
        return [*y, self.f.value(u) - dot(u, y)]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        """The Hessian is f″(u)/s times bbᵀ, where u = v/s and b = (1, −u)."""
        u = self.ratio(around)
        k = ZERO if around[1] == 0 else at_least(self.f.curvature(u, u)[0][0] / arb(around[1]))
        b = [ONE, -u[0]]
        return [[k * x * y for y in b] for x in b]

    @property
    def is_huber(self) -> bool:
        return isinstance(self.f, Piecewise) and self.f.upper is not None

    def at_edge(self, zeros: set[int]) -> tuple[set[int], Atom | None]:
        return (
            (zeros, Piecewise(self.f.lower, self.f.upper)) if self.is_huber else (zeros | {0}, None)
        )


@dataclass(frozen=True)
class LogSumExp(Atom):
    length: int

    def value(self, m: Vector) -> Real:
        return arb(sum(map(exp, m))).log1p()

    def slope(self, m: Vector) -> Vector:
        whole = 1 + sum(map(exp, m))
        return [exp(x) / whole for x in m]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        """ΔᵀHΔ is a variance under the probabilities p. If no row moves by more than r, then no
        probability shrinks by more than the factor exp(−2r), and so neither does the variance."""
        r = max(arb(x - y).abs_upper() for x, y in zip(around, m, strict=True))
        p, k, index = self.slope(m), at_least(exp(-2 * r)), range(self.length)
        return [[k * p[i] * ((i == j) - p[j]) for j in index] for i in index]


@dataclass(frozen=True)
class QuadForm(Atom):
    matrix: tuple[tuple[fmpq, ...], ...]

    def __post_init__(self) -> None:
        """No eigenvalue of a symmetric P is negative just if no coefficient of det(xI + P) is."""
        vars(self).update(length=len(self.matrix))
        require(self.matrix == tuple(zip(*self.matrix, strict=False)), "P is not symmetric")
        is_convex = self.matrix and (
            is_definite(self.bending()) or min((-fmpq_mat(self.matrix)).charpoly().coeffs()) >= 0
        )
        require(is_convex, "P is not positive semidefinite")

    def value(self, m: Vector) -> Real:
        return dot(m, self.slope(m)) / 2

    def slope(self, m: Vector) -> Vector:
        return [2 * dot(row, m) for row in self.bending()]

    def curvature(self, m: Vector, around: Vector) -> list[Vector]:
        return [[2 * a for a in row] for row in self.matrix]

    def bending(self) -> list[Vector]:
        return list(map(list, self.matrix))


@dataclass(frozen=True, eq=False)
class Run:
    """The term weight·h(rows·z − levels) of its owner, which is the cost or a constraint.

    A stage gives it a `slope` if it may be at its kink. It is *tight* if the stage also claims that
    its rows are zero at the centre. `states` has "b" for each row in the basis of that claim.
    """

    atom: Atom
    owner: int
    rows: list[Row]
    levels: Vector
    weight: Surds
    slope: Vector | None = None
    states: str = "l"

    @cached_property
    def w(self) -> Real:
        return sum(x * sqrt(radicand) for x, radicand in self.weight)

    @property
    def is_tight(self) -> bool:
        return self.slope is not None and "l" not in self.states

    def at(self, z: Vector) -> Vector:
        return [times(row, z) - c for row, c in zip(self.rows, self.levels, strict=True)]

    def has(self, variables: Iterable[int]) -> bool:
        return any(not row.keys().isdisjoint(variables) for row in self.rows)

    def equations(self) -> list[Row | None]:
        """Each row with its constant term, if that is rational."""
        pairs = zip(self.rows, self.levels, strict=True)
        return [row | {CONSTANT: -c} if are_rational([c]) else None for row, c in pairs]


Slopes = dict[Run, Vector]


# 3. One stage.


class Stage:
    """Making one proves that the balls `near` hold a minimizer z* of these runs.

    Variable j is measured in `units[j]`, and the box reaches one unit each way. The *slice* is
    where the held and parked variables are at the point. Balanced variables move in the slice, but
    z* has them at the point too.
    """

    def __init__(self, runs: list[Run], given: dict[str, Any]) -> None:
        self.runs, self.point, self.states = runs, given["point"], given["constraints"]
        self.units, self.cost_unit = [fmpq(2) ** e for e in given["radii"]], 2 ** arb(given["unit"])
        self.free, self.held, self.parked, self.balanced = (
            {j for j, role in enumerate(given["roles"]) if role == own} for own in "fhpb"
        )
        self.moving, self.unheld = (
            self.free | self.balanced,
            set(range(len(self.point))) - self.held,
        )
        self.box = self.widened(self.point, self.unheld, ONE)
        self.around = {run: run.at(self.box) for run in runs}
        self.constraints = {run.owner for run in runs} - {COST}
        self.multipliers = {COST: ONE} | {k: given["multipliers"][k] for k in self.constraints}
        self.slopes = {run: run.slope for run in runs if run.slope is not None}
        self.tight = {run for run in runs if run.is_tight}
        self.loose = {k for k in self.constraints if self.states[k] == "l"}

        require(min(self.multipliers.values()) >= 0, "a multiplier is negative")
        for run in runs:
            if run.slope is not None:
                require(run.atom.room(run.slope) >= 0, "a slope is not one of its atom's")
            elif run.has(self.unheld) and self.multipliers[run.owner] != 0:
                found = [run.atom.value(self.around[run]), *run.atom.slope(self.around[run])]
                require(all(arb(x).is_finite() for x in found), "a run is not smooth in the box")

        self.near = self.minimizers(self.centre())
        self.optimal = self.exact_forces or self.optimal_forces()
        self.require_held()
        if not self.is_exact and (stays := self.parked | self.balanced):
            require(self.null_directions(stays) is not None, "a parked variable is not so")

    def widened(self, z: Vector, variables: set[int], distance: Real) -> Vector:
        spread = arb(0, 1) * distance
        return [x + spread * self.units[j] if j in variables else x for j, x in enumerate(z)]

    def matrix(self, rows: list[Row], variables: set[int]) -> arb_mat:
        """These rows, on these variables in their units."""
        columns = sorted(variables)
        entries = [row[j] * self.units[j] if j in row else 0 for row in rows for j in columns]
        return arb_mat(len(rows), len(columns), entries)

    def reach(self, row: Row) -> arb:
        return arb(sum(abs(a) * self.units[j] for j, a in row.items() if j in self.unheld)).upper()

    def of(self, owner: int) -> list[Run]:
        return [run for run in self.runs if run.owner == owner]

    def value(self, owner: int, z: Vector) -> Real:
        return sum(run.w * run.atom.value(run.at(z)) for run in self.of(owner))

    def gradient(self, owner: int, z: Vector, slopes: Slopes) -> Row:
        runs = self.of(owner)
        forces = [run.w * y for run in runs for y in slopes.get(run) or run.atom.slope(run.at(z))]
        return combined(forces, [row for run in runs for row in run.rows])

    def lagrangian_gradient(self, z: Vector, slopes: Slopes, multipliers: dict[int, Real]) -> Row:
        return combined(multipliers.values(), [self.gradient(k, z, slopes) for k in multipliers])

    def flat(self, rows: Iterable[Row | None], free: set[int]) -> Span:
        """The affine set where these rows are zero, and just these variables leave the point."""
        fixed = [{j: ONE, CONSTANT: -x} for j, x in enumerate(self.point) if j not in free]
        return Span([*filter(None, rows), *fixed], [*range(len(self.point)), CONSTANT])

    def is_zero_on(self, flat: Span, runs: Iterable[Run]) -> bool:
        """Whether their sum is exactly zero on a flat, within the box. Each run must be constant
        there, or straight; and the straight ones must cancel."""
        terms = []
        for run in runs:
            if None in (rows := run.equations()):
                return False
            if are_rational(m := list(map(flat.value, rows))):
                x, root = run.atom.surd(m)
                terms.append(([(a, r * root) for a, r in run.weight], {CONSTANT: x}))
            elif y := run.atom.straight(self.around[run]):
                m = run.at(self.point)
                base = {CONSTANT: run.atom.value(m) - dot(y, m)}
                terms.append((run.weight, combined([ONE, *y], [base, *rows])))
            else:
                return False
        is_known = all(are_rational(row.values()) for _, row in terms)
        return is_known and not any(map(flat.remainder, by_root(terms)))

    # 3.1. The centre is a point at which all the tight runs and constraints are exactly zero.

    def centre(self) -> Vector:
        """Let e be the basis's equations, and try the points p + Y·w. By the mean value theorem,
        e(p + Y·w) = e(p) + J·Y·w for some J in the balls of the Jacobian. So w ↦ −(J·Y)⁻¹·e(p) maps
        its own enclosure into itself, and has a fixed point (Brouwer), which is a zero of e."""
        are_tight = all(are_zero(run.at(self.point)) for run in self.tight)
        if are_tight and self.are_tight_on(self.flat([], set()), self.constraints - self.loose):
            return self.point
        rows, curved, scales, Y, JY = self.basis
        residual = [run.at(self.point)[i] for run, i in rows]
        residual += [sum(map(self.smoothed, self.of(k))) for k in curved]
        column = arb_mat(len(scales), 1, [x / s for x, s in zip(residual, scales, strict=True)])
        steps, centre = (Y * JY.solve(column, nonstop=True)).entries(), list(self.point)
        require(all(abs(x) < 0.5 for x in steps), "the point is too far from its tight rows")
        for j, step in zip(sorted(self.free), steps, strict=True):
            centre[j] -= step * self.units[j]
        return centre

    def smoothed(self, run: Run) -> Real:
        """At the point. A tight run is replaced by its tangent, which is the same at the centre."""
        m = run.at(self.point)
        return run.w * (dot(run.slope, m) if run.is_tight else run.atom.value(m))

    def are_tight_on(self, flat: Span, constraints: Iterable[int]) -> bool:
        return all(self.is_zero_on(flat, set(self.of(k)) - self.tight) for k in constraints)

    @cached_property
    def basis(self) -> tuple[list[tuple[Run, int]], list[int], Vector, arb_mat, arb_mat]:
        """Its rows and its constraints; a scale for each; a rough inverse Y of their Jacobian J
        in the free variables; and J·Y. All else that is tight must follow from its rows."""
        tight = [run for run in self.runs if run.is_tight]
        rows = [(run, i) for run in tight for i, state in enumerate(run.states) if state == "b"]
        curved = [k for k in sorted(self.constraints) if self.states[k] == "b"]
        flat = self.flat((run.equations()[i] for run, i in rows), self.free)
        for run in tight:
            for row, state in zip(run.equations(), run.states, strict=True):
                require(state == "b" or (row and not flat.remainder(row)), "a row is not tight")
        others = self.constraints - self.loose - set(curved)
        require(self.are_tight_on(flat, others), "a constraint is not tight")
        for run in self.slopes:
            require(run.is_tight or run.owner not in curved, "a tight constraint has a loose kink")

        jacobian = [run.rows[i] for run, i in rows]
        jacobian += [self.gradient(k, self.box, self.slopes) for k in curved]
        scales = list(map(self.reach, jacobian))
        scaled = [combined([1 / s], [row]) for s, row in zip(scales, jacobian, strict=True)]
        J = self.matrix(scaled, self.free)
        Y = (J.mid().transpose() * (J.mid() * J.mid().transpose()).inv(nonstop=True)).mid()
        JY = J * Y
        is_regular = all(x.is_finite() for x in JY.inv(nonstop=True).entries())
        require(is_regular, "the basis is not independent")
        return rows, curved, scales, Y, JY

    # 3.2. The inequality.

    def minimizers(self, c: Vector) -> Vector:
        """Balls that hold every minimizer of the slice; or the point, if it is exactly a minimizer.

        At a kink, h(v) ≥ yᵀv + room·‖v‖²/far, where v = m + Δ and far ≥ ‖v‖ throughout the box.
        Since ‖v‖² ≥ ‖Δ‖²/2 − ‖m‖², that is a quadratic in Δ which starts below h(m) by a gap of at
        most h(m) − yᵀm + room·‖m‖. So each function is at least T + Q, where T is its tangent less
        its gaps and Q ≥ 0 is a quadratic form. For a constraint, let T = ℓ(d) − slack. Where it
        holds, T ≤ −Q ≤ 0, and so

            0  =  T + |T|  ≥  T + Q/2 + T²/(2·far)  ≥  ℓ − 2·slack + Q/2 + ℓ²/(4·far),

        with far ≥ |T|. Add these to the cost, each times its multiplier.
        """
        slacks = dict.fromkeys(self.multipliers, ZERO)
        values = dict(slacks)
        for run in (run for run in self.runs if not run.is_tight):
            values[run.owner] += run.w * (h := run.atom.value(m := run.at(c)))
            if run.slope is not None and not are_zero(m):
                room = run.atom.room(run.slope)
                slacks[run.owner] += run.w * (h - dot(run.slope, m) + room * norm(m))
        require(arb(values[COST]).is_finite(), "the centre is beyond a wall, or outside a domain")
        for k in self.loose:
            require(values[k] <= 0, "the centre breaks a constraint")
            slacks[k] -= values[k]

        gap = 2 * dot(list(self.multipliers.values()), list(slacks.values()))
        g = self.lagrangian_gradient(c, self.slopes, self.multipliers)
        self.exact_forces = self.cancelling(g) if c is self.point and gap == 0 else None
        self.is_exact = self.exact_forces is not None
        if self.is_exact:
            return c
        # With H ⪰ σI, −δ − ‖g‖·t + σ·t²/2 is positive for every t beyond this distance.
        least = least_eigenvalue(self.curvature(c, self.slopes, self.multipliers, slacks))
        require(least > 0, "the cost is not shown to curve in every direction")
        slope = norm(self.matrix([g], self.moving).entries())
        distance = (2 * slope / least + sqrt(2 * abs(gap) / least)).upper()
        require(distance < 0.5, "the inequality does not keep the minimizers in the box")
        return c if distance == 0 else self.widened(c, self.moving, distance)

    def tangent(self, run: Run) -> tuple[Surds, Vector]:
        """A weight and a slope at the point. A norm's root goes into its weight."""
        m = run.at(self.point)
        if run.slope or not (isinstance(run.atom, Norm) and are_rational(m) and any(m)):
            return run.weight, run.slope or run.atom.slope(m)
        return [(x / dot(m, m), root * dot(m, m)) for x, root in run.weight], m

    def cancelling(self, g: Row) -> tuple[Slopes, dict[int, Real]] | None:
        """Forces with which the point itself is stationary, if there are any.

        They are those given, if g is 0. Or else g is Σ √b·gᵦ for rational gᵦ. If each gᵦ is a
        combination of the basis's rows that have room, then a change in their slopes cancels g.
        """
        if self.unheld.isdisjoint(g):
            return self.slopes, self.multipliers
        terms = []
        for run in (r for r in self.runs if r.has(self.unheld) and self.multipliers[r.owner] > 0):
            weight, y = self.tangent(run)
            terms.append((weight, combined([self.multipliers[run.owner] * x for x in y], run.rows)))
        roomy = [run for run in self.runs if run.is_tight and run.atom.room(run.slope) > 0]
        rows = [(run, i) for run in roomy for i, state in enumerate(run.states) if state == "b"]
        if not all(are_rational(row.values()) for _, row in terms):
            return None
        span = Span([run.rows[i] for run, i in rows], sorted(self.unheld))
        if not all(self.unheld.isdisjoint(span.remainder(row)) for row in by_root(terms)):
            return None
        J = self.matrix([run.rows[i] for run, i in rows], self.unheld)
        found = (J * J.transpose()).solve(
            J * self.matrix([g], self.unheld).transpose(), nonstop=True
        )
        slopes = {run: list(y) for run, y in self.slopes.items()}
        for (run, i), change in zip(rows, found.entries(), strict=True):
            slopes[run][i] -= change / arb(self.multipliers[run.owner] * run.w)
        are_allowed = all(run.atom.room(slopes[run]) > 0 for run, _ in rows)
        return (slopes, self.multipliers) if are_allowed else None

    def curvature(
        self, c: Vector, slopes: Slopes, multipliers: dict[int, Real], slacks: dict[int, Real]
    ) -> arb_mat:
        """H. Less is true too, so all of it is halved, and a very stiff row is made less so."""
        left, right = [], []

        def add(row: Row, stiffness: arb) -> None:
            if (reach := self.reach(row)) > 0 and stiffness > 0:
                left.append(row)
                right.append(combined([lesser(stiffness, self.cost_unit / reach**2)], [row]))

        for k in (k for k in multipliers if multipliers[k] > 0):
            for run in (run for run in self.of(k) if run.has(self.moving)):
                weight, around = at_least(multipliers[k] * run.w), self.around[run]
                if run in slopes:
                    room = at_least(run.atom.room(slopes[run]))
                    for row in run.rows:
                        add(row, at_least(weight * room / arb(norm(around)).upper()))
                else:
                    left += run.rows
                    for factors in run.atom.curvature(run.at(c), around):
                        right.append(combined([weight * x for x in factors], run.rows))
            if k != COST:
                tangent = self.gradient(k, c, slopes)
                add(tangent, at_least(multipliers[k] / (self.reach(tangent) + abs(slacks[k]))))
        return self.matrix(left, self.moving).transpose() * self.matrix(right, self.moving) / 2

    # 3.3. The true slopes and multipliers, which show that the held variables stay where they are.

    def optimal_forces(self) -> tuple[Slopes, dict[int, Real]] | None:
        """Balls that hold slopes and multipliers with which z* is stationary, if that is shown.

        Suppose that the loose constraints are slack, and that all other kinks are tight. Take the
        best point at which all that is tight is zero; the inequality puts it in `near`. There the
        Lagrangian's gradient g is −Jᵀ·change for some change in the basis's forces (Lagrange). If
        the changed forces are allowed ones, that point is a minimizer.

        If the basis is all that is tight and can move, they need no such test. A true minimizer
        then has optimal forces, and they differ from those given just in the basis.
        """
        if any(self.multipliers[k] != 0 or not self.value(k, self.near) < 0 for k in self.loose):
            return None
        if not all(run.is_tight or run.owner in self.loose for run in self.slopes):
            return None
        try:
            rows, curved, scales, Y, JY = self.basis
        except Refused:
            return None
        g = self.lagrangian_gradient(self.near, self.slopes, self.multipliers)
        found = JY.transpose().solve((self.matrix([g], self.free) * Y).transpose(), nonstop=True)
        changes = [-x / s for x, s in zip(found.entries(), scales, strict=True)]
        slopes, multipliers = {run: list(y) for run, y in self.slopes.items()}, {**self.multipliers}
        for k, change in zip(curved, changes[len(rows) :], strict=True):
            multipliers[k] += change
        for (run, i), change in zip(rows, changes, strict=False):
            if not multipliers[run.owner] > 0:
                return None
            slopes[run][i] += change / (multipliers[run.owner] * run.w)

        dependent = [run for run in self.tight if "t" in run.states]
        dependent += [run for k in self.constraints if self.states[k] == "t" for run in self.of(k)]
        are_allowed = all(multipliers[k] > 0 for k in curved)
        are_allowed &= all(run.atom.room(slopes[run]) > 0 for run, _ in rows)
        is_shown = are_allowed or not any(run.has(self.free) for run in dependent)
        return (slopes, multipliers) if is_shown else None

    @cached_property
    def forces(self) -> tuple[Slopes, dict[int, Real]]:
        """Those, or else what is known without them."""
        return self.optimal or (
            {run: [UNKNOWN] * len(run.rows) for run in self.slopes},
            {COST: ONE},
        )

    @cached_property
    def pinned(self) -> list[Run]:
        """The runs that are zero at every minimizer, since their optimal slopes have room."""
        slopes, multipliers = self.forces
        pushed = (run for run in slopes if multipliers.get(run.owner, ZERO) > 0)
        return [run for run in pushed if run.atom.room(slopes[run]) > 0]

    def require_held(self) -> None:
        """A pinned run whose rows have one variable each can take up what is left of their slopes.
        If room remains, z* is stationary in them too, and every minimizer has them where z* does.
        The n slopes of a run may each change by room/√n."""
        (slopes, multipliers), capacity = self.forces, defaultdict(fmpq)
        waiting = set(self.held)
        for run in (run for run in self.pinned if all(len(row) == 1 for row in run.rows)):
            share = run.atom.room(slopes[run]) / sqrt(fmpq(len(run.rows)))
            for j, a in (entry for row in run.rows for entry in row.items()):
                capacity[j] += multipliers[run.owner] * run.w * abs(a) * share
                waiting -= {j} if run.atom == EQUAL else set()
        if waiting:
            require(self.optimal, "the slopes that would hold a variable are not known")
            g = self.lagrangian_gradient(self.near, slopes, multipliers)
            are_held = all(abs(g.get(j, ZERO)) < capacity[j] for j in waiting)
            require(are_held, "a held variable's slope may be too great for what holds it")

    # 3.4. Many minimizers.

    @cached_property
    def binding(self) -> set[int]:
        return {COST} | {k for k in self.constraints if not self.value(k, self.near) < 0}

    def lines(self, still: set[int]) -> Slopes:
        """The slopes of the runs that are straight in the box, or that just `still` can move."""
        found = {}
        for run in self.runs:
            y = None if run.slope else run.atom.straight(self.around[run])
            if y is None and not run.has(self.unheld - still):
                y = None if run.slope and not are_zero(run.at(self.point)) else self.tangent(run)[1]
            if y and are_rational(y):
                found[run] = y
        return found

    def unchanging(self, owner: int, lines: Slopes, still: set[int]) -> tuple[list[Row], list[Row]]:
        """Rows of its bent runs, and of the sum of its others. They are those of a function that is
        nowhere higher than the owner's, and is the same while the variables in `still` stay.

        Each run in `lines` is replaced by its tangent. A norm loses each row that is 0 while those
        variables stay. Runs that are then equal are replaced by their weighted mean (Jensen).
        The given slopes must suit that function too. So at a kink there is no mean, and a row
        is lost only if its slope is 0.
        """
        rows, straight, alike = [], [], defaultdict(list)
        for run in self.of(owner):
            m, own = run.at(self.point), run.rows
            if run in lines:
                straight.append((self.tangent(run)[0], combined(lines[run], own)))
            elif len(own) == 1 and are_rational(m) and not run.slope:
                first, sign = next((own[0][j] for j in sorted(own[0].keys() - still)), m[0]), ONE
                if run.atom in (SMOOTH["logistic"], LogSumExp(1)) and first < 0:
                    sign = -ONE  # Its h(m) is h(−m) + m.
                    straight.append((run.weight, own[0]))
                moving = frozenset((j, sign * a) for j, a in own[0].items() if j not in still)
                alike[run.atom, moving, sign * m[0]].append((run.weight, combined([sign], own)))
            else:
                if isinstance(run.atom, Norm | PNorm):
                    triples = zip(own, m, run.slope or m, strict=True)
                    own = [{} if are_zero(xs) and still >= set(r) else r for r, *xs in triples]
                rows += [combined(factors, own) for factors in run.atom.bending()]
        return rows + [row for terms in alike.values() for row in by_root(terms)], by_root(straight)

    def null_directions(self, still: set[int]) -> list[set[int]] | None:
        """The variables that each parked variable's direction moves. None if it is not shown.

        Put tangents in place of the runs in `lines`, and drop the constraints that do not bind.
        That program is convex, is nowhere higher, and is the same near z* while the variables in
        `still` stay. If each parked or balanced variable has a direction along which it is
        constant, and which otherwise moves just free ones, then z* minimizes it, and so the true
        one. If just the balanced variables are still, then every other minimizer is one of the
        slice, moved along the parked directions.
        """
        order = [*self.free, *self.parked, *self.balanced]
        lines, still = self.lines(still), still | self.held
        parts = (own for k in self.binding for own in self.unchanging(k, lines, still))
        pivots = Span([row for own in parts for row in own], order).pivots
        if not self.free.issuperset(pivots):
            return None
        return [{j} | {i for i, row in pivots.items() if j in row} for j in self.parked]

    @cached_property
    def is_isolated(self) -> bool:
        """Whether z* is the slice's one minimizer. With z* as the centre and the optimal forces,
        the inequality has g = 0 and δ = 0. Without them, the cost is still affine between two
        minimizers, so the step has no curvature in its smooth runs, and moves no equality."""
        H = self.curvature(self.near, *self.forces, defaultdict(fmpq))
        # A power is strictly convex, although it has no curvature at 0.
        powers = [
            run for run in self.of(COST) if isinstance(run.atom, Power) and run.has(self.moving)
        ]
        rows = [combined([1 / self.reach(run.rows[0])], run.rows) for run in powers]
        B = self.matrix(rows, self.moving)
        return least_eigenvalue(H + B.transpose() * B * self.cost_unit if rows else H) > 0

    def encloses(self, variables: set[int]) -> bool:
        """Whether `at_minimizer` holds for every minimizer, in these variables."""
        if not (self.is_exact or self.parked or self.balanced):
            return True
        moved = self.null_directions(self.balanced)
        return moved is not None and all(map(variables.isdisjoint, moved)) and self.is_isolated

    @cached_property
    def known(self) -> Span:
        """A flat that holds z*."""
        free = {j for j in self.free if not are_rational([self.near[j]])}
        return self.flat((row for run in self.pinned for row in run.equations()), free)

    def at_minimizer(self, row: Row) -> Real:
        exact = self.known.value(row)
        return times(row, self.near) if exact is None else exact

    def equations(self, k: int) -> Iterator[Row]:
        """More equations that z* meets, for an owner whose multiplier is positive.

        A constraint is zero there. And the owner has no slope along a direction that changes no
        other binding function. Both are affine if just its straight runs and its squares move.
        """
        lines = {r: y for r in self.runs if not r.slope and (y := r.atom.straight(self.around[r]))}
        runs = [run for run in self.of(k) if run.has(self.free)]
        if k != COST and all(run in lines or run in self.pinned for run in runs):
            loose = [run for run in self.of(k) if run not in self.pinned]
            moving = [run for run in loose if run in lines]
            row = combined([r.w * lines[r][0] for r in moving], [r.rows[0] for r in moving])
            value = sum(run.w * run.atom.value(run.at(self.point)) for run in loose)
            yield row | {CONSTANT: value - times(row, self.point)}

        fixed = [row for run in runs if run not in lines and run.atom != SQUARE for row in run.rows]
        for other in self.binding - {k}:
            fixed += [row for own in self.unchanging(other, lines, set()) for row in own]
        pivots = Span(fixed, sorted(self.free)).pivots
        for j in self.free - set(pivots):
            step = defaultdict(
                fmpq, {j: ONE} | {i: -row[j] for i, row in pivots.items() if j in row}
            )
            factors, slopes = [], []
            for run in (run for run in runs if run in lines or run.atom == SQUARE):
                factors.append(run.w * times(run.rows[0], step))
                twice = combined([2], [run.rows[0] | {CONSTANT: -run.levels[0]}])
                slopes.append({CONSTANT: lines[run][0]} if run in lines else twice)
            yield combined(factors, slopes)

    @cached_property
    def narrow(self) -> Span:
        """A smaller flat that holds z*, which takes longer to find."""
        owners = [k for k, multiplier in self.forces[1].items() if multiplier > 0 and self.optimal]
        found = [row for k in owners for row in self.equations(k) if are_rational(row.values())]
        return self.flat([*self.known.pivots.values(), *found], self.free)

    def optimal_sets(self) -> Iterator[tuple[list[Row], list[Run]]]:
        """Ways to state the set of minimizers: rows that stay as at z*, and runs that must hold.

        With optimal forces, a feasible point is a minimizer just if, in each function whose
        multiplier is positive, every run is on its tangent and the tangents' sum is as at z*. An
        exact stage has those tangents; where one is irrational, held variables fix its run. Another
        has those of the runs with no free variable, and the rest must be straight, pinned or
        strictly convex. An isolated z* has just its null directions, along which the straight runs
        must stay straight.
        """
        pushing = {k for k, multiplier in self.forces[1].items() if multiplier > 0}
        active = [r for r in self.runs if r.owner in pushing and r.has(self.unheld)]
        lines = self.lines(self.parked | self.balanced)
        if self.is_exact:
            lines = {run: y for run in self.runs if are_rational(y := self.tangent(run)[1])}
        if self.is_exact or self.has_tangents(active, lines):
            # The cost's sum follows from the others. One with two roots in it is no rational row.
            sums = [self.unchanging(k, lines, self.held)[1] for k in pushing - {COST}]
            are_known = all(sum(not self.unheld.isdisjoint(x) for x in own) < 2 for own in sums)
            known = (r for r in active if self.is_exact or r in lines)
            if are_known and all(self.is_contact_known(r, lines) for r in known):
                yield self.on_tangents(pushing, lines, self.held, pushing - {COST})
        has_hull = self.null_directions(self.balanced) is not None and self.is_isolated
        if pushing == self.binding and has_hull:
            lines = self.lines(self.balanced)
            yield self.on_tangents(pushing, lines, self.held | self.balanced, pushing)

    def has_tangents(self, runs: list[Run], lines: Slopes) -> bool:
        """Whether each run that could go straight on from z* is known to, or known not to."""
        if not (self.optimal and all(x > 0 or x == 0 for x in self.optimal[1].values())):
            return False
        others = (run.atom for run in runs if run not in lines and run not in self.pinned)
        strict = Smooth | Power | LogSumExp | QuadForm
        return all(isinstance(h, strict) or h == SQUARE for h in others)

    def is_contact_known(self, run: Run, lines: Slopes) -> bool:
        """A conic run touches its tangent along a ray, and Huber's along more than that. At the
        apex, a slope with room touches nowhere else."""
        if not run.atom.is_conic:
            # A ball with no radius can make a stage exact, but gives no rational tangent.
            return run in lines or are_rational(run.at(self.point))
        if run.slope:
            return run.atom.room(run.slope) > 0
        return run in lines and not getattr(run.atom, "is_huber", False)

    def on_tangents(
        self, owners: set[int], lines: Slopes, still: set[int], summed: set[int]
    ) -> tuple[list[Row], list[Run]]:
        rows, walls = [{j: ONE} for j in still], []
        for k in owners:
            bent, sums = self.unchanging(k, lines, still)
            rows += bent + sums * (k in summed)
        for run in (run for run in lines if run.owner in owners):
            is_cone = (run.atom.is_conic or isinstance(run.atom, Norm | PNorm)) and not run.slope
            if is_cone and not run.has(self.unheld - still):
                continue
            contact = on_ray(run.at(self.point)) if is_cone else run.atom.contact(lines[run])
            for wall, factors, start in contact:
                row, level = combined(factors, run.rows), dot(factors, run.levels) + start
                if wall == EQUAL:
                    rows.append(row)
                else:
                    walls.append(Run(wall, COST, [row], [level], [(ONE, ONE)]))
        return rows, walls + [run for run in self.runs if run.owner not in owners]


# 4. From one stage to the next.


def key(run: Run) -> tuple[Any, ...]:
    rows = tuple(frozenset(row.items()) for row in run.rows)
    return run.atom, run.owner, rows, tuple(c if are_rational([c]) else None for c in run.levels)


def edge_runs(runs: list[Run], edge: list[tuple[Run, set[int]]]) -> dict[Run, set[int]]:
    """The program's own runs for those that an "edge" stage states, each with some of its edges."""
    found: dict[Run, set[int]] = {}
    for stated, zeros in edge:
        run = next((r for r in runs if r not in found and key(r) == key(stated)), None)
        require(run and zeros <= set(run.atom.edges), "a stage names rows that have no edge")
        found[run] = zeros
    return found


def without_edges(runs: list[Run], edges: dict[Run, set[int]]) -> list[Run]:
    """The same function where these rows are zero, with walls for what its domain then asks."""
    found = [run for run in runs if run not in edges]
    for run in (run for run in runs if run in edges):
        zeros, rest = run.atom.at_edge(edges[run])
        for i in sorted(zeros | set(run.atom.edges)):
            wall = EQUAL if i in zeros else AT_LEAST
            found.append(Run(wall, COST, [run.rows[i]], [run.levels[i]], [(ONE, ONE)]))
        if rest is not None:
            rows, levels = (
                [x for i, x in enumerate(xs) if i not in zeros] for xs in (run.rows, run.levels)
            )
            found.append(replace(run, atom=rest, rows=rows, levels=levels))
    return found


def matched(
    stated: list[Run], runs: list[Run], fixed: list[Row], before: Stage | None
) -> list[Run] | None:
    """These runs, with a stage's claims about them; or None if it states another program.

    After the first stage, its equalities may be any rows with the same span as those that are
    `fixed`. It may leave out a wall that they make constant, since that holds at z*.
    """

    waiting, found, equalities = defaultdict(list), [], []
    for run in reversed(runs):
        waiting[key(run)].append(run)
    for run in stated:
        if before and run.atom == EQUAL:
            level = before.at_minimizer(run.rows[0])
            if not arb(run.levels[0]).overlaps(arb(level)):
                return None
            equalities += run.rows
            found.append(replace(run, levels=[level]))
        elif waiting[key(run)]:
            found.append(replace(waiting[key(run)].pop(), slope=run.slope, states=run.states))
        else:
            return None
    columns = list(range(len(before.point) if before else 0))
    span, left = Span(fixed, columns), [run for own in waiting.values() for run in own]
    is_implied = all(before and r.atom.is_wall and not span.remainder(r.rows[0]) for r in left)
    return found if is_implied and span.pivots == Span(equalities, columns).pivots else None


def last_stage(runs: list[Run], tie_breaks: list[list[int]], stages: list[dict[str, Any]]) -> Stage:
    """Check the stages in turn. The last one's z* has the answer in the tie-breaks' variables."""
    cost = [run for run in runs if run.owner == COST and not run.atom.is_wall]
    goals = [("cost", cost)] + [
        ("tie-break", [Run(SQUARE, COST, [{j: ONE}], [ZERO], [(ONE, ONE)]) for j in listed])
        for listed in tie_breaks
    ]
    limits = [run for run in runs if run.owner != COST or run.atom.is_wall]
    sets, stage, aside = [([], limits)], None, []
    for given in stages:
        goal, owner, ignored, posed = given["goal"], given["owner"], given["ignored"], None
        if goal in ("constraint", "nothing", "edge"):
            objective = []
        else:
            require(goals and goals[0][0] == goal, "the stages are not in order")
            objective = goals.pop(0)[1]
        for fixed, limits in sets:
            limits = limits + aside
            own = [replace(run, owner=COST) for run in limits if owner and run.owner == owner]
            if goal == "edge":
                require(goals and goals[0][0] == "cost", "the stages are not in order")
                edges = edge_runs(goals[0][1] + limits, given["edge"])
                rows = [(run.rows[i], run.levels[i]) for run in edges for i in edges[run]]
                total = combined([-ONE] * len(rows), [row for row, _ in rows])
                own = [Run(LINEAR, COST, [total], [-sum(c for _, c in rows)], [(ONE, ONE)])]
            kept = [run for run in limits if not run.owner or run.owner not in (owner, *ignored)]
            if (posed := matched(given["runs"], objective + own + kept, fixed, stage)) is not None:
                break
        require(posed is not None, "a stage is not about what the stages before it have left")
        before, stage = stage, Stage(posed, given)
        sets, aside = stage.optimal_sets(), [r for r in limits if r.owner in set(ignored) - {owner}]
        if goal in ("constraint", "edge"):
            # If the least of a constraint is 0, then it holds just where it is least.
            own = [run for run in stage.of(COST) if not (run.atom.is_wall or run in stage.pinned)]
            require(stage.is_zero_on(stage.known, own), "a constraint is not shown to lack room")
        if goal == "edge":
            # No feasible row is negative, and their sum is at most 0. So each is 0.
            left = without_edges(goals[0][1] + limits, edges)
            goals[0] = "cost", [run for run in left if run.owner == COST and not run.atom.is_wall]
            left = [run for run in left if run not in goals[0][1]]
            zeros = [run for run in left if before and run.atom == EQUAL]
            are_met = all(before.at_minimizer(run.rows[0]) == run.levels[0] for run in zeros)
            require(are_met, "the last minimizer is not at the edge")
            # A later stage may leave out a wall because it holds at z*, so the new ones must.
            new = [run for run in left if before and run.atom == AT_LEAST and run not in limits]
            are_met = all(before.at_minimizer(run.rows[0]) >= run.levels[0] for run in new)
            require(are_met, "the last minimizer is outside a domain")
            sets = [(fixed + [run.rows[0] for run in zeros], [r for r in left if r not in zeros])]
            stage, aside = before, []
    is_late = len(goals) <= len(tie_breaks) and stages[-1]["goal"] not in ("constraint", "edge")
    require(is_late, "the stages end too soon")
    # A squared norm is least at one point, so the last tie-break leaves no choice.
    is_settled = not goals or stage.encloses({j for listed in tie_breaks for j in listed})
    require(is_settled, "the stages do not rule out other minimizers")
    return stage


def rounds_to(x: Real, claimed: float) -> bool:
    """Python rounds a quotient of integers correctly, with ties to even. A zero is 0.0."""
    if repr(claimed) == "-0.0":
        return False
    middle = fmpq(*claimed.as_integer_ratio())
    below, above = (
        fmpq(*y.as_integer_ratio()) if math.isfinite(y) else side * fmpq(2) ** 1024
        for side in (-1, 1)
        for y in [math.nextafter(claimed, side * math.inf)]
    )
    if isinstance(x, fmpq) and 2 * x in (below + middle, middle + above):
        return abs(x) <= abs(fmpq(int(sys.float_info.max))) and int(x.p) / int(x.q) == claimed
    return below + middle < 2 * x < middle + above


# 5. Reading. Each function returns a value of the kind that it names, or refuses the file.


def members(value: Any, what: str, names: str) -> list[Any]:
    has_them = isinstance(value, dict) and set(value) == set(names.split())
    require(has_them, f"{what} must have just these members: {names or 'none'}")
    return [value[name] for name in names.split()]


def items(value: Any, what: str, length: int | None = None) -> list[Any]:
    require(isinstance(value, list), f"{what} must be a list")
    require(length in (None, len(value)), f"{what} must have {length} entries")
    return value


def integer(value: Any, what: str, least: int, most: int) -> int:
    require(type(value) is int and least <= value <= most, f"{what} must be from {least} to {most}")
    return value


def letters(value: Any, what: str, allowed: str, length: int) -> str:
    is_text = isinstance(value, str) and len(value) == length and set(value) <= set(allowed)
    require(is_text, f"{what} must be {length} of the letters {allowed}")
    return value


def places(value: Any, what: str, size: int) -> list[int]:
    listed = [integer(j, f"each of {what}", 0, size - 1) for j in items(value, what)]
    require(len(set(listed)) == len(listed), f"one of {what} is listed twice")
    return listed


@dataclass
class Reader:
    size: int
    functions: int
    most_bits: int

    def number(self, value: Any) -> fmpq:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return fmpq(*value.as_integer_ratio())
        pattern = r"(-?[0-9]+)(?:/([1-9][0-9]*)|\*2\^(-?[0-9]{1,5}))?"
        text = isinstance(value, str) and len(value) <= MOST_BITS and re.fullmatch(pattern, value)
        require(text, "a number is expected")
        x = fmpq(fmpz(text[1]), fmpz(text[2] or 1)) * fmpq(2) ** int(text[3] or 0)
        require(x.height_bits() <= self.most_bits, "a number is too long")
        return x

    def numbers(self, value: Any, what: str, length: int | None = None) -> Vector:
        return list(map(self.number, items(value, what, length)))

    def surds(self, value: Any, depth: int = 0) -> Surds:
        """A term that holds an atom's value has a ball as its factor."""
        if not isinstance(value, list):
            return [(self.number(value), ONE)]
        require(0 < len(value) <= 10_000 and depth < 24, "a constant is too long or too deep")
        found = []
        for a, b in (items(pair, "a term of a constant", 2) for pair in value):
            x, root = self.height(b, depth) if isinstance(b, dict) else (ONE, self.number(b))
            require(root > 0, "a sum of roots is wrong")
            found += [(x * y, root * r) for y, r in self.surds(a, depth + 1)]
        return found

    def real(self, value: Any, depth: int = 0) -> Real:
        return sum(x * sqrt(r) for x, r in self.surds(value, depth))

    def height(self, value: Any, depth: int) -> tuple[Real, fmpq]:
        name, parameters, run = members(value, "an atom's value", "atom parameters run")
        atom = self.atom(name, parameters)
        found = atom.value([self.real(x, depth + 1) for x in items(run, "a run", atom.length)])
        require(abs(found) < fmpq(2) ** self.most_bits, "a constant is not finite, or is too great")
        return found, ONE

    def atom(self, name: Any, parameters: Any) -> Atom:
        if name == "piecewise":
            *limits, q = members(parameters, name, "lower upper q")
            return Piecewise(*(y if y is None else self.number(y) for y in limits), self.number(q))
        if name in ("norm", "log_sum_exp"):
            length = integer(*members(parameters, name, "length"), "length", 1, MOST_VARIABLES)
            return Norm(length) if name == "norm" else LogSumExp(length)
        if name == "quad_form":
            rows = items(*members(parameters, name, "matrix"), "matrix")
            return QuadForm(tuple(tuple(self.numbers(row, "a row", len(rows))) for row in rows))
        if name in ("power", "low_power"):
            p = self.number(*members(parameters, name, "p"))
            require(p > 1 if name == "power" else p and p < 1, "no such power exists")
            return Power(p)
        if name == "pnorm":
            length, p = members(parameters, name, "length p")
            require(self.number(p) > 1, "no such norm exists")
            return PNorm(self.number(p), integer(length, "length", 1, MOST_VARIABLES))
        if name == "neg_mean":
            p, weights = members(parameters, name, "p weights")
            return NegMean(self.number(p), tuple(self.numbers(weights, "weights")))
        if name == "over_scale":
            (threshold,) = members(parameters, name, "threshold")
            M = threshold if threshold is None else self.number(threshold)
            return Perspective(SQUARE if M is None else Piecewise(-2 * M, 2 * M, ONE / 2))
        if name == "rel_entr":
            members(parameters, name, "")
            return Perspective(SMOOTH["neg_entropy"])
        require(name in list(SMOOTH), "an atom is not known")
        members(parameters, name, "")
        return SMOOTH[name]

    def block(self, value: Any, may_lack_levels: bool) -> list[Run]:
        names = "atom parameters variables columns rows levels owners scale weights"
        name, parameters, listed, columns, table, levels, owners, scale, weights = members(
            value, "a block", names
        )
        atom, listed = self.atom(name, parameters), places(listed, "the variables", self.size)
        n, rows = len(items(table, "rows")), []
        require(n and n % atom.length == 0, "a block must have whole runs")
        for i, entries in enumerate(table):
            own = list(range(len(listed))) if columns is None else items(columns, "columns", n)[i]
            own = [listed[k] for k in places(own, "the columns", len(listed))]
            pairs = zip(own, self.numbers(entries, "a row", len(own)), strict=True)
            rows.append({j: a for j, a in pairs if a})
        levels = [
            UNKNOWN if c is None and may_lack_levels else self.real(c)
            for c in items(levels, "levels", n)
        ]
        owners = [COST] * n if owners is None else items(owners, "owners", n)
        owners = [
            integer(k, "an owner", 0, 0 if atom.is_wall else self.functions - 1) for k in owners
        ]
        weights, runs = [1] * n if weights is None else items(weights, "weights", n), []
        for part in (slice(i, i + atom.length) for i in range(0, n, atom.length)):
            owner, (factor, *_) = owners[part][0], map(self.surds, weights[part])
            is_even = all(x == weights[part][0] for x in weights[part]) and set(owners[part]) == {
                owner
            }
            require(is_even, "a run must have one weight")
            weight = [(x * y, r * s) for x, r in self.surds(scale) for y, s in factor]
            runs.append(Run(atom, owner, rows[part], levels[part], weight))
            require(runs[-1].w > 0, "a weight must be positive")
        return runs

    def stage(self, value: Any, program: list[list[Run]]) -> dict[str, Any]:
        names = "goal owner ignored field bits unit point roles radii multipliers constraints"
        is_edge = isinstance(value, dict) and value.get("goal") == "edge"
        members(value, "a stage", names + " blocks slopes states" + " edge" * is_edge)
        stage, most = dict(value, runs=[]), self.most_bits
        require(value["field"] in ("doubles", "balls", "rationals"), "a field is not known")
        last = self.functions - 1 if value["goal"] in ("constraint", "edge") else 0
        integer(
            value["owner"],
            "a stage's owner",
            int(value["goal"] == "constraint"),
            last * (not is_edge),
        )
        for k in items(value["ignored"], "ignored"):
            integer(k, "a constraint that is ignored", 1, last)
        for exponent in (value["unit"], *items(value["radii"], "radii", self.size)):
            integer(exponent, "an exponent", -most, most)
        letters(value["roles"], "roles", "fhpb", self.size)
        letters(value["constraints"], "constraints", "ltb", self.functions)
        stage["point"] = self.numbers(value["point"], "point", self.size)
        stage["multipliers"] = self.numbers(value["multipliers"], "multipliers", self.functions)

        if is_edge:
            _, rows, block = members(value["edge"], "an edge", "block rows runs")
            runs, zeros = self.block(block, True), defaultdict(set)
            for i in sorted(places(rows, "the rows", MOST_BYTES)):
                zeros[i // runs[0].atom.length].add(i % runs[0].atom.length)
            require(len(zeros) == len(runs), "an edge has not just the runs of its rows")
            stage["edge"] = list(zip(runs, zeros.values(), strict=True))
        if value["blocks"] is not None:
            program = [self.block(block, True) for block in items(value["blocks"], "blocks")]
        claims = (items(value[name], name, len(program)) for name in ("slopes", "states"))
        for runs, slopes, states in zip(program, *claims, strict=True):
            n = runs[0].atom.length
            if not (runs[0].atom.has_kink or (runs[0].atom.is_conic and states is not None)):
                require(slopes is None and states is None, "an atom with no kink takes no slopes")
                stage["runs"] += runs
                continue
            items(slopes, "slopes", n * len(runs))
            letters(states, "states", "ltb", n * len(runs))
            for i, run in zip(range(0, len(slopes), n), runs, strict=True):
                y = slopes[i : i + n]
                y = None if y == [None] * n else self.numbers(y, "slopes")
                stage["runs"].append(replace(run, slope=y, states=states[i : i + n]))
        return stage


def referee(data: bytes) -> str:
    """What the file with these bytes proves."""
    require(len(data) <= MOST_BYTES, f"the file has more than {MOST_BYTES:,} bytes")
    try:
        document = json.loads(data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        raise Refused("the file is not JSON, or is damaged") from None
    is_proof = isinstance(document, dict) and document.get("format") == "cvxreg proof"
    require(is_proof, "this is not a cvxreg proof file")
    integer(document.get("version"), "the version", 1, 1)
    names = "format version names answer program stages"
    _, _, labels, answer, program, stages = members(document, "the file", names)
    size, count, blocks, ties = members(program, "program", "size constraints blocks tie_breaks")

    size = integer(size, "the number of variables", 1, MOST_VARIABLES)
    most = min(MOST_BITS, MOST_WORK // max(data.count(b","), size**2))
    reader = Reader(size, 1 + integer(count, "the number of constraints", 0, len(data)), most)
    ties = [places(listed, "the variables", size) for listed in items(ties, "tie_breaks")]
    answered = sorted(places([j for listed in ties for j in listed], "the variables", size))
    require(ties and all(ties), "a tie-break is missing or empty")
    bits = [s.get("bits") if isinstance(s, dict) else None for s in items(stages, "stages")]
    # More precision than the file asks for makes up for the plainer arithmetic here.
    with ctx.workprec(2 * max((integer(b, "bits", 53, most) for b in bits), default=0) + 256):
        runs = [reader.block(block, False) for block in items(blocks, "blocks")]
        stages = [reader.stage(stage, runs) for stage in stages]
        stage = last_stage([run for block in runs for run in block], ties, stages)

        lines = [f"Over {size} variables z, minimize function 0 while the others are at most 0."]
        lines += map(described, blocks, runs)
        lines += [f"Then minimize the norm of z{listed}." for listed in ties]
        lines.append("Proved: these are the floats nearest the answer.")
        labels, answer = (items(each, "the answer", len(answered)) for each in (labels, answer))
        for j, label, claimed in zip(answered, labels, answer, strict=True):
            is_float = type(claimed) in (int, float) and abs(claimed) <= sys.float_info.max
            require(is_float and float(claimed) == claimed, "an entry of the answer is no float")
            require(isinstance(label, str), "each name must be a text")
            is_right = rounds_to(stage.at_minimizer({j: ONE}), float(claimed))
            if not is_right and (exact := stage.narrow.value({j: ONE})) is not None:
                is_right = rounds_to(exact, float(claimed))
            require(is_right, f"{label!a:.60} is not shown to round to the file's answer")
            lines.append(f"  z[{j}], named {label!a}: {float(claimed)!r}")
    return "\n".join(lines)


def described(block: dict[str, Any], runs: list[Run]) -> str:
    """A small block is written out."""
    lines = [f"  {block['atom']} {block['parameters']!s:.200} of {len(block['rows'])} rows"]
    for run in runs if len(block["rows"]) * (len(block["variables"]) + 1) <= 30 else ():
        for row, level in zip(run.rows, run.levels, strict=True):
            terms = " + ".join([*(f"{a}*z[{j}]" for j, a in row.items()), str(-level)])
            lines.append(f"    {terms}, in function {run.owner} with the weight {run.w}")
    return "\n".join(lines)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Two readers could take different copies of a repeated member, and see different problems."""
    require(len(dict(pairs)) == len(pairs), "an object repeats a member")
    return dict(pairs)


def main(arguments: list[str]) -> int:
    try:
        require(len(arguments) == 1, "give one proof file, as in: python referee.py FILE")
        with open(arguments[0], "rb") as file:
            print(referee(file.read(MOST_BYTES + 1)))
        return 0
    except Refused as error:
        reason = str(error)
    except OSError as error:
        reason = f"the file cannot be read: {error.strerror}"
    print(f"Not proved: {reason}.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
