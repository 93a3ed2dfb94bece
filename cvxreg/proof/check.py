"""From a form and a certificate to all that they prove. docs/proof.md has the argument.

Each stage minimizes something over the minimizers of the stage before it. `check` takes the stages
in turn, and a search may do the same as it finds them, since a `Proof` never changes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, Scalar
from ..arithmetic.precision import precision
from ..arithmetic.real import Undecided, sign
from ..arithmetic.rounding import ONE, ZERO
from ..program.atoms.piecewise import LINEAR
from ..program.form import COST, Block, Form, squared_norm_of
from ..program.formula import Refuted
from . import domains
from .certificate import BASIS, Certificate, Extreme, Goal, Stage
from .directions import is_unbounded_along, multiplier_bound, require_clash
from .floats import Rounded, rounded
from .optimal_set import optimal_set
from .placement import Placement


@dataclass(frozen=True, eq=False)
class Proof:
    """What the stages so far prove about a form. `Proof(form)` claims nothing.

    Attributes:
        optimum: That of the stage for the cost. It gives the minimum and the multipliers.
        last: That of the last stage.
        unique: Whether all minimizers agree in the answer's variables. None if neither is proved.
        is_infeasible: If so, `last` shows which constraints clash.
        is_unbounded: If not None, there is no minimizer, and this says whether the cost falls to −∞.
    """

    form: Form
    certificate: Certificate = Certificate(())
    optimum: Placement | None = None
    last: Placement | None = None
    unique: bool | None = None
    is_infeasible: bool = False
    is_unbounded: bool | None = None
    #: Whether the last stage shows that its constraint can hold only where it is least.
    has_no_room: bool = False
    #: The stages that show that, or that the constraints clash.
    causes: tuple[Placement, ...] = ()
    #: The program that the last stage's goal was posed in, and how many tie-breaks are done.
    _before: Form | None = None
    _narrows: bool = False
    _ties_broken: int = 0

    @cached_property
    def remaining(self) -> Form:
        """Where the answer still may be. Until `optimum` is known, it has the cost."""
        if self.last is None or self._before is None or not self._narrows:
            return self._before or self.form
        if self.last.stage.goal.kind == "edge":
            return domains.without_edge(self._before, self.last.stage.goal)
        goal, narrowed = self.last.stage.goal, optimal_set(self.last)
        if goal.kind != "constraint":
            return narrowed
        others = self._before.rows_of({k: k for k in (COST, *goal.ignored) if k != goal.owner})
        return replace(narrowed, blocks=(*others, *narrowed.blocks))

    def posed(self, goal: Goal) -> Form:
        """The form that a stage with this goal is about."""
        is_late = goal.kind in ("nothing", "tie-break")
        if (
            (goal.kind != "constraint" and is_late != (self.optimum is not None))
            or self.is_infeasible
            or self.is_unbounded is not None
        ):
            raise Refuted("the stages are not in order")
        key = "posed", goal
        if key not in vars(self):
            vars(self)[key] = self._posed(goal)  # type: ignore[index]
        return vars(self)[key]  # type: ignore[index]

    def _posed(self, goal: Goal) -> Form:
        form = self.remaining
        if goal.kind in ("cost", "nothing"):
            return form
        if goal.kind == "tie-break" and self._ties_broken < len(form.tie_breaks):
            return form.with_cost([squared_norm_of(form.tie_breaks[self._ties_broken])])
        if goal.kind == "constraint" and {goal.owner, *goal.ignored} <= set(
            range(1, form.functions)
        ):
            return form.with_cost(form.rows_of({goal.owner: COST}), (goal.owner, *goal.ignored))
        if goal.kind == "norm":
            return form.with_cost([squared_norm_of(range(form.size)), *domains.barriers(form)])
        if goal.kind == "edge":
            return domains.edge_form(form, goal)
        if goal.kind == "excess":
            return _eased(form)
        raise Refuted("a stage has no goal that is known")

    def after(self, stage: Stage) -> Proof:
        """Raises `Refuted`, with the step that failed, unless the stage shows what it is for."""
        kind, found = stage.goal.kind, Placement(self.posed(stage.goal), stage)
        certificate = Certificate((*self.certificate.stages, stage))
        proof = replace(
            self, certificate=certificate, last=found, _before=self.remaining, _narrows=True
        )
        if kind in ("cost", "nothing"):
            unique = (
                found.is_unique if self.unique is None and not self._ties_broken else self.unique
            )
            return replace(proof, optimum=self.optimum or found, unique=unique)
        if kind == "tie-break":
            return replace(proof, _ties_broken=self._ties_broken + 1)
        if kind == "norm":
            return replace(proof, _narrows=False)
        side = _sign_at(found, found.form.cost)
        if kind == "edge" and side == 0 and domains.is_infinite(self.remaining, stage.goal):
            side = 1
        if side == 1 or (side == 0 and kind in ("constraint", "edge")):
            return replace(
                proof, is_infeasible=side == 1, has_no_room=side == 0, causes=(*self.causes, found)
            )
        return replace(proof, has_no_room=False, _narrows=False)

    def with_clash(self, forces: Sequence[Array | None]) -> Proof:
        if self.optimum is not None:
            raise Refuted("the stages are not in order")
        require_clash(self.remaining, forces)
        return replace(
            self, certificate=self.certificate._replace(clash=forces), is_infeasible=True
        )

    def with_ray(self, direction: Array) -> Proof:
        if self.last is None or self.last.stage.goal.kind != "norm":
            raise Refuted("no point is shown to be feasible")
        certificate = self.certificate._replace(ray=direction)
        return replace(
            self, certificate=certificate, is_unbounded=is_unbounded_along(self.form, direction)
        )

    @property
    def has_answer(self) -> bool:
        """Whether `last` places the minimizer that the tie-breaks choose."""
        if self.optimum is None or self.last is None or self.last.stage.goal.kind == "constraint":
            return False
        if self.last.is_unique is not None or not self.last.is_exact:
            return self.last.is_unique is not False
        return self.last.stage.goal.kind == "tie-break" and self._ties_broken == len(
            self.form.tie_breaks
        )

    @cached_property
    def answer(self) -> Rounded:
        if not self.has_answer or self.last is None:
            raise Refuted("the stages do not rule out other minimizers")
        return rounded(self.last)

    def only_multiplier(self, owner: int) -> Scalar | None:
        """A constraint's optimal multiplier, if it is shown to have just one."""
        found = self.optimum
        if found is None or any(x.stage.goal.kind != 'edge' for x in self.causes):
            return None
        if not found.binding_at(owner):
            return ZERO
        if found.multipliers is None or found.near.states[owner] != BASIS or not found.has_basis():
            return None
        return _entry(found, found.multipliers.multipliers, owner)

    def extreme_multiplier(self, extreme: Extreme) -> Scalar | None:
        """The least or the greatest of them. None is ∞. The greatest assumes that there is one.

        If a minimizer of the cost plus λ·r has r ≤ 0, then some multiplier is at most λ, and if it
        has r ≥ 0, some is at least λ. λ is one itself if that minimum is the same as the cost's.
        """
        owner, is_greatest, direction, lam, stage = extreme
        side, bound = (1, ZERO) if direction is None else self.multiplier_bound(owner, direction)
        if bound is None:
            return None
        if stage is None or self.optimum is None or lam < 0:
            raise Refuted("no multiplier is shown to be optimal")
        if is_greatest and direction is None:
            # Where r is nowhere negative, any multiplier above an optimal one is optimal too.
            if (
                stage.goal != Goal("constraint", owner)
                or not Proof(self.form).after(stage).has_no_room
            ):
                raise Refuted("the constraint has room")
            return None
        found = Placement(self.form.penalized(owner, lam), stage)
        excess = _sign_at(found, self.form.rows_of({owner: COST}))
        is_met = excess is not None and excess * side <= 0
        if side != (-1 if is_greatest else 1) or not (
            is_met or _have_one_minimum(found, self.optimum)
        ):
            raise Refuted("the multiplier that is given is not beyond the end that is sought")
        with precision(stage.bits):
            return lam if lam == bound else arb(lam).union(bound)

    def multiplier_bound(self, owner: int, direction: Array) -> tuple[int, Any]:
        return multiplier_bound(self._in_whole, owner, direction)

    @cached_property
    def _in_whole(self) -> Placement:
        """The optimum, with the rows of the form itself, whatever earlier stages made of them."""
        assert self.optimum is not None
        return self.optimum.in_form(self.form)


def check(form: Form, certificate: Certificate) -> Proof:
    """Raises `Refuted`, with the step that failed, unless every part of the certificate holds."""
    proof = Proof(form)
    for stage in certificate.stages:
        proof = proof.after(stage)
    if certificate.clash is not None:
        return proof.with_clash(certificate.clash)
    return proof if certificate.ray is None else proof.with_ray(certificate.ray)


def _entry(found: Placement, values: Array, k: int) -> Scalar:
    with precision(found.stage.bits):
        return Field.RATIONALS.of(values[k : k + 1])[0]


def _sign_at(found: Placement, blocks: Sequence[Block]) -> int | None:
    """Of their sum at the minimizer, if that is decided."""
    if (value := found.value(blocks)) > 0 or value < 0:
        return 1 if value > 0 else -1
    with suppress(Undecided):
        return None if (exact := found.exact_value(blocks)) is None else sign(exact)
    return None


def _have_one_minimum(*placements: Placement) -> bool:
    with suppress(Undecided):
        first, second = (each.exact_value(each.form.cost) for each in placements)
        return first is not None and second is not None and not sign(first - second)
    return False


def _eased(form: Form) -> Form:
    """With one more variable s, which no constraint may exceed. The cost is positive if s is."""
    s, owners = np.array([form.size]), np.flatnonzero(form.is_constraint)
    entries = Entries(np.arange(len(owners)), 0 * owners, -np.ones(len(owners)))
    easing = Block(LINEAR, s, Affine.of(entries, np.zeros(len(owners)), 1), owners)
    eased = form.with_cost([squared_norm_of(s), replace(Block.of(LINEAR, s), scale=2 * ONE)])
    return replace(eased, size=form.size + 1, blocks=(*eased.blocks, easing))
