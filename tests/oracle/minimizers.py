"""The set of all minimizers of a sum of pieces, over linear rows and at most one budget."""

import math
import random
from typing import NamedTuple

from . import lagrangian, lifting
from .fields import echelon
from .pieces import (
    Budget,
    Piece,
    at,
    derivatives,
    face,
    mix,
    negated,
    nonpos,
    recession,
    square,
    through,
    value,
    zero,
)
from .regions import found

NO_BUDGET = Budget([], 0)


class Set(NamedTuple):
    """A convex set and one of its points. If it has a budget, some point is strictly within it."""

    point: list
    rows: list
    budget: Budget = NO_BUDGET


class Space:
    """Programs in `size` variables, over one field."""

    def __init__(self, field, size):
        self.field, self.size = field, size

    def axis(self, j):
        """The form that picks variable j, or the constant 1 if j is `size`."""
        return [self.field.number(k == j) for k in range(self.size + 1)]

    def feasible(self, rows, budget):
        """The Set of points that meet both, or None."""
        least = self.lowest([], rows) and found(self.lowest(budget.pieces, rows))
        if least is None or not budget.pieces:
            return least
        excess = self.excess(budget, least.point)
        return Set(least.point, rows, budget) if excess < 0 else None if excess else least

    def excess(self, budget, z):
        return self.field.minus(value(self.field, budget.pieces, z), budget.most)

    def minimizers(self, objective, within):
        """A Set, or None."""
        free = self.lowest(objective, within.rows)
        if not within.budget.pieces:
            return free
        slack = free and self.feasible(free.rows, within.budget)
        return slack or self.lowest(objective, within.rows, within.budget)

    def least_norm(self, within, stages):
        """In each stage's variables, in turn."""
        for variables in filter(None, stages):
            within = found(self.minimizers([square(self.axis(j)) for j in variables], within))
        return within.point

    def is_a_point(self, within):
        """A polyhedron of small data that has no width in a random direction has none at all."""
        rng = random.Random(0)
        form = [self.field.number(rng.random()) for _ in range(self.size + 1)]
        ends = [self.lowest([Piece("max", [f])], within.rows) for f in (form, negated(form))]
        return all(ends) and not any(map(self.field.minus, ends[0].point, ends[1].point))

    def least_multiplier(self, objective, rows, budget, z):
        """By duality, the fastest fall of the objective for a unit rise of the budget."""
        if self.excess(budget, z):
            return self.field.number(0)
        f, cone, g = (derivatives(self.field, p, z) for p in (objective, rows, budget.pieces))
        steepest = self.lowest(f, cone, Budget(g, self.field.number(1)))
        return -value(self.field, f, steepest.point) if steepest else math.inf

    def lowest(self, objective, rows, budget=NO_BUDGET):
        """The Set of minimizers, or None. Its rows are right only if the budget has a price."""
        field = self.field
        if [piece.kind for piece in objective] == ["norm"]:
            objective = [square(form) for form in objective[0].forms]
        equal = [row for row in rows if row.kind == "zero"]
        solved = echelon(field, [row.forms[0] for row in equal])
        if self.size in solved:
            return None
        # Each variable, and then the constant 1, as a form in the variables that are left free.
        free = [j for j in range(self.size + 1) if j not in solved]
        basis = [negated(solved[j]) if j in solved else self.axis(j) for j in range(self.size + 1)]
        basis = [[form[j] for j in free] for form in basis]

        def reduced(pieces):
            return [p._replace(forms=[mix(field, f, basis) for f in p.forms]) for p in pieces]

        rows = [row for row in rows if row.kind == "nonpos"]
        program = reduced(objective), reduced(rows), budget._replace(pieces=reduced(budget.pieces))
        method = lifting if lifting.fits(objective, budget) else lagrangian
        if method is lagrangian and self.falls_for_ever(objective, [*equal, *rows, *budget.pieces]):
            return None
        result = method.minimize(field, len(free) - 1, *program)
        if result is None:
            return None
        z = [at(field, form, result[0]) for form in basis[:-1]]
        pairs = list(zip((*objective, *rows, *budget.pieces), result[1], strict=True))
        faces = [row for piece, y in pairs for row in face(field, piece, z, y)]
        if budget.pieces:
            pairs = pairs[-len(budget.pieces) :]
            slopes = [piece.weight * share for piece, y in pairs for share in y]
            normal = mix(field, slopes, [form for piece, _ in pairs for form in piece.forms])
            faces.append(zero(through(field, normal, z)))
        return Set(z, equal + faces)

    def falls_for_ever(self, objective, constraints):
        """Whether on some ray no piece rises, and one of the objective's keeps falling."""
        cones = [recession(self.field, piece) for piece in (*objective, *constraints)]
        falling = [form for forms, falls in cones[: len(objective)] if falls for form in forms]
        if not falling:
            return False
        forms = {tuple(form): None for forms, _ in cones for form in forms}
        rows = [(zero if tuple(negated(form)) in forms else nonpos)(form) for form in forms]
        fall = mix(self.field, [1] * (len(falling) + 1), [*falling, self.axis(self.size)])
        return self.lowest([], [*rows, zero(fall)]) is not None
