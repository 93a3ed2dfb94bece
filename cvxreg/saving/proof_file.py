"""The proof file: a program, its certificate and its answer. docs/proof-file.md specifies it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from flint import fmpq, fmpz

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, array
from ..arithmetic.doubles import Doubles
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.memory import require_dense
from ..arithmetic.precision import precision
from ..arithmetic.real import (
    Number,
    Real,
    Undecided,
    enclose,
    from_terms,
    sign,
    simplify,
    terms_of,
    total,
)
from ..arithmetic.rounding import nearest_float, power_of_two, rational
from ..arithmetic.surds import as_surds, square_roots
from ..errors import InputError
from ..program.atoms import FORMULAS
from ..program.constants import Height, OutsideDomain, height
from ..program.form import Block, Form
from ..program.formula import Formula, Refuted
from ..program.stretched import multiplied_out
from ..proof.certificate import Goal, Stage
from ..proof.check import Proof
from . import strict_json
from .files import File, path_of

FORMAT, VERSION = "cvxreg proof", 1
_MOST_BYTES, _MOST_BITS = 200_000_000, 65_536
#: A constant is a sum of up to so many terms, in which others are nested up to so deep.
_MOST_TERMS, _DEEPEST = 10_000, 24
#: The file's numbers may not need more bits than this, if each became as long as the longest.
_MOST_WORK = 2**34
_NUMBER = re.compile(r"(-?[0-9]+)(?:/([1-9][0-9]*)|\*2\^(-?[0-9]{1,5}))?")
#: The letters of the roles and the states, in the order of their numbers in a certificate.
_ROLES, _STATES = "fhpb", "ltb"

_Number = int | float | str
_Surds = (
    _Number | Annotated[list[tuple[Any, Any]], msgspec.Meta(min_length=1, max_length=_MOST_TERMS)]
)
_Index = Annotated[int, msgspec.Meta(ge=0, le=_MOST_BYTES)]


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Height(_Record):
    atom: str
    parameters: dict[str, Any]
    run: list[_Surds]


class _Block(_Record):
    atom: str
    parameters: dict[str, Any]
    variables: list[_Index]
    columns: list[list[_Index]] | None
    rows: Annotated[list[list[_Number]], msgspec.Meta(min_length=1)]
    levels: list[_Surds]
    owners: list[_Index] | None
    scale: _Surds
    weights: list[_Surds] | None


class _Program(_Record):
    size: _Index
    constraints: _Index
    blocks: list[_Block]
    tie_breaks: Annotated[list[list[_Index]], msgspec.Meta(min_length=1)]


class _Edge(_Record):
    block: _Index
    rows: list[_Index]
    runs: Any


class _Stage(_Record):
    goal: Literal["cost", "nothing", "tie-break", "constraint", "edge"]
    owner: _Index
    ignored: list[_Index]
    field: Literal["doubles", "balls", "rationals"]
    bits: Annotated[int, msgspec.Meta(ge=53)]
    unit: int
    point: list[_Number]
    roles: str
    radii: list[int]
    multipliers: list[_Number]
    constraints: str
    blocks: list[Any] | None
    slopes: list[list[_Number | None] | None]
    states: list[str | None]
    edge: _Edge | None = None


class _Document(_Record):
    format: str
    version: int
    names: list[str]
    answer: list[int | float]
    program: _Program
    stages: Annotated[list[_Stage], msgspec.Meta(min_length=1)]


class ProofFile(NamedTuple):
    form: Form
    #: Each with the blocks that the file says it is about, and any edge's runs, as written.
    stages: list[tuple[Stage, Any]]
    #: For each variable that is not auxiliary, in order.
    names: list[str]
    answer: list[float]

    def proved(self) -> list[float]:
        """The floats that the stages prove. Raises `Refuted` if they prove none."""
        proof = Proof(self.form)
        for stage, blocks in self.stages:
            posed = proof.posed(stage.goal)
            stated = _restated(posed, self.form), _edge_runs(proof, stage.goal)
            _require(blocks == stated, "a stage is about another program")
            proof = proof.after(stage)
        _require(not proof.answer.undecided, "the rounding of a variable is not decided")
        return proof.answer.floats[self.form.is_counted].tolist()


# Writing.


def text_of(form: Form, stages: Sequence[Stage], names: list[str], answer: list[float]) -> bytes:
    proof, written = Proof(form), []
    for stage in stages:
        runs, proof = _edge_runs(proof, stage.goal), proof.after(stage)
        assert proof.last is not None
        masks = [rows.is_open for rows in proof.last.near.blocks]
        written.append(_written_stage(stage, masks, _restated(proof.last.form, form)))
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


def _restated(posed: Form, form: Form) -> list[Any] | None:
    return None if posed is form else list(map(_written_block, posed.blocks))


def _edge_runs(proof: Proof, goal: Goal) -> dict[str, Any] | None:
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
        "roles": _letters(stage.roles, _ROLES),
        "radii": stage.radii.tolist(),
        "multipliers": _written(Field.RATIONALS.of(stage.multipliers)),
        "constraints": _letters(stage.constraint_states, _STATES),
        "blocks": blocks,
        "slopes": slopes,
        "states": [None if each is None else _letters(each, _STATES) for each in stage.row_states],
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


# Reading.


def read(file: File) -> ProofFile:
    """Raises `InputError` for a file that is not a whole proof file of a convex program."""
    path = path_of(file)
    _require_size(path.stat().st_size, str(file))
    return parsed(strict_json.object_text(path), str(file))


def parsed(text: bytes, what: str) -> ProofFile:
    _require_size(len(text), what)
    members = strict_json.loads(text, what)
    if (kind := members.get("format")) != FORMAT:
        hint = "; a saved solution is verified with its data" if kind == "cvxreg solution" else ""
        raise InputError(f"{what} is not a proof file{hint}")
    if type(version := members.get("version")) is not int or version != VERSION:
        raise InputError(
            f"{what} is a proof file of version {version!r:.20}, and this release reads {VERSION}"
        )
    try:
        document, bits = msgspec.convert(members, _Document), _MOST_WORK // (1 + text.count(b","))
        reader = _Reader(document.program, min(bits, _MOST_BITS))
        answer = list(map(nearest_float, reader.rationals(document.answer)))
        _require(answer == document.answer, "an entry of the answer is no float")
        # The stages come first, since their lists show that the sizes are real ones.
        stages = [
            (reader.stage(each), (each.blocks, each.edge and each.edge.runs))
            for each in document.stages
        ]
        form = reader.form()
        counts = {len(answer), len(document.names), form.is_counted.sum()}
        _require(len(counts) == 1, "it has not one name and one float for each variable")
    except (msgspec.ValidationError, Refuted, Undecided, OutsideDomain) as error:
        raise InputError(f"{what} is a damaged or oversized proof file: {error!s:.200}") from None
    return ProofFile(form, stages, document.names, list(map(float, document.answer)))


def _require_size(size: int, what: str) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"{what} has {size:,} bytes, and the limit for a proof is {_MOST_BYTES:,}")


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise Refuted(fault)


def _places(listed: list[int], size: int) -> Any:
    is_valid = len(set(listed)) == len(listed) and max(listed, default=-1) < size
    _require(is_valid, "a variable is listed twice, or does not exist")
    return np.array(listed, dtype=int)


def _codes(text: str, letters: str) -> Any:
    _require(set(text) <= set(letters), "a role or a state is not known")
    return np.array(list(map(letters.index, text)), dtype=int)


@lru_cache(4096)
def _root(radicand: fmpq) -> Number:
    _require(radicand > 0, "a radicand is not positive")
    return square_roots([radicand])[0]


class _Reader(NamedTuple):
    program: _Program
    #: The limit on a text's number, on a precision and on an exponent. FLINT aborts on huge ones.
    bits: int

    def rational(self, value: Any) -> fmpq:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return rational(value)
        text = isinstance(value, str) and len(value) <= _MOST_BITS and _NUMBER.fullmatch(value)
        if not text:
            raise Refuted("a number is expected")
        number = fmpq(fmpz(text[1]), fmpz(text[2] or 1)) * power_of_two(int(text[3] or 0))
        _require(number.height_bits() <= self.bits, "a number is too long")
        return number

    def rationals(self, values: Iterable[Any]) -> Array:
        """The checker puts a list over one denominator, so that must be short too."""
        numbers, common = array(map(self.rational, values)), fmpz(1)
        for denominator in {number.q for number in numbers}:
            common = common.lcm(denominator)
            _require(common.bit_length() <= self.bits + 1075, "its denominators are too long")
        return numbers

    def exact(self, values: list[Any]) -> vectors.Exact:
        if set(map(type, values)) <= {float} and np.isfinite(floats := np.array(values)).all():
            return floats
        if not any(isinstance(value, list) for value in values):
            return vectors.vector(self.rationals(values))
        return array(map(self.real, values))

    def real(self, value: Any, depth: int = 0) -> Number:
        if not isinstance(value, list):
            return self.rational(value)
        _require(depth < _DEEPEST, "a constant is nested too deeply")
        terms = msgspec.convert(value, _Surds)
        self.rationals(a for a, _ in terms if not isinstance(a, list))
        return total(self.real(a, depth + 1) * self.factor(b, depth) for a, b in terms)

    def factor(self, value: Any, depth: int) -> Number:
        """The square root of a number, or an atom's value."""
        if not isinstance(value, dict):
            return _root(self.rational(value))
        formula = self.formula(given := msgspec.convert(value, _Height))
        _require(len(given.run) == formula.length, "a constant's atom has not one run")
        found = height(formula, tuple(self.real(each, depth + 1) for each in given.run))
        _require(abs(enclose(found, 64)) < power_of_two(self.bits), "a constant is too great")
        return found

    def formula(self, given: _Block | _Height) -> Formula:
        _require(given.atom in FORMULAS, f"the atom {given.atom!r:.40} is not known")
        kind = FORMULAS[given.atom]
        types = {each.name: str(each.type) for each in fields(kind)}
        _require(given.parameters.keys() == types.keys(), "an atom has the wrong parameters")
        formula = kind(**{k: self.parameter(v, types[k]) for k, v in given.parameters.items()})
        _require(formula.length > 0, "a run is cut short")
        formula.require_convex()
        return formula

    def parameter(self, value: Any, annotation: str) -> Any:
        """Its field's annotation says if it is a count, a list, a matrix or a rational or None."""
        if annotation == "int":
            return msgspec.convert(value, int)
        if annotation.startswith("tuple[fmpq"):
            return tuple(self.rationals(msgspec.convert(value, list[_Number])))
        if annotation.startswith("tuple"):
            rows = msgspec.convert(value, list[list[_Number]])
            self.rationals(entry for row in rows for entry in row)
            return tuple(tuple(map(self.rational, row)) for row in rows)
        return None if value is None and annotation.endswith("None") else self.rational(value)

    def rows(self, given: _Block) -> Affine:
        count, width, levels = len(given.rows), len(given.variables), self.exact(given.levels)
        lengths = list(map(len, given.rows))
        expected = [width] * count if given.columns is None else list(map(len, given.columns))
        _require(lengths == expected and len(levels) == count, "a block's lists differ in length")
        values = self.exact([entry for row in given.rows for entry in row])
        if given.columns is None:
            is_plain = levels.dtype != object
            last = levels[:, None] if is_plain else np.zeros((count, 1))
            matrix = ExactMatrix.stack([values.reshape(count, width), last])
            return Affine(matrix, None if is_plain else levels)
        if values.dtype == object:
            require_dense((count, width), rational=True)
        columns = np.concatenate([_places(each, width) for each in given.columns])
        return Affine.of(
            Entries(np.repeat(np.arange(count), lengths), columns, values), levels, width
        )

    def block(self, given: _Block) -> Block:
        formula, count = self.formula(given), len(given.rows)
        _require(count % formula.length == 0, "a run is cut short")
        _require(count == formula.length or formula.hessian is None, "a matrix has several runs")

        for each in (given.owners, given.weights):
            firsts = [x for x in (each or [])[:: formula.length] for _ in range(formula.length)]
            is_even = each is None or (len(each) == count and each == firsts)
            _require(is_even, "each run must have one owner and one weight")
        owners = np.array(given.owners or [0] * count)
        last = 0 if formula.is_constraint else self.program.constraints
        _require(owners.max() <= last, "a row cannot have the owner that it names")
        (scale,) = vectors.numbers(self.exact([given.scale]))
        factors = None if given.weights is None else self.exact(given.weights)
        weights = [scale, *(() if factors is None else vectors.numbers(factors))]
        _require(all(sign(weight) > 0 for weight in weights), "a weight is not positive")
        variables = _places(given.variables, self.program.size)
        return Block(formula, variables, self.rows(given), owners, scale, factors)

    def form(self) -> Form:
        given = self.program
        _require(all(given.tie_breaks), "a tie-break has no variable")
        _places([j for each in given.tie_breaks for j in each], given.size)
        blocks, ties = tuple(map(self.block, given.blocks)), tuple(map(np.array, given.tie_breaks))
        return Form(given.size, blocks, given.constraints + 1, ties)

    def numbers(self, values: list[Any], field: Field) -> Array:
        """An exact array of that kind. A slope that is left out counts nowhere."""
        exact = self.rationals(0 if value is None else value for value in values)
        if field is Field.DOUBLES:
            high = np.array(list(map(nearest_float, exact)))
            _require(np.isfinite(high).all(), "a number is not the sum of two floats")
            low = vectors.vector(exact - vectors.objects(high))
            _require(low.dtype != object, "a number is not the sum of two floats")
            return Doubles(high, low, np.zeros(len(high)))
        with precision(max((x.height_bits() for x in exact), default=0) + 2):
            return field.of(exact)

    def stage(self, given: _Stage) -> Stage:
        field, program = Field(given.field), self.program
        sizes = {len(given.point), len(given.roles), len(given.radii)}
        counts = {len(given.multipliers), len(given.constraints)}
        is_even = (sizes, counts) == ({program.size}, {program.constraints + 1})
        _require(is_even, "a stage's lists are not as long as the program needs")
        greatest = max(map(abs, (given.bits, given.unit, *given.radii)))
        _require(greatest <= self.bits, "a stage's precision or units are too great")
        has_none = not (given.owner or given.ignored)
        _require(
            has_none or given.goal in ("constraint", "edge"), "a stage names a constraint in vain"
        )
        _require((given.edge is None) != (given.goal == "edge"), "just an edge stage has an edge")
        edge = (given.edge.block, tuple(given.edge.rows)) if given.edge else ()
        return Stage(
            Goal(given.goal, given.owner, tuple(given.ignored), *edge),
            field,
            given.bits,
            self.numbers(given.point, field),
            _codes(given.roles, _ROLES),
            np.array(given.radii),
            given.unit,
            [None if each is None else self.numbers(each, field) for each in given.slopes],
            [None if each is None else _codes(each, _STATES) for each in given.states],
            self.numbers(given.multipliers, field),
            _codes(given.constraints, _STATES),
        )
