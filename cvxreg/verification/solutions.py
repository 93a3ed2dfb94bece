"""Prove a saved solution again from its data."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..arithmetic.real import Number, Undecided, sign
from ..arithmetic.rounding import ZERO, rational
from ..display import counted, listing, printable, quoted_list
from ..errors import InfeasibleError, InputError, NoMinimizerError, NotCertifiedError
from ..inputs.dask_data import is_dask, is_dask_table, loaded_together
from ..model.losses.base import Loss
from ..model.summary import Summary
from ..model.terms import Objective
from ..problem import Problem
from ..saving import document
from ..saving.description import Description
from ..saving.files import File
from ..saving.fingerprint import fingerprint
from ..saving.matching import positions
from ..solution import Solution
from ..solving.problems import solve_exactly
from ..solving.unrounded_answer import Answer
from .agreement import changed_columns, disagreements
from .verdict import Verification

_LONGEST_TERM = 1000


class Saved(NamedTuple):
    """What a file claims, and whether its checksum holds."""

    solution: Solution
    intact: bool


def read_unchecked(file: File) -> Saved:
    """`Solution.load`, but for an edited file too, so that `verify` can say what is wrong in it."""
    arguments, intact = document.read(file)
    return Saved(Solution(**arguments), intact)


def verify_solution(
    saved: Saved, X: Any, y: Any, sample_weight: Any, offset: Any, time_limit: float | None
) -> Verification:
    claimed, intact = saved
    edited = () if intact else ("the file was changed after it was saved: its checksum is wrong",)
    fitted = claimed.description

    is_whole = isinstance(X, Loss | Summary)
    if is_whole and any(each is not None for each in (y, sample_weight, offset)):
        raise InputError("verify takes either X and y, or a loss or a Summary alone")
    if not is_whole and not claimed._names_its_columns:
        if y is None:
            raise InputError("verify takes either X and y, or a loss or a Summary alone")
        if fitted.has_offset and offset is None:
            raise InputError("offset is missing: the fit had one")
    lacks_rows = isinstance(X, Summary) or (isinstance(X, Loss) and not X.has_rows)
    if fitted.has_rows:
        given = {"X": X, "y": y, "sample_weight": sample_weight}
        if lacks_rows or any(is_dask(each) and not is_dask_table(each) for each in given.values()):
            raise InputError(
                "the saved hash is of the rows, so verify needs them in memory; for Dask arrays, "
                "pass their frame's columns, or call .compute()"
            )
        X, y, sample_weight, offset = loaded_together(**given, offset=offset)
    try:
        loss = _rebuilt(claimed, X, y, sample_weight, offset)
        change = _change_in_data(fitted, loss)
    except InputError as error:
        change = str(error)  # The data that were fitted raised none.
    if change is not None:
        return Verification(False, (*edited, f"the data differ: {change}"))
    try:
        problem = Problem(Objective(loss, fitted.penalties), fitted.constraints)
    except InputError as error:
        return Verification(True, (*edited, f"the saved problem does not fit its columns: {error}"))
    failures = *edited, *_unproved(claimed, problem, time_limit), *disagreements(claimed, problem)
    return Verification(True, failures, _statement(problem))


def _statement(problem: Problem) -> str:
    """The formula, then the terms, since it leaves out their weights and groups, then the data."""
    loss, brief = problem.loss, reprlib.Repr()
    brief.maxother = _LONGEST_TERM
    facts = {
        "terms": listing(list(map(brief.repr, (problem.objective, *problem.constraints))), most=20),
        "columns": quoted_list(loss.names, 30),
        "classes": listing(list(map(repr, loss.classes or ())), most=30),
        "targets": quoted_list(() if loss.classes else loss.layout.row_names, 30),
        "data hash": fingerprint(loss),
    }
    lines = (f"{name:<12}{printable(text)}" for name, text in facts.items() if text)
    return "\n".join([problem.formula(), *lines])


def _rebuilt(claimed: Solution, X: Any, y: Any, sample_weight: Any, offset: Any) -> Loss:
    """The loss that was fitted, on these data."""
    fitted = claimed.description
    if isinstance(X, Loss):
        own = X.kind, tuple(X.parameters.items()), X.layout
        if (own, X.classes, X.has_rows) == (
            (fitted.loss, fitted.parameters, fitted.layout),
            fitted.classes,
            fitted.has_rows,
        ):
            return X
        given, spots = X.arguments(), positions(X.names, fitted.names)
        X = given["X"][:, spots] if spots and X.has_rows else given["X"]
        y, sample_weight, offset = map(given.get, ("y", "sample_weight", "offset"))
    elif is_dask_table(X) and X.ndim == 2:
        spots = positions(tuple(map(str, X.columns)), fitted.names)
        X = X if spots is None else X.iloc[:, spots]
    elif not (isinstance(X, Summary) or is_dask(X)):
        given = claimed._lined_up(X, y=y, sample_weight=sample_weight, offset=offset)[0]
        X, y, sample_weight, offset = map(given.get, ("X", "y", "sample_weight", "offset"))
    if not (fitted.has_rows or isinstance(X, Summary)):
        X, y, sample_weight = Summary(X, y, sample_weight=sample_weight), None, None
    return fitted.loss_on(X, y, sample_weight, offset)


def _change_in_data(fitted: Description, loss: Loss) -> str | None:
    if loss.n_rows != fitted.n_rows:
        return f"they have {counted(loss.n_rows, 'row')}, not {fitted.n_rows:,}"
    if loss.is_weighted != fitted.weighted:
        return f"the fit had {'' if fitted.weighted else 'no '}sample weights"
    if loss.has_offset != fitted.has_offset:
        return f"the fit had {'an' if fitted.has_offset else 'no'} offset"
    if loss.layout.n_rows != fitted.layout.n_rows:
        return f"they have {counted(loss.layout.n_rows, 'target')}, not {fitted.layout.n_rows}"
    if loss.classes != fitted.classes:
        return f"their labels are {loss.classes}, not {fitted.classes}"
    if fingerprint(loss) != fitted.data_hash:
        where = f" in {names}" if (names := changed_columns(fitted, loss)) else ""
        return f"their hash is not the saved one, so a value or the order has changed{where}"
    return None


def _unproved(claimed: Solution, problem: Problem, time_limit: float | None) -> list[str]:
    fitted = claimed.description
    try:
        near = fitted.layout.join(claimed.coef, claimed.intercept)
        exact = solve_exactly(problem, near=near, time_limit=time_limit)
    except (InfeasibleError, NoMinimizerError) as error:
        return [f"the saved problem has no solution: {error}"]
    except NotCertifiedError as error:
        return [f"the proof did not finish: {error}"]
    return list(_differences(claimed, exact))


def _differences(claimed: Solution, exact: Answer) -> Iterator[str]:
    """A saved "bounded", or a `unique` of None, claims less, and holds if more is proved now."""
    proved = exact.solution
    is_exact = claimed.status == "exact"
    if is_exact and proved.status != "exact":
        yield f"the status is saved as exact, but only a bound is proved: {proved.reason}"
    if claimed.unique is not None and claimed.unique != proved.unique:
        yield f"unique is saved as {claimed.unique}, but the proof gives {proved.unique}"

    # Where the problem has no intercept, a saved one must be zero.
    layout = claimed.description.layout
    whole = layout._replace(
        names=tuple(f"the coefficient of {x!r}" for x in layout.names), has_intercept=True
    )
    point = zip(
        whole.labels,
        whole.join(claimed.coef, claimed.intercept),
        whole.join(proved.coef, proved.intercept),
        [*exact.point[: layout.size], *[ZERO] * (whole.size - layout.size)],
        strict=True,
    )
    for label, saved, nearest, true in point:
        if is_exact and saved != nearest:
            yield f"{label} is saved as {saved!r}, but the proof gives {nearest!r}"
        elif not _is_within(true, saved, claimed.error_bound, proved if saved == nearest else None):
            yield f"{label} is further than the saved error_bound from the true value"

    scalars = [
        ("the objective", claimed.objective, proved.objective),
        ("lam", claimed.lam, proved.lam),
    ]
    # Several budgets may share a force in more than one way, so only a lone one's is a claim.
    budgets = [k for k, each in enumerate(exact.problem.constraints) if each.kind == "budget"]
    scalars += [
        (f"multipliers[{k}]", claimed.multipliers[k], proved.multipliers[k])
        for k in budgets
        if len(exact.budgets) < 2
    ]
    for label, saved_value, value in scalars:
        if not _agree(saved_value, value, is_exact):
            yield f"{label} is saved as {saved_value!r}, but the proof gives {value!r}"


def _is_within(true: Number, saved: float, bound: float, same: Solution | None) -> bool:
    """Whether |true − saved| ≤ bound. `same` is the new solution, if it has this very float."""
    if bound == math.inf or (same is not None and same.error_bound <= bound):
        return True
    if bound < 0:
        return False
    error, room = true - rational(saved), rational(bound)
    try:
        return sign(error - room) <= 0 <= sign(error + room)
    except Undecided:
        return False


def _agree(saved: Any, proved: float | None, is_exact: bool) -> bool:
    if not isinstance(saved, float) or proved is None:
        return saved is proved
    # Where the rounding was not decided, either neighbour may have been saved.
    return saved == proved or (not is_exact and math.nextafter(saved, proved) == proved)
