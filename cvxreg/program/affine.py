"""Read CVXPY's affine nodes, exactly."""

from __future__ import annotations

from typing import Any

import numpy as np
from cvxpy.atoms.affine import add_expr, binary_operators, unary_operators, wraps
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.conj import conj
from cvxpy.atoms.affine.conv import conv, convolve
from cvxpy.atoms.affine.cumsum import cumsum
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.kron import kron
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.real import real
from cvxpy.atoms.affine.reshape import reshape
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.trace import Trace
from cvxpy.atoms.affine.transpose import transpose
from cvxpy.atoms.affine.upper_tri import upper_tri
from cvxpy.atoms.affine.vstack import Vstack

from ..arithmetic import vectors
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.pacing import paced
from ..arithmetic.real import sign
from ..arithmetic.rounding import ONE
from ..arithmetic.vectors import Exact
from .atoms.power import reciprocals
from .combination import CONSTANT, FEW, VARIABLES, Combination, Product
from .context import Context, Rule
from .nodes import groups_of, indices, refusal


def _moved(node: Any, reader: Context) -> Combination:
    """A node that only moves entries, or puts zeros. Its own `numeric` shows where they go."""
    ends = np.cumsum([arg.size for arg in node.args])
    labels = [
        np.asarray(indices(arg.shape) + (end - arg.size + 1.0))
        for arg, end in zip(node.args, ends, strict=True)
    ]
    try:
        origins = np.asarray(node.numeric(labels)).reshape(node.size).astype(int) - 1
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise refusal(node, f"CVXPY cannot evaluate it: {error}") from None
    targets = np.flatnonzero(origins >= 0)
    stacked = Combination.stack([reader.value(arg) for arg in node.args])
    stacked = reader.shared(stacked, len(targets) // max(stacked.size, 1))
    return stacked.mapped(node.size, targets, origins[targets])


def _sliced(node: Any, reader: Context) -> Combination:
    """By the slices that CVXPY made of the key. The key itself may have changed since."""
    (arg,) = node.args
    ranges = (range(each.start, each.stop, each.step) for each in node.key)
    origins = np.ravel_multi_index(np.ix_(*ranges), arg.shape)
    return reader.value(arg).take(np.ravel(origins))


def _selected(node: Any, reader: Context) -> Combination:
    """By the entries that the list or mask chose when the node was built, counted by columns."""
    (arg,) = node.args
    origins = indices(arg.shape).ravel(order="F")[node._select_mat]
    return reader.value(arg).take(np.ravel(origins))


def _same(node: Any, reader: Context) -> Combination:
    return reader.value(node.args[0])


def _add(node: Any, reader: Context) -> Combination:
    return Combination.sum(node.size, (reader.value(arg, node.shape) for arg in node.args))


def _negate(node: Any, reader: Context) -> Combination:
    return -reader.value(node.args[0])


def _sum(node: Any, reader: Context) -> Combination:
    return reader.value(node.args[0]).totals(groups_of(node))


def _distrust_definiteness(node: Any, reader: Context) -> None:
    """CVXPY takes the word of a `nonneg_wrap` for a sign, and of a `psd_wrap` for a diagonal's."""
    (arg,) = node.args
    gains_sign = node.is_nonneg() > arg.is_nonneg() or node.is_nonpos() > arg.is_nonpos()
    if gains_sign and not node.is_constant():  # A constant's sign is checked.
        reader.misjudged(node)


def _diagonal(node: Any, reader: Context) -> Combination:
    _distrust_definiteness(node, reader)
    return _moved(node, reader)


def _signed(node: Any, reader: Context) -> Combination:
    _distrust_definiteness(node, reader)
    return _same(node, reader)


def _trace(node: Any, reader: Context) -> Combination:
    _distrust_definiteness(node, reader)
    diagonal = np.diagonal(indices(node.args[0].shape), axis1=-2, axis2=-1).reshape(node.size, -1)
    return reader.value(node.args[0]).take(diagonal.ravel()).totals(indices(diagonal.shape))


def _cumulative_sum(node: Any, reader: Context) -> Combination:
    lines = indices(node.shape)
    lines = (
        lines.ravel() if node.axis is None or not lines.ndim else np.moveaxis(lines, node.axis, -1)
    )
    lines = lines.reshape(-1, lines.shape[-1])
    running = reader.value(node.args[0]).take(lines.ravel()).running_sums(lines.shape[1])
    return running.take(np.argsort(lines.ravel()))


def _constant_side(node: Any) -> int:
    for side, arg in enumerate(node.args):
        if arg.is_constant():
            return side
    raise refusal(node, "both factors have variables")


def _multiply(node: Any, reader: Context) -> Combination:
    side = _constant_side(node)
    factors = reader.constant(node.args[side], node.shape)
    return reader.value(node.args[1 - side], node.shape).times(factors)


def _divide(node: Any, reader: Context) -> Combination:
    divisors = reader.constant(node.args[1], node.shape)
    if not (divisors.all() if divisors.dtype != object else all(map(sign, set(divisors)))):
        raise refusal(node, "it divides by zero")
    return reader.value(node.args[0], node.shape).times(reciprocals(divisors))


def _bilinear(node: Any, reader: Context, targets: Any, left: Any, right: Any) -> Combination:
    """Entry targets[k] gains entry left[k] of one argument times entry right[k] of the other."""
    side = _constant_side(node)
    targets, *origins = (x.ravel() for x in np.broadcast_arrays(targets, left, right))
    factors = reader.constant(node.args[side])[origins[side]]
    return reader.value(node.args[1 - side]).mapped(node.size, targets, origins[1 - side], factors)


def _matrix_product(node: Any, reader: Context) -> Combination:
    if not all(arg.shape for arg in node.args):
        return _multiply(node, reader)
    if not node.args[0].size:
        return Combination(node.size, {})
    side = _constant_side(node)
    matrix, other = node.args[side], node.args[1 - side]
    # A small matrix that multiplies many lines would be as many sources.
    lines = other.size // node.args[0].shape[-1]
    if matrix.ndim == 2 and other.ndim <= 2 and (lines <= 30 or matrix.size > 100):
        return _by_reference(node, reader, side)
    # A vector is a row on the left, and a column on the right.
    left, right = (indices(arg.shape) for arg in node.args)
    left, right = (
        left[None] if left.ndim == 1 else left,
        right[:, None] if right.ndim == 1 else right,
    )
    left, right = left[..., :, :, None], right[..., None, :, :]
    *batch, rows, _, columns = np.broadcast_shapes(left.shape, right.shape)
    return _bilinear(node, reader, indices((*batch, rows, 1, columns)), left, right)


def _by_reference(node: Any, reader: Context, side: int) -> Combination:
    """A constant matrix times each column of the other argument, or each row times it."""
    matrix, other = reader.matrix(node.args[side]), node.args[1 - side]
    if side:
        matrix = ExactMatrix.stack([matrix.exact().T])
    height, width = matrix.shape
    lines = (
        indices(other.shape).reshape(-1, width)
        if side
        else indices(other.shape).reshape(width, -1).T
    )
    values, factor, short = reader.value(other), ONE, width
    # Factors of the variables would make rationals of a large matrix. One that they all share goes
    # outside, and on tall data others give each entry a variable of its own.
    if len(sizes := _factor_sizes(values)) and matrix.scaled.size > FEW:
        if (sizes == sizes[0]).all():
            (factor,) = vectors.numbers(sizes[:1])
            values = values.times(vectors.filled(values.size, 1 / factor))
        elif sizes.dtype == object or (np.frexp(sizes)[0] != 0.5).any():
            short = 0 if height > 10 * width else width
    # A thin matrix times long sums has a low rank, which multiplying it out would lose.
    values = reader.shared(values, matrix.scaled.size // width, short)
    stacked = Combination.stack(
        [Combination.of(Product(matrix, values.take(line)), height) for line in paced(lines)]
    )
    stacked = stacked if factor == 1 else stacked.times(vectors.filled(stacked.size, factor))
    return (
        stacked
        if side or len(lines) == 1
        else stacked.take(indices((len(lines), height)).T.ravel())
    )


def _factor_sizes(values: Combination) -> Exact:
    """Those of the variables in an affine expression with no product, if they are rational."""
    parts = values.tidy
    is_plain = VARIABLES in parts and parts.keys() <= {VARIABLES, CONSTANT}
    is_plain = is_plain and vectors.are_rational(parts[VARIABLES].values)
    return np.abs(parts[VARIABLES].values) if is_plain else np.zeros(0)


def _kronecker(node: Any, reader: Context) -> Combination:
    left, right = (indices(arg.shape) for arg in node.args)
    pair = np.kron(left, np.ones_like(right)), np.kron(np.ones_like(left), right)
    return _bilinear(node, reader, indices(pair[0].shape), *pair)


def _convolve(node: Any, reader: Context) -> Combination:
    left, right = np.arange(node.args[0].size)[:, None], np.arange(node.args[1].size)
    return _bilinear(node, reader, left + right, left, right)


RULES: dict[type, Rule] = {
    add_expr.AddExpression: _add,
    unary_operators.NegExpression: _negate,
    binary_operators.multiply: _multiply,
    binary_operators.DivExpression: _divide,
    binary_operators.MulExpression: _matrix_product,
    index: _sliced,
    special_index: _selected,
    Sum: _sum,
    Trace: _trace,
    diag_mat: _diagonal,
    cumsum: _cumulative_sum,
    kron: _kronecker,
    conv: _convolve,
    convolve: _convolve,
    # No number is complex, and what a wrap asserts is checked where it matters.
    **dict.fromkeys([conj, real, wraps.psd_wrap, wraps.nsd_wrap, wraps.symmetric_wrap], _same),
    **dict.fromkeys([wraps.nonneg_wrap, wraps.nonpos_wrap], _signed),
    **dict.fromkeys([reshape, transpose, Promote, broadcast_to], _moved),
    **dict.fromkeys([Hstack, Vstack, Concatenate, diag_vec, upper_tri], _moved),
}
