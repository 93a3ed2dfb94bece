"""How hard a smooth loss pulls on each variable that is held at zero, in floats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.real import approximate
from ..arithmetic.rounding import Floats
from ..program.function import Term, places_of
from ..program.program import Program
from ..program.smooth import Smooth
from .fields import working_in


class Pulls:
    """Slopes are in the units of the loss's scaled columns."""

    def __init__(self, program: Program, loss: Term) -> None:
        self._program, self._loss = program, loss
        self._exponents = np.zeros(program.size, dtype=int)
        self._exponents[list(loss.variables)] = loss.atom.exponents
        self._known: tuple[Any, Any, Floats] | None = None

    @staticmethod
    def of(program: Program) -> Pulls | None:
        """None unless the program is one smooth loss, with nothing but groups for other terms."""
        others = [
            term for term in program.terms.values() if not getattr(term.atom, "is_group", False)
        ]
        if len(others) != 1 or any(
            others[0].atom is t.atom for f in program.functions[1:] for t in f.terms
        ):
            return None
        atom = others[0].atom
        return Pulls(program, others[0]) if isinstance(atom, Smooth) and not atom.has_apex else None

    def _floats(self, weights: Any) -> Floats:
        with working_in(53):
            per_unit = 1 / (approximate(self._loss.weight) * self._loss.atom.factor)
            distinct = {id(weight): weight for weight in weights}
            known = {key: float(approximate(weight) * per_unit) for key, weight in distinct.items()}
        return np.array([known[id(weight)] for weight in weights])

    @cached_property
    def _weights(self) -> Floats:
        """The linear and absolute weights of the cost and the conditions."""
        functions = self._program.functions
        weights = np.zeros((len(functions), 2, self._program.size))
        for rows, function in zip(weights, functions, strict=True):
            for row, part in zip(rows, function.parts, strict=False):
                if part:
                    row[list(part)] = self._floats(part.values())
        with np.errstate(all="ignore"):
            return np.ldexp(weights, -self._exponents)

    def strengths(
        self, columns: list[int], point: Mapping[int, arb], multipliers: Sequence[Any]
    ) -> Floats:
        """Each variable's pull to a side that is open, over what holds it. NaN in `columns`."""
        if self._known is None or self._known[0] is not point or self._known[1] is not columns:
            with working_in(53):
                self._known = point, columns, self._strengths(columns, point, multipliers)
        return self._known[2]

    def _strengths(
        self, columns: list[int], point: Mapping[int, arb], multipliers: Sequence[Any]
    ) -> Floats:
        program, term = self._program, self._loss.on(places_of(columns))
        u = term.atom.scale([point.get(columns[k], arb(0)) for k in term.variables])
        row_slopes = term.atom.float_row_slopes(np.array([float(value) for value in u]))
        forces = np.array([1, *map(float, multipliers)])
        slope, kink = np.tensordot(forces, self._weights, 1)
        slope[list(self._loss.variables)] += (term.atom.data.matrix.scaled.T @ row_slopes)[:-1]
        if any(limit is not None for limit in (*program.lower, *program.upper)):
            closed = [[limit == 0 for limit in side] for side in (program.lower, program.upper)]
            slope[np.where(slope > 0, *closed)] = 0
        pull = np.abs(slope)
        strength = pull / np.where(kink > 0, kink, self._weights[:, 1].sum(axis=0) * 2.0**-500)
        for force, function in zip(forces, program.functions, strict=True):
            for group in function.terms:
                if group is not self._loss:
                    index = list(group.variables)
                    excess = np.ldexp(
                        np.maximum(pull[index] - kink[index], 0), self._exponents[index]
                    )
                    weight = self._floats([group.weight])[0] * max(force, 2.0**-500)
                    strength[index] = np.fmin(strength[index], np.linalg.norm(excess) / weight)
        strength[columns] = np.nan
        return strength
