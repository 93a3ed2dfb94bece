"""Translate between our problems and other libraries' parameters.

Each file in `libraries/` gives a `declaration` of what one library minimizes. `reading` turns its
parameters into an elastic `net` in our units, and `writing` goes the other way. `translation` and
`fitted` hold the public functions that use them.

It may import `check` and what that rests on, and no other library until that is asked for.
"""

from .convention import Convention
from .fitted import check_fitted
from .translation import CONVENTIONS, to_parameters, to_problem

__all__ = ["CONVENTIONS", "Convention", "check_fitted", "to_parameters", "to_problem"]
