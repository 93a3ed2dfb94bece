"""Find a stage that the checker accepts, from each guess in turn and in ever more bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from ..arithmetic.balls import Array, Field
from ..arithmetic.precision import precision
from ..arithmetic.real import Undecided
from ..program.formula import NotCurved, Refuted, TooRough
from ..proof.certificate import Goal, Stage
from ..proof.curvature import MANY
from .fractions import on_rays, rational_stage, with_short_slopes
from .guesses import LONG_DEPTHS, Guesses
from .iterate import Iterate
from .jumps import bits_for_edges
from .kinks import is_ball
from .newton import SPARE, Newton
from .refinement import refined
from .scales import SMALL, Scales, is_large
from .stages import Draft
from .stand_ins import stage_beside
from .systems import FAILURES, Lost
from .ties import Ties
from .weak import drawn_inside, with_some_room, with_some_slack

#: The accuracies to try. An exact zero that nothing holds needs over 1,075 bits.
LEVELS = (78, 140, 280, 600, 1300, 2600, 5200)
#: Of many free variables, some are small or near a midpoint, so they get so many bits more.
_MORE_FOR_MANY = 14
#: With more entries than this, even a few hundred rows are quicker in `Doubles`.
_MANY_ENTRIES = 8000
#: Ties that the rounding of the data has broken show within so many bits.
_NEAR_TIES = 64

_Found = TypeVar("_Found")


class Placer:
    """`first` are guesses to try before the others.

    Attributes:
        newton: The present guess. Set it to None to go on to the next.
        inner: A point that is strictly inside each wall but the equalities, if one is known.
        reason: Why the last stage was refused, if one was.
    """

    def __init__(self, guesses: Guesses, goal: Goal, first: Iterable[Newton] = ()) -> None:
        self.guesses, self._goal, self._is_large = guesses, goal, is_large(guesses.form)
        self._is_costly = self._is_large or guesses.form.size > SMALL
        self._waiting = (newton for source in (first, guesses) for newton in source)
        self.newton: Newton | None = None
        self.inner: Array | None = None
        self.reason: str | None = None
        self._draft: Draft | None = None
        #: The present guess as floats left it, unless it has been refined.
        self._in_floats: Iterate | None = None
        #: How many stages were refused, from the first that had too little curvature.
        self._straight = 0
        self._refusals = self._effort = 0

    def settled(self) -> Newton:
        """The present guess, or else the next. Raises `Lost` if none is left."""
        if self.newton is None:
            self.newton, self._draft, self._refusals = next(self._waiting, None), None, 0
            self._in_floats = None
            if self.newton is not None and self.newton.it.kind is Field.FLOATS:
                self._in_floats = self.newton.it.converted(Field.FLOATS)
        if self.newton is None:
            raise Lost(self.reason or "Newton's method did not converge")
        return self.newton

    def find(
        self,
        accept: Callable[[Stage], _Found],
        bits: int,
        is_rational: bool = False,
        most_bits: int = LEVELS[-1],
    ) -> _Found:
        """What `accept` makes of a stage of at least so many bits. Raises `Lost` if none will do.

        With `is_rational`, an exact point is tried first. Raises `Undecided` if just more bits
        than the most would help.
        """
        while True:
            newton, is_rough, is_lost = self.settled(), False, False
            levels = [each for each in LEVELS if bits <= each <= most_bits]
            try:
                while levels and self._refusals < self._patience:
                    level = max(levels.pop(0), int(newton.accuracy), bits_for_edges(newton))
                    for stage in self._stages(newton, level, is_rational):
                        try:
                            found = accept(self.guesses.restored(newton, stage))
                        except Refuted as refusal:
                            self.reason, is_rough = str(refusal), isinstance(refusal, TooRough)
                            self._straight += isinstance(refusal, NotCurved) or self._straight > 0
                        else:
                            self._refusals = self._straight = 0
                            return found
                    if self._is_hopeless:
                        break
                    if not is_rough and (better := self._without_clash(newton)):
                        newton, levels = better, [level, *levels]
                    else:
                        # Sizes that are far apart need as many bits as lie between them.
                        enough = LEVELS[0 if newton.scales.is_tame else 4]
                        self._refusals += not (is_rough and level <= enough)
            except FAILURES:
                is_rough, is_lost = False, True
            if is_rough and bits == most_bits:
                raise Undecided
            self.newton = None
            if self._is_hopeless:
                raise Lost("a tie could not be decided, where a norm is straight along a ray")
            # On a small form, a refused guess is more quickly replaced than refined. So is one
            # that was lost where the curvature fades away.
            may_fade = any(block.formula.vanishes_below for block in self.guesses.form.blocks)
            is_worthwhile = self._is_costly or (is_lost and not may_fade)
            if is_worthwhile and self._in_floats is not None:
                with suppress(*FAILURES):
                    self._refine(self._in_floats, newton.scales, 0)

    @property
    def _is_hopeless(self) -> bool:
        """Norms that share variables, as in total variation, tie in ways that no rank shows."""
        return self._straight >= (2 if self._is_costly else 12) and any(
            is_ball(block.formula)
            and not block.rows.is_lone
            and block.count > 4 * block.formula.length
            for block in self.guesses.form.blocks
        )

    @property
    def _patience(self) -> int:
        """A better guess is usually quicker than many bits. Weak rows need an exact point."""
        path, form = self.guesses.path, self.guesses.form
        depth = 0 if path is None else path.depth
        is_weak = self._draft is not None and self._draft.ties.has_weak_rows
        if is_weak and self._is_costly:
            is_tall = sum(block.count for block in form.blocks) >= 4 * form.size
            return 1 if is_tall and depth < 32 else 6
        is_last = depth >= (LONG_DEPTHS[0] if self.guesses.suits_long else 32)
        return 5 if is_last else 3 if depth >= 24 else 2

    def _without_clash(self, newton: Newton) -> Newton | None:
        """A better guess, if the tied rows clash."""
        with precision(3 * int(newton.accuracy) + 128):
            if (clash := int(newton.clash())) < 2 * SPARE - newton.accuracy:
                return None
        return self._refine(newton.it, newton.scales, 12 - clash)

    def _refine(self, start: Iterate, scales: Scales, bits: int) -> Newton | None:
        """It becomes the present guess. One that fails uses up half of all the attempts."""
        if self._effort >= 8 or not scales.is_tame:
            return None
        self._effort, self._in_floats, bits = self._effort + 4, None, max(bits, _NEAR_TIES)
        guess = refined(scales, start, bits, self.guesses.on_trouble)
        # A stage's radius takes half of the bits, and must be less than each near tie's slack.
        with precision(4 * bits + 200):
            guess.settle(Field.BALLS, 2 * bits + 8, 12)
        self.newton, self._draft, self._refusals, self._effort = guess, None, 0, self._effort - 3
        return guess

    def _stages(self, newton: Newton, bits: int, is_rational: bool) -> Iterator[Stage]:
        """Those that claim more come first."""
        wanted = bits
        draft, kind, bits = self._sharpened(newton, bits)
        with precision(bits + 64):
            zeros, is_exact = draft.zeros(), is_rational
            is_rational |= self._refusals > 0 or bool(zeros.any() and not self._is_large)
            is_rational |= draft.ties.has_weak_rows and not self._is_large
            if is_rational and (stage := rational_stage(draft)) is not None:
                yield stage
            if (stage := stage_beside(draft)) is not None:
                yield stage
            if zeros.any():
                untied = zeros & draft.untied()
                if self._is_large and (zeros != untied).any() and 2 * zeros.sum() < len(zeros):
                    yield Draft(draft.ties, self._goal, zeros).stage(kind)
                elif not self._is_large and (self._refusals or is_exact):
                    yield with_short_slopes(Draft(draft.ties, self._goal, zeros))
                if untied.any():
                    yield Draft(draft.ties, self._goal, untied).stage(kind)
            yield draft.stage(kind)
            if self._goal.kind == "tie-break" and draft.ties.has_weak_rows and not is_exact:
                yield Draft(Ties(newton, holds=False), self._goal).stage(kind)
            if self.inner is not None:
                yield drawn_inside(newton, self._goal, self.inner, wanted)
            if self._refusals == 1 and (stage := on_rays(draft)) is not None:
                yield stage
            if self._refusals and (draft.ties.constraints & ~draft.curved).any():
                yield with_some_slack(newton, self._goal)
        path = self.guesses.path
        is_deep = path is not None and 24 <= path.depth < bits and path.moving.all()
        if (
            path
            and is_deep
            and self._refusals
            and draft.ties.has_weak_rows
            and self.guesses.suits_long
        ):
            with precision(bits + 3 * path.depth):
                stage = with_some_room(draft, path)
            yield stage

    def _sharpened(self, newton: Newton, bits: int) -> tuple[Draft, Field, int]:
        """In `Doubles` where those are enough."""
        entries = sum(b.count * b.rows.width for b in newton.form.blocks if not b.rows.is_lone)
        is_worthwhile = self._is_large or entries > _MANY_ENTRIES
        if is_worthwhile and bits <= LEVELS[0] and newton.scales.is_tame and not newton.is_long:
            try:
                own = bits + _MORE_FOR_MANY * (int(newton.free.sum()) > MANY)
                draft = self._refined(newton, Field.DOUBLES, own)
                if newton.system is None or not newton.system.is_ill:
                    return draft, Field.DOUBLES, own
                bits += 40
            except Lost:
                if (
                    self._in_floats is not None
                    and self.guesses.has_kinked_data
                    and self._effort < 8
                ):
                    raise
                newton.accuracy = 30
                is_flat = newton.system is not None and newton.system.is_flat
                newton.is_long, newton.system = is_flat and newton.free.sum() <= 100, None
        return self._refined(newton, Field.BALLS, bits), Field.BALLS, bits

    def _refined(self, newton: Newton, kind: Field, bits: int) -> Draft:
        """After a refusal, the draft is found again with more care."""
        draft, is_careful = self._draft, self._refusals > 0
        # Near ties among many rows are better refined together than met one at a time.
        may_refine = self._in_floats is not None and self.guesses.has_kinked_data
        most_changes = 3 if may_refine and self._is_costly else 200
        with precision(2 * bits + 128 if newton.is_long or not self._is_large else bits + 64):
            if newton.system is None:
                newton.settle(kind, bits, most_changes)
            for _ in range(4):
                ties = Ties(newton)
                if draft is None or draft.ties.key != ties.key or is_careful > draft.is_careful:
                    self._draft = draft = Draft(ties, self._goal, is_careful=is_careful)
                    if not draft.is_regular:
                        newton.freeze(draft.frozen())
                if newton.accuracy >= bits and newton.system is not None:
                    break
                newton.settle(kind, bits, most_changes)
        self.guesses.point = newton.it.point
        assert draft is not None
        return draft
