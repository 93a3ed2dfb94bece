"""Where rounded data make tied rows clash by less than floats can see, look closer.

Near the iterate, nothing bends but the tied rows. So their clash is magnified, all else is replaced
by its tangent, and the path of that smaller problem shows which of them stay tied.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Field, middles, rough, shifted
from ..arithmetic.rounding import Floats
from ..program.atoms.piecewise import LINEAR
from ..program.form import COST, Block, Form
from .newton import SPARE, Newton
from .scales import Scales, logs
from .smoothing import Path


def magnified(newton: Newton, on_trouble: Callable[[Path], None]) -> Newton | None:
    """A better guess, or None if nothing clashes."""
    form, it, scales = newton.form, newton.it, newton.scales
    tied = {k: own for k in newton.kinked if (own := newton.tied(k)).any()}
    if (clash := int(newton.clash())) < 2 * SPARE - newton.accuracy or not scales.is_tame:
        return None
    newton.linearize(newton.look())

    blocks = []
    for k, own in tied.items():
        part, m = form.blocks[k].take(own), rough(shifted(newton.rows(k), -clash))[own]
        m = np.where(logs(m) - scales.rows[k][own] + clash > 2 * SPARE - newton.accuracy, m, 0.0)
        blocks.append(replace(part, rows=part.rows.with_levels(-m)))
    owners = np.flatnonzero(it.binding | (np.arange(form.functions) == COST))
    table = np.array([_tangent(newton, owner, tied) for owner in owners.tolist()])
    levels = -rough(shifted(newton.excesses, -clash))[owners] if len(owners) > 1 else np.zeros(1)
    for block in blocks:
        # The value of a constraint had its tied rows on their tangents, and now has them whole.
        if not block.is_in_cost:
            k = list(tied)[blocks.index(block)]
            parts = rough(shifted(newton.rows(k) * it.slopes[k], -clash))[tied[k]] * block.weights(
                Field.FLOATS
            )
            levels = levels + np.bincount(block.owners, parts, form.functions)[owners]
    rows, columns = np.nonzero(table)
    linear = Affine.of(
        Entries(rows, columns, table[rows, columns]),
        np.where(owners == COST, 0.0, levels),
        form.size,
    )
    small = Form(
        form.size, (*blocks, Block(LINEAR, np.arange(form.size), linear, owners)), form.functions
    )

    path = Path(
        small,
        Scales(small, np.zeros(form.size), scales.variables),
        np.zeros(form.size),
        Field.FLOATS,
    )
    path.descend(24)
    if path.is_strained:
        path.origins = [(k, np.flatnonzero(own)) for k, own in tied.items()]
        on_trouble(path)
    found, guess = path.iterate(), it.converted(Field.BALLS)
    guess.point = middles(guess.point + shifted(Field.BALLS.of(found.point), clash))
    guess.multipliers, guess.binding = Field.BALLS.of(found.multipliers), found.binding
    for (k, own), slopes, sides in zip(tied.items(), found.slopes, found.sides, strict=False):
        guess.slopes[k], guess.sides[k] = guess.slopes[k].copy(), guess.sides[k].copy()
        guess.slopes[k][own], guess.sides[k][own] = Field.BALLS.of(slopes), sides
    return Newton(scales, guess, accuracy=16, is_long=newton.is_long)


def _tangent(newton: Newton, owner: int, tied: dict[int, Any]) -> Floats:
    """The gradient of a function's rows that are not tied."""
    forces = [
        np.where(
            (block.owners == owner) & ~tied.get(k, np.False_),
            rough(slopes) * block.weights(Field.FLOATS),
            0.0,
        )
        for k, (block, slopes) in enumerate(zip(newton.form.blocks, newton.slopes, strict=True))
    ]
    return newton.form.gradient(forces, Field.FLOATS)
