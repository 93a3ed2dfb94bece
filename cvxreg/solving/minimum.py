"""A form's proved minimizer, as exact numbers. Asking one for more bits takes the search further."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import arb, fmpq

from ..arithmetic.balls import Field
from ..arithmetic.lazy_list import LazyList
from ..arithmetic.real import FIRST_BITS, Number, Undecided, defined
from ..program.form import COST, Block
from ..proof.check import Proof
from ..proof.placement import Placement
from ..search.extremes import Found, find_extreme
from ..search.placer import LEVELS
from ..search.proofs import Search
from ..search.systems import Lost


@dataclass
class NoAnswer(Exception):
    """It is proved that the form is infeasible, or has no minimizer."""

    proof: Proof


class Minimum:
    """Raises `NoAnswer`, or `Lost` if nothing is proved. `proof` only ever gets sharper."""

    def __init__(self, search: Search) -> None:
        self._search, self.form = search, search.form
        if not search.proof(lambda _: True).has_answer:
            raise NoAnswer(self.proof)
        self._extremes: dict[tuple[int, bool], tuple[int, Found]] = {}

    @property
    def proof(self) -> Proof:
        assert self._search.last is not None
        return self._search.last

    def sharpened(self, is_enough: Callable[[Proof], bool], most_bits: int = LEVELS[-1]) -> Proof:
        return self._search.proof(is_enough, most_bits=most_bits)

    def _with_bits(self, bits: int) -> Proof:
        if bits <= FIRST_BITS:
            return self.proof
        return self.sharpened(
            lambda proof: all(_has_bits(x, bits + 20) for x in (proof.optimum, proof.last))
        )

    def _exactly(self, effort: int, value: Callable[[Proof], Any]) -> Any:
        """The point of a quadratic program is rational, although it may be long."""
        form = self.form
        is_quadratic = all(
            block.formula.degree and block.formula.length == 1 or block.formula.hessian
            for block in form.blocks
        )
        most = (0, LEVELS[2], LEVELS[-1 if form.size <= 100 else 4] if is_quadratic else 0)[effort]
        return value(self.sharpened(lambda proof: value(proof) is not None, most))

    def _sum(self, blocks: Sequence[Block], where: Callable[[Proof], Any]) -> Number:
        return defined(
            lambda bits: where(self._with_bits(bits)).value(blocks),
            lambda effort: self._exactly(effort, lambda proof: where(proof).exact_value(blocks)),
        )

    @cached_property
    def value(self) -> Number:
        return self._sum(self.form.rows_of({COST: COST}), lambda proof: proof.optimum)

    def measure(self, blocks: Sequence[Block]) -> Number:
        """Their sum at the answer."""
        return self._sum(blocks, lambda proof: proof.last)

    @cached_property
    def point(self) -> Sequence[Number]:
        return LazyList(self.form.size, self._entry)

    def _entry(self, j: int) -> Number:
        def exact(proof: Any) -> fmpq | None:
            return proof.last.exact_entry(j)

        def ball(bits: int) -> arb:
            return Field.BALLS.of(self._with_bits(bits).last.enclosure()[j : j + 1])[0]  # type: ignore[union-attr]

        known = exact(self.proof) if self.proof.last.is_known[j] else None
        return (
            defined(ball, lambda effort: self._exactly(effort, exact)) if known is None else known
        )

    def multiplier(self, owner: int, is_greatest: bool = False) -> Number | None:
        """The least or the greatest of a constraint's optimal multipliers. None is ∞."""

        def scalar(bits: int) -> Any:
            if (only := self._with_bits(bits).only_multiplier(owner)) is not None:
                return only
            return self._extreme(owner, is_greatest, bits).value

        def exact(effort: int) -> fmpq | None:
            self._exactly(effort, lambda proof: True if proof.optimum.is_exact else None)  # type: ignore[union-attr]
            return value if isinstance(value := scalar(0), fmpq) else None

        first = scalar(0)
        return (
            first
            if first is None or isinstance(first, fmpq)
            else defined(lambda bits: arb(scalar(bits)), exact)
        )

    def _extreme(self, owner: int, is_greatest: bool, bits: int) -> Found:
        key, bits = (owner, is_greatest), max(bits, FIRST_BITS) + 12
        known_bits, known = self._extremes.get(key, (0, None))
        is_stale = (
            known is not None
            and self.proof.optimum.is_exact
            and known_bits > 0
            and not isinstance(known.value, fmpq)
            and key not in vars(self).setdefault("_retried", set())
        )  # type: ignore[union-attr]
        if (
            known is None
            or is_stale
            or (known_bits < bits <= 1400 and isinstance(known.value, arb))
        ):
            if self.form.size <= 40:
                self._exactly(1, lambda proof: True if proof.optimum.is_exact else None)  # type: ignore[union-attr]
            proof = self._with_bits(bits + 40)
            if proof.optimum.is_exact:  # type: ignore[union-attr]
                vars(self).setdefault("_retried", set()).add(key)
            try:
                self._extremes[key] = bits, find_extreme(proof, owner, is_greatest, bits)
            except Lost:
                if known is None:
                    raise Undecided from None
                self._extremes[key] = 10**6, known
        return self._extremes[key][1]

    def extreme(self, owner: int) -> Found | None:
        """That of the least multiplier, if one was needed."""
        return self._extremes.get((owner, False), (0, None))[1]


def _has_bits(found: Placement | None, bits: int) -> bool:
    return found is not None and bool(found.is_exact or found.stage.bits - 64 >= bits)
