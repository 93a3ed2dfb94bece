"""The two proofs of an answer. Nothing here imports a search or a solver.

`check.check` proves it from a `Certificate`, by the one inequality in `inequality.py`, and uses no
other file of this package. docs/proof.md has the argument.

`certify.certify` proves it from an active set, with all the other files. It is handed a `Search`,
and checks all that it says. docs/active-set-proof.md has the argument.
"""
