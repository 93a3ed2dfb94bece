"""What the printed forms of the studies share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..model.losses.base import Loss


def brief(value: float) -> float:
    """To six digits, for a table."""
    return float(f"{value:.6g}")


def loss_in_words(loss: Loss) -> str:
    several = loss.layout.row_names and loss.classes is None
    return "several targets" if several else f"the {loss.kind} loss"


def side_by_side(fits: Sequence[Any]) -> list[list[Any]]:
    """Each entry's name, and its value in each fit."""
    first, *others = fits
    rows = getattr(getattr(first, "description", None), "row_names", ())
    columns = zip(first._entries(), *(fit._entries(first) for fit in others), strict=True)
    return [
        [f"{entries[0][0]}{suffix}", *(entry[k] for entry in entries)]
        for entries in columns
        for k, suffix in enumerate([f" for {row}" for row in rows] or [""], 1)
    ]
