"""Problems with too many columns to pivot on, checked from a claimed support."""

from .answers import in_some_field, solved
from .convex import Convex
from .fields import products


def answer_on_support(case, claimed):
    """The answer if `claimed` (coefficients, then the intercept) has its support, else None.

    The case may have penalties, one L1 budget, and lower bounds of zero. It is solved on the
    support, and every other coefficient is then shown to be zero in every minimizer.
    """
    assert not case.rows and not case.zero and set(case.bounds) <= {(0, None)}
    support = [j for j in range(case.n_columns) if claimed[j]]

    def solve(field, case):
        fit, whole = Convex(field, case, support), Convex(field, case)
        fit.start_at([claimed[j] for j in support] + [claimed[-1]] * case.intercept)
        result = solved(fit, fit.objective(fit.any_minimizer), fit.unique, case.budgets)
        kinks, slopes = whole.absolute, fit.row_slopes(fit.any_minimizer)
        for budget in case.budgets:
            pairs = zip(kinks, whole.factors(budget), strict=True)
            kinks = [kink + field.number(result.lam) * factor for kink, factor in pairs]
        for j in set(range(case.n_columns)) - set(support):
            slope = field.total(products([row[j] for row in whole.rows], slopes))
            if not (-slope if case.bounds else abs(slope)) < kinks[j]:
                return None
        return result

    return in_some_field(solve, case, 1)
