"""The exact reading of a CVXPY problem: atoms, functions made of them, and the reader."""
