"""What a wrong λ looks like: the factors that have a known cause, and the words for them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.losses.base import Loss
from ...model.terms import Penalty
from ..accuracy import has_units_of_y, spreads_of_y

#: Who reads its own parameter as our λ times a factor, by the loss and the regularizer.
_LIBRARIES = {
    ("squared", "l1", "2n"): "scikit-learn's Lasso, glmnet, skglm and celer",
    ("squared", "group", "2n"): "the GroupLasso of skglm and celer",
    ("squared", "l2", "n"): "glum, statsmodels and scikit-learn's ElasticNet",
    ("squared", "l2", "n/sd(y)"): "glmnet's ridge",
    ("huber", "l1", "2n"): "skglm",
    ("quantile", "l1", "n"): "scikit-learn's QuantileRegressor",
    ("logistic", "l2", "1/2"): "glmnet and glum",
    ("binomial", "l2", "1/2"): "glmnet and glum",
    ("multinomial", "l2", "1/2"): "glmnet",
    ("poisson", "l2", "1/2"): "scikit-learn's PoissonRegressor, glmnet and glum",
    ("gamma", "l2", "1/2"): "scikit-learn's GammaRegressor and glum",
    ("tweedie", "l2", "1/2"): "scikit-learn's TweedieRegressor and glum",
}


class Factor(NamedTuple):
    value: float
    #: As a formula; or empty, for a number that has no known cause.
    name: str = ""
    #: Completes "as when".
    cause: str = ""
    #: Whether it is tried even where the answer does not point to it.
    is_usual: bool = False


def known_factors(loss: Loss, penalty: Penalty) -> list[Factor]:
    """The simplest first, where two are equal."""
    found: dict[str, Factor] = {}
    for factor in _factors(loss, penalty):
        if 0 < factor.value < math.inf:
            found.setdefault(f"{factor.value:.12g}", factor)
    return [factor for key, factor in found.items() if key != "1"]


def _factors(loss: Loss, penalty: Penalty) -> Iterator[Factor]:
    yield Factor(2.0, "2", "the loss has a factor ½", True)
    yield Factor(0.5, "1/2", "the penalty has a factor ½", True)
    counts = {"n": float(loss.n_rows), "W": float(loss.total_weight)}
    for n, count in counts.items():
        where = f" ({n} is the {'number of rows' if n == 'n' else 'sum of the weights'})"
        divided, times = (
            f"the loss is divided by {{}}{where}",
            f"the loss is multiplied by {n}{where}",
        )
        yield Factor(count, n, divided.format(n), True)
        yield Factor(2 * count, f"2{n}", divided.format(f"2{n}"), True)
        yield Factor(1 / count, f"1/{n}", times, True)
        yield Factor(0.5 / count, f"1/(2{n})", f"{times}, and λ halved", True)
        yield Factor(count / 2, f"{n}/2", f"{divided.format(n)}, and λ halved")
    rows, lam = counts["n"], float(penalty.exact_lam)
    if has_units_of_y(loss) and (spread := float(spreads_of_y(loss)[0])):
        yield Factor(rows / spread, "n/sd(y)", "the loss is divided by n and y is standardized")
    lengths = "the columns have length 1 in place of variance 1"
    yield Factor(math.sqrt(rows), "√n", f"the loss is divided by √n, or {lengths}")
    yield Factor(1 / math.sqrt(rows), "1/√n", "the penalty is divided by √n")
    if lam:
        yield Factor(lam, "λ", "λ is squared, say by stacking λI under X in place of √λ·I")
        yield Factor(lam**-0.5, "1/√λ", "the square root of λ is taken once too often")
        yield Factor(1 / lam, "1/λ", "λ is left at 1")
        yield Factor(1 / lam / lam, "1/λ²", "λ is passed for its inverse")
        if loss.classes is not None:
            own = _at_unit_C(loss, penalty)
            name = "1/(2nλ²)" if own < 1 / counts["W"] else "1/(nλ²)"
            yield Factor(own / lam / lam, name, "λ is passed as scikit-learn's C")


def _at_unit_C(loss: Loss, penalty: Penalty) -> float:
    """Our λ for scikit-learn's C=1."""
    return (0.5 if penalty.regularizer.kind == "l2" else 1.0) / float(loss.total_weight)


def default_strengths(loss: Loss, penalty: Penalty) -> list[Factor]:
    """The λ that a library's default gives to a penalty that nobody asked for."""
    kind, total = penalty.regularizer.kind, float(loss.total_weight)
    if loss.classes is not None:
        return [Factor(_at_unit_C(loss, penalty), "", "scikit-learn's default, C=1")]
    value = {
        ("squared", "l2"): 1.0,
        ("squared", "l1"): 2 * total,
        ("quantile", "l1"): total,
        **{(name, "l2"): 0.5 for name in ("poisson", "gamma", "tweedie")},
    }.get((loss.kind, kind))
    return [] if value is None else [Factor(value, "", "scikit-learn's default, alpha=1")]


def title(penalty: Penalty) -> str:
    return type(penalty.regularizer).__name__


def scaled_message(
    loss: Loss,
    penalties: Sequence[Penalty],
    factors: Sequence[Factor],
    span: tuple[float, float] | None,
) -> str:
    """`factors` has one for each penalty."""
    if len({factor.value for factor in factors}) > 1:
        (first, one), *others = zip(map(title, penalties), factors, strict=True)
        parts = [f"The {first} λ acts as {one.value:.6g} times its value"]
        parts += [f"the {name} λ as {factor.value:.6g} times" for name, factor in others]
        values = {p.regularizer.kind: f.value for p, f in zip(penalties, factors, strict=True)}
        is_halved = math.isclose(2 * values.get("l2", -1), values.get("l1", 0), rel_tol=1e-6)
        cause = ", as when only the L2 term has a factor ½" if is_halved else ""
        remedy = "divide each λ by its factor" if all(values.values()) else "apply each penalty"
        return f"{' and '.join(parts)}{cause}: {remedy}."
    value, name, cause, _ = factors[0]
    remedy = f"divide λ by {value:.6g}" if value > 1 else f"multiply λ by {1 / value:.6g}"
    if not name:
        if span is None:
            return f"λ acts as {value:.6g} times its value: {remedy}."
        return f"λ acts as {_between(span)} times its value, all of which give this answer."
    who = _LIBRARIES.get((loss.kind, penalties[0].regularizer.kind, name.replace("W", "n")))
    libraries = f", as in {who}" if who else ""
    size = (
        f"{value:.6g} times its value, a factor of {name}"
        if "λ" in name
        else f"{name} times its value"
    )
    return f"λ acts as {size}, as when {cause}{libraries}: {remedy}."


def added_message(penalty: Penalty, strength: Factor, span: tuple[float, float] | None) -> str:
    lam = f"λ = {strength.value:.6g}" if span is None else f"λ of {_between(span)}"
    inverse = 1 / strength.value
    if span is None and inverse > 1.5 and math.isclose(inverse, round(inverse), rel_tol=1e-12):
        lam = f"λ = 1/{inverse:.0f} = {strength.value:.6g}"
    cause = f", which is {strength.cause}" if strength.cause else ""
    return f"An {title(penalty)} penalty is added, with {lam}{cause}: turn it off."


def _between(span: tuple[float, float]) -> str:
    low, high = span
    return f"{low:.4g} or more" if math.isinf(high) else f"{low:.4g} to {high:.4g}"
