"""Which rows and constraints of a settled iterate are tight, and how much room they have."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.balls import middles
from ..program.form import COST
from .kkt import KKT, SPARE
from .scales import NOTHING, logs


class Ties:
    """What is at a kink or a limit, as far as the iterate's accuracy shows.

    A *weak* row is at its kink with no room, and so holds nothing.
    """

    def __init__(self, kkt: KKT, without_weak: bool = False, holds: bool = True) -> None:
        self.kkt, it, form, scales = kkt, kkt.it, kkt.form, kkt.scales
        noise = 2 * SPARE - kkt.accuracy if kkt.accuracy > 60 else SPARE - kkt.accuracy
        self.constraints = it.binding.copy()
        if form.is_constraint.any():
            self.constraints |= form.is_constraint & (logs(kkt.excesses) - scales.functions < noise)
        forces = logs(it.multipliers) + scales.functions - scales.functions[COST]
        self.has_force = (it.multipliers > 0) & (forces > noise)
        self.tight, self.rooms = dict[int, Any](), dict[int, Any]()
        self.held = np.zeros(form.size, dtype=bool)
        for k in kkt.kinked:
            block = form.blocks[k]
            counts = (self.constraints | self.has_force)[block.owners]
            self.tight[k] = counts & (kkt.tied(k) | kkt.is_zero(k, noise))
            self.tight[k] &= ~scales.idle(k, it.binding)
            if (room := block.formula.room(it.slopes[k])) is None:
                rooms = np.full(block.count, 8.0)
            else:
                rooms = np.repeat(
                    np.where(middles(room) > 0, logs(room), NOTHING), block.formula.length
                )
                rooms = rooms - scales.forces(k)
            # A slope is a force over a multiplier, so a faint one leaves it fewer right bits.
            is_clear = rooms + np.minimum(forces, 0)[block.owners] > noise
            is_strong = self.tight[k] & self.has_force[block.owners] & is_clear
            self.rooms[k] = np.where(is_strong, rooms, NOTHING)
            if block.rows.is_lone and (holds or room is None):
                self.held[scales.reaches[k].targets[is_strong]] = True
        masks = [
            self.constraints,
            self.has_force,
            *self.tight.values(),
            *(x > NOTHING for x in self.rooms.values()),
        ]
        if without_weak:
            # The checker holds no variable while any row is loose at its kink.
            self.constraints &= self.has_force
            self.tight = {k: rooms > NOTHING for k, rooms in self.rooms.items()}
            self.held[:] = False
        self.keeps_all_free = without_weak or not holds
        self.has_weak_rows = (self.constraints & ~self.has_force).any() or any(
            (tight & (self.rooms[k] == NOTHING)).any() for k, tight in self.tight.items()
        )
        self.key = b"".join(mask.tobytes() for mask in masks)
