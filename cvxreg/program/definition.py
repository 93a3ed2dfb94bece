"""What a variable that the reader adds stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..arithmetic.real import Number
from .function import Function
from .program import Constraint

Meaning = Callable[[list[Number]], Number]


class Definition(NamedTuple):
    """Where the older variables are given, the best value of this one is `meaning` of `inputs`."""

    inputs: Sequence[Function]
    meaning: Meaning
    #: What the program asks of it.
    constraints: Sequence[Constraint] = ()
