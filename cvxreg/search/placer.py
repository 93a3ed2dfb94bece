"""Find a stage that the checker accepts, from each guess in turn and in ever more bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from ..arithmetic.balls import Array
from ..arithmetic.real import Undecided
from ..program.formula import NotCurved, Refuted, TooRough
from ..proof.certificate import Goal, Stage
from .attempt import Attempt
from .guesses import Guesses
from .iterate import Iterate
from .jumps import bits_for_edges
from .kinks import has_shared_norms
from .kkt import KKT
from .margins import may_fade
from .refinement import NEAR_TIES, refined
from .stages import SHORT_BITS
from .systems import FAILURES, Lost

#: The accuracies to try. An exact zero that nothing holds needs over 1,075 bits.
LEVELS = (SHORT_BITS, 140, 280, 600, 1300, 2600, 5200)

_RAY_TIE = "a tie could not be decided, where a norm is straight along a ray"

_Found = TypeVar("_Found")


class NotExact(Refuted):
    """The stage holds, but only an exact point would do, and that is rational if it is long."""


class Placer:
    """`first` are guesses to try before the others.

    Attributes:
        inner: A point that is strictly inside each wall but the equalities, if one is known.
        reason: Why the last stage was refused, if one was.
    """

    def __init__(self, guesses: Guesses, goal: Goal, first: Iterable[KKT] = ()) -> None:
        self.guesses, self._goal = guesses, goal
        self._waiting = (kkt for source in (first, guesses) for kkt in source)
        self._attempt: Attempt | None = None
        self.inner: Array | None = None
        self.reason: str | None = None
        #: How many stages were refused, from the first that had too little curvature.
        self._straight = 0
        #: How many more guesses may be refined. One that fails counts as four.
        self._refinements = 8

    def attempt(self) -> Attempt:
        """That of the present guess, or else of the next. Raises `Lost` if none is left."""
        if self._attempt is None:
            if (kkt := next(self._waiting, None)) is None:
                likely = f"; most likely {_RAY_TIE}" * has_shared_norms(self.guesses.form)
                raise Lost(self.reason or f"Newton's method did not converge{likely}")
            self._attempt = Attempt(kkt, self.guesses, self._goal, self._refinements > 0)
        return self._attempt

    def drop_guess(self) -> None:
        self._attempt = None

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
            attempt, is_rough, is_lost = self.attempt(), False, False
            levels, least = [each for each in LEVELS if bits <= each <= most_bits], 0
            try:
                while levels and attempt.refusals < attempt.patience and not self._is_hopeless:
                    kkt, kinds = attempt.kkt, list[type]()
                    level = max(levels.pop(0), int(kkt.accuracy), bits_for_edges(kkt), least)
                    for stage in attempt.stages(level, is_rational, self.inner):
                        try:
                            found = accept(self.guesses.restored(kkt, stage))
                        except Refuted as refusal:
                            self.reason, is_rough = str(refusal), isinstance(refusal, TooRough)
                            self._straight += isinstance(refusal, NotCurved) or self._straight > 0
                            kinds.append(type(refusal))
                        else:
                            attempt.refusals = self._straight = 0
                            return found
                    # The second level of the stage before costs less than another guess here.
                    if TooRough in kinds and most_bits == LEVELS[0]:
                        is_rough = True
                    elif set(kinds) - {TooRough} and self._refine_if_rows_clash(kkt):
                        attempt, levels = self.attempt(), [level, *levels]
                    else:
                        attempt.refusals += level > _bits_to_await(kinds, kkt)
                        # A guess may have come with more bits than the next levels have.
                        least = 3 * level // 2
            except FAILURES:
                is_rough, is_lost = False, True
            if is_rough and bits == most_bits:
                raise Undecided
            self._replace(attempt, is_lost)

    def _replace(self, failed: Attempt, is_lost: bool) -> None:
        """With its refinement, or else with the next guess."""
        is_hopeless, self._attempt = self._is_hopeless, None
        if is_hopeless:
            raise Lost(_RAY_TIE)
        # On a small form, the next guess is quicker after a refusal, or if the curvature fades.
        is_due = failed.is_costly or (is_lost and not may_fade(self.guesses.form))
        if failed.in_floats is not None and is_due:
            with suppress(*FAILURES):
                self._refine(failed.kkt, failed.in_floats, NEAR_TIES)

    @property
    def _is_hopeless(self) -> bool:
        most = 2 if self.attempt().is_costly else 12
        return self._straight >= most and has_shared_norms(self.guesses.form)

    def _refine_if_rows_clash(self, kkt: KKT) -> bool:
        if not kkt.has_clash:
            return False
        self.attempt().in_floats = None
        return self._refine(kkt, kkt.it, max(12 - int(kkt.clash()), NEAR_TIES))

    def _refine(self, kkt: KKT, start: Iterate, bits: int) -> bool:
        """Returns whether that has become the present guess. Raises `Lost` if it fails."""
        if self._refinements <= 0 or not kkt.scales.is_tame:
            return False
        self._refinements -= 4
        guess = refined(kkt.scales, start, bits, self.guesses.on_trouble)
        self._refinements += 3
        self._attempt = Attempt(guess, self.guesses, self._goal, False)
        return True


def _bits_to_await(refusals: list[type], kkt: KKT) -> int:
    """Up to so many bits, these refusals say nothing against the guess."""
    if NotExact in refusals:
        return LEVELS[-2]
    if refusals[-1:] != [TooRough]:
        return 0
    # Sizes that are far apart need as many bits as lie between them.
    return LEVELS[0 if kkt.scales.is_tame else 4]
