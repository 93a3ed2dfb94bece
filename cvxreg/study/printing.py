"""What the printed forms of the studies share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..display import Table
from ..model.losses.base import Loss
from ..solution import Solution


def brief(value: float | None) -> float | None:
    """To six digits, for a table."""
    return None if value is None else float(f"{value:.6g}")


def loss_in_words(loss: Loss) -> str:
    return "several targets" if loss.target_names else f"the {loss.kind} loss"


def side_by_side(fits: Sequence[Any]) -> list[list[Any]]:
    """Each entry's position and name, and its value in each fit, or None where a fit lacks it."""
    fullest = max(fits, key=lambda fit: len(fit._entries()))
    entries = fullest._entries()
    is_named = isinstance(fullest, Solution)
    rows = fullest.description.row_names if is_named else ()
    first = -1 if is_named and fullest.description.intercept else 0

    def lined_up(own: list[Any]) -> list[Any]:
        by_name = {entry[0]: entry for entry in own}
        return own if len(own) == len(entries) else [by_name.get(name) for name, *_ in entries]

    lines = list(zip(entries, *(lined_up(fit._entries(fullest)) for fit in fits), strict=True))
    return [
        [None if j < 0 else j, name + suffix, *(entry and entry[k] for entry in same)]
        for k, suffix in enumerate([f" for {row}" for row in rows] or [""], 1)
        for j, ((name, *_), *same) in enumerate(lines, first)
    ]


def fits_table(fits: Mapping[str, Any], for_command: bool, more: Sequence[Any] = ()) -> Table:
    """The command prints every row, the positions that its flags take, and any `more` rows."""
    header, rows = ["column", *fits], side_by_side(list(fits.values()))
    if not for_command:
        return Table(header, [row[1:] for row in rows], most=30)
    below = [[None, *row] for row in ([[None] * len(header), *more] if more else [])]
    return Table(["", *header], rows + below)
