"""The cases beyond the basic suite. A name keeps its problem for ever."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from . import designs
from .case import Case
from .designs import Sample, Source

#: A tier, a label, the data and the settings.
Entry = tuple[str, str, Sample, dict[str, Any]]

_ARGUMENTS: dict[str, Any] = {
    "huber": {"threshold": 1.5},
    "quantile": {"quantile": 0.3},
    "tweedie": {"power": 1.5},
}
#: An L1 and an L2 λ that suit about 50 rows.
_LAMS = {
    "squared": (16.0, 5.0),
    "targets": (16.0, 5.0),
    "huber": (24.0, 5.0),
    "quantile": (4.0, 1.0),
    "poisson": (0.1, 0.1),
    "gamma": (0.03, 0.05),
    "tweedie": (0.06, 0.05),
    "binomial": (0.03, 0.02),
    "logistic": (0.02, 0.03),
    "multinomial": (0.02, 0.03),
    "hinge": (0.04, 0.03),
    "squared-hinge": (0.04, 0.03),
}
_GROUPS = ((0, 1), (2, 4), (3,), (5, 6, 7), (8, 9))


def _of_any_loss(loss: str) -> Iterator[Entry]:
    sample, (l1, l2) = designs.plain(loss, 60), _LAMS[loss]
    yield "ordinary", "unpenalized", sample, {}
    yield "ordinary", "l1", sample, {"l1": l1}
    yield "ordinary", "l2", sample, {"l2": l2}
    yield "ordinary", "l2-no-intercept", sample, {"l2": l2, "intercept": False}
    weighted = designs.weighted(loss, [1, 3, 0.5, 2, 0.25])
    yield "ordinary", "net-weighted", weighted, {"l1": l1, "l2": l2}
    yield "hard", "l1-wide", designs.plain(loss, 24, 40), {"l1": 2 * l1}
    yield "hard", "l2-badly-scaled", designs.rescaled(loss, [8, -6, 0, 4, -4, 2]), {"l2": l2 / 64}
    yield "degenerate", "l1-twin-columns", designs.with_column(loss, [1.0]), {"l1": l1}


def _offsets(loss: str) -> Iterator[Entry]:
    offset, (l1, l2) = Source(f"offset {loss}").uniform(60) - 0.25, _LAMS[loss]
    yield "ordinary", "net-offset", designs.plain(loss, 60), {"l1": l1, "l2": l2, "offset": offset}


def _groups(loss: str) -> Iterator[Entry]:
    sample, lam = designs.plain(loss, 60, 10), 2.5 * _LAMS[loss][0]
    if loss in ("targets", "multinomial"):
        yield "ordinary", "group-columns", sample, {"group": lam, "groups": tuple(zip(range(10)))}
        return
    yield "ordinary", "group", sample, {"group": lam, "groups": _GROUPS}
    yield "ordinary", "group-budget", sample, {"group_budget": 0.5, "groups": _GROUPS}
    wide = {"group": lam, "groups": tuple(tuple(range(j, j + 4)) for j in range(0, 40, 4))}
    yield "hard", "group-wide", designs.plain(loss, 24, 40), wide


def _shapes(loss: str) -> Iterator[Entry]:
    sample, (l1, l2) = designs.plain(loss, 60, 10), _LAMS[loss]
    first, second = (np.diff(np.eye(10), order, axis=0) for order in (1, 2))
    yield "ordinary", "l1-differences", sample, {"l1": l1, "operator": first}
    yield "ordinary", "l2-second-differences", sample, {"l2": l2, "operator": second}
    yield "ordinary", "l2-center", sample, {"l2": l2, "center": np.resize([0.5, -1, 0.25], 10)}
    yield "ordinary", "l2-rising", sample, {"l2": l2, "A": 0.0 - first[1:6], "b": np.zeros(5)}


def _forms(loss: str) -> Iterator[Entry]:
    l1, l2 = _LAMS[loss]
    X, y, _ = designs.mostly_zero(loss, 120, 30)
    thin = Sample(sparse.csc_matrix(X), y)
    dense: Any = designs.plain(loss, 60)
    short = Sample(dense.X.astype(np.float32), dense.y.astype(np.float32))
    for form, sample in (("sparse", thin), ("float32", short)):
        yield "ordinary", f"l1-{form}", sample, {"l1": l1, "form": form}
        yield "ordinary", f"l2-{form}", sample, {"l2": l2, "form": form}
    tall, rows = designs.plain(loss, 4000, 40), 16 if loss == "squared" else 1 / 4
    yield "ordinary", "l1-large", tall, {"l1": l1 * rows, "form": "large"}
    yield "ordinary", "l2-large", tall, {"l2": l2 * rows, "form": "large"}
    yield "hard", "l1-large-wide", designs.plain(loss, 100, 1000), {"l1": 4 * l1, "form": "large"}


def _without_counts() -> Iterator[Entry]:
    """Only the penalty keeps the last level's coefficient finite."""
    X, y, _ = designs.with_dummies("poisson")
    yield "degenerate", "l2-empty-level", Sample(X, np.where(X[:, -1] == 1, 0.0, y)), {"l2": 1e-3}


@cache
def wider_cases() -> tuple[Case, ...]:
    common = ("squared", "logistic", "poisson")
    plans: list[tuple[Any, list[str]]] = [
        (_of_any_loss, [loss for loss in _LAMS if loss not in common[:2]])
    ]
    plans += [(_offsets, [*common, "gamma"]), (_groups, [*common, "targets", "multinomial"])]
    plans += [(_shapes, [*common]), (_forms, [*common])]
    entries = [(loss, *entry) for make, losses in plans for loss in losses for entry in make(loss)]
    entries += [("poisson", *entry) for entry in _without_counts()]
    return tuple(
        Case(
            f"{loss}-{label}",
            tier,
            "squared" if loss == "targets" else loss,
            *sample,
            **settings | _ARGUMENTS.get(loss, {}),
        )
        for loss, tier, label, sample, settings in entries
    )
