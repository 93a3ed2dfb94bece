"""Ever better guesses at a form's active set, each settled by Newton's method.

The first comes from CVXPY's answer, or from a point that is given. The others come from the
smoothed path, in floats and then in long floats.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ..arithmetic.balls import Array, Field, middles, rough
from ..arithmetic.precision import precision
from ..program.form import COST, Form
from ..program.formula import Formula
from ..proof.certificate import Stage
from . import dependence, edges, kinks, stand_ins
from .active_set import ActiveSet
from .apex import Apexes, depth_of_apexes
from .interior import inner_point
from .iterate import Iterate, from_duals
from .kkt import KKT
from .magnified import Magnified
from .margins import FADED, HUGE_MARGIN, far_guess, greatest_margin, may_fade
from .pivots import can_walk, start_of_walk
from .refinement import NEAR_TIES, refined
from .scales import NOTHING, SMALL, Scales, is_large, logs, with_near_limits
from .secular import ball_of, bracket
from .smoothing import Path
from .start import DEFAULT_SOLVER, cvxpy_start
from .systems import FAILURES
from .weak import at_simple_point, just_touching, off_corner
from .working_set import first_working_set, violators

LONG_DEPTHS = (64, 128, 256, 512, 1100, 2300)
_FLOAT_DEPTHS, _FLOAT_BITS = (16, 24, 32, 40), 46
#: Long floats are slow beyond so many multiplications for one Hessian.
_MOST_LONG_WORK = 1e7
#: A curvature that is the square of a rounding error shows in a stage of so many bits.
_FAINT_BITS = 280
#: After so many changes of the active set, the path is likely quicker.
_LONGEST_WALK = 60


class Guesses:
    """`on_trouble` sees each depth of the path before it is used, and may raise a better reason.

    Attributes:
        point: The best so far.
        path: The last that was followed, if any.
    """

    def __init__(
        self,
        form: Form,
        near: Array | None = None,
        solver: str | None = None,
        on_trouble: Callable[[Path], None] = lambda _: None,
        most_depth: int = LONG_DEPTHS[-1],
    ) -> None:
        self.form, self.on_trouble = form, on_trouble
        self.point = np.zeros(form.size) if near is None else near
        self.path: Path | None = None
        self._apexes: Apexes | None = None
        #: Whether the scales are from a start that saw just some of the rows, or a model of them.
        self._is_sampled = False
        #: Whether a guess for exponentials that fade has been given. Another would be the same.
        self._was_far = False
        #: The last that was tried. If it was lost, it may still show which variables move.
        self._last: KKT | None = None
        self._is_warm, self._solver, self._most_depth = near is not None, solver, most_depth
        # The walls of a domain are seldom tight, so they are no reason to follow the path first.
        has_edges = edges.has_edges(form)
        self.has_kinked_data = (has_edges or not kinks.are_separate(form)) and any(
            block.formula.has_kink
            and not (block.rows.is_lone or (has_edges and _is_floor(block.formula)))
            for block in form.blocks
        )

    def __iter__(self) -> Iterator[KKT]:
        self._scales = Scales(self.form, self.point)
        if not self._scales.is_tame:
            yield from self._from_tamer()
        self.has_kinked_data |= bool(self._scales.stiff)
        self._moving = first_working_set(
            self._scales, self.point, self._is_warm and not self.has_kinked_data
        )
        yield from self._in_tiny_ball()
        # Walls mostly stop a faint direction, and then the start is quicker.
        has_walls = any(block.formula.is_constraint for block in self.form.blocks)
        if has_walls:
            yield from self._from_start()
        with suppress(*FAILURES):
            yield from self._along_faint_directions()
        if not has_walls:
            yield from self._from_start()
        yield from self._from_path()
        if self.suits_long:
            yield from self._from_long_path()

    @property
    def suits_long(self) -> bool:
        """Whether the form is small enough for a path in long floats."""
        rows = sum(block.count for block in self.form.blocks if not block.rows.is_lone)
        return (rows + self.form.size) * self.form.size**2 <= _MOST_LONG_WORK

    def _from_tamer(self) -> Iterator[KKT]:
        """A limit that stands for infinity, or a wild start, need not rule out floats."""
        origin = np.zeros(self.form.size)
        form = with_near_limits(Scales(self.form, origin))
        if Scales(form, origin).is_tame:
            solver = None if self._is_warm else self._solver
            for kkt in Guesses(form, None, solver, most_depth=0):
                self.point, self._scales = kkt.it.point, Scales(self.form, kkt.it.point)
                yield from self._settled(kkt.it.converted(Field.BALLS))

    def _in_tiny_ball(self) -> Iterator[KKT]:
        """Its variables change the cost by less than floats can see."""
        squeeze, owner = self._scales.squeeze, ball_of(self.form)
        if owner and squeeze > 40 and self.suits_long:
            with suppress(*FAILURES):
                with precision(3 * squeeze + 400):
                    path = Path(self.form, self._scales, self.point, Field.BALLS)
                    kkt = KKT(self._scales, path.iterate(), is_long=True)
                    bracket(kkt, owner, squeeze + 30)
                    kkt.settle(Field.BALLS, squeeze + 140)
                yield kkt

    @property
    def _kind(self) -> Field:
        return Field.FLOATS if self._scales.is_tame else Field.BALLS

    def _from_start(self) -> Iterator[KKT]:
        form, start = self.form, None
        if self._solver and not self._is_warm:
            start = cvxpy_start(form, self._scales, self._moving, self._solver)
        if start and depth_of_apexes(self._scales, start.point, 16) is not None:
            start = None  # It would make the scales as tiny as it is.
        if start:
            self.point, self._scales = start.point, Scales(form, start.point)
            self._is_sampled = not start.is_whole
        if not edges.is_inside(form, self.point):
            self.point = inner_point(form, self._scales, self.point, bool(start) or self._is_warm)
            self._scales = Scales(form, self.point)
            self._moving |= logs(self.point) > NOTHING
        yield from self._with_squares()
        path = Path(form, self._scales, self.point, self._kind)
        needs_duals = self.has_kinked_data or form.is_constraint.any() or edges.has_edges(form)
        # A budget that is not yet known to bind would let all the other variables go at once.
        is_narrowed = 2 * self._moving.sum() < form.size
        if start and start.is_whole and self._scales.is_tame and needs_duals:
            guess = from_duals(self._scales, self.point, start.slopes, start.multipliers)
            yield from self._settled(guess.converted(Field.FLOATS), 20)
            # A start on too few of the variables is not near enough to be magnified or resumed.
            if is_narrowed:
                return
            if form.size > SMALL and not may_fade(form):
                yield from self._refined(guess)
            path.resume(guess, 24)
            for depth in (30, 36, 42) if is_large(form) else ():
                if not _descends(path, depth):
                    return
                yield from self._settled(path.iterate())
        elif (
            self._is_warm and self._can_walk and (inside := start_of_walk(self._scales, self.point))
        ):
            yield from self._settled(inside, _LONGEST_WALK, walks=True)
        elif self._is_warm or not (self.has_kinked_data or (needs_duals and is_narrowed)):
            path.depth = 20 if start and not start.is_sharp else 36
            most_changes = 8 if path.is_tall and self.has_kinked_data else 40
            yield from self._settled(self._bracketed(path.iterate()), most_changes)
            if self._last is not None and kinks.are_separate(form):
                self._moving |= ~self._last.held

    def _along_faint_directions(self) -> Iterator[KKT]:
        if not (self._most_depth and self.suits_long and self._scales.is_tame):
            return
        if not (directions := dependence.faint_directions(self.form)):
            return
        form = dependence.along(self.form, directions)
        for found in islice(Guesses(form, None, DEFAULT_SOLVER, most_depth=0), 2):
            with suppress(*FAILURES):
                with precision(3 * _FAINT_BITS):
                    guess = found.it.converted(Field.BALLS)
                    guess.point = dependence.restored(rough(found.it.point), directions)
                    kkt = KKT(self._scales, guess, accuracy=30, is_long=True)
                    kkt.settle(Field.BALLS, _FAINT_BITS)
                yield kkt

    def _with_squares(self) -> Iterator[KKT]:
        if (form := stand_ins.with_squares(self._scales, self.point)) is not None:
            with suppress(*FAILURES):
                kkt = next(iter(Guesses(form, self.point, most_depth=0)), None)
                if kkt is not None and stand_ins.are_zero(kkt.scales, kkt.it.point):
                    yield kkt

    def _at_apexes(self, path: Path) -> Iterator[KKT]:
        if path.kind is Field.FLOATS and path.depth > 20 and (found := Apexes(path)).form:
            self._apexes = found
            for kkt in islice(Guesses(found.form, self.point, most_depth=0), 1):
                point = kkt.it.point
                yield kkt
                yield from self._beside_apexes(replace(path.iterate(), point=point))

    def _beside_apexes(self, guess: Iterate) -> Iterator[KKT]:
        """Rounded data may keep the runs from being quite zero. Then they must be magnified."""
        kkt = None
        with suppress(*FAILURES), precision(500):
            near = ActiveSet(self._scales, guess.converted(Field.BALLS))
            depth = depth_of_apexes(self._scales, near.it.point, 14)
            if depth is None or depth > 100:
                return
            slopes = [middles(near.slopes_of(k)) for k in range(len(self.form.blocks))]
            small = Magnified(near, slopes, int(depth), 0)
            found = next(iter(Guesses(small.form, most_depth=0)), None)
            if found is None:
                return
            own = KKT(self._scales, small.corrected(found.it)[0].it, accuracy=depth)
            own.settle(Field.BALLS, 2 * int(depth) + 40, 4)
            kkt = own
        if kkt is not None:
            yield kkt

    def restored(self, kkt: KKT, stage: Stage) -> Stage:
        """For this form, from a stage for that of one of its guesses."""
        is_apart = self._apexes is not None and kkt.form is self._apexes.form
        return self._apexes.restored(stage) if is_apart else stage  # type: ignore[union-attr]

    def _from_path(self) -> Iterator[KKT]:
        """It starts again whenever the working set must grow."""
        self.path = path = Path(self.form, self._scales, self.point, self._kind, self._moving)
        # A neighbour's answer is about as near as the path is at this depth.
        path.depth = 8 * (self._is_warm and path.is_tall and self.has_kinked_data)
        for depth in _FLOAT_DEPTHS:
            is_reached = _descends(path, depth)
            if is_reached and not self._moving.all() and (more := violators(path)).any():
                self._moving, self.point = self._moving | more, path.point
                yield from self._from_path()
                return
            if is_reached and self._was_too_large(path):
                yield from self._from_path()
                return
            self.on_trouble(path)
            yield from self._from_far(path)
            if not is_reached:
                return
            self.point = path.point
            yield from self._at_apexes(path)
            yield from self._with_squares()
            # Among kinks, the way to a bracket would spoil the active set that the path has found.
            if self.has_kinked_data:
                yield from self._settled(path.iterate())
            is_due = depth > 20 and self._is_lost and self._can_walk and self.form.size <= SMALL
            if is_due and (inside := start_of_walk(self._scales, path.point)):
                yield from self._settled(inside, _LONGEST_WALK, walks=True)
            if not self.has_kinked_data or (ball_of(self.form) and depth > 24):
                yield from self._settled(self._bracketed(path.iterate()))
            if depth == _FLOAT_DEPTHS[2] and greatest_margin(self.form, self.point) < FADED:
                yield from self._refined(path.iterate())

    def _refined(self, guess: Iterate) -> Iterator[KKT]:
        """Where Newton's method was lost from a good guess, near ties may have misled it."""
        if self._is_lost and self._scales.is_tame and self._most_depth:
            with suppress(*FAILURES):
                yield refined(self._scales, guess, NEAR_TIES, self.on_trouble)

    def _was_too_large(self, path: Path) -> bool:
        """A sample of the rows may have made the start so. Then the scales are measured again."""
        if not self._is_sampled:
            return False
        own, self._is_sampled = Scales(self.form, path.point), False
        if own.functions[COST] >= self._scales.functions[COST] - 5:
            return False
        self._scales, self.point = own, path.point
        return True

    def _from_far(self, path: Path) -> Iterator[KKT]:
        has_limits = any(b.formula.is_constraint or not b.is_in_cost for b in self.form.blocks)
        is_due = has_limits and self.suits_long and path.kind is Field.FLOATS and path.depth > 20
        if self._was_far or not (is_due and greatest_margin(self.form, path.point) > 2):
            return
        with suppress(*FAILURES):
            scales, guess, depth = far_guess(path)
            self.point = guess.point
            if depth > 2**HUGE_MARGIN:
                return
            # The stage's radius takes over half of the bits, and the curvature is as faint.
            bits = 96 + 7 * depth // 3
            with precision(2 * bits + 200):
                kkt = KKT(scales, guess, accuracy=20, is_long=True)
                kkt.settle(Field.BALLS, bits, 12)
            self._was_far = True
            yield kkt

    def _from_long_path(self) -> Iterator[KKT]:
        self.path = path = Path(self.form, self._scales, self.point, Field.BALLS)
        for depth in (each for each in LONG_DEPTHS if each <= self._most_depth):
            with precision(3 * depth + 200):
                path.convert(Field.BALLS)
                if not _descends(path, depth):
                    return
                self.on_trouble(path)
                self.point, guess = path.point, path.iterate()
            yield from self._settled(guess, depth=depth)
            if greatest_margin(self.form, self.point) > HUGE_MARGIN:
                return

    @property
    def _is_lost(self) -> bool:
        return self._last is not None and not self._last.accuracy

    @property
    def _can_walk(self) -> bool:
        return self.has_kinked_data and can_walk(self._scales)

    def _settled(
        self, guess: Iterate, most_changes: int = 12, depth: int = 0, walks: bool = False
    ) -> Iterator[KKT]:
        bits = _FLOAT_BITS if guess.kind is Field.FLOATS else max(depth * 3 // 2, 50)
        settled = guess.converted(guess.kind)
        if self.suits_long and self._scales.is_tame and not depth:
            is_due = self.path is not None and self.path.depth >= _FLOAT_DEPTHS[2]
            yield from at_simple_point(self._scales, settled, is_due and self.form.size <= SMALL)
        with suppress(*FAILURES):
            with precision(3 * bits + 64):
                self._last = kkt = KKT(self._scales, guess, is_long=bool(depth))
                kkt.walks = walks
                kkt.settle(guess.kind, bits, most_changes)
                if guess.kind is Field.FLOATS and self._can_walk and not kkt.it.binding.any():
                    kkt = off_corner(kkt, bits)
            # Newton's method slides towards an apex, and never arrives.
            is_sliding = depth_of_apexes(self._scales, kkt.it.point, 30) is not None
            # It may also stop where an exponential has faded. The path can tell if that is a ray.
            if kkt.length > -12 and (self.path is None or self.path.depth < 20):
                is_sliding |= greatest_margin(self.form, kkt.it.point) > FADED
            if depth or not is_sliding:
                settled = kkt.it.converted(guess.kind)
                yield kkt
        if self.suits_long and not depth:
            yield from just_touching(self._scales, settled)

    def _bracketed(self, guess: Iterate) -> Iterate:
        """With a better multiplier, if there is a ball that may bind."""
        # Wide data leave most directions flat until the ball binds.
        rows = sum(block.count for block in self.form.blocks if not block.rows.is_lone)
        is_wide = max(rows, SMALL) < self.form.size
        if (owner := ball_of(self.form)) and (guess.binding[owner] or self._is_warm or is_wide):
            with suppress(*FAILURES), precision(200):
                kkt = KKT(self._scales, guess.converted(guess.kind))
                bracket(kkt, owner)
                return kkt.it
        return guess


def _is_floor(formula: Formula) -> bool:
    return formula.is_constraint and any(piece.side > 0 for piece in formula.pieces)


def _descends(path: Path, depth: int) -> bool:
    with suppress(*FAILURES):
        path.descend(depth)
        return True
    return False
