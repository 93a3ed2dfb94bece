"""Terms, their exact numbers and labels: how each is written, and made again from `schema`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from msgspec.structs import asdict
from scipy import sparse

from ..arithmetic.rounding import rational
from ..errors import InputError
from ..inputs.columns import expanded
from ..inputs.containers import Frame
from ..inputs.numbers import MAX_DENSE_SUMS, plain
from ..model.constraints import Bounds, Budget, Constraint, Linear, Zero
from ..model.kinds import REGULARIZERS
from ..model.regularizers.mix import Mix
from ..model.regularizers.operator import Operator
from ..model.terms import Penalties, Penalty
from . import schema

_TERMS: dict[str, Any] = {each.kind: each for each in (Budget, Zero, Bounds, Linear, Mix)}
_TERMS |= REGULARIZERS


def written_term(term: Any, names: Sequence[str]) -> dict[str, Any]:
    """As JSON, on these columns: a relation in numbers, and a category as its dummies."""
    if term.kind not in _TERMS:
        raise InputError(f"a saved file cannot hold {term!r}")
    writers: dict[str, Callable[[Any], Any]] = {
        "regularizer": lambda r: written_term(r, names),
        "parts": lambda parts: [[written(a), written_term(r, names)] for a, r in parts],
        "columns": lambda columns: expanded(columns, names),
        "keep": lambda columns: expanded(columns, names),
        "groups": lambda groups: [expanded(group, names) for group in groups],
    }
    given = (term.resolved(names) if isinstance(term, Constraint) else term).arguments()
    return {"kind": term.kind} | {
        key: writers[key](x) if key in writers else written(x, names) for key, x in given.items()
    }


def written(value: Any, names: Sequence[str] = ()) -> Any:
    """Numbers, as JSON. One that no float holds becomes "p/q"."""
    if isinstance(value, Operator):
        spots = zip(*(each.tolist() for each in value.matrix.non_zeros()), strict=True)
        entries = [[i, j, written(plain(rational(x)))] for i, j, x in spots]
        return {"shape": value.matrix.shape, "names": value.names, "entries": entries}
    if isinstance(value, Mapping):  # JSON's own keys would not tell position 3 from the name "3".
        pairs = [[j, written(x)] for key, x in value.items() for j in expanded([key], names)]
        return {"by_column": pairs}
    if isinstance(value, list):
        return [written(entry, names) for entry in value]
    return str(rational(value)) if isinstance(value, Fraction) else value


def restored(saved: Any) -> Any:
    """What was written."""
    if isinstance(saved, schema.Mix):
        return Mix(Penalties(tuple(Penalty(restored(a), restored(r)) for a, r in saved.parts)))
    if isinstance(saved, schema.Term):
        arguments = {
            name: value if name in ("columns", "keep", "groups") else restored(value)
            for name, value in asdict(saved).items()
        }
        return _TERMS[str(saved.__struct_config__.tag)](**arguments)
    if isinstance(saved, schema.Matrix):
        return _matrix(saved)
    if isinstance(saved, schema.ByColumn):
        return {column: restored(number) for column, number in saved.by_column}
    if isinstance(saved, list):
        return [restored(entry) for entry in saved]
    if isinstance(saved, str) and saved != "size":
        return float(saved) if saved.endswith("inf") else _fraction(saved)
    return saved


def _fraction(text: str) -> Fraction:
    number = fmpq(text)  # Python's int refuses long digit strings.
    return Fraction(int(number.p), int(number.q))


def _matrix(saved: schema.Matrix) -> Any:
    (height, width), entries = saved.shape, {(i, j): restored(x) for i, j, x in saved.entries}
    if any(i >= height or j >= width for i, j in entries):
        raise InputError("an operator has an entry outside its shape")
    matrix: Any = sparse.dok_array(saved.shape)
    if saved.names is not None or not all(isinstance(x, float) for x in entries.values()):
        if height * width > MAX_DENSE_SUMS or len(saved.names or range(width)) != width:
            raise InputError("an operator's shape is too large, or is not that of its names")
        matrix = np.zeros(saved.shape, dtype=object)
    for spot, number in entries.items():
        matrix[spot] = number
    return matrix if saved.names is None else Frame(saved.names, lambda j: matrix[:, j])


def written_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | int | float):
        return label
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, Fraction | Decimal):
        return {"fraction": str(rational(label))}
    raise InputError(f"the label {label!r} cannot be saved; use text, numbers or True and False")


def restored_label(saved: Any) -> Any:
    if not isinstance(saved, schema.OtherLabel):
        return saved
    return bytes.fromhex(saved.bytes) if saved.fraction is None else _fraction(saved.fraction)
