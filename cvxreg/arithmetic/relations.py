"""Deduce exact identities from polynomials that are known to be zero."""

from collections.abc import Iterable

from .elimination import reduced_rows
from .real import (
    FIRST_BITS,
    Monomial,
    Number,
    Real,
    Source,
    Symbol,
    enclose,
    from_terms,
    substituted,
    terms_of,
    total,
)
from .rounding import ONE


class Relations:
    """Rules for rewriting the symbols of one source, which never change a number's value.

    Each rule is a rational combination of the given zeros, found by exact elimination. It defines
    a symbol, or a product, by simpler terms. The rules are sound but need not be complete.
    """

    def __init__(self, source: Source, zeros: Iterable[Number]) -> None:
        self._source = source
        self._symbols: dict[Symbol, Number] = {}
        self._products: dict[Monomial, Number] = {}
        pending = [zero for zero in zeros if isinstance(zero, Real)]
        rounds = 3  # Of division, whose zeros need not be new.
        while pending:
            # Linear zeros go first, alone: products would only widen their elimination.
            linear = [zero for zero in pending if max(map(len, zero.terms)) == 1]
            waiting = [zero for zero in pending if max(map(len, zero.terms)) > 1] if linear else []
            rules = self._eliminate(linear or pending)
            symbols = {m[0]: value for m, value in rules.items() if len(m) == 1}
            self._products = {m: value for m, value in rules.items() if len(m) > 1}
            if not symbols and not waiting:
                waiting = [
                    q for rule in self._products.items() if (q := _quotient(*rule)) is not None
                ]
                waiting = [q for q in waiting if isinstance(self.rewrite(q), Real)]
                rounds -= 1
            if not symbols and not (waiting and rounds >= 0):
                break
            self._symbols = {a: substituted(v, symbols) for a, v in self._symbols.items()} | symbols
            # With these symbols defined, a product may turn linear and define more.
            rest = [
                substituted(from_terms({m: ONE}) - value, symbols)
                for m, value in self._products.items()
            ]
            rest += [substituted(zero, symbols) for zero in waiting]
            pending, self._products = [zero for zero in rest if isinstance(zero, Real)], {}

    def rewrite(self, number: Real) -> Number:
        terms = terms_of(substituted(number, self._symbols))
        return total(
            self._products[m] * factor if m in self._products else from_terms({m: factor})
            for m, factor in terms.items()
        )

    def _is_own(self, monomial: Monomial) -> bool:
        return any(symbol.source is self._source for symbol in monomial)

    def _eliminate(self, zeros: list[Real]) -> dict[Monomial, Number]:
        """Solve for the most complicated terms: our own products, then our own symbols."""
        monomials = sorted(
            {monomial for zero in zeros for monomial in zero.terms},
            key=lambda m: (self._is_own(m), len(m), [symbol.serial for symbol in m]),
            reverse=True,
        )
        position = {monomial: j for j, monomial in enumerate(monomials)}
        rows = [{position[m]: factor for m, factor in zero.terms.items()} for zero in zeros]
        return {
            monomials[pivot]: from_terms({monomials[j]: -entry for j, entry in row.items()})
            for pivot, row in reduced_rows(rows, len(monomials)).items()
            if self._is_own(monomials[pivot])
        }


def _quotient(product: Monomial, value: Number) -> Real | None:
    """product − value, over a symbol that is in all its terms and is not zero, if it is linear."""
    terms = terms_of(from_terms({product: ONE}) - value)
    for symbol in product if max(map(len, terms)) == 2 else ():
        is_common = all(symbol in m for m in terms)
        if is_common and not enclose(Real({(symbol,): ONE}), FIRST_BITS).contains(0):
            return Real({m[1:] if m[0] is symbol else m[:1]: f for m, f in terms.items()})
    return None
