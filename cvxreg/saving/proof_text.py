"""A program in words, written from its own numbers, so that a reader sees what was proved."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from flint import fmpq

from ..arithmetic.rounding import nearest_float, rational
from ..display import counted, listing, number, printable
from ..program.formulas.piecewise import LINEAR, WALL
from ..program.standard_form import Block, StandardForm, Sum
from .proof_file import written_program

#: A block with more numbers than this is given by its shape.
_WRITTEN_OUT = 30
_INDENT = "\n" + " " * 12


def program_text(form: StandardForm, names: Sequence[str]) -> str:
    """`names` are those of the variables that are not auxiliary."""
    given = dict(zip(sorted(form.counted()), map(printable, names), strict=False))
    labels = [given.get(j, f"auxiliary[{j}]") for j in range(form.size)]
    walls = [block for block in form.cost if block.formula == WALL]
    limits = [f"m ≤ 0 for {_rows(block, labels)}" for block in walls]
    limits += [_sum(each, labels) + " ≤ 0" for each in form.constraints]
    norms = (
        listing([labels[j] for block in each for j in block.variables]) for each in form.tie_breaks
    )
    facts = {
        "minimize": _sum(tuple(block for block in form.cost if block not in walls), labels),
        "subject to": listing(limits, _INDENT, most=12),
        "least norm": "; then ".join(norms),
        "SHA-256": hashlib.sha256(json.dumps(written_program(form)).encode()).hexdigest(),
    }
    return "\n".join(f"{title:<12}{text}" for title, text in facts.items() if text)


def _sum(function: Sum, labels: Sequence[str]) -> str:
    return listing([_term(block, labels) for block in function], _INDENT + "+ ", most=12) or "0"


def _term(block: Block, labels: Sequence[str]) -> str:
    rows = _rows(block, labels)
    if block.formula == LINEAR and block.rows.count == 1 and rows.startswith("m = "):
        return _weight(block) + rows.removeprefix("m = ")
    return f"{_weight(block)}{block.formula.text} for {rows}"


def _weight(block: Block) -> str:
    pairs = list(zip(block.factors, block.radicands, strict=True))
    factor, radicand = pairs[0]
    if len(set(pairs)) > 1:
        return "weighted "
    return "".join(f"{sign}{_number(x)}·" for sign, x in (("", factor), ("√", radicand)) if x != 1)


def _rows(block: Block, labels: Sequence[str]) -> str:
    matrix, names = block.rows.matrix, [labels[j] for j in block.variables]
    if matrix.shape[0] > 6 or matrix.shape[0] * matrix.shape[1] > _WRITTEN_OUT:
        return f"{counted(matrix.shape[0], 'row')} m in {listing(names)}"
    return "m = (" + ", ".join(_affine(row, names) for row in matrix.entries()) + ")"


def _affine(row: Sequence[fmpq], names: Sequence[str]) -> str:
    text = ""
    for factor, name in zip([*row[:-1], -row[-1]], [*names, ""], strict=True):
        if factor:
            size = "" if name and abs(factor) == 1 else _number(abs(factor)) + "·" * bool(name)
            text += f" {'−' if factor < 0 else '+'} {size}{name}"
    return text.removeprefix(" + ").replace(" − ", "−", text.startswith(" − ")) or "0"


def _number(value: fmpq) -> str:
    near = nearest_float(value)
    if abs(near) < float("inf") and rational(near) == value:
        return number(near)
    return str(value) if value.height_bits() < 64 else f"≈{near:.17g}"
