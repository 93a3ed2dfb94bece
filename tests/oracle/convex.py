"""A convex case, solved from the definitions."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from . import pivoting
from .fields import EXACT, GaveUp, echelon, products
from .regions import Ball, Limit, Minimizer, Quadratic, Region, found

MOST_NEWTON_STEPS = 400


class Convex:
    """A case without its L0 terms, over z = (θ, b), with all but the `kept` columns at zero."""

    def __init__(self, field, case, kept=None):
        self.field, self.case = field, case
        kept = range(case.n_columns) if kept is None else kept
        self.columns = [j for j in kept if j not in case.zero]
        self.size = len(self.columns) + case.intercept
        weights = [Fraction(w) for w in case.sample_weight or [1] * len(case.y)]
        used = [i for i, weight in enumerate(weights) if weight]
        self.exact_rows = [self._vector(EXACT, case.X[i], 1) for i in used]
        self.exact_weights = [weights[i] for i in used]
        self.rows = [self._vector(field, case.X[i], 1) for i in used]
        self.y = [field.number(case.y[i]) for i in used]
        divisor = sum(weights) if case.logistic else 1
        self.weights = [field.number(weights[i] / divisor) for i in used]
        self.absolute, self.square = self._penalty("l1"), self._penalty("l2")
        self._start, self._face = None, set()

    def start_at(self, point):
        """Try this point's signs first, with any L1 budget tight. It only saves time."""
        self._start = [self.field.number(x) for x in point]
        self._face = {k + self.size * (x < 0) for k, x in enumerate(point)}
        limits = enumerate(self.region.limits, 2 * self.size)
        self._face |= {i for i, limit in limits if any(limit.absolute)}

    def _vector(self, field, per_column, for_intercept=0):
        entries = [per_column[j] for j in self.columns] + [for_intercept] * self.case.intercept
        return [field.number(entry) for entry in entries]

    def variance(self, k):
        column, weights = [row[k] for row in self.exact_rows], self.exact_weights
        mean = sum(products(weights, column)) / sum(weights)
        return sum(products(weights, [(x - mean) ** 2 for x in column])) / sum(weights)

    def factors(self, term):
        """The weight of each |zⱼ| or zⱼ² in a regularizer."""
        factors = self._vector(self.field, term.weights or [1] * self.case.n_columns)
        if not term.standardize:
            return factors
        unit = self.field.sqrt if term.kind == "l1" else self.field.number
        return [w and w * unit(self.variance(k)) for k, w in enumerate(factors)]

    def measure(self, term, z):
        sizes = [abs(x) if term.kind == "l1" else x * x for x in z]
        return self.field.total(products(self.factors(term), sizes))

    def _penalty(self, kind):
        terms = [term for term in self.case.penalties if term.kind == kind and term.value]
        scaled = [[self.field.number(t.value) * w for w in self.factors(t)] for t in terms]
        return [self.field.total(each[k] for each in scaled) for k in range(self.size)]

    def _linear_limits(self):
        """Each bound and each row, as factors by column, a lower limit and an upper limit."""
        p = self.case.n_columns
        boxes = [([k == j for k in range(p)], *pair) for j, pair in enumerate(self.case.bounds)]
        return [*boxes, *self.case.rows]

    @cached_property
    def polyhedron(self):
        """The constraints other than budgets."""
        region = Region(self.field, self.size)
        for factors, *ends in self._linear_limits():
            lower, upper = (None if end is None else self.field.number(end) for end in ends)
            region = region.between(self._vector(self.field, factors), lower, upper)
        return region

    @cached_property
    def region(self):
        region = self.polyhedron
        for term in self.case.budgets:
            most = self.field.number(term.value)
            if term.kind == "l1":
                limit = Limit(region.zeros, self.factors(term), most)
                region = replace(region, limits=(*region.limits, limit))
            elif term.kind == "l2":
                assert region.ball is None, "the oracle takes one L2 budget"
                region = replace(region, ball=Ball(self.factors(term), most))
        return region

    @cached_property
    def feasible(self):
        """The tightened region, or None if it is empty."""
        return self.region.tightened()

    def least_budget(self, term):
        """The least value of a regularizer under the other constraints; None if they clash."""
        region, factors = self.polyhedron, self.factors(term)
        if term.kind == "l2":
            z = region.lowest(region.squares(factors))
        else:
            z = region.lowest(region.squares(region.zeros)._replace(absolute=factors))
        return None if z is None else self.measure(term, z)

    @cached_property
    def separable_rows(self):
        """The rows whose logistic loss can be sent to 0 at no cost."""
        if not self.case.logistic or not self.size:
            return set()
        cone = Region(EXACT, self.size)
        for factors, *ends in self._linear_limits():
            lower, upper = (None if end is None else Fraction(0) for end in ends)
            cone = cone.between(self._vector(EXACT, factors), lower, upper)
        budgets = [self.factors(term) for term in self.case.budgets if term.kind != "l0"]
        held = [any(each) for each in zip(self.absolute, self.square, *budgets, strict=True)]
        cone = cone.level(cone.axes(held), cone.zeros, cone.zeros)
        pairs = zip(self.exact_rows, self.y, strict=True)
        signed = [
            [(x if y else -x) * (not h) for x, h in zip(row, held, strict=True)] for row, y in pairs
        ]
        for row in signed:
            cone = cone.between(row, Fraction(0), None)
        separable = set()
        while rest := [row for i, row in enumerate(signed) if i not in separable]:
            gaining = cone.between(
                [sum(each) for each in zip(*rest, strict=True)], Fraction(1), None
            )
            direction = gaining.lowest(cone.squares(cone.zeros))
            if direction is None:
                break
            separable |= {i for i, row in enumerate(signed) if sum(products(row, direction)) > 0}
        return separable

    @cached_property
    def _counted(self):
        return [i for i in range(len(self.rows)) if i not in self.separable_rows]

    @cached_property
    def _span(self):
        """The directions in which the objective is strictly convex, by pivot column."""
        rows = [self.exact_rows[i] for i in self._counted]
        reduced = echelon(EXACT, Region(EXACT, self.size).axes(self.square) + rows)
        return {j: [self.field.number(a) for a in row] for j, row in reduced.items()}

    def _margins(self, z):
        return [self.field.total(products(self.rows[i], z)) for i in self._counted]

    def _row_losses(self, z):
        """Each row's weighted loss, and its first two derivatives in the margin."""
        for i, margin in zip(self._counted, self._margins(z), strict=True):
            weight, y = self.weights[i], self.y[i]
            if self.case.logistic:
                side = 1 if y else -1
                odds = self.field.mp.exp(-side * margin)
                miss = weight * odds / (1 + odds)
                yield odds, -side * miss, miss / (1 + odds)
            else:
                residual = self.field.minus(margin, y)
                yield residual, 2 * weight * residual, 2 * weight

    def row_slopes(self, z):
        return [slope for _, slope, _ in self._row_losses(z)]

    def objective(self, z):
        """The objective without the separable rows, so that its minimum is the infimum."""
        shape = self.field.mp.log1p if self.case.logistic else lambda residual: residual**2
        losses = [shape(misfit) for misfit, _, _ in self._row_losses(z)]
        return self.field.total(
            products([self.weights[i] for i in self._counted], losses)
            + products(self.absolute, map(abs, z))
            + products(self.square, [x * x for x in z])
        )

    def quadratic(self, z):
        """The objective, with the loss replaced by its second-order expansion at z."""
        total, derivatives = self.field.total, list(self._row_losses(z))
        columns = [[self.rows[i][k] for i in self._counted] for k in range(self.size)]
        pairs = zip(derivatives, self._margins(z), strict=True)
        at_zero = [self.field.minus(slope, curve * margin) for (_, slope, curve), margin in pairs]
        hessian = [[None] * self.size for _ in columns]
        for j, column in enumerate(columns):
            weighted = [x * curve for x, (_, _, curve) in zip(column, derivatives, strict=True)]
            for k in range(j + 1):
                hessian[j][k] = hessian[k][j] = total(products(weighted, columns[k]))
        linear = [total(products(column, at_zero)) for column in columns]
        span = list(self._span.values())
        return Quadratic(hessian, linear, self.absolute, span).plus_squares(self.square)

    @cached_property
    def any_minimizer(self):
        """One quadratic program for the squared loss; damped Newton steps for the logistic."""
        minimize = Minimizer(self.feasible, self._face)
        z = minimize(self.quadratic(self._start or self.region.zeros))
        if not self.case.logistic:
            return z
        for _ in range(MOST_NEWTON_STEPS):
            target = minimize(self.quadratic(z))
            moves = zip(self._margins(target), self._margins(z), strict=True)
            move = max((abs(new - old) for new, old in moves), default=0)
            if move < self.field.mp.ldexp(1, -self.field.bits * 7 // 16):
                return target
            # A step that moves no margin by more than ½ always lowers the objective.
            while move > 0.5 and self.objective(target) >= self.objective(z):
                target, move = [(a + b) / 2 for a, b in zip(target, z, strict=True)], move / 2
            z = target
        raise GaveUp("Newton's method did not converge")

    @cached_property
    def _minimizers(self):
        everything = self.feasible.level(self._span.values(), self.absolute, self.any_minimizer)
        return found(everything.tightened())

    @cached_property
    def unique(self):
        """Whether no coordinate that the fit leaves free can move. A ball with room is no bar."""
        for j in set(range(self.size)) - set(self._span):
            region = self._minimizers
            flat, axis = region.squares(region.zeros), region.axis(j)
            ends = [region.lowest(flat._replace(linear=[s * a for a in axis])) for s in (1, -1)]
            if None in ends or self.field.minus(ends[0][j], ends[1][j]):
                return False
        return True

    @cached_property
    def least_norm(self):
        if self.unique:
            return self.any_minimizer
        ones = self._vector(self.field, [1] * self.case.n_columns)
        return Minimizer(self._minimizers)(self._minimizers.squares(ones))

    def least_multiplier(self, budget):
        """The least lam at which the minimizer also solves the penalized problem; maybe inf."""
        field, z, factors = self.field, self.any_minimizer, self.factors(budget)
        zeros, slopes = self.region.zeros, self.row_slopes(z)
        if field.minus(field.number(budget.value), self.measure(budget, z)):
            return field.number(0)
        normals = [Limit(zeros, factors, None)]
        if budget.kind == "l2":
            normals = [Limit([2 * w * x for w, x in zip(factors, z, strict=True)], zeros, None)]
        normals += [limit for limit in self.polyhedron.limits if not limit.slack(field, z)]
        # The Lagrangian must not fall along either direction of any coordinate.
        rows, limits = [], []
        for j, x in enumerate(z):
            gradient = [*products([row[j] for row in self.rows], slopes), 2 * self.square[j] * x]
            for side in (1, -1):
                away = 1 if side * x >= 0 else -1
                rows.append([-side * n.linear[j] - away * n.absolute[j] for n in normals])
                limits.append(field.total([away * self.absolute[j], *(side * g for g in gradient)]))
        costs = [field.number(k == 0) for k in range(len(normals))]
        multipliers = pivoting.minimize(field, None, costs, rows, limits)
        if multipliers is None and budget.kind == "l2" and self.feasible.ball is None:
            return math.inf
        return found(multipliers)[0]

    def expand(self, z):
        """The coefficient of every column, and then the intercept, as fractions."""
        values = [self.field.fraction(x) for x in z]
        by_column = dict(zip(self.columns, values, strict=False))
        coef = [by_column.get(j, Fraction(0)) for j in range(self.case.n_columns)]
        return [*coef, values[-1] if self.case.intercept else Fraction(0)]
