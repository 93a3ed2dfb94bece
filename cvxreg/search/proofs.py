"""Choose the stages of a certificate, until it proves an answer or that there is none."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, are_zero
from ..arithmetic.precision import precision
from ..limits.memory import require_rows
from ..program.form import Form
from ..program.formula import Refuted
from ..proof.certificate import Goal, Stage
from ..proof.check import Proof
from . import troubles
from .fractions import is_quadratic, without_noise
from .guesses import Guesses
from .interior import require_off_edges
from .kkt import KKT
from .margins import FADED, HUGE_MARGIN, greatest_margin
from .placer import LEVELS, NotExact, Placer
from .scales import SMALL, Scales
from .smoothing import Path
from .start import DEFAULT_SOLVER
from .systems import FAILURES, Lost
from .troubles import Concluded


class Search:
    """For one form. Each call of `proof` goes on from where the last one stopped."""

    def __init__(self, form: Form, near: Array | None = None, solver: str | None = None) -> None:
        self.form, self._near, self._solver = form, near, solver
        self.last: Proof | None = None
        matrices = [block.rows.matrix.scaled for block in form.blocks]
        require_rows(sum(each.shape[0] for each in matrices), sum(each.size for each in matrices))
        self._begin(Proof(form), near)

    def _begin(self, start: Proof, near: Array | None) -> None:
        # A cycle of references would keep the data in memory after the solve.
        on_trouble = partial(Search._look_for_trouble, weakref.proxy(self))
        guesses = Guesses(start.posed(Goal()), near, self._solver, on_trouble)
        self.placer, self._start, self._level = Placer(guesses, Goal()), start, 0
        #: For the later stages: where each was last found. And the kinds of path that were studied.
        self._found: dict[tuple[str, int], tuple[Array, KKT]] = {}
        self._studied: set[Field] = set()
        self._runs_off = False

    def proof(self, is_enough: Callable[[Proof], bool], most_bits: int = LEVELS[-1]) -> Proof:
        """The first that is enough, or that has no answer; or else the best. Or raise `Lost`."""
        with np.errstate(all="ignore"), precision(128):
            while self.last is None:
                try:
                    self._first()
                except Concluded as concluded:
                    found = concluded.proof
                    if found.is_infeasible or found.is_unbounded is not None:
                        self.last = found
                    else:
                        self._begin(found, self._near)
            with suppress(Lost, Concluded):
                while self.last.has_answer and not is_enough(self.last):
                    if self._level == len(LEVELS) or LEVELS[self._level] > most_bits:
                        break
                    self.last = self._next() or self.last
        return self.last

    def _first(self) -> None:
        troubles.look_at_edges(self._start)
        troubles.look_at_terms(self._start)
        troubles.look_for_separation(self._start)
        try:
            while self.last is None:
                # Where the later stages fail at any accuracy, another guess may serve them better.
                if self._level > 3:
                    self.placer.drop_guess()
                    self._level = 0
                self.last = self._next()
        except Lost:
            troubles.look_at_constraints(self._start, True)
            if (margin := greatest_margin(self.form, self.placer.guesses.point)) > HUGE_MARGIN:
                size = f"10^{margin * math.log10(2):.0f}"
                raise Lost(f"the margins reach {size}, where the loss is flat; rescale X") from None
            if self._runs_off and self.placer.reason is None:
                raise Lost("the search runs off, as if there were no minimizer") from None
            raise

    def _next(self) -> Proof | None:
        """At the next level of accuracy. None if the later stages need more."""
        placer, bits, is_rational = self.placer, LEVELS[self._level], self.last is not None
        self._level += 1
        proof = placer.find(self._accept, bits, is_rational)
        if proof.has_answer:
            proof = _with_more_room(placer, self._start, proof, bits, is_rational)
        if not (proof.has_answer or is_rational) and _is_worth_fractions(proof):
            proof = placer.find(self._accept, max(bits, LEVELS[2]), True)
        while not proof.has_answer:
            is_open = proof.unique is None and proof.certificate.stages[-1].goal.kind == "cost"
            for kind in ("nothing", "tie-break") if is_open else ("tie-break",):
                try:
                    proof = self._narrowed(proof, Goal(kind), bits, is_rational)
                    break
                except (Refuted, *FAILURES) as failure:
                    placer.reason = str(failure) or placer.reason
            else:
                return None
        return proof

    def _accept(self, stage: Stage) -> Proof:
        """A stage that leaves a choice is of use only if a later one can be posed."""
        proof = self._start.after(stage)
        if not proof.has_answer:
            try:
                proof.posed(Goal("tie-break"))
            except Refuted as refusal:
                is_worthwhile = is_quadratic(self.form) and self.form.size <= SMALL
                raise (NotExact(*refusal.args) if is_worthwhile else refusal) from None
        return proof

    def _narrowed(self, proof: Proof, goal: Goal, bits: int, is_rational: bool) -> Proof:
        """With one more stage. It is as accurate as the stage before it allows."""
        assert proof.last is not None
        form, key = proof.posed(goal), (goal.kind, len(proof.certificate.stages))
        is_exact, (near, earlier) = proof.last.distance == 0, self._found.get(key, (None, None))
        if near is None and (form.size <= SMALL or not any(b.formula.pieces for b in form.blocks)):
            near = without_noise(proof.last)

        def on_trouble(path: Path) -> None:
            if path.is_strained or placer.reason:
                troubles.look_at_constraints(proof, False)

        guesses = Guesses(form, near, DEFAULT_SOLVER, on_trouble, bits)
        placer = Placer(guesses, goal, _resumed(earlier, form))
        placer.inner = None if is_exact else proof.last.stage.point
        is_rational = is_exact and (is_rational or form.size <= SMALL)
        most_bits = max(bits, LEVELS[4]) if is_exact else bits
        try:
            found = placer.find(proof.after, bits, is_rational, most_bits)
            kkt = placer.attempt().kkt
            if goal.kind == "nothing":
                found = _with_more_room(placer, proof, found, bits, is_rational)
        except Concluded as concluded:
            return self._narrowed(concluded.proof, goal, bits, is_rational)
        self._found[key] = without_noise(found.last), kkt
        return found

    def _look_for_trouble(self, path: Path) -> None:
        require_off_edges(path)
        if path.is_strained:
            troubles.look_for_clash(self._start, path)
        if (path.is_strained or self.placer.reason) and path.kind not in self._studied:
            self._studied.add(path.kind)
            troubles.look_at_constraints(self._start, path.depth > 40)
        self._runs_off = path.is_diverging
        has_faded = 20 < path.depth < 30 and greatest_margin(self.form, path.point) > FADED
        if path.is_diverging or has_faded:
            troubles.look_for_ray(self._start, path)


def _resumed(earlier: KKT | None, form: Form) -> Iterator[KKT]:
    """A sharper stage before this one mostly leaves the same rows, and so the same active set."""

    def shape(each: Form) -> list[Any]:
        return [(block.formula, block.count) for block in each.blocks]

    if earlier is not None and shape(earlier.form) == shape(form):
        scales = Scales(form, earlier.it.point, earlier.scales.variables)
        yield KKT(scales, earlier.it.converted(Field.BALLS), 40, earlier.is_long)


def _is_worth_fractions(proof: Proof) -> bool:
    """An exact point serves the later stages better. Without one, they cannot prove its zeros."""
    found = proof.last
    if found is None or found.is_exact or (is_free := found.centre.is_free).sum() > SMALL:
        return False
    is_small = sum(block.count for block in proof.form.blocks) <= 5 * SMALL
    return is_small or bool(are_zero(without_noise(found))[is_free].any())


def _with_more_room(
    placer: Placer, before: Proof, found: Proof, bits: int, is_rational: bool
) -> Proof:
    """Uniqueness needs room in the slopes, and the path leaves them more than the start does."""
    while found.unique is None and (placer.guesses.path is None or placer.guesses.path.depth < 20):
        placer.drop_guess()
        try:
            found = placer.find(before.after, bits, is_rational)
        except Lost:
            break
    return found
