"""Pictures of fits, paths and cross-validation, drawn with matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. This package may import
`study`, and all that `study` may.
"""

from .curves import budget_curve, coefficient_path, validation_curve
from .fits import coefficients, decision_boundary, fitted_curves
from .geometry import loss_contours

__all__ = [
    "budget_curve",
    "coefficient_path",
    "coefficients",
    "decision_boundary",
    "fitted_curves",
    "loss_contours",
    "validation_curve",
]
