"""All that the squared loss needs to know of its rows: their exact Gram matrix."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from ..arithmetic.rounding import power_of_two
from ..errors import InputError
from ..frozen import Frozen
from ..inputs.dask_blocks import aligned_blocks, joined
from ..inputs.dask_data import can_stream, is_dask, loaded_together
from ..inputs.numbers import exact_array, exact_matrix, given_names, one_per_row
from .data import Data


class Summary(Frozen):
    """The exact Gram matrix of [X, 1, y], which is all that the squared loss needs of its data.

    Its size does not grow with the number of rows. The summaries of blocks of rows add up, with
    `+` or `sum`, to the summary of them all. Nothing is rounded, so their order does not matter.
    Pass a summary to `SquaredLoss` in place of X and y.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask collection of shape (n, p)
        The inputs.
    y : array of shape (n,)
        The targets.
    sample_weight : array of shape (n,), optional
        Each row's weight.

    Examples
    --------
    >>> import cvxreg as cr
    >>> both = cr.Summary([0, 1], [1, 3]) + cr.Summary([2, 3], [5, 7])
    >>> cr.Problem(cr.SquaredLoss(both)).solve().coef
    array([2.])
    """

    names: tuple[str, ...] | None

    def __init__(self, X: Any, y: Any, *, sample_weight: Any = None) -> None:
        if can_stream(X, y, sample_weight):
            total = _summarize_with_dask(X, y, sample_weight)
            self.__setstate__(total.__getstate__() | {"names": total.names or given_names(X)})
            return
        X, y, sample_weight = loaded_together(X=X, y=y, sample_weight=sample_weight)
        matrix = exact_matrix(X, "X")
        target = one_per_row(exact_array(y, "y"), "y", matrix.shape[0])
        data = Data.of(matrix, target, True, sample_weight)
        size = data.matrix.shape[1]
        integers, denominator = data.matrix.columns(range(size)).gram(data.weights)
        scales = [power_of_two(exponent) for exponent in data.matrix.exponents]
        unit = power_of_two(data.weight_exponent) / denominator
        self.n_rows, self.n_columns = matrix.shape
        self.names = given_names(X)
        self.is_weighted = sample_weight is not None
        self._sums = tuple(
            integers[j, k] * unit * scales[j] * scales[k] for j in range(size) for k in range(size)
        )

    @staticmethod
    def from_chunks(chunks: Iterable[Sequence[Any]]) -> Summary:
        """Summarize blocks of rows, reading one block at a time.

        Parameters
        ----------
        chunks : iterable of tuples
            Each is (X, y) or (X, y, sample_weight).

        Examples
        --------
        >>> import cvxreg as cr
        >>> cr.Summary.from_chunks([([0, 1], [1, 3]), ([2], [5])]).n_rows
        3
        """
        total = None
        for k, chunk in enumerate(chunks):
            if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
                raise InputError(f"chunk {k} must be (X, y) or (X, y, sample_weight)")
            total = _merge(total, _summarize_block(f"chunk {k}", *chunk))
        if total is None:
            raise InputError("the chunks have no rows")
        return total

    def __add__(self, other: Any) -> Summary:
        if not isinstance(other, Summary):
            return NotImplemented
        if other.n_columns != self.n_columns:
            raise InputError(
                f"cannot add summaries of {self.n_columns} and {other.n_columns} columns"
            )
        if self.names and other.names and self.names != other.names:
            raise InputError("cannot add summaries whose columns differ in their names or order")
        merged = object.__new__(Summary)
        merged.n_rows, merged.n_columns = self.n_rows + other.n_rows, self.n_columns
        merged.names = self.names or other.names
        merged.is_weighted = self.is_weighted or other.is_weighted
        merged._sums = tuple(map(operator.add, self._sums, other._sums))
        return merged

    def __radd__(self, other: Any) -> Summary:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # For sum().

    def __repr__(self) -> str:
        return f"<Summary: {self.n_rows} rows, {self.n_columns} columns>"

    def gram(self, columns: Sequence[int]) -> fmpq_mat:
        """Position `n_columns` is the column of ones, and the next is y."""
        width, size = self.n_columns + 2, len(columns)
        return fmpq_mat(size, size, [self._sums[j * width + k] for j in columns for k in columns])

    @property
    def total_weight(self) -> fmpq:
        return self.gram([self.n_columns])[0, 0]

    @property
    def variances(self) -> list[fmpq]:
        moments = [
            self.gram([j, self.n_columns]) / self.total_weight for j in range(self.n_columns)
        ]
        return [each[0, 0] - each[0, 1] ** 2 for each in moments]

    def fingerprint(self) -> str:
        text = " ".join(f"{int(entry.p):x}/{int(entry.q):x}" for entry in self._sums)
        return hashlib.sha256(text.encode()).hexdigest()


def _summarize_block(where: str, X: Any, y: Any, sample_weight: Any = None) -> Summary | None:
    if not is_dask(X) and getattr(X, "shape", (1,))[:1] == (0,) == np.shape(y)[:1]:
        return None
    try:
        return Summary(X, y, sample_weight=sample_weight)
    except InputError as error:
        raise InputError(f"in {where}: {error}") from None


def _merge(*summaries: Summary | None) -> Summary | None:
    present = [each for each in summaries if each is not None]
    return sum(present[1:], present[0]) if present else None


def _summarize_pieces(start: int, pieces: dict[str, list[Any]]) -> Summary:
    try:
        return Summary(**{name: joined(each, name) for name, each in pieces.items()})
    except InputError as error:
        raise InputError(f"in the block that starts at row {start}: {error}") from None


def _summarize_with_dask(X: Any, y: Any, sample_weight: Any) -> Summary:
    import dask

    if y is None:
        raise InputError("y is missing")
    given = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    parts = [dask.delayed(_summarize_pieces)(*block) for block in aligned_blocks(given)]
    if not parts:
        raise InputError("X has no rows")
    while len(parts) > 1:
        parts = [dask.delayed(_merge)(*parts[k : k + 8]) for k in range(0, len(parts), 8)]
    return parts[0].compute()
