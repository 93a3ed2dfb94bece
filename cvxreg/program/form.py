"""A program as nothing but weighted atoms of exact rows. This is what a certificate speaks of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import ctx, fmpq

from ..arithmetic import vectors
from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, Field, array, field_of, sums
from ..arithmetic.gram import Gram
from ..arithmetic.kept_products import wants_fine
from ..arithmetic.read_only import read_only
from ..arithmetic.real import Number, Undecided
from ..arithmetic.rounding import ONE, Integers
from ..arithmetic.surds import as_surds
from ..arithmetic.vectors import Exact
from .atoms.piecewise import AT_LEAST_ZERO, SQUARE
from .formula import Formula

#: The owner of the cost's rows. Constraint k is owner k, from 1.
COST = 0
#: With more entries than this, a pass over a block's rows is worth saving.
_LARGE = 100_000


@dataclass(frozen=True, eq=False)
class Block:
    """Σ w·h(m) over the runs of the rows m = Az − c, where z holds the distinct `variables`.

    A row's weight w is `scale` times its factor, and is positive. Its *owner* is the function that
    it is a part of. The rows of a run share both.
    """

    formula: Formula
    variables: Integers
    rows: Affine
    owners: Integers
    scale: Number = ONE
    #: None is ones.
    factors: Exact | None = None
    #: For a user's linear constraints: each row's place in `standard_form.sources`.
    labels: Integers | None = None
    _weights: dict[Any, Array] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        read_only((self.variables, self.owners, self.factors, self.labels))

    @staticmethod
    def of(formula: Formula, variables: Any, rows: Affine | None = None) -> Block:
        """In the cost, with weights of 1. By default each row is one of the variables."""
        index = np.array(variables, dtype=int)
        rows = rows or Affine.identity(len(index))
        return Block(formula, index, rows, np.zeros(rows.count, dtype=int))

    @cached_property
    def count(self) -> int:
        return self.rows.count

    @cached_property
    def is_in_cost(self) -> bool:
        return not self.owners.any()

    @cached_property
    def is_edge(self) -> Any:
        """For each row: whether the atom's domain keeps it from being negative."""
        return read_only(np.isin(np.arange(self.count) % self.formula.length, self.formula.edges))

    def edge_walls(self) -> Block:
        return Block.of(AT_LEAST_ZERO, self.variables, self.rows.take(np.flatnonzero(self.is_edge)))

    def weights(self, kind: Field) -> Array:
        if (key := (kind, ctx.prec)) not in self._weights:
            if self.factors is None:
                weights = kind.full(self.count, self.scale)
            else:
                weights = kind.of(self.factors) * kind.number(self.scale)
            self._weights[key] = read_only(weights)
        return self._weights[key]

    @cached_property
    def is_unweighted(self) -> bool:
        return self.factors is None and isinstance(self.scale, fmpq) and self.scale == 1

    def weighted(self, values: Array) -> Array:
        """Each row's value, times its weight."""
        return values if self.is_unweighted else values * self.weights(field_of(values))

    def exact_weights(self, index: Integers) -> Array:
        if self.factors is None:
            return np.full(len(index), self.scale)
        return array(self.scale * factor for factor in vectors.numbers(self.factors[index]))

    def by_radicand(self, index: Integers) -> Iterator[tuple[fmpq, Integers, Array]]:
        """These rows' weights as sums of a·√b: for each b, the rows that have it, and their a."""
        if self.factors is None or vectors.are_rational(self.factors):
            own = np.ones(len(index)) if self.factors is None else self.factors[index]
            for factor, radicand in _surds(self.scale):
                yield radicand, index, vectors.objects(own) * factor
            return
        found: dict[fmpq, dict[int, fmpq]] = {}
        for i, weight in zip(index.tolist(), self.exact_weights(index), strict=True):
            for factor, radicand in _surds(weight):
                found.setdefault(radicand, {})[i] = factor
        for radicand, rows in found.items():
            yield radicand, np.array(list(rows)), array(rows.values())

    def take(self, chosen: Any) -> Block:
        """The whole runs that this mask holds."""
        if chosen.all():
            return self
        index = np.flatnonzero(chosen)
        factors, labels = (x if x is None else x[index] for x in (self.factors, self.labels))
        rows, owners = self.rows.take(index), self.owners[index]
        return replace(self, rows=rows, owners=owners, factors=factors, labels=labels)


def _surds(number: Number) -> list[tuple[fmpq, fmpq]]:
    if (surds := as_surds(number)) is None:
        raise Undecided
    return surds


@dataclass(frozen=True, eq=False)
class Form:
    """Minimize the cost, subject to each constraint being at most zero.

    Linear constraints are walls in the cost. Of many minimizers, the answer is where the squared
    norm of the first of `tie_breaks` is least, and then that of the next. The variables that they
    leave out are auxiliary, and no part of the answer.
    """

    size: int
    blocks: tuple[Block, ...]
    #: How many owners there are, with the cost.
    functions: int = 1
    tie_breaks: tuple[Integers, ...] = ()

    @cached_property
    def is_counted(self) -> Any:
        """For each variable: whether it is part of the answer."""
        found = np.zeros(self.size, dtype=bool)
        for variables in self.tie_breaks:
            found[variables] = True
        return read_only(found)

    @cached_property
    def is_constraint(self) -> Any:
        """For each owner: whether it is a constraint that has rows."""
        found = np.zeros(self.functions, dtype=bool)
        for block in (each for each in self.blocks if not each.is_in_cost):
            found[block.owners] = True
        found[COST] = False
        return read_only(found)

    @cached_property
    def _is_smooth(self) -> bool:
        formulas = (block.formula for block in self.blocks)
        return not (self.is_constraint.any() or any(x.has_kink or x.is_conic for x in formulas))

    def gram_of(self, block: Block, kind: Field) -> Gram | None:
        """For a large block of squares, where nothing else needs its rows."""
        is_plain = block.formula.is_square and block.factors is None and self._is_smooth
        is_coarse = kind is Field.FLOATS or (kind is Field.DOUBLES and not wants_fine())
        if not (is_plain and is_coarse):
            return None
        is_large = block.count * block.rows.width > _LARGE and not block.rows.is_sparse
        gram = block.rows.gram() if is_large else None
        return gram if gram and gram.is_well_conditioned else None

    def totals(self, values: Iterable[Array | None], kind: Field) -> Array:
        """For each owner: the sum over its runs of these values, each times its weight."""
        total = kind.full(self.functions)
        for block, own in zip(self.blocks, values, strict=True):
            if own is not None:
                runs = slice(None, None, block.formula.length)
                weighted = own * block.weights(kind)[runs]
                total = total + sums(weighted, block.owners[runs], self.functions)
        return total

    def gradient(
        self,
        forces: Iterable[Array | None],
        kind: Field,
        wanted: Any = None,
        sharp: Any = None,
        point: Array | None = None,
    ) -> Array:
        """Σ Aᵀ·forces over the blocks, at least for the variables in the mask `wanted`.

        Or else for all, but with wider balls outside the mask `sharp` if that is quicker.
        With a `point`, just blocks that `gram_of` chose lack forces, and add their gradient there.
        """
        total = None
        for block, own in zip(self.blocks, forces, strict=True):
            index, rows = block.variables, block.rows
            if own is not None and sharp is not None:
                part = rows.transposed_times_mostly_rough(own, sharp[index])
            elif own is not None:
                part = rows.transposed_times(own, None if wanted is None else wanted[index])
            elif point is not None and (gram := rows.gram()):
                part = gram.slopes(point[index]) * kind.number(block.scale * 2)
            else:
                continue
            part = sums(part, index, self.size)
            total = part if total is None else total + part
        return kind.full(self.size) if total is None else total

    def rows_of(self, owners: Mapping[int, int], walls: bool = False) -> list[Block]:
        """These owners' rows, each given to a new owner; and any walls."""
        targets = np.full(self.functions, -1)
        targets[list(owners)] = list(owners.values())
        found = [block for block in self.blocks if walls and block.formula.is_constraint]
        for block in self.blocks:
            if block.formula.is_constraint:
                continue
            if block.is_in_cost and targets[COST] == COST and block.count:
                found.append(block)
            elif (kept := targets[block.owners] >= 0).any():
                part = block.take(kept)
                is_same = (targets[part.owners] == part.owners).all()
                found.append(part if is_same else replace(part, owners=targets[part.owners]))
        return found

    @cached_property
    def cost(self) -> list[Block]:
        """Without the walls."""
        return self.rows_of({COST: COST})

    def penalized(self, owner: int, lam: fmpq) -> Form:
        """With this constraint in the cost, times λ."""
        penalty = [
            replace(block, scale=block.scale * lam) for block in self.rows_of({owner: COST}) if lam
        ]
        return self.with_cost([*self.cost, *penalty], [owner])

    def with_cost(self, cost: Sequence[Block], ignored: Iterable[int] = ()) -> Form:
        """With the same walls, and the same constraints but for any that are `ignored`."""
        kept = set(range(1, self.functions)) - set(ignored)
        return replace(self, blocks=(*cost, *self.rows_of({k: k for k in kept}, walls=True)))


def squared_norm_of(variables: Any) -> Block:
    return Block.of(SQUARE, variables)
