"""The Gram matrix G = SᵀWS of an atom, where S is its scaled matrix and W holds its weights.

For a formula with a constant Hessian, W is half of that. So a quadratic atom is vᵀGv, where v is
(z, −1) times 2 to the exponents of its matrix.
"""

from weakref import WeakKeyDictionary

import numpy as np
from flint import fmpq, fmpq_mat

from ..arithmetic.float_gram import float_gram
from ..arithmetic.rounding import Floats, nearest_float
from .atom import Atom

_known: WeakKeyDictionary[Atom, fmpq_mat] = WeakKeyDictionary()


def exact_gram_of(atom: Atom) -> fmpq_mat:
    """It is kept for as long as the atom is, so do not change it."""
    if atom not in _known:
        if (hessian := atom.formula.hessian) is None:
            integers, denominator = atom.rounded.gram(atom.weights)
            gram = fmpq_mat(integers) / denominator
            if atom.remainders is not None:
                for j, entry in enumerate(gram_column_of(atom, atom.size)):
                    gram[j, atom.size] = gram[atom.size, j] = entry
            _known[atom] = gram
        else:
            assert atom.remainders is None
            integers, denominator = atom.rounded.integers
            rows = fmpq_mat(integers.tolist()) / denominator
            middle = fmpq_mat(hessian.matrix.entries()[:, :-1].tolist())
            _known[atom] = rows.transpose() * middle * rows / 2
    return _known[atom]


def gram_column_of(atom: Atom, k: int) -> list[fmpq]:
    """Column k alone, for a formula without a constant Hessian."""
    column = atom.last_column if k == atom.size else atom.rounded.columns([k])
    values, denominator = column.integers
    if atom.weights is not None:
        weights, extra = atom.weights.integers
        values, denominator = values * weights, denominator * extra
    totals, extra = atom.rounded.transposed_times(values[:, 0].tolist())
    entries = [fmpq(total, denominator * extra) for total in totals]
    if atom.remainders is not None:
        levels, extra = atom.last_column.integers
        entries[-1] = fmpq(int((levels * values).sum()), denominator * extra)
    return entries


def float_gram_of(atom: Atom) -> Floats:
    """Entry jk is off by at most γ·√(Gⱼⱼ·Gₖₖ), with the γ of the atom's rows."""
    if atom.formula.hessian is None:
        return float_gram(atom.rounded.scaled, atom.float_weights)
    return np.array([list(map(nearest_float, row)) for row in exact_gram_of(atom).tolist()])
