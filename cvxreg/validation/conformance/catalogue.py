"""The basic cases, and a choice among all. A name keeps its problem for ever."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from ...display import did_you_mean
from ...errors import InputError
from . import designs
from .case import BASIC, FEATURES, TIERS, Case
from .designs import Sample
from .wider import wider_cases

Entry = tuple[str, Sample, dict[str, Any]]


def _share(loss: str, sample: Sample, share: float) -> float:
    """This share of the largest L1 λ, to two digits."""
    return float(f"{share * designs.largest_lam(loss, sample):.2g}")


def _three(loss: str, label: str, sample: Sample, share: float, l2: float) -> Iterator[Entry]:
    l1 = _share(loss, sample, share)
    yield f"l2-{label}", sample, {"l2": l2}
    yield f"l1-{label}", sample, {"l1": l1}
    yield f"net-{label}", sample, {"l1": l1, "l2": l2}


def _ordinary(loss: str) -> Iterator[Entry]:
    # An L1 λ is below the largest over 2n. Otherwise n·λ and 2n·λ would both give all zeros.
    sample, l2 = designs.plain(loss), 5.0 if loss == "squared" else 0.03
    l1 = _share(loss, sample, 0.01)
    yield "unpenalized", sample, {}
    yield from _three(loss, "small", sample, 0.01, l2)
    yield from _three(loss, "tall", designs.plain(loss, 120, 10), 0.003, l2)
    yield from _three(loss, "weighted", designs.weighted(loss, [1, 3, 0.5, 2, 0.25]), 0.006, l2)
    yield from _three(loss, "correlated", designs.correlated(loss, 1.0), 0.008, l2)
    yield "l2-no-intercept", sample, {"l2": l2, "intercept": False}
    yield "l1-no-intercept", sample, {"l1": l1, "intercept": False}
    yield "l1-non-negative", sample, {"l1": l1, "lower": 0.0}
    yield "l2-box", sample, {"l2": l2, "lower": -0.5, "upper": 0.5}
    yield "l2-budget", sample, {"l2_budget": 0.5}
    yield "l1-budget", sample, {"l1_budget": 3.75 if loss == "squared" else 1.5}


def _hard(loss: str) -> Iterator[Entry]:
    is_squared = loss == "squared"
    small = 0.01 if is_squared else 1e-4
    yield from _three(loss, "wide", designs.plain(loss, 24, 60), 0.05, 100 * small)
    yield from _three(loss, "collinear", designs.correlated(loss, 1 / 32), 0.001, small)
    scaled = designs.rescaled(loss, [12, -10, 0, 6, -6, 3])
    yield "unpenalized-badly-scaled", scaled, {}
    yield from _three(loss, "badly-scaled", scaled, 1e-6, small)
    shifted = designs.shifted(loss, 2000.0)
    yield "l1-far-from-zero", shifted, {"l1": _share(loss, shifted, 0.02)}
    yield "l2-far-from-zero", shifted, {"l2": 100 * small}
    curve = designs.polynomial(loss, 10 if is_squared else 6, -1.0, 1.0)
    yield "unpenalized-polynomial", curve, {}
    yield from _three(loss, "polynomial", curve, 0.001, small / 10)
    uneven = designs.weighted(loss, [1, 1024, 1 / 1024, 32, 1 / 32])
    yield "l2-uneven-weights", uneven, {"l2": 100 * small}
    if is_squared:
        yield "unpenalized-polynomial-0-1", designs.polynomial(loss, 8, 0.0, 1.0), {}
        yield "l2-polynomial-0-10", designs.polynomial(loss, 6, 0.0, 10.0), {"l2": 0.1}
        yield "l2-budget-polynomial", curve, {"l2_budget": 50.0}
        tiny = designs.rescaled(loss, [-20], -20)
        yield "l1-tiny-units", tiny, {"l1": _share(loss, tiny, 0.02)}
        yield "l0-budget", designs.correlated(loss, 0.5), {"l0_budget": 3}
    else:
        split = designs.nearly_separable()
        yield "unpenalized-nearly-separable", split, {}
        yield from _three(loss, "nearly-separable", split, 1e-4, 1e-6)
        yield "l2-separable", designs.plain(loss, noise=0.0), {"l2": 1e-6}


def _degenerate(loss: str) -> Iterator[Entry]:
    sample, l2 = designs.plain(loss, 32), 5.0 if loss == "squared" else 0.03
    largest = designs.largest_lam(loss, sample)  # Exact, since 32 is a power of two.
    yield "l1-first-knot", sample, {"l1": largest}
    yield "l1-below-first-knot", sample, {"l1": largest * (1 - 1 / 4096)}
    yield "l1-all-zero", sample, {"l1": 2 * largest}
    twins = designs.with_column(loss, [1.0])
    yield "unpenalized-twin-columns", twins, {}
    yield from _three(loss, "twin-columns", twins, 0.03, l2)
    dummies, constant = designs.with_dummies(loss), designs.with_column(loss, [0.0], 3.0)
    yield "unpenalized-all-dummies", dummies, {}
    yield "l1-constant-column", constant, {"l1": _share(loss, constant, 0.03)}
    yield "l2-zero-column", designs.with_column(loss, [0.0]), {"l2": l2}
    yield "l2-zero-weights", designs.weighted(loss, [1, 0, 2, 0, 0.5]), {"l2": l2}
    yield "l2-slack-budget", designs.plain(loss), {"l2_budget": 1e6}
    if loss == "squared":
        yield "l1-on-a-knot", designs.orthogonal(), {"l1": 36.0}
        yield "l1-zero-budget", sample, {"l1_budget": 0.0}
        yield "unpenalized-wide", designs.plain(loss, 8, 14), {}
        yield "unpenalized-exact-fit", designs.plain(loss, noise=0.0), {}


@cache
def _basic_cases() -> tuple[Case, ...]:
    return tuple(
        Case(f"{loss}-{label}", tier, loss, *sample, **settings)
        for tier, entries in zip(TIERS, (_ordinary, _hard, _degenerate), strict=True)
        for loss in ("squared", "logistic")
        for label, sample, settings in entries(loss)
    )


def suite(
    *, tiers: Iterable[str] | None = None, supports: Iterable[str] | None = None
) -> tuple[Case, ...]:
    """List cases of the conformance suite.

    Parameters
    ----------
    tiers : list of str, optional
        Any of "ordinary", "hard" and "degenerate". By default it is all three.
    supports : list of str or "all", optional
        The features that a solver has, such as "squared" and "l1". A case is listed if it needs no
        other. By default they are the basic features, which docs/suite.md lists.

    Returns
    -------
    tuple of Case

    Examples
    --------
    >>> import cvxreg as cr
    >>> cases = cr.validation.suite(tiers=["ordinary"], supports=["squared", "l1"])
    >>> {case.loss for case in cases}
    {'squared'}
    """
    able = features(BASIC if supports is None else supports)
    is_basic = able <= set(BASIC)
    return select(_basic_cases() + (() if is_basic else wider_cases()), tiers, able)


def select(
    cases: Iterable[Case], tiers: Iterable[str] | None, able: set[str] | None
) -> tuple[Case, ...]:
    wanted = _among(tiers, TIERS, "tier")
    return tuple(c for c in cases if c.tier in wanted and (able is None or c.needs <= able))


def features(supports: Iterable[str]) -> set[str]:
    names = _among(supports, (*FEATURES, "all"), "feature")
    return set(FEATURES) if "all" in names else names


def _among(given: Iterable[str] | None, known: tuple[str, ...], noun: str) -> set[str]:
    names = known if given is None else [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; there are {', '.join(known)}"
            raise InputError(f"there is no {noun} {name!r}{hint}")
    return set(names)
