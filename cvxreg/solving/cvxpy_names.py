"""A `cvxpy.Problem` as its user wrote it: whether it can be read, and what its parts are called."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
from flint import fmpq
from scipy.sparse.linalg import ArpackError

from ..arithmetic.real import Number, Undecided, faithful
from ..arithmetic.rounding import Floats
from ..cvxpy_solution import Result, entry_names
from ..display import listing
from ..errors import InputError, NotCertifiedError
from ..program.leaves import value_of
from ..program.nodes import described, text_of
from ..program.reading import Reading, read
from .programs import Limits, Names
from .unrounded_answer import Answer, float_at_least


class CvxpyNames(Names):
    """A variable goes by its CVXPY name, and a constraint by its place in the list."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.problem = reading, reading.problem
        self.labels = entry_names(self.problem.variables())
        self._is_maximization = isinstance(self.problem.objective, cp.Maximize)

    @property
    def budgets(self) -> list[int]:
        """The place of the constraint whose least dual value is reported, if there is one."""
        return curved if len(curved := curved_inequalities(self.problem)) == 1 else []

    def solution(self, answer: Answer) -> Result:
        return Result(
            self.problem.variables(),
            answer.floats[: len(self.labels)].copy(),
            objective=faithful(-answer.objective if self._is_maximization else answer.objective),
            status=answer.status,
            error_bound=answer.error_bound,
            reason=answer.why_bounded([*self.labels, "the dual value"]),
            unique=answer.unique,
        )

    def clash(self, constraints: list[int], limits: Limits) -> tuple[str, tuple[Any, ...]]:
        reading, stated = self.reading, self.problem.constraints
        owners = [*(reading.owners[i] for i in constraints), *map(reading.limit_owners.get, limits)]
        places = sorted({owner.constraint for owner in owners if owner is not None})
        texts = [f"constraints[{k}] ({text_of(stated[k])})" for k in places]
        atoms = (reading.limit_atoms[limit] for limit in limits if limit in reading.limit_atoms)
        texts += dict.fromkeys(f"the domain of {text_of(atom)}" for atom in atoms)
        named = reading.limit_owners.keys() | reading.limit_atoms.keys()
        declared = [
            self.labels[j] for j, side in limits if (j, side) not in named and j < len(self.labels)
        ]
        if declared:
            texts.append(f"the declared bounds of {listing(list(dict.fromkeys(declared)))}")
        texts = texts or ["the constraints that the atoms and attributes imply"]
        message = f"no point satisfies {listing(texts, ' together with ')}"
        return message, tuple(stated[k] for k in places)

    def least_budget(self, constraint: int, shortfall: Number) -> tuple[str, float] | None:
        if (owner := self.reading.owners[constraint]) is None:
            return None
        stated = self.problem.constraints[owner.constraint]
        if stated.size > 1 or len(stated.args) < 2 or not stated.args[1].is_constant():
            return None
        least = float_at_least(self.reading.reader.number(stated.args[1]) + shortfall)
        return f"the least feasible limit in constraints[{owner.constraint}] is {least!r}", least

    def descent(self, direction: Sequence[fmpq], is_unbounded: bool) -> str:
        along = listing([name for name, step in zip(self.labels, direction, strict=False) if step])
        kind, moves = ("maximizer", "rises") if self._is_maximization else ("minimizer", "falls")
        cause = "is unbounded" if is_unbounded else "is not attained"
        return (
            f"there is no {kind}: the optimal value {cause}, as the objective {moves} for ever "
            f"along a direction in {along}. Add a penalty or a constraint that stops it"
        )

    def candidate(self, point: Floats) -> tuple[Any, Any]:
        return point[: len(self.labels)], None


def curved_inequalities(problem: cp.Problem) -> list[int]:
    """The places of the scalar constraints that are not affine."""
    return [
        k
        for k, each in enumerate(problem.constraints)
        if each.size == 1 and not all(arg.is_affine() for arg in each.args)
    ]


def checked_reading(problem: Any) -> Reading:
    if not isinstance(problem, cp.Problem):
        hint = "; call its own solve()" if hasattr(problem, "to_cvxpy") else ""
        raise InputError(f"problem must be a cvxpy.Problem, not a {type(problem).__name__}{hint}")
    if not any(variable.size for variable in problem.variables()):
        raise InputError("the problem has no variable")
    for parameter in problem.parameters():
        if value_of(parameter) is None:
            raise InputError(f"the Parameter {parameter.name()} has no value")
    parts = {"the objective": problem.objective}
    parts |= {f"constraints[{k}]": each for k, each in enumerate(problem.constraints)}
    for title, part in parts.items():
        try:
            if not part.is_dcp():
                raise InputError(f"the problem is not DCP: {title} {_why_not_dcp(part)}")
        except ArpackError:
            raise InputError(
                f"CVXPY cannot tell if {title} is DCP; give its quad_form assume_PSD=True"
            ) from None
    try:
        return read(problem)
    except Undecided:
        raise NotCertifiedError("no answer is proved: two constants cannot be told apart") from None


def _why_not_dcp(part: Any) -> str:
    node = part
    while (inner := next((arg for arg in node.args if not arg.is_dcp()), None)) is not None:
        node = inner
    if node is part:
        return f"has the wrong curvature: {text_of(part)}"
    return f"is neither convex nor concave by CVXPY's rules at {described(node)}"
