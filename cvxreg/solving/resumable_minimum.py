"""A form's proved minimizer, as exact numbers. Asking one for more bits resumes the search."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import arb, fmpq

from ..arithmetic.balls import Field
from ..arithmetic.real import FIRST_BITS, Number, Undecided, defined
from ..program.form import Block
from ..proof.check import Proof
from ..proof.placement import Placement
from ..search.extremes import Found, find_extreme
from ..search.fractions import is_quadratic
from ..search.placer import LEVELS
from ..search.proofs import Search
from ..search.systems import Lost
from ..search.troubles import SMALL
from .lazy_list import LazyList

#: An extreme multiplier is sought to no more bits than this.
_MOST_BITS = 1400


@dataclass
class NoAnswer(Exception):
    """It is proved that the form is infeasible, or has no minimizer."""

    proof: Proof


class _Known(NamedTuple):
    found: Found
    bits: float
    #: Whether the minimizer was known exactly when this was found.
    was_exact: bool


class Minimum:
    """Raises `NoAnswer`, or `Lost` if nothing is proved. `proof` only ever gets sharper.

    Its numbers refer to it, so it keeps none of them: a cycle would keep the data in memory.
    """

    def __init__(self, search: Search) -> None:
        self._search, self.form = search, search.form
        self.proof = search.proof(lambda _: True)
        if not self.proof.has_answer:
            raise NoAnswer(self.proof)
        self._extremes: dict[tuple[int, bool], _Known] = {}

    @property
    def optimum(self) -> Placement:
        assert self.proof.optimum is not None
        return self.proof.optimum

    @property
    def last(self) -> Placement:
        assert self.proof.last is not None
        return self.proof.last

    def sharpen(self, is_enough: Callable[[], bool], most_bits: int = LEVELS[-1]) -> None:
        def take(proof: Proof) -> bool:
            self.proof = proof
            return is_enough()

        self.proof = self._search.proof(take, most_bits)

    def _gain(self, bits: int) -> None:
        def has_bits(found: Placement) -> bool:
            return found.is_exact or found.stage.bits - 64 >= bits + 20

        if bits > FIRST_BITS:
            self.sharpen(lambda: has_bits(self.optimum) and has_bits(self.last))

    def _most_bits(self, effort: int) -> int:
        if effort < 2:
            return LEVELS[2] * effort
        return LEVELS[-1 if self.form.size <= 100 else 4] * is_quadratic(self.form)

    def _number(self, ball: Callable[[], Any], exact: Callable[[], Any]) -> Number:
        """From two ways to read it off the present proof. The second gives None if it cannot."""

        def with_bits(bits: int) -> arb:
            self._gain(bits)
            return ball()

        def with_effort(effort: int) -> Any:
            self.sharpen(lambda: exact() is not None, self._most_bits(effort))
            return exact()

        return defined(with_bits, with_effort)

    @property
    def value(self) -> Number:
        cost = self.optimum.form.cost  # It has no run at the edge of its domain.
        return self._number(
            lambda: self.optimum.value(cost), lambda: self.optimum.exact_value(cost)
        )

    def measure(self, blocks: Sequence[Block]) -> Number:
        """Their sum at the answer."""
        return self._number(lambda: self.last.value(blocks), lambda: self.last.exact_value(blocks))

    @property
    def point(self) -> Sequence[Number]:
        return LazyList(self.form.size, self._entry)

    def _entry(self, j: int) -> Number:
        if self.last.is_known[j] and (known := self.last.exact_entry(j)) is not None:
            return known
        return self._number(
            lambda: Field.BALLS.of(self.last.enclosure()[j : j + 1])[0],
            lambda: self.last.exact_entry(j),
        )

    def multiplier(self, owner: int, is_greatest: bool = False) -> Number | None:
        """The least or the greatest of a constraint's optimal multipliers. None is ∞."""

        def plain() -> Any:
            return self.proof.plain_multiplier(owner, not is_greatest)

        def scalar(bits: int) -> Any:
            self._gain(bits)
            if (only := plain()) is None and self.form.size <= SMALL:
                most_bits = max(map(self._most_bits, (1, 2)))
                self.sharpen(lambda: self.optimum.is_exact, most_bits)
                only = plain()
            if only is not None:
                return only
            return self._extreme(owner, is_greatest, max(bits, FIRST_BITS) + 12).value

        def exact(effort: int) -> fmpq | None:
            self.sharpen(lambda: self.optimum.is_exact, self._most_bits(effort))
            return value if isinstance(value := scalar(0), fmpq) else None

        if (first := scalar(0)) is None or isinstance(first, fmpq):
            return first
        return defined(lambda bits: arb(scalar(bits)), exact)

    def _extreme(self, owner: int, is_greatest: bool, bits: int) -> Found:
        """It is sought again if it is a ball, and more bits or an exact minimizer may help."""
        known = self._extremes.get((owner, is_greatest))
        if known is not None:
            may_improve = known.bits < bits <= _MOST_BITS or self.optimum.is_exact > known.was_exact
            if not (may_improve and isinstance(known.found.value, arb)):
                return known.found
        self._gain(bits + 40)
        try:
            found, reached = find_extreme(self.proof, owner, is_greatest, bits), float(bits)
        except Lost:
            if known is None:
                raise Undecided from None
            found, reached = known.found, math.inf
        self._extremes[owner, is_greatest] = _Known(found, reached, self.optimum.is_exact)
        return found

    def extreme(self, owner: int) -> Found | None:
        """That of the least multiplier, if one was needed."""
        known = self._extremes.get((owner, False))
        return None if known is None else known.found
