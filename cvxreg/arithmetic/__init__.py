"""Numbers whose errors are known: exact products, enclosures and rounding.

A float is treated as the rational that it stores. Work that is done in floats for speed comes with
a bound on its rounding error. The proof trusts this package. It knows nothing of regression, and
imports no other package of cvxreg but `limits`.
"""
