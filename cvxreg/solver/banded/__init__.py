"""Large piecewise quadratic programs with short rows: total variation, trends, orderings.

Their answers are rational, and elimination keeps their rows short. So the search finds the answer
itself, exactly, and the proof has only to check it. No square matrix is formed.
"""

from __future__ import annotations

from ...program.program import Program
from ...proof.hints import Face
from ..start import DEFAULT_SOLVER
from .pivoting import exact_face
from .quadratic import Quadratic
from .start import started
from .structure import is_banded

__all__ = ["banded_face", "is_banded"]


def banded_face(program: Program, solver: str) -> Face | None:
    """A face with no unknowns, for a program that `is_banded` and has no piecewise term."""
    quadratic = Quadratic.of(program)
    for name in dict.fromkeys([solver, DEFAULT_SOLVER]):
        if (starts := started(quadratic, name)) and (face := exact_face(quadratic, starts)):
            return face
    return None
