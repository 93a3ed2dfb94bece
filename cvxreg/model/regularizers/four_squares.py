"""Every positive rational is a sum of four rational squares."""

import itertools
import math
from functools import lru_cache

from flint import fmpq, fmpz

#: An odd factor, which makes a small number large enough to have many primes below it.
_ODD = 2**16 + 1


@lru_cache(1 << 14)
def four_squares(number: fmpq) -> tuple[fmpq, ...]:
    """Four rationals of like size whose squares add up to `number`; or its rational root.

    This is Rabin and Shallit's method: take away two squares, until what is left is a prime of the
    form 4k + 1. By Fermat's theorem that is a sum of two more.
    """
    whole, unit = int(number.p * number.q), fmpq(1, number.q)
    if math.isqrt(whole) ** 2 == whole:
        return (math.isqrt(whole) * unit,)
    while whole % 4 == 0:
        whole, unit = whole // 4, unit * 2
    whole, unit = whole * _ODD**2, unit / _ODD
    start = math.isqrt(whole // 4)
    pairs = ((start + k % 30, start - k // 30) for k in itertools.count())
    rests = ((a, b, whole - a * a - b * b) for a, b in pairs)
    a, b, prime = next(x for x in rests if x[2] % 4 == 1 and fmpz(x[2]).is_probable_prime())
    # Euclid's algorithm on the prime and a root of −1 passes one of the two on its way.
    previous, c = prime, int(fmpz(prime - 1).sqrtmod(prime))
    while c * c > prime:
        previous, c = c, previous % c
    d = math.isqrt(prime - c * c)
    if c * c + d * d != prime:
        raise ArithmeticError(f"{prime} passed for a prime, and is none")
    return tuple(root * unit for root in (a, b, c, d))
