"""The value of a node: for each of its entries, an exact linear combination of sources.

A source is the number 1, the variables, a matrix product that is not multiplied out, or the
outputs of a convex atom. Entries are counted in row-major order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import vectors
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.pacing import paced
from ..arithmetic.rounding import Integers, rational_matrix
from ..arithmetic.vectors import Exact
from ..limits.memory import require_memory
from .function import Function

CONSTANT, VARIABLES = "constant", "variables"
#: Up to so many entries, a matrix is quick in rationals.
FEW = 2000


@dataclass(frozen=True, eq=False)
class Product:
    """matrix·argument. Large data stays here, by reference."""

    matrix: ExactMatrix
    argument: Combination


@dataclass(frozen=True, eq=False)
class Outputs:
    """The values of a convex atom."""

    #: From some of the outputs and a positive weight for each, to their weighted sum.
    total: Callable[[Integers, Exact], Function]
    #: Their squares, if those are an atom too.
    squared: Callable[[], Combination] | None = None
    #: Affine functions of which they are the greater, if there are such.
    pieces: Callable[[], list[Combination]] | None = None
    #: If they are norms: their order, an affine argument, and for each the entries that it has.
    norm_of: tuple[Any, Combination, Integers] | None = None

    @staticmethod
    def of(function: Function) -> Outputs:
        """One output, which is already a function."""
        return Outputs(lambda _, weights: function.times(vectors.numbers(weights)[0]))


class Entries(NamedTuple):
    """Entry rows[k] holds values[k] times number places[k] of the source. They may repeat."""

    rows: Integers
    places: Integers
    values: Exact

    def take(self, index: Any) -> Entries:
        return Entries(self.rows[index], self.places[index], self.values[index])

    @property
    def starts(self) -> Integers:
        """Where each row's entries begin, if they are in order."""
        is_first = np.ones(len(self.rows), dtype=bool)
        is_first[1:] = self.rows[1:] != self.rows[:-1]
        return is_first.nonzero()[0]

    def summed(self) -> Entries:
        """In order, with no repeats and no zeros."""
        entries, keys = self, self.rows * (self.places.max(initial=0) + 1) + self.places
        if not (keys[1:] > keys[:-1]).all():
            order = np.argsort(keys, kind="stable")
            starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            sums = vectors.sums(self.values[order], starts)
            entries = Entries(self.rows[order[starts]], self.places[order[starts]], sums)
        kept = vectors.are_non_zero(entries.values)
        return entries if kept.all() else entries.take(kept)


@dataclass(frozen=True, eq=False)
class Combination:
    size: int
    parts: dict[Any, Entries]

    @staticmethod
    def of(source: Any, size: int, first: int = 0) -> Combination:
        """Consecutive numbers of a source."""
        rows = np.arange(size)
        return Combination(size, {source: Entries(rows, rows + first, np.ones(size))})

    @staticmethod
    def constant(values: Exact) -> Combination:
        rows = np.flatnonzero(vectors.are_non_zero(values))
        return Combination(len(values), {CONSTANT: Entries(rows, 0 * rows, values[rows])})

    @staticmethod
    def sum(size: int, combinations: Iterable[Combination]) -> Combination:
        collected: dict[Any, list[Entries]] = {}
        for combination in combinations:
            for source, entries in combination.parts.items():
                collected.setdefault(source, []).append(entries)
        return Combination(size, {source: _joined(each) for source, each in collected.items()})

    @staticmethod
    def stack(combinations: list[Combination]) -> Combination:
        """One after the other."""
        if len(combinations) == 1:
            return combinations[0]
        ends = np.cumsum([each.size for each in combinations]).tolist()
        moved = (
            Combination(
                end, {s: e._replace(rows=e.rows + end - c.size) for s, e in c.parts.items()}
            )
            for c, end in zip(combinations, ends, strict=True)
        )
        return Combination.sum(ends[-1], moved)

    def __add__(self, other: Combination) -> Combination:
        return Combination.sum(self.size, [self, other])

    def __neg__(self) -> Combination:
        return Combination(
            self.size, {s: e._replace(values=-e.values) for s, e in self.parts.items()}
        )

    def __sub__(self, other: Combination) -> Combination:
        return self + -other

    @cached_property
    def tidy(self) -> dict[Any, Entries]:
        """The parts, each in order and with no repeats or zeros. No part is empty."""
        summed = ((source, entries.summed()) for source, entries in self.parts.items())
        return {source: entries for source, entries in summed if len(entries.rows)}

    def mapped(
        self, size: int, targets: Integers, origins: Integers, factors: Exact | None = None
    ) -> Combination:
        """A linear map: the new entry targets[k] gains factors[k] times entry origins[k]."""
        parts = {}
        for source, entries in paced(self.tidy.items()):
            if 2 * len(origins) > self.size == len(entries.rows) == len(entries.starts):
                k, found = np.arange(len(origins)), entries.take(origins)  # Each entry has one.
            else:
                first = np.searchsorted(entries.rows, origins)
                counts = np.searchsorted(entries.rows, origins, side="right") - first
                k = np.repeat(np.arange(len(origins)), counts)
                found = entries.take(np.arange(len(k)) + (first + counts - np.cumsum(counts))[k])
            values = found.values if factors is None else vectors.product(found.values, factors[k])
            parts[source] = Entries(targets[k], found.places, values)
        return Combination(size, parts)

    def take(self, origins: Integers) -> Combination:
        if len(origins) == self.size and (origins == np.arange(self.size)).all():
            return self
        return self.mapped(len(origins), np.arange(len(origins)), origins)

    def times(self, factors: Exact) -> Combination:
        """Each entry by its own factor."""
        parts = {
            source: entries._replace(values=vectors.product(entries.values, factors[entries.rows]))
            for source, entries in self.parts.items()
        }
        return Combination(self.size, parts)

    def totals(self, groups: Integers) -> Combination:
        """The sum of the entries in each row of `groups`, which lists every entry once."""
        targets = np.zeros(self.size, dtype=int)
        targets[groups[1:]] = np.arange(1, len(groups))[:, None]
        parts = {s: e._replace(rows=targets[e.rows]) for s, e in self.parts.items()}
        return Combination(len(groups), parts)

    def running_sums(self, length: int) -> Combination:
        """Within each run of so many entries: the sum of each entry and those before it."""
        parts = {}
        for source, (rows, places, values) in self.expanded().tidy.items():
            # Sort by run, place and row. A sum then holds until its place comes again.
            order = np.lexsort((rows, places, rows // length))
            rows, places, values = rows[order], places[order], values[order]
            is_last = (np.diff(rows // length, append=-1) != 0) | (np.diff(places, append=-1) != 0)
            if not is_last.all():
                runs = np.split(vectors.objects(values), np.flatnonzero(is_last)[:-1] + 1)
                values = vectors.vector(x for run in runs for x in accumulate(run))
            counts = np.where(is_last, (rows // length + 1) * length, np.roll(rows, -1)) - rows
            k = np.repeat(np.arange(len(rows)), counts)
            later = np.arange(len(k)) - (np.cumsum(counts) - counts)[k]
            parts[source] = Entries(rows[k] + later, places[k], values[k])
        return Combination(self.size, parts)

    @cached_property
    def is_affine(self) -> bool:
        return all(
            s.argument.is_affine if isinstance(s, Product) else not isinstance(s, Outputs)
            for s in self.tidy
        )

    def count_terms(self) -> Any:
        """For each entry: at most how many variables it has, once products are multiplied out."""
        counts = np.zeros(self.size, dtype=int)
        for source, entries in self.tidy.items():
            each = source.matrix.shape[1] if isinstance(source, Product) else source == VARIABLES
            counts += each * np.bincount(entries.rows, minlength=self.size)
        return counts

    @property
    def has_products(self) -> bool:
        return any(isinstance(source, Product) for source in self.tidy)

    def expanded(self) -> Combination:
        """With the products multiplied out."""
        if not self.has_products:
            return self
        pieces = []
        for source, entries in paced(self.tidy.items()):
            if not isinstance(source, Product):
                pieces.append(Combination(self.size, {source: entries}))
            elif self.size == 1 and len(entries.rows) > 1 and vectors.are_rational(entries.values):
                # One exact product with the transpose, in place of a sum for every column.
                matrix, values = source.matrix, entries.values
                if 2 * len(values) > matrix.shape[0] and values.dtype != object:
                    values = np.bincount(entries.places, values, matrix.shape[0])
                elif len(values) < matrix.shape[0]:
                    matrix = matrix.rows(entries.places)
                row = vectors.vector(matrix.combined(ExactMatrix.stack([values[:, None]])))
                pieces.append(source.argument.times(row).totals(np.arange(len(row))[None]))
            elif (product := _dense_product(source, entries.places)) is not None:
                pieces.append(
                    product.mapped(self.size, entries.rows, np.arange(product.size), entries.values)
                )
            else:
                count = len(entries.places) * source.matrix.scaled.size // source.matrix.shape[0]
                require_memory(120 * count, f"multiplying out a product to {count:,} entries")
                k, columns, values = source.matrix.rows(entries.places).non_zeros()
                factors = vectors.product(values, entries.values[k])
                pieces.append(source.argument.mapped(self.size, entries.rows[k], columns, factors))
        return Combination.sum(self.size, pieces).expanded()

    def if_constant(self) -> Exact | None:
        """Its entries, if they are written with no variable."""
        return self.constants() if self.tidy.keys() <= {CONSTANT} else None

    def constants(self) -> Exact:
        """Each entry's constant part, outside any product."""
        if CONSTANT not in self.tidy:
            return np.zeros(self.size)
        rows, _, found = self.tidy[CONSTANT]
        values = (
            np.zeros(self.size) if found.dtype != object else vectors.objects(np.zeros(self.size))
        )
        values[rows] = found
        return values


def _dense_product(product: Product, rows: Integers) -> Combination | None:
    """These rows of it, by products of matrices. None unless that is quicker than term by term."""
    inner, matrix = product.argument.expanded(), product.matrix
    if all(vectors.are_signs(e.values) and len(e.rows) <= inner.size for e in inner.tidy.values()):
        return None
    tables = {s: (e, *np.unique(e.places, return_inverse=True)) for s, e in inner.tidy.items()}
    cells = inner.size * sum(len(places) for _, places, _ in tables.values())
    is_dense = 4 * sum(len(e.rows) for e in inner.tidy.values()) > cells
    if matrix.is_sparse or not is_dense or cells * len(rows) < 1000:
        return None
    if not all(vectors.are_rational(entries.values) for entries in inner.tidy.values()):
        return None
    left, parts = rational_matrix(matrix.rows(rows).entries()), {}
    for source, (entries, places, columns) in tables.items():
        right = np.zeros((inner.size, len(places)), dtype=object)
        right[entries.rows, columns] = vectors.objects(entries.values)
        values = (left * rational_matrix(right)).entries()
        targets = np.repeat(np.arange(len(rows)), len(places))
        parts[source] = Entries(targets, np.tile(places, len(rows)), vectors.vector(values))
    return Combination(len(rows), parts)


def _joined(parts: list[Entries]) -> Entries:
    # An empty array of objects would make objects of the others' floats.
    parts = [each for each in parts if len(each.rows)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    rows, places, values = zip(*parts, strict=True)
    return Entries(np.concatenate(rows), np.concatenate(places), vectors.joined(list(values)))
