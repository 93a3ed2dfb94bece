"""Find a stage that the checker accepts for one goal, to as many bits as are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..arithmetic.balls import Array, Field
from ..arithmetic.precision import precision
from ..arithmetic.real import Undecided
from ..program.form import Form
from ..program.formula import Refuted, TooRough
from ..proof.certificate import FREE, Goal, Stage
from ..proof.curvature import MANY
from . import kinks
from .faces import Face, Ties
from .iterate import Iterate, from_duals
from .near_ties import magnified
from .newton import Newton
from .scales import Scales, logs
from .smoothing import Path
from .start import cvxpy_start
from .weak import with_some_room
from .systems import Lost

#: The accuracies to try. An exact zero that nothing holds needs over 1,075 bits.
LEVELS = (78, 140, 280, 600, 1300, 2600, 5200)
_FLOAT_BITS, _FLOAT_DEPTHS, _LONG_DEPTHS = 46, (16, 24, 32), (64, 128, 256, 512, 1100, 2300)
#: With more rows and variables than this, `Doubles` are quicker than python-flint's balls.
_LARGE = 600
#: Long floats are slow beyond so many multiplications for one Hessian.
_MOST_LONG_WORK = 3e7
FAILURES = (Lost, Undecided, OverflowError, ZeroDivisionError, np.linalg.LinAlgError)
DEBUG = False
_Found = TypeVar("_Found")


class Placer:
    """`on_trouble` is called whenever a depth of the path has not been enough. It may raise a better reason."""

    def __init__(
        self,
        form: Form,
        goal: Goal,
        near: Array | None,
        solver: str | None,
        on_trouble: Callable[[Path], None] = lambda _: None,
        most_depth: int = 10**6,
    ) -> None:
        self.form, self.goal, self._on_trouble = form, goal, on_trouble
        self.point = np.zeros(form.size) if near is None else near
        self._solver = solver if near is None else None
        self._is_warm, self._most_depth = near is not None, most_depth
        self._guesses, self.reason = self._active_sets(), "Newton's method did not converge"
        self.newton: Newton | None = None
        self.path: Path | None = None
        self._face: Face | None = None
        self._refusals = self._magnified = 0
        #: Whether the last refusal was just for want of accuracy.
        self.is_rough = self.was_refused = False

    @cached_property
    def _is_large(self) -> bool:
        return self.form.size + sum(block.count for block in self.form.blocks) > _LARGE

    def _active_sets(self) -> Iterator[Newton]:
        """Ever better guesses, each settled in floats or in a few more bits."""
        form, scales = self.form, Scales(self.form, self.point)
        moving, start = self._working_set(scales), None
        if self._solver is not None and (start := cvxpy_start(form, scales, moving, self._solver)):
            self.point, scales = start.point, Scales(form, start.point)
        kind = Field.FLOATS if scales.is_tame else Field.BALLS
        if (
            start
            and start.is_whole
            and scales.is_tame
            and (self._has_kinked_data or form.is_constraint.any())
        ):
            guess = from_duals(scales, start.point, start.slopes, start.multipliers)
            yield from self._settled(scales, guess.converted(kind), 20)
            if self._is_large:
                path = Path(form, scales, self.point, kind)
                path.resume(guess, 24)
                for depth in (30, 36, 42):
                    try:
                        path.descend(depth)
                    except FAILURES:
                        break
                    yield from self._settled(scales, path.iterate(), depth=depth)
        elif not self._has_kinked_data or (self._is_warm and not start):
            path = Path(form, scales, self.point, kind)
            path.depth = 20 if start else 36
            yield from self._settled(scales, path.iterate(), 40)

        for _ in range(12):
            self.path = path = Path(form, scales, self.point, kind, moving)
            moving = moving.copy()
            for depth in _FLOAT_DEPTHS:
                try:
                    path.descend(depth)
                    if not moving.all() and len(more := self._violators(path)):
                        moving[more], self.point = True, path.point
                        break
                except FAILURES:
                    self._on_trouble(path)
                    break
                self._on_trouble(path)
                yield from self._settled(scales, self._guess(path), depth=path.depth)
            if (moving == path.moving).all():
                break
        if (logs(path.point) < 10**8).all():
            self.point = path.point

        rows = sum(block.count for block in form.blocks if not block.rows.is_lone)
        if (rows + form.size) * form.size**2 > _MOST_LONG_WORK:
            return
        self.path = path = Path(form, scales, self.point, Field.BALLS)
        for depth in (each for each in _LONG_DEPTHS if each <= self._most_depth):
            try:
                with precision(3 * depth + 200):
                    path.convert(Field.BALLS)
                    path.descend(depth)
            except FAILURES:
                return
            self.point = path.point
            yield from self._settled(scales, self._guess(path), depth=path.depth)
            with precision(3 * depth + 200):
                self._on_trouble(path)

    @property
    def _has_kinked_data(self) -> bool:
        return any(block.formula.has_kink and not block.rows.is_lone for block in self.form.blocks)

    def _working_set(self, scales: Scales) -> Any:
        """Of many variables that a penalty may hold at zero, those that are most likely to leave it."""
        is_held = np.zeros(self.form.size, dtype=bool)
        for reach in scales.reaches:
            block = reach.block
            if block.rows.is_lone and block.formula.has_kink and not block.formula.is_constraint:
                is_held[reach.targets[logs(block.rows.levels) < -(10**8)]] = True
        moving = ~is_held | (logs(self.point) > -(10**8))
        widths = [
            b.rows.width
            for b in self.form.blocks
            if not (b.rows.is_lone or b.formula.is_constraint or b.formula.is_linear)
        ]
        has_walls = any(
            b.formula.is_constraint and b.count > 20 and not b.rows.is_lone
            for b in self.form.blocks
        )
        if min(is_held.sum(), max(widths, default=0)) < 60 or has_walls or not scales.is_tame:
            return moving | True
        path = Path(self.form, scales, Field.FLOATS.of(self.point), Field.FLOATS, moving)
        moving[self._violators(path, is_first=True)] = True
        return moving

    def _violators(self, path: Path, is_first: bool = False) -> Any:
        """Variables outside the path's working set that should be in it, with their groups."""
        newton = Newton(self.form, path.scales, path.iterate())
        sizes = np.where(path.moving, -np.inf, newton.pressures(is_first))
        most = 20 if is_first else max(40, int(path.moving.sum()))
        best = np.argsort(-sizes)[:most]
        chosen = np.isin(
            np.arange(self.form.size), best[sizes[best] > (-np.inf if is_first else -30)]
        )
        for k in newton.lone:
            targets = path.scales.reaches[k].targets
            chosen[targets[kinks.by_runs(chosen[targets], self.form.blocks[k].formula.length)]] = (
                True
            )
        return np.flatnonzero(chosen & ~path.moving)

    @staticmethod
    def _guess(path: Path) -> Iterate:
        with precision(3 * path.depth + 200):
            return path.iterate()

    def _settled(
        self, scales: Scales, guess: Iterate, most_changes: int = 12, depth: int = 0
    ) -> Iterator[Newton]:
        bits = _FLOAT_BITS if guess.kind is Field.FLOATS else max(depth * 3 // 2, 50)
        try:
            with precision(3 * bits + 64):
                newton = Newton(self.form, scales, guess)
                newton.is_long = depth >= _LONG_DEPTHS[0]
                newton.settle(guess.kind, bits, most_changes)
        except FAILURES as failure:
            if DEBUG:
                print("unsettled", self.goal.kind, depth, repr(failure))
            return
        if DEBUG:
            print("settled", self.goal.kind, depth, newton.accuracy)
        yield newton

    def settled(self) -> Newton:
        """The present guess, or else the next. Raises `Lost` if none is left."""
        if self.newton is None:
            self.newton, self._face, self._refusals = next(self._guesses, None), None, 0
        if self.newton is None:
            raise Lost(self.reason)
        return self.newton

    def proof(
        self, accept: Callable[[Stage], _Found], bits: int, is_rational: bool = False
    ) -> _Found | None:
        """What `accept` makes of a stage of about so many bits. Raises `Lost` if no guess is left.

        None says that more bits may do. With `is_rational`, an exact point is tried first.
        """
        while True:
            accuracy = self.settled().accuracy
            try:
                for stage in self._stages(max(bits, int(accuracy)), is_rational):
                    try:
                        proof = accept(stage)
                    except Refuted as failure:
                        if DEBUG:
                            print(
                                "refuted",
                                self.goal.kind,
                                stage.field,
                                stage.bits,
                                failure,
                                np.bincount(stage.roles),
                            )
                        self.was_refused = True
                        self.reason, self.is_rough = str(failure), isinstance(failure, TooRough)
                    else:
                        self._refusals = 0
                        return proof
                self._refusals += not (self.is_rough and bits <= LEVELS[0])
                if not self.is_rough and self._magnify():
                    continue
                if self._refusals < self._patience and bits < LEVELS[-1]:
                    return None
            except FAILURES as failure:
                if DEBUG:
                    print("failed", self.goal.kind, bits, repr(failure))
            self.newton = None

    def _magnify(self) -> bool:
        """Where tied rows clash by less than floats can see, go on with the active set that they have."""
        newton = self.newton
        assert newton is not None
        with precision(3 * int(newton.accuracy) + 128):
            if self._magnified == 8 or (guess := magnified(newton, self._on_trouble)) is None:
                return False
            if DEBUG:
                print("magnified")
            self.newton, self._face, self._refusals, self._magnified = (
                guess,
                None,
                0,
                self._magnified + 1,
            )
            guess.settle(Field.BALLS, int(newton.accuracy) + 30, 12)
        return True

    @property
    def _patience(self) -> int:
        """A better guess is usually quicker to try than many bits."""
        return (
            6
            if self._is_large
            and self.newton is not None
            and self._face is not None
            and self._face.ties.has_weak_rows
            else 2
            if self.path is None
            else 3
            if self.path.kind is Field.FLOATS and self.path.depth < _FLOAT_DEPTHS[-1]
            else 5
        )

    def _stages(self, bits: int, is_rational: bool) -> Iterator[Stage]:
        newton = self.newton
        assert newton is not None
        is_quick = (
            self._is_large and bits <= LEVELS[0] and newton.scales.is_tame and not newton.is_long
        )
        kind = Field.DOUBLES if is_quick else Field.BALLS
        try:
            face = self.refined(kind, bits)
            if is_quick and (face.roles == FREE).sum() > 3000:
                kind, bits = Field.BALLS, 118
                face = self.refined(kind, bits)
        except Lost:
            if not is_quick:
                raise
            kind, newton.accuracy = Field.BALLS, 30
            face = self.refined(kind, bits)
        with precision(bits + 64):
            zeros = face.zeros()
            is_rational = is_rational or self._refusals > 0 or (zeros.any() and not self._is_large)
            if is_rational and (stage := face.rational_stage()) is not None:
                yield stage
            untied = zeros & face.untied() if zeros.any() else zeros
            for chosen in [zeros] * bool(self._is_large and (zeros != untied).any()) + [
                untied
            ] * bool(untied.any()):
                if self.form.size <= MANY or 2 * chosen.sum() < self.form.size:
                    yield Face(face.ties, self.goal, chosen).stage(kind)
            yield face.stage(kind)
            has_weak = face.ties.has_weak_rows or (face.ties.constraints & ~face.ties.has_force).any()
            if has_weak and bits > LEVELS[0] and self.path is not None and self.path.depth >= _LONG_DEPTHS[0]:
                with precision(bits + 3 * self.path.depth):
                    stage = with_some_room(face, self.path)
                yield stage

    def refined(self, kind: Field, bits: int) -> Face:
        newton = self.newton
        assert newton is not None
        with precision(2 * bits + 128 if newton.is_long or not self._is_large else bits + 64):
            for _ in range(4):
                ties = Ties(newton)
                is_careful = self._refusals == 1 and not (self._face and self._face.is_careful)
                if self._face is None or self._face.ties.key != ties.key or is_careful:
                    self._face = Face(ties, self.goal, is_careful=self._refusals > 0)
                    if not self._face.is_regular:
                        newton.freeze(self._face.frozen())
                if newton.accuracy >= bits and newton.system is not None:
                    break
                newton.settle(kind, bits)
        self.point = newton.it.point
        assert self._face is not None
        return self._face
