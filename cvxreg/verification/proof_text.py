"""A program in words, written from its own numbers, so that a reader sees what was proved."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ..arithmetic.real import Number, closest, sign
from ..arithmetic.rounding import nearest_float, rational
from ..arithmetic.surds import as_surds
from ..display import counted, listing, number, printable
from ..program.form import COST, Block, Form
from .proof_writing import written_program

#: A block with more numbers than this is given by its shape.
_WRITTEN_OUT = 30
_LISTED = 12
_INDENT = "\n" + " " * 12


def program_text(form: Form, names: Sequence[str]) -> str:
    """`names` are those of the variables that are not auxiliary."""
    given = dict(zip(np.flatnonzero(form.is_counted).tolist(), map(printable, names), strict=False))
    labels = [given.get(j, f"auxiliary[{j}]") for j in range(form.size)]
    limits = [
        f"{block.formula.text} for {_rows(block, labels)}"
        for block in form.blocks
        if block.formula.is_constraint
    ]
    owners = np.flatnonzero(form.is_constraint).tolist()
    limits += [_sum(form.rows_of({k: COST}), labels) + " ≤ 0" for k in owners[:_LISTED]]
    limits += [""] * len(owners[_LISTED:])  # These are just counted.
    norms = (listing([labels[j] for j in each.tolist()]) for each in form.tie_breaks)
    facts = {
        "minimize": _sum(form.cost, labels),
        "subject to": listing(limits, _INDENT, most=_LISTED),
        "least norm": "; then ".join(norms),
        "SHA-256": hashlib.sha256(json.dumps(written_program(form)).encode()).hexdigest(),
    }
    return "\n".join(f"{title:<12}{text}" for title, text in facts.items() if text)


def _sum(blocks: Sequence[Block], labels: Sequence[str]) -> str:
    return listing([_term(block, labels) for block in blocks], _INDENT + "+ ", most=_LISTED) or "0"


def _term(block: Block, labels: Sequence[str]) -> str:
    rows = _rows(block, labels)
    if block.formula.is_linear and block.rows.count == 1 and rows.startswith("m = "):
        return _weight(block) + rows.removeprefix("m = ")
    return f"{_weight(block)}{block.formula.text} for {rows}"


def _weight(block: Block) -> str:
    if block.factors is not None and (block.factors != block.factors[0]).any():
        return "weighted "
    text = _real(block.exact_weights(np.arange(1))[0])
    return "" if text == "1" else text + "·"


def _rows(block: Block, labels: Sequence[str]) -> str:
    rows, names = block.rows, [labels[j] for j in block.variables]
    if rows.count > 6 or rows.count * (rows.width + 1) > _WRITTEN_OUT:
        return f"{counted(rows.count, 'row')} m in {listing(names)}"
    pairs = zip(rows.matrix.entries(), rows.exact_levels(), strict=True)
    return "m = (" + ", ".join(_affine(row[:-1], names, -level) for row, level in pairs) + ")"


def _affine(row: Sequence[fmpq], names: Sequence[str], constant: Number) -> str:
    if (surds := as_surds(constant)) is None:
        roots = [(fmpq(sign(constant)), f"≈{abs(closest(constant)):.17g}")]
    else:
        roots = [(a, "" if b == 1 else f"√{_number(b)}") for a, b in surds]
    text = ""
    for factor, name in (*zip(row, names, strict=True), *roots):
        if factor:
            size = "" if name and abs(factor) == 1 else _number(abs(factor)) + "·" * bool(name)
            text += f" {'−' if factor < 0 else '+'} {size}{name}"
    return text.removeprefix(" + ").replace(" − ", "−", text.startswith(" − ")) or "0"


def _real(value: Number) -> str:
    text = _affine([], [], value)
    return f"({text})" if " " in text else text


def _number(value: fmpq) -> str:
    near = nearest_float(value)
    if abs(near) < float("inf") and rational(near) == value:
        return number(near)
    return str(value) if value.height_bits() < 64 else f"≈{near:.17g}"
