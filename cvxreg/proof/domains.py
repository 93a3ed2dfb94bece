"""What the atoms' domains add to a proof.

A row at the edge of its domain has no finite slope, so no stage can place a minimizer there. An
"edge" stage shows that the constraints keep it there, and its run can then be left out.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from flint import arb

from ..arithmetic.balls import Field
from ..program.atoms.log import NegLog
from ..program.atoms.piecewise import AT_LEAST_ZERO, EQUAL_TO_ZERO, LINEAR
from ..program.form import Block, Form
from ..program.formula import Refuted
from .certificate import Goal
from .neighbourhood import NearRows


def require_inside(rows: NearRows, blur: arb) -> None:
    """h must be finite at the centre, even for a run that does not move, and so needs no slope."""
    if not rows.formula.edges:
        return
    m, length = rows.within(blur), rows.formula.length
    is_doubtful = (rows.block.is_edge & ~(m > 0) & ~rows.is_tight).reshape(-1, length).any(axis=1)
    if is_doubtful.any():
        heights = rows.formula.h(m[np.flatnonzero(np.repeat(is_doubtful, length))])
        if not all(x.is_finite() for x in Field.BALLS.of(heights)):
            raise Refuted("a row is beyond the edge of its atom's domain, or too near it")


def barriers(form: Form) -> list[Block]:
    """Their sum is finite only where the cost is, since no atom is infinite off its edges."""
    walls = (b.take(b.owners == 0).edge_walls() for b in form.blocks if b.formula.edges)
    return [replace(block, formula=NegLog()) for block in walls if block.count]


def _chosen(form: Form, goal: Goal) -> tuple[Block, np.ndarray]:
    """The block of an "edge" goal, and a mask of its rows."""
    if goal.block not in range(len(form.blocks)):
        raise Refuted("the program has no such block")
    block = form.blocks[goal.block]
    is_chosen = np.isin(np.arange(block.count), goal.rows)
    if not 0 < (is_chosen & block.is_edge).sum() == len(goal.rows):
        raise Refuted("a stage names rows that have no edge")
    return block, is_chosen


def edge_form(form: Form, goal: Goal) -> Form:
    """Minimize minus the sum of the goal's rows. No feasible row is negative."""
    block, is_chosen = _chosen(form, goal)
    rows = block.rows.take(np.flatnonzero(is_chosen))
    negated = rows.mapped(np.full((1, rows.count), -1, dtype=object))
    return form.with_cost([Block.of(LINEAR, block.variables, negated)], goal.ignored)


def is_infinite(form: Form, goal: Goal) -> bool:
    """Whether an atom is infinite where the goal's rows are zero."""
    return _chosen(form, goal)[0].formula.is_infinite_at_edge


def without_edge(form: Form, goal: Goal) -> Form:
    """The same program, where the goal's rows are zero at every feasible point."""
    block, is_chosen = _chosen(form, goal)
    runs = is_chosen.reshape(-1, block.formula.length)
    is_gone, is_zero, parts = np.zeros_like(runs), np.zeros_like(runs), []
    for k in np.flatnonzero(runs.any(axis=1)):
        is_gone[k], (is_zero[k], rest) = True, block.formula.at_edge(runs[k])
        if rest is not None:
            is_left = (np.arange(len(runs)) == k)[:, None] & ~is_zero
            parts.append(replace(block.take(is_left.ravel()), formula=rest))
    zeros = block.rows.take(np.flatnonzero(is_zero))
    parts += [block.take(~is_gone.ravel()), Block.of(EQUAL_TO_ZERO, block.variables, zeros)]
    if len(index := np.flatnonzero((is_gone & ~is_zero).ravel() & block.is_edge)):
        parts.append(Block.of(AT_LEAST_ZERO, block.variables, block.rows.take(index)))
    others = (each for k, each in enumerate(form.blocks) if k != goal.block)
    return replace(form, blocks=(*others, *(part for part in parts if part.count)))
