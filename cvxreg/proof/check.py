"""From a form and a certificate to all that they prove. docs/proof.md has the argument.

Each stage minimizes something over the minimizers of the stage before it. `check` takes the stages
in turn, and a search may do the same as it finds them, since a `Proof` never changes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Scalar, are_zero
from ..arithmetic.real import Undecided, sign
from ..arithmetic.rounding import ONE, ZERO
from ..program.atoms.piecewise import LINEAR
from ..program.form import COST, Block, Form, squared_norm_of
from ..program.formula import Refuted
from . import domains
from .certificate import Certificate, Extreme, Goal, Stage, locked
from .directions import is_unbounded_along, multiplier_bound, require_clash, require_positive
from .floats import Rounded, rounded
from .optimal_set import optimal_set
from .placement import Placement

_NO_EVIDENCE = Certificate(())


@dataclass(frozen=True, eq=False)
class Proof:
    """What its certificate proves about a form. `Proof(form)` claims nothing.

    Attributes:
        optimum: That of the stage for the cost. It gives the minimum and the multipliers.
        last: That of the last stage.
        unique: Whether all minimizers agree in the answer's variables. None if neither is proved.
        is_infeasible: No point meets the constraints.
        is_unbounded: If not None, there is no minimizer. If True, the cost falls to −∞.
        has_no_room: The last stage shows that its constraint can hold only where it is least,
            or that its rows are at the edge of their domain.
        causes: The stages that show that, or that the constraints clash.
        extremes: The multiplier that each of the certificate's `extremes` proves. None is ∞.
    """

    form: Form
    certificate: Certificate = _NO_EVIDENCE
    optimum: Placement | None = None
    last: Placement | None = None
    unique: bool | None = None
    is_infeasible: bool = False
    is_unbounded: bool | None = None
    has_no_room: bool = False
    causes: tuple[Placement, ...] = ()
    extremes: tuple[Scalar | None, ...] = ()
    #: What remained before the last stage, and how many tie-breaks are done.
    _before: Form | None = None
    _ties_broken: int = 0
    _posed: dict[Goal, Form] = field(default_factory=dict, init=False)

    @cached_property
    def remaining(self) -> Form:
        """Where the answer still may be. Until `optimum` is known, it has the cost."""
        if self.last is None or self._before is None:
            return self.form
        goal = self.last.stage.goal
        if goal.kind in ("cost", "nothing", "tie-break"):
            return optimal_set(self.last)
        if not self.has_no_room:
            return self._before
        if goal.kind == "edge":
            return domains.without_edge(self._before, goal)
        # Every feasible point minimizes the constraint. What its stage left out comes back.
        narrowed = optimal_set(self.last)
        others = self._before.rows_of({k: k for k in (COST, *goal.ignored) if k != goal.owner})
        return replace(narrowed, blocks=(*others, *narrowed.blocks))

    def posed(self, goal: Goal) -> Form:
        """The form that a stage with this goal is about."""
        needs_optimum = goal.kind in ("nothing", "tie-break")
        is_due = goal.kind == "constraint" or needs_optimum == (self.optimum is not None)
        if not is_due or self.is_infeasible or self.is_unbounded is not None:
            raise Refuted("the stages are not in order")
        if goal not in self._posed:
            self._posed[goal] = self._with_goal(goal)
        return self._posed[goal]

    def _with_goal(self, goal: Goal) -> Form:
        form = self.remaining
        if goal.kind in ("cost", "nothing"):
            return form
        if goal.kind == "tie-break" and self._ties_broken < len(form.tie_breaks):
            return form.with_cost([squared_norm_of(form.tie_breaks[self._ties_broken])])
        if goal.kind == "constraint":
            self._require_constraints(goal.owner, *goal.ignored)
            return form.with_cost(form.rows_of({goal.owner: COST}), (goal.owner, *goal.ignored))
        if goal.kind == "norm":
            return form.with_cost([squared_norm_of(range(form.size)), *domains.barriers(form)])
        if goal.kind == "edge":
            self._require_constraints(*goal.ignored)
            return domains.edge_form(form, goal)
        if goal.kind == "excess":
            return _eased(form)
        raise Refuted("a stage has no goal that is known")

    def _require_constraints(self, *owners: int) -> None:
        if not all(owner in range(1, self.form.functions) for owner in owners):
            raise Refuted("the program has no such constraint")

    def after(self, stage: Stage) -> Proof:
        """Raises `Refuted`, with the step that failed, unless the stage shows what it is for."""
        kind, found = stage.goal.kind, Placement(self.posed(stage.goal), stage)
        certificate = self.certificate._replace(stages=(*self.certificate.stages, stage))
        proof = replace(
            self, certificate=certificate, last=found, has_no_room=False, _before=self.remaining
        )
        if kind == "cost":
            return replace(proof, optimum=found, unique=found.is_unique)
        if kind == "nothing" and self.unique is None and not self._ties_broken:
            return replace(proof, unique=found.is_unique)
        if kind == "tie-break":
            return replace(proof, _ties_broken=self._ties_broken + 1)
        if kind in ("constraint", "excess", "edge"):
            side = found.sign(found.form.cost)
            is_infinite = kind == "edge" and domains.is_infinite(self.remaining, stage.goal)
            if side == 1 or (side == 0 and is_infinite):
                return replace(proof, is_infeasible=True, causes=(*self.causes, found))
            if side == 0 and kind != "excess":
                return replace(proof, has_no_room=True, causes=(*self.causes, found))
        return proof

    def with_clash(self, forces: Sequence[Array | None]) -> Proof:
        """With forces on the walls that remain, which show that they cannot all hold."""
        if self.optimum is not None:
            raise Refuted("the stages are not in order")
        clash = tuple(map(locked, forces))
        require_clash(self.remaining, clash)
        return replace(self, certificate=self.certificate._replace(clash=clash), is_infeasible=True)

    def with_positive(self, owner: int) -> Proof:
        self._require_constraints(owner)
        require_positive(self.form.rows_of({owner: COST}))
        certificate = self.certificate._replace(positive=owner)
        return replace(self, certificate=certificate, is_infeasible=True)

    def with_ray(self, direction: Array) -> Proof:
        """With a direction that shows that there is no minimizer."""
        if self.last is None or self.last.stage.goal.kind != "norm":
            raise Refuted("no point is shown to be feasible")
        certificate = self.certificate._replace(ray=locked(direction))
        is_unbounded = is_unbounded_along(self.remaining, certificate.ray)
        return replace(self, certificate=certificate, is_unbounded=is_unbounded)

    def with_extreme(self, extreme: Extreme) -> Proof:
        extreme = extreme._replace(direction=locked(extreme.direction))
        certificate = self.certificate._replace(extremes=(*self.certificate.extremes, extreme))
        extremes = (*self.extremes, self.extreme_multiplier(extreme))
        return replace(self, certificate=certificate, extremes=extremes)

    @property
    def has_answer(self) -> bool:
        """Whether `last` places the minimizer that the tie-breaks choose.

        That is one of the last stage's minimizers. So it is enough that they all agree, or that
        they are all near, or that no tie is left to break.
        """
        last = self.last
        if self.optimum is None or last is None or last.stage.goal.kind == "constraint":
            return False
        if last.is_unique is not None:
            return last.is_unique
        return last.are_all_near or self._ties_broken == len(self.form.tie_breaks)

    @cached_property
    def answer(self) -> Rounded:
        if self.last is None or not self.has_answer:
            raise Refuted("the stages do not rule out other minimizers")
        return rounded(self.last)

    def plain_multiplier(self, owner: int, is_least: bool = False) -> Scalar | None:
        """A constraint's optimal multiplier, if it is shown to have just one.

        If the least is wanted, it is enough that zero is shown to be one.
        """
        self._require_constraints(owner)
        # A constraint with no room has become walls, which may bear the force of any that helped.
        if self.optimum is None or any(owner not in x.stage.goal.ignored for x in self.causes):
            return None
        # One that has lost all its rows is zero throughout, and so is not slack.
        if not self.optimum.form.is_constraint[owner]:
            return None
        found = self.optimum.multipliers
        if is_least and found is not None and are_zero(found.multipliers)[owner]:
            return ZERO
        return self.optimum.only_multiplier(owner)

    def multiplier_bound(self, owner: int, direction: Array) -> tuple[int, Any]:
        """See `directions.multiplier_bound`."""
        return multiplier_bound(self.form, self._optimum_for(owner), owner, direction)

    def _optimum_for(self, owner: int) -> Placement:
        self._require_constraints(owner)
        if self.optimum is None:
            raise Refuted("no minimizer is placed")
        return self.optimum

    def meeting(self, found: Placement) -> Form:
        """The least norm, over the feasible points that minimize a relaxation of the form."""
        assert self.optimum is not None
        form = self.optimum.form.with_cost([squared_norm_of(range(self.form.size))])
        return replace(form, blocks=(*form.blocks, *optimal_set(found).rows_of({}, walls=True)))

    def extreme_multiplier(self, extreme: Extreme) -> Scalar | None:
        """The least or the greatest of them. None is ∞, which is also given if there is none.

        A direction bounds them all on one side. For the other side, take a minimizer of the cost
        plus λ·r. If it has r ≤ 0, then some multiplier is at most λ, and if it has r ≥ 0, some is
        at least λ. And λ is one itself if that minimum is the same as the cost's.
        """
        owner, is_greatest, direction, lam, stage, meeting = extreme
        optimum = self._optimum_for(owner)
        side, bound = (1, ZERO) if direction is None else self.multiplier_bound(owner, direction)
        if bound is None:
            return None
        if stage is None or not isinstance(lam, fmpq) or lam < 0:
            raise Refuted("no multiplier is shown to be optimal")
        if is_greatest and direction is None:
            # Where r is nowhere negative, any multiplier above an optimal one is optimal too.
            is_alone = stage.goal == Goal("constraint", owner)
            if not (is_alone and Proof(self.form).after(stage).has_no_room):
                raise Refuted("the constraint has room")
            return None
        if side != (-1 if is_greatest else 1):
            raise Refuted("the direction bounds the multipliers on the other side")
        found = Placement(self.form.penalized(owner, lam), stage)
        excess = found.sign(self.form.rows_of({owner: COST}))
        if meeting is not None and lam == 0 and not is_greatest:
            Placement(self.meeting(found), meeting)
        elif excess not in (0, -side) and not _have_one_minimum(found, optimum):
            raise Refuted("the multiplier that is given is not beyond the end that is sought")
        with found.working():
            return lam if lam == bound else arb(lam).union(bound)


def check(form: Form, certificate: Certificate) -> Proof:
    """Raises `Refuted`, with the step that failed, unless every part of the certificate holds."""
    proof = Proof(form)
    try:
        for stage in certificate.stages:
            proof = proof.after(stage)
        for extreme in certificate.extremes:
            proof = proof.with_extreme(extreme)
        if certificate.clash is not None:
            proof = proof.with_clash(certificate.clash)
        if certificate.positive is not None:
            proof = proof.with_positive(certificate.positive)
        if certificate.ray is not None:
            proof = proof.with_ray(certificate.ray)
    except Undecided:
        raise Refuted("a number that must be exact is not") from None
    return proof


def _have_one_minimum(*placements: Placement) -> bool:
    with suppress(Undecided):
        first, second = (each.exact_value(each.form.cost) for each in placements)
        return first is not None and second is not None and sign(first - second) == 0
    return False


def _eased(form: Form) -> Form:
    """With one more variable s, which no constraint may exceed, and the cost s² + 2s.

    The minimum is positive just if no s ≤ 0 is feasible.
    """
    s, owners = np.array([form.size]), np.flatnonzero(form.is_constraint)
    entries = Entries(np.arange(len(owners)), 0 * owners, -np.ones(len(owners)))
    easing = Block(LINEAR, s, Affine.of(entries, np.zeros(len(owners)), 1), owners)
    eased = form.with_cost([squared_norm_of(s), replace(Block.of(LINEAR, s), scale=2 * ONE)])
    return replace(eased, size=form.size + 1, blocks=(*eased.blocks, easing))
