"""What a saved file must hold. docs/saved-format.md says what it means."""

import sys
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

Finite: TypeAlias = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Real: TypeAlias = Finite | Literal["inf", "-inf"]
Ratio: TypeAlias = Annotated[str, Meta(pattern=r"\A-?[0-9]+(/[1-9][0-9]*)?\Z")]
Number: TypeAlias = Finite | Annotated[str, Meta(pattern=r"\A-?(inf|[0-9]+(/[1-9][0-9]*)?)\Z")]
RatioOrSize: TypeAlias = Annotated[str, Meta(pattern=r"\A(size|[0-9]+(/[1-9][0-9]*)?)\Z")]
Index: TypeAlias = Annotated[int, Meta(ge=0, le=10_000_000)]
Column: TypeAlias = int | str


class ByColumn(Struct):
    by_column: list[tuple[Column, Number]]


Numbers: TypeAlias = Number | list[Number] | ByColumn


class Matrix(Struct):
    shape: tuple[Index, Index]
    names: list[str] | None
    entries: list[tuple[Index, Index, Finite | Ratio]]


class Term(Struct, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    """Its fields are the arguments of its constructor."""


class L1(Term):
    weights: Numbers | None = None
    standardize: bool = False
    operator: Matrix | None = None


class L2(L1):
    center: Numbers | None = None


class L0(Term):
    keep: list[Column] | None = None


class Group(Term):
    groups: list[list[Column]]
    weights: Finite | RatioOrSize | list[Number] | None = None
    standardize: bool = False


class Mix(Term):
    parts: list[tuple[Number, L2 | L1 | Group]]


class Budget(Term):
    regularizer: L2 | L1 | L0 | Group | Mix
    C: Number


class Zero(Term):
    columns: list[Column]


class Bounds(Term):
    lower: Numbers | None = None
    upper: Numbers | None = None


class Linear(Bounds, kw_only=True):
    A: list[Numbers]


class Penalty(Struct):
    lam: Number
    regularizer: L2 | L1 | L0 | Group


class OtherLabel(Struct):
    bytes: Annotated[str, Meta(pattern=r"\A([0-9a-fA-F]{2})*\Z")] = ""
    fraction: Ratio | None = None


class Problem(Struct):
    formula: str
    loss: str
    intercept: bool
    classes: list[str | bool | int | Finite | OtherLabel] | None
    penalties: list[Penalty]
    constraints: list[Budget | Zero | Bounds | Linear]
    parameters: dict[str, bool | Finite | Ratio]
    coef_rows: list[str]


class Data(Struct):
    rows: Annotated[int, Meta(gt=0)]
    weighted: bool
    hashed: Literal["rows", "summary"]
    hash: str
    offset: bool
    column_hashes: list[Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]]
    deviations: list[Finite]


class Versioned(Struct):
    version: Annotated[int, Meta(gt=0)]


class Document(Versioned):
    status: Literal["exact", "bounded"]
    names: list[str]
    coef: list[Finite | list[Finite]]
    intercept: Finite | list[Finite]
    objective: Real
    lam: Real | None
    unique: bool | None
    error_bound: Real
    reason: str | None
    multipliers: list[Real | list[Real | list[Real]] | None]
    problem: Problem
    data: Data
    recipe: Any
    checksum: str
