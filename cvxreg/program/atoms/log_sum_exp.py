"""log Σₖ exp(mₖ), read as m₀ + log(1 + Σₖ exp(mₖ − m₀)), whose second part is strictly convex.

In a block of rows with probabilities p, the curvature is diag(p) − ppᵀ, which is a variance. If no
row moves by more than t, no p changes by more than a factor e²ᵗ, and so neither does a variance.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
from flint import arb, arb_mat, fmpq
from scipy import sparse

from ...arithmetic.float_gram import float_gram
from ...arithmetic.read_only import cached_array, read_only
from ...arithmetic.real import Number
from ...arithmetic.rounding import ZERO, Floats, Integers
from ...arithmetic.vectors import Exact
from .. import formulas
from ..arguments import term_of
from ..atom import Recession
from ..combination import Combination, Outputs
from ..exponential import Exponential, SlopeForm, probability_forms
from ..function import Function
from ..rule import Context, Rule, groups_of
from ..smooth import Expansion


@dataclass(frozen=True, eq=False)
class LogSumExp(Exponential):
    """Σ w·log(1 + Σₖ exp(mₖ)), over runs of rows that share a number in `blocks`, and a weight."""

    blocks: Integers

    growth = 2

    @property
    def formula(self) -> formulas.Formula:
        return formulas.LogSumExp(int(np.count_nonzero(self.blocks == 0)))

    @cached_array
    def _starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.blocks, prepend=-1))

    @cached_property
    def _runs(self) -> tuple[slice, ...]:
        return tuple(
            itertools.starmap(slice, itertools.pairwise([*self._starts.tolist(), self.rows]))
        )

    def quick_rows(self, v: list[int], step: arb, bits: int) -> None:
        return None

    def at(self, rows: Any, weights: Any) -> tuple[arb, Any, Any]:
        odds = np.exp(rows)
        rests = np.add.reduceat(odds, self._starts) if self.rows else odds
        shares = 1 if weights is None else weights[self._starts]
        slopes = odds * np.repeat(shares / (1 + rests), np.diff(self._starts, append=self.rows))
        return arb((np.log1p(rests) * shares).sum()), slopes, slopes

    def coupled(self, expansion: Expansion, slopes: Any) -> Expansion:
        """Less bbᵀ for each block, where b = Σₖ √w·pₖ·Sₖ. By Cauchy–Schwarz, bⱼ² ≤ Σₖ w·pₖ·Sₖⱼ²."""
        factors = []
        for run in self._runs:
            root = (expansion.curvature * self.data.exact_weights[run.start]).rsqrt()
            factors += [slope * root for slope in slopes[run]]

        summing = self._summing(np.array([float(factor) for factor in factors]))
        scaled = self.matrix.scaled

        def in_floats(places: Any) -> Floats:
            return expansion.float_gram(places) - float_gram(summing @ scaled, None, places)

        def times(move: Floats) -> Floats:
            means = summing @ (scaled @ np.append(move, 0.0))
            return expansion.float_times(move) - (means @ summing @ scaled)[:-1]

        def in_balls() -> arb_mat:
            entries, common = self.matrix.integers
            sums = [
                (arb_mat([factors[run]]) * arb_mat(entries[run, :-1].tolist())).entries()
                for run in self._runs
            ]
            means = arb_mat(len(sums), self.size, [x for row in sums for x in row]) / common
            return expansion.ball_gram() - means.transpose() * means

        # One product for diag(c), one for each of the two b, and one for bbᵀ.
        return replace(
            expansion,
            float_gram=in_floats,
            float_times=times,
            ball_gram=in_balls,
            products=4,
            row_curvatures=None,
        )

    def _summing(self, factors: Floats) -> Any:
        """The matrix that adds up the rows of each block, times these factors."""
        ends = np.append(self._starts, self.rows)
        return sparse.csr_array((factors, np.arange(self.rows), ends), (len(ends) - 1, self.rows))

    def slope_forms(self, rows: list[Number]) -> list[SlopeForm]:
        return [form for run in self._runs for form in probability_forms(rows[run])]

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        (rates, denominator), weights = self.rates(direction), self.data.exact_weights
        slope = sum((weights[run.start] * max(0, *rates[run]) for run in self._runs), ZERO)
        return Recession(slope * self.factor / denominator, any(rates))

    def on_rows(self, kept: Any) -> Self:
        return replace(super().on_rows(kept), blocks=self.blocks[kept])

    def _float_blocks(self, rows: Floats) -> Floats:
        """Each block's value, repeated for its rows."""
        values = np.logaddexp(0, np.logaddexp.reduceat(rows, self._starts))
        return np.repeat(values, np.diff(self._starts, append=self.rows))

    def float_value(self, u: Floats) -> float:
        return float(
            (self.float_weights * self._float_blocks(self.float_rows(u)))[self._starts].sum()
        )

    def float_row_slopes(self, u: Floats) -> Floats:
        rows = self.float_rows(u)
        return self.float_weights * np.exp(rows - self._float_blocks(rows))

    def float_hessian(self, u: Floats) -> Floats:
        slopes, scaled = self.float_row_slopes(u), self.matrix.scaled
        means = self._summing(slopes / np.sqrt(self.float_weights)) @ scaled
        hessian = float_gram(scaled, slopes) - float_gram(means, None)
        return hessian[:-1, :-1]

    def float_row_curvature(self, u: Floats) -> Any:
        """(I − qqᵀ/(1 + √p₀))·diag(√w·q) in each block, where q = √p and p₀ = 1 − Σp."""
        rows = self.float_rows(u)
        values = self._float_blocks(rows)
        q = np.exp((rows - values) / 2)
        roots = np.sqrt(self.float_weights) * q
        coupling = self._summing(q / (1 + np.exp(-values / 2))).T @ self._summing(q * roots)
        return sparse.diags_array(roots) - coupling

    def leaders(self, rows: Floats) -> Any:
        leaders = np.full(self.rows, -1)
        for run in self._runs:
            if rows[run].max() > 0:
                leaders[run] = run.start + rows[run].argmax()
        return leaders

    def expression(self, rows: Any) -> Any:
        lengths, value = np.diff(self._starts, append=self.rows), 0
        for length in np.unique(lengths).tolist():
            starts = self._starts[lengths == length]
            table = cp.vstack([np.zeros(len(starts)), *(rows[starts + k] for k in range(length))])
            value += self.float_weights[starts] @ cp.log_sum_exp(table, axis=0)
        return value


def _read(node: Any, reader: Context) -> Combination:
    argument, groups = reader.affine(node), groups_of(node)
    length = groups.shape[1] - 1

    def weighted(places: Integers, weights: Exact) -> Function:
        chosen, blocks = groups[places], np.repeat(np.arange(len(places)), length)
        rows = argument.take(chosen[:, 1:].ravel()) - argument.take(chosen[blocks, 0])
        return term_of(LogSumExp, rows, weights[blocks], read_only(blocks))

    first = argument.take(groups[:, 0])
    return first + Combination.of(Outputs(weighted), node.size) if length else first


RULES: dict[type, Rule] = {cp.log_sum_exp: _read}
