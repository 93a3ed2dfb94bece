"""The optimality conditions of a named problem at someone's point, in floats.

At a minimizer, 0 ∈ ∂f + Σₖ wₖ·∂rₖ + the normals of the active constraints. The weight wₖ is 1 for a
penalty, and a multiplier for a budget. The residual is the member of that set which is nearest to
zero. With a penalty's weight left open, the same equation estimates the λ that was used.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog

from ...arithmetic.rounding import ZERO, Floats, nearest_float
from ...model.constraints import Budget, Linear, Zero
from ...model.layout import Layout
from ...model.regularizers.group_norm import GroupNorm
from ...problem import Problem
from ..measure.evaluation import ball_at
from ..measure.linearization import Linearization, normals, stacked
from .factors import Factor, Factors
from .findings import ROUNDING

#: Up to this many free variables, λ is fitted to the Newton step and not to the gradient.
_MOST_NEWTON = 300
_MOST_SECONDS = 10.0


def limits_of(constraint: Any, layout: Layout) -> tuple[Any, Floats, Floats]:
    """`Zero`, `Bounds` or `Linear` as A, lower and upper, where lower ≤ A·point ≤ upper."""
    floats = np.vectorize(lambda x: math.nan if x is None else nearest_float(x), [float])
    names, A = layout.names, sparse.eye_array(len(layout.names), format="csr")
    if isinstance(constraint, Zero):
        A = A[constraint.positions(names)]
    elif isinstance(constraint, Linear):
        A = sparse.csr_array(floats(constraint.rows(names)).reshape(-1, len(names)))
    pairs = [(ZERO, ZERO)] * A.shape[0] if isinstance(constraint, Zero) else constraint.pairs(names)
    lower, upper = np.tile(floats(pairs).reshape(-1, 2).T, layout.n_rows)
    A = sparse.kron(sparse.eye_array(layout.n_rows), A, format="csr")
    A.resize(A.shape[0], layout.size)
    return A, np.fmax(lower, -math.inf), np.fmin(upper, math.inf)


class Stationarity:
    """A problem's terms, read once for any number of points: the loss, penalties and budgets."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.layout, loss = problem, problem.loss.layout, problem.loss
        self.functions = [
            loss.function,
            *(loss.read(each.regularizer).times(each.exact_lam) for each in problem.penalties),
            *(loss.read(each.regularizer) for each in problem.budgets),
        ]
        self.budgets = dict(enumerate(problem.budgets, 1 + len(problem.penalties)))
        sides = (each for each in problem.constraints if not isinstance(each, Budget))
        self.limits = [(each, *limits_of(each, self.layout)) for each in sides]

    def places(self, columns: Sequence[int]) -> Any:
        return np.array([k for j in columns for k in self.layout.places(j)], int)


class Conditions:
    """The conditions at one point. Whatever is within `reach` of a kink or a limit is on it.

    Gradients are as in `Linearization`. Use it with NumPy's warnings off, as the point may be wild.
    """

    def __init__(self, terms: Stationarity, point: Floats, units: Floats, reach: Floats) -> None:
        problem, size = terms.problem, terms.layout.size
        point, units, reach = point[:size], units[:size], reach[:size]
        self.terms, self.point, self.units, self.reach = terms, point, units, reach
        self.pieces = [Linearization(f, point, units, reach) for f in terms.functions]
        self.is_zero = np.abs(point) <= reach
        #: Whether each entry is at a lower bound, and at an upper one.
        self._stops, used = np.zeros((2, size), bool), 0
        for at in () if problem.is_convex else (terms.places([j]) for j in problem.l0_columns):
            # L0 is judged on the columns that the point uses, so it holds the others at zero.
            self._stops[:, at], used = self.is_zero[at].all(), used + (not self.is_zero[at].all())
        #: The least and the greatest weight of each piece, and how much of each budget is spent.
        self._weights, self.levels = np.ones((len(self.pieces), 2)), dict[int, float]()
        for k, budget in terms.budgets.items():
            self.levels[k] = float(ball_at(terms.functions[k], point)) if budget.is_convex else used
            room = nearest_float(budget.exact_C) - self.levels[k]
            is_active = budget.is_convex and room <= self.pieces[k].sizes @ (reach / units)
            self._weights[k] = 0.0, math.inf if is_active else 0.0
        walls: list[Any] = []
        for constraint, A, lower, upper in terms.limits:
            is_met = np.array([A @ point - lower, upper - A @ point]) <= abs(A) @ reach
            if isinstance(constraint, Linear):
                walls += -A[is_met[0]], A[is_met[1]]
            else:
                self._stops |= is_met @ A > 0
        self._normals = stacked([sparse.csr_array(each * units) for each in walls], size)
        self.free = np.flatnonzero(~np.any([*self._stops, *(p.kinks for p in self.pieces)], axis=0))
        #: How many multipliers can be chosen, apart from those of single entries.
        self.choices = self._normals.shape[0] + np.count_nonzero(np.isinf(self._weights))
        self.choices += sum(piece.rows.shape[0] for piece in self.pieces)

    @cached_property
    def sizes(self) -> Floats:
        """Of each entry's terms. A perfect fit has none, so those of no fit set a floor."""
        empty = self.point * (np.arange(len(self.point)) >= self.terms.layout.n_coefficients)
        floor = Linearization(self.terms.functions[0], empty, self.units, self.reach).sizes / 100
        sizes = self._weights[:, 0] @ [piece.sizes for piece in self.pieces]
        sizes = np.maximum(sizes, np.nan_to_num(floor, posinf=0.0))
        return np.where(sizes > 0, sizes, sizes.max() or 1.0)

    def residual(self, opened: Sequence[int] = ()) -> tuple[Floats, Floats]:
        """Relative to `sizes`, and NaN on overflow; and the weights, of which `opened` are free."""
        weights, forces = self._weights[:, 0], 0.0
        if self.choices or opened:
            weights, forces, _ = self._balance(opened)
        left = forces + weights @ [piece.gradient for piece in self.pieces]
        kinks = weights[:, None] * [piece.kinks for piece in self.pieces]
        regularizers = enumerate(self.terms.problem.regularizers, 1)
        norms = {k: r for k, r in regularizers if isinstance(r, GroupNorm)}
        plain = np.delete(kinks, list(norms), axis=0).sum(axis=0)
        left -= np.clip(left, -plain, plain)
        left[np.where(left > 0, *self._stops)] = 0.0
        for k, norm in norms.items():
            # At zero, a group's subgradients fill a ball, and `kinks` is only the box around it.
            for group in map(self.terms.places, norm.positions(self.terms.layout.names)):
                at = group[kinks[k, group] > 0]
                left[at] *= 1 - 1 / max(1.0, math.hypot(*left[at] / kinks[k, at]))
        return left / self.sizes, weights

    def noise(self, residual: Floats, weights: Floats, move: Floats) -> float:
        """About the greatest residual that a move of this size gives to a point that has none."""
        move, changes = move[: len(self.point)] * ~self.is_zero, []
        for step in (move, np.where(residual < 0, -move, move)):
            at = self.point + step, self.units, self.reach + move
            moved = np.array([Linearization(f, *at).gradient for f in self.terms.functions])
            changes.append(weights @ (moved - [piece.gradient for piece in self.pieces]))
        return 3 * float(np.abs(changes / self.sizes).max()) + ROUNDING

    def _balance(self, opened: Sequence[int], side: int = 0, most: float = 1e15) -> Any:
        """The weights and the rows' forces that leave the least residual, and its 1-norm.

        That norm does not spread one wrong column over the others. With a `side` of 1 or −1, this
        linear program finds the least or the greatest open weights that leave at most `most`.
        """
        size, count, bounds = len(self.point), len(self.pieces), self._weights.copy()
        bounds[list(opened)] = 0.0, math.inf
        # The solver's tolerances are absolute, so each weight and each normal is scaled to near 1.
        scales = np.array([(piece.sizes / self.sizes).max() or 1.0 for piece in self.pieces])
        walls = self._normals / (abs(self._normals) @ (1 / self.sizes) + 1e-300)[:, None]
        blocks = [piece.rows for piece in self.pieces]
        blocks += [sparse.diags_array(p.kinks, format="csr")[p.kinks > 0] for p in self.pieces]
        owners = np.repeat([*range(count)] * 2, [block.shape[0] for block in blocks])
        gradients = sparse.csr_array([piece.gradient for piece in self.pieces] / scales[:, None])
        kinks = sparse.vstack(blocks) / scales[owners, None]
        rows = sparse.vstack([gradients, walls, kinks], "csr")
        # The unknowns are a multiple of each row, and the residual's positive and negative parts.
        eye, first = sparse.eye_array(size), count + walls.shape[0]
        equations = sparse.hstack([(rows / self.sizes).T, -eye, eye], "csr")
        cost = np.append(np.zeros(rows.shape[0]), ~self._stops)
        pick = sparse.eye_array(len(cost), format="csr")
        slopes = pick[first : rows.shape[0]]
        A = sparse.vstack([slopes - pick[owners], -slopes - pick[owners], sparse.csr_array([cost])])
        ranges = np.tile([0.0, math.inf], (len(cost), 1))
        ranges[:count], ranges[first : rows.shape[0], 0] = bounds * scales[:, None], -math.inf
        aim = side * np.isin(range(len(cost)), opened) if side else cost
        if np.isfinite(equations.data).all():
            b, limit = np.append(np.zeros(2 * len(owners)), most), {"time_limit": _MOST_SECONDS}
            x = linprog(aim, A, b, equations, np.zeros(size), ranges, options=limit).x
            if x is not None:
                used = slice(count, first + sum(piece.rows.shape[0] for piece in self.pieces))
                return x[:count] / scales, x[used] @ rows[used], cost @ x
        return np.full(count, math.nan), math.nan, math.nan

    def multiples(self, penalties: list[int], most: float) -> Iterator[Factors]:
        """Estimates of the weights of these penalties: one for all of them, and one for each."""
        pieces, free, opened = self.pieces, self.free, [k + 1 for k in penalties]
        slopes = np.array([piece.gradient[free] for piece in pieces])
        if len(free) <= _MOST_NEWTON and np.isfinite(slopes).all():
            known = [k for k, (low, _) in enumerate(self._weights) if low and k not in opened]
            active = [pieces[k].gradient for k in np.flatnonzero(np.isinf(self._weights[:, 1]))]
            held = normals(pieces, [*self._normals.toarray(), *active], free)
            held /= np.abs(held).max(axis=1, keepdims=True, initial=1e-300)
            tangent = null_space(np.linalg.qr(held, mode="r")) if held.size else np.eye(len(free))
            if tangent.size:
                roots = [piece.root(free) @ tangent for piece in pieces]
                for sharing in [[opened], [[k] for k in opened]][: len(opened)]:
                    yield from _fitted(slopes @ tangent, roots, [known, *sharing], most)
                return
        least = self._balance(opened)[2]  # At a vertex, a whole range of weights fits.
        if math.isfinite(limit := least + len(self.point) * max(1e-7, *self.reach / self.units)):
            low, high = (self._balance(opened, side, limit)[0][opened] for side in (1, -1))
            yield tuple(map(Factor.between, low.tolist(), np.fmin(high, math.inf).tolist()))


def _fitted(slopes: Floats, roots: list[Floats], sets: list[Any], most: float) -> Iterator[Factors]:
    """Weights for all sets but the first, if they leave at `most` this share of the Newton step.

    A small error in the answer can be a large one in the gradient, and would drown the signal.
    """
    steps = columns = np.column_stack([slopes[each].sum(axis=0) for each in sets])
    lengths = np.abs(columns[:, 1:]).max(axis=0)
    if not lengths.all() or np.linalg.matrix_rank(columns[:, 1:] / lengths, 1e-9) < len(lengths):
        return
    for _ in range(4):
        found = np.linalg.lstsq(steps[:, 1:] / lengths, -steps[:, 0])[0] / lengths
        parts = zip([1.0, *np.maximum(found, 0.0)], sets, strict=True)
        root = np.vstack([math.sqrt(weight) * roots[k] for weight, each in parts for k in each])
        finite = np.nan_to_num(root, posinf=0.0, neginf=0.0)
        inverse = np.linalg.pinv(finite, max(root.shape) * np.finfo(float).eps)
        if not np.isfinite(steps := inverse @ (inverse.T @ columns)).all() or not steps.any():
            break
    before = min(math.hypot(*steps[:, 0]), math.hypot(*steps.sum(axis=1)))
    if not math.hypot(*steps @ [1, *found]) > most * before:
        yield tuple(map(Factor, found.tolist()))
