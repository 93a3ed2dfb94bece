"""Moves a problem's lam, C or bound onto a tie, or one float to either side of it."""

import math
from dataclasses import replace
from fractions import Fraction

from oracle import GaveUp, Term, answer, minimizer
from oracle.convex import Convex
from oracle.fields import Reals


def on_an_edge(rng, case):
    """The case with one number moved to an edge, or as it is if it has none."""
    moves = [_price_tie] if case.has_l0 else [_bound_touching]
    if not case.has_l0:
        moves += [_budget_just_slack] * 3 * bool(case.budgets)
        moves += [_least_feasible_budget] * bool(case.budgets and (case.bounds or case.rows))
        moves += [_first_knot] * 2 * _leads_with_l1(case.penalties)
        if not case.logistic and _leads_with_l1(case.budgets or case.penalties):
            moves += [_inner_knot] * 4
    try:
        edge = rng.choice(moves)(rng, case)
    except GaveUp:
        return case
    if edge is None:
        return case
    value, place = edge
    near = float(value)
    if not near:
        return place(0.0)
    choices = [near, math.nextafter(near, math.inf), math.nextafter(near, -math.inf)]
    # An irrational edge arrives as a long fraction over a power of two.
    is_rational = value.denominator.bit_count() > 1 or _odd_part(value).bit_length() < 200
    return place(rng.choice(choices + [value] * 2 * is_rational))


def _odd_part(value):
    return value.numerator // (value.numerator & -value.numerator)


def _leads_with_l1(terms):
    return bool(terms) and terms[0].kind == "l1"


def _setter(case, group):
    """A function that sets the number of the first penalty, or of the first budget."""
    first, *others = getattr(case, group)
    return lambda value: replace(case, **{group: (first._replace(value=value), *others)})


def _bound_touching(rng, case):
    j = rng.randrange(case.n_columns)
    solved = minimizer(case, Term("l2", 0))
    bounds = case.bounds or ((None, None),) * case.n_columns
    upper = rng.random() < 0.5

    def place(value):
        pair = (None, value) if upper else (value, None)
        return replace(case, bounds=(*bounds[:j], pair, *bounds[j + 1 :]))

    return solved and (solved[0][j], place)


def _budget_just_slack(rng, case):
    solved = minimizer(replace(case, budgets=case.budgets[1:]), case.budgets[0])
    return solved and (solved[1], _setter(case, "budgets"))


def _least_feasible_budget(rng, case):
    field = Reals(2000)
    least = Convex(field, case).least_budget(case.budgets[0])
    if least is None:
        return None
    value = field.fraction(least)
    simple = value.limit_denominator(2**200)
    return (simple if abs(simple - value) <= value / 2**900 else value), _setter(case, "budgets")


def _first_knot(rng, case):
    """The least lam at which every penalized coefficient is zero."""
    held = case.penalties[0]._replace(value=0)
    lam = answer(replace(case, penalties=case.penalties[1:], budgets=(held,))).lam
    return (lam, _setter(case, "penalties")) if lam else None


def _inner_knot(rng, case):
    """Where a coefficient, which is piecewise linear in lam or C, is first headed for zero."""
    group = "budgets" if case.budgets else "penalties"
    term, place = getattr(case, group)[0], _setter(case, group)
    start = Fraction(term.value)
    step = start / 2**20
    here, there = (minimizer(place(value), term) for value in (start, start + step))
    if not (here and there):
        return None
    pairs = zip(here[0][:-1], there[0][:-1], strict=True)
    knots = [start + step * a / (a - b) for a, b in pairs if a and a != b]
    knots = [knot for knot in knots if 0 < knot < 2**20 * start]
    if not knots:
        return None
    knot = min(knots, key=lambda each: abs(each - start))
    is_rational = not term.standardize and all(each.kind == "l1" for each in case.budgets)
    return (knot if is_rational else Fraction(float(knot))), place


def _price_tie(rng, case):
    """The L0 price at which the best subsets of two sizes tie."""
    if case.budgets:
        return None
    size = rng.randrange(case.n_columns)
    fewer, more = (
        answer(replace(case, penalties=case.penalties[1:], budgets=(Term("l0", k),))).objective
        for k in (size, size + 1)
    )
    if fewer is None or more is None or fewer < more:
        return None
    return fewer - more, _setter(case, "penalties")
