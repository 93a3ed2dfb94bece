"""The polynomials of each degree in a loss's inputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..model.features import polynomial_features
from ..model.inputs import is_whole
from ..model.losses.base import Loss, column_names


class Polynomial(NamedTuple):
    """The arguments with which `polynomial_features` made some columns."""

    inputs: tuple[str, ...]
    degree: int
    bias: bool

    def n_columns(self, degree: int) -> int:
        return math.comb(len(self.inputs) + degree, degree) - 1 + self.bias

    def at(self, x: Any) -> Any:
        return polynomial_features(x, self.degree, bias=self.bias, names=self.inputs)


def as_polynomial(names: Sequence[str]) -> Polynomial | None:
    """The names say so, and nothing is guessed. Any other columns are a polynomial of degree 1."""
    bias = names[0] == "1"
    rest = tuple(names[bias:])
    if not rest or f"{rest[0]}^2" not in rest:
        return Polynomial(rest, 1, bias) if rest else None
    found = Polynomial(rest[: rest.index(f"{rest[0]}^2")], 2, bias)
    while found.n_columns(found.degree) < len(names):
        found = found._replace(degree=found.degree + 1)
    if found.n_columns(found.degree) > len(names):
        return None
    return found if found.at(np.zeros((1, len(found.inputs)))).names == tuple(names) else None


def checked_degrees(given: Any) -> list[int]:
    """In rising order, each once."""
    is_list = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    if isinstance(given, str | bytes) or not is_list or not (listed := list(given)):
        raise InputError(f"degrees must list whole numbers, such as range(1, 11), not {given!r}")
    for k, degree in enumerate(listed):
        if not is_whole(degree) or degree < 0:
            raise InputError(f"degrees[{k}] is {degree!r}; it must be a whole number")
    return sorted(set(map(int, listed)))


def of_degree(loss: Loss, degree: int) -> Loss:
    """The same on the monomials of its inputs. It may hold monomials already, or just inputs."""
    if not loss.has_rows:
        raise InputError("degrees needs the rows of the data, and the loss holds only a Summary")
    X, held = loss.arguments()["X"], as_polynomial(loss.names)
    if held is None:
        raise InputError(
            "degrees needs a loss on the inputs themselves, or on all their polynomial_features"
        )
    if 0 < (count := held.n_columns(degree)) <= loss.n_columns and (held.bias or held.degree > 1):
        return loss.replace(X=X[:, :count], names=loss.names[:count])
    inputs = X[:, held.bias : held.n_columns(1)]
    names = None if held.inputs == column_names(None, len(held.inputs)) else held.inputs
    columns = polynomial_features(
        inputs, degree, bias=held.bias, exact=X.dtype == object, names=names
    )
    return loss.replace(X=columns, names=columns.names)
