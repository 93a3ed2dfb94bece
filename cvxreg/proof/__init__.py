"""The proofs. `certify` is the one way to a proved answer, and docs/proof.md has the argument.

Nothing here imports a solver. A proof is handed a `Search`, and checks all that it says.
"""
