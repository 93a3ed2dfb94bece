"""Rough sizes for a form's variables, rows and functions, as powers of two.

A poor guess makes the search longer, and nothing worse.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, Field, are_zero, ball, field_of, repeated, rough
from ..arithmetic.rounding import Floats, Integers, exponent
from ..program.form import COST, Block, Form
from ..proof.reach import Reach
from .edges import edge_owners
from .exact_guesses import with_levels

#: The logarithm of zero.
NOTHING = -1e9
#: That of a number that is not finite.
HUGE = 1e9
#: Floats hold the search's numbers if no size is beyond 2 to this power, or its inverse.
_TAME = 200
#: Up to so many variables, an exact point is worth its bits wherever it may help.
SMALL = 40
_LEVEL_LOGS: WeakKeyDictionary[Affine, Floats] = WeakKeyDictionary()


def is_large(form: Form) -> bool:
    """Whether NumPy's arrays of floats are much quicker for it than arrays of objects."""
    return form.size + sum(block.count for block in form.blocks) > 600


def logs(values: Array) -> Floats:
    """About log₂ of each absolute value, for an array of any kind. NaN counts as huge."""
    kind = field_of(values)
    if kind in (Field.FLOATS, Field.DOUBLES):
        sizes = np.abs(values.high if kind is Field.DOUBLES else values)
        return np.fmin(np.maximum(np.log2(sizes), NOTHING), HUGE)
    if kind is not Field.BALLS or len(values) < 8:
        return np.fromiter(map(_log, values), float, len(values))
    found = np.log2(np.abs(Field.BALLS.of(values).astype(float)))
    index = np.flatnonzero(~np.isfinite(found))
    found[index] = NOTHING
    index = index[~are_zero(values[index])]
    found[index] = list(map(_log, values[index]))
    return found


def _log(value: Any) -> float:
    value = value if type(value) is arb else ball(value)
    if not value.is_finite():
        return -NOTHING
    return NOTHING if value.mid() == 0 else max(min(exponent(value), 10**9), -(10**9)) - 0.5


def log_sum(values: Floats, targets: Integers, size: int) -> Floats:
    """The logarithms of sums, from those of their terms."""
    tops = np.full(size, NOTHING)
    np.maximum.at(tops, targets, values)
    return tops + np.log2(
        np.maximum(np.bincount(targets, np.exp2(values - tops[targets]), size), 1)
    )


class Scales:
    """Near a point.

    Attributes:
        variables: For each, the power of two at which it matters.
        reaches: For each block, its `Reach`.
        rows, weights: For each block, the logarithms of its rows' sizes and of their weights.
        functions: For each owner, the power of two of its terms.
        is_tame: Whether floats can hold the search's numbers.
    """

    def __init__(self, form: Form, point: Array, variables: Integers | None = None) -> None:
        self.form, self._own, self._forces = form, logs(point), dict[int, Integers]()
        self.weights = [_weight_logs(block) for block in form.blocks]
        self.levels = [_level_logs(block.rows) for block in form.blocks]
        self._measure(self._by_data() if variables is None else variables * 1.0)
        #: How many bits below its size by the data a penalty or a budget keeps any variable.
        self.squeeze = 0
        if variables is None and (capped := self._capped()) is not None:
            self.squeeze = int((self.variables - capped).max())
            self._measure(capped)
        sizes = [self.variables, self.functions, *self.rows, *self.weights]
        self.is_tame = all(np.abs(each).max(initial=0) < _TAME for each in sizes)

    def _by_data(self) -> Floats:
        """Where a variable does as much to the rows of its largest block as anything else does.

        Walls say less about that. Unless they differ hugely, their variables are taken to be alike.
        """
        own, (by_data, by_walls) = self._own, np.full((2, self.form.size), NOTHING)
        has_long_column = np.zeros(self.form.size, dtype=bool)
        for block, levels in sorted(
            zip(self.form.blocks, self.levels, strict=True), key=lambda pair: _rank(pair[0])
        ):
            matrix, index = block.rows.matrix, block.variables
            used, columns = matrix.has_entries[:-1], matrix.exponents[:-1]
            if block.formula.hessian is not None:
                used = used & block.formula.hessian.used_columns[:-1]
                used &= 2 * used.sum() > len(used)
            if block.rows.is_lone and not block.formula.vanishes_below:
                _, at, values = block.rows.entries
                np.maximum.at(by_walls, index[at], levels - logs(values))
            elif block.formula.is_equality and block.rows.count_entries() == block.count:
                # An earlier stage has fixed these variables, so their sizes are known.
                places, at, values = block.rows.entries
                balls = Field.BALLS.of(block.rows.levels)
                is_clear = ((balls > 0) | (balls < 0))[places]
                by_data[index[at]] = np.where(is_clear, levels[places] - logs(values), NOTHING)
            elif not (
                block.formula.is_linear or (block.formula.is_conic and levels.max() == NOTHING)
            ):
                top = max((own[index] + columns)[used].max(initial=NOTHING), _typical(levels))
                is_scalable = block.formula.degree or (block.formula.edges and top > NOTHING / 2)
                top = top if is_scalable else max(top, 0)
                if top > NOTHING / 2:
                    at, sizes = index[used], top - columns[used]
                    # So many dense walls are rows of data, which an earlier stage has left.
                    is_data = block.count > max(4 * len(at), 60) and not block.rows.is_sparse
                    if block.formula.is_constraint and not is_data:
                        by_walls[at] = np.maximum(by_walls[at], sizes)
                        has_long_column[at] |= sizes < sizes.max(initial=NOTHING) - 24
                    else:
                        by_data[at] = sizes
        has_data = by_data > NOTHING / 2
        others = own if own[~has_data].max(initial=NOTHING) > NOTHING else by_walls
        others = others[~has_data & (others > NOTHING / 2)]
        others = others[others > others.max(initial=NOTHING) - 24]  # The rest may be zeros.
        if len(others):
            typical = _typical(others, 0.7)
        else:
            typical = _median(by_data[has_data]) if has_data.any() else 0.0
        is_apart = (by_walls > NOTHING / 2) & (np.abs(by_walls - typical) > 24)
        is_apart &= has_data.any() | (by_walls > typical) | has_long_column
        return np.maximum(own, np.where(has_data, by_data, np.where(is_apart, by_walls, typical)))

    def _capped(self) -> Floats | None:
        """No penalty or budget on a variable alone should outweigh the rest of its function."""
        form, caps = self.form, np.full(self.form.size, -NOTHING)
        rest = self._sizes([not block.rows.is_lone for block in form.blocks])
        if rest[COST] < NOTHING / 2:
            each = (
                self._sizes([other is block for other in form.blocks])[COST]
                for block in form.blocks
            )
            rest[COST] = min((size for size in each if size > NOTHING / 2), default=NOTHING)
        for block, weights in zip(form.blocks, self.weights, strict=True):
            formula = block.formula
            if (
                block.rows.is_lone
                and formula.degree
                and not (formula.is_constraint or formula.is_linear)
            ):
                _, at, values = block.rows.entries
                limits = (rest[block.owners] - weights) / formula.degree - logs(values)
                is_known = rest[block.owners] > NOTHING / 2
                np.minimum.at(caps, block.variables[at][is_known], limits[is_known])
        caps = np.maximum(caps, self._own)
        return np.minimum(self.variables, caps) if (caps < self.variables - 4).any() else None

    def _measure(self, variables: Array) -> None:
        form, everything = self.form, np.ones(self.form.size, dtype=bool)
        self.variables = np.rint(variables).astype(int)
        self.reaches = [Reach(block, self.variables, everything) for block in form.blocks]
        self.rows = []
        for reach, levels in zip(self.reaches, self.levels, strict=True):
            if reach.block.rows.is_lone:
                own = logs(reach.block.rows.entries.values) + self.variables[reach.targets]
            else:
                # The terms of a long row mostly cancel, so a few of them give its size.
                rows = reach.block.rows
                counts = rows.count_in_rows(np.ones(rows.width)) if rows.is_sparse else rows.width
                lengths = reach.lengths[: 1 if reach.is_even else None]
                own = np.log2(lengths / np.maximum(counts / 2, 1)) + reach.top
                own = np.where(lengths > 2.0**-800, own, NOTHING)
            sizes, length = np.maximum(own, levels), reach.block.formula.length
            sizes = sizes if length == 1 else sizes.reshape(-1, length).max(axis=1)
            sizes[sizes < NOTHING / 2] = 0
            self.rows.append(repeated(np.rint(sizes).astype(int), length))
        sizes = self._sizes([True] * len(form.blocks))
        self.functions = np.rint(np.where(sizes > NOTHING / 2, sizes, 0)).astype(int)

    def _sizes(self, chosen: list[bool]) -> Floats:
        """A constraint's limit may stand for it, and the cost's constant counts for nothing."""
        terms, owners = [np.full(1, NOTHING)], [np.zeros(1, int)]
        listed = zip(self.form.blocks, self.rows, self.weights, self.levels, chosen, strict=True)
        for block, rows, weights, levels, is_chosen in listed:
            if is_chosen and not block.formula.is_constraint:
                sizes = rows * float(block.formula.growth)
                if (slope := _greatest_slope(block)) < HUGE:
                    sizes = np.minimum(sizes, rows + slope)
                if block.rows.is_lone and block.formula.has_kink and not block.is_in_cost:
                    # Of many variables under a budget, few leave zero.
                    _, at, values = block.rows.entries
                    actual = np.maximum(self._own[block.variables[at]] + logs(values), levels)
                    sizes = np.maximum(sizes - np.log2(max(block.count / 16, 1)), actual)
                if (hessian := block.formula.hessian) is not None:
                    own = (
                        np.append(self.variables[block.variables], 0) + block.rows.matrix.exponents
                    )
                    sizes = 2 * own + logs(hessian.matrix.floats().diagonal())
                if block.formula.is_linear:
                    moves = block.rows.have(np.ones(block.rows.width, dtype=bool))
                    sizes = np.where(moves, sizes, np.where(block.owners == COST, NOTHING, levels))
                logged, every = weights + sizes, 1 + block.count // 2000 * block.is_in_cost
                # Of many rows, a sample and the largest give the size.
                terms += [logged[::every] + np.log2(every), logged.max(keepdims=True)[: every - 1]]
                owners += [block.owners[::every], block.owners[:1][: every - 1]]
        return log_sum(np.concatenate(terms), np.concatenate(owners), self.form.functions)

    @cached_property
    def _edge_owners(self) -> dict[int, Integers]:
        return edge_owners(self.form)

    def idle(self, k: int, binding: Any = None) -> Any:
        """The walls of block k that repeat an edge of the cost, or of a binding constraint.

        Its infinite slope keeps the minimizer off such a wall, however near that is.
        """
        if (owners := self._edge_owners.get(k)) is None:
            return np.False_
        return (owners == COST) | (binding is not None and (owners > 0) & binding[owners])

    @cached_property
    def stiff(self) -> list[int]:
        """The places of the blocks whose squares are so narrow that they act as kinks."""
        listed = enumerate(zip(self.form.blocks, self.rows, strict=True))
        return [k for k, (block, rows) in listed if _greatest_slope(block) < rows.max() - 10]

    def shares(self, multipliers: Array) -> Floats:
        """For each owner: the log₂ of its terms, times this multiplier, over the cost's."""
        return logs(multipliers) + self.functions - self.functions[COST]

    def forces(self, k: int) -> Integers:
        """For each row of block k: the power of two of a slope that would move its function."""
        if k not in self._forces:
            sizes = self.functions[self.form.blocks[k].owners] - self.rows[k] - self.weights[k]
            self._forces[k] = np.rint(sizes).astype(int)
        return self._forces[k]


def with_near_limits(scales: Scales) -> Form:
    """The same form, but that no wall is further out than floats can hold."""
    blocks, far = list(scales.form.blocks), 2.0 ** (_TAME / 2)
    for k, (block, levels) in enumerate(zip(scales.form.blocks, scales.levels, strict=True)):
        if block.formula.is_constraint and (levels > _TAME / 2).any():
            near = np.clip(Field.FLOATS.of(block.rows.levels), -far, far)
            blocks[k] = replace(block, rows=with_levels(block.rows, near))
    return replace(scales.form, blocks=tuple(blocks))


def _greatest_slope(block: Block) -> float:
    """Its logarithm, for a square that goes on straight at both ends."""
    pieces = block.formula.pieces
    return _log(pieces[1].slope) if block.formula.softness and len(pieces) == 2 else HUGE


def _typical(levels: Floats, share: float = 0.9) -> float:
    """Of the larger ones, so that a few outliers do not set the scale."""
    known = levels[:: 1 + len(levels) // 500]
    known = np.sort(known[known > NOTHING / 2])
    return float(known[int(share * len(known))] if len(known) else levels.max())


def _median(values: Floats) -> float:
    """NumPy's takes ten times as long on a few numbers."""
    ordered, count = np.sort(values), len(values)
    return float(ordered[count // 2] + ordered[(count - 1) // 2]) / 2


def _rank(block: Block) -> tuple[bool, bool, int]:
    return not block.rows.is_lone, not block.formula.is_constraint, block.rows.matrix.scaled.size


def _level_logs(rows: Affine) -> Floats:
    """Many rationals are quicker in floats, where those hold their sizes."""
    if rows in _LEVEL_LOGS:
        return _LEVEL_LOGS[rows]
    is_slow = rows.count > 1000 and rows.levels.dtype == object
    found = _LEVEL_LOGS[rows] = logs(rough(rows.levels) if is_slow else rows.levels)
    if is_slow:
        index = np.flatnonzero(np.abs(found) > 1000)
        found[index] = logs(rows.levels[index])
    return found


def _weight_logs(block: Block) -> Floats:
    scale = _log(block.scale)
    return np.full(block.count, scale) if block.factors is None else scale + logs(block.factors)
