"""The polynomials of each degree in a loss's inputs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import CvxregError, InputError
from ..inputs.columns import design_of
from ..inputs.features import polynomial_features
from ..inputs.numbers import is_list, is_whole
from ..model.losses.base import Loss
from .fits import locate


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
    if not is_list(given) or not (listed := list(given)):
        raise InputError(f"degrees must list whole numbers, such as range(1, 11), not {given!r}")
    for k, degree in enumerate(listed):
        if not is_whole(degree) or degree < 0:
            raise InputError(f"degrees[{k}] is {degree!r}; it must be a whole number")
    return sorted(set(map(int, listed)))


def of_degree(loss: Loss, degree: int | None) -> Loss:
    """The same on the monomials of its inputs. It may hold monomials already, or just inputs."""
    if degree is None:
        return loss
    if not loss.has_rows:
        raise InputError("degrees needs the rows of the data, and the loss holds only a Summary")
    X, design = loss.arguments()["X"], design_of(loss.names)
    if design is None or design.names != loss.names:
        design = _design_of_polynomial(loss, X.dtype == object)
    raised = replace(design, degree=degree)
    return loss.replace(X=raised.matrix_from(X, design), names=raised.names)


def _design_of_polynomial(loss: Loss, exact: bool) -> Any:
    """With it, a fit predicts from a table of its inputs."""
    from ..tables.categories import Variable  # Only such fits wait for Arrow.
    from ..tables.design import Design

    if (held := as_polynomial(loss.names)) is None:
        raise InputError(
            "degrees needs a loss on the inputs themselves, or on all their polynomial_features"
        )
    inputs = held.inputs
    if not loss.is_named:
        inputs = polynomial_features(np.zeros((1, len(inputs))), 1).names or ()
    return Design(list(map(Variable, inputs)), held.degree, held.bias, exact)


@contextmanager
def at_degree(degree: int | None) -> Iterator[None]:
    """An error says at which degree it arose."""
    try:
        yield
    except CvxregError as error:
        if degree is not None:
            locate(error, f"degree {degree}")
        raise
