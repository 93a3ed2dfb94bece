"""The proof file: a program, its certificate and its answer. docs/proof-file.md specifies it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from flint import fmpq, fmpz

from ..arithmetic import vectors
from ..arithmetic.affine import Affine
from ..arithmetic.balls import array
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import nearest_float, rational
from ..errors import InputError
from ..program.formulas import FORMULAS
from ..program.formulas.base import Refuted
from ..program.standard_form import Block, StandardForm, sum_of_squares
from ..proof.certificate import Certificate, Stage
from . import strict_json
from .files import File, path_of, write_text

FORMAT, VERSION = "cvxreg proof", 1
#: The checker holds a dense matrix of this order.
MOST_VARIABLES = 1000
_MOST_BYTES, _MOST_BITS = 200_000_000, 200_000
#: No list of numbers, and no matrix of the checker's, may need more bits than this.
_MOST_WORK = 2**33
_FRACTION = re.compile(r"-?[0-9]+(/0*[1-9][0-9]*)?")

_Number = int | float | str
_Index = Annotated[int, msgspec.Meta(ge=0)]


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Block(_Record):
    atom: str
    parameters: dict[str, Any]
    variables: list[_Index]
    rows: Annotated[list[list[_Number]], msgspec.Meta(min_length=1)]
    offsets: list[_Number]
    weights: list[_Number]
    radicands: list[_Number] | None = None


class _Program(_Record):
    size: Annotated[int, msgspec.Meta(ge=1, le=MOST_VARIABLES)]
    cost: list[_Block]
    constraints: list[list[_Block]]
    tie_breaks: Annotated[list[list[_Index]], msgspec.Meta(min_length=1)]


class _Direction(_Record):
    variable: _Index
    steps: list[_Number]


class _Stage(_Record):
    radius: _Number
    shift: _Number | None
    slopes: list[list[_Number] | None]
    multipliers: list[_Number]
    null_directions: list[_Direction]


class _Certificate(_Record):
    bits: Annotated[int, msgspec.Meta(ge=53, le=_MOST_BITS)]
    point: list[_Number]
    stages: list[_Stage]


class _Document(_Record):
    format: str
    version: int
    names: list[str]
    answer: list[int | float]
    program: _Program
    certificate: _Certificate


class ProofFile(NamedTuple):
    form: StandardForm
    certificate: Certificate
    #: For each variable that is not auxiliary, in order.
    names: list[str]
    answer: list[float]


# Writing.


def write(file: File, proof: ProofFile) -> None:
    certificate, size = proof.certificate, proof.form.size
    document = {
        "format": FORMAT,
        "version": VERSION,
        "names": proof.names,
        "answer": proof.answer,
        "program": written_program(proof.form),
        "certificate": {
            "bits": certificate.bits,
            "point": _written(certificate.point),
            "stages": [_written_stage(stage, size) for stage in certificate.stages],
        },
    }
    members = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    text = "{\n" + ",\n".join(members) + "\n}\n"
    _require_size(len(text), "the proof file")
    _parsed(json.loads(text), "what would be written")  # It must be within the reader's limits.
    write_text(path_of(file), text)


def written_program(form: StandardForm) -> dict[str, Any]:
    """Equal for two programs exactly if they have the same blocks, in the same order."""
    return {
        "size": form.size,
        "cost": list(map(_written_block, form.cost)),
        "constraints": [list(map(_written_block, each)) for each in form.constraints],
        "tie_breaks": [sorted({j for b in each for j in b.variables}) for each in form.tie_breaks],
    }


def _written_block(block: Block) -> dict[str, Any]:
    matrix, formula = block.rows.matrix.dense.exact(), block.formula
    listed = _written(matrix.tolist()) if matrix.dtype == object else (matrix + 0.0).tolist()
    return {
        "atom": formula.name,
        "parameters": {
            each.name: _written(getattr(formula, each.name)) for each in fields(formula)
        },
        "variables": list(block.variables),
        "rows": [row[:-1] for row in listed],
        "offsets": [row[-1] for row in listed],
        "weights": _written(block.factors.tolist()),
        "radicands": None if (block.radicands == 1).all() else _written(block.radicands.tolist()),
    }


def _written_stage(stage: Stage, size: int) -> dict[str, Any]:
    return {
        "radius": _written(stage.radius),
        "shift": _written(stage.shift),
        "slopes": _written(stage.slopes),
        "multipliers": _written(stage.multipliers),
        "null_directions": [
            {"variable": own, "steps": _written([steps.get(j, 0) for j in range(size)])}
            for own, steps in stage.null_directions.items()
        ],
    }


def _written(value: Any) -> Any:
    """A rational is a JSON number if a float holds it, and otherwise the text "p/q"."""
    if isinstance(value, list | tuple):
        return list(map(_written, value))
    if not isinstance(value, fmpq):
        return value
    near = nearest_float(value)
    return near if math.isfinite(near) and rational(near) == value else str(value)


# Reading.


def read(file: File) -> ProofFile:
    """Raises `InputError` for a file that is not a whole proof file of a convex program."""
    path = path_of(file)
    _require_size(path.stat().st_size, str(file))
    members = strict_json.loads(strict_json.object_text(path), str(file))
    if (kind := members.get("format")) != FORMAT:
        hint = "; a saved solution is verified with its data" if kind == "cvxreg solution" else ""
        raise InputError(f"{file} is not a proof file{hint}")
    if type(version := members.get("version")) is not int or version != VERSION:
        raise InputError(
            f"{file} is a proof file of version {version!r:.20}, and this release reads {VERSION}"
        )
    return _parsed(members, str(file))


def _parsed(members: dict[str, Any], what: str) -> ProofFile:
    try:
        document = msgspec.convert(members, _Document)
        program, answer = document.program, [nearest_float(_rational(x)) for x in document.answer]
        _require(answer == document.answer, "an entry of the answer is no float")
        _require(len(document.names) == len(answer), "it has not one name for each float")
        blocks = [block for each in (program.cost, *program.constraints) for block in each]
        # Any one number may find its way into each row, and into each entry of the curvature.
        bits = _MOST_WORK // max(program.size**2, sum(len(block.rows) for block in blocks), 8192)
        form = _form(program, bits)
        certificate = _certificate(document.certificate, program.size, len(blocks), bits)
    except (msgspec.ValidationError, Refuted) as error:
        raise InputError(f"{what} is a damaged or oversized proof file: {error!s:.200}") from None
    return ProofFile(form, certificate, document.names, list(map(float, document.answer)))


def _require_size(size: int, what: str) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"{what} has {size:,} bytes, and the limit for a proof is {_MOST_BYTES:,}")


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise Refuted(fault)


def _rational(value: Any) -> fmpq:
    if isinstance(value, str):
        _require(len(value) <= _MOST_BITS and _FRACTION.fullmatch(value), "a text is no fraction")
        return fmpq(*map(fmpz, value.split("/")))
    _require(type(value) is int or (type(value) is float and math.isfinite(value)), "not a number")
    return rational(value)


def _rationals(values: Sequence[Any], bits: int) -> list[fmpq]:
    """Of at most so many bits. The checker puts a list over one denominator, so that counts too."""
    numbers, common = list(map(_rational, values)), fmpz(1)
    _require(all(x.height_bits() <= bits for x in numbers), "a number is too long for its size")
    for denominator in {number.q for number in numbers}:
        common = common.lcm(denominator)
        is_short = common.bit_length() <= min(bits, _MOST_WORK // len(numbers))
        _require(is_short, "its denominators are too long")
    return numbers


def _parameter(value: Any, annotation: str, bits: int) -> Any:
    """Its field's annotation says if it is a count, a matrix or a rational, and allows None."""
    if annotation == "int":
        return msgspec.convert(value, int)
    if annotation.startswith("tuple"):
        rows = msgspec.convert(value, list[list[_Number]])
        _rationals([entry for row in rows for entry in row], bits)
        return tuple(tuple(map(_rational, row)) for row in rows)
    return None if value is None and annotation.endswith("None") else _rationals([value], bits)[0]


def _variables(listed: list[int], size: int) -> tuple[int, ...]:
    is_valid = len(set(listed)) == len(listed) and max(listed, default=0) < size
    _require(is_valid, "a variable is listed twice, or does not exist")
    return tuple(listed)


def _block(given: _Block, size: int, bits: int) -> Block:
    _require(given.atom in FORMULAS, f"the atom {given.atom!r:.40} is not known")
    kind, count = FORMULAS[given.atom], len(given.rows)
    annotations = {each.name: str(each.type) for each in fields(kind)}
    _require(given.parameters.keys() == annotations.keys(), "an atom has the wrong parameters")
    formula = kind(**{k: _parameter(v, annotations[k], bits) for k, v in given.parameters.items()})

    factors = array(_rationals(given.weights, bits))
    radicands = array(_rationals([1] * count if given.radicands is None else given.radicands, bits))
    is_even = all(len(row) == len(given.variables) for row in given.rows)
    is_even &= count == len(given.offsets) == len(factors) == len(radicands)
    _require(is_even, "a block's lists differ in length")
    _require((factors > 0).all() and (radicands > 0).all(), "a weight is not positive")
    for each in (factors, radicands):
        formula.require_convex(each)

    entries = [x for row, c in zip(given.rows, given.offsets, strict=True) for x in (*row, c)]
    is_plain = all(type(entry) is float for entry in entries) and np.isfinite(entries).all()
    matrix = np.array(entries) if is_plain else vectors.vector(_rationals(entries, bits))
    rows = Affine(ExactMatrix.stack([matrix.reshape(count, -1)]))
    return Block(formula, _variables(given.variables, size), rows, factors, radicands)


def _form(given: _Program, bits: int) -> StandardForm:
    size, functions = given.size, [given.cost, *given.constraints]
    cost, *constraints = (tuple(_block(b, size, bits) for b in each) for each in functions)
    _require(all(given.tie_breaks), "a tie-break has no variable")
    _variables([j for each in given.tie_breaks for j in each], size)
    return StandardForm(
        size, cost, tuple(constraints), tuple(map(sum_of_squares, given.tie_breaks))
    )


def _certificate(given: _Certificate, size: int, blocks: int, bits: int) -> Certificate:
    _require(given.bits <= bits, "it asks for too many bits for its size")
    stages = [_stage(stage, size, blocks, bits) for stage in given.stages]
    return Certificate(_rationals(given.point, bits), stages, given.bits)


def _stage(given: _Stage, size: int, blocks: int, bits: int) -> Stage:
    directions = {each.variable: _rationals(each.steps, bits) for each in given.null_directions}
    _require(len(directions) == len(given.null_directions), "two directions share a variable")
    _require(all(len(d) == size for d in directions.values()), "a direction is cut short")
    _require(len(given.slopes) == blocks, "a stage has not one entry of slopes for each block")
    return Stage(
        _rationals([given.radius], bits)[0],
        None if given.shift is None else _rationals([given.shift], bits)[0],
        [None if each is None else _rationals(each, bits) for each in given.slopes],
        _rationals(given.multipliers, bits),
        {own: dict(enumerate(steps)) for own, steps in directions.items()},
    )
