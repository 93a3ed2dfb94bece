"""Say which mistake gave a wrong answer."""

from .findings import Diagnosis

__all__ = ["Diagnosis"]
