"""A naive solver to test against. It imports neither cvxreg nor python-flint.

It is written from the promise alone: textbook pivoting in `Fraction`s where the answer is
rational, and the same code in mpmath where it is not.
"""

from .answers import Answer, answer, minimizer
from .atoms import limited_value, model_answer
from .case import Case, Row, Term
from .fields import GaveUp
from .model import Model
from .supports import answer_on_support

__all__ = [
    "Answer",
    "Case",
    "GaveUp",
    "Model",
    "Row",
    "Term",
    "answer",
    "answer_on_support",
    "limited_value",
    "minimizer",
    "model_answer",
]
