"""Choose the stages of a certificate, until it proves an answer or that there is none."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field
from ..arithmetic.precision import precision
from ..arithmetic.real import Undecided
from ..program.form import COST, Form
from ..program.formula import Refuted
from ..proof.certificate import Goal, Stage
from ..proof.check import Proof
from ..proof.directions import is_unbounded_along
from .placer import FAILURES, LEVELS, Placer
from .rays import exact_clash, exact_direction, receding
from .scales import Scales, logs
from .smoothing import Path
from .start import DEFAULT_SOLVER
from .systems import Lost

#: With more curved constraints than this, they are tried together and not in turn.
_FEW = 6
#: Up to so many variables, an exact point is worth its bits where there are many minimizers.
_SMALL = 40


class _Concluded(Exception):
    """A side question has settled the problem, or has narrowed it."""

    def __init__(self, proof: Proof) -> None:
        self.proof = proof


class Search:
    """For one form. Each call of `proof` goes on from where the last one stopped."""

    def __init__(self, form: Form, near: Array | None = None, solver: str | None = None) -> None:
        self.form, self._solver, self._start = form, solver, Proof(form)
        self.placer = Placer(form, Goal(), near, solver, self._look_for_trouble)
        self._later: dict[tuple[str, int], Array] = {}
        self._level, self._is_thorough = 0, False
        self._looked: Any = None
        self.last: Proof | None = None

    def proof(
        self,
        is_enough: Callable[[Proof], bool],
        is_rational: bool = False,
        most_bits: int = LEVELS[-1],
    ) -> Proof:
        """The first that has no answer or is enough; or else the best. Raises `Lost` if none is."""
        with np.errstate(all="ignore"), precision(128):
            while self.last is None or (self.last.has_answer and not is_enough(self.last)):
                if self._level == len(LEVELS) or LEVELS[self._level] > most_bits:
                    break
                try:
                    self._narrow_at_once()
                    found = self._at(LEVELS[self._level], is_rational or self.last is not None)
                except _Concluded as concluded:
                    self._conclude(concluded.proof)
                    continue
                except Lost:
                    if self.last is not None:
                        break
                    if self._is_thorough:
                        raise
                    self._is_thorough = True
                    try:
                        self._look_for_trouble(self.placer.path)
                    except _Concluded as concluded:
                        self._conclude(concluded.proof)
                        continue
                    raise
                self.last, self._level = found or self.last, self._level + 1
                if self.last is None and self._level == len(LEVELS):
                    self.placer.newton, self._level = None, 1
        if self.last is None:
            raise Lost(self.placer.reason)
        return self.last

    def _narrow_at_once(self) -> None:
        """A constraint with nothing but squares has no room, and no multiplier to search for."""
        form = self._start.remaining
        is_squares = form.is_constraint.copy()
        for block in form.blocks if self._level == 0 else ():
            is_squares[block.owners] &= block.formula.degree == 2
        for k in np.flatnonzero(is_squares).tolist() if self._level == 0 else ():
            with suppress(Refuted, *FAILURES):
                others = tuple(set(range(1, form.functions)) - {k})
                proof = side_proof(self._start, Goal("constraint", k, others), False)
                if proof.has_no_room:
                    raise _Concluded(proof)

    def _conclude(self, proof: Proof) -> None:
        if proof.is_infeasible or proof.is_unbounded is not None:
            self.last = proof
            return
        self._start, self._level, self._is_thorough = proof, 0, False
        near = Field.BALLS.of(proof.last.stage.point)  # type: ignore[union-attr]
        self.placer = Placer(proof.posed(Goal()), Goal(), near, None, self._look_for_trouble)

    def _at(self, bits: int, is_rational: bool) -> Proof | None:
        proof = self.placer.proof(self._start.after, bits, is_rational)
        if (
            proof is not None
            and proof.has_answer
            and proof.unique is None
            and self.placer.path is None
        ):
            # The path leaves the slopes more room than the start does.
            self.placer.newton = None
            proof = self.placer.proof(self._start.after, bits, is_rational) or proof
        if proof is not None and not (proof.has_answer or is_rational) and self.form.size <= _SMALL:
            proof = self.placer.proof(self._start.after, max(bits, LEVELS[2]), True) or proof
        while proof is not None and not proof.has_answer:
            assert proof.last is not None
            is_open = proof.unique is None and proof.last.stage.goal.kind == "cost"
            goal = Goal("nothing" if is_open else "tie-break")
            try:
                proof = self._narrowed(proof, goal, bits, is_rational)
            except (Refuted, *FAILURES) as failure:
                if not is_open:
                    self.placer.reason = str(failure) or self.placer.reason
                    if bits >= LEVELS[3]:
                        self.placer.newton, self._level = None, 0
                    return None
                with suppress(Refuted, *FAILURES):
                    proof = self._narrowed(proof, Goal("tie-break"), bits, is_rational)
                    continue
                return None
        return proof

    def _narrowed(self, proof: Proof, goal: Goal, bits: int, is_rational: bool) -> Proof:
        """With one more stage. It is as accurate as the stage before it allows."""
        assert proof.last is not None
        key = goal.kind, len(proof.certificate.stages)
        near = self._later.get(key, Field.BALLS.of(proof.last.stage.point))
        is_exact = bool(proof.last.distance == 0)

        def narrow(path: Path) -> None:
            for own in self._side_goals(proof.remaining) if path.is_strained else ():
                with suppress(Refuted, *FAILURES):
                    if (
                        own.kind == "constraint"
                        and (found := side_proof(proof, own, False)).has_no_room
                    ):
                        raise _Concluded(found)

        is_cold = (
            key not in self._later
            and self.form.size > _SMALL
            and any(b.formula.pieces for b in proof.posed(goal).blocks)
        )
        placer = Placer(
            proof.posed(goal), goal, None if is_cold else near, DEFAULT_SOLVER, narrow, bits
        )
        is_rational = is_exact and (is_rational or self.form.size <= _SMALL)
        try:
            found = placed(
                placer,
                proof.after,
                [each for each in LEVELS if each >= bits][: 3 if is_exact else 1],
                is_rational,
            )
        except _Concluded as concluded:
            return self._narrowed(concluded.proof, goal, bits, is_rational)
        self._later[key] = Field.BALLS.of(placer.point)
        return found

    # Why there may be no answer.

    def _look_for_trouble(self, path: Path | None) -> None:
        """Raises `_Concluded` if the constraints clash or leave no room, or the cost falls for ever."""
        start = self._start
        is_strained = path is None or path.is_strained
        if path is not None and is_strained:
            with suppress(Refuted, *FAILURES):
                raise _Concluded(start.with_clash(exact_clash(start.remaining, path)))
        is_due = self._is_thorough or ((is_strained or self.placer.was_refused) and self._looked != (start, path and path.kind))
        self._looked = (start, path and path.kind) if is_due else self._looked
        self._is_deep = self._is_thorough or (
            path is not None and path.kind is Field.BALLS and path.depth > 40
        )
        for goal in self._side_goals(start.remaining) if is_due else ():
            with suppress(Refuted, *FAILURES):
                if (
                    proof := side_proof(start, goal, self._is_deep)
                ).is_infeasible or proof.has_no_room:
                    raise _Concluded(proof)
        if path is None or not path.is_diverging:
            return
        scales = Scales(self.form, np.zeros(self.form.size))
        for is_projected, bits in ((True, 24), (False, 12), (False, max(path.depth / 4, 6))):
            with suppress(Refuted, *FAILURES):
                near = receding(self.form, scales, path) if is_projected else path.trend
                direction = exact_direction(self.form, scales, near, bits, range(self.form.functions))
                is_unbounded_along(self.form, direction)
                raise _Concluded(side_proof(start, Goal("norm"), True).with_ray(direction))

    @staticmethod
    def _side_goals(form: Form) -> Iterator[Goal]:
        owners = np.flatnonzero(form.is_constraint).tolist()
        if len(owners) > _FEW:
            yield Goal("excess")
        for k in reversed(owners[-_FEW:]):
            yield Goal("constraint", k)
        for place, k in enumerate(owners[:_FEW][:-1]):
            yield Goal("constraint", k, tuple(owners[place + 1 :]))


def side_proof(start: Proof, goal: Goal, is_thorough: bool) -> Proof:
    """With a stage for a question about the constraints. A small one is made exact if it can be."""
    form = start.posed(goal)

    def give_up(path: Path) -> None:
        """If the question itself has no answer, or its answer is plainly of no use."""
        if goal.kind != "norm" and (path.is_strained or path.is_diverging) and not is_thorough:
            raise Undecided

    placer = Placer(
        form,
        goal,
        None,
        DEFAULT_SOLVER if form.size > _SMALL else None,
        give_up,
        256 if is_thorough else 0,
    )
    if goal.kind != "norm":
        newton = placer.settled()
        value = newton.cost()
        size = logs(value)[0] - newton.scales.functions[COST]
        if value[0] < 0 and size > -20:
            raise Lost
    proof = placed(placer, start.after, LEVELS[:5], False)
    for bits in (
        () if goal.kind == "norm" else LEVELS[1 : 5 if is_thorough or form.size <= _SMALL else 3]
    ):
        assert proof.last is not None
        value = proof.last.value(form.rows_of({COST: COST}))
        if (
            proof.last.is_exact
            or proof.has_no_room
            or value < 0
            or (value > 0 and form.size > _SMALL)
        ):
            break
        with suppress(*FAILURES):
            proof = placer.proof(start.after, bits, True) or proof
    return proof


def placed(
    placer: Placer, accept: Callable[[Stage], Any], levels: Sequence[int], is_rational: bool
) -> Any:
    """At the first of these accuracies that will do, with each guess in turn."""
    while True:
        for bits in levels:
            if (proof := placer.proof(accept, bits, is_rational)) is not None:
                return proof
        if placer.is_rough and len(levels) == 1:
            raise Undecided
        placer.newton = None
