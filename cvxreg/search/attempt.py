"""One guess, sharpened to some number of bits, and the stages that might prove it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..arithmetic.balls import Array, Field
from ..arithmetic.precision import precision
from ..proof.certificate import Goal, Stage
from ..proof.curvature import MANY
from .fractions import (
    has_irrational_slopes,
    is_quadratic,
    on_rays,
    partly_rational_stage,
    rational_stage,
    with_short_slopes,
)
from .guesses import LONG_DEPTHS, Guesses
from .kkt import KKT
from .scales import SMALL, is_large, logs
from .stages import SHORT_BITS, Draft
from .stand_ins import stage_beside
from .systems import Lost
from .ties import Ties
from .weak import drawn_inside, faint, with_some_room, with_some_slack

#: Of many free variables, some are small or near a midpoint, so they get so many bits more.
_MORE_FOR_MANY = 14
#: With finer products, which take longer, they hold so many.
_FINE_BITS = 96
#: A third of it must exceed twice the bits of a float, for a long system to see rounding errors.
_LEAST_PRECISION = 400
#: With more rows or more entries than these, a form is quicker in `Doubles`.
_MANY_ROWS, _MANY_ENTRIES = 300, 8000


class Attempt:
    """If it `may_be_refined`, it leaves near ties among many rows to that, and soon gives up.

    Attributes:
        in_floats: The guess as floats left it, if they did and it may be refined.
        is_costly: Whether its form is too large for many guesses, or for long floats.
        refusals: At how many accuracies the checker has refused all of its stages.
    """

    def __init__(self, kkt: KKT, guesses: Guesses, goal: Goal, may_be_refined: bool) -> None:
        self.kkt, self._guesses, self._goal, self.refusals = kkt, guesses, goal, 0
        is_rough = may_be_refined and kkt.it.kind is Field.FLOATS
        self.in_floats = kkt.it.converted(Field.FLOATS) if is_rough else None
        self._is_large = is_large(guesses.form)
        self.is_costly = self._is_large or guesses.form.size > SMALL
        self._is_hasty = is_rough and guesses.has_kinked_data
        self._draft: Draft | None = None

    @property
    def patience(self) -> int:
        """How many refusals it is worth. A better guess is usually quicker than many bits."""
        path, form = self._guesses.path, self._guesses.form
        depth = 0 if path is None else path.depth
        if faint(self.kkt.scales, self.kkt.it, 30).any():
            return 3  # Its rows have as faint a room, which more bits will show.
        # Weak rows need an exact point, which may be long.
        is_weak = self._draft is not None and self._draft.ties.has_weak_rows
        if is_weak and self.is_costly:
            is_tall = sum(block.count for block in form.blocks) >= 4 * form.size
            return 1 if is_tall and depth < 32 else 6
        if is_weak and self.kkt.is_long and is_quadratic(form) and not self.kkt.it.binding.any():
            return 6
        is_last = depth >= (LONG_DEPTHS[0] if self._guesses.suits_long else 32)
        # A curvature that floats cannot see shows just within a radius that is smaller still.
        return 5 if is_last else 3 if depth >= 24 or self.kkt.is_long else 2

    def stages(self, bits: int, is_rational: bool, inner: Array | None) -> Iterator[Stage]:
        """Those that claim more come first. See `Placer` for the last two arguments."""
        draft, kind, reached = self._sharpened(bits)
        with precision(reached + 64):
            yield from self._with_exact_numbers(draft, kind, is_rational)
            yield draft.stage(kind)
            yield from self._for_weak_rows(draft, kind, is_rational, inner, bits)
        path = self._guesses.path
        is_deep = path is not None and 24 <= path.depth < reached and path.moving.all()
        is_due = is_deep and self.refusals and draft.ties.has_weak_rows
        if path is not None and is_due and self._guesses.suits_long:
            with precision(reached + 3 * path.depth):
                stage = with_some_room(draft, path)
            yield stage

    def _with_exact_numbers(self, draft: Draft, kind: Field, is_rational: bool) -> Iterator[Stage]:
        """With a rational point, or with some variables exactly at zero."""
        zeros, is_asked = draft.zeros(), is_rational or self.refusals > 0
        # With irrational slopes a rational point would not be exact, and so would prove no zero.
        are_first = is_rational and zeros.any() and has_irrational_slopes(self.kkt)
        if are_first:
            yield from self._with_zeros(draft, zeros, kind, is_asked)
        is_likely = not self._is_large and (zeros.any() or draft.ties.has_weak_rows)
        if (is_asked or is_likely) and (stage := rational_stage(draft)) is not None:
            yield stage
        if self.refusals and not self.is_costly and (stage := partly_rational_stage(draft)):
            yield stage
        if (stage := stage_beside(draft)) is not None:
            yield stage
        if zeros.any() and not are_first:
            yield from self._with_zeros(draft, zeros, kind, is_asked or self._goal.kind != "cost")

    def _with_zeros(self, draft: Draft, zeros: Any, kind: Field, is_asked: bool) -> Iterator[Stage]:
        untied = zeros & draft.untied()
        if self._is_large and (zeros != untied).any() and 2 * zeros.sum() < len(zeros):
            yield Draft(draft.ties, self._goal, zeros).stage(kind)
        elif is_asked and not self._is_large:
            yield with_short_slopes(Draft(draft.ties, self._goal, zeros))
        if untied.any():
            yield Draft(draft.ties, self._goal, untied).stage(kind)

    def _for_weak_rows(
        self, draft: Draft, kind: Field, is_rational: bool, inner: Array | None, bits: int
    ) -> Iterator[Stage]:
        """These claim less than the plain stage does, and so need more bits to round."""
        if self._goal.kind == "tie-break" and draft.ties.has_weak_rows and not is_rational:
            yield Draft(Ties(self.kkt, holds=False), self._goal).stage(kind)
        if inner is not None and not self.kkt.has_clash:
            yield drawn_inside(self.kkt, self._goal, inner, bits)
        if self.refusals == 1 and (stage := on_rays(draft)) is not None:
            yield stage
        if self.refusals and (draft.ties.constraints & ~draft.curved).any():
            yield with_some_slack(self.kkt, self._goal)

    def _sharpened(self, bits: int) -> tuple[Draft, Field, int]:
        """In `Doubles` where those are enough."""
        kkt = self.kkt
        entries = sum(b.count * b.rows.width for b in kkt.form.blocks if not b.rows.is_lone)
        rows = sum(block.count for block in kkt.form.blocks)
        is_worthwhile = rows > _MANY_ROWS or entries > _MANY_ENTRIES or self._is_large
        if is_worthwhile and bits <= SHORT_BITS and kkt.scales.is_tame and not kkt.is_long:
            try:
                own = bits + _MORE_FOR_MANY * (int(kkt.free.sum()) > MANY)
                own = _FINE_BITS if _bits_to_round(kkt) > bits + 2 else own
                draft = self._settled(Field.DOUBLES, own)
                if kkt.system is None or not kkt.system.is_ill:
                    return draft, Field.DOUBLES, own
                bits += 40
            except Lost:
                if self._is_hasty:
                    raise
                kkt.accuracy = 30
                is_flat = kkt.system is not None and kkt.system.is_flat
                kkt.is_long, kkt.system = is_flat and kkt.free.sum() <= 100, None
        return self._settled(Field.BALLS, bits), Field.BALLS, bits

    def _settled(self, kind: Field, bits: int) -> Draft:
        """After a refusal, the draft is made again with more care."""
        kkt, draft, is_careful = self.kkt, self._draft, self.refusals > 0
        most_changes = 3 if self._is_hasty and self.is_costly else 200
        is_short = kind is Field.DOUBLES or (self._is_large and not kkt.is_long)
        with precision(bits + 64 if is_short else max(2 * bits + 128, _LEAST_PRECISION)):
            if kkt.system is None:
                kkt.settle(kind, bits, most_changes)
            for _ in range(4):
                ties = Ties(kkt)
                if draft is None or draft.ties.key != ties.key or is_careful > draft.is_careful:
                    self._draft = draft = Draft(ties, self._goal, is_careful=is_careful)
                    if self._needs_long_system(draft):
                        kkt.is_long, kkt.accuracy = True, 30
                        kkt.freeze(None)
                        self._draft = None
                        return self._settled(Field.BALLS, bits + 60)
                    if not draft.is_regular:
                        kkt.freeze(draft.frozen())
                if kkt.accuracy >= bits and kkt.system is not None:
                    break
                kkt.settle(kind, bits, most_changes)
        self._guesses.point = kkt.it.point
        assert draft is not None
        return draft

    def _needs_long_system(self, draft: Draft) -> bool:
        """Whether floats take an earlier stage's equalities for dependent, with nothing held."""
        if self._goal.kind == "cost" or self.kkt.is_long or not draft.lacks_equalities:
            return False
        return Draft(Ties(self.kkt, holds=False), self._goal).lacks_equalities


def _bits_to_round(kkt: KKT) -> float:
    """The smallest variable has the narrowest floats, and a poor condition widens its ball."""
    if (system := kkt.system) is None or system.is_flat:
        return 0
    sizes = (logs(kkt.it.point) - kkt.scales.variables)[kkt.free] + system.diagonal / 2
    return 53 + system.lost_bits - sizes[sizes > -40].min(initial=0)
