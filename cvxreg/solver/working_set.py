"""Guess which columns of a sparse fit are non-zero, so that the rest cost only one product each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from flint import arb

from ..arithmetic.real import approximate
from ..arithmetic.rounding import Floats
from ..errors import NotCertifiedError
from ..model.separable import Weights
from ..proof.statement import Statement
from .fields import Breakdown
from .ladder import working_in
from .refine import refine
from .scaled import Estimate, Scaled
from .start import cvxpy_start

#: How many of the columns that may be zero go into the first working set.
_FIRST = 30
#: The proof holds about a dozen square matrices of this order.
MAX_VARIABLES = 10_000


class WorkingSet:
    """Some of a statement's variables, the program on them, and an estimate of its solution.

    The estimate comes from CVXPY, unless `near` gives one for all the variables.
    """

    def __init__(self, statement: Statement, solver: str, near: Estimate | None = None) -> None:
        self.statement = statement
        functions = [statement.cost, *(condition.function for condition in statement.conditions)]
        kinks = set().union(*(function.absolute for function in functions))
        held = set(filter(statement.holds_at_zero, range(statement.size)))
        optional = [j for j in sorted(kinks | held) if statement.allows_zero(j)]
        if len(optional) <= _FIRST or not statement.loss.has_rows:
            optional = []
        self.columns: list[int] = []
        self._grown = False
        self.estimate = Estimate()
        needed = set(range(statement.size)) - set(optional)
        if near is None:
            self.add(needed or optional[:1])
            if optional:
                self._refine()
                self.add(self._wanted(_FIRST, margin=np.inf))
            start = cvxpy_start(self.program, solver)
            self.estimate = start if start.point else self.estimate
        else:
            self.add(needed | {j for j in optional if near.point[j] != 0} or optional[:1])
            self.estimate = Estimate([near.point[j] for j in self.columns], near.multipliers)
            # A neighbour's face is nearly right, and the proof names any missing column.
            if len(likely := self._wanted(_FIRST, margin=0.1) if optional else []) < _FIRST:
                self.add(likely)
                return
        self._grow()

    def include(self, missing: Sequence[int]) -> None:
        """Take in variables that the proof could not clear. They may be many: try a few first."""
        if len(missing) > _FIRST and not self._grown:
            self._grow()
        else:
            self.add(missing)

    def _grow(self) -> None:
        """Solve in floats and add the columns that want in, until none does."""
        self._grown = True
        while len(self.columns) < self.statement.size:
            self._refine()
            if not self._wanted(1, margin=0):
                break
            # Those that nearly want in are likely to, once the others are in.
            self.add(self._wanted(max(_FIRST, len(self.columns) // 2), margin=0.2))

    def add(self, variables: Sequence[int] | set[int]) -> None:
        known = dict(zip(self.columns, self.estimate.point, strict=False))
        self.columns = sorted({*self.columns, *variables})
        if len(self.columns) > MAX_VARIABLES + 1:
            raise NotCertifiedError(
                f"no answer is proved: {len(self.columns) - self.statement.loss.intercept:,} "
                f"coefficients may be non-zero, and the limit is {MAX_VARIABLES:,}. Use fewer "
                "columns, or an L1 penalty or budget that makes most of them zero"
            )
        self.program = self.statement.on(self.columns)
        point = [known.get(j, arb(0)) for j in self.columns]
        self.estimate = Estimate(point, self.estimate.multipliers)

    def _refine(self) -> None:
        with working_in(53) as field, suppress(Breakdown):
            scaled = Scaled(self.program, field, self.estimate)
            refined = refine(scaled, self.estimate)
            self.estimate = scaled.to_estimate(refined.x, refined.multipliers)
        self.__dict__.pop("_slopes", None)

    @cached_property
    def _weights(self) -> Floats:
        """The linear and absolute weights of the cost and the conditions, in the loss's units."""
        statement, loss = self.statement, self.program.loss
        assert loss is not None
        functions = [statement.cost, *(condition.function for condition in statement.conditions)]
        weights = np.zeros((len(functions), 2, statement.size))

        def floats(part: Weights) -> list[float]:
            return [float(approximate(weight) * per_unit) for weight in part.values()]

        with working_in(53):
            per_unit = 1 / arb(loss.factor)
            for rows, function in zip(weights, functions, strict=True):
                for row, part in zip(rows, function.parts, strict=False):
                    row[list(part)] = floats(part)
            return np.ldexp(weights, -loss.all_exponents)

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        """For each variable at zero: how hard it is pulled to a side that is open, and its kink."""
        loss, statement = self.program.loss, self.statement
        assert loss is not None
        with working_in(53):
            u = np.array([float(value) for value in loss.scale(self.estimate.point)])
            forces = np.zeros(len(self._weights))
            forces[: 1 + len(self.estimate.multipliers)] = [
                1,
                *map(float, self.estimate.multipliers),
            ]
            linear, kink = np.tensordot(forces, self._weights, 1)
            slope = (loss.data.matrix.scaled.T @ loss.float_row_slopes(u))[:-1] + linear
        if any(limit is not None for limit in statement.lower + statement.upper):
            closed = [[limit == 0 for limit in side] for side in (statement.lower, statement.upper)]
            slope[np.where(slope > 0, *closed)] = 0
        return np.abs(slope), kink

    def _wanted(self, most: int, margin: float) -> list[int]:
        """Variables outside whose pull is at least 1 − margin times their kink, strongest first."""
        pull, kink = self._slopes
        with np.errstate(all="ignore"):
            weights = self._weights[:, 1].sum(axis=0)
            strength = pull / np.where(kink > 0, kink, weights * 2.0**-500)
        strength[self.columns] = np.nan
        wanted = np.flatnonzero(strength > 1 - margin - 1e-9)
        return wanted[np.argsort(-strength[wanted])[:most]].tolist()
