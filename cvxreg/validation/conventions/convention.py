"""A convention, and how it reads a fitted model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .fit import Fit, Parameters
from .reading import Reading
from .writing import Writing


class Convention(Reading, Writing):
    """A description of what one function or class of another library minimizes.

    With a strength a and a mixing ratio r, that is

        its loss + a·(r·Σ wⱼ|θⱼ| + l2_factor·(1 − r)·Σ wⱼθⱼ²).

    A convention goes wherever a name such as "sklearn.Lasso" does. The fields that few libraries
    need are described in `Declaration`.

    Parameters
    ----------
    name : str
        What to call it in messages.
    losses : str
        The losses that it fits, separated by spaces, such as "squared logistic".
    defaults : mapping
        Its parameters that change the problem, with their defaults.
    ignored : str, optional
        Its parameters that change only how the problem is solved, separated by spaces.
    reduction : {"mean", "sum", "rows"}, default "mean"
        Whether its loss is a weighted mean, a weighted sum, or that sum over the number of rows.
    factors : mapping, optional
        Its loss on one row, as a multiple of ours. By default the squared and Huber are halved.
    l2_factor : float, default 0.5
        The factor on its L2 term.
    strength_key : str or None, default "alpha"
        The parameter that holds a. One named "C" holds its inverse, and None means no penalty.
    ratio : str or int, default "l1_ratio"
        The parameter that holds r, or its fixed value.
    intercept : str or bool, default "fit_intercept"
        The parameter that asks for an intercept, or its fixed value.

    Examples
    --------
    >>> from cvxreg.validation import Convention, to_problem
    >>> defaults = {"alpha": 1.0, "fit_intercept": True}
    >>> mine = Convention("mine.Lasso", "squared", defaults, ratio=1)
    >>> to_problem(mine, [0, 1, 2], [1, 3, 5], alpha=0.5).penalties[0].lam
    3.0
    """

    def fitted(self, model: Any, given: Fit) -> Fit:
        """For a model with scikit-learn's interface."""
        # A subclass may fix its parent's parameters, and then lists only the rest.
        held = [key for key in (*self.defaults, *self.required) if hasattr(model, key)]
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        parameters = parameters | {key: getattr(model, key) for key in held}
        self.settings({k: v for k, v in parameters.items() if k not in self.chosen})
        fit = given.answered_by(model, self.name).with_classes_of(model)
        chosen = self.read_chosen(model)
        fit = replace(fit, parameters=parameters | chosen | given.parameters)
        fit = fit.doubting(self.doubt(model, fit))
        shown = " and ".join(f"{key} = {value}" for key, value in chosen.items())
        return fit.noting(f"It is judged at what it chose: {shown}.") if chosen else fit

    def doubt(self, model: Any, fit: Fit) -> str:
        """Why the fit's data and parameters may not be those that the library used."""
        if fit.parameters.get("copy_X") is False:
            return "its fit may have overwritten X; if you give the original, add copy_X=True"
        # With weights and no intercept, scikit-learn 1.9's coordinate descent scales the rows of a
        # Fortran array in place, in its CV and multi-task estimators, whatever copy_X says.
        is_exposed = hasattr(model, "dual_gap_") and (self.chosen or self.multi_task)
        is_scaled = fit.sample_weight is not None and not fit.parameters.get("fit_intercept", True)
        if is_exposed and is_scaled and isinstance(fit.X, np.ndarray) and fit.X.flags.f_contiguous:
            return "its fit may have overwritten X; give the original, in C order"
        return ""

    def read_chosen(self, model: Any) -> Parameters:
        return {key: getattr(model, attribute) for key, attribute in self.chosen.items()}

    def parts(self, fit: Fit) -> dict[str, Fit]:
        """Where each row of its answer solves a problem of its own: those, by name."""
        if not self.one_vs_rest or np.ndim(fit.coef) < 2 or len(fit.coef) < 3:
            return {}
        labels = fit.labels
        classes = np.unique(labels).tolist()
        return {f"class {c!r}": fit.row(k, (labels == c) * 1) for k, c in enumerate(classes)}
