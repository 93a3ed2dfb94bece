"""Optimality conditions and certificates. docs/proof.md has the argument in full.

Nothing here imports a solver. Where a proof needs the optimum of an auxiliary program, it is
handed a `Solve` function, and an `Optimum` comes only from `optimality.check`.
"""
