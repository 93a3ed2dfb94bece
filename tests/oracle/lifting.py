"""A piecewise linear-quadratic program, lifted to a quadratic one and solved by pivoting."""

from collections import defaultdict

from . import pivoting
from .pieces import at, mix, smooth


def fits(objective, budget):
    kinds = {piece.kind for piece in objective}
    return kinds <= {"max", "clipped"} and all(p.kind == "max" for p in budget.pieces)


def minimize(field, size, objective, rows, budget):
    """A minimizer, and a subgradient for each piece of the objective, the rows and the budget.

    None if there is no minimizer. An expression here maps variables, which are all non-negative,
    to their factors, and None to its constant. z is a difference of two variables.
    """
    limits, squares, starts = [], [], []
    count = 2 * size

    def lifted(form, scale=1):
        terms = [(j, a) for j, a in enumerate(form[:-1]) if a]
        terms += [(size + j, -a) for j, a in terms]
        return [(j, scale * a) for j, a in (*terms, (None, form[-1]))]

    def linear_part(piece):
        nonlocal count
        first, *others = piece.forms
        starts.append(len(limits))
        if piece.kind == "nonpos":
            limits.append(lifted(first))
            return []
        if piece.kind == "max":  # The first form, plus the most by which another exceeds it.
            limits.extend([*lifted(mix(field, [1, -1], [f, first])), (count, -1)] for f in others)
            count += bool(others)
            return lifted(first, piece.weight) + [(count - 1, piece.weight)] * bool(others)
        inside, outside = lifted(first), []
        for sign, end in zip((-1, 1), piece.detail, strict=True):
            if end is not None:
                inside.append((count, -sign))
                outside.append((count, 2 * sign * end * piece.weight))
                count += 1
        squares.append((piece.weight, inside))
        return outside

    costs = [term for piece in (*objective, *rows) for term in linear_part(piece)]
    spent = [term for piece in budget.pieces for term in linear_part(piece)]
    limits.append([*spent, (None, -budget.most)])

    cells = defaultdict(list)
    for j, a in costs:
        cells[j, None].append(a)
    for weight, terms in squares:
        for i, a in terms:
            for j, b in terms:
                cells[i, j].append(2 * weight * a * b)
    for i, terms in enumerate(limits, count):
        for j, a in terms:
            cells[i, j].append(-a)
            cells[j, i].append(a)
    every, one, nothing = range(count + len(limits)), field.number(1), field.number(0)
    cells = {key: field.total([one * a for a in terms]) for key, terms in cells.items()}
    # The optimality conditions are passed whole, so that the multipliers come back too.
    matrix = [[cells.get((i, j), nothing) for j in every] for i in every]
    x = pivoting.minimize(field, matrix, [cells.get((i, None), nothing) for i in every], [], [])
    if x is None:
        return None

    z = [field.minus(x[j], x[size + j]) for j in range(size)]
    prices = [one] * (len(objective) + len(rows)) + [x[-1] or one] * len(budget.pieces)
    duals = []
    for piece, start, price in zip(
        (*objective, *rows, *budget.pieces), starts, prices, strict=True
    ):
        shares = x[count + start :]
        if piece.kind == "max":
            shares = [share / (price * piece.weight) for share in shares[: len(piece.forms) - 1]]
            duals.append([field.minus(one, field.total(shares)), *shares])
        elif piece.kind == "nonpos":
            duals.append(shares[:1])
        else:
            duals.append(smooth(field, piece, [at(field, piece.forms[0], z)])[1])
    return z, duals
