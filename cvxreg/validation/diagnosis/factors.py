"""What a wrong λ looks like: the factors that have a known cause, and the words for them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.losses.base import Loss
from ...model.terms import Penalty
from ..measure.accuracy import has_units_of_y, spreads_of_y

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
    #: In words, the range that it stands for, if all of that gives the one answer.
    span: str = ""

    @classmethod
    def between(cls, low: float, high: float) -> Factor:
        if math.isinf(high):
            return cls(2 * low, span=f"{low:.4g} or more")
        return cls((low + high) / 2, span=f"{low:.4g} to {high:.4g}" * (high > 1.001 * low))


Factors = tuple[Factor, ...]


def known_factors(loss: Loss, penalty: Penalty) -> list[Factor]:
    """The most usual come first."""
    found: dict[str, Factor] = {}
    for factor in _factors(loss, penalty):
        if 0 < factor.value < math.inf:
            found.setdefault(f"{factor.value:.12g}", factor)
    return [factor for key, factor in found.items() if key != "1"]


def _factors(loss: Loss, penalty: Penalty) -> Iterator[Factor]:
    yield Factor(2.0, "2", "the loss has a factor ½")
    yield Factor(0.5, "1/2", "the penalty has a factor ½")
    counts = {"n": float(loss.n_rows), "W": float(loss.total_weight)}
    for n, count in counts.items():
        where = f" ({n} is the {'number of rows' if n == 'n' else 'sum of the weights'})"
        divided, times = (f"the loss is {how} by {n}{where}" for how in ("divided", "multiplied"))
        yield Factor(count, n, divided)
        yield Factor(2 * count, f"2{n}", f"the loss is divided by 2{n}{where}")
        yield Factor(1 / count, f"1/{n}", times)
        yield Factor(0.5 / count, f"1/(2{n})", f"{times}, and λ halved")
        yield Factor(count / 2, f"{n}/2", f"{divided}, and λ halved")
    rows, lam = counts["n"], float(penalty.exact_lam)
    if has_units_of_y(loss) and (spread := float(spreads_of_y(loss)[0])):
        yield Factor(rows / spread, "n/sd(y)", "the loss is divided by n and y is standardized")
    lengths = "the columns have length 1 in place of variance 1"
    yield Factor(math.sqrt(rows), "√n", f"the loss is divided by √n, or {lengths}")
    yield Factor(1 / math.sqrt(rows), "1/√n", "the penalty is divided by √n")
    yield Factor(lam, "λ", "λ is squared, say by stacking λI under X in place of √λ·I")
    if lam:
        yield Factor(lam**-0.5, "1/√λ", "the square root of λ is taken once too often")
        yield Factor(1 / lam, "1/λ", "λ is left at 1")
        yield Factor(1 / lam / lam, "1/λ²", "λ is passed for its inverse")
    if lam and loss.classes is not None:
        name = "1/(2nλ²)" if penalty.regularizer.kind == "l2" else "1/(nλ²)"
        yield Factor(_at_unit_C(loss, penalty) / lam / lam, name, "λ is passed as scikit-learn's C")


def reversed_ratios(penalties: Sequence[Penalty]) -> Iterator[Factors]:
    """Of an elastic net that takes 1 − l1_ratio for l1_ratio, with and without ½ in its L2 term."""
    kinds = [penalty.regularizer.kind for penalty in penalties]
    for half in (1, 2 if kinds[0] == "l1" else 0.5) if sorted(kinds) == ["l1", "l2"] else ():
        ratio = half * float(penalties[1].exact_lam / penalties[0].exact_lam)
        yield Factor(ratio), Factor(1 / ratio)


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


def scaled_message(loss: Loss, penalties: Sequence[Penalty], factors: Factors) -> str:
    """`factors` has one for all the penalties, or one for each."""
    if len(factors) > 1:
        pairs = [(p.regularizer, f.value) for p, f in zip(penalties, factors, strict=True)]
        first, *others = (f"{type(r).__name__} λ acts as {value:.6g} times" for r, value in pairs)
        l1, l2 = ({r.kind: value for r, value in pairs}.get(k, math.nan) for k in ("l1", "l2"))
        cause = ", as when only the L2 term has a factor ½" * math.isclose(l1, 2 * l2, rel_tol=1e-6)
        # That exchanges the shares ρ and 1 − ρ, so each factor is the other's inverse.
        if math.isclose(l1 * l2, 1, rel_tol=1e-3):
            cause = ", as when l1_ratio is taken for 1 − l1_ratio"
        remedy = "divide each λ by its factor" if min(factors).value else "apply each penalty"
        rest = "".join(f" and the {each.replace(' acts', '')}" for each in others)
        return f"The {first} its value{rest}{cause}: {remedy}."
    value, name, cause, span = factors[0]
    if span:
        return f"λ acts as {span} times its value, all of which give this answer."
    remedy = f"divide λ by {value:.6g}" if value > 1 else f"multiply λ by {1 / value:.6g}"
    who = _LIBRARIES.get((loss.kind, penalties[0].regularizer.kind, name.replace("W", "n")))
    size = name if name and "λ" not in name else f"{value:.6g}"
    looks = f", a factor of {name}" * ("λ" in name) + f", as when {cause}" * bool(cause)
    return f"λ acts as {size} times its value{looks}{f', as in {who}' if who else ''}: {remedy}."


def added_message(penalty: Penalty, strength: Factor) -> str:
    lam = f"λ of {strength.span}" if strength.span else f"λ = {strength.value:.6g}"
    inverse = 1 / strength.value
    if inverse > 1.5 and math.isclose(inverse, round(inverse), rel_tol=1e-12):
        lam = f"λ = 1/{inverse:.0f} = {strength.value:.6g}"
    lam += f", which is {strength.cause}" if strength.cause else ""
    return f"An {type(penalty.regularizer).__name__} penalty is added, with {lam}: turn it off."
