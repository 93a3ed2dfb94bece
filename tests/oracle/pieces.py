"""The few convex functions that every atom is a sum of, and what is true of each.

A form is an affine function, as its factors and then its constant. With u the forms' values:

    max       the largest u, which is linear if there is one form
    clipped   2cu − c², where c is u clipped to `detail`: a square, Huber's loss, a squared hinge
    norm      ‖u‖₂
    lse       log Σ eᵘ, where one form is 0
    exp       eᵘ − detail·u
    nonpos    the constraint u ≤ 0
    zero      the constraint u = 0
"""

from typing import NamedTuple

from .fields import products


class Piece(NamedTuple):
    kind: str
    forms: list
    weight: object = 1
    detail: object = None


class Budget(NamedTuple):
    """Σ pieces ≤ most."""

    pieces: list
    most: object


def square(form, weight=1):
    return Piece("clipped", [form], weight, (None, None))


def nonpos(form):
    return Piece("nonpos", [form])


def zero(form):
    return Piece("zero", [form])


def negated(form):
    return [-a for a in form]


def at(field, form, z):
    return field.total([*products(form[:-1], z), form[-1]])


def mix(field, factors, forms):
    """Σ factors·forms."""
    return [field.total(products(factors, column)) for column in zip(*forms, strict=True)]


def through(field, form, z):
    """The parallel form that is 0 at z."""
    return [*form[:-1], -field.total(products(form[:-1], z))]


def clip(u, lower, upper):
    u = u if lower is None else max(u, lower)
    return u if upper is None else min(u, upper)


def smooth(field, piece, u):
    """The value and the gradient in u of a clipped, lse or exp piece."""
    if piece.kind == "clipped":
        c = clip(u[0], *piece.detail)
        return c * (2 * u[0] - c), [2 * c]
    powers = [field.mp.exp(x) for x in u]
    total = sum(powers)
    if piece.kind == "exp":
        return total - piece.detail * u[0], [total - piece.detail]
    return field.mp.log(total), [power / total for power in powers]


def length(field, u):
    squares = field.total(products(u, u))
    return field.mp.sqrt(squares) if hasattr(squares, "_mpf_") else field.sqrt(squares)


def value(field, pieces, z):
    def one(piece):
        u = [at(field, form, z) for form in piece.forms]
        if piece.kind == "max":
            return max(u)
        return length(field, u) if piece.kind == "norm" else smooth(field, piece, u)[0]

    return field.total([piece.weight * one(piece) for piece in pieces])


def face(field, piece, z, y):
    """Constraints that hold just where y, a subgradient in u at z, is still a subgradient."""
    kind, forms = piece.kind, piece.forms
    if kind == "nonpos":
        return [zero(forms[0]) if y[0] else piece]
    if kind == "max":
        top = forms[y.index(max(y))]
        gaps = [mix(field, [1, -1], [form, top]) for form in forms]
        return [zero(gap) if share else nonpos(gap) for gap, share in zip(gaps, y, strict=True)]
    if kind == "norm":
        if field.minus(field.number(1), length(field, y)):
            return [zero(form) for form in forms]
        along = mix(field, y, forms)
        across = [mix(field, [1, -a], [form, along]) for a, form in zip(y, forms, strict=True)]
        return [nonpos(negated(along)), *map(zero, across)]
    if kind == "clipped":
        for sign, end in zip((1, -1), piece.detail, strict=True):
            if end is not None:
                inside = [sign * a for a in (*forms[0][:-1], forms[0][-1] - end)]
                if at(field, inside, z) <= 0:
                    return [nonpos(inside)]
    return [zero(through(field, form, z)) for form in forms]


def derivatives(field, pieces, z):
    """The directional derivative at z, as pieces. For constraints it is the tangent cone."""
    made = []
    for piece in pieces:
        kind, u = piece.kind, [at(field, form, z) for form in piece.forms]
        forms = [[*form[:-1], field.number(0)] for form in piece.forms]
        if kind == "max":
            forms = [form for form, x in zip(forms, u, strict=True) if not field.minus(x, max(u))]
        elif kind == "nonpos" and u[0]:
            continue
        elif kind == "norm" and any(u):
            kind, forms = "max", [mix(field, [x / length(field, u) for x in u], forms)]
        elif kind == "exp":
            kind, forms = "max", [mix(field, [field.mp.exp(u[0]), -piece.detail], forms * 2)]
        elif kind in ("clipped", "lse"):
            kind, forms = "max", [mix(field, smooth(field, piece, u)[1], forms)]
        made.append(Piece(kind, forms, piece.weight))
    return made


def recession(field, piece):
    """Forms that are all ≤ 0 along a ray on which the piece never rises.

    Also whether it falls for ever once one of them is negative.
    """
    forms = [[*form[:-1], field.number(0)] for form in piece.forms]
    if piece.kind == "max":
        return forms, len(forms) == 1
    if piece.kind == "lse" or (piece.kind == "exp" and not piece.detail):
        return forms, True
    if piece.kind == "nonpos" or (piece.kind == "clipped" and piece.detail[0] == 0):
        return forms, False
    return forms + [negated(form) for form in forms], False
