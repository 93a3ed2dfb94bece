"""log(1 + Σₖ exp(mₖ)), over each run of `length` rows. The rows of a run share one weight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arithmetic.balls import Array, Scalar, as_balls, dot
from ...arithmetic.rounding import ZERO
from .base import Formula, Minorant, Neighbourhood, Refuted


@dataclass(frozen=True)
class LogSumExp(Formula):
    length: int

    name = "log_sum_exp"

    @property
    def text(self) -> str:
        return f"Σ log(1 + Σ exp(m) over each run of {self.length})"

    def require_convex(self, weights: Array) -> None:
        if self.length < 1 or len(weights) % self.length:
            raise Refuted("the rows of log_sum_exp do not make whole runs")
        if (weights.reshape(-1, self.length) != weights[:: self.length, None]).any():
            raise Refuted("the rows of a run of log_sum_exp differ in weight")

    def probabilities(self, m: Array) -> tuple[Array, Array]:
        """For each row: its share p of its run's sum, and the share p₀ that the 1 has."""
        odds = np.exp(m)
        rest = np.repeat(1 / (1 + odds.reshape(-1, self.length).sum(axis=1)), self.length)
        return odds * rest, rest

    def value(self, m: Array, w: Array) -> Scalar:
        sums = np.exp(as_balls(m)).reshape(-1, self.length).sum(axis=1)
        return dot(w[:: self.length], np.log1p(sums))

    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        """Taylor's theorem. By Cauchy–Schwarz, the Hessian diag(p) − ppᵀ is above p₀·diag(p)."""
        gradient = near.rows.transposed_times(w * self.probabilities(as_balls(near.centre))[0])
        shares, rest = self.probabilities(near.values)
        return Minorant(ZERO, gradient, near.rows.gram(w * shares * rest))
