"""Why a form may have no answer, or no multipliers: each reason, as a proof that has it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..arithmetic.balls import Array
from ..arithmetic.real import Undecided
from ..program.form import COST, Form
from ..program.formula import Refuted
from ..proof.certificate import Goal
from ..proof.check import Proof
from ..proof.directions import is_unbounded_along
from . import edges
from .clashes import exact_clash, forces_of_least_violation, forces_on_path
from .guesses import Guesses
from .interior import squeezed_rows
from .margins import may_fade
from .placer import LEVELS, Placer
from .rays import exact_direction, keeps_falling, receding, separating
from .scales import SMALL, Scales, logs
from .smoothing import Path
from .start import DEFAULT_SOLVER
from .systems import FAILURES

#: With more curved constraints than this, they are tried together and not in turn.
_FEW = 6


class Concluded(Exception):
    """A side question has settled the problem, or has narrowed it."""

    def __init__(self, proof: Proof) -> None:
        self.proof = proof


def look_for_clash(start: Proof, path: Path) -> None:
    """Each of these raises `Concluded` if it finds what it looks for."""
    with suppress(Refuted, *FAILURES):
        forces = forces_on_path(start.remaining, path)
        raise Concluded(start.with_clash(exact_clash(start.remaining, forces)))


def look_at_constraints(start: Proof, is_thorough: bool) -> None:
    with suppress(Refuted, *FAILURES):
        forces = forces_of_least_violation(start.remaining)
        raise Concluded(start.with_clash(exact_clash(start.remaining, forces)))
    for goal in _goals(start.remaining):
        _try(start, goal, is_thorough)


def look_at_terms(start: Proof) -> None:
    """A constraint of nothing but squares has no room, and one of exponentials has no point."""
    if not (form := start.remaining).is_constraint.any():
        return
    is_squares, may_be_positive = form.is_constraint.copy(), np.zeros(form.functions, dtype=bool)
    for block in form.blocks:
        is_squares[block.owners] &= block.formula.degree == 2
        may_be_positive[block.owners] |= block.formula.is_positive
    for k in np.flatnonzero(may_be_positive & form.is_constraint)[: 4 * _FEW].tolist():
        with suppress(Refuted):
            raise Concluded(start.with_positive(k))
    for k in np.flatnonzero(is_squares).tolist():
        others = tuple(j for j in range(1, form.functions) if j != k)
        _try(start, Goal("constraint", k, others), False, may_clash=False)


def look_at_edges(start: Proof) -> None:
    """The walls may keep rows at the edge of their domain, or leave it empty."""
    if edges.has_edges(start.remaining):
        path, squeezed = squeezed_rows(start.remaining)
        if path is not None and path.is_strained:
            look_for_clash(start, path)
        for k, rows in squeezed.items():
            _try(
                start,
                Goal("edge", COST, tuple(range(1, start.form.functions)), k, tuple(rows.tolist())),
                True,
            )


def look_for_ray(start: Proof, path: Path) -> None:
    form = start.remaining
    is_polyhedral = all(block.formula.degree and block.formula.length == 1 for block in form.blocks)
    if is_polyhedral and all(block.formula.is_never_negative for block in form.cost):
        return  # Such a cost attains its infimum (Frank and Wolfe; Luo and Zhang).
    # On a large form, the search for a ray costs as much as that for a minimizer.
    is_costly = sum(block.count for block in form.blocks) > 100
    if is_costly and path.depth < (20 if may_fade(form) else 32) and not keeps_falling(form, path):
        return
    scales = Scales(form, np.zeros(form.size))
    for is_projected, bits in ((True, 24), (False, 12), (False, max(path.depth / 4, 6))):
        with suppress(Refuted, *FAILURES):
            near = receding(form, scales, path) if is_projected else path.trend
            for lets_fade in (False, True)[: 1 + (is_projected and may_fade(form))]:
                with suppress(Refuted):
                    owners = range(form.functions)
                    _try_ray(start, exact_direction(form, scales, near, bits, owners, lets_fade))


def look_for_separation(start: Proof) -> None:
    """Wide data are mostly separable, which a few of their columns show without any search."""
    for direction in separating(start.remaining):
        with suppress(Refuted, *FAILURES):
            _try_ray(start, direction)


def _try_ray(start: Proof, direction: Array) -> None:
    is_unbounded_along(start.form, direction)
    # A feasible point is hard to show where a constraint has no room.
    for goal in _goals(start.remaining):
        _try(start, goal, False)
    raise Concluded(side_proof(start, Goal("norm"), True).with_ray(direction))


def _try(start: Proof, goal: Goal, is_thorough: bool, may_clash: bool = True) -> None:
    with suppress(Refuted, *FAILURES):
        proof = side_proof(start, goal, is_thorough)
        if proof.has_no_room or (proof.is_infeasible and may_clash):
            raise Concluded(proof)


def _goals(form: Form) -> Iterator[Goal]:
    """A budget is first tried beside all the others, so that its least value suits them too."""
    owners = np.flatnonzero(form.is_constraint).tolist()
    if len(owners) > _FEW:
        yield Goal("excess")
    for k in reversed(owners[-_FEW:] if len(owners) <= 4 * _FEW else []):
        yield Goal("constraint", k)
    for place, k in enumerate(owners[:-1] if len(owners) <= _FEW else []):
        yield Goal("constraint", k, tuple(owners[place + 1 :]))


def side_proof(start: Proof, goal: Goal, is_thorough: bool) -> Proof:
    """With a stage for a question about the constraints, or `Undecided` if that is of no use."""
    form = start.posed(goal)

    def give_up(path: Path) -> None:
        if goal.kind != "norm" and not is_thorough and (path.is_strained or path.is_diverging):
            raise Undecided

    solver = DEFAULT_SOLVER if form.size > SMALL else None
    placer = Placer(Guesses(form, None, solver, give_up, 256 if is_thorough else 0), goal)
    if goal.kind == "norm":
        return placer.find(start.after, LEVELS[0])
    kkt = placer.attempt().kkt
    value, size = kkt.cost(), kkt.scales.functions[COST]
    if value[0] < 0 and logs(value)[0] > size - 20:
        raise Undecided

    # A minimum of zero must be exact, and a least budget is better so.
    proof = placer.find(start.after, LEVELS[0], most_bits=LEVELS[4])
    for bits in LEVELS[1 : 5 if is_thorough or form.size <= SMALL else 3]:
        assert proof.last is not None
        least = proof.last.value(form.cost)
        if (
            proof.last.is_exact
            or proof.has_no_room
            or least < 0
            or (least > 0 and form.size > SMALL)
        ):
            break
        with suppress(*FAILURES):
            proof = placer.find(start.after, bits, True, LEVELS[4])
    return proof
