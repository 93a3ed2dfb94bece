"""The logistic loss: the weighted mean of log(1 + exp(mᵢ)) − yᵢ·mᵢ, with mᵢ = xᵢᵀθ + b."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat
from scipy.special import expit, log_expit

from ...arithmetic.float_bounds import split_balls
from ...arithmetic.matrix import null_space
from ...arithmetic.real import Number, is_plain_zero, terms_of, total
from ...arithmetic.rounding import (
    ONE,
    Floats,
    ball_power_of_two,
    exponent,
    in_units,
    rational,
)
from ...errors import InputError
from ..data import Data, float_gram
from ..formulation import Variables
from ..inputs import one_per_row, raw_array
from .base import Loss
from .smooth import Expansion, Smooth


class LogisticLoss(Loss):
    """The weighted mean negative log-likelihood of P(class 1) = 1 / (1 + exp(−xᵀθ − b)).

    y has any two labels, and the greater is class 1. `classes` gives both, class 0 first, where
    y may lack one or the order should differ.
    """

    kind = "logistic"
    classes: tuple[Any, Any]

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        names: Sequence[str] | None = None,
        classes: Sequence[Any] | None = None,
    ) -> None:
        if classes is not None and raw_array(classes, "classes").shape != (2,):
            raise InputError("classes must be two labels, class 0 first")
        if classes is not None and classes[0] == classes[1]:
            raise InputError(f"classes has {classes[0]!r} twice; it must be two different labels")
        self._stated_classes = None if classes is None else tuple(classes)
        super().__init__(X, y, intercept=intercept, sample_weight=sample_weight, names=names)

    def expression(self, variables: Variables) -> cp.Expression:
        margin = self.X @ variables.coef + variables.intercept
        weights = self.sample_weight if self.is_weighted else np.ones(self.n_rows)
        # log(1 + eᵐ) − y·m = log(1 + exp((1 − 2y)·m)) for y in {0, 1}.
        return (weights / weights.sum()) @ cp.logistic(cp.multiply(1 - 2 * self.y, margin))

    def formula(self) -> str:
        margin = "xᵢᵀθ + b" if self.intercept else "xᵢᵀθ"
        mean = "weighted mean" if self.is_weighted else "mean"
        return f"{mean} of log(1 + exp({margin})) − yᵢ({margin})"

    def _target(self, y: Any) -> Any:
        labels = one_per_row(raw_array(y, "y"), "y", self.n_rows).tolist()
        try:
            found = set(labels)
            for label in found:
                if _is_missing(label):
                    row = next(i for i, other in enumerate(labels) if other is label)
                    raise InputError(f"y[{row}] is {label}; it must be one of two labels")
            ordered = sorted(found)
        except TypeError:
            raise InputError("y mixes labels that cannot be compared, such as 1 and 'a'") from None
        if len(ordered) > 2:
            shown = ", ".join(map(repr, ordered[:4])) + (", ..." if len(ordered) > 4 else "")
            raise InputError(f"y has {len(ordered)} labels ({shown}); the logistic loss takes two")
        self.classes = classes = self._stated_classes or _both_classes(ordered)
        for label in found - set(classes):
            raise InputError(f"y[{labels.index(label)}] is {label!r}, which is not in classes")
        return np.array([label == classes[1] for label in labels], dtype=float)

    def arguments(self) -> dict[str, Any]:
        labels = np.array(self.classes, dtype=object)[self.y.astype(int)]
        classes = None if self.classes[0] == self.classes[1] else self.classes
        return super().arguments() | {"y": labels, "classes": classes}

    def _smooth(self, columns: Sequence[int]) -> Smooth:
        return LogLikelihood(self.data, columns)


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # pandas' NA has no truth value.
        return True


def _both_classes(labels: list[Any]) -> tuple[Any, Any]:
    """Where y has one label: 0 and −1 are class 0, and anything else is class 1."""
    if len(labels) == 2:
        return labels[0], labels[1]
    (label,) = labels
    if label in (0, -1, 1):
        return type(label)(min(label, 0)), type(label)(1)
    return label, label


class LogLikelihood(Smooth):
    """hᵢ(m) = log(1 + exp(−sᵢ·m)), where sᵢ is +1 for class 1 and −1 for class 0."""

    bend = 1  # h″ = p(1 − p) and h‴ = h″·(1 − 2p).
    sides: Floats

    def __init__(self, data: Data, columns: Sequence[int]) -> None:
        super().__init__(columns, data.matrix.shape[0])
        self.data = data
        self.all_exponents = data.matrix.exponents[:-1]
        self.factor = 1 / data.scaled_total_weight
        self.sides = np.where(self.matrix.scaled[:, -1] > 0, 1.0, -1.0)
        weights = data.float_weights
        self._weights = np.ones(self.rows) if weights is None else weights

    def without(self, rows: Sequence[int]) -> Smooth | None:
        kept = np.setdiff1d(np.arange(self.rows), rows)
        if not len(kept):
            return None
        rest = LogLikelihood(self.data.rows(kept), self.columns)
        rest.factor = self.factor
        return rest

    def _float_margins(self, u: Floats) -> Floats:
        return self.sides * (self.matrix.scaled @ np.append(u, 0.0))

    def float_value(self, u: Floats) -> float:
        return float(-(self._weights @ log_expit(self._float_margins(u))))

    def float_row_slopes(self, u: Floats) -> Floats:
        return -self._weights * self.sides * expit(-self._float_margins(u))

    def float_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        margins, scaled = self._float_margins(u), self.matrix.scaled
        wrong = self._weights * expit(-margins)
        hessian = float_gram(scaled, wrong * expit(margins))
        return -((self.sides * wrong) @ scaled)[:-1], hessian[:-1, :-1]

    @cached_property
    def _exact_weights(self) -> list[fmpq]:
        weights = self.data.weights
        if weights is None:
            return [ONE] * self.rows
        integers, denominator = weights.integers
        return [fmpq(entry, denominator) for entry in integers[:, 0]]

    def _expand_at(self, integers: list[int], shift: int) -> Expansion:
        products, denominator = self.matrix.times([*integers, 0])
        step = ball_power_of_two(shift)
        unit, one = step / denominator, arb(1)
        positive = (self.sides > 0).tolist()
        value, wrong, bends = arb(0), [], []
        for margin, is_positive, weight in zip(
            products, positive, self._exact_weights, strict=True
        ):
            # With e = exp(−s·m): h = log(1 + e), h′ = −s·e/(1 + e), h″ = e/(1 + e)².
            odds = (unit * (-margin if is_positive else margin)).exp()
            loss, whole = odds.log1p(), one + odds
            if weight is not ONE:
                loss, odds = loss * weight, odds * weight
            value += loss
            wrong.append(odds / whole)
            bends.append(wrong[-1] / whole)
        del products

        bits = 32 + max(-shift, 64)
        sizes, size_unit, error = _to_integers(wrong, bits)
        sizes = [-m if s else m for m, s in zip(sizes, positive, strict=True)]
        sums, denominator = self.matrix.transposed_times(sizes)

        whole = sum(bends, arb(0))
        curvature = ball_power_of_two(exponent(whole))
        # The floats below stand for these balls, so they must be narrow. Otherwise claim nothing.
        narrow = min(ball.rel_accuracy_bits() for ball in bends) >= 53 and whole.is_finite()
        inverse = 1 / curvature
        weights_now = np.array([float(ball * inverse) for ball in bends])
        if not narrow:
            weights_now[:] = np.nan
        scaled = self.matrix.scaled

        def ball_gram() -> arb_mat:
            factors, factor_unit, slack = _to_integers(bends, bits)
            entries, common = self.matrix.integers
            plain = fmpz_mat(self.rows, self.size, entries[:, :-1].ravel().tolist())
            weighted = entries[:, :-1].T * np.array(factors, dtype=object)
            exact = fmpz_mat(self.size, self.rows, weighted.ravel().tolist()) * plain
            noise = arb_mat(self.size, self.size, [slack] * self.size**2)
            return (arb_mat(exact) * (factor_unit / common**2) + noise) * inverse

        def row_slopes() -> tuple[Floats, Floats]:
            middle, radius = split_balls([ball * inverse for ball in wrong])
            return -self.sides * middle, radius

        return Expansion(
            self,
            centre=[arb(m) * step for m in integers],
            value=value,
            gradient=[size_unit * entry / denominator + error for entry in sums[:-1]],
            curvature=curvature,
            float_diagonal=np.einsum("i,ij,ij->j", weights_now, scaled, scaled)[:-1],
            float_gram=lambda: float_gram(scaled, weights_now)[:-1, :-1],
            ball_gram=ball_gram,
            row_slopes=row_slopes,
        )

    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """Zeros that follow from σ(−m) = 1 − σ(m).

        Rows whose margins agree up to sign share the unknown π = σ(m) − ½, and a margin of zero
        has π = 0. So ∇L = Aᵀπ + constant, and A·d = 0 makes ∇L·d a known rational.
        """
        used = [j for j, z in enumerate(point) if not is_plain_zero(z)]
        entries = self.matrix.entries()[:, :-1]
        constant = np.zeros(self.size, dtype=object)
        groups: dict[Any, Any] = {}
        for row, side, weight in zip(entries, self.sides, self._exact_weights, strict=True):
            weighted = row * (weight * self.factor)
            constant -= weighted * (rational(side) / 2)
            margin = total(point[j] * row[j] for j in used)
            if not is_plain_zero(margin):
                key, direction = _up_to_sign(margin)
                groups[key] = groups.get(key, 0) + weighted * direction
        matrix = fmpq_mat(len(groups), self.size, [x for row in groups.values() for x in row])
        return [
            total((gradient[j] - constant[j]) * entry for j, entry in d.items())
            for d in null_space(matrix.transpose() * matrix if len(groups) > self.size else matrix)
        ]


def _to_integers(balls: list[arb], bits: int) -> tuple[list[int], arb, arb]:
    """Integers m, a unit, and a ball that holds any Σ ±(ballᵢ − mᵢ·unit)·aᵢ, |aᵢ| ≤ 1."""
    whole = sum(balls, arb(0))  # The radius of a sum is at least the sum of the radii.
    if not whole.is_finite():
        return [0] * len(balls), arb(1), arb("nan")
    shift = exponent(whole) - bits  # They are positive, so none exceeds their sum.
    integers, unit = in_units(balls, shift), ball_power_of_two(shift)
    return integers, unit, arb(0, (whole.rad() + unit * len(balls)).abs_upper())


def _up_to_sign(margin: Number) -> tuple[Any, int]:
    """A key that m and −m share, and the sign that tells them apart."""
    terms = sorted(
        (tuple(atom.serial for atom in monomial), int(factor.p), int(factor.q))
        for monomial, factor in terms_of(margin).items()
    )
    direction = 1 if terms[0][1] > 0 else -1
    return tuple((atoms, p * direction, q) for atoms, p, q in terms), direction
