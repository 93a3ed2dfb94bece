"""Read a proof file, which nobody need trust, back into a form and its certificate."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from flint import fmpq, fmpz

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, array
from ..arithmetic.doubles import Doubles
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.precision import precision
from ..arithmetic.real import (
    Number,
    Undecided,
    enclose,
    sign,
    total,
)
from ..arithmetic.rounding import nearest_float, power_of_two, rational
from ..arithmetic.surds import square_roots
from ..errors import InputError
from ..limits.memory import require_dense
from ..program.atoms import FORMULAS
from ..program.constants import OutsideDomain, height
from ..program.form import Block, Form
from ..program.formula import Formula, Refuted
from ..proof.certificate import Goal, Stage
from ..proof.check import Proof
from ..saving import strict_json
from ..saving.files import File, path_of
from . import proof_schema as schema
from .proof_schema import FORMAT, MOST_BYTES, ROLES, STATES, VERSION
from .proof_writing import edge_runs, restated

_MOST_BITS = 65_536
#: A constant may have others nested in it up to so deep.
_DEEPEST = 24
#: The file's numbers may not need more bits than this, if each became as long as the longest.
_MOST_WORK = 2**34
_NUMBER = re.compile(r"(-?[0-9]+)(?:/([1-9][0-9]*)|\*2\^(-?[0-9]{1,5}))?")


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
            stated = restated(posed, self.form), edge_runs(proof, stage.goal)
            _require(blocks == stated, "a stage is about another program")
            proof = proof.after(stage)
        _require(not proof.answer.undecided, "the rounding of a variable is not decided")
        return proof.answer.floats[self.form.is_counted].tolist()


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
        document, bits = (
            msgspec.convert(members, schema.Document),
            _MOST_WORK // (1 + text.count(b",")),
        )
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
    if size > MOST_BYTES:
        raise InputError(f"{what} has {size:,} bytes, and the limit for a proof is {MOST_BYTES:,}")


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
    program: schema.Program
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
        terms = msgspec.convert(value, schema.Surds)
        self.rationals(a for a, _ in terms if not isinstance(a, list))
        return total(self.real(a, depth + 1) * self.factor(b, depth) for a, b in terms)

    def factor(self, value: Any, depth: int) -> Number:
        """The square root of a number, or an atom's value."""
        if not isinstance(value, dict):
            return _root(self.rational(value))
        formula = self.formula(given := msgspec.convert(value, schema.Height))
        _require(len(given.run) == formula.length, "a constant's atom has not one run")
        found = height(formula, tuple(self.real(each, depth + 1) for each in given.run))
        _require(abs(enclose(found, 64)) < power_of_two(self.bits), "a constant is too great")
        return found

    def formula(self, given: schema.Block | schema.Height) -> Formula:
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
            return tuple(self.rationals(msgspec.convert(value, list[schema.Number])))
        if annotation.startswith("tuple"):
            rows = msgspec.convert(value, list[list[schema.Number]])
            self.rationals(entry for row in rows for entry in row)
            return tuple(tuple(map(self.rational, row)) for row in rows)
        return None if value is None and annotation.endswith("None") else self.rational(value)

    def rows(self, given: schema.Block) -> Affine:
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

    def block(self, given: schema.Block) -> Block:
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
            own = field.of(exact)
        # A stage in balls may have a few fractions, such as a slope of 1/3.
        return np.where(Field.RATIONALS.of(own) == exact, own, exact)

    def stage(self, given: schema.Stage) -> Stage:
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
            _codes(given.roles, ROLES),
            np.array(given.radii),
            given.unit,
            [None if each is None else self.numbers(each, field) for each in given.slopes],
            [None if each is None else _codes(each, STATES) for each in given.states],
            self.numbers(given.multipliers, field),
            _codes(given.constraints, STATES),
        )
