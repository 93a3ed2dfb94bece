"""A problem in CVXPY's atoms, as plain data. Its `repr` is a reproducer."""

from dataclasses import dataclass, fields
from fractions import Fraction


@dataclass(frozen=True, repr=False)
class Model:
    """A loss of the margins m = Xθ + b, with r = y − m, and a regularizer of θ.

    | loss             | the sum of                        | `shape`   |
    | squared          | r²                                |           |
    | huber            | CVXPY's huber(r, shape)           | threshold |
    | deviations       | abs(r)                            |           |
    | quantile         | max(shape·r, (shape − 1)·r)       | quantile  |
    | hinge            | (1 − s·m)₊, for s = 2y − 1        |           |
    | squared-hinge    | its square                        |           |
    | poisson          | eᵐ − y·m                          |           |
    | logistic         | log(1 + eᵐ) − y·m                 |           |
    | binomial         | the same, for proportions y       |           |
    | gamma            | m + y·e⁻ᵐ                         |           |
    | tweedie          | e^(am)/a − y·e^(bm)/b, for a = 2 − shape and b = 1 − shape | power |
    | targets          | r², over each entry of a row of y | targets   |
    | multinomial      | log Σₖ exp(mₖ) − m_y              | classes   |

    The others are "chebyshev", ‖r‖∞; "square-root", ‖r‖₂; "linear", y·θ; "quadratic", ‖Xθ‖² + y·θ;
    and "none". The loss is multiplied by `scale`.

    `regularizer` is "l2" (the sum of squares), "centered" (that of θ − 1), "smooth" (that of the
    differences), "l1", "tv", "group" or "max". `role` says what `value` is: its lam ("penalty"),
    its limit ("budget"), or the limit of the loss, with the regularizer as the objective
    ("denoising").

    `bounds` has a (lower, upper) for each column, and `rows` holds `Row`s. With several classes θ
    has a column for each; bounds, rows and "tv" apply to each, and a group spans them.
    `maximize` negates the objective, and `spelling` seeds the choice among equal expressions.

    `weights` and `offset` have an entry for each row, and `ridge` is the lam of one more "l2".
    `named` takes the rules of named terms: the least norm is that of θ and then of the intercepts,
    a multinomial's intercepts sum to 0, and `regularizer` may be "l0", which does not count `keep`.
    """

    loss: str
    X: list
    y: list
    shape: float | None = None
    scale: int | Fraction = 1
    intercept: bool = False
    regularizer: str | None = None
    role: str = "penalty"
    value: float | Fraction = 1
    groups: tuple = ()
    bounds: tuple = ()
    rows: tuple = ()
    maximize: bool = False
    spelling: int = 0
    weights: tuple = ()
    offset: tuple = ()
    ridge: float = 0
    named: bool = False
    keep: tuple = ()

    @property
    def n_columns(self):
        return len(self.X[0])

    @property
    def n_classes(self):
        return self.shape if self.loss in ("multinomial", "targets") else 1

    @property
    def size(self):
        """The variables are θ, row by row, and then the intercepts."""
        return (self.n_columns + self.intercept) * self.n_classes

    def __repr__(self):
        given = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return f"Model({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"
