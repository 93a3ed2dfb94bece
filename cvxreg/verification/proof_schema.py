"""What a proof file must hold. docs/proof-file.md says what it means."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec

FORMAT, VERSION = "cvxreg proof", 1
MOST_BYTES = 200_000_000
#: A constant is a sum of up to so many terms.
_MOST_TERMS = 10_000
#: The letters of the roles and the states, in the order of their numbers in a certificate.
ROLES, STATES = "fhpb", "ltb"

Number = int | float | str
Surds = (
    Number | Annotated[list[tuple[Any, Any]], msgspec.Meta(min_length=1, max_length=_MOST_TERMS)]
)
_Index = Annotated[int, msgspec.Meta(ge=0, le=MOST_BYTES)]


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Height(_Record):
    atom: str
    parameters: dict[str, Any]
    run: list[Surds]


class Block(_Record):
    atom: str
    parameters: dict[str, Any]
    variables: list[_Index]
    columns: list[list[_Index]] | None
    rows: Annotated[list[list[Number]], msgspec.Meta(min_length=1)]
    levels: list[Surds]
    owners: list[_Index] | None
    scale: Surds
    weights: list[Surds] | None


class Program(_Record):
    size: _Index
    constraints: _Index
    blocks: list[Block]
    tie_breaks: Annotated[list[list[_Index]], msgspec.Meta(min_length=1)]


class Edge(_Record):
    block: _Index
    rows: list[_Index]
    runs: Any


class Stage(_Record):
    goal: Literal["cost", "nothing", "tie-break", "constraint", "edge"]
    owner: _Index
    ignored: list[_Index]
    field: Literal["doubles", "balls", "rationals"]
    bits: Annotated[int, msgspec.Meta(ge=53)]
    unit: int
    point: list[Number]
    roles: str
    radii: list[int]
    multipliers: list[Number]
    constraints: str
    blocks: list[Any] | None
    slopes: list[list[Number | None] | None]
    states: list[str | None]
    edge: Edge | None = None


class Document(_Record):
    format: str
    version: int
    names: list[str]
    answer: list[int | float]
    program: Program
    stages: Annotated[list[Stage], msgspec.Meta(min_length=1)]
