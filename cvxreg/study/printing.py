"""What the printed forms of the studies share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..display import what_is_proved as what_is_proved
from ..model.losses.base import Loss
from ..solution import Solution


def brief(value: float | None) -> float | None:
    """To six digits, for a table."""
    return None if value is None else float(f"{value:.6g}")


def loss_in_words(loss: Loss) -> str:
    several = loss.layout.row_names and loss.classes is None
    return "several targets" if several else f"the {loss.kind} loss"


def side_by_side(fits: Sequence[Any]) -> list[list[Any]]:
    """Each entry's name, and its value in each fit. One of a lower degree lacks the last."""
    fullest = max(fits, key=lambda fit: len(fit._entries()))
    rows = fullest.description.row_names if isinstance(fullest, Solution) else ()
    columns = zip_longest(fullest._entries(), *(fit._entries(fullest) for fit in fits))
    return [
        [f"{name}{suffix}", *(entry and entry[k] for entry in entries)]
        for (name, *_), *entries in columns
        for k, suffix in enumerate([f" for {row}" for row in rows] or [""], 1)
    ]
