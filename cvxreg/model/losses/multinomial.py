"""The multinomial logistic loss, for any number of classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq
from scipy.special import logsumexp, softmax

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ..variables import Variables
from .base import REMEDY
from .classification import Classification


class MultinomialLoss(Classification):
    """The loss of softmax regression on any number of classes.

    Each class k has a row θₖ of `coef` and a margin mₖ = xᵀθₖ + bₖ + offsetₖ, and the intercepts
    sum to 0. With y standing for the row's own class, the loss is the weighted mean of

        log Σₖ exp(mₖ) − m_y.

    An offset has a column for each class.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The labels.
    classes : list of labels, optional
        All the classes in order. By default they are the sorted labels of y.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.MultinomialLoss([0, 1, 2, 3, 4, 6], ["a", "a", "b", "b", "c", "c"])
    >>> cr.Problem(loss + 0.1 * cr.L2()).solve().predict([0, 2.5, 6]).tolist()
    ['a', 'b', 'c']
    """

    kind = "multinomial"
    gives_probabilities = True
    error_name = "mean log loss"

    def _classes_of(self, labels: list[Any]) -> tuple[Any, ...]:
        if self._stated_classes is None and len(labels) < 2:
            raise InputError(f"y has only the label {labels[0]!r}; give the others in classes")
        return self._stated_classes or tuple(labels)

    def _row_names(self, n_targets: int) -> tuple[str, ...]:
        return tuple(map(str, self.classes))

    def expression(self, variables: Variables) -> cp.Expression:
        count, y = len(self.classes), self._exact_y.astype(int)
        margins = cp.vstack([self._predictions_less(variables, 0, k) for k in range(count)])
        # With each row's own class first, a separated row's term falls to zero by itself.
        own_first = margins[(y + np.arange(count)[:, None]) % count, np.arange(len(y))]
        return self._weighted_mean(variables, cp.log_sum_exp(own_first, axis=0) - own_first[0])

    def normalization(self, variables: Variables) -> list[cp.Constraint]:
        return [cp.sum(variables.intercept) == 0] if self.intercept else []

    def row_losses(self, margins: Floats) -> Floats:
        own = np.take_along_axis(margins, self.y.astype(int)[:, None], axis=1)
        return logsumexp(margins - own, axis=1)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return self.probabilities(margins) - (y == np.arange(margins.shape[1]))

    @staticmethod
    def predicted(margins: Floats) -> Any:
        return margins.argmax(axis=1)

    @staticmethod
    def probabilities(margins: Floats) -> Floats:
        return softmax(margins, axis=1)

    def columns_moved(self, direction: Sequence[fmpq]) -> list[int]:
        """A step that all the classes share changes no probability."""
        places = map(self.layout.places, range(self.n_columns))
        return [j for j, own in enumerate(places) if len({direction[k] for k in own}) > 1]

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        absent = np.setdiff1d(np.arange(len(self.classes)), self._exact_y.astype(int))
        if len(absent) and self.intercept:
            return (
                f"no row of positive weight has the class {self.classes[absent[0]]!r}, so the loss "
                "falls for ever as its probability goes to 0. Give it a row, or leave it out"
            )
        return (
            f"the classes are separable. A direction in {columns} sets some apart from others, so "
            f"the loss falls for ever along it. {REMEDY}"
        )

    @property
    def typical_curvature(self) -> float:
        return 0.25

    def formula(self) -> str:
        return self._over_rows("log Σₖ exp(mᵢₖ) − mᵢ[yᵢ]")
