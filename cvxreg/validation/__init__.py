"""Validate other implementations: say whether an answer is right, and if not, why.

`check_answer` has the public `check`. It hands each answer to the problem's `judge`, which asks
`measure/` for the error and `diagnosis/` for its cause, and returns a `report`.

The rest are ways to come by an answer. `grading` takes it from files, which `answers/` reads.
`conventions/` takes it from another library's fitted model, and `conformance/` runs a solver on a
suite of problems. `descent` replays gradient descent, with the loop in `iteration`.

This package may import `Problem` and all that it rests on, but not `search` itself.
"""

from .check_answer import assert_optimal, check
from .conformance.case import Case
from .conformance.catalogue import suite
from .conformance.files import export_suite, load_suite
from .conformance.scorecard import Scorecard, validate
from .conventions import CONVENTIONS, Convention, check_fitted, to_parameters, to_problem
from .descent import Descent, gradient_descent, minibatch_sgd, sgd
from .diagnosis import Diagnosis
from .grading import Grades, check_files
from .report import Report

__all__ = [
    "CONVENTIONS",
    "Case",
    "Convention",
    "Descent",
    "Diagnosis",
    "Grades",
    "Report",
    "Scorecard",
    "assert_optimal",
    "check",
    "check_files",
    "check_fitted",
    "export_suite",
    "gradient_descent",
    "load_suite",
    "minibatch_sgd",
    "sgd",
    "suite",
    "to_parameters",
    "to_problem",
    "validate",
]
