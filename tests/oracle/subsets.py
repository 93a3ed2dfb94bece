"""L0 by trying every subset."""

from itertools import combinations

from .convex import Convex
from .fields import subtract


def best_subsets(field, case):
    """Every subset of least objective as a `Convex`: the smallest first, then in column order."""
    price = field.total(field.number(t.value) for t in case.penalties if t.kind == "l0")
    most = min([case.n_columns, *(int(t.value) for t in case.budgets if t.kind == "l0")])
    whole = Convex(field, case)
    convex_budget = any(term.kind != "l0" for term in case.budgets)
    if case.logistic or case.bounds or case.rows or convex_budget or any(whole.absolute):
        subsets = (s for size in range(most + 1) for s in combinations(whole.columns, size))
        fits = {subset: Convex(field, case, subset) for subset in subsets}
        values = {s: fit.objective(fit.any_minimizer) for s, fit in fits.items() if fit.feasible}
    else:
        fits, values = {}, _least_squares_values(whole, most)
    totals = {subset: value + price * len(subset) for subset, value in values.items()}
    least = min(totals.values(), default=None)
    tied = [subset for subset, total in totals.items() if not field.minus(total, least)]
    tied.sort(key=lambda subset: (len(subset), subset))
    return least, (fits.get(subset) or Convex(field, case, subset) for subset in tied)


def _least_squares_values(whole, most):
    """Each subset's minimum, by eliminating one column after another from the bordered Hessian."""
    field, origin = whole.field, whole.region.zeros
    quadratic = whole.quadratic(origin)
    matrix = [[*row, c] for row, c in zip(quadratic.hessian, quadratic.linear, strict=True)]
    matrix.append([*quadratic.linear, 2 * whole.objective(origin)])

    def eliminate(matrix, k, kept):
        pivot = [matrix[k][j] for j in kept]
        factors = [matrix[k][k] and entry / matrix[k][k] for entry in pivot]
        rows = [[matrix[i][j] for j in kept] for i in kept]
        return [subtract(field, row, f, pivot) for row, f in zip(rows, factors, strict=True)]

    def visit(subset, later, matrix):
        yield subset, matrix[-1][-1] / 2
        for k, column in enumerate(later if len(subset) < most else ()):
            rest = eliminate(matrix, k, range(k + 1, len(matrix)))
            yield from visit((*subset, column), later[k + 1 :], rest)

    if whole.case.intercept:
        last = whole.size - 1
        matrix = eliminate(matrix, last, [*range(last), last + 1])
    return dict(visit((), whole.columns, matrix))
