"""The catalogue of faults: each turns a problem into the one that was solved by mistake."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ...arithmetic.rounding import ONE, ZERO, nearest_float, rational
from ...model.constraints import Bounds, Budget, Constraint, Linear, Zero
from ...model.losses.base import Loss
from ...model.regularizers.base import ConvexRegularizer
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective, Penalty
from ...problem import Problem
from ..accuracy import has_units_of_y, spreads_of_y


@dataclass(frozen=True, eq=False)
class Fault:
    code: str
    #: What went wrong, and what to change.
    message: str
    apply: Callable[[Problem], Problem]
    factor: float | None = None
    #: Whether libraries commit it together with a scaled λ.
    pairs: bool = False
    #: Whether it leaves an intercept of zero, so that no other answer need be tried against it.
    centres_y: bool = False


def faults_of(problem: Problem) -> list[Fault]:
    """The faults that could change this problem's answer. `strength` has those in λ."""
    groups = (_in_regularizer, _in_loss, _in_intercept, _in_scaling, _in_data, _in_constraints)
    return [fault for group in groups for fault in group(problem)]


def _in_regularizer(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex_regularizers(problem)
    if problem.budgets or any(p.exact_lam for p in problem.penalties):
        sides = [c for c in problem.constraints if not isinstance(c, Budget)]
        yield Fault(
            "no_penalty",
            "The regularizer has no effect: check that it reaches the objective and its gradient.",
            lambda p: Problem(p.loss, sides),
        )
    kinds = {r.kind for r in convex}
    if convex and not any(r.arguments().keys() - {"weights", "standardize"} for r in convex):
        used, wanted = ("L2", "L1") if kinds == {"l1"} else ("L1", "L2")
        yield Fault(
            "other_regularizer",
            f"{used} is used in place of {wanted}: change the regularizer."
            if len(kinds) == 1
            else "The L1 and L2 terms have each other's λ: swap them.",
            partial(_change_regularizers, lambda r: _OTHER[r.kind](**r.arguments())),
            pairs=len(kinds) == 1,
        )
    for r in dict.fromkeys(problem.regularizers):
        given = r.arguments()
        if r.is_convex and given.keys() - {"weights", "standardize"}:
            for plain in (L1(), L2()):
                message = f"{plain.formula()} is used in place of {r.formula()}: change it."
                yield Fault("other_regularizer", message, partial(_exchange, r, plain))
        if "groups" in given:
            roots = [math.sqrt(len(group)) for group in given["groups"]]
            for code, weights, message in (
                ("penalty_weights_ignored", None, "Every group is penalized alike: weight them."),
                ("group_size_weights", roots, "Each group is weighted by the root of its size."),
            ):
                if weights != given.get("weights"):
                    yield Fault(code, message, partial(_exchange, r, _with(r, weights=weights)))
    if any(set(r.given_weights(loss)) != {ONE} for r in convex):
        yield Fault(
            "penalty_weights_ignored",
            "Every coefficient is penalized alike: apply the regularizer's weights.",
            partial(_change_regularizers, partial(_with, weights=None)),
        )


_OTHER = {"l1": L2, "l2": L1}


def _in_loss(problem: Problem) -> Iterator[Fault]:
    loss = problem.loss
    for name, value in loss.parameters.items():
        if name in _OPPOSITES and (other := _OPPOSITES[name](value)) != value:
            yield Fault(
                "other_loss",
                f"The loss has {name}={other if isinstance(other, bool) else f'{float(other):g}'}, "
                f"where {name}={value} is asked for.",
                _change_loss(partial(loss.replace, **{name: other})),
                pairs=True,
            )
    if loss.has_offset:
        message = "The offset is ignored: add it to each row's margin."
        yield Fault("offset_ignored", message, _change_loss(lambda: loss.replace(offset=None)))


#: For a loss's parameter, the value that is taken for it by mistake.
_OPPOSITES: dict[str, Callable[[Any], Any]] = {
    "quantile": lambda q: 1 - q,
    "squared": operator.not_,
}


def _in_intercept(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex_regularizers(problem)
    toggled = _change_loss(lambda: loss.replace(intercept=not loss.intercept))
    if loss.intercept:
        yield Fault("intercept_missing", "No intercept is fitted: fit a free one.", toggled)
        if loss.has_rows and problem.is_convex and any(not r.standardize for r in convex):
            yield Fault(
                "intercept_penalized",
                "The intercept is penalized too: leave it out of the regularizer.",
                partial(_penalize_intercept, cache(lambda: with_ones(loss, first=False))),
                pairs=True,
            )
        return
    yield Fault("intercept_added", "An intercept is fitted, but the problem has none.", toggled)
    if convex and ZERO in loss.variances:

        def spared(r: ConvexRegularizer) -> ConvexRegularizer:
            pairs = zip(r.given_weights(loss), loss.variances, strict=True)
            return _with(r, weights=[w if variance else ZERO for w, variance in pairs])

        yield Fault(
            "intercept_unpenalized",
            "The constant column is left out of the regularizer: penalize it like the others.",
            partial(_change_regularizers, spared),
            pairs=True,
        )


def _in_scaling(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex_regularizers(problem)
    raw = any(not r.standardize for r in convex)
    if convex and not raw:
        yield Fault(
            "not_standardized",
            "The regularizer acts on the raw coefficients: standardize the columns for it.",
            partial(_change_regularizers, partial(_with, standardize=False)),
            pairs=True,
        )
    if loss.has_rows and not loss.data.matrix.is_sparse:
        message = "The coefficients are those of columns scaled from 0 to 1: fit them as they are."
        yield Fault("standardized", message, _change_loss(partial(_on_unit_interval, loss)))
    # R's scale() and pandas divide the variance by n − 1.
    ratios = [ONE, fmpq(loss.n_rows, loss.n_rows - 1)] if loss.n_rows > 1 else []
    for ratio in ratios:
        how = "" if ratio == 1 else " (with n − 1)"
        if raw:
            yield Fault(
                "standardized",
                f"The regularizer acts on standardized columns{how}: turn standardizing off.",
                partial(_change_regularizers, partial(_standardized, loss, ratio)),
                pairs=ratio == 1,
            )
        if not loss.has_rows or loss.data.matrix.is_sparse:
            continue
        remedy = "fit the columns as they are." if raw else "convert them to the units of X."
        for y in (
            ("", "centred", "standardized") if has_units_of_y(loss) and loss.intercept else [""]
        ):
            yield Fault(
                "standardized",
                f"The coefficients are those of standardized columns{how}"
                f"{y and f' and a {y} y'}: {remedy}",
                _change_loss(partial(_standardized_loss, loss, ratio, y)),
                pairs=True,
                centres_y=bool(y),
            )


def _in_data(problem: Problem) -> Iterator[Fault]:
    loss = problem.loss
    if loss.has_rows and loss.is_weighted:
        yield Fault(
            "weights_ignored",
            "The sample weights are ignored: multiply each row's loss by its weight.",
            _change_loss(lambda: loss.replace(sample_weight=None)),
        )
        yield Fault(
            "weights_squared",
            "The sample weights act squared: weight each row's loss, not its residual.",
            _change_loss(
                lambda: loss.replace(sample_weight=[rational(w) ** 2 for w in loss.sample_weight])
            ),
        )
    if (classes := loss.classes) is not None and len(classes) == 2:
        yield Fault(
            "labels_flipped",
            f"The classes are exchanged: make {classes[1]!r} class 1.",
            _change_loss(lambda: loss.replace(classes=classes[::-1])),
        )


def _in_constraints(problem: Problem) -> Iterator[Fault]:
    def instead(k: int, others: list[Constraint], p: Problem) -> Problem:
        return Problem(p.objective, [*p.constraints[:k], *others, *p.constraints[k + 1 :]])

    for k, constraint in enumerate(problem.constraints):
        formula = constraint.formula(problem.loss.names)
        # Without its only regularizer, the problem is that of `no_penalty`.
        if not isinstance(constraint, Budget) or len(problem.budgets) > 1 or problem.penalties:
            message = f"The constraint {formula} is ignored: impose it."
            yield Fault("constraint_ignored", message, partial(instead, k, []))
        if isinstance(constraint, Budget) and constraint.regularizer.kind == "l2":
            yield Fault(
                "budget_not_squared",
                f"The norm is bounded, where {formula} bounds its square: use the radius √C.",
                partial(instead, k, [constraint.regularizer <= constraint.exact_C**2]),
            )


def _convex_regularizers(problem: Problem) -> list[ConvexRegularizer]:
    terms: list[Penalty | Budget] = [
        *(p for p in problem.penalties if p.exact_lam),
        *problem.budgets,
    ]
    return [t.regularizer for t in terms if isinstance(t.regularizer, ConvexRegularizer)]


def _with(regularizer: Any, **changes: Any) -> Any:
    return type(regularizer)(**regularizer.arguments() | changes)


def _change_loss(make: Callable[[], Loss]) -> Callable[[Problem], Problem]:
    made = cache(make)  # Each λ that is tried with this fault shares the one copy of the data.
    return lambda problem: Problem(Objective(made(), problem.penalties), problem.constraints)


def _exchange(old: Any, new: Any, problem: Problem) -> Problem:
    return _change_regularizers(lambda r: new if r == old else r, problem, kinds=object)


def _change_regularizers(
    change: Callable[[Any], Any],
    problem: Problem,
    loss: Loss | None = None,
    carry: Callable[[Constraint], Constraint] = lambda constraint: constraint,
    kinds: type = ConvexRegularizer,
) -> Problem:
    def changed(regularizer: Any) -> Any:
        return change(regularizer) if isinstance(regularizer, kinds) else regularizer

    penalties = tuple(Penalty(p.exact_lam, changed(p.regularizer)) for p in problem.penalties)
    constraints = [
        Budget(changed(c.regularizer), c.exact_C) if isinstance(c, Budget) else carry(c)
        for c in problem.constraints
    ]
    return Problem(Objective(loss or problem.loss, penalties), constraints)


def _standardized(loss: Loss, ratio: fmpq, r: ConvexRegularizer) -> ConvexRegularizer:
    factor = ratio if r.kind == "l2" else rational(math.sqrt(nearest_float(ratio)))
    return _with(r, standardize=True, weights=[w * factor for w in r.given_weights(loss)])


def _standardized_loss(loss: Loss, ratio: fmpq, target: str) -> Loss:
    root, X, changes = math.sqrt(nearest_float(ratio)), loss.X, {}
    deviations, spreads = loss.standard_deviations * root, spreads_of_y(loss) * root
    if loss.intercept:
        X = X - np.average(X, axis=0, weights=loss.sample_weight)
    if target:
        changes["y"] = loss.y - np.average(loss.y, axis=0, weights=loss.sample_weight)
    if target == "standardized":
        changes["y"] /= np.where(spreads > 0, spreads, 1.0)
    return loss.replace(X=X / np.where(deviations > 0, deviations, 1.0), **changes)


def _on_unit_interval(loss: Loss) -> Loss:
    X, widths = loss.X, np.ptp(loss.X, axis=0)
    return loss.replace(X=np.where(widths > 0, (X - X.min(axis=0)) / (widths + (widths == 0)), X))


def with_ones(loss: Loss, first: bool) -> Loss:
    """The same loss with a column of ones for its intercept, which regularizers then reach."""
    X, ones, step = loss.arguments()["X"], np.ones((loss.n_rows, 1)), -1 if first else 1
    stack = sparse.hstack if sparse.issparse(X) else np.hstack
    name = "intercept"
    while name in loss.names:
        name += "_"
    names = (name, *loss.names) if first else (*loss.names, name)
    return loss.replace(X=stack([X, ones][::step]), intercept=False, names=names)


def _penalize_intercept(widened: Callable[[], Loss], problem: Problem) -> Problem:
    loss = problem.loss

    def carried(constraint: Constraint) -> Constraint:
        """By position, so that no limit for all columns reaches the new one."""
        if isinstance(constraint, Zero):
            return constraint
        assert isinstance(constraint, Bounds | Linear)
        pairs = constraint.pairs(loss.names)
        if isinstance(constraint, Linear):
            lower = [-math.inf if low is None else low for low, _ in pairs]
            upper = [math.inf if high is None else high for _, high in pairs]
            return Linear(
                [dict(enumerate(row)) for row in constraint.rows(loss.names)], lower, upper
            )
        return Bounds(
            *({j: p[k] for j, p in enumerate(pairs) if p[k] is not None} or None for k in (0, 1))
        )

    return _change_regularizers(
        lambda r: _with(r, weights=[*r.given_weights(loss), ONE]), problem, widened(), carried
    )
