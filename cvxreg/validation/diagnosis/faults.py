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

from ...arithmetic.rounding import ONE, ZERO, Floats, nearest_float, rational
from ...model.constraints import Bounds, Budget, Constraint, Linear, Zero
from ...model.losses.base import Loss
from ...model.losses.squared import SquaredLoss
from ...model.regularizers.base import ConvexRegularizer
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Penalty
from ...problem import Problem
from ..measure.accuracy import has_units_of_y, spreads_of_y
from .findings import Cause
from .stationarity import limits_of

Change = Callable[[Problem], Problem]

#: For a loss's parameter, the values that are taken for it by mistake.
_MISTAKEN: dict[str, list[Callable[[Any], Any]]] = {
    "quantile": [lambda q: 1 - q],
    "squared": [operator.not_],
    "threshold": [lambda M: M / 2, lambda M: 2 * M],
}


@dataclass(frozen=True, eq=False)
class Fault(Cause):
    apply: Change
    #: Whether libraries commit it together with a scaled λ.
    pairs: bool = False
    #: Whether only the coefficients show it. Its problem then has no intercept.
    ignores_intercept: bool = False


def faults_of(problem: Problem) -> list[Fault]:
    """The faults that could change this problem's answer. `strength` has those in λ."""
    groups = (_in_regularizer, _in_loss, _in_intercept, _in_scaling, _in_constraints)
    return [fault for group in groups for fault in group(problem)]


def added_penalties(problem: Problem) -> list[Fault]:
    """For each plain regularizer that the problem lacks, the fault that adds it with λ = 1."""
    end = len(problem.constraints)
    lacking = (r for r in (L2(), L1()) if r.kind not in {each.kind for each in _convex(problem)})
    return [Fault("penalty_added", "", partial(_instead, end, [], added=[1 * r])) for r in lacking]


def projection(problem: Problem, free: Floats) -> Fault:
    """`free` is the fit without constraints. The faulty problem seeks the nearest feasible θ."""
    verbs = {"zero": "truncated", "bounds": "clipped", "l2": "rescaled", "l0": "truncated"}
    kinds = (getattr(c, "regularizer", c).kind for c in problem.constraints)
    verb = " and ".join(dict.fromkeys(verbs.get(kind, "projected") for kind in kinds))
    message = f"The fit without the constraints is {verb} to meet them: impose them during the fit."
    eye, names = sparse.eye_array(problem.loss.n_columns), problem.loss.names
    nearest = Problem(SquaredLoss(eye, free.T, intercept=False, names=names), problem.constraints)
    return Fault("projected", message, lambda _: nearest, ignores_intercept=True)


def without_rows(loss: Loss, count: int) -> Fault:
    """Without so many of the first rows, or with a negative count of the last."""
    rows = f"{'first' if count > 0 else 'last'} {abs(count):,} of the rows"
    message = f"The fit leaves out the {rows}: look at the header, and at slices and batches."
    kept = np.arange(max(count, 0), loss.n_rows + min(count, 0))
    return Fault("rows_left_out", message, _loss(partial(loss.take, kept)))


def _in_regularizer(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex(problem)
    if problem.budgets or any(p.exact_lam for p in problem.penalties):
        sides = [c for c in problem.constraints if not isinstance(c, Budget)]
        message = "The regularizer has no effect: check that it reaches the objective's gradient."
        yield Fault("no_penalty", message, lambda p: p._replace(penalties=(), constraints=sides))
    for r in dict.fromkeys(r for r in problem.regularizers if r.is_convex):
        given = r.arguments()
        is_plain = given.keys() <= {"weights", "standardize"}
        # Beside each other, L1 and L2 are exchanged by two factors in λ.
        swapped = [(L1 if r.kind == "l2" else L2)(**given)] if is_plain and convex == [r] else []
        for other in swapped if is_plain else [L1(), L2()]:
            message = f"{other.formula()} is used in place of {r.formula()}: change it."
            yield Fault("other_regularizer", message, _exchange(r, other), pairs=is_plain)
        if "groups" in given:
            for code, weights, message in (
                ("penalty_weights_ignored", None, "Every group is penalized alike: weight them."),
                ("group_size_weights", "size", "Each group is weighted by the root of its size."),
            ):
                if str(weights) != str(given.get("weights")):
                    yield Fault(code, message, _exchange(r, _with(r, weights=weights)))
    if any(set(r.given_weights(loss)) != {ONE} for r in convex):
        message = "Every coefficient is penalized alike: apply the regularizer's weights."
        yield Fault("penalty_weights_ignored", message, _each(partial(_with, weights=None)))
    if convex == [L2()] and problem.penalties and loss.kind == "squared":
        # That penalizes (Σθⱼ)², and with a column of ones the intercept is in the sum.
        message = "λ is added to every entry of XᵀX, as by X.T @ X + lam: add λ times the identity."
        for ones in range(1 + (loss.intercept and loss.has_rows)):
            summed = L2(operator=np.ones((1, loss.n_columns + ones)))
            change = partial(_widened, loss) if ones else _each
            yield Fault("identity_missing", message, change(lambda _, summed=summed: summed))


def _in_loss(problem: Problem) -> Iterator[Fault]:
    loss = problem.loss
    for name, value in loss.parameters.items():
        for other in {each(value) for each in _MISTAKEN.get(name, [])} - {value}:
            shown = other if isinstance(other, bool) else f"{float(other):g}"
            message = f"The loss has {name}={shown}, where {name}={value} is asked for."
            yield Fault("other_loss", message, _loss_with(loss, **{name: other}), pairs=True)
    if loss.has_offset:
        message = "The offset is ignored: add it to each row's margin."
        yield Fault("offset_ignored", message, _loss_with(loss, offset=None))
    if loss.has_rows and loss.is_weighted:
        message = "The sample weights are ignored: multiply each row's loss by its weight."
        yield Fault("weights_ignored", message, _loss_with(loss, sample_weight=None))
        message = "The sample weights act squared: weight each row's loss, not its residual."
        yield Fault(
            "weights_squared", message, _loss_with(loss, sample_weight=loss.sample_weight**2)
        )
    if (classes := loss.classes) is not None and len(classes) == 2:
        message = f"The classes are exchanged: make {classes[1]!r} class 1."
        yield Fault("labels_flipped", message, _loss_with(loss, classes=classes[::-1]))


def _in_intercept(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex(problem)
    toggled = _loss_with(loss, intercept=not loss.intercept)
    if not loss.intercept:
        yield Fault("intercept_added", "An intercept is fitted, but the problem has none.", toggled)
        if convex and ZERO in loss.variances:
            message = "The constant column is left out of the regularizer: penalize it too."
            spared = _each(partial(_reweighted, loss, [int(v > 0) for v in loss.variances]))
            yield Fault("intercept_unpenalized", message, spared, pairs=True)
        return
    yield Fault("intercept_missing", "No intercept is fitted: fit a free one.", toggled)
    if loss.has_rows and has_units_of_y(loss):
        message = "y is centred, but the columns of X are not: centre both, or neither."
        centred = _loss(lambda: loss.replace(y=_centred(loss, loss.y), intercept=False))
        yield Fault("not_centred", message, centred, ignores_intercept=True)
    if loss.has_rows and problem.is_convex and any(not r.standardize for r in convex):
        message = "The intercept is penalized too: leave it out of the regularizer."
        change = _widened(loss, lambda r: _with(r, weights=[*r.given_weights(loss), ONE]))
        yield Fault("intercept_penalized", message, change, pairs=True)


def _in_scaling(problem: Problem) -> Iterator[Fault]:
    loss, convex = problem.loss, _convex(problem)
    raw = any(not r.standardize for r in convex)
    is_dense = loss.has_rows and not loss.data.matrix.is_sparse
    if convex and not raw:
        message = "The regularizer acts on the raw coefficients: standardize the columns for it."
        yield Fault("not_standardized", message, _each(partial(_with, standardize=False)), True)
    if is_dense:
        message = "The coefficients are those of columns scaled from 0 to 1: fit them as they are."
        yield Fault("standardized", message, _loss(partial(_on_unit_interval, loss)))
    if raw and {r.kind for r in convex} == {"l1"}:
        message = "Each λ is multiplied by its column's variance: threshold, then divide by xⱼᵀxⱼ."
        weighted = _each(partial(_reweighted, loss, loss.variances))
        yield Fault("penalty_weighted", message, weighted, pairs=True)
    # R's scale() and pandas divide the variance by n − 1.
    for ratio in [ONE, fmpq(loss.n_rows, loss.n_rows - 1)] if loss.n_rows > 1 else []:
        columns = "standardized columns" + " (with n − 1)" * (ratio != 1)
        if raw:
            message = f"The regularizer acts on {columns}: turn standardizing off."
            change = _each(partial(_standardized, loss, ratio))
            yield Fault("standardized", message, change, pairs=ratio == 1)
        remedy = "fit the columns as they are" if raw else "convert them to the units of X"
        targets = ["centred", "standardized"] * (has_units_of_y(loss) and loss.intercept)
        for y in ["", *targets] if is_dense else ():
            message = f"The coefficients are those of {columns}{y and f' and a {y} y'}: {remedy}."
            change = _loss(partial(_standardized_loss, loss, ratio, y))
            yield Fault("standardized", message, change, pairs=True, ignores_intercept=bool(y))


def _in_constraints(problem: Problem) -> Iterator[Fault]:
    for k, c in enumerate(problem.constraints):
        formula, instead = c.formula(problem.loss.names), partial(_instead, k)
        # Without its only regularizer, the problem is that of `no_penalty`.
        if not isinstance(c, Budget) or len(problem.budgets) > 1 or problem.penalties:
            message = f"The constraint {formula} is ignored: impose it."
            yield Fault("constraint_ignored", message, partial(instead, []))
        if isinstance(c, Budget) and c.is_convex and c.exact_C:
            message = f"The budget in {formula} is used as λ: search for the λ that just meets it."
            added = [c.exact_C * c.regularizer]
            yield Fault("budget_as_penalty", message, partial(instead, [], added=added))
        if isinstance(c, Budget) and c.regularizer.kind == "l2":
            message = f"The norm is bounded, where {formula} bounds its square: use the radius √C."
            squared = c.regularizer <= c.exact_C**2
            yield Fault("budget_not_squared", message, partial(instead, [squared]))


def _instead(k: int, others: list[Constraint], problem: Problem, added: Any = ()) -> Problem:
    """With others in place of constraint k, if there is one, and with any added penalties."""
    constraints = [*problem.constraints[:k], *others, *problem.constraints[k + 1 :]]
    return problem._replace(penalties=[*problem.penalties, *added], constraints=constraints)


def _convex(problem: Problem) -> list[ConvexRegularizer]:
    """The L1 and L2 regularizers that have an effect."""
    terms: list[Any] = [*(p for p in problem.penalties if p.exact_lam), *problem.budgets]
    return [t.regularizer for t in terms if isinstance(t.regularizer, ConvexRegularizer)]


def _with(regularizer: Any, **changes: Any) -> Any:
    return type(regularizer)(**regularizer.arguments() | changes)


def _reweighted(loss: Loss, factors: list[Any], r: ConvexRegularizer, **changes: Any) -> Any:
    return _with(r, weights=list(map(operator.mul, r.given_weights(loss), factors)), **changes)


def _loss(make: Callable[[], Loss]) -> Change:
    made = cache(make)  # Each λ that is tried with this fault shares the one copy of the data.
    return lambda problem: problem._replace(made())


def _loss_with(loss: Loss, **changes: Any) -> Change:
    return _loss(partial(loss.replace, **changes))


def _exchange(old: Any, new: Any) -> Change:
    return lambda problem: _changed(lambda r: new if r == old else r, problem, problem.loss, object)


def _each(change: Callable[..., Any]) -> Change:
    return lambda problem: _changed(change, problem, problem.loss, ConvexRegularizer)


def _widened(loss: Loss, change: Callable[..., Any]) -> Change:
    """Make the intercept a last column, and change each regularizer to reach it."""
    wide = cache(partial(with_ones, loss, first=False))
    return lambda problem: _changed(change, problem, wide(), ConvexRegularizer)


def _changed(change: Callable[..., Any], problem: Problem, loss: Loss, kinds: type) -> Problem:
    """On this loss, with each regularizer of these kinds changed."""

    def changed(regularizer: Any) -> Any:
        return change(regularizer) if isinstance(regularizer, kinds) else regularizer

    def carried(c: Constraint) -> Constraint:
        """No limit for all the columns may reach a new column of ones."""
        if isinstance(c, Budget):
            return Budget(changed(c.regularizer), c.exact_C)
        if loss is problem.loss or isinstance(c, Zero):
            return c
        A, lower, upper = limits_of(c, problem.loss.layout._replace(row_names=()))
        is_linear = isinstance(c, Linear)
        return Linear(A, lower, upper) if is_linear else Bounds([*lower, None], [*upper, None])

    penalties = (Penalty(p.exact_lam, changed(p.regularizer)) for p in problem.penalties)
    return problem._replace(loss, penalties, map(carried, problem.constraints))


def _standardized(loss: Loss, ratio: fmpq, r: ConvexRegularizer) -> ConvexRegularizer:
    factor = ratio if r.kind == "l2" else rational(math.sqrt(nearest_float(ratio)))
    return _reweighted(loss, [factor] * loss.n_columns, r, standardize=True)


def _standardized_loss(loss: Loss, ratio: fmpq, target: str) -> Loss:
    root = math.sqrt(nearest_float(ratio))
    deviations, spreads = loss.standard_deviations * root, spreads_of_y(loss) * root
    X = _centred(loss, loss.X) if loss.intercept else loss.X
    changes = {"y": _centred(loss, loss.y), "intercept": False} if target else {}
    if target == "standardized":
        changes["y"] /= np.where(spreads > 0, spreads, 1.0)
    return loss.replace(X=X / np.where(deviations > 0, deviations, 1.0), **changes)


def _centred(loss: Loss, values: Floats) -> Any:
    return values - np.average(values, axis=0, weights=loss.sample_weight)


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
