"""Translate between our problems and other libraries' parameters."""

from .convention import Convention
from .fitted import check_fitted
from .translation import CONVENTIONS, to_parameters, to_problem

__all__ = ["CONVENTIONS", "Convention", "check_fitted", "to_parameters", "to_problem"]
