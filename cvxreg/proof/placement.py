"""What one stage proves about the minimizers of one form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, Field, Scalar, shifted, where
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, sign
from ..arithmetic.rounding import ZERO
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .affine_sets import AffineSet
from .centre import Centre
from .certificate import BALANCED, BASIS, HELD, LOOSE, PARKED, Stage
from .equations import equations
from .inequality import Inequality
from .multipliers import Multipliers
from .neighbourhood import NearRows, Neighbourhood
from .null_directions import FixedRows
from .roots import cancelling_rows
from .shapes import require_precision

#: Equations are sought up to so many free variables times binding functions.
_MOST_FOR_EQUATIONS = 600
#: With fewer bits than this, more of them are the cheaper way, but for the sparse tie-breaks.
_LEAST_FOR_EQUATIONS = 300


class Placement:
    """Making one checks the stage, whatever its goal, and raises `Refuted` if it fails.

    Attributes:
        distance: Some minimizer is so near the point, with just its free variables elsewhere. It is
            *the* minimizer below.
        are_all_near: Every minimizer is so near, with just its free variables elsewhere.
        is_exact: The point is a minimizer. The certificate's multipliers are optimal, and so are
            its slopes, but for those of pinned rows.
        is_known: For each variable: whether the point has its value at the minimizer exactly.
        binding: For each owner: whether it is the cost, or a constraint that may be at its limit.
        multipliers: Optimal ones, if they are placed.
        pinned: For each block: the rows that are zero at every minimizer.
        has_hull: The minimizers differ just along one null direction for each parked variable.
        is_unique: Whether they all agree in the answer's variables. None if neither is proved.
    """

    def __init__(self, form: Form, stage: Stage) -> None:
        self.form, self.stage = form, stage
        require_precision(stage)
        with self.working():
            try:
                self._check()
            except Undecided:
                raise Refuted("a number that must be exact is not") from None

    @contextmanager
    def working(self) -> Iterator[None]:
        """At the stage's precision. An overflow needs no warning, since NaN fails every test."""
        with precision(self.stage.bits), np.errstate(all="ignore"):
            yield

    def _check(self) -> None:
        self.near = near = Neighbourhood(self.form, self.stage)
        self.centre = Centre(near)
        inequality = Inequality(near, self.centre)
        self.multipliers = self._exact_multipliers(inequality)
        self.is_exact = self.multipliers is not None
        self.distance = arb(0) if self.is_exact else inequality.distance()
        self.is_known = ~self.centre.is_free | bool(self.distance == 0)
        self.binding = self._binding(self.distance)
        self._place_multipliers(inequality)
        if self.multipliers is None:
            self.pinned = [rows.is_open & rows.formula.is_equality for rows in near.blocks]
        else:
            self.pinned = self.multipliers.pinned
        if not self.is_exact and (fitted := self._fitted_squares()):
            self.pinned = [own | new for own, new in zip(self.pinned, fitted, strict=True)]

        is_balanced = self.stage.roles == BALANCED
        stays = is_balanced | (self.stage.roles == PARKED)
        self.are_all_near = not (self.is_exact or stays.any())
        self.has_hull = self._is_isolated(inequality) and self._cancel(stays, is_balanced)
        self.is_unique = self._is_unique() if self.has_hull else None
        # Without a hull, the other minimizers can be found just from exact slopes.
        is_placed = self.has_hull or self.is_exact or self.are_all_near
        if not (is_placed or (near.kind is Field.RATIONALS and self._cancel(stays, stays))):
            raise Refuted("the parked and balanced variables are not shown to be so")

    def _cancel(self, chosen: Any, still: Any) -> bool:
        """Whether each chosen variable has a null direction, with those `still` at the point.

        None moves just free variables, since H is definite on those. So it is enough to count them.
        """
        if not chosen.any():
            return True
        fixed = FixedRows(self.near, self.binding, self.stage.roles != HELD, still)
        return fixed.has_null_directions(int(chosen.sum()))

    def _fitted_squares(self) -> list[Any] | None:
        """The rows of the cost's squares, if they are all that moves and there is one for each
        free variable. H is definite, so their matrix is regular, and they can all be zero."""
        if self.binding[1:].any() or (self.stage.roles == BALANCED).any():
            return None
        found = []
        for rows in self.near.blocks:
            moves = rows.have(self.centre.is_free) & (rows.block.owners == COST)
            if not rows.formula.is_square:
                if (moves & (rows.sides == 0 if rows.formula.is_constraint else True)).any():
                    return None
                moves = np.zeros_like(moves)
            found.append(moves)
        return found if sum(map(np.sum, found)) == self.centre.is_free.sum() else None

    def _binding(self, distance: arb) -> Any:
        if not self.form.is_constraint.any():
            return self.near.is_cost
        return self.near.is_cost | (self.form.is_constraint & ~(self.near.excesses(distance) < 0))

    def _exact_multipliers(self, inequality: Inequality) -> Multipliers | None:
        """Any that make the point itself stationary, in the variables that are not held."""
        if inequality.has_no_gap:
            with suppress(Refuted, Undecided):
                rows = None if inequality.is_exact else cancelling_rows(self.near)
                return Multipliers(inequality, arb(0), self._binding(arb(0)), rows)
        return None

    def _place_multipliers(self, inequality: Inequality) -> None:
        """They must be placed if a variable is held, unless an equality of its own fixes it."""
        is_held = self.stage.roles == HELD
        for rows in self.near.blocks:
            if rows.block.rows.is_lone and rows.formula.is_equality:
                is_held[rows.scaling.targets] = False
        try:
            self.multipliers = self.multipliers or Multipliers(
                inequality, self.distance, self.binding
            )
        except Refuted:
            if is_held.any():
                raise
            return
        if is_held.any():
            self.multipliers.require_held(is_held)

    def _is_isolated(self, inequality: Inequality) -> bool:
        """Whether no other minimizer has the parked variables where the point has them.

        On the way to another, curved and pinned rows stay as they are, and so does each constraint
        with a positive multiplier. If H has its curvature from nothing else, there is no such way.
        """
        near, found = self.near, self.multipliers
        if (near.counts & ~(near.is_cost if found is None else found.are_positive)).any():
            return False
        doubt = arb(0)
        for k, rows in enumerate(near.blocks):
            is_weak = rows.is_open & rows.moves & ~self.pinned[k] & near.counts[rows.block.owners]
            if not is_weak.any():
                continue
            room: Array = rows.formula.room(rows.given)
            if not rows.of_runs(room <= 0)[is_weak].all():
                return False
            # A constraint's tangent in H has the given slopes, so it may move as far as they err.
            if found is not None and not rows.block.is_in_cost:
                errors = near.weighted(rows, abs(found.slopes[k] - rows.given) * rows.reach)
                doubt += shifted(errors[is_weak], -self.stage.unit).sum()
        return bool(inequality.least_curvature > doubt.abs_upper())

    def _is_unique(self) -> bool:
        """With a hull, the answer is unique just if no null direction moves it."""
        is_parked, is_counted = self.stage.roles == PARKED, self.form.is_counted
        if not is_parked.any():
            return True
        if (is_parked & is_counted).any():
            return False
        fixed = FixedRows(self.near, self.binding, ~is_counted & (self.stage.roles != HELD))
        return fixed.has_null_directions(int(is_parked.sum()))

    def only_multiplier(self, owner: int) -> Scalar | None:
        """A constraint's optimal multiplier, if it is shown to have just one.

        It has, if it is in a basis from which all else that may be at a kink or a limit follows.
        """
        near = self.near
        if not self.binding[owner]:
            return ZERO
        if self.multipliers is None or near.states[owner] != BASIS:
            return None
        if (self.binding & ~near.is_cost & (near.states == LOOSE)).any():
            return None
        for rows in near.blocks:
            if (rows.is_open & ~rows.is_tight & self.binding[rows.block.owners]).any():
                return None
        with self.working(), suppress(Refuted, Undecided):
            if self.centre.separation > 0:
                return Field.RATIONALS.of(self.multipliers.multipliers[owner : owner + 1])[0]
        return None

    # The numbers at the minimizer.

    def enclosure(self) -> Array:
        """A ball for each variable."""
        stage = self.stage
        if self.is_known.all():
            return stage.point
        with self.working():
            return where(self.is_known, stage.point, self.near.ball(self.distance))

    def slopes(self) -> list[Array]:
        """For each block: balls for its slopes, with the certificate's at a kink."""
        with self.working():
            return [rows.slopes(self.distance) for rows in self.near.blocks]

    def rows_of(self, block: Block) -> tuple[NearRows, Any]:
        """Any block's rows, and those of them that are known to be pinned."""
        for rows, pinned in zip(self.near.blocks, self.pinned, strict=True):
            is_alike = rows.block.rows is block.rows and rows.formula == block.formula
            if is_alike and np.array_equal(rows.block.variables, block.variables):
                return rows.with_weights_of(block), pinned
        return NearRows(block, self.stage), np.zeros(block.count, dtype=bool)

    def _parts(self, blocks: Sequence[Block]) -> list[tuple[NearRows, Any]]:
        return [self.rows_of(block) for block in blocks if not block.formula.is_constraint]

    def value(self, blocks: Sequence[Block]) -> arb:
        """A ball that holds their sum, without any walls."""
        with self.working():
            value = arb(0)
            for rows, pinned in self._parts(blocks):
                block, kind = rows.block, self.stage.field
                if gram := self.form.gram_of(block, kind):
                    total = gram.value(self.enclosure()[block.variables])
                    value += (total * kind.number(block.scale)).sum()
                elif not (pinned.all() and rows.formula.degree):
                    heights = rows.heights(self.distance, pinned)
                    if not block.is_unweighted:
                        heights = heights * rows.weights[:: rows.formula.length]
                    value += heights.sum()
            return value

    @cached_property
    def pinned_set(self) -> AffineSet:
        """That of the pinned rows whose levels are rational. The minimizer is on it."""
        return AffineSet(self.near, ~self.is_known, self._rational_zeros)

    @property
    def _rational_zeros(self) -> list[Any]:
        pairs = zip(self.near.blocks, self.pinned, strict=True)
        return [pinned & rows.block.rows.has_rational_level for rows, pinned in pairs]

    @cached_property
    def _narrow_set(self) -> AffineSet:
        """With the equations too. Those take exact elimination, and so need few variables."""
        free, owners = ~self.is_known, np.flatnonzero(self.binding).tolist()
        is_small = free.sum() * len(owners) <= _MOST_FOR_EQUATIONS
        is_due = self.stage.goal.kind == "tie-break" or self.stage.bits >= _LEAST_FOR_EQUATIONS
        if self.multipliers is None or not (is_small and is_due):
            return self.pinned_set
        found = [
            equation
            for owner in owners
            if self.multipliers.are_positive[owner]
            for equation in equations(self.near, free, self.pinned, self.binding, owner)
        ]
        return AffineSet(self.near, free, self._rational_zeros, found)

    def exact_entry(self, j: int) -> fmpq | None:
        """A variable's value, if it is known or rational equations decide it."""
        with self.working():
            return self.near.exact_point([j])[0] if self.is_known[j] else self._narrow_set.entry(j)

    def exact_value(self, blocks: Sequence[Block]) -> Number | None:
        """Their sum, if the pinned rows and the known variables decide it."""
        with self.working():
            parts = self._parts(blocks)
            if all(pinned.all() and rows.formula.degree for rows, pinned in parts):
                return ZERO
            is_pinned = any(pinned.any() for pinned in self.pinned)
            if not is_pinned and any(rows.have(~self.is_known).any() for rows, _ in parts):
                return None
            return self.pinned_set.value((rows, ~pinned) for rows, pinned in parts)

    def sign(self, blocks: Sequence[Block]) -> int | None:
        """Of their sum, if that is decided."""
        value = self.value(blocks)
        if value > 0 or value < 0:
            return 1 if value > 0 else -1
        with suppress(Undecided):
            if (exact := self.exact_value(blocks)) is not None:
                return sign(exact)
        return None
