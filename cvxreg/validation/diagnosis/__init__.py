"""Say which mistake gave a wrong answer."""

from .search import Diagnosis

__all__ = ["Diagnosis"]
