"""Write a form, its certificate and its answer as a proof file."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Field
from ..arithmetic.real import (
    Real,
    from_terms,
    simplify,
    terms_of,
)
from ..arithmetic.rounding import nearest_float, rational
from ..arithmetic.surds import as_surds
from ..errors import InputError
from ..program.constants import Height
from ..program.form import Block, Form
from ..program.formula import Formula
from ..program.stretched import multiplied_out
from ..proof.certificate import Goal, Stage
from ..proof.check import Proof
from .proof_schema import FORMAT, ROLES, STATES, VERSION


def text_of(form: Form, stages: Sequence[Stage], names: list[str], answer: list[float]) -> bytes:
    proof, written = Proof(form), []
    for stage in stages:
        runs, proof = edge_runs(proof, stage.goal), proof.after(stage)
        assert proof.last is not None
        masks = [rows.is_open for rows in proof.last.near.blocks]
        written.append(_written_stage(stage, masks, restated(proof.last.form, form)))
        if runs is not None:
            written[-1]["edge"] = {"block": stage.goal.block, "rows": stage.goal.rows, "runs": runs}
    document = {"format": FORMAT, "version": VERSION, "names": names, "answer": answer}
    document |= {"program": written_program(form), "stages": written}
    members = (f'"{k}":{json.dumps(v, separators=(",", ":"))}' for k, v in document.items())
    return ("{\n" + ",\n".join(members) + "\n}\n").encode()


def written_program(form: Form) -> dict[str, Any]:
    """Equal for two programs just if they have the same blocks, in the same order."""
    blocks = list(map(_written_block, form.blocks))
    if any(None in (each["scale"], *each["levels"], *(each["weights"] or ())) for each in blocks):
        raise InputError(
            "the problem has a constant that is known only by its digits, such as the greater of "
            "two that cannot be told apart, so a proof file cannot hold it; write it as a float"
        )
    ties = [each.tolist() for each in form.tie_breaks]
    return {
        "size": form.size,
        "constraints": form.functions - 1,
        "blocks": blocks,
        "tie_breaks": ties,
    }


def restated(posed: Form, form: Form) -> list[Any] | None:
    return None if posed is form else list(map(_written_block, posed.blocks))


def edge_runs(proof: Proof, goal: Goal) -> dict[str, Any] | None:
    """The runs that have an "edge" goal's rows, for a checker that does not count blocks."""
    if goal.kind != "edge":
        return None
    block = proof.remaining.blocks[goal.block]
    runs = np.arange(block.count) // block.formula.length
    return _written_block(block.take(np.isin(runs, runs[list(goal.rows)])))


def _written_atom(formula: Formula) -> dict[str, Any]:
    parameters = {k.name: _written(getattr(formula, k.name)) for k in fields(formula)}
    return {"atom": formula.name, "parameters": parameters}


def _written_real(number: Real) -> Any:
    """Each symbol that is no square root wraps the rest of its term."""
    terms = []
    for monomial, factor in terms_of(simplify(number, 0)).items():
        heights = [each.source for each in monomial if isinstance(each.source, Height)]
        roots = tuple(each for each in monomial if not isinstance(each.source, Height))
        if (surds := as_surds(from_terms({roots: factor}))) is None:
            return None
        term = _written(surds[0])
        atoms = (_written_atom(h.formula) | {"run": _written(h.run)} for h in heights)
        for atom in sorted(atoms, key=json.dumps):
            if None in atom["run"]:
                return None
            term = [[term], atom]
        terms.append(term)
    return sorted(terms, key=json.dumps)


def _written_block(block: Block) -> dict[str, Any]:
    (formula, affine), columns = multiplied_out(block.formula, block.rows), None
    places, used, values = affine.entries
    if 2 * len(values) < affine.count * affine.width:
        ends = np.searchsorted(places, np.arange(1, affine.count))
        columns, rows = _written(np.split(used, ends)), _written(np.split(values, ends))
    else:
        rows = _written(affine.matrix.dense.exact()[:, :-1])
    return {
        **_written_atom(formula),
        "variables": block.variables.tolist(),
        "columns": columns,
        "rows": rows,
        "levels": _written(affine.levels),
        "owners": None if block.is_in_cost else block.owners.tolist(),
        "scale": _written(block.scale),
        "weights": _written(block.factors),
    }


def _written_stage(stage: Stage, are_open: list[Any], blocks: Any) -> dict[str, Any]:
    """A slope is kept just where it counts, which is where its row may be at the kink."""
    slopes: list[Any] = [None] * len(are_open)
    for k, (given, is_open) in enumerate(zip(stage.slopes, are_open, strict=True)):
        if given is not None:
            own = iter(_written(Field.RATIONALS.of(given[np.flatnonzero(is_open)])))
            slopes[k] = [next(own) if each else None for each in is_open.tolist()]
    return {
        "goal": stage.goal.kind,
        "owner": stage.goal.owner,
        "ignored": list(stage.goal.ignored),
        "field": stage.field.value,
        "bits": stage.bits,
        "unit": int(stage.unit),
        "point": _written(Field.RATIONALS.of(stage.point)),
        "roles": _letters(stage.roles, ROLES),
        "radii": stage.radii.tolist(),
        "multipliers": _written(Field.RATIONALS.of(stage.multipliers)),
        "constraints": _letters(stage.constraint_states, STATES),
        "blocks": blocks,
        "slopes": slopes,
        "states": [None if each is None else _letters(each, STATES) for each in stage.row_states],
    }


def _letters(codes: Any, letters: str) -> str:
    return "".join(letters[code] for code in codes.tolist())


def _written(value: Any) -> Any:
    """A number is a float if one holds it. None stands for one that is known only by its balls."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return (value + 0).tolist()
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_written, value))
    if isinstance(value, Real):
        surds = as_surds(value)
        return (
            _written_real(value)
            if surds is None
            else _written(sorted(surds, key=lambda x: x[1])) or 0.0
        )
    if not isinstance(value, fmpq):
        return value
    if math.isfinite(near := nearest_float(value)) and rational(near) == value:
        return near
    shift = value.q.bit_length() - 1
    return f"{value.p}*2^-{shift}" if shift > 10 and value.q == 1 << shift else str(value)
