"""Convex quadratic programs in non-negative variables, by least-index criss-cross pivoting."""

from .fields import GaveUp, echelon, products, subtract

MOST_PIVOTS = 5000


def minimize(field, hessian, costs, rows, limits, face=None):
    """Minimize ½xᵀ·hessian·x + costs·x subject to x ≥ 0 and rows·x ≤ limits.

    Returns None if the program is infeasible or unbounded. `face` is a set that carries the
    positive variables and active rows from one call to the next.
    """
    zero, size = field.number(0), len(costs)
    hessian = hessian or [[zero] * size] * size
    matrix = [[*hessian[j], *(row[j] for row in rows)] for j in range(size)]
    matrix += [[-a for a in row] + [zero] * len(rows) for row in rows]
    offsets = [*costs, *limits]
    found = _on_face(field, matrix, offsets, sorted(face)) if face else None
    if found is None:
        found = _criss_cross(field, matrix, offsets)
    if found is None:
        return None
    if face is not None:
        face.clear()
        face.update(found)
    return [found.get(j, zero) for j in range(size)]


def _on_face(field, matrix, offsets, face):
    """The complementary solution with these basic variables, if there is one."""
    if face[-1] >= len(offsets):
        return None
    reduced = echelon(field, [[matrix[i][j] for j in face] + [-offsets[i]] for i in face])
    if sorted(reduced) != list(range(len(face))):
        return None
    values = [reduced[k][-1] for k in range(len(face))]
    slacks = (
        field.total([offsets[i], *products([row[j] for j in face], values)])
        for i, row in enumerate(matrix)
        if i not in face
    )
    if min(values) < 0 or any(slack < 0 for slack in slacks):
        return None
    return dict(zip(face, values, strict=True))


def _criss_cross(field, matrix, offsets):
    """x ≥ 0 with w = matrix·x + offsets ≥ 0 and x·w = 0, as a mapping of the basic x."""
    table = [[*row, offset] for row, offset in zip(matrix, offsets, strict=True)]
    basic = set()
    for _ in range(MOST_PIVOTS):
        r = next((i for i, row in enumerate(table) if row[-1] < 0), None)
        if r is None:
            return {i: table[i][-1] for i in basic}
        s = r if table[r][r] else next((j for j, a in enumerate(table[r][:-1]) if a > 0), None)
        if s is None:
            return None
        last = max(r, s)
        if table[last][last]:
            _pivot(field, table, last, last)
            basic ^= {last}
            continue
        if not table[s][r]:
            break
        _pivot(field, table, r, s)
        _pivot(field, table, s, r)
        table[r], table[s] = table[s], table[r]
        for row in table:
            row[r], row[s] = row[s], row[r]
        basic ^= {r, s}
    raise GaveUp("rounding broke the pivoting")


def _pivot(field, table, r, s):
    """Exchange the variable that row r defines for the variable of column s."""
    inverse = 1 / table[r][s]
    solved = [a and -a * inverse for a in table[r]]
    solved[s] = inverse
    for i, row in enumerate(table):
        factor = row[s]
        if factor and i != r:
            table[i] = subtract(field, row, -factor, solved)
            table[i][s] = factor * inverse
    table[r] = solved
